"""Sampling distributions at neighbouring true values, from one pool of refitted data sets.

An estimate depends on the data alone. So a data set simulated at one point serves every other,
weighted by its likelihood there over its likelihood under the whole pool (Veach & Guibas's balance
heuristic). Nothing is approximated, and each point gets as many effective draws as it would alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, generator
from cogsure.distribution import Distribution
from cogsure.engines import sampler
from cogsure.engines.likelihood import refit
from cogsure.engines.likelihood.likelihood import Nodes
from cogsure.engines.likelihood.sampling import Refits
from cogsure.engines.likelihood.search import spread_nodes
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.likelihood.tables.sampling import TableCase
from cogsure.engines.solver import Optima

# Points further apart than this symmetric KL divergence, about 10 standard errors, share nothing.
_DIAMETER = 100.0
# The most numbers that a pool holds; a larger one is split.
_MAX_VALUES = 12_000_000


def neighbourhoods(table: TableLikelihood, trials: Array, points: Array, most: int) -> list[Array]:
    """Indices of the (K, P) points, in groups of up to `most` that predict similar data."""
    n = table.family.exposure(trials)
    groups, waiting = [], [np.arange(len(points))]
    while waiting:
        group = waiting.pop()
        diameter, halves = _halves(table, n, points[group])
        if len(group) == 1 or (len(group) <= most and diameter <= _DIAMETER):
            groups.append(group)
        else:
            waiting += [group[half] for half in halves]
    return groups


def distributions(
    table: TableLikelihood,
    n: Array,
    points: Sequence[Mapping[str, float]],
    method: str,
    n_resamples: int | None,
    rng: Seed,
    workers: int,
) -> Iterator[tuple[int, Distribution]]:
    """What "auto" or "refit" gives at these points, each with its index.

    Left out are those where the model is undefined, and those that the design does not identify:
    there an estimate depends on where its search began.
    """
    truths = np.array([table.space.points(at) for at in points])
    defined, waiting = np.flatnonzero(~np.isnan(table.predict(truths)).any(1)).tolist(), []
    cases = [TableCase(table, n[None], points[index]) for index in defined]
    by_kl: list[Distribution | None] = [None] * len(cases)
    if method == "auto":
        by_kl = parallel.run(lambda case: case.accurate_kl(n_resamples, rng)[0], cases, workers)
    for index, point, found in zip(defined, cases, by_kl, strict=True):
        if found:
            yield index, found
        elif not point.lost:
            waiting.append((index, point))
    if waiting:
        indices = [index for index, _ in waiting]
        size = n_resamples or refit.N_RESAMPLES
        pools = _pooled(table, n, truths[indices], size, generator(rng, 0), workers)
        for at, fits, weights in pools:
            result = waiting[at][1].refitted(fits, weights)
            yield (
                indices[at],
                replace(result, remarks=("Refits are shared with neighbouring points.",)),
            )


def _pooled(
    table: TableLikelihood,
    n: Array,
    truths: Array,
    size: int,
    rng: np.random.Generator,
    workers: int,
) -> Iterator[tuple[int, Refits, Array]]:
    """For each of the (K, P) truths: its index, estimates, and weights worth `size` draws."""
    if len(truths) == 1:
        optima = refit.refit(table, n[None], truths[0], size, rng, workers)
        yield 0, Refits.of(table, n[None], optima, workers), np.ones(size)
    elif pool := _simulate(table, n, truths, size, rng):
        fits = Refits.of(table, n[None], _fit(table, n, truths, pool[0], rng, workers), workers)
        for index, weights in enumerate(pool[1]):
            yield index, fits, weights
    else:
        for half in _halves(table, n, truths)[1]:
            for index, fits, weights in _pooled(table, n, truths[half], size, rng, workers):
                yield half[index], fits, weights


def _simulate(
    table: TableLikelihood, n: Array, truths: Array, size: int, rng: np.random.Generator
) -> tuple[Array, Array] | None:
    """(N, U) data sets and their (K, N) weights; None if enough of them would not fit in memory."""
    nodes, eta = table.nodes(truths), table.predict(truths)
    y, likelihood = np.empty((0, len(n))), np.empty((len(truths), 0))
    counts, more = np.zeros(len(truths), int), np.full(len(truths), -(-size // len(truths)))
    while more.any():
        counts += more
        if counts.sum() * (len(n) + len(truths)) > _MAX_VALUES:
            return None
        trials = np.broadcast_to(n, (more.sum(), len(n)))
        new = table.family.sample(rng, eta.repeat(more, 0), trials)
        y = np.vstack([y, new])
        likelihood = np.hstack([likelihood, sampler.normalized(nodes.loglik(new, trials)).T])
        scale = 1 / (counts @ likelihood)
        effective = (likelihood @ scale) ** 2 / np.einsum(
            "kn,kn,n->k", likelihood, likelihood, scale**2
        )
        # A little over, or the last few draws would take many rounds.
        more = np.ceil(counts * (1.1 * size / effective - 1) * (effective < size)).astype(int)
    likelihood *= scale
    return y, likelihood


def _fit(
    table: TableLikelihood,
    n: Array,
    truths: Array,
    y: Array,
    rng: np.random.Generator,
    workers: int,
) -> Optima:
    everywhere = spread_nodes(table, refit.GLOBAL_NODES)

    def fit(data: Array, near: Nodes) -> Optima:
        trials = np.broadcast_to(n, data.shape)
        return refit.fit_near(table, data, trials, near.best(data, trials)[0][:, 0], everywhere)

    pilot = fit(y[rng.integers(len(y), size=refit.PILOT)], table.nodes(truths))
    near = table.nodes(pilot.points)
    pieces = parallel.spans(len(y), int(np.clip(refit.PIECE_VALUES // len(n), 1, 2500)))
    found = parallel.run(lambda rows: fit(y[rows], near), pieces, workers)
    return Optima(*map(np.concatenate, zip(*found, strict=True)))


def _halves(table: TableLikelihood, n: Array, points: Array) -> tuple[float, list[Array]]:
    """The divergence between two far-apart points, and the halves that are nearer to each."""

    def divergence(centre: int) -> Array:
        def block(rows: slice) -> Array:
            both = np.vstack([points[centre], points[rows]])
            natural, mean = table.terms(both)[0], table.expect(both, n)
            return np.vecdot(natural[1:] - natural[0], mean[1:] - mean[0])

        with np.errstate(all="ignore"):
            parts = np.concatenate([block(rows) for rows in table.blocks(len(points))])
        return np.nan_to_num(parts).clip(0)

    first = divergence(int(divergence(0).argmax()))
    order = (first**0.5 - divergence(int(first.argmax())) ** 0.5).argsort(kind="stable")
    return first.max(), np.array_split(order, 2)
