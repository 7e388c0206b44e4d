"""Maximum-likelihood fits of cells that share their stimuli, with profiles and health checks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtri

from cogsure.core.arrays import Array
from cogsure.distribution import Flag
from cogsure.engines.likelihood.profile import Profiles, profile
from cogsure.engines.likelihood.root_law import root_at, root_law
from cogsure.engines.likelihood.search import REGIONS, Nodes, explore, highest, settle
from cogsure.engines.likelihood.surface import Surface, unidentified
from cogsure.engines.solver import Optima

_TOLERANCE = 1e-9
# G² follows χ² only where each stimulus has about this many trials.
_ENOUGH_FOR_G2 = 5

_SEPARATION = Flag(
    "separation",
    "The model can predict every response, so the data set no limit to how consistent this person "
    "is. The estimate is one of many that fit; report the interval.",
)
_UNCONVERGED = Flag("no convergence", "The fit stopped early. Look for jumps in the model.")
_POOR_FIT = Flag("poor fit", "G² rejects the model at p < .001, so its parameters may mislead.")


@dataclass(frozen=True)
class Maxima:
    """The fits of N cells."""

    points: Array
    profiles: Profiles
    root_law: Array
    statistics: dict[str, Array]
    flags: dict[Flag, Array]


def search_nodes(surface: Surface) -> Nodes:
    size = min(256 * len(surface.space.names), 2048, max(256, 2_000_000 // surface.units))
    return Nodes.spread(surface, size - size % REGIONS)


def maximize(surface: Surface, nodes: Nodes, y: Array, n: Array, confidence_level: float) -> Maxima:
    """Climb from the best node of every region of the parameter space."""
    starts, _ = nodes.best(y, n, REGIONS)
    optima = explore(surface, y, n, starts, np.ones(starts.shape[:2], bool), _TOLERANCE)
    settle(surface, optima.points.reshape(-1, starts.shape[-1]), n.repeat(REGIONS, 0))
    law = root_law(surface, highest(optima).points, n)
    score = float(ndtri((1 + confidence_level) / 2))
    ends = np.stack([-root_at(law, -score), root_at(law, score)], axis=-1)
    profiles = profile(surface, y, n, optima, ends)
    # Profiling walks far from the estimate, and so is a second search.
    missed = profiles.best.loglik > optima.loglik.max(1) + 1e-3
    if missed.any():
        more = explore(surface, y, n, profiles.best.points[:, None], missed[:, None], _TOLERANCE)
        optima = Optima(*(np.concatenate(pair, axis=1) for pair in zip(optima, more, strict=True)))
        profiles = profile(surface, y, n, optima, ends)
    best = highest(optima)
    statistics = _statistics(surface, y, n, best.loglik)
    flags = _flags(surface, y, n, best, profiles, statistics)
    return Maxima(best.points, profiles, law, statistics, flags)


def _statistics(surface: Surface, y: Array, n: Array, loglik: Array) -> dict[str, Array]:
    perfect, cells = surface.family.saturated(y, n)
    g2, df = np.maximum(2 * (perfect - loglik), 0), cells - len(surface.space.names)
    testable = (df > 0) & (n.sum(1) >= _ENOUGH_FOR_G2 * (n > 0).sum(1))
    p = np.where(testable, chdtrc(np.maximum(df, 1), g2), np.nan)
    return {"loglik": loglik, "g2": g2, "df": df, "p": p}


def _flags(
    surface: Surface,
    y: Array,
    n: Array,
    best: Optima,
    profiles: Profiles,
    statistics: dict[str, Array],
) -> dict[Flag, Array]:
    space = surface.space
    residual = abs(y - surface.expect(best.points, n))
    pure = abs(statistics["g2"] + 2 * best.loglik) < 1e-9
    flags = {
        _SEPARATION: pure & (residual <= n / 2).all(1),
        _UNCONVERGED: ~best.converged,
        _POOR_FIT: statistics["p"] < 0.001,
    }
    on_bound = (best.points <= space.lower) | (best.points >= space.upper)
    # Not rejected at 5% anywhere in its range; or free to move with others and change nothing.
    open_ended = (profiles.root[..., -1] < 1.96).all(2)
    flat = open_ended | (
        unidentified(surface.information(best.points, n)) & ~on_bound.any(1, keepdims=True)
    )
    for index, name in enumerate(space.names):
        advice = "These data cannot tell its values apart. Its estimate is arbitrary."
        flags[Flag(f"{name} not identified", advice, parameters=(name,))] = flat[:, index]
        advice = "The best fit is at the limit of its range, and the interval stops there."
        flags[Flag(f"{name} on a bound", advice, parameters=(name,))] = (
            on_bound[:, index] & ~flat[:, index]
        )
    return flags
