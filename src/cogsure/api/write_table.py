"""`write_table`: any result's table, in the format of the file's extension."""

from os import PathLike
from pathlib import Path

import pandas as pd

from cogsure.core.errors import InputError, enough_memory
from cogsure.io.output import write
from cogsure.results.text.paper import latex_table, markdown_table

_MARKUP = {".md": markdown_table, ".tex": latex_table}
TABLE_FORMATS = (*write.TABLE_FORMATS, *_MARKUP)


@enough_memory
def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table whole or not at all, with its labels kept as text.

    CSV, TSV, JSON, Parquet and xlsx hold every column under its own name, with unrounded numbers.

    Markdown (.md) and LaTeX (.tex, for the booktabs package) are for papers. They round estimates
    to two digits of their standard error, and put terms, headings and built-in parameters in words.
    They leave out `notes` if there are none, `scale` if every row is on the parameter's own, and
    `null` if every test is against 0.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in TABLE_FORMATS:
        raise InputError(f"Cannot write a table to {path}: end it in {', '.join(TABLE_FORMATS)}.")
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"write_table takes a pandas data frame, not {type(table).__name__}. Give one of a "
            "result's tables, such as fit.effects or fit.table, or pandas.DataFrame(your_columns)."
        )
    if suffix not in _MARKUP:
        write.write_table(table, path)
        return
    write.write_text(_MARKUP[suffix](table), path)
