"""Constraints across cells: each parameter as a design matrix times weights, draw by draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cogsure.analysis.effects.matrices import ModelMatrix, unwrap
from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Quantity
from cogsure.distribution.core import BLOCK_DRAWS
from cogsure.engines.estimates import Estimates

MAX_CELL_DRAWS = 50_000_000


@dataclass(frozen=True)
class Regression:
    #: The weights, a parameter of this distribution each, in the order of `terms`.
    effects: Distribution
    #: (parameter, term) for each weight.
    terms: tuple[tuple[str, str], ...]
    #: By parameter: the weighted sum of squared residuals, and its degrees of freedom.
    misfit: dict[str, tuple[Values, Values]]


def check_draws(cells: int, n_draws: int) -> None:
    if cells * n_draws > MAX_CELL_DRAWS:
        raise InputError(
            f"{cells:,} cells × {n_draws:,} draws is over the limit of {MAX_CELL_DRAWS:,} for one "
            "regression. Use fewer cells, or a lower n_resamples."
        )


def regress(fitted: Estimates, designs: Mapping[str, ModelMatrix], rounds: int = 1) -> Regression:
    """Regress the cells along the last axis of their shape; other axes are separate studies.

    Without `fitted.sampling` this is the paper's unweighted least squares. With it, cells are
    weighted by their precision at the *fitted* values: a cell's own standard error grows with its
    estimate, and would pull every effect toward zero. Each draw is used `rounds` times.
    """
    cells = fitted.distribution
    *studies, width = cells.shape
    check_draws(width, cells.n_draws * rounds)
    quantities = {quantity.name: quantity for quantity in cells.parameters}
    raw = {name: np.reshape(values, (-1, width)) for name, values in cells.estimate.items()}
    estimates = raw | {
        name: unwrap(design, raw[name], quantities[name]) for name, design in designs.items()
    }
    known = {name: np.isfinite(estimates[name]) for name in designs}
    mean, spread = (_flat(moment, width) for moment in cells.moments())
    if fitted.sampling is None:
        weights = {name: known[name] * 1.0 for name in designs}
        bias, variance = dict.fromkeys(designs, 0.0), spread
    else:
        weights, bias, variance = _precision(cells, designs, estimates, fitted.n, fitted.sampling)

    operators, offsets, values, misfit, terms, labels = {}, {}, [], {}, [], []
    for name, design in designs.items():
        operator, leverage = design.projector(weights[name])
        # Bias does not average out over cells. Removing the share that is pooled leaves as much as
        # one cell with all the trials would have, and leaves a lone cell's answer as it was.
        pooled = (1 - leverage) * (fitted.sampling is not None)
        centred = np.where(known[name], estimates[name] - pooled * bias[name], 0)
        effects = np.matvec(operator, centred)
        residual = centred - np.nan_to_num(effects) @ design.matrix.T
        misfit[name] = (
            np.nansum(residual**2 / variance[name].clip(1e-300), axis=1).reshape(studies),
            np.rint(((1 - leverage) * known[name]).sum(1)).reshape(studies),
        )
        # A small cell's draws lean and spread toward what its few errors cannot rule out. Pooled
        # cells rule that out together, so their draws are centred on the estimate. Their spread
        # goes only halfway to the estimate's, which understates the error where estimates saturate.
        scale = np.nan_to_num(variance[name] / spread[name].clip(1e-300), nan=1) ** (pooled / 4)
        middle = centred + (1 - pooled) * (mean[name] - raw[name])
        shift = np.where(known[name], middle - scale * mean[name], 0)
        # A whole turn in a weight changes nothing where its column holds whole numbers.
        turns = np.where(
            (design.matrix % 1 == 0).all(0), quantities[name].wrap(effects) - effects, 0
        )
        operators[name] = (operator * scale[:, None]).astype(np.float32)
        offsets[name] = (np.matvec(operator, shift) + turns).astype(np.float32)
        values += list((effects + turns).T)
        terms += [(name, term) for term in design.terms]
        labels += [
            Quantity(f"{name}: {term}", period=quantities[name].period) for term in design.terms
        ]

    def source(block: slice) -> Array:
        draws = _independent_draws(cells, block, rounds)
        return np.concatenate(
            [
                (operators[name][block] @ draws[cells.names.index(name)])
                + offsets[name][block, :, None]
                for name in designs
            ],
            axis=1,
        ).swapaxes(0, 1)

    effects_distribution = replace(
        cells,
        parameters=tuple(labels),
        estimate={
            q.name: value.reshape(studies)[()] for q, value in zip(labels, values, strict=True)
        },
        source=source,
        n_draws=cells.n_draws * rounds,
        shape=tuple(studies),
        check=dict,
        depth=max(1, width // 2),
    )
    return Regression(effects_distribution, tuple(terms), misfit)


def true_weights(
    parameters: Sequence[Quantity], designs: Mapping[str, ModelMatrix], truth: Mapping[str, Array]
) -> dict[tuple[str, str], float]:
    """The least-squares weights of known (cells,) values, by (parameter, term)."""
    weights: dict[tuple[str, str], float] = {}
    for quantity in parameters:
        if design := designs.get(quantity.name):
            values = unwrap(design, truth[quantity.name][None], quantity)[0]
            solved = np.linalg.lstsq(design.matrix, values)[0]
            weights |= {(quantity.name, term): solved[at] for at, term in enumerate(design.terms)}
    return weights


def _precision(
    cells: Distribution,
    designs: Mapping[str, ModelMatrix],
    estimates: Mapping[str, Array],
    n: Array,
    sampling: Callable[[Mapping[str, Values]], Distribution],
) -> tuple[dict[str, Values], ...]:
    """Each cell's weight, bias and variance at the fitted values."""
    width = cells.shape[-1]
    weights = {name: np.isfinite(estimates[name]) * np.reshape(n, (-1, width)) for name in designs}
    bias: dict[str, Values] = dict.fromkeys(designs, 0.0)

    def moments(at: Mapping[str, Array]) -> list[dict[str, Array]]:
        repeats = sampling({name: values.reshape(cells.shape) for name, values in at.items()})
        return [_flat(moment, width) for moment in repeats.moments()]

    for _ in range(2):
        at = dict(estimates)
        for quantity in cells.parameters:
            if (name := quantity.name) in designs:
                matrix = designs[name].matrix
                operator, leverage = designs[name].projector(weights[name])
                corrected = np.nan_to_num(estimates[name] - (1 - leverage) * bias[name])
                fitted = np.nan_to_num(np.matvec(operator, corrected)) @ matrix.T
                inside = (quantity.lower < fitted) & (fitted < quantity.upper)
                at[name] = np.where(inside & (weights[name] > 0), fitted, estimates[name])
        mean, variance = moments(at)
        bias = {q.name: np.nan_to_num(q.wrap(mean[q.name] - at[q.name])) for q in cells.parameters}
        # A parameter with no design has only each cell's own noisy estimate, which would bring the
        # cell's error back into its weight. Its typical value serves instead.
        typical = {name: _typical(values) for name, values in at.items() if name not in designs}
        steady = moments(at | typical)[1] if typical else variance
        weights = {name: _inverse(steady[name], estimates[name]) for name in designs}
    return weights, bias, variance


def _typical(values: Array) -> Array:
    """Each study's median, in every cell that has a value."""
    middle = np.isfinite(values).sum(1, keepdims=True) // 2
    return np.take_along_axis(np.sort(values), middle, axis=1) + 0 * values


def _inverse(variance: Array, estimates: Array) -> Array:
    """Weights, capped so that a cell at a bound, where estimates hardly vary, cannot take over."""
    usable = np.isfinite(variance + estimates)
    variance = np.where(usable, variance, 0)
    least = variance.max(1, keepdims=True) * 1e-6 + 1e-300
    return usable * least / np.maximum(variance, least)


def _flat(values: Mapping[str, Values], width: int) -> dict[str, Array]:
    return {name: np.reshape(value, (-1, width)) for name, value in values.items()}


def _independent_draws(cells: Distribution, studies: slice, rounds: int) -> Sequence[Array]:
    """For each parameter, (studies, cells, draws), with no dependence between a study's cells."""
    width = cells.shape[-1]
    blocks = parallel.spans(
        studies.stop * width, max(2 * BLOCK_DRAWS // cells.n_draws, 1), studies.start * width
    )
    draws = np.concatenate([cells.block(block) for block in blocks], axis=1)
    draws = draws.reshape(len(draws), -1, width, cells.n_draws)
    # A cell with no estimate has no weight, but NaN times zero is NaN.
    draws[np.isnan(draws[..., 0])] = 0
    out = np.empty((*draws.shape[:-1], cells.n_draws * rounds), draws.dtype)
    for cell, order in enumerate(_orders(width, cells.n_draws, rounds)):
        out[:, :, cell] = draws[:, :, cell].take(order, axis=-1)
    return list(out)


@lru_cache(maxsize=2)
def _orders(cells: int, n_draws: int, rounds: int) -> Array:
    """Cells share their base draws, so each must take them in an order of its own."""
    index = np.tile(np.arange(n_draws, dtype=np.int32), (cells, rounds))
    return np.random.default_rng(0).permuted(index, axis=1)
