"""Practice trials that the user forgot to leave out."""

import re

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.labels import written
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.audit.answers import answers
from cogsure.io.columns.request import Piece, Plan, Rows
from cogsure.io.sources.fields import as_typed, canonical, header_words
from cogsure.io.sources.rows.screens import LOOP, filled
from cogsure.io.sources.rows.where import readings
from cogsure.io.sources.table import Table

# Not "training", which is what a study of learning is about.
_PRACTICE = re.compile(r"prac|pract|practi[cs]e|warmup")
_YES = (1.0, "true", "yes", "y")
# Only columns with such a word are read, since the others may hold anything.
_PART = re.compile(r"block\w*|phase|stage|part|type|task|procedure|running|condition|display")


def practice_columns(plan: Plan) -> list[str]:
    """The headers that may mark them, but not those that keep them in cells of their own."""
    table = plan.selection.table
    return [
        header
        for header in table.besides(plan.keys.values())
        if (_says(header) or any(map(_PART.fullmatch, header_words(header))))
        and table.everywhere(header)
    ]


def practice_trials(plan: Plan, piece: Piece, rows: Rows) -> list[Note]:
    """A note if some of the answered trials are marked as practice, and others are not."""
    if not (headers := practice_columns(plan)):
        return []
    answered = answers(plan, piece, rows).row
    answered = answered[piece.keys.notna().all(axis=1).to_numpy(dtype=bool)[piece.cell[answered]]]
    for header in headers:
        try:
            marked, rule = _marked(piece.table, header, answered)
        except InputError:  # It holds lists, say, which is no fault in the data that are used.
            continue
        if 0 < marked.sum() < len(answered) and not _asked(plan, piece, header, answered[marked]):
            return [Read.PRACTICE.note(column=header, rule=rule)]
    return []


def _marked(table: Table, header: str, rows: Array) -> tuple[Array, str]:
    """Which of these rows the column marks as practice, and a `where` that keeps the others."""
    labels = table.labels(header).take(rows)
    name = written(header)
    if _says(header) and LOOP.fullmatch(header):
        return filled(labels), f"{name} is None"
    flag = all(word == "is" or _says(word) for word in header_words(header))
    words = [v for v in labels.values if _says(str(v)) or (flag and canonical(v) in _YES)]
    marked = labels.spread((value in words for value in labels.values), False)
    seen = [as_typed(labels.values[at]) for at in np.unique(labels.codes[marked])]
    return marked, f"{name} != {seen[0]!r}" if len(seen) == 1 else f"{name} not in {seen}"


def _asked(plan: Plan, piece: Piece, header: str, rows: Array) -> bool:
    """Whether `where` names the label of these rows, and so kept them on purpose."""
    labels, selection = piece.table.labels(header), plan.selection
    held = {key for at in np.unique(labels.codes[rows]) for key in readings(labels.values[at])}
    return any(held & c.values for c in selection.tested if c.header(selection.headers) == header)


def _says(text: str) -> bool:
    words = header_words(text)
    return any(map(_PRACTICE.fullmatch, words)) and not {"no", "non", "not", "post"} & {*words}
