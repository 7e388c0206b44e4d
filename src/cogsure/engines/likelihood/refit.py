"""The sampling distribution by simulation: fit every simulated data set, all at once."""

from functools import partial

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, generator
from cogsure.engines.likelihood.likelihood import Guide, Likelihood, Nodes, each
from cogsure.engines.likelihood.search import (
    REGIONS,
    affordable,
    explore,
    highest,
    settle,
    spread_nodes,
    summit,
)
from cogsure.engines.solver import Optima, climb

N_RESAMPLES = 10_000

# The last step is taken unchecked, so estimates are good to about a hundredth of an SD.
_TOLERANCE = 1e-3
# The most steps on a guide, and the gain at which they stop: the likelihood takes the last one.
_GUIDED, _NEARLY = 8, 1e-2
PILOT, GLOBAL_NODES = 256, 512
# The fewest people who are worth a pilot, and the gain at which its climbs stop.
_CROWD, _ROUGHLY = 256, 0.1
# A start that loses this much a trial to the best one is seldom on a higher peak (for delta rules,
# in 1 fit of 1,000). A shorter run is noisier, and is allowed what one of this length is.
_BEHIND, _SHORT = 0.05, 200
# Another region is tried if its best node is within this of the optimum found.
_RIVAL = 1.0
# A piece's size is fixed, so that results do not depend on the workers.
_PIECE_ROWS, PIECE_VALUES = 1250, 1_000_000


def refit(
    likelihood: Likelihood, n: Array, truth: Array, size: int, rng: Seed, workers: int
) -> Optima:
    """Estimates from `size` data sets simulated at the (P,) point `truth`. n has one row."""
    predicted = likelihood.predict(truth[None])
    everywhere = spread_nodes(likelihood, GLOBAL_NODES)

    def simulate_and_fit(
        near: Nodes, guide: Guide | None, job: tuple[slice, np.random.Generator]
    ) -> Optima:
        trials = each(n, count := job[0].stop - job[0].start)
        y = likelihood.sample(job[1], predicted, trials)
        start = each(truth[None], count) if likelihood.one_peak else near.best(y, trials)[0][:, 0]
        if guide:
            start = _guided(likelihood, guide, y, trials, start)
        return fit_near(likelihood, y, trials, start, everywhere)

    most = max(_PIECE_ROWS // likelihood.model.effort, 1)
    first = min(size, PILOT, most)
    rest = parallel.spans(size, int(np.clip(PIECE_VALUES // likelihood.width(n), 1, most)), first)
    jobs = list(zip([slice(0, first), *rest], generator(rng, 0).spawn(1 + len(rest)), strict=True))
    near, guide, done = likelihood.nodes(truth[None]), None, []
    if not likelihood.one_peak:
        done.append(simulate_and_fit(near, None, jobs.pop(0)))
        # The first estimates lie just where later ones will, ridges and bounds included.
        near = likelihood.nodes(done[0].points[: affordable(likelihood, PILOT)])
        guide = likelihood.guide(done[0].points, n) if size > 4 * first else None
    done += parallel.distribute(partial(simulate_and_fit, near, guide), jobs, workers)
    return Optima(*map(np.concatenate, zip(*done, strict=True)))


def _guided(likelihood: Likelihood, guide: Guide, y: Array, n: Array, start: Array) -> Array:
    """Better starts. Where a guide does not soon lead to a top, it has been followed too far."""
    found = climb(guide, likelihood.space, (y, n), start, _NEARLY, steps=_GUIDED)
    return np.where(found.converged[:, None], found.points, start)


def fit_crowd(likelihood: Likelihood, nodes: Nodes, y: Array, n: Array, trials: float) -> Optima:
    """The best fits of people who each did about so many trials of one experiment,
    whatever model they follow.

    Where nodes are cheap, rough estimates of a few make the best ones for all: they lie where the
    optima do, ridges and bounds included. That misses no more optima than `summit`, in a third of
    its steps.
    """
    if len(y) < _CROWD or likelihood.node_cost > 1 or likelihood.starts(y[:1], n[:1]) is not None:
        found = summit(likelihood, nodes, y, n, behind=_BEHIND * max(trials, _SHORT))
        settle(likelihood, found.points, n)
        return found
    few = np.linspace(0, len(y) - 1, _CROWD // 2).astype(int)
    pilot = likelihood.climb(y[few], n[few], nodes.best(y[few], n[few])[0][:, 0], _ROUGHLY)
    start = likelihood.nodes(pilot.points).best(y, n)[0][:, 0]
    # What the crowd missed is sought on a grid that is as fine in few dimensions as in many.
    far = spread_nodes(likelihood, min(4 ** (start.shape[1] + 1), len(nodes.points)))
    return fit_near(likelihood, y, n, start, far)


def fit_near(likelihood: Likelihood, y: Array, n: Array, start: Array, everywhere: Nodes) -> Optima:
    """Climb from a good start, and then from the best far-off node if that rivals the result."""
    found = likelihood.climb(y, n, start, _TOLERANCE)
    if likelihood.one_peak:
        return found
    starts, loglik = everywhere.best(y, n, REGIONS)
    distance = (abs(starts - found.points[:, None]) / likelihood.space.width).max(2)
    loglik[(distance < 0.2) & (loglik < found.loglik[:, None])] = -np.inf
    tried = (loglik > found.loglik[:, None] - _RIVAL) & (loglik == loglik.max(1, keepdims=True))
    rival = highest(explore(likelihood, y, n, starts, tried, _TOLERANCE))
    better = rival.loglik > found.loglik + 1e-9
    found.put(better, rival.take(better))
    settle(likelihood, found.points, n)
    return found
