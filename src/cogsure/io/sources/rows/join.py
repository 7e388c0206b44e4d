"""A second table's columns, looked up for each row by the columns that the two share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.fields import NO_LABEL, Labels, as_typed, listing
from cogsure.io.sources.formats.paths import stem
from cogsure.io.sources.rows.cells import combinations
from cogsure.io.sources.table import FILE, Table, read_table

Key: TypeAlias = tuple[str, ...]

_WHOLE = re.compile(r"(0|-?[1-9]\d*)[.,]0+")
_FRACTION = re.compile(r"-?\d+,\d+")


def read_joined(source: Any) -> Table:
    """It is the data's files that may be left out for lack of a column, not these."""
    table = read_table(source)
    for name in table.names:
        try:
            table.require(name)
        except InputError as error:
            path = table.lacking(name)[0].path
            raise InputError(f"In join (--join), {path} differs. {error}") from None
    return table


class Join:
    """A table with one row for each key."""

    def __init__(self, data: Table, other: Table) -> None:
        self.other = other
        self.shared = [name for name in other.names if data.find(name)]
        #: Each file's key, where the files' names are what is matched.
        self._files: dict[str, str] = {}
        self.on = self.shared or [self._file_column(data)]
        self.added = [name for name in other.names if name not in self.shared]
        other.load(labels=self.on)
        keys = _keys([other.labels(name) for name in self.on])
        self._rows: dict[Key, int] = {}
        for row, at in enumerate(keys.codes):
            key = keys.values[at] if self.shared else (_stem(keys.values[at][0]),)
            if all(key) and (first := self._rows.setdefault(key, row)) != row:
                raise InputError(
                    f"{other.where(first)} and {other.where(row)} both have {listing(key)} in "
                    f"{listing(self.on)}. A table in join (--join) needs one row for each; it is "
                    "joined on every column that it shares with the data."
                )

    def _file_column(self, data: Table) -> str:
        stems = [stem(path) for path in data.paths]
        names = [name for name in [self.other.find(FILE)] if name] or self.other.names
        for name in names if stems else ():
            values = {_stem(_text(value)) for value in self.other.labels(name).values}
            # BIDS and PsychoPy begin a file's name with the participant and an underscore.
            self._files = {s: s if _text(s) in values else s.split("_")[0] for s in stems}
            # Small numbers in an unnamed column could as well be ages or scores.
            shared = values & set(map(_text, self._files.values()))
            if self.other.find(FILE) or (shared and name == self.other.names[0]):
                return name
        raise InputError(
            f"{self.other.title} in join (--join) has the columns {listing(self.other.names)}, and "
            f"the data have {listing(data.names, 30)}. Give the column to join on one name in "
            "both, or call it 'file' if it holds the names of the files."
        )

    def extend(self, data: Table) -> tuple[Table, Labels]:
        """`data` with the added columns, which are empty without a match, and each row's key."""
        data.load(labels=self.shared)
        columns = [data.labels(name) for name in self.shared]
        if not columns:
            files = data.files()
            columns = [Labels(files.codes, tuple(self._files[name] for name in files.values))]
        keys = _keys(columns)
        rows = keys.spread((self._rows.get(key, -1) for key in keys.values), -1)
        return data.extended(self.other, self.added, rows), keys

    def notes(self, seen: Mapping[Key, int]) -> list[Note]:
        """`seen` is how many rows looked each key up. Raises if none had a match."""
        title = self.other.title if self.other.paths else "the joined table"
        lost = [key for key in seen if key not in self._rows]
        unused = [key for key in self._rows if key not in seen]
        plain = {_loosely(key): key for key in unused}
        alike = [_bare([key, plain[p]]) for key in lost if (p := _loosely(key)) in plain]
        if len(lost) == len(seen):
            raise InputError(
                f"No row of the data matches {title} on {joined_on(self.on, not self.shared)}: the "
                f"data have {listing(_bare(lost))}, and it has {listing(_bare(unused))}"
                f"{_alike_hint(alike)}. Write them the same way in both."
            )
        notes = [
            Read.JOINED.note(title=title, on=self.on, by_file=not self.shared, added=self.added)
        ]
        if lost:
            rows = sum(seen[key] for key in lost)
            ours = [pair[0] for pair in alike]
            notes.append(Read.UNMATCHED.note(rows, title=title, keys=_bare(lost), alike=ours))
        # A result is for sharing, and those rows may name people who are not in the study.
        if unused:
            notes.append(Read.UNUSED.note(len(unused), title=title))
        return notes


def joined_on(columns: Sequence[str], by_file: bool) -> str:
    return f"the files' names ({columns[0]!r})" if by_file else listing(columns)


def _alike_hint(pairs: Sequence[Sequence[object]]) -> str:
    shown = ", ".join(f"{ours!r} and {theirs!r}" for ours, theirs in pairs[:8])
    return f"; {shown} look alike, but IDs match only as typed" if pairs else ""


def _keys(columns: Sequence[Labels]) -> Labels:
    """Each row's key, with "" for an empty value."""
    group, first = combinations([column.codes for column in columns])
    texts = [Labels(c.codes[first], ()).spread(map(_text, c.values), "").tolist() for c in columns]
    return Labels(group, tuple(zip(*texts, strict=True)))


def _text(value: object) -> str:
    """A value as typed, but for the ".0" and the decimal comma that programs add to numbers."""
    text = as_typed(value)
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return "" if text in NO_LABEL else text.replace(",", ".") if _FRACTION.fullmatch(text) else text


def _stem(name: str) -> str:
    return stem(Path(name)) if re.search(r"\.[A-Za-z]+$", name) else name


def _loosely(key: Key) -> Key:
    return tuple(text.casefold().lstrip("0").rstrip("0" * ("." in text)) for text in key)


def _bare(keys: Iterable[Key]) -> list[str | Key]:
    return [key[0] if len(key) == 1 else key for key in keys]
