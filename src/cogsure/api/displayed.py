"""The `Distribution` that the verbs return: it also prints, plots and shows progress."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Self

import numpy as np

from cogsure.arrays import Array, Values
from cogsure.distribution import Distribution
from cogsure.report import estimates
from cogsure.report.printout import Printable, Printout
from cogsure.report.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DisplayedDistribution(Printable, Distribution):
    @classmethod
    def of(cls, plain: Distribution) -> Self:
        return cls(**vars(plain))

    def reduce(self, statistics: Callable[[Array], Array]) -> Values:
        if not self.shape:
            return super().reduce(statistics)
        with progress("Cells"):
            return super().reduce(statistics)

    def plot(self, confidence_level: float = 0.95) -> "Figure":
        """Each cell's estimates and intervals."""
        from cogsure.report.interval_plot import interval_plot

        summary = self.summary(confidence_level)
        return interval_plot(
            self._labels(), summary, self.parameters, self._title(confidence_level)
        )

    def printout(self) -> Printout:
        summary = self.summary()
        if self.shape:
            grid = estimates.cell_grid(self._labels(), summary, self.notes.ravel())
        else:
            grid = estimates.parameter_grid(summary)
        remarks: dict[str, Sequence[str]] = {
            "Units": [*estimates.units(self.parameters), *filter(None, [self.conventions])],
            "Trust": estimates.trust(self.flags, prod(self.shape)),
        }
        return Printout(self._title(0.95), [grid], remarks)

    def _labels(self) -> dict[str, Array]:
        return {"cell": np.arange(prod(self.shape))} if self.shape else {}

    def _title(self, confidence_level: float) -> str:
        return f"{100 * confidence_level:g}% intervals ({self.method}, {self.n_draws:,} draws)"
