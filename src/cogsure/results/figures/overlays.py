"""The data with a model over them, from a table with a row a point."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.special import expit

from cogsure.results.figures.rts import Words
from cogsure.results.figures.style import COLOURS, MARKERS, canvas

_BAND = 0.22


def overlay_plot(points: pd.DataFrame, form: str, x_label: str, band: str, words: Words) -> Figure:
    """Each `outcome` and `panel` has axes, and each `series` a colour. New data should fall from
    `lower` to `upper`."""
    if form == "stimuli":
        points = points.assign(x=points.x.round(6))
    outcomes = dict(list(points.groupby("outcome", sort=False)))
    most = max(own.panel.nunique() for own in outcomes.values())
    wide = form == "stimuli" and points.x.nunique() > 12
    across = most if most <= 3 else 2 if most == 4 else 3 if most in (5, 6, 9) else 4
    across = min(across, 2) if wide else 6 if most > 16 else across
    # Each condition has a row, if it has a panel for each value of an input.
    if 1 < (inputs := points.shown.nunique()) <= 6 and most > inputs and not most % inputs:
        across = inputs
    each = -(-most // across)
    down, across = (each * len(outcomes), across) if most > 1 else _grid(len(outcomes))
    width = max(6.5 if wide else 5.0, min((5 if wide else 3.3) * across, 10), 2.0 * across)
    series = list(points.series.unique())
    # Responses to one stimulus that share its place stand side by side.
    dodge = 0.8 * (form == "stimuli" and points.groupby("x").series.nunique().max() > 1)
    height = 1.3 + down * (2.8 if down == 1 else 2.0 if across < 6 else 1.5)
    with canvas(width, height + 0.5 * (form == "stimuli")) as figure:
        for row, (outcome, own) in enumerate(outcomes.items()):
            first, panels = None, list(own.groupby("panel", sort=False))
            for at, (title, part) in enumerate(panels):
                place = row * (each * across if most > 1 else 1) + at + 1
                axes = figure.add_subplot(down, across, place, sharex=first, sharey=first)
                first = first or axes
                axes.set_title(fill(str(title), int(12 * width / across)), fontsize=9)
                axes.locator_params(nbins=5)
                for name, line in part.groupby("series", sort=False):
                    aside = dodge * ((series.index(name) + 0.5) / len(series) - 0.5)
                    moved = line.assign(x=line.x + aside).sort_values("x")
                    _draw(axes, moved, form, series.index(name), 1 - dodge / 1.6)
                if form == "stimuli":
                    _ticks(axes, own, width / across)
                names = _axis_names(form, str(outcome), x_label)
                lowest, leftmost = at + across >= len(panels), at % across == 0 or most == 1
                # Slanted labels in a higher row would squeeze every panel.
                lowest &= form != "stimuli" or at // across == each - 1
                axes.tick_params(labelbottom=lowest, labelleft=leftmost)
                axes.set_xlabel(fill(names[0], int(13 * width / across)) * lowest)
                axes.set_ylabel(names[1] * leftmost)
            if first and str(outcome).startswith("share") and form != "calibration":
                first.set_ylim(
                    max(own.lower.min() - 0.2, -0.03) if form == "learning" else -0.03, 1.03
                )
        figure.suptitle(f"{words.title}\n{fill(words.scope, int(14 * width))}", fontsize=9)
        _legend(figure, series, form, band)
    return figure


def _grid(count: int) -> tuple[int, int]:
    across = 2 if count == 4 else min(count, 3)
    return -(-count // across), across


def _axis_names(form: str, outcome: str, x_label: str) -> tuple[str, str]:
    if form == "histograms":
        return {"rt": "RT (s)"}.get(outcome, outcome), "density"
    if form == "calibration":
        return f"predicted {outcome}", f"observed {outcome}"
    return x_label, outcome


def _draw(axes: Axes, line: pd.DataFrame, form: str, style: int, size: float) -> None:
    colour, marker = COLOURS[style % len(COLOURS)], MARKERS[style % len(MARKERS)]
    if form == "histograms":
        half = np.diff(line.x)[0] / 2 if len(line) > 1 else 0.5
        edges = np.append(line.x - half, line.x.iloc[-1] + half)
        axes.stairs(line.observed, edges, fill=True, color="0.78")
    else:
        axes.plot(line.x, line.observed, marker, color=colour, markersize=4, zorder=3)
    if form in ("histograms", "learning"):
        axes.fill_between(line.x, line.lower, line.upper, color=colour, alpha=_BAND, lw=0, zorder=2)
        axes.plot(line.x, line.predicted, color=colour, linewidth=1.4)
        return
    axes.vlines(line.x, line.lower, line.upper, color=colour, alpha=_BAND, linewidth=6 * size)
    if form == "stimuli":
        axes.plot(line.x, line.predicted, "_", color="0.1", markersize=10 * size, zorder=2)
    elif form == "preference":
        odds = np.linspace(line.x.min() - 0.3, line.x.max() + 0.3, 100)
        axes.plot(odds, expit(odds), color="0.2", linewidth=1.2)
    else:
        axes.axline((line.x.iloc[0],) * 2, slope=1, color="0.2", linewidth=1)


def _ticks(axes: Axes, points: pd.DataFrame, width: float) -> None:
    labels = points.groupby("x").label.first()
    crowded = len(labels) * (labels.str.len().max() + 1) > 13 * width
    turn: dict[str, Any] = (
        {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    axes.set_xticks(labels.index, labels, fontsize=8 - crowded, **turn)
    axes.set_xlim(labels.index[0] - 0.6, labels.index[-1] + 0.6)


def _legend(figure: Figure, series: list[str], form: str, band: str) -> None:
    names = list(filter(None, series))
    handles: list[Line2D | Patch] = [
        Line2D([], [], color=COLOURS[at % len(COLOURS)], marker=MARKERS[at % len(MARKERS)], ls="")
        for at in map(series.index, names)
    ]
    ink = "0.3" if names else COLOURS[0]
    dots = Line2D([], [], color=ink, marker="o", markersize=4, ls="")
    handles += [
        Patch(color="0.78") if form == "histograms" else dots,
        Line2D([], [], color=ink if form in ("histograms", "learning") else "0.1"),
        Patch(color=ink, alpha=_BAND, lw=0),
    ]
    names += ["data", "model", band]
    fitting = int(13 * figure.get_figwidth() / (9 + np.mean([*map(len, names)])))
    figure.legend(handles, names, loc="outside lower center", ncols=max(fitting, 1))
