"""RTs seen through a window: a deadline above, and perhaps a cut-off below.

The trials past a deadline are the tail that gives the variance, so they are put back before the
model is solved. Two things say how many there were:

- the *count* of trials with no response, which is precise but also holds any lapses of attention;
- the *reach* of the deadline: how many spreads it lies above the responses' location. That is
  right whatever else is missing, and needs no count, but is less precise.

Accuracy needs no such repair, since in these models it does not depend on RT.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.core.reprs import brief
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base import counts
from cogsure.models.base.ez import Law, Named
from cogsure.models.timing.measure import Measure
from cogsure.models.timing.tables import (
    MAX_SHARE,
    POSITIONS,
    ROWS,
    Standard,
    Table,
    row_of,
    standard,
)

SUMMARIES = (
    Quantity("deadline", "the time in seconds past which no RT was kept", lower=0),
    Quantity("slowest_rt", "the slowest RT in seconds, if the deadline is not known", lower=0),
    Quantity("n_missed", "the number of trials with no response in time", lower=0),
    Quantity("lapses", "0 if every missed trial was a slow one, or else 1", lower=0, upper=1),
    Quantity("min_rt", "the time in seconds under which no RT was kept", lower=0),
    Quantity("n_early", "the number of trials under min_rt that were no guesses", lower=0),
)

_MOSTLY_LATE = Flag(
    "most trials past the deadline",
    "Over half of the RT distribution is unseen, so the estimates rest on the model's shape.",
)
_PAST = Flag(
    "RTs past the deadline",
    "A typical RT is longer than the deadline. Check its unit, and that it leaves time to respond.",
    True,
)
_EARLY_ROUNDS = 3
# In standard errors: safely inside a 95% interval.
_LEEWAY = 1.5
# The late trials to assume where none shows: the median of Jeffreys' law for a count of 0.
_FEWEST_LATE = 0.23

#: A location and a spread.
_Extent: TypeAlias = tuple[Values, Values]


class _Seen(NamedTuple):
    """What is known of a cell's window. A cell with no deadline has a far one, and missed none."""

    #: The share of trials missed; NaN if their rows were removed.
    missed: Values
    #: Where it is unknown, the slowest RT stands in for it, and falls short by about `gap`.
    deadline: Values
    gap: Values
    #: Given that RT, the others are a sample cut off there. This is what leaving it out adds to
    #: the location, and multiplies the spread by.
    shift: Values
    ratio: Values


@dataclass(frozen=True)
class Timing:
    """From a `Measure` of the RTs that were seen to r² and ndt, and back."""

    measure: Measure

    __repr__ = brief

    @cached_property
    def summaries(self) -> tuple[Quantity, ...]:
        return (*self.measure.summaries, *SUMMARIES)

    def forward(self, strength: Values, area: Values, ndt: Values) -> dict[str, Values]:
        """The summaries that r·v, r² and ndt imply, with no deadline."""
        location, spread = self.measure.unit(strength)
        return self.measure.named(ndt + area * location, area * spread)

    def expect(self, like: Named, strength: Values, area: Values, ndt: Values) -> dict[str, Values]:
        """`n` and the RT summaries to expect, of as many trials as `like` with its deadline."""
        if not is_windowed(like):
            return {"n": like["n"], **self.forward(strength, area, ndt)}
        deadline = limit(like)
        missed, row = like.get("n_missed", np.nan), row_of(strength)
        mean, variance = self.measure.family.moments(strength)
        mean, sd = ndt + area * mean, area * np.sqrt(variance)
        late = self._standard.share_beyond(row, (deadline - mean) / sd).clip(0, MAX_SHARE)
        location, spread = self.measure.between(row, 0.0, late)
        total = like["n"] + np.nan_to_num(missed)
        # Lapses are no part of the model, so they stay as they were.
        missed = np.maximum(total * late, missed * like.get("lapses", 1))
        return {
            **self.measure.named(mean + sd * location, sd * spread),
            "n": total - np.nan_to_num(missed),
            "deadline": deadline,
            "slowest_rt": np.nan,
            "n_missed": missed,
            **({"n_early": 0} if "n_early" in like else {}),
        }

    def solve(self, n: Values, observed: Named, strength: Values) -> tuple[Values, Values]:
        """r² and ndt, from `n` RTs."""
        if not is_windowed(observed):
            return self._solve(strength, *self.measure.extent(observed))
        point, late, extent, seen = self._point(n, observed, strength)
        if (lenient := self._lenient(n, observed, strength, late, extent, seen)) is seen:
            return point
        return self._solve(strength, *self._whole(n, row_of(strength), *extent, lenient, 1)[:2])

    def law(self, n: Values, observed: Named, strength: Values, method: str) -> Law:
        """Its `draw(normal, strength draws, *constants)` gives draws of r² and ndt."""
        if not is_windowed(observed):
            whole = self.measure.law(n, observed, strength, method)

            def draw(normal: Array, strength: Array, *constants: Values) -> tuple[Array, Array]:
                return self._solve(strength, *whole.draw(normal, *constants))

            return Law(whole.dimensions, draw, whole.constants)

        (_, ndt), late, extent, seen = self._point(n, observed, strength)
        # An interval must hold whether or not there were lapses, so it never trusts the count.
        if method == "sampling":
            seen = self._lenient(n, observed, strength, late, extent, seen)
        part = self.measure.law(
            n, {**observed, **self.measure.named(*extent)}, strength, method, late
        )
        share, split = _share_law(observed["n"], seen.missed, method), 4 + len(part.constants)
        constants = [*seen[1:], *part.constants, *share.constants]

        def by_count(normal: Array, row: Values, *own: Values) -> _Extent:
            drawn = _Seen(share.draw(normal[2], *own[split:]), *own[:4])
            return self._by_count(row, part.draw(normal, *own[4:split]), drawn)

        def by_reach(normal: Array, row: Values, *own: Values) -> _Extent:
            return self._by_reach(row, part.draw(normal, *own[4:split]), _Seen(None, *own[:4]))[0]

        counted, mirror = not np.isnan(seen.missed).all(), np.zeros(3)
        if counted and method == "calibrated":
            mirror = _mirror(by_count, by_reach, [row_of(strength), *constants])

        def draw_within(normal: Array, strength: Array, *constants: Values) -> tuple[Array, Array]:
            mirror, own = constants[:3], (row_of(strength), *constants[3:])
            if not counted:
                return self._solve(strength, *by_reach(normal, *own))
            turned: Values = normal
            if method == "calibrated":
                along = sum(axis * score for axis, score in zip(mirror, normal, strict=True))
                turned = [score - axis * along for axis, score in zip(mirror, normal, strict=True)]
            routes = by_count(turned, *own), by_reach(normal, *own)
            return self._solve(strength, *_lesser(*routes)[0])

        if method != "calibrated" or not np.any(observed.get("n_early", 0) > 0):
            return Law(3, draw_within, (*mirror, *constants))

        def draw_early(normal: Array, strength: Array, error: Values, *rest: Values) -> _Extent:
            area, ndt = draw_within(normal[:3], strength, *rest)
            return area, ndt + error * normal[3]

        # What the early trials do to ndt is in proportion to their count, and has that error.
        moved = ndt - self._point(n, {**observed, "n_early": 0}, strength)[0][1]
        error = moved / np.maximum(observed["n_early"], 1) ** 0.5
        return Law(4, draw_early, (error, *mirror, *constants))

    def late_share(self, n: Values, observed: Named, strength: Values) -> Values:
        """The share of trials that the estimate puts past the deadline."""
        return self._point(n, observed, strength)[1]

    def reached(self, n: Values, observed: Named, strength: Values, stretch: Values) -> Values:
        """The share past the deadline by its reach alone, were that `stretch` times as great."""
        location, spread = self.measure.extent(observed)
        seen = self._seen(n, observed, row_of(strength))
        reach = (seen.deadline - location - seen.shift) / (spread * seen.ratio)
        return _tables(self.measure).position(row_of(strength), reach * stretch) ** 3

    def obstacles(self, observed: Named) -> Flags:
        if not is_windowed(observed):
            return {}
        deadline = limit(observed)
        location, spread = self.measure.extent(observed)
        return {_PAST: (deadline <= location) & (spread >= 1e-6)}

    def cautions(self, n: Values, observed: Named, strength: Values) -> Flags:
        if not is_windowed(observed):
            return {}
        return {_MOSTLY_LATE: (self.late_share(n, observed, strength) > 0.5)}

    def _solve(self, strength: Values, location: Values, spread: Values) -> tuple[Values, Values]:
        unit_location, unit_spread = self.measure.unit(strength)
        area = spread / unit_spread
        return area, location - area * unit_location

    def _point(
        self, n: Values, observed: Named, strength: Values
    ) -> tuple[tuple[Values, Values], Values, tuple[Values, Values], _Seen]:
        """r² and ndt; the share past the deadline; and the extent and window that they are from."""
        row, given = row_of(strength), self.measure.extent(observed)
        cut = np.nan_to_num(observed.get("n_early", 0))
        cut = cut / np.maximum(cut + observed["n"] + np.nan_to_num(observed.get("n_missed", 0)), 1)
        extent, seen = given, self._seen(n, observed, row)
        location, spread, late = self._whole(n, row, *extent, seen, observed.get("lapses", 1))
        early, missed = cut, seen.missed
        for _ in range(_EARLY_ROUNDS if np.any(cut > 0) else 0):
            (low, narrow), (full, wide) = (self.measure.between(row, e, late) for e in (early, 0.0))
            extent = given[0] + given[1] * (full - low) / narrow, given[1] * (wide / narrow)
            seen = seen._replace(missed=missed * (1 - early))
            location, spread, late = self._whole(n, row, *extent, seen, observed.get("lapses", 1))
            # No more are put back than the model can have there, with an SD two errors larger.
            centre, scale = self.measure.between(row, 0.0, 0.0)
            time = centre + (observed["min_rt"] - location) * scale / spread + 4 / n**0.5
            early = np.minimum(cut, 1 - self._standard.share_beyond(row, time))
        return self._solve(strength, location, spread), late, extent, seen

    def _lenient(
        self,
        n: Values,
        observed: Named,
        strength: Values,
        late: Values,
        extent: _Extent,
        seen: _Seen,
    ) -> _Seen:
        """Where the count is trusted, the reach still limits the estimate, from near the top of its
        own interval. Or else the estimate could lie outside the interval of the lesser."""
        trusted = (observed.get("lapses", 1) == 0) & ~np.isnan(seen.missed)
        if not np.any(trusted):
            return seen
        law = self.measure.law(n, self.measure.named(*extent), strength, "calibrated", late)
        normal = np.multiply.outer([-_LEEWAY, 0], np.ones((*np.shape(late), 1)))
        location, spread = law.draw(normal, *(np.asarray(c)[..., None] for c in law.constants))
        return seen._replace(
            shift=seen.shift + np.where(trusted, location[..., 0] - extent[0], 0),
            ratio=seen.ratio * np.where(trusted, spread[..., 0] / extent[1], 1),
        )

    def _seen(self, n: Values, observed: Named, row: Values) -> _Seen:
        location, spread = self.measure.extent(observed)
        deadline, slowest = (observed.get(name, np.nan) for name in ("deadline", "slowest_rt"))
        own = np.isnan(deadline) & ~np.isnan(slowest)
        deadline, missed = np.where(own, slowest, deadline), observed.get("n_missed", np.nan)
        unlimited = np.isnan(deadline)
        share = np.where(unlimited, 0, missed / (missed + observed["n"]))
        seen = _Seen(share, np.where(unlimited, location + 100 * spread, deadline), 0.0, 0.0, 1.0)
        if not np.any(own):
            return seen
        rest, rest_spread = self.measure.without(n, location, spread, deadline)
        # In an exponential tail, the gaps between RTs are its scale over the number still to come.
        whole = self._by_count(row, (location, spread), seen._replace(missed=np.nan_to_num(share)))
        scale = whole[1] / self.measure.between(row, 0.0, 0.0)[1]
        return seen._replace(
            gap=np.where(own, scale / (np.nan_to_num(missed) + 0.7), 0),
            shift=np.where(own, rest - location, 0),
            ratio=np.where(own, np.maximum(rest_spread / spread, 1e-3), 1),
        )

    def _whole(
        self, n: Values, row: Values, location: Values, spread: Values, seen: _Seen, lapses: Values
    ) -> tuple[Values, Values, Values]:
        """The location and spread of all trials, and the share of them past the deadline."""
        counted = self._by_count(row, (location, spread), seen)
        reached, position = self._by_reach(row, (location, spread), seen)
        # The reach counts the slowest response as late, and may put back even less than that.
        own = (seen.gap != 0) / n
        least = self._by_count(row, (location, spread), seen._replace(missed=_FEWEST_LATE * own))
        reached = _either((own > 0) & (reached[1] < least[1]), least, reached)
        extent, by_count = _lesser(counted, reached, lapses)
        late = np.maximum(position**3 - own, _FEWEST_LATE * own)
        return *extent, np.nan_to_num(np.where(by_count, np.minimum(seen.missed, MAX_SHARE), late))

    def _by_count(self, row: Values, extent: _Extent, seen: _Seen) -> _Extent:
        share = np.minimum(seen.missed, MAX_SHARE)
        return self.measure.filled(row, share, *extent, seen.deadline + seen.gap)

    def _by_reach(self, row: Values, extent: _Extent, seen: _Seen) -> tuple[_Extent, Values]:
        """All trials' extent, and the deadline's position."""
        location, spread, tables = (
            extent[0] + seen.shift,
            extent[1] * seen.ratio,
            _tables(self.measure),
        )
        position = tables.position(row, (seen.deadline - location) / spread)
        return tables.rescaled(row, position, location, spread), position

    @property
    def _standard(self) -> Standard:
        return standard(self.measure.family)


def _lesser(counted: _Extent, reached: _Extent, lapses: Values = 1) -> tuple[_Extent, Values]:
    """The extent to use, and whether it is the count's, which is NaN where there is no count.

    With lapses the count is an upper limit, so it is whichever of the two puts back less.
    """
    by_count = counted[1] <= reached[1] + (1 - lapses) * 1e30
    return _either(by_count, counted, reached), by_count


def _either(chosen: Values, first: _Extent, second: _Extent) -> _Extent:
    return np.where(chosen, first[0], second[0]), np.where(chosen, first[1], second[1])


def _mirror(
    first: Callable[..., _Extent], second: Callable[..., _Extent], constants: Sequence[Values]
) -> Array:
    """(3, *cells): the reflection of the normal draws that makes two laws' spreads rise together.

    The lesser of two such draws has, at each end of its interval, the lesser of the two ends. That
    interval covers exactly when the count holds no lapses and when it holds many, and a little more
    in between. The lesser of independent draws would cover too seldom.
    """
    probes = np.hstack([np.eye(3), -np.eye(3)])
    cells = [np.asarray(value)[..., None] for value in constants]
    directions = []
    for law in (first, second):
        spread = law(probes, *cells)[1]
        slope = spread[..., :3] - spread[..., 3:]
        directions.append(slope / (np.linalg.norm(slope, axis=-1, keepdims=True) + 1e-300))
    axis = np.nan_to_num(directions[0] - directions[1])
    return np.moveaxis(axis / np.sqrt(np.vecdot(axis, axis)[..., None] / 2 + 1e-300), -1, 0)


def is_windowed(observed: Named) -> bool:
    return "deadline" in observed or "slowest_rt" in observed


def limit(window: Named) -> Values:
    """The deadline, or the slowest RT in its place; NaN for a cell that has neither."""
    return np.fmin(window.get("deadline", np.nan), window.get("slowest_rt", np.nan))


def check_window(given: Named) -> None:
    """Raise if a limit comes without its counts, or a count without its limit."""
    if is_windowed(given) and "n" not in given:
        raise InputError("A deadline needs the number of trials too: use bootstrap, with n.")
    if "n_missed" in given and not is_windowed(given):
        raise InputError("n_missed needs a deadline, or slowest_rt where that is not known.")
    if "n_early" in given and not ("min_rt" in given and is_windowed(given)):
        raise InputError("n_early needs min_rt, and a deadline, which is NaN if there was none.")


class _Tables(NamedTuple):
    """For one `Measure`: from the reach to a position, and from there to all trials' extent."""

    by_reach: Table
    decay: float
    offset: Table
    gain: Table

    def position(self, row: Values, reach: Values) -> Values:
        return self.by_reach.at(row, np.exp(np.maximum(reach, 0) * -self.decay))

    def rescaled(
        self, row: Values, position: Values, location: Values, spread: Values
    ) -> tuple[Values, Values]:
        return location + spread * self.offset.at(row, position), spread * self.gain.at(
            row, position
        )


def rescaled(
    measure: Measure, row: Values, share: Values, location: Values, spread: Values
) -> tuple[Values, Values]:
    """All trials' extent, if this one is of all but the slowest `share` of them."""
    return _tables(measure).rescaled(row, np.cbrt(share), location + 0 * share, spread + 0 * share)


@lru_cache(maxsize=16)
def _tables(measure: Measure) -> _Tables:
    late = np.minimum(POSITIONS**3, MAX_SHARE)
    location, spread = measure.between(ROWS, 0.0, late)
    reach = (standard(measure.family).cut.at(ROWS, np.cbrt(late)) - location) / spread
    # In an exponential tail this makes the position proportional to its index.
    decay = float(spread[-1, 0]) / 3
    by_reach = Table.inverse(np.exp(-decay * reach))
    return _Tables(
        Table(np.minimum(by_reach.values, MAX_SHARE ** (1 / 3))),
        decay,
        Table((location[:, :1] - location) / spread),
        Table(spread[:, :1] / spread),
    )


def _share_law(n: Values, share: Values, method: str) -> Law:
    """The law of the share missed, from `n` responses."""
    missed = n * share / (1 - share)
    if method == "calibrated":
        return Law(1, _draw_share, counts.log_odds_law(missed, n))
    # A log-normal with the binomial's mean and variance.
    variance = np.log1p((1 - share) / np.maximum(missed, 0.05))
    return Law(1, _draw_observed_share, (share * np.exp(-variance / 2), np.sqrt(variance)))


def _draw_share(normal: Array, *constants: Values) -> Array:
    # The rare side of these log odds is so skewed that it would overflow single precision.
    odds = np.exp(np.clip(counts.draw_log_odds(normal, *constants), -40, 40))
    return odds / (1 + odds)


def _draw_observed_share(normal: Array, median: Values, spread: Values) -> Array:
    return median * np.exp(spread * normal)
