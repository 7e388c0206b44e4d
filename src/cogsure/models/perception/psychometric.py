"""The psychometric function, in the parameters of psignifit (Schütt et al., 2016)."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from math import floor, inf, log10
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy.special import expit
from typing_extensions import Self

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Stimuli
from cogsure.core.errors import InputError, require_choice
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.families import Binomial, Family
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.stimuli import numbers, refuse
from cogsure.models.base.table import Predictor, TableModel
from cogsure.models.perception.sigmoids import SIGMOIDS, Sigmoid

# Past this, the asymptotes of a two-choice task leave under half of the rise to fit.
_MOST_LAPSES = 0.25
# A response that the curve rules out costs as much as this chance does.
_LEAST = 1e-15
# The thresholds that a search starts from.
_PLACES = 4
# The parameter that is the guessing rate, for each word that `guess` may be.
_GUESSES = {"free": "guess", "lapse": "lapse"}


class Psychometric(TableModel):
    """The chance of a response of 1 at an `intensity`: guess + (1 − guess − lapse)·S.

    The sigmoid S is one half at `threshold`, and takes `width` to go from 5% to 95%. Unless you
    give bounds for those two, they are set from the intensities, so any unit will do.

    Parameters
    ----------
    guess
        The lower asymptote: 1/m for m alternatives. For a yes/no task, "free" estimates it, and
        "lapse" makes it equal to the lapse rate.
    sigmoid
        "normal", "logistic", "gumbel", "reversed-gumbel" or "weibull". The last is the Gumbel of
        log intensity, so its width is the natural logarithm of a ratio.
    performance
        Makes `threshold` the intensity at which this share of responses are 1, such as 0.75.
    falling
        Whether responses of 1 grow rarer with intensity, as with a level of noise.
    overdispersion
        Whether to widen the intervals if blocks or levels scatter more than binomial counts do.

    Notes
    -----
    **Default bounds.** `threshold` may lie up to the intensities' span beyond them on each side.
    `width` runs from a quarter of their smallest step (but at most 1/25 of their span) to 5 times
    their span. `lapse` is from 0 to 0.25. The printout states the first two. If an interval reaches
    the end of such a range, your data set no limit on that side.

    **Columns.** If a file has both `response` and `correct`, a forced choice (a `guess` of 0.1 or
    more) uses `correct`, and a yes/no task uses `response`. Data that fall with intensity are
    refused unless you give `falling=True`.

    **Weibull functions** take the plain intensities, and blank trials at 0 are allowed. The
    threshold is in the intensities' unit, and the usual exponent β is 4.07 / width. For intensities
    that are already in dB or log units, use "gumbel", which is the same curve.

    **Overdispersion** is measured from the scatter around the curve, and between blocks at one
    intensity. A column `block` labels the blocks, and each row of counts is one too. At p < .3 the
    intervals are widened and the cell has the note `intervals widened`. At p < .05 the note is
    `overdispersion`. With five or fewer intensities in single blocks, it can go unseen.

    `fit.statistics.dispersion` is the factor by which the variance was multiplied. With a
    participant, the population uses the cells' median factor. The estimates, log-likelihood and G²
    stay binomial, and so do `compare`, `sampling_distribution` and `Live`.

    **Other notes on a cell.**

    - `too steep for these intensities`: at most one intensity is on the rise, so the width's
      estimate says little. This is common under 200 trials. Report the intervals, or share the
      width between conditions with the formula "~ 1".
    - `threshold outside the intensities`: test a wider range.
    - `below the guessing rate`: check `guess`. A yes/no task needs "free" or "lapse".
    - `runs the wrong way`: check whether this person had the keys swapped.

    **Live runs** take `candidates={"intensity": levels}`. The prior is flat. It reaches half the
    candidates' span beyond them for the threshold, and twice that span for the width. Give
    `parameters="threshold"` if that is all you need. You can `fit` the trials afterwards. If
    another program chose them and favoured steep curves, intervals from 100 trials can be somewhat
    too narrow.

    Examples
    --------
    >>> Psychometric(guess="free", sigmoid="logistic")
    <Psychometric function: threshold, width, lapse, guess>
    """

    name = "Psychometric function"
    citation = Citation(
        "a psychometric function (as defined by Schütt, Harmeling, Macke, & Wichmann, 2016)",
        (
            "Schütt, H. H., Harmeling, S., Macke, J. H., & Wichmann, F. A. (2016). Painfree and "
            "accurate Bayesian estimation of psychometric functions for (potentially) "
            "overdispersed data. Vision Research, 122, 105–123.",
        ),
    )
    vague: Mapping[str, float] = {"lapse": 0.2, "guess": 0.2}

    def __init__(
        self,
        guess: float | Literal["free", "lapse"] = 0.5,
        *,
        sigmoid: str = "normal",
        performance: float | None = None,
        falling: bool = False,
        overdispersion: bool = True,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        require_choice("sigmoid", sigmoid, SIGMOIDS)
        if not (guess in _GUESSES if isinstance(guess, str) else _is_share(guess)):
            raise InputError(
                f"guess is {guess!r:.60}; give a rate from 0 to under 1, such as 0.25 for four "
                'alternatives, or for a yes/no task "free" or "lapse".'
            )
        least = 0.0 if isinstance(guess, str) else float(guess)
        if performance is not None and not (_is_share(performance) and performance > least):
            raise InputError(
                f"performance is {performance!r:.60}; give a proportion between the guessing "
                f"rate, {least:g}, and 1."
            )
        self.guess, self.sigmoid = guess if isinstance(guess, str) else least, sigmoid
        self.performance = None if performance is None else float(performance)
        self.falling, self.overdispersed = bool(falling), bool(overdispersion)
        self.response = Column(
            "response",
            "binary",
            aliases=("correct", "n_correct", "accuracy"),
            words=(
                ("correct", "present", "seen"),
                ("incorrect", "wrong", "error", "absent", "unseen"),
            ),
            blocks=self.overdispersed,
            # Only a forced choice is guessed so often.
            scored=least >= 0.1,
        )
        self.linear = () if self.shape.logarithmic else ("threshold",)
        super().__init__(self._quantities(least), bounds, fixed)
        self._given, self._bounds = dict(self._all), dict(bounds or {})
        self._require_room()

    @property
    def shape(self) -> Sigmoid:
        return SIGMOIDS[self.sigmoid]

    @property
    def options(self) -> dict[str, Any]:
        """Those that define its curves, as the constructor takes them."""
        names = ("guess", "sigmoid", "performance", "falling")
        return {name: getattr(self, name) for name in names}

    @property
    def conventions(self) -> str:  # type: ignore[override]
        named = {"free": "estimated", "lapse": "equal to lapse"}
        guess = named[self.guess] if isinstance(self.guess, str) else f"{self.guess:.4g}"
        level = (
            f"curve is at {self.performance:g}" if self.performance else "sigmoid is at one half"
        )
        return (
            f"{'falling ' * self.falling}{self.sigmoid} sigmoid; guessing rate {guess}; threshold "
            f"where the {level}{'; width in natural log units' * self.shape.logarithmic}"
        )

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        intensity = numbers(table, "intensity")
        if self.shape.logarithmic:
            fix = 'a Weibull takes its logarithm, so for dB or log units use sigmoid="gumbel"'
            refuse(intensity < 0, "intensity", intensity, fix)
        return {"intensity": intensity}

    def for_intensities(self, intensity: Array, prior: bool = False) -> Self:
        """With the open bounds closed where these intensities can no longer tell values apart.

        As a `prior` they are narrower, and flat in the width itself. One that is flat in its
        logarithm favours steps, and a choice of stimuli then chases each lucky run.
        """
        levels = self._levels(intensity)
        if len(levels) < 2 and {"threshold", "width"} <= set(self.free):
            raise InputError(
                f"A psychometric function needs two or more intensities"
                f"{' above 0' * self.shape.logarithmic}, not {len(levels)}. Check that the column "
                "read as intensity is the one that varied."
            )
        centre = levels if len(levels) else np.zeros(1)
        span = np.ptp(centre) or self.fixed.get("width") or abs(centre[0]) or 1.0
        gap = np.diff(levels).min(initial=span)
        margin, widest = (span / 2, 2 * span) if prior else (span, 5 * span)
        low, high = centre[0] - margin, centre[-1] + margin
        if self.shape.logarithmic:
            low, high = (_rounded(end, end) for end in np.exp(np.clip([low, high], -25, 25)))
        else:
            low, high = _rounded(low, span), _rounded(high, span)
        finest = np.clip(gap / 4, span * 1e-6, span / 25)
        wanted = {
            "threshold": (low, high),
            "width": (_rounded(finest, finest), _rounded(widest, widest)),
        }
        own = self.unbounded()
        own.linear += ("width",) * prior
        for name, (low, high) in wanted.items():
            q = self._given[name]
            positive = name == "width" or self.shape.logarithmic
            lower = q.lower if q.lower > (0 if positive else -inf) else low
            upper = q.upper if q.upper < inf else high
            if lower >= upper:
                raise InputError(
                    f"The bounds of {name} are {q.lower:g} to {q.upper:g}, which is far from what "
                    f"these intensities can show, {low:g} to {high:g}. Check their unit."
                )
            own._all[name] = replace(q, lower=lower, upper=upper)
        return own

    def unbounded(self) -> Self:
        """As it was before it met any intensities."""
        own = copy(self)
        own._all = dict(self._given)
        return own

    def at_performance(self, performance: float) -> "Psychometric":
        """The same curves, with their threshold at another level."""
        bounds = {name: ends for name, ends in self._bounds.items() if name != "threshold"}
        options: dict[str, Any] = self.options | {"performance": performance}
        return Psychometric(**options, bounds=bounds, fixed=self.fixed)

    def fix(self, /, **values: float) -> Self:
        nested = super().fix(**values)
        nested._require_room()
        return nested

    def starts(
        self, stimuli: Stimuli, y: Array, held: Mapping[str, Array]
    ) -> Mapping[str, Array] | None:
        """Gentle and steep curves across these intensities, which may be few of the study's."""
        if len(levels := self._levels(stimuli["intensity"])) < 2:
            return None
        shares = (np.arange(_PLACES) + 0.5) / _PLACES
        threshold = np.quantile(levels, shares)
        near = np.ptp(np.quantile(levels, shares + np.array([[-0.5], [0.5]]) / _PLACES), axis=0)
        start = {
            "threshold": np.tile(np.exp(threshold) if self.shape.logarithmic else threshold, 2),
            "width": np.concatenate([_PLACES / 2 * near, near / 2]),
            "lapse": np.repeat([0.02, 0.1], _PLACES),
            "guess": np.repeat([0.02, 0.1], _PLACES),
        }
        return {name: np.tile(start[name], (len(y), 1)) for name in self.free}

    def family(self, stimuli: Stimuli) -> Family:
        return Binomial(log_odds=True, reaches_certainty=True)

    def chance(self, intensity: Array, at: Mapping[str, Array]) -> Array:
        """Of a response of 1, from all parameters' values, which broadcast with the intensities."""
        return np.asarray(expit(self._log_odds(self._axis(intensity), at, False)[0]))

    def guessing(self, at: Mapping[str, Array]) -> Values:
        """The lower asymptote, at values of all the parameters."""
        return at[_GUESSES[self.guess]] if isinstance(self.guess, str) else self.guess

    def bind(self, stimuli: Stimuli) -> Predictor:
        return partial(self._log_odds, self._axis(stimuli["intensity"]))

    def _log_odds(
        self, x: Array, at: Mapping[str, Array], slopes: bool
    ) -> tuple[Array, dict[str, Array] | None]:
        shape, lapse, guess = self.shape, at["lapse"], self.guessing(at)
        rise, steepness = 1 - guess - lapse, shape.width / at["width"]
        # The share of the rise that is reached at the threshold.
        share = 0.5 if self.performance is None else (self.performance - guess) / rise
        anchor = shape.inverse(1 - share if self.falling else share)
        gap = steepness * (x - self._axis(at["threshold"]))
        value, rest, slope = shape.curve(anchor + gap)
        if self.falling:
            value, rest = rest, value
        yes, no = guess + _LEAST + rise * value, lapse + _LEAST + rise * rest
        if not slopes:
            return np.log(yes / no), None
        by_gap, by_lapse, by_guess = (-rise if self.falling else rise) * slope, -value, rest
        if self.performance is not None:
            # The curve slides, so that it still passes through that performance.
            slide = slope / shape.curve(anchor)[2]
            by_lapse, by_guess = by_lapse + slide * share, by_guess - slide * (1 - share)
        found = {
            "threshold": by_gap * (-steepness / (at["threshold"] if shape.logarithmic else 1)),
            "width": by_gap * gap / -at["width"],
            "lapse": by_lapse + by_guess if self.guess == "lapse" else by_lapse,
            "guess": by_guess,
        }
        variance = yes * no
        return np.log(yes / no), {name: found[name] / variance for name in self.free}

    def _axis(self, intensity: Array) -> Array:
        return np.log(intensity.clip(1e-300)) if self.shape.logarithmic else intensity

    def _levels(self, intensity: Array) -> Array:
        """The distinct intensities on the sigmoid's axis, less a Weibull's blank trials."""
        shown = intensity[intensity > 0] if self.shape.logarithmic else intensity
        return self._axis(np.unique(shown))

    def _quantities(self, least: float) -> list[Quantity]:
        lapses, guesses = min(_MOST_LAPSES, (1 - least) / 2), 0.5
        if self.performance is not None:
            # The curve must pass through that performance.
            guesses = min(guesses, 0.99 * self.performance)
            lapses = min(
                lapses, 0.99 * (1 - self.performance), guesses if self.guess == "lapse" else 1
            )
        lowest = 0 if self.shape.logarithmic else -inf
        return [
            Quantity("threshold", "an intensity", lower=lowest, null=None),
            Quantity("width", "from 5% to 95% of the sigmoid", lower=0, null=None),
            Quantity("lapse", "share of 0s on the easiest trials", "", 0, lapses, null=None),
            Quantity("guess", "share of 1s on the hardest trials", "", 0, guesses, null=None),
        ][: 3 + (self.guess == "free")]

    def _require_room(self) -> None:
        """Refuse bounds or fixed values at which there would be no curve."""
        every = self._all.values()
        lowest = {q.name: q.lower for q in every} | self.fixed
        highest: dict[str, Any] = {q.name: q.upper for q in every} | self.fixed
        for name in (name for name in lowest if name != "threshold" or self.shape.logarithmic):
            if lowest[name] < 0 or (highest[name] == 0 and name not in self.vague):
                raise InputError(f"{name} must be above 0; change its bounds or fixed value.")
        start, stop, level = self.guessing(highest), 1 - highest["lapse"], self.performance
        if start > stop or (level and not start < level < stop):
            raise InputError(
                f"The curve could run from {start:g} to {stop:g}. Keep lapse and guess small "
                f"enough that it rises{f' through {level}' * bool(level)}."
            )


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < 1


def _rounded(value: float, size: float) -> float:
    """To two figures of `size`, so that a bound can be reported exactly."""
    return round(float(value), 1 - floor(log10(size)))
