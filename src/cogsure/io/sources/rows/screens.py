"""Rows that PsychoPy and jsPsych write for other screens than the trials, such as instructions.

They have no response, and would pass for time-outs. What tells them apart is the loop or the kind
of screen that wrote them, which is settled before anyone responds.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.io.sources.fields import Labels, as_typed, is_missing
from cogsure.io.sources.rows.cells import combinations
from cogsure.io.sources.table import Table

#: PsychoPy's counter of a loop, which is empty outside that loop.
LOOP = re.compile(r"(.+)\.this(?:Trial)?N")
_JSPSYCH, _KINDS = ("trial_index", "time_elapsed"), ("trial_type", "task", "test_part")


@dataclass(frozen=True)
class Screens:
    #: The headers that say which screen wrote a row, and those that every answered trial fills.
    marks: Sequence[str]
    answers: Sequence[str]
    #: The marks of the screens on which nothing was ever answered.
    others: frozenset[tuple[object, ...]]

    @classmethod
    def of(cls, table: Table, marks: Sequence[str], answers: Sequence[str]) -> "Screens | None":
        """None if this table has only trials, or none."""
        screens, answered = _screens(table, marks, answers)
        trials = {screens.values[at] for at in np.unique(screens.codes[answered])}
        others = frozenset(screens.values) - trials
        return cls(marks, answers, others) if trials and others else None

    def among(self, table: Table) -> Array:
        """Which of its rows are not trials."""
        screens, answered = _screens(table, self.marks, self.answers)
        return screens.spread((one in self.others for one in screens.values), False) & ~answered


def screen_marks(table: Table) -> list[str]:
    """The headers for `Screens`, if one of those programs wrote the table."""
    found = list(filter(LOOP.fullmatch, table.names))
    if all(map(table.find, _JSPSYCH)):
        found += filter(None, map(table.find, _KINDS))
    return list(filter(table.everywhere, found))


def filled(labels: Labels) -> Array:
    return labels.spread((not is_missing(value) for value in labels.values), False)


def _screens(table: Table, marks: Sequence[str], answers: Sequence[str]) -> tuple[Labels, Array]:
    """Each row's marks, and whether it was answered."""
    table.load(labels=[*marks, *answers])
    columns = []
    for header in marks:
        own = table.labels(header)
        loop = LOOP.fullmatch(header)
        columns.append(Labels(1 * filled(own), ("out", "in")) if loop else own)
    codes, first = combinations([column.codes for column in columns])
    examples = (own.take(first) for own in columns)
    values = [own.spread(map(as_typed, own.values), "").tolist() for own in examples]
    answered = np.all([filled(table.labels(header)) for header in answers], axis=0)
    return Labels(codes, tuple(zip(*values, strict=True))), answered
