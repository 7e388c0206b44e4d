"""A diffusion's responses as scores, so that one set of checks serves two choices and a circle.

A response's agreement is 1 in the direction of the drift and −1 against it. Guesses average 0.
"""

from dataclasses import dataclass
from math import tau
from typing import ClassVar, TypeAlias

import numpy as np
from scipy.special import ive

from cogsure.core.arrays import Array, Values
from cogsure.core.trials import Trials
from cogsure.models.diffusion import von_mises

_GRAIN = 2.0**-32


@dataclass(frozen=True)
class TwoChoices:
    #: The strengths at which departures from the model are worked out.
    nodes: ClassVar[tuple[float, ...]] = (0.02, 0.3, 0.6, 0.9, 1.2, 1.6, 2.1, 2.8)

    def direction(self, trials: Trials) -> Array:
        """Each cell's mean response, as a point in the complex plane."""
        return 2 * trials.mean(trials["correct"]) - 1

    def scores(self, trials: Trials) -> tuple[Array, Array]:
        """Each trial's agreement, and each cell's `excess`."""
        side = np.where(self.direction(trials) < 0, -1, 1)
        return (2 * trials["correct"] - 1) * trials.spread(side), np.zeros(side.shape)

    def expected(self, strength: Values) -> tuple[Values, Values]:
        """The mean agreement, and the mean of a second score."""
        return np.tanh(strength), 0 * strength

    def excess(self, first: Values, second: Values) -> Values:
        """By how many SDs of one trial the second mean passes what the first implies."""
        return 0 * first

    def columns(self, agreement: Array) -> dict[str, Array]:
        """Responses whose running agreement follows this one."""
        return {"correct": np.diff(np.rint(np.cumsum(agreement + 1) / 2), prepend=0)}


@dataclass(frozen=True)
class Circle:
    """The scores are the cosines of the error and of twice the error."""

    turn: float

    nodes: ClassVar[tuple[float, ...]] = (0.05, 0.6, 1.2, 2, 3, 4.5, 7, 11, 18, 30)

    def direction(self, trials: Trials) -> Array:
        radians = trials["angle"] * (tau / self.turn)
        # Rounded to this, they add exactly, so the order of tied RTs cannot change a sum.
        cosine, sine = (trials.mean(np.rint(part(radians) / _GRAIN)) for part in (np.cos, np.sin))
        return (cosine + 1j * sine) * _GRAIN

    def scores(self, trials: Trials) -> tuple[Array, Array]:
        centre = np.angle(self.direction(trials))
        cosine = np.cos(trials["angle"] * (tau / self.turn) - trials.spread(centre))
        return cosine, self.excess(trials.mean(cosine), trials.mean(2 * cosine * cosine - 1))

    def expected(self, strength: Values) -> tuple[Values, Values]:
        return ive(1, strength) / ive(0, strength), ive(2, strength) / ive(0, strength)

    def excess(self, first: Values, second: Values) -> Values:
        # Beyond this, the variances below are lost in rounding.
        kappa = von_mises.concentration(np.clip(first, 0, 0.998))
        one, two, three, four = (ive(order, kappa) / ive(0, kappa) for order in range(1, 5))
        shared = (one + three) / 2 - one * two
        own = (1 + four) / 2 - two * two - shared**2 / ((1 + two) / 2 - one * one)
        return np.where(first < 0.998, (second - two) / np.sqrt(own), 0)

    def columns(self, agreement: Array) -> dict[str, Array]:
        sides = np.resize([1, -1], len(agreement))
        return {"angle": sides * np.arccos(agreement.clip(-1, 1)) * (self.turn / tau)}


Outcomes: TypeAlias = TwoChoices | Circle
