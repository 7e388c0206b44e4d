"""JSON and JSON Lines: a row an object, as jsPsych and JATOS write them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from cogsure.core.errors import InputError, NoRowsError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.formats.text import Text
from cogsure.io.sources.formats.typed import Typed

MAX_CHARACTERS = 200_000_000
MAX_DEPTH = 50

_SPACE = re.compile(r"\s*")
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep. Save the trials as flat objects."


def is_json(path: Path) -> bool:
    """JATOS names its results .txt, whatever they hold."""
    with Text.of(path).open() as file:
        return re.match(r'\s*(\[\s*)?\{\s*"', file.read(200)) is not None


def from_json(path: Path) -> Typed:
    """Open an array of objects, or any run of objects and such arrays."""
    with Text.of(path).open("strict") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{path} is over the limit of {MAX_CHARACTERS // 10**6} MB for JSON. Split it, or "
            "save it as CSV or Parquet."
        )
    try:
        values = list(_values(text))
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place} is not valid JSON: {error.msg}.") from None
    except ValueError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} {_TOO_DEEP}") from None
    if _too_deep(values):
        raise InputError(f"{path} {_TOO_DEEP}")
    records, notes = _records(path, values)
    names = tuple(dict.fromkeys(name for record in records for name in record))
    if not names:
        raise NoRowsError(f"{path} is empty.")

    def column(i: int) -> pd.Series:
        return pd.Series([_flat(record.get(names[i])) for record in records], dtype=object)

    # Browsers give an ID as 7 in one file and "7" in the next.
    return Typed(columns=names, column=column, path=path, notes=notes, untyped=True)


def _values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(object_pairs_hook=_object), 0
    while (at := at + len(_SPACE.match(text, at)[0])) < len(text):  # type: ignore[index]
        value, at = decoder.raw_decode(text, at)
        yield value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        for key, value in pairs:
            if merged[key] != value:
                raise ValueError(f"an object gives {key!r} two values. Rename one")
    return merged


def _too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_DEPTH + 1):
        nested = [value for value in level if isinstance(value, list | dict)]
        level = [item for v in nested for item in (v.values() if isinstance(v, dict) else v)]
    return bool(nested)


def _records(path: Path, values: list[Any]) -> tuple[list[dict[str, Any]], tuple[Note, ...]]:
    notes: tuple[Note, ...] = ()
    if len(values) == 1 and isinstance(whole := values[0], dict):
        arrays = [k for k, v in whole.items() if isinstance(v, list) and v and type(v[0]) is dict]
        if len(arrays) == 1:
            values, notes = [whole[arrays[0]]], (Read.ARRAY.note(path=path, name=arrays[0]),)
        elif arrays or (whole and all(isinstance(v, list | dict) for v in whole.values())):
            raise InputError(
                f"{path} is not one array of objects. Save an object a row, as pandas does with "
                'to_json(orient="records").'
            )
    records = [row for value in values for row in (value if isinstance(value, list) else [value])]
    for i, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, row {i} is {json.dumps(record)[:30]}, not an object. Save an object a "
                'row, such as {"rt": 512, "correct": true}.'
            )
    return records, notes


def _flat(value: Any) -> Any:
    """Nested values as text; booleans too, since Python takes true for the number 1."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else value
