"""The effects that a formula or design matrix adds to a `Fit`, whatever gives their errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Fault, Note
from cogsure.distribution import Quantity
from cogsure.results.text.printout import Grid

_COLUMNS = ("estimate", "se", "lower", "upper", "p")


@dataclass(frozen=True)
class Constraints:
    designs: Mapping[str, ModelMatrix]
    parameters: Mapping[str, Quantity]
    keys: pd.DataFrame
    confidence_level: float

    def describe(self, name: str, matrix: Array) -> dict[str, Array]:
        """The `_COLUMNS` of each row of `matrix`, which combines this parameter's weights."""
        raise NotImplementedError

    def grids(self, effects: pd.DataFrame) -> list[Grid]:
        """To print, with these `effects`, which have their notes."""
        raise NotImplementedError

    @property
    def notes(self) -> list[Note]:
        lost = self.effects[self.effects.se.isna()].term.unique()
        return [Note(Fault.NO_EFFECT, values={"terms": list(lost)})] if len(lost) else []

    @property
    def legend(self) -> list[str]:
        """How to read the terms: each factor's reference level, and what an interaction changes."""
        terms = {term for design in self.designs.values() for term in design.terms}
        lines = []
        for name, column in self.keys.items():
            factors = [
                f for f in (name, f"C({name})") if any(t.startswith(f"{f}[T.") for t in terms)
            ]
            for factor in factors:
                rest = [level for level in column.unique() if f"{factor}[T.{level}]" not in terms]
                lines += (
                    [f"{factor}[T.level] is that level less {rest[0]}."] if len(rest) == 1 else []
                )
        if any(":" in term and "[T." in term for term in terms):
            lines.append(
                "Beside an interaction, a lone term is not a main effect: it is the effect where "
                "the other variable is at its reference level, or is 0."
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
            dict(zip(("parameter", "term"), zip(*labels, strict=True), strict=True)) | columns
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        found = {}
        for name, design in self.designs.items():
            distinct, row = np.unique(design.matrix, axis=0, return_inverse=True)
            part = self._linear(name, distinct, True)
            found[name] = {column: part[column][row.ravel()] for column in _COLUMNS[:-1]}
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
            }
        )

    def by_cell(self, found: Mapping[str, Mapping[str, Array]]) -> pd.DataFrame:
        """A table like a fit's, from each parameter's estimate, se, lower and upper by cell."""
        parts = []
        for name, columns in found.items():
            quantity = self.parameters[name]
            ends = {
                end: columns[end].clip(quantity.lower, quantity.upper)
                for end in ("estimate", "lower", "upper")
            }
            parts.append(self.keys.assign(parameter=name, **{**columns, **ends}))
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    def _linear(self, name: str, matrix: Array, wrap: Array | bool) -> dict[str, Array]:
        found = self.describe(name, matrix)
        turns = wrap * (self.parameters[name].wrap(found["estimate"]) - found["estimate"])
        return {
            column: found[column] + turns * (column in ("estimate", "lower", "upper"))
            for column in _COLUMNS
        }
