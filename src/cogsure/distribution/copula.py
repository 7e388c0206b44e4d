"""The joint density of normal scores, by kernels shaped like the scores' own covariance.

Kernels of width h sit at √(1 − h²) times their draws, which keeps the covariance as it is: wide
ones give the Gaussian copula, narrow ones follow curves. Cross-validation chooses.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from typing_extensions import Self

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.distribution import weighted

WIDTHS = (0.06, 0.1, 0.16, 0.25, 0.4, 0.6, 0.85)
NODES, REACH = 128, 4.8
CENTRES = 1000
_STEP = 2 * REACH / (NODES - 1)
# The share of a plain normal law, which orders the points that no kernel reaches.
_BACKGROUND = 0.01
# Exponents stop here, as subnormal numbers are many times slower.
_FLOOR = -30.0


@dataclass(frozen=True, eq=False)
class _Binned:
    """Two dimensions: every draw, on a grid."""

    width: float
    table: Array
    bins: Array
    weights: Array

    @classmethod
    def of(cls, draws: Array, weights: Array, least: float) -> Self:
        bins = np.clip(np.rint((draws + REACH) / _STEP), 0, NODES - 1).astype(int)
        flat = bins[0] * NODES + bins[1]
        mass = np.bincount(flat, weights, NODES**2)
        used = np.flatnonzero(mass > 1e-12)
        own = np.bincount(flat, weights**2, NODES**2)[used] / mass[used]
        grid = np.where(mass > 1e-12, mass, 0).reshape(NODES, NODES).astype(np.float32)
        row, column = np.divmod(used, NODES)
        background = np.exp(_log_background(np.array([row, column]) * _STEP - REACH))

        def attempt(width: float) -> tuple[float, float, Array]:
            kernel = _kernel(width)
            table, peak = kernel @ grid @ kernel.T, kernel.diagonal()
            others = np.maximum(table.take(used) - own * peak[row] * peak[column], 0)
            return np.log(others + background) @ mass[used], width, table

        _, width, table = max(map(attempt, _widths(least)), key=lambda tried: tried[:2])
        return cls(width, table, bins, weights)

    def at(self, points: Array) -> Array:
        (row, column), (down, right) = _place(points)
        corner = row * NODES + column
        top, bottom = (
            (1 - right) * self.table.take(start) + right * self.table.take(start + 1)
            for start in (corner, corner + NODES)
        )
        return (top + down * (bottom - top)) * (np.abs(points).max(0) <= REACH)

    def without_own(self, points: Array) -> Array:
        """`at` a point a draw, each leaving that draw out."""
        left, fraction = _place(points)
        kernel, entry = _kernel(self.width), left * NODES + self.bins
        own = (1 - fraction) * kernel.take(entry) + fraction * kernel.take(entry + NODES)
        return np.maximum(self.at(points) - self.weights * own[0] * own[1], 0)


@cache
def _kernel(width: float) -> Array:
    """[i, j]: the density at node i of the kernel of a draw at node j."""
    nodes = np.linspace(-REACH, REACH, NODES)
    exponent = -(((nodes[:, None] - np.sqrt(1 - width**2) * nodes) / width) ** 2) / 2
    kernel = np.where(exponent > _FLOOR / 2, np.exp(np.maximum(exponent, _FLOOR)), 0)
    return (kernel / (kernel.sum(0) * _STEP)).astype(np.float32)


def _place(points: Array) -> tuple[Array, Array]:
    place = np.clip((points + REACH) / _STEP, 0, NODES - 1)
    left = np.minimum(place.astype(int), NODES - 2)
    return left, place - left


@dataclass(frozen=True, eq=False)
class _Thinned:
    """More dimensions: kernels on a resample of the draws, summed by matrix products."""

    width: float
    centres: Array
    mass: Array
    #: For each draw, which centre it is, or -1.
    own: Array

    @classmethod
    def of(cls, draws: Array, weights: Array, least: float) -> Self:
        picked = weighted.resample(weights, CENTRES, np.random.default_rng(0))
        chosen, counts = np.unique(picked, return_counts=True)
        own = np.full(len(weights), -1)
        own[chosen] = np.arange(len(chosen))
        centres, mass = draws[:, chosen], (counts / CENTRES).astype(np.float32)
        trial = picked[:300]
        background = np.exp(_log_background(draws[:, trial]))
        return max(
            (cls(width, centres, mass, own) for width in _widths(least)),
            key=lambda tried: np.log(tried._sum(draws[:, trial], own[trial]) + background).sum(),
        )

    def at(self, points: Array) -> Array:
        return self._sum(points, np.full(points.shape[1], -1))

    def without_own(self, points: Array) -> Array:
        return self._sum(points, self.own)

    def _sum(self, points: Array, without: Array) -> Array:
        x, c = points / self.width, self.centres * (np.sqrt(1 - self.width**2) / self.width)
        # One product gives every −|x − c|²/2.
        left = np.vstack([x, -(x**2).sum(0) / 2, np.ones(x.shape[1])]).T.astype(np.float32, "C")
        right = np.vstack([c, np.ones(c.shape[1]), -(c**2).sum(0) / 2]).astype(np.float32)
        floor = np.full(c.shape[1], 2 * _FLOOR, np.float32)
        total = np.empty(len(left))
        for block in parallel.spans(len(left), 48):
            terms = left[block] @ right
            np.exp(np.maximum(terms, floor, out=terms), out=terms)
            rows = np.flatnonzero(without[block] >= 0)
            terms[rows, without[block][rows]] = 0
            total[block] = terms @ self.mass
        return total / (self.width * np.sqrt(2 * np.pi)) ** len(points)


def _widths(least: float) -> list[float]:
    return [width for width in WIDTHS[:-1] if width >= least] + [WIDTHS[-1]]


def _log_normal(points: Array) -> Array:
    return -((points**2).sum(0) + len(points) * np.log(2 * np.pi)) / 2


def _log_background(points: Array) -> Array:
    return np.maximum(np.log(_BACKGROUND) + _log_normal(points), -700)


@dataclass(frozen=True, eq=False)
class Copula:
    """The factor by which a joint density differs from the product of its marginals."""

    whiten: Array
    log_volume: float
    kernels: _Binned | _Thinned

    @classmethod
    @parallel.one_blas_thread()
    def of(cls, scores: Array, weights: Array, spacing: float) -> Self:
        """From (parameters, draws) scores. `spacing` is the usual gap between distinct ones."""
        variances, axes = np.linalg.eigh(weighted.covariance(scores, weights))
        # One parameter may be a curved function of the others.
        sd = np.sqrt(np.maximum(variances, 1e-4))
        whiten = axes.T / sd[:, None]
        kind = _Binned if len(scores) == 2 else _Thinned
        return cls(whiten, np.log(sd).sum(), kind.of(whiten @ scores, weights, spacing / 2))

    @parallel.one_blas_thread()
    def log_factor(self, scores: Array, *, of_draws: bool = False) -> Array:
        """At (parameters, points) scores. If they are the draws' own, each leaves itself out."""
        points = self.whiten @ scores
        near = self.kernels.without_own(points) if of_draws else self.kernels.at(points)
        joint = np.log((1 - _BACKGROUND) * near + np.exp(_log_background(points)))
        return joint - self.log_volume - _log_normal(scores)
