"""The von Mises distribution: A(κ) = I₁(κ)/I₀(κ), its derivatives and its inverse.

Estimates come in double precision and get the Bessel functions. Draws come in single precision
and get tables of the same functions, which are good to 3 in 10,000 and many times as fast.
"""

from functools import cache

import numpy as np
from scipy.special import i0e, i1e

from cogsure.core.arrays import Array, Values

#: The highest resultant length that tells κ from infinity: an SD of 0.08°, or κ = 500,000.
MAX_RESULTANT = 1 - 1e-6

_STEPS = 8192
# The κ² under which the series is the more accurate (about ε^⅓).
_NEAR_ZERO = 2e-5
# As arrays, which NumPy need not convert at every call.
_TWO, _LAST = (np.array(value, np.float32) for value in (2, _STEPS - 0.5))


def resultant(kappa: Values) -> Values:
    """A(κ), the mean cosine."""
    return i1e(kappa) / i0e(kappa)


def unit_moments(kappa: Values) -> tuple[Values, Values]:
    """The mean and variance of decision time at radius 1: A/κ and (A² + 2A/κ − 1)/κ²."""
    if kappa.dtype == np.float32:
        # The two fall like 1/κ and 1/κ³; the tables hold what is left.
        decay = _TWO / (kappa + _TWO)
        mean, variance = _look_up(decay, *_moment_tables())
        mean *= decay
        for _ in range(3):
            variance *= decay
        return mean, variance
    # The closed forms are 0/0 at κ = 0, so go the last of the way along their slopes in κ².
    square = np.maximum(kappa * kappa, _NEAR_ZERO)
    gap, root = kappa * kappa - square, square**0.5
    length = resultant(root)
    mean = length / root
    return mean - gap / 16, (length * length + 2 * mean - 1) / square - gap / 24


def concentration(length: Values) -> Values:
    """The κ with A(κ) = `length`, to full precision."""
    length = np.minimum(length, MAX_RESULTANT)
    # Newton's method from Banerjee et al.'s (2005) approximation, which is within 7%.
    kappa = length * (2 - length * length) / (1 - length * length)
    for _ in range(4):
        reached = resultant(kappa)
        kappa = kappa - (reached - length) / _variances(kappa, reached)[1]
    return kappa


def drawn_concentration(length: Array, spread: Array) -> Array:
    """`concentration` for draws of R, given with 1 − R², which keeps its precision near R = 1."""
    (kappa,) = _look_up(spread, _concentration_table())
    kappa *= length
    kappa /= spread
    return kappa


def cosine_shape(kappa: Values, length: Values) -> tuple[Values, Values, Values]:
    """At κ and A(κ): the variance of the sine, and the variance and skewness of 1 − cosine."""
    sine, variance = _variances(kappa, length)
    # A″ is lost to rounding as κ → 0 and κ → ∞, where the skewness tends to 0 and √8.
    third = 2 * length * variance - (sine - variance) / (kappa + 1e-4)
    return sine, variance, third / variance**1.5 * (kappa < 1e3) + 8**0.5 * (kappa >= 1e3)


def _variances(kappa: Values, length: Values) -> tuple[Values, Values]:
    """Those of the sine, A/κ, and of the cosine, A′. Both are ½ at κ = 0."""
    sine = (length + 1e-300) / (kappa + 2e-300)
    return sine, 1 - sine - length * length


def _look_up(position: Array, *tables: Array) -> list[Array]:
    """The entries for positions from 0 to 1. A NaN gets any entry; the caller passes it on."""
    index = np.fmin(position * _LAST, _LAST).astype(np.intp)
    return [table.take(index, mode="wrap") for table in tables]


def _nodes() -> Array:
    return np.minimum((np.arange(_STEPS) + 0.5) / (_STEPS - 0.5), 1 - 0.25 / _STEPS)


@cache
def _moment_tables() -> tuple[Array, Array]:
    decay = _nodes()
    mean, variance = unit_moments(2 / decay - 2)
    return (mean / decay).astype(np.float32), (variance / decay**3).astype(np.float32)


@cache
def _concentration_table() -> Array:
    spread = _nodes()
    length = np.sqrt(1 - spread)
    table: Array = concentration(length) * spread / length
    return table.astype(np.float32)
