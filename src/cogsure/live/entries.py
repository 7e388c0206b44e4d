"""From whatever an experiment script passes to the numbers of a trial, without ever raising."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import inf, isnan, nan, tau
from typing import Any

from cogsure.core.columns import NEITHER, Column

# Longer than this in seconds, an RT was surely in milliseconds.
_MINUTE = 60
# Far beyond any measurement, yet its square is still a valid summary.
_HUGE = 1e12


def read_trial(
    columns: Sequence[Column], given: Mapping[str, Any], max_rt: float | None
) -> tuple[dict[str, float], str]:
    """A number a column, NaN if missing or impossible; and what was impossible, if anything."""
    values, problem = {}, ""
    for column in columns:
        value = _number(column, given.get(column.name))
        wanted = "" if isnan(value) else _objection(column, value, max(max_rt or 0, _MINUTE))
        values[column.name] = nan if wanted else value
        problem = problem or (wanted and f"{column.name} is not {wanted}")
    return values, problem


def spell(column: Column, value: float) -> str:
    """Text that `read_trial` and `fit` read back as exactly this value."""
    if isnan(value):
        return ""
    return column.levels[int(value)] if column.levels else repr(value).removesuffix(".0")


def _number(column: Column, value: Any) -> float:
    """Infinite if it cannot be read."""
    text = value.strip() if isinstance(value, str) else None
    # PsychoPy leaves an empty list where no key was pressed.
    if value is None or text == "" or (isinstance(value, list) and not value):
        return nan
    words = _vocabulary(column)
    if text and (code := words.get(text, words.get(text.lower()))) is not None:
        return code
    try:
        number = inf if getattr(value, "ndim", 0) else float(value)
    except (TypeError, ValueError, OverflowError):
        return inf
    return words.get(f"{number:g}", inf) if column.levels and not isnan(number) else number


@lru_cache(maxsize=32)
def _vocabulary(column: Column) -> dict[str, float]:
    if column.kind == "binary":
        yes, no = column.words or ((), ())
        codes = (("false", *no), 0.0), (("true", *yes), 1.0), (column.neither, NEITHER)
        return {word: code for words, code in codes for word in words}
    words = {level: float(code) for code, level in enumerate(column.levels)}
    # A position stands for a level only where it cannot be mistaken for another's name.
    if not any(level.isdigit() for level in column.levels):
        words |= {f"{code:g}": code for code in words.values()}
    return words


def _objection(column: Column, value: float, longest: float) -> str:
    match column.kind:
        case "time":
            return "" if 0 < value <= longest else "a time in seconds"
        case "binary":
            return "" if value in (0, 1) or (column.neither and value == NEITHER) else "1 or 0"
        case "category":
            return "" if value < inf else "one that the model knows"
        case "angle" if column.period is None:
            return "" if abs(value) <= tau else "in radians"
    return "" if abs(value) < _HUGE else "a finite number"
