"""A table's columns as a likelihood model sees them, and the stimuli that they define."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Layout, Stimuli, StimulusError, distinct
from cogsure.core.errors import InputError
from cogsure.io.columns.readers import read_number
from cogsure.io.columns.request import named_headers
from cogsure.io.sources.fields import (
    NO_LABEL,
    as_typed,
    column_option,
    header_key,
    header_words,
    listing,
)
from cogsure.io.sources.table import Table

#: Up to this many columns, one pass for all of them costs less than a pass for each that is used.
_FEW_COLUMNS = 24
#: Headers that say how many trials a row stands for, and headers that may.
REPEATS = (
    *("n_trials", "num_trials", "number_of_trials", "trial_count"),
    *("repetitions", "n_repetitions", "repeats", "n_repeats", "reps", "n_reps"),
)
TALLIES = ("n", "count", "counts", "total", "freq", "frequency", "times", "weight")
_BOOLEANS = {"true": 1.0, "false": 0.0, "": np.nan}


class Columns(Mapping[str, Array]):
    """Columns by role, loaded on demand: floats with NaN for empty, or strings with ""."""

    def __init__(self, table: Table, columns: Mapping[str, str] | None = None) -> None:
        self.table = table
        #: The header of each role that the user named.
        self.named = named_headers(table, columns or {})
        #: The header of each role that has been looked up by name or through `claim`.
        self.used: dict[str, str] = {}
        #: The rows that a look-up gives.
        self.rows: Array | slice = slice(None)
        self._whole: dict[str, Array] = {}
        #: The roles that the user said have no column; and those that a model did without.
        self.waived = {str(role) for role in columns or {}} - self.named.keys()
        self._missed: set[str] = set()

    def header(self, role: str, aliases: Sequence[str] = ()) -> str | None:
        for name in () if role in self.waived else (role, *aliases):
            if name in self.named:
                return self.named[name]
            # A header given to one role is not also taken for another.
            if (header := self.table.find(name)) and header not in self.named.values():
                return header
        return None

    def claim(self, role: str, aliases: Sequence[str] = ()) -> str:
        """The header for `role`, which must be there."""
        if (header := self.header(role, aliases)) is None:
            raise self.table.absent(role, f"Name it with {column_option(role)}.")
        self.used[role] = header
        return header

    def preload(self, labels: Sequence[str] = ()) -> None:
        """Load `labels`, and in the same pass whatever a model may ask for."""
        if self.table.paths and len(self.table.names) <= _FEW_COLUMNS:
            # A fault matters only in a column that is used, where it is met again.
            with suppress(InputError):
                self.table.load([name for name in self.table.names if name not in labels], labels)
        self.table.load(labels=labels)

    def whole(self, role: str) -> Array:
        """The column for `role`, with every row."""
        header = self.claim(role)
        if header not in self._whole:
            self._whole[header] = _read(self.table, header)
        return self._whole[header]

    def stimuli(self, layout: Layout) -> dict[str, Array]:
        """`layout.stimuli`, with any row that an error names as its place in the source."""
        try:
            return layout.stimuli(self) if layout.stimuli else {}
        except StimulusError as error:
            row = np.arange(len(self.table))[self.rows][error.row]
            raise InputError(error.at(self.table.where(row))) from None

    def shown(self, layout: Layout, answered: Array) -> tuple[Stimuli, Array, dict[str, str]]:
        """The distinct stimuli, each row's index among them or -1, and their headers by role.

        A row with no response counts if it has a stimulus, as an exemplar that was only studied
        does. Which columns define one is known only once the model has looked them up.
        """
        before, self.rows, stimuli = set(self.used), answered, None
        # A fault may lie in what the other rows would supply; if not, it is met again below.
        with suppress(InputError):
            stimuli = self.stimuli(layout)
        filled = [~_is_blank(self.whole(role)) for role in self.used if role not in before]
        self.rows = shown = answered | np.any(filled or [np.ones_like(answered)], axis=0)
        if stimuli is None or (shown != answered).any():
            stimuli = self.stimuli(layout)
        row = np.full(len(shown), -1)
        stimuli, row[shown] = distinct(stimuli, int(shown.sum()))
        return stimuli, row, {role: h for role, h in self.used.items() if role not in before}

    def spare(self, taken: Collection[str] = ()) -> list[str]:
        """The headers that no role has."""
        return self.table.besides([*self.used.values(), *taken])

    def refuse_unused(self, taken: Collection[str] = ()) -> None:
        """Refuse a named column that was never read, and a spare one that looks like a column that
        the model did without. `taken` are headers that have some other use."""
        missed = self._missed - {"trials", "tree", "response"}
        for role in sorted(missed - self.waived):
            for header in (name for name in self.spare(taken) if _resembles(name, role)):
                if self.table.everywhere(header) and np.nansum(
                    abs(self.table.parsed(header).values)
                ):
                    raise InputError(
                        f"Column {header!r} of {self.table.title} is not used, and may hold "
                        f"{role!r}. If it does, name it with {column_option(role)}. If the data "
                        f"have no {role!r}, leave that NAME empty."
                    )
        for role in sorted(self.named.keys() - self.used.keys()):
            known = f"the roles here are {listing(self.used, 30)}" if self.used else "none is read"
            raise InputError(
                f"columns (--column) names the role {role!r}, but {known}. The role comes first, "
                "then the header."
            )

    def __getitem__(self, role: str) -> Array:
        return self.whole(role)[self.rows]

    def get(self, role: str, default: Any = None) -> Any:
        found = role in self
        return self[role] if found else default

    def __contains__(self, role: object) -> bool:
        if isinstance(role, str) and self.header(role) is None:
            self._missed.add(role)
            return False
        return isinstance(role, str)

    def __iter__(self) -> Iterator[str]:
        names = (header_key(name) for name in self.table.names)
        return iter(dict.fromkeys([*filter(self.header, names), *self.named]))

    def __len__(self) -> int:
        return len(list(iter(self)))


def _resembles(header: str, role: str) -> bool:
    """The same words in another order, or a long word or its stem in common. PsychoPy's times of a
    component, such as delay.started, do not count."""
    ours, theirs = set(header_words(role)), set(header_words(header))
    shared = any(len(word) > 3 and other.startswith(word) for word in ours for other in theirs)
    return ours == theirs or (shared and not header.endswith((".started", ".stopped")))


def _is_blank(values: Array) -> Array:
    return values == "" if values.dtype.kind == "U" else np.isnan(values)


def _read(table: Table, header: str) -> Array:
    if not table.is_text(header):
        # Adding zero copies the caller's data, and makes -0 and 0 one stimulus.
        return read_number(table, header, coded=False)[0] + 0.0
    labels = table.labels(header)
    texts = ["" if text in NO_LABEL else text for text in map(as_typed, labels.values)]
    if all(text.casefold() in _BOOLEANS for text in texts):
        return labels.spread((_BOOLEANS[text.casefold()] for text in texts), np.nan)
    return labels.spread(texts, "")
