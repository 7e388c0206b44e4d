"""The axis on which a parameter's draws are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cogsure.core.arrays import Array, Values
from cogsure.distribution import Distribution, Quantity, weighted


@dataclass(frozen=True)
class Span:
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
        return self.quantity.name + (f" ({self.quantity.unit})" if self.quantity.unit else "")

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
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:zg}"))
