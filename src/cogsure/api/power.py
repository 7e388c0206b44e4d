"""`power` and `trials_needed`: the chance of showing an effect, and the size that it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cogsure.analysis.planning import power as analysis
from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.api.inputs import deadline_words, read_experiment, read_hypothesis, read_point
from cogsure.api.sampling_distribution import read_grid
from cogsure.core import parallel
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.engines.experiment import Experiment
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SETTINGS = 100_000
_ROUNDING = {"power": "se", "se": "se"}


@dataclass(frozen=True, eq=False, repr=False)
class Power(Printable):
    #: The chance of rejecting the null in the design as given, and its Monte Carlo error.
    power: float
    se: float
    #: The null nearest the true parameters.
    null: dict[str, float]
    #: Power, se and method: a row for each resampled design or point of `over`, or else one row.
    table: pd.DataFrame
    _title: str
    _remarks: Mapping[str, Sequence[str]]

    def plot(self) -> "Figure":
        """A histogram over resampled designs, or power against the parameters in `over`."""
        from cogsure.results.figures.power import power_plot

        return power_plot(self.table, self.power, self._title)

    def printout(self) -> Printout:
        grids = [frame_grid(self.table, errors=_ROUNDING)] if len(self.table) > 1 else []
        return Printout(self._title, grids, self._remarks)


def power(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    *,
    null: Mapping[str, float],
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    resample: int | None = None,
    over: Mapping[str, Sequence[float]] | None = None,
    deadline: float | None = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Power:
    """The chance that `test` rejects the null when `at` is true.

    Parameters
    ----------
    null, parameters, alternative
        As for `test`.
    resample
        Also give the power of so many designs, their trials drawn from this one's with replacement.
    over
        Also give the power over a grid of true values. A parameter that is not tested changes in
        the null too.
    design, at, deadline, method, columns, n_resamples, rng, workers
        As for `sampling_distribution`.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"drift": 0.5, "boundary": 1.2, "ndt": 0.3}
    >>> round(cs.power(cs.DDM(), 150, null={"drift": 0}, at=at).power, 1) >= 0.9
    True
    """
    experiment, truth = read_experiment(model, design, columns, deadline), read_point(model, at)
    hypothesis = read_hypothesis(model, null, parameters, alternative)
    sampler = analysis.Sampler(method, n_resamples, rng, workers)
    if resample is not None and over is not None:
        raise InputError("Give resample or over, not both.")
    if resample is not None and not (isinstance(resample, int) and 0 < resample <= MAX_SETTINGS):
        raise InputError(
            f"resample is {resample!r}; give a number of designs up to {MAX_SETTINGS:,}."
        )
    settings = pd.DataFrame(read_grid(model, over, MAX_SETTINGS) if over is not None else {})

    def at_point(job: tuple[dict[str, float], analysis.Sampler]) -> analysis.Rejection:
        point, own = job
        moved = {
            name: point[name] for name in point.keys() & hypothesis.null - hypothesis.signs.keys()
        }
        tested = replace(hypothesis, null=hypothesis.null | moved)
        return analysis.power(
            experiment, tested, own.truth(experiment, truth | point), significance_level, own
        )

    whole = at_point(({}, sampler))
    with progress("Designs" if resample else "Points"):
        if resample:
            found = analysis.resampled_power(
                experiment, hypothesis, truth, significance_level, sampler, resample
            )
            settings = pd.DataFrame({"design": range(1, resample + 1)})
        elif over:
            jobs = list(zip(settings.to_dict("records"), sampler.split(len(settings)), strict=True))
            found = parallel.distribute(at_point, jobs, workers)
        else:
            found = [whole]
    rows = [
        {"power": each.power, "se": each.se, "method": ", ".join(each.methods)} for each in found
    ]
    table = pd.concat([settings, pd.DataFrame(rows)], axis=1)
    spread = table.power.agg(["min", "median", "mean", "max"]).items()
    remarks = {
        "Truth": [_listed(truth)],
        "Null": [_described(hypothesis, whole.null)],
        "Region": [hypothesis.region],
        "Range": [", ".join(f"{name} {value:.2f}" for name, value in spread)] * (len(table) > 1),
        "Method": [", ".join(whole.methods)],
        "Trust": estimates.trust(
            {flag: True for each in (whole, *found) for flag in each.flags}, 1
        ),
    }
    title = (
        f"Power {whole.power:.3f} (Monte Carlo error {whole.se:.3f}) at level "
        f"{significance_level:g}, {experiment.trials:,} trials{deadline_words(deadline)}"
    )
    return Power(whole.power, whole.se, whole.null, table, title, remarks)


@dataclass(frozen=True, eq=False, repr=False)
class TrialsNeeded(Printable):
    #: The trials in all, and how many times that is the design's smallest whole run: one trial for
    #: an EZ model, otherwise the stimuli in the proportions given.
    trials: int
    repetitions: int
    #: The sizes tried, and the power or widths of each.
    table: pd.DataFrame
    _goals: dict[str, float]

    def plot(self) -> "Figure":
        from cogsure.results.figures.power import size_plot

        return size_plot(self.table, self._goals, self.trials)

    def printout(self) -> Printout:
        runs = f" ({self.repetitions:,} runs of the design)" * (self.repetitions != self.trials)
        title = f"{self.trials:,} trials{runs} reach {_listed(self._goals)}"
        return Printout(title, [frame_grid(self.table, "Sizes tried")], {})


def trials_needed(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    *,
    null: Mapping[str, float] | None = None,
    power: float = 0.8,
    width: Mapping[str, float] | None = None,
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    confidence_level: float = 0.95,
    deadline: float | None = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> TrialsNeeded:
    """The fewest trials that give this `power` against `null`, these `width`s, or both.

    The design is repeated whole; for an EZ model it is only where the search starts. `width` gives,
    by parameter, the widest acceptable central interval of its estimates at `confidence_level`.
    Other options are those of `power`.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"d_prime": 1, "criterion": 0}
    >>> 380 < cs.trials_needed(cs.SDT(), 100, at, width={"d_prime": 0.5}).trials < 470
    True
    """
    experiment, truth = read_experiment(model, design, columns, deadline), read_point(model, at)
    sampler = analysis.Sampler(method, n_resamples, rng, workers)
    hypothesis = None if null is None else read_hypothesis(model, null, parameters, alternative)
    goals = {"power": power} if hypothesis else {}
    for name, value in (width or {}).items():
        require_choice("A parameter in width", name, [q.name for q in model.parameters])
        goals[f"{name} width"] = value
    if (
        not goals
        or not all(value > 0 for value in goals.values())
        or not significance_level < power < 1
    ):
        raise InputError(
            "Give a goal: a null, with a power between the significance level and 1, or a positive "
            "width for some parameter."
        )
    rows = {}

    @cache
    def reached(repetitions: int) -> float:
        sized: Experiment = experiment.repeated(repetitions)
        distribution = (sampler.truth if hypothesis else sampler)(sized, truth)
        row = rows[repetitions] = {"trials": float(sized.trials)}
        shares = []
        if hypothesis:
            row["power"] = analysis.power(
                sized, hypothesis, distribution, significance_level, sampler
            ).power
            scores = ndtri(np.clip([row["power"], power], 1e-4, 1 - 1e-9)) - ndtri(
                significance_level / 2
            )
            shares.append(scores[0] / scores[1])
        for name, (lower, upper) in distribution.interval(confidence_level).items():
            if (label := f"{name} width") in goals:
                row[label] = upper - lower
                shares.append(goals[label] / max(upper - lower, 1e-300))
        return min(shares)

    run = experiment.repeated(1).trials
    least = experiment.fewest_repetitions
    found = analysis.least_size(
        reached, experiment.trials // run, least, analysis.MAX_TRIALS // run
    )
    if found is None:
        raise InputError(
            f"{analysis.MAX_TRIALS:,} trials do not reach {_listed(goals)}. Check that the truth "
            "differs from the null in the stated direction, and that the design identifies it."
        )
    table = pd.DataFrame([rows[size] for size in sorted(rows)]).astype({"trials": int})
    return TrialsNeeded(found * run, found, table, goals)


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())


def _described(hypothesis: Hypothesis, nearest: Mapping[str, float]) -> str:
    searched = {name: value for name, value in nearest.items() if name not in hypothesis.null}
    rest = f"; the others are searched for each estimate, around {_listed(searched)}"
    return _listed(hypothesis.null) + rest * bool(searched)
