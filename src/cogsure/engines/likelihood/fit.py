"""Fitting a likelihood model to many cells."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np
from scipy.special import ndtri

from cogsure.core import parallel
from cogsure.core.arrays import Array, Values, generator
from cogsure.core.errors import require_choice
from cogsure.distribution import Distribution, Flag
from cogsure.distribution.joined import Joined
from cogsure.engines import lattice
from cogsure.engines.estimates import Estimates, Settings, read_resamples
from cogsure.engines.likelihood.groups import Group, Grouped
from cogsure.engines.likelihood.mle import Maxima, maximize
from cogsure.engines.likelihood.refit import fit_near
from cogsure.engines.likelihood.root_law import SCORES

METHODS = ("calibrated", "resampling")

# Refits a cell for a bias and a variance.
_MOMENT_DRAWS = 100

NO_TRIALS = Flag("no responses", "There is nothing to fit.", True)
_RESAMPLING = Flag(
    "resampling interval",
    "It shows how estimates would vary if this one were true, and may not cover the truth.",
)


@parallel.one_blas_thread()
def fit_groups(grouped: Grouped, settings: Settings) -> Estimates:
    require_choice("method", settings.method, METHODS)
    model, groups, shape = grouped.model, grouped.groups, grouped.trials.shape
    trials, size, draws = grouped.trials.ravel(), prod(shape), read_resamples(settings.n_resamples)
    flags = {NO_TRIALS: trials == 0, **grouped.flags}
    blocks = grouped.blocks if settings.method == "calibrated" else None
    fits = parallel.distribute(
        lambda group: maximize(
            group.likelihood,
            group.nodes,
            group.y,
            group.n,
            settings.confidence_level,
            None if blocks is None else blocks[group.cells],
        ),
        groups,
        settings.workers,
    )

    estimates = np.full((size, len(model.free)), np.nan)
    statistics = {name: np.full(size, np.nan) for name in ("loglik", "aic", "bic", "g2", "df", "p")}
    home, rank = np.full((size, 2), -1), np.zeros(size)
    for index, (group, found) in enumerate(zip(groups, fits, strict=True)):
        estimates[group.cells] = group.likelihood.space.natural(found.points)
        home[group.cells] = np.column_stack(np.broadcast_arrays(index, np.arange(len(group.cells))))
        rank[group.cells] = found.rank
        for name, values in found.statistics.items():
            statistics.setdefault(name, np.full(size, np.nan))[group.cells] = values
        for flag, mask in found.flags.items():
            flags.setdefault(flag, np.zeros(size, bool))[group.cells] = mask
    statistics["aic"] = 2 * rank - 2 * statistics["loglik"]
    statistics["bic"] = rank * np.log(trials.clip(1)) - 2 * statistics["loglik"]
    flags[_RESAMPLING] = np.full(size, settings.method == "resampling")

    source = _draws(groups, fits, home, lattice.normal(len(model.free), draws, settings.rng))
    distribution = Distribution(
        model.parameters,
        {name: values.reshape(shape) for name, values in zip(model.free, estimates.T, strict=True)},
        source,
        draws,
        settings.method,
        shape,
        check=lambda: {flag: mask.reshape(shape) for flag, mask in flags.items()},
        workers=settings.workers,
        conventions=model.description,
    )
    sampling = partial(_resample, distribution, groups, settings)
    if settings.method == "resampling":
        distribution = sampling(distribution.estimate, draws)
    return Estimates(
        distribution,
        trials.reshape(shape),
        sampling if settings.method == "calibrated" else None,
        {name: values.reshape(shape) for name, values in statistics.items()},
    )


def _draws(groups: Sequence[Group], fits: Sequence[Maxima], home: Array, normal: Array) -> Joined:
    """Each margin is stratified, so that its quantiles are the profile's own. `home` has each
    cell's group, or -1, and its row there."""
    count, draws = normal.shape
    even = ndtri((np.arange(draws) + 0.5) / draws)
    # Not the groups themselves, whose trials would then be sent to every worker.
    spaces = [group.likelihood.space for group in groups]

    def by_cell(own: Callable[[int, int], Array], cells: slice) -> Array:
        out = np.empty((count, len(home[cells]), draws))
        for at, (index, row) in enumerate(home[cells].tolist()):
            out[:, at] = own(index, row) if index >= 0 else np.nan
        return out

    def margins(index: int, row: int) -> Array:
        roots = [np.interp(even, SCORES, law) for law in fits[index].root_law[row]]
        return spaces[index].natural(fits[index].profiles.points(row, roots)).T

    def copula(index: int, row: int) -> Array:
        return np.asarray(fits[index].profiles.copula[row] @ normal)

    return Joined(partial(by_cell, margins), partial(by_cell, copula))


@parallel.one_blas_thread()
def _resample(
    like: Distribution,
    groups: Sequence[Group],
    settings: Settings,
    at: Mapping[str, Values],
    draws: int = _MOMENT_DRAWS,
) -> Distribution:
    """Each cell's estimates over `draws` repeats of its own experiment, if `at` is true."""
    flat = {name: np.broadcast_to(at[name], like.shape).ravel() for name in like.names}

    def work(job: tuple[tuple[Group, slice], np.random.Generator]) -> Array:
        (group, piece), rng = job
        likelihood, cells = group.likelihood, group.cells[piece]
        truth = likelihood.space.points({name: values[cells] for name, values in flat.items()})
        n = group.n[piece].repeat(draws, 0)
        y = likelihood.sample(rng, likelihood.predict(truth).repeat(draws, 0), n)
        found = fit_near(likelihood, y, n, truth.repeat(draws, 0), group.nodes)
        return likelihood.space.natural(found.points).T.reshape(len(flat), len(cells), draws)

    jobs = [
        (group, piece)
        for group in groups
        for piece in parallel.spans(len(group.cells), max(1, 1250 // draws))
    ]
    streams = generator(settings.rng, 0).spawn(len(jobs))
    done = parallel.distribute(work, list(zip(jobs, streams, strict=True)), settings.workers)
    out = np.full((len(flat), prod(like.shape), draws), np.nan)
    for (group, piece), estimates in zip(jobs, done, strict=True):
        out[:, group.cells[piece]] = estimates
    return replace(like, source=lambda cells: out[:, cells], n_draws=draws)
