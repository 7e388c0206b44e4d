"""Two quantiles of RT as summaries that resist contaminants, and their sampling laws."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Quantity
from cogsure.models.base.ez import Law, Named
from cogsure.models.timing.decision_time import DecisionTime
from cogsure.models.timing.moments import Moments
from cogsure.models.timing.rt_shape import average, chances, study_mean
from cogsure.models.timing.tables import row_of, standard
from cogsure.models.timing.window import Timing, rescaled

_NODES, _DEGREE = 20, 5
# Intervals allow for a share 0.5/√n of contaminants, 5% of 100 trials. That is the standard error
# of the share of trials above the median, so about as many as can pass unnoticed.
_UNNOTICED = 0.5
# How many times the model's a slope may be, if it is not the model's.
_RATIOS = 2 ** np.linspace(-1, 2, 19)
_SLOPES = ("low_slope_rt", "high_slope_rt")


@dataclass(frozen=True)
class Quantiles:
    """The robust `Measure`: the lower quantile locates RT, and the gap to the upper scales it.

    The default pair lies where RTs are densest, so that a contaminant moves it least.
    """

    family: DecisionTime
    probabilities: tuple[float, float] = (0.1, 0.5)

    def __post_init__(self) -> None:
        try:
            low, high = map(float, self.probabilities)
        except (TypeError, ValueError):
            low = high = np.nan
        if not (0.1 <= low <= 0.5 and low + 0.199 < high <= 0.9):
            raise InputError(
                f"robust is {self.probabilities!r}; give True, False, or two rising probabilities "
                "such as (0.25, 0.75): from 0.1 to 0.9, 0.2 or more apart, the first at most 0.5."
            )
        object.__setattr__(self, "probabilities", (low, high))

    @cached_property
    def summaries(self) -> tuple[Quantity, ...]:
        quantiles = (
            Quantity(column.name, f"the {p:g} quantile of RT in seconds", lower=0)
            for column, p in zip(self.columns, self.probabilities, strict=True)
        )
        slopes = (
            Quantity(name, "the quantile function's slope, in gaps", lower=0) for name in _SLOPES
        )
        return (*quantiles, *slopes)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        stems = ("median" if p == 0.5 else f"q{100 * p:g}" for p in self.probabilities)
        return tuple(Column(f"{stem}_rt", "time", (f"rt_{stem}", stem)) for stem in stems)

    def summarize(self, trials: Trials) -> dict[str, Array]:
        n, p = trials.counts, np.array(self.probabilities)
        ranks = _rank(n[..., None, None], np.array([p - _reach(p), p, p + _reach(p)]))
        ranks = np.moveaxis(ranks, (-2, -1), (0, 1))
        before, quantiles, after = _untied_rt(trials, ranks - 1)
        span = (ranks[2] - ranks[0]) * (quantiles[1] - quantiles[0])
        slopes = (after - before) * (n + 1) / np.where(span > 0, span, np.nan)
        return self.named(quantiles[0], quantiles[1] - quantiles[0]) | dict(
            zip(_SLOPES, slopes, strict=True)
        )

    def extent(self, observed: Named) -> tuple[Values, Values]:
        low, high = self.columns
        return observed[low.name], observed[high.name] - observed[low.name]

    def named(self, location: Values, spread: Values) -> dict[str, Values]:
        return {self.columns[0].name: location, self.columns[1].name: location + spread}

    def unit(self, strength: Values) -> tuple[Values, Values]:
        return self._curves.unit(strength)

    def between(self, row: Values, early: Values, late: Values) -> tuple[Values, Values]:
        times = standard(self.family)
        low, high = (
            times.quantile(row, early + p * (1 - early - late)) for p in self.probabilities
        )
        return low, high - low

    def without(
        self, n: Values, location: Values, spread: Values, slowest: Values
    ) -> tuple[Values, Values]:
        # One trial moves a quantile by a small part of its error.
        return location, spread

    def filled(
        self, row: Values, share: Values, location: Values, spread: Values, deadline: Values
    ) -> tuple[Values, Values]:
        return rescaled(self, row, share, location, spread)

    def law(
        self, n: Values, observed: Named, strength: Values, method: str, late: Values = None
    ) -> Law:
        """In units of the true gap, the sample gap W and the lower quantile's error Z are pivots.

        A sample quantile is the model's quantile function at a Beta variate, which gives their
        means and covariance. W is a sum of spacings, so nearly Gamma: the cube of a normal.
        """
        if method == "published":
            raise InputError(
                'Robust summaries have no published law. Leave out method="published", or robust.'
            )
        slopes, bends = self._curves.derivatives(strength)
        if late is not None:
            slopes, bends = self._within(row_of(strength), late, slopes, bends)
        if all(name in observed for name in _SLOPES):
            slopes = self._blend(n, observed, slopes, method)
        at = [_rank(n, p) / (n + 1) for p in self.probabilities]
        bias, variance = [], []
        for p, u, slope, bend in zip(self.probabilities, at, slopes, bends, strict=True):
            # Interpolating between two ranks averages away a little of the scatter.
            between = u * (n + 1) % 1
            scatter = (u * (1 - u) - between * (1 - between) / (n + 1)) / (n + 2)
            bias.append(slope * (u - p) + bend * scatter / 2)
            variance.append(slope**2 * scatter)
        covariance = slopes[0] * slopes[1] * at[0] * (1 - at[1]) / (n + 2)
        mean = 1 + bias[1] - bias[0]
        gap_variance = variance[0] + variance[1] - 2 * covariance
        shared = (covariance - variance[0]) / gap_variance
        own = (variance[0] - shared**2 * gap_variance) ** 0.5
        if method == "calibrated":
            # A share ε of trials outside the gap stretches it by ε, where the density is level.
            # Its squared error, (1 − inside) / (inside · n) without them, then gains ε².
            inside = self.probabilities[1] - self.probabilities[0]
            gap_variance = gap_variance * (1 + _UNNOTICED**2 * inside / (1 - inside))
        ninth, root = gap_variance / mean**2 / 9, mean ** (1 / 3)
        pivots = root * (1 - ninth), root * ninth**0.5, bias[0] - shared * mean, shared, own
        draw = _draw_sampling if method == "sampling" else _draw_calibrated
        return Law(2, draw, (*self.extent(observed), *pivots))

    def _within(
        self, row: Values, late: Values, slopes: list[Values], bends: list[Values]
    ) -> tuple[list[Values], list[Values]]:
        """The slopes and bends of the responses' quantiles, if a share of the trials is `late`."""
        times, step = standard(self.family), 0.03

        def derivatives(late: Values) -> Array:
            gap, found = self.between(row, 0.0, late)[1], []
            for p in self.probabilities:
                low, at, high = (
                    times.quantile(row, (p + s * step) * (1 - late)) for s in (-1, 0, 1)
                )
                found.append(
                    [(high - low) / (2 * step) / gap, (high - 2 * at + low) / step**2 / gap]
                )
            return np.array(found)

        # As changes from the exact ones, so that the error of the differences cancels.
        change = derivatives(late) - derivatives(0 * late)
        return list(slopes + change[:, 0]), list(bends + change[:, 1])

    def _blend(self, n: Values, observed: Named, slopes: list[Values], method: str) -> list[Values]:
        """The model's slopes, moved as far as the study's cells give reason to, as in `rt_shape`.

        Real RTs rise less steeply than a diffusion's, so their low quantiles are less precise.
        """
        low, high = self.probabilities
        blended = []
        for name, p, slope in zip(_SLOPES, self.probabilities, slopes, strict=True):
            # Dividing by a noisy gap inflates a ratio by about that gap's relative variance.
            ratio = observed[name] / slope / (1 + 1 / (n * (high - low)))
            # A slope is a sum of so many spacings, and so is Gamma about its true value.
            spacings = np.asarray(2 * _reach(p) * n)[..., None]
            scaled = np.maximum(ratio, 1e-3)[..., None] / np.append(1, _RATIOS)
            log = np.nan_to_num(spacings * (np.log(scaled) - scaled))
            found = chances(np.exp(np.maximum(log - log.max(-1, keepdims=True), -200)))
            usual, guarded = (average(chance, 1, _RATIOS) for chance in found)
            factor = (
                study_mean(usual + 0 * ratio)
                if method == "sampling"
                else np.maximum(usual, guarded)
            )
            blended.append(slope * factor)
        return blended

    @cached_property
    def _curves(self) -> "_Curves":
        return _tabulate(self.family, self.probabilities)


@dataclass(frozen=True)
class _Curves:
    """The model's quantiles at radius 1, as polynomials in x = (1 + (r·v)²/knee)^−¼.

    At large r·v a quantile falls like x² and a gap like x³, so those factors are kept apart.
    Polynomials are smooth, and quicker on draws than a lookup.
    """

    knee: float
    #: Coefficients from the highest power down: the lower quantile, the gap, two slopes, two bends.
    coefficients: list[list[float]]

    def unit(self, strength: Values) -> tuple[Values, Values]:
        """The lower quantile and the gap."""
        square = self._square(strength)
        x = np.sqrt(square)
        low, gap = (_polynomial(x, row) for row in self.coefficients[:2])
        low *= square
        gap *= square
        gap *= x
        return low, gap

    def derivatives(self, strength: Values) -> tuple[list[Values], list[Values]]:
        """Each quantile's first and second derivative in its probability, in gaps."""
        x = self._square(strength) ** 0.5
        values = [_polynomial(x, row) for row in self.coefficients[2:]]
        return values[:2], values[2:]

    def _square(self, strength: Values) -> Values:
        return self.knee**0.5 / np.sqrt(strength * strength + self.knee)


@lru_cache(maxsize=16)
def _tabulate(family: DecisionTime, probabilities: tuple[float, float]) -> _Curves:
    knee = float(family.zeros(1)[0]) ** 2
    x = 0.55 + 0.45 * np.cos(np.linspace(0, np.pi, _NODES))
    strength = np.sqrt(knee * np.maximum(x**-4 - 1, 0))
    (low, high), slopes, bends = np.stack([family.quantile(strength, p) for p in probabilities], 1)
    gap = high - low
    curves = np.array([low / x**2, gap / x**3, *slopes / gap, *bends / gap])
    return _Curves(knee, np.polyfit(x, curves.T, _DEGREE).T.tolist())


def _polynomial(x: Values, coefficients: list[float]) -> Values:
    # Unlike np.polyval, this works in place and keeps single precision.
    total = coefficients[0] * x
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= x
    total += coefficients[-1]
    return total


def _draw_calibrated(
    normal: Array, low: Values, gap: Values, *pivots: Values
) -> tuple[Array, Array]:
    ratio, error = _draw_pivots(normal, *pivots)
    gap = gap / ratio
    error *= gap
    return low - error, gap


def _draw_sampling(normal: Array, low: Values, gap: Values, *pivots: Values) -> tuple[Array, Array]:
    ratio, error = _draw_pivots(normal, *pivots)
    return low + gap * error, gap * ratio


def _draw_pivots(
    normal: Array, centre: Values, spread: Values, offset: Values, shared: Values, own: Values
) -> tuple[Array, Array]:
    root = spread * normal[0]
    root += centre
    # With a handful of trials the normal reaches zero, which a gap cannot.
    np.maximum(root, 0.1, out=root)
    ratio = root * root
    ratio *= root
    error = shared * ratio
    error += offset
    error += own * normal[1]
    return ratio, error


def _reach(probability: Values) -> Values:
    """How far to each side of a quantile its slope is measured."""
    return np.minimum(probability, 1 - probability) ** 0.5 / 6


def _rank(n: Values, probability: Values) -> Values:
    """The median-unbiased rank, counted from 1: type 8 in R."""
    return np.minimum(np.maximum((n + 1 / 3) * probability + 1 / 3, 1), n)


def _untied_rt(trials: Trials, ranks: Array) -> Array:
    """The RTs at `ranks`, (..., *cells), where tied RTs stand at the middle of their ranks.

    Otherwise quantiles would move only in whole ticks of a coarse clock.
    """
    rt, n = trials["rt"], trials.counts
    if not rt.size:
        return np.full(ranks.shape, np.nan)
    start = n.cumsum().reshape(n.shape) - n
    new = np.append(True, rt[1:] != rt[:-1])
    new[start[n > 0]] = True
    edges = np.append(np.flatnonzero(new), rt.size)
    middles = (edges[:-1] + edges[1:] - 1) / 2
    first, last = (np.searchsorted(edges, at, "right") - 1 for at in (start, start + n - 1))
    after = np.searchsorted(middles, start + ranks)
    below, above = np.clip(after - 1, first, last), np.clip(after, first, last)
    width = np.maximum(middles[above] - middles[below], 1)
    fraction = (ranks - (middles[below] - start)) / width
    low, high = (rt.take(edges[run], mode="clip") for run in (below, above))
    return np.where(n > 0, low + fraction * (high - low), np.nan)


def choose_timing(usual: Moments, robust: bool | tuple[float, float]) -> Timing:
    """A model's `Timing` for its `robust` option."""
    if isinstance(robust, bool | np.bool_):
        return Timing(Quantiles(usual.family) if robust else usual)
    return Timing(Quantiles(usual.family, robust))
