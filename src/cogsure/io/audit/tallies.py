"""Counts that would pass for single trials."""

import numpy as np

from cogsure.core.errors import InputError
from cogsure.io.audit.answers import answers
from cogsure.io.columns.request import Piece, Plan, Rows
from cogsure.io.columns.stimuli import REPEATS, TALLIES
from cogsure.io.sources.fields import column_option, header_key
from cogsure.io.sources.rows.cells import combinations


def refuse_tallies(plan: Plan, piece: Piece, rows: Rows) -> None:
    """A row for each kind of response, with its count beside it, would pass for one trial each."""
    table, taken = piece.table, {*rows.headers, *plan.keys.values()}
    headers = [h for h in map(table.find, (*REPEATS, *TALLIES)) if h and h not in taken]
    kinds = {column.kind for column in plan.layout.columns}
    if not headers or rows.form != "trials" or not kinds <= {"binary", "category"}:
        return
    given = answers(plan, piece, rows)
    if "trials" in plan.request.columns or "trials" in map(header_key, rows.headers):
        return
    columns = [
        piece.cell[given.row],
        given.shown,
        *(y.astype(int) for y in given.outcomes.values()),
    ]
    columns += [table.labels(plan.person).codes[given.row]] if plan.person else []
    kinds_of_row, shown = (len(combinations(c)[1]) for c in (columns, columns[:2] + columns[3:]))
    # Each stimulus then has a row for several responses, and never two for the same one.
    if shown < kinds_of_row == len(given.row):
        for header in (h for h in headers if np.nanmax(table.parsed(h).values, initial=0) > 1):
            way = (
                f"Name it with {column_option('trials')}"
                if plan.layout.stimuli
                else "Give each kind of response a column of counts"
            )
            raise InputError(
                f"No two rows of {table.title} are alike, so column {header!r} seems to count "
                f"their trials. {way}. If each row is one trial, rename that column."
            )
