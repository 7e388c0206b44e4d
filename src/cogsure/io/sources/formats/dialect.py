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
from itertools import islice, takewhile

from cogsure.core.errors import InputError, NoRowsError
from cogsure.io.sources.fields import BLANKS, header_key, is_missing
from cogsure.io.sources.formats.lines import MAX_FIELD, Record, is_number, records, swallowed
from cogsure.io.sources.formats.text import NOT_TEXT, Text

SEPARATORS = ("\t", ";", ",", "|", " ")
#: Lines at each end of a file that decide its shape.
SAMPLE_LINES = 100
TAIL_BYTES = 1 << 16

TOTAL_LABEL = re.compile(r"(grand )?(totals?|sum|mean|average|avg|overall|gesamt|summe):?", re.I)
_STATISTIC = re.compile(r"(sd|se|sem|std|stdev|median|min|max|count):?", re.I)
_UNDECODED = re.compile("[\x00-\x08\udc80-\udcff]")
_ROW_NAME = re.compile(r'"\d+"')


@dataclass(frozen=True)
class Dialect:
    """The shape of one file. An unnamed column has the name ""."""

    separator: str
    names: tuple[str, ...]
    #: The last line before the rows.
    header_line: int
    #: How many lines above the header hold something.
    titles: int
    #: Whether a line of the file is its header, and whether that line could as well be a row.
    headed: bool = True
    doubtful: bool = False


def _extent(fields: list[str]) -> int:
    """The number of fields, not counting trailing separators."""
    return max(i for i, field in enumerate(fields, 1) if field.strip(BLANKS))


def _has_number(fields: Iterable[str]) -> bool:
    return any(map(is_number, fields))


def _is_row(first: list[str], below: list[list[str]]) -> bool:
    """Whether a line has numbers, and no word above a column of them."""
    numeric = {i for row in below[-10:] for i, field in enumerate(row) if is_number(field)}
    words = {i for i, field in enumerate(first) if not (is_number(field) or is_missing(field))}
    return _has_number(first) and not numeric & words


def _eprime_rows(found: list[Record]) -> int:
    """E-Prime can put each column's type, kind and level above its name."""
    marked = len(found) > 3 and {"EXPNAME", "VARIABLE"} <= set(found[1][1])
    return 3 if marked else 0


def _candidate(lines: list[str], separator: str, given: Sequence[str]) -> tuple[float, Dialect]:
    """The file's shape if `separator` is right, and the share of rows that then fit."""
    found = list(records(lines, separator))
    if not found:
        return -1.0, Dialect(separator, (), 0, 0)
    # fast-dm and NumPy write the header as a comment.
    for _, fields in takewhile(lambda record: record[1][0].startswith("#"), found):
        if separator == " " and fields[0] == "#" and len(fields) > 1:
            del fields[0]
        fields[0] = fields[0].removeprefix("# ")
    width = statistics.median_high(_extent(fields) for _, fields in found[len(found) // 2 :])
    # R's write.table quotes its row names and gives them no header.
    row_names = _ROW_NAME.match(lines[found[-1][0] - 1]) is not None
    at = _eprime_rows(found)
    for i, (_, fields) in enumerate(found[at:], at):
        filled = sum(bool(field.strip(BLANKS)) for field in fields)
        if _extent(fields) + row_names >= width and filled > max(1, width // 2):
            if not _has_number(fields):
                at = i
                break
            # Data, not a "Subject, 12" title: nothing below can be the header.
            if width > 2 or given:
                titled = all(_is_title(lines[line - 1], above) for line, above in found[:i])
                at = i if titled else at
                break
    line, header = found[at]
    names = [name.strip() for name in header[: _extent(header)]]
    below = [fields for _, fields in found[at + 1 :]]
    if row_names and width == len(header) + 1 and all(len(row) == width for row in below):
        names.insert(0, "")
    dialect = Dialect(separator, tuple(names), line, at, doubtful=_is_row(header, below))
    if given:
        # Where all the values are words, only the names themselves show that a line is a header.
        numbers = any(map(_has_number, below)) and not dialect.doubtful
        headed = numbers or list(map(header_key, names)) == list(map(header_key, given))
        dialect = Dialect(separator, tuple(given), line - (not headed), at, headed)
        below = below if headed else [header, *below]
    fitting = sum(_extent(row) <= len(dialect.names) <= len(row) for row in below)
    share = (fitting + 1) / (len(below) + 1)
    # The lines above a row of numbers may be the header, under another separator.
    share /= 5 if at and _has_number(" ".join(header).split()) else 1
    # Spaces occur in names and labels too, so they separate only when nothing else does.
    return 0.0 if len(names) < 2 else share / 4 if separator == " " else share, dialect


def _is_title(line: str, fields: list[str]) -> bool:
    return line.startswith("#") or _extent(fields) == 1


def sniff(text: Text, separators: Sequence[str], header: Sequence[str]) -> Dialect:
    """Find the separator and the header, and refuse a file that holds no plain table. `header` is
    the user's names for the columns, if any."""
    with text.open() as file:
        lines = list(islice(file, SAMPLE_LINES))
    if any("\0" in line for line in lines):
        raise InputError(f"{text.title} {NOT_TEXT}")
    if lines and lines[0].strip() == "*** Header Start ***":
        raise InputError(
            f"{text.title} is E-Prime's raw log, not a table. Open the .edat file in E-DataAid, "
            "and export it as tab-separated text."
        )
    try:
        candidates = [_candidate(lines, separator, header) for separator in separators]
    except csv.Error:
        raise InputError(f"{text.title} is not a table: its first lines cannot be split.") from None
    if any(score < 0 for score, _ in candidates):
        raise NoRowsError(f"{text.title} is empty.")
    dialect = max(candidates, key=lambda candidate: candidate[0])[1]
    if _UNDECODED.search("".join(dialect.names)):
        raise InputError(f"{text.title} {NOT_TEXT}")
    if next(rows(text, dialect), None) is None and not dialect.doubtful:
        raise NoRowsError(f"{text.title} has a header but no rows.")
    _refuse_totals(text, dialect, lines)
    return dialect


def rows(text: Text, dialect: Dialect) -> Iterator[Record]:
    """Every row below the header that holds something, checked against the header's width."""
    width, line = len(dialect.names), dialect.header_line
    header = f"the header on line {line}" if dialect.headed else "header (--header)"
    with text.open() as file:
        found = islice(records(file, dialect.separator), dialect.titles + dialect.headed, None)
        try:
            for line, fields in found:
                if swallowed(fields, dialect.separator):
                    raise InputError(
                        f"{text.place(line)} has a quote that never closes on that line, so the "
                        "rows below it would be lost. Remove the quote."
                    )
                if len(fields) < width or (len(fields) > width and _extent(fields) > width):
                    raise InputError(
                        f"{text.place(line)} has {len(fields)} field(s), starting "
                        f"{fields[0][:30]!r}, but {header} has {width}. Mend or remove that "
                        "line; look for a stray separator or quote."
                    )
                yield line, fields[:width]
        except csv.Error:
            raise InputError(
                f"{text.title} has a quote after line {line} that never closes, or a field over "
                f"the limit of {MAX_FIELD // 10**6} MB."
            ) from None


def _last_lines(text: Text) -> list[str]:
    with text.open() as file:
        if not text.zipped:
            file.seek(max(0, text.stored.stat().st_size - TAIL_BYTES))
        chunks = deque(iter(lambda: file.read(TAIL_BYTES), ""), maxlen=2)
    return "".join(chunks).splitlines()[-SAMPLE_LINES:]


def _refuse_totals(text: Text, dialect: Dialect, head: list[str]) -> None:
    """A closing row labelled "Total" or "Mean" would pass for a trial or a participant."""
    tail = [fields for _, fields in records(_last_lines(text), dialect.separator)]
    back = 1
    while back < 6 and tail and any(map(_STATISTIC.fullmatch, tail[-1])):  # "SD" under "Mean"
        tail.pop()
        back += 1
    if len(tail) <= dialect.titles + 2:  # A single row is the total of nothing.
        return
    for column, word in enumerate(tail[-1]):
        if not TOTAL_LABEL.fullmatch(word.strip()):
            continue
        top = [fields for _, fields in records(head, dialect.separator)]
        # A word that other rows use too is the name of a condition.
        if all(row == tail[-1] or row[column : column + 1] != [word] for row in top + tail):
            line = deque(rows(text, dialect), maxlen=back)[0][0]
            raise InputError(
                f"{text.place(line)} looks like a totals row ({word.strip()!r}). "
                "Remove it, or change that label if the row is data."
            )
