"""From any source to the observations that a likelihood model is fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.columns.answers import read_answers
from cogsure.io.columns.counts import summed
from cogsure.io.columns.names import list_trees
from cogsure.io.columns.stimuli import Columns, is_blank
from cogsure.io.sources.cells import key_headers, lookalikes, read_cells
from cogsure.io.sources.table import read_table
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.models.base.observations import Observations, distinct


@dataclass(frozen=True)
class Responded:
    """Each cell's responses, and an account of how they were read."""

    #: A row that shows no stimulus, such as an instruction screen, has stimulus -1.
    observations: Observations
    #: A row a cell with the `by` columns, sorted; a missing key is a cell of its own.
    keys: pd.DataFrame
    reading: tuple[str, ...]
    paths: tuple[Path, ...]


def read_responses(
    model: LikelihoodModel,
    source: Any,
    *,
    by: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    coding: Mapping[str, object] | None = None,
) -> Responded:
    """Read rows of trials or of counts, with the columns that define each row's stimulus.

    `columns` maps a role to its header. `coding` gives the response that means 1, or the labels
    of the categories in their order.
    """
    table, responses = read_table(source), model.responses
    view, headers = Columns(table, columns), key_headers(table, by)
    response = next(filter(None, map(view.header, ("response", *responses.aliases))), None)
    view.preload([*headers.values(), response if responses.kind != "number" else None])
    cell, keys = read_cells(table, headers)
    answers = read_answers(view, responses, _coding(coding or {}, response))
    answered = np.isfinite(answers.response).sum(axis=1) > 0
    if not answered.any():
        raise InputError(f"No row of {table.title} has a usable response ({answers.notes[-1]}).")
    notes = list(answers.notes)
    if answers.tree is None:
        stimuli, row, roles = _stimuli(model, view, answered)
        stimulus = row[:, None]
        if named := [r if r == view.used[r] else f"{view.used[r]} for {r}" for r in roles]:
            notes.append(f"stimuli: {row.max() + 1:,} distinct, from {', '.join(named)}")
    else:
        stimuli, stimulus = {"tree": list_trees(responses.trees)[0]}, answers.tree
    view.refuse_unused()
    entries = np.broadcast_arrays(cell[:, None], stimulus, answers.response, answers.count)
    flat = [part.flatten() for part in entries]
    counts = answers.response.shape[1] > 1
    if responses.trees and not counts:
        flat = list(map(np.append, flat, _every_tree(responses.trees, len(keys))))
    elif responses.trees:
        notes += summed(cell, keys)
    reading = (*table.account("counts" if counts else "trials"), *notes, *lookalikes(keys))
    return Responded(Observations(stimuli, *flat), keys, reading, table.paths)


def _coding(coding: Mapping[str, object], header: str | None) -> object:
    for name in coding.keys() - {"response", header}:
        raise InputError(f"coding (--coding) names {name!r}, but it applies to 'response'.")
    return next(iter(coding.values()), None)


def _stimuli(
    model: LikelihoodModel, view: Columns, answered: Array
) -> tuple[dict[str, Array], Array, list[str]]:
    """The distinct stimuli, each row's index among them or -1, and the roles that they use."""
    before, shown = set(view.used), answered
    # Which columns define a stimulus is known only once the model has looked them up.
    while True:
        view.rows = shown
        try:
            stimuli, fault = view.stimuli(model), None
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
