"""The joint sampling law of a simulator's summaries, as smooth functions of its parameters.

A point is a row of coordinates from -1 to 1: one a parameter, then one for the number of trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.reprs import brief

# Bounds further apart than this ratio are spanned on a log scale.
_ORDERS = 30


@dataclass(frozen=True)
class Box:
    """The parameters' bounds and the range of trial counts, as coordinates."""

    lower: Array
    upper: Array
    trials: Sequence[int]

    __repr__ = brief

    @cached_property
    def _logged(self) -> Array:
        return (self.lower > 0) & (self.upper > _ORDERS * self.lower)

    def _scaled(self, values: Array) -> Array:
        return np.log(values, out=values.astype(float), where=self._logged)

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        low, high = self._scaled(self.lower), self._scaled(self.upper)
        return (low + high) / 2, (high - low) / 2

    def points(self, parameters: Array, n: Array) -> Array:
        """From (cells, P) parameters and (cells,) trials, each held to its range."""
        (centre, half), (fewest, most) = self._ends, self.trials
        inside = (self._scaled(parameters.clip(self.lower, self.upper)) - centre) / half
        if fewest == most:
            return inside.clip(-1, 1)
        size = 2 * np.log(n.clip(fewest, most) / fewest) / np.log(most / fewest) - 1
        return np.column_stack([inside, size]).clip(-1, 1)

    def natural(self, coordinates: Array, which: int) -> Array:
        """One parameter's values."""
        scaled = float(self._ends[0][which]) + float(self._ends[1][which]) * coordinates
        values = np.exp(scaled.clip(max=80)) if self._logged[which] else scaled
        return values.clip(float(self.lower[which]), float(self.upper[which]))

    def parameters(self, points: Array) -> Array:
        return np.column_stack([self.natural(points[:, j], j) for j in range(len(self.lower))])


def polynomial(points: Array, degree: int) -> Array:
    """(terms, rows): every product of up to `degree` coordinates, the lowest degrees first."""
    columns, layers = np.ascontiguousarray(points.T), [np.ones((1, len(points)))]
    for parents, factors in _products(len(columns), degree):
        layers.append(layers[-1][parents] * columns[factors])
    return np.concatenate(layers)


@cache
def _products(dimensions: int, degree: int) -> list[tuple[Array, Array]]:
    """For each degree, each term's parent among those of the degree below, and its last factor."""
    steps = []
    for power in range(degree):
        below = list(combinations_with_replacement(range(dimensions), power))
        terms = list(combinations_with_replacement(range(dimensions), power + 1))
        steps.append((np.array([below.index(t[:-1]) for t in terms]), np.array(terms)[:, -1]))
    return steps


@dataclass(frozen=True)
class Surface:
    """Several smooth functions: sums of a polynomial and the last layer of a tanh network."""

    degree: int
    #: Each layer's (units, inputs + 1) weights, the bias last.
    layers: Sequence[Array]
    #: (terms + units, outputs).
    weights: Array

    def features(self, points: Array) -> Array:
        terms, units = polynomial(points, self.degree), points.T
        for layer in self.layers:
            units = np.tanh(layer[:, :-1] @ units + layer[:, -1:])
        return np.concatenate([terms, units]) if self.layers else terms

    def __call__(self, points: Array) -> Array:
        """(..., outputs) from (..., inputs)."""
        values = self.features(points.reshape(-1, points.shape[-1])).T @ self.weights
        return values.reshape(*points.shape[:-1], self.weights.shape[1])


@dataclass(frozen=True)
class Steadying:
    """A scale for each summary, between linear and logarithmic, that evens out its noise."""

    centre: Array
    width: Array
    mean: Array
    sd: Array

    def __call__(self, summaries: Array) -> Array:
        return (np.arcsinh((summaries - self.centre) / self.width) - self.mean) / self.sd

    def undo(self, steadied: Array) -> Array:
        return self.centre + self.width * np.sinh(steadied * self.sd + self.mean)


@dataclass(frozen=True)
class SummaryLaw:
    """The mean and covariance of the steadied summaries, and a first guess at the inverse.

    The covariance is a chain of regressions, each summary's error on those before it (Pourahmadi,
    1999), which is positive definite at every point and needs no inversion.
    """

    steady: Steadying
    mean: Surface
    #: The log SD of each summary, times the root of the number of trials.
    spread: Surface
    #: The chain's slopes, as a flattened lower triangle, and the log SD of what they leave.
    slopes: Surface
    leftover: Surface
    #: From the steadied summaries and any coordinate of the number of trials, to the parameters'.
    guess: Surface
    #: The least and greatest `spread` and `leftover` that training saw, (2, 2, K).
    limits: Array

    __repr__ = brief

    def whitening(self, points: Array, n: Values) -> Array:
        """(rows, K, K) matrices that turn the summaries' errors into independent unit ones."""
        spread = self.spread(points).clip(*self.limits[0])
        leftover = self.leftover(points).clip(*self.limits[1])
        size = spread.shape[1]
        chain = np.eye(size) - self.slopes(points).reshape(-1, size, size)
        return (
            chain * (np.sqrt(n)[:, None] * np.exp(-leftover))[..., None] * np.exp(-spread)[:, None]
        )

    def errors(self, points: Array, steadied: Array, n: Array) -> Array:
        """(rows, K) whitened gaps between the summaries and those expected at the points."""
        return np.matvec(self.whitening(points, n), steadied - self.mean(points))
