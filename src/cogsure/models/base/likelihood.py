"""Models defined by their predictions for each stimulus, and fitted by maximum likelihood."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self, TypeAlias

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity
from cogsure.models.base.families import Binomial, Family

MAX_PARAMETERS = 40

#: Columns by name, each 1-D with a row a stimulus: floats, or strings for labels.
Stimuli: TypeAlias = Mapping[str, Array]
Bounds: TypeAlias = Mapping[str, tuple[float, float]]


class Predictor(Protocol):
    def __call__(
        self, parameters: Mapping[str, Array], slopes: bool, /
    ) -> tuple[Array, Mapping[str, Array] | None]:
        """(N, units) predictions from every parameter, fixed ones too, each of shape (N, 1).

        If `slopes`, also their derivative in each parameter, or None to have differences taken.
        """


@dataclass(frozen=True)
class Responses:
    """What a person gives on a trial."""

    kind: Literal["binary", "category", "number"]
    #: Other headers for `response`.
    aliases: tuple[str, ...] = ()
    #: For "binary", the words for 1 and for 0.
    words: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    categories: tuple[str, ...] = ()
    #: For a tree model, each category's tree. Its stimuli are then the trees: one column, "tree".
    trees: tuple[str, ...] = ()


class LikelihoodModel:
    """What every likelihood model shares: bounds and fixed values.

    A model sets `name` and `conventions`, and gives `stimuli` and `bind`. One that does not
    predict the log odds of a binary response also sets `responses` and gives `family`.
    """

    name: str
    #: What a reader must know to compare these parameters with others.
    conventions: str
    responses = Responses("binary")

    def __init__(
        self,
        quantities: Sequence[Quantity],
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        """`quantities` hold the default bounds, which `bounds` replace."""
        if not 0 < len(quantities) <= MAX_PARAMETERS:
            raise InputError(
                f"A model needs 1 to {MAX_PARAMETERS} parameters, not {len(quantities)}."
            )
        self._all = {quantity.name: quantity for quantity in quantities}
        for name, ends in self._known(bounds or {}, "bounds").items():
            try:
                lower, upper = map(float, ends)
            except (TypeError, ValueError):
                lower = upper = np.nan
            if not lower < upper:
                raise InputError(
                    f"The bounds of {name} are {ends!r}; give (lowest, highest). To hold it at one "
                    "value, use fixed."
                )
            self._all[name] = replace(self._all[name], lower=lower, upper=upper)
        self.fixed: dict[str, float] = {}
        self._hold(fixed or {})

    @property
    def parameters(self) -> tuple[Quantity, ...]:
        """Those that are estimated, with their bounds."""
        return tuple(q for name, q in self._all.items() if name not in self.fixed)

    @property
    def free(self) -> tuple[str, ...]:
        return tuple(quantity.name for quantity in self.parameters)

    @property
    def description(self) -> str:
        """The conventions, with the bounds and fixed values that a reader needs too."""
        ranges = ", ".join(f"{q.name} {q.lower:g} to {q.upper:g}" for q in self.parameters)
        held = "".join(f"; {name} fixed at {value:g}" for name, value in self.fixed.items())
        return f"{self.conventions.rstrip('.')}; bounds: {ranges}{held}"

    def fix(self, /, **values: float) -> Self:
        """This model with these parameters held at these values."""
        nested = copy(self)
        nested._hold(values)
        return nested

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        """The columns of `table` that define a stimulus, checked. Rows stay as they are.

        `table` loads a column when it is looked up, and names the near matches of one it lacks.
        """
        raise NotImplementedError

    def bind(self, stimuli: Stimuli) -> Predictor:
        """Predictions for these distinct stimuli. Work that needs no parameters is done here."""
        raise NotImplementedError

    def family(self, stimuli: Stimuli) -> Family:
        return Binomial(log_odds=True)

    def __repr__(self) -> str:
        held = "".join(f", {name} = {value:g}" for name, value in self.fixed.items())
        return f"<{self.name}: {', '.join(self.free)}{held}>"

    def _hold(self, values: Mapping[str, float]) -> None:
        for name, value in self._known(values, "fixed").items():
            number = self._all[name].read(value)
            if number.ndim or np.isnan(number):
                raise InputError(f"{name} must be fixed at one number, not {value!r:.60}.")
            self.fixed = self.fixed | {name: float(number)}

    def _known(self, given: Mapping[str, Values], option: str) -> Mapping[str, Values]:
        if not isinstance(given, Mapping):
            raise InputError(f"{option} must be a dict by parameter name, not {given!r:.60}.")
        if unknown := given.keys() - self._all.keys():
            raise InputError(
                f"{option} names {min(unknown)!r}; the parameters are {', '.join(self._all)}."
            )
        return given
