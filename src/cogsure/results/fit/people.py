"""A fit's cells arranged by person and condition, and outside measures matched to the people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.people import read_outside
from cogsure.io.sources.fields import header_key, header_words, listing
from cogsure.results.text import reading

_SESSIONS = {"session", "sess", "visit", "day", "wave", "occasion", "timepoint", "retest"}


@dataclass(frozen=True)
class People:
    column: str
    names: pd.Index
    #: (cells,): each cell's person.
    person: Array
    keys: pd.DataFrame
    #: The other `by` columns: those that vary within some person, and those that never do.
    within: list[str]
    between: list[str]

    @classmethod
    def of(cls, keys: pd.DataFrame, participant: str | None) -> "People":
        if participant is None and keys.shape[1] == 1:
            participant = keys.columns[0]
        matches = [name for name in keys if header_key(name) == header_key(participant or "")]
        if not matches:
            raise InputError(
                f"Say which `by` column holds the people, with participant=: {listing(keys)}."
                if keys.shape[1]
                else "This fit has one cell. Fit several people, with participant= or by=."
            )
        column = str(participant if participant in matches else matches[0])
        person, names = pd.factorize(keys[column], use_na_sentinel=False)
        varies = keys.drop(columns=column).groupby(person).nunique(dropna=False).max() > 1
        within, between = (list(varies.index[varies == side]) for side in (True, False))
        return cls(column, names, person, keys, within, between)

    def levels(self, columns: Sequence[str]) -> tuple[Array, list[tuple[str, ...]]]:
        """Each cell's combination of these columns, and the combinations in order."""
        if not columns:
            return np.zeros(len(self.keys), int), [()]
        code = self.keys.groupby(list(columns), observed=True, dropna=False).ngroup().to_numpy()
        firsts = self.keys[list(columns)].iloc[np.unique(code, return_index=True)[1]]
        return code, [tuple(map(str, row)) for row in firsts.itertuples(index=False)]

    def contrasts(self) -> dict[str, dict[int, int]]:
        """By label, the signed conditions of each score: every condition, then the differences
        between those that differ in one column."""
        levels = self.levels(self.within)[1]
        found = {", ".join(level): {at: 1} for at, level in enumerate(levels)}
        for (i, first), (j, second) in combinations(enumerate(levels), 2):
            pairs = list(zip(first, second, strict=True))
            if sum(a != b for a, b in pairs) == 1:
                found[", ".join(a if a == b else f"{b} - {a}" for a, b in pairs)] = {j: 1, i: -1}
        return found

    def sessions(self, column: str | None) -> tuple[str | None, dict[int, int]]:
        """The column of two sessions, if it is given or has a usual name; and for each condition,
        the same one in the other session."""
        two = [name for name in self.within if self.keys[name].nunique() == 2]
        usual = [name for name in two if _SESSIONS.intersection(header_words(name))]
        named = [name for name in two if header_key(name) == header_key(str(column))]
        if column is not None and not named:
            raise InputError(
                f"session is {column!r}; give a `by` column that has two values within people"
                f"{f': {listing(two)}' * bool(two)}."
            )
        if len(found := usual if column is None else named) != 1:
            return None, {}
        at, levels = self.within.index(found[0]), self.levels(self.within)[1]
        rest = [level[:at] + level[at + 1 :] for level in levels]
        pairs = permutations(range(len(levels)), 2)
        return found[0], {i: j for i, j in pairs if rest[i] == rest[j]}

    def match(self, outside: Any) -> tuple[dict[str, Array], list[str]]:
        """Each numeric column of a table with a row a person, and an account of the matching."""
        measures, notes = read_outside(outside, self.column, self.names)
        return measures, list(reading.lines(notes))
