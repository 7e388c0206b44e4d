"""`simulate`: parameters in, a table of trials out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cogsure.arrays import Seed, generator
from cogsure.engines.simulation import read_parameters, read_trial_count
from cogsure.errors import InputError
from cogsure.models.ez import EZModel


def simulate(
    model: EZModel, design: int, at: Mapping[str, Any], *, rng: Seed = None
) -> pd.DataFrame:
    """Trials simulated exactly from the model, with the columns that `fit` reads.

    Parameters
    ----------
    design
        The number of trials a cell.
    at
        The parameters: a dict of numbers for one cell, or a dict of arrays or a data frame with a
        row a cell. Its other columns, such as a participant ID, label the trials; with many cells
        and no labels there is a `cell` column.
    rng
        A seed or generator. Without it, each call gives new trials.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"condition": ["easy", "hard"], "drift": [2, 1], "boundary": 1.2, "ndt": 0.3}
    >>> trials = cs.simulate(cs.DDM(), 100, at=at, rng=0)
    >>> list(trials), len(trials)
    (['condition', 'rt', 'correct'], 200)
    """
    given = {name: at[name] for name in getattr(at, "columns", at)}
    names = {quantity.name for quantity in model.parameters}
    parameters = read_parameters(model, {name: given.pop(name) for name in names & set(given)})
    try:
        columns = np.broadcast_arrays(*parameters.values(), *map(np.asarray, given.values()))
    except ValueError:
        raise InputError("Each entry of `at` must be one value, or one value a cell.") from None
    cells = dict(zip([*parameters, *given], map(np.ravel, columns), strict=True))
    n = read_trial_count(design, columns[0].size)
    trials = model.simulate(
        generator(rng), n, {name: cells.pop(name)[:, None] for name in parameters}
    )
    if columns[0].ndim and not cells:
        cells = {"cell": np.arange(columns[0].size)}
    if clash := cells.keys() & trials.keys():
        raise InputError(f"`at` has a column {min(clash)!r}, which the trials need; rename it.")
    labels = {name: np.repeat(values, n) for name, values in cells.items()}
    return pd.DataFrame(labels | {name: values.ravel() for name, values in trials.items()})
