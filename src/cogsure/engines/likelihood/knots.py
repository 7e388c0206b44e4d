"""The points found so far along many profiles, and where to look for the next."""

from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array

# Interpolation is trusted only this near a knot, in units of the root.
_REACH = 0.3


class Bracket(NamedTuple):
    """For some rows, the knots on either side of a target root."""

    rows: Array
    target: Array
    #: The furthest knot that is under the target, with its distance and its root.
    inner: Array
    near: Array
    low: Array
    #: The next one out. If there is none, its distance is infinite.
    outer: Array
    far: Array
    high: Array

    def take(self, which: Array) -> "Bracket":
        return Bracket(*(part[which] for part in self))

    @property
    def closed(self) -> Array:
        return np.isfinite(self.far)

    @property
    def miss(self) -> Array:
        """How far the nearer knot's root is from the target."""
        over = np.where(self.closed, self.high - self.target, np.inf)
        return np.minimum(self.target - self.low, over)

    @property
    def share(self) -> Array:
        """How far from the inner knot to the outer one a straight line meets the target."""
        rise = np.maximum(self.high - self.low, 1e-9)
        return np.where(self.closed, (self.target - self.low) / rise, 0)

    @property
    def crossing(self) -> Array:
        """The distance at which it does."""
        return self.near + self.share * np.where(self.closed, self.far - self.near, 0)


class Knots:
    """Two rows for each profile's sides, and a column for each knot, NaN where a row has none.

    The first column is the estimate, and the others that are given at the start are other optima.
    """

    def __init__(self, points: Array, loglik: Array, distance: Array, root: Array) -> None:
        self.points, self.loglik, self.distance, self.root = points, loglik, distance, root
        self.given = distance.shape[1]
        self._used = np.full(len(distance), self.given)

    def add(self, rows: Array, points: Array, loglik: Array, distance: Array, root: Array) -> None:
        place = self._used[rows]
        if place.max() == self.root.shape[1]:
            self.points, self.loglik, self.distance, self.root = (
                np.concatenate([part, np.full_like(part[:, :1], np.nan)], 1)
                for part in (self.points, self.loglik, self.distance, self.root)
            )
        self.points[rows, place], self.loglik[rows, place] = points, loglik
        self.distance[rows, place], self.root[rows, place] = distance, root
        self._used[rows] += 1

    def bracket(self, rows: Array, target: Array) -> Bracket:
        distance, root = self.distance[rows], self.root[rows]
        inner = np.where((root < target[:, None]) & (distance >= 0), distance, -1).argmax(1)
        near = self.distance[rows, inner]
        beyond = np.where(distance > near[:, None], distance, np.inf)
        # Another optimum may lie far below the profile, as on the plateau of blind guessing.
        # It can carry an interval further, but must never end one.
        beyond[:, : self.given] = np.inf
        outer = beyond.argmin(1)
        far, (low, high) = beyond[np.arange(len(rows)), outer], self.root[rows, [inner, outer]]
        return Bracket(rows, target, inner, near, low, outer, far, high)

    def error(self, at: Bracket) -> Array:
        """How far the root may be from its target at the `crossing`: by the most that a parabola
        through any third knot departs there from the straight line."""
        distance, root = self.distance[at.rows], self.root[at.rows]
        near, far, crossing = at.near[:, None], at.far[:, None], at.crossing
        with np.errstate(all="ignore"):
            line = at.low[:, None] + (at.high - at.low)[:, None] * (distance - near) / (far - near)
            bend = abs((root - line) / ((distance - near) * (distance - far)))
            bend[(distance == near) | (distance == far)] = np.nan
            error = np.fmax.reduce(bend, 1) * (crossing - at.near) * (at.far - crossing)
        # Where the root jumps, no knot comes near the target, but the place of the jump is known.
        miss = np.where(at.far < 1.005 * at.near, 0, at.miss)
        return np.where(miss < _REACH, np.fmin(miss, 2 * error), miss)

    def between(self, at: Bracket, margin: Array) -> Array:
        """Points in closed brackets where the target should be, but a `margin` from either knot."""
        share = at.share.clip(margin, 1 - margin)[:, None]
        return (1 - share) * self.points[at.rows, at.inner] + share * self.points[at.rows, at.outer]

    def beyond(self, at: Bracket, along: Array, pace: Array, room: Array, smooth: Array) -> Array:
        """Points past the last knots where the target should be, at most four times as far out.

        From the estimate a profile heads `along`, and its root rises by one in a `pace`. Later it
        is taken to go on as it did between its last two knots. If it is `smooth`, it follows the
        parabola through those and a third: the estimate, or else the first on the other side.
        """
        rows, near, low = at.rows, at.near, at.low
        earlier = self.distance[rows]
        earlier[:, 1 : self.given] = np.nan
        # Two knots that are close together give no direction.
        before = np.where(earlier <= 0.8 * near[:, None], earlier, -1).argmax(1)
        before[at.inner < self.given] = 0
        span, rise = near - self.distance[rows, before], low - self.root[rows, before]
        onward = np.minimum(near + (at.target - low) * span / rise.clip(1e-9), 4 * near)
        reach = np.minimum(
            np.maximum(np.where(near > 0, onward, at.target * pace), pace / 10), room
        )
        middle, last = self.points[rows, before], self.points[rows, at.inner]
        secant = np.where(near[:, None] > 0, (last - middle) / span[:, None].clip(1e-300), along)
        third = rows ^ (before == 0), (before == 0) * min(self.given, earlier.shape[1] - 1)
        back, step = near + self.distance[third], (reach - near)[:, None]
        curved = smooth & (at.inner >= self.given) & (span < 0.8 * back)
        with np.errstate(all="ignore"):
            first = (middle - self.points[third]) / (back - span)[:, None]
            turn = np.where(curved[:, None], (secant - first) / back[:, None], 0)
        return last + step * (secant + turn * (step + span[:, None]))

    def outward(self, room: Array) -> tuple[Array, Array]:
        """Distances and roots in order, with roots that rise, and a last knot far out."""
        distance, root, others = self.distance.copy(), self.root, slice(1, self.given)
        under = (distance[:, None] > distance[:, others, None]) & (
            root[:, None] < root[:, others, None]
        )
        distance[:, others][under.any(2)] = np.nan
        order = distance.argsort(1)
        distance, root = (np.take_along_axis(values, order, 1) for values in (distance, root))
        root[np.isnan(distance)] = np.nan
        # An interval spans any dip in the likelihood, up to the furthest value not rejected.
        root = np.fmin.accumulate(root[:, ::-1], axis=1)[:, ::-1] + 1e-9 * np.arange(root.shape[1])
        last, highest = np.nanmax(distance, 1), np.nanmax(root, 1)
        pace = last / np.maximum(highest, 1e-3)
        far = np.minimum(last + 6 * pace, room)
        far_root = highest + (far - last) / pace.clip(1e-300)
        # A hair past the bound, so that rounding cannot leave a draw just short of it.
        distance, far = (
            np.where(d >= r, r * (1 + 1e-12) + 1e-12, d)
            for d, r in ((distance, room[:, None]), (far, room))
        )
        return np.column_stack([distance, far]), np.column_stack([root, far_root + 1e-9])
