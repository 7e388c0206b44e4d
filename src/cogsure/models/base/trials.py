"""Likelihood models that give a density for each trial, and not a table of predictions."""

from collections.abc import Collection, Mapping
from copy import copy
from typing import TypeAlias

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Layout, Stimuli
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.models.base.stimuli import numbers

#: By name, columns or parameters of N data sets with T trials. Each broadcasts to (N, T).
ByTrial: TypeAlias = Mapping[str, Array]


class TrialModel(LikelihoodModel):
    """A model sets `name`, `conventions` and `outcomes`, and gives `log_density` and `simulate`."""

    #: The columns that a trial yields.
    outcomes: tuple[Column, ...]
    #: Those that describe it, in data and in designs. A trial that lacks a value is left out,
    #: unless the column has `gaps`.
    inputs: tuple[Column, ...] = ()
    #: Whether there may be trials that no values of its parameters could have given.
    rules_out = False
    #: The share of guesses and another, which sum to 1 at most. Past that, the density must fall.
    exclusive: tuple[str, ...] = ()

    @property
    def layouts(self) -> tuple[Layout, ...]:
        inputs = tuple(column.name for column in self.inputs)
        return (Layout("trials", (*self.outcomes, *self.inputs), inputs=inputs),)

    def having(self, columns: Collection[str]) -> Self:
        """The model for data or a design with these columns, which may lack the optional ones."""
        narrowed = copy(self)
        narrowed.inputs = tuple(c for c in self.inputs if c.name in columns or not c.optional)
        return narrowed

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        given = (c for c in self.inputs if not c.optional or c.name in table)
        return {c.name: numbers(table, c.name, may_be_empty=c.gaps) for c in given}

    def log_density(
        self, trials: ByTrial, at: ByTrial, wanted: Collection[str]
    ) -> tuple[Array, ByTrial | None]:
        """Of each trial's `outcomes`, which `trials` has beside its `inputs`; and its slope in each
        `wanted` parameter. With None for those, the engine takes differences."""
        raise NotImplementedError

    def simulate(
        self, rng: np.random.Generator, size: tuple[int, int], inputs: ByTrial, at: ByTrial
    ) -> dict[str, Array]:
        """The `outcomes`, each of shape `size`."""
        raise NotImplementedError
