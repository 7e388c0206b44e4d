"""`ParameterMap`: from the coefficients that are estimated to each trial's parameters.

A formula's own weights have no bounds and no natural size. So the coefficients are instead the
parameter's values at a few *anchor* trials, which have the parameter's own range. Every other
trial's value is a weighted sum of those, on the parameter's scale.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.scales import IDENTITY, Scale
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import LikelihoodModel


class ParameterMap(LikelihoodModel):
    """`model` with coefficients for parameters. `widths` says how many each mapped parameter has,
    and the others are their own."""

    def __init__(
        self, model: LikelihoodModel, widths: Mapping[str, int], scales: Mapping[str, Scale]
    ) -> None:
        self.model, self.widths, self.scales = model, widths, scales
        self.name, self.conventions = model.name, model.conventions
        quantities: list[Quantity] = []
        #: Each parameter's coefficients among all.
        self.places: dict[str, slice] = {}
        for q in model.parameters:
            lower, upper = scales.get(q.name, IDENTITY).limits(q)
            q = replace(q, lower=lower, upper=upper)
            own = [replace(q, name=f"{q.name}#{i}") for i in range(widths.get(q.name, 0))] or [q]
            self.places[q.name] = slice(len(quantities), len(quantities) + len(own))
            quantities += own
        super().__init__(quantities)
        owners = {name: self.owner(name) for name in self.free}
        self.squared = tuple(n for n, o in owners.items() if o in model.squared and o not in scales)
        self.vague = {name: model.vague[own] for name, own in owners.items() if own in model.vague}

    @staticmethod
    def owner(coefficient: str) -> str:
        return coefficient.partition("#")[0]

    def values(
        self, coefficients: Array, weights: Array
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """From (N, P) coefficients and the mapped ones' (N, mapped, K) weights: each parameter as
        (N, K) or (N, 1), and each mapped one's (N, width, K) slopes in its coefficients."""
        values, slopes, first = {}, {}, 0
        for q in self.model.parameters:
            own = coefficients[:, self.places[q.name]]
            if q.name not in self.widths:
                values[q.name] = own
                continue
            scale, last = self.scales.get(q.name, IDENTITY), first + self.widths[q.name]
            weight, first = weights[:, first:last], last
            free = scale.back(np.vecmat(scale.link(own), weight))
            values[q.name] = value = free.clip(q.lower, q.upper)
            inside = (value == free) * scale.slope(value)
            slopes[q.name] = weight * inside[:, None] / scale.slope(own)[..., None]
        return values, slopes
