"""What a deadline or a cut-off takes from a model that has no equations for one.

Its simulator says how many of its own trials lie where the data were cut. Filling those in would
take every lapse for a slow trial, so the fit stands only if there are next to none.
"""

from typing import NamedTuple

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, generator
from cogsure.distribution import Flag
from cogsure.models.base.ez import Named, SummaryModel
from cogsure.models.timing.measure import MIN_TRIALS
from cogsure.models.timing.rt_shape import study_mean
from cogsure.models.timing.window import limit

_SIMULATED, _BLOCK = 3000, 300
# Losing half a trial a cell biases a variance by about half its error, whatever the cell's size.
_HARMLESS = 0.5
# A fit that ignores the cut has so short a tail that it expects about a third of what was lost.
_UNDERCOUNT = 3

UNSEEN = Flag(
    "time-outs not allowed for",
    "This model cannot put back trials that were too slow or were cut off, and without them it is "
    "biased. If there was no deadline, give deadline=False (--no-deadline).",
)


class Unseen(NamedTuple):
    #: The cells that may have lost enough to matter, and those of studies that clearly have.
    doubtful: Array
    refused: Array


def count_unseen(model: SummaryModel, summaries: Named, window: Named, n: Array) -> Unseen:
    """For cells with `n` responses."""
    last = limit(window)
    missed, early = window["n_missed"], window.get("n_early", 0)
    usable, own = n >= MIN_TRIALS, np.isnan(window["deadline"]) & np.isfinite(last)
    cut = usable & ((np.isfinite(last) & (missed != 0)) | (early > 0))
    late, soon = n * _shares(model, summaries, cut, last, window.get("min_rt", last * np.nan))
    # Even with no deadline, the model expects one trial past the slowest response.
    lost = cut * (np.fmin(missed, _UNDERCOUNT * (late - own)) + np.minimum(early, soon))
    cells = np.maximum(usable.sum(-1, keepdims=True), 1)
    noise = np.where(own.any(-1, keepdims=True), 2 * _UNDERCOUNT, _HARMLESS) / cells**0.5
    refused = usable & (study_mean(lost, usable) > _HARMLESS + noise)
    return Unseen((lost > 1) | (usable & own & (missed > 1)), refused)


def _shares(
    model: SummaryModel, summaries: Named, cells: Array, latest: Array, earliest: Array
) -> Array:
    """(2, *cells): at these cells' estimates, the odds of a trial after and before these times."""
    shares, rng = np.zeros((2, cells.size)), generator(0)
    if not cells.any():
        return shares.reshape(2, *cells.shape)
    with np.errstate(all="ignore"):
        estimate = model.estimate(model.complete(summaries))
    ranges = {quantity.name: (quantity.lower, quantity.upper) for quantity in model.parameters}
    chosen = np.flatnonzero(cells & np.isfinite(sum(estimate.values())))
    for at in (chosen[block] for block in parallel.spans(len(chosen), _BLOCK)):
        point = {name: estimate[name].ravel()[at, None].clip(*ranges[name]) for name in model.free}
        rt = model.simulate(rng, _SIMULATED, point)["rt"]
        shares[:, at] = np.mean([rt > latest.flat[at][:, None], rt < earliest.flat[at][:, None]], 2)
    return (shares / (1.001 - shares)).reshape(2, *cells.shape)
