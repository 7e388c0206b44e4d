"""The two forms in which any source hands over a column, and how names and values compare."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array

#: Spellings that mean "no value" even where any word could be a label, hence case-sensitive.
NO_LABEL = frozenset({"", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"})
#: Spellings that mean "no value" where a number or a response is due.
NO_VALUE = frozenset(word.casefold() for word in NO_LABEL) | {
    *("none", "missing", "undefined", "timeout", "timed out", "time out", "too slow"),
    *("no response", "no_response", "noresponse", "[]", "-", "--", "–", "—", "?", "#null!", "\\n"),
}
MISSING_CODE = -999.0
BLANKS = " \t\N{NO-BREAK SPACE}"

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")


@dataclass(frozen=True)
class Labels:
    """A column as its distinct `values` and, for each row, an index into them (-1 if empty)."""

    codes: Array
    values: tuple[Any, ...]
    #: The values come from a text file, which cannot tell the number 7 from the label "7".
    untyped: bool = False

    @classmethod
    def of(cls, series: pd.Series, *, untyped: bool = False) -> "Labels":
        codes, values = pd.factorize(series)
        return cls(codes, tuple(values.tolist()), untyped)

    @classmethod
    def joined(cls, pieces: Sequence["Labels"]) -> "Labels":
        """Put pieces end to end, with one code for each value."""
        if len(pieces) == 1:
            return pieces[0]
        index: dict[Any, int] = {}
        codes = [
            piece.spread([index.setdefault(value, len(index)) for value in piece.values], -1)
            for piece in pieces
        ]
        return cls(np.concatenate(codes), tuple(index), any(piece.untyped for piece in pieces))

    def spread(self, results: Iterable[Any], empty: Any) -> Array:
        """Turn a result for each distinct value into a result for each row."""
        return np.array([*results, empty])[self.codes]

    def first(self, test: Callable[[Any], bool]) -> tuple[int, Any] | None:
        """The first row whose value passes `test`, and that value."""
        passed = [test(value) for value in self.values]
        if not any(passed):
            return None
        row = int(self.spread(passed, False).argmax())
        return row, self.values[self.codes[row]]


@dataclass(frozen=True)
class Numbers:
    """A column as floats, NaN where missing."""

    values: Array
    #: The source held durations, so the values are known to be seconds.
    durations: bool = False
    decimal_comma: bool = False


@dataclass(frozen=True)
class Parsed:
    """A source's attempt at `Numbers`, with whatever it could not parse."""

    numbers: Numbers
    text: Labels | None = None


def header_key(name: str) -> str:
    """What is left of a header when case, spaces and punctuation are set aside."""
    return re.sub(r"[\s_.\-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def canonical(value: object) -> float | str:
    """A value in the form that is compared: 1, 1.0 and "1,0" agree, as do "Left" and "left "."""
    text = (
        unicodedata.normalize("NFC", str(value)).strip().casefold().replace("\N{MINUS SIGN}", "-")
    )
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def is_missing(value: object) -> bool:
    """Whether `value` stands for no response."""
    key = canonical(value)
    return key in NO_VALUE or key == MISSING_CODE


def listing(values: Iterable[object], limit: int = 8) -> str:
    """Values for a message: quoted, and cut short when there are many."""
    shown = [f"{value:g}" if isinstance(value, float) else repr(value) for value in values]
    rest = len(shown) - limit
    return ", ".join(shown[:limit]) + (f" and {rest} more" if rest > 0 else "")


def column_option(role: str) -> str:
    """How to name the column for `role`, in Python and at the command line."""
    return f'columns={{"{role}": "NAME"}} or --column {role}=NAME'
