"""KL sampling distributions (Broomell, Sloman & He, 2026).

The plain density of the estimate at θ, when θ₀ is true, is exp(−KL(θ₀‖θ)). The corrected one is
√det I(θ) · exp(−KL(θ‖θ₀)), after Barndorff-Nielsen's p* formula: exact for linear Gaussian models,
and the same in any parameterisation.
"""

import numpy as np

from cogsure.core.arrays import Array, Seed
from cogsure.engines.likelihood.likelihood import gram
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.likelihood.tables.sketch import Sketch
from cogsure.engines.sampler import Weighted, integrate
from cogsure.engines.space import Space
from cogsure.models.base.families import Family

N_RESAMPLES = 4096

# In standard errors. Slopes that are off by as much change a point's weight by under 1%.
_CLOSE = 0.005
# Points this far under the highest log density have next to no weight.
_BULK = 12


def divergence(family: Family, first: Array, second: Array, n: Array) -> Array:
    """KL(first‖second) of a whole experiment, from η of (..., U)."""
    return _divergence(family, first, family.terms(first), family.terms(second), n)[0]


def _divergence(
    family: Family, eta: Array, first: tuple[Array, Array], second: tuple[Array, Array], n: Array
) -> tuple[Array, Array]:
    y = family.expect(eta, first[1], n)
    return np.vecdot(y, first[0] - second[0]) - np.vecdot(n, first[1] - second[1]), y


class _Slopes:
    """`table.jacobian`. For a costly model, the first points give a sketch of it. Its slopes are
    then taken wherever its values prove to be the model's own."""

    def __init__(self, table: TableLikelihood, n: Array) -> None:
        self._table, self._n = table, n
        self._first: list[tuple[Array, ...]] | None = [] if table.costly else None
        self._sketch: Sketch | None = None

    def __call__(self, points: Array) -> tuple[Array, Array]:
        if self._sketch is None:
            eta, jacobian = self._table.jacobian(points)
            if self._first is not None:
                self._first.append((points, eta.copy(), jacobian))
            return eta, jacobian
        eta, (own, jacobian, _) = self._table.predict(points), self._sketch(points)
        if (off := ~(self._sketch.miss(eta, own) < _CLOSE)).any():
            jacobian[off] = self._table.jacobian(points[off])[1]
        return eta, jacobian

    def learn(self, density: Array) -> None:
        """From the log density at all the points so far."""
        if self._first and (kept := density > density.max() - _BULK).sum() > len(kept) / 2:
            points, eta, jacobian = (
                np.concatenate(own)[kept] for own in zip(*self._first, strict=True)
            )
            self._sketch = self._table.sketch(points, eta, jacobian, self._n, _CLOSE)
        self._first = None


def kl(
    table: TableLikelihood, n: Array, truth: Array, size: int, rng: Seed, corrected: bool
) -> Weighted:
    """Weighted estimates for (U,) trials at the (P,) point `truth`."""
    space, family = table.space, table.family
    true_eta = table.predict(truth[None])
    true_terms = family.terms(true_eta)
    information = table.information(truth[None], n[None])[0]
    covariance = space.covariance(information)

    slopes = _Slopes(table, n)

    def block(points: Array, inside: Array) -> tuple[Array, Array]:
        eta, jacobian = slopes(inside)
        # Past a bound the model goes on along its slopes. Estimates that would fall there end up
        # on the bound, so this mass belongs to it.
        outside = (points != inside).any(1)
        eta[outside] += np.vecmat((points - inside)[outside], jacobian[outside])
        terms = family.terms(eta)
        distance, y = _divergence(family, eta, terms, true_terms, n)
        local = gram(jacobian, family.slopes(eta, terms[1], y, n)[1])
        if corrected:
            density = (np.linalg.slogdet(local)[1] - len(truth) * np.log(2 * np.pi)) / 2 - distance
        else:
            distance = _divergence(family, true_eta, true_terms, terms, n)[0]
            density = np.where(outside, -np.inf, np.log(space.slope(inside)).sum(1) - distance)
        undefined = ~np.isfinite(density + local.sum((1, 2)))
        return np.where(undefined, -np.inf, density), np.where(undefined[:, None, None], 0, local)

    def target(points: Array) -> tuple[Array, Array]:
        inside = _project(points, space, covariance)
        with np.errstate(all="ignore"):
            parts = [block(points[rows], inside[rows]) for rows in table.blocks(len(points))]
        density, local = map(np.concatenate, zip(*parts, strict=True))
        slopes.learn(density)
        return density, local

    found = integrate(target, space, truth, information, size, rng)
    kept = found.weights > 1e-9 / size
    points = _project(found.points[kept], space, covariance)
    return Weighted(
        points, found.weights[kept] / max(found.weights[kept].sum(), 1e-300), found.mass
    )


def _project(points: Array, space: Space, covariance: Array) -> Array:
    """Each point's nearest within the bounds, moving the other parameters as a refit would."""
    lower, upper = space.lower, space.upper
    inside = points.clip(lower, upper)
    rows = np.flatnonzero((inside != points).any(1))
    excess, active = (inside - points)[rows], (inside != points)[rows]
    system = np.where(active[:, None] & active[..., None], covariance, np.eye(len(lower)))
    moved = points[rows] + np.linalg.solve(system, excess[..., None])[..., 0] @ covariance
    inside[rows] = np.where(active, inside[rows], moved.clip(lower, upper))
    if space.order:
        slopes = space.order.slopes
        crossed = (gaps := space.order.gaps(inside)) < 0
        system = np.where(crossed[:, None] & crossed[..., None], slopes @ covariance @ slopes.T, 0)
        inside -= np.matvec(np.linalg.pinv(system, hermitian=True), gaps) @ slopes @ covariance
    return space.confined(inside)
