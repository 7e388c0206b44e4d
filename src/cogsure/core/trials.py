"""Trials grouped into cells of any sizes, with the per-cell arithmetic that summaries need."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsure.core.arrays import Array, Values

_SORTED_ROWS = 32_768


@dataclass(frozen=True)
class Trials:
    """Flat columns that run cell by cell and, within a cell, by `rt` if there is one.

    The fixed order makes quantiles a lookup, and sums the same whatever order the rows came in.
    `counts` has the shape of the cells. Those along its last axis belong to one study, and may
    inform each other; leading axes hold independent studies.
    """

    columns: Mapping[str, Array]
    counts: Array

    @classmethod
    def grouped(cls, columns: Mapping[str, Array], cell: Array, n_cells: int) -> "Trials":
        """From rows in any order, each with the index of its cell."""
        # A narrow type gets NumPy's radix sort.
        cell = cell.astype(np.min_scalar_type(n_cells))
        order, counts = np.argsort(cell, kind="stable"), np.bincount(cell, minlength=n_cells)
        if "rt" in columns:
            # A few whole cells at a time, which sort within the cache.
            starts = counts.cumsum() - counts
            edges = starts[np.diff(starts // _SORTED_ROWS, prepend=0) > 0]
            for rows in np.split(order, edges):
                # With a NaN among them, NumPy sorts several times as slowly.
                rows[:] = rows[np.argsort(np.nan_to_num(columns["rt"][rows], False, np.inf))]
                own = cell[rows]
                own -= own.min(initial=np.iinfo(own.dtype).max)
                narrow = own.astype(np.min_scalar_type(own.max(initial=0)))
                rows[:] = rows[np.argsort(narrow, kind="stable")]
        return cls({name: values[order] for name, values in columns.items()}, counts)

    @classmethod
    def stacked(cls, columns: Mapping[str, Array]) -> "Trials":
        """From columns of shape (*cells, n), as a simulator gives them."""
        *cells, n = next(iter(columns.values())).shape
        flat = {name: values.ravel() for name, values in columns.items()}
        if "rt" in columns:
            order = np.argsort(flat["rt"].reshape(-1, n))
            order += n * np.arange(len(order))[:, None]
            flat = {name: values[order.ravel()] for name, values in flat.items()}
        return cls(flat, np.full(cells, n))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @cached_property
    def _starts(self) -> Array:
        return (self.counts.cumsum() - self.counts.ravel()).reshape(self.counts.shape)

    @property
    def cell(self) -> Array:
        """Each trial's, by its flat index."""
        return np.arange(self.counts.size).repeat(self.counts.ravel())

    def histogram(self, bins: Array, chosen: Array | slice, size: int) -> Array:
        """How many of the `chosen` trials, of all cells, have each of these whole numbers."""
        return np.bincount(bins[chosen], minlength=size)

    def total(self, values: Array) -> Array:
        """Each cell's sum of a value a trial."""
        totals = np.zeros(self.counts.shape)
        filled = self.counts > 0
        totals[filled] = np.add.reduceat(values, self._starts[filled], dtype=np.float64)
        return totals

    def mean(self, values: Array) -> Array:
        """Each cell's mean of a value a trial; NaN for an empty cell."""
        return self.total(values) / np.where(self.counts > 0, self.counts, np.nan)

    def moments(self, values: Array) -> tuple[Array, Array, Array, Array]:
        """Each cell's mean, and its second, third and fourth central moments."""
        mean = self.mean(values)
        deviation = values - self.spread(mean)
        square = deviation * deviation
        return mean, self.mean(square), self.mean(square * deviation), self.mean(square * square)

    def spread(self, values: Values) -> Array:
        """A value a cell, repeated for each of its trials."""
        return np.repeat(np.broadcast_to(values, self.counts.shape).ravel(), self.counts.ravel())

    def ranked_rt(self, rank: Values) -> Array:
        """Each cell's RT at `rank` (0 is the fastest), interpolated; NaN for an empty cell."""
        if not self["rt"].size:
            return np.full(self.counts.shape, np.nan)
        rank = np.clip(rank, 0, self.counts - 1)
        low, high = (
            self["rt"].take(self._starts + edge(rank).astype(int), mode="clip")
            for edge in (np.floor, np.ceil)
        )
        return np.where(self.counts > 0, low + rank % 1 * (high - low), np.nan)

    def ranked_sum(self, start: Array, stop: Array) -> Array:
        """Each cell's sum of the RTs from rank `start` up to, but not including, `stop`."""
        edges = np.stack([self._starts + start, self._starts + stop], axis=-1).astype(int)
        sums = np.add.reduceat(np.append(self["rt"], 0), edges.ravel())[::2]
        return np.where(stop > start, sums.reshape(self.counts.shape), 0)

    def ordered_rt(self, cells: Array) -> Array:
        """The RTs of these cells together, rising."""
        return np.sort(self["rt"] if cells.all() else self["rt"][self.spread(cells)])

    def where(self, keep: Array) -> "Trials":
        if keep.all():
            return self
        kept = {name: values[keep] for name, values in self.columns.items()}
        return Trials(kept, self.total(keep).astype(int))
