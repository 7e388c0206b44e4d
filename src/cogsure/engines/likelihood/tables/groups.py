"""Cells of responses to stimuli, as data sets of a `TableLikelihood`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.core.columns import COUNT, ITEM, STIMULUS, Stimuli
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Flag
from cogsure.engines.likelihood.groups import Group, Grouped, pieces
from cogsure.engines.likelihood.mle import search_nodes
from cogsure.engines.likelihood.scatter import between_blocks
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.likelihood.tables.noise import TOO_FEW
from cogsure.models.base.table import TableModel


class Answered(NamedTuple):
    """Responses to a table's stimuli, in the order of the rows of y and n that they add to."""

    #: How many the table has.
    stimuli: int
    row: Array
    stimulus: Array
    response: Array
    times: Array
    item: Array

    @classmethod
    def of(cls, rows: Trials, entries: Array, row: Array, seen: Array) -> "Answered":
        """Of these `entries`. `seen` are the table's stimuli among the study's."""
        item = rows[ITEM][entries] if ITEM in rows.columns else row
        stimulus = seen.searchsorted(rows[STIMULUS][entries])
        return cls(len(seen), row, stimulus, rows["response"][entries], rows[COUNT][entries], item)

    @classmethod
    def stacked(cls, parts: Sequence["Answered"]) -> "Answered":
        """Those of several data sets that each have as many rows."""
        rows = (part.row + at * (part.row[-1] + 1) for at, part in enumerate(parts))
        rest = (np.concatenate([part[at] for part in parts]) for at in range(2, 6))
        return cls(parts[0].stimuli, np.concatenate(list(rows)), *rest)

    def within(self, start: int, stop: int) -> "Answered":
        """Those of these rows, which are then counted from 0."""
        own = slice(*self.row.searchsorted([start, stop]))
        return Answered(self.stimuli, self.row[own] - start, *(part[own] for part in self[2:]))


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
    # Not np.unique, whose hash table is many times slower on whole numbers that seldom repeat.
    pairs = np.sort(cell[order] * count + rows[STIMULUS][order])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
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
        for piece in pieces(len(members), table.units):
            chosen = np.array(members[piece])
            entries = np.concatenate([order[edges[at] : edges[at + 1]] for at in chosen])
            answers = Answered.of(rows, entries, chosen.searchsorted(cell[entries]), seen)
            items = [answers] if ITEM in rows.columns else None
            groups.append(Group(table, nodes, chosen, *tally(table, answers), seen, items))
    if errors and not groups:
        raise errors[0]
    flags = {Flag("unusable stimuli", str(error), True): unusable for error in errors[:1]}
    flags[TOO_FEW] = ~active & (trials.ravel() > 0)
    return Grouped(
        model, groups, trials, flags, between_blocks(rows) if model.overdispersed else None
    )


def recounted(group: Group, rows: Trials) -> Group:
    """The same cells and stimuli, with other counts of the same responses."""
    stops = rows.counts.cumsum()
    entries = np.concatenate(
        [np.arange(stops[at] - rows.counts[at], stops[at]) for at in group.cells]
    )
    row = np.arange(len(group.cells)).repeat(rows.counts[group.cells])
    used = (rows[STIMULUS][entries] >= 0) & ~np.isnan(rows["response"][entries])
    answers = Answered.of(rows, entries[used], row[used], group.seen)
    y, n = tally(cast(TableLikelihood, group.likelihood), answers)
    return replace(group, y=y, n=n)


def credited(
    table: TableLikelihood, row: Array, stimulus: Array, response: Array, times: Values = 1.0
) -> Array:
    """The y of responses that run by row."""
    size, y = table.units, np.zeros((row[-1] + 1) * table.units)
    for unit, amount in table.family.credit(stimulus, response):
        y += np.bincount(
            row * size + np.arange(size)[unit], np.ones(len(row)) * amount * times, len(y)
        )
    return y.reshape(-1, size)


def tally(table: TableLikelihood, answers: Answered) -> tuple[Array, Array]:
    size, row, stimulus, response, times, _ = answers
    trials = np.bincount(row * size + stimulus, times, (row[-1] + 1) * size).reshape(-1, size)
    return credited(table, row, stimulus, response, times), table.family.exposure(trials)
