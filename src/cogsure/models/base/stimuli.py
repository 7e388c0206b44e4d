"""Reading the columns that describe a likelihood model's stimuli."""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Stimuli, StimulusError
from cogsure.core.errors import InputError


def column(table: Stimuli, name: str) -> Array:
    try:
        return np.asarray(table[name])
    except KeyError:
        raise InputError(
            f"The stimuli need a column {name!r}; they have {', '.join(table) or 'none'}."
        ) from None


def numbers(table: Stimuli, name: str, *, may_be_empty: bool = False) -> Array:
    """A column as finite floats, with NaN for an empty cell where that is allowed."""
    values = column(table, name)
    if values.dtype.kind not in "biuf":
        values = np.array([_number(value, name, row) for row, value in enumerate(values.tolist())])
    values = values.astype(float)
    wrong = np.isinf(values) if may_be_empty else ~np.isfinite(values)
    refuse(wrong, name, values, "give a finite number for every stimulus")
    return values


def refuse(wrong: Array, name: str, values: Array, fix: str) -> None:
    """Raise at the first `wrong` row of a column."""
    if wrong.any():
        row = int(wrong.argmax())
        held = "empty" if np.isnan(values[row]) else f"{values[row]:g}"
        raise StimulusError(f"{name} is {held}", row, f"; {fix}.")


def _number(value: str | None, name: str, row: int) -> float:
    try:
        return np.nan if value in ("", None) else float(str(value))
    except ValueError:
        raise StimulusError(f"{name} is {value!r:.60}", row, "; give a plain number.") from None
