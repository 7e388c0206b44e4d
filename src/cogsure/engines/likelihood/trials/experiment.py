"""The `Experiment` of a model that sees each trial: the design's rows, run in their order."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import ORDER, binary_guesses
from cogsure.core.trials import Trials
from cogsure.engines.estimates import Estimates, Settings
from cogsure.engines.likelihood.experiment import LikelihoodExperiment
from cogsure.engines.likelihood.fit import fit_groups
from cogsure.engines.likelihood.trials.groups import group_trials
from cogsure.engines.likelihood.trials.likelihood import TrialLikelihood


@dataclass(frozen=True)
class TrialExperiment(LikelihoodExperiment):
    likelihood: TrialLikelihood

    methods: ClassVar[tuple[str, ...]] = ("auto", "fisher", "refit")

    def bound(self) -> tuple[TrialLikelihood, Array]:
        return self.likelihood, self.likelihood.pack_design(self._shown, np.ones((1, self.trials)))

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        likelihood, n = self.bound()
        points = likelihood.space.points(at)
        found = likelihood.simulate(rng, points.reshape(-1, *points.shape[-2:]), n, 1)
        return {name: own.reshape(*points.shape[:-2], -1) for name, own in found.items()}

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return binary_guesses(self.likelihood.model.outcomes, rng, size)

    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        shape = next(iter(columns.values())).shape
        known = {ORDER: np.arange(1, self.trials + 1)} if self.likelihood.model.ordered else {}
        known |= self._shown
        return {name: np.broadcast_to(values, shape) for name, values in known.items()} | {
            **columns
        }

    def fit(self, columns: Mapping[str, Array], settings: Settings) -> Estimates:
        rows = Trials.stacked(self.tabulate(columns))
        return fit_groups(group_trials(self.likelihood, rows), settings)

    @property
    def _shown(self) -> dict[str, Array]:
        return {name: values[self.design.shown] for name, values in self.design.stimuli.items()}
