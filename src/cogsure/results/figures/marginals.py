"""One parameter's draws: the axis that shows them, and distribution functions overlaid on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from typing_extensions import Self

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Quantity, weighted
from cogsure.results.figures.style import COLOURS, axis_label, canvas

_DASHES = ("-", "--", "-.", ":")
_COLUMNS = 4


@dataclass(frozen=True)
class Extent:
    """Covers 99.5% of each distribution and every marked value."""

    quantity: Quantity
    low: float
    high: float
    log: bool

    @classmethod
    def of(cls, name: str, distributions: Sequence[Distribution], marks: Sequence[float]) -> Self:
        ends, wide = list(marks), False
        for distribution in distributions:
            own = distribution.marginal(name)
            (quantity,), (draws,) = own.parameters, own.finite_draws("A plot")
            low, lower, middle, upper, high = weighted.quantiles(
                draws, (0.0025, 0.025, 0.5, 0.975, 0.9975), own.weights
            )
            ends += [low, high]
            wide |= high > 20 * lower and high - middle > 4 * (middle - low) and upper > middle
        low, high = min(ends), max(ends)
        if low == high:
            low, high = low - (abs(low) or 1) / 10, high + (abs(low) or 1) / 10
        return cls(quantity, low, high, bool(wide and low > 0))

    @property
    def label(self) -> str:
        return axis_label(self.quantity)

    @property
    def scale(self) -> str:
        return "log" if self.log else "linear"

    @property
    def limits(self) -> tuple[float, float]:
        """With a margin, so that a pile on a bound clears the frame."""
        low, high = self.even(self.low), self.even(self.high)
        return self.natural(low - (high - low) / 16), self.natural(high + (high - low) / 16)

    def even(self, values: Values) -> Values:
        """Values on the scale that the axis spaces evenly."""
        return np.log(np.maximum(values, self.low / 1e3)) if self.log else values

    def natural(self, positions: Values) -> Values:
        return np.exp(positions) if self.log else positions

    def positions(self, count: int) -> Array:
        """Evenly spaced from one limit to the other."""
        low, high = self.even(np.array(self.limits))
        return np.linspace(low, high, count)

    def tick(self, axis: Axis) -> None:
        axis.set_major_locator(LogLocator(numticks=4) if self.log else MaxNLocator(4))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value + 0.0:g}"))


def overlay_plot(distributions: Mapping[str, Distribution], title: str) -> Figure:
    """Of the parameters that all of these one-cell distributions have."""
    every = list(distributions.values())
    names = [name for d in every[:1] for name in d.names if all(name in e.names for e in every)]
    if not names:
        raise InputError("Give one or more distributions, with a parameter in common.")
    truth = every[0].cell(0).truth
    rows = -(-len(names) // _COLUMNS)
    columns = -(-len(names) // rows)
    with canvas(max(0.8 + 2.5 * columns, 5.6), 1 + 2.3 * rows) as figure:
        for index, name in enumerate(names):
            panel = figure.add_subplot(rows, columns, index + 1)
            span = Extent.of(name, every, [truth[name]] if truth else [])
            values = span.natural(span.positions(600))
            for series, (label, distribution) in enumerate(distributions.items()):
                panel.plot(
                    values,
                    distribution.cdf(**{name: values})[name],
                    color=COLOURS[series % len(COLOURS)],
                    linestyle=_DASHES[series % len(_DASHES)],
                    linewidth=1.3,
                    label=label,
                )
            if truth:
                panel.axvline(truth[name], color="0.6", linewidth=0.8, label="truth", zorder=1)
            panel.set(xscale=span.scale, xlim=span.limits, xlabel=span.label, ylim=(-0.02, 1.02))
            panel.set_ylabel("" if index % columns else "share at or below")
            span.tick(panel.xaxis)
        figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=5)
        figure.suptitle(title)
    return figure
