"""A likelihood model during an experiment: the posterior so far, and the next best stimulus."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from cogsure.core.arrays import Array, generator
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag, Flags, weighted
from cogsure.engines.likelihood.surface import unidentified
from cogsure.engines.likelihood.tracking import gain as stimuli_gain
from cogsure.engines.likelihood.tracking.candidates import Candidates
from cogsure.engines.likelihood.tracking.cloud import ROUGH, Batch, Cloud
from cogsure.engines.space import Space
from cogsure.engines.tracker import NOT_YET
from cogsure.models.base.likelihood import LikelihoodModel

_METHOD = "live posterior"
# Draws behind the choice of a stimulus.
_DRAWS = 640

_TIMEOUTS = Flag("timeouts", "Trials without a response are counted, and left out of the estimate.")
_ROUGH = Flag("few effective draws", "This interval is rough. Go on, or use fit on the trials.")


class LikelihoodTracker:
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

    def __init__(
        self,
        model: LikelihoodModel,
        candidates: Any,
        *,
        parameters: str | Sequence[str] | None = None,
        seed: int = 0,
    ) -> None:
        self.model, self._seed = model, seed
        self._candidates = Candidates(model, candidates)
        self._surface = self._candidates.surface
        self._aims = self._positions(model.free if parameters is None else parameters)
        rng = generator(seed)
        self._grid = Batch.grid(self._surface, rng)
        if not len(self._grid.mean):
            raise InputError(f"{model.name} predicts NaN throughout its bounds; check them.")
        self._order = rng.permutation(self._candidates.rows)
        self._reset()

    def fresh(self) -> Self:
        """A tracker with no trials that shares this one's tables."""
        other = copy(self)
        other._reset()
        return other

    def add(self, trial: Mapping[str, Any]) -> None:
        """`stimulus` is a row of the candidates. A `response` of None or NaN is a timeout."""
        if not {"stimulus", "response"} <= trial.keys():
            raise InputError(
                f"A trial of {self.model.name} needs stimulus and response, as in "
                f"add(stimulus=3, response=1); this one has {', '.join(trial) or 'neither'}."
            )
        stimulus = self._candidates.stimulus(trial["stimulus"])
        response = self._candidates.response(stimulus, trial["response"])
        self.trials += 1
        if np.isnan(response):
            self.timeouts += 1
            return
        self._cloud.add(*self._candidates.counts(stimulus, response))
        self._proper = self._proper or (self._enough and self._unbounded_are_identified())
        if self._proper:
            self._cloud.follow()

    def distribution(self) -> Distribution:
        """The posterior. Its estimate is the mean, on the scale where the prior is flat."""
        model, cloud, space = self.model, self._cloud, self._surface.space
        ready = self._proper and self._enough
        flags: Flags = {
            NOT_YET: not ready,
            _TIMEOUTS: self.timeouts > 0,
            _ROUGH: ready and cloud.effective < ROUGH,
        }
        if not ready:
            return Distribution(
                model.parameters,
                dict.fromkeys(model.free, np.nan),
                lambda _: np.full((len(model.free), 2), np.nan),
                2,
                _METHOD,
                check=lambda: flags,
            )
        kept = cloud.weights > 1e-8
        points, weights = cloud.points[kept], cloud.weights[kept] / cloud.weights[kept].sum()
        return Distribution.from_draws(
            space.named(points),
            weights=weights,
            parameters=model.parameters,
            estimate=space.named(weights @ points),
            method=_METHOD,
            check=lambda: {**flags, **_near_bounds(space, points, weights)},
            conventions=f"{model.name}: {model.description}",
        )

    def information(self, parameters: str | Sequence[str] | None = None) -> Array:
        """What a trial of each row of the candidates is expected to tell, in nats."""
        aims = self._aims if parameters is None else self._positions(parameters)
        # Seeded anew, so that asking changes nothing and a log of the trials replays exactly.
        rng = np.random.default_rng([self._seed, self.trials])
        points, mean, uncertainty = self._cloud.forecasts(_DRAWS, rng)
        if len(aims) == points.shape[1]:
            gain = stimuli_gain.about_all(self._surface.family, mean, uncertainty)
        else:
            gain = stimuli_gain.about_some(self._surface.family, mean, uncertainty, points[:, aims])
        return gain[self._candidates.stimuli]

    def next_stimulus(self, parameters: str | Sequence[str] | None = None) -> int:
        """The row of the candidates expected to tell most about these parameters."""
        best = self.information(parameters).argmax()
        # With no posterior to go by, take the stimuli in a random order.
        return int(best if self._proper else self._order[self.trials % len(self._order)])

    def _reset(self) -> None:
        self.trials = self.timeouts = 0
        self._cloud = Cloud(self._surface, self._grid, generator(self._seed))
        bounded = bool(self._surface.space.bounded.all())
        self._proper = bounded or self.model.responses.kind != "number"

    @property
    def _enough(self) -> bool:
        return self.trials - self.timeouts >= len(self.model.free) + 2

    def _unbounded_are_identified(self) -> bool:
        information = self._surface.information(self._grid.nodes.points[:1], self._cloud.n)[0]
        unbounded = ~self._surface.space.bounded
        return not unidentified(information[np.ix_(unbounded, unbounded)]).any()

    def _positions(self, parameters: str | Sequence[str]) -> list[int]:
        names, free = [parameters] if isinstance(parameters, str) else parameters, self.model.free
        if not len(names) or not set(names) <= set(free):
            raise InputError(f"parameters is {parameters!r:.60}; name some of {', '.join(free)}.")
        return [index for index, name in enumerate(free) if name in names]


def _near_bounds(space: Space, points: Array, weights: Array) -> Flags:
    mean, sd = weights @ points, weighted.sd(points.T, weights)
    near = np.minimum(mean - space.lower, space.upper - mean) < 2 * sd
    advice = "The limit of its range is not ruled out, though the interval stops short of it."
    return {Flag(f"{name} near a bound", advice): near[i] for i, name in enumerate(space.names)}
