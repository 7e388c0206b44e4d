"""`Fit`: the result of `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cogsure.api.cells import Cells
from cogsure.api.displayed import DisplayedDistribution
from cogsure.arrays import Array
from cogsure.distribution import Flags, notes
from cogsure.models.ez import EZModel
from cogsure.report import estimates
from cogsure.report.printout import Printable, Printout, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    """Estimates and intervals for each cell of a study, and an account of how they were got."""

    model: EZModel
    #: The cells' joint draws, in the order of `summaries`.
    distribution: DisplayedDistribution
    confidence_level: float
    _cells: Cells
    _summary: estimates.Summary

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a cell and parameter: the `by` columns, parameter, estimate, se, lower, upper, n
        and notes."""
        names, keys = self.distribution.names, self._cells.keys
        cell = np.repeat(np.arange(len(keys)), len(names))
        columns = {
            part: np.column_stack(list(values.values())).ravel()
            for part, values in self._summary.items()
        }
        return (
            keys.take(cell)
            .reset_index(drop=True)
            .assign(
                parameter=np.tile(np.array(names, dtype=object), len(keys)),
                **columns,
                n=self._cells.n[cell],
                notes=self._notes[cell],
            )
        )

    @property
    def exclusions(self) -> pd.DataFrame:
        """What was left out: the `by` columns, reason, and n trials. Empty if nothing was."""
        return self._cells.exclusions

    @property
    def summaries(self) -> pd.DataFrame:
        """A row a cell, with the summaries that were fitted."""
        return self._cells.keys.assign(**self._cells.summaries)

    @property
    def reading(self) -> tuple[str, ...]:
        """How the input was read: which columns, in which units and codings."""
        return self._cells.reading

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that were read."""
        return self._cells.paths

    @cached_property
    def flags(self) -> Flags:
        """The health checks that some cell failed, each with a mask of those cells."""
        return {**self.distribution.flags, **self._cells.flags}

    def plot(self) -> "Figure":
        """Each cell's estimates and intervals."""
        from cogsure.report.interval_plot import interval_plot

        return interval_plot(self._labels, self._summary, self.model.parameters, self._title)

    def printout(self) -> Printout:
        labels = self._labels | {"n": self._cells.n}
        remarks: dict[str, Sequence[str]] = {
            "Units": [*estimates.units(self.model.parameters), self.model.conventions],
            "Read": self.reading,
            "Left out": self._left_out(),
            "Trust": estimates.trust(self.flags, len(self._notes)),
        }
        grid = estimates.cell_grid(labels, self._summary, self._notes)
        return Printout(self._title, [grid], remarks)

    @property
    def _title(self) -> str:
        return (
            f"{self.model.name} estimates with {100 * self.confidence_level:g}% intervals "
            f"({self.distribution.method}), {counted(len(self._notes), 'cell')}"
        )

    @property
    def _labels(self) -> dict[str, Array]:
        return {name: column.to_numpy() for name, column in self._cells.keys.items()}

    @cached_property
    def _notes(self) -> Array:
        return notes(self.flags, self.distribution.shape)

    def _left_out(self) -> list[str]:
        totals = self.exclusions.groupby("reason")["n"].sum()
        if totals.empty:
            return ["Nothing."]
        reasons = ", ".join(f"{reason} {n:,}" for reason, n in totals.items())
        whole = counted(totals.sum() + self._cells.n.sum(), "trial")
        return [f"{totals.sum():,} of {whole}: {reasons}."]
