"""The scale on which parameters are searched and integrated: logarithmic where that suits."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.order import Order, Pairs
from cogsure.distribution import Quantity

# An infinite bound stands this far out, and the search for a start stays this near.
_FAR, _NEAR = 1e12, 10.0
#: A squared parameter has no slope at 0, so it is taken there to be this.
LEAST = 3e-4
# In widths of the search box, how far apart a start puts values that had crossed.
_APART = 2e-3


class Space:
    """Maps parameters θ to points u, (..., P): u = log(θ + offset), θ² or θ itself.

    The space is a box, less the points that break an `order`. Values in order have no other scale,
    so that the limits are flat; and their bounds must be in order too.
    """

    def __init__(
        self,
        parameters: Sequence[Quantity],
        squared: Collection[str] = (),
        order: Pairs = (),
        linear: Collection[str] = (),
        rates: Collection[str] = (),
    ) -> None:
        self.names = tuple(quantity.name for quantity in parameters)
        self.order = Order(self.names, order) if order else None
        low, high = self._ends = np.array([(q.lower, q.upper) for q in parameters], float).T
        # A range from zero is usually a rate or a scale, unless it is a probability's.
        self._log = ((low > 0) & (high >= 100 * low)) | ((low == 0) & (high > 1))
        self.rates = np.array([name in rates for name in self.names]) & (low >= 0) & (high <= 1)
        self._log |= self.rates
        self.squared = np.array([name in squared for name in self.names]) & (low >= 0)
        plain = {*linear, *(name for pair in order for name in pair)}
        self._log &= ~self.squared & [name not in plain for name in self.names]
        self._roots = bool(self.squared.any())
        self._offset = np.where(low == 0, np.where(np.isfinite(high), high / 100, 1 / _FAR), 0)
        self._offset[self.rates] = 1e-3
        self.lower, self.upper = self._inward(self._ends.clip(-_FAR, _FAR).astype(float))
        #: Which parameters have a range that says something of their size.
        self.bounded = np.isfinite(high - low)
        self._logs, (self._low, self._high) = (
            np.flatnonzero(self._log).tolist(),
            self._ends.clip(-_FAR, _FAR),
        )
        # A scale that may be any positive number stays positive.
        self._low[self._log & ~self.bounded & (low < 1 / _FAR)] = 1 / _FAR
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
        theta = np.array(points, float)
        for at in self._logs:
            theta[..., at] = np.exp(theta[..., at]) - self._offset[at]
        if self._roots:
            theta[..., self.squared] = np.sqrt(abs(theta[..., self.squared]))
        np.copyto(theta, self._high, where=points >= self.upper)
        np.copyto(theta, self._low, where=points <= self.lower)
        return theta

    def named(self, points: Array) -> dict[str, Array]:
        theta = self.natural(points)
        return {name: theta.T[at].T for at, name in enumerate(self.names)}

    def slope(self, points: Array) -> Array:
        """dθ/du."""
        slope = np.exp(points * self._log)
        if self._roots:
            return np.where(self.squared, 0.5 / np.sqrt(np.maximum(points, LEAST**2)), slope)
        return slope

    def fill(self, uniform: Array) -> Array:
        """Points spread over the search box, from (..., P) values in the unit cube."""
        points = self.corner + self.width * uniform
        for at, floor, room, count in self._turns(points):
            # The least of so many even draws, which spreads a chain's points evenly.
            points[..., at] = floor + room * (1 - (1 - uniform[..., at]) ** (1 / count))
        return points

    def density(self, points: Array) -> Array:
        """That of `fill`'s points, at (N, P) points."""
        inside = (abs((points - self.corner) / self.width - 0.5) <= 0.5).all(1)
        density = inside / self.width.prod()
        for at, floor, room, count in self._turns(points):
            room = room.clip(1e-12)
            left = 1 - (points[:, at] - floor) / room
            density *= (left <= 1) * count * left.clip(0, 1) ** (count - 1) * self.width[at] / room
        return density

    def _turns(self, points: Array) -> Iterator[tuple[int, Array, Array, int]]:
        """For each value in order: the range that those before leave it, and how many share it."""
        if order := self.order:
            for at in order.rising:
                floor = points[..., order.under[:, at]].max(-1, initial=self.corner[at])
                yield at, floor, self.upper[at] - floor, 1 + order.under[at].sum()

    def contains(self, points: Array) -> Array:
        """Which of the (N, P) points are clear of every limit."""
        inside = ((points > self.lower) & (points < self.upper)).all(1)
        return inside & (self.order.gaps(points) > 0).all(1) if self.order else inside

    def confined(self, points: Array, held: Array | None = None) -> Array:
        """Points of the space near these (N, P) ones, with the same `held` values."""
        points = points.clip(self.lower, self.upper)
        if self.order and len(rows := np.flatnonzero((self.order.gaps(points) < 0).any(1))):
            points[rows] = self.order.arranged(points[rows], None if held is None else held[rows])
        return points

    def apart(self, points: Array, held: Array | None = None, ties: bool = False) -> Array:
        """As `confined`, with a little room between values that had crossed, and any `ties`. Where
        two meet, a response may be impossible and the information infinite."""
        if not (order := self.order):
            return points
        gaps = order.gaps(points)
        rows = np.flatnonzero((gaps < (1e-9 if ties else -1e-9)).any(1))
        points, held = points.copy(), np.zeros(points.shape, bool) if held is None else held
        own, anchors = held[rows], held[rows] & order.members
        anchors[~anchors.any(1)] = order.members
        steps = order.depth - (anchors @ order.depth / anchors.sum(1))[:, None]
        steps *= _APART * self.width[order.members].min() * (order.members & ~own)
        points[rows] = self.confined(points[rows], own) + steps
        return self.confined(points, held)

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
