"""Coverage and precision over simulated replications."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cogsure.results.figures.intervals import draw_intervals, label_rows
from cogsure.results.figures.style import COLOURS, MARKERS, canvas

MAX_ROWS = 120


def coverage_plot(table: Any, labels: list[str], confidence_level: float, title: str) -> Figure:
    """A line for each row of a calibration's table, with two Monte Carlo errors either side."""
    if len(table) > MAX_ROWS:
        table, title = table[:MAX_ROWS], f"{title} (first {MAX_ROWS} rows)"
    first = {name: index for index, name in enumerate(table.parameter.unique())}
    table = table.sort_values("parameter", key=lambda names: names.map(first), kind="stable")
    names = [
        ", ".join(f"n = {value}" if name == "n" else str(value) for name, value in row.items())
        for row in table[labels].to_dict("records")
    ]
    height = np.arange(len(table))
    measures = {"coverage": "coverage", "bias": "bias", "rmse": "RMSE", "width": "interval width"}
    with canvas(11, 1.3 + 0.2 * len(table)) as figure:
        axes = figure.subplots(1, len(measures), sharey=True)
        for panel, (measure, label) in zip(axes, measures.items(), strict=True):
            value, margin = table[measure].to_numpy(), 2 * table[f"{measure}_se"].to_numpy()
            draw_intervals(panel, height, value, value - margin, value + margin)
            panel.set_xlabel(label)
            panel.axvline(
                confidence_level if measure == "coverage" else 0, color="0.3", linewidth=0.8
            )
        axes[0].axvspan(confidence_level - 0.02, confidence_level + 0.02, color="0.93", zorder=0)
        label_rows(axes[0], names, MAX_ROWS)
        figure.suptitle(title)
    return figure


def comparison_plot(names: list[str], coverage: Any, title: str) -> Figure:
    """A row a name, and a marker for each column of `coverage`, which is in percent."""
    height = np.arange(len(names))
    with canvas(8, 1.6 + 0.22 * len(names)) as figure:
        panel = figure.subplots()
        panel.axvspan(93, 97, color="0.93")
        for index, (label, values) in enumerate(coverage.items()):
            style: dict[str, Any] = {"color": COLOURS[index], "markersize": 5, "fillstyle": "none"}
            panel.plot(values, height, MARKERS[index], label=label, **style)
        label_rows(panel, names)
        panel.set_xlabel("coverage (%)")
        panel.grid(axis="y", visible=True)
        figure.legend(loc="outside lower center", ncols=3)
        figure.suptitle(title)
    return figure


def validation_plot(table: Any, regions: Any, simulations: Any, title: str) -> Figure:
    """A column a parameter. Coverage has two Monte Carlo errors either side."""
    height, tall = np.arange(len(regions)), 0.8 + 0.18 * len(regions)
    fitted = (regions.simulations - regions["no estimate"]).clip(lower=1).to_numpy()
    with canvas(max(6, 1.5 + 2.4 * len(table)), 3 + tall) as figure:
        axes = figure.subplots(2, len(table), squeeze=False, height_ratios=[2.2, tall])
        for (top, bottom), row in zip(axes.T, table.itertuples(), strict=True):
            own = simulations[simulations.parameter == row.parameter]
            top.plot(own.truth, own.estimate, ".", color=COLOURS[0], markersize=2, alpha=0.3)
            ends = own.truth.min(), own.truth.max()
            top.plot(ends, ends, color="0.2", linewidth=0.8)
            top.set(title=f"{row.parameter}: r = {row.recovery:.3f}", xlabel="truth")
            share = regions[row.parameter].to_numpy()
            margin = 2 * np.sqrt(share * (1 - share) / fitted)
            draw_intervals(bottom, height, share, share - margin, share + margin)
            bottom.axvspan(0.92, 0.98, color="0.93", zorder=0)
            bottom.axvline(0.95, color="0.3", linewidth=0.8)
            bottom.set(xlabel="coverage", ylim=(len(regions) - 0.4, -0.6), yticks=[])
        axes[0, 0].set_ylabel("estimate")
        axes[1, 0].set_yticks(height, regions.region, parse_math=False)
        figure.suptitle(title)
    return figure
