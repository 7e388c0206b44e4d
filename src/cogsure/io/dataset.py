"""The one reader: from any source to the `Dataset` that a model's layouts ask for.

The headers settle what to read and which files have it (`plan_reading`). The rows then pass,
whole or in pieces, through the readers of their columns and into a store (`fill`).
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.columns import Layout
from cogsure.core.dataset import Conditions, Dataset, Items
from cogsure.core.errors import InputError
from cogsure.core.notes import Note, only
from cogsure.core.reading import Read
from cogsure.io.audit.groups import hidden_groups, may_hide
from cogsure.io.audit.options import hidden_options
from cogsure.io.audit.pooling import Pooling
from cogsure.io.audit.practice import practice_columns, practice_trials
from cogsure.io.audit.repeats import Repeats
from cogsure.io.audit.tallies import refuse_tallies
from cogsure.io.columns.counts import pooled, unaveraged
from cogsure.io.columns.extras import match_extras
from cogsure.io.columns.match import match_layout
from cogsure.io.columns.readers import read_columns
from cogsure.io.columns.request import Piece, Plan, Request
from cogsure.io.columns.responses import read_responses, with_responses
from cogsure.io.folders import without_folders
from cogsure.io.items import read_items, with_item_column
from cogsure.io.keys import code_notes
from cogsure.io.people import person_header
from cogsure.io.sources.names import people_headers
from cogsure.io.sources.rows.cells import key_headers, lookalikes
from cogsure.io.sources.rows.selection import Selection
from cogsure.io.stores import Held, Spill, grouped, open_store

# A column with more values than this is taken for people or stimuli, not for conditions.
_MOST_CONDITIONS = 12


def plan_reading(selection: Selection, layouts: Sequence[Layout], request: Request) -> Plan:
    """Choose the first of `layouts` that there are columns for, and the files that have them."""
    if (layout := layouts[0]).stimuli:
        selection = with_responses(selection, layout, request)
        keys = key_headers(selection.headers, request.by)
        plan = Plan(selection, request, layout, keys, (), _person(selection, request, keys))
        return with_item_column(plan)
    selection, layout, matches = match_layout(selection, layouts, request)
    keys = key_headers(selection.headers, request.by)
    selection = selection.having(filter(None, [request.deadline, *keys.values()]))
    matches += match_extras(selection, layout, matches, request.deadline)
    selection = selection.having(header for match in matches for header in match.needed)
    times = [column for column in layout.columns if column.name == "rt" and not column.gaps]
    outcomes = [m for m in matches if m.column in layout.columns and m.column not in times]
    if times and outcomes and outcomes[0].headers:
        selection = selection.of_trials(outcomes[0].headers)
    plan = Plan(selection, request, layout, keys, matches, _person(selection, request, keys))
    return with_item_column(plan)


def _person(selection: Selection, request: Request, keys: Mapping[str, str]) -> str | None:
    # A plain "id" in `by` may be the stimulus's.
    usual = (header for header in people_headers([*keys.values()]) if header.lower() != "id")
    named = keys.get(request.participant or "") or next(usual, None)
    if named and not selection.headers.means_file(named):
        return named
    found = person_header(selection)
    return found if found and selection.table.everywhere(found) else None


@contextmanager
def read_dataset(plan: Plan) -> Iterator[Dataset]:
    """Rows that are too many to hold stay on disk until this closes."""
    with ExitStack() as stack:
        yield _dataset(plan, open_store(plan, stack))


def _dataset(plan: Plan, store: Held | Spill) -> Dataset:
    notes, keys = fill(plan, store), store.keys
    # Instruction screens and the like have no condition; they are counted, not fitted.
    labelled = keys.notna().all(axis=1).to_numpy(dtype=bool)
    if not labelled.any():
        raise InputError(f"No row has a value in each of {', '.join(map(str, keys))}.")
    where: Callable[[int], str] = str
    if isinstance(store, Held) and plan.summarised:
        _refuse_shared(store, labelled)
        where = partial(_first_row, store.piece, np.flatnonzero(labelled))
    items = None
    for note in only(notes, Read.ITEMS):
        apart = isinstance(store, Held) and store.unpooled
        counts = grouped(apart, labelled) if apart else None
        items = Items(note["column"], int(note.count), counts)
    return Dataset(
        layout=plan.layout,
        keys=(kept := keys[labelled].reset_index(drop=True)),
        trials=store.trials()[labelled],
        conditions=conditions_of(kept),
        batches=store.batches(labelled),
        unlabelled=keys.assign(n=store.trials().astype(int))[~labelled],
        notes=notes,
        paths=plan.selection.table.paths,
        where=where,
        stimuli=store.rows.stimuli if isinstance(store, Held) else {},
        participant=plan.request.participant,
        on_disk=partial(store.unordered, labelled) if isinstance(store, Spill) else None,
        items=items,
    )


def fill(plan: Plan, store: Held | Spill) -> tuple[Note, ...]:
    """Read every piece into the store, and return the whole account."""
    read = read_responses if plan.layout.stimuli else read_columns
    pooling, repeats = Pooling(plan), Repeats(plan)
    for piece in store.pieces():
        store.add(rows := read(plan, piece))
        pooling.see(piece, rows)
        repeats.see(piece, rows)
    repeats.refuse()
    table, request = plan.selection.table, plan.request
    unused = []
    if isinstance(store, Held):
        refuse_tallies(plan, piece, rows)
        unused = hidden_groups(plan, piece, rows) if may_hide(plan, store.keys) else []
        unused += hidden_options(plan, piece, rows) + practice_trials(plan, piece, rows)
    elif (hides := may_hide(plan, store.keys)) or practice_columns(plan):
        # The columns that are not used stayed in the files, so the first piece stands for all.
        first = Held(plan, plan.selection.head).piece
        own = read(plan, first)
        unused = hidden_groups(plan, first, own) if hides else []
        unused += practice_trials(plan, first, own)
    items = list[Note]()
    if isinstance(store, Held) and plan.item:
        itemised, items = read_items(plan, piece, rows)
        store.add(itemised)
        store.unpooled = itemised if plan.summarised else None
    notes = [
        Read.ROWS.note(store.size, form=rows.form, files=len(set(table.paths)), title=table.title),
        *plan.selection.notes,
        *(note for join in plan.selection.joins for note in code_notes(join.other.coded)),
        *store.notes,
        *store.key_notes,
        *lookalikes(store.keys),
        *pooling.notes(),
        *unused,
        *items,
    ]
    if plan.summarised:
        store.add(pooled(piece, rows) if rows.form == "counts" else unaveraged(plan, piece, rows))
        notes += store.notes
    if request.participant_found:
        notes.append(Read.PARTICIPANT.note(column=request.participant))
    joined = (path for join in plan.selection.joins for path in join.other.paths)
    return without_folders(notes, [*table.paths, *joined])


def _refuse_shared(store: Held, labelled: Array) -> None:
    cell, where = store.rows.cell, store.piece.table.where
    for shared in np.flatnonzero((np.bincount(cell) > 1) & labelled)[:1].tolist():
        first, second = np.flatnonzero(cell == shared)[:2].tolist()
        raise InputError(
            f"Summaries need one row a cell, but {where(first)} and {where(second)} "
            "are in the same cell. Name the columns that tell rows apart with by=[...] or --by."
        )


def _first_row(piece: Piece, cells: Array, at: int) -> str:
    return piece.table.where(int((piece.cell == cells[at]).argmax()))


def conditions_of(keys: pd.DataFrame) -> Conditions:
    found = {}
    for name, column in keys.items():
        codes, values = pd.factorize(column)
        if 1 < len(values) <= _MOST_CONDITIONS:
            found[name] = {f"{name} = {value}": codes == at for at, value in enumerate(values)}
    return found
