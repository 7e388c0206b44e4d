"""A population's effects from a linear mixed model of the cells' measurements."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cogsure.analysis.effects.matrices import ModelMatrix, unwrap
from cogsure.analysis.population.borrowing import Borrowed, borrow
from cogsure.analysis.population.items import as_measured, between_cells, require_spare_items
from cogsure.analysis.population.measurements import Measurements
from cogsure.analysis.population.mixed import Mixed, fit_mixed
from cogsure.analysis.population.panel import Panel
from cogsure.analysis.population.sandwich import Sandwich
from cogsure.core.arrays import Array, Values
from cogsure.core.dataset import Items
from cogsure.distribution.core import tails
from cogsure.estimators.estimator import Cells
from cogsure.results.fit.population import Population, require_people


@dataclass(frozen=True)
class MixedPopulation(Population):
    panels: Mapping[str, Panel]
    models: Mapping[str, Mixed]
    measured: Measurements
    #: The effects that also rest on other parameters' formulas, in place of those in `models`.
    borrowed: Mapping[str, Borrowed] = field(default_factory=dict)
    #: With `items`, the same effects with errors that allow for those.
    widened: Mapping[str, Sandwich] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        measured: Measurements,
        designs: Mapping[str, ModelMatrix],
        keys: pd.DataFrame,
        participant: str,
        confidence_level: float,
        apart: bool = False,
    ) -> "MixedPopulation":
        """With `apart`, no parameter's effects rest on another's formula."""
        person = pd.factorize(keys[participant])[0]
        require_people(len(np.unique(person[np.isfinite(measured.values).all(1)])), participant)
        parameters = {quantity.name: quantity for quantity in measured.parameters}
        panels: dict[str, Panel] = {}
        models, values = {}, measured.values.copy()
        for name, design in designs.items():
            at = measured.names.index(name)
            same = (panels[other] for other in panels if designs[other].matrix is design.matrix)
            panels[name] = next(same, None) or Panel.of(design.matrix, person, design.sources)
            values[:, at] = unwrap(design, values[None, :, at], parameters[name])[0]
            models[name] = fit_mixed(
                panels[name], values[:, at], measured.covariance[:, at, at], measured.n
            )
        borrowed = (
            {}
            if apart
            else borrow(replace(measured, values=values), designs, panels, models, person)
        )
        fitted = panels, models, measured, borrowed
        scales = {name: measured.scale(name) for name in measured.scales}
        return cls(designs, parameters, keys, confidence_level, participant, *fitted, scales=scales)

    @property
    def legend(self) -> list[str]:
        wide = dict.fromkeys(name for panel in self.panels.values() for name in panel.unsloped)
        lines = [
            f"{name} has too many coefficients for an SD between people of each. They share the "
            "one of 'each cell'."
            for name in wide
        ]
        lines += [
            f"The effects on {name} assume that the formula is right for "
            f"{' and '.join(own.lenders)}. They gain precision from that, and are biased if it is "
            "not. One formula for all parameters avoids the assumption."
            for name, own in self.borrowed.items()
        ]
        return super().legend + lines

    def describe(self, name: str, matrix: Array, null: Values = 0) -> dict[str, Array]:
        effects = self.widened.get(name) or self._model(name).effects
        return effects.linear(matrix, self.confidence_level, null)

    def gains(self, name: str) -> Array:
        """(terms, cells, P): how far each of this parameter's weights moves for each unit of a
        cell's measurement of each parameter. It is 0 for a cell that has no estimate."""
        model, names, used = self._model(name), self.measured.names, [name, *self.lenders(name)]
        gains = np.zeros((*model.gains.shape[:2], len(names)))
        gains[..., [names.index(one) for one in used]] = np.atleast_3d(model.gains)
        return gains

    def with_items(self, cells: Cells) -> "MixedPopulation":
        measured, person, items = self.measured, self._person, cast(Items, cells.data.items)
        values, matrices = measured.values.copy(), {}
        for name, design in self.designs.items():
            matrices[at := measured.names.index(name)] = design.matrix
            values[:, at] = unwrap(design, values[None, :, at], self.parameters[name])[0]
        used = as_measured(cells.item_shifts(), measured)
        used = between_cells(used, values, matrices, person, measured.n)
        require_spare_items(used, person, items.column)
        effects = {
            name: self._model(name).effects.with_items(used, self.gains(name), person)
            for name in self.designs
        }
        return replace(self, items=items, widened=effects)

    def lenders(self, name: str) -> tuple[str, ...]:
        return self.borrowed[name].lenders if name in self.borrowed else ()

    def _model(self, name: str) -> Mixed | Borrowed:
        return self.borrowed.get(name) or self.models[name]

    @cached_property
    def between(self) -> pd.DataFrame:
        rows = []
        for name, model in self.models.items():
            random = self.designs[name].random(self.panels[name].varying)
            terms = [*zip(random.terms, random.labels, strict=True)]
            terms += [("each cell", "each cell, beyond these")] * bool(model.residual > 0)
            limits = model.components.limits(model.between, model.residual, self.confidence_level)
            sds = np.sqrt([np.append(model.between.diagonal(), model.residual), *limits]).T
            scale = self.scale(name).name
            rows += [
                (name, term, *sd, scale, label)
                for (term, label), sd in zip(terms, sds, strict=False)
            ]
        columns = ["parameter", "term", "sd", "lower", "upper", "scale", "term_label"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def shrunken(self) -> pd.DataFrame:
        score, found = ndtri(tails(self.confidence_level)[1]), {}
        for name, model in self.models.items():
            value, se = self.parameters[name].wrap(model.shrunken), model.shrunken_se
            found[name] = {
                "estimate": value,
                "se": se,
                "lower": value - score * se,
                "upper": value + score * se,
            }
        return self.by_cell(found)

    @property
    def people(self) -> int:
        return max(model.people for model in self.models.values())

    def _gaps(self) -> Iterable[tuple[str, tuple[Array, Array]]]:
        for name, design in self.designs.items():
            at, fitted = (
                (cells := self.measured).names.index(name),
                design.matrix @ self.models[name].effects.weights,
            )
            yield (
                name,
                (
                    self.parameters[name].wrap(cells.values[:, at] - fitted),
                    cells.covariance[:, at, at],
                ),
            )
