"""From a study's trials to its summaries, with what is known of the trials that came too late."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.trials import Trials
from cogsure.engines.ez.edges import Ends, Tail, find_ends, own_tails
from cogsure.engines.ez.unseen import Unseen, count_unseen
from cogsure.engines.piles import Piles
from cogsure.engines.screening import ANTICIPATION, LAPSE, Screened, Screening
from cogsure.models.base.ez import Named, SummaryModel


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


class Summarizer:
    """For a model that has no equations for a deadline, and so can only be told of one."""

    #: Whether the model puts back the trials that were cut off.
    repairs = False

    def __init__(self, model: SummaryModel) -> None:
        self.model, columns = model, model.layouts[0].columns
        #: Whether its trials have RTs, and no time-outs of its own making; or a deadline built in.
        self.takes_deadline = any(column.name == "rt" and not column.gaps for column in columns)
        self.own_deadline = any(column.deadline for column in columns)

    def observe(
        self,
        trials: Trials,
        screening: Screening,
        conditions: Sequence[Array] = (),
        piles: Piles | None = None,
    ) -> tuple[Trials, Observed]:
        """The trials kept, and what they show. `conditions` are masks of cells that may have had a
        deadline of their own."""
        model = self.model
        screened = screening.apply(trials, model.layouts[0], piles)
        kept, none = screened.kept, np.zeros(trials.counts.shape)
        summaries, tails = model.summarize(kept), []
        facts = {"n": kept.counts, "logged": screened.logged + none}
        if self.takes_deadline and (screening.deadline is not False or screening.cuts):
            facts |= {"unanswered": screened.unanswered + none, "stated": screened.deadline + none}
            facts |= self._facts(screened, summaries)
            if screening.deadline is not False and not self.own_deadline:
                facts |= own_tails(kept)
                tails = [Tail.of(kept, cells) for cells in (none == 0, *conditions)]
        return kept, Observed(summaries, screened.excluded, facts, tails)

    def conclude(
        self, observed: Observed, screening: Screening, conditions: Sequence[Array] = ()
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
        if window:
            summaries = self._with_window(
                observed, window, conditions, bool(missed.any()), bool(cut.any())
            )
        return Summarized(summaries, window, random, ~np.isnan(ends.common + none) | ends.own)

    def late(self, summaries: Named) -> Array:
        """How many of each cell's trials its estimate puts past the deadline."""
        return np.zeros(np.shape(summaries["n"]))

    def allowed_for(self, window: Named, late: Values) -> Values:
        """How many missed trials do not count as lost. The number that were `late` is an estimate,
        so a cell gets the benefit of the doubt."""
        return np.fmin(
            np.nan_to_num(window.get("n_missed", 0)), np.inf if self.own_deadline else 2 * late
        )

    def unseen(self, found: Summarized, n: Array) -> Unseen:
        """The cells that may lack trials which the fit needs."""
        if self.repairs or not found.window:
            return Unseen(n < 0, n < 0)
        return count_unseen(self.model, found.summaries, found.window, n)

    def _facts(self, screened: Screened, summaries: Named) -> dict[str, Array]:
        """Each cell's `slowest` RT. If there are trials under `min_rt`, how accurate they are, from
        0 for chance to 1 for as the rest (`early`), and the precision of that."""
        counts = screened.kept.counts
        early = {"early": np.ones(counts.shape), "early weight": np.zeros(counts.shape)}
        return {"slowest": screened.kept.ranked_rt(counts - 1), **early}

    def _with_window(
        self,
        observed: Observed,
        window: dict[str, Array],
        conditions: Sequence[Array],
        missed: bool,
        cut: bool,
    ) -> dict[str, Array]:
        """The summaries that the model is given. It may revise the `window`."""
        return observed.summaries


def _decisions(n: Array, share: Array, weight: Array) -> Array:
    """How many of each cell's `n` early trials were decisions and not guesses.

    A few responses tell little, so a cell has the study's share unless its own is clearly other.
    """
    usual = ((share * weight).sum(-1, keepdims=True) + 1) / (weight.sum(-1, keepdims=True) + 1)
    return n * np.where(abs(share - usual) * weight**0.5 > 3, share, usual).clip(0, 1)
