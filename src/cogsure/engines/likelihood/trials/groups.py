"""Cells of trials, as data sets of a `TrialLikelihood`."""

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.columns import ITEM, ORDER
from cogsure.core.trials import Trials
from cogsure.distribution import Flag
from cogsure.engines.likelihood.groups import Group, Grouped, piece_size
from cogsure.engines.likelihood.mle import search_nodes
from cogsure.engines.likelihood.trials.likelihood import TrialLikelihood

# Runs are padded to a multiple of this, so that cells of about one size are fitted together.
_PADDED = 16

_REPEATED = Flag(
    "repeated trial numbers",
    "The order of the trials is not known. Number them through the whole run, or fit each apart.",
    True,
)


def group_trials(likelihood: TrialLikelihood, rows: Trials) -> Grouped:
    """A trial that lacks any of the model's columns is left out."""
    model = likelihood.model
    names = [column.name for column in model.layouts[0].columns]
    kept = rows.where(np.isfinite(sum(rows[name] for name in names)))
    counts = kept.counts.ravel()
    cell, starts = np.arange(counts.size).repeat(counts), counts.cumsum() - counts
    # By trial number if there is one, and in any case whatever order the rows came in.
    order = np.lexsort([*(kept[name] for name in names[::-1]), cell])
    columns = {name: kept[name][order] for name in names}
    repeated = np.zeros(counts.size, bool)
    if model.ordered:
        repeated[cell[1:][(np.diff(columns[ORDER]) == 0) & (np.diff(cell) == 0)]] = True

    def task(at: int, length: int) -> dict[str, Array]:
        own = {name: values[starts[at] :][: counts[at]] for name, values in columns.items()}
        return {name: np.resize(value, length) for name, value in model.likely_task(own).items()}

    lengths, groups = -(-counts // _PADDED) * _PADDED * ~repeated, []
    for length in np.unique(lengths[lengths > 0]).tolist():
        members, nodes = np.flatnonzero(lengths == length), search_nodes(likelihood, length)
        for cells in (members[span] for span in parallel.spans(len(members), piece_size(length))):
            place, last = np.arange(length), counts[cells, None] - 1
            index = starts[cells, None] + np.minimum(place, last)
            own = {name: values[index] for name, values in columns.items()}
            tasks = [task(at, length) for at in cells] if model.task else []
            own |= {name: np.array([one[name] for one in tasks]) for name in model.task}
            y = likelihood.pack_outcomes({name: values[:, None] for name, values in own.items()})
            n = likelihood.pack_design(own, 1.0 * (place <= last))
            items = kept[ITEM][order[index]] if ITEM in kept.columns else None
            groups.append(Group(likelihood, nodes, cells, y, n, items=items))
    return Grouped(model, groups, kept.counts, {_REPEATED: repeated})
