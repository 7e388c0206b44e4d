"""A fit's cells arranged by person and condition, and outside measures matched to the people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import header_key, is_missing, listing
from cogsure.io.sources.table import read_table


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
        table = read_table(outside)
        key = table.find(self.column)
        if key is None:
            raise table.absent(self.column, "It says whose measures each row holds.")
        labels = table.labels(key)
        theirs = pd.Series(labels.values, dtype=object).reindex(labels.codes).reset_index(drop=True)
        blank = theirs.map(lambda value: pd.isna(value) or is_missing(str(value)))
        theirs = theirs[~blank]
        ours = pd.Series(self.names, dtype=object)
        # A file cannot tell 7 from "007", so they match unless that would merge two people.
        spell = _as_number if ours.map(_as_number).is_unique else _as_text
        spelt, wanted = theirs.map(spell), ours.map(spell)
        for row in spelt.index[spelt.duplicated()][:1]:
            raise InputError(
                f"{table.where(row)} repeats {key} {theirs[row]!r}. Give one row a person."
            )
        rows = pd.Series(spelt.index, spelt.to_numpy()).reindex(wanted).fillna(-1).to_numpy(int)
        if (rows < 0).all():
            raise InputError(
                f"No {key} of {table.title} ({listing(map(str, theirs))}) is in the fit "
                f"({listing(map(str, ours))}). Spell them alike."
            )
        others = [name for name in table.names if name != key]
        words = [name for name in others if table.is_text(name)]
        measures = {
            name: np.where(rows < 0, np.nan, table.numbers(name).values[rows])
            for name in others
            if name not in words
        }
        if not measures:
            raise InputError(f"There is no column of numbers in {table.title} besides {key!r}.")
        lists = {
            "People with no outside row": list(ours[rows < 0]),
            "Outside rows with nobody in the fit": list(theirs[~spelt.isin(wanted)]),
            f"Outside rows with no {key}": [table.where(row) for row in blank.index[blank]],
            "Columns of words, not used": words,
        }
        return measures, [
            f"{(rows >= 0).sum():,} of {len(rows):,} people have a row in the outside table.",
            *(
                f"{what} ({len(of):,}): {listing(map(str, of))}."
                for what, of in lists.items()
                if of
            ),
        ]


def _as_text(value: object) -> str:
    return str(value).strip().removesuffix(".0")


def _as_number(value: object) -> str:
    text = _as_text(value)
    return (text.lstrip("0") or "0") if text.isdecimal() else text
