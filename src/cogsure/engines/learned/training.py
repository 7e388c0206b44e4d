"""Fitting the summaries' law to simulations."""

import warnings
from dataclasses import replace
from math import comb

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.learned.law import Steadying, SummaryLaw, Surface

_UNITS, _ITERATIONS, _NETWORK_ROWS = (24, 32), 500, 6000
# The most terms in the polynomial of a mean, a log SD and a slope, and the rows that each needs.
_MEAN_TERMS, _SPREAD_TERMS, _SLOPE_TERMS, _ROWS_A_TERM = 210, 90, 28, 60
# Noise added to each summary, in its SDs, so that one that others determine gets a finite weight.
_JITTER = 0.05
# Errors are cut at this many SDs, so that no single simulation decides a variance.
_WILD = 5


def train_law(
    points: Array,
    summaries: Array,
    n: Array,
    steady: Steadying,
    size: int,
    rng: np.random.Generator,
) -> SummaryLaw:
    """From (rows, D) points, the first `size` coordinates parameters, and (rows, K) summaries."""
    steadied, root = steady(summaries), np.sqrt(n)[:, None]
    mean, weights = _network(points, steadied, _degree(points, _MEAN_TERMS), rng), n
    features = mean.features(points)
    for _ in range(2):
        # One weight a row for all summaries, so that the fit's errors are correlated as theirs are.
        mean = replace(mean, weights=regress(features, steadied, weights))
        errors = (steadied - features.T @ mean.weights) * root
        spread = log_sd(points, errors, _SPREAD_TERMS)
        spreads = spread(points)
        weights = n / np.exp(2 * (spreads - spreads.mean(0))).mean(1)
    errors = (errors / np.exp(spreads)).clip(-_WILD, _WILD)
    slopes, left = _chain(points, errors + _JITTER * rng.standard_normal(errors.shape))
    leftover = log_sd(points, left, _SPREAD_TERMS)
    limits = [np.quantile(part, [0.001, 0.999], axis=0) for part in (spreads, leftover(points))]

    seen = np.hstack([steadied, points[:, size:]])
    guess = _network(seen, points[:, :size], 1, rng)
    guess = replace(guess, weights=regress(guess.features(seen), points[:, :size], n))
    return SummaryLaw(steady, mean, spread, slopes, leftover, guess, np.array(limits))


def choose_scales(first: Array, second: Array, n: Array) -> Steadying:
    """The scales with the evenest noise, from (pairs, K) summaries of two data sets a point."""
    chosen = []
    for one, other in zip(first.T, second.T, strict=True):
        levels = np.unique([one, other])
        if len(levels) == 1:
            chosen.append((levels[0], 1, 0, 1))
            continue
        low, middle, high = np.quantile(one, [0.1, 0.5, 0.9])
        extent = high - low or levels[-1] - levels[0]
        # No finer than the steps of a count, whose zero would otherwise fly off.
        widths = np.maximum(extent * np.geomspace(10, 0.003, 8), np.diff(levels).min())
        options = []
        for centre in (middle, levels[0], levels[-1], 0):
            for width in widths:
                values = np.arcsinh((np.array([one, other]) - centre) / width)
                gaps = np.abs(values[0] - values[1]) * np.sqrt(n) + 1e-12
                uneven = np.mean(gaps**2) / gaps.mean() ** 2
                # A curved scale must earn its place, as it makes the mean harder to learn.
                price = 1 + 0.01 * np.log1p(extent / width)
                options.append((uneven * price, centre, width, values.mean(), values.std()))
        chosen.append(min(options)[1:])
    return Steadying(*np.array(chosen, float).T.copy())


def regress(features: Array, targets: Array, weights: Array, ridge: float = 1e-8) -> Array:
    """Weighted least squares of (rows, ...) targets on (terms, rows) features."""
    weighted = features * (weights / weights.sum())
    return np.linalg.solve(
        weighted @ features.T + ridge * np.eye(len(features)), weighted @ targets
    )


def smooth(points: Array, terms: int) -> tuple[Surface, Array]:
    """A polynomial of at most so many terms, yet to be given weights, and its features."""
    surface = Surface(_degree(points, terms), (), np.empty(0))
    return surface, surface.features(points)


def log_sd(points: Array, errors: Array, terms: int) -> Surface:
    """The log SD of (rows, K) errors of mean zero, by Fisher scoring of a normal likelihood."""
    surface, features = smooth(points, terms)
    projection = np.linalg.solve(features @ features.T + 0.1 * np.eye(len(features)), features)
    # Where a count never varies, its SD would otherwise sink without end.
    squares = errors**2 + (0.05 * np.abs(errors).mean(0)) ** 2 + 1e-12
    weights = projection @ (np.log(squares) / 2 + 0.6)
    for _ in range(25):
        ratios = (squares * np.exp(-2 * features.T @ weights)).clip(max=_WILD**2)
        weights += projection @ (ratios - 1) / 4
    return replace(surface, weights=weights)


def _chain(points: Array, errors: Array) -> tuple[Surface, Array]:
    """Each error's slopes on those before it, and what they leave of it."""
    surface, features = smooth(points, _SLOPE_TERMS)
    size, terms = errors.shape[1], len(features)
    products = (errors.T[:, None] * features).reshape(-1, len(points))
    gram, moments = products @ products.T, products @ errors
    # Slopes that change over the bounds are shrunk toward constant ones.
    ridge = np.diag(np.tile(np.r_[1e-6, np.ones(terms - 1)], size))
    slopes, left = np.zeros((terms, size, size)), errors.copy()
    for k in range(1, size):
        used = slice(k * terms)
        found = np.linalg.solve(gram[used, used] + ridge[used, used], moments[used, k])
        slopes[:, k, :k] = found.reshape(k, terms).T
        left[:, k] -= found @ products[used]
    return replace(surface, weights=slopes.reshape(terms, -1)), left


def _degree(points: Array, terms: int) -> int:
    rows, dimensions = points.shape
    most = min(terms, rows // _ROWS_A_TERM)
    return max(d for d in range(9) if d < 2 or comb(dimensions + d, d) <= most)


def _network(inputs: Array, targets: Array, degree: int, rng: np.random.Generator) -> Surface:
    """Hidden layers that suit these targets. Least squares then finds the last layer exactly."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    network = MLPRegressor(
        hidden_layer_sizes=_UNITS,
        activation="tanh",
        solver="lbfgs",
        alpha=0.01,
        max_iter=_ITERATIONS,
        tol=0,
        random_state=rng.integers(2**31),
    )
    rows = rng.permutation(len(inputs))[:_NETWORK_ROWS]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(inputs[rows], targets[rows].squeeze())
    layers = zip(network.coefs_[:-1], network.intercepts_, strict=False)
    return Surface(degree, [np.column_stack([w.T, bias]) for w, bias in layers], np.empty(0))
