"""The Wiener diffusion model with an unbiased start, fitted by its likelihood.

It has no contaminants, no variable ndt and no deadline, so on real data the fastest trial pins its
ndt. That is why it has no public name: `DDM` is the safer estimate of the same three parameters.
"""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.labels import Quantity
from cogsure.models.base.trials import ByTrial, TrialModel
from cogsure.models.diffusion.ddm import DDM


class Wiener(TrialModel):
    name = "Wiener"
    conventions = "unit noise; boundary is the separation; the start is midway"
    quantities = (
        Quantity("drift", "mean rate of evidence", "1/s", -10, 10),
        Quantity("boundary", "separation of the bounds", lower=0.05, upper=10),
        Quantity("ndt", "non-decision time", "s", 0, 1),
    )
    outcomes = DDM().layouts[0].columns

    def log_density(self, trials: ByTrial, parameters: ByTrial) -> Array:
        drift, boundary = parameters["drift"], parameters["boundary"]
        time = trials["rt"] - parameters["ndt"]
        u = time / (boundary * boundary)
        # The series for small and for large times have one form, in a q that is at most exp(−2π).
        q = np.exp(-np.minimum(np.maximum(1 / u, 4 * np.pi**2 * u), 100))
        small = -1.5 * np.log(u) - 1 / (8 * u) - np.log(8 * np.pi) / 2
        lead = np.where(u < 1 / (2 * np.pi), small, np.log(np.pi) - np.pi**2 / 2 * u)
        tilt = drift * (boundary * (trials["correct"] - 0.5) - drift * time / 2)
        density = lead + np.log1p(q * (5 * q * q - 3)) + tilt - 2 * np.log(boundary)
        return np.where(time > 0, density, -np.inf)

    def simulate(
        self, rng: np.random.Generator, size: tuple[int, ...], task: ByTrial, parameters: ByTrial
    ) -> dict[str, Array]:
        boundary = np.broadcast_to(parameters["boundary"], size)
        return DDM().simulate(rng, size[-1], {**parameters, "boundary": boundary})

    def ceilings(self, trials: ByTrial) -> dict[str, Array]:
        return {"ndt": trials["rt"].min(-1)}
