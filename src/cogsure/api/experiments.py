"""A user's model, design and true parameters, as the analyses take them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cogsure.arrays import Array
from cogsure.engines.simulation import read_parameters, read_trial_count
from cogsure.errors import InputError
from cogsure.inference.experiment import Experiment
from cogsure.inference.ez_experiment import EZExperiment
from cogsure.models.ez import EZModel


def read_experiment(model: EZModel, design: Any) -> Experiment:
    return EZExperiment(model, read_trial_count(design))


def read_cells(model: EZModel, at: Mapping[str, Any]) -> tuple[dict[str, Array], pd.DataFrame]:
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
