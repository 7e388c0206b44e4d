"""Contours of power, width or reliability over participants and trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from cogsure.core.errors import InputError
from cogsure.results.figures.style import COLOURS, canvas

_SHARES = np.array([0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_WIDTHS = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 4])


def sample_size_plot(
    table: Any, goals: Mapping[str, float], cheapest: Mapping[str, float] | None, title: str
) -> Figure:
    if min(table.participants.nunique(), table.trials.nunique()) < 2:
        raise InputError("Contours need at least two numbers of participants and two of trials.")
    with canvas(1.5 + 4 * len(goals), 4.4) as figure:
        panels = figure.subplots(1, len(goals), squeeze=False)[0]
        for panel, (name, goal) in zip(panels, goals.items(), strict=True):
            grid = table.pivot(index="participants", columns="trials", values=name)
            surface = grid.columns, grid.index, np.ma.masked_invalid(grid.to_numpy())
            panel.set(xscale="log", yscale="log", title=f"{name} (shaded: {goal:g} is met)")
            panel.set(xlabel="trials a person and condition", ylabel="participants in all")
            met = (-1, goal) if name == "width" else (goal, 2)
            panel.contourf(*surface, met, colors=[COLOURS[5]], alpha=0.25)
            levels = np.union1d(goal * _WIDTHS if name == "width" else _SHARES, goal)
            lines = panel.contour(
                *surface, levels, colors=[COLOURS[0]], linewidths=np.where(levels == goal, 1.8, 0.6)
            )
            panel.clabel(lines, fmt="%.3g", fontsize=8)
            panel.set_xticks(grid.columns[:: 1 + len(grid.columns) // 9])
            if grid.index[-1] > 5 * grid.index[0]:
                panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            else:
                panel.set_yticks(grid.index[:: 1 + len(grid.index) // 9])
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
                axis.set_minor_locator(NullLocator())
            if cheapest:
                trials, people = cheapest["trials"], cheapest["participants"]
                label = f"cheapest: {people:,} participants × {trials:,} trials"
                panel.plot(trials, people, "o", color=COLOURS[1], label=label, clip_on=False)
        if cheapest:
            figure.legend(handles=panels[0].lines[:1], loc="outside lower center")
        figure.suptitle(title, fontsize=10)
    return figure
