"""`Dataset`, what was read for a fit; and `Design`, what was read for a plan."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Layout, Stimuli
from cogsure.core.notes import Note
from cogsure.core.trials import Trials

if TYPE_CHECKING:
    import pandas as pd

#: For each column that may hold conditions, a label and a mask of cells for each of its values.
Conditions: TypeAlias = Mapping[str, Mapping[str, Array]]


@dataclass(frozen=True)
class Items:
    """The words, pictures or gambles of a study, if they are a sample. Rows then have `ITEM`."""

    column: str
    count: int
    #: Where the data are counts that were added up in each cell, the rows before that.
    counts: Trials | None = None


@dataclass(frozen=True)
class Dataset:
    """The columns that a model declares, in cells. Times are in seconds, and NaN is missing.

    Summaries and counts have one row a cell. A layout with stimuli has the columns `STIMULUS`
    (-1 where none was shown), `response` and `COUNT`. Trials may have `DEADLINE` and `SIDE` too.
    """

    layout: Layout
    #: A row a cell with the `by` columns, sorted.
    keys: "pd.DataFrame"
    #: (cells,): the trials that each has or is summarised from, before any are screened out.
    trials: Array
    conditions: Conditions
    #: The rows, as successive runs of whole cells.
    batches: Callable[[], Iterator[Trials]]
    #: Rows that lack a key, such as instruction screens: the keys that they have, and `n`.
    unlabelled: "pd.DataFrame"
    notes: tuple[Note, ...]
    paths: tuple[Path, ...]
    #: Where a cell's first row is in the source, such as "trials.csv, line 12".
    where: Callable[[int], str]
    #: The distinct stimuli of all cells.
    stimuli: Stimuli
    #: The key that tells people apart, if they are a sample from a population.
    participant: str | None = None
    #: If the rows are on disk, they can be had only during the fit. This gives them in any order,
    #: which is quicker.
    on_disk: Callable[[], Iterator[Trials]] | None = None
    items: Items | None = None

    @property
    def rows(self) -> Trials:
        """All of them at once. If they are on disk, that is only during the fit."""
        first, *rest = parts = list(self.batches())
        if not rest:
            return first
        columns = {name: np.concatenate([part[name] for part in parts]) for name in first.columns}
        return Trials(columns, np.concatenate([part.counts for part in parts]))

    @property
    def holds_trials(self) -> bool:
        """Whether it is of trials, and they can still be had after the fit."""
        return self.layout.rows == "trials" and not self.on_disk

    @property
    def condition_masks(self) -> list[Array]:
        return [mask for column in self.conditions.values() for mask in column.values()]


@dataclass(frozen=True)
class Design:
    """A planned experiment. Where trials are all alike, it has one row and no stimulus columns."""

    #: The distinct stimuli.
    stimuli: Stimuli
    #: For each row that was given, in order: its stimulus, and its number of trials.
    rows: Array
    repeats: Array
    paths: tuple[Path, ...] = ()

    @property
    def counts(self) -> Array:
        """The trials of each distinct stimulus."""
        return np.bincount(self.rows, self.repeats)

    @property
    def trials(self) -> int:
        return int(self.repeats.sum())

    @property
    def shown(self) -> Array:
        """Each trial's stimulus."""
        return self.rows.repeat(self.repeats.astype(int))
