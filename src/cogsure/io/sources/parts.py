"""The files or frame that a table is made of. Files of one shape are opened and read together."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import NoRowsError
from cogsure.io.sources.database import Database
from cogsure.io.sources.delimited import DelimitedFile, load_files
from cogsure.io.sources.dialect import END_MARK, TOTAL_LABEL
from cogsure.io.sources.entities import WithConstants, with_entities
from cogsure.io.sources.fields import Labels, Numbers, Parsed
from cogsure.io.sources.formats import open_part

#: The columns asked for as numbers, and those asked for as labels.
Loaded: TypeAlias = tuple[list[Parsed], list[Labels]]

_SMALL_BYTES = 1 << 20
_WORD = re.compile(r"[A-Za-z]+")


class Part(Protocol):
    """One file or frame. A new input format is one more implementation."""

    @property
    def path(self) -> Path | None: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    def where(self, row: int) -> str: ...
    def load(self, numbers: Sequence[int], labels: Sequence[int]) -> Loaded:
        """Read the columns at these positions, in one pass."""


def open_parts(files: Sequence[Path]) -> tuple[list[Part], list[Path]]:
    """The files that hold rows, and those that hold none. Raises if all are such."""
    database, errors = Database(), {}
    parts: list[Part] = []
    known: dict[tuple[str, bytes], DelimitedFile] = {}
    for path in files:
        key = (path.suffix, _ordinary_header(path) if len(files) > 1 else b"")
        if like := known.get(key):
            parts.append(with_entities(DelimitedFile(path, like.dialect, database), path))
            continue
        try:
            parts.append(part := open_part(path, database))
        except NoRowsError as error:
            errors[path] = error
            continue
        # R's unnamed first column shows only in the rows, so its header settles nothing.
        if key[1] and type(file := bare(part)) is DelimitedFile and file.plain and all(file.names):
            known[key] = file
    if not parts:
        raise errors[files[0]]
    return parts, list(errors)


def _ordinary_header(path: Path) -> bytes:
    """The first line of a small UTF-8 file that has rows, and no word like "Total" at its end."""
    with suppress(OSError, UnicodeError), open(path, "rb", buffering=0) as file:
        content = file.read(_SMALL_BYTES)
        header, _, body = content.partition(b"\n")
        last = body.decode().rstrip(' \t\r\n,;|"').rsplit("\n", 7)[-7:]
        ending = "\n".join(last)
        if len(content) < _SMALL_BYTES and ending and END_MARK not in last[0]:
            return b"" if any(map(TOTAL_LABEL.fullmatch, set(_WORD.findall(ending)))) else header
    return b""


def bare(part: Part) -> Part:
    """The file itself, without the columns that its name gives."""
    return part.part if isinstance(part, WithConstants) else part


def runs(parts: Sequence[Part]) -> Iterator[list[Part]]:
    """The parts in order, grouped where one query can read several."""

    def shape(part: Part) -> object:
        if type(file := bare(part)) is DelimitedFile and file.plain:
            return file.dialect, file.path.suffix, part.names
        return id(part)

    return (list(run) for _, run in groupby(parts, shape))


def load_run(
    run: Sequence[Part], numbers: Sequence[int], labels: Sequence[int], keep: Array | None
) -> tuple[Loaded, list[int]]:
    """The rows marked in `keep` of one of `runs`, and the full size of each part."""
    if files := [file for file in map(bare, run) if isinstance(file, DelimitedFile)]:
        width = len(files[0].names)
        inside = [[i for i in at if i < width] for at in (numbers, labels)]
        loaded, sizes = load_files(files, inside[0], inside[1] if any(inside) else [0], keep)
        if any(outside := [[i for i in at if i >= width] for at in (numbers, labels)]):
            named = end_to_end(
                [
                    replace(part, part=_Blank(file.names, size)).load(*outside)
                    for part, file, size in zip(run, files, sizes, strict=True)
                    if isinstance(part, WithConstants)
                ]
            )
            loaded = (
                [(loaded if i < width else named)[0].pop(0) for i in numbers],
                [(loaded if i < width else named)[1].pop(0) for i in labels],
            )
    else:
        parsed, coded = loaded = run[0].load(numbers, labels)
        sizes = [len(parsed[0].numbers.values if parsed else coded[0].codes)]
    return loaded if keep is None else take(loaded, keep), sizes


@dataclass(frozen=True)
class _Blank:
    """Stands in for a file that has been read, where only its number of rows matters."""

    names: tuple[str, ...]
    size: int
    path = None
    notes = ()

    def where(self, row: int) -> str:
        return f"row {row}"

    def load(self, numbers: Sequence[int], labels: Sequence[int]) -> Loaded:
        return [], [Labels(np.full(self.size, -1), ())]


def take(loaded: Loaded, rows: Array, *, blank: Array | None = None) -> Loaded:
    """These rows, with the values that no longer occur forgotten, and `blank` ones emptied."""

    def labels(column: Labels) -> Labels:
        codes = column.codes[rows] if blank is None else np.where(blank, -1, column.codes[rows])
        occurs = np.bincount(codes + 1, minlength=len(column.values) + 1)[1:] > 0
        values = tuple(column.values[i] for i in np.flatnonzero(occurs))
        return Labels(np.append(occurs.cumsum() - 1, -1)[codes], values, column.untyped)

    def parsed(column: Parsed) -> Parsed:
        old = column.numbers
        values = old.values[rows] if blank is None else np.where(blank, np.nan, old.values[rows])
        numbers = Numbers(values, old.durations, old.decimal_comma)
        return Parsed(numbers, column.text and labels(column.text))

    return list(map(parsed, loaded[0])), list(map(labels, loaded[1]))


def end_to_end(found: Sequence[Loaded]) -> Loaded:
    """The same columns of several sets of rows, as one set."""
    if len(found) == 1:
        return found[0]
    parsed, coded = (zip(*kind, strict=True) for kind in zip(*found, strict=True))
    return list(map(_joined, parsed)), list(map(Labels.joined, coded))


def _joined(pieces: Sequence[Parsed]) -> Parsed:
    numbers = Numbers(
        np.concatenate([piece.numbers.values for piece in pieces]),
        durations=all(piece.numbers.durations for piece in pieces),
        decimal_comma=any(piece.numbers.decimal_comma for piece in pieces),
    )
    if not any(piece.text for piece in pieces):
        return Parsed(numbers)
    texts = [piece.text or Labels(np.full(len(piece.numbers.values), -1), ()) for piece in pieces]
    return Parsed(numbers, Labels.joined(texts))
