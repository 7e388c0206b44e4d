"""The density of a diffusion's first passage through its lower bound, with its slopes.

The time is t, the drift v with SD s, the bounds 0 and a, and the start a·w. Without drift the
density is a function of u = t/a² and w: a sum over the start's mirror images in the two bounds
(Feller, 1968). Drift, even if it varies, multiplies that by a known factor (Ratcliff, 1978).
"""

from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Values

# Up to this u, three images a side give the sum to 3 parts in 10 million. Past it, the density
# decays as one exponential to the same accuracy. So one series serves all times, with no branch.
_LATE = 1.1
_IMAGES = np.array([-1.0, 1, -2, 2, -3, 3])
#: From the images' terms to their sums, weighted by the powers 0 to 3 of their offsets.
_POWERS = (2 * _IMAGES) ** np.arange(4)[:, None]
# An image this faint is nothing, and its powers stay clear of subnormal numbers, which are slow.
_FAINT = -40.0


class Passage(NamedTuple):
    """The density is factor·exp(exponent). The slopes are of its logarithm, in v, w, log t and s².
    That in a follows from these, since a only sets the units of evidence and time."""

    factor: Array
    exponent: Array
    slopes: tuple[Array, Array, Array, Values] | None


def first_passage(
    t: Array, v: Array, a: Array, w: Array, s2: Array | None, slopes: bool
) -> Passage:
    """The arguments broadcast together, and t is positive. `s2` is s², or None for 0."""
    rate = 1 / (a * a)
    u = t * rate
    early = np.minimum(u, _LATE)
    inverse = 1 / early
    reach = w * inverse
    # Each image's term over the start's own, exp(−2k(k + w)/u), from those of the two nearest.
    terms = np.empty((6, *reach.shape))
    np.subtract(reach, inverse, out=terms[0])
    np.subtract(-inverse, reach, out=terms[1])
    near = terms[:2]
    np.exp(np.maximum(np.add(near, near, out=near), _FAINT, out=near), out=near)
    step = near[0] * near[1]
    ratio = near * step
    np.multiply(near, ratio, out=terms[2:4])
    ratio *= step
    np.multiply(terms[2:4], ratio, out=terms[4:])
    powers = _POWERS if slopes else _POWERS[:2]
    sums = (powers @ terms.reshape(6, -1)).reshape(-1, *reach.shape)
    sums[0] += 1
    series = w * sums[0] + sums[1]

    start, travel = a * w, v * t
    exponent = (early - u) * (np.pi**2 / 2) - reach * (w / 2)
    if s2 is None:
        exponent -= v * (start + travel / 2)
        factor = series * (rate / np.sqrt(2 * np.pi) * inverse * np.sqrt(inverse))
    else:
        shrink = 1 / (1 + s2 * t)
        exponent += (start * (s2 * start / 2 - v) - v * travel / 2) * shrink
        factor = series * (rate / np.sqrt(2 * np.pi) * inverse * np.sqrt(inverse * shrink))
    if not slopes:
        return Passage(factor, exponent, None)

    # The sums of the images' squared and cubed distances, by Horner's rule.
    second = w * sums[1] + sums[2]
    squares = w * series + second
    cubes = w * (squares + second + sums[2]) + sums[3]
    per = 1 / series
    by_start = (sums[0] - inverse * squares) * per
    by_time = (cubes * per * (inverse / 2) - 1.5) * (inverse * u)
    if s2 is None:
        slope = by_time - v * travel / 2
        return Passage(factor, exponent, (-start - travel, by_start - a * v, slope, 0.0))
    # Given the passage, the drift is normal with this mean and the variance s²·shrink.
    mean, by_drift = (v - s2 * start) * shrink, (-start - travel) * shrink
    by_time -= (mean * mean + s2 * shrink) * (t / 2)
    by_variance = (by_drift * by_drift - t * shrink) / 2
    return Passage(factor, exponent, (by_drift, by_start - a * mean, by_time, by_variance))
