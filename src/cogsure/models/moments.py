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

    def extent(self, observed: Named) -> tuple[Values, Values]:
        return observed["mean_rt"], observed["var_rt"] ** 0.5

    def forward(self, strength: Values, area: Values, ndt: Values) -> dict[str, Values]:
        mean, variance = self.family.moments(strength)
        return {"mean_rt": ndt + area * mean, "var_rt": area**2 * variance}

    def solve(self, strength: Values, observed: Named) -> tuple[Values, Values]:
        return self._solve(strength, *self.extent(observed))

    def law(self, n: Values, observed: Named, strength: Values, method: str) -> Law:
        """W = V/σ² and Z = (M − μ)/σ are nearly free of the parameters.

        W is log-normal with mean 1, Z is normal, and skewness correlates them. The calibrated law
        solves each draw of the pair for μ and σ; the sampling law, for M and V.
        """
        mean, sd = self.extent(observed)
        if method == "published":
            return Law(2, self._draw_published, (n, mean, sd))
        skew, kurtosis = self.family.shape(strength)
        correlation = skew / (kurtosis + 2) ** 0.5
        if "kurtosis_rt" in observed and "skew_rt" in observed:
            correlation, kurtosis = blend_shape(
                n, correlation, kurtosis, observed["skew_rt"], observed["kurtosis_rt"]
            )
        # Both tend to the textbook values, (kurtosis + 2)/n and the correlation above. The terms
        # in n make them hold for log W down to n = 5.
        variance = 2 / (n - 2) + kurtosis / (n + 4.5)
        correlation = correlation + (1 - correlation) * kurtosis / (kurtosis + n + 14)
        shift, spread = variance / 4, variance**0.5 / 2
        shared, own = correlation / n**0.5, ((1 - correlation**2) / n) ** 0.5
        if method == "sampling":
            return Law(2, self._draw_sampling, (mean, sd, np.log(sd) - shift, spread, shared, own))
        return Law(2, self._draw, (mean, np.log(sd) + shift, -spread, -shared, own))

    def _draw(
        self, normal: Array, strength: Array, mean: Values, *pivots: Values
    ) -> tuple[Array, Array]:
        sd, error = _draw_pivots(normal, *pivots)
        error *= sd
        error += mean
        return self._solve(strength, error, sd)

    def _draw_sampling(
        self, normal: Array, strength: Array, mean: Values, true_sd: Values, *pivots: Values
    ) -> tuple[Array, Array]:
        sd, error = _draw_pivots(normal, *pivots)
        return self._solve(strength, mean + true_sd * error, sd)

    def _draw_published(
        self, normal: Array, strength: Array, n: Values, mean: Values, sd: Values
    ) -> tuple[Array, Array]:
        """The paper's independent Normal mean and Gamma variance."""
        sizes, which = np.unique(n, return_inverse=True)
        ratios = [np.interp(normal[0], _KNOTS, _sd_ratio_knots(size)) for size in sizes.tolist()]
        ratio = np.array(ratios, normal.dtype)[which.ravel()]
        return self._solve(strength, mean + sd / np.sqrt(n) * normal[1], sd * ratio)

    def _solve(self, strength: Values, mean: Values, sd: Values) -> tuple[Values, Values]:
        time, variance = self.family.moments(strength)
        area = sd / np.sqrt(variance)
        return area, mean - time * area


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
