"""Cells of trials, or people's cells together, as data sets of a `TrialLikelihood`."""

from collections.abc import Mapping
from math import prod

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import ITEM, ROW
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags
from cogsure.engines.likelihood.groups import FEW, Group, Grouped, padded, pieces
from cogsure.engines.likelihood.mle import search_nodes
from cogsure.engines.likelihood.trials.likelihood import (
    COUNTED,
    IMPOSSIBLE,
    MAPPED,
    TrialLikelihood,
)
from cogsure.models.base.parameters import ParameterMap
from cogsure.models.base.trials import TrialModel

# Data sets are padded to a power of this, so that those of about one size are fitted together.
_GROWTH = 1.3

_RULED_OUT = Flag(
    "impossible trials",
    "Across the bounds, the model gives some trial no chance. Look for a wrong unit or a code for "
    "missing values, and leave such trials out with where (--where).",
    True,
)


def complete(model: TrialModel, rows: Trials) -> Trials:
    """Without the trials that lack a value which the model needs."""
    needed = (c.name for c in (*model.outcomes, *model.inputs) if not c.gaps)
    return rows.where(np.isfinite(sum((rows[name] for name in needed), rows.spread(0.0))))


def group_trials(
    model: TrialModel,
    rows: Trials,
    mapped: ParameterMap | None = None,
    unit: Array | None = None,
    weights: Array | None = None,
) -> Grouped:
    """Of `complete` rows. Each cell is a data set, unless `unit` gives each cell's, or -1 for none.
    `weights` are then the (rows of the design, coefficients) ones of the map."""
    shape = rows.counts.shape if unit is None else (int(unit.max()) + 1,)
    owner = rows.cell if unit is None else unit[rows.cell]
    # So that the order in which the rows came cannot matter.
    order = np.lexsort([*rows.columns.values(), owner])
    order = order[owner[order] >= 0]
    columns = {name: values[order] for name, values in rows.columns.items()}
    columns[COUNTED] = np.ones(len(order))
    return arranged(TrialLikelihood(model, None, mapped), columns, owner[order], shape, weights)


def arranged(
    blank: TrialLikelihood,
    columns: Mapping[str, Array],
    owner: Array,
    shape: tuple[int, ...],
    weights: Array | None,
    unfit: Flags | None = None,
) -> Grouped:
    """From flat columns that run by `owner`, the data set. Those that are `unfit` get no group."""
    sizes, counted = (np.bincount(owner, w, prod(shape)) for w in (None, columns[COUNTED]))
    flags = dict(unfit or {})
    usable = (counted > 0) & ~np.any([*flags.values()], 0)
    flags[FEW] = few = usable & (counted < 2 * len(blank.model.free))
    classes, groups = np.ceil(np.log(sizes.clip(1)) / np.log(_GROWTH)), []
    for size in np.unique(classes[usable & ~few]):
        members = np.flatnonzero(usable & ~few & (classes == size))
        # A learner's loop over trials costs much the same for a few people as for hundreds.
        for span in pieces(len(members), sizes[members].max() * blank.model.effort):
            at, real = padded(sizes, members[span])
            designs = {name: values[at] for name, values in columns.items()}
            designs[COUNTED] = designs[COUNTED] * real
            if weights is not None:
                designs[MAPPED] = weights[designs[ROW].astype(np.intp)].mT
            likelihood = blank.on(designs)
            nodes, n = search_nodes(likelihood, at.shape[1]), likelihood.n
            y, cells = likelihood.recorded(n), members[span]
            if blank.own.rules_out:
                possible = nodes.loglik(y, n).max(1) > IMPOSSIBLE
                flags.setdefault(_RULED_OUT, np.zeros(len(sizes), bool))[cells] = ~possible
                y, n, cells = y[possible], n[possible], cells[possible]
            if len(cells):
                items = designs[ITEM][n[:, 0]] if ITEM in designs else None
                groups.append(Group(likelihood, nodes, cells, y, n, items=items))
    return Grouped(blank.model, groups, counted.astype(int).reshape(shape), flags)
