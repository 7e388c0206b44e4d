"""The EZ bootstrap: draw the summaries from their sampling law, and invert each draw."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import TypeVar

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values, floats
from cogsure.core.errors import InputError, require_choice
from cogsure.distribution import Distribution, Flag, Flags
from cogsure.engines import lattice
from cogsure.engines.estimates import N_RESAMPLES, read_resamples
from cogsure.models.base.ez import METHODS, Named, SummaryModel

Result = TypeVar("Result", bound=Distribution)


_PUBLISHED = Flag(
    "published law",
    "These intervals reproduce the paper and may not hold on trials; report the default ones.",
)


def bootstrap(
    model: SummaryModel,
    summaries: Mapping[str, object],
    *,
    method: str = "calibrated",
    n_resamples: int = N_RESAMPLES,
    rng: Seed = None,
    workers: int = -1,
    result: type[Result] = Distribution,  # type: ignore[assignment]
) -> Result:
    """The distribution of each cell's parameters. Cells that cannot be estimated give NaN."""
    require_choice("method", method, METHODS)
    given, shape = _read(model, summaries)
    return _invert(model, given, shape, method, read_resamples(n_resamples), rng, workers, result)


def sampling(
    model: SummaryModel,
    like: Named,
    at: Named,
    n_resamples: int,
    rng: Seed = None,
    workers: int = -1,
) -> Distribution:
    """How estimates vary over experiments if `at` is true, in cells the size of those in `like`."""
    expected = {name: floats(value) for name, value in model.expect(like, at).items()}
    # What the parameters do not settle, such as the measured tails of RT, stays as observed.
    given = {q.name: like[q.name] for q in model.summaries if q.name in like} | expected
    shape = np.broadcast_shapes(*map(np.shape, given.values()))
    return _invert(model, given, shape, "sampling", n_resamples, rng, workers, Distribution)


def _invert(
    model: SummaryModel,
    given: Named,
    shape: tuple[int, ...],
    method: str,
    n_resamples: int,
    rng: Seed,
    workers: int,
    result: type[Result],
) -> Result:
    with parallel.granting(workers):
        observed = model.complete(given)
        obstacles = model.obstacles(observed)
        unusable = reduce(or_, obstacles.values())
        if shape or unusable:
            # Failure is data: NaN flows through every equation and leaves the other cells alone.
            observed = {name: np.where(unusable, np.nan, own) for name, own in observed.items()}
        estimate = model.estimate(observed)
        law = model.law(observed, method)
    normal = lattice.normal(law.dimensions, n_resamples, rng)
    # Single precision doubles the speed, and errs far less than the draws do.
    if shape:
        table = np.array([np.broadcast_to(c, shape) for c in law.constants], np.float32)
        table = table.reshape(len(table), -1, 1)
    else:
        table = np.array(law.constants, np.float32)
        estimate = {name: float(value) for name, value in estimate.items()}

    def source(cells: slice) -> Sequence[Array]:
        # For one cell, 0-d arrays: NumPy would convert a scalar to one at every step.
        constants = table[:, cells] if shape else [table[row, ...] for row in range(len(table))]
        return law.draw(normal, *constants)

    def check() -> Flags:
        return {
            **obstacles,
            **model.cautions(observed, estimate),
            _PUBLISHED: method == "published",
        }

    return result(
        model.parameters,
        estimate,
        source,
        n_resamples,
        method,
        shape,
        check,
        workers,
        model.conventions,
    )


def _read(
    model: SummaryModel, summaries: Mapping[str, object]
) -> tuple[dict[str, Values], tuple[int, ...]]:
    """The summaries as checked floats, and the shape that they broadcast to."""
    values = {q.name: q.read(summaries[q.name]) for q in model.summaries if q.name in summaries}
    if len(values) < len(summaries):
        raise InputError(
            f"{model.name} has no summary named {min(summaries.keys() - values.keys())!r}; it "
            f"takes {', '.join(quantity.name for quantity in model.summaries)}."
        )
    shapes = {name: value.shape for name, value in values.items() if value.ndim}
    if not shapes:
        return values, ()
    try:
        shape = np.broadcast_shapes(*shapes.values())
    except ValueError:
        raise InputError(
            f"The summaries must have one value a cell, not shapes {shapes}."
        ) from None
    if 0 in shape:
        raise InputError("The summaries are empty; give at least one cell.")
    return values, shape
