"""How a fit treated time-outs and cut-offs, in words."""

from dataclasses import dataclass

import numpy as np

from cogsure.api.verdict import Concern
from cogsure.arrays import Array
from cogsure.models.ez import Named
from cogsure.models.window import limit
from cogsure.report.printout import counted

# With less than this share of the trials unseen, it hardly matters where the RTs end.
_SLIGHT = 0.002


@dataclass(frozen=True)
class Timeouts:
    """Each array has a value a cell."""

    #: The summaries in `window.SUMMARIES`; none if nothing was cut off.
    window: Named
    n: Array
    #: The number of trials that the fit puts past the deadline.
    late: Array
    #: Those with no response that were logged with one, and those that cannot have been slow.
    logged: Array
    random: Array
    #: Whether the deadline was found from the RTs.
    noticed: Array
    #: Whether the model has equations for a deadline. If not, it expects no trials past this one.
    modelled: bool = True

    def sentences(self) -> list[str]:
        """What was done, for the printout and the methods paragraph."""
        found = []
        if logged := self.logged.sum():
            found.append(
                f"{counted(logged, 'trial')} that piled up at one RT were taken as time-outs."
            )
        if random := self.random.sum():
            found.append(
                f"{counted(random, 'trial')} with no response {'was' if random == 1 else 'were'} "
                "taken as missing at random, since the RTs show that no deadline applied."
            )
        if self._limited.any():
            found.append(self._treatment())
        if self.modelled and (early := np.sum(self.window.get("n_early", 0))):
            found.append(
                f"About {early:,.0f} of the trials under {np.nanmax(self.window['min_rt']):g} s "
                "were as accurate as decisions, and were allowed for as far as the model expects."
            )
        return found

    def hints(self) -> list[str]:
        if not np.isfinite(self.window.get("slowest_rt", np.nan)).any():
            return []
        return [
            "State the deadline (--deadline), or deadline=False (--no-deadline) if there was none."
        ]

    def concerns(self) -> list[Concern]:
        if not (self.noticed & self._removed).any() or self._share(self._removed) <= _SLIGHT:
            return []
        text = (
            f"The RTs stop at {self._limit}, as if slower trials had been removed. The fit allows "
            "for that, at a cost in precision. Keep those rows if you have them, or state the "
            "deadline (--deadline). If nothing was removed, give deadline=False (--no-deadline)."
        )
        return [Concern("RTs end abruptly", text, ("drift", "boundary", "ndt"))]

    @property
    def _limited(self) -> Array:
        return np.isfinite(limit(self.window)) & (self.n > 0)

    @property
    def _removed(self) -> Array:
        return self._limited & np.isnan(self.window.get("n_missed", np.nan))

    @property
    def _limit(self) -> str:
        known = self.window["deadline"][np.isfinite(self.window["deadline"])]
        if not len(known):
            return "each cell's slowest RT"
        ends = dict.fromkeys(f"{end:.4g}" for end in (known.min(), known.max()))
        return f"{'about ' * bool(self.noticed.any())}{' to '.join(ends)} s"

    def _share(self, cells: Array) -> float:
        return float(self.late[cells].sum() / max((self.late + self.n)[cells].sum(), 1))

    def _treatment(self) -> str:
        missed, late = np.nansum(self.window.get("n_missed", 0) * self._limited), self.late.sum()
        if not self.modelled:
            return f"The model expects next to no trials past {self._limit}, so none was put back."
        if self._removed.any():
            return (
                f"The RTs were fitted as cut off at {self._limit} (truncated), with an estimated "
                f"{self._share(self._removed):.1%} of trials beyond."
            )
        trials = f"{counted(missed, 'trial')} with no response"
        verb = "was" if missed == 1 else "were"
        if late > missed - 0.5:
            return f"The {trials} by {self._limit} {verb} fitted as slower than that (censored)."
        if late < 1:
            return (
                f"The {trials} {verb} put down mostly to inattention, since the other RTs imply "
                f"that less than one trial was slower than {self._limit}."
            )
        return (
            f"Of the {trials} by {self._limit}, about {late:,.0f} "
            f"{'was' if round(late) == 1 else 'were'} fitted as slower than that (censored), as "
            "the other RTs imply. The rest were put down to inattention."
        )
