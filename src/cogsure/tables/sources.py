"""Which reader a file gets."""

from pathlib import Path
from typing import TYPE_CHECKING

from cogsure.tables.database import Database
from cogsure.tables.delimited import DelimitedFile
from cogsure.tables.dialect import sniff
from cogsure.tables.paths import PARQUET_FORMATS, extension
from cogsure.tables.typed import from_parquet

if TYPE_CHECKING:
    from cogsure.tables.read import Part


def open_part(path: Path, database: Database) -> "Part":
    """Open a file by its extension. An unknown one is tried as delimited text."""
    if extension(path) in PARQUET_FORMATS:
        return from_parquet(path, database)
    return DelimitedFile(path, sniff(path), database)
