"""The part of a `Fit` that a formula or design matrix adds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cogsure.arrays import Array
from cogsure.distribution import Quantity
from cogsure.errors import InputError
from cogsure.inference.design import Design
from cogsure.inference.effects import describe
from cogsure.inference.experiment import Fitted
from cogsure.inference.regression import Regression, regress

_MISFIT_LEVEL = 0.01


@dataclass(frozen=True)
class Constraints:
    regression: Regression
    designs: Mapping[str, Design]
    parameters: Mapping[str, Quantity]
    keys: pd.DataFrame
    confidence_level: float

    @cached_property
    def effects(self) -> pd.DataFrame:
        parts = [
            self._linear(name, np.eye(len(design.terms)), {"term": design.terms})
            for name, design in self.designs.items()
        ]
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def cells(self) -> pd.DataFrame:
        parts = []
        for name, design in self.designs.items():
            quantity = self.parameters[name]
            distinct, row = np.unique(design.matrix, axis=0, return_inverse=True)
            part = self._linear(name, distinct, {}, wrap=True).drop(columns="p")
            ends = ["estimate", "lower", "upper"]
            part[ends] = part[ends].clip(quantity.lower, quantity.upper)
            parts.append(self.keys.join(part.take(row.ravel()).reset_index(drop=True)))
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    @cached_property
    def lack_of_fit(self) -> pd.DataFrame:
        rows = [
            (name, float(chi2) if df else 0.0, int(df), chdtrc(df, chi2) if df else np.nan)
            for name, (chi2, df) in self.regression.misfit.items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "chi2", "df", "p"])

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
        return self._linear(parameter, row, {"term": [label]}, wrap=bool((row % 1 == 0).all()))

    @property
    def concerns(self) -> dict[str, str]:
        """What is amiss, and what to do."""
        poor = self.lack_of_fit[self.lack_of_fit.p < _MISFIT_LEVEL].parameter
        lost = self.effects[self.effects.estimate.isna()].term.unique()
        concerns = {}
        if len(poor):
            concerns[f"lack of fit in {', '.join(poor)}"] = (
                "Cells differ more than the design allows, so the effects' intervals are too "
                "narrow. Add the terms that are missing."
            )
        if len(lost):
            concerns[f"no estimate of {', '.join(lost)}"] = "It rests on cells that have none."
        return concerns

    @cached_property
    def _draws(self) -> Array:
        return self.regression.effects.block(slice(0, 1))[:, 0].astype(float)

    def _linear(
        self, name: str, matrix: Array, labels: Mapping[str, Sequence[str]], wrap: bool = False
    ) -> pd.DataFrame:
        """A row for each row of `matrix`, which combines this parameter's weights."""
        own = [parameter == name for parameter, _ in self.regression.terms]
        estimates = np.array(list(self.regression.effects.estimate.values()))[own]
        weights = np.nan_to_num(np.column_stack([estimates, self._draws[own]]))
        values = matrix @ weights
        values[(matrix[:, np.isnan(estimates)] != 0).any(1)] = np.nan
        if wrap:
            values += self.parameters[name].wrap(values[:, :1]) - values[:, :1]
        described = describe(values[:, 0], values[:, 1:], self.confidence_level)
        return pd.DataFrame({"parameter": name, **labels, **described})


def constrain(
    fitted: Fitted, designs: Mapping[str, Design], keys: pd.DataFrame, confidence_level: float
) -> Constraints:
    cells = fitted.distribution
    if np.isnan(list(cells.estimate.values())).all():
        reasons = ", ".join(flag.name for flag in cells.flags if flag.fatal)
        raise InputError(
            f"None of the {len(keys):,} cells has an estimate ({reasons}). "
            "Each column in the formula splits the cells; bin one that varies from trial to trial."
        )
    # Pairing cells at random loses the draws' stratification, so small designs pair them afresh.
    rounds = int(np.clip(5_000_000 // (len(keys) * cells.n_draws), 1, 20))
    parameters = {quantity.name: quantity for quantity in cells.parameters}
    return Constraints(
        regress(fitted, designs, rounds), designs, parameters, keys, confidence_level
    )
