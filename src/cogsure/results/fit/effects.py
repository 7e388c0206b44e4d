"""The effects that a formula or design matrix adds to a `Fit`, whatever gives their errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import Coding, ModelMatrix, Scaling
from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.core.notes import Fault, Note
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import MAX_PARAMETERS
from cogsure.models.base.parameters import IDENTITY, Scale
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Grid

#: The p under which a lack of fit is a fault.
MISFIT_LEVEL = 0.01
_COLUMNS = ("estimate", "se", "lower", "upper", "p")


@dataclass(frozen=True)
class Constraints:
    designs: Mapping[str, ModelMatrix]
    parameters: Mapping[str, Quantity]
    keys: pd.DataFrame
    confidence_level: float
    #: Whether a likelihood's cells were fitted one by one, for want of room to share parameters.
    crowded: bool = field(default=False, kw_only=True)

    def scale(self, name: str) -> Scale:
        """The one on which a parameter's effects stand."""
        return IDENTITY

    def describe(self, name: str, matrix: Array, null: Values = 0) -> dict[str, Array]:
        """The `_COLUMNS` of each row of `matrix`, which combines this parameter's weights. p tests
        it against `null`."""
        raise NotImplementedError

    def grids(self, effects: pd.DataFrame) -> list[Grid]:
        """To print, with these `effects`, which have their notes."""
        raise NotImplementedError

    @cached_property
    def lack_of_fit(self) -> pd.DataFrame:
        """A row a parameter: chi2, df and p."""
        raise NotImplementedError

    @property
    def _misfit_grids(self) -> list[Grid]:
        tested = self.lack_of_fit[self.lack_of_fit.df > 0]
        return [frame_grid(tested, "Lack of fit")] * (not tested.empty)

    @property
    def notes(self) -> list[Note]:
        lost = self.effects[self.effects.se.isna()].term.unique()
        return [Note(Fault.NO_EFFECT, values={"terms": list(lost)})] if len(lost) else []

    @property
    def legend(self) -> list[str]:
        """How to read the terms: what each stands for, and what an interaction changes."""
        terms = {term for design in self.designs.values() for term in design.terms}
        entries = dict.fromkeys(one for design in self.designs.values() for one in design.legend)
        lines = list(filter(None, map(_meaning, entries)))
        if any(":" in term and "[T." in term for term in terms):
            lines.append(
                "Beside an interaction, a lone term is not a main effect: it is the effect where "
                "the other variable is at its reference level, or is 0."
            )
        if self.crowded:
            lines.append(
                f"The formulas give a person over {MAX_PARAMETERS} coefficients. So each cell was "
                "fitted apart, sharing nothing, and the formulas act on those estimates."
            )
        return lines

    @cached_property
    def effects(self) -> pd.DataFrame:
        parts = [
            # A whole turn in a weight changes nothing where its column holds whole numbers.
            self._linear(name, np.eye(len(design.terms)), (design.matrix % 1 == 0).all(0))
            for name, design in self.designs.items()
        ]
        labels = [(name, term) for name, design in self.designs.items() for term in design.terms]
        columns = {column: np.concatenate([part[column] for part in parts]) for column in _COLUMNS}
        return pd.DataFrame(
            dict(zip(("parameter", "term"), zip(*labels, strict=True), strict=True))
            | columns
            | {"scale": [self.scale(name).name for name, _ in labels]}
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        found = {}
        for name, design in self.designs.items():
            # As bytes, rows compare in one step however many columns they have.
            matrix = np.ascontiguousarray(design.matrix + 0.0)
            rows = matrix.view(f"V{matrix[0].nbytes}").ravel()
            _, first, row = np.unique(rows, return_index=True, return_inverse=True)
            part = self._linear(name, matrix[first], True)
            found[name] = {column: part[column][row] for column in _COLUMNS[:-1]}
        return self.by_cell(found)

    def reported(self, estimate: Mapping[str, Array]) -> dict[str, Array]:
        """Each cell's values in the model that is reported, from its own estimates."""
        held = self.cells.groupby("parameter", sort=False).estimate
        return {**estimate, **{str(name): values.to_numpy() for name, values in held}}

    def contrast(
        self, parameter: str, weights: Mapping[str, float] | Sequence[float]
    ) -> pd.DataFrame:
        if parameter not in self.designs:
            raise InputError(
                f"{parameter!r} has no effects; choose from {', '.join(self.designs)}."
            )
        terms = self.designs[parameter].terms
        if not isinstance(weights, Mapping):
            if len(weights) != len(terms):
                raise InputError(f"Give a weight for each term of {parameter}: {', '.join(terms)}.")
            weights = dict(zip(terms, weights, strict=True))
        if unknown := weights.keys() - set(terms):
            raise InputError(
                f"{parameter} has no term {min(unknown)!r}; it has {', '.join(terms)}."
            )
        row = np.array([[weights.get(term, 0) for term in terms]], float)
        label = " ".join(f"{weight:+g} {term}" for term, weight in weights.items() if weight)
        return pd.DataFrame(
            {
                "parameter": parameter,
                "term": label,
                **self._linear(parameter, row, (row % 1 == 0).all()),
                "scale": self.scale(parameter).name,
            }
        )

    def by_cell(self, found: Mapping[str, Mapping[str, Array]]) -> pd.DataFrame:
        """A table like a fit's, from each parameter's estimate, se, lower and upper by cell."""
        parts = []
        for name, columns in found.items():
            quantity, scale = self.parameters[name], self.scale(name)
            ends = {
                end: scale.back(columns[end]).clip(quantity.lower, quantity.upper)
                for end in ("estimate", "lower", "upper")
            }
            ends["se"] = columns["se"] * scale.slope(ends["estimate"])
            parts.append(self.keys.assign(parameter=name, **{**columns, **ends}))
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    def _linear(self, name: str, matrix: Array, wrap: Array | bool) -> dict[str, Array]:
        found = self.describe(name, matrix)
        turns = wrap * (self.parameters[name].wrap(found["estimate"]) - found["estimate"])
        return {
            column: found[column] + turns * (column in ("estimate", "lower", "upper"))
            for column in _COLUMNS
        }


def _meaning(entry: Coding | Scaling) -> str:
    if isinstance(entry, Scaling):
        steps = f", and counts in steps of {entry.unit:.6g}" * (entry.unit != 1)
        return f"{entry.variable} is 0 at {entry.centre:z.6g}{steps}."
    name, levels = entry.factor, entry.levels
    order = ", ".join(levels if len(levels) <= 12 else [*levels[:10], "...", levels[-1]])
    order += " (alphabetical; give levels= for another order)" * entry.alphabetical
    return {
        "treatment": f"{name}[T.level] is that level less {levels[entry.reference]}.",
        "sum": f"{name}[S.level] is that level less the mean of all levels.",
        "poly": f"{name}[.L] is the linear trend over {order}.",
        "diff": f"{name}[D.level] is that level less the one before it, in the order {order}.",
        "helmert": f"{name}[H.level] sets that level against those before, in the order {order}.",
    }.get(entry.contrast, "")
