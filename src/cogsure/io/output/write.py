"""Tables to files: whole or not at all, and never over an input."""

import json
import math
import os
import re
import secrets
import shutil
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cogsure.core.errors import InputError
from cogsure.core.files import Name, record
from cogsure.io.output.protect import check_output, check_replacement
from cogsure.io.scratch import remove, watch
from cogsure.io.sources.fields import canonical
from cogsure.io.sources.formats.database import Database, QueryError, literal

# After +, - or @ it takes an operand and an operator or call to compute anything, so labels
# such as "-ve" and "+/+" are left alone.
_FORMULA = re.compile(r"\s*(=.|[-+@](?=.*\w).*[-+*/^&=(|!])", re.DOTALL)
_XLSX_ROWS = 1_048_576


@contextmanager
def atomic(path: Name, content: Hashable = None) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path`, or of what it links to, if the block
    succeeds. `content` is as for `check_output`."""
    given, target = Path(path), Path(os.path.realpath(path))
    check_output(given, content)
    # Not mkstemp, whose files only their owner can read.
    scratch = watch(target.parent / f".cogsure-{secrets.token_hex(6)}{given.suffix}")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            # First, so that a private file's new content is never open to others.
            shutil.copymode(target, scratch)
        yield scratch
        check_replacement(given, scratch)
        scratch.replace(target)
        record().written[str(target)] = content
    except OSError as error:
        raise InputError(f"Cannot write {given}: {error.strerror or error}.") from None
    finally:
        remove(scratch)


def _inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and isinstance(canonical(value), str)
    return "'" + value if risky else value


def _write_delimited(frame: pd.DataFrame, path: Path, separator: str) -> None:
    safe = frame.copy(deep=False)
    for i, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            column = frame.iloc[:, i].astype(object)
            changed = {v: inert for v in column.dropna().unique() if (inert := _inert(v)) != v}
            if changed:
                safe.isetitem(i, column.map(changed).where(column.isin(changed), column))
    header = [_inert(str(name)) for name in frame.columns]
    safe.to_csv(path, sep=separator, header=header, index=False, lineterminator="\n")


def _json_value(value: Any) -> Any:
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"  # JSON has no such number.
    return None if pd.isna(value) else value


def _write_json(frame: pd.DataFrame, path: Path) -> None:
    # pandas' own writer rounds to 15 digits at most.
    rows = (
        json.dumps({k: _json_value(v) for k, v in row.items()}, ensure_ascii=False, default=str)
        for row in frame.to_dict("records")
    )
    path.write_text("[\n" + ",\n".join(rows) + "\n]\n", encoding="utf-8")


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    try:
        with Database().session() as connection:
            connection.register("frame", frame)
            target = literal(str(path.absolute()))
            connection.execute(f"COPY frame TO {target} (FORMAT parquet, USE_TMP_FILE false)")
    except QueryError as error:
        raise OSError(str(error).splitlines()[0]) from None


def _write_xlsx(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) >= _XLSX_ROWS:
        raise InputError(f"A sheet holds {_XLSX_ROWS - 1:,} rows, not {len(frame):,}; write .csv.")
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        sheet = book.book.add_worksheet("cogsure")
        # Otherwise "=1+1" would be written as a formula, and an address as a link.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell) if cell[2] else 0)
        frame.to_excel(book, sheet_name="cogsure", index=False, freeze_panes=(1, 0))


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
TABLE_FORMATS = tuple(_WRITERS)


def write_table(frame: pd.DataFrame, path: Name) -> None:
    """Write `frame`, unrounded and without its index, in the format of the path's extension."""
    writer = _WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise InputError(f"Cannot write a table to {path}: end it in {', '.join(TABLE_FORMATS)}.")
    with atomic(path, tuple(frame.columns)) as scratch:
        writer(frame, scratch)


def write_text(text: str, path: Name) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
