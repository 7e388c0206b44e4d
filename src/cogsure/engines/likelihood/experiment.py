"""What the `Experiment` of every likelihood model shares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from typing_extensions import Self

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values
from cogsure.core.columns import Column
from cogsure.core.dataset import Design
from cogsure.core.errors import require_choice
from cogsure.core.scales import Scale
from cogsure.distribution import Distribution, Quantity
from cogsure.engines.estimates import Estimates, Settings, read_resamples
from cogsure.engines.experiment import Experiment, Recovered, Rivals
from cogsure.engines.likelihood.fit import fit_groups
from cogsure.engines.likelihood.groups import Group, Grouped
from cogsure.engines.likelihood.likelihood import Likelihood, each
from cogsure.engines.likelihood.population.people import linked_slopes
from cogsure.engines.likelihood.rivals import find_rivals
from cogsure.engines.likelihood.sampling import Case
from cogsure.engines.likelihood.summits import Summits
from cogsure.engines.screening import Screening


@dataclass(frozen=True)
class LikelihoodExperiment(Experiment):
    likelihood: Likelihood
    design: Design

    fewest_repetitions: ClassVar[int] = 1

    @property
    def parameters(self) -> tuple[Quantity, ...]:
        return self.likelihood.model.parameters

    @property
    def trials(self) -> int:
        return self.design.trials

    @property
    def stimuli(self) -> Mapping[str, Array]:
        return {**self.design.stimuli, "trials": self.design.counts}

    def bound(self) -> tuple[Likelihood, Array]:
        """The likelihood of this design, and its n of one row."""
        raise NotImplementedError

    @property
    def outcomes(self) -> Sequence[Column]:
        """What the likelihood is of."""
        raise NotImplementedError

    def grouped(self, columns: Mapping[str, Array], screening: Screening) -> Grouped:
        """Simulated columns, arranged as a user's data would be."""
        raise NotImplementedError

    @property
    def people_at_once(self) -> int:
        return max(250 // self.likelihood.model.effort, 1)

    @property
    def fits_at_once(self) -> int:
        return max(self.people_at_once // 4, 1)

    def data_sets(
        self, columns: Mapping[str, Array], screening: Screening | None = None
    ) -> tuple[Sequence[Group], Array]:
        """Of (N, trials) columns, and the trials that each has left."""
        grouped = self.grouped(columns, screening or Screening())
        return grouped.groups, grouped.trials

    def fit(self, columns: Mapping[str, Array], settings: Settings) -> Estimates:
        return fit_groups(self.grouped(columns, settings.screening), settings)

    def summits(self, columns: Mapping[str, Array], screening: Screening | None = None) -> Summits:
        groups, trials = self.data_sets(columns, screening)
        return Summits.of(groups, self.likelihood.space.names, trials)

    def recovered(
        self, columns: Mapping[str, Array], at: Mapping[str, Array], rng: Seed, level: float
    ) -> Recovered:
        return self.summits(columns).recovered(at, level)

    def information(self, at: Mapping[str, Array], scales: Sequence[Scale]) -> Array:
        likelihood, n = self.bound()
        points = likelihood.space.points(at)
        likelihood.require_defined(points)
        slopes = linked_slopes(likelihood.space, scales, points)
        parts = [likelihood.information(points[s], n) for s in parallel.spans(len(points), 64)]
        return np.concatenate(parts) * slopes[:, None] * slopes[..., None]

    def case(self, at: Mapping[str, float]) -> Case:
        return Case(*self.bound(), at)

    def truth(self, at: Mapping[str, Values]) -> dict[str, Values]:
        return dict(at)

    @parallel.one_blas_thread()
    def sampling(
        self,
        at: Mapping[str, float],
        method: str,
        n_resamples: int | None,
        rng: Seed,
        workers: int,
        tails: bool = False,
    ) -> Distribution:
        require_choice("method", method, self.methods)
        if n_resamples is not None:
            read_resamples(n_resamples)
        return self.case(at).distribution(method, n_resamples, rng, workers, tails)

    def nearest(
        self, estimate: Mapping[str, Values], null: Mapping[str, float]
    ) -> dict[str, Values]:
        # The density of an estimate falls with its KL divergence from the truth, and that is least
        # at the null's best fit to the responses that the estimate predicts.
        space = self.likelihood.space
        start = space.points({**estimate, **null})
        points = np.atleast_2d(start)
        if len(null) < len(space.names):
            likelihood, n = self.bound()
            n = each(n, len(points))
            y = likelihood.expect(np.atleast_2d(space.points(estimate)), n)
            held = np.broadcast_to([name in null for name in space.names], points.shape)
            points = likelihood.climb(y, n, points, 1e-5, held).points
        found = space.named(points.reshape(start.shape))
        return found | {name: np.full(start.shape[:-1], value) for name, value in null.items()}

    def rivals(self, at: Mapping[str, float]) -> Rivals:
        return find_rivals(*self.bound(), self.likelihood.space.points(at))

    def likelihoods(
        self, at: Mapping[str, float], size: int, rng: np.random.Generator
    ) -> Callable[[Mapping[str, Array], slice], Array]:
        likelihood, n = self.bound()
        predicted = likelihood.require_defined(likelihood.space.points(at)[None])
        y = likelihood.sample(rng, predicted, each(n, size))

        def loglik(nodes: Mapping[str, Array], rows: slice) -> Array:
            points = likelihood.space.points(nodes)
            blocks = parallel.spans(len(points), max(1, 40_000 // n.size))
            return np.hstack([likelihood.nodes(points[own]).loglik(y[rows], n) for own in blocks])

        return loglik

    def repeated(self, repetitions: int) -> Self:
        repeats = self.design.repeats
        repeats = repeats / np.gcd.reduce(repeats.astype(int)) * repetitions
        return replace(self, design=replace(self.design, repeats=repeats))

    def resampled(self, rng: np.random.Generator) -> Self:
        counts = rng.multinomial(self.trials, self.design.counts / self.trials).astype(float)
        return replace(self, design=Design(self.design.stimuli, np.arange(len(counts)), counts))
