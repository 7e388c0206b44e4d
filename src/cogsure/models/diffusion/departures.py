"""What a diffusion's trials look like when one of the EZ assumptions fails.

Each departure is worked out at radius 1, with whatever true strength makes its responses look like
those of a given strength. So departures differ from the plain model only in what EZ does not fit.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.diffusion.outcomes import Outcomes, TwoChoices
from cogsure.models.timing.decision_time import DecisionTime
from cogsure.models.timing.tables import row_of, standard

BANDS = 200
EDGES = np.linspace(0, 1, BANDS + 1)

_TIMES = np.geomspace(2e-3, 14, 240)
_NORMAL, _EVEN = np.polynomial.hermite_e.hermegauss(9), np.polynomial.legendre.leggauss(6)
_STEPS, _BOUNDS = (np.arange(8) + 0.5) / 8, np.array([1.0, -1.0])[:, None, None]


class Cause(str, Enum):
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

    def __str__(self) -> str:
        # NumPy holds and compares these as text.
        return self.value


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
        strength, atoms = make(family, outcomes, departure, apparent)
        running = np.zeros((4, atoms.shape[1] + 1))
        atoms = atoms[:, atoms[1].argsort(kind="stable")]
        atoms[1:] *= atoms[0]
        atoms.cumsum(1, out=running[:, 1:])
        kept = running[0, -1] * (1 - departure.size * (departure.cause == Cause.CUT))
        totals.append([np.interp(EDGES * kept, running[0], row) / kept for row in running[1:]])
        strengths.append(strength)
    return Profiles(np.array(strengths), np.array(totals))


def _from_drifts(
    family: DecisionTime, outcomes: Outcomes, departure: Departure, apparent: float
) -> tuple[float, Array]:
    """The true strength, and the trials as (4, atoms) weights, times and the two scores."""
    cause, size = departure.cause, departure.size
    spread, guessed = size * (cause == Cause.DRIFT_SD), size * (cause in _GUESSES)
    strength, atoms = _diffusion(family, outcomes, apparent, spread, guessed)
    if cause == Cause.GUESSES:
        return strength, atoms * np.array([[1], [1], [1 - size], [1 - size]])
    if cause == Cause.NDT_RANGE:
        atoms, sd = np.tile(atoms, len(_STEPS)), atoms[1].std()
        atoms[1] += size * sd * (_STEPS - 0.5).repeat(BANDS)
    elif guessed or cause == Cause.SLOW_LAPSES:
        extra, (first, last) = atoms[:, : len(_STEPS)] * (not guessed), departure.times
        extra[0] = BANDS * size / (1 - size) / len(_STEPS)
        extra[1] = atoms[1].std() * (first + (last - first) * _STEPS)
        atoms = np.hstack([atoms, extra])
    return strength, atoms


@lru_cache(maxsize=64)
def _diffusion(
    family: DecisionTime, outcomes: Outcomes, apparent: float, spread: float, guessed: float
) -> tuple[float, Array]:
    """The same for the trials that are no guesses, if this is the SD of their strengths."""
    shifts, weights = (spread * _NORMAL[0], _NORMAL[1]) if spread else (np.zeros(1), np.ones(1))
    weights, grid, target = weights / weights.sum(), _grid(apparent), outcomes.expected(apparent)[0]
    # Guesses may be more than enough to explain the errors. A tenth is still left to the diffusion.
    target = min(target / (1 - guessed), 0.9 + target / 10)
    strength = np.interp(target, outcomes.expected(grid[:, None] + shifts)[0] @ weights, grid)
    own = (strength + shifts)[:, None]
    mean, variance = family.moments(own)
    beyond = (1 - EDGES) * standard(family).beyond[0].at(row_of(own), np.cbrt(1 - EDGES))
    times = mean - variance**0.5 * np.diff(beyond) * BANDS
    atoms = np.broadcast_arrays(weights[:, None], times, *outcomes.expected(own))
    return float(strength), np.reshape(atoms, (4, -1))


def _from_starts(
    family: DecisionTime, outcomes: Outcomes, departure: Departure, apparent: float
) -> tuple[float, Array]:
    """The same for two choices and any start. The second score is 1 for the response that the start
    favours."""
    starts, weights, driftless = _driftless(departure)
    grid = _grid(apparent)
    upper = weights @ (np.expm1(-4 * starts[:, None] * grid) / np.expm1(-4 * grid))
    strength = float(np.interp(outcomes.expected(apparent)[0], 2 * upper - 1, grid))
    mass = driftless * np.exp(strength * (_BOUNDS + 1 - 2 * starts[:, None]))
    total = mass.sum((0, 1))
    sides = _BOUNDS, _BOUNDS * np.sign(starts - 0.5)[:, None]
    scores = ((mass * side).sum((0, 1)) / total for side in sides)
    return strength, np.array([total * np.exp(-(strength**2) * _TIMES / 2), _TIMES, *scores])


@cache
def _driftless(departure: Departure) -> tuple[Array, Array, Array]:
    """The starts and their weights, and with no drift the (bounds, starts, times) masses, by the
    method of images."""
    starts, weights = np.array([departure.size]), np.ones(1)
    if departure.cause == Cause.BIAS:
        starts, weights = np.array([departure.size, 1 - departure.size]), np.full(2, 0.5)
    elif departure.cause == Cause.START_RANGE:
        starts, weights = 0.5 + departure.size * _EVEN[0] / 2, _EVEN[1] / 2
    images = 1 - _BOUNDS * (2 * starts - 1)[:, None] + 4 * np.arange(-5, 6)[:, None, None, None]
    # The times are even in their logarithm, so each stands for a span in proportion to it.
    mass = (images * np.exp(-np.minimum(images**2 / (2 * _TIMES), 300))).sum(0) / np.sqrt(_TIMES)
    return starts, weights, np.maximum(mass * weights[:, None], 1e-100)


@cache
def _grid(apparent: float) -> Array:
    """Wide enough for the true strength behind any departure."""
    return np.sinh(np.linspace(-1.5, np.arcsinh(4 * apparent + 5), 160))
