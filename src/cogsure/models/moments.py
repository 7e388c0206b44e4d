"""The mean and variance of RT as summaries, and their sampling laws."""

from functools import lru_cache

import numpy as np
from scipy.special import gammaincinv, ndtr

from cogsure.arrays import Array, Values
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.counts import by_distinct
from cogsure.models.ez import Named
from cogsure.models.rt_shape import blend_shape
from cogsure.models.trials import Trials

MIN_TRIALS, FEW_TRIALS = 5, 20

SUMMARIES = (
    Quantity("mean_rt", "the mean RT in seconds", lower=0),
    Quantity("var_rt", "the variance of RT in seconds squared", lower=0),
    Quantity("skew_rt", "the sample skewness of RT"),
    Quantity("kurtosis_rt", "the sample excess kurtosis of RT", lower=-2),
)

_TOO_FEW = Flag("too few trials", f"An estimate needs at least {MIN_TRIALS} usable RTs.", True)
_CONSTANT = Flag("constant RT", "The RTs do not vary; check that the column holds RTs.", True)
_FEW = Flag("few trials", f"Under {FEW_TRIALS} RTs: intervals are wide and only approximate.")
_NEGATIVE_NDT = Flag(
    "negative ndt",
    "RTs vary more than the model allows for their mean. Look for slow outliers (max_rt), or "
    "conditions mixed in one cell.",
)
_SLOW = Flag("RTs over a minute", "Times must be in seconds; these look like milliseconds.")


def summarize(trials: Trials) -> dict[str, Array]:
    """The `SUMMARIES` of each cell. The variance has divisor n − 1."""
    mean = trials.mean(trials["rt"])
    deviation = trials["rt"] - trials.spread(mean)
    square = deviation * deviation
    second = trials.mean(square)
    varying = np.where(second > 0, second, np.nan)
    return {
        "mean_rt": mean,
        "var_rt": second * trials.counts / np.maximum(trials.counts - 1, 1),
        "skew_rt": trials.mean(square * deviation) / varying**1.5,
        # Rounding can take a two-point sample just past the least possible value.
        "kurtosis_rt": np.maximum(trials.mean(square * square) / varying**2 - 3, -2),
    }


def obstacles(n: Values, observed: Named) -> Flags:
    # An SD under a microsecond is rounding error.
    return {_TOO_FEW: n < MIN_TRIALS, _CONSTANT: (observed["var_rt"] < 1e-12) & (n >= MIN_TRIALS)}


def cautions(n: Values, observed: Named, ndt: Values) -> Flags:
    return {_FEW: n < FEW_TRIALS, _NEGATIVE_NDT: ndt < 0, _SLOW: observed["mean_rt"] > 60}


def pivotal_law(n: Values, observed: Named, skew: Values, kurtosis: Values) -> tuple[Values, ...]:
    """The constants of `draw_pivotal`, given the model's skewness and excess kurtosis.

    W = V/σ² and Z = (M − μ)/σ are nearly free of the parameters: W is log-normal with mean 1, Z is
    normal, and skewness correlates them. Each draw of the pair is solved for μ and σ.
    """
    correlation = skew / (kurtosis + 2) ** 0.5
    if "kurtosis_rt" in observed and "skew_rt" in observed:
        correlation, kurtosis = blend_shape(
            n, correlation, kurtosis, observed["skew_rt"], observed["kurtosis_rt"]
        )
    # Both tend to the textbook values, (kurtosis + 2)/n and the correlation above. The terms in n
    # make them hold for log W down to n = 5.
    variance = 2 / (n - 2) + kurtosis / (n + 4.5)
    correlation = correlation + (1 - correlation) * kurtosis / (kurtosis + n + 14)
    return (
        observed["mean_rt"],
        np.log(observed["var_rt"]) / 2 + variance / 4,
        -(variance**0.5) / 2,
        -correlation / n**0.5,
        ((1 - correlation**2) / n) ** 0.5,
    )


def draw_pivotal(
    normal: Array, mean: Values, log_sd: Values, spread: Values, shared: Values, own: Values
) -> tuple[Array, Array]:
    """Draws of the mean and SD of RT, from two rows of normal draws."""
    sd = spread * normal[0]
    sd += log_sd
    np.exp(sd, out=sd)
    means = shared * normal[0]
    means += own * normal[1]
    means *= sd
    means += mean
    return means, sd


def draw_published(normal: Array, n: Values, mean: Values, variance: Values) -> tuple[Array, Array]:
    """The paper's independent Normal mean and Gamma variance, as draws of the mean and SD."""
    sd = np.sqrt(variance)
    return mean + sd / np.sqrt(n) * normal[1], sd * by_distinct(_sd_ratio, normal[0], n)


_KNOTS = np.linspace(-6, 6, 97)


def _sd_ratio(normal: Array, n: float) -> Array:
    return np.interp(normal, _KNOTS, _sd_ratio_knots(n))


@lru_cache(maxsize=4096)
def _sd_ratio_knots(n: float) -> Array:
    # Nearly linear in the normal score, so a few exact quantiles serve any number of draws.
    shape = (n - 1) / 2
    return np.sqrt(gammaincinv(shape, ndtr(_KNOTS)) / shape)
