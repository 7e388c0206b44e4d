"""Which reader a file gets."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cogsure.core.errors import InputError, NoRowsError
from cogsure.io.sources.formats import paths
from cogsure.io.sources.formats.database import Database
from cogsure.io.sources.formats.delimited import Delimited, from_text
from cogsure.io.sources.formats.dialect import TOTAL_LABEL
from cogsure.io.sources.formats.lines import END_MARK
from cogsure.io.sources.formats.packages import from_multitree, from_r, from_spss
from cogsure.io.sources.formats.part import Part
from cogsure.io.sources.formats.records import from_json, is_json
from cogsure.io.sources.formats.text import Text
from cogsure.io.sources.formats.typed import from_parquet
from cogsure.io.sources.formats.workbook import from_workbook

_SMALL_BYTES = 1 << 20
_WORD = re.compile(r"[A-Za-z]+")


def open_files(files: Sequence[Path], header: Sequence[str]) -> tuple[list[Part], list[Path]]:
    """The files that hold rows, and those that hold none. Raises if all are such."""
    database, errors = Database(), {}
    parts: list[Part] = []
    known: dict[tuple[str, bytes], Delimited] = {}
    for path in files:
        # Finding a small file's shape takes longer than reading it, so a header is studied once.
        key = (path.suffix, _ordinary_header(path) if len(files) > 1 else b"")
        if like := known.get(key):
            parts.append(replace(like, path=path, text=Text.of(path)))
            continue
        try:
            parts += _open(path, database, header)
        except NoRowsError as error:
            errors[path] = error
            continue
        # R's unnamed first column shows only in the rows, so its header settles nothing.
        part = parts[-1]
        if key[1] and isinstance(part, Delimited) and part.ordinary and all(part.columns):
            known[key] = part
    if not parts:
        raise errors[files[0]]
    return parts, list(errors)


def _open(path: Path, database: Database, header: Sequence[str]) -> list[Part]:
    """An unknown extension is tried as delimited text."""
    kind = paths.extension(path)
    if kind in paths.WORKBOOK_FORMATS:
        return from_workbook(path, database, header)
    readers: dict[tuple[str, ...], Callable[[Path], Part]] = {
        paths.PARQUET_FORMATS: partial(from_parquet, database=database),
        paths.JSON_FORMATS: from_json,
        paths.SPSS_FORMATS: from_spss,
        paths.R_FORMATS: from_r,
        paths.TREE_FORMATS: from_multitree,
    }
    reader = next((one for formats, one in readers.items() if kind in formats), None)
    if reader is None and not is_json(path):
        return [from_text(Text.of(path).in_utf8(), database, header)]
    if header:
        raise InputError(f"{path} names its own columns, so leave out header (--header).")
    return [(reader or from_json)(path)]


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
