"""Time-outs for a model that has only its simulator to say what they would have been.

Each is filled in with a simulated trial that passed the deadline, the model is refitted, and so on
until that settles. This needs the count of them, with no lapses among it. Otherwise the fit stands
only if the model itself has next to no trials where the data were cut.
"""

from typing import NamedTuple

import numpy as np

from cogsure import parallel
from cogsure.arrays import Array, generator
from cogsure.inference.timeouts import Summarized, count_gap
from cogsure.models.ez import EZModel, Named
from cogsure.models.rt_shape import study_mean
from cogsure.models.simulator_data import ORDER
from cogsure.models.timing import MIN_TRIALS
from cogsure.models.trials import Trials

_ROUNDS, _SIMULATED, _CELLS = 8, 3000, 300


class Imputed(NamedTuple):
    summaries: dict[str, Array]
    #: The trials filled in, and about how many more of the model's own each cell has lost.
    filled: Array
    lost: Array
    #: The cells of studies that have lost too many to be fitted.
    refused: Array


def impute(model: EZModel, found: Summarized, n: Array, kept: Trials | None) -> Imputed:
    """For cells with `n` responses. Nothing can be filled in unless those are at hand, as `kept`."""
    window = found.window
    limit = np.fmin(window["deadline"], window.get("slowest_rt", np.nan))
    missed, early = window["n_missed"], window.get("n_early", 0)
    usable = (n >= MIN_TRIALS) & (np.isfinite(limit) | (early > 0))
    count = np.where(usable, np.nan_to_num(missed), 0).astype(int)
    # The slowest response, where it stands in for the deadline, is as good as one of the tail.
    own = np.isnan(window["deadline"]) & np.isfinite(limit)
    summaries, accounted = found.summaries, np.zeros(count.shape, bool)
    if count.any() and kept is not None and ORDER not in kept.columns:
        # From copies of the slowest response, so that a learned model has its number of trials.
        last = Trials({}, count).spread(kept.counts.cumsum().reshape(count.shape) - 1)
        added = {column.name: kept[column.name][last] for column in model.layouts[0].columns}
        for _ in range(_ROUNDS):
            summaries = model.summarize(_joined(kept, Trials(added, count)))
            late, _ = _simulate(model, summaries, count > 0, limit, np.nan, count, added)
        gap = 2 * count_gap(count + own, (n + count) * late)
        cells = np.maximum((count > 0).sum(-1, keepdims=True), 1)
        # In a cell with none, the count is under its mean, and in the others over it.
        accounted = (study_mean(gap, count > 0) < 0.5 + 1 / cells**0.5) & (count > 0) & (late > 0)
        rows = Trials({}, count).spread(accounted)
        filled = Trials({name: values[rows] for name, values in added.items()}, count * accounted)
        summaries = model.summarize(_joined(kept, filled))

    doubtful = usable & ((~accounted & (missed != 0)) | (early > 0))
    late, soon = _simulate(model, summaries, doubtful, limit, window.get("min_rt", np.nan))
    lost = np.fmin(missed, n * late / (1.001 - late) - own) * (doubtful & ~accounted)
    lost += np.minimum(early, n * soon / (1.001 - soon))
    # About one trial a cell moves a variance by half its error, whatever the number of trials.
    cells = np.maximum(usable.sum(-1, keepdims=True), 1)
    refused = (study_mean(lost, usable) > 1 + 2 / cells**0.5) & usable
    return Imputed(summaries, count * accounted, lost, refused)


def _joined(first: Trials, second: Trials) -> Trials:
    index = np.arange(first.counts.size).reshape(first.counts.shape)
    columns = {name: np.append(first[name], values) for name, values in second.columns.items()}
    cell = np.append(first.spread(index), second.spread(index))
    return Trials(Trials.grouped(columns, cell, index.size).columns, first.counts + second.counts)


def _simulate(
    model: EZModel,
    summaries: Named,
    cells: Array,
    limit: Array,
    earliest: Array | float,
    count: Array | None = None,
    added: Named | None = None,
) -> tuple[Array, Array]:
    """At the estimates of these `cells`, the shares of trials past `limit` and before `earliest`.

    Each cell's `count` rows of `added` are overwritten with evenly ranked ones of those past it.
    """
    late, soon = np.zeros((2, cells.size))
    if cells.any():
        with np.errstate(all="ignore"):
            estimate = model.estimate(model.complete(summaries))
        cells = cells & np.isfinite(sum(estimate.values()))
    chosen, limit, earliest = np.flatnonzero(cells), limit.ravel(), (earliest + 0 * cells).ravel()
    # The same draws in every round, so that the rounds converge.
    rng = generator(0)
    for block in parallel.spans(len(chosen), _CELLS) if len(chosen) else ():
        at = chosen[block]
        ranges = {q.name: (q.lower, q.upper) for q in model.parameters}
        point = {name: estimate[name].ravel()[at, None].clip(*ranges[name]) for name in model.free}
        trials = model.simulate(rng, _SIMULATED, point)
        beyond = (trials["rt"] > limit[at, None]).sum(1)
        late[at], soon[at] = beyond / _SIMULATED, (trials["rt"] < earliest[at, None]).mean(1)
        if count is not None and added is not None:
            k = count.ravel()[at] * (beyond > 0)
            row = np.arange(len(at)).repeat(k)
            step = np.arange(k.sum()) - (k.cumsum() - k)[row]
            rank = _SIMULATED - 1 - ((step + 0.4) / k[row] * beyond[row]).astype(int)
            pick = trials["rt"].argsort()[row, rank]
            for name, values in added.items():
                values[(count.cumsum() - count.ravel())[at][row] + step] = trials[name][row, pick]
    return late.reshape(cells.shape), soon.reshape(cells.shape)
