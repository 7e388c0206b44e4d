"""Recovery and coverage of a learned model on held-out simulations."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cogsure.results.figures.intervals import draw_intervals
from cogsure.results.figures.style import COLOURS, canvas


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
