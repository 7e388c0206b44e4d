"""The one reader: from any source to the `Dataset` that a model's layouts ask for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.columns import COUNT, Layout
from cogsure.core.dataset import Conditions, Dataset
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.core.trials import Trials
from cogsure.io.columns.extract import Extracted, Request, extract
from cogsure.io.columns.match import match_layout
from cogsure.io.columns.responded import read_responses
from cogsure.io.columns.stream import stream
from cogsure.io.sources.selection import Selection
from cogsure.io.sources.table import LackingError, Table

# A column with more values than this is taken for people or stimuli, not for conditions.
_MOST_CONDITIONS = 12


@contextmanager
def read_dataset(
    table: Table, layouts: Sequence[Layout], request: Request, selection: Selection
) -> Iterator[Dataset]:
    """Rows that are too many to hold stay on disk until this closes."""
    with ExitStack() as stack:
        while True:
            try:
                data = _read(table, layouts, request, selection, stack)
                break
            except LackingError as lacking:
                table = table.without(lacking)
        yield data


def _read(
    table: Table,
    layouts: Sequence[Layout],
    request: Request,
    selection: Selection,
    stack: ExitStack,
) -> Dataset:
    if layouts[0].stimuli:
        table = selection.select(table)
        found = read_responses(
            layouts[0], table, by=request.by, columns=request.columns, coding=request.coding
        )
        return as_dataset(found, table.concerns)
    if large := stack.enter_context(stream(table, selection, layouts, request)):
        labelled = _labelled(large.keys)

        def batches() -> Iterator[Trials]:
            start = 0
            for trials in large.batches:
                own = labelled[start : (start := start + len(trials.counts))]
                yield _of_cells(trials, own)

        return Dataset(
            large.layout,
            keys := large.keys[labelled].reset_index(drop=True),
            conditions(keys),
            batches,
            large.keys.assign(n=large.counts)[~labelled],
            _notes(large.reading, large.concerns),
            large.paths,
            str,
            {},
            on_disk=partial(large.unordered, labelled),
        )
    table = selection.select(table)
    return as_dataset(extract(table, layouts, **vars(request)), table.concerns)


def as_dataset(data: Extracted, concerns: Sequence[str] = ()) -> Dataset:
    labelled, layout = _labelled(data.keys), data.layout
    rows = Trials.grouped(data.values, data.cell, len(data.keys))
    sizes = rows.counts
    if layout.stimuli:
        sizes = rows.total(rows[COUNT])
    elif layout.rows != "trials":
        for cell in np.flatnonzero((rows.counts > 1) & labelled)[:1].tolist():
            first, second = np.flatnonzero(data.cell == cell)[:2].tolist()
            raise InputError(
                f"Summaries need one row a cell, but {data.where(first)} and {data.where(second)} "
                "are in the same cell. Name the columns that tell rows apart with by=[...] or --by."
            )
        names = (
            ["n"] if "n" in rows.columns else [c.name for c in layout.columns if c.kind == "count"]
        )
        sizes = rows.total(np.nan_to_num(sum(rows[name] for name in names)))
    keys, kept = data.keys[labelled].reset_index(drop=True), _of_cells(rows, labelled)
    where = data.where
    firsts: Any = (
        np.unique(data.cell, return_index=True)[1][labelled] if layout.rows != "trials" else []
    )
    return Dataset(
        layout,
        keys,
        conditions(keys),
        lambda: iter([kept]),
        data.keys.assign(n=sizes.astype(int))[~labelled],
        _notes(data.reading, concerns),
        data.paths,
        (lambda cell: where(int(firsts[cell]))) if len(firsts) else str,
        data.stimuli,
    )


def conditions(keys: pd.DataFrame) -> Conditions:
    found = {}
    for name, column in keys.items():
        codes, values = pd.factorize(column)
        if 1 < len(values) <= _MOST_CONDITIONS:
            found[name] = {f"{name} = {value}": codes == at for at, value in enumerate(values)}
    return found


def _notes(reading: Sequence[str], concerns: Sequence[str]) -> tuple[Note, ...]:
    return (
        *(
            Note(Read.FILTER if x.startswith("where ") else Read.LINE, 0, {"text": x})
            for x in reading
        ),
        *(
            Note(Read.LOST_FILES if "left out" in x else Read.CONCERN, 0, {"text": x})
            for x in concerns
        ),
    )


def _of_cells(trials: Trials, chosen: Array) -> Trials:
    if chosen.all():
        return trials
    return Trials(trials.where(trials.spread(chosen)).columns, trials.counts[chosen])


def _labelled(keys: pd.DataFrame) -> Array:
    # Instruction screens and the like have no condition; they are counted, not fitted.
    labelled = keys.notna().all(axis=1).to_numpy(dtype=bool)
    if not labelled.any():
        raise InputError(f"No row has a value in each of {', '.join(map(str, keys))}.")
    return labelled


def which_layout(table: Table, layouts: Sequence[Layout], columns: Mapping[str, str]) -> Layout:
    """The one that `read_dataset` would read."""
    return layouts[0] if layouts[0].stimuli else match_layout(table, layouts, columns, None)[0]
