"""Sampling laws for counts, as functions of standard normal draws."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import bdtr, ndtri

from cogsure.arrays import Array, Values

# A count that comes from a proportion need not be whole; under this it is zero.
EMPTY = 0.01


def log_odds(successes: Values, failures: Values) -> Values:
    """The observed log odds, with half a trial moved to an empty side (the usual 1/2n rule)."""
    half = successes.dtype.type(0.5)
    moved = half * (failures < EMPTY) - half * (successes < EMPTY)
    return np.log((successes - moved) / (failures + moved))


def log_odds_law(successes: Values, failures: Values) -> tuple[Values, Values, Values]:
    """The constants of `draw_log_odds` for these counts.

    The law is a shifted log-normal with the median, spread and skew of the log odds under
    Beta(successes + ½, failures + ½), at a fraction of the cost of Beta draws. It is a little
    wider than that Beta at the lowest counts, where the Beta's intervals cover too seldom.
    """
    # The median of Gamma(k + ½) is close to k + 0.2.
    a, b = 1 / (successes + 0.2), 1 / (failures + 0.2)
    variance = a + b + a**3 / (1 + 4 * a**3) + b**3 / (1 + 4 * b**3)
    skew = (b * b - a * a) / (a + b) ** 1.5
    # The floor keeps exp(bend·z) − 1 clear of rounding error; the cap matches the zero count.
    bend = abs(skew) / (27 + 6 * abs(skew) ** 3) ** (1 / 3) + 0.002
    # The sign goes on the scale, so that swapping the counts mirrors every draw.
    scale = (2.0 * (b >= a) - 1) * variance**0.5 / bend
    return np.log(b / a) - scale, scale, bend


def draw_log_odds(normal: Array, shift: Values, scale: Values, bend: Values) -> Array:
    draws = np.exp(bend * normal)
    draws *= scale
    draws += shift
    return draws


def draw_binomial(normal: Array, n: Values, probability: Values) -> Array:
    """Binomial counts by the exact quantile function."""
    return by_distinct(_binomial_counts, normal, n, probability)


def by_distinct(transform: Callable[..., Array], normal: Array, *constants: Values) -> Array:
    """`transform(normal, *floats)` for each cell, computed once for cells with equal constants."""
    keys = list(zip(*(np.ravel(constant).tolist() for constant in constants), strict=True))
    rows = {key: transform(normal, *key) for key in set(keys) if not np.isnan(sum(key))}
    undefined = np.full_like(normal, np.nan)
    return np.array([rows.get(key, undefined) for key in keys], dtype=normal.dtype)


def _binomial_counts(normal: Array, n: float, probability: float) -> Array:
    first, thresholds = _binomial_thresholds(round(n), probability)
    return (first + thresholds.searchsorted(normal)).astype(normal.dtype)


@lru_cache(maxsize=4096)
def _binomial_thresholds(n: int, probability: float) -> tuple[int, Array]:
    """The lowest count with any mass, and the normal scores at which the count steps up."""
    reach = 7 * (n * probability * (1 - probability)) ** 0.5 + 7
    first, last = max(0, int(n * probability - reach)), min(n, int(n * probability + reach))
    return first, ndtri(bdtr(np.arange(first, last), n, probability)).astype(np.float32)
