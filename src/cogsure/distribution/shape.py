"""Modes and ridges in (parameters, draws), whose weights sum to one."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cogsure.core.arrays import Array
from cogsure.distribution import weighted

# A mode holds this much mass, behind a valley this low against the lesser peak.
_LEAST_MASS, _VALLEY = 0.05, 0.35
# A value with this much mass is one of few that an estimate can take.
_ATOM = 0.01
# The variance left across a ridge: two normal parameters leave 1 − |r|. More leave less by chance.
_THIN = {2: 0.25, 3: 0.04, 4: 0.02}


class Ridge(NamedTuple):
    #: For each parameter's row, the sign of its term in the sum that the draws hold constant;
    #: zero if that term rises and falls.
    signs: dict[int, int]
    #: One less the variance of that sum: for two parameters, their correlation once straightened.
    strength: float


def modes(draws: Array, weights: Array) -> list[Array]:
    """The indices of the draws in each mode, heaviest first."""
    pending, found = [np.arange(len(weights))], []
    while pending:
        own = pending.pop()
        mass = weights[own].sum()
        side = _split(draws[:, own], weights[own] / mass, _LEAST_MASS / mass)
        if side is None:
            found.append(own)
        else:
            pending += [own[side], own[~side]]
    return sorted(found, key=lambda own: -weights[own].sum())


def _split(draws: Array, weights: Array, least: float) -> Array | None:
    """The draws on one side of the deepest valley along a parameter or a principal axis."""
    draws = draws[np.ptp(draws, axis=1) > 0]
    if least >= 0.5 or not len(draws):
        return None
    draws = draws / weighted.sd(draws, weights)[:, None]
    variances, axes = np.linalg.eigh(weighted.covariance(draws, weights))
    lines = list(draws)
    # A slanted view of discrete estimates shows the rows of their lattice.
    if all(weighted.distinct(row, weights)[1].max() < _ATOM for row in draws):
        lines += list(axes.T[variances > 1e-6] @ draws)
    depth, side = min((_valley(line, weights, least) for line in lines), key=lambda cut: cut[0])
    return side if depth < _VALLEY else None


def _valley(line: Array, weights: Array, least: float) -> tuple[float, Array]:
    low, high = weighted.quantiles(line, (0.01, 0.99), weights)
    if high - low < 1e-9:
        return 1.0, line < low
    values, mass = weighted.distinct(line.round(3), weights)
    exact, atoms = weighted.distinct(line, weights)
    gaps = np.diff(exact[atoms > _ATOM])
    width = max((high - low) / 30, np.quantile(gaps, 0.75) if len(gaps) else 0)
    binned, edges = np.histogram(values, 128, (low - 1e-3, high + 1e-3), weights=mass)
    grid = (edges[1:] + edges[:-1]) / 2
    density = np.exp(-np.square((grid[:, None] - grid) / width) / 2) @ binned
    peak = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    below = binned.cumsum() + mass[values < edges[0]].sum()
    # Two draws' worth of density keeps a chance gap among few draws from being a valley.
    depth = (density + 2 * weights @ weights) / np.maximum(peak, 1e-12)
    depth[np.minimum(below, 1 - below) < least] = 1
    return depth.min(), line < grid[depth.argmin()]


def ridges(draws: Array, weights: Array) -> list[Ridge]:
    """The smallest sets of two to four parameters of which some smooth sum is nearly constant.

    These are the smallest additive principal components (Donnell, Buja & Stuetzle, 1994).
    """
    size = 1 / (weights @ weights)
    ranks = weighted.mid_ranks(draws, weights)
    rows = np.flatnonzero(np.ptp(draws, axis=1) > 0).tolist()
    if len(rows) < 2 or size < 100:
        return []
    bases = [_basis(draws[row], ranks[row], weights) for row in rows]
    owner = np.repeat(rows, [len(basis) for basis in bases])
    terms = np.vstack(bases)
    joint = weighted.covariance(terms, weights)
    found: list[Ridge] = []
    for count, thin in _THIN.items():
        for chosen in combinations(rows, count):
            if any(ridge.signs.keys() <= set(chosen) for ridge in found):
                continue
            used = np.flatnonzero(np.isin(owner, chosen))
            variances = np.linalg.eigvalsh(joint[np.ix_(used, used)])
            if variances[0] >= thin:
                continue
            # The ridge has a direction only if rising functions alone show it too.
            straight = np.flatnonzero(np.diff(owner, prepend=-1))[[rows.index(r) for r in chosen]]
            plain, direction = np.linalg.eigh(joint[np.ix_(straight, straight)])
            signs = np.sign(direction[:, 0]) * (plain[0] < 0.4)
            found.append(Ridge(dict(zip(chosen, map(int, signs), strict=True)), 1 - variances[0]))
    return found


def _basis(values: Array, ranks: Array, weights: Array) -> Array:
    """Orthonormal smooth functions of one parameter, the first rising with it."""
    # Bounded, or a few draws that are extreme in two parameters would pass for a ridge.
    score = ndtri(ranks.clip(0.01, 0.99))
    plain = values.clip(*weighted.quantiles(values, (0.05, 0.95), weights))
    basis: list[Array] = []
    for term in (score, plain, (ranks - 0.5) ** 2):
        rest = term - term @ weights
        spread = weighted.sd(rest, weights)
        for earlier in basis:
            rest = rest - earlier * ((earlier * rest) @ weights)
        if (left := weighted.sd(rest, weights)) > 0.02 * spread + 1e-12 * abs(term).max():
            basis.append(rest / left)
    return np.array(basis)
