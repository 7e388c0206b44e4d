"""Columns of a delimited text file, parsed by DuckDB."""

import csv
import re
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.reading import Read
from cogsure.io.sources.fields import BLANKS, Field, Form, Labels, Numbers
from cogsure.io.sources.formats.database import Database, QueryError, file_literal, literal
from cogsure.io.sources.formats.dialect import SAMPLE_LINES, SEPARATORS, Dialect, rows, sniff
from cogsure.io.sources.formats.part import Part
from cogsure.io.sources.formats.text import NOT_TEXT, Text

# How a number was written.
_PLAIN, _DECIMAL_COMMA, _EITHER_COMMA, _EITHER_POINT = 0, 1, 2, 3
_SMALL_BYTES = 1 << 18
# DuckDB's usual buffer takes longer to set up than a small file takes to read.
_SMALL_BUFFERS = "buffer_size = 262144, max_line_size = 65536, "
_SAMPLE_BYTES, _MOST_BYTES = 1 << 16, 1 << 26
# How far gzip shrinks a table of trials, at the most.
_COMPRESSION = 8

_DECIMAL = re.compile(r"-?\d+,\d\d?")
_Wanted = Sequence[tuple[int, Form]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Delimited(Part):
    """A CSV or TSV file. Rows with nothing in them do not count as rows."""

    text: Text
    dialect: Dialect
    database: Database
    #: If it stands for only some rows of `text`, a copy of those below the same header.
    piece: Text | None = None

    @property
    def plain(self) -> bool:
        """Whether DuckDB may be able to read the file as it is."""
        dialect = self.dialect
        return dialect.headed and dialect.header_line == 1 and dialect.separator != " "

    @property
    def ordinary(self) -> bool:
        """Whether it is plain, and no copy."""
        return self.plain and self.text.stored == self.path

    @property
    def shape(self) -> Hashable:
        return (self.dialect, self.text.zipped, self.names) if self.ordinary else self

    def where(self, row: int) -> str:
        line, _ = next(islice(rows(self.text, self.dialect), self.start + row, None))
        return self.text.place(line)

    def load(
        self, run: Sequence[Self], wanted: _Wanted, keep: Array | None
    ) -> tuple[list[Field], list[int]]:
        frame = _frame(run, wanted)
        file = frame["file"].to_numpy()
        sizes = np.bincount(file, minlength=len(run))
        ends = sizes.cumsum()

        def numbers(i: int) -> Numbers:
            values = frame[f"number{i}"].to_numpy(dtype=float, na_value=np.nan)
            style, text = frame[f"style{i}"].to_numpy(), frame[f"text{i}"]
            if keep is not None:
                kept = keep[: len(frame)]
                values, style = np.where(kept, values, np.nan), np.where(kept, style, _PLAIN)
            # The way numbers are written is judged file by file.
            for at in np.unique(file[style != _PLAIN]):
                own = slice(ends[at] - sizes[at], ends[at])
                run[at]._check_marks(i, values[own], style[own])
            commas = bool(((style == _DECIMAL_COMMA) | (style == _EITHER_COMMA)).any())
            numbers = Numbers(values, False, commas)
            return numbers.with_text(Labels.of(text)) if text.notna().any() else numbers

        return [
            numbers(i) if form is Numbers else Labels.of(frame[f"label{i}"], untyped=True)
            for i, form in wanted
        ], sizes.tolist()

    def estimated_rows(self) -> int:
        if self.text.stored != self.path:
            return 0
        size = self.text.stored.stat().st_size * (_COMPRESSION if self.text.zipped else 1)
        return round(size * self._rows_a_byte())

    def cut(self, rows: int) -> Iterator[Self]:
        size = min(round(rows / self._rows_a_byte()), _MOST_BYTES)
        with self.text.bytes() as file:
            header = b"".join(islice(file, self.dialect.header_line))
            while header.count(b'"') % 2 and (line := file.readline()):
                header += line
            while block := file.read(size) + file.readline():
                lines, quotes = [header, block], block.count(b'"')
                # A field may hold line breaks; a stray quote must not draw in the whole file.
                while quotes % 2 and len(lines) < 10_000 and (line := file.readline()):
                    lines.append(line)
                    quotes += line.count(b'"')
                if block.strip(b' \t\r\n,;|"'):
                    (piece := self.text.blank()).stored.write_bytes(b"".join(lines))
                    yield replace(self, piece=piece)

    def _rows_a_byte(self) -> float:
        with self.text.bytes() as file:
            start = file.read(_SAMPLE_BYTES)
        return start.count(b"\n") / len(start)

    def _query(
        self,
        texts: Sequence[Text],
        separator: str,
        wanted: _Wanted,
        fields: Sequence[str] = (),
        sizes: str = "",
    ) -> pd.DataFrame:
        fields = fields or [f"c{i}" for i in range(len(self.columns))]
        source = (
            f"read_csv([{', '.join(file_literal(text.stored) for text in texts)}], "
            f"auto_detect = false, header = true, {_SMALL_BUFFERS if len(texts) > 1 else sizes}"
            f"delim = {literal(separator)}, quote = '\"', escape = '\"', "
            f"columns = {dict.fromkeys(fields, 'VARCHAR')}, strict_mode = true, "
            f"compression = '{'gzip' if texts[0].zipped else 'none'}', hive_partitioning = false)"
        )
        # Where points mark thousands, commas mark decimals, and so do not separate fields.
        points = self.dialect.separator != ","
        selected = (
            _number_sql(i, points) if form is Numbers else f"c{i} AS label{i}"
            for i, form in dict.fromkeys(wanted)
        )
        query = f"SELECT file_index::INTEGER AS file, {', '.join(selected)} FROM {source}"
        frame = self.database.fetch(query)
        if _may_have_blank_rows(frame):
            # Telling a blank row from a missed trial takes every column, so it is not the default.
            filled = f"trim(concat({', '.join(fields)}), {literal(BLANKS)}) <> ''"
            frame = self.database.fetch(f"{query} WHERE {filled}")
        return frame

    def _tidied(self, wanted: _Wanted) -> pd.DataFrame:
        """Go row by row, which either names the bad line or finds only untidiness."""
        # DuckDB takes no mixed line ends, lines of spaces or padded columns; a copy has none.
        used, longest = sorted({i for i, _ in wanted}), 0
        with (copy := self.text.blank()).writer("surrogateescape") as file:
            writer = csv.writer(file)
            # The first field keeps a row that is empty in these columns from passing for blank.
            writer.writerow(["row", *used])
            for fields in self._rows():
                longest = max(longest, writer.writerow([1, *(fields[i] for i in used)]))
        # A character takes up to four bytes.
        line = max(4 * longest + 16, _SAMPLE_BYTES)
        sizes = f"buffer_size = {4 * line}, max_line_size = {line}, " * (longest > _SAMPLE_BYTES)
        try:
            return self._query([copy], ",", wanted, ["mark", *(f"c{i}" for i in used)], sizes)
        except QueryError as error:
            # DuckDB has one type of error for whatever is wrong with a file.
            problem = NOT_TEXT if "utf-8" in str(error).lower() else "cannot be read as a table."
            raise InputError(f"{self.text.title} {problem}") from None

    def _rows(self) -> Iterator[list[str]]:
        try:
            yield from (fields for _, fields in rows(self.piece or self.text, self.dialect))
        except InputError:
            if self.piece:
                deque(rows(self.text, self.dialect), maxlen=0)  # Names the line in the whole file.
            raise

    @cached_property
    def _lines(self) -> int:
        """How many are below the header."""
        count, last = 0, b""
        with (self.piece or self.text).bytes() as file:
            while block := file.read(_SMALL_BYTES):
                count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                last = block
        return count - last[len(last.rstrip(b"\r\n")) :].count(b"\n")

    @cached_property
    def _size(self) -> int:
        return sum(1 for _ in self._rows())

    def _has(self, size: int) -> bool:
        """Whether it has so many rows. DuckDB passes over a very long last line, and over the
        lines between stray quotes, without a word."""
        return size == self._lines or size == self._size

    def _check_marks(self, i: int, values: Array, style: Array) -> None:
        commas = (style == _DECIMAL_COMMA) | (style == _EITHER_COMMA)
        if (points := style == _EITHER_POINT).any():
            self._refuse_thousands(i, values, points, commas)
        if commas.any():
            plain = values[~commas & np.isfinite(values)]
            # "1,234" is a decimal beside "0,5", or where semicolons and every number suggest so.
            certain = (style == _DECIMAL_COMMA).any() or (
                self.dialect.separator == ";" and not (plain >= 100).any()
            )
            if not certain or (plain % 1 != 0).any():
                row = int(commas.argmax())
                raise InputError(
                    f"{self.where(row)}: a comma in column {self.columns[i]!r} could mark decimals "
                    f"({values[row]:g}) or thousands, given the column's other numbers. Save the "
                    "file with one decimal mark and no thousands separators."
                )

    def _refuse_thousands(self, i: int, values: Array, points: Array, commas: Array) -> None:
        """Among whole numbers or decimal commas, 1.000 is likelier a thousand than one."""
        plain = values[~points & ~commas & np.isfinite(values)]
        if (plain % 1 > 0).any():
            return
        top = (field for fields in islice(self._rows(), SAMPLE_LINES) for field in fields)
        if commas.any() or (plain > 0).any() or any(map(_DECIMAL.fullmatch, top)):
            row = int(points.argmax())
            raise InputError(
                f"{self.where(row)}: the point in {values[row]:.3f} in column {self.columns[i]!r} "
                "could mark thousands, or else the column's units differ. Save the file with one "
                "unit, one decimal mark and no thousands separators."
            )


def from_text(
    text: Text, database: Database, header: Sequence[str], separators: Sequence[str] = SEPARATORS
) -> Delimited:
    dialect = sniff(text, separators, header)
    titles = Read.TITLES.note(
        dialect.titles,
        path=text.title,
        line=dialect.header_line + 1 - dialect.headed,
        unit=text.line,
    )
    return Delimited(
        columns=dialect.names,
        path=text.path,
        notes=(titles,) if dialect.titles else (),
        doubtful=dialect.doubtful,
        sheet=text.sheet,
        text=text,
        dialect=dialect,
        database=database,
    )


def _frame(files: Sequence[Delimited], wanted: _Wanted) -> pd.DataFrame:
    """One query for all the files, or if DuckDB refuses one of them, a query for each half."""
    first = files[0]
    if len(files) > 1 and not first.text.zipped:
        with suppress(QueryError, OSError):
            if (frame := _as_one_file(files, wanted)) is not None:
                return frame
    if first.plain:
        with suppress(QueryError):
            texts = [file.piece or file.text for file in files]
            frame = first._query(texts, first.dialect.separator, wanted)
            sizes = np.bincount(frame["file"], minlength=len(files))
            if all(map(Delimited._has, files, sizes)):
                return frame
    if len(files) == 1:
        return first._tidied(wanted)
    half = len(files) // 2
    early, late = _frame(files[:half], wanted), _frame(files[half:], wanted)
    return pd.concat([early, late.assign(file=late["file"] + half)], ignore_index=True)


def _as_one_file(files: Sequence[Delimited], wanted: _Wanted) -> pd.DataFrame | None:
    """Copying a small file costs less than DuckDB's opening it. None unless each line is a row."""
    first, lines = files[0], []
    with (copy := first.text.blank()).stored.open("wb") as joined:
        joined.write(first.dialect.separator.join("c" * len(first.columns)).encode() + b"\n")
        for file in files:
            with open(file.text.stored, "rb", buffering=0) as source:
                text = source.read(_SMALL_BYTES)
            body = text.partition(b"\n")[2].rstrip(b"\r\n")
            if b"\r" in body:
                body = body.replace(b"\r\n", b"\n")
            if len(text) == _SMALL_BYTES or b"\r" in body or body.count(b'"') % 2:
                return None
            joined.write(body + b"\n")
            lines.append(body.count(b"\n") + 1)
    frame = first._query([copy], first.dialect.separator, wanted)
    if len(frame) != sum(lines):
        return None
    return frame.assign(file=np.repeat(np.arange(len(files)), lines))


def _number_sql(i: int, points: bool) -> str:
    """Select column `i` as a number, how it was written, and its text if it is no number."""
    tidy = f"trim(replace(replace(c{i}, ',', '.'), '\N{MINUS SIGN}', '-'), {literal(BLANKS)})"
    thousands = r"'\s*-?[1-9]\d{0,2},\d{3}\s*'"
    pointed = thousands.replace(r",\d{3}", r"\.\d{3}")
    either_point = f"WHEN regexp_full_match(c{i}, {pointed}) THEN {_EITHER_POINT} " * points
    return (
        # DuckDB would read 1_2 as 12.
        f"CASE WHEN NOT contains(c{i}, '_') THEN "
        f"coalesce(try_cast(c{i} AS DOUBLE), try_cast({tidy} AS DOUBLE)) END AS number{i}, "
        f"(CASE {either_point}WHEN number{i} IS NULL OR NOT contains(c{i}, ',') THEN {_PLAIN} "
        f"WHEN regexp_full_match(c{i}, {thousands}) THEN {_EITHER_COMMA} "
        f"ELSE {_DECIMAL_COMMA} END)::TINYINT AS style{i}, "
        f"CASE WHEN number{i} IS NULL THEN c{i} END AS text{i}"
    )


def _may_have_blank_rows(frame: pd.DataFrame) -> bool:
    blank = np.ones(len(frame), dtype=bool)
    for name, series in frame.items():
        if name.startswith("number"):
            blank &= series.isna().to_numpy()
        elif name.startswith("label") and blank.any():
            labels = Labels.of(series)
            blank &= labels.spread((not text.strip(BLANKS) for text in labels.values), True)
    return bool(blank.any())
