"""A user's model, design and true parameters, as the analyses take them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.engines.experiment import Experiment
from cogsure.engines.screening import Screening
from cogsure.engines.simulation import read_parameters
from cogsure.estimators.kinds import estimator_of
from cogsure.io.columns.planned import read_design


def read_experiment(
    model: Model,
    design: Any,
    columns: Mapping[str, str] | None = None,
    deadline: float | None = None,
    simulating: bool = False,
) -> Experiment:
    """`simulating` says that it will only make trials, and fit none."""
    estimator, screening = estimator_of(model), Screening(deadline=deadline)
    estimator.check(screening, {})
    read = read_design(estimator.plan, model.name, design, columns)
    return estimator.experiment(read, screening.deadline or None, not simulating)


def deadline_words(deadline: float | None) -> str:
    return f", with a deadline of {deadline:g} s" if deadline else ""


def read_point(model: Model, at: Mapping[str, Any]) -> dict[str, float]:
    """One value for each free parameter."""
    values = read_parameters(model, dict(at))
    for name in (name for name, value in values.items() if value.ndim):
        raise InputError(f"{name} must be one number here, not an array.")
    return {name: float(value) for name, value in values.items()}


def read_hypothesis(
    model: Model,
    null: Mapping[str, float],
    parameters: str | Sequence[str] | None,
    alternative: str | Mapping[str, str],
) -> Hypothesis:
    free = [quantity for quantity in model.parameters if quantity.name in model.free]
    return Hypothesis.read(free, null, parameters, alternative)


def read_cells(model: Model, at: Mapping[str, Any]) -> tuple[dict[str, Array], pd.DataFrame]:
    """`at` as (cells,) parameters, and a table of the labels that its other entries give."""
    given = {name: at[name] for name in getattr(at, "columns", at)}
    names = [quantity.name for quantity in model.parameters]
    parameters = read_parameters(model, {name: given.pop(name) for name in names if name in given})
    try:
        columns = np.broadcast_arrays(*parameters.values(), *map(np.asarray, given.values()))
    except ValueError:
        raise InputError("Each entry of `at` must be one value, or one value a cell.") from None
    cells = dict(zip([*parameters, *given], map(np.ravel, columns), strict=True))
    parameters = {name: cells.pop(name) for name in parameters}
    if columns[0].ndim and not cells:
        cells = {"cell": np.arange(columns[0].size)}
    return parameters, pd.DataFrame(cells, index=range(columns[0].size))
