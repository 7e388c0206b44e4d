"""A linear mixed model of one parameter's measurements, whose error variances are known.

    value = X β + Z b(person) + cell's own deviation + measurement error

Z holds the intercept and every effect that varies within a person. The variance components only
weight the people, and the standard errors are a `Sandwich`'s.

A person's covariance is a diagonal plus a few columns, and is never written out, so time and memory
grow in step with the number of cells.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogsure.analysis.population.panel import Panel
from cogsure.analysis.population.sandwich import Sandwich, product, unsettled
from cogsure.core.arrays import Array

_ROUNDS = 3


@dataclass(frozen=True)
class Mixed:
    effects: Sandwich
    #: The covariance of the random effects between people, and the variance of cells about them.
    between: Array
    residual: float
    #: (cells,): each cell's true value as the data of all people suggest it, and its error.
    shrunken: Array
    shrunken_se: Array
    people: int


def fit_mixed(panel: Panel, values: Array, variances: Array, n: Array) -> Mixed:
    """From (cells,) measurements, their error variances and trial counts. NaN is left out."""
    y, error, trials = (panel.arrange(part) for part in (values, variances, n))
    known = np.isfinite(y + error)
    y, error = np.where(known, y, 0), np.where(known, error, 0)
    x, z = panel.x * known[..., None], panel.z * known[..., None]
    # A cell's own variance rises with its estimate, and as a weight would bias the means. Weights
    # see only its number of trials.
    floor = 1e-9 * y[known].var() + 1e-30
    working = np.where(
        known, np.mean((error * trials)[known]) / np.where(known, trials, 1) + floor, 1
    )
    spare = (known.sum(1) > z.shape[2]).any()

    def solve(between: Array, residual: float) -> _Solution:
        return _Solution.of(x, y, _Precision.of(residual * known + working, z, between))

    between, residual = np.zeros((z.shape[2], z.shape[2])), 0.0
    full = solve(between, residual)
    for _ in range(_ROUNDS):
        between, residual = _components(full, x, z, error, known * spare)
        full = solve(between, residual)

    # Missing cells too get a value, from the person's other cells.
    shared, own, pulled = product(panel.z, between), residual * known, full.precision.times(z)

    def gained(columns: Array) -> Array:
        """What the cells' true deviations are expected to be, were these their measured ones."""
        return shared @ (pulled.mT @ columns) + own[..., None] * full.precision.times(columns)

    shrunken = panel.x @ full.weights + gained(full.deviation[..., None])[..., 0]
    remaining = product(panel.x - gained(x), full.root)
    learned = np.vecdot(shared @ (z.mT @ pulled) + 2 * own[..., None] * pulled, shared)
    learned += own**2 * full.precision.diagonal
    uncertainty = np.vecdot(shared, panel.z) + residual - learned + np.vecdot(remaining, remaining)
    if (missing := ~known & (panel.cell >= 0)).any():
        missing[missing] = unsettled(panel.x[missing], full.settled)
        shrunken[missing] = uncertainty[missing] = np.nan

    # The effects leave out how a person's level covaries with their slopes. With few people,
    # weights would chase that covariance's noise, and make between-person tests too liberal.
    centring = np.eye(len(between))
    centring[0] = z.sum((0, 1)) / known.sum()
    centred, back = centring @ between @ centring.T, np.linalg.inv(centring)
    centred[0, 1:] = centred[1:, 0] = 0
    plain = solve(back @ centred @ back.T, residual)
    white = product(plain.precision.whiten(x), plain.root)
    residuals = plain.precision.whiten(plain.deviation[..., None])
    return Mixed(
        Sandwich.of(plain.weights, plain.settled, plain.root, white, residuals),
        between,
        residual,
        panel.flatten(shrunken),
        panel.flatten(np.sqrt(uncertainty.clip(0))),
        int(known.any(1).sum()),
    )


def _scales(squares: Array) -> Array:
    """To divide by. A condition in which nobody has an estimate gives zeros, which stay so."""
    return np.sqrt(np.where(squares > 0, squares, np.inf))


class _Precision(NamedTuple):
    """The inverse of each person's covariance: diag(weight) − low·lowᵀ."""

    #: (people, slots) and (people, slots, random terms).
    weight: Array
    low: Array
    #: (people, random terms): the variance along each column of `low`, in units of the cells' own.
    sizes: Array

    @classmethod
    def of(cls, own: Array, z: Array, between: Array) -> "_Precision":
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


class _Solution(NamedTuple):
    """Generalised least squares."""

    precision: _Precision
    weights: Array
    #: Times its transpose, the weights' covariance.
    root: Array
    settled: Array
    deviation: Array

    @classmethod
    def of(cls, x: Array, y: Array, precision: _Precision) -> "_Solution":
        white = precision.whiten(x).reshape(-1, x.shape[2])
        information = white.T @ white
        scale = _scales(information.diagonal())
        sizes, axes = np.linalg.eigh(information / scale[:, None] / scale)
        root = axes / scale[:, None] / np.sqrt(np.where(sizes > 1e-12 * sizes[-1], sizes, np.inf))
        weights = root @ (precision.whiten(y[..., None]).ravel() @ white @ root)
        return cls(precision, weights, root, root @ (root.T @ information), y - x @ weights)


def _components(
    fit: _Solution, x: Array, z: Array, error: Array, own: Array
) -> tuple[Array, float]:
    """The variance components that best explain the residuals' excess over measurement error:
    one step of restricted iterative generalised least squares (Goldstein, 1989).

    `own` marks the cells that may deviate from their person's effects.
    """
    count, (weight, low, _) = z.shape[2], fit.precision
    scale = _scales(np.einsum("psk,psk->k", z, z))
    pulled = fit.precision.times(z / scale)
    inner = (z / scale).mT @ pulled
    # The excess is scatter·scatterᵀ − diag(error).
    scatter = np.dstack([fit.deviation, product(x, fit.root)])
    along, weighted = scatter.mT @ pulled, fit.precision.times(scatter)
    # The diagonal of precision·diag(own)·precision.
    marked = own * weight * (2 * fit.precision.diagonal - weight)
    marked += np.vecdot(low @ (low.mT @ (low * own[..., None])), low)

    def total(columns: Array, weights: Array | float) -> Array:
        return np.tensordot(columns * weights, columns, ((0, 1), (0, 1)))

    # The unknowns: `between` on and above its diagonal, which `twice` keeps orthonormal, and last
    # the cells' own variance.
    i, j = np.triu_indices(count)
    twice = np.where(i == j, 1, 2**0.5)
    pairs = np.tensordot(inner, inner, (0, 0))
    straight, crossed = (pairs[i[:, None], a, j[:, None], b] for a, b in ((i, j), (j, i)))
    normal = np.empty((len(i) + 1, len(i) + 1))
    normal[:-1, :-1] = (straight + crossed) / 2 * np.outer(twice, twice)
    normal[-1, :-1] = normal[:-1, -1] = total(pulled, own[..., None])[i, j] * twice
    normal[-1, -1] = np.sum(own * marked)
    target = np.append(
        (total(along, 1) - total(pulled, error[..., None]))[i, j] * twice,
        np.sum(own * np.vecdot(weighted, weighted) - error * marked),
    )
    size = _scales(np.append(straight.diagonal(), normal[-1, -1]))
    solved = np.linalg.lstsq(normal / np.outer(size, size), target / size, 1e-10)[0] / size
    if solved[-1] < 0:
        solved = np.append(np.linalg.lstsq(normal[:-1, :-1], target[:-1], 1e-12)[0], 0)
    between = np.empty((count, count))
    between[i, j] = between[j, i] = solved[:-1] / twice
    # The nearest covariance matrix, measured in units of what the data can tell.
    sizes, directions = np.linalg.eigh(inner.mean(0))
    seen = sizes > 1e-9 * sizes[-1]
    root = directions[:, seen] * np.sqrt(sizes[seen])
    variances, axes = np.linalg.eigh(root.T @ between @ root)
    back = (root / sizes[seen]) @ axes / scale[:, None]
    return (back * variances.clip(0)) @ back.T, float(solved[-1])
