"""The RT figures of a `Fit`, with their words. They serve a saved fit too."""

import numpy as np
from matplotlib.figure import Figure

from cogsure.analysis.checks.replicas import MIN_ERRORS
from cogsure.core.errors import InputError
from cogsure.results.figures.rts import Words, curves_plot, distributions_plot, quantiles_plot
from cogsure.results.fit.averages import Averages
from cogsure.results.text.printout import counted

MAX_CONDITIONS = 36
TITLES = {
    "distributions": "RT distributions",
    "quantiles": "quantile-probability plot",
    "accuracy": "conditional accuracy",
    "delta": "delta plot",
}


def draw_rts(averages: Averages, kind: str, model: str, level: float) -> Figure:
    if objection := averages.objection(kind):
        raise InputError(objection)
    points = averages.points(kind)
    if (count := len(points.groupby(["contrast", "condition"]))) > MAX_CONDITIONS:
        hint = " If a `by` column holds people, name it with participant=."
        raise InputError(
            f"{count:,} conditions are too many to draw; the limit is {MAX_CONDITIONS}. Their "
            f"numbers are in `predictions`.{hint * (not averages.people.column)}"
        )
    words = Words(f"{model}: {TITLES[kind]}", _scope(averages, kind, level))
    if kind == "distributions":
        return distributions_plot(points, np.diff(averages.samples.edges)[0], words)
    if kind == "quantiles":
        return quantiles_plot(points, words)
    if kind == "accuracy":
        share = "accuracy" if averages.scored else f"share of {points.response.iloc[0]} responses"
        return curves_plot(points, ("mean RT of each fifth (s)", share), words)
    axes = "mean of the two quantiles (s)", f"difference in {'correct ' * averages.scored}RT (s)"
    return curves_plot(points, axes, words, zero=True)


def _scope(averages: Averages, kind: str, level: float) -> str:
    people, left = averages.people, averages.samples.left_out
    over = [f"{len(people.names):,} people"] * (len(people.names) > 1)
    over += [k for k in averages.samples.keys if k not in (people.column, *averages.conditions)]
    said = [f"Mean over {' and '.join(over)}."] * bool(over)
    said.append(f"Bars are {100 * level:g}% intervals from trial noise.")
    said += [f"Without {counted(left, 'cell')} of the fit."] * bool(left)
    if kind == "quantiles" and np.isnan(averages.curves.quantiles[:, 0, :-1]).any():
        said.append(f"Quantiles need {MIN_ERRORS} such responses in a cell.")
    return " ".join(said)
