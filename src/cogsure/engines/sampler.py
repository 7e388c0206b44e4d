"""Adaptive quasi-random importance sampling, from a grid over the box and a mixture of normals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cogsure.core.arrays import Array, Seed, generator
from cogsure.engines import lattice
from cogsure.engines.space import Space

MAX_POINTS = 1 << 17

_PILOT, _ROUNDS, _KERNELS = 512, 8, 8
# The share of points on the grid, by the number of parameters. It finds modes and ridges that no
# normal would reach, but thins out fast as dimensions are added.
_GRID_SHARE = {1: 0.3, 2: 0.3, 3: 0.1}

#: From (N, P) points to the log density, and the (N, P, P) information, at each.
Target = Callable[[Array], tuple[Array, Array]]


class Weighted(NamedTuple):
    points: Array
    #: They sum to 1.
    weights: Array
    #: The integral of the target.
    mass: float

    @property
    def effective(self) -> float:
        return 1 / float(self.weights @ self.weights) if self.mass else 0.0


@dataclass(frozen=True)
class _Mixture:
    space: Space
    means: Array
    factors: Array
    #: One for each normal, and last the grid's.
    shares: Array

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        choice, *uniform = lattice.uniform(self.means.shape[1] + 1, size, rng)
        cube = np.transpose(uniform)
        which = self.shares.cumsum().searchsorted(choice).clip(max=len(self.means))
        index = which.clip(max=len(self.means) - 1)
        normal = self.means[index] + np.matvec(self.factors[index], ndtri(cube))
        return np.where((which == len(self.means))[:, None], self.space.fill(cube), normal)

    def densities(self, points: Array) -> Array:
        """(components, N)."""
        scores = (points - self.means[:, None]) @ np.linalg.inv(self.factors).swapaxes(1, 2)
        volume = np.einsum("kii->ki", self.factors).prod(1) * (2 * np.pi) ** (points.shape[1] / 2)
        normals = np.exp(-np.minimum(np.vecdot(scores, scores), 600) / 2) / volume[:, None]
        position = (points - self.space.corner) / self.space.width
        grid = ((position >= 0) & (position <= 1)).all(1) / self.space.width.prod()
        return np.vstack([normals, grid])


def integrate(
    target: Target, space: Space, centre: Array, information: Array, size: int, rng: Seed
) -> Weighted:
    """At least `size` weighted points, and more until a third that many are effective."""
    rng = generator(rng, 0)
    grid = _GRID_SHARE.get(len(centre), 0.02) * space.bounded.all()
    start = space.covariance(information)
    shares = np.array([0.7 * (1 - grid), 0.3 * (1 - grid), grid])
    mixture = _Mixture(space, np.array([centre, centre]), _factor([start, 4 * start]), shares)

    def sample(count: int) -> tuple[Weighted, Array]:
        points = mixture.draw(count, rng)
        log_density, local = target(points)
        weights = np.exp(log_density) / (mixture.shares @ mixture.densities(points))
        return Weighted(points, weights / max(weights.sum(), 1e-300), weights.mean()), local

    count, best = _PILOT * max(1, len(centre) // 3), 0.0
    for round_ in range(_ROUNDS):
        found, local = sample(count)
        if not found.mass:
            break
        mixture = _adapt(mixture, found, local, centre, start, grid)
        efficiency = found.effective / count
        if efficiency > 0.6 or (round_ and efficiency > 0.15 and efficiency < 1.5 * best):
            break
        best = max(best, efficiency)

    count = size
    while True:
        found, local = sample(count)
        if found.effective >= size / 3 or count >= max(MAX_POINTS, size) or not found.mass:
            return found
        mixture = _adapt(mixture, found, local, centre, start, grid)
        count = min(4 * count if found.effective < size / 6 else 2 * count, max(MAX_POINTS, size))


def _adapt(
    old: _Mixture, found: Weighted, local: Array, centre: Array, start: Array, grid: float
) -> _Mixture:
    """Normals for the bulk and the tails, and small ones that follow a curved ridge."""
    # Capping the weights stops one stray point from drawing the whole mixture to itself.
    weights = np.minimum(
        found.weights, max(np.sort(found.weights)[-10], 1e-3 * found.weights.max())
    )
    weights = weights / weights.sum()
    mean = weights @ found.points
    deviations = found.points - mean
    trust = 1 / (1 + 2 * len(centre) * (weights @ weights))
    spread = trust * (deviations.T * weights) @ deviations + (1 - trust) * start

    # Kernels sit at even steps of probability along the longest axis.
    along = deviations @ (
        np.linalg.eigh(spread / np.outer(*[old.space.width] * 2))[1][:, -1] / old.space.width
    )
    order = along.argsort()
    picks = order[weights[order].cumsum().searchsorted(np.linspace(0.02, 0.98, _KERNELS))]
    kernels = 1.5 * np.linalg.inv(local[picks] + np.linalg.inv(spread) / 2)
    means = np.vstack([centre, mean, mean, found.points[picks]])
    factors = _factor([start, 1.1 * spread, 3 * spread, *kernels])

    shares = np.append(np.full(len(means), 1 / len(means)), 0)
    densities = _Mixture(old.space, means, factors, shares).densities(found.points[-2048:])
    for _ in range(15):
        shares = shares * (densities @ (weights[-2048:] / (shares @ densities)))
    shares = 0.9 * shares / shares.sum()
    shares[2] += 0.1
    return _Mixture(old.space, means, factors, np.append((1 - grid) * shares[:-1], grid))


def _factor(covariances: list[Array]) -> Array:
    stacked = np.array(covariances)
    return np.linalg.cholesky(stacked + 1e-10 * stacked * np.eye(stacked.shape[-1]))
