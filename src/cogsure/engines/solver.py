"""The one solver: damped Newton steps within bounds and in order, for many problems at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.engines.space import Space

MAX_ITERATIONS = 300
# A limit that a step presses on acts as a spring, this many times as stiff as the likelihood.
_STIFF = 1e6
# Two values may meet only from this near, since a response that was given may then be impossible.
_TOUCH = 1e-6
_HOPELESS = 1e40
_FINE = 1e-3
# On a plateau everything is within a standard error. So none counts as wider than this, in widths
# of the search box.
_WIDEST = 1 / 8


class Optima(NamedTuple):
    points: Array
    loglik: Array
    converged: Array

    def take(self, rows: Array) -> "Optima":
        return Optima(*(part[rows] for part in self))

    def put(self, rows: Array, other: "Optima") -> None:
        for whole, part in zip(self, other, strict=True):
            whole[rows] = part


def climb(
    evaluate: Callable[..., tuple[Array, Array, Array]],
    space: Space,
    data: Sequence[Array],
    start: Array,
    tolerance: Values,
    held: Array | None = None,
    steps: int = MAX_ITERATIONS,
    rough: bool = False,
    team: Array | None = None,
) -> Optima:
    """Maximise each row's log-likelihood from its start, leaving the (N, P) `held` as they are.

    `evaluate(points, *data)` gives it, with its gradient and curvature, for any rows of `data`.
    A row stops when a step would gain under its `tolerance` and hardly move: on a plateau that
    slopes up to a bound, the gain alone would stop it short. If the curvature is `rough`, then over
    short steps its corrections are kept, as in BFGS.

    Neighbouring rows with the same number in `team` climb the same function. One that is stepping
    onto the hill of a higher one is given up, with a log-likelihood of −∞.
    """
    points = space.confined(start, held)
    loglik, gradient, curvature = evaluate(points, *data)
    out = Optima(points.copy(), loglik.copy(), np.zeros(len(points), bool))
    rows: Array = np.arange(len(points))
    damping: Array = np.ones(len(points))
    tolerance = tolerance * damping
    # What lies on a bound decides a profile's degrees of freedom, so it must not stop short of one.
    fine = tolerance if held is None else np.minimum(tolerance, _FINE)
    held, stride = np.zeros(points.shape, bool) if held is None else held, np.sqrt(tolerance) / 5
    # Steps are measured in widths of the search box, so that one damping suits every parameter.
    width, area = space.width, np.outer(space.width, space.width)
    gradient, curvature = gradient * width, curvature * area
    mates = None if team is None else _mates(team)
    if order := space.order:
        unit = abs(order.slopes * width).max(1)
        slopes = np.vstack(
            [order.slopes * width / unit[:, None], np.eye(len(width)), -np.eye(len(width))]
        )

    for _ in range(steps):
        below, above = (space.lower - points) / width, (space.upper - points) / width
        stuck = held | _blocked(gradient, below, above)
        pull = np.sqrt(np.vecdot(gradient, np.where(stuck, 0, gradient)))
        low, high = _short(below), _short(above)
        if order:
            gaps = _short(order.gaps(points) / unit, _TOUCH)
            step = _ordered_step(curvature, gradient, held, low, high, damping * pull, gaps, slopes)
        else:
            step = newton_step(curvature, gradient, stuck, low, high, damping * pull)
        pressing = _any(((step == low) | (step == high)) & (step != 0))
        proposal = np.where(
            step == below, space.lower, np.where(step == above, space.upper, points + step * width)
        )
        proposal = space.confined(proposal, held)
        if order:
            step = (proposal - points) / width
        bend = np.vecdot(step, np.matvec(curvature, step))
        gain = np.vecdot(gradient, step) - bend / 2

        still = ~_any(~(abs(step) < stride[rows, None]))
        # So small a step needs no check, unless it lands on a bound, where a model may fail.
        safe = still & ~pressing & (abs(gain) < tolerance[rows])
        # A criterion would creep down its tail for hundreds of steps, and never reach the bound.
        done = safe | (abs(gain) < fine[rows]) & (still | bool(order))
        # No step, however short, has helped.
        stop = done | (damping > _HOPELESS)
        if mates is not None:
            joined = ~done & _joining(out, mates, rows, proposal, curvature, width)
            out.loglik[rows[joined]] = -np.inf
            stop |= joined
        if stop.any():
            out.points[rows[safe]] = proposal[safe]
            out.loglik[rows[safe]] += gain[safe]
            out.converged[rows[done]] = np.isfinite(loglik[done])
            if not len(go := np.flatnonzero(~stop)):
                break
            rows, damping, points, proposal, step, bend, pull = (
                part.take(go, 0) for part in (rows, damping, points, proposal, step, bend, pull)
            )
            loglik, gradient, curvature, held = (
                part.take(go, 0) for part in (loglik, gradient, curvature, held)
            )
            data = [part[go] for part in data]

        new_loglik, new_gradient, new_curvature = evaluate(proposal, *data)
        new_gradient *= width
        better = learned = new_loglik > loglik
        # After a failure, damp enough to halve the step.
        halving = bend / np.maximum(np.vecdot(step, step) * pull, 1e-300)
        damping = np.where(better, np.maximum(damping / 5, 1e-9), np.maximum(4 * damping, halving))
        new_curvature *= area
        if rough:
            np.copyto(new_curvature, curvature, where=(bend < 1)[:, None, None])
            learned = better | ((bend < 1) & np.isfinite(new_loglik))
        new_curvature = _secant(new_curvature, step, gradient - new_gradient)
        np.copyto(points, proposal, where=better[:, None])
        np.copyto(loglik, new_loglik, where=better)
        np.copyto(gradient, new_gradient, where=better[:, None])
        np.copyto(curvature, new_curvature, where=learned[:, None, None])
        out.points[rows], out.loglik[rows] = points, loglik
    return out


def _any(flags: Array) -> Array:
    """In each short row. A product is several times as fast as `any`."""
    return np.asarray(flags @ np.ones(flags.shape[1], bool))


def _mates(team: Array) -> Array:
    """(N, most): the rows of each row's team, padded with the last. Teams are in order."""
    first, last = team.searchsorted(team), team.searchsorted(team, "right") - 1
    return np.minimum(first[:, None] + np.arange((last - first).max() + 1), last[:, None])


def _joining(
    found: Optima, mates: Array, rows: Array, proposal: Array, curvature: Array, width: Array
) -> Array:
    """Which of these rows propose to land near a higher one of their `mates`.

    Near the highest is within two squared standard errors, or more for a row that comes from far
    below, where aim is poorer. Near another is within as many as that one is itself behind.
    """
    mates = mates[rows]
    gap = (found.points / width).take(mates, 0) - (proposal / width)[:, None]
    apart = np.vecdot(gap, gap @ (curvature + np.eye(len(width)) / _WIDEST**2))
    with np.errstate(invalid="ignore"):
        above = found.loglik[mates] - found.loglik[rows, None]
        behind = above.max(1, keepdims=True)
        near = np.where(above == behind, 2 + np.minimum(above, 6), np.minimum(behind - above, 6))
    higher = (above > 0) | (above == 0) & (mates < rows[:, None])
    return _any(higher & (apart < near))


def _blocked(gradient: Array, below: Array, above: Array) -> Array:
    return ((below == 0) & (gradient <= 0)) | ((above == 0) & (gradient >= 0))


def _short(distance: Array, near: float = 0.03) -> Array:
    """A far bound is approached before it is touched: on it, the curvature may be infinite."""
    return np.where(abs(distance) > near, 0.9 * distance, distance)


def newton_step(
    curvature: Array,
    gradient: Array,
    held: Array,
    below: Array,
    above: Array,
    damping: Values = 0,
) -> Array:
    """The (N, P) step within `below` and `above`: hold what first hits a limit, and solve again."""
    identity = np.eye(gradient.shape[1])
    matrix = curvature + identity * (1e-13 * curvature + np.reshape(damping, (-1, 1, 1)) + 1e-280)
    step = np.zeros(gradient.shape)
    fixed: Array = held | _blocked(gradient, below, above)
    rows, target = np.arange(len(step)), np.where(fixed, 0, gradient)
    while True:
        system = np.where(fixed[..., None], identity, matrix)
        solved = np.linalg.solve(system, target[..., None])[..., 0]
        # A fixed value is kept to the last digit, so that a step to a bound lands on it.
        solved = np.where(fixed, target, solved)
        limited = step[rows] = solved.clip(below, above)
        over = (limited != solved) & ~fixed & ~np.isnan(solved)
        if not (again := _any(over)).any():
            return step
        reach = np.where(over, limited / np.where(over, solved, 1), np.inf)
        first = reach.argmin(1)[:, None] == np.arange(len(identity))
        rows, matrix, below, above, fixed, target = (
            part[again]
            for part in (
                rows,
                matrix,
                below,
                above,
                fixed | first,
                np.where(first, limited, target),
            )
        )


def _ordered_step(
    curvature: Array,
    gradient: Array,
    held: Array,
    below: Array,
    above: Array,
    damping: Array,
    gaps: Array,
    slopes: Array,
) -> Array:
    """The step that also keeps `gaps` from going negative. `slopes` are those of the gaps, and
    then of the room below and above.

    Each limit that is pressed on gives a hair's breadth, and so shows whether it is still needed.
    """
    size, free = gradient.shape[1], ~held
    slack, step = np.hstack([gaps, -below, above]), np.zeros(gradient.shape)
    diagonal = curvature.diagonal(0, 1, 2)
    # One for all, since values that are tied pass on each other's pull.
    stiffness = _STIFF * ((diagonal + abs(gradient)).max(1) + damping)[:, None]
    extra = damping[:, None] + 1e-13 * diagonal + 1e-280
    springs = (slopes[:, None] * slopes[..., None]).reshape(len(slopes), -1)
    rows, pressed = np.arange(len(step)), slack <= 0
    for attempt in range(3 * len(slopes)):
        spring = stiffness * pressed
        system = (spring @ springs).reshape(curvature.shape) + curvature
        system *= free[:, None] & free[..., None]
        own = system.reshape(len(rows), -1)[:, :: size + 1]
        own += extra + 1e-15 * own + ~free
        target = (gradient - (spring * slack) @ slopes) * free
        step[rows] = solved = np.linalg.solve(system, target[..., None])[..., 0]
        left = slack + solved @ slopes.T
        wrong = np.where(pressed, left > 4e-15 * slack, left < 0)
        if not len(again := np.flatnonzero(wrong.any(1))):
            break
        # To change all at once is quick, but may go in circles. The first alone cannot (Murty).
        pressed ^= wrong if attempt < 4 else wrong & (wrong.cumsum(1) == 1)
        parts: tuple[Array, ...] = (
            rows,
            pressed,
            curvature,
            gradient,
            free,
            slack,
            stiffness,
            extra,
        )
        rows, pressed, curvature, gradient, free, slack, stiffness, extra = (
            p[again] for p in parts
        )
    return step.clip(below, above)


def _secant(curvature: Array, step: Array, change: Array) -> Array:
    """The information with the curvature that the last step met (one BFGS update).

    Scoring alone zigzags where observed and expected information differ, as in weak designs.
    """
    pushed = np.matvec(curvature, step)
    expected, met = np.vecdot(step, pushed), np.vecdot(step, change)
    use = (met > 0.1 * expected) & (met < 10 * expected) & (expected > 1e-100)
    pushed, change = (
        np.where(use[:, None], vector, 0) / np.sqrt(np.where(use, size, 1))[:, None]
        for vector, size in ((pushed, expected), (change, met))
    )
    return curvature - pushed[..., None] * pushed[:, None] + change[..., None] * change[:, None]
