"""`Experiment`: a model with a design, as every plan sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from typing_extensions import Self

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values, generator
from cogsure.core.errors import InputError
from cogsure.core.scales import Scale
from cogsure.distribution import Distribution, Quantity
from cogsure.engines.estimates import Estimates, Settings

#: Log-likelihoods this close are equal.
TIED = 1e-4
# A piece of work is of a fixed size, so that results do not depend on the workers.
_PIECE_TRIALS = 250_000

Found = TypeVar("Found")


class Recovered(NamedTuple):
    """(N, P) arrays, NaN for people who could not be fitted."""

    estimates: Array
    #: 1 where the interval holds the true value, and else 0.
    covered: Array

    @classmethod
    def joined(cls, parts: Sequence["Recovered"]) -> "Recovered":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Rivals:
    #: Sets of parameters that can move with no change in fit, each with the sign of its move, or
    #: with zeros if there is more than one such direction.
    flat: tuple[dict[str, int], ...] = ()
    #: Separate optima, best first, each with its expected loss in log-likelihood.
    optima: tuple[tuple[dict[str, float], float], ...] = ()


class Experiment(ABC):
    #: Those that `sampling` takes, "auto" first.
    methods: ClassVar[tuple[str, ...]]
    #: The fewest for which `repeated` gives an estimate.
    fewest_repetitions: ClassVar[int]

    @property
    @abstractmethod
    def parameters(self) -> tuple[Quantity, ...]: ...

    @property
    @abstractmethod
    def trials(self) -> int:
        """The number of trials in one run."""

    @property
    @abstractmethod
    def stimuli(self) -> Mapping[str, Array]:
        """Columns with a row a distinct stimulus, `trials` among them; none if trials are alike."""

    @abstractmethod
    def truth(self, at: Mapping[str, Values]) -> dict[str, Values]:
        """Every parameter, from the free ones."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        """Columns of (*cells, trials), from parameters of (*cells, 1) or (*cells, trials)."""

    @abstractmethod
    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        """The response columns of `size` blind guesses."""

    @abstractmethod
    def fit(self, columns: Mapping[str, Array], settings: Settings) -> Estimates:
        """Fit simulated columns just as a user's data would be."""

    @abstractmethod
    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Simulated columns as a user's file would hold them, each (*cells, rows)."""

    @abstractmethod
    def sampling(
        self,
        at: Mapping[str, float],
        method: str,
        n_resamples: int | None,
        rng: Seed,
        workers: int,
        tails: bool = False,
    ) -> Distribution:
        """The distribution of the estimates over repeats of the experiment.

        `tails` says that its far tails will be relied on.
        """

    @abstractmethod
    def nearest(
        self, estimate: Mapping[str, Values], null: Mapping[str, float]
    ) -> dict[str, Values]:
        """Every free parameter: the null's, and for the others the values most likely to have
        given each estimate."""

    @abstractmethod
    def rivals(self, at: Mapping[str, float]) -> Rivals:
        """Other parameter values that predict the same data as `at`, or nearly."""

    @abstractmethod
    def likelihoods(
        self, at: Mapping[str, float], size: int, rng: np.random.Generator
    ) -> Callable[[Mapping[str, Array], slice], Array]:
        """Simulates `size` runs. From (nodes,) free parameters to some runs' log-likelihoods,
        (runs, nodes), up to a constant a run."""

    @abstractmethod
    def repeated(self, repetitions: int) -> Self:
        """So many of the smallest whole run that has this design's proportions."""

    @abstractmethod
    def resampled(self, rng: np.random.Generator) -> Self:
        """As many trials, their stimuli drawn with replacement from this design's."""

    @property
    def people_at_once(self) -> int:
        """The most that make a piece of work."""
        return 250

    @property
    def fits_at_once(self) -> int:
        """The most data sets that make a piece of work, if each gets its intervals."""
        return 1250

    @parallel.one_blas_thread()
    def each_run(
        self,
        work: Callable[[Mapping[str, Array], Mapping[str, Array], np.random.Generator], Found],
        people: Mapping[str, Array],
        rng: Seed,
        workers: int,
    ) -> list[Found]:
        """Simulate (N,) people in successive runs. `work` takes a run's columns, its true values
        and its generator."""

        def simulated(job: tuple[slice, np.random.Generator]) -> Found:
            at = {name: values[job[0]] for name, values in people.items()}
            columns = self.simulate(job[1], {name: own[:, None] for name, own in at.items()})
            return work(columns, at, job[1])

        size = int(np.clip(_PIECE_TRIALS // self.trials, 1, self.people_at_once))
        spans = parallel.spans(len(next(iter(people.values()))), size)
        jobs = list(zip(spans, generator(rng, 0).spawn(len(spans)), strict=True))
        return parallel.distribute(simulated, jobs, workers)

    def recovered(
        self, columns: Mapping[str, Array], at: Mapping[str, Array], rng: Seed, level: float
    ) -> Recovered:
        """What `fit` would make of the columns of N people, whose true values are `at`."""
        found = self.fit(columns, Settings(rng=rng, workers=1, confidence_level=level)).distribution
        truth, intervals, parts = self.truth(at), found.interval(level), []
        for q in self.parameters:
            estimate, (lower, upper) = found.estimate[q.name], intervals[q.name]
            true = q.wrap(truth[q.name], estimate)
            held = np.where(np.isnan(lower + upper), np.nan, (lower <= true) & (true <= upper))
            parts.append((q.wrap(estimate, truth[q.name]), held))
        return Recovered(*np.array(parts, float).transpose(1, 2, 0))

    def divergences(self, at: Mapping[str, float], nodes: Mapping[str, Array]) -> Array:
        """(2, nodes): KL(at‖node) and KL(node‖at). The nodes need not give every parameter."""
        raise InputError("This model has no likelihood of stimuli here, and so no KL surface.")

    def information(self, at: Mapping[str, Array], scales: Sequence[Scale]) -> Array:
        """For a likelihood: (N, P, P), about the parameters on these scales, at (N,) values."""
        raise NotImplementedError

    def neighbourhoods(self, points: Sequence[Mapping[str, float]], most: int) -> list[Array]:
        """The points' indices, in groups of up to `most` that are best worked on together."""
        return np.array_split(np.arange(len(points)), -(-len(points) // min(most, 16)))

    def shared(
        self,
        points: Sequence[Mapping[str, float]],
        method: str,
        n_resamples: int | None,
        rng: Seed,
        workers: int,
    ) -> Iterator[tuple[int, Distribution]]:
        """By index, the `sampling` of those points that gain from being made together."""
        return iter(())
