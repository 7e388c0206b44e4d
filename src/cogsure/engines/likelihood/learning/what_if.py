"""How much better each data set of a learner would be fitted, in log-likelihood, if its trials
were taken in another way."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.likelihood.groups import Placed
from cogsure.engines.likelihood.learning.likelihood import FIRST, LearnerLikelihood
from cogsure.engines.likelihood.learning.runs import PLACE
from cogsure.engines.likelihood.trials.likelihood import MAPPED
from cogsure.models.base.trials import ByTrial

# So many people of a group, and twice as many in all, show where values start.
_ENOUGH = 100
# Starts are tried in steps of this share of their range, and then in half steps.
_STEP = 0.1
# The loss in log-likelihood at the ends of a 95% interval.
_REJECTED = 1.92


def divided(placed: Placed, rank: Array, first: Array) -> Array:
    """If the study's trials came at these ranks, and these began the blocks."""
    designs = _likelihood(placed).designs
    place = designs[PLACE]
    order = np.where(np.diff(place, prepend=-1) != 0, rank[place], len(rank)).argsort(1)
    moved = {
        name: np.take_along_axis(own, order[:, None] if name == MAPPED else order, -1)
        for name, own in {**designs, FIRST: first[place]}.items()
    }
    return _gains(placed, moved, slice(None))


def likeliest_start(placed: Sequence[Placed], own: float, middle: float) -> tuple[float, Array]:
    """From 0 to twice the `middle`, the start that fits best, and each data set's gain over their
    `own`. It walks uphill from that, so a right start costs only one trial on either side."""
    tried, (low, high) = {own: np.zeros(1)}, sorted((0, 2 * middle))
    best, step = own, _STEP * (high - low)
    placed = placed[:: -(-sum(min(len(one.optima), _ENOUGH) for one in placed) // (2 * _ENOUGH))]

    def gain(value: float) -> float:
        if value not in tried:
            tried[value] = np.concatenate([_shifted(one, value - own) for one in placed])
        return float(tried[value].sum())

    for move in (step, -step, step / 2, -step / 2):
        while best != own or abs(move) == step:
            value = float(f"{np.clip(round(best + move, 12), low, high):.3g}")
            if gain(value) <= gain(best):
                break
            best = value
    if best != own:
        # These two have a reason that a paper can give, so they stand unless the data reject them.
        usual = max(0, middle, key=gain)
        best = usual if gain(usual) > gain(best) - _REJECTED else best
    return best, tried[best]


def _shifted(placed: Placed, shift: float) -> Array:
    """If values started higher by so much, which is as if each reward were that much lower. A large
    group gives only some of its data sets."""
    some = slice(None, None, -(-len(placed.optima) // _ENOUGH))
    return _gains(placed, {"reward": _likelihood(placed).designs["reward"] - shift}, some)


def unrewarded(placed: Placed, rows: Array) -> Array:
    """For these rows, if there had been no feedback to learn from."""
    return _gains(placed, {"reward": _likelihood(placed).designs["reward"] + np.nan}, rows)


def _gains(placed: Placed, changed: ByTrial, rows: Array | slice) -> Array:
    likelihood, points = _likelihood(placed), placed.optima[rows]
    y, n = placed.group.y[rows], placed.group.n[rows]
    other = likelihood.on({**likelihood.designs, **changed})
    found = other.climb(other.recorded(n), n, points, 1e-2).loglik
    return np.nan_to_num(found - likelihood.evaluate(points, y, n)[0])


def _likelihood(placed: Placed) -> LearnerLikelihood:
    return cast(LearnerLikelihood, placed.group.likelihood)
