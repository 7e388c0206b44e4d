"""Printing a command's result and writing its files: all of them, or none."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cogsure.errors import InputError
from cogsure.tables.write import TABLE_FORMATS, atomic, check_outputs, write_table

FIGURE_FORMATS = (".png", ".svg", ".pdf")


def deliver(
    result: object,
    tables: Sequence[tuple[Path | None, Any]] = (),
    figures: Sequence[tuple[Path | None, Callable[[], Any]]] = (),
    inputs: Sequence[str | Path] = (),
) -> None:
    """Write each table and figure that was given a path, then print the result."""
    paths = [path for path, _ in (*tables, *figures) if path]
    check_outputs(paths, [Path(name) for name in inputs])
    for outputs, formats in ((tables, TABLE_FORMATS), (figures, FIGURE_FORMATS)):
        for path, _ in outputs:
            if path and path.suffix.lower() not in formats:
                raise InputError(f"Cannot write {path}: end its name in {', '.join(formats)}.")
    with ExitStack() as stack:
        for path, table in tables:
            if path:
                write_table(table, stack.enter_context(atomic(path)))
        for path, draw in figures:
            if path:
                draw().savefig(stack.enter_context(atomic(path)))
    text = "\n".join([str(result), *(f"Wrote {path}" for path in paths)])
    # A label that the terminal cannot encode must not cost the user the result.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
