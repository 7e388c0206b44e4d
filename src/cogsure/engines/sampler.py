"""The one importance sampler: proposals, weights, and how the weights choose the next proposal.

`integrate` and `gather` run it on a fixed target. A live posterior, whose target moves with each
trial, and a prior shift, which has many targets at once, take the same parts through their own
loops.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from typing_extensions import Self

from cogsure.core.arrays import Array, Seed, generator
from cogsure.distribution import weighted
from cogsure.engines import lattice
from cogsure.engines.space import Space

MAX_POINTS = 1 << 17

_PILOT, _ROUNDS, _KERNELS = 512, 8, 8
# The share of points on the grid, by the number of parameters. It finds modes and ridges that no
# proposal would reach, but thins out fast as dimensions are added.
_GRID_SHARE = {1: 0.3, 2: 0.3, 3: 0.1}
# The logistic scale that wastes the fewest draws on a standard normal target: 1.5% a dimension.
_SCALE = 0.58

#: From (N, P) points to the log density, and the (N, P, P) information, at each.
Target = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Proposal:
    """Logistic along each axis of a covariance, so that its tails reach where a normal's would not.

    A leading axis on the centre and the covariance makes it K proposals.
    """

    centre: Array
    factor: Array
    whiten: Array
    log_volume: Array

    @classmethod
    def of(cls, centre: Array, covariance: Array) -> Self:
        factor = _SCALE * _root(covariance)
        log_volume = np.log(factor.diagonal(0, -2, -1)).sum(-1, keepdims=True)
        return cls(centre, factor, np.linalg.inv(factor), log_volume)

    def draw(self, cube: Array, which: Array | tuple[()] = ()) -> Array:
        """From (N, P) values in the unit cube; of K proposals, (N,) say `which` takes each."""
        return self.centre[which] + np.matvec(self.factor[which], logit(cube))

    def density(self, points: Array) -> Array:
        """(N,), or (K, N)."""
        scores = self.whiten @ (points.T.copy() - self.centre[..., None])
        # In place, as this is most of a small model's time.
        tail = np.abs(scores, out=scores).clip(max=300 / points.shape[1], out=scores)
        peak = np.exp(-tail, out=tail).prod(-2) * np.exp(-self.log_volume.clip(-600, 300))
        return peak / np.square(np.add(tail, 1, out=tail).prod(-2))


def normalized(log_weights: Array) -> Array:
    """Weights that sum to 1 along the last axis, written over `log_weights` to save memory."""
    weights = np.subtract(log_weights, log_weights.max(-1, keepdims=True), out=log_weights)
    # Underflow to subnormal numbers is many times slower than the rest.
    np.exp(np.maximum(weights, -200, out=weights), out=weights)
    weights /= weights.sum(-1, keepdims=True)
    return weights


def effective(weights: Array) -> Array:
    """How many equally weighted points those along the last axis are worth (Kish)."""
    return 1 / np.vecdot(weights, weights)


def capped(log_weights: Array, dimensions: int) -> Array:
    """Weights to adapt by: the largest are levelled, so that a few stray points cannot draw a
    proposal to themselves and enough are left in play to give a covariance."""
    rank = min(4 * dimensions + 8, log_weights.shape[-1])
    # Points that are impossible stay so, however few the others are.
    largest = np.partition(log_weights, -rank)[..., -rank:]
    cap = np.where(largest > -np.inf, largest, np.inf).min(-1, keepdims=True)
    return normalized(np.minimum(log_weights, cap))


def moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and covariance of (N, P) points."""
    return weights @ points, weighted.covariance(points.T.copy(), weights)


def along_ridge(spread: Array, information: Array) -> Array:
    """The covariance for a proposal at one place on a curved ridge: a little more than the
    (..., P, P) information there implies, and held to the order of the whole ridge's `spread`."""
    # Whitened by the spread, which may be too near singular to invert.
    factor = _root(spread)
    values, vectors = np.linalg.eigh(factor.T @ information @ factor)
    narrowed = factor @ vectors / np.sqrt(values.clip(0) + 1 / 2)[..., None, :]
    return 1.5 * narrowed @ narrowed.mT


class Weighted(NamedTuple):
    points: Array
    #: They sum to 1.
    weights: Array
    #: The integral of the target.
    mass: float

    @classmethod
    def of(cls, points: Array, log_weights: Array) -> "Weighted":
        if not (mass := np.exp(log_weights).mean()):
            return cls(points[:0], log_weights[:0], 0)
        return cls(points, normalized(log_weights.copy()), mass)

    @property
    def effective(self) -> float:
        return float(effective(self.weights)) if self.mass else 0.0


class _Mixture(NamedTuple):
    """Proposals, and a grid that takes what their shares leave."""

    space: Space
    proposals: Proposal
    shares: Array
    grid: float

    @classmethod
    def of(cls, space: Space, proposals: Proposal, shares: Array) -> "_Mixture":
        grid = _GRID_SHARE.get(len(space.names), 0.02) * space.bounded.all()
        return cls(space, proposals, (1 - grid) * shares, grid)

    @classmethod
    def first(cls, space: Space, centre: Array, start: Array) -> "_Mixture":
        proposals = Proposal.of(np.array([centre, centre]), np.array([start, 4 * start]))
        return cls.of(space, proposals, np.array([0.7, 0.3]))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        choice, *uniform = lattice.uniform(len(self.space.names) + 1, count, rng)
        cube, which = np.transpose(uniform), self.shares.cumsum().searchsorted(choice)
        points = self.proposals.draw(cube, which.clip(max=len(self.shares) - 1))
        points[which == len(self.shares)] = self.space.fill(cube[which == len(self.shares)])
        return points

    def density(self, points: Array) -> Array:
        return self.shares @ self.proposals.density(points) + self.grid * self.space.density(points)


def integrate(
    target: Target, space: Space, centre: Array, information: Array, size: int, rng: Seed
) -> Weighted:
    """At least `size` weighted quasi-random points, and more until a third that many are effective.

    They come from a mixture of proposals and a grid. There are none if the target has no mass.
    """
    rng, start = generator(rng, 0), space.covariance(information)
    mixture = _Mixture.first(space, centre, start)
    count, pilots, best = _pilot(space), _ROUNDS, 0.0
    while True:
        log_density, local = target(points := mixture.draw(count, rng))
        log_weights = log_density - np.log(mixture.density(points))
        if not (found := Weighted.of(points, log_weights)).mass:
            return found
        if pilots:
            efficiency = found.effective / count
            levelled = pilots < _ROUNDS and 0.15 < efficiency < 1.5 * best
            pilots, best = 0 if efficiency > 0.6 or levelled else pilots - 1, max(best, efficiency)
            count = count if pilots else size
        elif found.effective >= size / 3 or count >= (most := max(MAX_POINTS, size)):
            return found
        else:
            count = min(count * (4 if found.effective < size / 6 else 2), most)
        mixture = _adapt(space, points, capped(log_weights, len(centre)), local, centre, start)


def gather(
    target: Target, space: Space, centre: Array, information: Array, worth: float, rng: Seed
) -> Weighted:
    """As `integrate`, for a costly target: points that are `worth` so many equal ones.

    Every round's points are kept, as draws from all the rounds' mixtures together (Cornuet et al.,
    2012). That takes fewer, but gives up the evenness of a single lattice.
    """
    rng, start = generator(rng, 0), space.covariance(information)
    mixture, size = _Mixture.first(space, centre, start), len(centre)
    rounds: list[tuple[int, _Mixture]] = []
    points, local = np.empty((0, size)), np.empty((0, size, size))
    log_density, expected = np.empty((2, 0))
    while True:
        new = mixture.draw(count := _pilot(space) * 2 ** (len(rounds) // _ROUNDS), rng)
        earlier = sum((drawn * own.density(new) for drawn, own in rounds), np.zeros(count))
        pairs = zip((points, log_density, local), (new, *target(new)), strict=True)
        points, log_density, local = map(np.concatenate, pairs)
        expected = np.append(expected, earlier) + count * mixture.density(points)
        rounds.append((count, mixture))
        log_weights = log_density - np.log(expected / len(points))
        found = Weighted.of(points, log_weights)
        # The first mixture had not been led along any ridge, so later ones must have their say.
        enough = found.effective >= worth and len(points) > _pilot(space) + 2 * worth
        if enough or not found.mass or len(points) >= MAX_POINTS:
            return found
        mixture = _adapt(space, points, capped(log_weights, size), local, centre, start)


def _pilot(space: Space) -> int:
    return _PILOT * max(1, len(space.names) // 3)


def _adapt(
    space: Space, points: Array, weights: Array, local: Array, centre: Array, start: Array
) -> _Mixture:
    """Proposals for the bulk and the tails, and small ones that follow a ridge."""
    mean, spread = moments(points, weights)
    trust = 1 / (1 + 2 * len(centre) / effective(weights))
    spread = trust * spread + (1 - trust) * start

    # The small ones sit at even steps of probability along the longest axis.
    longest = np.linalg.eigh(spread / np.outer(space.width, space.width))[1][:, -1] / space.width
    order = (points @ longest).argsort()
    picks = order[weights[order].cumsum().searchsorted(np.linspace(0.02, 0.98, _KERNELS))]
    proposals = Proposal.of(
        np.vstack([centre, mean, mean, points[picks]]),
        np.array([start, 1.1 * spread, 3 * spread, *along_ridge(spread, local[picks])]),
    )

    densities, weights = proposals.density(points[-2048:]), weights[-2048:]
    shares = np.ones(len(densities))
    for _ in range(15):
        shares = shares * (densities @ (weights / (shares @ densities)))
    shares = 0.9 * shares / shares.sum()
    shares[2] += 0.1
    return _Mixture.of(space, proposals, shares)


def _root(covariance: Array) -> Array:
    """Cholesky's factor, even of (..., P, P) that rounding has left singular or worse."""
    # On the scale of correlations, so that parameters of any size keep their digits.
    sd = np.sqrt(abs(covariance.diagonal(0, -2, -1)).clip(1e-60))[..., None]
    correlation = covariance / sd / sd.mT
    lacking = 1e-13 - np.linalg.eigvalsh(correlation)[..., :1, None].clip(max=0)
    return sd * np.linalg.cholesky(correlation + lacking * np.eye(sd.shape[-2]))
