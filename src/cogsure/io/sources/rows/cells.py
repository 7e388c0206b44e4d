"""Rows to cells: the distinct combinations of the `by` columns, in a natural order."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.fields import NO_LABEL, Labels, as_typed, listing
from cogsure.io.sources.table import Table

# No leading zeros, which mark an ID, and no more digits than a float keeps.
_INTEGER = re.compile(r"(0|[-+]?[1-9]\d{0,14})([.,]0+)?")
# Programs write 1e-05 and 1.2E5, but 1e3 may be an ID.
_DECIMAL = re.compile(
    r"[-+]?((0|[1-9]\d{0,14})([eE][-+]\d{1,3})?|(0|[1-9]\d{0,14})?[.,]\d+([eE][-+]?\d{1,3})?)"
)
#: More cells than this mean that `by` has a column that changes from trial to trial.
MAX_CELLS = 1_000_000


def check_cells(count: int, by: Iterable[str]) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"Grouping by {listing(by)} gives more than {MAX_CELLS:,} cells, which is the limit. "
            "Leave out or bin a column that varies from trial to trial, or fit the study in parts."
        )


def key_headers(table: Table, by: Sequence[str]) -> dict[str, str]:
    """The header for each name in `by`."""
    if len(set(by)) < len(by):
        raise InputError(f"by (--by) names a column twice: {listing(by)}.")
    extra = ", or 'file' for the name of the file" if table.paths else ""
    advice = f"by (--by) takes any of these{extra}."
    return {name: name if table.means_file(name) else table.header(name, advice) for name in by}


def read_cells(table: Table, headers: Mapping[str, str]) -> tuple[Array, pd.DataFrame]:
    """Return each row's cell, shape (rows,), and a row of keys for each cell."""
    cell = np.zeros(len(table), dtype=np.intp)
    count = 1
    levels: dict[str, pd.Series] = {}
    picks: dict[str, Array] = {}
    for name, header in headers.items():
        labels = table.labels(header)
        check_cells(len(labels.values), [name])
        rank, levels[name] = _ranked(labels)
        size = len(levels[name])
        present, cell = _compact(cell * size + rank, count * size)
        picks = {other: pick[present // size] for other, pick in picks.items()}
        picks[name] = present % size
        count = len(present)
        check_cells(count, levels)
    keys = {name: levels[name].iloc[pick].reset_index(drop=True) for name, pick in picks.items()}
    return cell, pd.DataFrame(keys, index=pd.RangeIndex(count))


def combinations(columns: Sequence[Array]) -> tuple[Array, Array]:
    """For columns of codes from -1 up, each row's combination, and a row that has each."""
    index, count = np.zeros(len(columns[0]), dtype=np.intp), 1
    for codes in columns:
        size = int(codes.max(initial=-1)) + 2
        present, index = _compact(index * size + codes + 1, count * size)
        count = len(present)
    row = np.empty(count, dtype=np.intp)
    row[index] = np.arange(len(index))
    return index, row


def lookalikes(keys: pd.DataFrame) -> list[Note]:
    """A note for each column with labels that may be one label typed in two ways."""
    notes = []
    for name, column in keys.items():
        if column.dtype.kind != "O":
            continue
        spellings: dict[str, list[Any]] = {}
        for label in column.dropna().unique():
            plain = unicodedata.normalize("NFKC", str(label)).casefold().strip().rstrip(".")
            spellings.setdefault(plain.lstrip("0"), []).append(label)
        if alike := [label for same in spellings.values() if len(same) > 1 for label in same]:
            notes.append(Read.LOOKALIKES.note(len(alike), column=name, labels=alike))
    return notes


def _compact(codes: Array, size: int) -> tuple[Array, Array]:
    """The codes that occur, sorted, and each row's index among them."""
    if size > 4 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


def _ranked(labels: Labels) -> tuple[Array, pd.Series]:
    """Each row's rank, and the values in order, with NA last if any row lacks one."""
    values = _from_text(labels.values) if labels.untyped else labels.values
    distinct = set(values) - {None}
    numeric = all(type(value) in (int, float) for value in distinct)
    ordered: list[Any] = sorted(distinct) if numeric else sorted(distinct, key=_natural)
    if (kind := labels.categories) is not None:
        given = _from_text(list(kind.categories)) if labels.untyped else kind.categories
        place = {value: at for at, value in enumerate(given)}
        ordered.sort(key=lambda value: place.get(value, len(place)))
        kind = pd.CategoricalDtype(ordered, kind.ordered)
    ranks = {value: rank for rank, value in enumerate([*ordered, None])}
    rank = labels.spread((ranks[value] for value in values), len(ordered))
    levels = pd.Series(ordered, dtype=kind if ordered else object)
    if (rank == len(ordered)).any():
        nullable = levels.convert_dtypes() if levels.dtype.kind in "iub" else levels
        levels = nullable.reindex(range(len(ordered) + 1))
    return rank, levels


def _from_text(values: Sequence[Any]) -> Sequence[Any]:
    """A file's labels as numbers if all are plainly numbers, otherwise as typed."""
    texts = list(map(as_typed, values))
    present = set(texts) - NO_LABEL
    meaning: dict[str, Any] = {text: text for text in present}
    if all(_DECIMAL.fullmatch(text) for text in present):
        floats = {text: float(text.replace(",", ".")) for text in present}
        fractions = [floats[text] for text in present if not _INTEGER.fullmatch(text)]
        if not fractions:
            meaning = {text: int(number) for text, number in floats.items()}
        elif len(set(fractions)) == len(fractions):  # Otherwise 1.1 and 1.10 are two IDs.
            meaning = floats
    return [meaning.get(text) for text in texts]


def _natural(value: Any) -> tuple[Any, ...]:
    if isinstance(value, Real):
        return (0, value)
    pieces = re.split(r"(\d+)", str(value).casefold())
    return (1, [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], str(value))
