"""The diffusion model with bounds that close in, as a simulator."""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.diffusion import choice_rt
from cogsure.models.diffusion.varying import collapsing


class CollapsingDDM(SimulatorModel):
    """The drift diffusion model with collapsing bounds and an unbiased start, for `learn`.

    After a decision time t the bounds are 2·boundary / (1 + exp(collapse·t)) apart. `collapse` is
    a rate a second: the separation has halved by 1.1/collapse seconds, and 0 gives `DDM`, whose
    `drift`, `boundary` and `ndt` these are.

    Parameters
    ----------
    bounds
        Ranges to learn in place of the defaults: drift -3.5 to 3.5, boundary 0.3 to 3, ndt 0.1 to
        0.6 and collapse 0 to 6.
    """

    def __init__(self, bounds: choice_rt.Bounds | None = None) -> None:
        bounds = choice_rt.ranges({"collapse": (0.0, 6.0)}, bounds)
        if bounds["collapse"][0] < 0:
            raise InputError(
                f"The bounds of collapse are {bounds['collapse']}; start at 0 or more."
            )
        super().__init__(
            _simulate,
            choice_rt.summarize,
            bounds,
            name="CollapsingDDM",
            conventions="DDM with noise 1, unbiased start, and bounds 2·boundary / "
            "(1 + exp(collapse·t)) apart",
            columns=choice_rt.COLUMNS,
        )


def _simulate(
    rng: np.random.Generator, n: int, drift: float, boundary: float, ndt: float, collapse: float
) -> dict[str, Array]:
    at = {"drift": drift, "boundary": boundary, "ndt": ndt, "ndt_range": 0, "collapse": collapse}
    by_kind = {name: np.full((1, 1), value) for name, value in at.items()}
    rt, correct = collapsing.decide(rng, np.zeros((1, n), int), by_kind)
    return {"rt": rt[0], "correct": correct[0].astype(np.int8)}
