"""Any number of trials in bounded space, in a form that the screen and the summaries can read.

Running sums alone would not do, since the cut-off for lapses moves with every trial. So there is
a set of sums for each narrow band of RT and each kind of response.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import cos, floor, inf, isnan, log, sin, tau

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column
from cogsure.core.trials import Trials
from cogsure.engines.screening import Screening

# The relative width of a band, and an RT on an edge: the usual cut-off for anticipations.
_BAND, _EDGE = 0.005, 0.1


@dataclass(frozen=True)
class Weighted(Trials):
    """One cell in which each row stands for `weights` trials."""

    weights: Array

    def total(self, values: Array) -> Array:
        return (self.weights * values).sum(keepdims=True)

    def histogram(self, bins: Array, chosen: Array | slice, size: int) -> Array:
        return np.bincount(bins[chosen], self.weights[chosen], size)

    def spread(self, values: Values) -> Array:
        return np.asarray(values)

    def ranked_rt(self, rank: Values) -> Array:
        return self.ranked_sum(rank, rank + 1)

    def ranked_sum(self, start: Array, stop: Array) -> Array:
        return np.asarray(np.interp(stop, *self._running) - np.interp(start, *self._running))

    def ordered_rt(self, cells: Array) -> Array:
        """The slowest, which are all that is needed."""
        return np.sort(self.ranked_rt(np.arange(max(self.counts[0] - 1000, 0), self.counts[0])))

    def where(self, keep: Array) -> "Weighted":
        kept = {name: values[keep] for name, values in self.columns.items()}
        return Weighted(kept, self.total(keep).astype(int), self.weights[keep])

    @cached_property
    def _running(self) -> tuple[Array, Array]:
        """The number of trials and the sum of their RTs, up to each row."""
        return np.append(0, self.weights.cumsum()), np.append(
            0, np.cumsum(self.weights * self["rt"])
        )


class Tally:
    """Keeps counts, means, variances and resultants exactly, and RTs to within their band."""

    def __init__(self, columns: Sequence[Column], screening: Screening) -> None:
        self._columns, self._screening = columns, screening
        self._rows: dict[tuple[float, ...], int] = {}
        # The count, then two sums a column.
        self._sums = np.zeros((64, 1 + 2 * len(columns)))

    def add(self, values: Sequence[float]) -> None:
        key: list[float] = []
        terms = [1.0]
        for column, value in zip(self._columns, values, strict=True):
            if isnan(value):
                key.append(inf)
            elif column.kind == "time":
                rule = self._screening
                key += [floor(log(value / _EDGE) / _BAND), value < (rule.min_rt or 0)]
                key += [value > (rule.max_rt or inf), value >= (rule.deadline or inf)]
            else:
                key.append(value if column.kind in ("binary", "category") else 0)
            if column.kind == "angle":
                radians = value * tau / (column.period or tau)
                terms += [cos(radians), sin(radians)]
            else:
                terms += [value, value * value]
        row = self._rows.setdefault(tuple(key), len(self._rows))
        if row == len(self._sums):
            self._sums = np.vstack([self._sums, np.zeros_like(self._sums)])
        self._sums[row] += terms

    def trials(self) -> Weighted:
        """Each set of sums as two rows of half its weight, which have the same sums."""
        count, *sums = self._sums[: len(self._rows)].T
        columns = {}
        for column, first, second in zip(self._columns, sums[::2], sums[1::2], strict=True):
            centre, gap = first / count, np.zeros(len(count))
            if column.kind == "angle":
                unit = (column.period or tau) / tau
                centre = unit * np.arctan2(second, first)
                gap = unit * np.arccos(np.minimum(np.hypot(first, second) / count, 1))
            elif column.kind == "number":
                gap = np.sqrt(np.maximum(second / count - centre**2, 0))
            columns[column.name] = np.concatenate([centre - gap, centre + gap])
        order = columns["rt"].argsort() if "rt" in columns else slice(None)
        ordered = {name: values[order] for name, values in columns.items()}
        return Weighted(ordered, np.array([int(count.sum())]), np.tile(count / 2, 2)[order])
