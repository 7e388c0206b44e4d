"""One measure of a sweep: heat maps over two axes, or lines over one."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cogsure.core.errors import InputError
from cogsure.results.figures.style import COLOURS, MARKERS, canvas

MAX_PANELS = 48

_LABELS = {
    "gap": "gap between distributions",
    "sd": "SD",
    "rmse": "RMSE",
    "width": "interval width",
    "on_bounds": "share on a bound",
    "spearman": "Spearman's ρ",
    "kendall": "Kendall's τ",
    "schweizer_wolff": "Schweizer-Wolff σ",
    "power_se": "Monte Carlo error of power",
}


def sweep_plot(table: Any, over: Sequence[str], *, signed: bool) -> Figure:
    """`table` holds one measure's rows of a sweep's table; a `signed` one is centred on zero."""
    axes = [name for name in over if table[name].nunique() > 1]
    sizes = table.groupby("design").trials.nunique().max() > 1
    axes += ["trials"] * bool(sizes or not axes)
    others = ["design"] * (table.design.nunique() > 1) + axes[2:]
    groups = _groups(table, others)
    parameters = [rows for _, rows in table.groupby("parameter", sort=False)]
    if len(axes) == 1:
        return _lines(parameters, axes[0], others, signed)
    if len(groups) * len(parameters) > MAX_PANELS:
        raise InputError(
            f"That is {len(groups) * len(parameters):,} heat maps, and the most is {MAX_PANELS}. "
            "Name a parameter, or sweep fewer values."
        )
    # A colour bar a parameter: one row each, unless each has only one map.
    shape = (len(parameters), len(groups)) if others else _wrapped(len(parameters))
    with canvas((2.7 if others else 3.5) * shape[1] + 0.9, 2.7 * shape[0]) as figure:
        for row, rows in enumerate(parameters):
            panels = []
            for column, (title, own) in enumerate(_groups(rows, others)):
                panel = figure.add_subplot(*shape, row * len(groups) + column + 1)
                mesh = _heat_map(panel, own, axes[:2], _colours(rows, signed))
                panel.set_title(title)
                panels.append(panel)
            figure.colorbar(mesh, ax=panels, label=_label(rows))
    return figure


def _heat_map(panel: Axes, rows: Any, axes: Sequence[str], colours: dict[str, Any]) -> Any:
    grid = rows.pivot(index=axes[1], columns=axes[0], values="value")
    panel.set(xlabel=axes[0], ylabel=axes[1])
    return panel.pcolormesh(grid.columns, grid.index, grid, shading="nearest", **colours)


def _colours(rows: Any, signed: bool) -> dict[str, Any]:
    """One scale for every design, so that they can be compared. Failed points are grey."""
    measure, top = rows.measure.iloc[0], np.nan_to_num(rows.value.abs().max()) or 1
    return {
        "cmap": colormaps["RdBu_r" if signed else "viridis"].with_extremes(bad="0.6"),
        "vmin": -top if signed else 0,
        "vmax": 1 if measure == "power" else top,
    }


def _lines(parameters: Sequence[Any], axis: str, others: Sequence[str], signed: bool) -> Figure:
    shape = _wrapped(len(parameters))
    with canvas(3.3 * shape[1] + 1.2 * bool(others), 2.7 * shape[0]) as figure:
        for index, rows in enumerate(parameters, 1):
            panel = figure.add_subplot(*shape, index)
            if signed:
                panel.axhline(0, color="0.8", linewidth=0.8)
            for (title, own), colour, marker in zip(
                _groups(rows, others), cycle(COLOURS), cycle(MARKERS)
            ):
                panel.plot(own[axis], own.value, color=colour, marker=marker, ms=3, label=title)
            panel.set(xlabel=axis, ylabel=_label(rows))
        if others:
            figure.legend(*panel.get_legend_handles_labels(), loc="outside right upper")
    return figure


def _groups(rows: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
    def title(values: Sequence[Any]) -> str:
        return ", ".join(
            value if name == "design" else f"{name} = {value:g}"
            for name, value in zip(names, values, strict=True)
        )

    groups = rows.groupby(list(names), sort=False) if names else [((), rows)]
    return [(title(values), own) for values, own in groups]


def _label(rows: Any) -> str:
    measure, parameter = rows.measure.iloc[0], rows.parameter.iloc[0]
    return f"{_LABELS.get(measure, measure)}: {parameter.replace(':', ', ')}"


def _wrapped(panels: int) -> tuple[int, int]:
    return -(-panels // 3), min(panels, 3)
