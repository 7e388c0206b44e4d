"""The column of items: the words, pictures or gambles that a study drew from a larger set."""

from dataclasses import replace

import numpy as np

from cogsure.core.columns import ITEM
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.audit.answers import answers
from cogsure.io.columns.request import Piece, Plan, Rows
from cogsure.io.sources.rows.cells import combinations, lookalikes, read_cells

_LEAVE_OUT = "Leave out item (--item)"


def with_item_column(plan: Plan) -> Plan:
    """`plan` with the header of its items, and only the files that have it."""
    request, table, name = plan.request, plan.selection.headers, plan.request.item
    if name is None:
        return plan
    if not isinstance(name, str):
        raise InputError(f'item is {name!r:.60}; give the name of one column, such as "word".')
    header = table.header(name, "item (--item) takes any of these.")
    if plan.layout.rows == "summaries":
        raise InputError(
            "These data are summaries, which do not keep the items apart. Give the trials, or "
            "leave out item (--item)."
        )
    if not request.participant:
        raise InputError(
            "item (--item) needs a participant (--participant): an item's effect is told from "
            "trial noise by what different people's responses to it have in common."
        )
    if header == plan.keys[request.participant]:
        raise InputError(f"{name!r} is the participant; item (--item) is the column of stimuli.")
    if header in (plan.keys[term] for term in request.terms or ()):
        raise InputError(
            f"{name!r} is the item, and so a random sample; leave it out of the formula."
        )
    return replace(plan, selection=plan.selection.having([header]), item=header)


def read_items(plan: Plan, piece: Piece, rows: Rows) -> tuple[Rows, list[Note]]:
    """`rows` with `ITEM` among their values, and the account of that column."""
    header, table = str(plan.item), piece.table
    rank, labels = read_cells(table, {header: header})
    item = np.where(labels[header].isna().to_numpy()[rank], -1, rank)
    used = np.zeros(len(item), bool)
    used[answers(plan, piece, rows).row] = True
    used &= piece.keys.notna().all(axis=1).to_numpy(dtype=bool)[piece.cell]
    nameless, used = used & (item < 0), used & (item >= 0)
    present = np.flatnonzero(np.bincount(item[used]))
    if len(present) < 3:
        raise InputError(
            f"A sample of items needs at least three, and the rows with a response have "
            f"{len(present)} in {header!r}. {_LEAVE_OUT}, or name the column that tells them apart."
        )
    person = piece.keys[plan.request.participant].factorize()[0][piece.cell[used]]
    if person.min() < person.max() and len(combinations([person, item[used]])[1]) == len(present):
        raise InputError(
            f"No two people have the same item in {header!r}. If each person had items of their "
            f"own, the variation between people already includes the items'. {_LEAVE_OUT}, or "
            "give an item the same label for everyone."
        )
    notes = [Read.ITEMS.note(len(present), column=header)]
    notes += [Read.SPELLINGS.note(**note.values) for note in lookalikes(labels.take(present))]
    if nameless.any():
        first = table.where(int(nameless.argmax()))
        notes.append(Read.NO_ITEM.note(nameless.sum(), column=header, first=first))
    # A row of counts has an entry for each response, and a tree model adds empty entries.
    entries = np.full(len(rows.cell), -1.0)
    each = len(entries) // len(item) if rows.form == "counts" else 1
    entries[: len(item) * each] = item.repeat(each)
    return replace(rows, values={**rows.values, ITEM: entries}), notes
