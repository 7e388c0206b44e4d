"""Where a delimited text file's table is: its separator, header and rows.

DuckDB's own sniffer may pass over rows that do not fit its guess, so the shape is settled here
and DuckDB is then held to it.
"""

import csv
import re
import statistics
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from cogsure.core.errors import InputError, NoRowsError
from cogsure.io.sources.fields import BLANKS, canonical
from cogsure.io.sources.formats.text import NOT_TEXT, Text

SEPARATORS = ("\t", ";", ",", "|", " ")
#: Lines at each end of a file that decide its shape.
SAMPLE_LINES = 100
TAIL_BYTES = 1 << 16
#: The line that closes a Gorilla export.
END_MARK = "END OF FILE"

TOTAL_LABEL = re.compile(r"(grand )?(totals?|sum|mean|average|avg|overall|gesamt|summe):?", re.I)
_STATISTIC = re.compile(r"(sd|se|sem|std|stdev|median|min|max|count):?", re.I)
_UNDECODED = re.compile("[\x00-\x08\udc80-\udcff]")
_ROW_NAME = re.compile(r'"\d+"')

#: A row's first line number and its fields.
Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    """The shape of one file. An unnamed column has the name ""."""

    separator: str
    names: tuple[str, ...]
    header_line: int
    #: How many lines above the header hold something.
    titles: int


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """The rows that hold something."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for fields in reader:
        if "".join(fields).strip(BLANKS) and fields != [END_MARK]:
            yield line, fields
        line = reader.line_num + 1


def _extent(fields: list[str]) -> int:
    """The number of fields, not counting trailing separators."""
    return max(i for i, field in enumerate(fields, 1) if field.strip(BLANKS))


def _has_number(fields: Iterable[str]) -> bool:
    return any(isinstance(canonical(field), float) for field in fields)


def _eprime_rows(records: list[Record]) -> int:
    """E-Prime can put each column's type, kind and level above its name."""
    marked = len(records) > 3 and {"EXPNAME", "VARIABLE"} <= set(records[1][1])
    return 3 if marked else 0


def _candidate(lines: list[str], separator: str) -> tuple[float, Dialect]:
    """The file's shape if `separator` is right, and the share of rows that then fit."""
    records = list(_records(lines, separator))
    if not records:
        return -1.0, Dialect(separator, (), 0, 0)
    width = statistics.median_high(_extent(fields) for _, fields in records[len(records) // 2 :])
    # R's write.table quotes its row names and gives them no header.
    row_names = _ROW_NAME.match(lines[records[-1][0] - 1]) is not None
    at = _eprime_rows(records)
    for i, (_, fields) in enumerate(records[at:], at):
        filled = sum(bool(field.strip(BLANKS)) for field in fields)
        if _extent(fields) + row_names >= width and filled > max(1, width // 2):
            if not _has_number(fields):
                at = i
                break
            if width > 2:  # Data, not a "Subject, 12" title: nothing below can be the header.
                break
    line, header = records[at]
    names = [name.strip() for name in header[: _extent(header)]]
    rows = [fields for _, fields in records[at + 1 :]]
    if row_names and width == len(header) + 1 and all(len(row) == width for row in rows):
        names.insert(0, "")
    fitting = sum(_extent(row) <= len(names) <= len(row) for row in rows)
    share = (fitting + 1) / (len(rows) + 1)
    # Spaces occur in names and labels too, so they separate only when nothing else does.
    score = 0.0 if len(names) < 2 else share / 1000 if separator == " " else share
    return score, Dialect(separator, tuple(names), line, at)


def sniff(text: Text, separators: Sequence[str] = SEPARATORS) -> Dialect:
    """Find the separator and the header, and refuse a file that holds no plain table."""
    with text.open() as file:
        lines = list(islice(file, SAMPLE_LINES))
    if any("\0" in line for line in lines):
        raise InputError(f"{text.path} {NOT_TEXT}")
    try:
        candidates = [_candidate(lines, separator) for separator in separators]
    except csv.Error:
        raise InputError(f"{text.path} is not a table: its first lines cannot be split.") from None
    if any(score < 0 for score, _ in candidates):
        raise NoRowsError(f"{text.path} is empty.")
    dialect = max(candidates, key=lambda candidate: candidate[0])[1]
    if _UNDECODED.search("".join(dialect.names)):
        raise InputError(f"{text.path} {NOT_TEXT}")
    if all(isinstance(canonical(name), float) for name in dialect.names if name):
        raise InputError(
            f"{text.path} has no header. Add a first {text.line} that names the columns."
        )
    if next(rows(text, dialect), None) is None:
        raise NoRowsError(f"{text.path} has a header but no rows.")
    _refuse_totals(text, dialect, lines)
    return dialect


def rows(text: Text, dialect: Dialect) -> Iterator[Record]:
    """Every row below the header that holds something, checked against the header's width."""
    width = len(dialect.names)
    line = dialect.header_line
    with text.open() as file:
        try:
            for line, fields in islice(_records(file, dialect.separator), dialect.titles + 1, None):
                if len(fields) < width or (len(fields) > width and _extent(fields) > width):
                    raise InputError(
                        f"{text.place(line)} has {len(fields)} field(s), starting "
                        f"{fields[0][:30]!r}, but the header on line {dialect.header_line} has "
                        f"{width}. Mend or remove that line; look for a stray separator or quote."
                    )
                yield line, fields[:width]
        except csv.Error:
            raise InputError(
                f"{text.path} has a quote after line {line} that never closes."
            ) from None


def _last_lines(text: Text) -> list[str]:
    with text.open() as file:
        if not text.zipped:
            file.seek(max(0, text.stored.stat().st_size - TAIL_BYTES))
        chunks = deque(iter(lambda: file.read(TAIL_BYTES), ""), maxlen=2)
    return "".join(chunks).splitlines()[-SAMPLE_LINES:]


def _refuse_totals(text: Text, dialect: Dialect, head: list[str]) -> None:
    """A closing row labelled "Total" or "Mean" would pass for a trial or a participant."""
    tail = [fields for _, fields in _records(_last_lines(text), dialect.separator)]
    back = 1
    while back < 6 and tail and any(map(_STATISTIC.fullmatch, tail[-1])):  # "SD" under "Mean"
        tail.pop()
        back += 1
    if len(tail) <= dialect.titles + 2:  # A single row is the total of nothing.
        return
    for column, word in enumerate(tail[-1]):
        if not TOTAL_LABEL.fullmatch(word.strip()):
            continue
        top = [fields for _, fields in _records(head, dialect.separator)]
        # A word that other rows use too is the name of a condition.
        if all(row == tail[-1] or row[column : column + 1] != [word] for row in top + tail):
            line = deque(rows(text, dialect), maxlen=back)[0][0]
            raise InputError(
                f"{text.place(line)} looks like a totals row ({word.strip()!r}). "
                "Remove it, or change that label if the row is data."
            )
