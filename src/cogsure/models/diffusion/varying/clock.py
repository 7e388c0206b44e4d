"""The times at which moving bounds bring the clock, ∫dt/radius², to the solver's nodes."""

from collections.abc import Callable

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.diffusion.varying.curves import balanced, locate

# In units of the first radius squared.
_PILOT = np.append(0, np.geomspace(1e-4, 100, 255))
_WIDTHS = np.diff(_PILOT)
# Bounds this near, as a share of their first distance, have met.
_MET = 1e-12


def times(radius: Callable[[Array], Array], first: Array, clock: Array) -> tuple[Array, Array]:
    """(M, J) times and radii at the (J,) `clock`, for bounds whose `first` radii are (M, 1).

    The clock of a polygon has a closed form, with an inverse, even where its bounds meet.
    """
    corners = radius(first**2 * _PILOT) / first
    slopes = np.diff(corners) / _WIDTHS
    # A function that stops at 0 hides where it got there, so its last slope is carried on.
    carried = corners[:, 1:-1] + slopes[:, :-1] * _WIDTHS[1:]
    corners[:, 2:] = np.where(corners[:, 2:] == 0, np.minimum(carried, 0), corners[:, 2:])
    corners = balanced(_PILOT, corners)
    slopes, apart = np.zeros_like(corners), np.maximum(corners, _MET)
    # In the last interval and beyond it, the bounds are taken to stand still.
    slopes[:, :-2] = (np.diff(corners) / _WIDTHS)[:, :-1]
    reached = np.zeros_like(corners)
    np.cumsum(_WIDTHS / (apart[:, 1:] * apart[:, :-1]), 1, out=reached[:, 1:])

    index = locate(reached, np.arange(len(first))[:, None], clock)
    left, corner = clock - reached.take(index), apart.take(index)
    polygon = corner / np.maximum(1 - left * corner * slopes.take(index), _MET)
    time = first**2 * (_PILOT[index % len(_PILOT)] + left * corner * polygon)
    # The function is smoother than the polygon, but may be 0 a moment before it.
    return time, np.clip(radius(time), 0.8 * first * polygon, 1.25 * first * polygon)
