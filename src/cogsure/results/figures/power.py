"""Power over designs, true values and sizes."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from cogsure.core.errors import InputError
from cogsure.results.figures.style import COLOURS, MARKERS, canvas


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
