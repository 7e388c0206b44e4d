"""Columns of a delimited text file, parsed by DuckDB."""

import csv
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.database import Database, QueryError, fetch, file_literal, literal
from cogsure.io.sources.dialect import NOT_TEXT, Dialect, is_gzip, rows
from cogsure.io.sources.fields import BLANKS, MISSING_CODE, Labels, Numbers, Parsed

# How a number was written.
_PLAIN, _DECIMAL_COMMA, _EITHER_COMMA, _EITHER_POINT = 0, 1, 2, 3
_SMALL_BYTES = 1 << 18
# DuckDB's usual buffer takes longer to set up than a small file takes to read.
_SMALL_BUFFERS = "buffer_size = 262144, max_line_size = 65536, "


@dataclass(frozen=True)
class DelimitedFile:
    """A CSV or TSV file. Rows with nothing in them do not count as rows."""

    path: Path
    dialect: Dialect
    database: Database

    @property
    def names(self) -> tuple[str, ...]:
        return self.dialect.names

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.dialect.titles:
            return ()
        line = self.dialect.header_line
        return (f"{self.path}: the header is on line {line}; the lines above it were skipped",)

    def where(self, row: int) -> str:
        line, _ = next(islice(rows(self.path, self.dialect), row, None))
        return f"{self.path}, line {line}"

    def load(
        self, numbers: Sequence[int], labels: Sequence[int]
    ) -> tuple[list[Parsed], list[Labels]]:
        return load_files([self], numbers, labels, None)[0]

    @property
    def stored(self) -> Path:
        """The file that holds the rows."""
        return self.path

    @property
    def plain(self) -> bool:
        """Whether DuckDB may be able to read the file as it is."""
        return self.dialect.header_line == 1 and self.dialect.separator != " "

    def _tidied(self, numbers: Sequence[int], labels: Sequence[int]) -> pd.DataFrame:
        """Go row by row, which either names the bad line or finds only untidiness."""
        # DuckDB takes no mixed line ends, lines of spaces or padded columns; a copy has none.
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "rows.csv")
            with copy.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(range(len(self.names)))
                writer.writerows(self._unbroken(*row) for row in rows(self.stored, self.dialect))
            try:
                return self._query([copy], replace(self.dialect, separator=","), numbers, labels)
            except QueryError as error:
                reason = str(error)
                problem = NOT_TEXT if "utf-8" in reason.lower() else "cannot be read as a table."
                raise InputError(f"{self.path} {problem}") from None

    def _unbroken(self, line: int, fields: list[str]) -> list[str]:
        """Refuse a last field that has swallowed the rows below, as after a stray quote."""
        _, *below = fields[-1].splitlines() or [""]
        if below and below[-1].count(self.dialect.separator) >= len(fields) - 1:
            raise InputError(f"{self.path}, line {line} has a quote that never closes.")
        return fields

    def _query(
        self, paths: Sequence[Path], dialect: Dialect, numbers: Sequence[int], labels: Sequence[int]
    ) -> pd.DataFrame:
        fields = [f"c{i}" for i in range(len(dialect.names))]
        source = (
            f"read_csv([{', '.join(map(file_literal, paths))}], auto_detect = false, "
            f"header = true, {_SMALL_BUFFERS if len(paths) > 1 else ''}"
            f"delim = {literal(dialect.separator)}, quote = '\"', escape = '\"', "
            f"columns = {dict.fromkeys(fields, 'VARCHAR')}, strict_mode = true, "
            f"compression = '{'gzip' if is_gzip(paths[0]) else 'none'}', hive_partitioning = false)"
        )
        # Where points mark thousands, commas mark decimals, and so do not separate fields.
        points = self.dialect.separator != ","
        selected = [_number_sql(i, points) for i in numbers]
        selected += [f"c{i} AS label{i}" for i in labels]
        query = f"SELECT file_index::INTEGER AS file, {', '.join(selected)} FROM {source}"
        with self.database.session() as connection:
            frame = fetch(connection, query)
        if _may_have_blank_rows(frame):
            # Telling a blank row from a missed trial takes every column, so it is not the default.
            filled = f"trim(concat({', '.join(fields)}), {literal(BLANKS)}) <> ''"
            with self.database.session() as connection:
                frame = fetch(connection, f"{query} WHERE {filled}")
        return frame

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
                    f"{self.where(row)}: a comma in column {self.names[i]!r} could mark decimals "
                    f"({values[row]:g}) or thousands, given the column's other numbers. Save the "
                    "file with one decimal mark and no thousands separators."
                )

    def _refuse_thousands(self, i: int, values: Array, points: Array, commas: Array) -> None:
        """Among whole hundreds or decimal commas, 1.000 is likelier a thousand than one."""
        plain = values[~points & ~commas & np.isfinite(values) & (values != MISSING_CODE)]
        if not (plain % 1 > 0).any() and (commas.any() or (abs(plain) >= 100).any()):
            row = int(points.argmax())
            raise InputError(
                f"{self.where(row)}: the point in {values[row]:.3f} in column {self.names[i]!r} "
                "could mark thousands, or else the column's units differ. Save the file with one "
                "unit, one decimal mark and no thousands separators."
            )


def load_files(
    files: Sequence[DelimitedFile],
    numbers: Sequence[int],
    labels: Sequence[int],
    keep: Array | None,
) -> tuple[tuple[list[Parsed], list[Labels]], list[int]]:
    """Columns of files with one dialect, end to end, and how many rows each file has.

    The way numbers are written is judged file by file, on the rows marked in `keep`.
    """
    frame = _frame(files, numbers, labels)
    sizes = np.bincount(frame["file"], minlength=len(files))
    ends, parsed = sizes.cumsum(), []
    for i in numbers:
        values = frame[f"number{i}"].to_numpy(dtype=float, na_value=np.nan)
        style = frame[f"style{i}"].to_numpy()
        if keep is not None:
            values, style = np.where(keep, values, np.nan), np.where(keep, style, _PLAIN)
        for at in np.unique(frame["file"].to_numpy()[style != _PLAIN]):
            own = slice(ends[at] - sizes[at], ends[at])
            files[at]._check_marks(i, values[own], style[own])
        commas = bool(((style == _DECIMAL_COMMA) | (style == _EITHER_COMMA)).any())
        text = frame[f"text{i}"]
        words = Labels.of(text) if text.notna().any() else None
        parsed.append(Parsed(Numbers(values, decimal_comma=commas), words))
    coded = [Labels.of(frame[f"label{i}"], untyped=True) for i in labels]
    return (parsed, coded), sizes.tolist()


def _frame(
    files: Sequence[DelimitedFile], numbers: Sequence[int], labels: Sequence[int]
) -> pd.DataFrame:
    """One query for all the files, or if DuckDB refuses one of them, a query for each half."""
    first = files[0]
    if first.plain and len(files) > 1 and not is_gzip(first.path):
        with suppress(QueryError, OSError):
            if (frame := _as_one_file(files, numbers, labels)) is not None:
                return frame
    if first.plain:
        with suppress(QueryError):
            return first._query([file.stored for file in files], first.dialect, numbers, labels)
    if len(files) == 1:
        return first._tidied(numbers, labels)
    half = len(files) // 2
    early, late = (_frame(some, numbers, labels) for some in (files[:half], files[half:]))
    return pd.concat([early, late.assign(file=late["file"] + half)], ignore_index=True)


def _as_one_file(
    files: Sequence[DelimitedFile], numbers: Sequence[int], labels: Sequence[int]
) -> pd.DataFrame | None:
    """Copying a small file costs less than DuckDB's opening it. None unless each line is a row."""
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "rows.csv")).open("wb") as joined:
            joined.write(
                files[0].dialect.separator.join("c" * len(files[0].names)).encode() + b"\n"
            )
            for file in files:
                with open(file.path, "rb", buffering=0) as source:
                    text = source.read(_SMALL_BYTES)
                body = text.partition(b"\n")[2].rstrip(b"\r\n")
                if b"\r" in body:
                    body = body.replace(b"\r\n", b"\n")
                if len(text) == _SMALL_BYTES or b"\r" in body or body.count(b'"') % 2:
                    return None
                joined.write(body + b"\n")
                lines.append(body.count(b"\n") + 1)
        frame = files[0]._query([copy], files[0].dialect, numbers, labels)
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
