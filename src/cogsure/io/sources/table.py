"""Any source as one table whose columns are read on demand."""

import copy
import difflib
import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.files import note_read
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.codes import coded_rows
from cogsure.io.sources.fields import Field, Form, Labels, Numbers, header_key, is_missing, listing
from cogsure.io.sources.formats.opening import open_files
from cogsure.io.sources.formats.part import Part
from cogsure.io.sources.formats.paths import find_files, stem
from cogsure.io.sources.formats.typed import from_memory

#: Stands for the name of each row's file, unless a column is so called.
FILE = "file"


class Table:
    """The rows of one or more parts, end to end, with columns matched by name.

    Names match whatever their case and spacing. A column that is read must be in every part,
    since filling the gap would drop that part's rows unnoticed. A piece of a table is given the
    `names` of the whole.
    """

    def __init__(
        self, parts: Sequence[Part], notes: Sequence[Note] = (), names: Sequence[str] = ()
    ) -> None:
        self.parts = tuple(parts)
        self.names = tuple(names or dict.fromkeys(n for part in parts for n in part.names if n))
        self.paths = tuple(part.path for part in parts if part.path)
        #: What was skipped on the way to the rows.
        self.notes = tuple(notes)
        self._sizes: list[int] = []
        self._read: dict[tuple[str, Form], Any] = {}
        self._kept: Array | None = None
        #: For each column that is looked up in another table: that table, and each row's row in it.
        self._added: dict[str, tuple[Table, Array]] = {}
        #: Of a table that is joined: the codes for "missing" in each column that was looked up.
        self.coded: dict[str, list[float | str]] = {}

    @property
    def title(self) -> str:
        """What to call the table in a message."""
        if (more := len(set(self.paths)) - 1) > 0:
            return f"{self.paths[0]} (and {more} more)"
        return str(self.paths[0]) if self.paths else "the data"

    def find(self, name: str) -> str | None:
        """The header that `name` stands for, if there is one."""
        return next((self.names[i] for i in _matches(self.names, name)), None)

    def header(self, name: str, advice: str) -> str:
        """As `find`, for a column that must be there."""
        if (header := self.find(name)) is None:
            raise self.absent(name, advice)
        return header

    def besides(self, headers: Iterable[str]) -> list[str]:
        """The other columns, each once however its files spell it."""
        first = {_joined_up(name): name for name in reversed(self.names)}
        taken = set(map(_joined_up, headers))
        return [name for key, name in reversed(first.items()) if key not in taken]

    def means_file(self, name: str) -> bool:
        return name == FILE and bool(self.paths) and not self.find(name)

    def absent(self, name: str, advice: str = "") -> InputError:
        """The error for a column that is not there."""
        for part in self.parts:
            _refuse_headless(part, name)
        return _absent(self.title, self.names, name, advice)

    def lacking(self, name: str) -> list[Part]:
        """The parts that have no such column."""
        has = {names: bool(_matches(names, name)) for names in {part.names for part in self.parts}}
        return [part for part in self.parts if not has[part.names]]

    def everywhere(self, name: str) -> bool:
        """Whether every part has exactly one such column."""
        return all(len(_matches(names, name)) == 1 for names in {part.names for part in self.parts})

    def is_added(self, name: str) -> bool:
        """Whether the column comes from a joined table."""
        return name in self._added

    def having(self, names: Iterable[str]) -> "Table":
        """Without the files that lack one of these columns, if others have it."""
        table = self
        for name in names:
            if 0 < len(lacking := set(table.lacking(name))) < len(table.parts):
                for part in filter(lacking.__contains__, table.parts):
                    _refuse_headless(part, name)
                paths = [part.title for part in table.parts if part in lacking]
                note = Read.LACKING_FILES.note(
                    len(paths), paths=paths, of=len(table.parts), column=name
                )
                table = Table([p for p in table.parts if p not in lacking], (*table.notes, note))
        return table

    def extended(self, other: "Table", names: Sequence[str], rows: Array) -> "Table":
        """With these columns of `other`, at each row's row in it; they are empty where it is -1."""
        table = copy.copy(self)
        table.names = (*self.names, *names)
        table._added = self._added | dict.fromkeys(names, (other, rows))
        return table

    def only(self, keep: Array) -> "Table":
        """The rows in this mask, of a table that has all its rows. The others are never checked."""
        table = copy.copy(self)
        table._sizes, table._read, table._kept = self._part_sizes(), {}, np.flatnonzero(keep)
        return table

    def relabelled(self, name: str, labels: Labels) -> "Table":
        table = copy.copy(self)
        table._read = self._read | {(name, Labels): labels}
        return table

    def covariate(self, name: str, form: Form) -> Any:
        """A column with its codes for "missing" made empty."""
        rows, self.coded[name] = coded_rows(self.labels(name))
        return (self.labels(name) if form is Labels else self.parsed(name)).take(rows)

    def numbers(self, name: str) -> Numbers:
        """A column as floats. Text other than a spelling of "missing" is an error."""
        numbers = self.parsed(name)
        if numbers.text and (found := numbers.text.first(lambda value: not is_missing(value))):
            row, value = found
            problem = (
                "repeats the header. Remove that line, or give the files one by one"
                if header_key(str(value)) == header_key(name)
                else f"has {value!r:.60} in column {name!r}, where a number is due. "
                "Correct it, or leave it empty if it is missing"
            )
            raise InputError(f"{self.where(row)} {problem}.")
        return numbers

    def parsed(self, name: str) -> Numbers:
        """A column's numbers, and its other text, with no objection to any."""
        self.load(numbers=[name])
        return self._read[name, Numbers]

    def is_text(self, name: str) -> bool:
        """Whether a column is mostly words, rather than numbers with perhaps a stray word."""
        numbers = self.parsed(name)
        lead = -int(np.count_nonzero(~np.isnan(numbers.values)))
        if numbers.text:
            lead += numbers.text.spread((not is_missing(v) for v in numbers.text.values), 0).sum()
        return bool(lead > 0)

    def labels(self, name: str) -> Labels:
        """A column as codes and distinct values, exactly as the source has them."""
        if self.means_file(name):
            return self.files()
        self.load(labels=[name])
        return self._read[name, Labels]

    def files(self) -> Labels:
        """For each row, the name of its file."""
        stems: dict[str, Path] = {}
        for path in self.paths:
            if (first := stems.setdefault(stem(path), path)) != path:
                raise InputError(
                    f"{first} and {path} have the same name, so by 'file' would merge them. "
                    "Rename one."
                )
        order = {path: i for i, path in enumerate(stems.values())}
        codes = np.array([order[path] for path in self.paths])[self.part_of_rows()]
        return Labels(codes, tuple(stems), untyped=True)

    def load(self, numbers: Iterable[str] = (), labels: Iterable[str] = ()) -> None:
        """Read several columns in one pass, which is faster than asking for each in turn."""
        asked: list[tuple[str, Form]] = [(name, Numbers) for name in numbers]
        asked += [(name, Labels) for name in labels if not self.means_file(name)]
        if wanted := [one for one in dict.fromkeys(asked) if one not in self._read]:
            self._read.update(self._fetch(wanted))

    def __len__(self) -> int:
        return sum(self._part_sizes()) if self._kept is None else len(self._kept)

    def part_of_rows(self) -> Array:
        """For each row, the index of its file in `paths`."""
        part = np.repeat(np.arange(len(self.parts)), self._part_sizes())
        return part if self._kept is None else part[self._kept]

    def rows_in_files(self) -> Array:
        """For each row, how many come before it in its file."""
        sizes = self._part_sizes()
        offsets = [part.start for part in self.parts] - (np.cumsum(sizes) - sizes)
        rows = np.arange(sum(sizes)) + np.repeat(offsets, sizes)
        return rows if self._kept is None else rows[self._kept]

    def where(self, row: int) -> str:
        """Where a row is in the source, such as "trials.csv, line 12"."""
        row = int(row if self._kept is None else self._kept[row])
        for part, size in zip(self.parts, self._part_sizes(), strict=True):
            if row < size:
                return part.where(row)
            row -= size
        raise IndexError(row)

    def require(self, name: str) -> None:
        """Raise unless every part has this column."""
        if not self.find(name) and len(self.lacking(name)) == len(self.parts):
            raise self.absent(name)
        for part in self.lacking(name):
            advice = "Every file that is read needs this column."
            raise _absent(part.title, part.names, name, advice)

    def _fetch(self, wanted: Sequence[tuple[str, Form]]) -> dict[tuple[str, Form], Field]:
        found = {}
        for name, form in wanted:
            if added := self._added.get(self.find(name) or name):
                other, rows = added
                field = other.covariate(name, form)
                found[name, form] = field.take(rows if self._kept is None else rows[self._kept])
            else:
                self.require(name)
        if own := [one for one in wanted if one not in found]:
            found.update(zip(own, self._from_parts(own), strict=True))
            # The last piece of a file may hold only a closing line.
            if not any(self._sizes) and not self.parts[0].start:
                raise InputError(f"There are no rows in {self.title}.")
        return found

    def _from_parts(self, wanted: Sequence[tuple[str, Form]]) -> list[Field]:
        keep, loaded, sizes = None, [], list[int]()
        if self._kept is not None:
            keep = np.zeros(sum(self._sizes), bool)
            keep[self._kept] = True
        for _, run in groupby(self.parts, lambda part: part.shape):
            fields, own = _load(list(run), wanted, keep)
            loaded.append(fields)
            sizes += own
            keep = None if keep is None else keep[sum(own) :]
        self._sizes = sizes
        fields = [same[0].joined(same) for same in zip(*loaded, strict=True)]
        return fields if self._kept is None else [field.take(self._kept) for field in fields]

    def _part_sizes(self) -> list[int]:
        if not self._sizes:
            self._from_parts([])
        return self._sizes


def read_table(source: Any, header: Sequence[str] = ()) -> Table:
    """Open a path, a pattern, a folder, a list of those, a data frame or a dict of arrays.
    `header` names the columns of files that do not.

    >>> read_table({"Width": [1, 2.5]}).numbers("width").values
    array([1. , 2.5])
    """
    if isinstance(source, Table):
        return source
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("The list of files is empty.")
    if not all(isinstance(item, str | os.PathLike) for item in sources):
        if header:
            raise InputError("header is for files. These data name their own columns.")
        return Table([from_memory(source)])
    files, notes = find_files(sources)
    parts, empty = open_files(files, header)
    if empty:
        notes.append(Read.EMPTY_FILES.note(len(empty), paths=empty, of=len(files)))
    return Table(parts, [*notes, *(note for part in parts for note in part.notes)])


def _load(
    run: Sequence[Part], wanted: Sequence[tuple[str, Form]], keep: Array | None
) -> tuple[list[Field], list[int]]:
    """As `Part.load`, by name, and with the columns that the files' names give."""
    note_read(part.path for part in run if part.path)
    first = run[0]
    at = [(_position(first, name), form) for name, form in wanted]
    inside = [(i, form) for i, form in at if i < len(first.columns)]
    # Some column has to be read to count the rows.
    fields, sizes = first.load(run, inside or [(0, Labels)], keep)
    own = iter(fields)

    def constant(name: str, form: Form) -> Field:
        each = form.of(pd.Series([part.constants[name] for part in run]), untyped=True)
        return each.take(np.repeat(np.arange(len(run)), sizes))

    width = len(first.columns)
    return [next(own) if i < width else constant(first.names[i], form) for i, form in at], sizes


def _matches(names: Sequence[str], name: str) -> list[int]:
    """The closest of those that are the name itself, or differ in case, spacing or word breaks."""
    for form in (str, header_key, _joined_up):
        key = form(name)
        if found := [i for i, header in enumerate(names) if form(header) == key]:
            return found
    return []


@lru_cache(maxsize=4096)
def _joined_up(name: str) -> str:
    """isCorrect is is_correct, but 1.1 is not 11."""
    return re.sub(r"(?<!\d)_|_(?!\d)", "", header_key(name)) or name


def _position(part: Part, name: str) -> int:
    positions = _matches(part.names, name)
    if len(positions) > 1:
        numbers = " and ".join(str(i + 1) for i in positions)
        raise InputError(f"Columns {numbers} of {part.title} are each called {name!r}. Rename one.")
    return positions[0]


def _refuse_headless(part: Part, name: str) -> None:
    if part.doubtful and not _matches(part.names, name):
        raise InputError(
            f"{part.title} has no column {name!r}, and seems to have no header: it begins with "
            f"{listing(part.columns)}. Add a first line that names the columns or, for the data "
            'of a fit, name them all in order with header=["NAME", ...] or --header NAME,...'
        )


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
