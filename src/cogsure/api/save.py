"""`save` and `load`: results on disk, as data only."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cogsure
from cogsure.api.learn import LearnedModel
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag, Quantity
from cogsure.io.output.archive import read_archive, write_archive
from cogsure.io.output.write import check_outputs
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.learned.file import pack_learned, unpack_learned
from cogsure.results.text.printout import MAX_ROWS, Grid, Printable, Printout

#: Cells × draws × parameters. Past it, a result's tables are saved without its draws.
MAX_SAVED_DRAWS = 250_000_000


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


def save(result: Any, path: str | PathLike[str]) -> None:
    """Save any result, whole or not at all. The file holds data only, so it is safe to share.

    Examples
    --------
    >>> import tempfile, cogsure as cs
    >>> d = cs.bootstrap(cs.DDM(), n=100, accuracy=0.62, mean_rt=0.45, var_rt=0.04)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cs.save(d, f"{folder}/cell.cogsure")
    ...     cs.load(f"{folder}/cell.cogsure").interval() == d.interval()
    True
    """
    check_outputs([Path(path)], [Path(name) for name in getattr(result, "paths", ())])
    if isinstance(result, Distribution):
        if _size(result) > MAX_SAVED_DRAWS:
            raise InputError(f"That is over {MAX_SAVED_DRAWS:,} draws; write its table instead.")
        write_archive("distribution", _pack_distribution(result), path)
    elif isinstance(result, LearnedModel):
        write_archive("learned", pack_learned(result), path)
    elif isinstance(result, Printable):
        write_archive("result", _pack_result(result), path)
    else:
        raise InputError(f"save takes a result of cogsure, not {type(result).__name__}.")


def load(path: str | PathLike[str], model: SimulatorModel | None = None) -> Any:
    """What `save` wrote: a distribution or learned model as itself, any other result as a `Saved`.

    A learned model needs its `model` again, unless that is built in.
    """
    learned: Callable[[Any], Any] = partial(unpack_learned, model)
    return read_archive(
        path, {"distribution": _distribution, "result": _result, "learned": learned}
    )


def _pack_result(result: Printable) -> dict[str, Any]:
    printout, kind, version = result.printout(), type(result).__name__, cogsure.__version__
    remarks = {heading: list(lines) for heading, lines in printout.remarks.items()}
    if isinstance(result, Saved):
        kind, version, contents = result.kind, result.version, dict(result.contents)
    else:
        # Public fields and properties; a fit with no formula, say, has no effects.
        inherited = {
            name: value for owner in type(result).__mro__ for name, value in vars(owner).items()
        }
        names = [
            *vars(result),
            *(
                name
                for name, value in inherited.items()
                if isinstance(value, property | cached_property)
            ),
        ]
        contents = {name: getattr(result, name, None) for name in names if not name.startswith("_")}
    packed = {}
    for name, value in contents.items():
        if isinstance(value, Distribution) and _size(value) > MAX_SAVED_DRAWS:
            remarks["Saved"] = [f"Without the draws, of which there were over {MAX_SAVED_DRAWS:,}."]
        elif (entry := _pack(value)) is not None:
            packed[name] = entry
    grids = [
        {
            "header": list(grid.header),
            "rows": grid.rows(),
            "caption": grid.caption,
            "numeric": list(grid.numeric),
        }
        for grid in printout.grids
    ]
    shown = {"title": printout.title, "grids": grids, "remarks": remarks}
    return {"kind": kind, "version": version, "contents": packed, "printout": shown}


def _result(content: Mapping[str, Any]) -> Saved:
    shown = content["printout"]
    grids = [
        Grid(
            grid["header"],
            min(len(grid["rows"]), MAX_ROWS),
            grid["rows"].__getitem__,
            grid["caption"],
            grid["numeric"],
        )
        for grid in shown["grids"]
    ]
    contents = {name: _unpack(entry) for name, entry in content["contents"].items()}
    return Saved(
        content["kind"],
        content["version"],
        contents,
        Printout(shown["title"], grids, shown["remarks"]),
    )


def _pack(value: Any) -> list[Any] | None:
    """[type, data], or None for what is not data, such as a model's code."""
    if isinstance(value, pd.DataFrame):
        return ["table", [[name, _pack_column(column)] for name, column in value.items()]]
    if isinstance(value, Distribution):
        return ["distribution", _pack_distribution(value)]
    if isinstance(value, Printable):
        return ["result", _pack_result(value)]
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
    return (
        data if kind == "value" else {"distribution": _distribution, "result": _result}[kind](data)
    )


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


def _size(distribution: Distribution) -> int:
    return prod(distribution.shape) * distribution.n_draws * len(distribution.names)


def _pack_distribution(d: Distribution) -> dict[str, Any]:
    draws = np.array(list(d.draws.values()), d.block(slice(0, 1)).dtype)
    return {
        "parameters": [asdict(quantity) for quantity in d.parameters],
        "estimate": [d.estimate[name] for name in d.names],
        "truth": d.truth and [d.truth[name] for name in d.names],
        "draws": draws,
        "weights": d.weights,
        "flags": [
            [{"name": flag.name, "advice": flag.advice, "fatal": flag.fatal}, np.array(mask)]
            for flag, mask in d.flags.items()
        ],
        "method": d.method,
        "conventions": d.conventions,
        "remarks": list(d.remarks),
        "context": dict(getattr(d, "context", {})),
    }


def _distribution(content: Mapping[str, Any]) -> DisplayedDistribution:
    parameters = tuple(Quantity(**fields) for fields in content["parameters"])
    names, draws = [quantity.name for quantity in parameters], content["draws"]
    flat = draws.reshape(len(names), -1, draws.shape[-1])
    flags = {Flag(**fields): mask for fields, mask in content["flags"]}
    return DisplayedDistribution(
        parameters,
        dict(zip(names, content["estimate"], strict=True)),
        lambda cells: flat[:, cells],
        draws.shape[-1],
        content["method"],
        draws.shape[1:-1],
        check=lambda: flags,
        conventions=content["conventions"],
        weights=content["weights"],
        truth=content["truth"] and dict(zip(names, content["truth"], strict=True)),
        remarks=tuple(content["remarks"]),
        context=content["context"],
    )
