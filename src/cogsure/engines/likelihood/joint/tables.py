"""A table model under a `ParameterMap`: the sum of its likelihoods at each row's parameters."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.columns import COUNT, ITEM, ROW, STIMULUS
from cogsure.core.order import Pairs
from cogsure.core.trials import Trials
from cogsure.distribution import Flags
from cogsure.engines.likelihood.groups import Group, Grouped, pieces
from cogsure.engines.likelihood.likelihood import Likelihood, Nodes, defined, each
from cogsure.engines.likelihood.root_law import gaussian_roots
from cogsure.engines.likelihood.search import REGIONS, spread_nodes
from cogsure.engines.likelihood.tables.groups import Answered, tally
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood, deviance
from cogsure.models.base.parameters import ParameterMap

# A table predicts all its stimuli at each row's parameters, so many rows are split into runs of
# this many, each with a table of its own stimuli alone.
_RUN = 16


class Block(NamedTuple):
    table: TableLikelihood
    #: Its rows among the person's, and their numbers in y and n.
    rows: slice
    units: slice


class MappedLikelihood(Likelihood):
    """y is each block's (rows, units), flat and end to end. n is the same, and then the weights."""

    node_cost = 8

    def __init__(self, mapped: ParameterMap, blocks: Sequence[Block]) -> None:
        super().__init__(mapped)
        self.map, self.blocks, self._own = mapped, blocks, blocks[0].table.space
        self.discrete = blocks[0].table.discrete
        self._rows, self._size = blocks[-1].rows.stop, blocks[-1].units.stop

    def evaluate(self, points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
        inner, jacobian = self._inner(points, n)
        parts = (block.table.evaluate(*self._split(block, inner, y, n)) for block in self.blocks)
        loglik, score, curvature = (self._joined(own, len(y)) for own in zip(*parts, strict=True))
        with np.errstate(all="ignore"):
            return defined(
                loglik.sum(1),
                np.vecmat(score, jacobian).sum(1),
                (jacobian.mT @ curvature @ jacobian).sum(1),
            )

    def floored(self, points: Array, y: Array, n: Array, floor: Array) -> Array:
        inner, total = self._inner(points, n)[0], np.zeros(len(y))
        for block in self.blocks:
            own = floor.repeat(block.rows.stop - block.rows.start, 0)
            at, own_y, own_n = self._split(block, inner, y, n)
            total += block.table.floored(at, own_y, own_n, own).reshape(len(y), -1).sum(1)
        return total

    def scores(self, points: Array, y: Array, n: Array) -> Array:
        (inner, jacobian), parts = self._inner(points, n), []
        for block in self.blocks:
            own = block.table.scores(*self._split(block, inner, y, n))
            by_row = jacobian[:, block.rows].mT @ own.reshape(len(y), -1, *own.shape[1:])
            parts.append(by_row.swapaxes(1, 2).reshape(*points.shape, -1))
        return np.concatenate(parts, 2)

    def nodes(self, points: Array) -> Nodes:
        def loglik(y: Array, n: Array) -> Array:
            n = each(n, len(y))
            found = (
                self.evaluate(points, *(each(one[None], len(points)) for one in pair))[0]
                for pair in zip(y, n, strict=True)
            )
            return np.nan_to_num(np.array(list(found)), neginf=-1e100)

        return Nodes(points, loglik)

    def starts(self, y: Array, n: Array) -> Array:
        """The best places at which each parameter is the same in every row."""
        first = self._fullest
        totals = [[self._total(block, own) for own in (y, n)] for block in self.blocks]
        alike = first.model.tails or all(block.table is first for block in self.blocks)
        if not alike or (best := first.starts(self._pooled(y), self._pooled(n))) is None:
            nodes = spread_nodes(first, 512).points
            pairs = zip(self.blocks, totals, strict=True)
            table = np.sum([block.table.nodes(nodes).loglik(*own) for block, own in pairs], 0)
            best = Nodes(nodes, lambda y, n: table).best(y, n, REGIONS)[0]
        return self._everywhere(best)

    def stranded(self, points: Array, n: Array) -> Array:
        if not (table := self._fullest).model.tails:
            return super().stranded(points, n)
        inner = self._inner(points, n)[0]
        found = table.stranded(inner.reshape(-1, inner.shape[2]), n)
        return np.asarray(found.reshape(len(n), -1).any(1))

    def restarts(self, y: Array, held: Array) -> Array:
        given = [np.fmax.reduce(held[:, place], 1) for place in self.map.places.values()]
        return self._everywhere(self._fullest.restarts(self._pooled(y), np.transpose(given)))

    @property
    def _fullest(self) -> TableLikelihood:
        return max((block.table for block in self.blocks), key=lambda table: table.units)

    def _pooled(self, data: Array) -> Array:
        """The sum over the rows that have the `_fullest` table."""
        table = self._fullest
        return np.sum([self._total(one, data) for one in self.blocks if one.table is table], 0)

    @staticmethod
    def _total(block: Block, data: Array) -> Array:
        return data[:, block.units].reshape(len(data), -1, block.table.units).sum(1)

    def _everywhere(self, points: Array) -> Array:
        """The coefficients that give every row these points of the table's own space."""
        named = self._own.named(points)
        return self.space.points({name: named[self.map.owner(name)] for name in self.space.names})

    def predict(self, points: Array) -> Array:
        return points

    def sample(self, rng: np.random.Generator, predicted: Array, n: Array) -> Array:
        return self._answers(
            each(predicted, len(n)),
            n,
            lambda table, at, own: table.sample(rng, np.nan_to_num(table.predict(at)), own),
        )

    def expect(self, points: Array, n: Array) -> Array:
        return self._answers(points, each(n, len(points)), TableLikelihood.expect)

    def goodness(
        self, points: Array, y: Array, n: Array, loglik: Array, rank: Array
    ) -> tuple[dict[str, Array], Flags]:
        family = self.blocks[0].table.family
        if family.continuous:
            return {}, {}
        inner = self._inner(points, n)[0]
        parts = (b.table.family.saturated(*self._split(b, inner, y, n)[1:]) for b in self.blocks)
        perfect, cells = (self._joined(own, len(y)).sum(1) for own in zip(*parts, strict=True))
        return deviance(
            perfect, loglik, cells - rank, y - self.expect(points, n), n[:, : self._size]
        )

    def exact_roots(self, n: Array) -> Array | None:
        owners = list(map(self.map.owner, self.space.names))
        if not self.blocks[0].table.family.continuous or not (noises := owners.count("noise")):
            return None
        trials = sum(
            n[:, b.units][:, b.table.units - 1 :: b.table.units].sum(1) for b in self.blocks
        )
        # Several SDs are taken to share the trials and the means evenly.
        means, shares = len(owners) / noises - 1, np.ravel(trials) / noises
        laws = np.array([gaussian_roots(own, means) for own in shares.tolist()])
        return laws[:, [int(name == "noise") for name in owners]]

    def _inner(self, points: Array, n: Array) -> tuple[Array, Array]:
        """Each row's (N, rows, P₀) point in the table's own space, and its slopes in `points`."""
        weights = n[:, self._size :].reshape(len(n), -1, self._rows)
        with np.errstate(all="ignore"):
            values, chain = self.map.values(self.space.natural(points), weights)
            inner = np.broadcast_to(self._own.points(values), (len(n), self._rows, len(values)))
        jacobian = np.zeros((*inner.shape, points.shape[1]))
        for index, (name, place) in enumerate(self.map.places.items()):
            jacobian[:, :, index, place] = chain[name].mT if name in chain else 1
        jacobian *= self.space.slope(points)[:, None, None] / self._own.slope(inner)[..., None]
        return inner, jacobian

    def _answers(self, points: Array, n: Array, answer: Callable[..., Array]) -> Array:
        inner = self._inner(points, n)[0]
        found = (answer(block.table, *self._split(block, inner, n)) for block in self.blocks)
        return np.hstack([own.reshape(len(n), -1) for own in found])

    @staticmethod
    def _split(block: Block, inner: Array, *data: Array) -> list[Array]:
        own = (part[:, block.units].reshape(-1, block.table.units) for part in data)
        return [inner[:, block.rows].reshape(-1, inner.shape[2]), *own]

    @staticmethod
    def _joined(parts: Sequence[Array], size: int) -> Array:
        return np.concatenate([own.reshape(size, -1, *own.shape[1:]) for own in parts], 1)


#: A person, their blocks, y, n and answers.
_Member: TypeAlias = tuple[int, list[Block], Array, Array, list[Answered]]


def group_mapped(
    rows: Trials, cells: Grouped, mapped: ParameterMap, unit: Array, weights: Array
) -> Grouped:
    """`cells` are the cells' own data sets, whose tables know which stimuli each was shown."""
    homes = {cell: group for group in cells.groups for cell in group.cells.tolist()}
    stops, answered = rows.counts.cumsum(), (rows[COUNT] > 0) & ~np.isnan(rows["response"])
    found: dict[tuple[Pairs, Hashable], list[_Member]] = {}
    for person in range(unit.max() + 1):
        blocks, ys, ns, used, answers = list[Block](), [], [], list[Array](), []
        for cell in (cell for cell in np.flatnonzero(unit == person).tolist() if cell in homes):
            entries = np.arange(stops[cell] - rows.counts[cell], stops[cell])
            entries = entries[answered[entries]]
            entries = entries[np.lexsort((rows["response"][entries], rows[ROW][entries]))]
            own, local = np.unique(rows[ROW][entries].astype(np.intp), return_inverse=True)
            for run in parallel.spans(len(own), _RUN):
                inside = (local >= run.start) & (local < run.stop)
                table, seen = cast(TableLikelihood, homes[cell].likelihood), homes[cell].seen
                if len(own) > _RUN:
                    shown = 1.0 * np.isin(seen, rows[STIMULUS][entries[inside]])
                    table, kept = table.pruned(shown)
                    seen = seen[shown > 0] if len(kept) < len(seen) else seen
                given = Answered.of(rows, entries[inside], local[inside] - run.start, seen)
                y, n = tally(table, given)
                answers += [given] * (ITEM in rows.columns)
                first, start = (blocks[-1].rows.stop, blocks[-1].units.stop) if blocks else (0, 0)
                blocks.append(
                    Block(table, slice(first, first + len(y)), slice(start, start + y.size))
                )
                ys.append(y.ravel())
                ns.append(n.ravel())
                used.append(own[run])
        if blocks:
            own = weights[np.concatenate(used)]
            n = np.concatenate([*ns, own.T.ravel()])
            key = mapped.pairs(own), tuple((id(block.table), block.rows.stop) for block in blocks)
            found.setdefault(key, []).append((person, blocks, np.concatenate(ys), n, answers))
    groups = []
    for (pairs, _), members in found.items():
        likelihood = MappedLikelihood(mapped.keeping(pairs), members[0][1])
        nodes = likelihood.nodes(likelihood.space.fill(np.full((REGIONS, len(mapped.free)), 0.5)))
        for span in pieces(len(members), 3 * len(members[0][2])):
            people, y, n = (np.array([one[at] for one in members[span]]) for at in (0, 2, 3))
            items = [*map(Answered.stacked, zip(*(one[4] for one in members[span]), strict=True))]
            groups.append(Group(likelihood, nodes, people, y, n, items=items))
    trials = np.bincount(
        unit[unit >= 0], (cells.trials * np.isin(np.arange(len(unit)), list(homes)))[unit >= 0]
    )
    if cells.blocks is None:
        return Grouped(mapped, groups, trials, {})
    sums = [np.bincount(unit[unit >= 0], own[unit >= 0]) for own in cells.blocks.T]
    return Grouped(mapped, groups, trials, {}, np.transpose(sums))
