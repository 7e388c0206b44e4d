"""Whether one model is a special case of another, and the law of their deviance if that case holds.

χ² is that law only for many trials, and for a null inside the larger model's bounds. Over many
people even a small excess in each adds up. So the law is simulated.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, generator
from cogsure.engines.likelihood.groups import Placed
from cogsure.engines.likelihood.identification import unidentified
from cogsure.engines.likelihood.search import summit

#: The data sets to simulate in all, for a model whose nodes cost up to so much.
_BUDGETS = {8: 4000, 64: 2000, np.inf: 1000}
_FEWEST, _MOST, _PIECE = 20, 2000, 500
# The log-likelihood that the larger model may fall short by, and still be said to match.
_MATCHED = 0.02
# The share of a range within which a value is on its bound; and deviances this close are tied.
_EDGE, _TIED = 2e-3, 2e-3
_SUMS = 20_000


class Embedding(NamedTuple):
    """A group's data sets under both models, and the smaller one's estimates as the larger's."""

    small: Placed
    large: Placed
    points: Array
    #: (N,): whether those predict the same; and whether χ² fails there, however many the trials.
    matched: Array
    irregular: Array


def aligned(small: Sequence[Placed], large: Sequence[Placed]) -> bool:
    """Whether both models hold the same data in the same form, and so can fit each other's."""
    return len(small) == len(large) and all(
        np.array_equal(a.group.y, b.group.y, equal_nan=True)
        for a, b in zip(small, large, strict=True)
    )


def embed(small: Placed, large: Placed) -> Embedding:
    """By the larger model's best fit to the data that the smaller one expects."""
    inner, outer = small.group.likelihood, large.group.likelihood
    space, y = outer.space, inner.expect(small.optima, small.group.n)
    peak = inner.climb(y, small.group.n, small.optima, 1e-4).loglik
    fixed = getattr(inner.model, "model", inner.model).fixed
    own = {
        name: fixed[owner]
        for name, owner in zip(space.names, large.names, strict=True)
        if owner in fixed
    }
    start = space.points(space.named(large.optima) | own | inner.space.named(small.optima))
    found = outer.climb(y, large.group.n, start, 1e-5)
    if len(rows := np.flatnonzero(found.loglik < peak - _MATCHED)):
        again = summit(outer, large.group.nodes, y[rows], large.group.n[rows], large.optima[rows])
        found.put(rows, again)

    def edges(points: Array, one: Placed) -> Array:
        own = one.group.likelihood.space
        return (np.minimum(points - own.lower, own.upper - points) < _EDGE * own.width).sum(1)

    def flat(points: Array, one: Placed) -> Array:
        return unidentified(one.group.likelihood.information(points, one.group.n)).sum(1)

    irregular = edges(found.points, large) > edges(small.optima, small)
    irregular |= flat(found.points, large) > flat(small.optima, small)
    return Embedding(small, large, found.points, found.loglik >= peak - _MATCHED, irregular)


def usual_replicates(embeddings: Sequence[Embedding]) -> int:
    cost = max(one.large.group.likelihood.node_cost for one in embeddings)
    budget = next(size for most, size in _BUDGETS.items() if cost <= most)
    return int(np.clip(budget // sum(len(one.points) for one in embeddings), _FEWEST, _MOST))


@parallel.one_blas_thread()
def null_deviances(
    embeddings: Sequence[Embedding], replicates: int, rng: Seed, workers: int
) -> Array:
    """(data sets, replicates), from both models' fits to trials of the smaller one's estimates."""

    def height(one: Placed, y: Array, rows: Array, near: Array) -> Array:
        likelihood = one.group.likelihood
        n = likelihood.as_read(y, one.group.n[rows])
        return summit(likelihood, one.group.nodes, y, n, near).loglik

    def work(job: tuple[tuple[Embedding, slice], np.random.Generator]) -> Array:
        ((small, large, points, *_), span), rng = job
        rows = np.arange(span.start, span.stop) // replicates
        inner, truth, n = small.group.likelihood, small.optima[rows], small.group.n[rows]
        y = inner.sample(rng, inner.predict(truth), n)
        return 2 * (height(large, y, rows, points[rows]) - height(small, y, rows, truth))

    jobs = [
        (one, span)
        for one in embeddings
        for span in parallel.spans(len(one.points) * replicates, _PIECE)
    ]
    found = parallel.distribute(
        work, list(zip(jobs, generator(rng, 0).spawn(len(jobs)), strict=True)), workers
    )
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.concatenate(found), posinf=1e12).clip(0).reshape(-1, replicates)


def own_pvalues(deviance: Array, df: Array, draws: Array) -> Array:
    """Of each unit, from the (units, replicates) draws of all those that have its df."""
    found = np.full(len(deviance), np.nan)
    for own in (df == one for one in np.unique(df)):
        pooled = np.sort(draws[own], axis=None)
        beyond = len(pooled) - pooled.searchsorted(deviance[own] - _TIED)
        found[own] = (beyond + 1) / (len(pooled) + 1)
    return found


def summed_pvalue(deviance: float, draws: Array, rng: Seed) -> tuple[float, float]:
    """With the least that so many draws could give. Units are independent, so any draw of one goes
    with any of another."""
    (units, replicates), random = draws.shape, generator(rng, 0)
    sums = draws[0]
    if units > 1:
        sums = sum(own[random.integers(replicates, size=_SUMS)] for own in draws)
        # So few draws a unit understate its spread, and leave the mean of the sum uncertain.
        mean = draws.mean(1).sum()
        sums = np.maximum(sums, mean + (sums - mean) * np.sqrt((replicates + 1) / (replicates - 1)))
    return (np.sum(sums >= deviance - _TIED) + 1) / (len(sums) + 1), 1 / (len(sums) + 1)
