"""A table's columns as a likelihood model sees them, and the stimuli that they define."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Layout
from cogsure.core.errors import InputError
from cogsure.io.columns.kinds import read_column
from cogsure.io.sources.fields import NO_LABEL, column_option, header_key, listing
from cogsure.io.sources.table import Table

#: Up to this many columns, one pass for all of them costs less than a pass for each that is used.
_FEW_COLUMNS = 24
_ROW = re.compile(r"row (\d+) of the stimuli")
_BOOLEANS = {"true": 1.0, "false": 0.0, "": np.nan}


class Columns(Mapping[str, Array]):
    """Columns by role, loaded on demand: floats with NaN for empty, or strings with ""."""

    def __init__(self, table: Table, columns: Mapping[str, str] | None = None) -> None:
        self.table = table
        #: The header of each role that the user named.
        self.named: dict[str, str] = {}
        for role, name in (columns or {}).items():
            if (header := table.find(str(name))) is None:
                advice = f"Name the column for {role!r} with {column_option(role)}."
                raise table.absent(str(name), advice)
            self.named[str(role)] = header
        #: The header of each role that has been looked up by name or through `claim`.
        self.used: dict[str, str] = {}
        #: The rows that a look-up gives.
        self.rows: Array | slice = slice(None)
        self._whole: dict[str, Array] = {}

    def header(self, role: str) -> str | None:
        if role in self.named:
            return self.named[role]
        # A header given to one role is not also taken for another.
        header = self.table.find(role)
        return None if header in self.named.values() else header

    def claim(self, role: str, aliases: Sequence[str] = ()) -> str:
        """The header for `role`, which must be there."""
        header = next(filter(None, map(self.header, (role, *aliases))), None)
        if header is None:
            raise self.table.absent(role, f"Name it with {column_option(role)}.")
        self.used[role] = header
        return header

    def preload(self, labels: Sequence[str | None] = ()) -> None:
        """Load `labels`, and in the same pass whatever a model may ask for."""
        wanted = [header for header in labels if header]
        if self.table.paths and len(self.table.names) <= _FEW_COLUMNS:
            # A fault matters only in a column that is used, where it is met again.
            with suppress(InputError):
                self.table.load([name for name in self.table.names if name not in wanted], wanted)
        self.table.load(labels=wanted)

    def whole(self, role: str) -> Array:
        """The column for `role`, with every row."""
        header = self.claim(role)
        if header not in self._whole:
            self._whole[header] = _read(self.table, header, role)
        return self._whole[header]

    def stimuli(self, layout: Layout) -> dict[str, Array]:
        """`layout.stimuli`, with any row that an error names as its place in the source."""
        try:
            return layout.stimuli(self) if layout.stimuli else {}
        except InputError as error:
            rows = np.arange(len(self.table))[self.rows]
            message = _ROW.sub(lambda row: self.table.where(rows[int(row[1]) - 1]), str(error))
            raise InputError(message) from error.__cause__

    def refuse_unused(self) -> None:
        for role in sorted(self.named.keys() - self.used.keys()):
            known = f"the roles here are {listing(self.used, 30)}" if self.used else "none is read"
            raise InputError(
                f"columns (--column) names the role {role!r}, but {known}. The role comes first, "
                "then the header."
            )

    def __getitem__(self, role: str) -> Array:
        return self.whole(role)[self.rows]

    def get(self, role: str, default: Any = None) -> Any:
        return default if self.header(role) is None else self[role]

    def __contains__(self, role: object) -> bool:
        return isinstance(role, str) and self.header(role) is not None

    def __iter__(self) -> Iterator[str]:
        names = (header_key(name) for name in self.table.names)
        return iter(dict.fromkeys([*filter(self.header, names), *self.named]))

    def __len__(self) -> int:
        return len(list(iter(self)))


def is_blank(values: Array) -> Array:
    return values == "" if values.dtype.kind == "U" else np.isnan(values)


def _read(table: Table, header: str, role: str) -> Array:
    if not table.is_text(header):
        # Adding zero copies the caller's data, and makes -0 and 0 one stimulus.
        return read_column(table, header, Column(role, "number"))[0] + 0.0
    labels = table.labels(header)
    texts = [unicodedata.normalize("NFC", str(value).strip()) for value in labels.values]
    texts = ["" if text in NO_LABEL else text for text in texts]
    if all(text.casefold() in _BOOLEANS for text in texts):
        return labels.spread((_BOOLEANS[text.casefold()] for text in texts), np.nan)
    return labels.spread(texts, "")
