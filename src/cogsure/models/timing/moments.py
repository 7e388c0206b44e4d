"""The mean and variance of RT as summaries, and their sampling laws."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import ClassVar

import numpy as np
from scipy.special import gammaincinv, ndtr

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Derived
from cogsure.core.trials import Trials
from cogsure.distribution import Quantity
from cogsure.models.base.ez import Law, Named
from cogsure.models.timing.decision_time import DecisionTime
from cogsure.models.timing.rt_shape import Shape, blend_shape
from cogsure.models.timing.tables import POSITIONS, ROWS, Table, row_of, standard

_KNOTS = np.linspace(-6, 6, 97)


@dataclass(frozen=True)
class Moments:
    """The `Measure` of the EZ papers."""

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

    def named(self, location: Values, spread: Values) -> dict[str, Values]:
        return {"mean_rt": location, "var_rt": spread * spread}

    def unit(self, strength: Values) -> tuple[Values, Values]:
        mean, variance = self.family.moments(strength)
        return mean, np.sqrt(variance)

    def between(self, row: Values, early: Values, late: Values) -> tuple[Values, Values]:
        mean, square = standard(self.family).powers(row, early, late, 2)
        return mean, np.sqrt(square - mean * mean)

    def without(
        self, n: Values, location: Values, spread: Values, slowest: Values
    ) -> tuple[Values, Values]:
        gap = slowest - location
        squares = (n - 1) * spread * spread - n / (n - 1) * gap * gap
        return location - gap / (n - 1), np.sqrt(np.maximum(squares, 0) / (n - 2))

    def filled(
        self, row: Values, share: Values, location: Values, spread: Values, deadline: Values
    ) -> tuple[Values, Values]:
        """The late trials pass the deadline by `excess` whole SDs on average, with `scatter` times
        the whole variance. So that variance, as a mixture's, is the root of a quadratic."""
        position, rest, gap = np.cbrt(share), 1 - share, deadline - location
        excess, scatter = (table.at(row, position) for table in _tail(self.family))
        both = share * rest
        lead, half = 1 - share * scatter - both * excess * excess, both * excess * gap
        fixed = rest * spread * spread + both * gap * gap
        sd = (half + np.sqrt(half * half + lead * fixed)) / lead
        return location + share * (gap + excess * sd), sd

    def shape(self, strength: Values, late: Values = None) -> tuple[Values, Values]:
        """The skewness and excess kurtosis of the responses, if a share is `late`."""
        if late is None:
            return self.family.shape(strength)
        row, position = row_of(strength), np.cbrt(late)
        skew, kurtosis = (table.at(row, position) for table in _shapes(self.family))
        return skew, kurtosis

    def law(
        self, n: Values, observed: Named, strength: Values, method: str, late: Values = None
    ) -> Law:
        sample = observed.get("skew_rt"), observed.get("kurtosis_rt")
        return moments_law(n, *self.extent(observed), self.shape(strength, late), sample, method)


@cache
def _tail(family: DecisionTime) -> tuple[Table, Table]:
    """Past each position: the mean excess of a standard time, and its variance."""
    times = standard(family)
    mean, square = (table.values for table in times.beyond[:2])
    return Table(mean - times.cut.values), Table(square - mean * mean)


@cache
def _shapes(family: DecisionTime) -> tuple[Table, Table]:
    """Up to each position: the skewness and excess kurtosis."""
    # Further in, they hardly change and are lost in rounding.
    mean, second, third, fourth = standard(family).powers(
        ROWS, 0.0, POSITIONS.clip(0, 0.85) ** 3, 4
    )
    variance = second - mean**2
    skew = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
    return Table(skew), Table(kurtosis - 3)


def sample_moments(trials: Trials, column: str) -> tuple[Array, Array, Array, Array]:
    """Each cell's mean, variance (divisor n − 1), skewness and excess kurtosis."""
    mean, second, third, fourth = trials.moments(trials[column])
    varying = np.where(second > 0, second, np.nan)
    return (
        mean,
        second * trials.counts / np.maximum(trials.counts - 1, 1),
        third / varying**1.5,
        # Rounding can take a two-point sample just past the least possible value.
        np.maximum(fourth / varying**2 - 3, -2),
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
    correlation, upper = skew / (kurtosis + 2) ** 0.5, None
    if sample_shape[0] is not None and sample_shape[1] is not None:
        own = Shape(correlation, kurtosis + 2, kurtosis + 2)
        correlation, tail, upper = blend_shape(n, own, *sample_shape, shared=method == "sampling")
        kurtosis = tail - 2
    variance = log_variance_error(n, kurtosis)
    # It tends to the correlation above. The term in n makes it hold for log W down to n = 5.
    correlation = correlation + (1 - correlation) * kurtosis / (kurtosis + n + 14)
    shift, spread = variance / 4, variance**0.5 / 2
    shared, own = correlation / n**0.5, ((1 - correlation**2) / n) ** 0.5
    if method == "sampling":
        return Law(2, _draw_sampling, (mean, sd, np.log(sd) - shift, spread, shared, own))
    constants = mean, np.log(sd) + shift, -spread, -shared, own
    if upper is None:
        return Law(2, _draw_calibrated, constants)
    # The wider law's 97.5th percentile, with the same median.
    wider = log_variance_error(n, upper - 2)
    extra = wider**0.5 / 2 - spread + (wider / 4 - shift) / 1.96
    return Law(2, _draw_guarded, (extra, *constants))


def log_variance_error(n: Values, kurtosis: Values) -> Values:
    """The variance of log W. It tends to the textbook (kurtosis + 2)/n, and holds down to n = 5."""
    # Only a heavy tail is slow to show in full.
    heavy = (kurtosis + abs(kurtosis)) / 2
    return (2 + kurtosis - heavy) / (n - 2) + heavy / (n + 2 + 0.65 * n**0.5)


def _draw_calibrated(normal: Array, mean: Values, *pivots: Values) -> tuple[Array, Array]:
    sd, error = _draw_pivots(normal, *pivots)
    error *= sd
    error += mean
    return error, sd


def _draw_guarded(
    normal: Array, extra: Values, mean: Values, log_sd: Values, *pivots: Values
) -> tuple[Array, Array]:
    return _draw_calibrated(normal, mean, log_sd - extra * np.minimum(normal[0], 0), *pivots)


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
