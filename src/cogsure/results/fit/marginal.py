"""A likelihood model's population: one joint distribution of people, on natural scales."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.population import individuals
from cogsure.analysis.population.marginal import Effects
from cogsure.analysis.population.measurements import Measurements
from cogsure.analysis.population.unshrunken import Unshrunken
from cogsure.core.arrays import Array, Values
from cogsure.core.dataset import Items
from cogsure.core.notes import Fault, Note
from cogsure.distribution.core import tails
from cogsure.engines import lattice
from cogsure.estimators.estimator import Cells
from cogsure.estimators.likelihood import LikelihoodCells
from cogsure.results.fit.joint import common_to_trials
from cogsure.results.fit.population import Population


@dataclass(frozen=True)
class MarginalPopulation(Population):
    """Its `designs` are those that are shown, with a row a cell at the cell's mean covariates."""

    fitted: LikelihoodCells
    model: Effects
    #: For every parameter, with a row a cell: its whole X, and its Z.
    fixed: Mapping[str, ModelMatrix]
    random: Mapping[str, ModelMatrix]

    @property
    def people(self) -> int:
        return int(self.model.fit.people.seen.sum())

    @property
    def legend(self) -> list[str]:
        return super().legend + (common_to_trials(self.fitted) if self.fitted.joint else [])

    @property
    def notes(self) -> list[Note]:
        silent = tuple(name for name in self.parameters if self.silent[name].any())
        # A rate or a variability of 0 is nothing odd.
        pressed = [n for n in self.designs if n not in self.fitted.model.vague and self._pressed(n)]
        found = [Note(Fault.UNINFORMED, parameters=(name,)) for name in silent]
        found += [Note(Fault.AT_BOUND, parameters=(name,)) for name in pressed]
        if not self.model.fit.converged:
            found.append(Note(Fault.UNSETTLED, parameters=tuple(self.parameters)))
        lost = self.effects[self.effects.se.isna() & ~self.effects.parameter.isin(silent)]
        return found + (super().notes if len(lost) else [])

    def describe(self, name: str, matrix: Array, null: Values = 0) -> dict[str, Array]:
        return self.model.linear(self.model.widened(name, matrix), self.confidence_level, null)

    def with_items(self, cells: Cells) -> "MarginalPopulation":
        items = cast(Items, cells.data.items)
        model = self.model.with_items(items.column, cells.settings.workers)
        return replace(self, items=items, model=model)

    def reported(self, estimate: Mapping[str, Array]) -> dict[str, Array]:
        return dict(estimate)

    @cached_property
    def between(self) -> pd.DataFrame:
        found, parts = individuals.spreads(self.model, self.confidence_level), []
        for name, layer in self.model.latent.layers.items():
            known = individuals.known(self.model, name)
            columns = {k: np.where(known, v[layer.coefficients], np.nan) for k, v in found.items()}
            labels = {"parameter": name, "term": layer.random.terms}
            words = {"scale": layer.scale.name, "term_label": layer.random.labels}
            parts.append(pd.DataFrame(labels | columns | words))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def shrunken(self) -> pd.DataFrame:
        found, levels = {}, np.array(tails(self.confidence_level))
        for at, name in enumerate(self.parameters):
            own = individuals.shrunken(self.model, self._person, self.loading[:, at], levels)
            found[name] = {k: np.where(self.silent[name], np.nan, v) for k, v in own.items()}
        return self.by_cell(found)

    @cached_property
    def unshrunken(self) -> Unshrunken:
        """People who have data in the same cells make a class."""
        seen = self.model.fit.people.reach
        patterns = np.round(seen.reshape(len(seen), -1), 6) + 0.0
        return Unshrunken.of(self.model.fit, np.unique(patterns, axis=0, return_inverse=True)[1])

    @cached_property
    def measured(self) -> Measurements:
        return self.fitted.measured(self.model.latent, self.unshrunken, self.loading, self._person)

    @property
    def spread(self) -> tuple[pd.DataFrame, Array]:
        """For a pilot. As `between`, with each parameter's mean over the cells as its first row,
        under the term ""; and the covariance of those rows between people."""
        rows, loadings, identity = [], [], np.eye(self.model.latent.size)
        for at, (name, layer) in enumerate(self.model.latent.layers.items()):
            # A rate that is too low to tell is still known well enough to plan with.
            lost = self.silent[name].all() and name not in self.fitted.model.vague
            mean = np.nan if lost else self._means(name).mean()
            rows += [(name, term, layer.scale.name, mean) for term in ("", *layer.random.terms)]
            loadings += [self.loading[:, at].mean(0), *identity[layer.coefficients]]
        root = np.array(loadings) @ self.model.fit.root
        return pd.DataFrame(rows, columns=["parameter", "term", "scale", "mean"]), root @ root.T

    def lenders(self, name: str) -> tuple[str, ...]:
        return tuple(other for other in self.designs if other != name)

    def stand_ins(self) -> Array:
        """(cells, P) linked values from a draw of each posterior, spread as the true ones are."""
        fit = self.model.fit
        noise = lattice.normal(len(fit.root), len(fit.design), 0).T
        white = fit.moments.mean + np.matvec(np.linalg.cholesky(fit.moments.covariance), noise)
        return np.matvec(self.loading, fit.population.colour(white)[self._person])

    def _gaps(self) -> Iterable[tuple[str, tuple[Array, Array]]]:
        cells, measured = self.fitted, self.measured
        if not cells.people and self.shares:
            measured = cells.measure(self.fixed, self.scales, 0 * self._person)
        for at, name in enumerate(self.parameters):
            if name in cells.model.vague or self.silent[name].any():
                continue
            gap = measured.values[:, at] - self._means(name)
            pull, variance = cells.pulls.get(name, (0, measured.covariance[:, at, at]))
            yield name, (gap + pull, variance)

    @property
    def shares(self) -> bool:
        """Whether some of a person's cells have a parameter in common."""
        return self.model.latent.size < len(self.parameters) * np.bincount(self._person).max()

    def _means(self, name: str) -> Array:
        """The population's, in each cell."""
        return self.model.widened(name, self.fixed[name].matrix) @ self.model.fit.weights

    def _pressed(self, name: str) -> bool:
        rows = np.unique(self.fixed[name].matrix, axis=0)
        quantity, rows = self.parameters[name], self.model.widened(name, rows)
        values = self.scale(name).back(rows @ self.model.fit.weights)
        outside = (values < quantity.lower) | (values > quantity.upper)
        return bool(((outside | self.model.loose(rows)) & ~self.model.silent(rows)).any())

    @cached_property
    def silent(self) -> dict[str, Array]:
        """By parameter, the cells in which the data say nothing of it."""
        return {
            name: self.model.silent(self.model.widened(name, design.matrix))
            for name, design in self.fixed.items()
        }

    @cached_property
    def loading(self) -> Array:
        """(cells, P, Q)."""
        return self.model.latent.loadings(self.random)
