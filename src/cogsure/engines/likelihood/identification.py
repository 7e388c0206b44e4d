"""Which parameters a design can tell apart, whatever the responses are."""

from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines import lattice
from cogsure.engines.likelihood.likelihood import Likelihood

# On the scale of a correlation, less information than this is rounding error.
_NOTHING = 1e-9
# A smooth model has its full rank at almost every point, but may be saturated at some.
_PROBES = 8


class Identification(NamedTuple):
    #: (N,): how many combinations of the parameters the design determines.
    rank: Array
    #: (N, P): the parameters that are not among them.
    lost: Array


def flat_projection(information: Array) -> Array:
    """The projection onto the directions in which (..., P, P) information is nil."""
    scale = np.sqrt(np.einsum("...ii->...i", information).clip(1e-200))
    values, vectors = np.linalg.eigh(information / scale[..., None] / scale[..., None, :])
    return (vectors * (values[..., None, :] < _NOTHING)) @ vectors.mT


def unidentified(information: Array) -> Array:
    """Which parameters of (..., P, P) information can move, with others, and change nothing."""
    return np.einsum("...ii->...i", flat_projection(information)) > 1e-4


def identify(likelihood: Likelihood, points: Array, n: Array, flat: Array) -> Identification:
    """For N designs, with the (N, P) parameters that are `flat` at their estimates, `points`.

    That alone proves nothing: on a bound, or where choices are certain, a sound design's
    information is singular too. So the rank is taken at points well within the range.
    """
    space, size = likelihood.space, points.shape[1]
    found = Identification(np.full(len(points), size), np.zeros(points.shape, bool))
    if not len(rows := np.flatnonzero(flat.any(1))):
        return found
    inner = space.fill(0.1 + 0.8 * lattice.uniform(size, _PROBES).T)
    # Some stay near the estimate, where the model is known to be defined.
    share = np.geomspace(0.02, 1, _PROBES)[:, None]
    probes = points[rows, None] + share * (inner - points[rows, None])
    slopes = likelihood.sensitivity(probes.reshape(-1, size), n[rows].repeat(_PROBES, 0))
    slopes = slopes.reshape(len(rows), _PROBES, size, size)
    ranks = size - np.rint(np.einsum("...ii", flat_projection(slopes))).astype(int)
    found.rank[rows] = ranks.max(1)
    found.lost[rows] = (unidentified(slopes) & (ranks == ranks.max(1)[:, None])[..., None]).any(1)
    return found
