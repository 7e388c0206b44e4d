"""Each cell's estimates as measurements: with their bias removed, and their error covariance."""

from dataclasses import dataclass

import numpy as np

from cogsure.arrays import Array
from cogsure.distribution import Quantity
from cogsure.inference.experiment import Fitted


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
    def of(cls, fitted: Fitted) -> "Measurements":
        """Bias does not average out over people, so a mean of many needs it removed from each.

        A paper's method, which has no account of bias, keeps its estimates.
        """
        cells = fitted.distribution
        raw = np.stack(list(cells.estimate.values()), -1)
        if fitted.sampling is None:
            return cls(cells.parameters, raw, raw, cells.covariance(), fitted.n)
        count = len(cells.parameters)

        def moments(draws: Array) -> Array:
            draws = draws.astype(float)
            mean = draws.mean(-1, keepdims=True)
            by_cell = (draws - mean).swapaxes(0, 1)
            covariance = by_cell @ by_cell.swapaxes(1, 2) / (draws.shape[-1] - 1)
            return np.concatenate([mean, covariance.swapaxes(0, 1)], axis=-1)

        found = np.moveaxis(fitted.sampling(cells.estimate).reduce(moments), (0, 1), (-2, -1))
        bias = np.stack(
            [q.wrap(found[..., at, 0] - raw[..., at]) for at, q in enumerate(cells.parameters)], -1
        )
        return cls(cells.parameters, raw, raw - bias, found[..., 1 : count + 1], fitted.n)
