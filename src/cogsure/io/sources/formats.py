"""Which reader a file gets."""

from pathlib import Path
from typing import TYPE_CHECKING

from cogsure.io.sources.copied import CopiedFile
from cogsure.io.sources.database import Database
from cogsure.io.sources.delimited import DelimitedFile
from cogsure.io.sources.dialect import is_utf16, sniff
from cogsure.io.sources.entities import with_entities
from cogsure.io.sources.paths import JSON_FORMATS, PARQUET_FORMATS, WORKBOOK_FORMATS, extension
from cogsure.io.sources.records import from_json
from cogsure.io.sources.typed import from_parquet

if TYPE_CHECKING:
    from cogsure.io.sources.parts import Part


def open_part(path: Path, database: Database) -> "Part":
    """Open a file by its extension. An unknown one is tried as delimited text."""
    return with_entities(_by_format(path, database), path)


def _by_format(path: Path, database: Database) -> "Part":
    kind = extension(path)
    if kind in PARQUET_FORMATS:
        return from_parquet(path, database)
    if kind in JSON_FORMATS:
        return from_json(path)
    if kind in WORKBOOK_FORMATS or is_utf16(path):
        return CopiedFile(path, database)
    return DelimitedFile(path, sniff(path), database)
