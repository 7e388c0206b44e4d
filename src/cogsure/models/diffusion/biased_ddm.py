"""The diffusion model with a free starting point, as a simulator for `learn`."""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.diffusion import choice_rt
from cogsure.models.diffusion.spheres import walk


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

    Notes
    -----
    If `correct` holds accuracy, a `start` above 0.5 is a bias toward the response that is right for
    this stimulus, and drift is positive for both stimuli. With `columns={"correct": "said_word"}`,
    it is a bias toward "word", and drift is negative for nonwords.

    Estimates stay within the bounds, so widen any that your participants may pass.

    This model and `CollapsingDDM` rank the trials by RT, and take seven summaries. All of them
    exist even if there are no errors.

    - `fastest_rt` is the mean RT of the fastest 3%. Fast guesses distort it, so give `fit` a
      `min_rt` if your data have any.
    - `rt_gap_3`, `rt_gap_15`, `rt_gap_45` and `rt_gap_80` are each the logarithm of the difference
      in mean RT between the two bands that meet at that percentile.
    - `overall_accuracy` and `fast_accuracy` are on the arcsine scale. The second gives more weight
      to faster trials.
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
    time, upper = walk(rng, n, *np.reshape([drift, boundary, start], (3, 1, 1)))
    return {"rt": ndt + time[0], "correct": upper[0]}
