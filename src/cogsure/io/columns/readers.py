"""A reader for each kind of column. A new kind is one more entry in `READERS`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import SIDE, Kind
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read, about
from cogsure.io.columns.extras import read_side, read_timed_out, refuse_no_go
from cogsure.io.columns.match import siblings, signed_error
from cogsure.io.columns.request import Match, Piece, Plan, Rows
from cogsure.io.columns.values import times
from cogsure.io.columns.values.angles import TURN, settle_period
from cogsure.io.columns.values.binary import read_binary, read_equal
from cogsure.io.columns.values.categories import coding_note, read_category
from cogsure.io.columns.values.labels import WON, read_label
from cogsure.io.columns.values.non_targets import check_non_targets
from cogsure.io.columns.values.times import PER_SECOND, UNIT_NAMES, Grouping, Unit
from cogsure.io.sources.fields import MISSING_CODE, column_option, listing
from cogsure.io.sources.table import Table

#: The values, and notes on how they were read.
Reading = tuple[Array, list[Note]]


@dataclass(frozen=True)
class _Context:
    """What a reader may need besides its own column."""

    plan: Plan
    table: Table
    #: The rows that a note counts.
    own: int
    groupings: Sequence[Grouping]
    coding: Mapping[str, object]
    #: The unit of each time header read so far.
    units: dict[str, Unit] = field(default_factory=dict)

    @cached_property
    def turn(self) -> tuple[float, list[Note]]:
        """A full turn in the unit that all the angles share, and any doubts about them."""
        table, matches = self.table, [m for m in self.plan.matches if m.column.kind == "angle"]
        angles = {h: read_number(table, h)[0] for match in matches for h in match.headers}
        others = {m.headers[0]: angles[m.headers[0]] for m in matches if m.column.numbered}
        angles = {h: own for h, own in angles.items() if h not in others or np.isfinite(own).any()}
        turn, doubts = settle_period(table, angles, matches[0].column.period, self.groupings)
        return turn, doubts + (check_non_targets(table, others, self.own) if others else [])

    @property
    def tenths(self) -> bool:
        return self.plan.request.rt_unit == "0.1ms"

    @property
    def unit(self) -> Unit | None:
        """The stated one, once any tenths are divided by ten."""
        stated = self.plan.request.rt_unit
        return "ms" if stated == "0.1ms" else stated

    def unit_name(self, unit: Unit) -> str:
        return "tenths of a millisecond" if self.tenths else UNIT_NAMES[unit]

    @property
    def time_header(self) -> str | None:
        """The layout's first time, which gives variances their unit and errors their sign."""
        return next((m.headers[0] for m in self.plan.matches if m.column.kind == "time"), None)


def read_columns(plan: Plan, piece: Piece) -> Rows:
    """Each of the layout's columns, and then any extras."""
    table, layout = piece.table, plan.layout
    context = _Context(plan, table, piece.own, _groupings(plan, piece), _coding_by_role(plan))
    read = {
        match.column.name: reader(match, context)
        for kind, reader in READERS.items()
        for match in plan.matches
        if match.column.kind == kind
    }
    binary = next((read[c.name][0] for c in layout.columns if c.kind == "binary"), None)
    if plan.request.signed_rt is None and layout.rows == "trials" and binary is not None:
        header = context.time_header
        if header and times.looks_signed(table.numbers(header).values, binary):
            raise signed_error(table, header)
    correct = read["correct"][0] if "correct" in read else None
    if correct is not None and "rt" in read and not any(column.gaps for column in layout.columns):
        refuse_no_go(table, plan.matches, read["rt"][0], correct)
    for match in plan.matches:
        if match.column.kind == "timed_out":
            rt, how = read["rt"]
            if (marked := read_timed_out(table, match, correct) & ~np.isnan(rt)).any():
                note = Read.TIMED_OUT.note(marked[: piece.own].sum())
                read["rt"] = np.where(marked, np.nan, rt), [*how, note]
        elif match.column.kind == "side" and correct is not None:
            missed = np.isnan(read["rt"][0])
            sides, how = read_side(table, match, correct, missed, context.coding.get(SIDE))
            read[SIDE] = sides, how if any(column.sided for column in layout.columns) else []
    read = {column.name: read[column.name] for column in layout.columns} | read
    notes = [note for role, (_, how) in read.items() for note in about(role, how)]
    values = {role: values for role, (values, _) in read.items()}
    headers = [header for match in plan.matches for header in match.headers]
    return Rows(values, piece.cell, notes, layout.rows, headers=headers)


def headers_of(matches: Sequence[Match]) -> tuple[list[str], list[str]]:
    """The headers to load as numbers, and those to load as labels."""
    labelled = ("binary", "category", "label", "timed_out", "side")
    return (
        [h for m in matches if m.column.kind not in labelled for h in m.headers],
        [*dict.fromkeys(h for m in matches if m.column.kind in labelled for h in m.headers)],
    )


def _coding_by_role(plan: Plan) -> dict[str, object]:
    """Accept a coding under the role's name or its header, and refuse one that nothing uses."""
    coding, matches = plan.request.coding, plan.matches
    roles = {
        name: match.column.name
        for match in matches
        if match.column.kind in ("binary", "category", "payoff")
        and match.rule in ("direct", "bound")
        for name in (match.column.name, *match.headers)
    }
    # For a model with a start point, the coding of the response says which is the upper bound.
    for match in matches if any(column.sided for column in plan.layout.columns) else ():
        if match.rule == "bound":
            roles["response"] = match.column.name
        elif match.column.kind == "side":
            roles |= dict.fromkeys(("response", *match.headers), SIDE)
    for name in coding.keys() - roles.keys():
        takers = f"it applies to {listing(roles)}" if roles else "no column is read that way here"
        raise InputError(f"coding (--coding) names {name!r}, but {takers}.")
    return {roles[name]: value for name, value in coding.items()}


def _groupings(plan: Plan, piece: Piece) -> list[Grouping]:
    """The sets of rows that may each have been recorded in its own unit."""
    table, keys = piece.table, piece.keys
    if plan.layout.rows != "trials":
        return [Grouping(np.arange(len(piece.cell)), table.where, least=1, binding=False)]

    def cell_name(i: int) -> str:
        return "the cell " + ", ".join(f"{name}={keys[name][i]}" for name in keys)

    def grouping(index: Array, name: Callable[[int], str], binding: bool) -> Grouping:
        # The sample is one group, since a few of a cell's rows say nothing of it.
        rest = int(index.max()) + 1
        index = np.append(index[: piece.own], np.full(len(index) - piece.own, rest))
        return Grouping(index, lambda i: name(i) if i < rest else "much of the data", 2, binding)

    found = []
    if len(table.paths) > 1:
        found.append(grouping(table.part_of_rows(), lambda i: str(table.paths[i]), binding=True))
    if len(keys) > 1:
        found.append(grouping(piece.cell, cell_name, binding=False))
    return found


def read_number(table: Table, header: str, *, coded: bool = True) -> Reading:
    """`coded` says that -999 means missing. A plain number, such as a loss, can be -999."""
    numbers = table.numbers(header)
    values = numbers.values
    if (infinite := np.isinf(values)).any():
        row = int(infinite.argmax())
        raise InputError(
            f"{table.where(row)} has {values[row]} in column {header!r}, where a finite "
            "number is due. Correct it, or leave it empty if it is missing."
        )
    if coded and (missing := values == MISSING_CODE).any():
        values = np.where(missing, np.nan, values)
    commas = [Read.DECIMAL_COMMAS.note()] * numbers.decimal_comma
    return values, [Read.COLUMN.note(header=header), *commas]


def read_amount(table: Table, header: str) -> Reading:
    """Among other large losses, -999 is a number like any other. Elsewhere it means missing."""
    values, how = read_number(table, header, coded=False)
    coded = values == MISSING_CODE
    if coded.any() and not (values[~coded] < MISSING_CODE / 2).any():
        values = np.where(coded, np.nan, values)
        how.append(coding_note([([MISSING_CODE], "missing")]))
    return values, how


def read_count(table: Table, header: str) -> Reading:
    """Counts that will be added up are checked here, since a sum could hide a fault."""
    values, how = read_number(table, header)
    for row in np.flatnonzero((values < 0) | (values % 1 > 0))[:1].tolist():
        raise InputError(
            f"{table.where(row)} has {values[row]:g} in column {header!r}. "
            "Give a number of trials, whole and not negative: not a rate or a corrected count."
        )
    return values, how


def _number(match: Match, context: _Context, source: int = 0) -> Reading:
    return read_number(context.table, match.headers[source], coded=match.column.kind != "number")


def _count(match: Match, context: _Context) -> Reading:
    read = read_count if context.plan.layout.rows == "counts" else read_number
    return read(context.table, match.headers[0])


def _unit(name: str, *, squared: bool = False) -> Note:
    return Read.UNIT.note(unit=name, squared=squared)


def _proportion(match: Match, context: _Context) -> Reading:
    values, how = _number(match, context)
    if match.rule == "ratio":
        total = _number(match, context, 1)[0]
        for row in np.flatnonzero((values % 1 > 0) | (values > total))[:1].tolist():
            raise InputError(
                f"{context.table.where(row)} has {values[row]:g} in column {match.headers[0]!r}. "
                f"Give a whole number of trials, at most {match.headers[1]!r}."
            )
        how.append(Read.OUT_OF.note(header=match.headers[1]))
        return values / np.where(total > 0, total, np.nan), how
    # Percentages cannot be told from counts of correct trials, so neither is rescaled.
    if not context.plan.request.percent and (values > 2).sum() > np.isfinite(values).sum() / 2:
        row = int((values > 2).argmax())
        raise InputError(
            f"Column {match.headers[0]!r} looks like percentages or counts "
            f"({context.table.where(row)} has {values[row]:g}). Give {match.column.name!r} as "
            "proportions between 0 and 1."
        )
    return values, how


def _time(match: Match, context: _Context) -> Reading:
    table, header = context.table, match.headers[0]
    values, how = _number(match, context)
    raw = table.numbers(header)
    notes, trials = [], context.plan.layout.rows == "trials"
    if trials:
        if context.plan.request.signed_rt:
            values = times.unsigned(raw.values)
            notes.append(Read.SIGN_REMOVED.note())
        elif (values <= 0).any():
            values = np.where(values > 0, values, np.nan)
        if np.isnan(values).all():
            raise InputError(
                f"Column {header!r} of {table.title} holds no times above zero. If another column "
                f"holds them, name it with {column_option(match.column.name)}."
            )
        if (dropped := np.isnan(values) & ~np.isnan(raw.values)).any():
            notes.append(Read.NOT_POSITIVE.note(dropped[: context.own].sum()))
        for code in () if raw.durations else times.no_response_codes(values):
            notes.append(Read.NO_RESPONSE.note((values[: context.own] == code).sum(), code=code))
            values = np.where(values == code, np.nan, values)
    unit: Unit = "s"
    if not raw.durations:
        column, stated = f"column {header!r} of {table.title}", context.unit
        values = values / 10 if context.tenths else values
        if trials:
            times.refuse_clock(values[: context.own], stated, column)
        unit, doubts = times.settle_unit(values, stated, column, context.groupings, table.where)
        if trials and unit == "ms" and not stated:
            times.refuse_tenths(values, column, context.groupings)
        notes += doubts
    context.units[header] = unit
    how.append(_unit("durations" if raw.durations else context.unit_name(unit)))
    loops = [name.removesuffix(f".{header}") for name in table.names if name.endswith(f".{header}")]
    if len(loops) > 1 and siblings(header, "correct"):
        notes.append(Read.LOOPS.note(loops=tuple(loops)))
    return values / PER_SECOND[unit], how + notes


def _time_variance(match: Match, context: _Context) -> Reading:
    values, how = _number(match, context)
    if match.rule == "square":
        values = values * np.abs(values)  # An impossible negative SD stays impossible.
        how.append(Read.SQUARED.note())
    if context.table.numbers(match.headers[0]).durations:
        return values, how
    unit = context.unit or "s"
    if mean := context.time_header:
        unit = context.units[mean]
        sd = np.sqrt(np.maximum(values, 0))
        times.check_spread(sd, context.table.numbers(mean).values, unit, context.table.where)
    per_second = PER_SECOND[unit] * (10 if context.tenths else 1)
    return values / per_second**2, [*how, _unit(context.unit_name(unit), squared=True)]


def _angle(match: Match, context: _Context) -> Reading:
    read = [_number(match, context, source) for source in range(len(match.headers))]
    period, (turn, doubts) = match.column.period, context.turn
    first = next(one for one in context.plan.matches if one.column.kind == "angle")
    values, how = read[0]
    if match.rule == "difference":
        values = values - read[1][0]
        how = [Read.DIFFERENCE.note(headers=match.headers), *how[1:]]
    if period is not None:
        how.append(Read.PERIOD.note(period=period))
    elif turn == TURN:
        how.append(_unit("radians"))
    else:
        values = np.radians(values)
        how.append(_unit("degrees"))
    return values, how + doubts * (match is first)


def _binary(match: Match, context: _Context) -> Reading:
    table, role = context.table, match.column.name
    if match.rule == "sign":
        return _sign(context)
    if match.rule == "equal":
        values, how = read_equal(table, match.headers[0], match.headers[1], role, context.own)
        return values, [how]
    if match.rule == "error":
        values, how = read_binary(table, match.headers[0], match.column, 0)
    else:
        time = None if context.plan.request.signed_rt else context.time_header
        coding = context.coding.get(role, match.coding)
        values, how = read_binary(table, match.headers[0], match.column, coding, time)
    meanings, bound = how["meanings"], match.rule == "bound"
    if bound and match.column.sided:
        words = {role: "upper bound", f"not {role}": "lower bound"}
        meanings = tuple((labels, words.get(word, word)) for labels, word in meanings)
    how = replace(how, values={"meanings": meanings, "bound": bound})
    return values, [Read.COLUMN.note(header=match.headers[0]), how]


def _category(match: Match, context: _Context) -> Reading:
    header, coding = match.headers[0], context.coding.get(match.column.name)
    values, how = read_category(context.table, header, match.column, coding)
    return values, [Read.COLUMN.note(header=header), how]


def _label(match: Match, context: _Context) -> Reading:
    header = match.headers[0]
    values, how = read_label(context.table, header, match.column, context.own)
    return values, [Read.COLUMN.note(header=header), how]


def _payoff(match: Match, context: _Context) -> Reading:
    table, header, coding = context.table, match.headers[0], context.coding.get(match.column.name)
    if coding is None and not table.is_text(header):
        return read_amount(table, header)
    values, how = read_binary(table, header, WON, coding)
    return values, [Read.COLUMN.note(header=header), how]


def _sign(context: _Context) -> Reading:
    header = context.time_header
    if header is None:
        raise InputError("signed_rt (--signed-rt) needs response times, and this model has none.")
    signed = context.table.numbers(header).values
    values = np.where(np.isnan(times.unsigned(signed)), np.nan, signed > 0)
    if not (values == 0).any():
        raise InputError(
            f"Column {header!r} of {context.table.title} has no negative times, so its sign marks "
            "no errors. Leave out signed_rt=True (--signed-rt)."
        )
    return values, [Read.SIGN.note(header=header)]


def _deadline(match: Match, context: _Context) -> Reading:
    """In seconds, and NaN where there was none."""
    table, header = context.table, match.headers[0]
    numbers = table.numbers(header)
    values = np.where((numbers.values > 0) & (numbers.values < np.inf), numbers.values, np.nan)
    # No deadline is 100 seconds, and none is under 100 milliseconds.
    long = (values >= 100) & (not numbers.durations)
    if long.any() and (values < 100).any():
        raise InputError(
            f"Column {header!r} of {table.title} has deadlines of {np.nanmin(values):g} and "
            f"{np.nanmax(values):g}. Give them all in seconds or all in milliseconds."
        )
    how = [Read.COLUMN.note(header=header)]
    if not long.any():
        return values, how
    return values / (10_000 if context.tenths else 1000), [*how, _unit(context.unit_name("ms"))]


#: In reading order: a variance takes the unit of a time.
READERS: dict[Kind, Callable[[Match, _Context], Reading]] = {
    "time": _time,
    "time_variance": _time_variance,
    "binary": _binary,
    "category": _category,
    "label": _label,
    "payoff": _payoff,
    "count": _count,
    "proportion": _proportion,
    "number": _number,
    "angle": _angle,
    "deadline": _deadline,
}
