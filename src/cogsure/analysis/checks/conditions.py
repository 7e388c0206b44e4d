"""Whether a formula misses the differences between people's conditions."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from cogsure.core.arrays import Array


def misses(gap: Array, variance: Array, person: Array, conditions: Sequence[Array]) -> bool:
    """By a t test over people of each condition's mean `gap` from the formula's values."""
    gap, error = gap - own_mean(gap, person), np.nanmedian(variance) ** 0.5
    for mask in conditions:
        known = mask & np.isfinite(gap)
        cells = np.bincount(person[known])
        means = np.bincount(person[known], gap[known])[cells > 0] / cells[cells > 0]
        # As elsewhere in the verdict, a miss matters from half of a cell's error.
        if len(means) > 2 and abs(means.mean()) > error / 2:
            t = abs(means.mean()) * len(means) ** 0.5 / max(means.std(ddof=1), 1e-300)
            if 2 * stdtr(len(means) - 1, -t) * len(conditions) < 0.001:
                return True
    return False


def own_mean(values: Array, person: Array) -> Array:
    """For each cell, the mean over its person's cells that have a value."""
    known = np.isfinite(values)
    total, count = (np.bincount(person, w) for w in (np.where(known, values, 0), known))
    return (total / np.where(count > 0, count, np.nan))[person]
