"""What held-out simulations say of a learned inverse, and the parameter laws that follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtr, ndtri

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.reprs import brief
from cogsure.engines.learned.inverse import KNOTS, Inversion, quantile_table
from cogsure.engines.learned.law import Surface
from cogsure.engines.learned.training import log_sd, regress, smooth

# The level that is calibrated, and the density of a normal score's log size at its critical value.
_LEVEL, _DENSITY = 0.95, 0.23
# The most terms in the polynomial of a critical value, and in that of a moment of the errors.
_STRETCH_TERMS, _TERMS = 28, 100
# Where bounds make a test conservative, it is tightened no further than this.
_TIGHTEST = 0.75
# The share of the model's own data sets that are called a poor fit.
_FALSE_ALARMS = 0.001
# Rows at a time: enough to hide NumPy's overhead, and few enough to stay in cache.
BLOCK = 1024


@dataclass(frozen=True)
class Calibration:
    """Corrections to large-sample theory, each a function of the true point."""

    #: The log of the factor on each parameter's critical value, and what a bound adds to it.
    stretch: Surface
    edge: Array
    #: The mean, log SD and skewness of each estimate's error, in large-sample standard errors.
    #: Their inputs are the point and those standard errors.
    bias: Surface
    spread: Surface
    skew: Surface
    #: The misfit that the model's own data seldom pass.
    misfit: float

    __repr__ = brief

    def confidence(self, data: Inversion, best: Array) -> tuple[Array, Array]:
        """The (rows, P, knots) quantiles of each coordinate, and their (rows, P, P) covariance."""
        covariance = data.covariance(best)
        values = data.trial_values(best, covariance)
        distances, points = data.distances(best, covariance, values)
        near = self.edge[:, None] * _nearness(values, covariance)
        stretch = np.exp(np.einsum("rjvj->rjv", self.stretch(points)) + near).clip(_TIGHTEST)
        return quantile_table(best[:, : data.size], values, distances / stretch), covariance

    def sampling(self, data: Inversion, truth: Array) -> tuple[Array, Array]:
        """As `confidence`, for the estimates over experiments at these points."""
        covariance = data.covariance(truth)
        inputs = np.hstack([truth, _unit(covariance)])
        # A lognormal curve of about this skewness, which rises at every score.
        bend = self.skew(inputs).clip(-1.5, 1.5)[..., None] / 3 + 1e-6
        shape = np.expm1(bend * KNOTS - bend**2 / 2) * np.sign(bend) / np.sqrt(np.expm1(bend**2))
        errors = self.bias(inputs)[..., None] + np.exp(self.spread(inputs))[..., None] * shape
        return truth[:, : data.size, None] + _unit(covariance)[..., None] * errors, covariance


def in_blocks(work: Callable[[slice], tuple[Array, ...]], rows: int, size: int) -> list[Array]:
    """The arrays that `work` gives for all the rows, `size` at a time."""
    with parallel.one_blas_thread():
        found = parallel.run(work, parallel.spans(rows, max(size, 1)), parallel.granted.get())
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]


def calibrate(runs: Inversion, truth: Array, held: Array) -> Calibration:
    """From data sets at (rows, D) true points. Intervals heed only those `held` out of training."""
    size = runs.size

    def fit(rows: slice) -> tuple[Array, ...]:
        return runs[rows].solve(truth[rows, size:]), _unit(runs[rows].covariance(truth[rows]))

    best, unit = in_blocks(fit, len(truth), BLOCK // 4)
    errors, low, high = ((end - truth[:, :size]) / unit for end in (best[:, :size], -1, 1))
    bias, spread, skew = _error_law(np.hstack([truth, unit]), errors, low, high)

    def test(block: slice) -> tuple[Array, ...]:
        rows = held[block]
        data, values = runs[rows], truth[rows, :size, None]
        covariance = data.covariance(best[rows])
        distances, _ = data.distances(best[rows], covariance, values)
        return distances[..., 0], _nearness(values, covariance)[..., 0], data.misfit(best[rows])

    distances, nearness, misfit = in_blocks(test, len(held), BLOCK // size)
    surface, features = smooth(truth[held], _STRETCH_TERMS)
    weights = np.column_stack(
        [
            _log_quantile(np.vstack([features, near]), own)
            for own, near in zip(distances.T, nearness.T, strict=True)
        ]
    )
    worst = float(np.quantile(misfit, 1 - _FALSE_ALARMS))
    return Calibration(
        replace(surface, weights=weights[:-1]), weights[-1], bias, spread, skew, worst
    )


def _unit(covariance: Array) -> Array:
    """Standard errors, which the bounds keep from growing without end."""
    return (1 / covariance.diagonal(0, 1, 2) + 1) ** -0.5


def _nearness(values: Array, covariance: Array) -> Array:
    """From 1 on a bound to 0 well inside. Estimates cannot pass one, so tests near it err less."""
    return np.exp(-(((1 - np.abs(values)) / _unit(covariance)[..., None]) ** 2))


def _log_quantile(features: Array, distances: Array) -> Array:
    """Weights for the log factor on the critical value that gives the level at every point."""
    logs = np.log(distances.clip(1e-3) / ndtri((1 + _LEVEL) / 2))
    weights = np.zeros(len(features))
    weights[0] = np.quantile(logs, _LEVEL)
    # A smoothed quantile regression. The prior on each term but the first and last keeps chance
    # misses from bending a test that already holds.
    sd = np.r_[np.inf, np.full(len(features) - 2, 0.03), 0.3]
    prior = _LEVEL * (1 - _LEVEL) / _DENSITY / sd**2
    curvature = 2 * _DENSITY * features @ features.T + np.diag(prior)
    for _ in range(40):
        missed = expit((logs - weights @ features) / 0.02) - (1 - _LEVEL)
        weights += np.linalg.solve(curvature, features @ missed - prior * weights)
    return weights


def _error_law(inputs: Array, errors: Array, low: Array, high: Array) -> tuple[Surface, ...]:
    """The errors' mean, log SD and skewness, had the bounds at `low` and `high` not cut them."""
    (surface, features), even = smooth(inputs, _TERMS), np.ones(len(inputs))
    below, above = errors <= low + 1e-9, errors >= high - 1e-9
    side, edge = np.where(above, 1, -1), np.where(above, high, low)
    chance = np.random.default_rng(0).uniform(1e-6, 1, errors.shape)
    mean, sd = np.zeros(errors.shape), np.ones(errors.shape)
    for _ in range(4):
        beyond = ndtr(side * (mean - edge) / sd).clip(1e-6)
        whole = np.where(below | above, mean - side * sd * ndtri(chance * beyond), errors)
        whole = whole.clip(mean - 5 * sd, mean + 5 * sd)
        bias = replace(surface, weights=regress(features, whole, even, 1e-5))
        spread = log_sd(inputs, whole - (mean := bias(inputs)), _TERMS)
        sd = np.exp(spread(inputs))
    line, features = smooth(inputs, 0)
    cubes = ((whole - mean) / sd).clip(-4, 4) ** 3
    return bias, spread, replace(line, weights=regress(features, cubes, even))
