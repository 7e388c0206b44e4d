"""`ItemShifts`: what each item does to each of a study's fits, whichever engine made them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array

#: Past this leverage, a fit follows an item so closely that nothing is left to show its effect.
LONE = 0.9999


class Entries(NamedTuple):
    """The pairs of a unit and an item that occur, in that order. Item -1 has no label."""

    unit: Array
    item: Array
    #: For each trial, its entry.
    of_trial: Array

    @classmethod
    def of(cls, unit: Array, item: Array) -> "Entries":
        """From each trial's unit and item."""
        size = int(item.max(initial=0)) + 2
        codes = unit.astype(np.int64) * size + item.astype(np.int64) + 1
        if codes.max(initial=0) < 4 * len(codes):
            occurs = np.bincount(codes) > 0
            pairs, index = np.flatnonzero(occurs), (occurs.cumsum() - 1)[codes]
        else:
            pairs, index = np.unique(codes, return_inverse=True)
        return cls(pairs // size, pairs % size - 1, index)


@dataclass(frozen=True)
class ItemShifts:
    """An entry for each item of each unit. A unit is a cell, or a person's cells fitted as one."""

    #: (entries,).
    unit: Array
    item: Array
    #: (entries, P): the item's part in the unit's estimates, or in a likelihood's score. A fit
    #: absorbs the share `leverage` of that part's variance, and these have it put back.
    values: Array
    leverage: Array

    @classmethod
    def of(cls, unit: Array, item: Array, residuals: Array, leverage: Array) -> "ItemShifts":
        """From the parts that are left after the fit. Trials with no item share nothing."""
        named = item >= 0
        left = np.where(leverage < LONE, 1 - leverage, np.inf)[named, None]
        values = np.nan_to_num(residuals[named], posinf=0, neginf=0) / np.sqrt(left)
        return cls(unit[named], item[named], values, leverage[named])

    def of_units(self, chosen: Array) -> "ItemShifts":
        """Those of this mask of units."""
        keep = chosen[self.unit]
        return self if keep.all() else ItemShifts(*(own[keep] for own in vars(self).values()))


def sums(index: Array, values: Array, size: int) -> Array:
    """Of the rows of (rows, ...) `values` that have each index."""
    columns = values.reshape(len(values), -1).T
    totals = np.transpose([np.bincount(index, column, size) for column in columns])
    return totals.reshape(size, *values.shape[1:])
