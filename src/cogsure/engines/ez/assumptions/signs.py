"""What each cell's trials show of the things that an EZ diffusion model does not fit.

In the model RT says nothing of the response, so agreement is unrelated to the rank of RT, whatever
the deadline. And the strength fixes the shape of RT, measured here by L-moments, which unlike
skewness and kurtosis are nearly unbiased and normal in small samples.
"""

from functools import cache

import numpy as np

from cogsure.core.arrays import Array, generator
from cogsure.core.columns import SIDE
from cogsure.core.trials import Trials
from cogsure.models.diffusion.outcomes import Outcomes
from cogsure.models.timing.decision_time import DecisionTime
from cogsure.models.timing.tables import POSITIONS, ROWS, Table, standard

MIN_TRIALS = 20
#: The names of a cell's signs: how agreement goes with each of `weightings`, the third to fifth
#: L-moments over the second, and the `excess` of the responses.
ERRORS, SHAPE, EXCESS = tuple(f"errors {k}" for k in range(5)), ("l3", "l4", "l5"), "excess"
#: The weighting that shows a response bias best.
EARLY = 1
# More trials than this at a time add nothing to a verdict, so larger studies are sampled.
_ENOUGH = 300_000
# From the means of RT × rank^k to the second to fifth L-moments (Hosking, 1990).
_LEGENDRE = np.array(
    [[-1, 2, 0, 0, 0], [1, -6, 6, 0, 0], [-1, 12, -30, 20, 0], [1, -20, 90, -140, 70]], float
)


def read_signs(outcomes: Outcomes, trials: Trials) -> dict[str, Array]:
    """For (cells,) screened trials. `n` is 0 for a cell that was not examined."""
    chosen = trials.counts >= MIN_TRIALS
    if trials.counts.sum() > _ENOUGH:
        order = generator(0).permutation(len(chosen))
        sizes = (trials.counts * chosen)[order]
        chosen[order[sizes.cumsum() - sizes >= _ENOUGH]] = False
    trials = trials.where(trials.spread(chosen))
    rt, n = trials["rt"], trials.spread(trials.counts)
    rank = np.arange(len(rt), dtype=float) - trials.spread(trials.counts.cumsum() - trials.counts)
    term, means = rt, [trials.mean(rt)]
    for k in range(4):
        term = term * (rank - k) / (n - 1 - k)
        means.append(trials.mean(term))
    scale, *higher = _LEGENDRE @ means
    usable = scale > 1e-9
    signs = {"n": trials.counts * usable, "scale": scale}
    signs |= dict(zip(SHAPE, higher / np.where(usable, scale, np.nan), strict=True))

    agreement, signs[EXCESS] = outcomes.scores(trials)
    weights, ties = weightings((rank + 0.5) / n), _ties(rt, rank)
    signs["variance"], deviation = _centred(trials, agreement, ties)
    signs |= {name: trials.mean(deviation * w) for name, w in zip(ERRORS, weights, strict=True)}
    if SIDE in trials.columns:
        # Where one response is nearly always the right one, it is no more than accuracy.
        balanced = abs(trials.mean(trials[SIDE] == trials["correct"]) - 0.5) < 0.3
        side = np.nan_to_num(2 * trials[SIDE] - 1)
        variance, deviation = _centred(trials, side, ties)
        signs["side variance"] = np.where(balanced, variance, 0)
        signs["side"] = trials.mean(deviation * weights[EARLY])
    return signs


def weightings(share: Array) -> list[Array]:
    """Of trials with this share of the cell faster: four that favour ever earlier ones, then one
    that favours the latest."""
    found = [1 - share]
    for _ in range(3):
        found.append(np.square(np.square(found[-1])))
    return [*found, np.square(np.square(share))]


def l_weights(share: Array) -> Array:
    """(4, shares): what the second to fifth L-moments weight each quantile by."""
    return _LEGENDRE @ share ** np.arange(5)[:, None]


def model_shape(family: DecisionTime, row: Array, late: Array, early: Array) -> Array:
    """(3, cells): the model's `SHAPE`, without the slowest and fastest of these shares."""
    shape = np.array([table.at(row, np.cbrt(late)) for table in _shape_tables(family)])
    share, cut = np.linspace(0.005, 0.995, 100), early > 0
    for sign, first in ((1, early[cut, None]), (-1, 0)) if cut.any() else ():
        ranks = first + share * (1 - first - late[cut, None])
        scale, *higher = l_weights(share) @ standard(family).quantile(row[cut, None], ranks).T
        shape[:, cut] += sign * np.array(higher) / scale
    return shape


@cache
def _shape_tables(family: DecisionTime) -> list[Table]:
    # By parts, an L-moment is a weighted integral of the gaps between quantiles.
    gaps, early = -np.diff(standard(family).cut.at(ROWS, POSITIONS)), 1 - POSITIONS**3
    share = np.minimum((early[1:] + early[:-1])[:, None] / 2 / np.maximum(early, 0.05), 1)
    raised = np.multiply.accumulate(np.broadcast_to(share, (5, *share.shape)))
    powers = gaps @ raised / np.arange(1, 6)[:, None, None]
    scale, *higher = np.tensordot(_LEGENDRE, powers, 1)
    return [Table(moment / scale) for moment in higher]


def _ties(rt: Array, rank: Array) -> Array:
    """Where each run of equal RTs starts."""
    return np.flatnonzero((rank == 0) | (rt != np.roll(rt, 1)))


def _centred(trials: Trials, scores: Array, ties: Array) -> tuple[Array, Array]:
    """Each cell's variance, and each score less its cell's mean. Tied trials share theirs, so that
    the order of the rows cannot matter."""
    deviation = scores - trials.spread(trials.mean(scores))
    variance = trials.mean(deviation * deviation)
    if len(ties) < len(scores):
        runs = np.diff(ties, append=len(scores))
        deviation = np.repeat(np.add.reduceat(deviation, ties) / runs, runs)
    return variance, deviation
