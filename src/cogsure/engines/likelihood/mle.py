"""Maximum-likelihood fits of cells that share a likelihood, with profiles and health checks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cogsure.core.arrays import Array
from cogsure.distribution import Flag
from cogsure.engines.likelihood.identification import identify, unidentified
from cogsure.engines.likelihood.likelihood import Likelihood, Nodes
from cogsure.engines.likelihood.profile import Profiles, profile
from cogsure.engines.likelihood.root_law import root_at, root_law
from cogsure.engines.likelihood.scatter import Scatter
from cogsure.engines.likelihood.search import (
    REGIONS,
    explore,
    highest,
    settle,
    spread_nodes,
    with_far_end,
)
from cogsure.engines.solver import Optima

_UNCONVERGED = Flag("no convergence", "The fit stopped early. Look for jumps in the model.")


@dataclass(frozen=True)
class Maxima:
    """The fits of N cells."""

    points: Array
    profiles: Profiles
    root_law: Array
    #: How many parameters each cell's design determines.
    rank: Array
    statistics: dict[str, Array]
    flags: dict[Flag, Array]


def search_nodes(likelihood: Likelihood, width: int) -> Nodes:
    """For data sets of `width` numbers."""
    size = min(256 * len(likelihood.space.names), 2048, max(256, 2_000_000 // width))
    return spread_nodes(likelihood, size)


def maximize(
    likelihood: Likelihood,
    nodes: Nodes,
    y: Array,
    n: Array,
    confidence_level: float,
    blocks: Array | None = None,
) -> Maxima:
    """Climb from the best node of every region of the parameter space. With `blocks`, as
    `Scatter` takes them, the intervals allow for overdispersion."""
    starts, tolerance = likelihood.starts(y, n), likelihood.tolerance
    # A model's own starts are few, and chosen to reach optima that may be close together.
    spread = starts is None
    starts = nodes.best(y, n, REGIONS)[0] if starts is None else starts
    optima = explore(
        likelihood, y, n, starts, np.ones(starts.shape[:2], bool), tolerance, together=spread
    )
    settle(likelihood, optima.points.reshape(-1, starts.shape[-1]), n.repeat(starts.shape[1], 0))
    optima = with_far_end(likelihood, y, n, optima)
    first = highest(optima)
    law, ends, divisor, scatter = reach(likelihood, first, y, n, confidence_level, blocks)
    information = likelihood.information(first.points, n)
    profiles = profile(likelihood, y, n, optima, information, ends, divisor)
    # Profiling walks far from the estimate, and so is a second search.
    missed = profiles.best.loglik > first.loglik + 1e-3 * first.converged
    if missed.any():
        more = explore(likelihood, y, n, profiles.best.points[:, None], missed[:, None], tolerance)
        optima = Optima(*(np.concatenate(pair, axis=1) for pair in zip(optima, more, strict=True)))
        own, y_own, n_own = optima.take(missed), y[missed], n[missed]
        information[missed] = known = likelihood.information(highest(own).points, n_own)
        again = profile(likelihood, y_own, n_own, own, known, ends[missed], divisor[missed])
        profiles = profiles.replaced(missed, again)
    best, flat = highest(optima), unidentified(information)
    rank, lost = identify(likelihood, best.points, n, flat)
    free = rank - likelihood.binding(best.points)
    statistics, flags = likelihood.goodness(best.points, y, n, best.loglik, free)
    flags = {**flags, **_flags(likelihood, best, profiles, flat, lost)}
    if scatter is not None:
        statistics, flags = statistics | {"dispersion": divisor}, {**flags, **scatter.flags}
    return Maxima(best.points, profiles, law, rank, {"loglik": best.loglik, **statistics}, flags)


def reach(
    likelihood: Likelihood, best: Optima, y: Array, n: Array, level: float, blocks: Array | None
) -> tuple[Array, Array, Array, Scatter | None]:
    """How far intervals go: the law of the deviance's roots, the (N, P, 2) roots at their ends, and
    what each deviance is divided by, for any scatter."""
    law = root_law(likelihood, best.points, best.loglik, y, n)
    scatter = None if blocks is None else Scatter.of(likelihood, best.points, y, n, blocks)
    law, divisor = (
        (law, np.ones(len(y))) if scatter is None else (scatter.widened(law), scatter.allowed)
    )
    score = float(ndtri((1 + level) / 2))
    return law, np.stack([-root_at(law, -score), root_at(law, score)], axis=-1), divisor, scatter


def _flags(
    likelihood: Likelihood, best: Optima, profiles: Profiles, flat: Array, lost: Array
) -> dict[Flag, Array]:
    """`flat` parameters can trade off at this estimate, and `lost` ones at any."""
    space, vague = likelihood.space, likelihood.model.vague
    flags = {_UNCONVERGED: ~best.converged}
    on_bound = (best.points <= space.lower) | (best.points >= space.upper)
    # Not rejected at 5% anywhere in its range.
    open_ends = profiles.root[..., -1] < 1.96
    # A plateau that ends on both sides, as a step's place between two stimuli does, is an interval.
    arbitrary = (
        lost | open_ends.all(2) | (flat & open_ends.any(2) & ~on_bound.any(1, keepdims=True))
    )
    if vague:
        roots = np.tile([-1.96, 1.96], (len(space.names), 1))
        ends = [profiles.points(cell, roots) for cell in range(len(flat))]
        widths = np.ptp(space.natural(np.array(ends)), axis=1)
        # No data give an interval of no width: the search has stuck on a spike.
        flags[_UNCONVERGED] = flags[_UNCONVERGED] | (widths < 1e-6).any(1)
    for index, name in enumerate(space.names):
        if name in vague:
            advice = "Its interval spans most plausible values. The other intervals allow for that."
            flag = Flag(
                f"{name} barely identified", advice, parameters=(name,), harmless=True, usual=True
            )
            flags[flag] = (widths[:, index] > vague[name]) & ~arbitrary[:, index]
            # To be 0 is nothing odd.
            on_bound[:, index] &= best.points[:, index] > 0
        advice = (
            "These data cannot tell its values apart, so its estimate is arbitrary. Fix or equate "
            "parameters, or add conditions that separate them."
        )
        flag = Flag(f"{name} not identified", advice, parameters=(name,), unidentified=True)
        flags[flag] = arbitrary[:, index]
        advice = "The best fit is at the limit of its range, and the interval stops there."
        flags[Flag(f"{name} on a bound", advice, parameters=(name,))] = (
            on_bound[:, index] & ~arbitrary[:, index]
        )
    return flags
