"""Likelihood models of a choice and its response time.

A model gives only its decisions. The engine adds contaminants, deadlines and cut-offs to them.

There are N data sets of T trials. Trials with the same parameters are of one of K kinds, so that a
model which is costly to solve is solved once a kind.
"""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Layout, Stimuli
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds, LikelihoodModel
from cogsure.models.base.stimuli import numbers, refuse

#: By name, every parameter and each of the model's `inputs`, as (N, K) or (N, 1) arrays.
ByKind: TypeAlias = Mapping[str, Array]

CONTAMINANTS = Quantity("contaminants", "share of trials that are blind guesses", "", 0, 0.5)
FAST_GUESSES = Quantity(
    "fast_guesses", "share of trials that are guesses within 0.3 s", "", 0, 0.45
)
#: Among the values by kind: 1 or -1 as response 1 or response 0 is the right one.
SIGN = "sign"


@dataclass(frozen=True)
class Responses:
    """(N, T) arrays."""

    rt: Array
    #: The index of the response: for two, 1 is the upper bound.
    response: Array
    #: An index along the last axis of the values by kind.
    kind: Array


def by_trial(values: Array, kind: Array) -> Array:
    """(N, K) values as (N, T); (N, 1) values stay as they are, and broadcast."""
    if values.shape[-1] == 1:
        return values
    # Several times as quick as take_along_axis.
    firsts = np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1)
    return values.take(kind + firsts)


class TimedModel(LikelihoodModel):
    """A model sets `name`, `conventions`, `quantities`, `neutral` and `outcomes`, and gives
    `log_density`, `survival`, `decide` and `starts`."""

    #: Every parameter that it can have, with its default bounds. `CONTAMINANTS` is among them.
    quantities: tuple[Quantity, ...]
    #: For each that can be left out, the value at which it has no effect.
    neutral: Mapping[str, float]
    #: Those of `neutral` that are free unless the user says otherwise.
    usual: tuple[str, ...] = ("ndt_range", "contaminants")
    #: Those that one formula for all parameters leaves common to a person's conditions.
    nuisance: tuple[str, ...] = (
        "drift_sd",
        "start_range",
        "ndt_range",
        "contaminants",
        "fast_guesses",
    )
    #: The column of RTs, then that of responses.
    outcomes: tuple[Column, Column]
    #: The columns that describe a trial, such as whether it is congruent.
    inputs: tuple[Column, ...] = ()
    #: For each response, in the order of their indices, the chance that a blind guess gives it.
    chances: tuple[float, ...] = (0.5, 0.5)
    vague: Mapping[str, float] = {
        "drift_sd": 1.0,
        "start_range": 0.4,
        "ndt_range": 0.3,
        "contaminants": 0.25,
        "fast_guesses": 0.25,
        "collapse": 2.0,
    }
    #: Whether to see its trials as a model with contaminants does, so that the two can be compared.
    lenient = False
    squared: tuple[str, ...] = ("drift_sd", "start_range", "ndt_range")

    def __init__(
        self,
        *,
        free: Sequence[str] | None = None,
        fixed: Mapping[str, float] | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        super().__init__(self.quantities, bounds, fixed)
        needed = [name for name in self._all if name not in {**self.neutral, **self.fixed}]
        #: Whether the data decide if the start is free.
        self._open = free is None and "start" in self.neutral and "start" not in self.fixed
        if free is None:
            self.assumed = {name: self.neutral[name] for name in self.usual}
            free = [*needed, *(name for name in self.usual if name not in self.fixed)]
        names = self._known(dict.fromkeys([free] if isinstance(free, str) else free, 0.0), "free")
        for name in names.keys() & self.fixed.keys():
            raise InputError(f"{name} is both free and fixed; choose one.")
        for name in (name for name in needed if name not in names):
            raise InputError(f"{name} has no neutral value, so it must be free or fixed.")
        self.fixed = {k: v for k, v in self.neutral.items() if k not in names} | self.fixed

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (Layout("trials", (*self.outcomes, *self.inputs)),)

    @property
    def biased(self) -> bool:
        """Whether it matters which response was given, and not only whether it was right."""
        return self.outcomes[1].sided and self.fixed.get("start") != 0.5

    @property
    def regular(self) -> bool:
        """Whether KL sampling distributions are known to suit it."""
        return False

    @property
    def effort(self) -> int:
        """Each range is integrated over."""
        nodes = {"ndt_range": 5, "start_range": 8}
        return prod(count for name, count in nodes.items() if self.fixed.get(name) != 0)

    def with_sides(self) -> Self:
        """The model for data that say which response was given."""
        if not (self._open and self.outcomes[1].sided):
            return self
        sided = copy(self)
        sided.fixed = {name: value for name, value in self.fixed.items() if name != "start"}
        return sided

    def fix(self, /, **values: float) -> Self:
        nested = super().fix(**values)
        nested._open = self._open and "start" not in values
        return nested

    def driven(self, fixed: Mapping[str, float], lenient: bool) -> Self:
        """With each trial's drift as an input, and with those of these values that are its own."""
        driven = copy(self)
        driven._all = {name: q for name, q in self._all.items() if name != "drift"}
        driven.fixed = {name: value for name, value in fixed.items() if name in driven._all}
        driven.inputs, driven.lenient = (Column("drift", "number"),), lenient
        return driven

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        found = {column.name: numbers(table, column.name) for column in self.inputs}
        if self.outcomes[1].sided and "stimulus" in table:
            found["stimulus"] = shown = numbers(table, "stimulus")
            refuse(~np.isin(shown, (0, 1)), "stimulus", shown, "give the right response, 1 or 0")
        return found

    def objection(self, at: Mapping[str, Any]) -> str:
        """Why these values of all the parameters cannot go together, if they cannot."""
        if np.any(at.get("ndt_range", 0) > 2 * at["ndt"]):
            return "ndt_range is over twice ndt, so some non-decision times would be negative"
        return ""

    def abrupt(self, at: ByKind) -> Array | bool:
        """Whether some decisions take no time, which gives the RTs a sharp leading edge."""
        return False

    def log_density(
        self, trials: Responses, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array] | None]:
        """Of each decision's response and RT, −∞ where it cannot happen; and its slope in each
        `wanted` parameter, 0 where it cannot. With None for those, the engine takes differences,
        so the density must be smooth in the parameters. All are (N, T)."""
        raise NotImplementedError

    def survival(self, time: Array, at: ByKind) -> Array:
        """(N, K): the chance that a decision's RT is over `time`, which is (N, K) and finite."""
        raise NotImplementedError

    def survival_slopes(
        self, time: Array, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array] | None]:
        """`survival` with its slopes, or with None to have the engine take differences."""
        return self.survival(time, at), None

    def decide(self, rng: np.random.Generator, kind: Array, at: ByKind) -> tuple[Array, Array]:
        """The (N, T) RTs and responses of simulated decisions."""
        raise NotImplementedError

    def starts(self, plain: Mapping[str, Array]) -> list[dict[str, Array | float]]:
        """A few places to search from, the likeliest first, each with every parameter. `plain` has
        (N,) estimates of drift, boundary and ndt under the plain diffusion model, and the
        `fastest` RT that is likely to be a decision."""
        raise NotImplementedError
