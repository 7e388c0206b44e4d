"""`ParameterMap`: from the coefficients that are estimated to each trial's parameters.

A formula's own weights have no bounds and no natural size. So the coefficients are instead the
parameter's values at a few *anchor* trials, which have the parameter's own range. Every other
trial's value is a weighted sum of those, on the parameter's scale.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.order import Pairs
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
        self.linear = tuple(name for name, own in owners.items() if own in model.linear)
        self.rates = tuple(name for name, own in owners.items() if own in model.rates)
        self.restricted = model.restricted

    @property
    def effort(self) -> int:
        return self.model.effort

    def pairs(self, weights: Array) -> Pairs:
        """The model's order among the coefficients, for one person's (rows, mapped) weights. It can
        be kept in each row where both parameters take one anchor's value."""
        anchors, first = {}, 0
        for name, place in self.places.items():
            anchors[name] = np.full(len(weights), place.start)
            if width := self.widths.get(name, 0):
                own, first = weights[:, first : first + width], first + width
                plain = (own == 1).any(1) & (np.count_nonzero(own, axis=1) == 1)
                anchors[name] = np.where(plain, place.start + own.argmax(1), -1)
        names = self.free
        return tuple(
            (names[low], names[high])
            for pair in self.model.order
            for low, high in np.unique([anchors[name] for name in pair], axis=1).T
            if min(low, high) >= 0
        )

    def keeping(self, pairs: Pairs) -> Self:
        kept = copy(self)
        kept.rising = pairs
        kept._hold({})
        return kept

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
