"""A diffusion's missed trials: how many were too slow, by their count and by the other RTs."""

from collections.abc import Sequence

import numpy as np
from scipy.special import pdtrc

from cogsure.core.arrays import Array, Values
from cogsure.engines.ez.summarizer import Observed, Summarizer
from cogsure.engines.screening import Screened
from cogsure.models.base.ez import Named
from cogsure.models.diffusion.ez_diffusion import EZDiffusion
from cogsure.models.timing.measure import MIN_TRIALS
from cogsure.models.timing.moments import Moments, log_variance_error
from cogsure.models.timing.rt_shape import study_mean
from cogsure.models.timing.window import Timing, limit

# A study's missed trials must depart from those that its RTs imply by this many standard errors a
# cell, however large the study. A smaller gap does no harm, and is within the test's own error.
_LEAST_GAP = 0.15


class DiffusionSummarizer(Summarizer):
    model: EZDiffusion
    repairs = True

    def late(self, summaries: Named) -> Array:
        model = self.model
        with np.errstate(all="ignore"):
            observed = model.complete(summaries)
            late = model.timing.late_share(observed["n_rt"], observed, model.strength(observed))
        late = np.where(observed["n_rt"] >= MIN_TRIALS, np.nan_to_num(late), 0)
        n, missed = summaries["n"], summaries.get("n_missed", np.nan)
        return late * np.where(np.isnan(missed), n / (1 - late), n + missed)

    def _facts(self, screened: Screened, summaries: Named) -> dict[str, Array]:
        model, timed = self.model, self.model.timed(screened.kept)
        facts = {"slowest": timed.ranked_rt(timed.counts - 1)}
        if (early := screened.early) is not None:
            own, usual = (model.outcomes.direction(trials) for trials in (early, screened.kept))
            share = (own * usual.conj()).real / np.maximum(abs(usual) ** 2, 1e-9)
            weight = early.counts * abs(usual) ** 2 / np.maximum(1 - abs(usual) ** 2, 0.05)
            facts |= {"early": np.nan_to_num(share), "early weight": np.nan_to_num(weight)}
        if "var_rt" not in summaries:
            facts |= Moments(model.timing.measure.family).summarize(timed)
        return facts

    def _with_window(
        self,
        observed: Observed,
        window: dict[str, Array],
        conditions: Sequence[Array],
        missed: bool,
        cut: bool,
    ) -> dict[str, Array]:
        if missed:
            moments = observed.facts if "var_rt" in observed.facts else observed.summaries
            window |= _weigh_count(self.model, observed.summaries, moments, window, conditions, cut)
        return observed.summaries | window


def _weigh_count(
    model: EZDiffusion,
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
