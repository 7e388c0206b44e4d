"""Exact trials of a diffusion between fixed bounds, from any start, by a walk on spheres.

From any point, the process leaves the widest interval centred on it as an unbiased diffusion does.
One end of that interval is a bound, and the other is twice as far from that bound.
"""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.diffusion.ddm import DDM

_UNBIASED = DDM()


def walk(
    rng: np.random.Generator, n: int, drift: Array, boundary: Array, start: Array
) -> tuple[Array, Array]:
    """(N, n) decision times, and 1 for the upper bound, from (N, 1) or (N, n) parameters."""
    drift, boundary, start = np.broadcast_arrays(drift, boundary, start)
    reach = np.minimum(start, 1 - start)
    step = _UNBIASED.simulate(rng, n, {"drift": drift, "boundary": 2 * boundary * reach, "ndt": 0})
    time, upper = step["rt"], step["correct"]
    if (reach == 0.5).all():
        return time, upper
    # A step toward the nearer bound ends the trial. Each other step uses up one binary digit.
    going = np.where(upper, start < 0.5, start > 0.5)
    if count := int(going.sum()):
        own = (
            np.broadcast_to(x, time.shape)[going][None] for x in (drift, boundary, 2 * start % 1)
        )
        more, ends = walk(rng, count, *own)
        time[going] += more[0]
        upper[going] = ends[0]
    return time, upper
