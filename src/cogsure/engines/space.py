"""The scale on which parameters are searched and integrated: logarithmic where that suits."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.distribution import Quantity

# An infinite bound stands this far out, and the search for a start stays this near.
_FAR, _NEAR = 1e12, 10.0
#: A squared parameter has no slope at 0, so it is taken there to be this.
LEAST = 3e-4


class Space:
    """Maps parameters θ to points u, (..., P): u = log(θ + offset), θ² or θ itself."""

    def __init__(self, parameters: Sequence[Quantity], squared: Collection[str] = ()) -> None:
        self.names = tuple(quantity.name for quantity in parameters)
        low, high = self._ends = np.array([(q.lower, q.upper) for q in parameters], float).T
        # A range from zero is usually a rate or a scale, unless it is a probability's.
        self._log = ((low > 0) & (high >= 100 * low)) | ((low == 0) & (high > 1))
        self.squared = np.array([name in squared for name in self.names]) & (low >= 0)
        self._log &= ~self.squared
        self._roots = bool(self.squared.any())
        self._offset = np.where(low == 0, np.where(np.isfinite(high), high / 100, 1 / _FAR), 0)
        self.lower, self.upper = self._inward(self._ends.clip(-_FAR, _FAR).astype(float))
        #: Which parameters have a range that says something of their size.
        self.bounded = np.isfinite(high - low)
        start = np.where(np.isfinite(low) & (self.bounded | (low != 0)), self.lower, np.nan)
        stop = np.where(np.isfinite(high), self.upper, np.fmax(start, 0) + _NEAR)
        start = np.where(np.isnan(start), np.minimum(stop, 0) - _NEAR, start)
        #: The box in which to look for a start, and its sides.
        self.corner, self.width = start, stop - start

    def points(self, values: Mapping[str, Values]) -> Array:
        stacked = np.stack(np.broadcast_arrays(*(values[name] for name in self.names)), -1)
        # A normal approximation's draws run past the bounds, to where there is no logarithm.
        inside = stacked.astype(float).clip(*self._ends)
        return self._inward(inside).clip(self.lower, self.upper)

    def natural(self, points: Array) -> Array:
        """θ, exactly on a bound where the point is."""
        theta = np.where(self._log, np.exp(points * self._log) - self._offset, points)
        if self._roots:
            theta = np.where(self.squared, np.sqrt(abs(points)), theta)
        low, high = self._ends.clip(-_FAR, _FAR)
        # A scale that may be any positive number stays positive.
        low = np.where(self._log & ~self.bounded, np.maximum(low, 1 / _FAR), low)
        return np.where(points <= self.lower, low, np.where(points >= self.upper, high, theta))

    def named(self, points: Array) -> dict[str, Array]:
        return dict(zip(self.names, np.moveaxis(self.natural(points), -1, 0), strict=True))

    def slope(self, points: Array) -> Array:
        """dθ/du."""
        slope = np.exp(points * self._log)
        if self._roots:
            return np.where(self.squared, 0.5 / np.sqrt(np.maximum(points, LEAST**2)), slope)
        return slope

    def fill(self, uniform: Array) -> Array:
        """Points spread over the search box, from (..., P) values in the unit cube."""
        return self.corner + self.width * uniform

    def covariance(self, information: Array, strength: float = 1) -> Array:
        """The inverse of (..., P, P) information; at full `strength`, no wider than the ranges."""
        prior = strength * np.where(self.bounded, 12, 1e-12) / self.width**2
        diagonal = np.einsum("...ii->...i", information)
        return np.linalg.inv(
            information + np.eye(len(prior)) * (prior + 1e-12 * diagonal)[..., None]
        )

    def _inward(self, theta: Array) -> Array:
        theta = np.where(self.squared, theta * theta, theta)
        return np.where(self._log, np.log(np.where(self._log, theta + self._offset, 1)), theta)
