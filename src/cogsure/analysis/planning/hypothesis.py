"""Joint tests against a null sampling distribution (Broomell, Sloman & He, 2026, section 4.2)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Values
from cogsure.distribution import Distribution, weighted

DIRECTIONS = {"two-sided": 0, "less": -1, "greater": 1}


@dataclass(frozen=True)
class Hypothesis:
    #: The null's values. A free parameter that it leaves out may be anything.
    null: dict[str, float]
    #: The parameters whose joint estimate is tested, each with the sign of the alternative.
    signs: dict[str, int]

    def following(self, truth: Mapping[str, float]) -> Self:
        """Where the null fixes one of these parameters without testing it, it takes this value."""
        moved = {name: truth[name] for name in truth.keys() & self.null - self.signs.keys()}
        return replace(self, null=self.null | moved)

    def test(self, null: Distribution, estimate: Mapping[str, float]) -> tuple[float, float]:
        """The p-value, never under one over the effective draws, and its Monte Carlo error."""
        size = null.effective_size
        pvalue = float(np.clip(self.pvalues(null, estimate), 1 / size, 1))
        return pvalue, (pvalue * (1 - pvalue) / size) ** 0.5

    def pvalues(self, null: Distribution, estimates: Mapping[str, Values]) -> Values:
        """The null mass, on the alternative's side, whose density is at most each estimate's."""
        tested = null.marginal(*self.signs)
        region, draws = tested.region(), tested.draws
        extremity = region.pvalue(estimates)
        if not any(self.signs.values()):
            return extremity
        own = region.pvalue(draws)
        order = own.argsort()
        weights = weighted.shares(null.weights, len(own))
        mass = np.append(0, (weights * self._beyond(tested, draws))[order].cumsum())
        return np.where(
            self._beyond(tested, estimates), mass[own[order].searchsorted(extremity, "right")], 1
        )[()]

    def _beyond(self, tested: Distribution, values: Mapping[str, Values]) -> Values:
        sides = [
            self.signs[q.name] * q.wrap(values[q.name] - self.null[q.name]) > 0
            for q in tested.parameters
            if self.signs[q.name]
        ]
        return np.all(sides, axis=0)
