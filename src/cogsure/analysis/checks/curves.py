"""The curves that RT modellers draw, for data and model: first of each cell, then over people.

A sample's quantiles are biased by its size, so every prediction is of a sample as large as the
one that it is set beside.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from cogsure.analysis.checks.replicas import MIN_ERRORS, QUANTILES, Replica
from cogsure.core.arrays import Array

#: Conditional accuracy is counted in this many bands of trials, from the fastest to the slowest.
BANDS = 5
# An order statistic's law is summed over this many equally likely values.
_NODES = 100


class Curves(NamedTuple):
    """Of U samples of trials with R responses. An axis of 2 has the data, then the model."""

    #: (U,): the trials.
    n: Array
    #: (U, 2, R): each response's share of the trials.
    shares: Array
    #: (U, 2, R, bins): the share of the trials with each response and bin of RT.
    histograms: Array
    #: (U, 3, R + 1, quantiles): of each response and then of all, with the data's SE third. NaN
    #: where the trials are too few.
    quantiles: Array
    #: (U, 2, BANDS): each band's mean RT, and its share of response 1.
    band_rts: Array
    band_shares: Array

    @classmethod
    def of(cls, samples: Sequence[Replica], name: str, responses: int, edges: Array) -> "Curves":
        """The column `name` has the index of each trial's response."""
        rows = [_curves(one, name, responses, edges) for one in samples]
        return cls(*map(np.array, zip(*rows, strict=True)))


class Mean(NamedTuple):
    """Points of a curve, averaged over samples, with the data's interval from trial noise."""

    observed: Array
    predicted: Array
    lower: Array
    upper: Array
    #: The samples behind each point.
    samples: Array


def bin_edges(rt: Array, bins: int) -> Array:
    """About so many bins of one width, from just under the fastest RT to the 99th percentile."""
    low, high = rt.min(), np.quantile(rt, 0.99)
    # Each bin must hold as many ticks of a coarse clock as the next, or the histogram has teeth.
    tick, first = _clock(rt)
    width = tick * max(np.ceil((high - low) / bins / tick), 1)
    start = first + tick * (np.round((low - first) / tick) - 0.5)
    edges = start + width * np.arange(-1, (high - start) // width + 2)
    return edges[int(edges[0] < 0) :]


def _clock(rt: Array) -> tuple[float, float]:
    """The period on which RTs fall, and one of its ticks. RTs that were read once a screen refresh
    only cluster there, so it is found as a peak of their spectrum, from 25 to 1,000 Hz."""
    step, size = 1e-4, 2**18
    counts = np.bincount(np.rint(rt / step).astype(int) % size, minlength=size)
    waves, hertz = np.fft.rfft(counts) / len(rt), np.fft.rfftfreq(size, step)
    strength = abs(waves) * (hertz >= 24) * (hertz <= 1010)
    # Chance gives about 1/√n. Multiples of a clock's rate are peaks too, so take the lowest.
    strong = np.flatnonzero(strength > max(0.8 * strength.max(), 5 / len(rt) ** 0.5, 0.2))
    if not len(strong):
        return 1e-3, 0.0
    peak = np.argmax(strength * (hertz < 1.5 * hertz[strong[0]]))
    return 1 / hertz[peak], -np.angle(waves[peak]) / (2 * np.pi * hertz[peak])


def mean_shares(shares: Array, n: Array, score: float) -> Mean:
    """From (U, 2, ...) shares of (U,) trials. Wilson's interval has width even with no errors."""
    observed, predicted = shares.mean(0)
    # The trials of a single sample that would be as precise as this mean.
    pull = score**2 * np.sum(1 / n) / len(n) ** 2
    half = np.sqrt(pull * (observed * (1 - observed)).clip(0) + pull**2 / 4)
    lower, upper = ((observed + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    ends = lower.clip(0, observed), upper.clip(observed, 1)
    return Mean(observed, predicted, *ends, np.full(observed.shape, len(n)))


def mean_times(times: Array, score: float) -> Mean:
    """From (U, 3, ...) times and their SEs. Data and model are averaged over the same samples."""
    known = np.isfinite(times.sum(1))
    observed, predicted, se = np.where(known[:, None], times, 0).swapaxes(0, 1)
    count = known.sum(0)
    share = 1 / np.where(count > 0, count, np.nan)
    centre, half = share * observed.sum(0), score * share * np.linalg.norm(se, axis=0)
    return Mean(centre, share * predicted.sum(0), centre - half, centre + half, count)


def delta(first: Array, second: Array, score: float) -> tuple[Mean, Mean]:
    """The mean and the difference of paired (U, 3, quantiles), which are of independent trials."""
    middle, gap = (first + second) / 2, first - second
    gap[:, 2] = np.hypot(first[:, 2], second[:, 2])
    middle[:, 2] = gap[:, 2] / 2
    return mean_times(middle, score), mean_times(gap, score)


def _curves(sample: Replica, name: str, responses: int, edges: Array) -> tuple[Array, ...]:
    n = len(sample.observed["rt"])
    shares, histograms, times = [], [], []
    for trials in sample:
        own = [np.sort(trials["rt"][trials[name] == code]) for code in range(responses)]
        shares.append([len(rt) / len(trials["rt"]) for rt in own])
        histograms.append([np.diff(rt.searchsorted(edges)) / len(trials["rt"]) for rt in own])
        times.append([*own, np.sort(trials["rt"])])
    quantiles = np.stack([_quantiles(*pair) for pair in zip(*times, strict=True)], 1)
    # Tied trials share their responses, so that the order of the rows cannot matter.
    rt, tie, tied = np.unique(sample.observed["rt"], return_inverse=True, return_counts=True)
    response = (np.bincount(tie, sample.observed[name] == 1) / tied)[tie]
    both = _bands(rt[tie], response, n), _bands(sample.simulated["rt"], sample.simulated[name], n)
    return np.array(n), np.array(shares), np.array(histograms), quantiles, *np.stack(both, 1)


def _quantiles(observed: Array, simulated: Array) -> Array:
    """(3, quantiles), from sorted RTs. The SE is the bootstrap's (Maritz & Jarrett, 1978)."""
    if len(observed) < MIN_ERRORS or not len(simulated):
        return np.full((3, len(QUANTILES)), np.nan)
    places, weights = _order_statistics(len(observed))
    own, model = (
        (weights * rt[(places * len(rt)).astype(int)]).sum(0) for rt in (observed, simulated)
    )
    return np.array([np.quantile(observed, QUANTILES), model.mean(1), own.std(1)])


@lru_cache(256)
def _order_statistics(n: int) -> tuple[Array, Array]:
    """A quantile of n values lies between two of them. Where those fall in their distribution, as
    (2, quantiles, nodes) equally likely shares, and their weights."""
    below, part = np.divmod((n - 1) * np.array(QUANTILES)[:, None], 1)
    rank = np.array([below + 1, below + 2])
    places = betaincinv(rank, n + 1 - rank, (np.arange(_NODES) + 0.5) / _NODES)
    return places, np.array([1 - part, part])


def _bands(rt: Array, response: Array, n: int) -> Array:
    """(2, BANDS): the mean RT and response in each band, over runs of n trials."""
    runs = np.array([np.resize(values, (max(len(rt) // n, 1), n)) for values in (rt, response)])
    ranked = np.take_along_axis(runs, runs[:1].argsort(2), 2).mean(1)
    return np.transpose([band.mean(1) for band in np.array_split(ranked, BANDS, 1)])
