"""`Part`: one file or frame of a table. A new input format is one more subclass, or one more way
to make a `Typed`."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.notes import Note
from cogsure.io.sources.fields import Field, Form, header_key
from cogsure.io.sources.formats.paths import stem

SHEET = "sheet"
_ENTITY = re.compile(r"(?:^|_)(sub|ses|task|acq|run)-([^\W_]+)(?=_|$)")


@dataclass(frozen=True, kw_only=True, eq=False)
class Part:
    #: The headers that it has itself. An unnamed column has the name "".
    columns: tuple[str, ...]
    path: Path | None = None
    notes: tuple[Note, ...] = ()
    #: For a piece of a file, how many rows come before it.
    start: int = 0
    #: Which of a workbook's sheets it is, if several are read.
    sheet: str | None = None
    #: Whether the line taken for its header could as well be a row.
    doubtful: bool = False

    @property
    def title(self) -> str:
        """What to call it in a message."""
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path or "the data")

    @cached_property
    def constants(self) -> dict[str, str]:
        """Its sheet, and the columns that a BIDS name gives, as in sub-01_run-1_events.tsv."""
        found = _ENTITY.findall(stem(self.path)) if self.path else []
        found += [(SHEET, self.sheet)] if self.sheet else []
        return {name: value for name, value in found if name not in map(header_key, self.columns)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return *self.columns, *self.constants

    @property
    def shape(self) -> Hashable:
        """Neighbours of the same shape are read together."""
        return self

    def where(self, row: int) -> str:
        # A file's rows count from 1, and rows in memory from 0, as Python indexes them.
        return f"{self.path}, row {self.start + row + 1}" if self.path else f"row {row}"

    def load(
        self, run: Sequence[Any], wanted: Sequence[tuple[int, Form]], keep: Array | None
    ) -> tuple[list[Field], list[int]]:
        """The columns at these positions, of a run of parts of this shape end to end, and the
        size of each part. Only rows marked in `keep` may be objected to."""
        raise NotImplementedError

    def estimated_rows(self) -> int:
        """About how many rows it has, or 0 if it cannot be cut."""
        return 0

    def cut(self, rows: int) -> Iterator[Self]:
        """Successive pieces of about so many rows. The caller sets their `start`."""
        raise NotImplementedError
