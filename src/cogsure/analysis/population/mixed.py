"""A linear mixed model of one parameter's measurements, whose error variances are known.

    value = X β + Z b(person) + cell's own deviation + measurement error

Z holds the intercept and every effect that varies within a person. The variance components only
weight the people. Standard errors come from how people differ (the bias-reduced cluster estimator
of Bell & McCaffrey, 2002, with Satterthwaite's degrees of freedom), so they hold whatever the
components are, and equal the t test's in a balanced study.

A person's covariance is a diagonal plus a few columns, and is never written out, so time and memory
grow in step with the number of cells.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from cogsure.analysis.effects.matrices import MAX_ENTRIES
from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution.core import tails

MAX_SLOPES = 39
#: Of people × terms², with which each effect's degrees of freedom take time.
MAX_WORK = 250_000_000
_ROUNDS = 3
_HELD = 500_000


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
    #: The sources that vary within people, and have too many columns for a random effect each.
    unsloped: tuple[str, ...] = ()

    @classmethod
    def of(cls, matrix: Array, person: Array, sources: Sequence[str] = ()) -> "Panel":
        """From a (cells, terms) matrix, each cell's person from 0, and each term's source."""
        counts, terms = np.bincount(person), matrix.shape[1]
        if len(counts) * int(counts.max()) * terms > MAX_ENTRIES:
            raise InputError(
                f"{len(counts):,} people × up to {counts.max():,} cells each × {terms:,} "
                f"coefficients is over the limit of {MAX_ENTRIES:,}."
            )
        if len(counts) * terms**2 > MAX_WORK:
            most = int((MAX_WORK / len(counts)) ** 0.5)
            raise InputError(
                f"With {len(counts):,} people or studies, the limit is {most:,} coefficients, and "
                f"the design has {terms:,}."
            )
        cell = np.full((len(counts), counts.max()), -1)
        cell[np.arange(counts.max()) < counts[:, None]] = person.argsort(kind="stable")
        x = matrix[cell]
        x[cell < 0] = 0
        # A term is random if, in some person, the earlier random terms do not already span it. So
        # group × condition adds nothing to condition.
        z, varying = [(cell >= 0) * 1.0], list[int]()
        basis = [z[0] / np.sqrt(counts[:, None].clip(1))]
        widths, unsloped = Counter(sources), list[str]()
        for term, largest in enumerate(abs(matrix).max(0)):
            if sources and sources[term] in unsloped:
                continue
            rest = x[..., term]
            for known in basis:
                rest = rest - known * np.vecdot(known, rest)[:, None]
            size = np.linalg.norm(rest, axis=1, keepdims=True)
            if not (new := size > 1e-8 * largest).any():
                continue
            basis.append(rest * new / np.maximum(size, 1e-300))
            z.append(x[..., term])
            varying.append(term)
            if len(varying) <= MAX_SLOPES:
                continue
            if not sources or widths[sources[term]] <= MAX_SLOPES:
                raise InputError(
                    f"More than {MAX_SLOPES} coefficients vary within people, which is the limit."
                )
            # For items and the like, each cell's own deviation stands in for the slopes.
            unsloped.append(sources[term])
            varying = [at for at in varying if sources[at] != sources[term]]
            del z[len(varying) + 1 :], basis[len(varying) + 1 :]
        return cls(cell, x, np.stack(z, -1), tuple(varying), tuple(unsloped))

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
    #: (terms, terms): times its transpose, the weights' covariance under the model.
    _root: Array
    #: (people, rows, terms): the whitened design times `_root`, and its adjusted copy.
    _x: Array
    _adjusted: Array
    #: (people, terms): the adjusted design times the whitened residuals.
    _scores: Array

    def linear(self, matrix: Array, confidence_level: float) -> dict[str, Array]:
        """Estimate, se, lower, upper, p and df of each row's combination of the weights."""
        estimate, se, df = matrix @ self.weights, *np.empty((2, len(matrix)))
        people, _, terms = self._x.shape
        for span in parallel.spans(len(matrix), max(_HELD // (people * terms), 1)):
            directions = matrix[span] @ self._root
            se[span] = np.linalg.norm(self._scores @ directions.T, axis=0)
            # The variance estimate is a quadratic form in the people, diag(own) − pulled·pulledᵀ.
            loading = _times(self._adjusted, directions.T)
            own = np.einsum("psr,psr->rp", loading, loading)
            pulled = np.ascontiguousarray((loading.mT @ self._x).swapaxes(0, 1))
            explained = np.einsum("rpt,rpt->rp", pulled, pulled)
            product = pulled.mT @ pulled if terms < people else pulled @ pulled.mT
            square = np.vecdot(own, own - 2 * explained) + np.einsum("rij,rij->r", product, product)
            trace, modelled = (own - explained).sum(1), np.vecdot(directions, directions)
            # Short of the model's variance, the effect rests on a person whom no other can check.
            whole = (trace > 0.999 * modelled) & (modelled > 0) & (square > 0)
            df[span] = trace**2 / np.where(whole, square, np.nan)
        lost = _unsettled(matrix, self.settled)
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
    shared, own, pulled = _times(panel.z, between), residual * known, full.precision.times(z)

    def gained(columns: Array) -> Array:
        """What the cells' true deviations are expected to be, were these their measured ones."""
        return shared @ (pulled.mT @ columns) + own[..., None] * full.precision.times(columns)

    shrunken = panel.x @ full.weights + gained(full.deviation[..., None])[..., 0]
    remaining = _times(panel.x - gained(x), full.root)
    learned = np.vecdot(shared @ (z.mT @ pulled) + 2 * own[..., None] * pulled, shared)
    learned += own**2 * full.precision.diagonal
    uncertainty = np.vecdot(shared, panel.z) + residual - learned + np.vecdot(remaining, remaining)
    if (missing := ~known & (panel.cell >= 0)).any():
        missing[missing] = _unsettled(panel.x[missing], full.settled)
        shrunken[missing] = uncertainty[missing] = np.nan

    # The effects leave out how a person's level covaries with their slopes. With few people,
    # weights would chase that covariance's noise, and make between-person tests too liberal.
    centring = np.eye(len(between))
    centring[0] = z.sum((0, 1)) / known.sum()
    centred, back = centring @ between @ centring.T, np.linalg.inv(centring)
    centred[0, 1:] = centred[1:, 0] = 0
    plain = solve(back @ centred @ back.T, residual)
    white = _times(plain.precision.whiten(x), plain.root)
    residuals = plain.precision.whiten(plain.deviation[..., None])
    if white.shape[1] > white.shape[2]:
        # A person's cells act only through the space that their rows of the design span.
        span, white = np.linalg.qr(white)
        residuals = span.mT @ residuals
    leverage, axes = np.linalg.eigh(white @ white.mT)
    inflate = np.where(leverage < 1 - 1e-8, (1 - leverage).clip(1e-8) ** -0.5, 0)
    adjusted = (axes * inflate[:, None]) @ axes.mT @ white
    return Mixed(
        plain.weights,
        plain.settled,
        between,
        residual,
        panel.flatten(shrunken),
        panel.flatten(np.sqrt(uncertainty.clip(0))),
        int(known.any(1).sum()),
        plain.root,
        white,
        adjusted,
        (residuals.mT @ adjusted)[:, 0],
    )


def _unsettled(rows: Array, settled: Array) -> Array:
    """Which of these combinations of the weights rest on cells that have no estimate."""
    return abs(rows @ settled - rows).max(1) > 1e-6 * abs(rows).max(1)


def _times(stack: Array, matrix: Array) -> Array:
    """`stack @ matrix` as one product, which is much faster than one a person."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)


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
        spread = _times(z, scale[:, None] * axes * np.sqrt(variances.clip(0)))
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
    scatter = np.dstack([fit.deviation, _times(x, fit.root)])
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
