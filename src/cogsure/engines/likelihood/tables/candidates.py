"""The stimuli that an experiment may show."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import distinct
from cogsure.core.errors import InputError
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.models.base.table import TableModel

#: Distinct stimuli, times their categories if they have several. Tables take 40 kB for each.
MAX_UNITS = 10_000


class Candidates:
    """A table with a row a stimulus. Rows that the model cannot tell apart are one stimulus."""

    def __init__(self, model: TableModel, given: Any) -> None:
        names = given if isinstance(given, Mapping) else getattr(given, "columns", ())
        columns, rows = _columns(given, names)
        stimuli, index = distinct(model.stimuli(columns), rows)
        #: Each row's distinct stimulus.
        self.stimuli = index
        #: The first row of each distinct stimulus.
        self.rows = np.unique(self.stimuli, return_index=True)[1]
        _limit(len(self.rows))
        self.table = TableLikelihood(model, stimuli)
        _limit(self.table.units - self.table.family.continuous)
        #: As they were given.
        self.given = {name: np.array(given[name]).tolist() for name in sorted(names, key=str)}

    def counts(self, stimulus: int, response: float) -> tuple[Array, Array]:
        """What one trial adds to y and to n, each (units,)."""
        family, y = self.table.family, np.zeros(self.table.units)
        for unit, amount in family.credit(np.array([stimulus]), np.array([response])):
            if unit.min() < 0 and not family.continuous:
                raise InputError("This stimulus cannot get that response.")
            y[unit] += amount
        return y, family.exposure(1.0 * (np.arange(len(self.rows)) == stimulus))


def _columns(table: Any, names: Any) -> tuple[dict[str, Array], int]:
    columns = {str(name): np.array(table[name]) for name in names}
    shapes = {values.shape for values in columns.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1 or not shape[0]:
        raise InputError(
            "candidates must be a data frame with a row a stimulus, or a dict of 1-D columns of "
            f"one length, not {table!r:.60}."
        )
    return {name: _plain(values) for name, values in columns.items()}, shape[0]


def _plain(values: Array) -> Array:
    """Floats with NaN for empty, or strings with "", as models expect."""
    if values.dtype.kind in "biuf":
        return values.astype(float) + 0.0
    cells = ["" if str(cell) in ("None", "nan", "<NA>") else cell for cell in values.tolist()]
    if all(cell == "" or isinstance(cell, int | float | np.number) for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    return np.array([str(cell).strip() for cell in cells])


def _limit(units: int) -> None:
    if units > MAX_UNITS:
        raise InputError(
            f"The candidates need {units:,} predictions, and a live run allows {MAX_UNITS:,}. Use "
            "a coarser grid of stimuli."
        )
