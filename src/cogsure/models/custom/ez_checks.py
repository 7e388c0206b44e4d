"""Whether a user's forward, inverse and simulator agree, and the shape of what they simulate."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np

from cogsure.core.arrays import Array, Values, generator
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.models.base.ez import Named
from cogsure.models.timing.moments import sample_moments

POINTS, BATCHES, BATCH_TRIALS = 128, 16, 500

#: From parameters to the skewness and excess kurtosis of a column.
ShapeAt: TypeAlias = Callable[[Named], tuple[Values, Values]]


@dataclass(frozen=True)
class Box:
    """The bounds, on a log scale for each parameter that is above zero."""

    bounds: Mapping[str, tuple[float, float]]

    @cached_property
    def points(self) -> dict[str, Array]:
        """A Latin hypercube, (POINTS, 1) a parameter."""
        rng, points = generator(0), {}
        for name, (low, high) in self.bounds.items():
            spaced: Any = np.geomspace if low > 0 else np.linspace
            steps = spaced(low, high, 2 * POINTS + 1)
            points[name] = rng.permutation(steps[1::2])[:, None]
        return points

    def describe(self, point: int) -> str:
        return ", ".join(f"{name}={values[point, 0]:.4g}" for name, values in self.points.items())

    def terms(self, parameters: Named) -> list[Values]:
        """The terms of a polynomial in the parameters, held to the bounds."""
        scaled: list[Values] = [1.0]
        for name, (low, high) in self.bounds.items():
            value = np.minimum(np.maximum(parameters[name], low), high)
            if low > 0:
                scaled.append(np.log(value / low) / np.log(high / low))
            else:
                scaled.append((value - low) / (high - low))
        # Cubic, while that leaves several points a term.
        if len(self.bounds) > 4:
            return [a * b for a, b in combinations_with_replacement(scaled, 2)]
        return [a * b * c for a, b, c in combinations_with_replacement(scaled, 3)]


def call(
    role: str, function: Callable[..., Any], wanted: Collection[str], *first: Any, **named: Values
) -> dict[str, Array]:
    """A trial run of a user's function, with whatever goes wrong put as bad input."""
    try:
        with np.errstate(all="ignore"):
            result = function(*first, **named)
    except Exception as error:
        raise InputError(
            f"{role} failed on arrays of {', '.join(named)} ({type(error).__name__}: {error}). It "
            "must take these names and work elementwise: use np.sqrt and np.where, not math and if."
        ) from error
    if not isinstance(result, Mapping) or not set(wanted) <= result.keys():
        raise InputError(f"{role} must return a dict with {', '.join(wanted)}.")
    size = first[-1] if role == "simulate" else (POINTS, 1)
    for name in wanted:
        if np.shape(result[name]) != size:
            raise InputError(
                f"{role} gave {name} the shape {np.shape(result[name])}, where {size} is due. It "
                "must work elementwise" + (", and draw with size=size." if first else ".")
            )
    return {name: np.asarray(result[name], float) for name in wanted}


def require_finite(role: str, box: Box, values: Named) -> None:
    for name, value in values.items():
        for point in np.flatnonzero(~np.isfinite(value).all(-1))[:1].tolist():
            raise InputError(
                f"{role} gives no finite {name} at {box.describe(point)}. Correct it, or narrow "
                "the bounds."
            )


def require_round_trip(box: Box, recovered: Named) -> None:
    for name, (low, high) in box.bounds.items():
        truth = box.points[name]
        scale = truth if low > 0 else high - low
        error = np.nan_to_num(abs(recovered[name] - truth) / scale, nan=np.inf)
        if error.max() > 1e-3:
            point = error.argmax()
            raise InputError(
                f"inverse does not undo forward: at {box.describe(point)} it gives "
                f"{name}={recovered[name][point, 0]:.4g}. Correct one, or narrow the bounds."
            )


def require_agreement(box: Box, expected: Named, simulated: Named, slack: Named) -> None:
    """Each simulated summary, (POINTS, BATCHES), must scatter about its expected value.

    `slack` is how far off a summary may be on top of its noise.
    """
    for name, truth in expected.items():
        mean = simulated[name].mean(1, keepdims=True)
        se = simulated[name].std(1, ddof=1, keepdims=True) / BATCHES**0.5
        excess = np.sign(mean - truth) * np.maximum(abs(mean - truth) - slack[name], 0)
        z = np.nan_to_num(excess / np.maximum(se, 1e-150), nan=np.inf)
        # A gross error anywhere, or a slight one nearly everywhere.
        if abs(z).max() > 12 or abs(np.median(z)) > 1:
            point = abs(z).argmax()
            raise InputError(
                f"simulate and forward disagree on {name}: at {box.describe(point)} the trials "
                f"give {mean[point, 0]:.4g} but forward gives {truth[point, 0]:.4g}."
            )


def require_independent(box: Box, columns: Named) -> None:
    """The ready laws draw each column's summaries apart from the others'."""
    scores = {}
    for name, values in columns.items():
        deviation = values - values.mean(1, keepdims=True)
        scores[name] = _standardized(deviation), _standardized(abs(deviation))
    for first, second in combinations(columns, 2):
        found = [(a * b).mean(1) for a in scores[first] for b in scores[second]]
        correlation = np.abs(found).max(0)
        # Rare events can coincide by chance at a point or two.
        if np.quantile(correlation, 0.95) > 0.1:
            raise InputError(
                f"{first} and {second} depend on each other at "
                f"{box.describe(int(correlation.argmax()))}, but the ready laws take columns as "
                "independent. Give your own with law=."
            )


def given_shape(box: Box, forward: Callable[..., Named], column: str) -> ShapeAt | None:
    """The shape of `column` as `forward` gives it, if it does."""
    skew, kurtosis = f"skew_{column}", f"kurtosis_{column}"
    given = forward(**box.points)
    if skew not in given or kurtosis not in given:
        return None
    if not np.all(given[kurtosis] + 2 > np.square(given[skew])):
        raise InputError(f"forward must give {kurtosis} above {skew}² − 2 within the bounds.")

    def shape(parameters: Named) -> tuple[Values, Values]:
        implied = forward(**{k: np.clip(parameters[k], *ends) for k, ends in box.bounds.items()})
        return implied[skew], implied[kurtosis]

    return shape


def fit_shape(box: Box, values: Array) -> ShapeAt:
    """Skewness and excess kurtosis as smooth functions of the parameters, from trials at each
    of the box's points. Smoothing removes most of the noise of a fourth moment."""
    *_, skew, kurtosis = sample_moments(Trials.stacked({"x": values}), "x")
    known = np.isfinite(skew)
    # On these scales both are smooth, and any fitted pair is a possible one.
    tail = np.maximum(kurtosis + 2, 1e-3)
    targets = np.column_stack([skew / tail**0.5, np.log(tail)])
    design = np.hstack(np.broadcast_arrays(*box.terms(box.points)))
    weights = np.linalg.lstsq(design[known], targets[known], rcond=None)[0].T.tolist()

    def shape(parameters: Named) -> tuple[Values, Values]:
        terms = box.terms(parameters)
        correlation, log_tail = (
            sum(weight * term for weight, term in zip(row, terms, strict=True)) for row in weights
        )
        tail = np.exp(log_tail)
        return np.minimum(np.maximum(correlation, -0.99), 0.99) * tail**0.5, tail - 2

    return shape


def tail_reach(times: Array) -> float:
    """How many times as far as an exponential's the heaviest of these rows' tails reaches."""
    middle, high, far = np.quantile(times, [0.5, 0.9, 0.999], axis=1)
    reach = (far - middle) / np.maximum(high - middle, 1e-9) * np.log(5) / np.log(500)
    return max(1.0, float(reach.max()))


def _standardized(values: Array) -> Values:
    sd = values.std(1, keepdims=True)
    return (values - values.mean(1, keepdims=True)) / np.where(sd > 0, sd, 1)
