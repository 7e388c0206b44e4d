"""Likelihood models that see each trial: its RT, its covariates, or the trials before it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import ORDER, Column, Layout, Stimuli
from cogsure.core.errors import require_choice
from cogsure.core.labels import Quantity
from cogsure.models.base.likelihood import Bounds, LikelihoodModel
from cogsure.models.base.parameters import ParameterMap
from cogsure.models.base.stimuli import numbers

#: By name, (..., T) columns or parameters that broadcast together. The trials are in order.
ByTrial: TypeAlias = Mapping[str, Array]


class TrialModel(LikelihoodModel):
    """A model sets `name`, `conventions`, `quantities` and `outcomes`, and gives `log_density` and
    `simulate`. `covariates` names, for a parameter, the columns that it varies with."""

    quantities: tuple[Quantity, ...]
    #: The columns that a trial yields.
    outcomes: tuple[Column, ...]
    #: Whether a trial depends on those before it.
    ordered = False
    #: The columns of a design that `simulate` needs, and that data need not have.
    task: tuple[str, ...] = ()

    def __init__(
        self,
        *,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
        covariates: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        for name in covariates or ():
            require_choice("A name in covariates", name, [q.name for q in self.quantities])
        self.map = ParameterMap(self.quantities, covariates or {})
        super().__init__((*self.quantities, *self.map.slopes), bounds, fixed)

    @property
    def layouts(self) -> tuple[Layout, ...]:
        known = (*[ORDER] * self.ordered, *self.map.columns)
        return (Layout("trials", (*(Column(name, "number") for name in known), *self.outcomes)),)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        return {name: numbers(table, name) for name in (*self.map.columns, *self.task)}

    def log_density(self, trials: ByTrial, parameters: ByTrial) -> Array:
        """Of each trial's `outcomes`, given the trials before it."""
        raise NotImplementedError

    def simulate(
        self, rng: np.random.Generator, size: tuple[int, ...], task: ByTrial, parameters: ByTrial
    ) -> dict[str, Array]:
        """The `outcomes`, each of shape `size`."""
        raise NotImplementedError

    def ceilings(self, trials: ByTrial) -> dict[str, Array]:
        """For a positive parameter that the data limit, the (...,) value that it must be under."""
        return {}

    def likely_task(self, trials: ByTrial) -> dict[str, Any]:
        """The `task` that one person's (T,) trials suggest, so that it can be run again."""
        return {}
