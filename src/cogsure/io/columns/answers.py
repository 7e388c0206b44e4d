"""What was answered in each row of a table: one trial's response, or counts of responses."""

from dataclasses import dataclass, replace

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.io.columns.kinds import read_column
from cogsure.io.columns.names import finder, list_trees, read_names, read_trees
from cogsure.io.columns.stimuli import Columns
from cogsure.io.sources.fields import MISSING_CODE, column_option, is_missing, listing


@dataclass(frozen=True)
class Answers:
    """Arrays of shape (rows, entries): a row of trials has one entry, a row of counts several."""

    #: NaN where missing.
    response: Array
    #: An empty count stands as one missing response, so that the loss is on record.
    count: Array
    notes: tuple[str, ...]
    #: For a tree model, each entry's index among the sorted trees, or -1 if it is not known.
    tree: Array | None = None


def read_answers(view: Columns, declared: Column, coding: object) -> Answers:
    """`coding` is the value that means 1, or the labels of the categories in their order."""
    if declared.kind == "category" and (headers := _count_headers(view, declared)):
        answers = _category_counts(view, declared, headers)
    elif declared.kind == "category":
        return _labels(view, declared, coding)
    elif declared.kind == "number":
        answers = _numbers(view, view.claim("response", declared.aliases))
    elif "trials" in view and (_counts(view, "trials") > 1).any():
        answers = _binary_counts(view, view.claim("response", declared.aliases))
    else:
        header = view.claim("response", declared.aliases)
        column = Column("response", "binary", words=declared.words or ((), ()))
        values, how = read_column(view.table, header, column, coding)
        if "trials" not in view:
            return _trials(values, 1.0, how)
        _refuse_excess(view, header, values)
        return _weighted(view, values, how)
    if coding is not None:
        raise InputError("coding (--coding) applies to labels, but these responses are numbers.")
    return answers


def _trials(values: Array, count: Array | float, how: list[str]) -> Answers:
    counts = np.broadcast_to(count, values.shape)
    return Answers(values[:, None], counts[:, None], (f"response: {', '.join(how)}",))


def _weighted(view: Columns, values: Array, how: list[str]) -> Answers:
    count = _counts(view, "trials")
    how = [*how, f"each as often as {view.header('trials')!r} says"]
    return _trials(np.where(np.isnan(count), np.nan, values), np.nan_to_num(count, nan=1), how)


def _refuse_excess(view: Columns, header: str, ones: Array) -> None:
    trials = _counts(view, "trials")
    for row in np.flatnonzero(ones > trials)[:1].tolist():
        raise InputError(
            f"{view.table.where(row)} has {ones[row]:g} out of {trials[row]:g} in columns "
            f"{header!r} and {view.header('trials')!r}. Give the number of responses of 1 and of "
            "trials; if each row is one trial, rename or remove the second column."
        )


def _counts(view: Columns, role: str) -> Array:
    return read_column(view.table, view.claim(role), Column(role, "count"))[0]


def _unweighted(view: Columns) -> list[str]:
    header = view.header("trials")
    return [f"each row is one trial (column {header!r} is not used)"] if header else []


def _numbers(view: Columns, header: str) -> Answers:
    values, how = read_column(view.table, header, Column("response", "number"))
    coded = values == MISSING_CODE
    # Among other large losses, -999 is a response like any other.
    if coded.any() and not (values[~coded] < MISSING_CODE / 2).any():
        values = np.where(coded, np.nan, values)
        how.append(f"{MISSING_CODE:g} = missing")
    return _trials(values, 1.0, how + _unweighted(view))


def _binary_counts(view: Columns, header: str) -> Answers:
    table, total, trials = view.table, view.claim("trials"), _counts(view, "trials")
    meaning = f"With column {total!r}, {header!r} counts the responses of 1 among those trials."
    rename = f"If each row is one trial, rename or remove {total!r}."
    if table.is_text(header):
        raise InputError(f"{meaning} But in {table.title} it holds words. {rename}")
    ones, _ = read_column(table, header, Column("response", "count"))
    _refuse_excess(view, header, ones)
    # A column that numbers the trials would otherwise pass for their totals.
    if "trials" not in view.named and len(np.unique(ones[ones >= 0])) <= 2:
        largest = np.nanmax(ones, initial=0)
        if largest <= 2 and largest < np.nanmax(trials):
            raise InputError(
                f"{meaning} But in {table.title} it never exceeds {largest:g}. {rename} If they "
                f'are counts, say so with columns={{"trials": "{total}"}} or --column '
                f"trials={total}."
            )
    count = np.stack([trials - ones, ones], axis=1)
    lost = np.isnan(count).any(axis=1)
    count[lost] = np.nan_to_num(trials[lost], nan=1)[:, None] * [1, 0]
    notes = (f"response: column {header!r} counts the 1s out of {total!r}", *_gaps(view, lost))
    return Answers(np.where(lost[:, None], np.nan, [0.0, 1.0]), count, notes)


def _gaps(view: Columns, lost: Array) -> list[str]:
    if not lost.any():
        return []
    return [
        f"an empty count makes the counts beside it missing ({lost.sum():,} of the rows, first "
        f"{view.table.where(int(lost.argmax()))}); write 0 if it means none"
    ]


def _count_headers(view: Columns, declared: Column) -> list[str]:
    """The header of each category's counts, or none if the rows hold labels instead."""
    categories, find = declared.levels, finder(declared.levels)
    if "response" in view.named and "response" not in categories:
        return []
    headers = {
        name: header
        for i, name in enumerate(categories)
        if (header := view.header(name)) and (name in view.named or find(header) == i)
    }
    if absent := [name for name in categories if name not in headers]:
        has_labels = any(name in view for name in ("response", *declared.aliases))
        if has_labels and view.named.keys().isdisjoint(categories):
            return []
        raise view.table.absent(
            absent[0],
            f"Give a column of counts for each of {listing(categories, 30)}, naming any that "
            f"differs with {column_option(absent[0])}; or a row a trial, with its category in a "
            "column 'response'.",
        )
    owners: dict[str, str] = {}
    for name, header in headers.items():
        if (first := owners.setdefault(header, name)) != name:
            raise InputError(
                f"columns (--column) gives {header!r} to both {first!r} and {name!r}. Each "
                "category needs a column of its own."
            )
    return list(owners)


def _category_counts(view: Columns, declared: Column, headers: list[str]) -> Answers:
    table, categories = view.table, declared.levels
    table.load(numbers=headers)
    count = np.stack([_counts(view, name) for name in categories], axis=1)
    empty = np.isnan(count)
    tree = list_trees(declared.trees or [""] * len(categories))[1]
    same_tree = tree[:, None] == tree
    # A tree with no count at all was not shown, which casts no doubt on the row's other trees.
    lost = (empty & (~empty @ same_tree)).any(axis=1)
    if "trials" in view and not declared.trees:
        trials, sums = _counts(view, "trials"), count.sum(axis=1)
        for row in np.flatnonzero(abs(trials - sums) > 0)[:1].tolist():
            raise InputError(
                f"The counts in {table.where(row)} add up to {sums[row]:g}, but column "
                f"{view.header('trials')!r} has {trials[row]:g}. Correct the row, or remove "
                "that column."
            )
    named = (
        repr(h) if h == c else f"{h!r} for {c}" for h, c in zip(headers, categories, strict=True)
    )
    return Answers(
        np.where(empty | lost[:, None], np.nan, np.arange(len(categories))),
        np.where(empty, 1.0, count),
        (f"counts: columns {', '.join(named)}", *_gaps(view, empty.any(axis=1))),
        np.broadcast_to(tree, count.shape) if declared.trees else None,
    )


def _labels(view: Columns, declared: Column, coding: object) -> Answers:
    table, categories = view.table, declared.levels
    header = view.claim("response", declared.aliases)
    trees, owner = list_trees(declared.trees)
    shown = np.full(len(table), -1)
    if declared.trees and "tree" in view:
        shown = read_trees(table, view.claim("tree"), trees)
    how = [f"column {header!r}"]
    if coding is not None:
        column = Column("response", "category", levels=categories)
        values, how = read_column(table, header, column, coding)
        index = np.nan_to_num(values, nan=-1).astype(int)
    elif (shown >= 0).any():
        index = _within_trees(view, header, categories, trees, shown)
    else:
        advice = 'Use those, or give your labels in that order with coding={"response": [...]}.'
        index = read_names(table, header, categories, "categories", advice)
    values = np.where(index < 0, np.nan, index)
    if "trials" in view.named:
        answers = _weighted(view, values, how)
    else:
        answers = _trials(values, 1.0, how + _unweighted(view))
    if not declared.trees:
        return answers
    tree = np.where(index < 0, shown, owner[index])
    for row in np.flatnonzero((shown >= 0) & (shown != tree))[:1].tolist():
        raise InputError(
            f"{table.where(row)} has category {categories[index[row]]!r} under tree "
            f"'{trees[shown[row]]}', but the equations put it in tree '{trees[tree[row]]}'."
        )
    return replace(answers, tree=tree[:, None])


def _within_trees(
    view: Columns, header: str, categories: tuple[str, ...], trees: Array, shown: Array
) -> Array:
    """Each row's category, where a label that several trees share stands for "tree_label"."""
    labels, find = view.table.labels(header), finder(categories)
    index = np.full(len(shown), -1)
    for i, tree in enumerate([*trees, None]):
        found = []
        for label in labels.values:
            text = f"{label:g}" if isinstance(label, float) else str(label).strip()
            options = (find(f"{tree}_{text}"), find(label), -1 if is_missing(label) else -2)
            found.append(next(option for option in options if option is not None))
        index = np.where(shown == (-1 if tree is None else i), labels.spread(found, -1), index)
    for row in np.flatnonzero(index == -2)[:1].tolist():
        raise InputError(
            f"{view.table.where(row)} has {labels.values[labels.codes[row]]!r} in column "
            f"{header!r}, which is no category of its tree. The categories are "
            f"{listing(categories, 20)}."
        )
    return index
