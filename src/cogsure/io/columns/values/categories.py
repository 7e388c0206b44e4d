"""Columns whose values are a few named levels, such as a model's categories and trees."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.fields import canonical, column_option, header_key, is_missing, listing
from cogsure.io.sources.table import Table


def coding_note(meanings: Iterable[tuple[Sequence[object], str]]) -> Note:
    """What the labels were taken to mean."""
    used = tuple((tuple(labels), meaning) for labels, meaning in meanings if labels)
    return Read.CODING.note(meanings=used, bound=False)


def read_category(table: Table, header: str, column: Column, coding: object) -> tuple[Array, Note]:
    """Return each row's index among the levels, NaN where missing, and how.

    A level goes by its name or initial, or else by the label at its place in `coding`.
    """
    role, levels, labels = column.name, column.levels, table.labels(header)
    usage = (
        f"Give your labels for {listing(levels)}, in that order, with "
        f'coding={{"{role}": [...]}} or --coding {role}={",".join("XYZUVW"[: len(levels)])}.'
    )
    if coding is None:
        index = {canonical(name): i for i, level in enumerate(levels) for name in (level, level[0])}
    else:
        given = coding.split(",") if isinstance(coding, str) else coding
        names = [canonical(name) for name in given] if isinstance(given, Sequence) else []
        index = {name: i for i, name in enumerate(names)}
        if not len(index) == len(names) == len(levels):
            raise InputError(f"The coding for {role!r} is {coding!r}. {usage}")
    if odd := labels.first(lambda value: canonical(value) not in index and not is_missing(value)):
        raise InputError(
            f"{table.where(odd[0])} has {odd[1]!r} in column {header!r}, which names no level of "
            f"{role!r}. {usage} If another column holds it, name that with {column_option(role)}."
        )
    keys = [canonical(value) for value in labels.values]
    meanings = dict(enumerate(levels)) | {None: "missing"}
    groups = {
        meaning: sorted({key for key in keys if index.get(key) == i} - {""}, key=str)
        for i, meaning in meanings.items()
    }
    how = coding_note((found, meaning) for meaning, found in groups.items())
    return labels.spread((index.get(key, np.nan) for key in keys), np.nan), how


def finder(names: Sequence[str]) -> Callable[[object], int | None]:
    """A label's index in `names`. Case matters only between names that differ in nothing else."""
    exact = {name: i for i, name in enumerate(names)}
    loose: dict[float | str, int | None] = {}
    for i, name in enumerate(names):
        loose[_loose(name)] = None if _loose(name) in loose else i
    return lambda label: exact.get(str(label).strip(), loose.get(_loose(label)))


def read_names(table: Table, header: str, names: Sequence[str], kind: str, advice: str) -> Array:
    """Each row's index in `names`, or -1 where it has no label."""
    labels, find = table.labels(header), finder(names)
    if odd := labels.first(lambda label: find(label) is None and not is_missing(label)):
        raise InputError(
            f"{table.where(odd[0])} has {odd[1]!r} in column {header!r}, but the model's {kind} "
            f"are {listing(names, 20)}. {advice}"
        )
    return labels.spread((-1 if (i := find(v)) is None else i for v in labels.values), -1)


def read_trees(table: Table, header: str, trees: Array) -> Array:
    return read_names(table, header, trees.tolist(), "trees", "Use the names in the equations.")


def list_trees(trees: Sequence[str]) -> tuple[Array, Array]:
    """The distinct trees, in the order of stimuli, and each category's index among them."""
    return np.unique(np.array(trees), return_inverse=True)


def _loose(label: object) -> float | str:
    key = canonical(label)
    return header_key(key) if isinstance(key, str) else key
