"""The RT half of a diffusion model: from summaries of RT to the radius and non-decision time.

The responses give the strength r·v. With that known, RT is a fixed distribution scaled by r² and
shifted by ndt, so any measure of spread and location solves for the two.
"""

from collections.abc import Hashable
from typing import Protocol

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base.ez import Law, Named
from cogsure.models.timing.decision_time import DecisionTime

MIN_TRIALS, FEW_TRIALS = 5, 20

RT = Column("rt", "time", ("response_time", "reaction_time", "latency"))
N = Column("n", "count", ("n_trials", "trials"))

_TOO_FEW = Flag("too few trials", f"An estimate needs at least {MIN_TRIALS} usable RTs.", True)
_CONSTANT = Flag("constant RT", "The RTs do not vary; check that the column holds RTs.", True)
_FEW = Flag("few trials", f"Under {FEW_TRIALS} RTs: intervals are wide and only approximate.")
_NEGATIVE_NDT = Flag(
    "negative ndt",
    "RTs vary more than the model allows for their mean. Look for slow outliers (max_rt), or "
    "conditions mixed in one cell.",
    parameters=("boundary", "ndt"),
)
_SLOW = Flag("RTs over a minute", "Times must be in seconds; these look like milliseconds.")


class Measure(Hashable, Protocol):
    """One way to measure the location and spread of one family's decision times.

    `row` and `position` are those of `timing.tables`.
    """

    @property
    def family(self) -> DecisionTime: ...

    @property
    def summaries(self) -> tuple[Quantity, ...]: ...

    @property
    def columns(self) -> tuple[Column, ...]:
        """The summaries that must be given."""

    def summarize(self, trials: Trials) -> dict[str, Array]: ...

    def extent(self, observed: Named) -> tuple[Values, Values]:
        """The location and spread of RT, both in seconds; NaN if a summary is missing."""

    def named(self, location: Values, spread: Values) -> dict[str, Values]:
        """The summaries with this `extent`."""

    def unit(self, strength: Values) -> tuple[Values, Values]:
        """The location and spread of decision time at radius 1."""

    def between(self, row: Values, early: Values, late: Values) -> tuple[Values, Values]:
        """Those of standard times, without the fastest and slowest of these shares."""

    def without(
        self, n: Values, location: Values, spread: Values, slowest: Values
    ) -> tuple[Values, Values]:
        """Those of a sample, without its slowest RT."""

    def filled(
        self, row: Values, share: Values, location: Values, spread: Values, deadline: Values
    ) -> tuple[Values, Values]:
        """Those of all trials, from those of the responses and the share past the deadline."""

    def law(
        self, n: Values, observed: Named, strength: Values, method: str, late: Values = None
    ) -> Law:
        """Its draws are a location and a spread. `late` is the share past a deadline, if any."""


def obstacles(n: Values, spread: Values) -> Flags:
    # A spread under a microsecond is rounding error.
    return {_TOO_FEW: n < MIN_TRIALS, _CONSTANT: (spread < 1e-6) & (n >= MIN_TRIALS)}


def cautions(n: Values, location: Values, ndt: Values) -> Flags:
    return {_FEW: n < FEW_TRIALS, _NEGATIVE_NDT: ndt < 0, _SLOW: location > 60}
