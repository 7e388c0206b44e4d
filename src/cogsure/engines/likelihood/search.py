"""Maximum likelihood that is safe against local optima: starts come from a table of nodes."""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines import lattice
from cogsure.engines.likelihood.likelihood import Likelihood, Nodes, each
from cogsure.engines.solver import Optima

REGIONS = 8
_BEST_REGIONS = 2
#: The gain in log-likelihood at which a search for the `summit` stops.
TOLERANCE = 1e-4


def affordable(likelihood: Likelihood, nodes: int) -> int:
    """As many nodes as cost what so many of a table's do, in whole regions."""
    return max(nodes // likelihood.node_cost // REGIONS, 1) * REGIONS


def spread_nodes(likelihood: Likelihood, nodes: int) -> Nodes:
    """Over the whole search box, in `REGIONS` equal runs of neighbours."""
    size = affordable(likelihood, nodes)
    uniform = lattice.uniform(len(likelihood.space.names), size).T[None]
    for split in range(REGIONS.bit_length() - 1):
        order = uniform[..., split % uniform.shape[-1]].argsort(1)
        uniform = np.take_along_axis(uniform, order[..., None], 1)
        uniform = uniform.reshape(2 * len(uniform), -1, uniform.shape[-1])
    # Some lie on the bounds, where weak data often have their optimum.
    uniform = (1.06 * uniform - 0.03).clip(0, 1).reshape(size, -1)
    return likelihood.nodes(likelihood.space.fill(uniform))


def explore(
    likelihood: Likelihood,
    y: Array,
    n: Array,
    starts: Array,
    tried: Array,
    tolerance: float,
    held: Array | None = None,
    together: bool = False,
) -> Optima:
    """Climb from those of the (N, K, P) starts that are `tried`, with any (P,) values `held`.
    The result is (N, K, ...). If a row's climbs go `together`, those that meet go on as one."""
    out = Optima(starts.copy(), np.full(tried.shape, -np.inf), np.zeros(tried.shape, bool))
    rows = np.nonzero(tried)[0]
    if len(rows):
        held = None if held is None else each(held[None], len(rows))
        out.put(
            tried,
            likelihood.climb(
                y[rows], n[rows], starts[tried], tolerance, held, rows if together else None
            ),
        )
    return out


def summit(
    likelihood: Likelihood,
    nodes: Nodes,
    y: Array,
    n: Array,
    near: Array | None = None,
    behind: float = np.inf,
) -> Optima:
    """Each data set's best fit, from where a fit would start and from any (N, P) points `near` it.
    Two models' fits can be set side by side only if both are searched so widely.

    In a model with a ridge, a climb from a poor start creeps along it for dozens of steps. There a
    start is skipped if its log-likelihood is so far `behind` the best.
    """
    starts = likelihood.starts(y, n)
    if starts is None:
        starts, loglik = nodes.best(y, n, REGIONS)
        tried = loglik >= np.sort(loglik)[:, -_BEST_REGIONS, None]
    elif behind < np.inf and likelihood.far_end(starts[:, 0]):
        loglik = np.stack([likelihood.loglik(own, y, n) for own in starts.swapaxes(0, 1)], 1)
        tried = loglik >= loglik.max(1, keepdims=True) - behind
    else:
        tried = np.ones(starts.shape[:2], bool)
    if near is not None:
        starts, tried = np.concatenate([near[:, None], starts], 1), np.insert(tried, 0, True, 1)
    optima = explore(likelihood, y, n, starts, tried, TOLERANCE)
    return highest(with_far_end(likelihood, y, n, optima, behind))


def with_far_end(
    likelihood: Likelihood, y: Array, n: Array, optima: Optima, behind: float = np.inf
) -> Optima:
    """The (N, K, ...) optima and, if the model has a ridge, the best fit at its far end. That may
    fit well enough for an interval, though no climb would stop there and no profile find it."""
    best = highest(optima)
    if (end := likelihood.far_end(best.points)) is None:
        return optima
    tried, tolerance = np.ones(len(y), bool), likelihood.tolerance**0.5
    if behind < np.inf:
        tried, tolerance = likelihood.loglik(end[0], y, n) > best.loglik - behind, TOLERANCE
    found = explore(likelihood, y, n, end[0][:, None], tried[:, None], tolerance, end[1])
    return Optima(*(np.concatenate(pair, 1) for pair in zip(optima, found, strict=True)))


def highest(optima: Optima) -> Optima:
    """The best of each row's (N, K, ...) optima."""
    rows, index = np.arange(len(optima.loglik)), optima.loglik.argmax(1)
    return Optima(*(part[rows, index] for part in optima))


def idle(likelihood: Likelihood, points: Array, n: Array) -> Array:
    """Which of the (N, P) values another parameter's bound leaves without effect, as the GCM's w
    is at c = 0. One that is alone on its own bound was driven there, and is not idle."""
    space = likelihood.space
    edge = (points <= space.lower) | (points >= space.upper)
    found = edge.sum(1, keepdims=True) > edge
    rows = found.any(1)
    if rows.any():
        found[rows] &= (
            np.einsum("nii->ni", likelihood.information(points[rows], n[rows])) * space.width**2
            < 1e-12
        )
    return found


def settle(likelihood: Likelihood, points: Array, n: Array) -> None:
    """Move an idle parameter to the middle of its range. Every value fits alike, and where the
    search happened to stop would otherwise show up as bias and dependence."""
    space = likelihood.space
    free = idle(likelihood, points, n) & space.bounded
    if not len(rows := np.flatnonzero(free.any(1))):
        return
    # Only one a row: moving it can wake the others.
    others = np.arange(points.shape[1]) != free[rows].argmax(1)[:, None]
    moved = space.confined(np.where(others, points[rows], space.corner + space.width / 2), others)
    # A steep curve's place has no effect nearby either, but has one further off.
    y = likelihood.expect(points[rows], n[rows])
    before, after = (likelihood.evaluate(at, y, n[rows])[0] for at in (points[rows], moved))
    points[rows] = np.where((after < before - 1e-4)[:, None], points[rows], moved)
