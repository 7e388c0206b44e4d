"""One order for the levels of a categorical column that comes in pieces."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import pandas as pd


def merged(pieces: Iterable[pd.CategoricalDtype | None]) -> pd.CategoricalDtype | None:
    """An order that agrees with each piece's, since a piece may lack some levels. If they
    contradict each other, levels come as they are first met, as in R's `rbind`."""
    given = [piece for piece in pieces if piece is not None]
    orders = dict.fromkeys(tuple(piece.categories) for piece in given)
    if not orders:
        return None
    levels = list(dict.fromkeys(level for order in orders for level in order))
    sorter: TopologicalSorter[Any] = TopologicalSorter(dict.fromkeys(levels, ()))
    for order in orders:
        for before, after in pairwise(order):
            sorter.add(after, before)
    try:
        return pd.CategoricalDtype(list(sorter.static_order()), all(p.ordered for p in given))
    except CycleError:
        return pd.CategoricalDtype(levels)
