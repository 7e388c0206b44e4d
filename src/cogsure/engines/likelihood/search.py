"""Maximum likelihood that is safe against local optima: starts come from a table of nodes."""

from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines import lattice
from cogsure.engines.likelihood.surface import Surface
from cogsure.engines.solver import Optima, climb

REGIONS = 8


@dataclass(frozen=True)
class Nodes:
    """Points with their log-likelihood terms, so that any data's fit to all is one product."""

    points: Array
    natural: Array
    cumulant: Array

    @classmethod
    def at(cls, surface: Surface, points: Array) -> "Nodes":
        with np.errstate(all="ignore"):
            natural, cumulant = surface.family.terms(surface.eta(points))
            undefined = ~np.isfinite((natural + cumulant).sum(1))
        return cls(
            points,
            np.where(undefined[:, None], 0, natural),
            np.where(undefined[:, None], 1e100, cumulant),
        )

    @classmethod
    def spread(cls, surface: Surface, size: int) -> "Nodes":
        """Over the whole search box, in `REGIONS` equal runs of neighbours."""
        uniform = lattice.uniform(len(surface.space.names), size).T[None]
        for split in range(REGIONS.bit_length() - 1):
            order = uniform[..., split % uniform.shape[-1]].argsort(1)
            uniform = np.take_along_axis(uniform, order[..., None], 1)
            uniform = uniform.reshape(2 * len(uniform), -1, uniform.shape[-1])
        # Some lie on the bounds, where weak data often have their optimum.
        uniform = (1.06 * uniform - 0.03).clip(0, 1).reshape(size, -1)
        return cls.at(surface, surface.space.fill(uniform))

    def loglik(self, y: Array, n: Array) -> Array:
        """(data sets, nodes)."""
        shared = (n == n[0]).all()
        return y @ self.natural.T - (n[:1] if shared else n) @ self.cumulant.T

    def best(self, y: Array, n: Array, regions: int = 1) -> tuple[Array, Array]:
        """Each data set's best node in each region, (N, regions, P), and its log-likelihood."""
        table = self.loglik(y, n).reshape(len(y), regions, -1)
        index = table.argmax(2)
        loglik = np.take_along_axis(table, index[..., None], 2)[..., 0]
        return self.points[index + table.shape[2] * np.arange(regions)], loglik


def explore(
    surface: Surface, y: Array, n: Array, starts: Array, tried: Array, tolerance: float
) -> Optima:
    """Climb from those of the (N, K, P) starts that are `tried`. The result is (N, K, ...)."""
    out = Optima(starts.copy(), np.full(tried.shape, -np.inf), np.zeros(tried.shape, bool))
    rows = np.nonzero(tried)[0]
    if len(rows):
        found = climb(surface, y[rows], n[rows], starts[tried], tolerance)
        for whole, part in zip(out, found, strict=True):
            whole[tried] = part
    return out


def highest(optima: Optima) -> Optima:
    """The best of each row's (N, K, ...) optima."""
    rows, index = np.arange(len(optima.loglik)), optima.loglik.argmax(1)
    return Optima(*(part[rows, index] for part in optima))


def idle(surface: Surface, points: Array, n: Array) -> Array:
    """Which of the (N, P) values another parameter's bound leaves without effect, as the GCM's w
    is at c = 0. One that is alone on its own bound was driven there, and is not idle."""
    space = surface.space
    edge = (points <= space.lower) | (points >= space.upper)
    found = edge.sum(1, keepdims=True) > edge
    rows = found.any(1)
    if rows.any():
        found[rows] &= (
            np.einsum("nii->ni", surface.information(points[rows], n[rows])) * space.width**2
            < 1e-12
        )
    return found


def settle(surface: Surface, points: Array, n: Array) -> None:
    """Move an idle parameter to the middle of its range. Every value fits alike, and where the
    search happened to stop would otherwise show up as bias and dependence."""
    space = surface.space
    free = idle(surface, points, n) & space.bounded
    rows = np.flatnonzero(free.any(1))
    # Only one a row: moving it can wake the others.
    first = free[rows].argmax(1)
    points[rows, first] = (space.corner + space.width / 2)[first]
