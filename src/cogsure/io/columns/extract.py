"""From any source to the arrays that a model asks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.columns import SIDE, Layout, Stimuli
from cogsure.core.errors import InputError, require_choice
from cogsure.io.columns.counts import pool
from cogsure.io.columns.extras import match_extras, read_side, read_timed_out
from cogsure.io.columns.kinds import READERS, Context, Reading
from cogsure.io.columns.match import Match, match_layout, signed_error
from cogsure.io.columns.times import Grouping, Unit, looks_signed
from cogsure.io.sources.cells import key_headers, lookalikes, read_cells
from cogsure.io.sources.fields import listing
from cogsure.io.sources.table import Table, read_table


@dataclass(frozen=True)
class Extracted:
    """A model's columns, each row's cell, and an account of how they were read."""

    layout: Layout
    #: Floats of shape (rows,) by column name, NaN where missing; times are in seconds.
    #: An array may be a view of the caller's data, so it must not be written to.
    values: dict[str, Array]
    #: For each row, an index into `keys`. Rows of counts are summed, leaving one a cell.
    cell: Array
    #: A row a cell with the `by` columns, sorted; a missing key is a cell of its own.
    keys: pd.DataFrame
    reading: tuple[str, ...]
    paths: tuple[Path, ...]
    #: Where a row is in the source, such as "trials.csv, line 12".
    where: Callable[[int], str]
    stimuli: Stimuli = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    """How the user asked for a table to be read; see `extract`."""

    by: Sequence[str]
    columns: Mapping[str, str]
    coding: Mapping[str, object]
    rt_unit: Unit | None
    signed_rt: bool | None
    #: The column of deadlines, if any.
    deadline: str | None = None

    def __post_init__(self) -> None:
        require_choice("rt_unit (--rt-unit)", self.rt_unit, ("s", "ms", None))

    def match(self, table: Table, layouts: Sequence[Layout]) -> tuple[Layout, list[Match]]:
        layout, matches = match_layout(table, layouts, self.columns, self.signed_rt)
        return layout, [*matches, *match_extras(table, layout, matches, self.deadline)]

    def read(
        self, table: Table, layout: Layout, matches: Sequence[Match], groups: Sequence[Grouping]
    ) -> dict[str, Reading]:
        """Each of the layout's columns and then any extras, and how it was read."""
        coding = _coding_by_role(self.coding, matches)
        context = Context(table, layout, matches, groups, self.rt_unit, self.signed_rt, coding)
        read = {
            match.column.name: reader.read(match, context)
            for kind, reader in READERS.items()
            for match in matches
            if match.column.kind == kind
        }
        if self.signed_rt is None and layout.rows == "trials":
            _refuse_signed(context, {name: values for name, (values, _) in read.items()})
        correct = read["correct"][0] if "correct" in read else None
        for match in matches:
            if match.column.kind == "timed_out":
                rt, how = read["rt"]
                marked = read_timed_out(table, match, correct) & ~np.isnan(rt)
                if marked.any():
                    how = [*how, f"{marked.sum():,} marked as time-outs taken as no response"]
                    read["rt"] = np.where(marked, np.nan, rt), how
            elif match.column.kind == "side" and correct is not None:
                read[SIDE] = read_side(table, match, correct), []
        return {column.name: read[column.name] for column in layout.columns} | read


def headers_of(matches: Sequence[Match]) -> tuple[list[str], list[str]]:
    """The headers to load as numbers, and those to load as labels."""
    numeric = [kind for kind, reader in READERS.items() if not reader.labels]
    return (
        [h for m in matches if m.column.kind in numeric for h in m.headers],
        [*dict.fromkeys(h for m in matches if m.column.kind not in numeric for h in m.headers)],
    )


def extract(
    source: Any,
    layouts: Sequence[Layout],
    *,
    by: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    rt_unit: Unit | None = None,
    signed_rt: bool | None = None,
    coding: Mapping[str, object] | None = None,
    deadline: str | None = None,
) -> Extracted:
    """Read the first of `layouts` that `source` has the columns for.

    `columns` maps a role to its header, and `coding` a binary role to the value that means 1,
    or a category to its labels in the order of the levels.
    `rt_unit` and `signed_rt` are needed only where the data leave them in doubt.
    """
    request = Request(by, columns or {}, coding or {}, rt_unit, signed_rt, deadline)
    table = read_table(source)
    layout, matches = request.match(table, layouts)
    headers = key_headers(table, by)
    numbers, labels = headers_of(matches)
    table.load(numbers, labels + list(filter(None, headers.values())))
    cell, keys = read_cells(table, headers)
    read = request.read(table, layout, matches, groupings(table, layout, cell, keys))
    values = {name: column for name, (column, _) in read.items()}
    reading = (
        *table.account(layout.rows),
        *(f"{name}: {', '.join(read[name][1])}" for name in values if read[name][1]),
        *lookalikes(keys),
    )
    if layout.rows != "counts":
        return Extracted(layout, values, cell, keys, reading, table.paths, table.where)

    def first_row(i: int) -> str:
        return table.where(int((cell == i).argmax()))

    sums, notes = pool(values, cell, keys, table.where)
    cells = np.arange(len(keys))
    return Extracted(layout, sums, cells, keys, (*reading, *notes), table.paths, first_row)


def _coding_by_role(coding: Mapping[str, object], matches: Sequence[Match]) -> dict[str, object]:
    """Accept a coding under the role's name or its header, and refuse one that nothing uses."""
    roles = {
        name: match.column.name
        for match in matches
        if match.column.kind in ("binary", "category") and match.rule in ("direct", "bound")
        for name in (match.column.name, *match.headers)
    }
    for name in coding.keys() - roles.keys():
        takers = f"it applies to {listing(roles)}" if roles else "no column is read that way here"
        raise InputError(f"coding (--coding) names {name!r}, but {takers}.")
    return {roles[name]: value for name, value in coding.items()}


def groupings(table: Table, layout: Layout, cell: Array, keys: pd.DataFrame) -> list[Grouping]:
    """The sets of rows that may each have been recorded in its own unit."""
    if layout.rows != "trials":
        return [Grouping(np.arange(len(cell)), table.where, least=1, binding=False)]

    def cell_name(i: int) -> str:
        return "the cell " + ", ".join(f"{name}={keys[name][i]}" for name in keys)

    found = []
    if len(table.paths) > 1:
        files = table.part_of_rows()
        found.append(Grouping(files, lambda i: str(table.paths[i]), least=2, binding=True))
    if len(keys) > 1:
        found.append(Grouping(cell, cell_name, least=2, binding=False))
    return found


def _refuse_signed(context: Context, values: Mapping[str, Array]) -> None:
    binary = [values[column.name] for column in context.layout.columns if column.kind == "binary"]
    header = context.time_header
    if header and binary and looks_signed(context.table.numbers(header).values, binary[0]):
        raise signed_error(context.table, header)
