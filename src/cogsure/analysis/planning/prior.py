"""Posterior means over simulated runs of an experiment, by importance sampling on shared nodes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit, ndtr, stdtrit

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, weighted
from cogsure.engines import lattice

NODES = 4096
_PILOT_RUNS, _ROUNDS, _TAIL = 100, 25, 5

LogPrior = Mapping[str, Callable[[Array], Array]]


@dataclass(frozen=True)
class Box:
    """Maps unbounded points to parameters between (P, 1) ends."""

    lower: Array
    upper: Array

    @classmethod
    def of(cls, ends: Sequence[Sequence[float]]) -> "Box":
        return cls(*np.array(ends, float).T[..., None])

    def natural(self, points: Array) -> tuple[Array, Array]:
        """The parameters, and the log of the volume that a point stands for."""
        low, high, capped = self.lower, self.upper, points.clip(-60, 60)
        with np.errstate(invalid="ignore"):
            values = [
                low + (high - low) * expit(points),
                low + np.exp(capped),
                high - np.exp(capped),
            ]
        slopes = [log_expit(points) + log_expit(-points), points, points]
        return np.select(self._kinds, values, points), np.select(self._kinds, slopes).sum(0)

    def points(self, values: Array) -> Array:
        with np.errstate(invalid="ignore"):
            above, below = values - self.lower, self.upper - values
            share = (above / (self.upper - self.lower)).clip(1e-3, 1 - 1e-3)
        logs = [np.log(gap.clip(1e-6)) for gap in (above, below)]
        return np.select(self._kinds, [logit(share), *logs], values)

    @property
    def _kinds(self) -> list[Array]:
        low, high = np.isfinite(self.lower), np.isfinite(self.upper)
        return [low & high, low, high]


def posterior_means(
    loglik: Callable[[Mapping[str, Array], slice], Array],
    start: Distribution,
    box: Box,
    prior: LogPrior,
) -> tuple[Array, float]:
    """(P, runs) means, and the effective nodes that all but 5% of the runs have behind them.

    The nodes start about the draws of `start`, and move to cover the first runs' posteriors.
    """
    names = start.names
    base = stdtrit(_TAIL, ndtr(lattice.normal(len(names), NODES).astype(float)))
    log_base = -(_TAIL + 1) / 2 * np.log1p(base**2 / _TAIL).sum(0)

    def weigh(points: Array, runs: slice) -> tuple[Array, Array]:
        values, volume = box.natural(points)
        nodes = dict(zip(names, values, strict=True))
        with np.errstate(all="ignore"):
            log_prior = sum(prior[name](nodes[name]) for name in prior) + volume - log_base
        table = loglik(nodes, runs)
        table += np.where(np.isfinite(log_prior), log_prior, -np.inf)
        if not np.isfinite(top := table.max(1, keepdims=True)).all():
            raise InputError(
                "The prior has no mass where the data could come from. Check its units, and give "
                "a log density, not a density."
            )
        table -= top
        return values, table

    def spread(points: Array, weights: Array | None) -> Array:
        covariance = weighted.covariance(points, weights)
        covariance += np.diag(1e-6 * covariance.diagonal() + 1e-18)
        return weighted.mean(points, weights)[:, None] + np.linalg.cholesky(covariance) @ base

    points = spread(box.points(start.finite_draws("A prior shift")), start.weights)
    # Estimates that never vary, as on a bound, say nothing of the posterior's width.
    points += base * (points.std(1, keepdims=True) < 1e-6)
    for _ in range(_ROUNDS):
        table = weigh(points, slice(_PILOT_RUNS))[1]
        # Flattened until enough nodes count, so that a far or narrow prior is reached in steps.
        for power in 0.5 ** np.arange(30):
            pooled = _normalized(table * power).mean(0)
            if pooled @ pooled < 1 / 40:
                break
        before, points = points, spread(points, pooled)
        moved = abs(points - before).mean(1) / before.std(1)
        if power == 1 and moved.max() < 0.15:
            break
    values, table = weigh(points, slice(None))
    weights = _normalized(table)
    return values @ weights.T, float(np.quantile(1 / np.vecdot(weights, weights), 0.05))


def _normalized(table: Array) -> Array:
    # Underflow to subnormal numbers is many times slower than the rest.
    weights = np.exp(np.maximum(table, -200, out=table), out=table)
    weights /= weights.sum(1, keepdims=True)
    return weights
