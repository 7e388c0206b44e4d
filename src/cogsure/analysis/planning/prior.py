"""Posterior means over simulated runs of an experiment, by importance sampling on shared nodes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, weighted
from cogsure.engines import lattice, sampler

NODES = 4096
_PILOT_RUNS, _ROUNDS = 100, 25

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
    names, cube = start.names, lattice.uniform(len(start.names), NODES).T

    def weigh(mean: Array, covariance: Array, runs: slice) -> tuple[Array, Array, Array]:
        """(NODES, P) points, their (P, NODES) parameters, and (runs, NODES) log weights."""
        # Twice as wide, since the later runs' posteriors reach past those of the first.
        proposal = sampler.Proposal.of(mean, 2 * covariance)
        points = proposal.draw(cube)
        values, volume = box.natural(points.T)
        nodes = dict(zip(names, values, strict=True))
        with np.errstate(all="ignore"):
            log_prior = sum(prior[name](nodes[name]) for name in prior) + volume
        table = loglik(nodes, runs)
        table += np.where(np.isfinite(log_prior), log_prior, -np.inf) - np.log(
            proposal.density(points)
        )
        if not np.isfinite(table.max(1)).all():
            raise InputError(
                "The prior has no mass where the data could come from. Check its units, and give "
                "a log density, not a density."
            )
        return points, values, table

    points = box.points(start.finite_draws("A prior shift")).T
    mean, covariance = sampler.moments(points, weighted.shares(start.weights, len(points)))
    # Estimates that never vary, as on a bound, say nothing of the posterior's width.
    covariance += np.diag(covariance.diagonal() < 1e-12)
    for _ in range(_ROUNDS):
        points, _, table = weigh(mean, covariance, slice(_PILOT_RUNS))
        before, sd = mean, covariance.diagonal() ** 0.5
        mean, covariance = sampler.moments(points, sampler.capped(table, len(names)).mean(0))
        # Widened along the last move, or the nodes would close in before they reach a far prior.
        covariance += np.outer(mean - before, mean - before)
        moved = abs(np.array([mean - before, covariance.diagonal() ** 0.5 - sd]))
        if (moved < 0.15 * sd).all():
            break
    _, values, table = weigh(mean, covariance, slice(None))
    weights = sampler.normalized(table)
    return values @ weights.T, float(np.quantile(sampler.effective(weights), 0.05))
