"""How parameters vary together.

Each measure is from (parameters, cells, draws) to (parameters, cells, parameters), on a scale that
`standardized` removes.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from cogsure.core.arrays import Array
from cogsure.distribution import weighted

_BINS = 100


def covariance(draws: Array, weights: Array | None) -> Array:
    return weighted.covariance(draws.astype(float).swapaxes(0, 1), weights).swapaxes(0, 1)


def spearman(draws: Array, weights: Array | None) -> Array:
    """Spearman's rho, with tied draws at their mid-rank."""
    return covariance(weighted.mid_ranks(draws.astype(float), weights), weights)


def kendall(draws: Array, weights: Array | None) -> Array:
    """Kendall's tau-b, each pair of draws counting as the product of their weights."""
    return _by_pair(_concordance, draws, weights)


def schweizer_wolff(draws: Array, weights: Array | None) -> Array:
    """The volume between the copula and that of independence: 0 for none, 1 for monotone.

    Noise can only add volume: about 1.5/√draws under independence, and next to none otherwise.
    """
    return _by_pair(_volume, draws, weights)


MEASURES = {"spearman": spearman, "kendall": kendall, "schweizer-wolff": schweizer_wolff}


def standardized(matrix: Array) -> Array:
    """(..., P, P) scaled to 1 on the diagonal; NaN for a parameter that does not vary."""
    sd = np.sqrt(np.diagonal(matrix, axis1=-2, axis2=-1))
    sd = np.where(sd > 0, sd, np.nan)
    return np.clip(matrix / sd[..., None] / sd[..., None, :], -1, 1)


def _by_pair(
    measure: Callable[[Array, Array, Array], float], draws: Array, weights: Array | None
) -> Array:
    """A `measure` of two parameters' dense ranks and the weights."""
    weights = weighted.shares(weights, draws.shape[-1])
    out = np.full((*draws.shape[:2], len(draws)), np.nan)
    for cell, rows in enumerate(draws.swapaxes(0, 1)):
        varying = np.flatnonzero(rows.max(1) > rows.min(1))
        ranks = {at: np.unique(rows[at], return_inverse=True)[1] for at in varying}
        for a, b in combinations_with_replacement(varying, 2):
            out[a, cell, b] = out[b, cell, a] = measure(ranks[a], ranks[b], weights)
    return out


def _concordance(x: Array, y: Array, weights: Array) -> float:
    """The mass of concordant pairs less that of discordant ones."""
    tied_x, tied_y = (np.square(np.bincount(ranks, weights)).sum() for ranks in (x, y))
    if x is y:
        return float(1 - tied_x)
    key = x * len(y) + y
    order = key.argsort()
    y, weights = y[order], weights[order]
    tied_both = np.square(np.bincount((np.diff(key[order], prepend=-1) > 0).cumsum(), weights))
    # A radix sort from the top bit meets each inversion once: where the two ranks first differ.
    inverted = 0.0
    for bit in reversed(range(int(y.max()).bit_length())):
        high, group = y >> bit & 1, y >> bit + 1
        ones = weights * high
        before = ones.cumsum() - ones
        start = np.maximum.accumulate(before * np.append(True, group[1:] != group[:-1]))
        inverted += ((weights - ones) * (before - start)).sum()
        order = high.astype(bool).argsort(kind="stable")
        y, weights = y[order], weights[order]
    return float(1 - tied_x - tied_y + tied_both.sum() - 4 * inverted)


def _volume(x: Array, y: Array, weights: Array) -> float:
    """∫∫|C(u, v) − uv| of the checkerboard copula, which spreads tied draws over their ranks."""

    def bins(ranks: Array) -> Array:
        mass = np.bincount(ranks, weights)
        return np.minimum(((mass.cumsum() - mass / 2) * _BINS).astype(int), _BINS - 1)[ranks]

    joint = np.bincount(bins(x) * _BINS + bins(y), weights, _BINS**2).reshape(_BINS, _BINS)
    joint = joint[joint.any(1)][:, joint.any(0)]
    u, v = joint.sum(1), joint.sum(0)
    gap = abs((joint - np.outer(u, v)).cumsum(0).cumsum(1))[:-1, :-1]
    return float((u[:-1] + u[1:]) @ gap @ (v[:-1] + v[1:]) / 4)
