"""Which trials are left out before any summary: missing ones, anticipations and gross lapses."""

from dataclasses import dataclass
from functools import reduce
from math import inf
from operator import or_

import numpy as np

from cogsure.arrays import Array, Values
from cogsure.distribution import Flag
from cogsure.errors import InputError
from cogsure.models.columns import Layout
from cogsure.models.trials import Trials

MISSING, ANTICIPATION, LAPSE = "missing response", "anticipation", "lapse"
MANY = 0.1
THINNED = Flag(
    "many trials left out",
    f"Over {MANY:.0%} of the trials were left out, so the rest may not represent them; see the "
    "exclusions.",
)

# No response to a stimulus is faster than this, in seconds.
_FASTEST = 0.1
# Up to this many seconds, a slow response in a quick task gets the benefit of the doubt.
_PLAUSIBLE = 4.0
# The share of clean trials that the rule for lapses may take.
_FALSE_ALARMS = 5e-5


@dataclass(frozen=True)
class Screening:
    """The rule. A cut-off in seconds replaces the automatic one on its side."""

    automatic: bool = True
    min_rt: float | None = None
    max_rt: float | None = None

    def __post_init__(self) -> None:
        low, high = self.min_rt or 0, inf if self.max_rt is None else self.max_rt
        if not 0 <= low < high:
            raise InputError(
                f"min_rt is {self.min_rt} and max_rt is {self.max_rt}; give cut-offs in seconds, "
                "with 0 <= min_rt < max_rt."
            )
        if low >= 50:
            raise InputError(f"min_rt is {low:g}, but cut-offs are in seconds: use {low / 1000:g}.")

    def apply(self, trials: Trials, layout: Layout) -> tuple[Trials, dict[str, Array]]:
        """The trials kept, and for each reason the number left out of each cell."""
        outcomes = {column.name for column in layout.columns if column.gaps}
        gaps = (np.isnan(c) & (name not in outcomes) for name, c in trials.columns.items())
        missing = reduce(or_, gaps)
        excluded = {MISSING: trials.total(missing)}
        trials = trials.where(~missing)
        if "rt" not in trials.columns:
            return trials, excluded
        tail = max(column.tail for column in layout.columns)
        if tail == inf:
            low, high = self.min_rt or -inf, self.max_rt or inf
        else:
            low, high = self._fastest(trials), self._slowest(trials, tail)
        fast = trials["rt"] < trials.spread(low)
        slow = ~fast & (trials["rt"] > trials.spread(high))
        excluded |= {ANTICIPATION: trials.total(fast), LAPSE: trials.total(slow)}
        return trials.where(~(fast | slow)), excluded

    def _fastest(self, trials: Trials) -> Values:
        if self.min_rt is not None or not self.automatic:
            return self.min_rt or 0
        # Saccades and other very quick tasks keep their leading edge.
        return np.minimum(_FASTEST, trials.ranked_rt((trials.counts - 1) / 2) / 4)

    def _slowest(self, trials: Trials, tail: float) -> Values:
        if self.max_rt is not None or not self.automatic:
            return self.max_rt or inf
        first = _lapse_cutoff(trials, trials.counts, _FALSE_ALARMS, tail)
        gross = trials.total(trials["rt"] > trials.spread(first))
        # Gross lapses inflate the first estimate of the tail, and foretell milder ones. So cut
        # again without them, at a price of one clean trial for ten of them.
        share = _FALSE_ALARMS + gross / np.maximum(trials.counts, 1) / 10
        return _lapse_cutoff(trials, trials.counts - gross, share, tail)


def _lapse_cutoff(trials: Trials, n: Array, share: Values, tail: float) -> Array:
    """The RT that this `share` of clean trials pass, judged from each cell's fastest `n`.

    Above its median a decision time is nearly exponential. The scale of that tail is estimated
    with the slowest tenth censored, so that lapses hardly move it.
    """
    middle, top = (n - 1) // 2, np.floor(0.9 * (n - 1))
    median = trials.ranked_rt(middle)
    freedom = np.maximum(top - middle, 1)
    excess = trials.ranked_sum(middle + 1, top + 1) + (n - 1 - top) * trials.ranked_rt(top)
    scale = (excess - (n - 1 - middle) * median) / freedom
    # A ratio of exponential to Gamma: 9 scales for large n, more where the scale is uncertain.
    scales = freedom * np.expm1(-np.log(2 * share) / freedom)
    # Real tails are heavier than the model's, so plausible times get more room.
    lenient = np.minimum(median + 16 * scale, _PLAUSIBLE)
    # A coarse clock can make the scale zero; a lapse is at least twice the median.
    cutoff = np.maximum(np.maximum(median + tail * scales * scale, lenient), 2 * median)
    return np.where(top > middle, cutoff, inf)
