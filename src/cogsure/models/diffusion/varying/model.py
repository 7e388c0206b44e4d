"""A model that is given by a `Process`."""

from collections.abc import Collection

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.base.timed import ByKind, Responses, TimedModel
from cogsure.models.diffusion.varying.process import Process


class VaryingModel(TimedModel):
    process: Process

    def log_density(
        self, trials: Responses, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, None]:
        return self.process.log_density(trials, at), None

    def survival(self, time: Array, at: ByKind) -> Array:
        return self.process.survival(time, at)

    def decide(self, rng: np.random.Generator, kind: Array, at: ByKind) -> tuple[Array, Array]:
        return self.process.decide(rng, kind, at)
