"""Estimates with their intervals: a panel a parameter, a line a cell or effect."""

import re
from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cogsure.core.arrays import Array
from cogsure.core.scales import IDENTITY, LOG, LOGIT
from cogsure.distribution import Quantity
from cogsure.results.figures.style import (
    CAUTION,
    COLOURS,
    MARKERS,
    axis_label,
    canvas,
    wrapped_panels,
    wrapping,
)
from cogsure.results.text.estimates import Summary
from cogsure.results.text.frames import labelled

MAX_LABELLED, MAX_DRAWN = 80, 2000
_LABEL_WIDTH = 42


def interval_plot(
    labels: Mapping[str, Array], summary: Summary, parameters: Sequence[Quantity], title: str
) -> Figure:
    """The last label column gives the colour if it has few values; the others give the row."""
    cells = np.size(summary["estimate"][parameters[0].name])
    shown = np.unique(np.linspace(0, cells - 1, min(cells, MAX_DRAWN)).astype(int))
    if len(shown) < cells:
        title += f" ({len(shown):,} evenly spaced cells of {cells:,})"
    columns = {name: [str(value) for value in values[shown]] for name, values in labels.items()}
    legend, colour, series = "", np.zeros(len(shown), int), [""]
    if len(columns) > 1 and len(set(list(columns.values())[-1])) <= len(COLOURS):
        legend, values = columns.popitem()
        colour, series = _codes(values)
    row, rows = _codes([", ".join(parts) for parts in zip(*columns.values(), strict=True)] or [""])
    height = row + (colour - (len(series) - 1) / 2) * 0.7 / len(series)

    tall = min(len(rows), MAX_LABELLED) * (0.1 + 0.09 * len(series))
    bands, across = wrapping(len(parameters))
    with canvas(1 + 2.7 * across, 0.7 + (0.7 + min(tall, 14)) * bands) as figure:
        axes = wrapped_panels(figure, len(parameters), sharey=True)[:, 0]
        for panel, quantity in zip(axes, parameters, strict=True):
            estimate, lower, upper = (
                np.ravel(summary[part][quantity.name])[shown]
                for part in ("estimate", "lower", "upper")
            )
            for index in range(len(series)):
                own = colour == index
                draw_intervals(panel, height[own], estimate[own], lower[own], upper[own], index)
            panel.set_xlabel(axis_label(quantity))
        label_rows(axes[0], rows)
        for panel in axes[::across]:
            panel.set_ylabel(", ".join(columns))
        if legend:
            figure.legend(
                axes[0].lines, series, title=legend, loc="outside lower center", ncols=len(series)
            )
        figure.suptitle(title)
    return figure


def effects_plot(effects: pd.DataFrame, parameters: Sequence[Quantity], title: str) -> Figure:
    """An intercept would dwarf the effects, so it is drawn only if there are none."""
    if (effects.term != "Intercept").any():
        effects = effects[effects.term != "Intercept"]
    row, terms = _codes(list(map(_wrapped, labelled(effects).term)))
    lines = [line for term in terms for line in term.splitlines()]
    tall = 0.1 + 0.15 * max(term.count("\n") + 1 for term in terms)
    shown = [quantity for quantity in parameters if quantity.name in set(effects.parameter)]
    bands, across = wrapping(len(shown))
    width = 1.5 + 0.07 * max(map(len, lines), default=0) + 2.5 * across
    with canvas(width, 0.2 + (1.1 + tall * min(len(terms), MAX_LABELLED)) * bands) as figure:
        axes = wrapped_panels(figure, len(shown), sharey=True)[:, 0]
        for panel, quantity in zip(axes, shown, strict=True):
            own = (effects.parameter == quantity.name).to_numpy()
            ends = effects.loc[own, ["estimate", "lower", "upper"]].to_numpy().T
            draw_intervals(panel, row[own], *ends)
            for null in np.unique(effects.null[own].dropna()):
                panel.axvline(null, color="0.4", linewidth=0.8, zorder=1)
            if np.isinf(ends).any():
                # An open interval runs off the panel.
                panel.set_xlim(limits := panel.get_xlim())
                draw_intervals(panel, row[own], *ends.clip(*limits))
            panel.locator_params(axis="x", nbins=4)
            panel.set_xlabel(axis_label(quantity, effects.scale[own].iloc[0]))
        label_rows(axes[0], terms)
        figure.suptitle(title)
    return figure


def _wrapped(label: str) -> str:
    """A long one breaks between its clauses where it can."""
    clauses = re.split(r"(?<=,) | (?=× )", label) if len(label) > _LABEL_WIDTH else [label]
    return "\n".join(fill(clause, _LABEL_WIDTH) for clause in clauses)


def mark(figure: Figure, concerns: Mapping[Quantity, Sequence[str]]) -> None:
    """Name each parameter's concerns wherever the figure has its label."""
    scales = [scale.name for scale in (IDENTITY, LOG, LOGIT)]
    marks = {axis_label(one, scale): names for one, names in concerns.items() for scale in scales}
    for panel in figure.axes:
        for label in (panel.xaxis.label, panel.yaxis.label, panel.title):
            if names := marks.get(label.get_text()):
                caution = fill(f"Caution: {', '.join(names)}", 36)
                label.set(text=f"{label.get_text()}\n{caution}", color=CAUTION)


def draw_intervals(
    panel: Axes, height: Array, estimate: Array, lower: Array, upper: Array, series: int = 0
) -> None:
    panel.hlines(height, lower, upper, color=COLOURS[series], linewidth=1.2)
    panel.plot(estimate, height, MARKERS[series], color=COLOURS[series], markersize=3.5)
    panel.grid(axis="x", visible=True)
    panel.set_axisbelow(True)


def label_rows(panel: Axes, names: Sequence[str], most: int = MAX_LABELLED) -> None:
    """Name the rows at heights 0, 1, ... from the top down; if there are too many, evenly fewer."""
    ticks = range(0, len(names), -(-len(names) // most))
    panel.set_yticks(ticks, [names[tick] for tick in ticks], parse_math=False)
    panel.set_ylim(len(names) - 0.4, -0.6)


def _codes(values: Sequence[str]) -> tuple[Array, list[str]]:
    """Each value's index among the distinct ones, in order of first appearance."""
    index = {value: position for position, value in enumerate(dict.fromkeys(values))}
    return np.array([index[value] for value in values]), list(index)
