"""Fitting a likelihood model to many cells, each with its own stimuli."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np
from scipy.special import ndtri

from cogsure.core import parallel
from cogsure.core.arrays import Array, Values, generator
from cogsure.core.errors import InputError, require_choice
from cogsure.distribution import Distribution, Flag
from cogsure.engines import lattice
from cogsure.engines.experiment import Fitted, Settings
from cogsure.engines.ez.bootstrap import read_resamples
from cogsure.engines.likelihood.linearized import measure
from cogsure.engines.likelihood.mle import Maxima, maximize, search_nodes
from cogsure.engines.likelihood.refit import fit_near
from cogsure.engines.likelihood.root_law import SCORES
from cogsure.engines.likelihood.search import Nodes
from cogsure.engines.likelihood.surface import Surface
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.models.base.observations import Observations

METHODS = ("calibrated", "resampling")

# Cells × units in a piece of work, and refits a cell for a bias and a variance.
_PIECE_VALUES, _PIECE_CELLS, _MOMENT_DRAWS = 20_000, 250, 100

_NO_TRIALS = Flag("no responses", "There is nothing to fit.", True)
_RESAMPLING = Flag(
    "resampling interval",
    "It shows how estimates would vary if this one were true, and may not cover the truth.",
)


@dataclass(frozen=True)
class Batch:
    """Cells that saw the same stimuli, with their (cells, units) totals and trials."""

    surface: Surface
    nodes: Nodes
    cells: Array
    y: Array
    n: Array


@parallel.one_blas_thread()
def fit_observations(
    model: LikelihoodModel,
    data: Observations,
    shape: tuple[int, ...],
    settings: Settings,
    surface: Surface | None = None,
) -> Fitted:
    """`surface` is the model on all of the data's stimuli, if the caller has it."""
    require_choice("method", settings.method, METHODS)
    size, draws = prod(shape), read_resamples(settings.n_resamples)
    answered = ~np.isnan(data.response)
    trials = np.bincount(data.cell[answered], data.count[answered], size)
    flags = {_NO_TRIALS: trials == 0}
    batches = _batches(model, data, trials > 0, surface, flags)
    fits = parallel.run(
        lambda batch: maximize(
            batch.surface, batch.nodes, batch.y, batch.n, settings.confidence_level
        ),
        batches,
        settings.workers,
    )

    estimates = np.full((size, len(model.free)), np.nan)
    statistics = {name: np.full(size, np.nan) for name in ("loglik", "aic", "bic", "g2", "df", "p")}
    home = np.full((size, 2), -1)
    for index, (batch, found) in enumerate(zip(batches, fits, strict=True)):
        estimates[batch.cells] = batch.surface.space.natural(found.points)
        home[batch.cells] = np.column_stack(np.broadcast_arrays(index, np.arange(len(batch.cells))))
        for name, values in found.statistics.items():
            statistics[name][batch.cells] = values
        for flag, mask in found.flags.items():
            flags.setdefault(flag, np.zeros(size, bool))[batch.cells] = mask
    statistics["aic"] = 2 * len(model.free) - 2 * statistics["loglik"]
    statistics["bic"] = len(model.free) * np.log(trials.clip(1)) - 2 * statistics["loglik"]
    flags[_RESAMPLING] = np.full(size, settings.method == "resampling")

    normal = lattice.normal(len(model.free), draws, settings.rng)

    def source(cells: slice) -> Array:
        out = np.full((cells.stop - cells.start, draws, len(model.free)), np.nan)
        for row, (index, cell) in enumerate(home[cells]):
            if index >= 0:
                out[row] = batches[index].surface.space.natural(_draw(fits[index], cell, normal))
        return out.transpose(2, 0, 1)

    distribution = Distribution(
        model.parameters,
        {name: values.reshape(shape) for name, values in zip(model.free, estimates.T, strict=True)},
        source,
        draws,
        settings.method,
        shape,
        check=lambda: {flag: mask.reshape(shape) for flag, mask in flags.items()},
        workers=1,
        conventions=model.description,
    )
    sampling = partial(_resample, distribution, batches, settings)
    if settings.method == "resampling":
        distribution = sampling(distribution.estimate, draws)
    return Fitted(
        distribution,
        trials.reshape(shape),
        sampling if settings.method == "calibrated" else None,
        {name: values.reshape(shape) for name, values in statistics.items()},
        partial(measure, batches, estimates) if settings.method == "calibrated" else None,
    )


def _draw(fit: Maxima, cell: int, normal: Array) -> Array:
    """(draws, P) points, each margin stratified so that its quantiles are the profile's own."""
    scores = np.empty(normal.shape)
    even = ndtri((np.arange(normal.shape[1]) + 0.5) / normal.shape[1])
    np.put_along_axis(scores, (fit.profiles.copula[cell] @ normal).argsort(), even, axis=1)
    roots = [
        np.interp(row, SCORES, law) for row, law in zip(scores, fit.root_law[cell], strict=True)
    ]
    return fit.profiles.points(cell, np.array(roots))


def _batches(
    model: LikelihoodModel,
    data: Observations,
    active: Array,
    whole: Surface | None,
    flags: dict[Flag, Array],
) -> list[Batch]:
    """Group the active cells by their stimuli. A model can depend on the whole set, as the GCM
    does on its exemplars, so cells cannot simply share the union."""
    count = int(data.stimulus.max()) + 1
    shown = (data.stimulus >= 0) & active[data.cell]
    # Sorted by response too, so that sums do not depend on the order of the rows.
    rows = np.flatnonzero(shown)[np.lexsort((data.response[shown], data.cell[shown]))]
    pairs = np.unique(data.cell[rows].astype(np.int64) * count + data.stimulus[rows])
    cells = np.flatnonzero(active)
    groups: dict[bytes, list[int]] = {}
    for cell, seen in zip(
        cells, np.split(pairs % count, (pairs // count).searchsorted(cells[1:])), strict=False
    ):
        groups.setdefault(seen.tobytes(), []).append(int(cell))
    edges = data.cell[rows].searchsorted(np.arange(len(active) + 1))

    batches, errors = [], []
    for key, members in groups.items():
        seen = np.frombuffer(key, np.int64)
        try:
            own = {name: values[seen] for name, values in data.stimuli.items()}
            surface = whole if whole and len(seen) == count else Surface(model, own)
            nodes = search_nodes(surface)
        except InputError as error:
            errors.append(error)
            flag = Flag("unusable stimuli", str(errors[0]), True)
            flags.setdefault(flag, np.zeros(len(active), bool))[members] = True
            continue
        for piece in parallel.spans(
            len(members), int(np.clip(_PIECE_VALUES // surface.units, 1, _PIECE_CELLS))
        ):
            chosen = np.array(members[piece])
            entries = np.concatenate([rows[edges[cell] : edges[cell + 1]] for cell in chosen])
            batches.append(
                Batch(surface, nodes, chosen, *_tally(surface, data, entries, chosen, seen))
            )
    if errors and not batches:
        raise errors[0]
    return batches


def _tally(
    surface: Surface, data: Observations, entries: Array, cells: Array, seen: Array
) -> tuple[Array, Array]:
    entries = entries[~np.isnan(data.response[entries])]
    row, stimulus = (
        cells.searchsorted(data.cell[entries]),
        seen.searchsorted(data.stimulus[entries]),
    )
    y, trials = np.zeros((len(cells), surface.units)), np.zeros((len(cells), len(seen)))
    np.add.at(trials, (row, stimulus), data.count[entries])
    for unit, amount in surface.family.credit(stimulus, data.response[entries]):
        np.add.at(y, (row, unit), amount * data.count[entries])
    return y, surface.family.exposure(trials)


@parallel.one_blas_thread()
def _resample(
    like: Distribution,
    batches: Sequence[Batch],
    settings: Settings,
    at: Mapping[str, Values],
    draws: int = _MOMENT_DRAWS,
) -> Distribution:
    """Each cell's estimates over `draws` repeats of its own experiment, if `at` is true."""
    flat = {name: np.broadcast_to(at[name], like.shape).ravel() for name in like.names}
    out = np.full((len(flat), prod(like.shape), draws), np.nan)

    def work(job: tuple[tuple[Batch, slice], np.random.Generator]) -> None:
        (batch, piece), rng = job
        surface, cells = batch.surface, batch.cells[piece]
        truth = surface.space.points({name: values[cells] for name, values in flat.items()})
        n = batch.n[piece].repeat(draws, 0)
        y = surface.family.sample(rng, surface.eta(truth).repeat(draws, 0), n)
        found = fit_near(surface, y, n, truth.repeat(draws, 0), batch.nodes)
        out[:, cells] = surface.space.natural(found.points).T.reshape(len(flat), len(cells), draws)

    jobs = [
        (batch, piece)
        for batch in batches
        for piece in parallel.spans(len(batch.cells), max(1, 1250 // draws))
    ]
    streams = generator(settings.rng, 0).spawn(len(jobs))
    parallel.run(work, list(zip(jobs, streams, strict=True)), settings.workers)
    return replace(like, source=lambda cells: out[:, cells], n_draws=draws)
