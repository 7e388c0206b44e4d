"""What a departure from a diffusion model does to its estimates, and whether that matters."""

from functools import lru_cache
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.trials import Trials
from cogsure.distribution import Distribution
from cogsure.engines.ez.bootstrap import bootstrap
from cogsure.models.diffusion.departures import BANDS, profiles
from cogsure.models.diffusion.ez_diffusion import EZDiffusion

# A bias matters from half of a cell's standard error, which takes its coverage to 92%. As a share
# of the parameter it never matters under 3%, or 5% beside a clearer cause, and always over 10%.
_HARMFUL, _NEGLIGIBLE, _MINOR, _GROSS = 0.5, 0.03, 0.05, 0.1
_NAMES, _USUAL_NDT = ("drift", "boundary", "ndt"), 0.3
_REPEATS, _TRIALS = 10, 200


class Cell(NamedTuple):
    """A study's typical one."""

    strength: float
    n: float
    #: The second L-moment of its RTs, in seconds.
    scale: float
    #: The share of its trials past the deadline, and whether the fit judges that by the reach.
    late: float
    by_reach: bool


class Harm(NamedTuple):
    #: For each parameter that is bent enough to matter, the estimate less the truth.
    bends: dict[str, float]
    #: The true r², and the SD of decision time: the units of a departure's size.
    area: float
    sd: float


def assess(model: EZDiffusion, departure: int, cell: Cell, clearest: bool) -> Harm:
    """`departure` is its place among all, and `clearest` whether the study shows none better."""
    nodes = model.outcomes.nodes
    place = np.interp(cell.strength, nodes, range(len(nodes)))
    below, above = (
        _errors(model, departure, end(place), cell.late, cell.by_reach) for end in (floor, ceil)
    )
    units = cell.scale ** np.array([-0.5, 0.5, 1])
    (drift, boundary, sd), bias, se = (below + place % 1 * (above - below)) * units
    area = model.scaled({"drift": drift, "boundary": boundary})[1]
    # What a bias is a share of. A drift near zero has no size of its own, and nor has ndt.
    slight = model.unscaled(0.5, area, 0)[0]
    size = np.array([max(abs(drift), slight), boundary, min(_USUAL_NDT, 3 * sd)])
    least, most = (_NEGLIGIBLE if clearest else _MINOR) * size, _GROSS * size
    matters = abs(bias) >= np.clip(_HARMFUL * se * (_TRIALS / cell.n) ** 0.5, least, most)
    return Harm({_NAMES[at]: float(bias[at]) for at in np.flatnonzero(matters)}, area, sd)


@lru_cache(maxsize=4096)
def _errors(model: EZDiffusion, departure: int, node: int, late: float, by_reach: bool) -> Array:
    """(3, 3): the true values, biases and standard errors of drift, boundary and ndt, where RTs
    have a scale of 1 s. In place of the true ndt is the SD of decision time.

    Evenly ranked trials of the departure and of the plain model go through the model's estimator.
    """
    outcomes, family = model.outcomes, model.timing.measure.family
    found, size = profiles(family, outcomes, outcomes.nodes[node]), _REPEATS * BANDS
    strength = found.strengths[[departure, 0]]
    times, agreement, _ = found.bands(late, size)[[departure, 0]].swapaxes(0, 1)
    area = 1 / (times * np.linspace(-1, 1, size)).mean(1)
    # Any ndt will do that keeps every time above zero.
    ndt = np.full(2, 100.0)
    rt = ndt[:, None] + area[:, None] * times
    trials = Trials({"rt": rt.ravel(), **outcomes.columns(agreement.ravel())}, np.full(2, size))
    own, required = model.summarize(trials), model.layouts[1].columns
    summaries: dict[str, Values] = {column.name: own[column.name] for column in required}
    summaries["n"] = _TRIALS
    if late:
        # Half a band past the middle of the last.
        deadline = rt[:, -1] + (rt[:, -1] - rt[:, -2 * _REPEATS + 1]) / 2
        missed = np.nan if by_reach else _TRIALS * late / (1 - late)
        summaries |= {"deadline": deadline, "n_missed": missed, "lapses": 0}
    fitted: Distribution = bootstrap(model, summaries, n_resamples=100, workers=1)
    true, ends = np.array(model.unscaled(strength, area, ndt)), fitted.interval(0.68)
    error = np.array([fitted.estimate[name] for name in _NAMES]) - true
    se = [(ends[name][1][0] - ends[name][0][0]) / 2 for name in _NAMES]
    true[2] = area * family.moments(strength)[1] ** 0.5
    # The plain model's error is that of the bands, and so is taken off.
    return np.array([true[:, 0], error[:, 0] - error[:, 1], se])
