"""The small-sample law of the signed root of the deviance, which tends to the standard normal."""

from functools import lru_cache

import numpy as np
from scipy.special import chdtri, ndtr, stdtrit

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.engines.likelihood.likelihood import Likelihood

#: The normal scores at which a law is tabled.
SCORES = np.linspace(-5, 5, 41)

# In SDs: about the end of a 95% interval.
_REACH = 2.0
_MOST_TURNING = 0.5
# The scores that are held at once.
_HELD = 200_000
# Where every response is predicted for certain, no data could be more extreme, and a value's
# likelihood is its p-value (two-sided, mid-p). The deviance is then χ² with two degrees of freedom.
_CERTAIN = 0.01
_SEPARATED = np.sign(SCORES) * np.sqrt(-2 * np.log(2 * ndtr(-abs(SCORES))))


def root_law(likelihood: Likelihood, points: Array, loglik: Array, y: Array, n: Array) -> Array:
    """(N, P, scores): the root that stands for each of `SCORES`, for estimates at `points`."""
    if (exact := likelihood.exact_roots(n)) is not None:
        return exact
    turning = _turning(likelihood, points, y, n).clip(0, _MOST_TURNING)
    law = SCORES / np.sqrt(1 - turning)[..., None]
    law[(loglik > -_CERTAIN) & likelihood.discrete] = _SEPARATED
    return law


def root_at(law: Array, score: float) -> Array:
    """The roots of one normal score, in each of the (..., scores) laws."""
    position = np.interp(score, SCORES, np.arange(len(SCORES)))
    below = min(int(position), len(SCORES) - 2)
    return law[..., below] + (position - below) * (law[..., below + 1] - law[..., below])


@lru_cache(maxsize=1024)
def gaussian_roots(trials: float, means: float) -> tuple[Array, Array]:
    """For a parameter of the mean, from Student's t, and for the noise, from χ²."""
    df = max(trials - means, 1)
    t, ratio = stdtrit(df, ndtr(SCORES)), chdtri(df, ndtr(SCORES)) / trials
    return (
        np.sign(t) * np.sqrt(trials * np.log1p(t * t / df)),
        np.sign(1 - ratio) * np.sqrt(trials * (ratio - 1 - np.log(ratio))),
    )


def _turning(likelihood: Likelihood, points: Array, y: Array, n: Array) -> Array:
    """(N, P): how fast the plane of the trials' scores turns along each parameter's interval, as
    the sum of its principal angles' squared sines, per unit of deviance.

    Each direction that the turn opens is fresh noise for the other parameters to fit. That is the
    geometry of weak instruments, where the deviance at the truth is χ²(1) / (1 − this) on average
    over that noise (Moreira, 2003). It is near (P − 1) / signal² for a person who nearly guesses,
    and near Bartlett's P / trials for a logistic regression.
    """
    space, count = likelihood.space, points.shape[1]

    def scores(at: Array, rows: Array | slice) -> Array:
        with np.errstate(all="ignore"):
            found = likelihood.scores(at, y[rows], n[rows])
            return found if np.isfinite(found.sum()) else np.nan_to_num(found, False, 0, 0, 0)

    plane = scores(points, slice(None))
    covariance = space.covariance(information := plane @ plane.mT)
    # Only enough of the ranges' limit to invert a direction that has no effect.
    projection = space.covariance(information, 1e-9) @ plane
    along = _REACH * covariance / np.sqrt(covariance.diagonal(0, 1, 2))[..., None]
    ends = (points[:, None] + np.hstack([-along, along])).clip(space.lower, space.upper)
    sines = []
    for span in parallel.spans(2 * count, max(1, _HELD // plane.size)):
        rows = np.arange(len(points)).repeat(span.stop - span.start)
        at = likelihood.feasible(ends[:, span].reshape(-1, count), y[rows], n[rows])
        turned = scores(at, rows).reshape(len(points), -1, *plane.shape[1:])
        flat = turned.reshape(len(points), -1, plane.shape[2])
        out = (flat - flat @ projection.mT @ plane).reshape(turned.shape)
        # A parameter that its range limits, and not the data, can fit little noise.
        sines.append((space.covariance(turned @ turned.mT) * (out @ out.mT)).sum((2, 3)))
    return np.nan_to_num(np.hstack(sines)).reshape(-1, 2, count).mean(1) / _REACH**2
