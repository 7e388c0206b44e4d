"""Printing a command's result and writing its files: all of them, or none."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from cogsure.api.writing import TABLE_FORMATS, write_table
from cogsure.errors import InputError
from cogsure.tables.write import atomic, check_outputs

FIGURE_FORMATS = (".png", ".svg", ".pdf")


def deliver(
    result: object,
    tables: Sequence[tuple[Path | None, Any]] = (),
    figures: Sequence[tuple[Path | None, Callable[[], Any]]] = (),
    inputs: Sequence[str | Path] = (),
    others: Sequence[tuple[Path | None, Callable[[Path], None]]] = (),
) -> None:
    """Write each table, figure and other file that was given a path, then print the result."""
    writers: list[tuple[Path | None, Callable[[Path], None], Sequence[str] | None]] = [
        *((path, partial(write_table, table), TABLE_FORMATS) for path, table in tables),
        *((path, partial(_write_figure, draw), FIGURE_FORMATS) for path, draw in figures),
        *((path, write, None) for path, write in others),
    ]
    paths = [path for path, *_ in writers if path]
    check_outputs(paths, [Path(name) for name in inputs])
    for path, _, formats in writers:
        if path and formats and path.suffix.lower() not in formats:
            raise InputError(f"Cannot write {path}: end its name in {', '.join(formats)}.")
    with ExitStack() as stack:
        for path, write, _ in writers:
            if path:
                write(stack.enter_context(atomic(path)))
    text = "\n".join([str(result), *(f"Wrote {path}" for path in paths)])
    # A label that the terminal cannot encode must not cost the user the result.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _write_figure(draw: Callable[[], Any], path: Path) -> None:
    draw().savefig(path)
