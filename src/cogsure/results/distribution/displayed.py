"""The `Distribution` that the verbs return: it also prints, plots and shows progress."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cogsure.core.arrays import Array, Seed, Values
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution
from cogsure.results.text import estimates
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class DisplayedDistribution(Printable, Distribution):
    @classmethod
    def of(cls, plain: Distribution) -> Self:
        return cls(**vars(plain))

    def reduce(self, statistics: Callable[[Array], Array]) -> Values:
        if not self.shape:
            return super().reduce(statistics)
        with progress("Cells"):
            return super().reduce(statistics)

    @property
    def table(self) -> "pd.DataFrame":
        """A row a cell and parameter: estimate, se, the 95% lower and upper, and notes.

        With a truth: truth, bias, sd, lower, upper, the shares on_lower and on_upper, and notes.
        """
        import pandas as pd

        return pd.DataFrame(self._columns())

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

        kind = "Sampling distribution" if self.truth else "Distribution"
        return pairs_plot(self, mark, f"{kind} ({self._how()})")

    def plot(self, confidence_level: float = 0.95) -> "Figure":
        """Each cell's estimates and intervals; or `pairs`, for one cell with a truth."""
        if self.truth and not self.shape:
            return self.pairs()
        from cogsure.results.figures.intervals import interval_plot

        summary = self.summary(confidence_level)
        return interval_plot(
            self._labels(), summary, self.parameters, self._title(confidence_level)
        )

    def printout(self) -> Printout:
        remarks: dict[str, Sequence[str]] = {}
        if self.truth:
            title = f"Sampling distribution with central 95% resampling intervals ({self._how()})"
            grid = estimates.sampling_grid(self._columns())
            if not self.shape:
                remarks["Correlated"] = estimates.correlations(self.names, self.dependence())
        else:
            title, summary = self._title(0.95), self.summary()
            if self.shape:
                grid = estimates.cell_grid(self._labels(), summary, self.notes.ravel())
            else:
                grid = estimates.parameter_grid(summary)
        remarks |= {
            "Method": self.remarks,
            "Units": [*estimates.units(self.parameters), *filter(None, [self.conventions])],
            "Trust": estimates.trust(self.flags, prod(self.shape)),
        }
        return Printout(title, [grid], {head: lines for head, lines in remarks.items() if lines})

    def _columns(self) -> dict[str, Array]:
        parts = self.summary()
        if self.truth:
            piles = self.mass_on_bounds()
            parts = {
                "truth": self.truth,
                "bias": self.bias(),
                "sd": parts["se"],
                "lower": parts["lower"],
                "upper": parts["upper"],
                "on_lower": {name: pile[0] for name, pile in piles.items()},
                "on_upper": {name: pile[1] for name, pile in piles.items()},
            }
        count = len(self.names)

        def column(values: Mapping[str, Values]) -> Array:
            by_parameter = [np.broadcast_to(values[name], self.shape) for name in self.names]
            return np.stack(by_parameter, axis=-1, dtype=float).ravel()

        return {
            **{name: labels.repeat(count) for name, labels in self._labels().items()},
            "parameter": np.tile(np.array(self.names, dtype=object), prod(self.shape)),
            **{part: column(values) for part, values in parts.items()},
            "notes": np.array(self.notes, dtype=object).repeat(count),
        }

    def _labels(self) -> dict[str, Array]:
        return {"cell": np.arange(prod(self.shape))} if self.shape else {}

    def _title(self, confidence_level: float) -> str:
        return f"{100 * confidence_level:g}% intervals ({self._how()})"

    def _how(self) -> str:
        effective = "" if self.weights is None else "effective "
        return f"{self.method}, {self.effective_size:,.0f} {effective}draws"
