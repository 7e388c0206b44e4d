"""The decision times of the diffusion models: one family, T = Σₖ Eₖ/λₖ.

The Eₖ are standard exponentials and λₖ = (zₖ²/r² + v²)/2, for radius r and drift v. The models
differ only in the zₖ. T is independent of the response, and its shape depends on r·v alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsure.arrays import Array, Values

_EXACT_TERMS = 10
_SERIES_TERMS = 2000


@dataclass(frozen=True)
class DecisionTime:
    """A member of the family.

    `zeros(count)` gives the first zₖ, and `moments(r·v)` the mean and variance at radius 1.
    """

    zeros: Callable[[int], Array]
    moments: Callable[[Values], tuple[Values, Values]]

    def shape(self, strength: Values) -> tuple[Values, Values]:
        """Skewness and excess kurtosis at `strength` = r·v."""
        nodes, table = self._shapes
        both = np.interp((1 + abs(strength)) ** -0.5, nodes, table)
        return both.real, both.imag

    @cached_property
    def _shapes(self) -> tuple[Array, Array]:
        # Skewness falls like 3/√(r·v), so it is nearly linear on this scale and 0 at its end.
        nodes = np.linspace(0.05, 1, 192)
        strength = nodes[:, None] ** -2 - 1
        means = 2 / (self.zeros(_SERIES_TERMS) ** 2 + strength**2)
        squares = means * means
        variance = squares.sum(1)
        skewness = 2 * (squares * means).sum(1) / variance**1.5
        kurtosis = 6 * (squares * squares).sum(1) / variance**2
        # Packed as complex numbers, so that one lookup serves both.
        return np.append(0, nodes), np.append(0, skewness + 1j * kurtosis)

    def sample(
        self, rng: np.random.Generator, radius: Array, drift: Array, size: tuple[int, ...]
    ) -> Array:
        """Decision times of shape `size`, against which `radius` and `drift` broadcast.

        The leading terms are drawn as they are. The rest, a tiny share of the variance at usual
        r·v, is one inverse Gaussian (the limit of the family) with its exact two moments.
        """
        strength = radius * drift
        mean, variance = self.moments(strength)
        time = np.zeros(size)
        for zero in self.zeros(_EXACT_TERMS):
            scale = 2 / (zero**2 + strength**2)
            time += scale * rng.standard_exponential(size)
            mean, variance = mean - scale, variance - scale**2
        return radius**2 * (time + rng.wald(mean, mean**3 / variance, size))
