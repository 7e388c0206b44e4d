"""Each person's coefficients, and from them each cell's estimates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import cast

import numpy as np

from cogsure.core.arrays import Array
from cogsure.distribution import Flags
from cogsure.engines.estimates import Estimates, Settings
from cogsure.engines.likelihood.fit import NO_TRIALS, fit_groups
from cogsure.engines.likelihood.groups import Grouped
from cogsure.engines.likelihood.joint.sharing import Person, Sharing
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.models.base.parameters import LOG, LOGIT, ParameterMap

#: From a map, each cell's data set (or -1) and the (rows, coefficients) weights, to data sets.
Grouper = Callable[[ParameterMap, Array, Array], Grouped]


@dataclass(frozen=True)
class Alike:
    """The people who have the same number of coefficients for each parameter."""

    people: Sequence[Person]
    map: ParameterMap
    grouped: Grouped
    #: With a cell for each of them.
    fitted: Estimates

    @cached_property
    def estimates(self) -> Array:
        return np.column_stack(list(self.fitted.distribution.estimate.values()))

    @cached_property
    def measured(self) -> tuple[Array, Array]:
        """Nearly unbiased (people, P) coefficients on their scales, and their error covariances."""
        scales = [self.map.scales.get(self.map.owner(name)) for name in self.map.free]
        if not (self.grouped.groups and self.fitted.measure):
            return self.estimates, np.full((*self.estimates.shape, len(scales)), np.nan)
        values, errors = self.fitted.measure(np.array([scale is LOG for scale in scales]))
        # Such a value may lie past 0 or 1, so the log odds go on along their slope.
        odds, inside = np.array([scale is LOGIT for scale in scales]), values.clip(0.05, 0.95)
        slope = np.where(odds, 1 / LOGIT.slope(inside), 1)
        values = np.where(odds, LOGIT.link(inside) + slope * (values - inside), values)
        return values, errors * slope[:, None] * slope[..., None]

    def linked(self, row: int, name: str, drawn: bool = True) -> Array:
        """A person's (anchors, 1 + draws) estimates and any draws of a parameter, on its scale."""
        place, scale = self.map.places[name], self.map.scales.get(name)
        values = np.column_stack([self.estimates[row], *([self._draws(row)] if drawn else [])])[
            place
        ]
        return scale.link(values) if scale else values

    @cached_property
    def _draws(self) -> Callable[[int], Array]:
        return lru_cache(4)(lambda row: self.fitted.distribution.block(slice(row, row + 1))[:, 0])


@dataclass(frozen=True)
class Joint:
    model: LikelihoodModel
    sharing: Sharing
    parts: Sequence[Alike]

    def __iter__(self) -> Iterator[tuple[Alike, int, Person]]:
        """Each person who has trials, in order, with their place among their like."""
        every = ((part, *one) for part in self.parts for one in enumerate(part.people))
        return iter(sorted(every, key=lambda one: one[2].index))

    @cached_property
    def statistics(self) -> dict[str, Array]:
        """For each person."""
        found = {
            name: np.full(self.sharing.person.max() + 1, np.nan)
            for name in self.parts[0].fitted.statistics
        }
        for part in self.parts:
            for name, values in part.fitted.statistics.items():
                found[name][[person.index for person in part.people]] = values
        return found

    @cached_property
    def cells(self) -> dict[int, tuple[Alike, int, dict[str, Array]]]:
        """For each cell that has trials: where its person is, and by parameter the anchors' weights
        at its mean covariates."""
        found = {}
        for part, row, person in self:
            own = self.sharing.cell[person.rows]
            for cell in np.unique(own).tolist():
                share = person.trials * (own == cell) / person.trials[own == cell].sum()
                weights = {
                    name: np.round(share @ one.weights, 11) for name, one in person.anchors.items()
                }
                found[cell] = part, row, weights
        return found

    def estimates(self, n: Array) -> Estimates:
        """Of the cells, which have `n` trials."""
        model, like = self.model, self.parts[0].fitted.distribution

        def block(cells: Sequence[int], drawn: bool) -> Array:
            out = np.full((len(model.free), len(cells), like.n_draws if drawn else 1), np.nan)
            for at, cell in enumerate(cells):
                part, row, weights = self.cells.get(cell, (None, 0, {}))
                for index, q in enumerate(model.parameters if part else ()):
                    values = (
                        weights[q.name]
                        @ cast(Alike, part).linked(row, q.name, drawn)[:, int(drawn) :]
                    )
                    out[index, at] = self.sharing.scale(q.name).back(values).clip(q.lower, q.upper)
            return out

        distribution = replace(
            like,
            parameters=model.parameters,
            estimate=dict(zip(model.free, block(range(len(n)), False)[..., 0], strict=True)),
            source=lambda cells: block(range(len(n))[cells], True),
            shape=n.shape,
            check=partial(self._flags, len(n)),
            conventions=model.description,
        )
        return Estimates(distribution, n, None, self.statistics, partial(self._measure, len(n)))

    def _flags(self, size: int) -> Flags:
        """A coefficient's flag goes to the cells that rest on it, under its parameter's name."""
        flags = {NO_TRIALS: ~np.isin(np.arange(size), list(self.cells))}
        raised = {id(part): part.fitted.distribution.flags for part in self.parts}
        for cell, (part, row, weights) in self.cells.items():
            for flag in (flag for flag, mask in raised[id(part)].items() if mask[row]):
                for coefficient in flag.parameters:
                    name, _, place = coefficient.partition("#")
                    if not weights[name][int(place or 0)]:
                        break
                    flag = replace(
                        flag, name=flag.name.replace(coefficient, name), parameters=(name,)
                    )
                else:
                    flags.setdefault(flag, np.zeros(size, bool))[cell] = True
        return flags

    def _measure(self, size: int) -> tuple[Array, Array]:
        count = len(self.model.free)
        values, errors = np.full((size, count), np.nan), np.full((size, count, count), np.nan)
        for cell, (part, row, weights) in self.cells.items():
            matrix = np.zeros((count, len(part.map.free)))
            for index, name in enumerate(self.model.free):
                scale, place = self.sharing.scale(name), part.map.places[name]
                values[cell, index] = value = scale.back(
                    weights[name] @ part.measured[0][row, place]
                )
                matrix[index, place] = weights[name] * scale.slope(value)
            errors[cell] = matrix @ part.measured[1][row] @ matrix.T
        return values, errors


def fit_jointly(
    model: LikelihoodModel,
    sharing: Sharing,
    people: Sequence[Person],
    group: Grouper,
    settings: Settings,
) -> Joint | None:
    """None if the cells share nothing, and so can be fitted one by one."""
    if not sharing.covariates and all(person.saturated for person in people):
        return None
    parts = []
    for widths in dict.fromkeys(person.widths for person in people):
        alike = [person for person in people if person.widths == widths]
        mapped = {
            name: width
            for name, width in zip(model.free, widths, strict=True)
            if width > 1 or any((person.anchors[name].weights != 1).any() for person in alike)
        }
        unit, weights = (
            np.full(sharing.person.max() + 1, -1),
            np.zeros((len(sharing.cell), sum(mapped.values()))),
        )
        for at, person in enumerate(alike):
            unit[person.index] = at
            if mapped:
                weights[person.rows] = np.hstack([person.anchors[name].weights for name in mapped])
        grouped = group(
            own := ParameterMap(model, mapped, sharing.scales), unit[sharing.person], weights
        )
        parts.append(Alike(alike, own, grouped, fit_groups(grouped, settings)))
    return Joint(model, sharing, parts)
