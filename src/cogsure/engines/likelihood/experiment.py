"""The `Experiment` of a likelihood model: stimuli, and how often each is shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from cogsure.core.arrays import Array, Seed, Values
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Quantity
from cogsure.engines.experiment import Fitted, Settings
from cogsure.engines.likelihood import sampling
from cogsure.engines.likelihood.fit import fit_observations
from cogsure.engines.likelihood.rivals import Rivals, find_rivals
from cogsure.engines.likelihood.search import Nodes
from cogsure.engines.likelihood.surface import Surface
from cogsure.engines.solver import climb
from cogsure.models.base.observations import Observations

MAX_PREDICTIONS = 200_000_000


@dataclass(frozen=True)
class LikelihoodExperiment:
    surface: Surface
    #: For each row of the design, its stimulus and its number of trials.
    rows: Array
    repeats: Array

    methods: ClassVar[tuple[str, ...]] = sampling.METHODS
    fewest_repetitions: ClassVar[int] = 1

    @property
    def parameters(self) -> tuple[Quantity, ...]:
        return self.surface.model.parameters

    @property
    def trials(self) -> int:
        return int(self.repeats.sum())

    @property
    def counts(self) -> Array:
        """The trials of each distinct stimulus."""
        return np.bincount(self.rows, self.repeats)

    @property
    def stimuli(self) -> Mapping[str, Array]:
        return {**self.surface.stimuli, "trials": self.counts}

    def truth(self, at: Mapping[str, Values]) -> dict[str, Values]:
        return dict(at)

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        points = self.surface.space.points(at)
        if points.size // points.shape[-1] * self.surface.units > MAX_PREDICTIONS:
            raise InputError(
                f"That takes over {MAX_PREDICTIONS:,} predictions at once; ask for fewer."
            )
        shown = np.broadcast_to(self._shown, (*points.shape[:-2], self.trials))
        return {
            "response": self.surface.family.respond(
                rng, self.surface.require_defined(points), shown
            )
        }

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        responses = self.surface.model.responses
        if responses.kind == "number" or responses.trees:
            raise InputError(
                f"{self.surface.model.name} has no blind guess; leave out contaminants."
            )
        return {"response": rng.integers(len(responses.categories) or 2, size=size)}

    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        responses, response = self.surface.model.responses, columns["response"]
        if responses.trees:
            return {
                name: (response == index).sum(-1, keepdims=True)
                for index, name in enumerate(responses.categories)
            }
        shown = {
            name: np.broadcast_to(values[self._shown], response.shape)
            for name, values in self.surface.stimuli.items()
        }
        named = np.array(responses.categories)[response] if responses.categories else response
        return shown | {"response": named}

    def fit(self, columns: Mapping[str, Array], settings: Settings) -> Fitted:
        response = columns["response"]
        cell, trial = np.divmod(np.arange(response.size), self.trials)
        # Stimuli with no trials are listed too, so that every cell has the whole design.
        cells, unseen = np.arange(response.size // self.trials), np.flatnonzero(self.counts == 0)
        data = Observations(
            self.surface.stimuli,
            np.append(cell, cells.repeat(len(unseen))),
            np.append(self._shown[trial], np.tile(unseen, len(cells))),
            np.append(response, np.full(len(cells) * len(unseen), np.nan)),
            np.ones(response.size + len(cells) * len(unseen)),
        )
        return fit_observations(
            self.surface.model, data, response.shape[:-1], settings, self.surface
        )

    def sampling(
        self,
        at: Mapping[str, float],
        method: str,
        n_resamples: int | None,
        rng: Seed,
        workers: int,
        tails: bool = False,
    ) -> Distribution:
        return sampling.sampling_distribution(
            self.surface, self.counts, at, method, n_resamples, rng, workers, tails
        )

    def nearest(
        self, estimate: Mapping[str, Values], null: Mapping[str, float]
    ) -> dict[str, Values]:
        # The density of an estimate falls with its KL divergence from the truth, and that is least
        # at the null's best fit to the responses that the estimate predicts.
        surface, space = self.surface, self.surface.space
        start = space.points({**estimate, **null})
        points = np.atleast_2d(start)
        if len(null) < len(space.names):
            n = np.broadcast_to(surface.family.exposure(self.counts), (len(points), surface.units))
            y = surface.expect(np.atleast_2d(space.points(estimate)), n)
            held = np.broadcast_to([name in null for name in space.names], points.shape)
            points = climb(surface, y, n, points, 1e-5, held).points
        found = space.named(points.reshape(start.shape))
        return found | {name: np.full(start.shape[:-1], value) for name, value in null.items()}

    def rivals(self, at: Mapping[str, float]) -> Rivals:
        surface, trials = self.surface.pruned(self.counts)
        return find_rivals(surface, surface.family.exposure(trials), surface.space.points(at))

    def likelihoods(
        self, at: Mapping[str, float], size: int, rng: np.random.Generator
    ) -> Callable[[Mapping[str, Array], slice], Array]:
        surface, trials = self.surface.pruned(self.counts)
        n = np.broadcast_to(surface.family.exposure(trials), (size, surface.units))
        y = surface.family.sample(rng, surface.require_defined(surface.space.points(at)[None]), n)

        def loglik(nodes: Mapping[str, Array], rows: slice) -> Array:
            points = surface.space.points(nodes)
            parts = (Nodes.at(surface, points[block]) for block in surface.blocks(len(points)))
            return np.hstack([part.loglik(y[rows], n[:1]) for part in parts])

        return loglik

    def repeated(self, repetitions: int) -> "LikelihoodExperiment":
        return replace(
            self, repeats=self.repeats / np.gcd.reduce(self.repeats.astype(int)) * repetitions
        )

    def resampled(self, rng: np.random.Generator) -> "LikelihoodExperiment":
        counts = rng.multinomial(self.trials, self.counts / self.trials)
        return replace(self, rows=np.arange(len(counts)), repeats=counts.astype(float))

    @cached_property
    def _shown(self) -> Array:
        return self.rows.repeat(self.repeats.astype(int))
