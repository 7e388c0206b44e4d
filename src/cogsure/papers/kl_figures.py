"""Figures 1, 2 and 4 of Broomell, Sloman and He (2026)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cogsure.distribution import Distribution
from cogsure.results.figures.style import COLOURS, MARKERS, canvas
from cogsure.results.text.rounding import number


def scatter_panels(panels: Mapping[str, Sequence[Distribution]]) -> Figure:
    """Six panels of two-parameter estimates, with a colour for each truth."""
    with canvas(11, 6.5) as figure:
        axes = figure.subplots(2, 3, sharex="col", sharey="col")
        for panel, (title, distributions) in zip(axes.flat, panels.items(), strict=True):
            for colour, found in zip(COLOURS, distributions, strict=False):
                panel.scatter(*found.draws.values(), s=3, color=colour, alpha=0.4, linewidths=0)
                panel.plot(*found.estimate.values(), "+", color="black")
            panel.set(title=title, xlabel=found.names[0], ylabel=found.names[1])
        axes[0, 2].set_yscale("log")
        figure.suptitle("Estimates around four true points (+)")
    return figure


def method_panels(models: Mapping[str, tuple[Any, Mapping[str, Distribution]]]) -> Figure:
    """For each model, its table of KL divergence and each method's distribution."""
    with canvas(12, 6) as figure:
        for row, (name, (surface, found)) in zip(
            figure.subplots(2, 4, sharex="row", sharey="row"), models.items(), strict=True
        ):
            x, y = list(surface)[:2]
            grid = surface.pivot_table("kl", y, x)
            row[0].contourf(
                grid.columns, grid.index, np.log1p(grid.clip(0, 50)), 12, cmap="viridis_r"
            )
            row[0].set(title=f"{name}: KL divergence", xlabel=x, ylabel=y)
            limits = [np.unique(surface[key])[[0, -1]] for key in (x, y)]
            for panel, (method, distribution) in zip(row[1:], found.items(), strict=True):
                _histogram(panel, distribution, limits, method)
    return figure


def category_panels(conditions: Mapping[str, tuple[Any, Distribution]]) -> Figure:
    """For each condition, its table of stimuli and its sampling distribution."""
    with canvas(12, 6) as figure:
        for (top, bottom), (name, (design, found)) in zip(
            figure.subplots(2, 4).T, conditions.items(), strict=True
        ):
            for index, (label, shapes) in enumerate(design.groupby("category")):
                x, y = shapes.position, shapes.height
                top.plot(x, y, MARKERS[index], color=COLOURS[index], markersize=10, label=label)
            top.set(title=name, xlabel="position", ylabel="height")
            top.legend(loc="center")
            title = f"{found.method}, rho = {number(found.dependence()[0, 1], 2)}"
            _histogram(bottom, found, [(0, 1), (0, 5)], title)
    return figure


def _histogram(panel: Axes, found: Distribution, limits: Any, title: str) -> None:
    x, y = found.draws.values()
    counts, *edges = np.histogram2d(x, y, 30, limits, weights=found.weights)
    # The square root keeps a ridge visible beside a pile on a bound.
    panel.pcolormesh(*edges, np.sqrt(counts.T), cmap="viridis")
    panel.plot(*found.estimate.values(), "+", color="white", markeredgewidth=1.5)
    panel.set(title=title, xlabel=found.names[0], ylabel=found.names[1])
