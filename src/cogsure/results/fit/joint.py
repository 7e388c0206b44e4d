"""The effects of formulas that acted inside a likelihood, and each person's coefficients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import cast

import numpy as np
import pandas as pd

from cogsure.analysis.effects.describe import describe
from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.population.measurements import Measurements
from cogsure.analysis.population.mixed import fit_mixed
from cogsure.analysis.population.panel import Panel
from cogsure.core.arrays import Array, generator
from cogsure.engines.likelihood.joint.fit import Joint
from cogsure.engines.likelihood.joint.sharing import Person
from cogsure.estimators.estimator import Cells
from cogsure.models.base.parameters import Scale
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.pooled import Pooled
from cogsure.results.fit.population import require_people


@dataclass(frozen=True)
class _Joint(Constraints):
    """Its `designs` have a row for each cell, at the cell's mean covariates."""

    fitted: Cells = field(kw_only=True)

    @property
    def joint(self) -> Joint:
        return cast(Joint, self.fitted.joint)

    def scale(self, name: str) -> Scale:
        return self.joint.sharing.scale(name)

    @property
    def legend(self) -> list[str]:
        lines = [
            f"The effects on {name} are on the {scale.name} scale."
            for name, scale in self.joint.sharing.scales.items()
        ]
        widths = np.max([person.widths for person in self.fitted.people], 0)
        common = [
            n
            for n, width in zip(self.parameters, widths, strict=True)
            if width == 1 and n not in self.joint.parts[0].map.widths
        ]
        lines += [f"Common to all of a person's trials: {', '.join(common)}."] * bool(common)
        return super().legend + lines

    def reported(self, estimate: Mapping[str, Array]) -> dict[str, Array]:
        return dict(estimate)

    @cached_property
    def _pulls(self) -> dict[str, tuple[Array, Array]]:
        """By parameter. A cell's mean covariates would not show its trials' true pull."""
        if self.joint.sharing.covariates:
            return {}
        pairs = zip(*(part.T for part in self.fitted.pulls()), strict=True)
        found = dict(zip(self.parameters, pairs, strict=True))
        return {name: own for name, own in found.items() if name not in self.joint.model.vague}


@dataclass(frozen=True)
class JointPopulation(_Joint, MixedPopulation):
    """Each person's anchors stand for their cells in the mixed model."""

    @classmethod
    def of_fit(
        cls,
        cells: Cells,
        designs: Mapping[str, ModelMatrix],
        participant: str,
        confidence_level: float,
    ) -> "JointPopulation":
        joint, panels, models = cast(Joint, cells.joint), {}, {}
        require_people(
            sum(np.isfinite(part.estimates).all(1).sum() for part in joint.parts), participant
        )
        for name, design in designs.items():
            own = [
                (
                    person.anchors[name].rows,
                    np.full(len(person.anchors[name].rows), index),
                    part.measured[0][row, part.map.places[name]],
                    part.measured[1][row].diagonal()[part.map.places[name]],
                    (person.trials @ np.square(person.anchors[name].weights)).clip(1),
                )
                for index, (part, row, person) in enumerate(joint)
            ]
            rows, people, *measured = map(np.concatenate, zip(*own, strict=True))
            panels[name] = Panel.of(joint.sharing.matrices[name][rows], people, design.sources)
            models[name] = fit_mixed(panels[name], *measured)
        parameters = {quantity.name: quantity for quantity in cells.model.parameters}
        return cls(
            designs,
            parameters,
            cells.data.keys,
            confidence_level,
            participant,
            panels,
            models,
            Measurements.of(cells.estimates),
            fitted=cells,
        )

    def _shrunken(self, name: str) -> tuple[Array, Array]:
        model, found, first = self.models[name], np.full((2, len(self.keys)), np.nan), 0
        for _, _, person in self.joint:
            own = slice(first, first := first + len(person.anchors[name].rows))
            for cell in np.unique(self.joint.sharing.cell[person.rows]):
                weights = self.joint.cells[cell][2][name]
                found[:, cell] = (
                    weights @ model.shrunken[own],
                    np.linalg.norm(weights * model.shrunken_se[own]),
                )
        return found[0], found[1]

    def _gaps(self) -> Iterable[tuple[str, tuple[Array, Array]]]:
        return self._pulls.items()


@dataclass(frozen=True)
class JointPooled(_Joint, Pooled):
    @classmethod
    def of_fit(
        cls, cells: Cells, designs: Mapping[str, ModelMatrix], confidence_level: float
    ) -> "JointPooled":
        parameters = {quantity.name: quantity for quantity in cells.model.parameters}
        return cls(designs, parameters, cells.data.keys, confidence_level, fitted=cells)

    @property
    def _misfit(self) -> Mapping[str, tuple[float, float]]:
        (person,) = self.fitted.people
        found = {}
        for name in self.designs:
            gap, variance = self._pulls.get(name, (np.empty(0), np.empty(0)))
            df = np.isfinite(gap).sum() - len(person.anchors[name].terms)
            found[name] = np.nansum(gap * gap / variance), max(df, 0)
        return found

    def _weights(self, name: str) -> tuple[Array, Array]:
        ((part, row, person),) = self.joint
        own, linked = person.anchors[name], part.linked(row, name)
        found = np.full((len(self.designs[name].terms), linked.shape[1]), np.nan)
        found[own.terms] = own.solve @ linked
        return found[:, 0], found[:, 1:]


def coefficients(cells: Cells, constraints: Constraints, people: pd.DataFrame) -> pd.DataFrame:
    """A row a person, parameter and term that varies within them. `people` has their keys."""
    joint, distribution, parts = cells.joint, cells.estimates.distribution, []
    places = {person.index: (part, row) for part, row, person in joint or ()}

    def linked(person: Person, name: str) -> Array:
        if joint:
            part, row = places[person.index]
            return part.linked(row, name)
        at, rows = distribution.names.index(name), person.anchors[name].rows
        draws = [distribution.block(slice(cell, cell + 1))[at, 0] for cell in rows]
        # Cells' draws come from the same random numbers, though their errors are independent.
        return np.column_stack(
            [distribution.estimate[name][rows], generator(0).permuted(draws, axis=1)]
        )

    for person, (name, design) in product(cells.people, constraints.designs.items()):
        own = person.anchors[name]
        values = own.solve @ linked(person, name)
        found = describe(values[:, 0], values[:, 1:], constraints.confidence_level)
        terms = [design.terms[term] for term in own.terms]
        keys = people.take([person.index] * len(terms))
        parts.append(
            keys.assign(parameter=name, term=terms, **found, scale=constraints.scale(name).name)
        )
    return pd.concat(parts, ignore_index=True)
