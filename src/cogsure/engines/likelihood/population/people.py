"""People's likelihoods as functions of their latent coefficients.

A person has Q coefficients. On its scale, each parameter of each of their data sets is a weighted
sum of those. Past a bound of the model, a parameter acts as if it were on the bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.scales import Scale
from cogsure.engines.likelihood.groups import Group
from cogsure.engines.likelihood.identification import identify, unidentified
from cogsure.engines.space import Space

# The numbers of y in one call of a likelihood, and in a piece of work of about 0.1 s or less.
_HELD, _PIECE = 250_000, 3_000_000


def linked_slopes(space: Space, scales: Sequence[Scale], points: Array) -> Array:
    """Of (N, P) points in their values on these scales; 0 on a bound."""
    values = zip(scales, space.natural(points).T, strict=True)
    slopes = np.transpose([scale.slope(own) for scale, own in values])
    return slopes / space.slope(points) * ((points > space.lower) & (points < space.upper))


@dataclass(frozen=True)
class Sets:
    """A group's N data sets, whose likelihood has P parameters."""

    group: Group
    #: (N, P): each one's own best fit, as a point.
    optima: Array
    scales: Sequence[Scale]
    #: (N,), and the (N, P, Q) weights of that person's coefficients.
    person: Array
    loading: Array

    def points(self, linked: Array) -> Array:
        """From (..., P) values on their scales."""
        space = self.group.likelihood.space
        values = (scale.back(linked[..., at]) for at, scale in enumerate(self.scales))
        return space.points(dict(zip(space.names, values, strict=True)))

    @property
    def cost(self) -> int:
        """Of evaluating one data set once."""
        return int(self.group.y[0].size * self.group.likelihood.model.effort)

    def runs(self, nodes: int) -> list[slice]:
        """Pieces of work, if each data set is evaluated at so many nodes."""
        return parallel.even(len(self.person), max(_PIECE // (nodes * self.cost), 1))

    def of_people(self, run: slice) -> "Sets | None":
        """Those of a run of people, who are counted from its start."""
        rows, whole = (run.start <= self.person) & (self.person < run.stop), self.group
        if not rows.any():
            return None
        group = Group(
            whole.likelihood, whole.nodes, whole.cells[rows], whole.y[rows], whole.n[rows]
        )
        person = self.person[rows] - run.start
        return Sets(group, self.optima[rows], self.scales, person, self.loading[rows])

    def slopes(self, points: Array) -> Array:
        return linked_slopes(self.group.likelihood.space, self.scales, points)

    @cached_property
    def linked(self) -> Array:
        """The (N, P) `optima` on their scales, where none is infinite."""
        likelihood = self.group.likelihood
        values = likelihood.space.natural(self.optima).T
        each = zip(self.scales, likelihood.model.parameters, values, strict=True)
        return np.transpose([scale.within(q, own) for scale, q, own in each])

    @cached_property
    def informed(self) -> Array:
        """(N, P): which parameters the designs determine."""
        likelihood, n = self.group.likelihood, self.group.n
        curvature = likelihood.evaluate(self.optima, self.group.y, n)[2]
        return ~identify(likelihood, self.optima, n, unidentified(curvature)).lost


@dataclass(frozen=True)
class People:
    sets: Sequence[Sets]
    count: int
    workers: int = 1

    @property
    def rough(self) -> bool:
        return any(own.group.likelihood.rough for own in self.sets[:1])

    @cached_property
    def observed(self) -> Array:
        """(people, Q, Q), with the range of the coefficients that each person's data bear on."""
        return self._total([own.loading.mT @ own.loading for own in self.sets])

    @cached_property
    def seen(self) -> Array:
        """Which people have any data set."""
        return np.asarray(self.observed.any((1, 2)))

    @property
    def reach(self) -> Array:
        """(people, Q, Q): the projection onto the range of `observed`."""
        _, observed, inverse = self._scaled
        return inverse @ observed

    @cached_property
    def _scaled(self) -> tuple[Array, Array, Array]:
        """Each coefficient's typical size; `observed` in those units; and its pseudo-inverse."""
        size = np.sqrt(self.observed.mean(0).diagonal()).clip(1e-150)
        observed = self.observed / np.outer(size, size)
        return size, observed, np.linalg.pinv(observed, 1e-10, hermitian=True)

    def own(self, around: Array) -> Array:
        """The (people, Q) coefficients nearest to `around` that give each their own best fit."""
        gaps = [
            np.vecmat(own.linked - np.matvec(own.loading, around[own.person]), own.loading)
            for own in self.sets
        ]
        size, _, inverse = self._scaled
        return around + np.matvec(inverse, self._total(gaps) / size) / size

    def parts(self, times: int) -> list[tuple[slice, "People"]]:
        """Runs of people that are pieces of work, if each is evaluated so many times."""
        cost = times * sum(own.cost * len(own.person) for own in self.sets)
        parts = []
        for run in parallel.even(self.count, max(self.count * _PIECE // cost, 1)):
            sets = [part for own in self.sets if (part := own.of_people(run))]
            parts.append((run, People(sets, run.stop - run.start)))
        return parts

    def evaluate(self, at: Array, who: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood, score and curvature of these people, at a row of `at` each."""
        place = np.full(self.count, -1)
        place[who] = np.arange(len(who))
        totals = np.zeros(len(at)), np.zeros(at.shape), np.zeros((*at.shape, at.shape[1]))
        for own in self.sets:
            if not len(rows := np.flatnonzero(place[own.person] >= 0)):
                continue
            group, to, loading = own.group, place[own.person[rows]], own.loading[rows]
            points = own.points(np.matvec(loading, at[to]))
            loglik, score, curvature = group.likelihood.evaluate(
                points, group.y[rows], group.n[rows]
            )
            chain = own.slopes(points)[..., None] * loading
            parts = loglik, np.vecmat(score, chain), chain.mT @ curvature @ chain
            for total, part in zip(totals, parts, strict=True):
                np.add.at(total, to, part)
        return totals

    def around(self, centre: Array, root: Array, nodes: Array) -> tuple[Array, Array]:
        """At each person's `centre` plus their `root` times each of (K, Q) `nodes`: the (people, K)
        log-likelihoods, and their (people, K, Q) slopes in the nodes."""

        def work(piece: tuple[Sets, slice]) -> tuple[Array, Array]:
            own, run = piece
            y, n, loading = own.group.y[run], own.group.n[run], own.loading[run]
            spread = loading @ root[person := own.person[run]]
            linked = np.matvec(loading, centre[person])[:, None] + nodes @ spread.mT
            points = own.points(linked).reshape(-1, linked.shape[2])
            loglik, score = np.empty(len(points)), np.empty(points.shape)
            for span in parallel.spans(len(points), max(_HELD // y[0].size, 1)):
                rows = np.arange(span.start, span.stop) // len(nodes)
                found = own.group.likelihood.gradient(points[span], y[rows], n[rows])
                loglik[span], score[span] = found
            score *= own.slopes(points)
            return loglik.reshape(linked.shape[:2]), score.reshape(linked.shape) @ spread

        pieces = [(own, run) for own in self.sets for run in own.runs(len(nodes))]
        loglik, score = np.zeros((self.count, len(nodes))), np.zeros((self.count, *nodes.shape))
        for (own, run), found in zip(pieces, parallel.run(work, pieces, self.workers), strict=True):
            np.add.at(loglik, own.person[run], found[0])
            np.add.at(score, own.person[run], found[1])
        return loglik.clip(-1e100), score

    def _total(self, parts: Sequence[Array]) -> Array:
        total = np.zeros((self.count, *parts[0].shape[1:]))
        for own, part in zip(self.sets, parts, strict=True):
            np.add.at(total, own.person, part)
        return total
