"""The estimator of continuous reports, and their experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, cast

import numpy as np
from typing_extensions import Self

from cogsure.analysis.checks import replicas, swaps
from cogsure.analysis.checks.forecasts import Request
from cogsure.analysis.checks.measures import Measures
from cogsure.core.arrays import Array, generator
from cogsure.core.columns import Column
from cogsure.core.dataset import Dataset, Design
from cogsure.core.notes import Compared, Note
from cogsure.engines.estimates import Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood.joint.sharing import Sharing
from cogsure.engines.likelihood.trials.experiment import TrialExperiment
from cogsure.engines.likelihood.trials.groups import complete
from cogsure.engines.likelihood.trials.likelihood import COUNTED, TrialLikelihood
from cogsure.engines.screening import Screening
from cogsure.engines.tracker import Tracker
from cogsure.estimators.estimator import Cells
from cogsure.estimators.trials import TrialCells, TrialEstimator
from cogsure.models.base.trials import ByTrial
from cogsure.models.memory.mixture import NON_TARGET, SET_SIZE, Mixture

# A live log's columns are set before its first trial. These allow a set size of 16.
_LIVE_NON_TARGETS = 15


class MixtureCells(TrialCells):
    model: Mixture
    compared = Compared.ANGLES

    def _measures(self, request: Request) -> Measures:
        measures = Measures([Column("error", "angle", period=self.model.period)])
        return measures if request.level else measures.binned({"error": np.zeros(self.n.sum())})

    def _planned(self, design: Design) -> TrialLikelihood:
        planned = MixtureEstimator(self.model).experiment(design, None, fitted=False)
        return cast(TrialExperiment, planned).bound()[0]

    def _shown(self, likelihood: TrialLikelihood, n: Array, design: Design | None) -> ByTrial:
        inputs, others = likelihood.inputs(n), cast(Mixture, likelihood.own).non_targets
        sizes = np.ones(likelihood.designs[COUNTED][n[:, 0]].shape)
        return {SET_SIZE: sizes + sum(np.isfinite(inputs[k]) for k in others)} if others else {}

    def _outcomes(self, likelihood: TrialLikelihood, trials: ByTrial, n: Array) -> dict[str, Array]:
        every = {**likelihood.inputs(n), **trials}
        return {"error": cast(Mixture, likelihood.own).errors(every)[0]}

    def _checks(self, copies: Sequence[replicas.Replica]) -> list[Note]:
        model = self.model

        def errors(trials: Mapping[str, Array]) -> dict[str, Array]:
            return {"error": model.errors(trials)[0].ravel()}

        pairs = [replicas.Replica(errors(real), errors({**real, **copy})) for real, copy in copies]
        column = Column("error", "angle", period=model.period)
        return [replicas.angles(pairs, column, modelled=True), *swaps.compare(model, copies)]


class MixtureExperiment(TrialExperiment):
    """If the design gives only set sizes, each display's angles are uniform and independent."""

    @property
    def _model(self) -> Mixture:
        return cast(Mixture, self.likelihood.own)

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        model, shape = self._model, np.broadcast_shapes(*(own.shape for own in at.values()))
        if "target" in self.design.stimuli:
            return super().simulate(rng, at)
        size = prod(shape[:-1]), self.trials
        flat = {name: np.broadcast_to(own, shape).reshape(size[0], -1) for name, own in at.items()}
        flat |= {name: np.array(value) for name, value in model.fixed.items()}
        displays = self._displays(rng, size[0])
        found = displays | model.simulate(rng, size, displays, flat)
        return {name: own.reshape(*shape[:-1], -1) for name, own in found.items()}

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return {"response": self._model.turn * rng.uniform(-0.5, 0.5, size)}

    @cached_property
    def _inputs(self) -> dict[str, Array]:
        if "target" in self.design.stimuli:
            return self._shown
        return {name: own[0] for name, own in self._displays(generator(0), 1).items()}

    def _displays(self, rng: np.random.Generator, runs: int) -> dict[str, Array]:
        model, sizes = self._model, self._shown.get(SET_SIZE, np.ones(1))
        angles = model.turn * rng.uniform(-0.5, 0.5, (len(model.inputs), runs, self.trials))
        return {
            column.name: np.where(place < sizes, angles[place], np.nan)
            for place, column in enumerate(model.inputs)
        }


@dataclass(frozen=True)
class MixtureEstimator(TrialEstimator):
    model: Mixture
    cells = MixtureCells

    def adapted(self, data: Dataset) -> Self:
        model = super().adapted(data).model
        return replace(self, model=model if model.non_targets else model.without_swaps())

    def fit(self, data: Dataset, settings: Settings, sharing: Sharing | None = None) -> Cells:
        cells = super().fit(data, settings, sharing)
        if "swap" in self.model.free and not cells.joint:
            rows = complete(self.model, data.rows)
            shown = rows.where(np.isfinite([rows[n] for n in self.model.non_targets]).sum(0) > 0)
            # With no non-targets every value fits alike, and is flagged so. None was reported.
            cast(Array, cells.estimates.distribution.estimate["swap"])[shown.counts == 0] *= 0
        return cells

    def experiment(self, design: Design, deadline: float | None, fitted: bool) -> Experiment:
        columns = list(design.stimuli)
        if "target" not in columns:
            columns = _display(int(np.max(design.stimuli.get(SET_SIZE, 1))) - 1)
        return MixtureExperiment(TrialLikelihood(self.model.having(columns)), design)

    def tracker(
        self, candidates: Any, parameters: Sequence[str] | None, screening: Screening, seed: int
    ) -> Tracker:
        model = self.model.having(_display(_LIVE_NON_TARGETS))
        return TrialEstimator(model).tracker(candidates, parameters, screening, seed)


def _display(non_targets: int) -> list[str]:
    return ["target", *(f"{NON_TARGET}_{place + 1}" for place in range(non_targets))]
