"""A study's trials in the order in which they were learned from, and as data sets.

A *run* is the trials through which a learner's state carries: those of one block of one `by` cell.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import BLOCK, ORDER, distinct
from cogsure.core.trials import Trials
from cogsure.distribution import Flag
from cogsure.engines.likelihood.groups import Grouped
from cogsure.engines.likelihood.learning.likelihood import FIRST, LearnerLikelihood
from cogsure.engines.likelihood.trials.groups import arranged
from cogsure.engines.likelihood.trials.likelihood import COUNTED

#: Among the columns: a trial's cell; and, in a data set, its place among the study's trials.
CELL, PLACE = "cell index", "place"

_REPEATED = Flag(
    "repeated trial numbers",
    "The order of the trials is not known. If the numbers start again in each block, name the "
    "block column (--column block=NAME). If they are several people's, add that column to by.",
    True,
)
_UNREWARDED = Flag(
    "no rewards to learn from",
    "Every reward is the same. Check the reward column; a trial that paid nothing needs a 0, since "
    "an empty cell means no feedback.",
    True,
)


@dataclass(frozen=True)
class Runs:
    #: Flat, by run and then by trial. A response is an index, or −1 for none.
    columns: Mapping[str, Array]
    run: Array
    #: Each trial's `by` cell.
    sequence: Array
    #: The shape of the cells.
    shape: tuple[int, ...]
    #: The trials whose cell has runs of its own, though its `by` cell has other cells.
    apart: Array | bool = False

    @classmethod
    def of(cls, rows: Trials, sequence: Array | None = None) -> "Runs":
        """The rows have `COUNTED`. `sequence` gives each cell's `by` cell, if that has several."""
        cell = rows.cell
        columns = {**rows.columns, CELL: cell}
        columns["response"] = np.nan_to_num(rows["response"], nan=-1)
        own = cell if sequence is None else sequence[cell]
        found = cls(columns, own, own, rows.counts.shape).split(BLOCK in columns, False)
        if sequence is not None and (repeated := found.repeated).any():
            # Conditions that each number their trials from the start were run apart.
            return found.split(BLOCK in columns, np.isin(found.sequence, found.sequence[repeated]))
        return found

    def split(self, blocks: bool, cells: Array | bool) -> "Runs":
        """Into runs at each block or not, and at each cell for these trials."""
        columns, run = dict(self.columns), self.sequence
        if np.any(cells):
            run = _nested(run, columns[CELL] * cells)
        if BLOCK in columns:
            block = np.nan_to_num(columns[BLOCK], nan=-1) + 1
            if blocks:
                run = _nested(run, block)
            elif self._ties(run).any():
                # Blocks that each number their trials from the start follow one another.
                columns[ORDER] = _nested(block, columns[ORDER])
        order = np.lexsort([columns["response"], columns[ORDER], run])
        ordered = {name: values[order] for name, values in columns.items()}
        apart = np.broadcast_to(cells, order.shape)[order]
        run = np.cumsum(np.diff(run[order], prepend=-1) > 0) - 1
        return Runs(ordered, run, self.sequence[order], self.shape, apart)

    @property
    def numbered(self) -> "Runs":
        """With `PLACE`, so that a `split` can be traced back."""
        return replace(self, columns={**self.columns, PLACE: np.arange(len(self.run))})

    @cached_property
    def first(self) -> Array:
        return np.diff(self.run, prepend=-1) > 0

    @cached_property
    def repeated(self) -> Array:
        """The trials whose number an earlier one of their run has."""
        return self._ties(self.run)

    @cached_property
    def linked(self) -> bool:
        """Whether any run passes through several cells."""
        return bool(((np.diff(self.columns[CELL]) != 0) & ~self.first[1:]).any())

    @property
    def switched(self) -> Array:
        """The cells in which some run has more than one response."""
        chosen = self.columns["response"] >= 0
        response, run = self.columns["response"][chosen], self.run[chosen]
        changed = run[1:][(np.diff(response) != 0) & (np.diff(run) == 0)]
        cells = self.columns[CELL][np.isin(self.run, changed)]
        return np.isin(np.arange(np.prod(self.shape)), cells).reshape(self.shape)

    @property
    def skipped(self) -> float:
        """The share of steps in the trial numbers that are longer than is usual."""
        # They are nearly in order, which only the stable sort gains from.
        steps = np.diff(np.sort(self.sequence + 1j * self.columns[ORDER], kind="stable"))
        steps = steps.imag[(steps.real == 0) & (steps.imag > 0)]
        return float(np.mean(steps > 1.5 * np.quantile(steps, 0.1))) if len(steps) else 0.0

    def group(
        self, blank: LearnerLikelihood, unit: Array | None = None, weights: Array | None = None
    ) -> Grouped:
        """As `group_trials`. A cell by itself has the whole of its runs to learn from."""
        cell, taken = self.columns[CELL], np.arange(len(self.run))
        owner, shape = (cell, self.shape) if unit is None else (unit[cell], (int(unit.max()) + 1,))
        if unit is None and self.linked:
            pairs = distinct({"cell": cell, "run": self.run}, len(cell))[0]
            sizes = np.bincount(self.run)[pairs["run"]]
            starts = np.flatnonzero(self.first)[pairs["run"]] - sizes.cumsum() + sizes
            owner, taken = (
                pairs["cell"].repeat(sizes),
                starts.repeat(sizes) + np.arange(sizes.sum()),
            )
        order = np.argsort(owner, kind="stable")
        owner, taken = (own[order[owner[order] >= 0]] for own in (owner, taken))
        columns = {name: values[taken] for name, values in self.columns.items()}
        columns |= {FIRST: self.first[taken], PLACE: taken}
        if unit is None:
            columns[COUNTED] = columns[COUNTED] * (columns[CELL] == owner)

        def total(values: Array) -> Array:
            return np.bincount(owner, values, np.prod(shape, dtype=int))

        reward, chosen = columns["reward"], columns["response"] >= 0
        fed = chosen & ~np.isnan(reward)
        mean = total(np.where(fed, reward, 0)) / total(fed).clip(1)
        alike = total(fed & (abs(reward - mean[owner]) > 1e-9)) == 0
        # Wins alone, beside empty cells, are a file that leaves out its zeros.
        idle = alike & ((mean == blank.own.initial) | (total(chosen & ~fed) > 0))
        unfit = {
            _REPEATED: total(self.repeated[taken]) > 0,
            _UNREWARDED: idle & (total(columns[COUNTED]) > 0),
        }
        return arranged(blank, columns, owner, shape, weights, unfit)

    def _ties(self, within: Array) -> Array:
        """Only among choices, since a program may write a row for each screen of a trial."""
        chosen = np.flatnonzero(self.columns["response"] >= 0)
        first = np.unique((within + 1j * self.columns[ORDER])[chosen], return_index=True)[1]
        tied = np.zeros(len(within), bool)
        tied[np.delete(chosen, first)] = True
        return tied


def _nested(outer: Array, inner: Array) -> Array:
    """An index of the pairs, in their order."""
    return distinct({"a": outer, "b": inner}, len(outer))[1]
