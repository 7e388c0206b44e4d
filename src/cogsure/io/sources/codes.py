"""What people type for "not known" in a covariate, such as an age."""

from collections.abc import Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.io.sources.fields import MISSING_CODE, NO_LABEL, NO_VALUE, Labels, as_typed, canonical

_NINES = {sign * (10.0**digits - 1) for sign in (-1, 1) for digits in range(1, 6)} - {9.0}
# Fewer numbers than this may be the codes of conditions, of which 99 is as good as any.
_SCALE = 5


def missing_codes(values: Sequence[object]) -> list[float | str]:
    """-999; and among numbers, words such as "missing" and nines that lie far off their scale."""
    keys = {canonical(value) for value in values if as_typed(value) not in NO_LABEL}
    numbers = {key for key in keys if isinstance(key, float)}
    rest, words = numbers - _NINES, keys - numbers
    low, high = min(rest, default=0.0), max(rest, default=0.0)
    # Among other large losses, -999 is an amount like any other.
    codes: set[float | str] = {*(numbers & {MISSING_CODE})} if low > MISSING_CODE / 2 else set()
    # "none" may be a dose.
    if rest and words <= NO_VALUE - {"none"}:
        codes |= words
        for code in numbers & _NINES:
            below = low >= 0 and (code <= -99 or code < low - (high - low) / 2)
            if len(rest) >= _SCALE and (below or code > high + 3 * (high - low)):
                codes.add(code)
    return sorted(codes, key=str)


def coded_rows(labels: Labels) -> tuple[Array, list[float | str]]:
    """Each row's index, or -1 where it holds one of the `missing_codes`; and those."""
    codes = missing_codes(labels.values)
    coded = labels.spread((canonical(value) in codes for value in labels.values), False)
    return np.where(coded, -1, np.arange(len(coded))), codes
