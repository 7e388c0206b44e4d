"""Each parameter's own distribution function, and what follows from it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.core.labels import Quantity
from cogsure.distribution import weighted

if TYPE_CHECKING:
    from cogsure.distribution.core import Distribution


def read_points(points: Mapping[str, Values], names: tuple[str, ...]) -> list[Array]:
    """The values of `names`, as floats of one shape."""
    try:
        return list(np.broadcast_arrays(*(np.asarray(points[name], float) for name in names)))
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"Give numbers, or arrays of one shape, by name for {', '.join(names)}."
        ) from None


def cdf(distribution: "Distribution", name: str, values: Values) -> Values:
    (at,) = read_points({name: values}, (name,))

    def block(draws: Array) -> Array:
        return np.array([[weighted.cdf(row, at.ravel(), distribution.weights) for row in draws[0]]])

    shares = distribution.marginal(name).reduce(block)[0]
    return np.reshape(shares, at.shape + distribution.shape)[()]


def mass_on_bounds(distribution: "Distribution") -> dict[str, tuple[Values, Values]]:
    def shares(quantity: Quantity, draws: Array) -> Array:
        on = np.where(np.isnan(draws), np.nan, quantity.on_bounds(draws))
        return weighted.mean(on, distribution.weights).T

    rows = distribution.reduce(
        lambda draws: np.array(list(map(shares, distribution.parameters, draws)))
    )
    return dict(zip(distribution.names, map(tuple, rows), strict=True))


def distance(first: "Distribution", second: "Distribution") -> dict[str, Values]:
    shared = [q for q in first.parameters if q.name in second.names]
    if not shared or first.shape != second.shape:
        raise InputError(
            "distance needs a parameter in common and the same cells, not "
            f"{first.names} of shape {first.shape} and {second.names} of shape {second.shape}."
        )
    ours, theirs = first.draws, second.draws
    gaps = np.empty((len(shared), *first.shape))
    for row, quantity in enumerate(shared):
        for cell in np.ndindex(first.shape):
            a, b = ours[quantity.name][cell], theirs[quantity.name][cell]
            # Angles are compared on one turn.
            b = quantity.wrap(b, np.asarray(first.estimate[quantity.name])[cell])
            steps = np.sort(np.concatenate([a, b]))
            # Values that differ only by single-precision rounding are one atom.
            steps = steps[~(np.diff(steps, append=np.inf) <= 1e-6 * abs(steps) + 1e-6 * a.std())]
            gap = weighted.cdf(a, steps, first.weights) - weighted.cdf(b, steps, second.weights)
            gaps[row, *cell] = np.abs(gap).max()
    return {q.name: gap if first.shape else float(gap) for q, gap in zip(shared, gaps, strict=True)}
