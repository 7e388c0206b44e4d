"""The result of `sweep`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cogsure.analysis.planning.sweep import DEPENDENCE, Measures, Outcome, Points
from cogsure.core.errors import CogsureWarning, InputError, require_choice
from cogsure.distribution import Flag, Flags
from cogsure.engines.experiment import Experiment
from cogsure.results.plans.words import listed
from cogsure.results.text import estimates
from cogsure.results.text.errors import shareable
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout, counted
from cogsure.results.text.rounding import decimals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A larger grid is printed as its least, median and greatest values.
_POINTS_SHOWN = 5
_SCALED = ("bias", "sd", "rmse", "width")
COLUMNS = ("design", "trials", "measure", "parameter", "value", "method", "notes")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Printable):
    #: A row a number: design, trials, the swept parameters, measure, parameter, value, method and
    #: notes. A pair of parameters is "first:second".
    table: pd.DataFrame
    #: The swept parameters.
    over: tuple[str, ...]
    _remarks: Mapping[str, Sequence[str]]

    def plot(self, measure: str | None = None, parameter: str | None = None) -> "Figure":
        """Heat maps of a measure, or lines for one axis; a panel a design and parameter.

        The default is power if there is a null, or else the dependence.
        """
        from cogsure.results.figures.sweep import sweep_plot

        measures = list(self.table.measure.unique())
        measure = measure or next(m for m in ("power", *DEPENDENCE, "sd") if m in measures)
        signed = measure in ("bias", "spearman", "kendall")
        return sweep_plot(select(self.table, measure, parameter), self.over, signed=signed)

    def printout(self) -> Printout:
        cells = len(self.table.drop_duplicates(["design", "trials", *self.over]))
        varied = ["design"] * (self.table.design.nunique() > 1)
        varied += ["trials"] * int(self.table.groupby("design").trials.nunique().max() > 1)
        rows = [*varied, "measure", "parameter"]
        shown = self.table.groupby(rows, sort=False).value.agg(["min", "median", "max"])
        points = self.table.groupby(list(self.over)) if self.over else [((), self.table)]
        if len(points) <= _POINTS_SHOWN:
            columns = {
                ",".join(f"{name}={x:g}" for name, x in zip(self.over, at, strict=True))
                or "value": part.groupby(rows).value.first()
                for at, part in points
            }
            shown = pd.DataFrame(columns).reindex(shown.index)
        ranges = rounded(shown)
        title = f"Sampling distributions in {counted(cells, 'cell')}"
        return Printout(title, [frame_grid(ranges.reset_index())], self._remarks)


def sweep_result(
    designs: Sequence[tuple[str, Experiment]],
    points: Points,
    measures: Measures,
    found: Sequence[Sequence[Outcome]],
) -> Sweep:
    outcomes = [outcome for row in found for outcome in row]
    keys = next((list(outcome.values) for outcome in outcomes if outcome.values), None)
    if keys is None:
        raise InputError(f"Every point failed. The first: {outcomes[0].error}")
    keys = [key for measure in dict(keys) for key in keys if key[0] == measure]
    rows = [
        (
            *(name, experiment.trials, *(point[axis] for axis in measures.swept), *key),
            *(outcome.values.get(key, np.nan), outcome.method, _note(outcome)),
        )
        for (name, experiment), row in zip(designs, found, strict=True)
        for point, outcome in zip(points, row, strict=True)
        for key in keys
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS[:2], *measures.swept, *COLUMNS[2:]])
    methods = pd.Series([outcome.method for outcome in outcomes if outcome.values]).value_counts()
    draws = min(outcome.draws for outcome in outcomes if outcome.values)
    fixed = {name: value for name, value in points[0].items() if name not in measures.swept}
    spans = [
        f"{name} {table[name].min():.4g} to {table[name].max():.4g}" for name in measures.swept
    ]
    null = measures.hypothesis.null if measures.hypothesis else {}
    remarks = {
        "Truth": [", ".join(filter(None, [*spans, listed(fixed)]))],
        "Null": [f"{listed(null)}, tested at level {measures.significance_level:g}"] * bool(null),
        "Width": [f"of the central {measures.confidence_level * 100:g}% of the estimates"],
        "Method": [
            ", ".join(f"{name} in {counted(count, 'cell')}" for name, count in methods.items())
            + f"; at least {draws:,.0f} effective draws each"
        ],
        "Trust": estimates.trust(_flags(outcomes), len(outcomes)),
    }
    return Sweep(table, measures.swept, remarks)


def first_failure(found: Sequence[Sequence[Outcome]]) -> str | None:
    return next((_note(one) for row in found for one in row if one.error is not None), None)


def warn_of_failures(found: Sequence[Sequence[Outcome]]) -> None:
    if note := first_failure(found):
        warnings.warn(f"Some points are NaN. The first {note}", CogsureWarning, stacklevel=4)


def select(table: pd.DataFrame, measure: str, parameter: str | None) -> pd.DataFrame:
    require_choice("measure", measure, list(table.measure.unique()))
    rows = table[table.measure == measure]
    if parameter is None:
        return rows
    require_choice("parameter", parameter, list(rows.parameter.unique()))
    return rows[rows.parameter == parameter]


def rounded(summary: pd.DataFrame) -> pd.DataFrame:
    """Rows by measure and parameter, to about their Monte Carlo error."""
    sd = summary.abs().max(axis=1).xs("sd", level="measure").groupby("parameter").min()
    rows = summary.index.to_frame().itertuples()
    places = [decimals(sd[r.parameter]) + 1 if r.measure in _SCALED else 3 for r in rows]
    scale = 10.0 ** np.array(places)[:, None]
    return (summary * scale).round() / scale


def _note(outcome: Outcome) -> str:
    if outcome.error is not None:
        return f"failed: {shareable(outcome.error)}"
    return "; ".join(flag.name for flag in outcome.flags)


def _flags(outcomes: Sequence[Outcome]) -> Flags:
    """By name, since a failure's advice may hold the point's own values."""
    raised = [
        one.flags if one.error is None else [Flag("failed", shareable(one.error))]
        for one in outcomes
    ]
    first = {flag.name: flag for flags in reversed(raised) for flag in flags}
    return {
        flag: np.array([any(own.name == name for own in flags) for flags in raised])
        for name, flag in first.items()
    }
