"""Cells of timed trials, or people's cells together, as data sets of a `TimedLikelihood`."""

from math import prod

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import ITEM, ROW
from cogsure.distribution import Flag
from cogsure.engines.likelihood.groups import FEW, Group, Grouped, padded, pieces
from cogsure.engines.likelihood.timed.likelihood import TimedLikelihood
from cogsure.engines.likelihood.timed.packing import GUESSING, KIND, RESPONSE, RT, WEIGHT, Kind
from cogsure.engines.likelihood.timed.windows import Windows
from cogsure.models.base.timed import SIGN

# Data sets are padded to a power of this, so that those of about one size are fitted together.
_GROWTH = 1.15
_DISTINCT = 4
_FLAT = Flag("RTs do not vary", "Check that the column holds response times.", True)


def group_timed(
    likelihood: TimedLikelihood,
    windows: Windows,
    unit: Array | None = None,
    weights: Array | None = None,
) -> Grouped:
    """Each cell is a data set, unless `unit` gives each cell's, or -1 for none. `weights` are then
    the (rows of the design, coefficients) ones of the likelihood's map."""
    trials, shape = windows.trials, windows.trials.counts.shape
    cell = trials.cell
    if unit is not None:
        shape = (int(unit.max()) + 1,)
    owner = cell if unit is None else unit[cell]
    row = cell if weights is None else trials[ROW].astype(np.intp)
    inputs = [trials[column.name] for column in likelihood.timed.inputs]

    # By data set and kind, and then so that the order of the rows cannot matter.
    keys = [*inputs, trials[SIGN], row, owner]
    order = np.lexsort([trials["weight"], trials["response"], trials["rt"], *keys])
    order = order[(owner[order] >= 0) & (trials["weight"][order] > 0)]
    fresh = np.any([np.diff(key[order], prepend=np.nan) != 0 for key in keys], 0)
    kind, first = fresh.cumsum() - 1, order[fresh]
    sizes, kinds = (np.bincount(owner[at], minlength=prod(shape)) for at in (order, first))

    table = np.zeros((len(Kind), len(first)))
    table[[Kind.COUNT, Kind.CELL, Kind.SIGN]] = np.bincount(kind), cell[first], trials[SIGN][first]
    for place, name in (
        (Kind.LOW, "low"),
        (Kind.HIGH, "high"),
        (Kind.LATE, "late"),
        (Kind.REACH, "slowest"),
    ):
        table[place] = getattr(windows, name).ravel()[cell[first]]
    mapped = [] if weights is None else [weights[row[first]].T]
    table = np.vstack([table, *(values[first] for values in inputs), *mapped])
    # Guesses do not depend on the condition.
    reach = np.full(len(sizes), GUESSING)
    np.fmax.at(reach, owner[first], table[Kind.REACH])
    table[Kind.REACH] = reach[owner[first]]

    answered = np.bincount(owner[order], trials["response"][order] >= 0, len(sizes))
    few = (answered > 0) & (answered < 2 * len(likelihood.space.names))
    # With all its RTs at a few times, a likelihood is as high as the model can be made narrow.
    times = trials["rt"][order]
    for _ in range(_DISTINCT - 1):
        fastest = np.full(len(sizes), np.inf)
        np.minimum.at(fastest, owner[order], times)
        times = np.where(times > fastest[owner[order]], times, np.inf)
    varied = np.bincount(owner[order], times < np.inf, len(sizes)) > 0
    flat = (answered > 0) & ~few & ~varied
    lengths = np.ceil(_GROWTH ** np.ceil(np.log(sizes.clip(1)) / np.log(_GROWTH))).astype(int)
    nodes, groups = likelihood.nodes(np.empty((0, len(likelihood.space.names)))), []
    for length in np.unique(lengths[usable := (answered > 0) & ~few & ~flat]).tolist():
        members = np.flatnonzero(usable & (lengths == length))
        for span in pieces(len(members), max(10, 3 * likelihood.model.effort) * length):
            units = members[span]
            at, real = padded(sizes, units)
            column, shown = padded(kinds, units)
            y, n = np.empty((len(units), 4, at.shape[1])), table[:, column].swapaxes(0, 1).copy()
            y[:, RT], y[:, RESPONSE] = trials["rt"][order[at]], trials["response"][order[at]]
            y[:, KIND], y[:, WEIGHT] = kind[at] - column[:, :1], real
            n[:, Kind.COUNT] *= shown
            n[:, Kind.LENGTH] = length
            items = trials[ITEM][order[at]] if ITEM in trials.columns else None
            groups.append(Group(likelihood, nodes, units, y, n, items=items))
    return Grouped(likelihood.model, groups, answered.reshape(shape), {FEW: few, _FLAT: flat})
