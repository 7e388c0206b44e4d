"""Lines of delimited text as rows of fields, with quotes as programs really write them."""

import csv
from collections.abc import Iterable, Iterator

from cogsure.io.sources.fields import BLANKS, canonical, is_missing

#: The line that closes a Gorilla export.
END_MARK = "END OF FILE"
#: Browser experiments keep gaze traces and recordings in a field.
MAX_FIELD = 100_000_000

#: A row's first line number and its fields.
Record = tuple[int, list[str]]


def records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """The rows that hold something. The separator " " is any run of spaces and tabs."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    if separator == " ":
        lines = (text.replace("\t", " ").strip() + "\n" for text in lines)
    lines = (_unescaped(text, separator) if '\\"' in text else text for text in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for fields in reader:
        if "".join(fields).strip(BLANKS) and fields != [END_MARK]:
            yield line, fields
        line = reader.line_num + 1


def _unescaped(line: str, separator: str) -> str:
    """R and OpenSesame write a quote as \\", but a Windows path may end in one too."""

    def sound(text: str) -> bool:
        try:
            next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return False
        return text.count('"') % 2 == 0

    doubled = "\\\\".join(piece.replace('\\"', '""') for piece in line.split("\\\\"))
    return doubled if not sound(line) and sound(doubled) else line


def is_number(field: str) -> bool:
    return isinstance(canonical(field), float)


def swallowed(fields: list[str], separator: str) -> bool:
    """Whether a field holds other rows, as it does between stray quotes. Those have the row's own
    width, and numbers where it has them; the lines of an instruction do not."""
    width, whole = len(fields), "".join(fields)
    if "\n" not in whole and "\r" not in whole:
        return False
    at = max(range(width), key=lambda i: len(fields[i].splitlines()))
    # Separators in the field itself push the later columns along, so those count from the end.
    numeric = [i - width * (i > at) for i in range(width) if i != at and is_number(fields[i])]
    masked = [
        field if i == at or i in numeric or i - width in numeric else "x"
        for i, field in enumerate(fields)
    ]
    lines = (text.split(separator.strip() or None) for text in separator.join(masked).splitlines())
    alike = [
        len(row) >= width and all(is_number(row[i]) or is_missing(row[i]) for i in numeric)
        for row in lines
        if row
    ]
    return sum(alike) >= 2 and sum(alike) > len(alike) / 2
