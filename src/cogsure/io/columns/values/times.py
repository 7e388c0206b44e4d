"""Response times: missing codes, signs and units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import pdtrc

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.fields import column_option

Unit = Literal["s", "ms"]
#: Presentation counts tenths of a millisecond.
Stated = Literal["s", "ms", "0.1ms"]
PER_SECOND = {"s": 1.0, "ms": 1000.0}
UNIT_NAMES = {"s": "seconds", "ms": "milliseconds"}
#: The medians that leave no doubt about the unit.
TYPICAL: dict[Unit, tuple[float, float]] = {"s": (0.02, 15.0), "ms": (100.0, 60_000.0)}
SENTINELS = (-1.0, -9.0, -99.0, -999.0, -9999.0, -99999.0)
#: What people type for no response where a number must be positive.
NO_RESPONSE_CODES = (99.0, 999.0, 9999.0, 99999.0)
#: In seconds; and the RT in milliseconds that few tasks' fastest responses exceed.
_SHORTEST_TRIAL, _SLOW_MS = 0.25, 1500
UNIT_OPTION = 'rt_unit="s" or "ms" (--rt-unit s or --rt-unit ms)'


@dataclass(frozen=True)
class Grouping:
    """Sets of rows, such as files or cells, that may each have been recorded in its own unit."""

    index: Array
    name: Callable[[int], str]
    #: A smaller group says nothing about its unit: it may hold just a lapse.
    least: int
    #: Whether a mismatch is an error even when the unit was stated.
    binding: bool


def _median(values: Array) -> float:
    return float(np.median(values)) if len(values) else np.nan


def looks_signed(times: Array, correct: Array | None) -> bool:
    """Whether the negative times look like errors marked by their sign, not like glitches."""
    negative = times < 0
    negative[negative] = ~np.isin(times[negative], SENTINELS)
    sizes = -times[negative]
    distinct = len(np.unique(sizes))
    # Responses just before the stimulus are much closer to zero than real ones.
    if distinct == 0 or _median(sizes) < 0.3 * _median(times[times > 0]):
        return False
    if correct is None:
        return distinct > 1
    errors = correct == 0
    if distinct > 1 and errors[negative].all() and len(sizes) > errors.sum() / 2:
        return True
    return distinct > 3 and len(sizes) > 0.02 * len(times)


def unsigned(times: Array) -> Array:
    """The sizes of signed times, NaN where missing."""
    coded = np.isin(times, SENTINELS)
    sizes = np.where(times == 0, np.nan, np.abs(times))
    real, counts = np.unique(sizes[~coded & ~np.isnan(sizes)], return_counts=True)
    for sentinel in np.unique(times[coded]):
        rows = times == sentinel
        # -1 s and -999 ms are also possible errors, but then no commoner than their neighbours.
        usual = len(real) and real[0] <= -sentinel <= min(real[-1], 5 * _median(real))
        if not usual or rows.sum() > 2 * counts.max():
            sizes[rows] = np.nan
    return sizes


def no_response_codes(times: Array) -> list[float]:
    """The codes among these times: values of nines that are far slower than any response, or far
    commoner than the times around them."""
    nines = np.isin(times, NO_RESPONSE_CODES)
    if not nines.any() or not len(real := times[~nines & (times > 0)]):
        return []
    found = []
    for code, count in zip(*np.unique(times[nines], return_counts=True), strict=True):
        near = real[abs(real - code) < code / 10]
        # How often a time repeats nearby, or else how many fall in one step of a whole number.
        repeats = len(near) / max(len(np.unique(near)), 1) - 1
        rate = max(repeats, (len(near) + 1) / (code / 5))
        common = count > 3 * rate and pdtrc(count - 1, rate) < 1e-3 < count - 1
        if common or code > max(2 * real.max(), 10 * _median(real)):
            found.append(float(code))
    return found


def refuse_clock(times: Array, stated: Unit | None, column: str) -> None:
    """Refuse times that count from the start of the session. RTs that were sorted rise too, but
    in steps that are short and uneven."""
    steps = np.diff(times := times[times > 0])
    if len(steps) < 20 or np.mean(steps > 0) < 0.9:
        return
    low, step, high = np.quantile(steps[steps > 0], [0.1, 0.5, 0.9])
    whole = not (times % 1 > 0).any()
    if stated == "s" or (not stated and _median(times) < TYPICAL["ms"][0]):
        clock = step >= _SHORTEST_TRIAL
    else:
        # After a few minutes, a clock in seconds is of the size of RTs in milliseconds.
        seconds = not (stated or whole) and 1.01 * low < high and low > 0.3 * step
        clock = step >= _SHORTEST_TRIAL * (1 if seconds else 1000)
    if clock:
        raise InputError(
            f"The times in {column} only ever rise, from {times[0]:g} to {times.max():g}, as a "
            "clock's do. Subtract each stimulus's onset, or name the column of response times "
            f"with {column_option('rt')}."
        )


def refuse_tenths(times: Array, column: str, groupings: Sequence[Grouping]) -> None:
    """Refuse supposed milliseconds that would be ordinary RTs in a unit ten times smaller."""
    fast, median = np.quantile(times[times > 0], [0.05, 0.5])
    if fast >= _SLOW_MS and median >= 2500:
        raise InputError(
            f"Nearly all times in {column} are above {fast:,.0f}. They may be tenths of a "
            'millisecond, as Presentation writes them: if so, give rt_unit="0.1ms" (--rt-unit '
            '0.1ms). If responses were truly so slow, give rt_unit="ms" (--rt-unit ms).'
        )
    for files in (one for one in groupings if one.binding):
        sizes = np.bincount(files.index, times > 0)
        slow = np.bincount(files.index, times > max(4 * median, _SLOW_MS))
        for odd in np.flatnonzero((slow > 0.95 * sizes) & (sizes >= 20))[:1].tolist():
            raise InputError(
                f"The units of {column} differ: {files.name(odd)} looks like tenths of a "
                "millisecond, the rest like milliseconds. Convert the times to one unit, or if "
                f"they are in one, state it with {UNIT_OPTION}."
            )


def settle_unit(
    times: Array,
    stated: Unit | None,
    column: str,
    groupings: Sequence[Grouping],
    where: Callable[[int], str],
) -> tuple[Unit, list[Note]]:
    """Return the unit of `times`, and any doubts about a `stated` one."""
    valid = times > 0
    median = _median(times[valid])
    if np.isnan(median):
        return stated or "s", []
    seen = next((unit for unit, (low, high) in TYPICAL.items() if low <= median <= high), None)
    unit = stated or seen
    if unit is None:
        raise InputError(
            f"The median of {column} is {median:g}, which is typical of neither seconds nor "
            f"milliseconds. State the unit with {UNIT_OPTION}."
        )
    doubts = []
    if seen and seen != unit:
        doubts.append(Read.ODD_MEDIAN.note(median=median, unit=UNIT_NAMES[seen]))
    main = seen or unit
    other: Unit = "ms" if main == "s" else "s"
    foreign = times >= TYPICAL["ms"][0] if main == "s" else valid & (times <= TYPICAL["s"][1])
    if not foreign.any():
        return unit, doubts

    def mixed(place: str, binding: bool) -> None:
        odd, rest = UNIT_NAMES[other], UNIT_NAMES[main]
        if binding or not stated:
            escape = "" if binding else f", or if they are in one, state it with {UNIT_OPTION}"
            raise InputError(
                f"The units of {column} differ: {place} looks like {odd}, the rest like {rest}. "
                f"Convert the times to one unit{escape}."
            )
        doubts.append(Read.ODD_TIMES.note(place=place, unit=odd, rest=rest))

    for grouping in groupings:
        sizes = np.bincount(grouping.index, valid)
        odd = (np.bincount(grouping.index, foreign) > sizes / 2) & (sizes >= grouping.least)
        if odd.any() and seen:
            mixed(grouping.name(int(odd.argmax())), grouping.binding)
            return unit, doubts
    if seen and (_thousands_points(times[valid]) or foreign.sum() > max(2, 0.1 * valid.sum())):
        row = int(foreign.argmax())
        mixed(f"{times[row]:g} ({where(row)})", binding=False)
    return unit, doubts


def _thousands_points(times: Array) -> bool:
    """Whether the times fit whole milliseconds with 1234 written as 1.234."""
    small = times < TYPICAL["ms"][0]
    whole = times % 1 == 0
    in_range = times.min() >= 1 and times.max() < 1000
    return bool(in_range and whole[~small].all() and not whole[small].all())


def check_spread(sd: Array, mean: Array, unit: Unit, where: Callable[[int], str]) -> None:
    """Refuse SDs that are out by a factor of 1,000 from their means, both in `unit`."""
    # An SD of response times is a fraction of their mean, not a thousandth or a hundredfold.
    odd = (sd > 0) & (mean > 0) & ((sd > 20 * mean) if unit == "s" else (sd < 0.003 * mean))
    if odd.any():
        row = int(odd.argmax())
        raise InputError(
            f"{where(row)}: the mean time is {mean[row]:g} {UNIT_NAMES[unit]} but its SD would be "
            f"{sd[row]:g}, so their units seem to differ. Give the mean and the SD or variance in "
            "the same unit."
        )
