"""Effects in the population that a study's participants were drawn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from cogsure.analysis.checks.conditions import misses, own_mean
from cogsure.core.arrays import Array
from cogsure.core.dataset import Conditions, Items
from cogsure.core.errors import InputError
from cogsure.core.notes import Fault, Note
from cogsure.estimators.estimator import Cells
from cogsure.results.fit.effects import Constraints
from cogsure.results.text.frames import estimate_grid, frame_grid
from cogsure.results.text.printout import Grid, counted


@dataclass(frozen=True)
class Population(Constraints):
    participant: str
    #: If the effects allow for a sample of items as well.
    items: Items | None = field(default=None, kw_only=True)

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
        raise AttributeError("This fit has no such table; give fit no participant.")

    def misfit(self, conditions: Conditions) -> list[Note]:
        """Differences between conditions that the formula leaves out, by t tests over people."""
        columns = [own for name, own in conditions.items() if name != self.participant]
        masks = [mask for column in columns for mask in column.values()]
        masks += [
            a & b
            for i, one in enumerate(columns)
            for other in columns[:i]
            for a in one.values()
            for b in other.values()
        ]
        gaps = self._gaps() if masks else ()
        poor = tuple(name for name, own in gaps if misses(*own, self._person, masks))
        return [Note(Fault.CONDITIONS_MISFIT, parameters=poor)] * bool(poor)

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
        return [
            estimate_grid(effects, f"Effects in the population ({sample})"),
            frame_grid(self.between, "SDs between people, net of measurement error"),
        ]


def require_people(usable: int, participant: str) -> None:
    if usable < 2:
        raise InputError(
            f"A population needs at least two people with estimates, and {participant!r} has "
            f"{usable}. For the effects in these data alone, give participant=False "
            "(--no-participant)."
        )
