"""RTs and responses, data against model. Each figure takes a table with a row a point."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cogsure.results.figures.style import COLOURS, MARKERS, canvas

# More conditions than this would hide each other in one panel.
_OVERLAID = 4
_CROSS: dict[str, Any] = {"marker": "x", "markersize": 5, "markeredgecolor": "0.1", "linewidth": 1}
# How each figure's legend shows the data, and the model.
_Key = tuple[dict[str, Any], dict[str, Any]]
_BARS: _Key = {"marker": "s", "linestyle": "", "alpha": 0.4}, {}
_CURVES: _Key = {"marker": "o", "linestyle": ""}, _CROSS
_STACKS: _Key = _CURVES[0], _CROSS | {"linestyle": ""}


class Words(NamedTuple):
    title: str
    #: Under the title: whose data these are, and what the bars mean.
    scope: str


def distributions_plot(points: pd.DataFrame, width: float, words: Words) -> Figure:
    """Histograms with bins of this `width`. Of two responses, the second hangs below the axis."""
    conditions, responses = _parts(points, "condition"), list(points.response.unique())
    axes = ("RT (s)", "density (1/s)")
    with _panels(list(conditions), axes, words, responses, _BARS) as (figure, panels):
        for panel, own in zip(panels, conditions.values(), strict=True):
            for at, line in enumerate(_parts(own, "response").values()):
                scale, colour = (-1 if at and len(responses) == 2 else 1) / width, _colour(at)
                edges = np.append(line.x - width / 2, line.x.iloc[-1] + width / 2)
                panel.stairs(scale * line.y, edges, fill=True, color=colour, alpha=0.25)
                ends = scale * line.y_lower, scale * line.y_upper
                panel.vlines(line.x, *ends, color=colour, linewidth=0.7, alpha=0.6)
                panel.plot(line.x, scale * line.y_predicted, color=colour, linewidth=1.4)
            panel.axhline(0, color="0.4", linewidth=0.6)
            panel.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    return figure


def quantiles_plot(points: pd.DataFrame, words: Words) -> Figure:
    """Each response's RT quantiles above its probability. A line joins each to its prediction."""
    axes = ("probability of the response", "RT quantile (s)")
    conditions, responses = _parts(points, "condition"), list(points.response.unique())
    apart = len(conditions) > _OVERLAID
    titles, series = (list(conditions), responses) if apart else (responses, list(conditions))
    # Rare and common responses lie at the two ends of the axis, so apart each can be spread out.
    with _panels(titles, axes, words, series, _STACKS, share_x=apart) as (figure, panels):
        for at, own in enumerate(conditions.values()):
            for name, line in _parts(own, "response").items():
                panel, style = (at, responses.index(name))[:: 1 if apart else -1]
                # A line through a stack of predictions would pass for the data's bars.
                _draw(panels[panel], line, style, "")
                median, colour = line.iloc[len(line) // 2], _colour(style)
                panels[panel].hlines(median.y, median.x_lower, median.x_upper, colour, linewidth=1)
                pairs = (line[[axis, f"{axis}_predicted"]].to_numpy().T for axis in "xy")
                panels[panel].plot(*pairs, ":", color=colour, linewidth=0.7)
    return figure


def curves_plot(
    points: pd.DataFrame, axes: tuple[str, str], words: Words, zero: bool = False
) -> Figure:
    """A curve for each condition, in a panel for each contrast; or for each, if they are many."""
    series = list(points.condition.unique())
    if len(series) > _OVERLAID:
        both = zip(points.contrast, points.condition, strict=True)
        points = points.assign(contrast=["\n".join(filter(None, own)) for own in both])
        points, series = points.assign(condition=""), [""]
    contrasts = _parts(points, "contrast")
    with _panels(list(contrasts), axes, words, series, _CURVES) as (figure, panels):
        for panel, own in zip(panels, contrasts.values(), strict=True):
            for name, line in _parts(own, "condition").items():
                _draw(panel, line, series.index(name), "-")
            if zero:
                panel.axhline(0, color="0.6", linewidth=0.6, zorder=0)
    return figure


def _draw(panel: Axes, line: pd.DataFrame, style: int, joined: str) -> None:
    colour, marker = _colour(style), MARKERS[style % len(MARKERS)]
    panel.vlines(line.x, line.y_lower, line.y_upper, color=colour, linewidth=1)
    panel.plot(line.x, line.y, marker, color=colour, markersize=4)
    panel.plot(line.x_predicted, line.y_predicted, color=colour, linestyle=joined, **_CROSS)


def _colour(style: int) -> str:
    return COLOURS[style % len(COLOURS)]


def _parts(points: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    return {str(name): own for name, own in points.groupby(column, sort=False)}


@contextmanager
def _panels(
    titles: Sequence[str],
    axes: tuple[str, str],
    words: Words,
    series: Sequence[str],
    key: _Key,
    share_x: bool = True,
) -> Iterator[tuple[Figure, list[Axes]]]:
    count = len(titles)
    across = count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4
    across = 6 if count > 16 else across
    down, width = -(-count // across), max(6.5, min(3.4 * across, 9.6), 2.0 * across)
    with canvas(width, 1.3 + down * (2.9 if down == 1 else 2.1 if across < 6 else 1.6)) as figure:
        grid = figure.subplots(down, across, sharex=share_x, sharey=True, squeeze=False).ravel()
        for at, panel in enumerate(grid):
            if at >= count:
                panel.remove()
                continue
            lines = (fill(line, int(12 * width / across)) for line in titles[at].split("\n"))
            panel.set_title("\n".join(lines), fontsize=9)
            panel.locator_params(nbins=5)
            if at + across >= count:
                panel.tick_params(labelbottom=True)
                panel.set_xlabel(axes[0])
        figure.supylabel(axes[1], fontsize=9)
        yield figure, list(grid[:count])
        figure.suptitle(f"{words.title}\n{fill(words.scope, int(14 * width))}", fontsize=9)
        _legend(figure, series, key)


def _legend(figure: Figure, series: Sequence[str], key: _Key) -> None:
    names = [*filter(None, series), "data", "model"]
    markers = "s" if key is _BARS else MARKERS
    handles = [
        Line2D([], [], color=_colour(at), marker=markers[at % len(markers)], linestyle="")
        for at in range(len(names) - 2)
    ]
    handles += [Line2D([], [], color="0.3", **style) for style in key]
    fitting = int(13 * figure.get_figwidth() / (8 + max(map(len, names))))
    figure.legend(handles, names, loc="outside lower center", ncols=max(fitting, 1))
