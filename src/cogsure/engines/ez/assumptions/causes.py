"""The few departures from a diffusion model that best explain a study's signs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.ez.assumptions.signs import ERRORS
from cogsure.models.diffusion.departures import Cause

#: Causes that leave the same mark, of which a study is given at most one.
MARKS = {
    "slow errors": (Cause.DRIFT_SD, Cause.START_TOWARD, Cause.SLOW_GUESSES),
    "fast errors": (Cause.START_RANGE, Cause.START_AWAY),
    "fast guesses": (Cause.FAST_GUESSES,),
    "guessed angles": (Cause.GUESSES,),
    "RT shape": (Cause.NDT_RANGE, Cause.CUT),
    "slow outliers": (Cause.SLOW_LAPSES,),
}
_OF_TIMES = Cause.NONE, Cause.NDT_RANGE, Cause.CUT, Cause.SLOW_LAPSES

# The χ² that a cause must explain. Variable drift and start do harm while they are still hard to
# see, so they get most of the 5% of false alarms. A second cause has a higher bar.
_BAR, _HIGH_BAR = 8.0, 12.0
_LOW_BARS = {Cause.DRIFT_SD: 3.2, Cause.START_RANGE: 6.0}
# Another cause within this χ² of the best would do as well.
_TIED = 4.0


class Choice(NamedTuple):
    #: The best departure's place among all, and the other causes that would do nearly as well.
    at: int
    others: tuple[Cause, ...] = ()


@dataclass(frozen=True)
class Evidence:
    """Signs, whitened so that their squared distances are χ²."""

    #: (signs,), and (departures, signs) with the plain model first.
    observed: Array
    expected: Array
    #: (departures,)
    causes: Array

    def explain(self, strict: bool) -> dict[str, Choice]:
        """The marks that the signs need, the clearest first. `strict` raises the bar for all.

        Departures are taken to add. Each cause that clears the bar alone is tried as the first.
        """
        misfit = self.misfits({})
        clears = misfit[0] - misfit > (_HIGH_BAR if strict else self._bars)
        tried = [
            self._completed({name: int(np.where(own, misfit, np.inf).argmin())})
            for name, causes in MARKS.items()
            for cause in causes
            if clears.any() and (own := clears & (self.causes == cause)).any()
        ]
        chosen, found = min(tried, key=self._cost, default={}), []
        for name, at in chosen.items():
            misfit = self.misfits(chosen, name)
            near = self.causes[misfit.argsort()][np.sort(misfit) < misfit[at] + _TIED]
            skipped = self.causes[at], Cause.NONE, Cause.BIAS
            others = tuple(dict.fromkeys(Cause(one) for one in near if one not in skipped))
            # Later marks may have left an earlier one with nothing to explain.
            if (gain := misfit[0] - misfit[at]) > self._bars[at]:
                found.append((gain, name, Choice(at, others)))
        return {name: choice for _, name, choice in sorted(found, reverse=True)}

    def misfits(self, chosen: dict[str, int], without: str = "") -> Array:
        """The χ² with each departure beside those chosen. The first is with none."""
        others = [at for name, at in chosen.items() if name != without]
        squares = np.square(self.observed - self.expected[others].sum(0) - self.expected)
        # The shape of RTs has many causes, so it alone must not make a case about the responses.
        responses = squares[:, : len(ERRORS)].sum(1) + squares[:, -1]
        against = responses > responses[0] + (-_TIED if others else _TIED)
        return np.where(against & self._of_responses, np.inf, squares.sum(1))

    def _completed(self, chosen: dict[str, int]) -> dict[str, int]:
        """With further marks, one at a time. After each, the earlier ones are refitted."""
        while rest := [name for name in self._members if name not in chosen]:
            misfit = self.misfits(chosen)
            entries = {name: self._best(name, misfit) for name in rest}
            name = min(entries, key=lambda name: misfit[entries[name]])
            if not misfit[0] - misfit[entries[name]] > _HIGH_BAR:
                break
            chosen[name] = entries[name]
            for name in 2 * list(chosen):
                if np.isfinite((misfit := self.misfits(chosen, name))[self._members[name]]).any():
                    chosen[name] = self._best(name, misfit)
        return chosen

    def _best(self, name: str, misfit: Array) -> int:
        own = self._members[name]
        return int(own[(misfit + self._bars)[own].argmin()])

    def _cost(self, chosen: dict[str, int]) -> float:
        return float(self.misfits(chosen)[0] + self._bars[list(chosen.values())].sum())

    @cached_property
    def _members(self) -> dict[str, Array]:
        found = {name: np.flatnonzero(np.isin(self.causes, own)) for name, own in MARKS.items()}
        return {name: own for name, own in found.items() if len(own)}

    @cached_property
    def _bars(self) -> Array:
        return np.array([_LOW_BARS.get(cause, _BAR) for cause in self.causes.tolist()])

    @cached_property
    def _of_responses(self) -> Array:
        return ~np.isin(self.causes, _OF_TIMES)
