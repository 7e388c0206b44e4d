"""The `Experiment` of an EZ model: a number of trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from cogsure.arrays import Array
from cogsure.distribution import Distribution, Quantity
from cogsure.engines import bootstrap as engine
from cogsure.inference.experiment import Fitted, Settings
from cogsure.models.ez import EZModel, Named
from cogsure.models.trials import Trials

# Enough stratified draws for a bias and a variance.
_MOMENT_DRAWS = 250


def fit_summaries(model: EZModel, summaries: Named, settings: Settings) -> Fitted:
    distribution: Distribution = engine.bootstrap(
        model,
        summaries,
        method=settings.method,
        n_resamples=settings.n_resamples,
        rng=settings.rng,
        workers=settings.workers,
    )
    like = model.complete(summaries)
    sampling = partial(
        engine.sampling, model, like, n_resamples=_MOMENT_DRAWS, workers=settings.workers
    )
    n = np.broadcast_to(np.nan_to_num(like["n"]), distribution.shape)
    return Fitted(distribution, n, None if settings.method == "published" else sampling)


@dataclass(frozen=True)
class EZExperiment:
    model: EZModel
    trials: int

    @property
    def parameters(self) -> tuple[Quantity, ...]:
        return self.model.parameters

    def truth(self, at: Named) -> dict[str, Array]:
        if len(self.model.free) == len(self.parameters):
            return dict(at)
        # So many trials that no correction for empty counts applies.
        expected = self.model.expect({"n": np.float64(1e15)}, at)
        return self.model.estimate(self.model.complete(expected)) | dict(at)

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        return self.model.simulate(rng, self.trials, at)

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return self.model.guess(rng, size)

    def fit(self, columns: Mapping[str, Array], settings: Settings) -> Fitted:
        kept, _ = settings.screening.apply(Trials.stacked(columns), self.model.layouts[0])
        return fit_summaries(self.model, self.model.summarize(kept), settings)
