"""Statistics of draws along their last axis. Weights sum to one; None makes them equal."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError


def mean(draws: Array, weights: Array | None) -> Array:
    return draws.mean(-1) if weights is None else draws @ weights


def sd(draws: Array, weights: Array | None) -> Array:
    if weights is None:
        return draws.std(-1)
    return np.sqrt(np.square(draws - (draws @ weights)[..., None]) @ weights)


def shares(weights: Array | None, count: int) -> Array:
    return np.full(count, 1 / count) if weights is None else weights


def covariance(draws: Array, weights: Array | None) -> Array:
    """From (..., parameters, draws) to (..., parameters, parameters)."""
    # Measured from the first draw, a constant has no variance, however the weights round.
    centred = draws - draws[..., :1]
    centred -= mean(centred, weights)[..., None]
    return (centred * shares(weights, draws.shape[-1])) @ centred.swapaxes(-1, -2)


def distinct(draws: Array, weights: Array | None) -> tuple[Array, Array]:
    """The distinct values of 1-D draws in order, and the mass of each."""
    if weights is None:
        ordered, weights = np.sort(draws), shares(None, len(draws))
    else:
        order = draws.argsort()
        ordered, weights = draws[order], weights[order]
    first = np.append(True, ordered[1:] != ordered[:-1])
    return ordered[first], np.bincount(first.cumsum() - 1, weights)


def cdf(draws: Array, at: Array, weights: Array | None) -> Array:
    """The mass of 1-D draws at or below each of `at`."""
    values, mass = distinct(draws, weights)
    below = np.append(0, mass.cumsum())
    found = below[values.searchsorted(at, "right")] / below[-1]
    return np.where(np.isnan(at) | np.isnan(values[-1]), np.nan, found)


def largest_gap(a: Array, b: Array, a_weights: Array | None, b_weights: Array | None) -> float:
    """Between the distribution functions of two sets of 1-D draws."""
    steps = np.sort(np.concatenate([a, b]))
    # Values that differ only by single-precision rounding are one atom.
    steps = steps[~(np.diff(steps, append=np.inf) <= 1e-6 * abs(steps) + 1e-6 * a.std())]
    return float(np.abs(cdf(a, steps, a_weights) - cdf(b, steps, b_weights)).max())


def mid_ranks(draws: Array, weights: Array | None) -> Array:
    """The mass below each draw, plus half of that tied with it."""
    order = draws.argsort()
    ordered = np.take_along_axis(draws, order, -1)
    mass = shares(weights, draws.shape[-1])[order]
    reached = mass.cumsum(-1)
    first = np.diff(ordered, prepend=np.nan) != 0
    below = np.maximum.accumulate(np.where(first, reached - mass, 0), -1)
    through = np.minimum.accumulate(np.where(np.roll(first, -1, -1), reached, 2)[..., ::-1], -1)
    ranks = np.empty(draws.shape)
    np.put_along_axis(ranks, order, (below + through[..., ::-1]) / 2, -1)
    return np.where(np.isnan(draws), np.nan, ranks)


def quantiles(
    draws: Array, probabilities: tuple[float, ...], weights: Array | None = None
) -> Array:
    """(..., probabilities). May sort `draws` in place: several times as fast as `np.quantile`."""
    if weights is None:
        draws.sort()
        below, above, fraction = _ranks(probabilities, draws.shape[-1], draws.itemsize)
        low = draws.take(below, -1)
        return low + fraction * (draws.take(above, -1) - low)
    # One heavy draw can be an atom, which interpolation would smear: invert the steps exactly.
    order = draws.argsort()
    reached = weights[order].cumsum(-1)
    reached /= reached[..., -1:]
    wanted = np.maximum(np.multiply(probabilities, 1 - 1e-12), np.finfo(float).tiny)
    first = (reached[..., None, :] >= wanted[:, None]).argmax(-1)
    return np.take_along_axis(draws, np.take_along_axis(order, first, -1), -1)


@lru_cache(maxsize=64)
def _ranks(probabilities: tuple[float, ...], count: int, width: int) -> tuple[Array, Array, Array]:
    # Draws are stratified: the i-th smallest stands for probability (i + ½)/count.
    position = np.clip(np.multiply(probabilities, count) - 0.5, 0, count - 1)
    below = np.minimum(position.astype(int), count - 2)
    return below, below + 1, (position - below).astype(f"f{width}")


def resample(weights: Array, size: int, rng: np.random.Generator) -> Array:
    """Systematic resampling: `size` indices, each within one of `size` × its weight times."""
    # Shuffled first, since even strides would fall in step with a grid or a Sobol' sequence.
    order = rng.permutation(len(weights))
    reached = weights[order].cumsum()
    marks = (rng.random() + np.arange(size)) * (reached[-1] / size)
    return rng.permutation(order[reached[:-1].searchsorted(marks, "right")])


def read(draws: Mapping[str, Array], weights: Array | None) -> tuple[Array, Array | None]:
    """A checked copy, (parameters, draws), of the draws that have weight; and their weights."""
    try:
        rows = [np.asarray(values, float) for values in draws.values()]
        weights = None if weights is None else np.asarray(weights, float)
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            "draws must be a dict of arrays of numbers, and weights an array of numbers."
        ) from None
    shapes = {name: row.shape for name, row in zip(draws, rows, strict=True)}
    if len(set(shapes.values())) != 1 or rows[0].ndim != 1 or not rows[0].size:
        raise InputError(
            f"The draws have shapes {shapes}; give each parameter a 1-D array of the same length."
        )
    table = np.array(rows)
    if weights is not None:
        if weights.shape != rows[0].shape:
            raise InputError(
                f"weights has shape {weights.shape}; give one for each of {rows[0].size:,} draws."
            )
        if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
            raise InputError("weights must be finite, not negative and not all zero.")
        weights = weights / weights.max()
        weights /= weights.sum()
        table, weights = table.compress(weights > 0, axis=1), weights[weights > 0]
    for name, row in zip(draws, table, strict=True):
        if not np.isfinite(row).all():
            raise InputError(f"Some draws of {name} are NaN or infinite; give finite numbers.")
    return table, weights
