"""The stimuli that an experiment may show, and the responses that each can get."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.engines.likelihood.surface import Surface
from cogsure.models.base.families import Multinomial
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.models.base.observations import distinct

#: Distinct stimuli, times their categories if they have several. Tables take 40 kB for each.
MAX_UNITS = 10_000


class Candidates:
    """A table with a row a stimulus. Rows that the model cannot tell apart are one stimulus."""

    def __init__(self, model: LikelihoodModel, table: Any) -> None:
        columns, rows = _columns(table)
        stimuli, index = distinct(model.stimuli(columns), rows)
        #: Each row's distinct stimulus.
        self.stimuli = index
        #: The first row of each distinct stimulus.
        self.rows = np.unique(self.stimuli, return_index=True)[1]
        _limit(len(self.rows))
        self.surface = Surface(model, stimuli)
        _limit(self.surface.units - (model.responses.kind == "number"))

    def stimulus(self, row: Any) -> int:
        count = len(self.stimuli)
        if not isinstance(row, int | float | np.number) or row not in range(count):
            raise InputError(
                f"stimulus is {row!r:.60}; give the position of a row of the candidates, from 0 to "
                f"{count - 1}, as next_stimulus() does."
            )
        return int(self.stimuli[int(row)])

    def response(self, stimulus: int, given: Any) -> float:
        """0 or 1, a category's index, or a number; NaN for a timeout."""
        responses, family = self.surface.model.responses, self.surface.family
        try:
            number = np.nan if given is None else float(given)
        except (TypeError, ValueError):
            number = np.inf
        if np.isnan(number):
            return np.nan
        if isinstance(family, Multinomial):
            units = zip(responses.categories, family.unit[stimulus], strict=True)
            known = {label: index for index, (label, unit) in enumerate(units) if unit >= 0}
            for label in (str(given), f"{number:g}"):
                if label in known:
                    return known[label]
            wanted = f"one of this stimulus's categories ({', '.join(known)})"
        elif responses.kind == "binary":
            yes, no = responses.words or ((), ())
            word = str(given).strip().casefold()
            if number in (0, 1) or word in yes + no:
                return float(number == 1 or word in yes)
            wanted = "1 or 0" + (f", {yes[0]!r} or {no[0]!r}" if yes else "")
        elif abs(number) < 1e100:
            return number
        else:
            wanted = "a finite number"
        raise InputError(f"response is {given!r:.60}; give {wanted}, or None for a timeout.")

    def counts(self, stimulus: int, response: float) -> tuple[Array, Array]:
        """What one trial adds to y and to n, each (units,)."""
        family, y = self.surface.family, np.zeros(self.surface.units)
        for unit, amount in family.credit(np.array([stimulus]), np.array([response])):
            y[unit] += amount
        return y, family.exposure(1.0 * (np.arange(len(self.rows)) == stimulus))


def _columns(table: Any) -> tuple[dict[str, Array], int]:
    names = table if isinstance(table, Mapping) else getattr(table, "columns", ())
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
