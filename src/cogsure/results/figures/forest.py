"""A forest plot: a panel a parameter, a line a study, and a diamond for each pooled value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cogsure.distribution import Quantity
from cogsure.results.figures.intervals import MAX_LABELLED, draw_intervals
from cogsure.results.figures.style import COLOURS, axis_label, canvas

MAX_DIAMONDS = 6


def forest_plot(
    studies: Any,
    pooled: Any,
    heterogeneity: Any,
    parameters: Sequence[Quantity],
    by: Sequence[str],
    title: str,
) -> Figure:
    """From the tables of a meta-analysis. A moderator of many values gets diamonds at a few."""
    moderators = [name for name in by if name in pooled]
    studies = studies.sort_values(moderators, kind="stable")
    count, levels = len(studies) // len(parameters), len(pooled) // len(parameters)
    shown = np.linspace(0, levels - 1, min(levels, MAX_DIAMONDS)).round().astype(int)
    rows, below = np.arange(count), count + 0.5 + np.arange(len(shown))
    tall = 1.5 + 0.19 * (min(count, MAX_LABELLED) + len(shown))
    with canvas(1.5 + 2.7 * len(parameters), tall) as figure:
        axes = figure.subplots(1, len(parameters), sharey=True, squeeze=False)[0]
        for panel, quantity in zip(axes, parameters, strict=True):
            own, summary, spread = (
                table[table.parameter == quantity.name]
                for table in (studies, pooled, heterogeneity)
            )
            summary = summary.iloc[shown]
            draw_intervals(panel, rows, own.estimate, own.lower, own.upper)
            new = panel.hlines(below, summary.new_lower, summary.new_upper, COLOURS[1], lw=1)
            for height, row in zip(below, summary.itertuples(), strict=True):
                (diamond,) = panel.fill(
                    [row.lower, row.estimate, row.upper, row.estimate],
                    height + np.array([0, 0.35, 0, -0.35]),
                    color=COLOURS[1],
                )
            if levels == 1:
                panel.axvline(summary.estimate.item(), color=COLOURS[-1], lw=0.7, zorder=1)
            panel.set_title(f"τ = {spread.tau.item():.2g}, I² = {spread.i2.item():.0%}")
            panel.set_xlabel(axis_label(quantity))
        step = -(-count // MAX_LABELLED)
        labels = [", ".join(map(str, key)) for key in own[list(by)].to_numpy(object)[::step]]
        labels += [
            ", ".join(map(str, ["Pooled", *key])) for key in summary[moderators].to_numpy(object)
        ]
        axes[0].set_yticks([*rows[::step], *below], labels, parse_math=False)
        axes[0].set_ylim(below[-1] + 0.8, -0.8)
        figure.legend(
            [axes[0].lines[0], diamond, new],
            ["a study, with its trial noise", "pooled", "prediction for a new study"],
            loc="outside lower center",
            ncols=3,
        )
        figure.suptitle(title)
    return figure
