"""Each cell's estimates as measurements: with their bias removed, and their error covariance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cogsure.arrays import Array
from cogsure.distribution import Distribution, Quantity
from cogsure.inference.experiment import Fitted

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
    def of(cls, fitted: Fitted) -> "Measurements":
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
        bias = _bias(repeats, cells.estimate)
        # That is the bias at the estimate, not at the truth. The gap between the two is much like
        # the gap between the estimate's bias and its repeats' (the double bootstrap).
        seconds = repeats.sample(_SECOND_LEVEL, rng=0)
        points = [
            {name: values[at] for name, values in seconds.items()} for at in range(_SECOND_LEVEL)
        ]
        further = np.mean([_bias(fitted.sampling(point), point) for point in points], axis=0)
        bias += np.nan_to_num(bias - further)
        return cls(cells.parameters, raw, raw - bias, repeats.covariance(), fitted.n)


def _bias(repeats: Distribution, truth: Mapping[str, Array]) -> Array:
    mean = repeats.mean()
    return np.stack([q.wrap(mean[q.name] - truth[q.name]) for q in repeats.parameters], -1)
