"""A likelihood model's population, from its cells and formulas."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.effects.meanings import Held, Meaning
from cogsure.analysis.population.latent import MOST_APART, Latent
from cogsure.analysis.population.marginal import Effects
from cogsure.core.arrays import Array, independent
from cogsure.core.errors import InputError
from cogsure.core.scales import Scale
from cogsure.estimators.likelihood import LikelihoodCells
from cogsure.io.sharing import at_cell_means
from cogsure.models.base.likelihood import MAX_PARAMETERS
from cogsure.results.fit.marginal import MarginalPopulation
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.people import People
from cogsure.results.fit.population import require_people


@dataclass(frozen=True)
class Rows:
    """The design: a row for each distinct set of values of the `by` and the formulas' columns."""

    people: People
    trials: Array
    #: Each row's cell. A cell has several rows if a covariate changes from trial to trial.
    cell: Array
    designs: Mapping[str, ModelMatrix]
    #: The parameters that differ freely between the conditions that the `by` columns make.
    free: Collection[str]
    by: Sequence[str]
    #: Those that are common to a person's conditions though no formula of the user's said so.
    tacit: Collection[str] = ()

    def completed(self) -> dict[str, ModelMatrix] | None:
        """A design for every parameter; or None if the conditions are too many.

        A `free` or `tacit` one also gets every term that differs between people. If groups differ
        in a parameter that has no such term, the difference shows in the others.
        """
        person, ones = self.people.person, np.ones(len(self.cell))
        first = np.unique(person, return_index=True)[1][person]
        groups = {
            term: column - column.mean()
            for design in self.designs.values()
            for term, column in zip(design.terms, design.matrix.T, strict=True)
            if np.ptp(column) and (column == column[first]).all()
        }
        columns = [name for name in self.people.within if name in self.by and self.free]
        code, levels = self.people.levels(columns)
        if len(levels) * len(self.free) > MAX_PARAMETERS:
            return None
        conditions, meanings = {}, {"Intercept": Meaning()}
        for at, level in enumerate(levels[1:], 1):
            term, factor = f"{':'.join(columns)}[T.{':'.join(level)}]", "/".join(columns)
            conditions[term] = (code == at) - np.mean(code == at)
            effect = f"{factor}: {'/'.join(level)} − {'/'.join(levels[0])}"
            meanings[term] = Meaning((effect,), zeros=(Held(factor),))
        found = dict(self.designs)
        for name in (*self.free, *self.tacit):
            own = {"Intercept": ones} | (conditions if name in self.free else {})
            own |= {f"{a}:{b}": own[b] * groups[a] for b, a in product(own, groups)}
            matrix, terms = np.transpose(list(own.values())), list(own)
            kept = independent(matrix)
            names = tuple(terms[at] for at in kept)
            # The groups' terms are never shown.
            words = tuple(meanings.get(term) or Meaning.of_column(term) for term in names)
            found[name] = ModelMatrix(matrix[:, kept], names, meanings=words)
        return found

    def by_cell(self, designs: Mapping[str, ModelMatrix]) -> dict[str, ModelMatrix]:
        return {name: at_cell_means(one, self.cell, self.trials) for name, one in designs.items()}


def fit_population(
    cells: LikelihoodCells, rows: Rows, scales: Mapping[str, Scale]
) -> MarginalPopulation | MixedPopulation:
    model, keys, people = cells.model, cells.data.keys, rows.people
    level, used = cells.settings.confidence_level, [own.rows[:, 0] for own in cells.placed]
    require_people(len(np.unique(people.person[np.concatenate(used)])), people.column)
    whole, shown = rows.completed(), rows.by_cell(rows.designs)
    latent = Latent.of(model.parameters, scales, whole, people.person) if whole else None
    most = MAX_PARAMETERS if cells.joint or cells.data.items else MOST_APART
    if latent and latent.size <= most and not latent.unsloped:
        return MarginalPopulation(
            shown,
            {quantity.name: quantity for quantity in model.parameters},
            keys,
            level,
            people.column,
            cells,
            Effects.of(latent, cells.placed, cells.settings.workers),
            rows.by_cell({name: layer.fixed for name, layer in latent.layers.items()}),
            rows.by_cell({name: layer.random for name, layer in latent.layers.items()}),
            scales=scales,
        )
    if len(rows.cell) > len(keys):
        raise InputError(
            f"The formulas let people differ in over {MAX_PARAMETERS} coefficients, which is the "
            "limit with a covariate. Use fewer terms or `by` columns."
        )
    measured = cells.measure(shown, scales, people.levels(people.within)[0])
    return replace(MixedPopulation.of(measured, shown, keys, people.column, level), crowded=True)
