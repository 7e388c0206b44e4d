"""Counts of binary responses that scatter more than binomial ones, as when attention wanders.

The deviance is then divided by the ratio of the variances, and its root follows Student's t, since
that ratio is estimated (quasi-likelihood).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, stdtrit
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.columns import BLOCK, COUNT, ROW, STIMULUS
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags
from cogsure.engines.likelihood.groups import Group
from cogsure.engines.likelihood.likelihood import Likelihood
from cogsure.engines.likelihood.root_law import SCORES

# The p-value above which two variances are taken as one. It centres the coverage of a 95% interval:
# in normal theory, with 4 or more degrees of freedom, that is 93.5 to 96.5% whatever their ratio.
POOL = 0.3
# The fewest degrees of freedom with which t has a variance, and so an estimate a standard error.
_FEWEST = 3

_WIDENED = Flag(
    "intervals widened",
    "The counts scatter a little more than binomial ones would, which may be chance. The intervals "
    "allow for it; see dispersion in the statistics.",
    harmless=True,
    usual=True,
)
OVERDISPERSED = Flag(
    "overdispersion",
    "Blocks or levels scatter more than binomial counts would (p < .05), as when attention comes "
    "and goes. The intervals were widened to allow for it; see dispersion in the statistics.",
    harmless=True,
    usual=True,
)


class Scatter(NamedTuple):
    """For N data sets: the variance as a multiple of the binomial's, and its degrees of freedom."""

    ratio: Array
    df: Array

    @classmethod
    def of(cls, likelihood: Likelihood, points: Array, y: Array, n: Array, blocks: Array) -> Self:
        """About the estimates at `points`. `blocks` are the data sets' rows of `between_blocks`."""
        levels, (squares, df) = _between_levels(likelihood, points, y, n), blocks.T
        total = df + levels.df
        pooled = (squares + levels.ratio * levels.df) / total.clip(1e-9)
        # Blocks at one level do not show what moves that level as a whole.
        apart = fdtrc(levels.df, df, levels.ratio * df / squares.clip(1e-9)) < POOL
        return cls(*np.where(apart, levels, [pooled, total]))

    @property
    def p(self) -> Array:
        return np.where(self.df > 0, chdtrc(self.df.clip(1e-9), self.ratio * self.df), 1)

    @property
    def allowed(self) -> Array:
        """What the deviance is divided by."""
        return np.where(self.p < POOL, self.ratio.clip(1), 1)

    def widened(self, law: Array) -> Array:
        """The (N, P, scores) laws of the roots, where the divisor is an estimate."""
        rows, scores = self.allowed > 1, np.where(SCORES == 0, 1e-3, SCORES)
        stretch = np.ones((len(rows), 1, len(SCORES)))
        stretch[rows] = stdtrit(self.df[rows, None, None].clip(_FEWEST), ndtr(scores)) / scores
        return law * stretch

    @property
    def flags(self) -> Flags:
        clear = self.p < 0.05
        return {OVERDISPERSED: clear, _WIDENED: (self.allowed > 1) & ~clear}


def discounted(group: Group, ratio: float) -> Group:
    """A table's data sets, as the fewer binomial trials that they are worth."""
    n = group.n.copy()
    n[:, : group.y.shape[1]] /= ratio
    items = group.items and [own._replace(times=own.times / ratio) for own in group.items]
    return replace(group, y=group.y / ratio, n=n, items=items)


def between_blocks(rows: Trials) -> Array:
    """(cells, 2): Pearson's χ² among the blocks of each stimulus, and its degrees of freedom."""
    if BLOCK not in rows.columns:
        return np.zeros((rows.counts.size, 2))
    used = (rows[COUNT] > 0) & ~np.isnan(rows["response"])
    cell = rows.cell[used]
    level = cell
    for name in (name for name in (STIMULUS, ROW) if name in rows.columns):
        level = _split(level, rows[name][used])
    block, times = _split(level, rows[BLOCK][used]), rows[COUNT][used]
    ones, trials = np.bincount(block, times * rows["response"][used]), np.bincount(block, times)
    # Each block's level, and each level's cell.
    of_block, of_level = np.zeros(len(trials), int), np.zeros(level.max(initial=-1) + 1, int)
    of_block[block], of_level[level] = level, cell
    count, total, found = (np.bincount(of_block, own) for own in (None, trials, ones))
    rate = found / total
    gaps = np.bincount(of_block, (ones - trials * rate[of_block]) ** 2 / trials)
    usable = (np.minimum(found, total - found) >= count) & (count > 1)
    squares = gaps * (1 - 1 / total) / (rate * (1 - rate)).clip(1e-300)
    return np.column_stack(
        [np.bincount(of_level, own * usable, rows.counts.size) for own in (squares, count - 1)]
    )


def _split(groups: Array, labels: Array) -> Array:
    """An index for each pair of a group and a label."""
    return np.unique(groups + 1j * labels, return_inverse=True)[1]


def _between_levels(likelihood: Likelihood, points: Array, y: Array, n: Array) -> Scatter:
    """From Pearson's residuals, of the counts in which both responses are to be expected. Each
    weighs as its trials do in the estimates, and Satterthwaite's rule gives their df."""
    space, trials, mean = likelihood.space, n[:, : y.shape[1]], likelihood.expect(points, n)
    weight = np.where(np.minimum(mean, trials - mean) >= 1, trials, 0)
    squares = (y - mean) ** 2 * trials / (mean * (trials - mean)).clip(1e-300)
    inside = (points > space.lower) & (points < space.upper)

    def information(weights: Array | float) -> Array:
        own = np.hstack([trials * weights, n[:, y.shape[1] :]])
        return likelihood.information(points, own) * inside[:, None] * inside[..., None]

    covariance = space.covariance(information(1), 1e-6)
    # The fit takes up each count's leverage.
    first, second = (
        own.sum(1) - (covariance * information(own)).sum((1, 2)) for own in (weight, weight**2)
    )
    df = first.clip(0) ** 2 / second.clip(1e-9)
    # With under half a degree of freedom, the fit has taken up nearly everything.
    known = (df > 0.5) & (first > 0.5 * weight.max(1)) & (second > 1e-9)
    ratio = (np.where(weight > 0, squares, 0) * weight).sum(1) / first.clip(1e-9)
    return Scatter(np.where(known, ratio, 1), np.where(known, df, 0))
