"""From summaries to parameters through a learned law, and how far each parameter can be moved.

A network's guess shrinks toward the middle of the bounds, so it is only the start of weighted
least squares. An interval holds the values that a test would keep: the rise in the misfit when a
parameter is held there and the others adjust, weighted as that value implies (Newey & West, 1987).
"""

from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.learned.law import SummaryLaw
from cogsure.engines.solver import newton_step

_NUDGE = 1e-5
# Keeps a step finite along a direction that the summaries do not see.
_RIDGE = 0.05
_LENGTHS = np.array([0, 1, 0.4, 0.1])[:, None]
# Where a parameter is tried, in standard errors; the longest stride spans the bounds.
_STRIDES, _LONGEST = np.array([1, 1.6, 2.2, 3.3, 7]), 0.3
#: The normal scores at which a parameter's quantiles are kept.
KNOTS = np.linspace(-4, 4, 17)


@dataclass(frozen=True)
class Inversion:
    """Data sets to fit, a row each: (rows, K) steadied summaries and (rows,) trials."""

    law: SummaryLaw
    steadied: Array
    n: Array

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.law.guess.weights.shape[1]

    def __getitem__(self, rows: Array | slice) -> "Inversion":
        return Inversion(self.law, self.steadied[rows], self.n[rows])

    def misfit(self, points: Array) -> Array:
        """(rows,): the weighted sum of squares."""
        return np.square(self.law.errors(points, self.steadied, self.n)).sum(1)

    def solve(self, trials: Array) -> Array:
        """The best points, given each row's coordinate of the number of trials (rows, 0 or 1)."""
        guess = self.law.guess(np.hstack([self.steadied, trials]))
        points = np.hstack([guess.clip(-1, 1), trials])
        return self._descend(points, np.zeros(guess.shape, bool), steps=8, settled=0.1)

    def covariance(self, points: Array) -> Array:
        """(rows, P, P) large-sample covariance of the coordinates' estimates."""
        slopes = self.law.whitening(points, self.n) @ self._local(points)[1]
        return np.linalg.inv(slopes.mT @ slopes + _RIDGE * np.eye(self.size))

    def distances(self, best: Array, covariance: Array, values: Array) -> tuple[Array, Array]:
        """How far, in normal scores, the data are from each parameter's (rows, P, V) `values`.

        Also the (rows, P, V, D) points at which the other parameters come to rest.
        """
        size, each = self.size, values[0].size
        lines = covariance / covariance.diagonal(0, 1, 2)[..., None]
        shifts = (values - best[:, :size, None])[..., None] * lines[:, :, None]
        centres = best.repeat(each, 0)
        points = centres.copy()
        points[:, :size] = (points[:, :size] + shifts.reshape(-1, size)).clip(-1, 1)
        held = np.tile(np.eye(size, dtype=bool).repeat(values.shape[2], 0), (len(best), 1))
        many = self[np.arange(len(best)).repeat(each)]
        points = many._descend(points, held, steps=3, settled=0.7)

        whitening = self.law.whitening(points, many.n)
        gaps, slopes = (part.repeat(each, 0) for part in self._local(best))
        free = _least(centres, gaps, slopes, whitening, np.zeros_like(held))
        rise = _least(points, *many._local(points), whitening, held) - free
        return np.sqrt(rise.clip(0)).reshape(values.shape), points.reshape(*values.shape, -1)

    def trial_values(self, best: Array, covariance: Array) -> Array:
        """(rows, P, V) values to test: outward below each estimate, then outward above it."""
        se = np.sqrt(covariance.diagonal(0, 1, 2)).clip(max=_LONGEST)
        strides = np.concatenate([-_STRIDES, _STRIDES])
        return (best[:, : self.size, None] + se[..., None] * strides).clip(-1, 1)

    def _local(self, points: Array) -> tuple[Array, Array]:
        """The (rows, K) gaps from the expected summaries, and their (rows, K, P) slopes."""
        nudges = _NUDGE * np.eye(self.size + 1, points.shape[1], -1)
        means = self.law.mean(points[:, None] + nudges)
        return self.steadied - means[:, 0], (means[:, 1:] - means[:, :1]).mT / _NUDGE

    def _descend(self, points: Array, held: Array, steps: int, settled: float) -> Array:
        """Gauss-Newton steps, the weights taken afresh at each, until one is `settled` SEs long.

        With weights that move there is no one function to `climb`, and climbing each weighting to
        its top takes three times as long.
        """
        points, rows = points.copy(), np.arange(len(points))
        for _ in range(steps):
            own, at = self[rows], points[rows]
            whitening, (gaps, slopes) = self.law.whitening(at, own.n), own._local(at)
            slopes = whitening @ slopes
            step = _step(at, np.matvec(whitening, gaps), slopes, held[rows])
            tried = at[:, None].repeat(len(_LENGTHS), 1)
            tried[..., : self.size] += _LENGTHS * step[:, None]
            errors = (own.steadied[:, None] - self.law.mean(tried)) @ whitening.mT
            chosen = np.vecdot(errors, errors).argmin(1)
            points[rows] = tried[np.arange(len(rows)), chosen].clip(-1, 1)
            moved = np.matvec(slopes, _LENGTHS[chosen] * step)
            if not len(rows := rows[np.vecdot(moved, moved) > settled**2]):
                break
        return points


def quantile_table(estimate: Array, values: Array, distances: Array) -> Array:
    """(rows, P, knots): the value at each of `KNOTS`, from the distances of `trial_values`."""
    shape = (*estimate.shape, 2, len(_STRIDES))
    away = np.abs(values - estimate[..., None]).reshape(shape)
    # A value beyond one that the test rejects may be kept again; the interval reaches to it.
    scores = np.minimum.accumulate(distances.reshape(shape)[..., ::-1], -1)[..., ::-1]
    start = np.zeros((*shape[:-1], 1))
    away, scores = (np.concatenate([start, part], -1) for part in (away, scores))
    wanted = KNOTS[KNOTS > 0]
    below = (scores[..., None, 1:] < wanted[:, None]).sum(-1)
    # Past the last value tried, the line from the estimate through it runs on.
    past = below == len(_STRIDES)
    ends = np.where(past, 0, below), np.where(past, below, below + 1)
    (near, far), (low, high) = (
        [np.take_along_axis(part, end, -1) for end in ends] for part in (away, scores)
    )
    reach = near + (far - near) * (wanted - low) / np.maximum(high - low, 1e-6)
    reach = reach.clip(max=4)
    offsets = np.concatenate([-reach[:, :, 0, ::-1], start[:, :, 0], reach[:, :, 1]], -1)
    return estimate[..., None] + offsets


def _step(points: Array, errors: Array, slopes: Array, held: Array) -> Array:
    """The least-squares step of the parameters that are not held, within the bounds."""
    now, curvature = points[:, : held.shape[1]], slopes.mT @ slopes
    return newton_step(curvature, np.vecmat(errors, slopes), held, -1 - now, 1 - now, _RIDGE)


def _least(points: Array, gaps: Array, slopes: Array, whitening: Array, held: Array) -> Array:
    """The misfit that one more step would leave, were the summaries linear in the parameters."""
    errors, slopes = np.matvec(whitening, gaps), whitening @ slopes
    left = errors - np.matvec(slopes, _step(points, errors, slopes, held))
    return np.minimum(np.vecdot(left, left), np.vecdot(errors, errors))
