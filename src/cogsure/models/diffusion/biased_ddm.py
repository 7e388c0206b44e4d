"""The diffusion model with a free starting point, simulated by a walk on spheres.

From any point, the process leaves the widest interval centred on it as an unbiased diffusion does.
One end of that interval is a bound, and the other is twice as far from that bound. So the points
that a trial can visit are known beforehand, and only how many it visits is random.
"""

import numpy as np
from scipy.special import expit

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.diffusion import choice_rt
from cogsure.models.diffusion.ddm import DDM

# Each step doubles the position, which uses up one binary digit of the start.
_DOUBLINGS = 2.0 ** np.arange(64)
_UNBIASED = DDM()


class BiasedDDM(SimulatorModel):
    """The drift diffusion model with a starting point, for `learn`.

    `drift`, `boundary` and `ndt` are as in `DDM`. `start` is the share of the way from the lower
    bound to the upper one, so 0.5 is unbiased.

    The upper bound is the response for which `correct` is 1. A bias is toward a response, and
    cancels if that response is right on some trials and wrong on others. So fit each stimulus
    apart. To give `start` and `drift` one direction for both stimuli, read `correct` from a column
    that is 1 for one of the two responses.

    Parameters
    ----------
    bounds
        Ranges to learn in place of the defaults: drift -3.5 to 3.5, boundary 0.3 to 3, ndt 0.1 to
        0.6 and start 0.15 to 0.85.
    """

    def __init__(self, bounds: choice_rt.Bounds | None = None) -> None:
        bounds = choice_rt.ranges({"start": (0.15, 0.85)}, bounds)
        if not 0 < bounds["start"][0] < bounds["start"][1] < 1:
            raise InputError(
                f"The bounds of start are {bounds['start']}; keep them between 0 and 1."
            )
        super().__init__(
            _simulate,
            choice_rt.summarize,
            bounds,
            name="BiasedDDM",
            conventions="DDM with noise 1 and a start measured as a share of boundary, toward the "
            "response coded 1",
            columns=choice_rt.COLUMNS,
        )


def _simulate(
    rng: np.random.Generator, n: int, drift: float, boundary: float, ndt: float, start: float
) -> dict[str, Array]:
    position = start * _DOUBLINGS % 1
    upper = position >= 0.5
    widths = 2 * boundary * np.minimum(position, 1 - position)
    going_on = expit(np.where(upper, -drift, drift) * widths).cumprod()
    last = np.searchsorted(-going_on[:-1], -rng.random(n))
    # Which end a step reaches says nothing of its duration, so all are drawn at once.
    trial = np.repeat(np.arange(n), last + 1)
    step = np.arange(trial.size) - (np.cumsum(last + 1) - last - 1)[trial]
    steps = {"drift": drift, "boundary": widths[step, None], "ndt": 0.0}
    times = _UNBIASED.simulate(rng, 1, steps)["rt"][:, 0]
    return {"rt": ndt + np.bincount(trial, times), "correct": upper[last].astype(np.int8)}
