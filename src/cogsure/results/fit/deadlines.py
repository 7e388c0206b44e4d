"""How a fit treated time-outs and cut-offs, in words."""

from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.models.base.ez import Named
from cogsure.models.timing.window import limit
from cogsure.results.fit.verdict import Concern
from cogsure.results.text.printout import counted

# With less than this share of the trials unseen, it hardly matters where the RTs end.
_SLIGHT = 0.002
# Times within this share of each other are one deadline, but for the timer.
_SAME = 0.02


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
    #: The deadline that the user gave, and the number of trials over `max_rt`.
    stated: Values = np.nan
    cut: Values = 0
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
        if self._unknown and self.modelled and not self._removed.any():
            found.append("Where the deadline was not known, a cell's slowest RT stood in for it.")
        if self.modelled and (early := np.sum(self.window.get("n_early", 0))):
            found.append(
                f"By their accuracy, about {early:,.0f} of the trials under "
                f"{np.nanmax(self.window['min_rt']):g} s may have been decisions. They were "
                "allowed for as far as the model expects any."
            )
        return found

    def hints(self) -> list[str]:
        hint = "If you know it, give --deadline; if there was none, --no-deadline (deadline=False)."
        return [hint] * self._unknown

    def concerns(self) -> list[Concern]:
        if (sooner := self.noticed & (limit(self.window) < (1 - _SAME) * self.stated)).any():
            text = (
                f"The deadline given is {_span(np.broadcast_to(self.stated, sooner.shape)[sooner])}"
                f", but the RTs stop at {self._at(sooner)}, and the fit uses that. Check that the "
                "deadline is timed from the same moment as the RTs."
            )
            return [Concern("RTs end before the deadline", text)]
        found = self.noticed & self._removed & np.isnan(self.stated)
        if not found.any() or self._share(found) <= _SLIGHT:
            return []
        text = (
            f"The RTs stop at {self._at(found)}, as if slower trials had been removed. The fit "
            "allows for that, at a cost in precision. Keep those rows if you have them, or state "
            "the deadline (--deadline). If none was removed, give deadline=False (--no-deadline)."
        )
        if some := (self.n[~found] > 0).any():
            text += " A deadline in the other cells would be too late to see, so state that too."
        where = counted(found.sum(), "cell") * bool(some)
        return [Concern("RTs end abruptly", text, ("drift", "boundary", "ndt"), where, found)]

    @property
    def _limited(self) -> Array:
        return np.isfinite(limit(self.window)) & (self.n > 0)

    @property
    def _removed(self) -> Array:
        return self._limited & np.isnan(self.window.get("n_missed", np.nan))

    @property
    def _unknown(self) -> bool:
        return bool(np.isfinite(self.window.get("slowest_rt", np.nan)).any())

    def _at(self, cells: Array) -> str:
        known = self.window["deadline"][cells & np.isfinite(self.window["deadline"])]
        return _span(known, bool(self.noticed.any())) if len(known) else "each cell's slowest RT"

    def _share(self, cells: Array) -> float:
        return float(self.late[cells].sum() / max((self.late + self.n)[cells].sum(), 1))

    def _treatment(self) -> str:
        missed, late = np.nansum(self.window.get("n_missed", 0) * self._limited), self.late.sum()
        at, cut = self._at(self._limited), np.sum(self.cut)
        if not self.modelled:
            return f"The model expects next to no trials past {at}, so none was put back."
        if (removed := self._removed).any():
            some = f" in {counted(removed.sum(), 'cell')}" * bool((self.n[~removed] > 0).any())
            return (
                f"The RTs{some} were fitted as cut off at {at} (truncated), with an estimated "
                f"{self._share(removed):.1%} of trials beyond."
            )
        kinds = [f"over {at}"] * bool(cut) + ["with no response"] * bool(missed > cut or not cut)
        trials = f"{counted(missed, 'trial')} {' or '.join(kinds)}"
        trials += f" by {at}" * (not cut and not self._unknown)
        verb, slow = "was" if missed == 1 else "were", "as slow, with an unknown RT (censored)"
        if late > missed - 0.5:
            return f"The {trials} {verb} fitted {slow}."
        if late < 1:
            return (
                f"The {trials} {verb} given little weight, since the other RTs imply that less "
                "than one trial was that slow."
            )
        return (
            f"Of the {trials}, about {late:,.0f} {'was' if round(late) == 1 else 'were'} fitted "
            f"{slow}, as the other RTs imply. The rest were left out as possible inattention."
        )


def _span(times: Array, found: bool = False) -> str:
    """`found` says that they come from the RTs, and so are rough."""
    ends = (times.min(), times.max())[int(found and np.ptp(times) < _SAME * times.max()) :]
    shown = dict.fromkeys(f"{end:.{3 if found else 4}g}" for end in ends)
    return f"{'about ' * bool(found)}{' to '.join(shown)} s"
