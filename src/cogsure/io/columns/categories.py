"""Columns whose values are a few named levels."""

from collections.abc import Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import canonical, column_option, is_missing, listing
from cogsure.io.sources.table import Table


def read_category(table: Table, header: str, column: Column, coding: object) -> tuple[Array, str]:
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
    how = "; ".join(f"{listing(found)} = {meaning}" for meaning, found in groups.items() if found)
    return labels.spread((index.get(key, np.nan) for key in keys), np.nan), how
