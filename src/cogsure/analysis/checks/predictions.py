"""Features of the data that a fit did not use, beside what its estimates predict for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, generator
from cogsure.core.trials import Trials
from cogsure.engines.likelihood.surface import Surface
from cogsure.models.base.ez import EZModel
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.models.base.observations import Observations

MAX_CELLS, MIN_TRIALS, MIN_ERRORS, SIMULATED = 100, 20, 5, 3000
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
#: A difference of this many standard errors has p = .001.
CLEAR = 3.29
_ANGLE_BINS, _CURVE_BINS = 25, 10

Columns = Mapping[str, Array]


class Replica(NamedTuple):
    """One cell's trials, and trials simulated from its estimates."""

    observed: Columns
    simulated: Columns


@dataclass(frozen=True)
class Gaps:
    """Observed and predicted values, with the standard error of their difference."""

    observed: Array
    predicted: Array
    se: Array

    @property
    def gap(self) -> Array:
        return self.observed - self.predicted

    def beyond(self, scores: float, size: Array | float = 0) -> Array:
        """Which gaps exceed both so many standard errors and this size."""
        return abs(self.gap) > np.maximum(scores * self.se, size)

    def mean(self, weights: Array | None = None) -> "Gaps":
        """Over the first axis, whose entries are independent."""
        share = np.ones(len(self.se)) if weights is None else weights
        share = share / share.sum()
        return Gaps(share @ self.observed, share @ self.predicted, np.sqrt(share**2 @ self.se**2))


def choose_cells(estimate: Columns, enough: Array) -> Array:
    """The cells with estimates and enough trials; a fixed random sample if they are many."""
    usable = np.flatnonzero(np.isfinite(np.stack([*estimate.values()])).all(0) & enough)
    # Not evenly spaced ones, which could all fall in one condition.
    return np.sort(generator(0).permutation(usable)[:MAX_CELLS])


def replicate(
    model: EZModel, trials: Trials, estimate: Columns, cells: Array, window: Columns
) -> list[Replica]:
    """The simulated trials are cut off where the observed ones were, which `window` says."""
    at = {name: estimate[name][cells, None] for name in model.free}
    simulated = model.simulate(generator(0), SIMULATED, at)
    seen = np.ones((len(cells), SIMULATED), bool)
    for name, side in (("deadline", 1), ("slowest_rt", 1), ("min_rt", -1)):
        if name in window:
            seen &= ~(side * simulated["rt"] > side * window[name][cells, None])
    # A model that puts nearly all of its trials outside is better shown as it is.
    seen[seen.sum(1) < MIN_TRIALS] = True
    stops = trials.counts.cumsum()
    return [
        Replica(
            {name: values[stop - n : stop] for name, values in trials.columns.items()},
            {name: values[row, seen[row]] for name, values in simulated.items()},
        )
        for row, (stop, n) in enumerate(zip(stops[cells], trials.counts[cells], strict=True))
    ]


def rt_quantiles(replicas: Sequence[Replica]) -> Gaps:
    """(cells, quantiles)."""
    rows = []
    for observed, simulated in ((one.observed["rt"], one.simulated["rt"]) for one in replicas):
        # A model may have time-outs among its own trials.
        observed, simulated = observed[~np.isnan(observed)], simulated[~np.isnan(simulated)]
        if min(len(observed), len(simulated)) < MIN_TRIALS:
            observed = simulated = np.zeros(1)
        # Samples of the cell's own size, whose quantiles have the same small-sample bias.
        n = min(len(observed), len(simulated))
        samples = simulated[: len(simulated) // n * n].reshape(-1, n)
        # The two are tied by the fit, so a gap varies less than an upper quantile does alone.
        # Twice the error of the mean bounds it at every quantile of a decision time.
        se = 2 * observed.std() * np.sqrt(1 / len(observed) + 1 / samples.size)
        predicted = np.quantile(samples, QUANTILES, axis=1).mean(1)
        rows.append([np.quantile(observed, QUANTILES), predicted, np.full(len(QUANTILES), se)])
    return Gaps(*np.moveaxis(np.array(rows), 1, 0))


def error_times(cells: Sequence[Columns]) -> tuple[Gaps, Array]:
    """Errors' mean RT against correct trials', and a weight, for each cell with enough of both."""
    rows = []
    for cell in cells:
        wrong, right = (cell["rt"][cell["correct"] == code] for code in (0, 1))
        if min(len(wrong), len(right)) >= MIN_ERRORS:
            weight = 1 / (1 / len(wrong) + 1 / len(right))
            rows.append([wrong.mean(), right.mean(), cell["rt"].std(ddof=1) / weight**0.5, weight])
    *parts, weights = np.reshape(rows, (-1, 4)).T
    return Gaps(*parts), weights


def angle_shares(replicas: Sequence[Replica], name: str, period: float) -> tuple[Array, Gaps]:
    """The edges of bins round the circle, and the share of all trials in each."""
    edges = np.linspace(-period / 2, period / 2, _ANGLE_BINS + 1)

    def shares(angles: Array) -> Array:
        bins = ((angles / period + 0.5) % 1 * _ANGLE_BINS).astype(int) % _ANGLE_BINS
        return np.bincount(bins, minlength=_ANGLE_BINS) / len(angles)

    observed = np.array([shares(one.observed[name]) for one in replicas])
    predicted = np.array([shares(one.simulated[name]) for one in replicas])
    n = np.array([len(one.observed[name]) for one in replicas])
    variance = predicted * (1 - predicted) * (1 / n + 1 / SIMULATED)[:, None]
    return edges, Gaps(observed, predicted, np.sqrt(variance)).mean(n)


def response_rates(
    model: LikelihoodModel, data: Observations, estimate: Columns, cells: Array
) -> tuple[Gaps, Gaps]:
    """Proportions or mean responses over these cells: in bins of the prediction, and for each
    stimulus (and category)."""
    surfaces: dict[bytes, Surface] = {}
    order = np.flatnonzero(np.isin(data.cell, cells) & (data.stimulus >= 0))
    order = order[np.lexsort((data.response[order], data.cell[order]))]
    parts, kinds = [], len(model.responses.categories) or 1
    starts = data.cell[order].searchsorted(cells[1:])
    for cell, rows in zip(cells, np.split(order, starts), strict=True):
        # A model can depend on the whole set of stimuli, so each cell keeps its own.
        seen = np.unique(data.stimulus[rows])
        if (key := seen.tobytes()) not in surfaces:
            surfaces[key] = Surface(
                model, {name: all_[seen] for name, all_ in data.stimuli.items()}
            )
        surface, rows = surfaces[key], rows[~np.isnan(data.response[rows])]
        stimulus, count = seen.searchsorted(data.stimulus[rows]), data.count[rows]
        y, label = np.zeros(surface.units), np.full(surface.units, -1)
        for unit, amount in surface.family.credit(stimulus, data.response[rows]):
            np.add.at(y, unit, amount * count)
        if model.responses.kind == "category":
            own, category = np.divmod(np.arange(len(seen) * kinds), kinds)
            unit = surface.family.credit(own, category)[0][0]
            label[unit[unit >= 0]] = (seen[own] * kinds + category)[unit >= 0]
        else:
            label[: len(seen)] = seen
        n = surface.family.exposure(np.bincount(stimulus, count, len(seen)))
        point = surface.space.points({name: estimate[name][cell] for name in model.free})[None]
        mean = surface.expect(point, n[None])[0]
        if model.responses.kind == "number":
            variance = n * surface.eta(point)[0, -1] ** 2
        else:
            variance = mean * (1 - mean / n.clip(1)).clip(0)
        parts.append(np.array([label, n, y, mean, variance])[:, (label >= 0) & (n > 0)])
    label, n, y, mean, variance = np.hstack(parts)

    def pooled(groups: Array) -> Gaps:
        group = np.unique(groups, return_inverse=True)[1]
        trials, total, expected, spread = (np.bincount(group, v) for v in (n, y, mean, variance))
        # Half a count allows for the skew of rare responses, which the normal does not have.
        sd = np.sqrt(spread) + 0.5 * (model.responses.kind != "number")
        return Gaps(total / trials, expected / trials, sd / trials)

    edges = np.quantile(mean / n, np.arange(1, _CURVE_BINS) / _CURVE_BINS)
    return pooled(edges.searchsorted(mean / n)), pooled(label)
