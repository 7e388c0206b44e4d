"""A data set and its formulas, arranged for a fit inside the likelihood.

The reader makes a cell of every set of values of a formula's columns. Those become the rows of the
design, and cells that differ only in a covariate of the single trial are put together again.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.core.arrays import Array
from cogsure.core.columns import ROW
from cogsure.core.dataset import Dataset
from cogsure.core.trials import Trials
from cogsure.io.dataset import conditions_of
from cogsure.io.sources.formats.typed import from_memory
from cogsure.io.sources.rows.cells import read_cells
from cogsure.io.sources.table import Table

# A person with more values of a numeric column than this has a measurement, not conditions.
_MOST_LEVELS = 12


def merge_covariates(data: Dataset, by: Sequence[str]) -> tuple[Dataset, Array, Array, list[str]]:
    """The data, with `ROW` among their columns; for each row of the design its cell, and its cell
    of `by` alone; and the covariates."""
    keys, rows = data.keys, data.rows
    free = _cells(keys, by)[0]
    covariates = [
        name
        for name, column in keys.items()
        if name not in by
        and column.dtype.kind in "fiu"
        and column.groupby(free).nunique().mean() > _MOST_LEVELS
    ]
    cell, merged = np.arange(len(keys)), keys
    if covariates:
        cell, merged = _cells(keys, [name for name in keys if name not in covariates])
    row = rows.spread(np.arange(len(keys)))
    trials = Trials.grouped({**rows.columns, ROW: 1.0 * row}, cell[row], len(merged))
    data = replace(
        data,
        keys=merged,
        conditions=conditions_of(merged),
        batches=partial(iter, [trials]),
        trials=np.bincount(cell, data.trials),
        unlabelled=data.unlabelled.drop(columns=covariates),
        on_disk=None,
    )
    return data, cell, free, covariates


def at_cell_means(design: ModelMatrix, cell: Array, trials: Array) -> ModelMatrix:
    if len(cell) == cell.max() + 1:
        return design
    weights = trials.clip(1e-9)
    sums = [np.bincount(cell, weights * column) for column in design.matrix.T]
    means = np.round(np.transpose(sums / np.bincount(cell, weights)), 12)
    return replace(design, matrix=means, averaged=design)


def _cells(keys: pd.DataFrame, names: Sequence[str]) -> tuple[Array, pd.DataFrame]:
    return read_cells(Table([from_memory(keys)]), {name: name for name in names})
