"""Functions that depend on a whole column, with R's arguments and results.

A row may stand for several trials. `trials` has how many, and each function gives what R would on a
table with the row repeated that often.
"""

from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.columns.formulas.values import (
    Basis,
    Scaled,
    column,
    constant,
    constants,
    number,
    whole,
)

MAX_DEGREE = 50


def mean(trials: Array, x: Any, *, na_rm: Any = True) -> float:
    return column(x) @ trials / trials.sum()


def sd(trials: Array, x: Any, *, na_rm: Any = True) -> float:
    return scale(trials, x).unit


def median(trials: Array, x: Any, *, na_rm: Any = True) -> float:
    return _quantiles(trials, column(x), np.array([0.5]))[0]


def center(trials: Array, x: Any) -> Scaled:
    return scale(trials, x, scale=False)


def scale(trials: Array, x: Any, center: Any = True, scale: Any = True) -> Scaled:
    """`center` and `scale` are each TRUE, FALSE or the number to use."""
    x = column(x)
    centre = mean(trials, x) if constant(center) is True else number(center)
    unit = number(scale)
    if constant(scale) is True:
        # Rounding would leave a constant column a tiny SD, and make it look like any other.
        if not np.ptp(x):
            raise InputError("the column is the same in every row")
        unit = np.sqrt((x - centre) ** 2 @ trials / (trials.sum() - 1))
    elif constant(scale) is False:
        unit = 1.0
    return Scaled((x - centre) / unit, float(centre), float(unit))


def poly(trials: Array, x: Any, degree: Any = 1, *, raw: Any = False) -> Basis:
    x, degree = column(x), whole(degree, "the degree", 1, MAX_DEGREE)
    if number(raw):
        return Basis(x[:, None] ** np.arange(1, degree + 1), "powers")
    if degree >= (distinct := len(np.unique(x[trials > 0]))):
        raise InputError(f"the degree must be less than the column's {distinct} distinct values")
    return Basis(orthogonal_polynomials(trials, x, degree), "trends")


def orthogonal_polynomials(trials: Array, x: Array, degree: int) -> Array:
    """(rows, degree), each of length 1 and with a positive leading coefficient."""
    x = (x - x.mean()) / np.ptp(x)
    found = np.empty((degree + 1, len(x)))
    found[0] = trials.sum() ** -0.5
    for k in range(1, degree + 1):
        rest = x * found[k - 1]
        for _ in range(2):  # The second pass removes what rounding left of the lower degrees.
            rest -= found[:k] @ (trials * rest) @ found[:k]
        found[k] = rest / np.sqrt(rest**2 @ trials)
    return found[1:].T


def bs(trials: Array, x: Any, df: Any = None, knots: Any = (), degree: Any = 3) -> Basis:
    """B-splines."""
    x, degree = column(x), whole(degree, "the degree", 1, 5)
    return Basis(_splines(trials, x, df, knots, degree, degree)(x)[:, 1:])


def ns(trials: Array, x: Any, df: Any = None, knots: Any = ()) -> Basis:
    """Natural cubic splines, which have no curvature at the ends."""
    x = column(x)
    splines = _splines(trials, x, df, knots, 3, 1)
    curvature = splines([x.min(), x.max()], 2)[:, 1:]
    return Basis(splines(x)[:, 1:] @ np.linalg.qr(curvature.T, "complete")[0][:, 2:])


def _splines(trials: Array, x: Array, df: Any, knots: Any, degree: int, least: int) -> Any:
    """`least` is the number of columns with no inner knot."""
    from scipy.interpolate import BSpline  # Slow to import, and seldom needed.

    inner = np.sort([number(knot) for knot in constants(knots)])
    if df is not None and not len(inner):
        count = whole(df, "df", least, MAX_DEGREE) - least
        inner = _quantiles(trials, x, np.arange(1, count + 1) / (count + 1))
    if len(inner) + least > MAX_DEGREE:
        raise InputError(f"a spline may have {MAX_DEGREE} columns at most")
    if not (np.diff([x.min(), *inner, x.max()]) > 0).all():
        raise InputError("the knots must differ, and lie inside the column's range; use fewer")
    edges = np.concatenate([[x.min()] * (degree + 1), inner, [x.max()] * (degree + 1)])
    return BSpline(edges, np.eye(len(edges) - degree - 1), degree)


def _quantiles(trials: Array, x: Array, shares: Array) -> Array:
    """R's default kind, which interpolates between neighbouring trials."""
    order = x.argsort()
    ends = trials[order].cumsum()
    rank, part = np.divmod(shares * (ends[-1] - 1), 1)
    low, high = (x[order][ends[:-1].searchsorted(at, "right")] for at in (rank, rank + 1))
    return low + part * (high - low)
