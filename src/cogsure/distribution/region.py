"""Highest-density regions, and the p-values that go with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cogsure.core.arrays import Values
from cogsure.core.errors import InputError
from cogsure.distribution.density import Density

# Log densities this close are tied: kernels are summed in single precision.
_TIED = 1e-3


@dataclass(frozen=True, eq=False)
class Region:
    """The densest values that together hold `confidence_level` of the mass, or more if tied.

    Points are a dict with a number or an array for each of `names`; other entries are ignored.
    """

    names: tuple[str, ...]
    confidence_level: float
    _density: Density = field(repr=False)

    @property
    def threshold(self) -> float:
        """The lowest density inside."""
        return float(np.exp(self._log_threshold))

    def contains(self, points: Mapping[str, Values]) -> Values:
        """Whether each point is inside, which is where `pvalue` exceeds 1 − `confidence_level`."""
        return self._density.log(points) >= self._log_threshold

    def pvalue(self, points: Mapping[str, Values]) -> Values:
        """The mass whose density is at most each point's, whatever the confidence level."""
        levels, below = self._density.levels
        log_density = self._density.log(points)
        mass = np.append(0, below)[(levels - _TIED).searchsorted(log_density, "right")]
        return np.where(np.isnan(log_density), np.nan, mass)[()]

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """For one parameter, the (lower, upper) stretches that make up the region."""
        if len(self.names) > 1:
            raise InputError(
                f"A region of {', '.join(self.names)} has no intervals; ask for the region of one, "
                f"as in region(parameters=[{self.names[0]!r}])."
            )
        values = self._density.outline()
        inside = self.contains({self.names[0]: values})
        change = np.flatnonzero(np.diff(inside, prepend=False, append=False))
        # Each end lies between a value inside and its neighbour outside, if it has one.
        outward = np.resize([-1, 1], len(change))
        last = change - (outward > 0)
        within, beyond = values[last], values[np.clip(last + outward, 0, len(values) - 1)]
        between = np.linspace(within, beyond, 200, endpoint=False)
        kept = np.logical_and.accumulate(self.contains({self.names[0]: between})).sum(0)
        ends = between[kept - 1, np.arange(len(change))].tolist()
        return list(zip(ends[::2], ends[1::2], strict=True))

    @property
    def _log_threshold(self) -> float:
        levels, below = self._density.levels
        return levels[below[:-1].searchsorted(1 - self.confidence_level, "right")] - _TIED
