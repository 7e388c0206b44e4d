"""Any other result on disk: its printout, and whatever it has that is data."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure import __version__
from cogsure.analysis.population.measurements import Measurements
from cogsure.core.errors import InputError
from cogsure.core.files import Name, note_saved
from cogsure.distribution import Distribution, Quantity
from cogsure.io.output.archive import damage
from cogsure.io.output.write import write_text
from cogsure.results.saved.distribution import (
    MAX_SAVED_DRAWS,
    draw_count,
    pack_distribution,
    unpack_distribution,
)
from cogsure.results.saved.plots import CLASSES, PLOTTED
from cogsure.results.text.printout import MAX_ROWS, Grid, Printable, Printout
from cogsure.results.text.reportable import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The only classes that a file can name, each nothing but its fields.
_RECORDS: dict[str, type] = {"quantity": Quantity, "measurements": Measurements}


class _NotSaved(AttributeError):
    """Something that a result's file does not hold."""


@dataclass(frozen=True, eq=False, repr=False)
class Saved(Printable):
    """A result as it was saved: its tables, numbers and distributions, under the same names."""

    #: The class of the result, and the version of cogsure that made it.
    kind: str
    version: str
    contents: Mapping[str, Any]
    _printout: Printout
    #: Its report as it is stored, or why it has none.
    _page: Mapping[str, Any] | str | None
    _file: Path

    def __getattr__(self, name: str) -> Any:
        contents = vars(self).get("contents", {})
        if name not in contents:
            public = ", ".join(name for name in contents if not name.startswith("_"))
            raise _NotSaved(f"This saved result has {public}; {name} needs the analysis run again.")
        return contents[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.contents]

    def printout(self) -> Printout:
        return self._printout

    def plot(self, *arguments: Any, **options: Any) -> "Figure":
        """The result's own figure, with the same arguments."""
        if self.kind not in CLASSES:
            raise InputError(f"A saved {self.kind} has no figure.")
        plot = CLASSES[self.kind].plot
        # A mistyped argument is no sign of damage.
        signature(plot).bind(self, *arguments, **options)
        with damage(self._file):
            try:
                return plot(self, *arguments, **options)
            except _NotSaved:
                raise self._too_old("figure") from None

    def report(self, path: Name) -> None:
        """Write the result's report, as it was when it was saved."""
        from cogsure.results.saved.page import unpack_page

        if self.kind != "Fit" and self._page is None:
            raise InputError(f"A {self.kind} has no report; print it, or use plot().")
        if self._page is None:
            raise self._too_old("report")
        if isinstance(self._page, str):
            raise InputError(self._page)
        with damage(self._file):
            page = unpack_page(self._page).html()
        write_text(page, path)

    @property
    def _title(self) -> str:
        return self._printout.title

    def _as_input(self) -> AbstractContextManager[None]:
        """For a block in which another analysis reads it."""
        note_saved(self._file, self.kind)
        return damage(self._file)

    def _too_old(self, wanted: str) -> InputError:
        when = "in format version 1" if self._page is None else f"by cogsure {self.version}"
        return InputError(
            f"{self._file.name} was first saved {when}, which did not keep what this "
            f"{wanted} would need. Its tables are whole. Run the analysis again, and save that."
        )


def pack_result(result: Printable) -> dict[str, Any]:
    printout, kind, version = result.shown(), type(result).__name__, __version__
    remarks = {heading: list(lines) for heading, lines in printout.remarks.items()}
    if isinstance(result, Saved):
        kind, version, contents = result.kind, result.version, dict(result.contents)
    else:
        # Public fields and properties; a fit with no formula, say, has no effects.
        members = {k: v for owner in type(result).__mro__ for k, v in vars(owner).items()}
        computed = [k for k, v in members.items() if isinstance(v, property | cached_property)]
        names = [name for name in (*vars(result), *computed) if not name.startswith("_")]
        contents = {name: getattr(result, name) for name in names if hasattr(result, name)}
        contents |= {name: getattr(result, name) for name in PLOTTED.get(type(result), ())}
    if "paths" in contents:
        # A result is for sharing, and the folders above the data often name the user.
        paths = map(Path, contents["paths"])
        contents["paths"] = [path.name if path.is_absolute() else str(path) for path in paths]
    packed = {}
    for name, value in contents.items():
        if isinstance(value, Distribution) and draw_count(value) > MAX_SAVED_DRAWS:
            remarks["Saved"] = [f"Without the draws, of which there were over {MAX_SAVED_DRAWS:,}."]
        elif (entry := _pack(value)) is not None:
            packed[name] = entry
    grids = [
        {"header": [*g.header], "rows": g.rows(), "caption": g.caption, "numeric": [*g.numeric]}
        for g in printout.grids
    ]
    shown = {"title": printout.title, "grids": grids, "remarks": remarks}
    content = {"kind": kind, "version": version, "contents": packed, "printout": shown}
    return content | {"page": _page(result)}


def unpack_result(file: Path, content: Mapping[str, Any]) -> Saved:
    shown = content["printout"]
    grids = [
        Grid.of(g["header"], g["rows"][:MAX_ROWS], g["caption"], g["numeric"])
        for g in shown["grids"]
    ]
    contents = {name: _unpack(file, entry) for name, entry in content["contents"].items()}
    printout = Printout(shown["title"], grids, shown["remarks"])
    kind, version = str(content["kind"]), str(content["version"])
    return Saved(kind, version, contents, printout, content.get("page"), file)


def _page(result: Printable) -> Mapping[str, Any] | str | None:
    if isinstance(result, Saved):
        return result._page
    if not isinstance(result, Reportable):
        return None
    from cogsure.results.saved.page import pack_page

    try:
        return pack_page(result._page())
    except InputError as error:
        # The tables are worth saving all the same.
        return str(error)


def _pack(value: Any) -> list[Any] | None:
    """[type, data], or None for what is not data, such as a model's code."""
    if isinstance(value, pd.DataFrame) and value.index.name and value.columns.name:
        names = value.index.name, value.columns.name
        return ["matrix", [*names, list(value.index), list(value.columns), value.to_numpy()]]
    if isinstance(value, pd.DataFrame):
        return ["table", [[name, _pack_column(column)] for name, column in value.items()]]
    if isinstance(value, Distribution):
        return ["distribution", pack_distribution(value)]
    if isinstance(value, Printable):
        return ["result", pack_result(value)]
    if isinstance(value, str | int | float | np.number | np.bool_ | None):
        return ["value", value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return ["value", value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        entries = [[key, _pack(part)] for key, part in value.items()]
        return ["dict", entries] if all(entry for _, entry in entries) else None
    if isinstance(value, list | tuple):
        parts = [_pack(part) for part in value]
        return ["tuple", parts] if all(parts) else None
    kind = next((kind for kind, own in _RECORDS.items() if type(value) is own), None)
    return [kind, _pack(vars(value))] if kind else None


def _unpack(file: Path, entry: list[Any]) -> Any:
    kind, data = entry
    match kind:
        case "table":
            return pd.DataFrame({name: _column(*column) for name, column in data})
        case "matrix":
            down, across, rows, columns, values = data
            return pd.DataFrame(values, pd.Index(rows, name=down), pd.Index(columns, name=across))
        case "distribution":
            return unpack_distribution(data)
        case "result":
            return unpack_result(file, data)
        case "dict":
            return {key: _unpack(file, part) for key, part in data}
        case "tuple":
            return tuple(_unpack(file, part) for part in data)
        case "value":
            return data
    return _RECORDS[kind](**_unpack(file, data))


def _pack_column(column: pd.Series) -> list[Any]:
    """Its type, its values or their codes, and the values that the codes stand for."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        return [None, column.to_numpy(), None]
    if isinstance(column.dtype, pd.CategoricalDtype):
        kind = "ordered" if column.cat.ordered else "category"
        codes, levels = column.cat.codes.to_numpy(), column.cat.categories
    else:
        kind, (codes, levels) = str(column.dtype), pd.factorize(column)
    plain = [
        level if isinstance(level, str | int | float | np.generic) else str(level)
        for level in levels
    ]
    return [kind, codes.astype(np.int32), plain]


def _column(kind: str | None, values: Any, levels: list[Any]) -> Any:
    if kind is None:
        return values
    if kind in ("category", "ordered"):
        return pd.Categorical.from_codes(values, levels, kind == "ordered")
    column = pd.Series(np.array([*levels, np.nan], dtype=object)[values], dtype=object)
    # Text takes the reading pandas' own type for it.
    return column.infer_objects() if kind in ("str", "object") else column.astype(kind)
