"""Maximum-likelihood fits of cells that share a likelihood, with profiles and health checks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cogsure.core.arrays import Array
from cogsure.distribution import Flag
from cogsure.engines.likelihood.likelihood import Likelihood, Nodes, unidentified
from cogsure.engines.likelihood.profile import Profiles, profile
from cogsure.engines.likelihood.root_law import root_at, root_law
from cogsure.engines.likelihood.search import REGIONS, explore, highest, settle, spread_nodes
from cogsure.engines.solver import Optima

_TOLERANCE = 1e-9

_UNCONVERGED = Flag("no convergence", "The fit stopped early. Look for jumps in the model.")


@dataclass(frozen=True)
class Maxima:
    """The fits of N cells."""

    points: Array
    profiles: Profiles
    root_law: Array
    statistics: dict[str, Array]
    flags: dict[Flag, Array]


def search_nodes(likelihood: Likelihood, width: int) -> Nodes:
    """For data sets of `width` numbers."""
    size = min(256 * len(likelihood.space.names), 2048, max(256, 2_000_000 // width))
    return spread_nodes(likelihood, size)


def maximize(
    likelihood: Likelihood, nodes: Nodes, y: Array, n: Array, confidence_level: float
) -> Maxima:
    """Climb from the best node of every region of the parameter space."""
    starts, _ = nodes.best(y, n, REGIONS)
    optima = explore(likelihood, y, n, starts, np.ones(starts.shape[:2], bool), _TOLERANCE)
    settle(likelihood, optima.points.reshape(-1, starts.shape[-1]), n.repeat(REGIONS, 0))
    law = root_law(likelihood, highest(optima).points, n)
    score = float(ndtri((1 + confidence_level) / 2))
    ends = np.stack([-root_at(law, -score), root_at(law, score)], axis=-1)
    profiles = profile(likelihood, y, n, optima, ends)
    # Profiling walks far from the estimate, and so is a second search.
    missed = profiles.best.loglik > optima.loglik.max(1) + 1e-3
    if missed.any():
        more = explore(likelihood, y, n, profiles.best.points[:, None], missed[:, None], _TOLERANCE)
        optima = Optima(*(np.concatenate(pair, axis=1) for pair in zip(optima, more, strict=True)))
        profiles = profile(likelihood, y, n, optima, ends)
    best = highest(optima)
    statistics, flags = likelihood.goodness(best.points, y, n, best.loglik)
    flags = {**flags, **_flags(likelihood, n, best, profiles)}
    return Maxima(best.points, profiles, law, {"loglik": best.loglik, **statistics}, flags)


def _flags(likelihood: Likelihood, n: Array, best: Optima, profiles: Profiles) -> dict[Flag, Array]:
    space, flags = likelihood.space, {_UNCONVERGED: ~best.converged}
    on_bound = (best.points <= space.lower) | (best.points >= space.upper)
    # Not rejected at 5% anywhere in its range; or free to move with others and change nothing.
    open_ended = (profiles.root[..., -1] < 1.96).all(2)
    flat = open_ended | (
        unidentified(likelihood.information(best.points, n)) & ~on_bound.any(1, keepdims=True)
    )
    for index, name in enumerate(space.names):
        advice = "These data cannot tell its values apart. Its estimate is arbitrary."
        flags[Flag(f"{name} not identified", advice, parameters=(name,), unidentified=True)] = flat[
            :, index
        ]
        advice = "The best fit is at the limit of its range, and the interval stops there."
        flags[Flag(f"{name} on a bound", advice, parameters=(name,))] = (
            on_bound[:, index] & ~flat[:, index]
        )
    return flags
