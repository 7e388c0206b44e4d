"""`Verdict`: whether to trust a fit. The printout, warning, report and saved file all give this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.distribution import Flags
from cogsure.results.text.printout import Printable, Printout, counted

PASSED = "All checks passed."


class Concern(NamedTuple):
    name: str
    text: str
    #: The parameters whose rows and panels it marks.
    parameters: tuple[str, ...] = ()
    #: Where it holds, in a few words, and as a mask of cells; all of them if there is neither.
    where: str = ""
    cells: Array | None = None
    #: Whether it bears on the cells' own estimates, and not only on the effects.
    of_cells: bool = True

    @property
    def label(self) -> str:
        return f"{self.name} ({self.where})" if self.where else self.name

    @property
    def point(self) -> str:
        return f"{self.label}: {self.text}"


def flag_concerns(flags: Flags, cells: int) -> list[Concern]:
    return [
        Concern(
            flag.name,
            flag.advice,
            flag.parameters,
            counted(np.sum(mask), "cell") * (cells > 1),
            mask,
        )
        for flag, mask in flags.items()
    ]


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Printable):
    """What a fit's checks found."""

    _concerns: Sequence[Concern]
    #: What was checked, and what could not be and why.
    checked: tuple[str, ...]
    unchecked: tuple[str, ...]
    #: What a reader should know of, though it does no harm.
    noted: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return not self._concerns

    @property
    def headline(self) -> str:
        points = counted(len(self._concerns), "point")
        return PASSED if self.passed else f"Read with care: {points} to weigh."

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(concern.name for concern in self._concerns)

    @property
    def points(self) -> tuple[str, ...]:
        """Each concern, with what to do about it."""
        return tuple(concern.point for concern in self._concerns)

    @property
    def table(self) -> pd.DataFrame:
        """A row a concern: its name, where it holds, the parameters that it bends, and its text."""
        rows = [(c.name, c.where, ", ".join(c.parameters), c.text) for c in self._concerns]
        return pd.DataFrame(rows, columns=["concern", "where", "parameters", "text"])

    def about(self, parameter: str, cells: Array | None = None) -> list[Concern]:
        """The concerns about this parameter; or about its estimates in any of these cells."""
        found = [concern for concern in self._concerns if parameter in concern.parameters]
        if cells is None:
            return found
        return [c for c in found if c.of_cells and (c.cells is None or np.any(c.cells & cells))]

    def warning(self) -> str:
        labels = ", ".join(concern.label for concern in self._concerns)
        return f"{self.headline} Flagged: {labels}. Print the result for what to do."

    def lines(self) -> list[str]:
        return [self.headline, *self.points, *self.asides()]

    def asides(self) -> list[str]:
        noted = [f"Noted: {one}" for one in self.noted]
        return noted + [f"Not checked: {one}" for one in self.unchecked]

    def printout(self) -> Printout:
        remarks = {"Trust": self.lines()[1:], "Checked": [f"{'; '.join(self.checked)}."]}
        return Printout(self.headline, [], remarks)
