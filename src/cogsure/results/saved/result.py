"""Any other result on disk: its printout, and whatever it has that is data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogsure import __version__
from cogsure.distribution import Distribution
from cogsure.results.saved.distribution import (
    MAX_SAVED_DRAWS,
    draw_count,
    pack_distribution,
    unpack_distribution,
)
from cogsure.results.text.printout import MAX_ROWS, Grid, Printable, Printout


@dataclass(frozen=True, eq=False, repr=False)
class Saved(Printable):
    """A result as it was saved: its tables, numbers and distributions, under the same names."""

    #: The class of the result, and the version of cogsure that made it.
    kind: str
    version: str
    contents: Mapping[str, Any]
    _printout: Printout

    def __getattr__(self, name: str) -> Any:
        contents = vars(self).get("contents", {})
        if name not in contents:
            raise AttributeError(
                f"This saved result has {', '.join(contents)}; {name} needs the analysis run again."
            )
        return contents[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.contents]

    def printout(self) -> Printout:
        return self._printout


def pack_result(result: Printable) -> dict[str, Any]:
    printout, kind, version = result.shown(), type(result).__name__, __version__
    remarks = {heading: list(lines) for heading, lines in printout.remarks.items()}
    if isinstance(result, Saved):
        kind, version, contents = result.kind, result.version, dict(result.contents)
    else:
        # Public fields and properties; a fit with no formula, say, has no effects.
        members = {k: v for owner in type(result).__mro__ for k, v in vars(owner).items()}
        computed = [k for k, v in members.items() if isinstance(v, property | cached_property)]
        names = [*vars(result), *computed]
        contents = {name: getattr(result, name, None) for name in names if not name.startswith("_")}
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
    return {"kind": kind, "version": version, "contents": packed, "printout": shown}


def unpack_result(content: Mapping[str, Any]) -> Saved:
    shown = content["printout"]
    grids = [
        Grid.of(g["header"], g["rows"][:MAX_ROWS], g["caption"], g["numeric"])
        for g in shown["grids"]
    ]
    contents = {name: _unpack(entry) for name, entry in content["contents"].items()}
    printout = Printout(shown["title"], grids, shown["remarks"])
    return Saved(content["kind"], content["version"], contents, printout)


def _pack(value: Any) -> list[Any] | None:
    """[type, data], or None for what is not data, such as a model's code."""
    if isinstance(value, pd.DataFrame):
        return ["table", [[name, _pack_column(column)] for name, column in value.items()]]
    if isinstance(value, Distribution):
        return ["distribution", pack_distribution(value)]
    if isinstance(value, Printable):
        return ["result", pack_result(value)]
    if isinstance(value, str | int | float | np.number | np.bool_ | Path):
        return ["value", str(value) if isinstance(value, Path) else value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return ["value", value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        entries = [[key, _pack(part)] for key, part in value.items()]
        return ["dict", entries] if entries and all(entry for _, entry in entries) else None
    if isinstance(value, list | tuple):
        parts = [_pack(part) for part in value]
        return ["tuple", parts] if all(parts) else None
    return None


def _unpack(entry: list[Any]) -> Any:
    kind, data = entry
    if kind == "table":
        return pd.DataFrame({name: _column(*column) for name, column in data})
    if kind == "dict":
        return {key: _unpack(part) for key, part in data}
    if kind == "tuple":
        return tuple(map(_unpack, data))
    if kind == "value":
        return data
    return {"distribution": unpack_distribution, "result": unpack_result}[kind](data)


def _pack_column(column: pd.Series) -> list[Any]:
    """Its type, its values or their codes, and the values that the codes stand for."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        return [None, column.to_numpy(), None]
    if isinstance(column.dtype, pd.CategoricalDtype):
        kind, codes, levels = "category", column.cat.codes.to_numpy(), column.cat.categories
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
    if kind == "category":
        return pd.Categorical.from_codes(values, levels)
    column = pd.Series(np.array([*levels, None], dtype=object)[values], dtype=object)
    # Text takes the reading pandas' own type for it.
    return column.infer_objects() if kind in ("str", "object") else column.astype(kind)
