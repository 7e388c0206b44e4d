"""A fit's cells arranged by person and condition, and outside measures matched to the people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.people import read_outside
from cogsure.io.sources.fields import header_key, listing
from cogsure.results.text import reading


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

    def match(self, outside: Any) -> tuple[dict[str, Array], list[str]]:
        """Each numeric column of a table with a row a person, and an account of the matching."""
        measures, notes = read_outside(outside, self.column, self.names)
        return measures, list(reading.lines(notes))
