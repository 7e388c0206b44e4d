"""The RT half of a diffusion model: from summaries of RT to the radius and non-decision time.

The responses give the strength r·v. With that known, RT is a fixed distribution scaled by r² and
shifted by ndt, so any measure of spread and location solves for the two.
"""

from typing import Protocol

from cogsure.arrays import Array, Values
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.columns import Column
from cogsure.models.ez import Law, Named
from cogsure.models.trials import Trials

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
)
_SLOW = Flag("RTs over a minute", "Times must be in seconds; these look like milliseconds.")


class Timing(Protocol):
    """One way to summarise the RTs of one family of decision times."""

    @property
    def summaries(self) -> tuple[Quantity, ...]: ...

    @property
    def columns(self) -> tuple[Column, ...]:
        """The summaries that must be given."""

    def summarize(self, trials: Trials) -> dict[str, Array]: ...

    def extent(self, observed: Named) -> tuple[Values, Values]:
        """The location and spread of RT, both in seconds; NaN if a summary is missing."""

    def forward(self, strength: Values, area: Values, ndt: Values) -> dict[str, Values]:
        """The summaries that r·v, r² and ndt imply."""

    def solve(self, strength: Values, observed: Named) -> tuple[Values, Values]:
        """r² and ndt."""

    def law(self, n: Values, observed: Named, strength: Values, method: str) -> Law:
        """Its `draw(normal, strength draws, *constants)` gives draws of r² and ndt."""


def obstacles(n: Values, spread: Values) -> Flags:
    # A spread under a microsecond is rounding error.
    return {_TOO_FEW: n < MIN_TRIALS, _CONSTANT: (spread < 1e-6) & (n >= MIN_TRIALS)}


def cautions(n: Values, location: Values, ndt: Values) -> Flags:
    return {_FEW: n < FEW_TRIALS, _NEGATIVE_NDT: ndt < 0, _SLOW: location > 60}
