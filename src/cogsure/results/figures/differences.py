"""Reliabilities or correlations with their intervals, a line each."""

from collections.abc import Iterable, Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cogsure.core.arrays import Array
from cogsure.results.figures.intervals import MAX_LABELLED, draw_intervals
from cogsure.results.figures.style import CAUTION, COLOURS, canvas


def coefficient_plot(
    names: Array,
    table: pd.DataFrame,
    columns: Sequence[str],
    limits: tuple[float, float],
    title: str,
    cautions: Iterable[str],
) -> Figure:
    """The first of `columns` has the interval. A value beyond the limits is drawn as an arrow."""
    if len(table) > MAX_LABELLED:
        title += f" (the first {MAX_LABELLED} of {len(table):,})"
    table, names = table[:MAX_LABELLED], names[:MAX_LABELLED]
    height = np.arange(len(table))
    value, lower, upper = (table[name].to_numpy() for name in (columns[0], "lower", "upper"))
    with canvas(4.5 + 0.07 * max(map(len, names)), 1.5 + 0.2 * len(table)) as figure:
        panel = figure.subplots()
        inside = (value >= limits[0]) & (value <= limits[1])
        draw_intervals(panel, height, np.where(inside, value, np.nan), lower, upper)
        for name, marker, colour in zip(columns[1:], "sx", (COLOURS[1], "0.3"), strict=False):
            panel.plot(table[name], height, marker, color=colour, markersize=4, fillstyle="none")
        if columns[1:]:
            figure.legend(panel.lines, columns, loc="outside lower center", ncols=len(columns))
        for limit, beyond, arrow in zip(
            limits, (value < limits[0], value > limits[1]), "<>", strict=True
        ):
            panel.plot(np.full(beyond.sum(), limit), height[beyond], arrow, color=COLOURS[0])
        panel.axvline(0, color="0.6", linewidth=0.8, zorder=1)
        noted = (table.notes != "").to_numpy()
        panel.set_yticks(height, names + np.where(noted, " *", ""))
        if noted.any():
            panel.set_xlabel(fill(f"* Caution: {', '.join(cautions)}", 55), color=CAUTION)
        panel.set(xlim=(limits[0] - 0.04, limits[1] + 0.04), ylim=(len(table) - 0.4, -0.6))
        figure.suptitle(title)
    return figure
