"""A planned experiment: which stimuli are shown, and how often."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Layout, distinct
from cogsure.core.dataset import Design
from cogsure.core.errors import InputError
from cogsure.engines.simulation import read_trial_count
from cogsure.io.columns.readers import read_count
from cogsure.io.columns.stimuli import REPEATS, TALLIES, Columns
from cogsure.io.columns.values.categories import finder, list_trees, read_trees
from cogsure.io.sources.fields import column_option, header_key, listing
from cogsure.io.sources.table import read_table
from cogsure.models.base.ratings import SIGNAL, Rating

#: Above this, a float no longer counts single trials.
_MOST_TRIALS = 1e15


def read_design(
    layout: Layout, model: str, source: Any, columns: Mapping[str, str] | None = None
) -> Design:
    """Read a table with a row a stimulus and an optional `trials` column.

    A tree model also takes a number of trials for each tree, or a dict of them by tree. A rating
    model takes a number in all, of which half are signals.
    """
    if not layout.stimuli:
        return Design({}, np.zeros(1, int), np.array([read_trial_count(source)]))
    number = isinstance(source, Real)
    view = Columns(read_table(_as_table(layout, source)), columns)
    view.preload()
    table = view.table
    if sheets := [part.sheet for part in table.parts if part.sheet]:
        raise InputError(
            f"{table.title} has a design on each of the sheets {listing(sheets)}. Give each its "
            "own file, or put all the rows on one sheet."
        )
    if layout.columns[0].trees:
        stimuli, row = _trees(view, list_trees(layout.columns[0].trees)[0])
    else:
        try:
            stimuli, row = distinct(view.stimuli(layout), len(table))
        except InputError:
            if not number:
                raise
            raise InputError(
                f"The design is the number {source}, but {model} needs to know the stimuli. "
                "Give a table with a row a stimulus, and its repetitions in a column 'trials'. "
                "For a learner that is a task: cs.bandit(...), or rows of chance_1 and chance_2."
            ) from None
    trials = _trials(view, distinct_rows=len(np.unique(row)) == len(row))
    view.refuse_unused()
    return Design(stimuli, row, trials, table.paths)


def _as_table(layout: Layout, source: Any) -> Any:
    trees = list(dict.fromkeys(layout.columns[0].trees))
    if isinstance(source, Real):
        _check_trials("The design", source)
        if isinstance(layout.columns[0], Rating):
            return {SIGNAL.name: [0, 1], "trials": [source - source // 2, source // 2]}
        if not trees:
            return {"trials": [source]}
        source = dict.fromkeys(trees, source)
    if not trees or not isinstance(source, Mapping):
        return source
    find = finder(trees)
    is_table = any(header_key(str(key)) == "tree" and find(key) is None for key in source)
    if is_table or not all(map(np.isscalar, source.values())):
        return source
    for tree, trials in source.items():
        if find(tree) is None:
            raise InputError(f"The design names {tree!r}, but the trees are {listing(trees, 20)}.")
        _check_trials(f"The design for tree {tree!r}", trials)
    return {"tree": list(map(str, source)), "trials": list(source.values())}


def _check_trials(what: str, trials: Any) -> None:
    if isinstance(trials, bool) or not (
        isinstance(trials, Real) and 0 <= float(trials) < _MOST_TRIALS and trials % 1 == 0
    ):
        raise InputError(f"{what} is {trials!r}; give a number of trials, whole and not negative.")


def _repeats(view: Columns, distinct_rows: bool) -> str | None:
    """The header of the numbers of trials. A table of a pilot's trials may have one of these
    names too, for the session's length or for which showing a row is."""
    if "trials" in view or "trials" in view.waived:
        return view.header("trials") and view.claim("trials")
    table = view.table
    for name in (*REPEATS, *TALLIES):
        if (header := table.find(name)) is None or header not in view.spare():
            continue
        values = table.parsed(header).values
        if (
            name in REPEATS
            and distinct_rows
            and not (len(table) > 20 and (values == len(table)).all())
        ):
            return header
        if (values > 1).any() and (values % 1 == 0).all():
            raise InputError(
                f"Column {header!r} of {table.title} may be each row's number of trials. If it "
                f"is, name it with {column_option('trials')}. For one trial a row, leave that "
                "NAME empty."
            )
    return None


def _trials(view: Columns, distinct_rows: bool) -> Array:
    table = view.table
    if (header := _repeats(view, distinct_rows)) is None:
        return np.ones(len(table))
    trials, _ = read_count(table, header)
    for row in np.flatnonzero(~(trials < _MOST_TRIALS))[:1].tolist():
        raise InputError(
            f"{table.where(row)} has no usable number in column {header!r}. Give every row its "
            "number of trials, 0 for a stimulus that is not shown."
        )
    if not trials.any():
        raise InputError("The design has no trials. Give some stimulus 1 or more.")
    return trials + 0.0


def _trees(view: Columns, trees: Array) -> tuple[dict[str, Array], Array]:
    row = read_trees(view.table, view.claim("tree"), trees)
    for blank in np.flatnonzero(row < 0)[:1].tolist():
        raise InputError(f"{view.table.where(blank)} names no tree. Name one, or remove the row.")
    if absent := np.delete(trees, row).tolist():
        raise InputError(
            f"The design gives no trials for tree {listing(absent)}. List every tree, with 0 "
            "trials for one that is not shown."
        )
    return {"tree": trees}, row
