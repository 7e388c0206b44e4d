"""Printing a command's result and writing its files: all of them, or none."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from cogsure.api.write_table import TABLE_FORMATS, write_table
from cogsure.core.errors import InputError
from cogsure.core.files import is_among, record
from cogsure.io.output.protect import SIGNATURE, alike, check_output, check_replacement
from cogsure.io.output.write import atomic

FIGURE_FORMATS = (".png", ".svg", ".pdf")


def expect(
    tables: Sequence[Path | None] = (),
    figures: Sequence[Path | None] = (),
    others: Sequence[Path | None] = (),
) -> None:
    """Check outputs before any work. From now on, reading one of them stops the command."""
    outputs = record().outputs
    for paths, formats in ((tables, TABLE_FORMATS), (figures, FIGURE_FORMATS), (others, ())):
        for path in filter(None, paths):
            check_output(path)
            if formats and path.suffix.lower() not in formats:
                raise InputError(f"Cannot write {path}: end its name in {', '.join(formats)}.")
            if is_among(path, outputs) or os.path.realpath(path) in map(os.path.realpath, outputs):
                raise InputError(f"{path} is named for two outputs. Give each its own file.")
            if (following := record().following.get(path)) and alike(path, following):
                raise InputError(
                    f"Writing {path} would overwrite an input: it looks like {following}, as if "
                    "both came from a pattern such as *.csv. Name one file for the output."
                )
            outputs.append(path)


def deliver(
    result: object,
    tables: Sequence[tuple[Path | None, Any]] = (),
    figures: Sequence[tuple[Path | None, Callable[[], Any]]] = (),
    others: Sequence[tuple[Path | None, Callable[[Path], None]]] = (),
) -> None:
    """Write each table, figure and other file that was given a path, then print the result."""
    writers: list[tuple[Path | None, Callable[[Path], None]]] = [
        *((path, partial(write_table, table)) for path, table in tables),
        *((path, partial(_write_figure, draw)) for path, draw in figures),
        *others,
    ]
    with ExitStack() as stack:
        for path, write in writers:
            if path:
                write(scratch := stack.enter_context(atomic(path)))
                # Now, since a refusal on leaving would come after other files had been replaced.
                check_replacement(path, scratch)
    text = "\n".join([str(result), *(f"Wrote {path}" for path, _ in writers if path)])
    # A label that the terminal cannot encode must not cost the user the result.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _write_figure(draw: Callable[[], Any], path: Path) -> None:
    draw().savefig(path, metadata={"Creator": SIGNATURE})
