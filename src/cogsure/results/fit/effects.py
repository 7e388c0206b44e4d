"""The effects that a formula or design matrix adds to a `Fit`, whatever gives their errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import Coding, ModelMatrix, Scaling
from cogsure.analysis.effects.meanings import weighted_sum
from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.core.notes import Fault, Note
from cogsure.core.scales import IDENTITY, LOG, Scale
from cogsure.distribution import Quantity
from cogsure.results.text.frames import estimate_grids, frame_grid, labelled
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
    #: Those on which the parameters' effects stand, if not their own.
    scales: Mapping[str, Scale] = field(default_factory=dict, kw_only=True)

    def scale(self, name: str) -> Scale:
        return self.scales.get(name, IDENTITY)

    def null(self, name: str, matrix: Array) -> Array:
        """What each row's combination of the weights is tested against: a difference against 0, and
        a level against the parameter's own null. NaN where it has none."""
        tested, levels = self.parameters[name].tested, self._levels(name, matrix)
        value = np.nan if tested is None else self.scale(name).link(tested)
        return np.where(levels == 0, 0.0, levels * value + 0.0)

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
        return [
            frame_grid(
                tested.rename(columns={"miss": "miss, in SEs"}),
                "Lack of fit (p under .01 means that the formula misses a real difference)",
            )
        ] * (not tested.empty)

    @property
    def notes(self) -> list[Note]:
        lost = self.effects[self.effects.se.isna()].term_label.unique()
        return [Note(Fault.NO_EFFECT, values={"terms": list(lost)})] if len(lost) else []

    def effects_grids(self, effects: pd.DataFrame, caption: str) -> list[Grid]:
        shown = labelled(effects.drop(columns="null")).rename(columns={"that_is": "that is"})
        plain = (shown.scale == "identity").all()
        return estimate_grids(shown.drop(columns="scale") if plain else shown, caption)

    @property
    def legend(self) -> list[str]:
        """What a reader of the terms' labels also needs to know."""
        meanings = [one for design in self.designs.values() for one in design.meanings]
        entries = dict.fromkeys(one for design in self.designs.values() for one in design.legend)
        lines = list(filter(None, map(_meaning, entries)))
        if any(one.effects[1:] for one in meanings):
            lines.append("(A) × (B) is an interaction: how much effect A changes with B.")
        if any(one.effects and any(held.words for held in one.where) for one in meanings):
            lines.append(
                'An effect "at" a level or value holds only there: it is not a main effect.'
            )
        nulls = [
            f"{name} {null:.3g}"
            for name, design in self.designs.items()
            if (null := self.parameters[name].tested) and design.constant is not None
        ]
        if nulls:
            lines.append(f"The p of a mean tests it against a neutral value: {', '.join(nulls)}.")
        if any(self.scale(name) is not IDENTITY for name in self.designs):
            lines.append(
                'Beside an estimate on a log or logit scale, "that is" gives a mean in the '
                "parameter's own units, or the factor by which an effect multiplies it or its odds."
            )
        if self.effects.null.isna().any():
            lines.append("A mean has no p where there is no neutral value to test it against.")
        if self.crowded:
            lines.append(
                "A person has too many coefficients to fit together. So each cell was fitted "
                "apart, sharing nothing, and the formulas act on those estimates."
            )
        return lines

    @cached_property
    def effects(self) -> pd.DataFrame:
        parts = [
            # A whole turn in a weight changes nothing where its column holds whole numbers.
            self._tested(name, np.eye(len(design.terms)), (design.matrix % 1 == 0).all(0))
            for name, design in self.designs.items()
        ]
        labels = [(name, term) for name, design in self.designs.items() for term in design.terms]
        columns = {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}
        return pd.DataFrame(
            dict(zip(("parameter", "term"), zip(*labels, strict=True), strict=True)) | columns
        ).assign(term_label=[label for design in self.designs.values() for label in design.labels])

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
        self, parameter: str, weights: Mapping[str, float] | Sequence[float], null: float | None
    ) -> pd.DataFrame:
        if parameter not in self.designs:
            raise InputError(
                f"{parameter!r} has no effects; choose from {', '.join(self.designs)}."
            )
        terms, labels = self.designs[parameter].terms, self.designs[parameter].labels
        if not isinstance(weights, Mapping):
            if len(weights) != len(terms):
                raise InputError(f"Give a weight for each term of {parameter}: {', '.join(terms)}.")
            weights = dict(zip(terms, weights, strict=True))
        named = {
            label: term for label, term in zip(labels, terms, strict=True) if term not in weights
        }
        weights = {key if key in terms else named.get(key, key): w for key, w in weights.items()}
        if unknown := weights.keys() - set(terms):
            raise InputError(
                f"{parameter} has no term {min(unknown)!r}; it has {', '.join(terms)}."
            )
        if not (null is None or (isinstance(null, Real) and np.isfinite(float(null)))):
            raise InputError(f"null is {null!r:.60}; give a number on the effects' scale.")
        row = np.array([[weights.get(term, 0) for term in terms]], float)
        name = " ".join(f"{weight:+g} {term}" for term, weight in weights.items() if weight)
        found = self._tested(parameter, row, (row % 1 == 0).all(), null)
        label = weighted_sum(row[0].tolist(), labels)
        return pd.DataFrame({"parameter": parameter, "term": name, **found, "term_label": label})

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

    def _levels(self, name: str, matrix: Array) -> Array:
        """How many times each row holds the parameter's level: 1 for a mean, 0 for a difference."""
        constant = self.designs[name].constant
        return np.zeros(len(matrix)) if constant is None else np.round(matrix @ constant, 9)

    def _tested(
        self, name: str, matrix: Array, wrap: Array | bool, null: float | None = None
    ) -> dict[str, Array]:
        """The columns of `effects`."""
        nulls = self.null(name, matrix) if null is None else np.full(len(matrix), float(null))
        found, x = self._linear(name, matrix, wrap, nulls), self.designs[name].matrix
        scale = self.scale(name)
        # An intercept at a covariate's 0, far from anyone, is no mean and may pass a bound.
        mean = (self._levels(name, matrix) == 1) & (matrix.clip(x.min(0), x.max(0)) == matrix).all(
            1
        )
        bounds = scale.bounds(self.parameters[name])
        for end in ("estimate", "lower", "upper"):
            found[end] = np.where(mean, found[end].clip(*bounds), found[end])
        found |= {"scale": np.full(len(matrix), scale.name, object), "null": nulls}
        if any(self.scale(one) is not IDENTITY for one in self.designs):
            ends = np.transpose([found[end] for end in ("estimate", "lower", "upper")])
            rows = zip(self._levels(name, matrix), ends, strict=True)
            found["that_is"] = np.array([_stated(scale, *row) for row in rows], object)
        return found

    def _linear(
        self, name: str, matrix: Array, wrap: Array | bool, null: Values = 0
    ) -> dict[str, Array]:
        found = self.describe(name, matrix, null)
        turns = wrap * (self.parameters[name].wrap(found["estimate"]) - found["estimate"])
        return {
            column: found[column] + turns * (column in ("estimate", "lower", "upper"))
            for column in _COLUMNS
        }


def _stated(scale: Scale, level: float, ends: Array) -> str:
    """An estimate and its interval as a reader would state them: a mean in the parameter's own
    units, and a difference as a ratio. Other sums of means have no such form."""
    if scale is IDENTITY or np.isnan(ends[0]) or level not in (0, 1):
        return ""
    kind = "" if level else "× " if scale is LOG else "odds × "
    values = (scale if level else LOG).back(ends)
    digits = (f"{value:#.3g}".removesuffix(".") if value else "0" for value in values)
    return kind + "{} [{}, {}]".format(*digits)


def _meaning(entry: Coding | Scaling) -> str:
    if isinstance(entry, Scaling):
        steps = f", and counts in steps of {entry.unit:.6g}" * (entry.unit != 1)
        return f"{entry.variable} is 0 at {entry.centre + 0.0:.6g}{steps}."
    name, levels = entry.factor, entry.levels
    order = ", ".join(levels if len(levels) <= 12 else [*levels[:10], "...", levels[-1]])
    order += " (alphabetical; give levels= for another order)" * entry.alphabetical
    ordered = entry.contrast in ("poly", "diff", "helmert")
    return f"The levels of {name} are in the order {order}." * ordered
