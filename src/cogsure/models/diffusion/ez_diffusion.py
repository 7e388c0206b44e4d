"""What the two EZ diffusion models share, for the analyses that need more than `SummaryModel`."""

from collections.abc import Hashable
from typing import Protocol

from cogsure.core.arrays import Values
from cogsure.core.trials import Trials
from cogsure.models.base.ez import Named, SummaryModel
from cogsure.models.diffusion.outcomes import Outcomes
from cogsure.models.timing.window import Timing


class EZDiffusion(SummaryModel, Hashable, Protocol):
    @property
    def timing(self) -> Timing: ...

    @property
    def outcomes(self) -> Outcomes: ...

    def strength(self, observed: Named) -> Values:
        """The estimate of r·v, from completed summaries, whose `n_rt` is the number of RTs."""

    def scaled(self, parameters: Named) -> tuple[Values, Values]:
        """r·v and r²."""

    def unscaled(self, strength: Values, area: Values, ndt: Values) -> tuple[Values, ...]:
        """Drift, boundary and ndt, from r·v, r² and ndt."""

    def timed(self, trials: Trials) -> Trials:
        """Those whose RTs are summarized."""
