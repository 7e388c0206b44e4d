"""Cells of responses to stimuli, as data sets of a `TableLikelihood`."""

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.columns import COUNT, STIMULUS, Stimuli
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Flag
from cogsure.engines.likelihood.groups import Group, Grouped, piece_size
from cogsure.engines.likelihood.mle import search_nodes
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.likelihood.tables.noise import TOO_FEW
from cogsure.models.base.table import TableModel


@parallel.one_blas_thread()
def group_responses(
    model: TableModel, stimuli: Stimuli, rows: Trials, whole: TableLikelihood | None = None
) -> Grouped:
    """Group the cells by their stimuli. A model can depend on the whole set, as the GCM does on
    its exemplars, so cells cannot simply share the union. `whole` is the union's, if at hand."""
    trials = rows.total(rows[COUNT] * ~np.isnan(rows["response"]))
    least = len(model.free) if model.estimates_noise else 1
    active, count = trials.ravel() >= least, int(rows[STIMULUS].max()) + 1
    cell = np.arange(active.size).repeat(rows.counts.ravel())
    shown = (rows[STIMULUS] >= 0) & active[cell]
    # Sorted by response too, so that sums do not depend on the order of the rows.
    order = np.flatnonzero(shown)[np.lexsort((rows["response"][shown], cell[shown]))]
    pairs = np.unique(cell[order] * count + rows[STIMULUS][order])
    cells = np.flatnonzero(active)
    sets: dict[bytes, list[int]] = {}
    for at, seen in zip(
        cells, np.split(pairs % count, (pairs // count).searchsorted(cells[1:])), strict=False
    ):
        sets.setdefault(seen.tobytes(), []).append(int(at))

    order = order[~np.isnan(rows["response"][order])]
    edges = cell[order].searchsorted(np.arange(active.size + 1))
    groups, errors, unusable = [], [], np.zeros(active.size, bool)
    for key, members in sets.items():
        seen = np.frombuffer(key, np.int64)
        try:
            own = {name: values[seen] for name, values in stimuli.items()}
            table = whole if whole and len(seen) == count else TableLikelihood(model, own)
            nodes = search_nodes(table, table.units)
        except InputError as error:
            errors.append(error)
            unusable[members] = True
            continue
        for piece in parallel.spans(len(members), piece_size(table.units)):
            chosen = np.array(members[piece])
            entries = np.concatenate([order[edges[at] : edges[at + 1]] for at in chosen])
            y, n = tally(table, rows, entries, chosen.searchsorted(cell[entries]), seen)
            groups.append(Group(table, nodes, chosen, y, n, seen))
    if errors and not groups:
        raise errors[0]
    flags = {Flag("unusable stimuli", str(error), True): unusable for error in errors[:1]}
    return Grouped(model, groups, trials, flags | {TOO_FEW: ~active & (trials.ravel() > 0)})


def tally(
    table: TableLikelihood, rows: Trials, entries: Array, cell: Array, seen: Array
) -> tuple[Array, Array]:
    stimulus, count = seen.searchsorted(rows[STIMULUS][entries]), rows[COUNT][entries]
    y, trials = (np.zeros((cell[-1] + 1, size)) for size in (table.units, len(seen)))
    np.add.at(trials, (cell, stimulus), count)
    for unit, amount in table.family.credit(stimulus, rows["response"][entries]):
        np.add.at(y, (cell, unit), amount * count)
    return y, table.family.exposure(trials)
