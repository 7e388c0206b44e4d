"""A second table's columns, looked up for each row by the columns that the two share."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.cells import combinations, file_labels
from cogsure.io.sources.fields import NO_LABEL, Labels, listing
from cogsure.io.sources.parts import Loaded, take
from cogsure.io.sources.paths import stem
from cogsure.io.sources.table import Table

Key: TypeAlias = tuple[str, ...]

_WHOLE = re.compile(r"(0|-?[1-9]\d*)[.,]0+")
_FRACTION = re.compile(r"-?\d+,\d+")


class Join:
    """A table with one row for each key, and a count of the rows that looked each key up."""

    def __init__(self, data: Table, other: Table) -> None:
        self.other = other
        self.shared = [name for name in other.names if data.find(name)]
        #: Each file's key, where the files' names are what is matched.
        self._files: dict[str, str] = {}
        self.on = self.shared or [self._file_column(data)]
        self.added = [name for name in other.names if name not in self.shared]
        other.load(labels=self.on)
        group, keys = _keys([other.labels(name) for name in self.on])
        self._rows: dict[Key, int] = {}
        for row, at in enumerate(group):
            key = keys[at] if self.shared else (_stem(keys[at][0]),)
            if all(key) and (first := self._rows.setdefault(key, row)) != row:
                raise InputError(
                    f"{other.where(first)} and {other.where(row)} both have {listing(key)} in "
                    f"{listing(self.on)}. A table in join (--join) needs one row for each; it is "
                    "joined on every column that it shares with the data."
                )
        self._seen: Counter[Key] = Counter()

    def _file_column(self, data: Table) -> str:
        stems = [stem(path) for path in data.paths]
        names = [name for name in [self.other.find("file")] if name] or self.other.names
        for name in names if stems else ():
            values = {_stem(_text(value)) for value in self.other.labels(name).values}
            # BIDS and PsychoPy begin a file's name with the participant and an underscore.
            self._files = {s: s if _text(s) in values else s.split("_")[0] for s in stems}
            # Small numbers in an unnamed column could as well be ages or scores.
            shared = values & set(map(_text, self._files.values()))
            if self.other.find("file") or (shared and name == self.other.names[0]):
                return name
        raise InputError(
            f"{self.other.title} in join (--join) has the columns {listing(self.other.names)}, and "
            f"the data have {listing(data.names, 30)}. Give the column to join on one name in "
            "both, or call it 'file' if it holds the names of the files."
        )

    def rows(self, data: Table) -> tuple[Array, Array, list[Key]]:
        """For each row of `data`, its row in the other table or -1, and its index in the keys."""
        data.load(labels=self.shared)
        columns = [data.labels(name) for name in self.shared]
        if not columns:
            files = file_labels(data)
            columns = [Labels(files.codes, tuple(self._files[name] for name in files.values))]
        group, keys = _keys(columns)
        return np.array([self._rows.get(key, -1) for key in keys])[group], group, keys

    def count(self, group: Array, keys: Sequence[Key]) -> None:
        for key, rows in zip(keys, np.bincount(group, minlength=len(keys)), strict=True):
            if rows and any(key):
                self._seen[key] += int(rows)

    def account(self) -> tuple[list[str], list[str]]:
        """Notes on the rows that were counted, and any concern. Raises if none had a match."""
        title = self.other.title if self.other.paths else "the joined table"
        on = listing(self.shared) if self.shared else f"the files' names ({self.on[0]!r})"
        lost = [key for key in self._seen if key not in self._rows]
        unused = [key for key in self._rows if key not in self._seen]
        plain = {_loosely(key): key for key in unused}
        alike = [
            f"{_shown([k])} and {_shown([plain[p]])}" for k in lost if (p := _loosely(k)) in plain
        ]
        hint = f"; {', '.join(alike[:8])} look alike, but IDs match only as typed" * bool(alike)
        if len(lost) == len(self._seen):
            raise InputError(
                f"No row of the data matches {title} on {on}: the data have {_shown(lost, 8)}, "
                f"and it has {_shown(unused, 8)}{hint}. Write them the same way in both."
            )
        notes = [f"joined {title} on {on}, adding {listing(self.added, 30) or 'nothing'}"]
        rows = sum(self._seen[key] for key in lost)
        if lost:
            notes.append(
                f"not in {title}, so its columns are empty in {rows:,} rows: {_shown(lost)}{hint}"
            )
        if unused:
            notes.append(f"in {title} but not in the rows used: {_shown(unused)}")
        return notes, [f"{rows:,} rows with no match in {title}"] * bool(lost)


class Joined(Table):
    """The rows of `data`, with the columns that `join` adds; these are empty without a match."""

    def __init__(self, data: Table, join: Join) -> None:
        super().__init__(data.parts, data.notes, data.concerns)
        self._data, self.join = data, join
        self.names = (*data.names, *join.added)
        self._rows, self.group, self.keys = join.rows(data)

    def __len__(self) -> int:
        return len(self._data)

    def part_of_rows(self) -> Array:
        return self._data.part_of_rows()

    def where(self, row: int) -> str:
        return self._data.where(row)

    def fetch(
        self, numbers: Sequence[str], labels: Sequence[str], keep: Array | None = None
    ) -> Loaded:
        own = [[name for name in names if self._data.find(name)] for names in (numbers, labels)]
        added = [
            [name for name in names if not self._data.find(name)] for names in (numbers, labels)
        ]
        mine = self._data.fetch(own[0], own[1], keep) if any(own) else ([], [])
        rows = self._rows if keep is None else self._rows[keep]
        theirs = self.join.other.fetch(added[0], added[1]) if any(added) else ([], [])
        theirs = take(theirs, rows, blank=rows < 0)
        parsed = dict(zip(own[0] + added[0], mine[0] + theirs[0], strict=True))
        coded = dict(zip(own[1] + added[1], mine[1] + theirs[1], strict=True))
        return [parsed[name] for name in numbers], [coded[name] for name in labels]


def _keys(columns: Sequence[Labels]) -> tuple[Array, list[Key]]:
    """Each row's index among the keys, and the keys, with "" for an empty value."""
    group, first = combinations([column.codes for column in columns])
    texts = [Labels(c.codes[first], ()).spread(map(_text, c.values), "").tolist() for c in columns]
    return group, list(zip(*texts, strict=True))


def _text(value: object) -> str:
    """A value as typed, but for the ".0" and the decimal comma that programs add to numbers."""
    text = unicodedata.normalize("NFC", str(value).strip())
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return "" if text in NO_LABEL else text.replace(",", ".") if _FRACTION.fullmatch(text) else text


def _stem(name: str) -> str:
    return stem(Path(name)) if re.search(r"\.[A-Za-z]+$", name) else name


def _loosely(key: Key) -> Key:
    return tuple(text.casefold().lstrip("0").rstrip("0" * ("." in text)) for text in key)


def _shown(keys: Sequence[Key], limit: int = 50) -> str:
    return listing((key[0] if len(key) == 1 else key for key in keys), limit)
