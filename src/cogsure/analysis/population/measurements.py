"""Each cell's estimates as measurements: with their bias removed, and their error covariance."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from cogsure.analysis.population import ceiling
from cogsure.core.arrays import Array, Values
from cogsure.core.scales import SCALES, Scale
from cogsure.distribution import Distribution, Quantity
from cogsure.engines.estimates import Estimates
from cogsure.engines.items import sums

_SECOND_LEVEL = 2


@dataclass(frozen=True)
class Measurements:
    """For (*cells) cells and P parameters. A cell with no estimate is NaN throughout."""

    parameters: tuple[Quantity, ...]
    #: (*cells, P): the estimates as `fit` reports them, and less their bias.
    raw: Array
    values: Array
    #: (*cells, P, P), over repeats of the cell's trials.
    covariance: Array
    n: Array
    #: By parameter, the name of the scale that `values` and `covariance` are on, if not its own.
    scales: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        each = ", ".join(self.scale(name).label(name) for name in self.names)
        cells = " × ".join(f"{size:,}" for size in self.values.shape[:-1]) or "1"
        return f"<Measurements of {each} in {cells} cells: see .values and .covariance>"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(quantity.name for quantity in self.parameters)

    def scale(self, name: str) -> Scale:
        return SCALES[self.scales.get(name, "identity")]

    @classmethod
    def of(cls, fitted: Estimates, size: int = 0) -> "Measurements":
        """Bias does not average out over people, so a mean of many needs it removed from each.

        A paper's method, which has no account of bias, keeps its estimates. `size` is the number
        of cells that will be averaged, if not these.
        """
        cells = fitted.distribution
        raw = np.stack(list(cells.estimate.values()), -1)
        values, errors = _double_bootstrap(fitted, raw)
        for count in fitted.rare():
            shift, added = ceiling.correct(count, np.isfinite(raw).all(-1), size)
            values, errors = values + shift, errors + added
        shaped = values.reshape(raw.shape), errors.reshape(*raw.shape, -1)
        return cls(cells.parameters, raw, *shaped, fitted.n)


def scatter(repeats: Distribution, truth: Array, logged: Values = False) -> tuple[Array, Array]:
    """The (*cells, P) bias and (*cells, P, P) covariance of estimates of `truth`.

    `logged` marks the parameters whose logarithm `truth` holds, and whose logarithm is meant.
    """

    def moments(draws: Array) -> Array:
        draws[logged] = np.log(draws[logged].clip(np.finfo(draws.dtype).tiny))
        mean = draws.mean(-1, keepdims=True)
        by_cell = np.subtract(draws, mean, out=draws).swapaxes(0, 1)
        return np.dstack([mean, (by_cell @ by_cell.mT).swapaxes(0, 1) / draws.shape[-1]])

    found = np.moveaxis(repeats.reduce(moments), (0, 1), (-2, -1))
    bias = [q.wrap(found[..., at, 0] - truth[..., at]) for at, q in enumerate(repeats.parameters)]
    return np.stack(bias, -1), found[..., 1:]


def _double_bootstrap(fitted: Estimates, raw: Array) -> tuple[Array, Array]:
    """Nearly unbiased values and their error covariances, from the cells' sampling laws."""
    cells, sampling = fitted.distribution, fitted.sampling
    if sampling is None:
        return raw, cells.covariance()
    repeats = sampling(cells.estimate)
    bias, covariance = scatter(repeats, raw)
    # Those hold at the estimate, not at the truth. The gap between the two is much like the gap
    # between the estimate's and its repeats'.
    kind, turn = _alike(raw + bias)
    picked = replace(
        repeats,
        source=lambda cells: _picks(repeats.block(cells), turn[cells]),
        n_draws=_SECOND_LEVEL,
        depth=repeats.depth * repeats.n_draws // _SECOND_LEVEL,
    )
    picks = np.moveaxis(picked.reduce(np.asarray), 0, -1)
    seconds = (
        scatter(sampling(dict(zip(cells.names, np.moveaxis(pick, -1, 0), strict=True))), pick)
        for pick in picks
    )
    further, wider = map(np.array, zip(*seconds, strict=True))
    # Over a study's cells: how variance is overstated at estimates, and what correcting adds.
    overstated = _ratio(covariance.diagonal(0, -2, -1)[None], wider.diagonal(0, -2, -1))
    added = _ratio((picks - further - raw) ** 2, (picks - bias - raw) ** 2)
    scale = np.sqrt((overstated * added).clip(0.5, 2))
    second = np.nan_to_num(bias - further.mean(0)).reshape(len(kind), -1)
    shared = sums(kind, second, kind.max() + 1) / np.bincount(kind)[:, None]
    values = raw - bias - shared[kind].reshape(raw.shape)
    return values, covariance * scale[..., None] * scale[..., None, :]


def _ratio(top: Array, bottom: Array) -> Array:
    """Of two (picks, ..., cells, P) arrays' totals over the picks and cells that have both."""
    known = np.isfinite(top + bottom)
    top, bottom = (
        np.where(known, part, 0).sum((0, -2))[..., None, :] + 1e-300 for part in (top, bottom)
    )
    return top / bottom


def _alike(values: Array) -> tuple[Array, Array]:
    """For the flattened cells: a number for each distinct row, and how many had that row before.

    Small counts make many cells alike. With the same picks, their luck would not average out, so
    they take turns at the draws and share what they find.
    """
    key = (values * np.exp(np.arange(values.shape[-1]))).sum(-1).ravel()
    _, kind, sizes = np.unique(key, return_inverse=True, return_counts=True)
    return kind, kind.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[kind]


def _picks(draws: Array, turn: Array) -> Array:
    """A few draws of each cell, picked by its own digits so that its position cannot matter."""
    digits = np.nan_to_num(draws[0].max(-1) * draws[-1].max(-1)).astype(np.float32).view(np.uint32)
    count = draws.shape[-1]
    step = count // _SECOND_LEVEL
    # The golden ratio spreads any number of turns evenly.
    first = digits + (turn * (5**0.5 - 1) / 2 % 1 * step).astype(int)
    index = (first[:, None] + np.arange(_SECOND_LEVEL) * step) % count
    return np.take_along_axis(draws, index[None], axis=-1)
