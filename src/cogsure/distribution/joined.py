"""Draws that are made a parameter at a time, and then paired up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.reprs import brief


@dataclass(frozen=True)
class Joined:
    """A `Distribution`'s source. Pairing takes most of its time, and a table of intervals can do
    without. Both parts go from a slice of the cells to (parameters, cells, draws)."""

    #: Each parameter's values in rising order.
    margins: Callable[[slice], Array]
    #: Any numbers that have the ranks which the draws are to have.
    copula: Callable[[slice], Array]

    __repr__ = brief

    def __call__(self, cells: slice) -> Array:
        margins = self.margins(cells)
        draws = np.empty(margins.shape)
        np.put_along_axis(draws, self.copula(cells).argsort(), margins, axis=-1)
        return draws
