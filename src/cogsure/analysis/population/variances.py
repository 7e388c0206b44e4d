"""The interval of a variance between people.

The variance is a mean square less what error explains, and the interval is that of the mean
square's log (Bonett, 2006).
"""

import numpy as np
from scipy.special import stdtrit

from cogsure.core.arrays import Array, Values
from cogsure.distribution.core import tails

# A sample that misses a long tail understates both its variance and the error of that. So an upper
# limit allows for the excess kurtosis of an exponential, which a sample this small would not show.
# In larger ones the allowance falls as a standard error does.
_HIDDEN_KURTOSIS, _SMALL_SAMPLE = 6, 30
# The relative SD of the error variance that is taken off. With tens of trials a cell it is measured
# to be up to 7% out, which no number of people can mend.
_ERROR_DOUBT = 0.05


def variance_limits(
    estimates: tuple[Array, Array],
    errors: tuple[Array, Array],
    people: Values,
    units: Values,
    free: Array,
    confidence_level: float,
) -> Array:
    """(2, variances), from two estimates of each: an unbiased one, and the one that is reported.

    `errors` are the first's squared error in a normal population, and as the people show it; the
    larger counts. The people have `free` degrees of freedom, and give so many `units` of data.
    """
    variance, (normal, shown) = estimates[1], errors
    square = np.maximum(np.sqrt(normal * units / 2), variance).clip(1e-300)
    error = np.maximum(normal, shown * people / free) * people / free
    error += (_ERROR_DOUBT * (square - variance)) ** 2
    hidden = _HIDDEN_KURTOSIS * np.sqrt(_SMALL_SAMPLE / np.asarray(people)).clip(0, 1)
    unseen = hidden * variance**2 / units * people / free
    reach = stdtrit(free, tails(confidence_level)[1]) * np.sqrt([error, error + unseen]) / square
    with np.errstate(over="ignore"):
        ends = np.sort(estimates, 0) + square * np.expm1([[-1], [1]] * reach)
    return np.asarray(ends.clip(0))
