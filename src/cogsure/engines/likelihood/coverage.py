"""Whether profile intervals hold given values, without finding where they end.

A value is inside just when the best fit with it held there is not rejected. That takes a climb or
two, where an interval takes dozens.
"""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.likelihood.groups import Group
from cogsure.engines.likelihood.mle import reach
from cogsure.engines.likelihood.profile import deviance_root, lost_freedom
from cogsure.engines.likelihood.search import TOLERANCE
from cogsure.engines.solver import Optima


def covers(group: Group, best: Optima, truth: Array, level: float) -> Array:
    """(N, P), for simulated data sets with these `best` fits, and true values as parameters."""
    likelihood, y, n, space = group.likelihood, group.y, group.n, group.likelihood.space
    # Simulated trials come in no blocks, but may still scatter between levels.
    blocks = np.zeros((len(y), 2)) if likelihood.model.overdispersed else None
    _, ends, divisor, _ = reach(likelihood, best, y, n, level, blocks)
    points = space.points(dict(zip(space.names, truth.T, strict=True)))
    end = np.where(points < best.points, ends[..., 0], ends[..., 1]).ravel()
    cell, index = (axis.ravel() for axis in np.indices(truth.shape))
    losses = lost_freedom(likelihood, best.points, n, cell, index)

    def passes(rows: Array, loglik: Array, lost: Array) -> Array:
        with np.errstate(invalid="ignore"):
            drop = (best.loglik[cell[rows]] - loglik) / divisor[cell[rows]]
            return deviance_root(drop, lost) <= end[rows]

    # Often the whole truth fits well enough, and then so does the best fit with any part of it.
    inside = passes(np.arange(len(cell)), likelihood.loglik(points, y, n)[cell], 0 * cell)
    for others in (points, best.points):
        if len(rows := np.flatnonzero(~inside)):
            own, held = cell[rows], np.eye(len(space.names), dtype=bool)[index[rows]]
            start = np.where(held, points[own], others[own])
            found = likelihood.climb(y[own], n[own], start, 10 * TOLERANCE, held)
            inside[rows] = passes(rows, found.loglik, losses(found.points, rows))
    low, high = space.natural(np.array([space.lower, space.upper]))
    return inside.reshape(truth.shape) & (low <= truth) & (truth <= high)
