"""How the parameters of a distribution vary together: (*shape, P, P), in the order of `names`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from cogsure.arrays import Array
from cogsure.distribution import weighted

if TYPE_CHECKING:
    from cogsure.distribution.core import Distribution


def covariance(distribution: "Distribution") -> Array:
    return _covariance(distribution, lambda draws: draws)


def correlation(distribution: "Distribution") -> Array:
    """Pearson's r; NaN for a parameter that does not vary."""
    return _standardized(covariance(distribution))


def spearman(distribution: "Distribution") -> Array:
    """Spearman's rho, with tied draws at their mid-rank; NaN for a parameter that does not vary."""
    weights = distribution.weights
    return _standardized(
        _covariance(distribution, lambda draws: weighted.mid_ranks(draws, weights))
    )


def _covariance(distribution: "Distribution", scale: Callable[[Array], Array]) -> Array:
    def block(draws: Array) -> Array:
        by_cell = scale(draws.astype(float)).swapaxes(0, 1)
        return weighted.covariance(by_cell, distribution.weights).swapaxes(0, 1)

    return np.moveaxis(np.array(distribution.reduce(block)), (0, 1), (-2, -1))


def _standardized(matrix: Array) -> Array:
    sd = np.sqrt(np.diagonal(matrix, axis1=-2, axis2=-1))
    sd = np.where(sd > 0, sd, np.nan)
    return np.clip(matrix / sd[..., None] / sd[..., None, :], -1, 1)
