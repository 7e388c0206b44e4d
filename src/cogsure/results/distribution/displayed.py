"""The `Distribution` that the verbs return: it also prints, plots and shows progress."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from math import prod
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array, Seed, Values
from cogsure.core.errors import InputError, enough_memory
from cogsure.distribution import Distribution
from cogsure.results.distribution.summary import cell_labels, columns, draws_words, pairs_title
from cogsure.results.text import estimates
from cogsure.results.text.printout import MAX_ROWS, Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class DisplayedDistribution(Printable, Distribution):
    @classmethod
    def of(cls, plain: Distribution, **changes: Any) -> Self:
        return cls(**{own.name: getattr(plain, own.name) for own in fields(plain)} | changes)

    @enough_memory
    def reduce(self, statistics: Callable[[Array], Array]) -> Values:
        if not self.shape:
            return super().reduce(statistics)
        with progress("Cells"):
            return super().reduce(statistics)

    @property
    @enough_memory
    def draws(self) -> dict[str, Array]:
        return super().draws

    @enough_memory
    def sample(self, size: int, rng: Seed = None) -> dict[str, Array]:
        return super().sample(size, rng)

    @property
    def table(self) -> "pd.DataFrame":
        """A row a cell and parameter: estimate, se, the 95% lower and upper, and notes.

        With a truth: truth, bias, sd, lower, upper, the shares on_lower and on_upper, and notes.
        """
        import pandas as pd

        return pd.DataFrame(columns(self))

    def report(self, path: str | PathLike[str]) -> None:
        """Write a sampling distribution as one self-contained HTML page."""
        from cogsure.io.output.write import write_text
        from cogsure.results.distribution.report import plan_report

        write_text(plan_report(self), path)

    def to_arviz(self, size: int | None = None, rng: Seed = None) -> Any:
        """`size` equally weighted draws as one chain of ArviZ's posterior group."""
        try:
            import arviz
            import xarray
        except ImportError:
            raise InputError("to_arviz needs ArviZ: install cogsure[arviz].") from None
        draws = self.sample(size or self.n_draws, 0 if rng is None else rng)
        axes = ("chain", "draw", *(f"cell{axis or ''}" for axis in range(len(self.shape))))
        posterior = xarray.Dataset({name: (axes, values[None]) for name, values in draws.items()})
        posterior = posterior.assign_coords(
            {axis: np.arange(posterior.sizes[axis]) for axis in axes}
        )
        # ArviZ 1 replaced its own container with xarray's.
        if arviz.__version__.startswith("0."):
            return arviz.InferenceData(posterior=posterior)
        return xarray.DataTree.from_dict({"posterior": posterior})

    def pairs(self, mark: Mapping[str, float] | None = None) -> "Figure":
        """One cell's densities and rank correlations, with the truth and an estimate to `mark`."""
        from cogsure.results.figures.pairs import pairs_plot

        return pairs_plot(self, mark, pairs_title(self))

    def plot(self, confidence_level: float = 0.95) -> "Figure":
        """Each cell's estimates and intervals; or `pairs`, for one cell with a truth."""
        if self.truth and not self.shape:
            return self.pairs()
        from cogsure.results.figures.intervals import interval_plot

        summary = self.summary(confidence_level)
        return interval_plot(
            cell_labels(self), summary, self.parameters, self._title(confidence_level)
        )

    def printout(self) -> Printout:
        remarks: dict[str, Sequence[str]] = {}
        if self.truth:
            title = (
                f"Sampling distribution with central 95% resampling intervals ({draws_words(self)})"
            )
            grid = estimates.sampling_grid(columns(self))
            if not self.shape:
                remarks["Correlated"] = estimates.correlations(self.names, self.dependence())
        else:
            title, summary = self._title(0.95), self.summary()
            if prod(self.shape) > MAX_ROWS:
                grid = estimates.spread_grid(summary, self.parameters)
                remarks["Cells"] = [f"The estimates of all {prod(self.shape):,} are in .table."]
                remarks["Flagged"] = estimates.flagged_cells(cell_labels(self), self.flags)
            elif self.shape:
                grid = estimates.cell_grid(cell_labels(self), summary, self.notes.ravel())
            else:
                grid = estimates.parameter_grid(summary)
        remarks |= {
            "Method": self.remarks,
            "Units": [*estimates.units(self.parameters), *filter(None, [self.conventions])],
            "Trust": estimates.trust(self.flags, prod(self.shape)),
        }
        return Printout(title, [grid], {head: lines for head, lines in remarks.items() if lines})

    def _title(self, confidence_level: float) -> str:
        return f"{100 * confidence_level:g}% intervals ({draws_words(self)})"
