"""What is reported of any linear effect: estimate, standard error, interval and p-value."""

import numpy as np
from scipy.special import ndtr, ndtri

from cogsure.core.arrays import Array, Values
from cogsure.distribution.core import tails
from cogsure.distribution.weighted import quantiles


def describe(
    estimate: Array, draws: Array, confidence_level: float, null: Values = 0
) -> dict[str, Array]:
    """From (effects,) estimates and their (effects, draws) draws, which get sorted."""
    lower, upper = quantiles(draws, tails(confidence_level)).T
    scores = ndtri((np.arange(draws.shape[1]) + 0.5) / draws.shape[1])
    p = np.array([_p_value(row, scores) for row in draws - np.reshape(null, (-1, 1))])
    return {"estimate": estimate, "se": draws.std(1), "lower": lower, "upper": upper, "p": p}


def _p_value(ordered: Array, scores: Array) -> float:
    """Two-sided, against zero: the level at which the interval just reaches it. NaN gives NaN."""
    if not ordered[-1] > ordered[0]:
        return np.nan
    size = len(ordered)
    # Past the last few draws, carry on along the tail's own slope.
    edge = min(20, size // 10)
    if ordered[edge] <= 0 <= ordered[-1 - edge]:
        return 2 * ndtr(-abs(np.interp(0, ordered, scores)))
    last = edge if ordered[edge] > 0 else -1 - edge
    middle = ordered[size // 2]
    return 2 * ndtr(-abs(scores[last] * middle) / max(abs(ordered[last] - middle), 1e-150))
