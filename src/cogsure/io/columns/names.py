"""Labels and headers matched to a model's own names for its categories and trees."""

from collections.abc import Callable, Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import canonical, header_key, is_missing, listing
from cogsure.io.sources.table import Table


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
