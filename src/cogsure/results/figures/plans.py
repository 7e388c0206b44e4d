"""The figures of planning: chosen stimuli, power, sizes and the KL surface."""

from collections.abc import Collection, Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter
from scipy.special import ndtr, ndtri

from cogsure.core.errors import InputError
from cogsure.results.figures.style import COLOURS, MARKERS, canvas

_SHARES = np.array([0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_WIDTHS = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 4])
_DIVERGENCES = (0, 0.25, 0.5, 1, 2, 4, 8, 16)


def design_plot(table: Any, powers: Collection[str], title: str) -> Figure:
    """Chosen, random and all stimuli side by side. Only the `powers` are better when higher."""
    measures = table.groupby("measure", sort=False)
    across = len(measures) if len(measures) < 5 else 3
    down = -(-len(measures) // across)
    with canvas(max(5.5, 2.3 * across), 0.7 + 2.5 * down) as figure:
        for index, (measure, rows) in enumerate(measures, 1):
            panel = figure.add_subplot(down, across, index)
            labels = [f"{row.design}\n{row.trials:,}" for row in rows.itertuples()]
            panel.bar(labels, rows.value, yerr=2 * rows.se, color=[COLOURS[0], "0.65", "0.8"])
            if "worst" in rows:
                panel.plot(labels, rows.worst, "D", color=COLOURS[1], markersize=4)
            better = "higher" if measure in powers else "lower"
            panel.set_title(f"{measure}\n({better} is better)")
        figure.suptitle(title, fontsize=10)
        worst = "; diamonds: the worst person" * ("worst" in table)
        figure.supxlabel(f"design and trials (lines: 2 Monte Carlo errors{worst})", fontsize=9)
    return figure


def power_plot(table: Any, power: float, title: str) -> Figure:
    varied = list(table)[: list(table).index("power")]
    if not varied:
        raise InputError("One power has no figure; give resample or over.")
    with canvas(6, 4) as figure:
        panel = figure.subplots()
        if varied == ["design"]:
            panel.hist(table.power, bins="auto", color=COLOURS[0], edgecolor="white")
            panel.axvline(power, color=COLOURS[1], label="the design as given")
            panel.set(xlabel="power", ylabel="resampled designs")
            panel.legend()
        else:
            lines = table.groupby(varied[1:]) if varied[1:] else [((), table)]
            for index, (values, rows) in enumerate(lines):
                label = ", ".join(
                    f"{name} {value:g}" for name, value in zip(varied[1:], values, strict=True)
                )
                panel.errorbar(
                    rows[varied[0]],
                    rows.power,
                    2 * rows.se,
                    label=label,
                    markersize=4,
                    color=COLOURS[index % len(COLOURS)],
                    marker=MARKERS[index // len(COLOURS) % len(MARKERS)],
                )
            panel.set(xlabel=varied[0], ylabel="power", ylim=(0, 1.02))
            if varied[1:]:
                figure.legend(loc="outside right center")
        figure.suptitle(title, fontsize=10)
    return figure


def size_plot(table: Any, goals: Mapping[str, float], trials: int) -> Figure:
    with canvas(1 + 3.5 * len(goals), 3.4) as figure:
        for panel, (name, goal) in zip(
            figure.subplots(1, len(goals), squeeze=False)[0], goals.items(), strict=True
        ):
            panel.plot(table.trials, table[name], "o-", color=COLOURS[0], markersize=4)
            panel.axhline(goal, color="0.5", linewidth=0.8)
            panel.axvline(trials, color=COLOURS[1], linewidth=0.8)
            panel.set(xlabel="trials", ylabel=name)
        figure.suptitle(f"{trials:,} trials needed")
    return figure


def sample_size_plot(
    table: Any, goals: Mapping[str, float], cheapest: Mapping[str, float] | None, title: str
) -> Figure:
    if min(table.participants.nunique(), table.trials.nunique()) < 2:
        raise InputError("Contours need at least two numbers of participants and two of trials.")
    fewest = table[table.enough].groupby("trials").participants.min()
    near = table[table.participants.between(fewest.min() / 4, fewest.max() * 3)]
    table = near if near.participants.nunique() > 4 else table
    trials_label = "trials in each condition" if "difference_reliability" in table else "trials"
    with canvas(width := 1.5 + 4 * len(goals), 4.4) as figure:
        panels = figure.subplots(1, len(goals), squeeze=False)[0]
        for panel, (name, goal) in zip(panels, goals.items(), strict=True):
            grid = table.pivot(index="participants", columns="trials", values=name)
            surface = _between_trials(grid, name != "width")
            panel.set(xscale="log", yscale="log", title=f"{name} (shaded: {goal:g} is met)")
            panel.set(xlabel=trials_label, ylabel="participants in all")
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
        figure.suptitle(fill(title, int(13 * width)), fontsize=10)
    return figure


def _between_trials(grid: Any, shares: bool) -> tuple[Any, Any, Any]:
    """Filled in along scales on which it is nearly straight, so that contours do not scallop."""
    link, back = (ndtri, ndtr) if shares else (np.log, np.exp)
    known = np.log(grid.columns.to_numpy(float))
    trials = np.union1d(np.linspace(known[0], known[-1], 60), known)
    linked = link(grid.to_numpy().clip(1e-9, 1 - 1e-9 if shares else None))
    values = back([np.interp(trials, known, row) for row in linked])
    return np.exp(trials), grid.index, np.ma.masked_invalid(values)


def surface_plot(table: Any, names: Sequence[str], truth: Mapping[str, float]) -> Figure:
    if len(names) > 2:
        raise InputError("A surface can be drawn over one or two parameters; use its table.")
    with canvas(5, 4) as figure:
        panel = figure.subplots()
        if len(names) == 1:
            panel.plot(table[names[0]], table.kl, color=COLOURS[0])
            panel.set(xlabel=names[0], ylabel="KL divergence (nats)")
            return figure
        grid = table.pivot_table("kl", names[1], names[0]).clip(lower=0)
        colours = panel.contourf(
            grid.columns,
            grid.index,
            grid,
            _DIVERGENCES,
            cmap="viridis_r",
            norm="symlog",
            extend="max",
        )
        panel.plot(*(truth[name] for name in names), "+", color="black", markersize=10)
        panel.set(xlabel=names[0], ylabel=names[1])
        figure.colorbar(colours, label="KL divergence from the truth (nats)", format="%g")
    return figure
