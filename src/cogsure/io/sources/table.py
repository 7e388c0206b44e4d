"""Any source as one table whose columns are read on demand."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import Labels, Numbers, Parsed, header_key, is_missing, listing
from cogsure.io.sources.parts import Loaded, Part, end_to_end, load_run, open_parts, runs
from cogsure.io.sources.paths import find_files
from cogsure.io.sources.typed import from_memory


class LackingError(InputError):
    """Some of a table's files lack a column that others have."""

    def __init__(self, message: str, column: str = "", paths: Sequence[Path] = ()) -> None:
        super().__init__(message)
        self.column, self.paths = column, paths


class Table:
    """The rows of one or more parts, end to end, with columns matched by name.

    Names match whatever their case and spacing. A column that is read must be in every part,
    since filling the gap would drop that part's rows unnoticed.
    """

    def __init__(
        self, parts: Sequence[Part], notes: Sequence[str] = (), concerns: Sequence[str] = ()
    ) -> None:
        self.parts = tuple(parts)
        self._sizes: list[int] = []
        self._parsed: dict[str, Parsed] = {}
        self._numbers: dict[str, Numbers] = {}
        self._labels: dict[str, Labels] = {}
        self.names = tuple(dict.fromkeys(name for part in parts for name in part.names if name))
        self.paths = tuple(part.path for part in parts if part.path)
        #: What was skipped on the way to the rows.
        self.notes = tuple(dict.fromkeys([*notes, *(n for part in parts for n in part.notes)]))
        #: The losses among the `notes` that the user did not ask for, in a few words each.
        self.concerns = tuple(concerns)

    def without(self, lacking: LackingError) -> "Table":
        """The table of the files that have the column."""
        paths = set(lacking.paths)
        note = f"left out, with no column {lacking.column!r}: {', '.join(map(str, lacking.paths))}"
        concern = f"{len(paths):,} of {len(self.paths):,} files left out (no {lacking.column!r})"
        parts = [part for part in self.parts if part.path not in paths]
        return Table(parts, (*self.notes, note), (*self.concerns, concern))

    def unread(self) -> "Table":
        """The same rows, without the columns that have been read."""
        table = Table(self.parts)
        table._sizes = self._part_sizes()
        return table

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
            self._numbers[name] = self._checked(name, self.parsed(name))
        return self._numbers[name]

    def parsed(self, name: str) -> Parsed:
        """A column's numbers, and its other text, with no objection to any."""
        self.load(numbers=[name])
        return self._parsed[name]

    def is_text(self, name: str) -> bool:
        """Whether a column is mostly words, rather than numbers with perhaps a stray word."""
        parsed = self.parsed(name)
        lead = -int(np.count_nonzero(~np.isnan(parsed.numbers.values)))
        if parsed.text:
            lead += parsed.text.spread((not is_missing(v) for v in parsed.text.values), 0).sum()
        return bool(lead > 0)

    def labels(self, name: str) -> Labels:
        """A column as codes and distinct values, exactly as the source has them."""
        self.load(labels=[name])
        return self._labels[name]

    def part_of_rows(self) -> Array:
        """For each row, the index of its file in `paths`."""
        return np.repeat(np.arange(len(self.parts)), self._part_sizes())

    def __len__(self) -> int:
        return sum(self._part_sizes())

    def where(self, row: int) -> str:
        """Where a row is in the source, such as "trials.csv, line 12"."""
        for part, size in zip(self.parts, self._part_sizes(), strict=True):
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
        parsed, coded = self.fetch(numbers, labels)
        self._parsed.update(zip(numbers, parsed, strict=True))
        self._labels.update(zip(labels, coded, strict=True))

    def fetch(
        self, numbers: Sequence[str], labels: Sequence[str], keep: Array | None = None
    ) -> Loaded:
        """Read columns without remembering them. Only rows marked in `keep` are looked at."""
        self.require([*numbers, *labels])
        found, start = [], 0
        sizes: list[int] = []
        for run in runs(self.parts):
            at = [[_position(run[0], name) for name in names] for names in (numbers, labels)]
            count = sum(self._sizes[len(sizes) : len(sizes) + len(run)])
            rows = None if keep is None else keep[start : start + count]
            loaded, run_sizes = load_run(run, at[0], at[1], rows)
            found.append(loaded)
            sizes += run_sizes
            start += count
        self._sizes = sizes
        if not any(sizes):
            raise InputError(f"There are no rows in {self.title}.")
        return end_to_end(found)

    def lacking(self, name: str) -> list[Part]:
        """The parts that have no such column."""
        has = {names: bool(_matches(names, name)) for names in {part.names for part in self.parts}}
        return [part for part in self.parts if not has[part.names]]

    def everywhere(self, name: str) -> bool:
        """Whether every part has exactly one such column."""
        return all(len(_matches(names, name)) == 1 for names in {part.names for part in self.parts})

    def require(self, names: Sequence[str]) -> None:
        """Raise unless every part has each of these columns."""
        for name in names:
            if len(parts := self.lacking(name)) == len(self.parts) and not self.find(name):
                raise self.absent(name)
            if parts:
                advice = "Every file that is read needs this column."
                error = _absent(str(parts[0].path), parts[0].names, name, advice)
                raise LackingError(str(error), name, [part.path for part in parts if part.path])

    def _part_sizes(self) -> list[int]:
        if not self._sizes:
            self._sizes = [n for run in runs(self.parts) for n in load_run(run, [], [0], None)[1]]
        return self._sizes

    def _checked(self, name: str, parsed: Parsed) -> Numbers:
        if parsed.text and (found := parsed.text.first(lambda value: not is_missing(value))):
            row, value = found
            problem = (
                "repeats the header. Remove that line, or give the files one by one"
                if header_key(str(value)) == header_key(name)
                else f"has {value!r} in column {name!r}, where a number is due. "
                "Correct it, or leave it empty if it is missing"
            )
            raise InputError(f"{self.where(row)} {problem}.")
        return parsed.numbers


def _matches(names: Sequence[str], name: str) -> list[int]:
    key = header_key(name)
    exact = [i for i, header in enumerate(names) if header == name]
    return exact or [i for i, header in enumerate(names) if header_key(header) == key]


def _position(part: Part, name: str) -> int:
    title = str(part.path or "the data")
    positions = _matches(part.names, name)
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
    parts, empty = open_parts(files)
    if not empty:
        return Table(parts, notes)
    notes.append(f"left out, with no rows: {', '.join(map(str, empty))}")
    return Table(parts, notes, [f"{len(empty):,} of {len(files):,} files left out (no rows)"])
