"""Effects whose errors come from trial noise alone: they speak of these data's people."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cogsure.analysis.effects.describe import describe
from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.effects.regression import Regression, regress
from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.core.notes import Fault, Note
from cogsure.engines.estimates import Estimates
from cogsure.results.fit.effects import MISFIT_LEVEL, Constraints
from cogsure.results.text.printout import Grid

_HELD_DRAWS = 2_000_000


@dataclass(frozen=True)
class Pooled(Constraints):
    @property
    def widen(self) -> bool:
        """Whether lack of fit widens the intervals. A paper's method leaves them as they are."""
        return True

    @property
    def _misfit(self) -> Mapping[str, tuple[float, float]]:
        """By parameter, χ² and its degrees of freedom."""
        raise NotImplementedError

    def _weights(self, name: str) -> tuple[Array, Array]:
        """A parameter's (terms,) estimates and their (terms, draws) draws."""
        raise NotImplementedError

    @cached_property
    def lack_of_fit(self) -> pd.DataFrame:
        rows = [
            (name, float(chi2) if df else 0.0, int(df), chdtrc(df, chi2) if df else np.nan)
            for name, (chi2, df) in self._misfit.items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "chi2", "df", "p"])

    @property
    def notes(self) -> list[Note]:
        poor = Note(
            Fault.CELLS_MISFIT, values={"widened": self.widen}, parameters=tuple(self._excess)
        )
        return [poor] * bool(self._excess) + super().notes

    def grids(self, effects: pd.DataFrame) -> list[Grid]:
        shown = self.effects_grids(effects, "Effects in these people (trial noise only)")
        return [*shown, *self._misfit_grids]

    def describe(self, name: str, matrix: Array, null: Values = 0) -> dict[str, Array]:
        estimates, draws = self._weights(name)
        draws[np.isnan(draws)] = 0
        if self.widen and name in self._excess:
            centre = np.nan_to_num(estimates)[:, None]
            draws = centre + self._excess[name] ** 0.5 * (draws - centre)
        parts, null = [], np.broadcast_to(null, len(matrix))
        for span in parallel.spans(len(matrix), max(_HELD_DRAWS // draws.shape[1], 1)):
            rows = matrix[span]
            estimate, values = rows @ np.nan_to_num(estimates), rows @ draws
            lost = (rows[:, np.isnan(estimates)] != 0).any(1)
            estimate[lost] = values[lost] = np.nan
            parts.append(describe(estimate, values, self.confidence_level, null[span]))
        return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}

    @cached_property
    def _excess(self) -> dict[str, float]:
        """For each parameter that the design does not fit, how many times too much cells vary."""
        poor = self.lack_of_fit[self.lack_of_fit.p < MISFIT_LEVEL]
        return dict(zip(poor.parameter, poor.chi2 / poor.df, strict=True))


@dataclass(frozen=True)
class Regressed(Pooled):
    """By least squares on the cells' estimates."""

    regression: Regression
    corrected: bool

    @classmethod
    def of(
        cls,
        fitted: Estimates,
        designs: Mapping[str, ModelMatrix],
        keys: pd.DataFrame,
        confidence_level: float,
    ) -> "Regressed":
        cells = fitted.distribution
        # Pairing cells at random loses the draws' stratification, so small designs pair afresh.
        rounds = int(np.clip(5_000_000 // (len(keys) * cells.n_draws), 1, 20))
        parameters = {quantity.name: quantity for quantity in cells.parameters}
        return cls(
            designs,
            parameters,
            keys,
            confidence_level,
            regress(fitted, designs, rounds),
            fitted.sampling is not None,
        )

    @property
    def widen(self) -> bool:
        return self.corrected

    @property
    def _misfit(self) -> Mapping[str, tuple[float, float]]:
        return self.regression.misfit

    def _weights(self, name: str) -> tuple[Array, Array]:
        own = [parameter == name for parameter, _ in self.regression.terms]
        return np.array(list(self.regression.effects.estimate.values()))[own], self._draws[own]

    @cached_property
    def _draws(self) -> Array:
        return self.regression.effects.block(slice(0, 1))[:, 0].astype(float)
