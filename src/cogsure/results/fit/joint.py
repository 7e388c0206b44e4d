"""The effects of formulas that acted inside a likelihood, and each person's coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import cast

import numpy as np
import pandas as pd

from cogsure.analysis.effects.describe import describe
from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.core.arrays import Array, generator
from cogsure.engines.likelihood.joint.fit import Joint
from cogsure.engines.likelihood.joint.sharing import Person
from cogsure.estimators.estimator import Cells
from cogsure.estimators.likelihood import LikelihoodCells
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.pooled import Pooled


def common_to_trials(cells: Cells) -> list[str]:
    """For a legend, the parameters that a `joint` fit shares between all of a person's cells."""
    widths = np.max([person.widths for person in cells.people], 0)
    mapped = cast(Joint, cells.joint).parts[0].map.widths
    names = [n for n, w in zip(cells.model.free, widths, strict=True) if w == 1 and n not in mapped]
    return [f"Common to all of a person's trials: {', '.join(names)}."] * bool(names)


@dataclass(frozen=True)
class JointPooled(Pooled):
    """Its `designs` have a row for each cell, at the cell's mean covariates."""

    fitted: LikelihoodCells

    @classmethod
    def of_fit(cls, cells: LikelihoodCells, designs: Mapping[str, ModelMatrix]) -> "JointPooled":
        parameters = {quantity.name: quantity for quantity in cells.model.parameters}
        level, scales = cells.settings.confidence_level, cast(Joint, cells.joint).sharing.scales
        return cls(designs, parameters, cells.data.keys, level, cells, scales=scales)

    @property
    def legend(self) -> list[str]:
        return super().legend + common_to_trials(self.fitted)

    def reported(self, estimate: Mapping[str, Array]) -> dict[str, Array]:
        return dict(estimate)

    @property
    def _misfit(self) -> Mapping[str, tuple[float, float]]:
        (person,) = self.fitted.people
        found = {}
        for name in self.designs:
            gap, variance = self.fitted.pulls.get(name, (np.empty(0), np.empty(0)))
            df = np.isfinite(gap).sum() - len(person.anchors[name].terms)
            found[name] = np.nansum(gap * gap / variance), max(df, 0)
        return found

    def _weights(self, name: str) -> tuple[Array, Array]:
        ((part, row, person),) = cast(Joint, self.fitted.joint)
        own = person.anchors[name]
        linked = self.scale(name).within(self.parameters[name], part.values(row, name))
        found = np.full((len(self.designs[name].terms), linked.shape[1]), np.nan)
        found[own.terms] = own.solve @ linked
        return found[:, 0], found[:, 1:]


def coefficients(cells: Cells, constraints: Constraints, people: pd.DataFrame) -> pd.DataFrame:
    """A row a person, parameter and term that varies within them. `people` has their keys."""
    joint, distribution, parts = cells.joint, cells.estimates.distribution, []
    places = {person.index: (part, row) for part, row, person in joint or ()}

    def anchors(person: Person, name: str) -> Array:
        if joint:
            part, row = places[person.index]
            return part.values(row, name)
        at, rows = distribution.names.index(name), person.anchors[name].rows
        draws = [distribution.block(slice(cell, cell + 1))[at, 0] for cell in rows]
        # Cells' draws come from the same random numbers, though their errors are independent.
        return np.column_stack(
            [distribution.estimate[name][rows], generator(0).permuted(draws, axis=1)]
        )

    for person, (name, design) in product(cells.people, constraints.designs.items()):
        own = person.anchors[name]
        scale, quantity = constraints.scale(name), constraints.parameters[name]
        values = own.solve @ scale.within(quantity, anchors(person, name))
        # Terms that a person cannot tell apart go into the earlier ones, so a level stays one.
        null = constraints.null(name, np.eye(len(design.terms))[own.terms])
        found = describe(values[:, 0], values[:, 1:], constraints.confidence_level, null)
        terms = [design.terms[term] for term in own.terms]
        keys = people.take([person.index] * len(terms))
        shares = own.solve @ (design.averaged or design).matrix[own.rows]
        words = {"scale": scale.name, "term_label": design.labels_within(list(own.terms), shares)}
        parts.append(keys.assign(parameter=name, term=terms, **found, **words))
    return pd.concat(parts, ignore_index=True)
