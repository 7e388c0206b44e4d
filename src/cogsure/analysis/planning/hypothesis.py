"""Joint tests against a null sampling distribution (Broomell, Sloman & He, 2026, section 4.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Values
from cogsure.core.errors import InputError, require_choice
from cogsure.distribution import Distribution, Quantity

DIRECTIONS = {"two-sided": 0, "less": -1, "greater": 1}


@dataclass(frozen=True)
class Hypothesis:
    #: The null's values. A free parameter that it leaves out may be anything.
    null: dict[str, float]
    #: The parameters whose joint estimate is tested, each with the sign of the alternative.
    signs: dict[str, int]

    @classmethod
    def read(
        cls,
        quantities: Sequence[Quantity],
        null: Mapping[str, float],
        parameters: str | Sequence[str] | None,
        alternative: str | Mapping[str, str],
    ) -> "Hypothesis":
        """The tested parameters default to those that `alternative` names, or else the null's."""
        known = {quantity.name: quantity for quantity in quantities}
        if not isinstance(null, Mapping) or not null:
            raise InputError(f"null must give a value for some of {', '.join(known)}.")
        values = {}
        for name, given in null.items():
            require_choice("A parameter in null", name, known)
            value = known[name].read(given)
            if value.ndim or np.isnan(value):
                raise InputError(f"The null value of {name} must be one number, not {given!r:.60}.")
            values[name] = float(value)
        named = alternative if isinstance(alternative, Mapping) else {}
        tested = [parameters] if isinstance(parameters, str) else list(parameters or named or null)
        for name in (*tested, *named):
            require_choice("A tested parameter", name, null if name in tested else tested)
        signs = {}
        for name in (name for name in known if name in tested):
            direction = (
                alternative if isinstance(alternative, str) else named.get(name, "two-sided")
            )
            require_choice("alternative", direction, DIRECTIONS)
            signs[name] = DIRECTIONS[direction]
        return cls(values, signs)

    @property
    def region(self) -> str:
        """The rejection region in words."""
        sides = [
            f"{name} {'<' if sign < 0 else '>'} {self.null[name]:g}"
            for name, sign in self.signs.items()
            if sign
        ]
        where = f"where {' and '.join(sides)}" if sides else "in any direction"
        return f"the estimates of {', '.join(self.signs)} of lowest null density, {where}"

    def pvalues(self, null: Distribution, estimates: Mapping[str, Values]) -> Values:
        """The null mass, on the alternative's side, whose density is at most each estimate's."""
        tested = null.marginal(*self.signs)
        region, draws = tested.region(), tested.draws
        extremity = region.pvalue(estimates)
        if not any(self.signs.values()):
            return extremity
        own = region.pvalue(draws)
        order = own.argsort()
        weights = np.full(len(own), 1 / len(own)) if null.weights is None else null.weights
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
