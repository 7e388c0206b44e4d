"""Time-outs that were logged as responses: a pile of trials at one RT.

Many programs give a missed trial the deadline as its RT, and score it as an error. Some add a few
milliseconds, and some score it as correct.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, pdtrc

from cogsure.core.arrays import Array
from cogsure.core.columns import Layout
from cogsure.core.trials import Trials

# RTs are counted in bins of so many seconds, which start just before the round times.
_BIN, _LEAD, _BINS = 0.01, 0.002, 6000
# A late timer can spread a pile over this many bins more. Neighbours are the filled ones beyond.
_JITTER, _NEIGHBOURS = 2, 8
# The seconds over which it can spread one cell's pile.
_LATE_TIMER = 0.05
_FALSE_ALARMS, _SUSPECT = 1e-3, 0.01


class Piles(NamedTuple):
    #: The first bin of a pile that ends the RTs, if there is one, and the bins of piles of errors.
    last: int | None
    errors: list[int]

    @classmethod
    def of(cls, parts: Iterable[Trials], layout: Layout) -> "Piles":
        """From a study's trials, in any parts and any order."""
        every, errors = np.zeros((2, _BINS))
        for trials in parts:
            bins = _bins(trials["rt"])
            every += trials.histogram(bins, slice(None), _BINS + 1)[:-1]
            errors += trials.histogram(bins, _wrong(trials.columns, layout), _BINS + 1)[:-1]
        if not len(filled := np.flatnonzero(every)):
            return cls(None, [])
        # Nothing comes after a deadline, so a pile at the very end counts however it was scored.
        ending = filled[filled >= filled[-1] - _JITTER]
        last = int(ending[every[ending] >= every[ending].max() / 3][0])
        # RTs that all lie within a few bins are a pile by their nature.
        before = every[:last].cumsum()
        spread = last - np.searchsorted(before, every[:last].sum() / 2) > 2 * _JITTER
        # A coarse clock piles up correct responses too. Elsewhere, a pile must be of errors alone.
        rate, tests = min(errors.sum() / every.sum(), 0.5), int(np.count_nonzero(errors))
        suspects = np.flatnonzero((errors >= 3) & (errors > rate * every))
        chance = bdtrc(errors[suspects] - 1, every[suspects].astype(int), rate)
        return cls(
            last if spread and before.any() and _stands_out(every, last, 1) else None,
            [at for at in suspects[chance < _SUSPECT].tolist() if _stands_out(errors, at, tests)],
        )

    def members(self, trials: Trials, layout: Layout) -> Array:
        """Which trials are in a pile: one of the study's, or one of their own cell's."""
        found = self._shared(trials, layout)
        if trials.counts.size > 1:
            rest = ~found & ~np.isnan(trials["rt"])
            found[rest] = _own_piles(trials.where(rest), layout)
        return found

    def _shared(self, trials: Trials, layout: Layout) -> Array:
        rt = trials["rt"]
        found = np.zeros(len(rt), bool)
        if self.last is None and not self.errors:
            return found
        bins = _bins(rt)
        timed, wrong = bins < _BINS, _wrong(trials.columns, layout)
        if self.last is not None:
            found = timed & (bins >= self.last)
        around = np.add.outer(self.errors, np.arange(-1, _JITTER + 1))
        known, others = trials.where(timed), trials.where(timed & ~(wrong & np.isin(bins, around)))
        slow = rt >= trials.spread(known.ranked_rt((known.counts - 1) // 2))
        final = ~(rt <= trials.spread(others.ranked_rt(others.counts - 1)))
        for at, near in zip(self.errors, around, strict=True):
            # Real errors may share the bin. They are not at one time, nor the slowest in a cell.
            values, repeats = np.unique(rt[wrong & (bins == at)], return_counts=True)
            exact = np.isin(rt, values[repeats > repeats.sum() / 2])
            found |= wrong & slow & np.isin(bins, near) & (exact | final)
        return found


def _own_piles(trials: Trials, layout: Layout) -> Array:
    """The piles that end single cells, as they do if each person had a deadline of their own."""
    rt, n, wrong = trials["rt"], trials.counts, _wrong(trials.columns, layout)
    slowest, correct = trials.ranked_rt(n - 1), trials.where(~wrong)
    first = np.fmax(slowest - _LATE_TIMER, correct.ranked_rt(correct.counts - 1))
    last = rt >= trials.spread(first)
    run = last & wrong
    size = trials.total(run)
    others, usable = np.maximum(n - size, 1), n - size > _NEIGHBOURS
    rate = np.minimum((n - correct.counts - size + 1) / (others + 2), 0.5)
    span = np.maximum(slowest - trials.ranked_rt(others - _NEIGHBOURS), _BIN / 10)
    # By chance, so many RTs would have to crowd the slowest, and be errors.
    chance = pdtrc(np.maximum(size - 2, 0), _NEIGHBOURS * _LATE_TIMER / span)
    chance *= bdtrc(size - 1, trials.total(last).astype(int), rate)
    chance = np.where(usable & (size > 1), chance, 1)
    piled, cells = chance < _SUSPECT, usable.sum()
    if bdtrc(piled.sum() - 1, cells, _SUSPECT) > _FALSE_ALARMS / 10:
        return run & trials.spread(chance * cells < _FALSE_ALARMS / 10)
    # A lone error at the end is a time-out too, if most such errors are more than chance gives.
    rest = usable & ~piled
    lone = np.count_nonzero(size[rest]) > 2 * rate[rest].sum()
    return run & trials.spread(piled | lone)


def _bins(rt: Array) -> Array:
    """A missing RT is past the last bin."""
    return np.fmin(np.maximum(rt + _LEAD, 0) / _BIN, _BINS).astype(int)


def _wrong(columns: Mapping[str, Array], layout: Layout) -> Array:
    """The trials that have no response, or an error."""
    wrong = np.zeros(len(columns["rt"]), bool)
    for name in (column.name for column in layout.columns if column.name != "rt"):
        wrong |= columns[name] != 1 if name == "correct" else np.isnan(columns[name])
    return wrong


def _stands_out(counts: Array, at: int, tests: int) -> bool:
    """Whether this bin holds far more than its neighbours, whatever the clock's resolution."""
    if counts[at] < 3:
        return False
    filled = np.flatnonzero(counts)
    before = filled[filled < at - _JITTER][-_NEIGHBOURS:]
    near = np.append(before, filled[filled > at + _JITTER][:_NEIGHBOURS])
    if not len(near):
        return bool(counts[at] >= 5)
    density = (counts[near].sum() + 1) / (max(near[-1], at) - min(near[0], at))
    chance = pdtrc(counts[at] - 2, max(density, counts[near].mean() - 1))
    # Another deadline's pile may be among the neighbours, so the largest of them is set aside.
    largest = np.sort(counts[near])[-min(2, len(near))]
    return bool(counts[at] >= 3 * largest and chance * tests < _FALSE_ALARMS)
