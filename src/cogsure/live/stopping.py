"""When to stop. Each rule may look after every trial."""

from dataclasses import dataclass
from math import inf, log, sqrt
from numbers import Integral, Real
from sys import float_info
from typing import Literal, TypeAlias

from scipy.special import ndtr, ndtri

from cogsure.core.errors import InputError
from cogsure.distribution import Distribution
from cogsure.distribution.core import tails
from cogsure.distribution.weighted import quantiles

Intervals: TypeAlias = dict[str, tuple[float, float]]

# With fewer usable trials an interval can be narrow by luck, and its tails are only approximate.
FIRST_LOOK = 30
# Any number keeps the error rate. The sequence is tightest at about eight times this many trials.
_MIXTURE_TRIALS = 20
# The furthest tail that the draws resolve: five of a thousand lie beyond it.
_TAIL = 0.005
# A safety margin, not a derived value: the boundary is exact for normal errors, but with adaptive
# stimuli it is crossed two or three times as often.
_THRESHOLD_SPENDS = 0.5


@dataclass(frozen=True)
class Stop:
    """Why a condition stopped, and what was known then."""

    reason: Literal["width", "above", "below", "cap"]
    #: The condition's trials by then, usable or not.
    trials: int
    estimate: dict[str, float]
    #: The intervals to report. Except at a cap, they are widened for the repeated looks.
    interval: Intervals


@dataclass(frozen=True)
class Width:
    """Stop once the parameter's interval, widened for the looks, is no wider than `width`."""

    parameter: str
    width: float
    confidence_level: float = 0.95

    def __post_init__(self) -> None:
        _require_between("width", self.width, 0, inf, "a positive number")
        tails(self.confidence_level)

    def look(self, distribution: Distribution, trials: int, usable: int) -> Stop | None:
        # Samples whose variance errs low stop first. For a normal mean that brings the stop 2
        # trials early on average, and its scatter costs the coverage of (1 + z²)/2 trials more.
        z = float(ndtri((1 - self.confidence_level) / 2))
        z *= sqrt(1 + (5 + z**2) / 2 / max(usable, FIRST_LOOK))
        interval = distribution.interval(1 - max(2 * float(ndtr(z)), float_info.epsilon))
        lower, upper = interval[self.parameter]
        # No width at all means that every draw is on a bound, not that the value is known.
        if usable >= FIRST_LOOK and 0 < upper - lower <= self.width:
            return Stop("width", trials, distribution.estimate, interval)
        return None


@dataclass(frozen=True)
class Threshold:
    """Stop once the parameter is known to be above `value`, or below it.

    The chance of ever deciding wrongly, in either direction, is at most `error_rate`. A parameter
    at or near `value` may never be decided, so give a `Cap` too.
    """

    parameter: str
    value: float
    error_rate: float = 0.05

    def __post_init__(self) -> None:
        _require_between("value", self.value, -inf, inf, "a finite number")
        _require_between("error_rate", self.error_rate, 0, 0.5, "a small probability, such as 0.05")

    def look(self, distribution: Distribution, trials: int, usable: int) -> Stop | None:
        interval = confidence_sequence(
            distribution, max(usable, 1), _THRESHOLD_SPENDS * self.error_rate
        )
        lower, upper = interval[self.parameter]
        quantity = distribution.parameters[distribution.names.index(self.parameter)]
        value = quantity.wrap(self.value, (lower + upper) / 2)
        if usable >= FIRST_LOOK and lower < upper and not lower <= value <= upper:
            side: Literal["above", "below"] = "above" if lower > value else "below"
            return Stop(side, trials, distribution.estimate, interval)
        return None


@dataclass(frozen=True)
class Cap:
    """Stop after this many trials of a condition, usable or not."""

    trials: int

    def __post_init__(self) -> None:
        if not (isinstance(self.trials, Integral) and self.trials > 0):
            raise InputError(f"trials is {self.trials!r}; give a whole number from 1 up.")

    def look(self, distribution: Distribution, trials: int, usable: int) -> Stop | None:
        if trials >= self.trials:
            return Stop("cap", trials, distribution.estimate, distribution.interval())
        return None


Rule: TypeAlias = Width | Threshold | Cap


def confidence_sequence(distribution: Distribution, n: int, error_rate: float) -> Intervals:
    """Intervals that hold at every `n` at once, but for a chance of `error_rate`.

    Their reach in normal scores is Robbins's (1970) mixture boundary. That lies further out than
    the draws do, so each side of a wide interval is stretched to it, which keeps the skew.
    """
    ratio = n / _MIXTURE_TRIALS
    reach = sqrt((1 + 1 / ratio) * log((1 + ratio) / error_rate**2))
    stretch = reach / -float(ndtri(_TAIL))
    marks = (_TAIL, 0.5, 1 - _TAIL)
    rows = distribution.reduce(lambda draws: quantiles(draws, marks, distribution.weights))
    return {
        quantity.name: (
            max(middle - stretch * (middle - low), quantity.lower),
            min(middle + stretch * (high - middle), quantity.upper),
        )
        for quantity, (low, middle, high) in zip(distribution.parameters, rows, strict=True)
    }


def _require_between(name: str, value: object, low: float, high: float, wanted: str) -> None:
    if not (isinstance(value, Real) and low < float(value) < high):
        raise InputError(f"{name} is {value!r}; give {wanted}.")
