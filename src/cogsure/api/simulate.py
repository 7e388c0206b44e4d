"""`simulate`: parameters in, a table of trials out."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_cells, read_experiment
from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError, enough_memory
from cogsure.core.model import Model
from cogsure.engines.simulation import read_trial_count


@enough_memory
@assuming
def simulate(
    model: Model,
    design: int,
    at: Mapping[str, Any],
    *,
    deadline: float | None = None,
    columns: Mapping[str, str] | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Trials simulated exactly from the model, with the columns that `fit` reads.

    Parameters
    ----------
    design
        For an EZ model, the number of trials a cell; otherwise as for `sampling_distribution`.
    at
        The parameters: a dict of numbers for one cell, or a dict of arrays or a data frame with a
        row a cell. Its other columns, such as a participant ID, label the trials; with many cells
        and no labels there is a `cell` column.
    deadline
        The time allowed for a response, in seconds. Slower trials have no RT and no response.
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
    parameters, keys = read_cells(model, at)
    experiment = read_experiment(model, design, columns, deadline, simulating=True)
    read_trial_count(experiment.trials, len(keys))
    cells = {name: values[:, None] for name, values in parameters.items()}
    trials = experiment.tabulate(experiment.simulate(generator(rng), cells))
    if clash := set(keys) & set(trials):
        raise InputError(f"`at` has a column {min(clash)!r}, which the trials need; rename it.")
    rows = next(iter(trials.values())).shape[-1]
    labels = {name: values.array.repeat(rows) for name, values in keys.items()}
    return pd.DataFrame(labels | {name: values.ravel() for name, values in trials.items()})
