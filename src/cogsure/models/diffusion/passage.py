"""The full diffusion model's RTs: `first_passage`, averaged over the start and non-decision time.

The averages are by Gauss-Legendre quadrature. That over time is on a log scale, where the density
is a smooth bell, and begins where the density does.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.models.base.timed import SIGN, ByKind, Responses, by_trial
from cogsure.models.diffusion.undecided import SPREAD, undecided
from cogsure.models.diffusion.wiener import first_passage


class _Rule(NamedTuple):
    """How many nodes span the times and the starts."""

    times: int
    starts: int


# Most trials lie far from the density's onset, where few nodes are enough.
_RULES = (_Rule(4, 3), _Rule(6, 4), _Rule(12, 8))
# n nodes integrate exp(c·x) over a unit of x to 1 part in 10⁵ up to these c, for each rule's n.
_STEEPEST = np.array([[3.4, 1.6], [7.8, 3.4]])
_FINEST, _TAIL_NODES = _RULES[-1], 28
# The nodes in one call, so that its temporaries stay in cache.
_BLOCK = 12_000
# The density is taken to begin where it is this many factors of e below its later values.
_ONSET = 11.0
_NAMES = ("drift", "boundary", "ndt", "start", "drift_sd", "start_range", "ndt_range")

Slopes = dict[str, Array]


class _Process(NamedTuple):
    """Mirrored so that the bound in question is the lower one."""

    v: Array
    a: Array
    w: Array
    #: None where there is no such variability.
    sd: Array | None
    spread: Array | None

    def onset(self, later: Array | float) -> Array:
        """The time before which the density is nothing beside its size at a `later` one."""
        distance = self.a * (self.w if self.spread is None else self.w - self.spread / 2)
        fall = _ONSET + abs(self.v) * distance
        return 1 / (1 / later + 2 * fall / (distance * distance))


class _Average(NamedTuple):
    log: Array
    #: Each time node's share of the total, and that times the slope in log t.
    share: Array
    by_time: Array
    slopes: Slopes


def widest(start: Array, start_range: Array) -> Array:
    """The range of starts, cut back to lie between the bounds."""
    return np.minimum(start_range, 1.998 * np.minimum(start, 1 - start))


def log_density(trials: Responses, at: ByKind, wanted: Collection[str]) -> tuple[Array, Slopes]:
    every = {name: by_trial(at[name], trials.kind) for name in (*_in_use(at, wanted), SIGN)}
    every |= {"rt": trials.rt, "side": 1.0 - 2 * trials.response}
    out = np.empty((1 + len(wanted), *trials.rt.shape))
    ranged = "ndt_range" in every or "start_range" in every
    for rule, place, own in _by_rule(every) if ranged else _in_blocks(every):
        process = _mirrored(own, own[SIGN], own["side"])
        density, slopes = _density(own["rt"], process, own, rule, wanted)
        found = density, *_unmirrored(slopes, own, own[SIGN], own["side"], wanted)
        for row, values in zip(out.reshape(len(out), -1) if ranged else out, found, strict=True):
            row[place] = values
    if (never := ~(out[0] > -np.inf)).any():
        out[1:, never], out[0, never] = 0, -np.inf
    return out[0], dict(zip(wanted, out[1:], strict=True))


def survival(time: Array, at: ByKind, wanted: Collection[str]) -> tuple[Array, Slopes]:
    """The chance of an RT over `time`, and its slopes."""
    sets = np.zeros((len(time), 1))
    at = {name: at[name] + sets for name in (*_in_use(at, wanted), SIGN)}
    out, width = np.zeros((1 + len(wanted), *time.shape)), _width(at)
    first, process = time - at["ndt"] - width / 2, _mirrored(at, at[SIGN], 1)
    # Before the shortest non-decision time, every trial is still to come.
    out[0] = done = first + width <= 0
    if process.sd is None and process.spread is None:
        soonest = SPREAD * np.square(process.a)
        done = done | (late := first >= soonest)
        given = np.maximum(first, soonest), width, *process[:3]
        for rows in parallel.spans(len(time) * late.any(), max(_BLOCK // 4 // time.shape[1], 1)):
            chance, slopes = undecided(bool(wanted), *(own[rows] for own in given))
            found = chance, *_unmirrored(slopes, {}, at[SIGN][rows], 1, wanted)
            np.copyto(out[:, rows], found, where=late[rows])
    if not done.all():
        left = ~done
        flat = {name: np.broadcast_to(own, left.shape)[left] for name, own in at.items()}
        out[:, left] = _integrated(time[left], flat, wanted)
    return out[0], dict(zip(wanted, out[1:], strict=True))


def _integrated(time: Array, at: Mapping[str, Array], wanted: Collection[str]) -> Array:
    """For flat arrays, `survival` and then its slopes, from the densities past the `time`."""
    out = np.zeros((1 + len(wanted), len(time)))
    nodes = (_FINEST.times + _TAIL_NODES) * _FINEST.starts ** ("start_range" in at)
    for rows in parallel.spans(len(time), _BLOCK // nodes):
        own = {name: values[rows] for name, values in at.items()}
        for side in (1, -1):
            chance, slopes = _beyond(time[rows], _mirrored(own, own[SIGN], side), own, wanted)
            parts = [1, *_unmirrored(slopes, own, own[SIGN], side, wanted)]
            out[:, rows] += np.nan_to_num([chance * part for part in parts])
    return out


def _width(at: Mapping[str, Array]) -> Array:
    return np.maximum(at.get("ndt_range", 0 * at["ndt"]), 1e-6)


def _in_blocks(every: ByKind) -> Iterator[tuple[_Rule, Any, ByKind]]:
    """With nothing to average, a data set's own parameters need no copy for each trial."""
    count, length = every["rt"].shape
    for rows in parallel.spans(count, max(2 * _BLOCK // length, 1)):
        for columns in parallel.spans(length, 2 * _BLOCK):
            own = {k: v[rows, columns] if v.shape[1] > 1 else v[rows] for k, v in every.items()}
            yield _FINEST, (rows, columns), own


def _by_rule(every: ByKind) -> Iterator[tuple[_Rule, Any, ByKind]]:
    """Flat blocks of trials, each with the coarsest rule that suits how fast their density changes
    over the range of times and of starts."""
    at = {name: _flat(values, every["rt"].shape) for name, values in every.items()}
    rt, timed, spread = at["rt"], "ndt_range" in at, "start_range" in at
    a, v, half = at["boundary"], abs(at["drift"]), at.get("ndt_range", 0) / 2
    low, high = (np.maximum(rt - at["ndt"] + way * half, 1e-9) for way in (-1, 1))
    distance = a * (0.5 + at["side"] * (at["start"] - 0.5))
    rising, falling = distance * distance / (2 * low), (v * v + (np.pi / a) ** 2) * high / 2
    over_times = np.log(high / low) * (1 + np.maximum(rising, falling))
    over_starts = at.get("start_range", 0) * (a * np.maximum(distance / low, v) + np.pi)
    level = sum((over_times > most) | (over_starts > limit) for most, limit in _STEEPEST)
    for index, rule in enumerate(_RULES):
        rows = np.flatnonzero(level == index)
        size = _BLOCK // (rule.times**timed * rule.starts**spread)
        for place in (rows[span] for span in parallel.spans(len(rows), size)):
            yield rule, place, {name: values[place] for name, values in at.items()}


def _density(
    rt: Array, process: _Process, at: Mapping[str, Array], rule: _Rule, wanted: Collection[str]
) -> tuple[Array, Slopes]:
    centre = rt - at["ndt"]
    if "ndt_range" not in at:
        t = np.maximum(centre, 1e-12)
        found = _average(t[None], None, process, rule, wanted)
        slopes = found.slopes | ({"ndt": -found.by_time[0] / t} if wanted else {})
        return np.where(centre > 0, found.log, -np.inf), slopes
    width = np.maximum(at["ndt_range"], 1e-7)
    high = np.maximum(centre + width / 2, 1e-12)
    low = np.maximum(centre - width / 2, onset := process.onset(high))
    x, t, weight, span = _log_nodes(low, high, rule.times)
    found = _average(t, weight / width, process, rule, wanted)
    density = np.where(centre + width / 2 > 0, found.log, -np.inf)
    if not wanted:
        return density, {}
    # The slopes of the quadrature itself, so that they agree with its value.
    pull = found.by_time + found.share
    toward_high = x @ pull + 1 / span
    by_high, by_low = toward_high / high, (low > onset) * (pull.sum(0) - toward_high) / low
    own = {"ndt": -by_high - by_low, "ndt_range": (by_high - by_low) / 2 - 1 / width}
    return density, found.slopes | own


def _beyond(
    time: Array, process: _Process, at: Mapping[str, Array], wanted: Collection[str]
) -> tuple[Array, Slopes]:
    """For one bound, the chance of a passage with an RT over `time`, and its logarithm's slopes."""
    width = _width(at)
    first, onset = time - at["ndt"] - width / 2, process.onset(np.inf) * 0.7
    low, high = np.maximum(first, onset), np.maximum(first + width, onset)
    v, a = process.v, process.a
    # The tail falls at least this fast, and starts no later than a straight run across would end.
    pull = v * v if process.sd is None else v * v / (1 + 4 * np.square(process.sd * a))
    end = high + (20 + np.sqrt(pull) * a) / (np.square(np.pi / a) + pull) * 2
    _, ramp, weight, _ = _log_nodes(low, high, _FINEST.times)
    _, tail, rest, _ = _log_nodes(high, end, _TAIL_NODES)
    # The chance that the non-decision time takes a decision of this length past `time`.
    late = ((ramp - first) / width).clip(1e-12, 1)
    found = _average(
        np.vstack([ramp, tail]), np.vstack([weight * late, rest]), process, _FINEST, wanted
    )
    if not wanted:
        return np.exp(found.log), {}
    edge = found.share[: _FINEST.times] / (late * width)
    own = {"ndt": edge.sum(0), "ndt_range": (edge * (0.5 - late)).sum(0)}
    return np.exp(found.log), found.slopes | own


def _average(
    t: Array, weight: Array | None, process: _Process, rule: _Rule, wanted: Collection[str]
) -> _Average:
    """The weighted sum of the density over (nodes, trials) times, and its mean over the starts."""
    v, a, w, sd, spread = process
    s2 = None if sd is None else sd * sd
    if spread is not None:
        x, own = _nodes(rule.starts)
        w = w + spread * (x[:, None, None] - 0.5)
        weight = own[:, None, None] * (1 if weight is None else weight)
    factor, exponent, slopes = first_passage(t, v, a, w, s2, bool(wanted))
    if weight is None:
        log, share = np.log(factor[0]) + exponent[0], np.ones((1, 1))
    else:
        top = exponent.reshape(-1, len(v)).max(0)
        exponent -= top
        share = np.exp(np.maximum(exponent, -200, out=exponent), out=exponent)
        share *= factor
        share *= weight
        total = share.reshape(-1, len(v)).sum(0)
        log = np.log(total) + top
    if slopes is None:
        return _Average(log, share, share, {})
    by_drift, by_start, by_time, by_variance = slopes
    if weight is not None:
        share /= total
        by_time *= share

    def mean(values: Any) -> Array:
        if weight is None:
            return values[0]
        return np.einsum("ij,ij->j", share.reshape(-1, len(v)), values.reshape(-1, len(v)))

    found = {"drift": mean(by_drift)}
    if "start" in wanted or spread is not None:
        found["start"] = mean(by_start)
    if sd is not None:
        found["drift_sd"] = 2 * sd * mean(by_variance)
    if spread is not None:
        found["start_range"] = mean(by_start * (x[:, None, None] - 0.5))
        share, by_time = share.sum(0), by_time.sum(0)
    # To multiply a by some factor is to multiply v and s by it, and divide t by its square.
    scaling = v * found["drift"] - 2 * (by_time.sum(0) if len(t) > 1 else by_time[0]) - 2
    if sd is not None:
        scaling += sd * found["drift_sd"]
    return _Average(log, share, by_time, found | {"boundary": scaling / a})


def _mirrored(at: Mapping[str, Array], sign: Array, side: Array | int) -> _Process:
    """`side` is 1 for the lower bound and -1 for the upper."""
    spread = widest(at["start"], at["start_range"]) if "start_range" in at else None
    w = 0.5 + side * (at["start"] - 0.5)
    return _Process(side * sign * at["drift"], at["boundary"], w, at.get("drift_sd"), spread)


def _unmirrored(
    slopes: Slopes, at: Mapping[str, Array], sign: Array, side: Array | int, wanted: Collection[str]
) -> list[Array]:
    if not wanted:
        return []
    slopes["drift"] *= side * sign
    if "start" in slopes:
        slopes["start"] *= side
    if "start_range" in slopes:
        cut = widest(at["start"], at["start_range"]) < at["start_range"]
        slopes["start"] += cut * slopes["start_range"] * np.where(at["start"] < 0.5, 1.998, -1.998)
        slopes["start_range"] *= ~cut
    return [slopes[name] for name in wanted]


def _in_use(at: ByKind, wanted: Collection[str]) -> list[str]:
    """A variability that is 0 throughout costs nothing."""
    return [*_NAMES[:4], *(name for name in _NAMES[4:] if name in wanted or at[name].any())]


def _flat(values: Array, shape: tuple[int, ...]) -> Array:
    # On a few trials, several times as quick as broadcast_to.
    flat = np.empty(shape)
    flat[...] = values
    return flat.ravel()


def _log_nodes(low: Array, high: Array, count: int) -> tuple[Array, Array, Array, Array]:
    """Nodes from 0 to 1, their times and weights, and the log of the ends' ratio."""
    x, weight = _nodes(count)
    span = np.log(high / low)
    t = low * np.exp(x[:, None] * span)
    return x, t, t * (weight[:, None] * span), span


@cache
def _nodes(count: int) -> tuple[Array, Array]:
    x, weight = np.polynomial.legendre.leggauss(count)
    return (x + 1) / 2, weight / 2
