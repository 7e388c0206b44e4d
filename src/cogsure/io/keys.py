"""The labels of cells, after codes for "missing" and files without an ID are seen to."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.columns.request import Plan
from cogsure.io.sources.codes import coded_rows
from cogsure.io.sources.fields import NO_LABEL, Labels, as_typed
from cogsure.io.sources.formats.paths import stem
from cogsure.io.sources.rows.cells import read_cells
from cogsure.io.sources.table import Table


def read_keys(plan: Plan, table: Table) -> tuple[Array, pd.DataFrame, list[Note]]:
    """Each row's cell, a row of keys for each cell, and what was changed on the way."""
    coded, notes = {}, list[Note]()
    for name in plan.request.terms or ():
        rows, coded[name] = coded_rows(labels := table.labels(header := plan.keys[name]))
        if coded[name]:
            table = table.relabelled(header, labels.take(rows))
    if plan.person in plan.keys.values() and len(set(table.paths)) > 1:
        table, notes = _named_by_file(table, str(plan.person))
    return *read_cells(table, plan.keys), [*code_notes(coded), *notes]


def code_notes(coded: Mapping[str, Sequence[object]]) -> list[Note]:
    return [Read.CODES.note(column=name, codes=codes) for name, codes in coded.items() if codes]


def _named_by_file(table: Table, header: str) -> tuple[Table, list[Note]]:
    """An experimenter who skips the dialog box leaves a whole file without an ID."""
    labels, part = table.labels(header), table.part_of_rows()
    named = labels.spread((as_typed(value) not in NO_LABEL for value in labels.values), False)
    blank = np.flatnonzero((np.bincount(part, named) == 0) & (np.bincount(part) > 0))
    if not len(blank) or not named.any():
        return table, []
    names = [stem(table.paths[i]) for i in blank]
    if len({*names, *map(as_typed, labels.values)}) < len(names) + len(labels.values):
        return table, []  # It is not for us to say that two files are one person's.
    codes = np.where(
        np.isin(part, blank), len(labels.values) + blank.searchsorted(part), labels.codes
    )
    filled = Labels(codes, (*labels.values, *names), untyped=True).take(np.arange(len(codes)))
    return table.relabelled(header, filled), [
        Read.NAMED_BY_FILE.note(len(names), column=header, names=names)
    ]
