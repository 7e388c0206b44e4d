"""The shape of real RTs, on which the width of every interval depends.

Real tails can be far heavier or lighter than a diffusion's, and one cell's sample kurtosis is too
noisy and too biased to use as it is. So each cell is taken to have either the model's own shape or
one from a catalogue. The other cells say how common each shape is in this study, and the cell's
own sample says which it has. `scripts/rt_shapes.py` defines the catalogue, and tabulates what
samples of each shape look like.
"""

from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Values

# Before any data, the chance that a cell has the model's shape. This prior counts as one cell.
_PRIOR = 0.7
# A sample that happens to miss its tail looks light and understates its variance, both at once.
# So on the side of a larger variance, the model's shape keeps this chance whatever the others have.
_GUARD = 0.9
_ROUNDS, _BLOCK = 8, 10_000
# A sample's shape scatters with heavier tails than a normal's: a t with so many degrees of freedom.
_FREEDOM = 10


class Shape(NamedTuple):
    #: The correlation of a sample's mean and variance, and the excess kurtosis plus 2.
    correlation: Values
    tail: Values
    #: The tail to assume for a variance above the sample's.
    upper_tail: Values


def blend_shape(
    n: Values, model: Shape, sample_skew: Values, sample_kurtosis: Values, *, shared: bool
) -> Shape:
    """The shape to use in each cell. Cells along the last axis inform each other.

    `shared` gives all the study's mean departure from the model, which is free of any one cell's
    error. A cell with no sample shape has the study's.
    """
    tail = np.maximum(sample_kurtosis + 2, 1e-6)
    sample = _coordinates(sample_skew / tail**0.5, tail)
    parts = np.broadcast_arrays(n, *_coordinates(model.correlation, model.tail), *sample)
    cells, flat = parts[0].shape, np.array(parts).reshape(len(parts), -1)
    blocks = [_likelihood(*flat[:, at : at + _BLOCK]) for at in range(0, flat.shape[1], _BLOCK)]
    usual, guarded = chances(np.concatenate(blocks).reshape(*cells, -1))
    log_tails, angles = _catalogue()[1][-1, :, 0], _catalogue()[1][-1, :, 2]
    correlation = average(usual, model.correlation, np.tanh(angles))
    tail, upper = (average(own, model.tail, np.exp(log_tails)) for own in (usual, guarded))
    if shared:
        correlation = model.correlation + study_mean(correlation - model.correlation)
        tail = upper = model.tail * study_mean(tail / model.tail)
    return Shape(correlation, tail, np.maximum(tail, upper))


def chances(likelihood: Array) -> tuple[Array, Array]:
    """Each cell's posterior over alternatives, from their (*cells, alternatives) likelihoods.

    The first alternative is the model's own. The second posterior is the guarded one.
    """
    like = np.atleast_2d(likelihood)
    count, told = like.shape[-1], like[..., 0] != like[..., -1]
    prior = np.append(_PRIOR, np.full(count - 1, (1 - _PRIOR) / (count - 1))).astype(like.dtype)
    # How common each alternative is among the cells that tell, by expectation-maximisation.
    common = prior
    for _ in range(_ROUNDS if told.shape[-1] > 1 else 0):
        common = _normalized(common * np.vecmat(told / np.matvec(like, common), like) + prior)
    own = _normalized(like * common[..., None, :]) * told[..., None]
    others = _normalized(np.maximum(own.sum(-2, keepdims=True) - own, 0) + prior)
    usual = _normalized(like * others)
    others[..., 0] += _GUARD / (1 - _GUARD)
    return usual.reshape(likelihood.shape), _normalized(like * others).reshape(likelihood.shape)


def average(chance: Array, model: Values, alternatives: Array) -> Values:
    """The posterior mean of a quantity, given the model's value and each other alternative's."""
    return chance[..., 0] * model + chance[..., 1:] @ alternatives.astype(chance.dtype)


def study_mean(values: Values, chosen: Values = True) -> Values:
    """Along the last axis, over the `chosen` cells that have a value; 0 if none has."""
    if not np.ndim(values):
        return values
    known = np.isfinite(values) & chosen
    total = np.where(known, values, 0).sum(-1, keepdims=True)
    return total / np.maximum(known.sum(-1, keepdims=True), 1)


def _normalized(weights: Array) -> Array:
    weights /= weights.sum(-1, keepdims=True)
    return weights


def _coordinates(correlation: Values, tail: Values) -> tuple[Values, Values]:
    return np.log(tail), np.arctanh(np.clip(correlation, -0.999, 0.999))


def _likelihood(n: Array, model_x: Array, model_y: Array, x: Array, y: Array) -> Array:
    """(cells, 1 + shapes), from the `_coordinates` of the model's shapes and of the samples'."""
    sizes, which = np.unique(np.nan_to_num(n), return_inverse=True)
    table = np.array([_in_samples_of(size) for size in sizes.tolist()])[which]
    # The model's shape shows in samples as its nearest neighbour in the catalogue does.
    true = _catalogue()[1][-1]
    gap_x, gap_y = model_x[:, None] - true[:, 0], model_y[:, None] - true[:, 2]
    cell, near = np.arange(len(n)), (gap_x**2 + 4 * gap_y**2).argmin(1)
    table[..., 0] = table[cell, :, near + 1]
    table[:, 0, 0] += gap_x[cell, near]
    table[:, 2, 0] += gap_y[cell, near]
    mean_x, sd_x, mean_y, sd_y, r = table.swapaxes(0, 1)
    a, b = (x[:, None].astype("f4") - mean_x) / sd_x, (y[:, None].astype("f4") - mean_y) / sd_y
    own = 1 - r * r
    distance = (a * a - 2 * r * a * b + b * b) / own
    density = (1 + distance / _FREEDOM) ** -(_FREEDOM / 2 + 1) / (sd_x * sd_y * np.sqrt(own))
    return np.where(np.isnan(density), 1, np.maximum(density, 1e-25))


@lru_cache(maxsize=4096)
def _in_samples_of(n: float) -> Array:
    """(5, 1 + shapes): the table's columns at this n, after a place for the model's shape."""
    sizes, table = _catalogue()
    # Past the last size, the noise is left as it is there: by then it is under the gaps between
    # the shapes.
    place = np.interp(np.log(max(n, 1)), np.log(sizes[:-1]), np.arange(len(sizes) - 1))
    row = int(place)
    found = table[row] + (place - row) * (table[row + 1] - table[row])
    return np.pad(found.T, ((0, 0), (1, 0))).astype("f4")


@cache
def _catalogue() -> tuple[Array, Array]:
    """The sample sizes, and (sizes, shapes, 5) columns. The last size gives the true shape."""
    lines = files(__package__).joinpath("rt_shapes.csv").read_text("ascii").splitlines()
    table = np.loadtxt(lines, delimiter=",")
    sizes = np.unique(table[:, 1])
    return sizes, table[:, 2:].reshape(-1, len(sizes), 5).swapaxes(0, 1)
