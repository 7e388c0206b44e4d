"""A large table as a series of small ones, so that it is never in memory whole."""

import os
from collections.abc import Iterator
from dataclasses import replace

from cogsure.io.sources.formats.part import Part
from cogsure.io.sources.formats.paths import PARQUET_FORMATS
from cogsure.io.sources.table import Table

#: Files with more rows than this in all are read in pieces.
LARGE_ROWS = 4_000_000
PIECE_ROWS = 1_000_000


def is_large(table: Table) -> bool:
    # Counting rows means opening each file. No row of text is shorter than "1,1" and a line end.
    packed = any(path.suffix.lower() in (*PARQUET_FORMATS, ".gz") for path in table.paths)
    if not packed and sum(map(os.path.getsize, table.paths)) < 4 * LARGE_ROWS:
        return False
    return sum(part.estimated_rows() for part in table.parts) > LARGE_ROWS


def pieces(table: Table) -> Iterator[Table]:
    """The rows in order: small files together, and large ones cut."""
    small: list[Part] = []
    held = 0
    for part in table.parts:
        size = part.estimated_rows()
        if small and held + size > PIECE_ROWS:
            yield Table(small, names=table.names)
            small, held = [], 0
        if size <= PIECE_ROWS:
            small.append(part)
            held += size
            continue
        start = 0
        for cut in part.cut(PIECE_ROWS):
            yield (piece := Table([replace(cut, start=start)], names=table.names))
            start += len(piece)
    if small:
        yield Table(small, names=table.names)
