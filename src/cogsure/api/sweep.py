"""`sweep`: how estimates behave over a grid of true parameters, designs and trial counts."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning import sweep as analysis
from cogsure.analysis.planning.power import MAX_TRIALS, Sampler
from cogsure.api.inputs import read_experiment, read_hypothesis, read_point
from cogsure.api.sampling_distribution import read_grid
from cogsure.core.arrays import Seed
from cogsure.core.errors import CogsureWarning, InputError, require_choice
from cogsure.core.model import Model
from cogsure.distribution import Flags
from cogsure.distribution.core import tails
from cogsure.engines.estimates import read_resamples
from cogsure.engines.experiment import Experiment
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout, counted, decimals
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CELLS = 100_000
# A larger grid is printed as its least, median and greatest values.
_POINTS_SHOWN = 5
_SCALED = ("bias", "sd", "rmse", "width")
_COLUMNS = ("design", "trials", "measure", "parameter", "value", "method", "notes")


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
        measure = measure or next(m for m in ("power", *analysis.DEPENDENCE, "sd") if m in measures)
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


def sweep(
    model: Model,
    design: Any,
    at: Mapping[str, float] | None = None,
    over: Mapping[str, Sequence[float]] | None = None,
    *,
    trials: Sequence[float] | None = None,
    dependence: str = "spearman",
    confidence_level: float = 0.95,
    null: Mapping[str, float] | None = None,
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Sweep:
    """Bias, spread, dependence and power at every combination of true values, designs and sizes.

    The measures are bias, sd, rmse, width (of the central `confidence_level` of the estimates),
    on_bounds (the share of estimates on a bound), the `dependence` of each pair and, with a `null`,
    power and power_se. A point that fails has NaN and a note.

    Parameters
    ----------
    design
        One design, a list of them, or a dict of them by name.
    at, over
        The true parameters that stay put, and the values of those that vary.
    trials
        Sizes to scale each design to, as trials in all.
    dependence
        "spearman", "kendall" or "schweizer_wolff".
    null, parameters, alternative, significance_level
        As for `power`.
    method, columns, n_resamples, rng, workers
        As for `sampling_distribution`.

    Examples
    --------
    >>> import cogsure as cs
    >>> s = cs.sweep(cs.SDT(), [100, 400], at={"criterion": 0}, over={"d_prime": [0.5, 1]})
    >>> s.table.query("measure == 'sd' and parameter == 'd_prime'").value.round(1).tolist()
    [0.3, 0.3, 0.1, 0.1]
    """
    designs = [
        (name, sized)
        for name, experiment in read_designs(model, design, columns).items()
        for sized in ([experiment] if trials is None else _resized(experiment, trials))
    ]
    points, swept = read_points(model, at, over, MAX_CELLS // len(designs))
    hypothesis = None if null is None else read_hypothesis(model, null, parameters, alternative)
    if hypothesis is None and parameters is not None:
        raise InputError("parameters names what to test; give a null too.")
    measures = analysis.Measures(
        confidence_level, dependence, hypothesis, significance_level, swept
    )
    sampler = Sampler(method, n_resamples, rng, workers)
    check_options(designs[0][1], measures, sampler)
    with progress("Points"):
        found = analysis.sweep([each for _, each in designs], points, measures, sampler)
    result = tabulate(designs, points, measures, found)
    warn_of_failures(result)
    return result


def read_designs(
    model: Model, design: Any, columns: Mapping[str, str] | None
) -> dict[str, Experiment]:
    if isinstance(design, list | tuple | range) or (
        isinstance(design, np.ndarray) and design.dtype.kind in "iu"
    ):
        plain = all(isinstance(each, str | os.PathLike | int | np.integer) for each in design)
        named = {str(each if plain else at): each for at, each in enumerate(design, 1)}
    elif isinstance(design, Mapping) and not _is_one_design(model, design):
        named = {str(name): each for name, each in design.items()}
    else:
        return {"1": read_experiment(model, design, columns)}
    if not named:
        raise InputError("There are no designs; give at least one.")
    experiments = {}
    for name, each in named.items():
        try:
            experiments[name] = read_experiment(model, each, columns)
        except InputError as error:
            raise InputError(f"Design {name}: {error}") from None
    return experiments


def read_points(
    model: Model,
    at: Mapping[str, float] | None,
    over: Mapping[str, Sequence[float]] | None,
    limit: int,
) -> tuple[list[dict[str, float]], tuple[str, ...]]:
    """Every point of the grid, in order, and the parameters that vary."""
    if not over:
        return [read_point(model, at or {})], ()
    if not isinstance(over, Mapping):
        raise InputError("over must be a dict of values by parameter, such as {'c': [0.5, 1, 2]}.")
    grid = pd.DataFrame(read_grid(model, over, limit)).drop_duplicates().sort_values(list(over))
    for name in over:
        if name in (*_COLUMNS, "first", "second", "difference"):
            raise InputError(f"The table has its own column {name!r}; rename that parameter.")
        if grid[name].isna().any():
            raise InputError(f"The values of {name} in `over` include NaN; give numbers.")
    nodes = grid.to_dict("records")
    truth = read_point(model, {**(at or {}), **nodes[0]})
    return [truth | node for node in nodes], tuple(over)


def check_options(experiment: Experiment, measures: analysis.Measures, sampler: Sampler) -> None:
    """Refuse at once what would otherwise fail at every point."""
    require_choice("method", sampler.method, experiment.methods)
    require_choice("dependence", measures.dependence, analysis.DEPENDENCE)
    tails(measures.confidence_level)
    if sampler.n_resamples is not None:
        read_resamples(sampler.n_resamples)
    if not 0 < (level := measures.significance_level) < 1:
        raise InputError(f"significance_level is {level!r}; give a value such as 0.05.")


def tabulate(
    designs: Sequence[tuple[str, Experiment]],
    points: Sequence[Mapping[str, float]],
    measures: analysis.Measures,
    found: Sequence[Sequence[analysis.Outcome]],
) -> Sweep:
    outcomes = [outcome for row in found for outcome in row]
    keys = next((list(outcome.values) for outcome in outcomes if outcome.values), None)
    if keys is None:
        raise InputError(f"Every point failed. The first: {outcomes[0].flags[0].advice}")
    keys = [key for measure in dict(keys) for key in keys if key[0] == measure]
    rows = [
        (
            *(name, experiment.trials, *(point[axis] for axis in measures.swept), *key),
            *(outcome.values.get(key, np.nan), outcome.method),
            "; ".join(
                f"failed: {f.advice}" if f.name == "failed" else f.name for f in outcome.flags
            ),
        )
        for (name, experiment), row in zip(designs, found, strict=True)
        for point, outcome in zip(points, row, strict=True)
        for key in keys
    ]
    table = pd.DataFrame(rows, columns=[*_COLUMNS[:2], *measures.swept, *_COLUMNS[2:]])
    methods = pd.Series([outcome.method for outcome in outcomes if outcome.values]).value_counts()
    draws = min(outcome.draws for outcome in outcomes if outcome.values)
    fixed = [
        f"{name} {value:.4g}" for name, value in points[0].items() if name not in measures.swept
    ]
    spans = [
        f"{name} {table[name].min():.4g} to {table[name].max():.4g}" for name in measures.swept
    ]
    null = measures.hypothesis.null if measures.hypothesis else {}
    tested = ", ".join(f"{name} {value:.4g}" for name, value in null.items())
    remarks = {
        "Truth": [", ".join(spans + fixed)],
        "Null": [f"{tested}, tested at level {measures.significance_level:g}"] * bool(null),
        "Width": [f"of the central {measures.confidence_level * 100:g}% of the estimates"],
        "Method": [
            ", ".join(f"{name} in {counted(count, 'cell')}" for name, count in methods.items())
            + f"; at least {draws:,.0f} effective draws each"
        ],
        "Trust": estimates.trust(_flags(outcomes), len(outcomes)),
    }
    return Sweep(table, measures.swept, remarks)


def warn_of_failures(result: Sweep) -> None:
    if (failed := result.table.method == "").any():
        message = f"Some points are NaN. The first {result.table.notes[failed].iloc[0]}"
        warnings.warn(message, CogsureWarning, stacklevel=3)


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


def _is_one_design(model: Model, design: Mapping[Any, Any]) -> bool:
    """Whether the dict holds columns, or trials by tree, rather than designs by name."""
    trees = model.layouts[0].columns[0].trees
    return any(
        isinstance(each, list | tuple | range) or getattr(each, "ndim", 0) == 1 or name in trees
        for name, each in design.items()
    )


def _resized(experiment: Experiment, trials: Sequence[float]) -> list[Experiment]:
    run, sizes = experiment.repeated(1).trials, np.unique(trials)
    least = run * experiment.fewest_repetitions
    if (
        sizes.dtype.kind not in "iuf"
        or not sizes.size
        or not ((least <= sizes) & (sizes <= MAX_TRIALS)).all()
        or (sizes % run).any()
    ):
        kind = f"multiples of {run:,} (one run of the design)" if run > 1 else "whole numbers"
        raise InputError(
            f"trials is {trials!r:.60}; give trials in all, as {kind} from {least:,} to "
            f"{MAX_TRIALS:,}."
        )
    return [experiment.repeated(int(size) // run) for size in sizes]


def _flags(outcomes: Sequence[analysis.Outcome]) -> Flags:
    """By name, since a failure's advice may hold the point's own values."""
    first = {flag.name: flag for outcome in reversed(outcomes) for flag in outcome.flags}
    return {
        flag: np.array([any(own.name == name for own in outcome.flags) for outcome in outcomes])
        for name, flag in first.items()
    }
