"""Each cell's measurement for a population analysis, by linearising about its shrunken estimate.

A weak design's maximum-likelihood estimates have tails so heavy that their mean, with or without a
bias correction, is of little use. As in nonlinear mixed models (Lindstrom & Bates, 1990), each cell
is first shrunk toward the others, which tames the tails. One full scoring step from there undoes
the shrinkage, and so gives a nearly unbiased value whose error covariance is the inverse
information. It may lie outside the bounds, as it must for the mean to be right near one.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.engines.likelihood.groups import Group
from cogsure.engines.likelihood.likelihood import Likelihood
from cogsure.engines.space import Space

_ROUNDS, _STEPS, _REPEATS = 12, 4, 24


@parallel.one_blas_thread()
def measure(
    groups: Sequence[Group], estimates: Array, logged: Values = False
) -> tuple[Array, Array]:
    """(cells, P) values and (cells, P, P) error covariances, from (cells, P) estimates.

    `logged` marks the parameters whose logarithm is wanted.
    """
    space = groups[0].likelihood.space
    values = np.full(estimates.shape, np.nan)
    errors = np.full((*estimates.shape, estimates.shape[1]), np.nan)
    known = np.isfinite(estimates).all(1)
    raw = space.points(dict(zip(space.names, estimates[known].T, strict=True)))

    # The cells' own spread, by expectation-maximisation from a robust and ample start.
    low, centre, high = np.quantile(raw, [0.16, 0.5, 0.84], axis=0)
    spread = np.diag(
        np.maximum((high - low) / 2, np.where(space.bounded, space.width, 1) / 100) ** 2
    )
    modes = [np.tile(centre, (len(group.cells), 1)) for group in groups]
    for _ in range(_ROUNDS):
        precision = np.linalg.inv(spread)
        found = [
            _shrink(b.likelihood, b.y, b.n, start, centre, precision, 2)
            for b, start in zip(groups, modes, strict=True)
        ]
        modes = [part[0] for part in found]
        every = np.concatenate(modes)
        centre = every.mean(0)
        doubt = np.linalg.inv(np.concatenate([part[1] for part in found]) + precision).mean(0)
        spread = (every - centre).T @ (every - centre) / len(every) + doubt

    precision, rng = np.linalg.inv(spread), np.random.default_rng(0)
    total, scale = np.zeros((len(centre), len(centre))), partial(_on_scale, space, logged)
    for group, start in zip(groups, modes, strict=True):
        likelihood = group.likelihood
        mode, information = _shrink(likelihood, group.y, group.n, start, centre, precision, _STEPS)
        values[group.cells], errors[group.cells] = _step(likelihood, group.y, group.n, mode, scale)

        # What bias is left shows in repeats of the cell, at values that its data make plausible.
        doubt = np.linalg.cholesky(np.linalg.inv(information + precision)).repeat(_REPEATS, 0)
        truth = mode.repeat(_REPEATS, 0) + np.matvec(doubt, rng.standard_normal(doubt.shape[:2]))
        truth, n = truth.clip(space.lower, space.upper), group.n.repeat(_REPEATS, 0)
        y = likelihood.sample(rng, np.nan_to_num(likelihood.predict(truth)), n)
        shrunk = _shrink(likelihood, y, n, truth, centre, precision, _STEPS)[0]
        repeated = _step(likelihood, y, n, shrunk, scale)[0]
        # A step from the truth itself is unbiased and has much the same noise, so it is subtracted.
        gaps, missed = (
            repeated - _step(likelihood, y, n, truth, scale)[0],
            repeated - scale(truth)[0],
        )
        values[group.cells] -= gaps.reshape(len(mode), _REPEATS, -1).mean(1)
        total += (missed.T @ missed + gaps.T @ gaps / _REPEATS) / _REPEATS

    # The information gives each cell's share of the error, and the repeats its overall form.
    stated = errors[known].sum(0)
    floor = 1e-9 * np.diag(stated.diagonal())
    turn = np.linalg.cholesky(total + floor) @ np.linalg.inv(np.linalg.cholesky(stated + floor))
    return values, turn @ errors @ turn.T


def _shrink(
    likelihood: Likelihood,
    y: Array,
    n: Array,
    points: Array,
    centre: Array,
    precision: Array,
    steps: int,
) -> tuple[Array, Array]:
    """Toward the mode under a normal prior: the points, and the likelihood's curvature there."""
    space = likelihood.space

    def state(points: Array) -> list[Array]:
        loglik, score, information = likelihood.evaluate(points, y, n)
        pull = (points - centre) @ precision
        return [
            points,
            score,
            information,
            score - pull,
            loglik - np.vecdot(pull, points - centre) / 2,
        ]

    current, length = state(likelihood.feasible(points, y)), np.ones((len(points), 1))
    for _ in range(steps):
        step = np.linalg.solve(current[2] + precision, current[3][..., None])[..., 0]
        trial = state((current[0] + length * step).clip(space.lower, space.upper))
        better = trial[4] > current[4]
        current = [
            np.where(better.reshape(-1, *[1] * (new.ndim - 1)), new, old)
            for new, old in zip(trial, current, strict=True)
        ]
        length = np.where(better[:, None], 1, length / 3)
    return current[0], current[2]


def _step(
    likelihood: Likelihood,
    y: Array,
    n: Array,
    points: Array,
    scale: Callable[[Array], tuple[Array, Array]],
) -> tuple[Array, Array]:
    """One scoring step, taken on the scale to be reported, and its covariance."""
    value, slope = scale(points)
    covariance = likelihood.space.covariance(likelihood.information(points, n), 1e-3)
    step = np.matvec(covariance, likelihood.evaluate(points, y, n)[1])
    return value + slope * step, covariance * slope[..., None] * slope[:, None]


def _on_scale(space: Space, logged: Values, points: Array) -> tuple[Array, Array]:
    """The parameters or their logarithms, and their slopes in the points."""
    natural = space.natural(points)
    positive = np.where(logged, natural.clip(1e-12), 1)
    return np.where(logged, np.log(positive), natural), space.slope(points) / positive
