"""An Excel sheet written out as CSV, so that it is read by the same rules as one."""

import csv
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

from cogsure.core.errors import InputError, NoRowsError
from cogsure.core.reading import Read
from cogsure.io.sources.fields import header_key
from cogsure.io.sources.formats.database import Database
from cogsure.io.sources.formats.delimited import from_text
from cogsure.io.sources.formats.dialect import SAMPLE_LINES
from cogsure.io.sources.formats.part import Part
from cogsure.io.sources.formats.sheet_marks import Marks, place, read_marks
from cogsure.io.sources.formats.text import Text

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_UNZIPPED_BYTES = 200_000_000
MAX_CELLS = 20_000_000

_LAST_CELL = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def from_workbook(path: Path, database: Database, header: Sequence[str]) -> list[Part]:
    """Open the first visible sheet with a table, and the others that have most of its columns."""
    import python_calamine as calamine  # Other formats never need it.

    try:
        _refuse_large(path)
        with calamine.CalamineWorkbook.from_path(path) as book:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet
                and sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
            # A single column is likelier notes than data, so it is the last resort.
            load = partial(_load, book)
            sheets = (s for width in (2, 1) for s in map(load, names) if s.width >= width)
            if (first := next((sheet for sheet in sheets if sheet.height > 1), None)) is None:
                raise NoRowsError(f"{path} has no sheet with a header and rows.")
            parts = [from_text(_written(first, path, None), database, header, ",")]
            read, others = [first.name], [name for name in book.sheet_names if name not in names]
            for sheet in (load(name) for name in names if name != first.name):
                if sheet.height > 1 and _is_like(sheet, parts[0].columns, named=bool(header)):
                    parts.append(
                        from_text(_written(sheet, path, sheet.name), database, header, ",")
                    )
                    read.append(sheet.name)
                elif sheet.height:
                    others.append(sheet.name)
            if parts[1:]:  # The first now needs its name too.
                parts[0] = from_text(_written(first, path, first.name), database, header, ",")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError):
        raise InputError(
            f"{path} cannot be read as a workbook: it is damaged, has a password or is another "
            "format. Save it again as .xlsx or CSV UTF-8."
        ) from None
    note = Read.SHEET.note(len(others), path=path, names=read, others=others)
    return [replace(parts[0], notes=(note, *parts[0].notes)), *parts[1:]]


def _load(book: "CalamineWorkbook", name: str) -> "CalamineSheet":
    try:
        return book.get_sheet_by_name(name, load_merged_cells=False)
    except TypeError:  # Newer versions warn without the option, and older ones lack it.
        return book.get_sheet_by_name(name)


def _is_like(sheet: "CalamineSheet", columns: Sequence[str], named: bool) -> bool:
    """Whether one of its first rows has most of these headers, or if they were `named` by the
    user, whether it has as many."""
    if named:
        return sheet.width == len(columns)
    keys = set(map(header_key, filter(None, columns)))
    top = sheet.to_python(nrows=SAMPLE_LINES)
    return any(2 * len(keys & {header_key(_text(c)) for c in row}) > len(keys) for row in top)


def _written(sheet: "CalamineSheet", path: Path, name: str | None) -> Text:
    with zipfile.ZipFile(path) as archive:
        marks = read_marks(archive, sheet.name)
    with (copy := Text(path, path, "row", name).blank()).writer() as file:
        csv.writer(file).writerows(map(_text, row) for row in _rows(sheet, marks))
    return copy


def _refuse_large(path: Path) -> None:
    """A sheet is held whole, empty cells included, so its size is checked before it is parsed."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNZIPPED_BYTES:
            raise InputError(
                f"{path} is over the limit of {MAX_UNZIPPED_BYTES // 10**6} MB, unzipped, for a "
                "workbook. Save the sheet as CSV UTF-8."
            )
        for member in members:
            if "worksheets/" not in member.filename:
                continue
            with archive.open(member) as xml:
                last = _LAST_CELL.search(xml.read(4096))
            if last:
                row, column = place(last[1], last[2])
                if (row + 1) * (column + 1) > MAX_CELLS:
                    raise InputError(
                        f"{path} has a sheet that reaches cell {(last[1] + last[2]).decode()}, "
                        f"over the limit of {MAX_CELLS:,} cells. Delete the unused rows and "
                        "columns, or save the sheet as CSV UTF-8."
                    )


def _rows(sheet: "CalamineSheet", marks: Marks) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), error in marks.errors.items():
        if top < len(rows) and left < len(rows[top]):
            rows[top][left] = error
    # A label merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in marks.merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return " ".join(str(cell).splitlines())
