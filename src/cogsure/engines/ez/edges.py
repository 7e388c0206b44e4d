"""Whether RTs end abruptly, as they do at a deadline or a cut-off. No model is assumed.

Take the slowest R of some RTs, as excesses over the next. In a tail that fades the largest excess
is several times their mean, about ln R + 0.6 if the tail is exponential. At an edge it is twice
their mean. That ratio is called the lead here.
"""

from collections.abc import Mapping, Sequence
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, ndtri

from cogsure.core.arrays import Array, Values
from cogsure.core.trials import Trials

# R is this share of the trials, up to a limit that is higher for many cells together.
_SHARE, _POOLED, _OWN, _FEWEST = 0.25, 96, 32, 5
# In exponential tails. Real ones are often lighter, and give ten or more times as many.
_FALSE_ALARMS = 1e-4
# Once one condition is seen to have a deadline, another is far likelier to.
_ONCE_SEEN = 1e-2
# A gap that has room for so many more RTs, at the rate of the last few, is no accident.
_ROOM = -np.log(_FALSE_ALARMS)
# A normal score with p = .001.
_CLEAR = 3.09


class Tail(NamedTuple):
    """The slowest RTs of some cells together, and the slowest distinct ones, both rising."""

    times: Array
    distinct: Array

    @classmethod
    def of(cls, trials: Trials, cells: Array) -> "Tail":
        times = trials.ordered_rt(cells)
        return cls._slowest(times, times[np.diff(times, append=np.inf) > 0])

    @classmethod
    def joined(cls, parts: Sequence["Tail"]) -> "Tail":
        times, distinct = (np.concatenate(part) for part in zip(*parts, strict=True))
        return cls._slowest(np.sort(times), np.unique(distinct))

    @classmethod
    def _slowest(cls, times: Array, distinct: Array) -> "Tail":
        # Copies, so that the rest can be freed.
        return cls(*(own[-int(_POOLED / _SHARE) :].copy() for own in (times, distinct)))


class Ends(NamedTuple):
    #: (cells,): where the RTs of a cell's study or condition end abruptly; NaN if they do not.
    common: Values = np.nan
    #: Whether, with no common edge, the cells' RTs end abruptly each at its own time.
    own: bool = False
    #: Whether the RTs clearly fade, so that the trials with no response cannot have been slow.
    fading: bool = False


def own_tails(trials: Trials) -> dict[str, Array]:
    """Each cell's `lead`, mean `excess`, and `spacing` of its slowest RTs; NaN if it has few."""
    n, size = trials.counts, _own_size(trials.counts)
    base, slowest = trials.ranked_rt(n - 1 - size), trials.ranked_rt(n - 1)
    excess = trials.ranked_sum(n - size, n) / np.maximum(size, 1) - base
    usable = np.where((size >= _FEWEST) & (excess > 1e-9), 1, np.nan)
    spacing = (slowest - trials.ranked_rt(n - 1 - 2 * _FEWEST)) / (2 * _FEWEST)
    excess *= usable
    return {"lead": (slowest - base) / excess, "excess": excess, "spacing": spacing * usable}


def find_ends(cells: Mapping[str, Array], groups: Sequence[tuple[Array, Tail]]) -> Ends:
    """`cells` has each one's `n`, `own_tails`, `slowest` RT and `stated` limit, and its counts of
    `unanswered` trials and `lapses`. `groups` are the study and its conditions, as masks of cells
    with their tails. Where limits are stated, only an end that is clearly sooner counts."""
    # One or two times far beyond the rest may be glitches. More show that no deadline applied.
    groups, tests = [one for one in groups if cells["lapses"][one[0]].sum() < 3], len(groups)
    common, stated = _common_ends(groups, cells["stated"], _FALSE_ALARMS / tests), cells["stated"]
    usable = np.isfinite(cells["lead"])
    if np.isfinite(stated).any() or not usable.any():
        return Ends(common)
    if np.isfinite(common).any():
        rest = [one for one in groups if np.isnan(common[one[0]]).all()]
        common = np.fmin(common, _common_ends(rest, stated, _ONCE_SEEN))
        # The common end may be only the longest of people's own deadlines.
        if _end_apart(cells, common):
            return Ends(own=True)
        short = common > cells["slowest"] + _ROOM * cells["spacing"]
        return Ends(np.where(short & (cells["unanswered"] > 0), np.nan, common))

    fading = True
    for own, tail in groups:
        if cut := np.count_nonzero(cells["unanswered"][own] * cells["n"][own]):
            lead, size = _lead(tail.times)
            mean, sd = _lead_law(size, cut / 2)
            fading &= bool(lead > mean + 2.5 * sd)
    # People may each have had a deadline of their own, which their pooled RTs would hide.
    leads, n, missed = (cells[name][usable] for name in ("lead", "n", "unanswered"))
    mean, sd = _lead_law(_own_size(n), np.minimum(missed, 3))
    gaps = ((leads - mean) / sd)[missed > 0]
    fading &= bool(gaps.sum() > _CLEAR * len(gaps) ** 0.5)
    return Ends(common, _each_abrupt(cells, usable), fading)


def _end_apart(cells: Mapping[str, Array], common: Array) -> bool:
    """Whether the cells stop too far short of a common end. If it were theirs, each one's tail
    would imply one more RT before it on average, with an SD of one."""
    scale, spacing = cells["excess"], np.maximum(cells["spacing"], cells["excess"] / _POOLED)
    beyond = scale / spacing * np.exp(-_FEWEST * spacing / scale)
    due = beyond * -np.expm1((cells["slowest"] - common) / scale)
    due = np.minimum(due[np.isfinite(due)], _ROOM)
    return len(due) > 1 and bool(due.mean() > 1 + _CLEAR / len(due) ** 0.5)


def _each_abrupt(cells: Mapping[str, Array], chosen: Array) -> bool:
    leads, n = cells["lead"][chosen], cells["n"][chosen]
    # No real tail is much lighter than a normal's, which these must clearly be.
    gaps = (leads - 0.9 * _normal_lead(_own_size(n), n)) / _lead_law(_own_size(n), 1)[1]
    # Cells that end on the very same trial are no independent evidence.
    alike = np.unique(cells["slowest"][chosen], return_counts=True)[1]
    independent = alike.sum() ** 2 / (alike @ alike)
    return len(alike) > 1 and bool(gaps.mean() < -_CLEAR / independent**0.5)


def _own_size(n: Array) -> Array:
    return np.minimum(_OWN, np.floor(_SHARE * n))


def _common_ends(groups: Sequence[tuple[Array, Tail]], stated: Array, level: float) -> Array:
    ends = np.full(stated.shape, np.nan)
    for own, tail in groups:
        if not (_abrupt(*_lead(tail.times), level) and _without_repeats(tail.distinct, level)):
            continue
        if np.isfinite(stated).any():
            last, tick = tail.times[-_OWN:], np.diff(tail.distinct).min(initial=np.inf)
            room = _ROOM * (np.ptp(last) + tick) / len(last)
            own = own & (stated > last[-1] + tick + room)
        ends[own] = np.fmin(ends[own], tail.times[-1])
    return ends


def _lead(times: Array) -> tuple[float, int]:
    """The lead and R, from all of some rising times, or from as many as a `Tail` keeps."""
    size = int(_SHARE * len(times))
    if size < _FEWEST:
        return np.nan, size
    excess = times[-size:] - times[-size - 1]
    return float(excess[-1] / excess.mean()) if excess[-1] > 0 else 1.0, size


def _without_repeats(distinct: Array, level: float) -> bool:
    """Whether an edge is more than the look of trials that stand in the data many times."""
    (lead, size), gaps = _lead(distinct), np.diff(distinct)
    # On a coarse clock, RTs that fill every tick up to the last are an edge too.
    filled = size >= _FEWEST and bool(gaps[-size:].max() < 1.5 * gaps.min())
    return filled or _abrupt(lead, size, max(level, _FALSE_ALARMS))


def _abrupt(lead: float, size: int, level: float) -> bool:
    """By the exact law of the lead in an exponential tail (Fisher, 1929)."""
    if not lead < np.log(max(size, 1)):
        return False
    # Under 2 the sum cancels badly, and the chance is already negligible in a sample this large.
    lead = max(lead, 2) if size > 48 else lead
    chance = sum(
        (-1) ** j * comb(size, j) * (1 - j * lead / size) ** (size - 1)
        for j in range(int(size / lead) + 1)
    )
    return chance < level


def _lead_law(size: Values, cut: Values) -> tuple[Values, Values]:
    """The lead's mean and SD in an exponential tail that has lost its `cut` slowest trials.

    The i-th gap from the end is then exponential, with a mean of 1/(i + cut).
    """
    size = np.maximum(size, 1)
    total = digamma(size + cut + 1) - digamma(cut + 1)
    excess = 1 - cut * total / size
    lead = total / excess
    # By the delta method, with an integral for the sum of the gaps' variances.
    squares, slope = 1 / (cut + 0.6) - 1 / (size + cut + 0.6), lead / size
    variance = (1 + slope * cut) ** 2 * squares - 2 * slope * (1 + slope * cut) * total
    return lead, np.sqrt(np.maximum(variance + slope * lead, 1e-6)) / excess


def _normal_lead(size: Array, n: Array) -> Array:
    """The lead to expect of `n` normal times, by Blom's scores."""
    share = (size + 0.625) / (n + 0.25)
    base = -ndtri(share)
    excess = np.exp(-(base**2) / 2) / np.sqrt(2 * np.pi) / share - base
    return (-ndtri(0.625 / (n + 0.25)) - base) / excess
