"""Source-monitoring trees that invert in closed form.

A count is named by the true source, then the response: `ab` is an item from A that was called B,
and n stands for new. Each tree's counts split into independent binomials, whose rates give the
parameters.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import ClassVar

import numpy as np
from scipy.special import expit

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Layout
from cogsure.core.trials import Trials
from cogsure.core.works import EZ_BOOTSTRAP, Citation
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base import counts
from cogsure.models.base.ez import Law, Named
from cogsure.models.base.frequencies import FrequencyModel

_LEVELS = ("a", "b", "new")
_TRIALS = Layout(
    "trials",
    (
        Column("source", "category", ("true_source", "stimulus"), levels=_LEVELS),
        Column("response", "category", ("resp",), levels=_LEVELS),
    ),
)
_ZERO = Flag(
    "zero count",
    "A response was never given to some kind of item, which can put an estimate on its bound. "
    "Report the interval with it.",
)
_NO_GUESSES = Flag(
    "g not identified",
    "No new item was called old, so nothing measures source guessing. The estimates assume "
    "g = ½; the intervals do not.",
    parameters=("g",),
    unidentified=True,
)
_CLIPPED = Flag(
    "estimate clipped",
    "The counts imply a value outside 0 to 1, which was moved to the bound. That is common with "
    "few trials; an interval that is also on the bound means that the tree does not fit.",
)
_UNDETECTED = Flag(
    "d not identified",
    "Old items were not clearly detected, so the data say little about memory for their source. "
    "Report the interval, not the estimate.",
    parameters=("d", "d1", "d2"),
    unidentified=True,
)
_EVEN_GUESSING = Flag(
    "D and d not identified",
    "g cannot be told from ½, where this tree gives only the product D(2d − 1). Do not report "
    'D or d. If old items can be called "new", use the six-parameter model.',
    parameters=("D", "d"),
    unidentified=True,
)
_OLD_CALLED_NEW = Flag(
    "old items called new",
    "The four-parameter tree has no such response, and leaving these out would inflate D. Use "
    "the six-parameter model: SourceMonitoring(), or `source` at the command line.",
    fatal=True,
)
# Far below any real difference of rates, and far above their rounding error.
_TINY = 1e-12
# An estimate this near a bound is on it.
_SLACK = 1e-9


def _counts(*names: str) -> Layout:
    return Layout("counts", tuple(Column(name, "count", shown=name[0]) for name in names))


def _probabilities(**meanings: str) -> tuple[Quantity, ...]:
    return tuple(Quantity(name, meaning, lower=0, upper=1) for name, meaning in meanings.items())


def _ratio(part: Values, whole: Values) -> Values:
    """`part`/`whole` for a `whole` that should be positive; 0/0 is ½.

    A draw of `whole` below zero sends the ratio far out on the side of `part`, where it was
    heading, rather than to the other side. Intervals then act like Fieller's.
    """
    return (part + _TINY / 2) / np.maximum(whole, _TINY)


class _Tree(FrequencyModel):
    @abstractmethod
    def _splits(self, observed: Named) -> list[tuple[Values, Values]]:
        """The successes and failures of each binomial."""

    @abstractmethod
    def _invert(self, rates: Sequence[Values], lean: Values) -> tuple[Values, ...]:
        """The parameters before clipping. `lean` is the side of ½ that g was seen on, as ±1."""

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        empty = (observed[name] < counts.EMPTY for row in self.table for name in row)
        outside = (abs(value - 0.5) > 0.5 + _SLACK for value in self._unclipped(observed))
        return {
            _ZERO: reduce(or_, empty),
            _NO_GUESSES: observed["na"] + observed["nb"] < counts.EMPTY,
            _CLIPPED: reduce(or_, outside),
        }

    def _unclipped(self, observed: Named) -> tuple[Values, ...]:
        # An empty split has rate ½.
        rates = [(k + (k + m == 0) / 2) / (k + m + (k + m == 0)) for k, m in self._splits(observed)]
        return self._invert(rates, _lean(observed))

    def _solve(self, observed: Named) -> list[Values]:
        return [np.clip(value, 0, 1) * (value > _SLACK) for value in self._unclipped(observed)]

    def _calibrated(self, observed: Named) -> Law:
        laws = [_rate_law(*split) for split in self._splits(observed)]
        width = len(laws[0])

        def draw(normal: Array, lean: Values, *constants: Values) -> list[Array]:
            rates = [
                _draw_rate(base, *constants[i * width : (i + 1) * width])
                for i, base in enumerate(normal)
            ]
            return [values.clip(0, 1, out=values) for values in self._invert(rates, lean)]

        return Law(len(laws), draw, [_lean(observed), *(value for law in laws for value in law)])


def _lean(observed: Named) -> Values:
    return 2.0 * (observed["na"] >= observed["nb"]) - 1


def _rate_law(successes: Values, failures: Values) -> tuple[Values, ...]:
    """The constants of `_draw_rate`: the law of the log odds against, and a stretch.

    After a zero count the stretch puts the outer 7% of the draws on the bound, so that the
    interval reaches the estimate, as Jeffreys' interval does by convention.
    """
    law = counts.log_odds_law(failures, successes)
    ends = [expit(-counts.draw_log_odds(z, *law)) for z in (-1.5, 1.5)]  # type: ignore[arg-type]
    low = np.minimum(*ends) * (successes < counts.EMPTY)
    high = 1 - (1 - np.maximum(*ends)) * (failures < counts.EMPTY)
    return *law, 1 / (high - low), low / (high - low)


def _draw_rate(
    normal: Array, shift: Values, scale: Values, bend: Values, stretch: Values, offset: Values
) -> Array:
    rate = counts.draw_log_odds(normal, shift, scale, bend)
    with np.errstate(over="ignore"):  # Infinite odds against are a rate of zero.
        np.exp(rate, out=rate)
    rate += 1
    np.divide(stretch, rate, out=rate)
    rate -= offset
    return rate.clip(0, 1, out=rate)


@dataclass(frozen=True)
class SourceMonitoring(_Tree):
    """The one-high-threshold model of source monitoring (Batchelder & Riefer, 1990).

    Items from sources A and B, and new items, are each called A, B or new. Guessing the source
    is the same for detected and undetected items (a = g), which leaves six parameters.

    Notes
    -----
    The estimates are the maximum-likelihood ones, unless a value had to be clipped to 0 or 1. The
    other parameters are not refitted after that. A cell can have these notes:

    - `zero count`: some response was never given to some kind of item.
    - `estimate clipped`: the counts imply a value outside 0 to 1.
    - `g not identified`: there were no false alarms, so the estimates assume g = ½.
    - `d not identified`: detection is within two standard errors of 0.

    Examples
    --------
    >>> counts = dict(aa=60, ab=20, an=20, ba=25, bb=45, bn=30, na=10, nb=10, nn=80)
    >>> [round(float(value), 3) for value in SourceMonitoring().estimate(counts).values()]
    [0.75, 0.625, 0.533, 0.32, 0.2, 0.5]
    """

    name: ClassVar[str] = "SourceMonitoring"
    citation: ClassVar = Citation(
        "the source-monitoring model (Batchelder & Riefer, 1990)",
        (
            "Batchelder, W. H., & Riefer, D. M. (1990). Multinomial processing models of source "
            "monitoring. Psychological Review, 97, 548–564.",
        ),
    )
    conventions: ClassVar[str] = "One-high-threshold source monitoring with a = g"
    parameters: ClassVar[tuple[Quantity, ...]] = _probabilities(
        D1="detecting an item from A as old",
        D2="detecting an item from B as old",
        d1="remembering the source of a detected item from A",
        d2="remembering the source of a detected item from B",
        b="guessing that an undetected item is old",
        g="guessing source A",
    )
    free: ClassVar[tuple[str, ...]] = tuple(quantity.name for quantity in parameters)
    table: ClassVar = (("aa", "ab", "an"), ("ba", "bb", "bn"), ("na", "nb", "nn"))
    layouts: ClassVar[tuple[Layout, ...]] = (_TRIALS, _counts(*table[0], *table[1], *table[2]))

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        *old, new = self._totals(observed)
        weak = []
        for misses, n in zip((observed["an"], observed["bn"]), old, strict=True):
            # The usual test of two proportions: are these items called new less than new ones?
            pooled = (misses + observed["nn"]) / (n + new)
            error = (pooled * (1 - pooled) * (1 / n + 1 / new)) ** 0.5
            weak.append(observed["nn"] / new - misses / n <= 2 * error)
        return {**super().cautions(observed, estimate), _UNDETECTED: weak[0] | weak[1]}

    def _probabilities(self, parameters: Named) -> dict[str, Values]:
        D1, D2, d1, d2, b, g = (parameters[name] for name in self.free)
        guess_1, guess_2 = D1 * (1 - d1) + (1 - D1) * b, D2 * (1 - d2) + (1 - D2) * b
        return {
            "aa": D1 * d1 + guess_1 * g,
            "ab": guess_1 * (1 - g),
            "an": (1 - D1) * (1 - b),
            "ba": guess_2 * g,
            "bb": D2 * d2 + guess_2 * (1 - g),
            "bn": (1 - D2) * (1 - b),
            "na": b * g,
            "nb": b * (1 - g),
            "nn": 1 - b,
        }

    def _splits(self, observed: Named) -> list[tuple[Values, Values]]:
        aa, ab, an, ba, bb, bn, na, nb, nn = (observed[name] for row in self.table for name in row)
        return [(aa + ab, an), (ab, aa), (na + nb, nn), (na, nb), (ba + bb, bn), (ba, bb)]

    def _invert(self, rates: Sequence[Values], lean: Values) -> tuple[Values, ...]:
        old_1, wrong_1, b, g, old_2, wrong_2 = rates
        rejected = 1 - b
        D1, D2 = _ratio(old_1 - b, rejected), _ratio(old_2 - b, rejected)
        # Only a guess names the wrong source, so errors tell how many "old" responses were guesses.
        d1 = _ratio(old_1 * (1 - _ratio(wrong_1, 1 - g)), D1)
        d2 = _ratio(old_2 * (1 - _ratio(wrong_2, g)), D2)
        return D1, D2, d1, d2, b, g


@dataclass(frozen=True)
class SourceMonitoring4(_Tree):
    """The four-parameter tree of Vandekerckhove and Fox (2026).

    Old items are only called A or B. Detection shows only in how far it dilutes a guessing bias,
    so near g = ½ neither D nor d is identified; the result says so.

    Notes
    -----
    With each count as a proportion of the items from its source, c = nn, g = na / (na + nb), D =
    (aa + ba − 2g) / (1 − 2g) and d = ½ + (aa − ba) / 2D.

    At g = ½ the data show only the product D(2d − 1). The interval of D is then about 0 to 1. That
    of d runs from about ½ to 1 if the sources were clearly told apart, and from 0 to 1 if not.

    The notes are those of `SourceMonitoring`, with these differences:

    - `d not identified`: detection is estimated as 0.
    - `D and d not identified`: g is within three standard errors of ½.
    - `old items called new`: the tree has no such response, so the cell has no estimate.

    Examples
    --------
    >>> counts = dict(aa=80, ab=20, ba=44, bb=56, na=40, nb=10, nn=50)
    >>> [round(float(value), 3) for value in SourceMonitoring4().estimate(counts).values()]
    [0.6, 0.8, 0.5, 0.8]
    """

    name: ClassVar[str] = "SourceMonitoring4"
    citation: ClassVar = Citation(
        f"the source-monitoring tree ({EZ_BOOTSTRAP.words})", EZ_BOOTSTRAP.references
    )
    conventions: ClassVar[str] = "Four-parameter source monitoring; old items are called A or B"
    parameters: ClassVar[tuple[Quantity, ...]] = _probabilities(
        D="detecting an old item",
        d="naming the right source of a detected item",
        c="calling a new item new",
        g="guessing source A",
    )
    free: ClassVar[tuple[str, ...]] = tuple(quantity.name for quantity in parameters)
    table: ClassVar = (("aa", "ab"), ("ba", "bb"), ("na", "nb", "nn"))
    # `an` and `bn` are read where they exist, so that they are never passed over.
    layouts: ClassVar[tuple[Layout, ...]] = (
        *SourceMonitoring.layouts,
        _counts(*table[0], *table[1], *table[2]),
    )

    def summarize(self, trials: Trials) -> dict[str, Array]:
        return SourceMonitoring().summarize(trials)

    def obstacles(self, observed: Named) -> Flags:
        called_new = observed.get("an", 0) + observed.get("bn", 0) > 0
        return {**super().obstacles(observed), _OLD_CALLED_NEW: called_new}

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        # Three standard errors, so that a true g of ½ is all but always flagged.
        even = (observed["na"] - observed["nb"]) ** 2 <= 9 * (observed["na"] + observed["nb"])
        return {
            **super().cautions(observed, estimate),
            _EVEN_GUESSING: even,
            _UNDETECTED: ~even & (estimate["D"] == 0),
        }

    def _probabilities(self, parameters: Named) -> dict[str, Values]:
        D, d, c, g = (parameters[name] for name in self.free)
        return {
            "aa": D * d + (1 - D) * g,
            "ab": D * (1 - d) + (1 - D) * (1 - g),
            "ba": D * (1 - d) + (1 - D) * g,
            "bb": D * d + (1 - D) * (1 - g),
            "na": (1 - c) * g,
            "nb": (1 - c) * (1 - g),
            "nn": c,
        }

    def _splits(self, observed: Named) -> list[tuple[Values, Values]]:
        aa, ab, ba, bb, na, nb, nn = (observed[name] for row in self.table for name in row)
        return [(aa, ab), (ba, bb), (na, nb), (nn, na + nb)]

    def _invert(self, rates: Sequence[Values], lean: Values) -> tuple[Values, ...]:
        a_given_a, a_given_b, g, c = rates
        # The guessing bias, and the part of it that detection removes from old items.
        bias = lean * (2 * g - 1)
        removed = bias - lean * (a_given_a + a_given_b - 1)
        D = _ratio(removed, bias)
        # Without a bias D may be as low as the data allow, which puts d on a bound.
        least = np.maximum(D, 0) * (bias > 0)
        return D, _ratio(least + a_given_a - a_given_b, least + least), c, g
