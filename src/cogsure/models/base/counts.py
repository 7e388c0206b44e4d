"""Sampling laws for counts, as functions of standard normal draws."""

import numpy as np

from cogsure.core.arrays import Array, Values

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
    variance = a + b + 3 / (8 + a**-4) + 3 / (8 + b**-4)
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
    """(cells, draws) binomial counts: each exactly as often as its probability says, arranged
    in the order of the normal draws."""
    n, probability = (np.reshape(values, (-1, 1)).astype(float) for values in (n, probability))
    unknown = np.isnan(n + probability)
    n, rare = (
        np.where(unknown, 0, n),
        np.where(unknown, 0, np.minimum(probability, 1 - probability)),
    )
    reach = 5 * np.sqrt(n * rare * (1 - rare)) + 5
    values = np.floor(np.maximum(n * rare - reach, 0)) + np.arange(int(2 * reach.max()) + 1)
    # Each probability from the one before; a cell's own reach keeps it apart from its block.
    ratio = (n - values + 1) / np.maximum(values, 1) * rare / (1 - rare)
    ratio[values > np.minimum(n, n * rare + reach)] = 0
    ratio[:, 0] = 1
    cumulative = ratio.cumprod(1).cumsum(1)
    edges = np.rint(cumulative / cumulative[:, -1:] * normal.size).astype(int)
    values = np.where(unknown, np.nan, np.where(probability > 0.5, n - values, values))
    ordered = values.astype(normal.dtype).repeat(np.diff(edges, prepend=0).ravel())
    return ordered.reshape(len(values), -1).take(normal.argsort().argsort(), axis=1)
