"""Responses to stimuli, in the one long form that every likelihood model is fitted from."""

from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.base.likelihood import Stimuli


@dataclass(frozen=True)
class Observations:
    """Each entry says: in this `cell`, this `stimulus` got this `response` `count` times."""

    #: The distinct stimuli of all cells, in the order of `distinct`.
    stimuli: Stimuli
    cell: Array
    stimulus: Array
    #: 0 or 1, a category's index, or a number. NaN if missing: the stimulus was still shown.
    response: Array
    count: Array


def distinct(columns: Stimuli, rows: int) -> tuple[dict[str, Array], Array]:
    """The distinct rows, sorted so that the order given cannot matter, and each row's index."""
    index = np.zeros(rows, dtype=np.int64)
    first = np.zeros(1, dtype=np.int64)
    for name in sorted(columns):
        values, codes = np.unique(columns[name], return_inverse=True)
        _, first, index = np.unique(
            index * len(values) + codes, return_index=True, return_inverse=True
        )
    return {name: values[first] for name, values in columns.items()}, index
