"""Likelihood models that see each trial: what it paid, or the trials before it."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import ORDER, Column, Layout, Stimuli
from cogsure.core.labels import Quantity
from cogsure.models.base.likelihood import Bounds, LikelihoodModel
from cogsure.models.base.stimuli import numbers

#: By name, (..., T) columns or parameters that broadcast together. The trials are in order.
ByTrial: TypeAlias = Mapping[str, Array]


class TrialModel(LikelihoodModel):
    """A model sets `name`, `conventions`, `quantities` and `outcomes`, and gives `log_density` and
    `simulate`."""

    quantities: tuple[Quantity, ...]
    #: The columns that a trial yields.
    outcomes: tuple[Column, ...]
    #: Whether a trial depends on those before it.
    ordered = False
    #: The columns of a design that `simulate` needs, and that data need not have.
    task: tuple[str, ...] = ()

    def __init__(
        self, *, bounds: Bounds | None = None, fixed: Mapping[str, float] | None = None
    ) -> None:
        super().__init__(self.quantities, bounds, fixed)

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (Layout("trials", (*[Column(ORDER, "number")] * self.ordered, *self.outcomes)),)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        return {name: numbers(table, name) for name in self.task}

    def log_density(self, trials: ByTrial, parameters: ByTrial) -> Array:
        """Of each trial's `outcomes`, given the trials before it."""
        raise NotImplementedError

    def simulate(
        self, rng: np.random.Generator, size: tuple[int, ...], task: ByTrial, parameters: ByTrial
    ) -> dict[str, Array]:
        """The `outcomes`, each of shape `size`."""
        raise NotImplementedError

    def likely_task(self, trials: ByTrial) -> dict[str, Any]:
        """The `task` that one person's (T,) trials suggest, so that it can be run again."""
        return {}
