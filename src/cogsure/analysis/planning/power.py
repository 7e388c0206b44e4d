"""The chance that a test rejects, and the size of experiment that reaches a goal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import ceil
from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, generator
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag, weighted
from cogsure.engines.experiment import Experiment

MAX_TRIALS = 10_000_000
# A composite null is searched afresh for each estimate. Estimates whose searches end near each
# other share one null, in 2⁴ groups. Their errors average out, so each needs fewer draws.
_SPLITS, _GROUP_DRAWS, _PARTS = 4, 5000, 5
# With fewer of the null's draws in the rejection region, the level and the power are overstated.
_TAIL_DRAWS = 5
# The pieces in which the usual number of refits is made.
_PARTS = 8

Piece = TypeVar("Piece")
Found = TypeVar("Found")


@dataclass(frozen=True)
class Sampler:
    """How sampling distributions are made."""

    method: str = "auto"
    n_resamples: int | None = None
    rng: Seed = None
    workers: int = -1

    def __call__(
        self,
        experiment: Experiment,
        at: Mapping[str, float],
        stream: int = 0,
        *,
        tails: bool = False,
    ) -> Distribution:
        """`tails` is for a null. Each stream, of nulls and of truths, has its own errors."""
        rng = (
            self.rng
            if isinstance(self.rng, np.random.Generator)
            else generator(self.rng, 0).spawn(2 * stream + 1 + tails)[-1]
        )
        return experiment.sampling(at, self.method, self.n_resamples, rng, self.workers, tails)

    def truth(self, experiment: Experiment, at: Mapping[str, float]) -> Distribution:
        """For power: a composite null's region moves with the estimate, out into the tails."""
        return self(experiment, at, 2**_SPLITS, tails=True)

    def each(self, work: Callable[[Piece], Found], pieces: Sequence[Piece]) -> list[Found]:
        """`work` on pieces that each make a sampling distribution or a few."""
        return parallel.distribute(work, pieces, self.workers, [_PARTS] * len(pieces))

    def split(self, count: int) -> list["Sampler"]:
        """Independent samplers for so many jobs."""
        seeds = generator(self.rng, 0).integers(2**62, size=count).tolist()
        return [replace(self, rng=seed) for seed in seeds]


@dataclass(frozen=True)
class Rejection:
    power: float
    #: Its Monte Carlo error.
    se: float
    #: The null nearest the true parameters.
    null: dict[str, float]
    methods: tuple[str, ...]
    flags: tuple[Flag, ...]


def check_level(significance_level: float) -> None:
    if not 0 < significance_level < 1:
        raise InputError(
            f"significance_level is {significance_level!r}; give a value such as 0.05."
        )


def power(
    experiment: Experiment,
    hypothesis: Hypothesis,
    truth: Distribution,
    significance_level: float,
    sampler: Sampler,
) -> Rejection:
    """The share of `truth`, the experiment's sampling distribution, that the test rejects."""
    check_level(significance_level)
    estimates, weights = truth.draws, weighted.shares(truth.weights, truth.n_draws)
    nearest = experiment.nearest(truth.estimate, hypothesis.null)
    searched = [name for name in nearest if name not in hypothesis.null]
    groups, nulls = [np.arange(truth.n_draws)], [nearest]
    if searched:
        if sampler.n_resamples is None:
            sampler = replace(sampler, n_resamples=_GROUP_DRAWS)
        found = experiment.nearest(estimates, hypothesis.null)
        scores = np.array([found[name].argsort().argsort() for name in searched], float)
        for _ in range(_SPLITS):
            groups = [half for group in groups for half in _halves(scores, weights, group)]
        members = [_medoid(scores, weights, group) for group in groups]
        nulls = [{name: values[member] for name, values in found.items()} for member in members]

    rate = variance = 0.0
    methods, flags = [truth.method], list(truth.flags)
    # The first null is the very one that `test` makes, so that their errors agree.
    for stream, (group, point) in enumerate(zip(groups, nulls, strict=True)):
        null = sampler(
            experiment, {name: float(value) for name, value in point.items()}, stream, tails=True
        )
        if significance_level * null.n_draws < _TAIL_DRAWS:
            raise InputError(
                f"{null.n_draws:,} draws of the null cannot place a level of "
                f"{significance_level:g}. Raise the level, or n_resamples to "
                f"{_TAIL_DRAWS / significance_level:,.0f}."
            )
        own = {name: estimates[name][group] for name in hypothesis.signs}
        whole, *parts = (
            weights[group] @ (hypothesis.pvalues(each, own) <= significance_level)
            for each in (null, *_parts(null.marginal(*hypothesis.signs)))
        )
        rate += whole
        # The rejection region has an error of its own, which parts of the null's draws show.
        variance += np.var(parts, ddof=1) / _PARTS
        methods.append(null.method)
        flags += null.flags
    rate = float(np.clip(rate, 0, 1))
    variance += rate * (1 - rate) / truth.effective_size
    null_values = {name: float(value) for name, value in nearest.items()}
    distinct = tuple(dict.fromkeys(methods)), tuple(dict.fromkeys(flags))
    return Rejection(rate, float(variance**0.5), null_values, *distinct)


def _parts(whole: Distribution) -> list[Distribution]:
    draws = whole.draws
    return [
        Distribution.from_draws(
            {name: values[part] for name, values in draws.items()},
            weights=None if whole.weights is None else whole.weights[part],
            parameters=whole.parameters,
            estimate=whole.estimate,
        )
        for part in np.array_split(generator(0).permutation(whole.n_draws), _PARTS)
    ]


def _halves(scores: Array, weights: Array, group: Array) -> list[Array]:
    """Two groups of about equal mass, either side of the longest axis."""
    if len(group) < 20:
        return [group]
    own = scores[:, group]
    axis = np.linalg.eigh(np.atleast_2d(np.cov(own, aweights=weights[group])))[1][:, -1]
    order = group[(axis @ own).argsort(kind="stable")]
    mass = weights[order].cumsum()
    return np.split(order, [np.clip(mass.searchsorted(mass[-1] / 2), 1, len(order) - 1)])


def _medoid(scores: Array, weights: Array, group: Array) -> int:
    centre = np.average(scores[:, group], axis=1, weights=weights[group])
    return group[((scores[:, group].T - centre) ** 2).sum(1).argmin()]


@dataclass(frozen=True)
class PowerStudy:
    """A test of one experiment, and the true parameters under which it is run."""

    experiment: Experiment
    hypothesis: Hypothesis
    truth: dict[str, float]
    significance_level: float

    def at(self, moved: dict[str, float], sampler: Sampler) -> Rejection:
        """The power with these true values in place of its own."""
        estimates = sampler.truth(self.experiment, self.truth | moved)
        tested = self.hypothesis.following(moved)
        return power(self.experiment, tested, estimates, self.significance_level, sampler)

    def over(self, points: Sequence[dict[str, float]], sampler: Sampler) -> list[Rejection]:
        jobs = list(zip(points, sampler.split(len(points)), strict=True))
        return sampler.each(lambda job: self.at(*job), jobs)

    def resampled(self, designs: int, sampler: Sampler) -> list[Rejection]:
        """The power of so many designs, their trials drawn with replacement from this one's."""

        def work(own: Sampler) -> Rejection:
            drawn = self.experiment.resampled(generator(own.rng))
            estimates = own(drawn, self.truth)
            return power(drawn, self.hypothesis, estimates, self.significance_level, own)

        return sampler.each(work, sampler.split(designs))


@dataclass(frozen=True)
class Goals:
    """What an experiment should reach: a power against any hypothesis, and widths by parameter."""

    hypothesis: Hypothesis | None
    power: float
    significance_level: float
    widths: Mapping[str, float]
    confidence_level: float

    @property
    def by_measure(self) -> dict[str, float]:
        widths = {f"{name} width": width for name, width in self.widths.items()}
        return ({"power": self.power} if self.hypothesis else {}) | widths


def fewest_repetitions(
    experiment: Experiment, truth: Mapping[str, float], goals: Goals, sampler: Sampler
) -> tuple[int | None, list[dict[str, float]]]:
    """The whole runs that reach the goals, if any do; and each size tried, with its measures."""
    tried, level = {}, goals.significance_level

    @cache
    def reached(repetitions: int) -> float:
        sized = experiment.repeated(repetitions)
        estimates = (sampler.truth if goals.hypothesis else sampler)(sized, truth)
        row = tried[repetitions] = dict[str, float](trials=sized.trials)
        shares = []
        if goals.hypothesis:
            row["power"] = power(sized, goals.hypothesis, estimates, level, sampler).power
            scores = ndtri(np.clip([row["power"], goals.power], 1e-4, 1 - 1e-9)) - ndtri(level / 2)
            shares.append(scores[0] / scores[1])
        for name, (lower, upper) in estimates.interval(goals.confidence_level).items():
            if name in goals.widths:
                row[f"{name} width"] = upper - lower
                shares.append(goals.widths[name] / max(upper - lower, 1e-300))
        return min(shares)

    run, least = experiment.repeated(1).trials, experiment.fewest_repetitions
    found = least_size(reached, experiment.trials // run, least, MAX_TRIALS // run)
    return found, [tried[size] for size in sorted(tried)]


def least_size(progress: Callable[[int], float], start: int, least: int, most: int) -> int | None:
    """The least size from `least` to `most` at which `progress` reaches 1, or None.

    `progress` should grow about as the square root of the size, which guides the guesses.
    """
    low, high, size = least - 1, most + 1, int(np.clip(start, least, most))
    # Monte Carlo error makes the last hundredth meaningless.
    while high - low > max(1, 0.01 * high):
        reached = progress(size)
        low, high = (low, size) if reached >= 1 else (size, high)
        guess = ceil(size / np.clip(reached, 0.2, 5) ** 2)
        margin = 1 if high > most or low < least else max(1, (high - low) // 4)
        stride = max(1, size // 50)
        guess = min(guess, size - stride) if reached >= 1 else max(guess, size + stride)
        size = int(np.clip(guess, low + margin, high - margin))
    return high if high <= most else None
