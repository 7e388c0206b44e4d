"""Generalised least squares for people whose cells share random effects.

A person's covariance is a diagonal plus a few columns, and is never written out, so time and memory
grow in step with the number of cells.
"""

from typing import NamedTuple

import numpy as np

from cogsure.analysis.population.sandwich import Sandwich, product
from cogsure.core.arrays import Array


def scales(squares: Array) -> Array:
    """To divide by. A condition in which nobody has an estimate gives zeros, which stay so."""
    return np.sqrt(np.where(squares > 0, squares, np.inf))


class Precision(NamedTuple):
    """The inverse of each person's covariance: diag(weight) − low·lowᵀ."""

    #: (people, slots) and (people, slots, random terms).
    weight: Array
    low: Array
    #: (people, random terms): the variance along each column of `low`, in units of the cells' own.
    sizes: Array

    @classmethod
    def of(cls, own: Array, z: Array, between: Array) -> "Precision":
        """For the covariance diag(own) + z·between·zᵀ."""
        # Scaled first, so that a covariate's units cannot cost the small variances their digits.
        scale = np.sqrt(between.diagonal().clip(1e-300))
        variances, axes = np.linalg.eigh((between / scale[:, None] / scale).clip(-1, 1))
        spread = product(z, scale[:, None] * axes * np.sqrt(variances.clip(0)))
        spread /= np.sqrt(own)[..., None]
        sizes, turn = np.linalg.eigh(spread.mT @ spread)
        sizes = 1 + sizes.clip(0)
        return cls(1 / own, spread @ turn / np.sqrt(own[..., None] * sizes[:, None]), sizes)

    @property
    def diagonal(self) -> Array:
        return self.weight - np.vecdot(self.low, self.low)

    def times(self, columns: Array) -> Array:
        return self.weight[..., None] * columns - self.low @ (self.low.mT @ columns)

    def whiten(self, columns: Array) -> Array:
        """Multiply by a square root of the precision."""
        share = 1 / (1 + self.sizes[..., None] ** -0.5)
        root = np.sqrt(self.weight)[..., None]
        return root * columns - (self.low / root) @ (share * (self.low.mT @ columns))


class Solution(NamedTuple):
    """Generalised least squares."""

    precision: Precision
    weights: Array
    #: Times its transpose, the weights' covariance.
    root: Array
    settled: Array
    deviation: Array

    @classmethod
    def of(cls, x: Array, y: Array, precision: Precision) -> "Solution":
        white = precision.whiten(x).reshape(-1, x.shape[2])
        information = white.T @ white
        scale = scales(information.diagonal())
        sizes, axes = np.linalg.eigh(information / scale[:, None] / scale)
        root = axes / scale[:, None] / np.sqrt(np.where(sizes > 1e-12 * sizes[-1], sizes, np.inf))
        weights = root @ (precision.whiten(y[..., None]).ravel() @ white @ root)
        return cls(precision, weights, root, root @ (root.T @ information), y - x @ weights)

    def sandwich(self, x: Array, terms: slice = slice(None)) -> Sandwich:
        """For these terms of the design `x` that was solved."""
        white = product(self.precision.whiten(x), self.root)
        residuals = self.precision.whiten(self.deviation[..., None])
        return Sandwich.of(
            self.weights[terms], self.settled[terms, terms], self.root[terms], white, residuals
        )

    def gains(self, x: Array, terms: slice = slice(None)) -> Array:
        """(people, slots, terms): how far these weights move for each unit of a cell's value."""
        return product(self.precision.times(x), self.root @ self.root[terms].T)
