"""The bias that a double bootstrap leaves when counts are often zero.

A cell with no errors is read as having half of one, whether the person's true rate would give 0.5
or 0.05. A bootstrap never sees a rate below that half, so it cannot remove this bias, which is too
small to matter in one cell but does not average out over many.

How often the study's cells have 0, 1, 2, ... errors shows how many such people there are. An amount
is added for each of those counts, so that the log count is unbiased at the rates that occur. That
adds noise, so it goes only as far as the study's size needs.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln

from cogsure.core.arrays import Array
from cogsure.engines.estimates import Count

#: The bias to leave, in standard errors of the study's mean. It costs a 95% interval 0.7 points.
_TOLERATED = 0.25
# Counts under this get an amount. The others tell only that a rate is not rare.
_FEW = 9
# With this many trials or more, a rare count is as good as Poisson.
_MANY = 64
# The log odds of a cell, and the means and SDs of the normal populations that are tried.
_ODDS = np.arange(-12, 8, 0.125)
_MEANS, _SDS = (
    part.ravel() for part in np.meshgrid(np.arange(-8, 4, 0.125), np.arange(0.25, 2.1, 0.125))
)
# The least that a population's typical count is taken to be. Cells that are all zero set no limit.
_RAREST = 1 / 16
_ROUNDS = 20
# From next to no correction to one whose noise is several times the count's own.
_PENALTIES = np.geomspace(10, 1e-4, 61)


def correct(count: Count, known: Array, size: int = 0) -> tuple[Array, Array]:
    """What to add to the (cells, P) measurements, and to their (cells, P, P) covariances.

    `known` marks the cells that have an estimate, and `size` stands in for their number.
    """
    known = known & np.isfinite(count.observed + count.slope.sum(-1))
    observed = np.rint(np.where(known, count.observed, _FEW)).clip(0, _FEW).astype(int)
    found = np.zeros((4, _FEW + 1))
    if not observed.all():
        law = _law(int(np.median(count.trials[observed < _FEW]).clip(2, _MANY)), count.smoothed)
        tally = np.bincount(observed[known], minlength=_FEW + 1)
        found[:, :_FEW] = _amounts(law, tally, size or tally.sum())
    amount, own, shared, short = found[:, observed, None]
    far, near = (np.where(known[..., None], one, 0) for one in (count.slope, count.slope_at_one))
    half = (own * far + 2 * shared * near)[..., None] * far[..., None, :]
    half += (short * near)[..., None] * near[..., None, :]
    return amount * far, (half + half.mT) / 2


def _amounts(law: "_Law", tally: Array, size: int) -> tuple[Array, ...]:
    """For each of the few counts: what to add to its log; the variance of that amount, and its
    covariance with the log; and how much of the log's own variance the bootstrap misses."""
    portions, fitted = _populations(law.logs, tally)
    means, sds = _MEANS[fitted, None], _SDS[fitted, None]
    population = portions @ _normal(_ODDS, means, sds)
    # It is the means of conditions and groups that must be unbiased. They are taken to hold a
    # quarter of a population's variance, as two do that are one SD apart.
    shares = (portions[:, None] * _normal(_ODDS, means, sds / 2)).ravel()
    groups = np.vstack([_normal(_ODDS, _ODDS[:, None], sd * 0.75**0.5) for sd in sds])
    few, bias = groups @ law.chances[:, :_FEW], groups @ law.bias
    penalty = _PENALTIES[:, None, None] * np.diag(shares @ few + 1e-9)
    amounts = np.zeros((len(_PENALTIES) + 1, len(law.values)))
    amounts[1:, :_FEW] = np.linalg.solve(few.T * shares @ few + penalty, -(shares * bias) @ few)

    values = law.values + amounts
    noise = values**2 @ law.chances.T - (values @ law.chances.T) ** 2
    left = (bias + amounts[:, :_FEW] @ few.T) ** 2 @ shares
    enough = left <= _TOLERATED**2 * (noise @ population) / size
    least = enough.argmax() if enough.any() else -1
    # Those that a count is given are in proportion to the variance that the bootstrap states.
    amount, chances = amounts[least], population @ law.chances
    mean = law.chances @ amount
    own = chances @ amount**2 - population @ mean**2
    shared = (population @ (noise[least] - noise[0]) - own) / 2
    stated = law.stated[:_FEW] / (chances[:_FEW] @ law.stated[:_FEW])
    scale = np.divide(*law.scaling @ chances)
    short = population @ noise[0] - np.clip(scale, 0.5, 2) * chances @ law.stated
    return amount[:_FEW], own * stated, shared * stated, short * stated


def _populations(logs: Array, tally: Array) -> tuple[Array, Array]:
    """The portions and indices of the likeliest normal population; or of two, such as easy and
    hard conditions give, if Akaike's criterion prefers them."""
    one = logs @ tally
    below = (tally.cumsum() - tally / 2) / tally.sum()
    belongs = np.array([1 - below, below])
    loglik = -np.inf
    for _ in range(_ROUNDS):
        portions, fitted = belongs @ tally / tally.sum(), (logs @ (belongs * tally).T).argmax(0)
        joint = portions[:, None] * np.exp(logs[fitted]) + 1e-300
        belongs = joint / joint.sum(0)
        before, loglik = loglik, np.log(joint.sum(0)) @ tally
        if loglik < before + 0.01:
            break
    if loglik > one.max() + 3:
        return portions, fitted
    return np.ones(1), np.array([one.argmax()])


class _Law(NamedTuple):
    #: (odds, counts): the binomial probabilities.
    chances: Array
    #: (counts,): the log count after a double bootstrap, and (odds,) its bias.
    values: Array
    bias: Array
    #: (counts,): the variance of the log at each count's own rate, and (2, counts) whose ratio over
    #: a study the double bootstrap scales that by.
    stated: Array
    scaling: Array
    #: (populations, _FEW + 1): the log probability of each few count, and of any other.
    logs: Array


@lru_cache(maxsize=16)
def _law(trials: int, smoothed: bool) -> _Law:
    counts = np.arange(max(trials, _FEW) + 1)
    rest = (trials - counts).clip(0)
    ways = np.exp(gammaln(trials + 1) - gammaln(counts + 1) - gammaln(rest + 1))

    def binomial(rates: Array) -> Array:
        return ways * (counts <= trials) * rates[:, None] ** counts * (1 - rates[:, None]) ** rest

    read = (counts + 0.5) / (trials + 1) if smoothed else counts / trials
    read = read.clip(0.5 / (trials + smoothed), 1 - 0.5 / (trials + smoothed))
    raw, repeats = np.log(read), binomial(read)
    bias = repeats @ raw - raw
    values, stated = raw - 2 * bias + repeats @ bias, repeats @ raw**2 - (raw + bias) ** 2
    scaling = np.array([np.vecdot(repeats, (raw - bias - raw[:, None]) ** 2), repeats @ stated])
    chances = binomial(expit(_ODDS))
    pooled = np.column_stack([chances[:, :_FEW], chances[:, _FEW:].sum(1)])
    logs = np.log(_normal(_ODDS, _MEANS[:, None], _SDS[:, None]) @ pooled + 1e-300)
    logs[trials * expit(_MEANS) < _RAREST] = np.log(1e-300)
    return _Law(chances, values, chances @ values - np.log(expit(_ODDS)), stated, scaling, logs)


def _normal(points: Array, mean: Array, sd: Array) -> Array:
    density = np.exp(-(((points - mean) / sd) ** 2) / 2)
    return density / density.sum(-1, keepdims=True)
