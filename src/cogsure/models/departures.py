"""What a diffusion's trials look like when one of the EZ assumptions fails.

Each departure is worked out at radius 1, with whatever true strength makes its responses look like
those of a given strength. So departures differ from the plain model only in what EZ does not fit.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cogsure.arrays import Array
from cogsure.models.decision_time import DecisionTime
from cogsure.models.outcomes import Outcomes, TwoChoices
from cogsure.models.time_tables import row_of, standard

BANDS = 200
EDGES = np.linspace(0, 1, BANDS + 1)

_TIMES = np.geomspace(2e-3, 14, 240)
_NORMAL, _EVEN = np.polynomial.hermite_e.hermegauss(9), np.polynomial.legendre.leggauss(6)
_STEPS = (np.arange(12) + 0.5) / 12


class Cause(StrEnum):
    NONE = "none"
    #: The size is the SD of r·v.
    DRIFT_SD = "drift_sd"
    #: The size is the start, from 0 to 1, toward the commoner response or away from it.
    START_TOWARD, START_AWAY = "start_toward", "start_away"
    #: The same, toward a response that is right on half of the trials.
    BIAS = "bias"
    START_RANGE = "start_range"
    #: The size is a share of the trials.
    FAST_GUESSES, GUESSES, SLOW_GUESSES = "fast_guesses", "guesses", "slow_guesses"
    SLOW_LAPSES, CUT = "slow_lapses", "cut"
    #: The size is a range, in SDs of decision time.
    NDT_RANGE = "ndt_range"


_STARTS = Cause.START_TOWARD, Cause.START_AWAY, Cause.BIAS, Cause.START_RANGE
_GUESSES = Cause.FAST_GUESSES, Cause.GUESSES, Cause.SLOW_GUESSES


class Departure(NamedTuple):
    cause: Cause
    size: float
    #: For contaminants: the ends of their times, in SDs of decision time after ndt.
    times: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class Profiles:
    """For each departure, its true strength, and its trials in order of RT."""

    strengths: Array
    #: (departures, 3, BANDS + 1): the running totals of time and the two scores, at `EDGES`.
    totals: Array

    def bands(self, late: float, count: int = BANDS) -> Array:
        """(departures, 3, count): their means in equal bands of the trials that are not `late`."""
        place = np.linspace(0, BANDS * (1 - late), count + 1)
        low = np.minimum(place.astype(int), BANDS - 1)
        totals = self.totals[..., low] + (place - low) * np.diff(self.totals)[..., low]
        return np.diff(totals) * (count / (1 - late))


@cache
def departures(outcomes: Outcomes) -> tuple[Departure, ...]:
    """The plain model first."""
    shares, starts = (0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.14, 0.2), np.arange(1, 11) * 0.03
    sizes: dict[Cause, Iterable[float]] = {
        Cause.NONE: [0.0],
        Cause.DRIFT_SD: np.geomspace(0.2, outcomes.nodes[-1] ** 0.55 * 1.3, 16),
        Cause.NDT_RANGE: (0.5, 0.75, 1, 1.3, 1.6, 2, 2.5, 3, 4, 5, 7, 10),
        Cause.CUT: (0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3),
    }
    if isinstance(outcomes, TwoChoices):
        sizes[Cause.START_RANGE] = np.linspace(0.2, 0.95, 11)
        sizes |= {Cause.START_TOWARD: 0.5 + starts, Cause.START_AWAY: 0.5 - starts}
        sizes[Cause.BIAS] = 0.5 + starts
    else:
        sizes[Cause.GUESSES] = (*shares, 0.3, 0.4)
    found = [Departure(cause, float(size)) for cause, own in sizes.items() for size in own]
    for times in ((-3, -1), (-1.5, 0), (-0.6, 0), (-0.3, 0.3)):
        found += [Departure(Cause.FAST_GUESSES, share, times) for share in shares]
    for cause, span in ((Cause.SLOW_GUESSES, (1, 9)), (Cause.SLOW_LAPSES, (4, 12))):
        found += [Departure(cause, share / 2, span) for share in (0.005, *shares)]
    return tuple(found)


@lru_cache(maxsize=64)
def profiles(family: DecisionTime, outcomes: Outcomes, apparent: float) -> Profiles:
    strengths, totals = [], []
    for departure in departures(outcomes):
        make = _from_starts if departure.cause in _STARTS else _from_drifts
        strength, (weight, *values) = make(family, outcomes, departure, apparent)
        strengths.append(strength)
        order = values[0].argsort()
        weight = weight[order] / weight.sum()
        ranks = np.append(0, weight.cumsum())
        running = (np.append(0, np.cumsum(weight * value[order])) for value in values)
        kept = 1 - departure.size * (departure.cause == Cause.CUT)
        totals.append([np.interp(EDGES * kept, ranks, total) / kept for total in running])
    return Profiles(np.array(strengths), np.array(totals))


def _from_drifts(
    family: DecisionTime, outcomes: Outcomes, departure: Departure, apparent: float
) -> tuple[float, Array]:
    """The true strength, and the trials as (4, atoms) weights, times and the two scores."""
    cause, size = departure.cause, departure.size
    shifts, weights = np.zeros(1), np.ones(1)
    if cause == Cause.DRIFT_SD:
        shifts, weights = size * _NORMAL[0], _NORMAL[1] / _NORMAL[1].sum()
    guessed = size * (cause in _GUESSES)

    def agreement(strengths: Array) -> Array:
        return (1 - guessed) * outcomes.expected(strengths[:, None] + shifts)[0] @ weights

    # Guesses may be more than enough to explain the errors. Some are still left to the diffusion.
    most = outcomes.expected(apparent)[0] * 0.1 + 0.9 if guessed else 1
    strength = min(
        _solve(agreement, outcomes.expected(apparent)[0], apparent),
        _solve(lambda own: outcomes.expected(own)[0], most, apparent),
    )
    own = (strength + shifts)[:, None]
    mean, variance = family.moments(own)
    beyond = (1 - EDGES) * standard(family).beyond[0].at(row_of(own), np.cbrt(1 - EDGES))
    times, sd = mean - variance**0.5 * np.diff(beyond) * BANDS, variance[0, 0] ** 0.5
    atoms = np.reshape(
        np.broadcast_arrays(weights[:, None], times, *outcomes.expected(own)), (4, -1)
    )
    if cause == Cause.NDT_RANGE:
        atoms = atoms.repeat(len(_STEPS), 1)
        atoms[1] += np.tile(size * sd * (_STEPS - 0.5), BANDS)
    elif cause == Cause.GUESSES:
        atoms[2:] *= 1 - size
    elif guessed or cause == Cause.SLOW_LAPSES:
        extra = atoms[:, : len(_STEPS)] * (not guessed)
        extra[0] = BANDS * size / (1 - size) / len(_STEPS)
        extra[1] = sd * np.interp(_STEPS, (0, 1), departure.times)
        atoms = np.hstack([atoms, extra])
    return strength, atoms


def _from_starts(
    family: DecisionTime, outcomes: Outcomes, departure: Departure, apparent: float
) -> tuple[float, Array]:
    """The same for two choices and any start, by the method of images. The second score is 1 for
    the response that the start favours."""
    starts, weights = np.array([departure.size]), np.ones(1)
    if departure.cause == Cause.BIAS:
        starts, weights = np.array([departure.size, 1 - departure.size]), np.full(2, 0.5)
    elif departure.cause == Cause.START_RANGE:
        starts, weights = 0.5 + departure.size * _EVEN[0] / 2, _EVEN[1] / 2

    def agreement(strengths: Array) -> Array:
        return (
            2 * weights @ (np.expm1(-4 * np.outer(starts, strengths)) / np.expm1(-4 * strengths))
            - 1
        )

    strength = _solve(agreement, outcomes.expected(apparent)[0], apparent)
    bound, start = np.array([1.0, -1.0])[:, None, None], (2 * starts - 1)[:, None]
    images = 1 - bound * start + 4 * np.arange(-5, 6)[:, None, None, None]
    # The times are even in their logarithm, so each stands for a span in proportion to it.
    mass = (images * np.exp(-(images**2) / (2 * _TIMES))).sum(0) / np.sqrt(_TIMES)
    mass *= weights[:, None] * np.exp(strength * (bound - start) - strength**2 * _TIMES / 2)
    mass = np.maximum(mass, 1e-300)
    total = mass.sum((0, 1))
    scores = ((mass * score).sum((0, 1)) / total for score in (bound, bound * np.sign(start)))
    return strength, np.array([total, _TIMES, *scores])


def _solve(agreement: Callable[[Array], Array], target: float, near: float) -> float:
    """The strength with this mean agreement, within a range wide enough for any departure."""
    grid = np.sinh(np.linspace(-1.5, np.arcsinh(4 * near + 5), 160))
    return float(np.interp(target, agreement(grid), grid))
