"""A chosen design beside a random one and the whole pool."""

from typing import Any

from matplotlib.figure import Figure

from cogsure.results.figures.style import COLOURS, canvas


def design_plot(table: Any, title: str) -> Figure:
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
            better = "higher" if measure.partition(",")[0] == "power" else "lower"
            panel.set_title(f"{measure}\n({better} is better)")
        figure.suptitle(title, fontsize=10)
        worst = "; diamonds: the worst person" * ("worst" in table)
        figure.supxlabel(f"design and trials (lines: 2 Monte Carlo errors{worst})", fontsize=9)
    return figure
