"""What held-out simulations say of a learned inverse, and the parameter laws that follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtr, ndtri

from cogsure import parallel
from cogsure.arrays import Array
from cogsure.engines.learned_inverse import KNOTS, Problem, quantile_table
from cogsure.engines.learned_law import SummaryLaw, Surface
from cogsure.engines.learned_training import log_sd, regress, smooth

_LEVEL, _TERMS = 0.95, 45
# Where bounds make a test conservative, it is tightened no further than this.
_TIGHTEST = 0.75
# The share of the model's own data sets that are called a poor fit.
_FALSE_ALARMS = 0.001
# Rows at a time: enough to hide NumPy's overhead, and few enough to stay in cache.
BLOCK = 1024


@dataclass(frozen=True)
class Calibration:
    """Corrections to large-sample theory, each a function of the true point."""

    #: The log of the factor on each parameter's critical value.
    stretch: Surface
    #: The mean, log SD and skewness of each estimate's error, in large-sample standard errors.
    bias: Surface
    spread: Surface
    skew: Surface
    #: The misfit that the model's own data seldom pass.
    misfit: float

    def confidence(self, problem: Problem, best: Array) -> tuple[Array, Array]:
        """The (rows, P, knots) quantiles of each coordinate, and their (rows, P, P) covariance."""
        covariance = problem.covariance(best)
        values = problem.trial_values(best, covariance)
        distances, points = problem.distances(best, covariance, values)
        stretch = np.exp(np.einsum("rjvj->rjv", self.stretch(points))).clip(_TIGHTEST)
        return quantile_table(best[:, : problem.size], values, distances / stretch), covariance

    def sampling(self, problem: Problem, truth: Array) -> tuple[Array, Array]:
        """As `confidence`, for the estimates over experiments at these points."""
        covariance = problem.covariance(truth)
        # A lognormal curve of about this skewness, which rises at every score.
        bend = self.skew(truth).clip(-1.5, 1.5)[..., None] / 3 + 1e-6
        shape = np.expm1(bend * KNOTS - bend**2 / 2) * np.sign(bend) / np.sqrt(np.expm1(bend**2))
        errors = self.bias(truth)[..., None] + np.exp(self.spread(truth))[..., None] * shape
        return truth[:, : problem.size, None] + _unit(covariance)[..., None] * errors, covariance


def in_blocks(work: Callable[[slice], tuple[Array, ...]], rows: int, size: int) -> list[Array]:
    """The arrays that `work` gives for all the rows, `size` at a time."""
    with parallel.one_blas_thread():
        found = parallel.run(work, parallel.spans(rows, max(size, 1)), 1)
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]


def calibrate(law: SummaryLaw, truth: Array, steadied: Array, n: Array) -> Calibration:
    """From data sets that the law was not fitted to, at (rows, D) true points."""
    size = law.guess.weights.shape[1]

    def work(rows: slice) -> tuple[Array, ...]:
        problem, at = Problem(law, steadied[rows], n[rows]), truth[rows]
        best = problem.solve(at[:, size:])
        covariance = problem.covariance(best)
        distances, _ = problem.distances(best, covariance, at[:, :size, None])
        unit = _unit(problem.covariance(at))
        misfit = np.square(law.errors(best, steadied[rows], n[rows])).sum(1)
        return distances[..., 0], (best - at)[:, :size] / unit, unit, misfit

    distances, errors, unit, misfit = in_blocks(work, len(n), BLOCK // size)
    surface, features = smooth(truth, _TERMS if size > 3 else 15)
    stretch = np.column_stack([_log_quantile(features, column) for column in distances.T])
    room = [(end - truth[:, :size]) / unit for end in (-1, 1)]
    return Calibration(
        replace(surface, weights=stretch),
        *_error_law(truth, errors, *room),
        float(np.quantile(misfit, 1 - _FALSE_ALARMS)),
    )


def _unit(covariance: Array) -> Array:
    """Standard errors, which the bounds keep from growing without end."""
    return (1 / covariance.diagonal(0, 1, 2) + 1) ** -0.5


def _log_quantile(features: Array, distances: Array) -> Array:
    """Weights for the log factor on the critical value that gives the level at every point."""
    logs = np.log(distances.clip(1e-3) / ndtri((1 + _LEVEL) / 2))
    weights = np.zeros(len(features))
    weights[0] = np.quantile(logs, _LEVEL)
    # A smoothed quantile regression. Its prior, an SD of 0.04 a term, keeps chance misses from
    # bending a test that already holds.
    prior = np.r_[0, np.full(len(features) - 1, 0.04**-2 * _LEVEL * (1 - _LEVEL) / 0.23)]
    curvature = 0.4 * features @ features.T + np.diag(prior)
    for _ in range(40):
        missed = expit((logs - weights @ features) / 0.02) - (1 - _LEVEL)
        weights += np.linalg.solve(curvature, features @ missed - prior * weights)
    return weights


def _error_law(truth: Array, errors: Array, low: Array, high: Array) -> tuple[Surface, ...]:
    """The errors' mean, log SD and skewness, had the bounds at `low` and `high` not cut them."""
    (surface, features), even = smooth(truth, _TERMS), np.ones(len(truth))
    below, above = errors <= low + 1e-9, errors >= high - 1e-9
    side, edge = np.where(above, 1, -1), np.where(above, high, low)
    chance = np.random.default_rng(0).uniform(1e-6, 1, errors.shape)
    mean, sd = np.zeros(errors.shape), np.ones(errors.shape)
    for _ in range(4):
        beyond = ndtr(side * (mean - edge) / sd).clip(1e-6)
        whole = np.where(below | above, mean - side * sd * ndtri(chance * beyond), errors)
        whole = whole.clip(mean - 5 * sd, mean + 5 * sd)
        bias = replace(surface, weights=regress(features, whole, even, 1e-3))
        spread = log_sd(truth, whole - (mean := bias(truth)), _TERMS)
        sd = np.exp(spread(truth))
    line, features = smooth(truth, 0)
    cubes = ((whole - mean) / sd).clip(-4, 4) ** 3
    return bias, spread, replace(line, weights=regress(features, cubes, even))
