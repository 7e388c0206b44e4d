"""A likelihood model during an experiment: the posterior so far, and the next best stimulus."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array, generator
from cogsure.core.columns import STIMULUS, Column
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag, Flags, weighted
from cogsure.engines.likelihood.identification import unidentified
from cogsure.engines.likelihood.posterior import posterior
from cogsure.engines.likelihood.tables.candidates import Candidates
from cogsure.engines.likelihood.tables.cloud import Cloud, Points
from cogsure.engines.likelihood.tables.noise import MISSTATED
from cogsure.engines.likelihood.tables.outcomes import Outcomes
from cogsure.engines.tracker import Tracker
from cogsure.models.base.table import TableModel

# Draws behind the choice of a stimulus.
_DRAWS = 640

_TIMEOUTS = Flag("timeouts", "Trials without a response are counted, and left out of the estimate.")


class TableTracker(Tracker):
    """The posterior of one condition's parameters, with a prior that is flat within the bounds
    (in the logarithm, for a rate or a scale whose bounds span a factor of 100 or more).

    `candidates` has a row for each stimulus that may be shown. `parameters` are those that
    `next_stimulus` aims at, by default all. The same trials and `seed` give the same numbers.
    """

    #: Every trial added, and those of them that had no response.
    trials: int
    timeouts: int
    #: Whether there is a posterior. A flat prior with no bounds gives none until data come.
    _proper: bool
    #: How many models share the time that a trial allows. It takes effect in `fresh` trackers.
    sharing = 1

    def __init__(
        self,
        model: TableModel,
        candidates: Any,
        *,
        parameters: str | Sequence[str] | None = None,
        seed: int = 0,
    ) -> None:
        self.model, self._seed = model, seed
        self._candidates = Candidates(model, candidates)
        self._table = self._candidates.table
        self.candidates = self._candidates.given
        self.outcomes = Outcomes(self._table, self._candidates.stimuli, len(self._candidates.rows))
        rows = tuple(map(str, range(len(self._candidates.stimuli))))
        self.columns = Column(STIMULUS, "category", levels=rows), model.response
        self._aims = self._positions(model.free if parameters is None else parameters)
        rng = generator(seed)
        self._grid = Points.grid(self._table, rng)
        if not len(self._grid.mean):
            raise InputError(f"{model.name} predicts NaN throughout its bounds; check them.")
        self._order = rng.permutation(self._candidates.rows)
        self._reset()

    def fresh(self) -> Self:
        """A tracker with no trials that shares this one's tables."""
        other = copy(self)
        other._reset()
        return other

    def add(self, trial: Mapping[str, float]) -> None:
        """The stimulus is a row of the candidates. A trial that lacks a value is a timeout."""
        row, response = trial[STIMULUS], trial["response"]
        missed = np.isnan(row + response)
        counts = (
            () if missed else self._candidates.counts(self._candidates.stimuli[int(row)], response)
        )
        self.trials += 1
        if missed:
            self.timeouts += 1
            return
        self._cloud.add(*counts)
        self._proper = self._proper or (self._enough and self._unbounded_are_identified())
        if self._proper:
            self._cloud.follow()

    def distribution(self) -> Distribution:
        """The posterior. Its estimate is the mean, on the scale where the prior is flat."""
        cloud, noise, timeouts = self._cloud, self.model.given_noise, self.timeouts > 0
        y, n = cloud.y[None], cloud.n[None]

        def more(centre: Array | None) -> Flags:
            if centre is None or not noise:
                return {_TIMEOUTS: timeouts}
            residuals = self._table.residuals(centre[None], y, n)
            return {_TIMEOUTS: timeouts, MISSTATED: residuals.contradict(noise)[0]}

        ready = self._proper and self._enough
        return posterior(self._table, cloud.points, cloud.weights, ready, more)

    def information(self, parameters: str | Sequence[str] | None = None) -> Array:
        """What a trial of each row of the candidates is expected to tell, in nats."""
        aims = self._aims if parameters is None else self._positions(parameters)
        points, mean, uncertainty = self._draws("points", "mean", "uncertainty")
        explained = None if len(aims) == points.shape[1] else _explained(mean, points[:, aims])
        return self._table.family.gain(mean, uncertainty, explained)[self._candidates.stimuli]

    def next_stimulus(self, parameters: str | Sequence[str] | None = None) -> int:
        best = self.information(parameters).argmax()
        # With no posterior to go by, take the stimuli in a random order.
        return int(best if self._proper else self._order[self.trials % len(self._order)])

    @property
    def evidence(self) -> float:
        return self._cloud.evidence

    def forecast(self) -> Array:
        """The next response to each row of the candidates, averaged over the posterior."""
        if not self.outcomes.continuous:
            return self.outcomes.arranged(self._draws("mean")[0].mean(0).astype(float))
        mean, noise = self._draws("mean", "uncertainty")
        return self.outcomes.arranged(mean.mean(0), mean.var(0) + noise.mean())

    def _draws(self, *parts: str) -> list[Array]:
        # Seeded anew, so that asking changes nothing and a log of the trials replays exactly.
        rng = np.random.default_rng([self._seed, self.trials])
        return self._cloud.forecasts(_DRAWS, rng, *parts)

    def _reset(self) -> None:
        self.trials = self.timeouts = 0
        self._cloud = Cloud(self._table, self._grid, generator(self._seed), self.sharing)
        bounded = bool(self._table.space.bounded.all())
        self._proper = bounded or not self._table.family.continuous

    @property
    def _enough(self) -> bool:
        return self.trials - self.timeouts >= len(self.model.free) + 2

    def _unbounded_are_identified(self) -> bool:
        information = self._table.information(self._grid.points[:1], self._cloud.n[None])[0]
        unbounded = ~self._table.space.bounded
        return not unidentified(information[np.ix_(unbounded, unbounded)]).any()

    def _positions(self, parameters: str | Sequence[str]) -> list[int]:
        names, free = [parameters] if isinstance(parameters, str) else parameters, self.model.free
        if not len(names) or not set(names) <= set(free):
            raise InputError(f"parameters is {parameters!r:.60}; name some of {', '.join(free)}.")
        return [index for index, name in enumerate(free) if name in names]


def _explained(mean: Array, draws: Array) -> Array:
    """The variance of each forecast that moves with the parameters whose (N, K) `draws` these are.

    A stimulus that merely reveals the other parameters then earns next to nothing.
    """
    # Waves in the ranks follow the step that a forecast takes across a wide posterior.
    angles = np.pi * weighted.mid_ranks(draws.T, None)
    terms = np.vstack([draws.T, *(np.cos(waves * angles) for waves in (1, 2, 3))]).T
    basis = np.linalg.qr(terms - terms.mean(0))[0].T.astype(mean.dtype, order="C")
    # Not a matrix product, whose threads can take longer to wake than a frame lasts.
    return np.square(np.einsum("kn,nu->ku", basis, mean - mean.mean(0))).sum(0) / len(draws)
