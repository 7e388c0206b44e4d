"""A family's decision times in tables, for what has no closed form: the parts of the distribution
on either side of a cut.

Times here are standard: less their mean, in units of their SD. A table has a row for each strength
and a column for each position from 0 to 1. The usual position is the cube root of the share of
trials beyond a time, on which scale everything stays smooth as that share goes to zero.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.models.timing.decision_time import DecisionTime

#: Beyond this share of trials past a cut, nothing can be said of the whole.
MAX_SHARE = 0.9

_ROWS, _COLUMNS = 32, 513
#: Every row, and the position of every column.
ROWS, POSITIONS = np.arange(_ROWS, dtype=float)[:, None], np.linspace(0, 1, _COLUMNS)
# Rows are even in (1 + strength²/4)^−¼, in which skewness is nearly linear, from this value to 1.
_LEAST = 0.1
# No standard time in the family is under this.
_EARLIEST = -6.0


@dataclass(frozen=True)
class Table:
    """(rows, columns) values, read by linear interpolation in the precision of the position."""

    values: Array

    @classmethod
    def inverse(cls, positions: Array) -> "Table":
        """From a position that rises along each row, back to the usual one."""
        return cls(np.array([np.interp(POSITIONS, row, POSITIONS) for row in positions]))

    def at(self, row: Values, position: Values) -> Values:
        """A NaN position gets the last column; the caller passes it on."""
        place = np.fmin(position * (_COLUMNS - 1), _COLUMNS - 1)
        column, upper = np.floor(place), np.floor(row)
        index = column.astype(np.intp) + upper.astype(np.intp) * _COLUMNS
        here, right, down, both = (part.take(index) for part in self._cells[place.dtype.itemsize])
        place -= column
        across = row - upper
        return here + across * down + place * (right + across * both)

    @cached_property
    def _cells(self) -> dict[int, Array]:
        """For each precision: the values, and their differences right, down, and both ways."""
        padded = np.pad(self.values, (0, 1), "edge")
        right, down = np.diff(padded, axis=1), np.diff(padded, axis=0)
        parts = np.reshape([self.values, right[:-1], down[:, :-1], np.diff(right, axis=0)], (4, -1))
        return {8: parts, 4: parts.astype(np.float32)}


def row_of(strength: Values) -> Values:
    """Where this strength falls among the rows of any table."""
    place = ((1 + strength * strength / 4) ** -0.25 - _LEAST) * ((_ROWS - 1) / (1 - _LEAST))
    return np.fmax(place, 0)


@dataclass(frozen=True)
class Standard:
    #: (times,), and (rows, times) densities at them.
    times: Array
    densities: Array

    @cached_property
    def cut(self) -> Table:
        """The time at each position."""
        # The ends of a density are rounding error, so the positions stop short of them.
        shares = np.clip(POSITIONS**3, POSITIONS[2] ** 3, 1 - 1e-5)
        return Table(np.array([np.interp(-shares, -row, self.times) for row in self._beyond[0]]))

    @cached_property
    def beyond(self) -> list[Table]:
        """For powers 1 to 4 of time, the mean over the times past `cut`."""
        rows = list(zip(self.cut.values, self._beyond.swapaxes(0, 1), strict=True))
        totals = np.array([[np.interp(cut, self.times, one) for one in own] for cut, own in rows])
        return [Table(totals[:, power] / totals[:, 0]) for power in range(1, 5)]

    def quantile(self, row: Values, probability: Values) -> Values:
        return self.cut.at(row, np.cbrt(1 - probability))

    def powers(self, row: Values, early: Values, late: Values, count: int) -> list[Values]:
        """The first `count` powers' means, without the fastest and slowest of these shares."""
        first, last = np.cbrt(1 - early), np.cbrt(late)
        return [
            ((1 - early) * table.at(row, first) - late * table.at(row, last)) / (1 - early - late)
            for table in self.beyond[:count]
        ]

    def share_beyond(self, row: Values, time: Values) -> Values:
        """Nothing lies beyond a time of NaN."""
        return self._position.at(row, np.fmax(_place(time), 0)) ** 3

    @cached_property
    def _position(self) -> Table:
        return Table.inverse(_place(self.cut.values))

    @cached_property
    def _beyond(self) -> Array:
        """(5, rows, times): the integral of each power of time, from each time on."""
        terms = self.densities * np.vander(self.times, 5, True).T[:, None]
        totals = terms[..., ::-1].cumsum(-1)[..., ::-1] - terms / 2
        return totals / totals[0, :, :1]


def _place(time: Values) -> Values:
    # Like the usual position in an exponential tail, but flatter, so that it spans early times too.
    return np.exp(np.minimum(_EARLIEST - time, 0) / 8)


@cache
def standard(family: DecisionTime) -> Standard:
    strengths = 2 * np.sqrt(np.maximum(np.linspace(_LEAST, 1, _ROWS) ** -4 - 1, 0))
    return Standard(*family.standard_density(strengths, _EARLIEST))
