"""Parameters that one data set leaves plausible together, for the intervals of its predictions.

A fit's draws have the right margins, but a normal copula joins them. Where parameters trade off
along a curved ridge, many of them lie off it, and predict what the data rule out.
"""

import numpy as np

from cogsure.core.arrays import Array, generator
from cogsure.engines import sampler
from cogsure.engines.likelihood.likelihood import Likelihood, each

# The draws whose deviance is looked at, and what weighted points that replace them all are worth.
_PROBES, _WORTH = 50, 350


def plausible(
    likelihood: Likelihood, y: Array, n: Array, points: Array, dispersion: float = 1
) -> Array:
    """From a y and n of one row, and its estimate followed by draws, to as many points. Draws that
    fit as well as they should are kept. Others give way to those of Jeffreys's posterior, which
    does not depend on how the model is written, and so follows a ridge however that bends."""
    space, centre, count = likelihood.space, points[:1], len(points) - 1
    peak, _, information = likelihood.evaluate(centre, y, n)
    probes = space.confined(points[1 : _PROBES + 1])
    deviance = 2 * (peak - likelihood.nodes(probes).loglik(y, n)[0]) / dispersion
    # It is χ² with a degree of freedom for each parameter.
    size = centre.shape[1]
    if deviance.mean() < size + 3 * np.sqrt(2 * size / len(probes)):
        return points

    def volume(curvature: Array) -> Array:
        return np.asarray(-np.linalg.slogdet(space.covariance(curvature / dispersion))[1] / 2)

    def target(at: Array) -> tuple[Array, Array]:
        density, local = np.full(len(at), -np.inf), np.zeros((len(at), size, size))
        if len(inside := np.flatnonzero(space.contains(at))):
            data = (each(own, len(inside)) for own in (y, n))
            loglik, _, local[inside] = likelihood.evaluate(at[inside], *data)
            density[inside] = (loglik - peak) / dispersion + volume(local[inside]) - top
        return density, local / dispersion

    top = volume(information)
    found = sampler.gather(target, space, centre[0], information[0] / dispersion, _WORTH, 0)
    if not found.mass:
        return points
    picks = found.weights.cumsum().searchsorted((np.arange(count) + 0.5) / count)
    return np.vstack([centre, found.points[generator(0).permutation(picks)]])
