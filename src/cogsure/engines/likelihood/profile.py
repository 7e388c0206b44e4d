"""Uncertainty from the profile likelihood: each parameter's signed root, joined by a copula.

The interval at a level holds the values that a likelihood-ratio test would not reject. Unlike an
estimate ± its standard error, it follows curved ridges and stops at bounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtri

from cogsure.core.arrays import Array, Values
from cogsure.engines.likelihood.knots import Knots
from cogsure.engines.likelihood.likelihood import Likelihood
from cogsure.engines.likelihood.search import highest
from cogsure.engines.solver import Optima

# The gains at which a knot's climb stops. Its last step is taken unchecked, so where the likelihood
# is nearly quadratic even the loose one leaves the root right to about 0.002. The looser one leaves
# it as right as a straight line between two knots is, which is enough away from an interval's end.
_LOOSER, _LOOSE, _TIGHT = 0.1, 0.02, 1e-3
# Roots to find, how closely, and in how many tries. NaN stands for the level asked for. That is
# first found roughly: the knots around it then often show that it needs no more.
_ROOTS = np.array([1, np.nan, 2.9, np.nan])
_SLACK = np.array([0.4, 0.4, 0.4, 0.01])
_TRIES = np.array([3, 2, 3, 12])


@dataclass(frozen=True)
class Profiles:
    """For N cells. Knots are (N, P, 2, K): below and above the estimate, outward, NaN-padded."""

    centre: Array
    #: How far each knot is from the estimate, and the root of the deviance there.
    distance: Array
    root: Array
    #: (N, P, P) Cholesky factors of the estimates' correlation.
    copula: Array
    #: The best point met on the way, which shows up an estimate that was only a local optimum.
    best: Optima

    def points(self, cell: int, roots: Sequence[Array] | Array) -> Array:
        """(draws, P) points of one cell at (P, draws) signed roots."""
        knots, values = (part[cell] for part in self._curves)
        return np.array(list(map(np.interp, roots, knots, values))).T

    @cached_property
    def _curves(self) -> tuple[Array, Array]:
        """(N, P, 2K): the signed roots in order, and the parameter at each. A missing knot repeats
        the one before."""
        roots, gaps = (
            np.concatenate([-part[:, :, 0, ::-1], part[:, :, 1]], -1)
            for part in (np.fmax.accumulate(own, -1) for own in (self.root, self.distance))
        )
        return roots, self.centre[..., None] + gaps

    def replaced(self, cells: Array, other: "Profiles") -> "Profiles":
        """With the `other` ones in place of these cells'."""
        size = max(self.root.shape[-1], other.root.shape[-1])

        def parts(own: Profiles) -> list[Array]:
            # The knot that is far out stays last.
            gap = [-1] * (size - own.root.shape[-1])
            knots = (np.insert(part, gap, np.nan, axis=-1) for part in (own.distance, own.root))
            return [part.copy() for part in (own.centre, *knots, own.copula, *own.best)]

        for whole, part in zip(found := parts(self), parts(other), strict=True):
            whole[cells] = part
        centre, distance, root, copula, *best = found
        return Profiles(centre, distance, root, copula, Optima(*best))


def profile(
    likelihood: Likelihood,
    y: Array,
    n: Array,
    optima: Optima,
    information: Array,
    ends: Array,
    divisor: Array,
) -> Profiles:
    """`optima` are (N, K, ...): all the local ones found, since each can widen an interval. The
    `information` is that at the highest.

    `ends` are the (N, P, 2) roots, below and above, to find closely. Each cell's deviance is
    divided by its `divisor`.
    """
    space = likelihood.space
    centre, peak, _ = highest(optima)
    cells, count = centre.shape
    covariance = space.covariance(information / divisor[:, None, None])
    sd = np.sqrt(np.einsum("nii->ni", covariance))

    # A row for each cell, parameter and side.
    cell, index, side = (axis.ravel() for axis in np.indices((cells, count, 2)))
    sign, rows = 2 * side - 1, np.arange(len(cell))
    origin = centre[cell]
    room = np.where(side, space.upper[index], space.lower[index]) - origin[rows, index]
    room = abs(room)
    along = sign[:, None] * covariance[cell, index] / sd[cell, index, None] ** 2

    losses = lost_freedom(likelihood, centre, n, cell, index)

    def roots(go: Array, points: Array, loglik: Array) -> Array:
        return deviance_root((peak[cell[go]] - loglik) / divisor[cell[go]], losses(points, go))

    # The first knots: the estimate itself, and the other optima that lie on the row's side.
    others = _rivals(optima, peak - 5 * divisor)
    points, loglik = others.points[cell], others.loglik[cell]
    distance = sign[:, None] * (points[rows, :, index] - origin[rows, index, None])
    distance[:, 1:][
        (distance[:, 1:] < 0.05 * sd[cell, index, None])
        | (loglik[:, 1:] < (peak - 5 * divisor)[cell, None])
    ] = np.nan
    given = [roots(rows, points[:, at], loglik[:, at]) for at in range(loglik.shape[1])]
    knots = Knots(points, loglik, distance, np.column_stack(given))

    # On a bound the information can be infinite, and says nothing of how far to go.
    edge = (centre <= space.lower) | (centre >= space.upper)
    pace = np.maximum(sd, edge * space.width / 100)[cell, index]
    # Ridges and plateaus lead to the bounds, and show in standard errors that reach them. With one
    # peak, it is no such sign that a vague parameter's does.
    clear = np.minimum(centre - space.lower, space.upper - centre) > 2 * sd
    smooth = (clear | _vague(likelihood) & likelihood.one_peak).all(1)[cell]
    # A rough curvature foretells the last step's gain less well.
    loose = np.where(np.isnan(_ROOTS), _LOOSE, _LOOSER) / (4 if likelihood.rough else 1)
    wanted, own = ends.ravel().clip(0.1), np.eye(count, dtype=bool)[index]
    targets = np.where(np.isnan(_ROOTS), wanted[:, None], _ROOTS)

    def add(go: Array, start: Array, tolerance: Values = _TIGHT) -> None:
        """A knot for each of these rows, with its parameter as it is at the `start`."""
        result = likelihood.climb(y[cell[go]], n[cell[go]], start, tolerance, own[go])
        moved = abs(result.points - origin[go])[own[go]]
        moved = np.where(moved > room[go] * (1 - 1e-12), room[go], moved)
        knots.add(go, result.points, result.loglik, moved, roots(go, *result[:2]))

    def seek(go: Array) -> None:
        """Each row goes through its targets at its own pace, so that none waits for another."""
        stage, tries = np.zeros((2, len(rows)), int)
        while True:
            unsure = go
            while len(unsure):
                at = knots.bracket(unsure, targets[unsure, step := stage[unsure]])
                miss = at.miss
                if (last := step == len(_ROOTS) - 1).any():
                    miss[last] = knots.error(at.take(last))
                over = (tries[unsure] == _TRIES[step]) | ~(at.near < room[unsure])
                unsure = unsure[(miss < _SLACK[step]) | over]
                stage[unsure], tries[unsure] = stage[unsure] + 1, 0
                unsure = unsure[stage[unsure] < len(_ROOTS)]
            if not len(go := go[stage[go] < len(_ROOTS)]):
                return
            at = knots.bracket(go, targets[go, stage[go]])
            # After two tries well inside, since interpolation can creep up on a root from one side.
            inside = knots.between(at, np.where(tries[go] > 1, 0.3, 0.01))
            outside = knots.beyond(at, along[go], pace[go], room[go], smooth[go])
            # On a bound the data may be next to impossible, and the way back takes dozens of steps.
            last = knots.points[go, at.inner]
            limits = (last + 0.9 * (bound - last) for bound in (space.lower, space.upper))
            outside = np.where(own[go], outside, outside.clip(*limits))
            tolerance = np.where(smooth[go], loose[stage[go]], _TIGHT)
            add(go, np.where(at.closed[:, None], inside, outside), tolerance)
            tries[go] += 1

    def leave_edge(go: Array) -> None:
        """Where a sharp edge is as sharp as can be, nothing slopes toward a blunter one, so a
        profile stays there. These rows try their first rejected knot again from a blunt start."""
        at = knots.bracket(go, wanted[go])
        last = knots.points[go, at.outer]
        start = np.where(own[go], last, likelihood.blunted(last, n[cell[go]]))
        at, start = at.take(stuck := at.closed & (start != last).any(1)), start[stuck]
        if not len(go := at.rows):
            return
        start = likelihood.feasible(start, y[cell[go]], n[cell[go]], own[go])
        found = likelihood.climb(y[cell[go]], n[cell[go]], start, _TIGHT, own[go])
        lower = (found.loglik > knots.loglik[go, at.outer]) & (roots(go, *found[:2]) < at.high)
        if len(go := go[lower]):
            knots.distance[go] = np.where(
                knots.root[go] < wanted[go, None], knots.distance[go], np.nan
            )
            add(go, found.points[lower])
            seek(go)

    seek(rows)
    if len(sharp := np.flatnonzero(likelihood.abrupt(centre, n)[cell])):
        leave_edge(sharp)
    # A profile can follow the lower of two ridges, or fall onto a plateau. Then a point past its
    # end is not rejected: a knot of another profile, or the estimate with this value alone moved.
    passed = knots.root < wanted[:, None] + _SLACK[-1]
    end = 1.02 * knots.bracket(rows, wanted + _SLACK[-1]).crossing + 1e-3 * pace
    alone = origin + own * (sign * np.minimum(1.02 * end, room))[:, None]
    alone = likelihood.feasible(space.confined(alone), y[cell], n[cell], own)
    drop = (peak[cell] - likelihood.loglik(alone, y[cell], n[cell])) / divisor[cell]
    kept = np.column_stack([passed, drop < wanted**2 / 2])[..., None]
    every = np.where(kept, np.hstack([knots.points, alone[:, None]]), origin[:, None])
    every = every.reshape(cells, -1, count)
    past = sign[:, None] * (every[cell, :, index] - origin[rows, index, None])
    if len(short := np.flatnonzero(past.max(1) > end)):
        knots.distance[short] = np.where(passed[short], knots.distance[short], np.nan)
        add(short, every[cell[short], past[short].argmax(1)])
        seek(short)

    met = Optima(
        knots.points.reshape(cells, -1, count),
        np.nan_to_num(knots.loglik, nan=-np.inf, neginf=-np.inf).reshape(cells, -1),
        np.ones(knots.loglik.shape, bool).reshape(cells, -1),
    )
    correlation = covariance / sd[..., None] / sd[:, None]
    copula = np.linalg.cholesky(
        (1 - 1e-6) * (correlation + correlation.swapaxes(1, 2)) / 2 + 1e-6 * np.eye(count)
    )
    distance, root = (part.reshape(cells, count, 2, -1) for part in knots.outward(room))
    return Profiles(centre, distance, root, copula, highest(met))


def _rivals(optima: Optima, least: Array) -> Optima:
    """The (N, K, ...) optima from the best down, less the columns in which none reaches `least`."""
    order = np.argsort(-optima.loglik, axis=1, kind="stable")
    count = (optima.loglik >= least[:, None]).sum(1).max(initial=1)
    rows = np.arange(len(order))[:, None]
    return Optima(*(part[rows, order[:, :count]] for part in optima))


def _vague(likelihood: Likelihood) -> Array:
    """The (P,) parameters whose intervals reach a bound even in a sound design."""
    return np.array([name in likelihood.model.vague for name in likelihood.space.names])


def lost_freedom(
    likelihood: Likelihood, centre: Array, n: Array, cell: Array, index: Array
) -> Callable[[Array, Array], Array]:
    """For rows that each profile the parameter at `index` of a `cell`, estimated at `centre`."""
    space = likelihood.space
    # The bounds on which a true value may well lie, and from which the estimate has come away.
    often = _vague(likelihood)
    away = often & (centre[cell] > space.lower) & (np.arange(len(often)) != index[:, None])
    floor, abrupt = np.where(away, space.lower, -np.inf), likelihood.abrupt(centre, n)[cell]

    def losses(points: Array, rows: Array) -> Array:
        """How many further degrees of freedom these rows' knots have lost. One goes with each
        parameter that is held on its floor (Susko, 2013), and one with a sharp edge, which the
        estimate had fitted to the fastest trial. Else 95% can be as little as 87%."""
        count, left = (points <= floor[rows]).sum(1), np.flatnonzero(abrupt[rows])
        if len(left):
            count[left] += ~likelihood.abrupt(points[left], n[cell[rows[left]]])
        return count

    return losses


def deviance_root(drop: Array, lost: Array) -> Array:
    """The normal score of each knot's deviance, with `lost` more degrees of freedom than one."""
    deviance = 2 * np.clip(drop, 0, 1e4)
    root = np.sqrt(deviance)
    if (held := (lost > 0) & (deviance < 100)).any():
        root[held] = -ndtri(chdtrc(1 + lost[held], deviance[held]) / 2)
    return root
