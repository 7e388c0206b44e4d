"""The KL divergence around the true parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from cogsure.core.errors import InputError
from cogsure.results.figures.style import COLOURS, canvas

_LEVELS = (0, 0.25, 0.5, 1, 2, 4, 8, 16)


def surface_plot(table: Any, names: Sequence[str], truth: Mapping[str, float]) -> Figure:
    if len(names) > 2:
        raise InputError("A surface can be drawn over one or two parameters; use its table.")
    with canvas(5, 4) as figure:
        panel = figure.subplots()
        if len(names) == 1:
            panel.plot(table[names[0]], table.kl, color=COLOURS[0])
            panel.set(xlabel=names[0], ylabel="KL divergence (nats)")
            return figure
        grid = table.pivot_table("kl", names[1], names[0]).clip(lower=0)
        colours = panel.contourf(
            grid.columns, grid.index, grid, _LEVELS, cmap="viridis_r", norm="symlog", extend="max"
        )
        panel.plot(*(truth[name] for name in names), "+", color="black", markersize=10)
        panel.set(xlabel=names[0], ylabel=names[1])
        figure.colorbar(colours, label="KL divergence from the truth (nats)", format="%g")
    return figure
