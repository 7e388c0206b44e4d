"""How estimates scatter about the truth in a population, from the model's sampling distribution.

An error variance taken at each person's own estimate is biased, because estimates spread wider
than true values and the variance is far from linear in them. So it is taken at stand-ins: the
estimates drawn together until they have the mean and covariance that the true values need.
"""

from dataclasses import dataclass

import numpy as np

from cogsure.analysis.population.measurements import scatter
from cogsure.core.arrays import Array
from cogsure.engines.estimates import Estimates

_ROUNDS = 3
# Stand-ins keep this share of the variance in every direction, so that a slope can be measured.
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Readings:
    """(cells, P) values and their (cells, P, P) error covariances. A lost cell is NaN."""

    values: Array
    errors: Array


def errors_at(fitted: Estimates, truth: Array, logged: Array) -> tuple[Readings, Readings]:
    """The estimates as reported, and as expected of these (cells, P) stand-ins; both with the
    errors that the stand-ins would give."""
    truth, reported = truth.copy(), _reported(fitted, logged)
    truth[:, logged] = np.log(truth[:, logged])
    bias, errors = _errors_at(fitted, truth, logged)
    return Readings(reported, errors), Readings(truth + bias + 0 * reported, errors)


def read_errors(fitted: Estimates, condition: Array, logged: Array) -> tuple[Readings, Readings]:
    """The estimates as reported, and the same with each parameter's pull on the others undone.

    `condition` numbers each cell's population; `logged` marks the parameters on a log scale.
    """
    cells, reported = fitted.distribution, _reported(fitted, logged)
    members = [np.flatnonzero((condition == c) & ~np.isnan(reported[:, 0])) for c in set(condition)]
    members = [own for own in members if len(own) > 2]
    for at, quantity in enumerate(cells.parameters):
        for own in members if quantity.period else ():
            radian = (quantity.period or 0) / (2 * np.pi)
            centre = np.angle(np.exp(1j * reported[own, at] / radian).sum()) * radian
            reported[own, at] = quantity.wrap(reported[own, at], centre)

    truth = reported.copy()
    bias, errors = _errors_at(fitted, truth, logged)
    if fitted.sampling is None:
        return Readings(reported, errors), Readings(reported, errors)
    for _ in range(_ROUNDS):
        for own in members:
            truth[own] = _stand_ins(reported[own], truth[own], bias[own], errors[own])
        bias, errors = _errors_at(fitted, truth, logged)

    values, undone = reported.copy(), errors.copy()
    for own in members:
        back, curved = _inverse_slope(truth[own], bias[own])
        values[own] = reported[own] @ back.T
        undone[own] = back @ (errors[own] + curved) @ back.T
    return Readings(reported, errors), Readings(values, undone)


def _reported(fitted: Estimates, logged: Array) -> Array:
    reported = np.stack(list(fitted.distribution.estimate.values()), -1)
    reported[:, logged] = np.log(reported[:, logged])
    reported[~np.isfinite(reported).all(1)] = np.nan
    return reported


def _errors_at(fitted: Estimates, truth: Array, logged: Array) -> tuple[Array, Array]:
    """The bias and covariance of each cell's estimates, were these its true values."""
    cells, natural = fitted.distribution, truth.copy()
    natural[:, logged] = np.exp(truth[:, logged])
    at = {q.name: natural[:, i].clip(q.lower, q.upper) for i, q in enumerate(cells.parameters)}
    repeats = fitted.sampling(at) if fitted.sampling else cells
    bias, covariance = scatter(repeats, truth, logged)
    return bias, covariance * repeats.n_draws / (repeats.n_draws - 1)


def _stand_ins(reported: Array, truth: Array, bias: Array, errors: Array) -> Array:
    """One step towards true values whose estimates have the reported mean and covariance."""
    known = np.isfinite(errors).all((1, 2))
    if known.sum() < 3:
        return reported
    scale = _scale(reported)
    variances, axes = np.linalg.eigh(_covariance(reported / scale))
    # A parameter that others determine, such as SDT's threshold, adds no direction.
    kept = variances > 1e-8
    whiten = axes[:, kept] / np.sqrt(variances[kept]) / scale[:, None]
    colour = (axes[:, kept] * np.sqrt(variances[kept])).T * scale
    added = errors[known].mean(0) + _covariance((truth + bias)[known]) - _covariance(truth[known])
    noise, turn = np.linalg.eigh(whiten.T @ added @ whiten)
    draw_in = whiten @ (turn * np.sqrt((1 - noise).clip(_LEAST_SHARE, 2))) @ turn.T @ colour
    centre = reported.mean(0) - bias[known].mean(0)
    moved: Array = centre + (reported - reported.mean(0)) @ draw_in
    return moved.clip(reported.min(0), reported.max(0))


def _inverse_slope(truth: Array, bias: Array) -> tuple[Array, Array]:
    """The inverse of the slope of expected estimates on true values, and the scatter about it."""
    identity, known = np.eye(truth.shape[1]), np.isfinite(bias).all(1)
    if known.sum() < 3:
        return identity, 0 * identity
    scale = _scale(truth[known])
    x, bias = (part[known] / scale for part in (truth, bias))
    x = x - x.mean(0)
    # The ridge leaves alone any direction in which these people hardly differ.
    slope = np.linalg.solve(x.T @ x + (0.02 * len(x) + 1) * identity, x.T @ bias)
    back = np.linalg.pinv(identity + slope.T) * scale[:, None] / scale
    return back, _covariance((bias - x @ slope) * scale)


def _scale(values: Array) -> Array:
    return np.where(np.ptp(values, axis=0) > 0, values.std(0), 1)


def _covariance(values: Array) -> Array:
    return np.atleast_2d(np.cov(values.T))
