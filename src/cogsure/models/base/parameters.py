"""`ParameterMap`: from the coefficients that are estimated to each trial's parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from cogsure.core.arrays import Array
from cogsure.core.labels import Quantity


@dataclass(frozen=True)
class ParameterMap:
    """A parameter is its own coefficient, plus a slope for each of its covariates.

    Slopes act on its natural scale, so that no trial's value is impossible: the log odds of a
    proportion, the logarithm of anything else that cannot be negative, and otherwise itself.
    """

    parameters: Sequence[Quantity]
    #: By parameter, the columns that it varies with.
    covariates: Mapping[str, Sequence[str]]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for own in self.covariates.values() for name in own))

    @property
    def slopes(self) -> tuple[Quantity, ...]:
        return tuple(
            Quantity(f"{name}:{column}", f"the slope of {name} in {column}")
            for name, own in self.covariates.items()
            for column in own
        )

    def values(
        self, coefficients: Mapping[str, Array], trials: Mapping[str, Array]
    ) -> dict[str, Array]:
        """From (..., 1) coefficients, fixed ones too, and (..., T) columns."""
        found = {}
        for quantity in self.parameters:
            name, value = quantity.name, coefficients[quantity.name]
            if own := self.covariates.get(name):
                shift = sum(coefficients[f"{name}:{column}"] * trials[column] for column in own)
                if quantity.lower < 0:
                    value = value + shift
                elif quantity.upper == 1:
                    value = expit(logit(value) + shift)
                else:
                    value = value * np.exp(shift)
            found[name] = value
        return found
