"""Numbers as text, rounded by their uncertainty but never into something that they are not."""

from dataclasses import dataclass
from math import floor, isfinite, isnan, log10, nan

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Values

# With no uncertainty to go by.
_PLACES = 3
# Past these, a row of zeros or of meaningless digits gives way to an exponent.
_MOST_PLACES, _LARGE = 6, 1e9
_MOST_DIGITS = 12
# An end this near the estimate, for its size, is the estimate itself in single precision.
_SAME = 1e-6


def decimals(errors: Values) -> int:
    """The decimals that show a typical one of these standard errors to two digits.

    They are negative for errors of 100 or more.
    """
    errors = np.ravel(errors)
    errors = errors[np.isfinite(errors) & (errors > 0)]
    return 1 - _exponent(np.median(errors)) if errors.size else _PLACES


def number(value: float, places: int) -> str:
    if isnan(value):
        return "-"
    if isfinite(value) and value:
        exponent = _exponent(value)
        places = min(places, _MOST_DIGITS - 1 - exponent)
        if abs(value) >= _LARGE or (places > _MOST_PLACES and -places <= exponent < -4):
            return f"{value:.{max(places + exponent, 1)}e}"
    if places > _MOST_PLACES and abs(value) < 10.0**-places:
        return "0"
    places = max(places, 0)
    # Adding zero takes the sign off what rounds to zero.
    return f"{round(float(value), places) + 0.0:.{places}f}"


@dataclass(frozen=True)
class Rounding:
    """For an estimate and the ends of its interval."""

    places: int
    #: Whether a value too small for those places may be shown as zero.
    spans_zero: bool

    @classmethod
    def of(
        cls,
        estimate: float,
        error: float,
        lower: float,
        upper: float,
        *,
        usual: int | None = None,
    ) -> Self:
        """`usual` places keep a column in line, and are used unless they are too few."""
        # NumPy's own scalars would warn of infinity less infinity.
        estimate, error, lower, upper = map(float, (estimate, error, lower, upper))
        # A long tail inflates the error, and would round the estimate and its nearer end together.
        width = upper - lower if isfinite(lower) and isfinite(upper) else nan
        least = _SAME * max(abs(estimate), width if width < 1 else 1)
        gaps = [abs(end - estimate) for end in (lower, upper) if isfinite(end)]
        scales = [error, width, *(gap for gap in gaps if gap > least)]
        scales = [scale for scale in scales if isfinite(scale) and scale > 0]
        places = decimals(min(scales, default=nan))
        if usual is not None and (places <= usual + 1 or not scales):
            places = usual
        if isnan(lower) and isnan(upper):
            lower, upper = estimate - error, estimate + error
        return cls(places, bool(scales) and lower < 0 < upper and places > 0)

    def __call__(self, value: float) -> str:
        least = 10.0**-self.places / 2 if self.places > 0 else 1
        lost = 0 < abs(value) < least and not self.spans_zero
        return number(value, 1 - _exponent(value) if lost else self.places)


def _exponent(value: float) -> int:
    return floor(log10(abs(value)))
