"""The joint density of one cell's parameters: smooth marginals times a kernel copula."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.core.labels import Quantity
from cogsure.distribution import weighted
from cogsure.distribution.copula import Copula
from cogsure.distribution.scores import Marginal

# The share of its variance left unexplained, below which a parameter follows from the others.
_DETERMINED = 1e-9
# How far a point may then be from its implied value, in standard deviations, as typed ones are
# rounded.
_SLACK = 0.1


class Density:
    """An estimate from draws, on the parameters' natural scale.

    A parameter that is constant, or a linear function of earlier ones, has no density. The density
    is then that of the others, and zero at points that break the relation.
    """

    def __init__(
        self,
        parameters: Sequence[Quantity],
        estimate: Mapping[str, float],
        draws: Array,
        weights: Array | None,
    ) -> None:
        """From finite (parameters, draws). Angles are read on the turn around `estimate`."""
        self.names, self._parameters, self._estimate = tuple(estimate), parameters, estimate
        self._weights = weighted.shares(weights, draws.shape[1])
        self._first = draws[:, 0]
        self._free, self._residual, self._slack = _relations(draws, self._weights)
        self._marginals = [Marginal.of(parameters[row], draws[row], weights) for row in self._free]
        self._of_draws = self._separately(draws)
        self._copula = None
        if len(self._free) > 1:
            rng, scores = np.random.default_rng(0), self._of_draws[1]
            rows = zip(self._marginals, draws[self._free], scores, strict=True)
            spread = [marginal.spread(row, own, rng) for marginal, row, own in rows]
            spacing = max(marginal.spacing for marginal in self._marginals)
            self._copula = Copula.of(np.array(spread), self._weights, spacing)

    def log(self, points: Mapping[str, Values]) -> Array:
        """The log density, in the shape of the points; NaN where one of their values is."""
        given = read_points(points, self.names)
        values = np.array(given).reshape(len(given), -1)
        missing, remote = np.isnan(values).any(0), (np.abs(values) > 1e100).any(0)
        values[:, missing | remote] = self._first[:, None]
        for row, quantity in zip(values, self._parameters, strict=True):
            row[:] = quantity.wrap(row, self._estimate[quantity.name])
        log_density, scores = self._separately(values)
        if self._copula:
            log_density += self._copula.log_factor(scores)
        broken = np.abs(self._residual @ (values - self._first[:, None])) > self._slack[:, None]
        log_density[remote | broken.any(0)] = -np.inf
        log_density[missing] = np.nan
        return log_density.reshape(given[0].shape)

    def outline(self) -> Array:
        """For one parameter, values in order between which the density is smooth."""
        if not self._marginals:
            return self._first
        (marginal,) = self._marginals
        bounds = np.array([marginal.quantity.lower, marginal.quantity.upper])
        # The round trip through the scale would miss a bound, and its pile, by a hair.
        on = [marginal.nodes == end for end in marginal.scale.forward(bounds)]
        return np.select(on, list(bounds), marginal.scale.back(marginal.nodes))

    @cached_property
    def levels(self) -> tuple[Array, Array]:
        """The draws' distinct log densities in order, and the mass at or below each.

        A draw's own kernel is left out, or every draw would look more typical than a fresh one.
        """
        log_density, scores = self._of_draws
        if self._copula:
            log_density = log_density + self._copula.log_factor(scores, of_draws=True)
        levels, mass = weighted.distinct(log_density, self._weights)
        below = mass.cumsum()
        return levels, below / below[-1]

    def _separately(self, values: Array) -> tuple[Array, Array]:
        """The sum of the marginal log densities, and the (parameters, points) normal scores."""
        total, scores = np.zeros(values.shape[1]), values[self._free]
        for marginal, row in zip(self._marginals, scores, strict=True):
            log_density, row[:] = marginal.at(row)
            total += log_density
        return total, scores


def read_points(points: Mapping[str, Values], names: tuple[str, ...]) -> list[Array]:
    """The values of `names`, as floats of one shape."""
    try:
        return list(np.broadcast_arrays(*(np.asarray(points[name], float) for name in names)))
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"Give numbers, or arrays of one shape, by name for {', '.join(names)}."
        ) from None


def _relations(draws: Array, weights: Array) -> tuple[list[int], Array, Array]:
    """The free parameters; and for each other, the contrast that is constant and its slack."""
    covariance = weighted.covariance(draws, weights)
    contrasts, free, fixed = np.eye(len(draws)), [], []
    for row, contrast in enumerate(contrasts):
        shared = covariance @ contrast
        variance = contrast @ shared
        if variance > _DETERMINED * covariance[row, row]:
            free.append(row)
            contrasts[row + 1 :] -= np.outer(contrasts[row + 1 :] @ shared / variance, contrast)
        else:
            fixed.append(row)
    slack = _SLACK * np.sqrt(covariance.diagonal()) + 1e-6 * np.abs(draws @ weights)
    return free, contrasts[fixed], slack[fixed]
