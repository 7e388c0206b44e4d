"""The two forms in which any source hands over a column, and how names and values compare."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.io.sources.categories import merged

#: Spellings that mean "no value" even where any word could be a label, hence case-sensitive.
NO_LABEL = frozenset({"", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"})
#: Spellings that mean "no value" where a number or a response is due.
NO_VALUE = frozenset(word.casefold() for word in NO_LABEL) | {
    *("none", "missing", "undefined", "timeout", "timed out", "time out", "too slow"),
    *("no response", "no_response", "noresponse", "[]", "-", "--", "–", "—", "?", "#null!", "\\n"),
}
MISSING_CODE = -999.0
BLANKS = " \t\N{NO-BREAK SPACE}"

# PsychoPy's "store all keys" gives ['left'] and [0.37], or with NumPy 2 [np.float64(0.37)].
_ONE_ITEM = re.compile(r"""\[ *(?:u?'([^']*)'|"([^"]*)"|np\.\w+\(([^,)]*)\)|([^][,'" ]+)) *\]""")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")


@dataclass(frozen=True)
class Labels:
    """A column as its distinct `values` and, for each row, an index into them (-1 if empty)."""

    codes: Array
    values: tuple[Any, ...]
    #: The values come from a text file, which cannot tell the number 7 from the label "7".
    untyped: bool = False
    #: The levels and their order, if the user made the column categorical.
    categories: pd.CategoricalDtype | None = None

    @classmethod
    def of(cls, series: pd.Series, *, untyped: bool = False) -> "Labels":
        codes, values = pd.factorize(series)
        return cls(codes, tuple(values.tolist()), untyped)

    @classmethod
    def joined(cls, pieces: Sequence[Any]) -> "Labels":
        """Put pieces end to end, with one code for each value."""
        if len(pieces) == 1:
            return pieces[0]
        index: dict[Any, int] = {}
        codes = [
            piece.spread([index.setdefault(value, len(index)) for value in piece.values], -1)
            for piece in pieces
        ]
        untyped = any(piece.untyped for piece in pieces)
        categories = merged(piece.categories for piece in pieces)
        return cls(np.concatenate(codes), tuple(index), untyped, categories)

    def take(self, rows: Array) -> "Labels":
        """These rows, empty where one is -1, with the values that no longer occur forgotten."""
        codes = np.append(self.codes, -1)[rows]
        occurs = np.bincount(codes + 1, minlength=len(self.values) + 1)[1:] > 0
        values = tuple(self.values[i] for i in np.flatnonzero(occurs))
        return replace(self, codes=np.append(occurs.cumsum() - 1, -1)[codes], values=values)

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
    #: Whatever was not a number.
    text: Labels | None = None

    @classmethod
    def of(cls, series: pd.Series, *, untyped: bool = False) -> "Numbers":
        if series.dtype == "category" and series.cat.categories.dtype.kind == "m":
            series = series.astype(series.cat.categories.dtype)
        if series.dtype == object:
            series = series.infer_objects()
        if series.dtype.kind == "m":
            seconds = series.astype("timedelta64[ns]").to_numpy() / np.timedelta64(1, "s")
            return cls(seconds, durations=True)
        if series.dtype.kind in "fiu":
            return cls(series.to_numpy(dtype=float, na_value=np.nan))
        return cls(np.full(len(series), np.nan)).with_text(Labels.of(series, untyped=untyped))

    def with_text(self, text: Labels) -> "Numbers":
        """With the numbers that `text` holds for its empty rows, and the rest as text."""
        # With no file to show the convention, "1,234" could be either of two numbers.
        keys = [value if "," in str(value) else canonical(value) for value in text.values]
        found = text.spread((key if isinstance(key, float) else np.nan for key in keys), np.nan)
        words = np.isnan(found)
        rest = text.take(np.where(words, np.arange(len(words)), -1))
        return replace(self, values=np.where(words, self.values, found), text=rest)

    @classmethod
    def joined(cls, pieces: Sequence[Any]) -> "Numbers":
        if len(pieces) == 1:
            return pieces[0]
        texts = (piece.text or Labels(np.full(len(piece.values), -1), ()) for piece in pieces)
        return cls(
            np.concatenate([piece.values for piece in pieces]),
            all(piece.durations for piece in pieces),
            any(piece.decimal_comma for piece in pieces),
            Labels.joined(list(texts)) if any(piece.text for piece in pieces) else None,
        )

    def take(self, rows: Array) -> "Numbers":
        """These rows, missing where one is -1."""
        values = np.append(self.values, np.nan)[rows]
        return replace(self, values=values, text=self.text and self.text.take(rows))


Field: TypeAlias = Labels | Numbers
Form: TypeAlias = type[Labels] | type[Numbers]


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """What is left of a header when case, spaces and punctuation are set aside."""
    return re.sub(r"[\s_.\-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def header_words(name: str) -> list[str]:
    """["sub", "id", "2"] for "subID2" or "sub_id.2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def canonical(value: object) -> float | str:
    """A value in the form that is compared: 1, 1.0 and "1,0" agree, as do "Left" and "left "."""
    text = as_typed(value).casefold().replace("\N{MINUS SIGN}", "-")
    if text[:1] == "[" and (item := _ONE_ITEM.fullmatch(text)):
        text = item[item.lastindex or 0]
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def as_typed(value: object) -> str:
    """A label as it looks on screen, where an accent stored as one character or two is the same."""
    return unicodedata.normalize("NFC", str(value).strip())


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
