"""Data frames as grids of text, rounded by their own errors."""

from collections.abc import Mapping
from math import nan
from typing import Any

from cogsure.results.text.printout import Grid
from cogsure.results.text.rounding import Rounding, decimals, number

# The columns that an interval may lie around, and its ends.
_CENTRES, _ENDS = ("estimate", "truth", "null"), ("lower", "upper")


def frame_grid(frame: Any, caption: str = "", errors: Mapping[str, str] | None = None) -> Grid:
    """`errors` maps a column to the one whose value in the same row decides its rounding."""
    errors = errors or {}
    columns = {name: column.to_numpy() for name, column in frame.items()}
    floats = {name: values for name, values in columns.items() if values.dtype.kind == "f"}
    centre = next((name for name in _CENTRES if name in floats), "")

    def rounding(error: str, index: int) -> Rounding:
        row = (floats[name][index] if name in floats else nan for name in (centre, error, *_ENDS))
        return Rounding.of(*row)

    def entry(name: str, index: int) -> str:
        value = columns[name][index]
        if columns[name].dtype.kind != "f":
            return str(value)
        if name in (centre, *_ENDS) and (name in errors or (centre and _ENDS[0] in floats)):
            return rounding(errors.get(name, ""), index)(value)
        if name in errors:
            return number(value, decimals(columns[errors[name]][index]))
        if name == "p":
            return "<.001" if value < 0.001 else number(value, 3).removeprefix("0")
        return "-" if value != value else f"{value + 0.0:.4g}"

    numeric = [at for at, values in enumerate(columns.values()) if values.dtype.kind in "fiu"]
    return Grid(
        list(map(str, columns)),
        len(frame),
        lambda index: [entry(name, index) for name in columns],
        caption,
        numeric,
    )


def estimate_grid(frame: Any, caption: str = "") -> Grid:
    """A table with estimate, se, lower and upper, and notes, which show if there are any."""
    if "notes" in frame and not frame["notes"].any():
        frame = frame.drop(columns="notes")
    return frame_grid(frame, caption, dict.fromkeys(("estimate", "se", "lower", "upper"), "se"))
