"""Rows of counts that fall in one cell, added up; and summaries averaged over people."""

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.columns.readers import read_number
from cogsure.io.columns.request import Piece, Plan, Rows, named_headers
from cogsure.io.sources.table import Table


def summed(cell: Array, keys: pd.DataFrame) -> list[Note]:
    """A note if several rows fall in one cell."""
    rows = np.bincount(cell)[keys.notna().all(axis=1).to_numpy(dtype=bool)]
    if len(keys.columns) == 0 and len(cell) > 1:
        return [Read.POOLED.note(len(cell))]
    if (shared := rows > 1).any():
        return [Read.SUMMED.note(rows[shared].sum(), cells=shared.sum())]
    return []


def gaps(kind: Read, table: Table, empty: Array) -> list[Note]:
    """A note if there are rows with an empty count, which may be a zero or a loss."""
    return [kind.note(empty.sum(), first=table.where(int(empty.argmax())))] if empty.any() else []


def pooled(piece: Piece, rows: Rows) -> Rows:
    """Each cell's sums. A row with an empty count is neither added nor left out."""
    empty = np.isnan(np.array(list(rows.values.values()))).any(axis=0)
    notes = summed(rows.cell, piece.keys) + gaps(Read.GAP_IN_CELL, piece.table, empty)
    sums = {name: np.bincount(rows.cell, values) for name, values in rows.values.items()}
    return Rows(sums, np.arange(len(piece.keys)), notes, rows.form)


def unaveraged(plan: Plan, piece: Piece, rows: Rows) -> Rows:
    """Undo what papers do to summaries: percentages, and averages over people."""
    values, notes, request, table = dict(rows.values), [], plan.request, piece.table
    shares = (c.name for c in plan.layout.columns if request.percent and c.kind == "proportion")
    for name in sorted(shares):
        for row in np.flatnonzero((values[name] > 0) & (values[name] <= 1))[:1].tolist():
            raise InputError(
                f"{table.where(row)} has {name} {values[name][row]:g}, which looks like a "
                "proportion. With percent (--percent), give every row in percent."
            )
        values[name] = values[name] / 100
        notes.append(Read.PERCENT.note(column=name))
    if column := request.headcount:
        (header,) = named_headers(table, {"participants": column}).values()
        people, _ = read_number(table, header)
        for row in np.flatnonzero(~(people >= 1) | (people % 1 > 0))[:1].tolist():
            raise InputError(
                f"{table.where(row)} needs a whole number of people, 1 or more, in {column!r}."
            )
        # The mean of N people's summaries of n trials has the trial noise of N·n.
        values["n"] = values["n"] * people
        notes.append(Read.HEADCOUNT.note(column=column))
    return Rows(values, rows.cell, notes, rows.form)
