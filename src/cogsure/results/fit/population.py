"""Effects in the population that a study's participants were drawn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from cogsure.analysis.population.conditions import Misfit, misfit, own_mean, rivals
from cogsure.core.arrays import Array
from cogsure.core.dataset import Items
from cogsure.core.errors import InputError
from cogsure.core.notes import Fault, Note
from cogsure.estimators.estimator import Cells
from cogsure.io.dataset import conditions_of
from cogsure.results.fit.effects import MISFIT_LEVEL, Constraints
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Grid, counted


@dataclass(frozen=True)
class Population(Constraints):
    participant: str
    #: If the effects allow for a sample of items as well.
    items: Items | None = field(default=None, kw_only=True)
    #: Whether the user gave a formula. Without one, nobody claimed that conditions are alike.
    stated: bool = field(default=True, kw_only=True)

    @property
    def people(self) -> int:
        """How many have data that were used."""
        raise NotImplementedError

    @cached_property
    def between(self) -> pd.DataFrame:
        raise NotImplementedError

    @cached_property
    def shrunken(self) -> pd.DataFrame:
        raise NotImplementedError

    def with_items(self, cells: Cells) -> "Population":
        """With effects that also hold beyond the items of these cells' data."""
        raise NotImplementedError

    def reported(self, estimate: Mapping[str, Array]) -> dict[str, Array]:
        """The formula gives the pattern over conditions, and each person keeps their own level."""
        held = super().reported(estimate)
        for name in self.designs:
            quantity = self.parameters[name]
            gap = quantity.wrap(estimate[name] - held[name])
            held[name] = (held[name] + own_mean(gap, self._person)).clip(
                quantity.lower, quantity.upper
            )
        return held

    @cached_property
    def lack_of_fit(self) -> pd.DataFrame:
        rows = [(name, *own) for name, own in self._tests.items()]
        return pd.DataFrame(rows, columns=["parameter", *Misfit._fields])

    @cached_property
    def _tests(self) -> dict[str, Misfit]:
        """Of the differences between conditions and groups that each formula leaves out."""
        found = dict.fromkeys(self.designs, Misfit())
        if self.stated:
            conditions = conditions_of(self.keys)
            conditions = {name: own for name, own in conditions.items() if name != self.participant}
            matrices = {id(design.matrix): design.matrix for design in self.designs.values()}
            columns = rivals(conditions, matrices.values(), self._person)
            for name, gaps in self._gaps():
                design = self.designs.get(name)
                if not (design and design.spans(columns)):
                    terms = design.matrix if design else np.ones((len(columns), 1))
                    found[name] = misfit(*gaps, self._person, terms, columns)
        return found

    @property
    def misfit(self) -> list[Note]:
        """It marks the parameters that lack fit, and those whose effects rest on their formulas."""
        poor = [name for name, test in self._tests.items() if test.p < MISFIT_LEVEL]
        bent = [name for name in self.designs if {*self.lenders(name)} & {*poor}]
        marked = tuple(dict.fromkeys([*poor, *bent]))
        values = {"poor": poor, "bent": bent}
        return [Note(Fault.CONDITIONS_MISFIT, values=values, parameters=marked)] * bool(poor)

    def lenders(self, name: str) -> tuple[str, ...]:
        """The other parameters whose formulas this one's effects rest on."""
        return ()

    def _gaps(self) -> Iterable[tuple[str, tuple[Array, Array]]]:
        """By parameter, how far each cell is from the formula's value, and its error variance."""
        raise NotImplementedError

    @cached_property
    def _person(self) -> Array:
        return pd.factorize(self.keys[self.participant])[0]

    def grids(self, effects: pd.DataFrame) -> list[Grid]:
        sample = f"{counted(self.people, 'participant')} in {self.participant!r}"
        if self.items:
            sample += f" and {counted(self.items.count, 'item')} in {self.items.column!r}"
        between = self.between
        if (between.scale == "identity").all():
            between = between.drop(columns="scale")
        return [
            *self.effects_grids(effects, f"Effects in the population ({sample})"),
            frame_grid(between, "How much people differ (SDs, with measurement error taken out)"),
            *self._misfit_grids,
        ]


def require_people(usable: int, participant: str) -> None:
    if usable < 2:
        raise InputError(
            f"A population needs at least two people with estimates, and {participant!r} has "
            f"{usable}. For the effects in these data alone, give participant=False "
            "(--no-participant)."
        )
