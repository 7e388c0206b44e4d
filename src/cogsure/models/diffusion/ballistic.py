"""A race of accumulators that each cover a uniform distance at a normal rate, cut off at 0.

To finish at time t an accumulator needs the rate distance/t, which is z SDs above its mean rate.
So its density and survival are means over an interval of z, and have closed forms.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, ndtr

from cogsure.core.arrays import Array

# Over an interval this narrow, a mean is its middle value to 1e-9, and is not yet lost in rounding.
_NARROWEST = 1e-4
_TINY = 1e-300
_PEAK = 1 / np.sqrt(2 * np.pi)


class Slopes(NamedTuple):
    time: Array
    boundary: Array
    start_range: Array
    #: These two have an entry for each accumulator.
    drift: Array
    sd: Array


def race(
    time: Array,
    won: Array,
    running: Array,
    boundary: Array,
    start_range: Array,
    drift: Array,
    sd: Array,
    slopes: bool,
) -> tuple[Array, Slopes | None]:
    """The log density that the accumulator that `won` ends at `time`, while so many of each kind
    are still `running`. Those two, `drift` and `sd` have the kinds along their first axis."""
    mean, scale = drift / sd, 1 / (time * sd)
    needed, spread = (boundary + start_range / 2) * scale, start_range * scale
    width = np.sqrt(spread * spread + _NARROWEST**2)
    z = np.stack([needed - mean - width / 2, needed - mean + width / 2])
    # Heights and tails are in units of the interval's greatest height, so they cannot underflow.
    log_unit = -np.square(np.minimum(np.maximum(z[0], 0), z[1])) / 2
    size, unit = abs(z), np.exp(log_unit)
    height = _PEAK * np.exp(-z * z / 2 - log_unit)
    tail = erfcx(size / np.sqrt(2)) * height * np.sqrt(np.pi / 2)
    signed = np.copysign(tail, z)
    mean_height = (signed[0] - signed[1] + (np.signbit(z[0]) != np.signbit(z[1]))) / width
    density = np.maximum(mean * mean_height + (height[0] - height[1]) / width, _TINY)

    # Survival is the chance of a rate from 0 to that needed, taken from the nearer tail.
    side = np.where(mean < 0, -1.0, 1.0)
    integral = np.maximum(side * z, 0) + unit * (height - size * tail)
    below = (integral[1] - integral[0]) / width
    survival = np.maximum(below - side * ndtr(-abs(mean)), _TINY)
    positive, count = ndtr(mean), won + running
    log = won * (np.log(density) + log_unit) + running * np.log(survival) - count * np.log(positive)
    log = log.sum(0) - won.any(0) * np.log(time)
    if not slopes:
        return log, None

    ends, cut = (mean + z) * height, _PEAK * np.exp(-mean * mean / 2)
    level = side * np.where(side * z > 0, 1 - unit * tail, unit * tail)
    first, rest = won / density, running / survival
    by_needed = first * (ends[1] - ends[0]) / width + rest * unit * mean_height
    by_width = first * (ends.sum(0) / 2 - density) + rest * (level.sum(0) / 2 - below)
    by_spread = by_width * spread / (width * width)
    by_mean = first * mean_height + rest * cut - count * cut / positive - by_needed
    by_log_scale = by_needed * needed + by_spread * spread
    return log, Slopes(
        -(by_log_scale + won).sum(0) / time,
        (by_needed * scale).sum(0),
        ((by_needed / 2 + by_spread) * scale).sum(0),
        by_mean / sd,
        -(by_log_scale + by_mean * mean) / sd,
    )
