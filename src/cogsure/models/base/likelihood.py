"""Models that are fitted by maximum likelihood."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Layout, Stimuli
from cogsure.core.errors import InputError
from cogsure.core.order import Order, Pairs
from cogsure.core.scales import Scale, natural_scale
from cogsure.core.works import Citation
from cogsure.distribution import Quantity

MAX_PARAMETERS = 40

Bounds: TypeAlias = Mapping[str, tuple[float, float]]


class LikelihoodModel:
    """What every likelihood model shares: bounds and fixed values."""

    name: str
    #: What a reader must know to compare these parameters with others.
    conventions: str
    citation: Citation | None = None
    #: The parameters that a plan may leave out, and the values that it then takes as known.
    assumed: Mapping[str, float] = {}
    #: Those that act through their squares, as an SD does. At 0 only the square has a slope.
    squared: tuple[str, ...] = ()
    #: Those that trade off with others along straight lines, which a logarithm would bend.
    linear: tuple[str, ...] = ()
    #: Those from 0 to 1 whose small values trade off with another's large ones, as a learning
    #: rate's do with sensitivity. They are searched on a log scale, where that ridge is straight.
    rates: tuple[str, ...] = ()
    #: For those that are often 0 and hard to estimate, the width of an interval that rules out few
    #: of the values that experiments find.
    vague: Mapping[str, float] = {}
    #: Whether its counts of binary responses may scatter more than binomial ones.
    overdispersed = False
    #: Those that must stay in order, fixed ones too. They need finite bounds.
    rising: Pairs = ()
    #: Whether that order is a hypothesis, which data can contradict, and not part of their meaning.
    restricted = False

    @property
    def effort(self) -> int:
        """Roughly how many times as long a trial takes as in the plainest model of its kind. Pieces
        of work are that much smaller, so that even a few people keep all cores busy."""
        return 1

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
        # A user's parameter is only a name, so its scale follows from the user's bounds.
        self._scales = {q.name: natural_scale(q) for q in quantities if q != Quantity(q.name)}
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
        return tuple(
            self._narrowed.get(name, q) for name, q in self._all.items() if name not in self.fixed
        )

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Of every parameter. A fixed one's is its value twice."""
        free = {q.name: (q.lower, q.upper) for q in self.parameters}
        return free | {name: (value, value) for name, value in self.fixed.items()}

    @property
    def order(self) -> Pairs:
        """Among those that are estimated. A fixed one acts through the others' bounds."""
        return tuple(pair for pair in self.rising if self.fixed.keys().isdisjoint(pair))

    @property
    def free(self) -> tuple[str, ...]:
        return tuple(quantity.name for quantity in self.parameters)

    @property
    def natural_scales(self) -> dict[str, Scale]:
        """A user's bounds change a built-in parameter's scale only if it cannot hold them."""
        return {
            q.name: own if (own := self._scales.get(q.name)) and own.holds(q) else natural_scale(q)
            for q in self.parameters
        }

    @property
    def layouts(self) -> tuple[Layout, ...]:
        raise NotImplementedError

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

    def __repr__(self) -> str:
        held = "".join(f", {name} = {value:g}" for name, value in self.fixed.items())
        return f"<{self.name}: {', '.join(self.free)}{held}>"

    def _hold(self, values: Mapping[str, float]) -> None:
        for name, value in self._known(values, "fixed").items():
            number = self._all[name].read(value)
            if number.ndim or np.isnan(number):
                raise InputError(f"{name} must be fixed at one number, not {value!r:.60}.")
            self.fixed = self.fixed | {name: float(number)}
        self._narrowed = self._narrow() if self.rising else {}

    def _narrow(self) -> dict[str, Quantity]:
        """The ordered parameters, with the bounds that they leave each other."""
        order, every = Order(list(self._all), self.rising), list(self._all.values())
        for at in np.flatnonzero(order.under.diagonal())[:1].tolist():
            raise InputError(
                f"The order restrictions put {every[at].name} below itself. To make parameters "
                "equal, use '='."
            )
        ends = np.array([[self.fixed.get(q.name, e) for e in (q.lower, q.upper)] for q in every])
        lower, upper = order.raised(ends[:, 0]), order.lowered(ends[:, 1])
        found = {}
        for at in order.rising:
            q, low, high = every[at], float(lower[at]), float(upper[at])
            if not np.isfinite(high - low):
                raise InputError(f"{q.name} is kept in order, and so needs finite bounds.")
            if low > high or (low == high and q.name not in self.fixed):
                raise InputError(
                    f"With the bounds and fixed values, the order leaves {q.name} no room: it must "
                    f"be at least {low:g} and at most {high:g}."
                )
            found[q.name] = replace(q, lower=low, upper=high)
        return found

    def _known(self, given: Mapping[str, Values], option: str) -> Mapping[str, Values]:
        if not isinstance(given, Mapping):
            raise InputError(f"{option} must be a dict by parameter name, not {given!r:.60}.")
        if unknown := given.keys() - self._all.keys():
            raise InputError(
                f"{option} names {min(unknown)!r}; the parameters are {', '.join(self._all)}."
            )
        return given
