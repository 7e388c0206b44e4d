"""The decision times of the diffusion models: one family, T = Σₖ Eₖ/λₖ.

The Eₖ are standard exponentials and λₖ = (zₖ²/r² + v²)/2, for radius r and drift v. The models
differ only in the zₖ. T is independent of the response, and its shape depends on r·v alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError

_EXACT_TERMS = 10
_SERIES_TERMS = 2000
_FREQUENCIES, _TIMES = 400, 3072
# So many SDs hold all of the distribution.
_PERIOD = 32
_NEWTON_STEPS = 10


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
        scales, mean, variance = self._terms(radius * drift)
        if np.any(variance <= 0):
            raise InputError("drift × boundary is too large to simulate; check their units.")
        time = np.zeros(size)
        for scale in scales:
            time += scale * rng.standard_exponential(size)
        return radius**2 * (time + rng.wald(mean, mean**3 / variance, size))

    def quantile(self, strength: Array, probability: float) -> tuple[Array, Array, Array]:
        """The quantile at radius 1, and its first two derivatives in `probability`.

        By Newton's method on Gil-Pelaez's inversion of the characteristic function. That is slow
        next to a draw, so callers tabulate it. `strength` is 1-D.
        """
        centre, sd = self.moments(strength)
        sd = np.sqrt(sd)
        order = np.arange(_FREQUENCIES)[:, None] + 0.5
        s = 2j * np.pi * order / (_PERIOD * sd)
        terms = self._transform(strength, s) / (np.pi * order)
        time = centre
        for _ in range(_NEWTON_STEPS):
            waves = terms * np.exp(-s * time)
            excess, density = 0.5 - waves.imag.sum(0) - probability, (s * waves).imag.sum(0)
            time = time - np.clip(excess / density, -0.3 * sd, 0.3 * sd)
        return time, 1 / density, (s * s * waves).imag.sum(0) / density**3

    def standard_density(self, strength: Array, start: float) -> tuple[Array, Array]:
        """Even times from `start`, in SDs from the mean, and their (strengths, times) densities."""
        centre, variance = self.moments(strength)
        s = 2j * np.pi * np.arange(_TIMES // 2 + 1)[:, None] / (_PERIOD * variance**0.5)
        terms = self._transform(strength, s) * np.exp(-s * (centre + start * variance**0.5))
        density = np.fft.irfft(terms.conj().T) * _TIMES / _PERIOD
        return start + np.arange(_TIMES) * _PERIOD / _TIMES, np.maximum(density, 1e-15)

    def _transform(self, strength: Array, s: Array) -> Array:
        """The mean of exp(s·T) at radius 1."""
        scales, mean, variance = self._terms(strength)
        terms = np.exp(mean**2 / variance * (1 - np.sqrt(1 - 2 * s * variance / mean)))
        return terms / np.prod([1 - s * scale for scale in scales], axis=0)

    def _terms(self, strength: Array) -> tuple[list[Array], Array, Array]:
        """The means of the leading exponentials, and the mean and variance of the rest."""
        mean, variance = self.moments(strength)
        scales = [2 / (zero**2 + strength**2) for zero in self.zeros(_EXACT_TERMS)]
        for scale in scales:
            mean, variance = mean - scale, variance - scale**2
        return scales, mean, variance
