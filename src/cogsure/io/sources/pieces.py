"""A large table as a series of small ones, so that it is never in memory whole."""

import gzip
import os
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

import pandas as pd

from cogsure.core.errors import InputError
from cogsure.io.sources.database import Database, QueryError, fetch, file_literal
from cogsure.io.sources.delimited import DelimitedFile
from cogsure.io.sources.dialect import is_gzip, rows
from cogsure.io.sources.entities import with_entities
from cogsure.io.sources.parts import Part, bare
from cogsure.io.sources.paths import PARQUET_FORMATS, extension
from cogsure.io.sources.table import Table
from cogsure.io.sources.typed import TypedColumns

#: Files with more rows than this in all are read in pieces.
LARGE_ROWS = 4_000_000
PIECE_ROWS = 1_000_000
_MOST_BYTES = 1 << 26
_SAMPLE_BYTES = 1 << 16
# How far gzip shrinks a table of trials, at the most.
_COMPRESSION = 8


@dataclass(frozen=True)
class _TextPiece(DelimitedFile):
    """The rows of a file from `start` on that are in `copy`, below the same header."""

    copy: Path
    start: int

    @property
    def stored(self) -> Path:
        return self.copy

    def where(self, row: int) -> str:
        return super().where(self.start + row)

    def _tidied(self, numbers: Sequence[int], labels: Sequence[int]) -> pd.DataFrame:
        try:
            return super()._tidied(numbers, labels)
        except InputError as error:
            deque(rows(self.path, self.dialect), maxlen=0)  # Names the line in the whole file.
            raise InputError(str(error).replace(str(self.copy), str(self.path))) from None


@dataclass(frozen=True)
class _ParquetPiece(TypedColumns):
    start: int = 0

    def where(self, row: int) -> str:
        return super().where(self.start + row)


def is_large(table: Table) -> bool:
    # Counting rows means opening each file. No row of text is shorter than "1,1" and a line end.
    packed = any(path.suffix.lower() in (*PARQUET_FORMATS, ".gz") for path in table.paths)
    if not packed and sum(map(os.path.getsize, table.paths)) < 4 * LARGE_ROWS:
        return False
    database = Database()
    return sum(_size(part, database) for part in table.parts) > LARGE_ROWS


def pieces(table: Table, folder: Path) -> Iterator[Table]:
    """The rows in order. Each table can be read only until the next is asked for."""
    database, held = Database(), 0
    small: list[Part] = []
    for part in table.parts:
        size = _size(part, database)
        if small and held + size > PIECE_ROWS:
            yield Table(small)
            small, held = [], 0
        if size <= PIECE_ROWS:
            small.append(part)
            held += size
        elif isinstance(file := bare(part), DelimitedFile):
            yield from _text_pieces(file, folder / "piece.csv")
        else:
            for start in range(0, size, PIECE_ROWS):
                yield Table([_parquet_piece(file, start, database)])
    if small:
        yield Table(small)


def _size(part: Part, database: Database) -> int:
    """About how many rows a part has, or 0 if it cannot be cut."""
    if type(part := bare(part)) is DelimitedFile:
        size = part.path.stat().st_size * (_COMPRESSION if is_gzip(part.path) else 1)
        return round(size * _rows_a_byte(part.path))
    if part.path and extension(part.path) in PARQUET_FORMATS:
        return int(_select(part.path, "count(*) AS size", "true", database)["size"][0])
    return 0


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if is_gzip(path) else path.open("rb")


def _rows_a_byte(path: Path) -> float:
    with _open(path) as file:
        start = file.read(_SAMPLE_BYTES)
    return start.count(b"\n") / len(start)


def _text_pieces(part: DelimitedFile, copy: Path) -> Iterator[Table]:
    size, start = min(round(PIECE_ROWS / _rows_a_byte(part.path)), _MOST_BYTES), 0
    for text in _blocks(part, size):
        copy.write_bytes(text)
        file = _TextPiece(part.path, part.dialect, part.database, copy, start)
        yield (piece := Table([with_entities(file, part.path)]))
        start += len(piece)


def _blocks(part: DelimitedFile, size: int) -> Iterator[bytes]:
    """The header with about `size` bytes of whole rows, again and again."""
    try:
        with _open(part.path) as file:
            header = b"".join(islice(file, part.dialect.header_line))
            while header.count(b'"') % 2 and (line := file.readline()):
                header += line
            while block := file.read(size) + file.readline():
                lines, quotes = [header, block], block.count(b'"')
                # A field may hold line breaks; a stray quote must not draw in the whole file.
                while quotes % 2 and len(lines) < 10_000 and (line := file.readline()):
                    lines.append(line)
                    quotes += line.count(b'"')
                if block.strip(b' \t\r\n,;|"'):
                    yield b"".join(lines)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{part.path} cannot be read: {error}.") from None


def _parquet_piece(part: Part, start: int, database: Database) -> Part:
    def series(wanted: Sequence[int]) -> list[pd.Series]:
        selected = ", ".join(f"#{i + 1} AS c{j}" for j, i in enumerate(wanted))
        span = f"file_row_number >= {start} AND file_row_number < {start + PIECE_ROWS}"
        return [column for _, column in _select(path, selected, span, database).items()]

    path = part.path or Path()
    return with_entities(_ParquetPiece(part.names, series, path, start=start), path)


def _select(path: Path, selected: str, condition: str, database: Database) -> pd.DataFrame:
    source = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    try:
        with database.session() as connection:
            return fetch(connection, f"SELECT {selected} FROM {source} WHERE {condition}")
    except QueryError as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None
