"""The small-sample law of the signed root of the deviance, which tends to the standard normal."""

from functools import lru_cache

import numpy as np
from scipy.special import chdtri, ndtr, stdtrit

from cogsure.core.arrays import Array, generator
from cogsure.engines.likelihood.likelihood import Likelihood

#: The normal scores at which a law is tabled.
SCORES = np.linspace(-5, 5, 41)

_REPEATS, _MAX_INFLATION = 32, 2.0


def root_law(likelihood: Likelihood, points: Array, n: Array) -> Array:
    """(N, P, scores): the root that stands for each of `SCORES`, for estimates at `points`."""
    if (exact := likelihood.exact_roots(n)) is not None:
        return exact
    scale = np.sqrt(_inflation(likelihood, points, n))
    return np.broadcast_to(scale[:, None, None] * SCORES, (*points.shape, len(SCORES)))


def root_at(law: Array, score: float) -> Array:
    """The roots of one normal score, in each of the (..., scores) laws."""
    position = np.interp(score, SCORES, np.arange(len(SCORES)))
    below = min(int(position), len(SCORES) - 2)
    return law[..., below] + (position - below) * (law[..., below + 1] - law[..., below])


@lru_cache(maxsize=1024)
def gaussian_roots(trials: float, means: int) -> tuple[Array, Array]:
    """For a parameter of the mean, from Student's t, and for the noise, from χ²."""
    df = max(trials - means, 1)
    t, ratio = stdtrit(df, ndtr(SCORES)), chdtri(df, ndtr(SCORES)) / trials
    return (
        np.sign(t) * np.sqrt(trials * np.log1p(t * t / df)),
        np.sign(1 - ratio) * np.sqrt(trials * (ratio - 1 - np.log(ratio))),
    )


def _inflation(likelihood: Likelihood, points: Array, n: Array) -> Array:
    """Bartlett's factor: the mean deviance over its χ² mean, in repeats of each experiment.

    A few repeats are enough, because the score statistic, whose mean is known, carries most of the
    deviance's noise and is subtracted from it.
    """
    predicted = likelihood.predict(points)[:, None]
    n = n[:, None].repeat(_REPEATS, 1)
    # The same stream for each cell, so that its interval does not depend on the others.
    y = np.concatenate(
        [likelihood.sample(generator(0), *pair) for pair in zip(predicted, n, strict=True)]
    )
    covariance = likelihood.space.covariance(information := likelihood.information(points, n[:, 0]))
    n, start = n.reshape(-1, *n.shape[2:]), points.repeat(_REPEATS, 0)
    loglik, score, _ = likelihood.evaluate(start, y, n)
    deviance = 2 * (likelihood.climb(y, n, start, 1e-2).loglik - loglik)
    statistic = np.vecdot(score, np.matvec(covariance.repeat(_REPEATS, 0), score))
    excess = (deviance - statistic).reshape(-1, _REPEATS).mean(1)
    df = np.einsum("nij,nji->n", covariance, information)
    return np.nan_to_num((df + excess) / points.shape[1], nan=1).clip(1, _MAX_INFLATION)
