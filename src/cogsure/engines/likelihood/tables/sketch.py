"""A polynomial that stands in for a model's predictions near some points.

Slopes that come from differences cost a call of the model for each parameter. A climb on the
polynomial costs none, and ends so near the top that the model itself mostly has only to confirm it.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from cogsure.core.arrays import Array

_DEGREES = range(2, 6)


@dataclass(frozen=True)
class Sketch:
    centre: Array
    #: (P, P): to coordinates in which the points are uncorrelated, with an SD of 1.
    whiten: Array
    #: (terms, degree): the coordinates that each term multiplies, where P stands for a 1.
    factors: Array
    #: (terms, (1 + P)·U): for η, and then for each of its slopes.
    weights: Array
    #: (U,): each unit's mean information.
    importance: Array

    @classmethod
    def of(
        cls, points: Array, eta: Array, jacobian: Array, weight: Array, error: float
    ) -> "Sketch | None":
        """The simplest that is within this share of a standard error, and of the slopes, at nine in
        ten of the (N, P) points, if any is. At each are given η, its slopes and its information."""
        (count, size), centre = points.shape, points.mean(0)
        values, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
        known = np.concatenate([eta[:, None], jacobian], 1).reshape(count, -1)
        if values[0] <= 1e-12 * values[-1] or not np.isfinite(known).all():
            return None
        whiten, colour = axes / np.sqrt(values), (axes * np.sqrt(values)).T

        def information(slopes: Array) -> Array:
            return np.vecdot(np.square(colour @ slopes).sum(1), weight)

        for degree in (own for own in _DEGREES if comb(size + own, own) <= count / 3):
            factors = np.array(list(combinations_with_replacement(range(size + 1), degree)))
            terms = _terms((points - centre) @ whiten, factors).T
            found = cls(centre, whiten, factors, np.linalg.pinv(terms) @ known, weight.mean(0))
            own, slopes, _ = found(points)
            missed = np.sqrt(information(slopes - jacobian) / information(jacobian))
            if np.mean(np.maximum(missed, found.miss(eta, own)) < error) > 0.9:
                return found
        return None

    def __call__(self, points: Array) -> tuple[Array, Array, Array]:
        """η, its (N, P, U) slopes, and the factor of 1 that those lack."""
        both = _terms((points - self.centre) @ self.whiten, self.factors).T @ self.weights
        both = both.reshape(len(points), 1 + points.shape[1], -1)
        return both[:, 0], both[:, 1:], np.ones(points.shape)

    def miss(self, eta: Array, own: Array) -> Array:
        """How far its `own` (N, U) values are from the true η, in standard errors."""
        return np.sqrt(np.square(own - eta) @ self.importance)


def _terms(white: Array, factors: Array) -> Array:
    """(terms, N)."""
    rows = np.vstack([white.T, np.ones(len(white))])
    terms = rows[factors[:, 0]]
    for own in factors.T[1:]:
        terms *= rows[own]
    return terms
