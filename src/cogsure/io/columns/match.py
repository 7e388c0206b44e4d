"""Which layout a table has, and which header plays each role in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cogsure.core.columns import Column, Layout
from cogsure.core.errors import InputError
from cogsure.io.columns.binary import has_values, is_flag, names_bounds
from cogsure.io.columns.components import siblings, trial_times
from cogsure.io.columns.times import looks_signed
from cogsure.io.sources.fields import column_option, listing
from cogsure.io.sources.table import Table

#: Headers for the right answer, which is a better match for a response than the stimulus is.
ANSWERS = {"stimulus": ("corrAns", "correctAns", "correct_answer", "correct_response")}


@dataclass(frozen=True)
class Match:
    """Where one column of a layout comes from.

    Besides the rules of `Derived`, "direct" reads a header, "bound" takes a response that is
    already 0 or 1, "sign" takes the sign of the times, and "error" reads a column of errors.
    """

    column: Column
    rule: Literal["direct", "equal", "square", "ratio", "difference", "bound", "sign", "error"]
    headers: tuple[str, ...] = ()


def _roles(layout: Layout) -> list[str]:
    derived = (column.derived.sources for column in layout.columns if column.derived)
    return [column.name for column in layout.columns] + [r for roles in derived for r in roles]


def match_layout(
    table: Table, layouts: Sequence[Layout], columns: Mapping[str, str], signed: bool | None
) -> tuple[Layout, list[Match]]:
    """The first layout that has every role in `columns` and whose columns are all there."""
    known = dict.fromkeys(role for layout in layouts for role in _roles(layout))
    named = {}
    for role, name in columns.items():
        if role not in known:
            raise InputError(
                f"columns (--column) names the role {role!r}, but the roles are "
                f"{listing(known, 30)}. The role comes first, then the header."
            )
        if (header := table.find(name)) is None:
            raise table.absent(name, f"Name the column for {role!r} with {column_option(role)}.")
        named[role] = header
    eligible = [layout for layout in layouts if set(named) <= set(_roles(layout))]
    if not eligible:
        forms = "; ".join(f"{layout.rows} have {listing(_roles(layout))}" for layout in layouts)
        raise InputError(f"columns (--column) mixes the roles of different tables: {forms}.")
    attempts = []
    for layout in eligible:
        by_sign = bool(signed) and layout.rows == "trials"
        matches: list[Match] = []
        for column in layout.columns:
            time = next((m.headers[0] for m in matches if m.column.kind == "time"), None)
            if match := _match(table, column, named, by_sign, time):
                matches.append(match)
        if len(matches) == len(layout.columns):
            return layout, matches
        attempts.append((layout, matches))
    layout, matches = max(attempts, key=lambda pair: len(pair[1]) / len(pair[0].columns))
    raise _lacking(table, layout, matches, named, signed)


def _match(
    table: Table, column: Column, named: Mapping[str, str], signed: bool, time: str | None
) -> Match | None:
    """`time` is the header of the layout's times, whose component may hold this column too."""

    def header(role: str, aliases: Sequence[str] = ()) -> str | None:
        if role in named:
            return named[role]
        scored = (*siblings(time, role), *ANSWERS.get(role, ())) if column.kind == "binary" else ()
        names = map(table.find, (*scored, role, *aliases))
        # A header given to one role is not also taken for another.
        found = [name for name in dict.fromkeys(names) if name and name not in named.values()]
        if len(found) > 1 and column.kind == "binary":
            # OpenSesame logs its own `correct` as "undefined" when a script does the scoring.
            return next((name for name in found if has_values(table.labels(name))), found[0])
        return found[0] if found else None

    derived = column.derived
    if column.name in named or not (derived and any(role in named for role in derived.sources)):
        if signed and column.kind == "binary" and column.name not in named:
            return Match(column, "sign")
        if direct := header(column.name, column.aliases):
            return Match(column, "direct", (direct,))
    if column.name == "rt" and (recorded := trial_times(table)):
        return Match(column, "direct", (recorded,))
    if derived is None:
        return None
    sources = [header(role) for role in derived.sources]
    if all(sources):
        return Match(column, derived.rule, tuple(filter(None, sources)))
    if column.name == "correct" and (errors := header("error")) and is_flag(table.labels(errors)):
        return Match(column, "error", (errors,))
    if derived.rule == "equal" and sources[0] and names_bounds(table.labels(sources[0])):
        return Match(column, "bound", (sources[0],))
    return None


def signed_error(table: Table, header: str) -> InputError:
    """The error for negative times whose meaning only the user knows."""
    times = table.numbers(header).values
    row = int((times < 0).argmax())
    return InputError(
        f"Column {header!r} has {(times < 0).sum():,} negative times, such as {times[row]:g} "
        f"({table.where(row)}). If the sign marks errors, pass signed_rt=True (--signed-rt); "
        "to treat them as missing, signed_rt=False (--no-signed-rt)."
    )


def _lacking(
    table: Table,
    layout: Layout,
    matches: Sequence[Match],
    named: Mapping[str, str],
    signed: bool | None,
) -> InputError:
    found = {match.column for match in matches}
    column = next(column for column in layout.columns if column not in found)
    sources = column.derived.sources if column.derived else ()
    if any(role in named for role in sources):
        role = next(role for role in sources if role not in named)
        return table.absent(role, f"Name it with {column_option(role)}.")
    if column.kind == "binary" and signed is None:
        for match in matches:
            header = match.headers[0]
            if match.column.kind == "time" and looks_signed(table.numbers(header).values, None):
                return signed_error(table, header)
    advice = f"Name it with {column_option(column.name)}"
    if sources:
        advice += f", or name {' and '.join(map(repr, sources))} in the same way"
    return table.absent(column.name, advice + ".")
