"""The mean and variance of RT as summaries, and their sampling laws."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
from scipy.special import gammaincinv, ndtr

from cogsure.arrays import Array, Values
from cogsure.distribution import Quantity
from cogsure.models.columns import Column, Derived
from cogsure.models.decision_time import DecisionTime
from cogsure.models.ez import Law, Named
from cogsure.models.rt_shape import blend_shape
from cogsure.models.trials import Trials

_KNOTS = np.linspace(-6, 6, 97)


@dataclass(frozen=True)
class Moments:
    """The `Timing` of the EZ papers."""

    family: DecisionTime

    summaries: ClassVar[tuple[Quantity, ...]] = (
        Quantity("mean_rt", "the mean RT in seconds", lower=0),
        Quantity("var_rt", "the variance of RT in seconds squared", lower=0),
        Quantity("skew_rt", "the sample skewness of RT"),
        Quantity("kurtosis_rt", "the sample excess kurtosis of RT", lower=-2),
    )
    columns: ClassVar[tuple[Column, ...]] = (
        Column("mean_rt", "time", ("mrt", "rt_mean")),
        Column("var_rt", "time_variance", ("vrt", "rt_var"), Derived("square", ("sd_rt",))),
    )

    def summarize(self, trials: Trials) -> dict[str, Array]:
        names = (quantity.name for quantity in self.summaries)
        return dict(zip(names, sample_moments(trials, "rt"), strict=True))

    def extent(self, observed: Named) -> tuple[Values, Values]:
        return observed["mean_rt"], observed["var_rt"] ** 0.5

    def forward(self, strength: Values, area: Values, ndt: Values) -> dict[str, Values]:
        mean, variance = self.family.moments(strength)
        return {"mean_rt": ndt + area * mean, "var_rt": area**2 * variance}

    def solve(self, strength: Values, observed: Named) -> tuple[Values, Values]:
        return self._solve(strength, *self.extent(observed))

    def law(self, n: Values, observed: Named, strength: Values, method: str) -> Law:
        sample = observed.get("skew_rt"), observed.get("kurtosis_rt")
        dimensions, draw_moments, constants = moments_law(
            n, *self.extent(observed), self.family.shape(strength), sample, method
        )

        def draw(normal: Array, strength: Array, *constants: Values) -> tuple[Array, Array]:
            return self._solve(strength, *draw_moments(normal, *constants))

        return Law(dimensions, draw, constants)

    def _solve(self, strength: Values, mean: Values, sd: Values) -> tuple[Values, Values]:
        time, variance = self.family.moments(strength)
        area = sd / np.sqrt(variance)
        return area, mean - time * area


def sample_moments(trials: Trials, column: str) -> tuple[Array, Array, Array, Array]:
    """Each cell's mean, variance (divisor n − 1), skewness and excess kurtosis."""
    mean = trials.mean(trials[column])
    deviation = trials[column] - trials.spread(mean)
    square = deviation * deviation
    second = trials.mean(square)
    varying = np.where(second > 0, second, np.nan)
    return (
        mean,
        second * trials.counts / np.maximum(trials.counts - 1, 1),
        trials.mean(square * deviation) / varying**1.5,
        # Rounding can take a two-point sample just past the least possible value.
        np.maximum(trials.mean(square * square) / varying**2 - 3, -2),
    )


def moments_law(
    n: Values,
    mean: Values,
    sd: Values,
    shape: tuple[Values, Values],
    sample_shape: tuple[Values, Values],
    method: str,
) -> Law:
    """A law whose draws are a mean and an SD. Shapes are (skewness ≥ 0, excess kurtosis): the
    model's, and the sample's or None.

    W = V/σ² and Z = (M − μ)/σ are nearly free of the parameters. W is log-normal with mean 1, Z is
    normal, and skewness correlates them. The calibrated law solves each draw of the pair for μ and
    σ; the sampling law, for M and V.
    """
    if method == "published":
        return Law(2, _draw_published, (n, mean, sd))
    skew, kurtosis = shape
    correlation = skew / (kurtosis + 2) ** 0.5
    if sample_shape[0] is not None and sample_shape[1] is not None:
        correlation, kurtosis = blend_shape(
            n, correlation, kurtosis, *sample_shape, shared=method == "sampling"
        )
    # Both tend to the textbook values, (kurtosis + 2)/n and the correlation above. The terms
    # in n make them hold for log W down to n = 5.
    variance = 2 / (n - 2) + kurtosis / (n + 2 + 0.65 * n**0.5)
    correlation = correlation + (1 - correlation) * kurtosis / (kurtosis + n + 14)
    shift, spread = variance / 4, variance**0.5 / 2
    shared, own = correlation / n**0.5, ((1 - correlation**2) / n) ** 0.5
    if method == "sampling":
        return Law(2, _draw_sampling, (mean, sd, np.log(sd) - shift, spread, shared, own))
    return Law(2, _draw_calibrated, (mean, np.log(sd) + shift, -spread, -shared, own))


def _draw_calibrated(normal: Array, mean: Values, *pivots: Values) -> tuple[Array, Array]:
    sd, error = _draw_pivots(normal, *pivots)
    error *= sd
    error += mean
    return error, sd


def _draw_sampling(
    normal: Array, mean: Values, true_sd: Values, *pivots: Values
) -> tuple[Array, Array]:
    sd, error = _draw_pivots(normal, *pivots)
    return mean + true_sd * error, sd


def _draw_published(normal: Array, n: Values, mean: Values, sd: Values) -> tuple[Array, Array]:
    """The paper's independent Normal mean and Gamma variance."""
    sizes, which = np.unique(n, return_inverse=True)
    ratios = [np.interp(normal[0], _KNOTS, _sd_ratio_knots(size)) for size in sizes.tolist()]
    ratio = np.array(ratios, normal.dtype)[which.ravel()]
    return mean + sd / np.sqrt(n) * normal[1], sd * ratio


def _draw_pivots(
    normal: Array, log_sd: Values, spread: Values, shared: Values, own: Values
) -> tuple[Array, Array]:
    """Draws of the SD, and of the error of the mean in SDs."""
    sd = spread * normal[0]
    sd += log_sd
    np.exp(sd, out=sd)
    error = shared * normal[0]
    error += own * normal[1]
    return sd, error


@lru_cache(maxsize=4096)
def _sd_ratio_knots(n: float) -> Array:
    # Nearly linear in the normal score, so a few exact quantiles serve any number of draws.
    shape = (n - 1) / 2
    return np.sqrt(gammaincinv(shape, ndtr(_KNOTS)) / shape)
