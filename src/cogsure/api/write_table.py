"""`write_table`: any result's table, in the format of the file's extension."""

from os import PathLike
from pathlib import Path

import pandas as pd

from cogsure.core.errors import InputError, enough_memory
from cogsure.io.output import write
from cogsure.results.text import markup
from cogsure.results.text.frames import frame_grid

_MARKUP = {".md": markup.markdown, ".tex": markup.latex}
TABLE_FORMATS = (*write.TABLE_FORMATS, *_MARKUP)


@enough_memory
def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table whole or not at all, with its labels kept as text.

    CSV, TSV, JSON, Parquet and xlsx hold unrounded numbers. Markdown (.md) and LaTeX (.tex) are for
    reading, and round estimates to two digits of their standard error.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in TABLE_FORMATS:
        raise InputError(f"Cannot write a table to {path}: end it in {', '.join(TABLE_FORMATS)}.")
    if suffix not in _MARKUP:
        write.write_table(table, path)
        return
    error = next((name for name in ("se", "sd") if name in table), None)
    rounded = ("estimate", "truth", "bias", "lower", "upper", error)
    grid = frame_grid(table, errors={name: error for name in rounded if name and error})
    write.write_text(_MARKUP[suffix](grid), path)
