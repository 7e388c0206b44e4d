"""From any source to the observations that a likelihood model is fitted to."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import COUNT, STIMULUS, Layout, distinct
from cogsure.core.errors import InputError
from cogsure.io.columns.answers import read_answers
from cogsure.io.columns.counts import summed
from cogsure.io.columns.extract import Extracted
from cogsure.io.columns.names import list_trees
from cogsure.io.columns.stimuli import Columns, is_blank
from cogsure.io.sources.cells import key_headers, lookalikes, read_cells
from cogsure.io.sources.table import read_table


def read_responses(
    layout: Layout,
    source: Any,
    *,
    by: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    coding: Mapping[str, object] | None = None,
) -> Extracted:
    """Read rows of trials or of counts, with the columns that define each row's stimulus.

    `columns` maps a role to its header. `coding` gives the response that means 1, or the labels
    of the categories in their order.
    """
    table, declared = read_table(source), layout.columns[0]
    view, headers = Columns(table, columns), key_headers(table, by)
    response = next(filter(None, map(view.header, ("response", *declared.aliases))), None)
    view.preload([*headers.values(), response if declared.kind != "number" else None])
    cell, keys = read_cells(table, headers)
    answers = read_answers(view, declared, _coding(coding or {}, response))
    answered = np.isfinite(answers.response).sum(axis=1) > 0
    if not answered.any():
        raise InputError(f"No row of {table.title} has a usable response ({answers.notes[-1]}).")
    notes = list(answers.notes)
    if answers.tree is None:
        stimuli, row, roles = _stimuli(layout, view, answered)
        stimulus = row[:, None]
        if named := [r if r == view.used[r] else f"{view.used[r]} for {r}" for r in roles]:
            notes.append(f"stimuli: {row.max() + 1:,} distinct, from {', '.join(named)}")
    else:
        stimuli, stimulus = {"tree": list_trees(declared.trees)[0]}, answers.tree
    view.refuse_unused()
    entries = np.broadcast_arrays(cell[:, None], stimulus, answers.response, answers.count)
    flat = [part.flatten() for part in entries]
    counts = answers.response.shape[1] > 1
    if declared.trees and not counts:
        flat = list(map(np.append, flat, _every_tree(declared.trees, len(keys))))
    elif declared.trees:
        notes += summed(cell, keys)
    reading = (*table.account("counts" if counts else "trials"), *notes, *lookalikes(keys))
    values = dict(zip((STIMULUS, "response", COUNT), flat[1:], strict=True))
    return Extracted(layout, values, flat[0], keys, reading, table.paths, table.where, stimuli)


def _coding(coding: Mapping[str, object], header: str | None) -> object:
    for name in coding.keys() - {"response", header}:
        raise InputError(f"coding (--coding) names {name!r}, but it applies to 'response'.")
    return next(iter(coding.values()), None)


def _stimuli(
    layout: Layout, view: Columns, answered: Array
) -> tuple[dict[str, Array], Array, list[str]]:
    """The distinct stimuli, each row's index among them or -1, and the roles that they use."""
    before, shown = set(view.used), answered
    # Which columns define a stimulus is known only once the model has looked them up.
    while True:
        view.rows = shown
        try:
            stimuli, fault = view.stimuli(layout), None
        except InputError as error:
            # The rows left out may hold what it lacks, such as exemplars that were only studied.
            stimuli, fault = {}, error
        roles = [role for role in view.used if role not in before]
        if fault and not roles:
            raise fault
        filled = [~is_blank(view.whole(role)) for role in roles] or [np.ones_like(shown)]
        if not (np.any(filled, axis=0) & ~shown).any():
            break
        shown = shown | np.any(filled, axis=0)
    if fault:
        raise fault
    row = np.full(len(shown), -1)
    stimuli, row[shown] = distinct(stimuli, int(shown.sum()))
    return stimuli, row, roles


def _every_tree(trees: Sequence[str], cells: int) -> list[Array]:
    """An entry with a count of zero for each cell and category."""
    cell, category = np.indices((cells, len(trees))).reshape(2, -1)
    return [cell, list_trees(trees)[1][category], category, np.zeros(len(cell))]
