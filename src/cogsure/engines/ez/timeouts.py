"""What a fit did about time-outs and cut-offs, as notes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.notes import Deadline, Fault, Note
from cogsure.models.base.ez import Named
from cogsure.models.timing.window import limit

# With less than this share of the trials unseen, it hardly matters where the RTs end.
_SLIGHT = 0.002
# Times within this share of each other are one deadline, but for the timer.
_SAME = 0.02


class Span(NamedTuple):
    """The least and the greatest of some deadlines. `rough` ones were found from the RTs."""

    ends: tuple[float, ...]
    rough: bool = False

    @classmethod
    def of(cls, times: Array, rough: bool = False) -> "Span":
        """It has no ends if each cell's slowest RT stood in for its deadline."""
        if not len(times):
            return cls(())
        same = rough and np.ptp(times) < _SAME * times.max()
        return cls((times.max(),) if same else (times.min(), times.max()), rough)


@dataclass(frozen=True)
class Timeouts:
    """Each array has a value a cell."""

    #: The summaries in `window.SUMMARIES`; none if nothing was cut off.
    window: Named
    n: Array
    #: The number of trials that the fit puts past the deadline.
    late: Array
    #: Whether the model has equations for a deadline. If not, it expects no trials past this one.
    repaired: bool = True
    #: Those with no response that were logged with one, and those that cannot have been slow.
    logged: Values = 0
    random: Values = 0
    #: Whether the deadline was found from the RTs.
    noticed: Values = False
    #: The deadline that the user gave, and the number of trials over `max_rt`.
    stated: Values = np.nan
    cut: Values = 0

    def notes(self) -> list[Note]:
        counts = {Deadline.PILED: np.sum(self.logged), Deadline.RANDOM: np.sum(self.random)}
        found = [Note(kind, count) for kind, count in counts.items() if count]
        if not self.window:
            return found
        limited = np.isfinite(limit(self.window)) & (self.n > 0)
        removed = limited & np.isnan(self.window.get("n_missed", np.nan))
        unknown = bool(np.isfinite(self.window.get("slowest_rt", np.nan)).any())
        if limited.any():
            found.append(self._treatment(limited, removed, unknown))
        if unknown:
            stood_in = self.repaired and not removed.any()
            found.append(Note(Deadline.UNKNOWN, values={"stood_in": stood_in}))
        if self.repaired and (early := np.sum(self.window.get("n_early", 0))):
            found.append(Note(Deadline.EARLY, early, {"min_rt": np.nanmax(self.window["min_rt"])}))
        return found + self._faults(removed)

    def _treatment(self, limited: Array, removed: Array, unknown: bool) -> Note:
        at = {"at": self._at(limited)}
        if not self.repaired:
            return Note(Deadline.NEGLIGIBLE, values=at)
        if removed.any():
            values = {**at, "share": self._share(removed), "some": self._spares(removed)}
            return Note(Deadline.TRUNCATED, removed.sum(), values, removed)
        counts = {"late": self.late.sum(), "cut": np.sum(self.cut), "unknown": unknown}
        return Note(
            Deadline.CENSORED, np.nansum(self.window.get("n_missed", 0) * limited), at | counts
        )

    def _faults(self, removed: Array) -> list[Note]:
        if (sooner := self.noticed & (limit(self.window) < (1 - _SAME) * self.stated)).any():
            stated = Span.of(np.broadcast_to(self.stated, sooner.shape)[sooner])
            return [Note(Fault.ENDS_EARLY, values={"stated": stated, "at": self._at(sooner)})]
        found = self.noticed & removed & np.isnan(self.stated)
        if not found.any() or self._share(found) <= _SLIGHT:
            return []
        values = {"at": self._at(found), "some": self._spares(found)}
        return [Note(Fault.ENDS_ABRUPTLY, found.sum(), values, found, ("drift", "boundary", "ndt"))]

    def _at(self, cells: Array) -> Span:
        deadline = self.window["deadline"]
        return Span.of(deadline[cells & np.isfinite(deadline)], bool(np.any(self.noticed)))

    def _share(self, cells: Array) -> float:
        return float(self.late[cells].sum() / max((self.late + self.n)[cells].sum(), 1))

    def _spares(self, cells: Array) -> bool:
        return bool((self.n[~cells] > 0).any())
