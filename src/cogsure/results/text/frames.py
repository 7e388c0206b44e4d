"""Data frames as grids of text, rounded by their own errors."""

from collections.abc import Mapping
from math import nan
from typing import Any

from cogsure.results.text.printout import MAX_ROWS, Grid
from cogsure.results.text.rounding import Rounding, decimals, number

# The columns that an interval may lie around, and its ends.
_CENTRES, _ENDS = ("estimate", "truth", "null", "sd"), ("lower", "upper")
_LONGEST_NOTE = 24


def labelled(frame: Any) -> Any:
    """With its terms in words, if it has them. A result saved by version 0.1 has not."""
    if "term_label" not in frame:
        return frame
    if "term" not in frame:
        return frame.rename(columns={"term_label": "term"})
    return frame.assign(term=frame["term_label"]).drop(columns="term_label")


def frame_grid(frame: Any, caption: str = "", errors: Mapping[str, str] | None = None) -> Grid:
    """`errors` maps a column to the one whose value in the same row decides its rounding."""
    errors, frame = errors or {}, labelled(frame)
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


def footnoted(frame: Any) -> tuple[Any, list[tuple[str, str]]]:
    """With marks in place of notes that would make its rows too wide; and what each stands for."""
    notes = [one for one in dict.fromkeys(frame.get("notes", ())) if one and isinstance(one, str)]
    if max(map(len, notes), default=0) <= _LONGEST_NOTE:
        return frame, []
    marks = {note: f"[{at}]" for at, note in enumerate(notes, 1)}
    marked = frame.assign(notes=[marks.get(note, note) for note in frame["notes"]])
    return marked, [(mark, note) for note, mark in marks.items()]


def estimate_grids(frame: Any, caption: str = "") -> list[Grid]:
    """A table with estimate, se, lower, upper and any notes; then a key to any long ones."""
    if "notes" in frame and not frame["notes"].any():
        frame = frame.drop(columns="notes")
    frame, key = footnoted(frame)
    errors = dict.fromkeys(("estimate", "se", "lower", "upper"), "se")
    parts = [(caption, frame)]
    if len(frame) > MAX_ROWS:
        # As one table, its two ends would hide whole parameters.
        parts = [(f"{caption}: {k}", own) for k, own in frame.groupby("parameter", sort=False)]
    grids = [frame_grid(own, words, errors) for words, own in parts]
    return [*grids, *[Grid.of(["note", "what the verdict found"], key, "", ())] * bool(key)]
