"""`calibrate`: simulate a study many times, fit it, and see how the intervals did."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.effects.regression import regress, true_weights
from cogsure.analysis.planning import calibration
from cogsure.api.inputs import deadline_words, read_cells, read_experiment
from cogsure.core.arrays import Array, Seed
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.distribution import Distribution
from cogsure.engines.estimates import N_RESAMPLES, Estimates, Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.screening import Screening
from cogsure.engines.simulation import read_trial_count
from cogsure.io.columns.formulas import Formulas, build_designs
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASURES = ("coverage", "bias", "rmse", "width")
_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Printable):
    """How a model's intervals did over simulated replications."""

    #: A row a parameter (or term) and setting: truth; coverage, bias, rmse and width, each with
    #: its Monte Carlo error; and the share of replications that `failed` to give an interval.
    table: pd.DataFrame
    #: A row a setting: how often all its intervals held at once.
    joint: pd.DataFrame
    confidence_level: float
    title: str

    def plot(self) -> "Figure":
        from cogsure.results.figures.coverage import coverage_plot

        labels = list(self.table.loc[:, :"truth"])[:-1]
        labels = ["parameter", *(name for name in labels if name != "parameter")]
        return coverage_plot(self.table, labels, self.confidence_level, self.title)

    def printout(self) -> Printout:
        hidden = [f"{name}_se" for name in _MEASURES[1:]] + ["failed"] * (
            not self.table.failed.any()
        )
        gap = self.table.coverage - self.confidence_level
        margin = _TOLERANCE + 2 * self.table.coverage_se
        low, high = (gap < -margin).sum(), (gap > margin).sum()
        verdict = [f"{low} of {len(gap)} intervals cover too seldom: do not rely on them."] * int(
            low > 0
        )
        verdict += [f"{high} of {len(gap)} are wider than they need be."] * int(high > 0)
        rounding = dict.fromkeys(("coverage", "coverage_se"), "coverage_se")
        return Printout(
            self.title,
            [
                frame_grid(self.table.drop(columns=hidden), errors=rounding),
                frame_grid(
                    self.joint, "All intervals at once (lower by nature, and not judged)", rounding
                ),
            ],
            {
                "Trust": verdict
                or [
                    f"None is clearly over 2 points from its level. These simulations measure "
                    f"coverage to about {200 * self.table.coverage_se.max():.1f} points."
                ]
            },
        )


def calibrate(
    model: Model,
    design: Any,
    at: Mapping[str, Any],
    *,
    deadline: float | None = None,
    columns: Mapping[str, str] | None = None,
    formula: Formulas = None,
    matrices: Any = None,
    contaminants: float = 0.0,
    contaminant_rt: tuple[float, float] = (0.1, 3.0),
    variability: Mapping[str, float] | None = None,
    screen: bool = True,
    method: str = "calibrated",
    confidence_level: float = 0.95,
    n_replicates: int = 2000,
    n_resamples: int = N_RESAMPLES,
    rng: Seed = None,
    workers: int = -1,
) -> Calibration:
    """Coverage, bias, RMSE and width of `fit`'s results, on simulated trials.

    Parameters
    ----------
    design
        As for `simulate`, or a list of designs to compare.
    at
        The true parameters, as for `simulate`. Several cells are fitted together, as one study.
    deadline
        The time allowed for a response, in seconds. Slower trials are kept as time-outs.
    formula, matrices
        Judge the effects of these, as `fit`'s `formula` and `design`, in place of the cells. The
        true effects are the least-squares ones of the true parameters.
    contaminants, contaminant_rt
        The share of trials to replace by blind guesses, and the range of their uniform RTs (s).
    variability
        By parameter, the SD of normal variation from trial to trial, cut off at its bounds.
    n_replicates
        The number of simulated studies. 2,000 measure coverage to about half a point.
    screen, method, confidence_level, n_resamples, rng, workers
        As for `fit`.

    Examples
    --------
    >>> import cogsure as cs
    >>> result = cs.calibrate(cs.DDM(), 100, at={"drift": 0.5, "boundary": 1, "ndt": 0.2})
    >>> bool(result.table.coverage.between(0.93, 0.97).all())
    True
    """
    parameters, keys = read_cells(model, at)
    designs = build_designs([q.name for q in model.parameters], keys, formula, matrices)
    departures = calibration.Departures(contaminants, contaminant_rt, variability or {})
    settings = Settings(method, n_resamples, None, 1, Screening(screen), confidence_level)
    tables, joints = [], []
    for each in design if isinstance(design, list | tuple | range | np.ndarray) else [design]:
        experiment = read_experiment(model, each, columns, deadline)
        read_trial_count(experiment.trials, len(keys))

        def fit(
            rng: np.random.Generator, cells: dict[str, Array], run: Experiment = experiment
        ) -> Estimates:
            return run.fit(departures.simulate(run, rng, cells), settings)

        with progress("Replications"):
            table, joint = judge(
                experiment,
                fit,
                parameters,
                keys,
                designs,
                n_replicates=n_replicates,
                confidence_level=confidence_level,
                rng=rng,
                workers=workers,
            )
        tables.append(table)
        joints.append(joint)
    if not tables:
        raise InputError("design is empty; give a number of trials, or a list of them.")
    title = (
        f"{model.name}: {100 * confidence_level:g}% intervals ({method}) in {n_replicates:,} "
        f"simulated studies{deadline_words(deadline)}"
    )
    table, joint = (pd.concat(parts, ignore_index=True) for parts in (tables, joints))
    return Calibration(table, joint, confidence_level, title)


def judge(
    experiment: Experiment,
    fit: Callable[[np.random.Generator, dict[str, Array]], Estimates],
    parameters: Mapping[str, Array],
    keys: pd.DataFrame,
    designs: Mapping[str, ModelMatrix],
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The two tables of a `Calibration`. `fit` makes and fits (replications, cells) data sets."""
    whole = experiment.truth(parameters)
    truth: dict[str, Any] = {
        q.name: np.broadcast_to(whole[q.name], len(keys)) for q in experiment.parameters
    }
    rows: dict[str, Sequence[str]] = {"parameter": list(truth)}
    if designs:
        weights = true_weights(experiment.parameters, designs, truth)
        rows = dict(zip(("parameter", "term"), zip(*weights, strict=True), strict=True))
        truth = {f"{name}: {term}": value for (name, term), value in weights.items()}

    def replicate(rng: np.random.Generator, count: int) -> Distribution:
        fitted = fit(
            rng, {name: np.tile(values, (count, 1)) for name, values in parameters.items()}
        )
        return regress(fitted, designs).effects if designs else fitted.distribution

    found = calibration.calibrate(replicate, truth, experiment.trials * len(keys), **options)
    settings = (pd.DataFrame(index=[0]) if designs else keys).assign(n=experiment.trials)
    table = settings.merge(pd.DataFrame(rows), how="cross")
    table = table.assign(**{name: values.T.ravel() for name, values in found.measures.items()})
    return table, settings.assign(coverage=found.joint[0], coverage_se=found.joint[1])
