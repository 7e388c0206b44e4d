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

    # From here on in place where it can be, since new arrays would take as long as the sums.
    start, travel = a * w, v * t
    reach *= w
    exponent = np.subtract((early - u) * np.pi**2, reach, out=reach)
    root, by_drift = inverse, -start - travel
    if s2 is None:
        exponent += v * (by_drift - start)
    else:
        shrink = 1 / (1 + s2 * t)
        exponent += (v * (by_drift - start) + s2 * start * start) * shrink
        root = inverse * shrink
    exponent /= 2
    factor = series * (np.sqrt(root) * inverse * (rate / np.sqrt(2 * np.pi)))
    if not slopes:
        return Passage(factor, exponent, None)

    # The sums of the images' squared and cubed distances, by Horner's rule.
    cubes = w * sums[1]
    cubes += sums[2]
    squares = w * series
    squares += cubes
    cubes += squares
    cubes += sums[2]
    cubes *= w
    cubes += sums[3]
    per = np.divide(1, series, out=series)
    squares *= inverse
    by_start = np.subtract(sums[0], squares, out=squares)
    by_start *= per
    per *= inverse
    by_time = np.multiply(cubes, per, out=cubes)
    by_time -= 3
    by_time *= inverse * u
    mean, by_variance = v, 0.0
    if s2 is None:
        by_time -= v * travel
    else:
        # Given the passage, the drift is normal with this mean and the variance s²·shrink.
        mean, by_drift = (v - s2 * start) * shrink, by_drift * shrink
        by_time -= (mean * mean + s2 * shrink) * t
        by_variance = (by_drift * by_drift - t * shrink) / 2
    by_start -= a * mean
    by_time /= 2
    return Passage(factor, exponent, (by_drift, by_start, by_time, by_variance))
