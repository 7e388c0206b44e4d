"""A reader for each kind of column. A new kind is one more entry in `READERS`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Kind, Layout
from cogsure.core.errors import InputError
from cogsure.io.columns.angles import TURN, settle_period
from cogsure.io.columns.binary import read_binary, read_equal
from cogsure.io.columns.categories import read_category
from cogsure.io.columns.extras import read_deadlines
from cogsure.io.columns.match import Match
from cogsure.io.columns.times import (
    PER_SECOND,
    UNIT_NAMES,
    Grouping,
    Unit,
    check_spread,
    no_response_codes,
    settle_unit,
    unsigned,
)
from cogsure.io.sources.fields import MISSING_CODE, column_option
from cogsure.io.sources.table import Table


@dataclass(frozen=True)
class Context:
    """What a reader may need besides its own column."""

    table: Table
    layout: Layout
    matches: Sequence[Match]
    groupings: Sequence[Grouping]
    rt_unit: Unit | None
    signed_rt: bool | None
    coding: Mapping[str, object]
    #: The unit of each time header read so far.
    units: dict[str, Unit] = field(default_factory=dict)

    @property
    def time_header(self) -> str | None:
        """The layout's first time, which gives variances their unit and errors their sign."""
        return next((m.headers[0] for m in self.matches if m.column.kind == "time"), None)


#: The values, and phrases that say how they were read.
Reading = tuple[Array, list[str]]


def _number(match: Match, context: Context, source: int = 0) -> Reading:
    header = match.headers[source]
    numbers = context.table.numbers(header)
    values = numbers.values
    if (infinite := np.isinf(values)).any():
        row = int(infinite.argmax())
        raise InputError(
            f"{context.table.where(row)} has {values[row]} in column {header!r}, where a finite "
            "number is due. Correct it, or leave it empty if it is missing."
        )
    how = [f"column {header!r}"] + ["decimal commas"] * numbers.decimal_comma
    # A plain number, such as a gamble's outcome, can be -999.
    if match.column.kind != "number" and (coded := values == MISSING_CODE).any():
        values = np.where(coded, np.nan, values)
    return values, how


def _count(match: Match, context: Context) -> Reading:
    values, how = _number(match, context)
    # Checked here, since a sum of rows could hide it.
    if context.layout.rows == "counts":
        for row in np.flatnonzero((values < 0) | (values % 1 > 0))[:1].tolist():
            raise InputError(
                f"{context.table.where(row)} has {values[row]:g} in column {match.headers[0]!r}. "
                "Give a number of trials, whole and not negative: not a rate or a corrected count."
            )
    return values, how


def _proportion(match: Match, context: Context) -> Reading:
    values, how = _number(match, context)
    if match.rule == "ratio":
        total = _number(match, context, 1)[0]
        for row in np.flatnonzero((values % 1 > 0) | (values > total))[:1].tolist():
            raise InputError(
                f"{context.table.where(row)} has {values[row]:g} in column {match.headers[0]!r}. "
                f"Give a whole number of trials, at most {match.headers[1]!r}."
            )
        return values / np.where(total > 0, total, np.nan), [*how, f"out of {match.headers[1]!r}"]
    # Percentages cannot be told from counts of correct trials, so neither is rescaled.
    if (values > 2).sum() > np.isfinite(values).sum() / 2:
        row = int((values > 2).argmax())
        raise InputError(
            f"Column {match.headers[0]!r} looks like percentages or counts "
            f"({context.table.where(row)} has {values[row]:g}). Give {match.column.name!r} as "
            "proportions between 0 and 1."
        )
    return values, how


def _time(match: Match, context: Context) -> Reading:
    table, header = context.table, match.headers[0]
    values, how = _number(match, context)
    raw = table.numbers(header)
    notes = []
    if context.layout.rows == "trials":
        if context.signed_rt:
            values = unsigned(raw.values)
            notes.append("sign removed")
        elif (values <= 0).any():
            values = np.where(values > 0, values, np.nan)
        if np.isnan(values).all():
            raise InputError(
                f"Column {header!r} of {table.title} holds no times above zero. If another column "
                f"holds them, name it with {column_option(match.column.name)}."
            )
        if dropped := np.isnan(values).sum() - np.isnan(raw.values).sum():
            notes.append(f"{dropped:,} zero or negative taken as missing")
        for code in () if raw.durations else no_response_codes(values):
            notes.append(f"{(values == code).sum():,} coded {code:g} taken as no response")
            values = np.where(values == code, np.nan, values)
    unit: Unit = "s"
    if not raw.durations:
        column = f"column {header!r} of {table.title}"
        unit, doubts = settle_unit(values, context.rt_unit, column, context.groupings, table.where)
        notes += [f"although {doubt}" for doubt in doubts]
    context.units[header] = unit
    how.append("durations" if raw.durations else UNIT_NAMES[unit])
    if unit != "s" or raw.durations:
        how.append("converted to seconds")
    return values / PER_SECOND[unit], how + notes


def _time_variance(match: Match, context: Context) -> Reading:
    values, how = _number(match, context)
    if match.rule == "square":
        values = values * np.abs(values)  # An impossible negative SD stays impossible.
        how.append("squared")
    if context.table.numbers(match.headers[0]).durations:
        return values, how
    unit = context.rt_unit or "s"
    if mean := context.time_header:
        unit = context.units[mean]
        sd = np.sqrt(np.maximum(values, 0))
        check_spread(sd, context.table.numbers(mean).values, unit, context.table.where)
    how.append(f"{UNIT_NAMES[unit]} squared")
    if unit != "s":
        how.append("converted to seconds squared")
    return values / PER_SECOND[unit] ** 2, how


def _angle(match: Match, context: Context) -> Reading:
    read = [_number(match, context, source) for source in range(len(match.headers))]
    angles = {header: values for header, (values, _) in zip(match.headers, read, strict=True)}
    period = match.column.period
    turn, doubts = settle_period(context.table, angles, period, context.groupings)
    values, how = read[0]
    if match.rule == "difference":
        values = values - read[1][0]
        how = [f"{match.headers[0]!r} minus {match.headers[1]!r}", *how[1:]]
    if period is not None:
        how.append(f"period {period:g}")
    elif turn == TURN:
        how.append("radians")
    else:
        values = np.radians(values)
        how.append("degrees, converted to radians")
    return values, how + doubts


def _binary(match: Match, context: Context) -> Reading:
    table, role = context.table, match.column.name
    if match.rule == "sign":
        return _sign(role, context)
    if match.rule == "equal":
        values, how = read_equal(table, match.headers[0], match.headers[1], role)
        return values, [how]
    if match.rule == "error":
        values, how = read_binary(table, match.headers[0], match.column, 0)
        return values, [f"column {match.headers[0]!r}", how]
    times = None if context.signed_rt else context.time_header
    coding = context.coding.get(role)
    values, how = read_binary(table, match.headers[0], match.column, coding, times)
    phrases = [f"column {match.headers[0]!r}", how]
    if match.rule == "bound":
        phrases[1] += (
            f" (there is no {role!r} or stimulus column, so as in HDDM the response is the "
            "boundary reached, which is accuracy only if it was coded so)"
        )
    return values, phrases


def _category(match: Match, context: Context) -> Reading:
    header, coding = match.headers[0], context.coding.get(match.column.name)
    values, how = read_category(context.table, header, match.column, coding)
    return values, [f"column {header!r}", how]


def _sign(role: str, context: Context) -> Reading:
    header = context.time_header
    if header is None:
        raise InputError("signed_rt (--signed-rt) needs response times, and this model has none.")
    times = context.table.numbers(header).values
    values = np.where(np.isnan(unsigned(times)), np.nan, times > 0)
    if not (values == 0).any():
        raise InputError(
            f"Column {header!r} of {context.table.title} has no negative times, so its sign marks "
            "no errors. Leave out signed_rt=True (--signed-rt)."
        )
    return values, [f"the sign of {header!r}", f"negative = not {role}"]


@dataclass(frozen=True)
class Reader:
    """How to read one kind, and whether its headers are loaded as labels or as numbers."""

    read: Callable[[Match, Context], Reading]
    labels: bool = False


#: In reading order: a variance takes the unit of a time.
READERS: dict[Kind, Reader] = {
    "time": Reader(_time),
    "time_variance": Reader(_time_variance),
    "binary": Reader(_binary, labels=True),
    "category": Reader(_category, labels=True),
    "count": Reader(_count),
    "proportion": Reader(_proportion),
    "number": Reader(_number),
    "angle": Reader(_angle),
    "deadline": Reader(lambda match, context: read_deadlines(context.table, match.headers[0])),
}


def read_column(table: Table, header: str, column: Column, coding: object = None) -> Reading:
    """One column on its own, outside any layout."""
    match, layout = Match(column, "direct", (header,)), Layout("counts", (column,))
    context = Context(table, layout, [match], (), None, None, {column.name: coding})
    return READERS[column.kind].read(match, context)
