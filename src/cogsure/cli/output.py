"""Printing a command's result and writing its files: all of them, or none."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from cogsure.api.write_table import TABLE_FORMATS, write_table
from cogsure.core.errors import InputError
from cogsure.io.output.write import atomic, check_outputs

FIGURE_FORMATS = (".png", ".svg", ".pdf")


def deliver(
    result: object,
    tables: Sequence[tuple[Path | None, Any]] = (),
    figures: Sequence[tuple[Path | None, Callable[[], Any]]] = (),
    inputs: Sequence[str | Path] = (),
    others: Sequence[tuple[Path | None, Callable[[Path], None]]] = (),
) -> None:
    """Write each table, figure and other file that was given a path, then print the result."""
    writers: list[tuple[Path | None, Callable[[Path], None]]] = [
        *((path, partial(write_table, table)) for path, table in tables),
        *((path, partial(_write_figure, draw)) for path, draw in figures),
        *others,
    ]
    paths = [path for path, _ in writers if path]
    check_outputs(paths, [Path(name) for name in inputs])
    check_names([path for path, _ in tables], [path for path, _ in figures])
    with ExitStack() as stack:
        for path, write in writers:
            if path:
                write(stack.enter_context(atomic(path)))
    text = "\n".join([str(result), *(f"Wrote {path}" for path in paths)])
    # A label that the terminal cannot encode must not cost the user the result.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def check_names(tables: Sequence[Path | None], figures: Sequence[Path | None]) -> None:
    """Refuse a name in no folder, or with the extension of no format."""
    for paths, formats in ((tables, TABLE_FORMATS), (figures, FIGURE_FORMATS)):
        for path in filter(None, paths):
            check_outputs([path], [])
            if path.suffix.lower() not in formats:
                raise InputError(f"Cannot write {path}: end its name in {', '.join(formats)}.")


def _write_figure(draw: Callable[[], Any], path: Path) -> None:
    draw().savefig(path)
