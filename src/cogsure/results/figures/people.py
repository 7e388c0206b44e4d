"""Each person's estimates, with the population's means or with their shrunken values."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cogsure.core.arrays import Array
from cogsure.distribution import Quantity
from cogsure.results.figures.style import (
    COLOURS,
    MARKERS,
    axis_label,
    canvas,
    wrapped_panels,
    wrapping,
)

_LINES = ("-", "--", ":", "-.")


def people_plot(
    cells: pd.DataFrame,
    covariates: pd.DataFrame,
    tables: Sequence[pd.DataFrame],
    parameters: Sequence[Quantity],
    labels: Mapping[str, str],
    title: str,
) -> Figure:
    """A column a parameter: a row by condition, then a row a covariate.

    `cells` has each cell's person, condition, series of conditions and group. `tables` are in the
    form of a fit's: the cells' estimates, the same at the covariates' means, their populations'
    means there, and their values on a covariate's curve, if any.
    """
    conditions, rows = cells.condition.cat.categories, 1 + covariates.shape[1]
    crowded = sum(map(len, conditions)) > 30
    bands, across = wrapping(len(parameters))
    width = max(3, 0.2 * len(conditions)) * across
    with canvas(max(width, 5), 0.7 + (2.9 * rows + crowded) * bands) as figure:
        axes = wrapped_panels(figure, len(parameters), rows)
        for panels, quantity in zip(axes, parameters, strict=True):
            own, level, means, curves = (
                table.loc[table.parameter == quantity.name, ["estimate", "lower", "upper"]]
                .to_numpy(float)
                .T
                for table in tables
            )
            values = quantity.wrap(own[0], np.nan_to_num(means[0]))
            _by_condition(panels[0], cells, np.asarray(values) + level[0] - own[0], means)
            panels[0].set_xticks(range(len(conditions)), conditions, rotation=90 * crowded)
            panels[0].set(xlabel=labels["condition"], xlim=(-0.5, len(conditions) - 0.5))
            for panel, (name, x) in zip(panels[1:], covariates.items(), strict=True):
                _by_covariate(panel, cells, x.to_numpy(float), np.asarray(values), curves)
                panel.set_xlabel(str(name))
            for panel in panels:
                panel.set_ylabel(axis_label(quantity))
                if _spans_decades(quantity, np.asarray(values)):
                    panel.set_yscale("log")
                    panel.yaxis.set_major_formatter("{x:g}")
        if labels["group"]:
            groups = list(cells.group.cat.categories)
            marks = [line for line in axes[0, 0].lines if line.get_gid() == "mean"]
            figure.legend(marks, groups, title=labels["group"], loc="outside lower center", ncols=4)
        figure.suptitle(title)
    return figure


def shrinkage_plot(cells: pd.DataFrame, parameters: Sequence[Quantity], title: str) -> Figure:
    """`cells` has parameter, estimate and estimate_shrunken."""
    shown = [quantity for quantity in parameters if quantity.name in set(cells.parameter)]
    rows, across = wrapping(len(shown))
    with canvas(max(3 * across, 4), 0.4 + 2.9 * rows) as figure:
        axes = wrapped_panels(figure, len(shown))[:, 0]
        for panel, quantity in zip(axes, shown, strict=True):
            own = cells[cells.parameter == quantity.name]
            raw = own.estimate.to_numpy()
            shrunken = quantity.wrap(own.estimate_shrunken.to_numpy(), raw)
            ends = np.nanmin([raw, shrunken]), np.nanmax([raw, shrunken])
            panel.plot(ends, ends, color="0.6", linewidth=0.8)
            panel.scatter(raw, shrunken, 10, COLOURS[0], alpha=2 * _faint(len(raw)), linewidths=0)
            panel.set(title=axis_label(quantity), xlabel="own estimate", ylabel="shrunken")
            if _spans_decades(quantity, raw):
                panel.set(xscale="log", yscale="log")
        figure.suptitle(title)
    return figure


def _by_condition(panel: Axes, cells: pd.DataFrame, values: Array, means: Array) -> None:
    # A person's cells at several values of a covariate make one point.
    unit = cells.groupby(["person", "condition"], observed=True).ngroup().to_numpy()
    first = np.unique(unit, return_index=True)[1]
    values = pd.Series(values).groupby(unit).mean().to_numpy()
    cells, means = cells.iloc[first], means[:, first]
    person, condition = cells.person.to_numpy(), cells.condition.cat.codes.to_numpy()
    series = cells.series.to_numpy()
    groups, faint = len(cells.group.cat.categories), _faint(person.max() + 1)
    for group in range(groups):
        own = np.flatnonzero(cells.group.cat.codes == group)
        own = own[np.lexsort((condition[own], person[own]))]
        x = condition[own] + (group - (groups - 1) / 2) * 0.5 / groups
        # Steps of the golden ratio spread people evenly, and the same way each time.
        points = np.column_stack([x + (person[own] * 0.618 % 1 - 0.5) * 0.25 / groups, values[own]])
        paths = np.split(points, np.flatnonzero(np.diff(person[own]) | np.diff(series[own])) + 1)
        colour = COLOURS[group]
        panel.add_collection(LineCollection(paths, colors=colour, alpha=faint, linewidths=0.6))
        panel.scatter(points[:, 0], points[:, 1], 7, colour, alpha=faint, linewidths=0)
        first = np.unique(condition[own], return_index=True)[1]
        mean, lower, upper = means[:, own[first]]
        panel.vlines(x[first], lower, upper, color="black", linewidth=1.5, zorder=4)
        style = {"marker": MARKERS[group], "markersize": 4.5, "markeredgecolor": "black"}
        breaks = np.flatnonzero(np.diff(series[own[first]])) + 1
        line = (np.insert(part, breaks, np.nan) for part in (x[first], mean))
        panel.plot(*line, color=colour, linewidth=2, zorder=5, gid="mean", **style)  # type: ignore[arg-type]


def _by_covariate(panel: Axes, cells: pd.DataFrame, x: Array, values: Array, curves: Array) -> None:
    group, condition = (cells[role].cat.codes.to_numpy() for role in ("group", "condition"))
    panel.scatter(x, values, 7, np.take(COLOURS, group), alpha=_faint(len(x) / 2), linewidths=0)
    names = cells.condition.cat.categories
    for g, c in np.unique(np.column_stack([group, condition]), axis=0) if curves.size else ():
        own = np.flatnonzero((group == g) & (condition == c))
        own = own[x[own].argsort()]
        label = names[c] if g == 0 and 1 < len(names) <= len(_LINES) else None
        panel.plot(x[own], curves[0, own], _LINES[c % len(_LINES)], color=COLOURS[g], label=label)
        panel.fill_between(x[own], *curves[1:, own], color=COLOURS[g], alpha=0.12, linewidth=0)
    if panel.get_legend_handles_labels()[0]:
        panel.legend(loc="upper right", fontsize=7)


def _spans_decades(quantity: Quantity, values: Array) -> bool:
    return quantity.lower > 0 and np.nanmax(values) > 100 * np.nanmin(values)


def _faint(count: float) -> float:
    return float(np.clip(1.6 / np.sqrt(count), 0.04, 0.4))
