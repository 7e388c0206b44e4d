"""How estimates behave at each of many true values, under one design or several."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from typing import TypeVar

import numpy as np

from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.analysis.planning.power import Sampler, check_level, power
from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError, require_choice
from cogsure.distribution import Distribution, Flag
from cogsure.distribution.core import tails
from cogsure.engines.estimates import read_resamples
from cogsure.engines.experiment import Experiment

Result = TypeVar("Result")

#: By its name in a sweep's table, the measure that `Distribution.dependence` takes.
DEPENDENCE = {"spearman": "spearman", "kendall": "kendall", "schweizer_wolff": "schweizer-wolff"}
# The points of one job. It is fixed, so that results do not depend on the workers.
_JOB_POINTS, _JOB_POINTS_WITH_POWER = 100, 16
_FAILURES = (InputError, ArithmeticError, np.linalg.LinAlgError)
_SOME_LOST = Flag("some experiments give no estimate", "The measures describe the others.")
Points = Sequence[Mapping[str, float]]


@dataclass(frozen=True)
class Outcome:
    """One design at one point."""

    #: By measure and parameter; a pair of parameters is "first:second". Empty if the point failed.
    values: dict[tuple[str, str], float]
    method: str
    flags: tuple[Flag, ...]
    #: The effective number of draws behind the values.
    draws: float = np.nan
    #: Why the point failed, if it did.
    error: str | None = None


_Measured = tuple[Outcome, Distribution | None]


@dataclass(frozen=True)
class Measures:
    """What to read from each sampling distribution."""

    confidence_level: float = 0.95
    dependence: str = "spearman"
    hypothesis: Hypothesis | None = None
    significance_level: float = 0.05
    #: The parameters that vary. Where the null fixes one without testing it, it follows the truth.
    swept: tuple[str, ...] = ()

    def __call__(self, experiment: Experiment, found: Distribution, nulls: Sampler) -> Outcome:
        bias, sd = found.bias(), found.sd()
        ends, piles = found.interval(self.confidence_level), found.mass_on_bounds()
        values: dict[tuple[str, str], float] = {}
        for name in found.names:
            values |= {
                ("bias", name): bias[name],
                ("sd", name): sd[name],
                ("rmse", name): np.hypot(bias[name], sd[name]),
                ("width", name): ends[name][1] - ends[name][0],
                ("on_bounds", name): sum(piles[name]),
            }
        matrix = found.dependence(DEPENDENCE[self.dependence])
        for (a, first), (b, second) in combinations(enumerate(found.names), 2):
            values[self.dependence, f"{first}:{second}"] = matrix[a, b]
        flags = (*found.flags, _SOME_LOST) if found.lost else tuple(found.flags)
        if self.hypothesis:
            hypothesis = self.hypothesis.following({n: found.estimate[n] for n in self.swept})
            tested = ":".join(hypothesis.signs)
            rejection = power(experiment, hypothesis, found, self.significance_level, nulls)
            values |= {("power", tested): rejection.power, ("power_se", tested): rejection.se}
            flags = tuple(dict.fromkeys(flags + rejection.flags))
        return Outcome(values, found.method, flags, found.effective_size)


def sweep(
    experiments: Sequence[Experiment], points: Points, measures: Measures, sampler: Sampler
) -> list[list[Outcome]]:
    """The outcome of each experiment at each point."""

    def work(together: Sequence[Experiment], near: Points, own: Sampler) -> list[Outcome]:
        return [outcome for outcome, _ in _outcomes(together[0], near, measures, own, keep=False)]

    return _in_jobs(work, [[each] for each in experiments], points, measures, sampler)


def compare(
    pair: Sequence[Experiment], points: Points, measures: Measures, sampler: Sampler
) -> list[tuple[Outcome, Outcome, dict[str, float]]]:
    """At each point: both outcomes, and by parameter the gap between the distribution functions."""

    def work(
        together: Sequence[Experiment], near: Points, own: Sampler
    ) -> list[tuple[Outcome, Outcome, dict[str, float]]]:
        first, second = (
            _outcomes(experiment, near, measures, each, keep=True)
            for experiment, each in zip(together, own.split(2), strict=True)
        )
        return [
            (a, b, _gaps(ours, theirs))
            for (a, ours), (b, theirs) in zip(first, second, strict=True)
        ]

    return _in_jobs(work, [pair], points, measures, sampler)[0]


def _in_jobs(
    work: Callable[[Sequence[Experiment], Points, Sampler], list[Result]],
    groups: Sequence[Sequence[Experiment]],
    points: Points,
    measures: Measures,
    sampler: Sampler,
) -> list[list[Result]]:
    """For each group of experiments, `work` on each set of points that are near under them all."""
    # Refuse at once what would otherwise fail at every point.
    require_choice("method", sampler.method, groups[0][0].methods)
    require_choice("dependence", measures.dependence, DEPENDENCE)
    tails(measures.confidence_level)
    if sampler.n_resamples is not None:
        read_resamples(sampler.n_resamples)
    check_level(measures.significance_level)

    most = _JOB_POINTS_WITH_POWER if measures.hypothesis else _JOB_POINTS
    jobs, places = [], []
    for row, together in enumerate(groups):
        sets: list[Array] = [np.arange(len(points))]
        for experiment in together:
            sets = [
                whole[part]
                for whole in sets
                for part in experiment.neighbourhoods([points[at] for at in whole], most)
            ]
        for indices, own in zip(sets, sampler.split(len(sets)), strict=True):
            jobs.append((together, [points[at] for at in indices], own))
            places += [(row, at) for at in indices]
    parts = [len(near) for _, near, _ in jobs]
    done = parallel.distribute(lambda job: work(*job), jobs, sampler.workers, parts)
    found = dict(zip(places, (result for results in done for result in results), strict=True))
    return [[found[row, at] for at in range(len(points))] for row in range(len(groups))]


def _outcomes(
    experiment: Experiment, points: Points, measures: Measures, sampler: Sampler, *, keep: bool
) -> list[_Measured]:
    nulls = _Remembering(sampler.method, sampler.n_resamples, sampler.rng, sampler.workers)

    def measured(index: int, made: Distribution | None = None) -> _Measured:
        try:
            own = made or sampler(experiment, points[index])
            return measures(experiment, own, nulls), own if keep else None
        except _FAILURES as error:
            return Outcome({}, "", (), error=str(error)), None

    found = {}
    # Whichever point spoils the shared work will fail again alone, and say why.
    with suppress(*_FAILURES):
        for index, made in experiment.shared(
            points, sampler.method, sampler.n_resamples, sampler.rng, sampler.workers
        ):
            found[index] = measured(index, made)
    left = [index for index in range(len(points)) if index not in found]
    found |= zip(left, sampler.each(measured, left), strict=True)
    return [found[index] for index in range(len(points))]


def _gaps(first: Distribution | None, second: Distribution | None) -> dict[str, float]:
    return first.distance(second) if first and second else {}


@dataclass(frozen=True)
class _Remembering(Sampler):
    """For one experiment. A point null is the same at every true value, so it is sampled once."""

    _last: dict[object, Distribution] = field(default_factory=dict)

    def __call__(
        self,
        experiment: Experiment,
        at: Mapping[str, float],
        stream: int = 0,
        *,
        tails: bool = False,
    ) -> Distribution:
        if (key := (*at.items(), stream, tails)) not in self._last:
            self._last.clear()
            self._last[key] = super().__call__(experiment, at, stream, tails=tails)
        return self._last[key]
