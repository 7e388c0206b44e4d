"""Any source as one table whose columns are read on demand."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from cogsure.arrays import Array
from cogsure.errors import InputError
from cogsure.tables.database import Database
from cogsure.tables.fields import Labels, Numbers, Parsed, header_key, is_missing, listing
from cogsure.tables.paths import find_files
from cogsure.tables.sources import open_part
from cogsure.tables.typed import from_memory


class Part(Protocol):
    """One file or frame. A new input format is one more implementation."""

    @property
    def path(self) -> Path | None: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    def where(self, row: int) -> str: ...
    def load(
        self, numbers: Sequence[int], labels: Sequence[int]
    ) -> tuple[list[Parsed], list[Labels]]:
        """Read the columns at these positions, in one pass."""


class Table:
    """The rows of one or more parts, end to end, with columns matched by name.

    Names match whatever their case and spacing. A column that is read must be in every part,
    since filling the gap would drop that part's rows unnoticed.
    """

    def __init__(self, parts: Sequence[Part], notes: Sequence[str] = ()) -> None:
        self._parts = tuple(parts)
        self._sizes: list[int] = []
        self._parsed: dict[str, list[Parsed]] = {}
        self._numbers: dict[str, Numbers] = {}
        self._labels: dict[str, Labels] = {}
        self.names = tuple(dict.fromkeys(name for part in parts for name in part.names if name))
        self.paths = tuple(part.path for part in parts if part.path)
        #: What was skipped on the way to the rows.
        self.notes = (*notes, *(note for part in parts for note in part.notes))

    @property
    def title(self) -> str:
        """What to call the table in a message."""
        if len(self.paths) > 1:
            return f"{self.paths[0]} (and {len(self.paths) - 1} more)"
        return str(self.paths[0]) if self.paths else "the data"

    def account(self, rows: str) -> tuple[str, ...]:
        """How many rows of what came from where, and what was skipped."""
        origin = f"{len(self.paths):,} files" if len(self.paths) > 1 else self.title
        return f"{len(self):,} row{'s' * (len(self) > 1)} of {rows} from {origin}", *self.notes

    def find(self, name: str) -> str | None:
        """The header that `name` stands for, if there is one."""
        return next((self.names[i] for i in _matches(self.names, name)), None)

    def absent(self, name: str, advice: str = "") -> InputError:
        """The error for a column that is not there."""
        return _absent(self.title, self.names, name, advice)

    def numbers(self, name: str) -> Numbers:
        """A column as floats. Text other than a spelling of "missing" is an error."""
        if name not in self._numbers:
            self.load(numbers=[name])
            self._numbers[name] = self._joined(name, self._parsed[name])
        return self._numbers[name]

    def is_text(self, name: str) -> bool:
        """Whether a column is mostly words, rather than numbers with perhaps a stray word."""
        self.load(numbers=[name])
        lead = 0
        for piece in self._parsed[name]:
            lead -= int(np.count_nonzero(~np.isnan(piece.numbers.values)))
            if piece.text:
                lead += piece.text.spread((not is_missing(v) for v in piece.text.values), 0).sum()
        return bool(lead > 0)

    def labels(self, name: str) -> Labels:
        """A column as codes and distinct values, exactly as the source has them."""
        self.load(labels=[name])
        return self._labels[name]

    def part_of_rows(self) -> Array:
        """For each row, the index of its file in `paths`."""
        return np.repeat(np.arange(len(self._parts)), self._part_sizes())

    def __len__(self) -> int:
        return sum(self._part_sizes())

    def where(self, row: int) -> str:
        """Where a row is in the source, such as "trials.csv, line 12"."""
        for part, size in zip(self._parts, self._part_sizes(), strict=True):
            if row < size:
                return part.where(int(row))
            row -= size
        raise IndexError(row)

    def load(self, numbers: Sequence[str] = (), labels: Sequence[str] = ()) -> None:
        """Read several columns in one pass, which is faster than asking for each in turn."""
        numbers = [name for name in dict.fromkeys(numbers) if name not in self._parsed]
        labels = [name for name in dict.fromkeys(labels) if name not in self._labels]
        if not numbers and not labels:
            return
        loaded = [
            part.load(*([_position(part, name) for name in names] for names in (numbers, labels)))
            for part in self._parts
        ]
        self._sizes = [
            len(parsed[0].numbers.values if parsed else coded[0].codes) for parsed, coded in loaded
        ]
        if not any(self._sizes):
            raise InputError(f"There are no rows in {self.title}.")
        for i, name in enumerate(numbers):
            self._parsed[name] = [parsed[i] for parsed, _ in loaded]
        for i, name in enumerate(labels):
            self._labels[name] = Labels.joined([coded[i] for _, coded in loaded])

    def _part_sizes(self) -> list[int]:
        if not self._sizes:
            self._sizes = [len(part.load([], [0])[1][0].codes) for part in self._parts]
        return self._sizes

    def _joined(self, name: str, pieces: list[Parsed]) -> Numbers:
        for part, piece in zip(self._parts, pieces, strict=True):
            if piece.text and (found := piece.text.first(lambda value: not is_missing(value))):
                row, value = found
                problem = (
                    "repeats the header. Remove that line, or give the files one by one"
                    if header_key(str(value)) == header_key(name)
                    else f"has {value!r} in column {name!r}, where a number is due. "
                    "Correct it, or leave it empty if it is missing"
                )
                raise InputError(f"{part.where(row)} {problem}.")
        numbers = [piece.numbers for piece in pieces]
        if len(numbers) == 1:
            return numbers[0]
        return Numbers(
            np.concatenate([piece.values for piece in numbers]),
            durations=all(piece.durations for piece in numbers),
            decimal_comma=any(piece.decimal_comma for piece in numbers),
        )


def _matches(names: Sequence[str], name: str) -> list[int]:
    key = header_key(name)
    exact = [i for i, header in enumerate(names) if header == name]
    return exact or [i for i, header in enumerate(names) if header_key(header) == key]


def _position(part: Part, name: str) -> int:
    title = str(part.path or "the data")
    positions = _matches(part.names, name)
    if not positions:
        raise _absent(title, part.names, name, "Every file that is read needs this column.")
    if len(positions) > 1:
        numbers = " and ".join(str(i + 1) for i in positions)
        raise InputError(f"Columns {numbers} of {title} are each called {name!r}. Rename one.")
    return positions[0]


def _absent(title: str, names: Sequence[str], name: str, advice: str) -> InputError:
    key = header_key(name)
    near = [
        header
        for header in names
        if f"_{key}_" in f"_{header_key(header)}_"
        or difflib.SequenceMatcher(None, key, header_key(header)).ratio() >= 0.65
    ]
    sentences = [
        f"There is no column {name!r} in {title}.",
        f"Near matches: {listing(near)}." if near else "",
        f"The columns are {listing(filter(None, names), 40)}." if names else "",
        advice,
    ]
    return InputError(" ".join(filter(None, sentences)))


def read_table(source: Any) -> Table:
    """Open a path, a pattern, a folder, a list of those, a data frame or a dict of arrays.

    >>> read_table({"Width": [1, 2.5]}).numbers("width").values
    array([1. , 2.5])
    """
    if isinstance(source, Table):
        return source
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("The list of files is empty.")
    if not all(isinstance(item, str | os.PathLike) for item in sources):
        return Table([from_memory(source)])
    files, notes = find_files(sources)
    database = Database()
    return Table([open_part(path, database) for path in files], notes)
