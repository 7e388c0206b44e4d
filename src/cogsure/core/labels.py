"""What a number is (`Quantity`) and what is wrong with it (`Flag`)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import TypeAlias

import numpy as np

from cogsure.core.arrays import Array, Values, floats
from cogsure.core.errors import InputError

# Beyond any measurement, and keeps infinities out.
_HUGE = 1e30


@dataclass(frozen=True)
class Quantity:
    """A parameter or a summary: its meaning, and the values that it can take."""

    name: str
    meaning: str = ""
    unit: str = ""
    lower: float = -inf
    upper: float = inf
    whole: bool = False
    #: For an angle, the length of a full turn. Its estimate lies within half a turn of zero, and
    #: its draws within half a turn of the estimate, so an interval runs on past the seam.
    period: float | None = None
    #: The value to test its level against, if any means something.
    null: float | None = field(default=0.0, repr=False)

    @property
    def tested(self) -> float | None:
        """Its `null`, unless that is on or past a bound, where a test would be empty."""
        return self.null if self.null is not None and self.lower < self.null < self.upper else None

    def read(self, given: object) -> Values:
        """`given` as float64, a scalar if it was one. NaN passes; what cannot be does not."""
        try:
            values = floats(given)
        except (TypeError, ValueError):
            raise InputError(f"{self.name} must hold numbers, not {given!r:.60}.") from None
        wrong = self.impossible(values)
        if wrong.any() if wrong.ndim else wrong:
            place = f" at position {wrong.argmax()}" if wrong.ndim else ""
            raise InputError(self.objection(values.flat[wrong.argmax()], place))
        return values

    def wrap(self, values: Values, around: Values = 0) -> Values:
        """An angle moved by whole turns to within half a turn of `around`; others as they are."""
        if self.period is None:
            return values
        return values - self.period * np.round((values - around) / self.period)

    def on_bounds(self, values: Array) -> tuple[Array, ...]:
        """Which values are on the lower bound and which on the upper, to single precision."""
        return tuple(
            np.abs(values - bound) <= 2e-7 * abs(bound)
            if abs(bound) < inf
            else np.zeros(values.shape, bool)
            for bound in (self.lower, self.upper)
        )

    def impossible(self, values: Values) -> Values:
        wrong = (values < max(self.lower, -_HUGE)) | (values > min(self.upper, _HUGE))
        if self.whole:
            wrong = wrong | (values > np.floor(values))
        return wrong

    def objection(self, value: float, place: str) -> str:
        """Why `value`, found at `place`, is impossible."""
        kind = "a whole number" if self.whole else "a finite number"
        if self.upper < inf:
            kind += f" from {self.lower:g} to {self.upper:g}"
        elif self.lower > -inf:
            kind += f" of {self.lower:g} or more"
        meaning = f" ({self.meaning})" if self.meaning else ""
        return f"{self.name} is {value:g}{place}, but it must be {kind}{meaning}."


@dataclass(frozen=True)
class Flag:
    """A named health check that a cell failed. A `fatal` one leaves the cell without values."""

    name: str
    advice: str
    fatal: bool = False
    #: Those that it concerns, if not all.
    parameters: tuple[str, ...] = ()
    #: Whether its cells' intervals hold, so that a few of them are no fault in a study.
    harmless: bool = False
    #: Whether it says that its `parameters` are not identified.
    unidentified: bool = False
    #: Whether a harmless one is no fault even in most cells.
    usual: bool = False


#: For each flag, which cells have it.
Flags: TypeAlias = Mapping[Flag, Values]


def written(header: str) -> str:
    """A column's name as it goes in `where`."""
    return header if header.isidentifier() else f"`{header}`"


def notes(flags: Flags, shape: tuple[int, ...]) -> Array:
    """The names of each cell's flags as one string, in an object array of `shape`."""
    code = np.zeros(shape, dtype=np.int64)
    for bit, raised in enumerate(flags.values()):
        code += np.asarray(raised, dtype=np.int64) << bit
    # Few combinations occur, so a million cells share a handful of strings.
    combinations, which = np.unique(code, return_inverse=True)
    texts = [
        "; ".join(flag.name for bit, flag in enumerate(flags) if combination >> bit & 1)
        for combination in combinations
    ]
    return np.array(texts, dtype=object)[which.ravel()].reshape(shape)
