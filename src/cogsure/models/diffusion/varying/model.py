"""A model that is given by a `Process`."""

from collections.abc import Collection, Mapping

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.base.timed import ByKind, Responses, TimedModel
from cogsure.models.diffusion.varying.process import Process

#: What solving for the density numerically multiplies a model's `effort` by.
SOLVING = 4


class VaryingModel(TimedModel):
    process: Process

    @property
    def effort(self) -> int:
        return SOLVING * super().effort

    def log_density(
        self, trials: Responses, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array]]:
        return self.process.log_density(trials, at, wanted)

    def survival(self, time: Array, at: ByKind) -> Array:
        return self.process.survival(time, at)[0]

    def survival_slopes(
        self, time: Array, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array]]:
        return self.process.survival(time, at, wanted)

    def decide(self, rng: np.random.Generator, kind: Array, at: ByKind) -> tuple[Array, Array]:
        return self.process.decide(rng, kind, at)
