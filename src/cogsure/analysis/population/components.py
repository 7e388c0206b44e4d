"""The variance components of a mixed model: how far people, and their cells, truly differ.

They are those that best explain the residuals' excess over measurement error: one step of
restricted iterative generalised least squares (Goldstein, 1989).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cogsure.analysis.population.gls import Solution, scales
from cogsure.analysis.population.sandwich import product
from cogsure.analysis.population.variances import variance_limits
from cogsure.core.arrays import Array


@dataclass(frozen=True)
class Components:
    """Linear equations for the covariance of the random effects, on and above its diagonal, and
    last for the cells' own variance."""

    #: Of each random term's column, which the equations take as 1.
    scale: Array
    #: (people, terms, terms): each person's information on their random effects, the same for
    #: their cells' own deviations, and the excess that their residuals show.
    inner: Array
    crossed: Array
    excess: Array
    #: (people,): the last two for the cells' own variance, and the cells that can show it.
    own: Array
    own_excess: Array
    spare: Array
    #: The fixed effects that were fitted for each random term.
    fitted: float

    @classmethod
    def of(cls, fit: Solution, x: Array, z: Array, error: Array, own: Array) -> "Components":
        """`own` marks the cells that may deviate from their person's effects."""
        weight, low, _ = fit.precision
        scale = scales(np.einsum("psk,psk->k", z, z))
        pulled = fit.precision.times(z / scale)
        # The excess is scatter·scatterᵀ − diag(error).
        scatter = np.dstack([fit.deviation, product(x, fit.root)])
        along, weighted = scatter.mT @ pulled, fit.precision.times(scatter)
        # The diagonal of precision·diag(own)·precision.
        marked = own * weight * (2 * fit.precision.diagonal - weight)
        marked += np.vecdot(low @ (low.mT @ (low * own[..., None])), low)
        return cls(
            scale,
            (z / scale).mT @ pulled,
            (pulled * own[..., None]).mT @ pulled,
            along.mT @ along - (pulled * error[..., None]).mT @ pulled,
            np.vecdot(own, marked),
            np.sum(own * np.vecdot(weighted, weighted) - error * marked, 1),
            (own.sum(1) - len(scale)).clip(0),
            np.trace(fit.settled) / len(scale),
        )

    def solve(self) -> tuple[Array, float]:
        """The covariance between people, and the variance of cells about them."""
        normal, target = self._normal(), self._flat(self.excess.sum(0), self.own_excess.sum())
        solved = _inverse(normal) @ target
        if solved[-1] < 0:
            solved = np.append(np.linalg.lstsq(normal[:-1, :-1], target[:-1], 1e-12)[0], 0)
        # The nearest covariance matrix, measured in units of what the data can tell.
        sizes, directions = np.linalg.eigh(self.inner.mean(0))
        seen = sizes > 1e-9 * sizes[-1]
        root = directions[:, seen] * np.sqrt(sizes[seen])
        variances, axes = np.linalg.eigh(root.T @ self._square(solved) @ root)
        back = (root / sizes[seen]) @ axes / self.scale[:, None]
        return (back * variances.clip(0)) @ back.T, float(solved[-1])

    def limits(self, between: Array, residual: float, confidence_level: float) -> Array:
        """(2, terms + 1): the interval of each variance, the cells' own last. NaN if the design
        cannot tell it from the others."""
        count, normal = len(self.scale), self._normal()
        at = np.append(np.flatnonzero(_entries(count)[2] == 1), len(normal) - 1)
        scale = np.nan_to_num(self.scale, posinf=0)
        rows, scaled = _inverse(normal)[at], between * np.outer(scale, scale)

        def parts(between: Array, residual: float) -> Array:
            """What these components would add to each person's equations."""
            return self._flat(
                self.inner @ between @ self.inner + residual * self.crossed,
                np.tensordot(self.crossed, between) + residual * self.own,
            )

        shown = self._flat(self.excess, self.own_excess)
        scores, raw = (shown - parts(scaled, residual)) @ rows.T, rows @ shown.sum(0)
        # Each person's share in each estimate, and so how many people it is worth.
        shares = [
            parts(np.diag(unit[:-1]), unit[-1]) @ row
            for unit, row in zip(np.eye(count + 1), rows, strict=True)
        ]
        settled = abs(np.sum(shares, 1) - 1) < 1e-4
        people = 1 / np.where(settled, np.sum(np.square(shares), 1), np.nan)
        free = (people - self.fitted).clip(1)
        units = np.append(people[:-1], max(self.spare.sum(), 1))
        variance = np.append(scaled.diagonal(), residual)
        errors = 2 * rows[np.arange(len(at)), at].clip(0), np.sum(scores**2, 0)
        ends = variance_limits((raw, variance), errors, people, units, free, confidence_level)
        return ends / np.append(self.scale, 1) ** 2

    def _flat(self, square: Array, last: Array) -> Array:
        """In the order of the unknowns."""
        i, j, twice = _entries(len(self.scale))
        return np.concatenate([square[..., i, j] * twice, last[..., None]], -1)

    def _square(self, flat: Array) -> Array:
        (i, j, twice), square = _entries(len(self.scale)), np.empty(self.inner.shape[1:])
        square[i, j] = square[j, i] = flat[:-1] / twice
        return square

    def _normal(self) -> Array:
        (i, j, twice), pairs = (
            _entries(len(self.scale)),
            np.tensordot(self.inner, self.inner, (0, 0)),
        )
        straight, crossed = (pairs[i[:, None], a, j[:, None], b] for a, b in ((i, j), (j, i)))
        normal = np.empty((len(i) + 1, len(i) + 1))
        normal[:-1, :-1] = (straight + crossed) / 2 * np.outer(twice, twice)
        normal[-1] = normal[:, -1] = self._flat(self.crossed.sum(0), self.own.sum())
        return normal


@cache
def _entries(count: int) -> tuple[Array, Array, Array]:
    """The rows and columns on and above a diagonal, and weights that keep them orthonormal."""
    i, j = np.triu_indices(count)
    return i, j, np.where(i == j, 1, 2**0.5)


def _inverse(normal: Array) -> Array:
    size = np.outer(*[scales(normal.diagonal())] * 2)
    sizes, axes = np.linalg.eigh(normal / size)
    return axes / np.where(sizes > 1e-10 * sizes[-1], sizes, np.inf) @ axes.T / size
