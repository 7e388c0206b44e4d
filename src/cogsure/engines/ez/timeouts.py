"""From a study's trials to its summaries, with what is known of the trials that came too late."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from cogsure.core.arrays import Array, Values
from cogsure.core.trials import Trials
from cogsure.engines.ez.edges import Ends, Tail, find_ends, own_tails
from cogsure.engines.piles import Piles
from cogsure.engines.screening import ANTICIPATION, LAPSE, Screening
from cogsure.models.base.ez import EZModel, Named
from cogsure.models.diffusion.ez_diffusion import Diffusion
from cogsure.models.timing.measure import MIN_TRIALS
from cogsure.models.timing.moments import Moments, log_variance_error
from cogsure.models.timing.rt_shape import study_mean
from cogsure.models.timing.window import Timing, limit

# A study's missed trials must depart from those that its RTs imply by this many standard errors a
# cell, however large the study. A smaller gap does no harm, and is within the test's own error.
_LEAST_GAP = 0.15


class Observed(NamedTuple):
    """All that is needed of some cells' trials. Each array has a value a cell."""

    summaries: dict[str, Array]
    excluded: dict[str, Array]
    #: What bears on a deadline, and `n`, the number of trials kept.
    facts: dict[str, Array]
    #: Of these cells together and then of each condition's, if a deadline is to be looked for.
    tails: list[Tail]

    @classmethod
    def joined(cls, parts: Sequence["Observed"]) -> "Observed":
        summaries, excluded, facts, tails = zip(*parts, strict=True)
        tables = (joined(own) for own in (summaries, excluded, facts))
        return cls(
            next(tables), next(tables), next(tables), [*map(Tail.joined, zip(*tails, strict=True))]
        )


class Summarized(NamedTuple):
    summaries: dict[str, Array]
    #: The summaries in `window.SUMMARIES`, whether or not the model takes them.
    window: dict[str, Array]
    #: Each cell's number of trials with no response that cannot have been slow.
    random: Array
    #: The cells whose deadline was found from their RTs.
    noticed: Array


def joined(parts: Sequence[Named]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def takes_deadline(model: EZModel) -> bool:
    """Whether its trials have RTs, and no time-outs of the model's own making."""
    return any(column.name == "rt" and not column.gaps for column in model.layouts[0].columns)


def own_deadline(model: EZModel) -> bool:
    return any(column.deadline for column in model.layouts[0].columns)


def late_trials(model: Diffusion, summaries: Named) -> Array:
    """How many of each cell's trials its estimate puts past the deadline."""
    with np.errstate(all="ignore"):
        observed = model.complete(summaries)
        late = model.timing.late_share(observed["n_rt"], observed, model.strength(observed))
    late = np.where(observed["n_rt"] >= MIN_TRIALS, np.nan_to_num(late), 0)
    n, missed = summaries["n"], summaries.get("n_missed", np.nan)
    return late * np.where(np.isnan(missed), n / (1 - late), n + missed)


def allowed_for(missed: Values, late: Values) -> Values:
    """How many missed trials do not count as lost. The number that were `late` is an estimate, so
    a cell gets the benefit of the doubt."""
    return np.fmin(np.nan_to_num(missed), 2 * late)


def observe(
    model: EZModel,
    trials: Trials,
    screening: Screening,
    conditions: Sequence[Array] = (),
    piles: Piles | None = None,
) -> tuple[Trials, Observed]:
    """The trials kept, and what they show. `conditions` are masks of cells that may have had a
    deadline of their own."""
    screened = screening.apply(trials, model.layouts[0], piles)
    kept, none = screened.kept, np.zeros(trials.counts.shape)
    summaries, tails = model.summarize(kept), []
    facts = {"n": kept.counts, "logged": screened.logged + none}
    if takes_deadline(model) and (screening.deadline is not False or screening.cuts):
        timed = model.timed(kept) if isinstance(model, Diffusion) else kept
        facts |= {"unanswered": screened.unanswered + none, "stated": screened.deadline + none}
        facts["slowest"] = timed.ranked_rt(timed.counts - 1)
        if screened.early is not None:
            facts["early"], facts["early weight"] = _accuracy_of(model, screened.early, kept)
        if isinstance(model, Diffusion) and "var_rt" not in summaries:
            facts |= Moments(model.timing.measure.family).summarize(timed)
        if screening.deadline is not False and not own_deadline(model):
            facts |= own_tails(kept)
            tails = [Tail.of(kept, cells) for cells in (none == 0, *conditions)]
    return kept, Observed(summaries, screened.excluded, facts, tails)


def conclude(
    model: EZModel, observed: Observed, screening: Screening, conditions: Sequence[Array] = ()
) -> Summarized:
    """A study's summaries, with its cells' windows. Leading axes hold separate studies."""
    summaries, excluded, facts, tails = observed
    none = np.zeros(facts["n"].shape)
    if "slowest" not in facts:
        return Summarized(summaries, {}, none, none > 0)
    cut = excluded[LAPSE] * (screening.max_rt is not None)
    ends = Ends()
    if tails:
        groups = list(zip((none == 0, *conditions), tails, strict=True))
        stated = np.minimum(facts["stated"], screening.max_rt or np.inf)
        ends = find_ends({**facts, "stated": stated, "lapses": excluded[LAPSE]}, groups)
        ends = ends._replace(own=ends.own and not cut.any())
    known = np.fmin(facts["stated"], ends.common)
    # No deadline held a person who has RTs past the screen. With max_rt, none came before that.
    unlimited = np.isnan(known) & (ends.fading | (excluded[LAPSE] > 0))
    random = facts["unanswered"] * (unlimited & (screening.max_rt is None))
    unanswered = facts["unanswered"] - random
    # Otherwise an unstated deadline may be anywhere past the slowest response.
    unknown = np.isnan(known) & ~unlimited & ((unanswered > 0) | ends.own) & (facts["n"] > 0)
    missed = (unanswered + cut) * (facts["n"] > 0)
    window = {
        "deadline": np.where(unknown, np.nan, np.fmin(known, screening.max_rt or np.nan)),
        # A study with no missed trials at all may have had them removed.
        "n_missed": np.where(missed.any(-1, keepdims=True), missed, np.nan),
    }
    if unknown.any():
        window["slowest_rt"] = np.where(unknown, facts["slowest"], np.nan)
    if screening.min_rt and excluded[ANTICIPATION].any():
        early = _decisions(excluded[ANTICIPATION], facts["early"], facts["early weight"])
        window |= {"min_rt": none + screening.min_rt, "n_early": early}
    if len(window) == 2 and np.isnan(window["deadline"]).all():
        window = {}
    if isinstance(model, Diffusion):
        if window and missed.any():
            moments = facts if "var_rt" in facts else summaries
            window |= _weigh_count(model, summaries, moments, window, conditions, bool(cut.any()))
        summaries = summaries | window
    return Summarized(summaries, window, random, ~np.isnan(ends.common + none) | ends.own)


def _accuracy_of(model: EZModel, early: Trials, kept: Trials) -> tuple[Array, Array]:
    """How accurate the `early` trials are, from 0 for chance to 1 for as the rest; and the
    precision of that."""
    if not isinstance(model, Diffusion):
        return np.ones(early.counts.shape), np.zeros(early.counts.shape)
    own, usual = (model.outcomes.direction(trials) for trials in (early, kept))
    share = (own * usual.conj()).real / np.maximum(abs(usual) ** 2, 1e-9)
    weight = early.counts * abs(usual) ** 2 / np.maximum(1 - abs(usual) ** 2, 0.05)
    return np.nan_to_num(share), np.nan_to_num(weight)


def _decisions(n: Array, share: Array, weight: Array) -> Array:
    """How many of each cell's `n` early trials were decisions and not guesses.

    A few responses tell little, so a cell has the study's share unless its own is clearly other.
    """
    usual = ((share * weight).sum(-1, keepdims=True) + 1) / (weight.sum(-1, keepdims=True) + 1)
    return n * np.where(abs(share - usual) * weight**0.5 > 3, share, usual).clip(0, 1)


def _weigh_count(
    model: Diffusion,
    summaries: Named,
    moments: Named,
    window: Named,
    conditions: Sequence[Array],
    cut: bool,
) -> dict[str, Array]:
    """Set the missed trials beside the number of slow ones that the responses imply.

    More of them means lapses. Fewer means that rows were removed, unless the responses have a
    lighter tail than the model's or the slower cells miss more, which make that less likely.
    """
    measure = Moments(model.timing.measure.family)
    with np.errstate(all="ignore"):
        observed = {**model.complete({**summaries, **window}), **moments}
        n, strength, missed = observed["n_rt"], model.strength(observed), window["n_missed"]
        total, timing = observed["n"] + missed, Timing(measure)
        late = timing.reached(n, observed, strength, 1)
        skew, kurtosis = measure.shape(strength, np.minimum(late, missed / total))
        # The relative error of the reach, which is a distance from the mean over an SD.
        reach = limit(window) - moments["mean_rt"]
        near = moments["var_rt"] ** 0.5 / reach
        error = np.sqrt(log_variance_error(n, kurtosis) / 4 + (near * near + near * skew) / n)
        most, fewest = (
            total * timing.reached(n, observed, strength, np.exp(s)) for s in (-error, error)
        )
        # A slowest response that stands in for the deadline is one of the slow trials.
        counted = missed + np.isnan(window["deadline"])
        gap = count_gap(counted, total * late)
        gap /= np.sqrt(1 - missed / total + count_gap(most, fewest) ** 2) / 2
        shortfall = moments["skew_rt"] - measure.shape(strength, late)[0]
        beyond = pdtrc(
            counted - 1, total * timing.reached(n, observed, strength, np.exp(-2 * error))
        )
    usable = np.isfinite(gap) & (n >= MIN_TRIALS)

    def clear(gaps: Array, among: Array, score: float) -> Array:
        cells = np.maximum(among.sum(-1, keepdims=True), 1)
        return study_mean(gaps, among) > np.maximum(score / cells**0.5, _LEAST_GAP)

    # Taking a study to have lapses costs only precision, so one in ten may be taken so wrongly.
    lapses = clear(gap, usable, 1.28) | (usable & (beyond < 0.05))
    # Lapses in one condition alone would pass for an effect.
    for own in conditions:
        lapses |= own & clear(gap, usable & own, 1.28)
    removed = clear(-gap, usable, 2.33) & (study_mean(shortfall, usable) > -0.1)
    # With max_rt, the count follows the RTs even if it lacks the slowest.
    if removed.any() and not cut:
        removed &= ~_follows(missed / total, late, usable)
    return {"n_missed": np.where(removed, np.nan, missed), "lapses": lapses * 1.0}


def _follows(missed: Array, late: Array, usable: Array) -> Array:
    """Whether the cells' shares of missed trials clearly rise with the shares that are late by the
    reach, and are much of them. Lapses would not."""
    x, y = (np.sqrt(share) - study_mean(np.sqrt(share), usable) for share in (missed, late))
    xy, xx, yy = (study_mean(product, usable) for product in (x * y, x * x, y * y))
    related = xy * np.sqrt(usable.sum(-1, keepdims=True)) > 3 * np.sqrt(xx * yy)
    # Removing slow rows raises the share of lapses a little, with a slope under 0.1.
    return related & (4 * xy > yy) & (3 * study_mean(missed, usable) > study_mean(late, usable))


def count_gap(first: Values, second: Values) -> Values:
    """Their difference on Anscombe's scale, where a count has an error of ½ whatever its size."""
    return np.sqrt(first + 3 / 8) - np.sqrt(second + 3 / 8)
