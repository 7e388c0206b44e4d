"""Each cell's estimates as measurements: with their bias removed, and their error covariance."""

from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.distribution import Distribution, Quantity
from cogsure.engines.estimates import Estimates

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

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(quantity.name for quantity in self.parameters)

    @classmethod
    def of(cls, fitted: Estimates) -> "Measurements":
        """Bias does not average out over people, so a mean of many needs it removed from each.

        A paper's method, which has no account of bias, keeps its estimates.
        """
        cells = fitted.distribution
        raw = np.stack(list(cells.estimate.values()), -1)
        if fitted.measure:
            values, covariance = fitted.measure()
            return cls(
                cells.parameters,
                raw,
                values.reshape(raw.shape),
                covariance.reshape(*raw.shape, -1),
                fitted.n,
            )
        if fitted.sampling is None:
            return cls(cells.parameters, raw, raw, cells.covariance(), fitted.n)
        repeats = fitted.sampling(cells.estimate)
        bias, variance = _errors(repeats, raw)
        # Those hold at the estimate, not at the truth. The gap between the two is much like the gap
        # between the estimate's and its repeats' (the double bootstrap).
        picks = np.moveaxis(repeats.reduce(_picks), 0, -1)
        seconds = (
            fitted.sampling(dict(zip(cells.names, np.moveaxis(pick, -1, 0), strict=True)))
            for pick in picks
        )
        further, wider = np.array(
            [_errors(*pair) for pair in zip(seconds, picks, strict=True)]
        ).swapaxes(0, 1)
        values = raw - bias - np.nan_to_num(bias - further.mean(0))
        # Over a study's cells: how variance is overstated at estimates, and what correcting adds.
        scale = _ratio(variance[None], wider) * _ratio(
            (picks - further - raw) ** 2, (picks - bias - raw) ** 2
        )
        scale = np.sqrt(scale.clip(0.5, 2))
        return cls(
            cells.parameters,
            raw,
            values,
            repeats.covariance() * scale[..., None] * scale[..., None, :],
            fitted.n,
        )


def _ratio(top: Array, bottom: Array) -> Array:
    """Of two (picks, ..., cells, P) arrays' totals over the picks and cells that have both."""
    known = np.isfinite(top + bottom)
    top, bottom = (
        np.where(known, part, 0).sum((0, -2))[..., None, :] + 1e-300 for part in (top, bottom)
    )
    return top / bottom


def _picks(draws: Array) -> Array:
    """A few draws of each cell, picked by its own digits so that its position cannot matter."""
    digits = np.nan_to_num(draws[0].max(-1) * draws[-1].max(-1)).astype(np.float32).view(np.uint32)
    count = draws.shape[-1]
    index = (digits[:, None] + np.arange(_SECOND_LEVEL) * (count // _SECOND_LEVEL)) % count
    return np.take_along_axis(draws, index[None], axis=-1)


def _errors(repeats: Distribution, truth: Array) -> tuple[Array, Array]:
    """The (*cells, P) bias and variance of estimates."""
    mean, variance = (np.stack(list(moment.values()), -1) for moment in repeats.moments())
    bias = [q.wrap(mean[..., at] - truth[..., at]) for at, q in enumerate(repeats.parameters)]
    return np.stack(bias, -1), variance
