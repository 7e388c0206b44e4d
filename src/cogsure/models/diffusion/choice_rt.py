"""What the simulated diffusion models share: their ranges, columns and summaries."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cogsure.core.errors import InputError, require_choice
from cogsure.models.custom.ez import read_bounds
from cogsure.models.diffusion.ddm import DDM

Bounds = Mapping[str, tuple[float, float]]

COLUMNS = DDM().layouts[0].columns

_BOUNDS = {"drift": (-3.5, 3.5), "boundary": (0.3, 3.0), "ndt": (0.1, 0.6)}
# Edges of bands of trials ranked by RT. The leading edge fixes ndt, so they are narrow there.
_RT_BANDS = np.array([0, 0.03, 0.15, 0.45, 0.8, 1])
_NAMES = [
    "fastest_rt",
    *(f"rt_gap_{100 * edge:.0f}" for edge in _RT_BANDS[1:-1]),
    "overall_accuracy",
    "fast_accuracy",
]


def ranges(own: Bounds, given: Bounds | None) -> Bounds:
    """The default bounds and a model's `own`, with the user's in their place."""
    bounds = {**_BOUNDS, **own}
    for quantity in read_bounds(given) if given else ():
        require_choice("A name in bounds", quantity.name, tuple(bounds))
        bounds[quantity.name] = quantity.lower, quantity.upper
    if bounds["boundary"][0] <= 0:
        raise InputError(f"The bounds of boundary are {bounds['boundary']}; keep them above 0.")
    return bounds


def summarize(data: Any) -> dict[str, float]:
    """Mean RT in bands of trials ranked by RT, and accuracy overall and on the faster trials.

    No summary is taken from errors alone, so all exist when there are none. Means of bands are
    steadier than quantiles. The log of the gaps between them, and the arcsine of accuracy, are
    near normal with a variance that hardly depends on the parameters.
    """
    # Tied trials share their ranks, so that the order of the rows cannot matter.
    rt, tie, count = np.unique(np.asarray(data["rt"]), return_inverse=True, return_counts=True)
    ranks = np.append(0, count.cumsum())
    n = ranks[-1]
    totals = np.interp(n * _RT_BANDS, ranks, np.append(0, np.cumsum(rt * count)))
    means = np.diff(totals) / (n * np.diff(_RT_BANDS))
    # Identical RTs give a gap far below any simulated, not an infinite one.
    gaps = np.log(np.maximum(np.diff(means), 1e-9))
    # Weights that fade with rank: in a narrow fast band, accuracy jumps from 0 to 1 with the start.
    weights = (1 - (ranks[1:] - count / 2) / n) ** np.array([[0], [2]])
    correct = weights @ np.bincount(tie, np.asarray(data["correct"]))
    # Anscombe's constants.
    accuracy = np.arcsin(np.sqrt((correct + 3 / 8) / (weights @ count + 3 / 4)))
    return dict(zip(_NAMES, [means[0], *gaps, *accuracy], strict=True))
