"""A linear mixed model of one parameter's measurements, whose error variances are known.

    value = X β + Z b(person) + cell's own deviation + measurement error

Z holds the intercept and every effect that varies within a person. The variance components only
weight the people. Standard errors come from how people differ (the bias-reduced cluster estimator
of Bell & McCaffrey, 2002, with Satterthwaite's degrees of freedom), so they hold whatever the
components are, and equal the t test's in a balanced study.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution.core import tails

MAX_PAIRS, MAX_RANDOM = 30_000_000, 40
_ROUNDS = 3


@dataclass(frozen=True)
class Panel:
    """A design, with its cells arranged as (people, slots) and padded with zeros."""

    #: (people, slots): each slot's cell, or -1.
    cell: Array
    #: (people, slots, terms) and (people, slots, random terms).
    x: Array
    z: Array
    #: The term behind each random effect after the intercept.
    varying: tuple[int, ...]

    @classmethod
    def of(cls, matrix: Array, person: Array) -> "Panel":
        """From a (cells, terms) matrix and each cell's person, numbered from 0."""
        counts = np.bincount(person)
        if len(counts) * int(counts.max()) ** 2 > MAX_PAIRS:
            raise InputError(
                f"{len(counts):,} people with up to {counts.max():,} cells each is over the limit: "
                f"people × cells² may be {MAX_PAIRS:,}. Use fewer `by` columns."
            )
        cell = np.full((len(counts), counts.max()), -1)
        cell[np.arange(counts.max()) < counts[:, None]] = person.argsort(kind="stable")
        x = matrix[cell] * (cell >= 0)[..., None]
        # A term is random if, in some person, the earlier random terms do not already span it. So
        # group × condition adds nothing to condition.
        z, varying = [(cell >= 0) * 1.0], []
        basis = [z[0] / np.sqrt(counts[:, None].clip(1))]
        for term in range(matrix.shape[1]):
            rest = x[..., term]
            for known in basis:
                rest = rest - known * np.vecdot(known, rest)[:, None]
            size = np.linalg.norm(rest, axis=1, keepdims=True)
            if (new := size > 1e-8 * abs(matrix[:, term]).max()).any():
                basis.append(rest * new / np.maximum(size, 1e-300))
                z.append(x[..., term])
                varying.append(term)
        if len(z) > MAX_RANDOM:
            raise InputError(
                f"{len(z) - 1} terms vary within people; the limit is {MAX_RANDOM - 1}."
            )
        return cls(cell, x, np.stack(z, -1), tuple(varying))

    def arrange(self, values: Array) -> Array:
        return np.where(self.cell >= 0, values[self.cell], np.nan)

    def flatten(self, arranged: Array) -> Array:
        values = np.empty((self.cell >= 0).sum())
        values[self.cell[self.cell >= 0]] = arranged[self.cell >= 0]
        return values


@dataclass(frozen=True)
class Mixed:
    #: (terms,), and which of their combinations the people with data settle, as a projection.
    weights: Array
    settled: Array
    #: The covariance of the random effects between people, and the variance of cells about them.
    between: Array
    residual: float
    #: (cells,): each cell's true value as the data of all people suggest it, and its error.
    shrunken: Array
    shrunken_se: Array
    people: int
    _covariance: Array
    #: Whitened, (people, slots, ...): the design, its adjusted copy, and the residuals.
    _x: Array
    _adjusted: Array
    _residuals: Array

    def linear(self, matrix: Array, confidence_level: float) -> dict[str, Array]:
        """Estimate, se, lower, upper, p and df of each row's combination of the weights."""
        estimate, se, df = matrix @ self.weights, *np.empty((2, len(matrix)))
        for row, direction in enumerate(matrix @ self._covariance):
            loading = self._adjusted @ direction
            se[row] = np.linalg.norm(np.vecdot(loading, self._residuals))
            # The variance estimate is a quadratic form in the people, diag(own) − shared·sharedᵀ.
            own, pulled = np.vecdot(loading, loading), np.vecmat(loading, self._x)
            explained = np.vecdot(pulled @ self._covariance, pulled)
            product = self._covariance @ pulled.T @ pulled
            square = own @ (own - 2 * explained) + np.sum(product * product.T)
            trace = (own - explained).sum()
            # Short of the model's variance, the effect rests on a person whom no other can check.
            whole = trace > 0.999 * direction @ matrix[row] > 0
            df[row] = trace**2 / square if whole and square > 0 else np.nan
        lost = abs(matrix @ self.settled - matrix).max(1) > 1e-6 * abs(matrix).max(1)
        estimate[lost] = np.nan
        se[lost | np.isnan(df)] = np.nan
        margin = stdtrit(df, tails(confidence_level)[1]) * se
        p = 2 * stdtr(df, -abs(estimate) / np.maximum(se, 1e-300))
        return {
            "estimate": estimate,
            "se": se,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "p": p,
            "df": df,
        }


def fit_mixed(panel: Panel, values: Array, variances: Array, n: Array) -> Mixed:
    """From (cells,) measurements, their error variances and trial counts. NaN is left out."""
    y, error, trials = (panel.arrange(part) for part in (values, variances, n))
    known = np.isfinite(y + error)
    y, error = np.where(known, y, 0), np.where(known, error, 0)
    x, z = panel.x * known[..., None], panel.z * known[..., None]
    identity = np.eye(y.shape[1])
    # A cell's own variance rises with its estimate, and as a weight would bias the means. Weights
    # see only its number of trials.
    floor = 1e-9 * y[known].var() + 1e-30
    working = np.where(
        known, np.mean((error * trials)[known]) / np.where(known, trials, 1) + floor, 1
    )
    spare = (known.sum(1) > z.shape[2]).any()

    def solve(between: Array, residual: float) -> _Solution:
        modelled = z @ between @ z.mT + identity * (residual * known + working)[:, None]
        return _Solution.of(x, y, modelled)

    between, residual = np.zeros((z.shape[2], z.shape[2])), 0.0
    full = solve(between, residual)
    for _ in range(_ROUNDS):
        scatter = full.deviation[..., None] * full.deviation[:, None] + x @ full.covariance @ x.mT
        excess = scatter - identity * error[:, None]
        between, residual = _components(full.precision, z, excess, known * spare)
        full = solve(between, residual)

    # Missing cells too get a value, from the person's other cells.
    prior = panel.z @ between @ panel.z.mT + identity * residual
    gain = (prior * known[:, None]) @ full.precision
    remaining = panel.x - gain @ x
    uncertainty = np.einsum("pii->pi", prior - (gain * known[:, None]) @ prior)
    uncertainty = uncertainty + np.vecdot(remaining @ full.covariance, remaining)

    # The effects leave out how a person's level covaries with their slopes. With few people,
    # weights would chase that covariance's noise, and make between-person tests too liberal.
    centring = np.eye(len(between))
    centring[0] = z.sum((0, 1)) / known.sum()
    centred, back = centring @ between @ centring.T, np.linalg.inv(centring)
    centred[0, 1:] = centred[1:, 0] = 0
    plain = solve(back @ centred @ back.T, residual)
    white = plain.whiten @ x
    leverage, axes = np.linalg.eigh(white @ plain.covariance @ white.mT)
    inflate = np.where(leverage < 1 - 1e-8, (1 - leverage).clip(1e-8) ** -0.5, 0)
    return Mixed(
        plain.weights,
        plain.settled,
        between,
        residual,
        panel.flatten(panel.x @ full.weights + np.matvec(gain, full.deviation)),
        panel.flatten(np.sqrt(uncertainty.clip(0))),
        int(known.any(1).sum()),
        plain.covariance,
        white,
        (axes * inflate[:, None]) @ axes.mT @ white,
        np.matvec(plain.whiten, plain.deviation),
    )


class _Solution(NamedTuple):
    """Generalised least squares."""

    whiten: Array
    precision: Array
    weights: Array
    covariance: Array
    settled: Array
    deviation: Array

    @classmethod
    def of(cls, x: Array, y: Array, modelled: Array) -> "_Solution":
        whiten = np.linalg.inv(np.linalg.cholesky(modelled))
        white = (whiten @ x).reshape(-1, x.shape[2])
        information = white.T @ white
        scale = np.sqrt(np.outer(*[information.diagonal()] * 2)).clip(1e-300)
        covariance = np.linalg.pinv(information / scale, 1e-12, True) / scale
        weights = covariance @ (np.matvec(whiten, y).ravel() @ white)
        return cls(
            whiten,
            whiten.mT @ whiten,
            weights,
            covariance,
            covariance @ information,
            y - x @ weights,
        )


def _components(precision: Array, z: Array, excess: Array, own: Array) -> tuple[Array, float]:
    """The variance components that best explain the residuals' excess over measurement error:
    one step of restricted iterative generalised least squares (Goldstein, 1989).

    `own` marks the cells that may deviate from their person's effects.
    """
    count = z.shape[2]
    scale = np.linalg.norm(z, axis=(0, 1)).clip(1e-150)
    pulled, marked = precision @ (z / scale), precision * own[:, None]
    inner = (z / scale).mT @ pulled
    normal = np.empty((count**2 + 1, count**2 + 1))
    normal[:-1, :-1] = (
        np.tensordot(inner, inner, (0, 0)).transpose(0, 2, 1, 3).reshape(count**2, -1)
    )
    normal[-1, :-1] = normal[:-1, -1] = ((pulled * own[..., None]).mT @ pulled).sum(0).ravel()
    normal[-1, -1] = np.sum(marked * marked.mT)
    target = np.append((pulled.mT @ excess @ pulled).sum(0), np.sum((marked @ precision) * excess))
    size = np.sqrt(np.diag(normal)).clip(1e-150)
    solved = np.linalg.lstsq(normal / np.outer(size, size), target / size, 1e-10)[0] / size
    if solved[-1] < 0:
        solved = np.append(np.linalg.lstsq(normal[:-1, :-1], target[:-1], 1e-12)[0], 0)
    # The nearest covariance matrix, measured in units of what the data can tell.
    sizes, directions = np.linalg.eigh(inner.mean(0))
    seen = sizes > 1e-9 * sizes[-1]
    root = directions[:, seen] * np.sqrt(sizes[seen])
    variances, axes = np.linalg.eigh(root.T @ solved[:-1].reshape(count, count) @ root)
    back = (root / sizes[seen]) @ axes / scale[:, None]
    return (back * variances.clip(0)) @ back.T, float(solved[-1])
