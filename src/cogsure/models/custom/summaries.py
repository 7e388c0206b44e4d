"""The summaries that a user's EZ model can declare, each with its arithmetic and sampling laws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Derived
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base import counts
from cogsure.models.base.ez import Law, Named, Split
from cogsure.models.timing import measure as timing
from cogsure.models.timing.moments import moments_law, sample_moments

Declaration: TypeAlias = tuple[str, str] | Callable[..., float]
#: From a column's name to the model's skewness and excess kurtosis of it, in each cell.
Shape: TypeAlias = Callable[[str], tuple[Values, Values]]

_SHOWS_TAIL = 30

_CONSTANT = Flag("constant column", "A column does not vary, so there is no estimate.", True)
_EXTREME = Flag(
    "proportion of 0 or 1",
    "The estimate moves half a trial to the empty side; report the interval with it.",
)


@dataclass(frozen=True)
class MeanAndVariance:
    """The mean and variance of a column. The column `rt` is a time, and is screened as one."""

    column: str
    names: tuple[str, str]

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        mean, variance = self.names
        declared = Quantity(mean, "a mean"), Quantity(variance, "a variance", lower=0)
        # Only for RTs is it known how far to trust a sample's own shape.
        shape = Quantity("skew_rt"), Quantity("kurtosis_rt", lower=-2)
        return (*declared, *shape) if self.column == "rt" else declared

    @property
    def columns(self) -> tuple[Column, ...]:
        mean, variance = self.names
        if self.column != "rt":
            return Column(mean, "number"), Column(variance, "number")
        from_sd = Derived("square", ("sd_rt",))
        return Column(mean, "time"), Column(variance, "time_variance", derived=from_sd)

    def summarize(self, trials: Trials) -> dict[str, Array]:
        names = (quantity.name for quantity in self.quantities)
        return dict(zip(names, sample_moments(trials, self.column), strict=False))

    def point(self, observed: Named) -> tuple[Values, ...]:
        return tuple(observed[name] for name in self.names)

    def flags(self, observed: Named) -> Flags:
        mean, variance = self.point(observed)
        return {_CONSTANT: variance <= 1e-20 * mean * mean}

    def law(self, observed: Named, shape: Shape, method: str) -> Law:
        (mean, variance), (skew, kurtosis) = self.point(observed), shape(self.column)
        # The law is written for a long right tail, so a long left one is mirrored.
        side = 1 - 2.0 * (skew < 0)
        sample = None, None
        if self.column == "rt" and "skew_rt" in observed and "kurtosis_rt" in observed:
            # A sample too small to show a long tail would only make it look light.
            unseen = np.where(observed["n"] < _SHOWS_TAIL, np.nan, 0)
            sample = side * observed["skew_rt"] + unseen, observed["kurtosis_rt"] + unseen
        law = moments_law(
            observed["n"], side * mean, variance**0.5, (side * skew, kurtosis), sample, method
        )

        def draw(normal: Array, side: Values, *constants: Values) -> tuple[Array, Array]:
            mean, sd = law.draw(normal, *constants)
            return side * mean, sd * sd

        return Law(law.dimensions, draw, (side, *law.constants))


@dataclass(frozen=True)
class Proportion:
    """The share of ones in a binary column."""

    column: str
    names: tuple[str]

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return (Quantity(self.names[0], "a proportion", lower=0, upper=1),)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.names[0], "proportion"),)

    def summarize(self, trials: Trials) -> dict[str, Array]:
        return {self.names[0]: trials.mean(trials[self.column])}

    def point(self, observed: Named) -> tuple[Values, ...]:
        return (expit(counts.log_odds(*self._counts(observed))),)

    def flags(self, observed: Named) -> Flags:
        return {_EXTREME: np.minimum(*self._counts(observed)) < counts.EMPTY}

    def law(self, observed: Named, shape: Shape, method: str) -> Law:
        if method == "calibrated":
            return Law(1, _draw_rate, counts.log_odds_law(*self._counts(observed)))
        return Law(1, _draw_observed_rate, (observed["n"], observed[self.names[0]]))

    def split(self, observed: Named) -> Split:
        return Split(*self._counts(observed), lambda ones, _: {self.names[0]: ones / observed["n"]})

    def _counts(self, observed: Named) -> tuple[Values, Values]:
        ones = observed["n"] * observed[self.names[0]]
        return ones, observed["n"] - ones


@dataclass(frozen=True)
class Statistic:
    """Any function of one cell's columns. Its law must come from the user."""

    function: Callable[..., float]
    names: tuple[str]

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return (Quantity(self.names[0]),)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.names[0], "number"),)

    def summarize(self, trials: Trials) -> dict[str, Array]:
        reads, stops = list(signature(self.function).parameters), trials.counts.cumsum()
        values = np.full(stops.size, np.nan)
        for cell in np.flatnonzero(trials.counts >= timing.MIN_TRIALS):
            rows = slice(stops[cell] - trials.counts.flat[cell], stops[cell])
            with np.errstate(all="ignore"):
                values[cell] = self.function(**{name: trials[name][rows] for name in reads})
        values[np.isinf(values)] = np.nan
        return {self.names[0]: values.reshape(trials.counts.shape)}

    def point(self, observed: Named) -> tuple[Values, ...]:
        return (observed[self.names[0]],)

    def flags(self, observed: Named) -> Flags:
        return {}


Summary: TypeAlias = MeanAndVariance | Proportion | Statistic


def declare(summaries: Mapping[str, Declaration]) -> tuple[list[Summary], tuple[Column, ...]]:
    """The declared summaries, and the trial columns that they read."""
    parts: list[Summary] = []
    columns: dict[str, Column] = {}
    moments: dict[str, dict[str, str]] = {}
    for name, declared in summaries.items():
        match declared:
            case ("proportion", str(column)):
                parts.append(Proportion(column, (name,)))
                columns[column] = Column(column, "binary")
            case ("mean" | "variance" as kind, str(column)):
                moments.setdefault(column, {})[kind] = name
                columns.setdefault(column, Column(column, "number"))
            case _ if callable(declared):
                parts.append(Statistic(declared, (name,)))
                for column in signature(declared).parameters:
                    columns.setdefault(column, Column(column, "number"))
            case _:
                raise InputError(
                    f'The summary {name!r} is {declared!r}; give ("mean", column), ("variance", '
                    'column), ("proportion", column), or a function of columns.'
                )
    for column, names in moments.items():
        if len(names) < 2:
            raise InputError(
                f"Declare both the mean and the variance of {column!r}, since the error of each "
                "depends on the other. inverse need not take both."
            )
        parts.append(MeanAndVariance(column, (names["mean"], names["variance"])))
    if "rt" in columns:
        columns["rt"] = timing.RT
    return parts, tuple(columns.values())


def _draw_rate(normal: Array, *constants: Values) -> tuple[Array]:
    # Further out, single precision would round the rate to 1.
    odds = np.exp(np.clip(counts.draw_log_odds(normal[0], *constants), -15, 15))
    return (odds / (1 + odds),)


def _draw_observed_rate(normal: Array, n: Values, rate: Values) -> tuple[Array]:
    ones = counts.draw_binomial(normal[0], n, rate)
    return (expit(counts.log_odds(ones, n - ones)),)
