"""The scales on which effects add up and people are normally distributed."""

import re
from collections.abc import Callable, Sequence
from math import isclose
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.labels import Quantity
from cogsure.core.reprs import brief

# On a log or logit scale, a value's inner limits keep this share of its range from 0 and 1.
_MARGIN = 1e-3


class Scale(NamedTuple):
    name: str
    link: Callable[[Any], Array]
    back: Callable[[Any], Array]
    #: Of a value in its linked value.
    slope: Callable[[Any], Array]
    #: The values that it can link.
    lower: float = -np.inf
    upper: float = np.inf

    def __repr__(self) -> str:
        return brief(self)

    def __reduce__(self) -> str:
        """A model that goes to another process finds that one's scale of this name."""
        return self.name.upper()

    def holds(self, quantity: Quantity) -> bool:
        return self.lower <= quantity.lower and quantity.upper <= self.upper

    def bounds(self, quantity: Quantity) -> Array:
        """Its lower and upper bound, on this scale."""
        with np.errstate(divide="ignore"):
            return self.link(np.array([quantity.lower, quantity.upper], float))

    def limits(self, quantity: Quantity) -> tuple[float, float]:
        """The bounds, moved in from any that this scale would put infinitely far."""
        lower, upper = quantity.lower, quantity.upper
        if lower == self.lower == 0:
            lower = _MARGIN * min(upper, 1)
        return lower, min(upper, self.upper - _MARGIN)

    def within(self, quantity: Quantity, values: Array) -> Array:
        """The linked values, with any that would be infinite at its `limits`."""
        return self.link(values.clip(*self.limits(quantity)))

    def label(self, name: str) -> str:
        return name if self is IDENTITY else f"{self.name} {name}"


def _exp(linked: Any) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(linked))


IDENTITY = Scale("identity", np.asarray, np.asarray, np.ones_like)
LOG = Scale("log", np.log, _exp, np.asarray, 0)
LOGIT = Scale("logit", logit, expit, lambda value: value * (1 - value), 0, 1)
SCALES = {scale.name: scale for scale in (IDENTITY, LOG, LOGIT)}


def natural_scale(quantity: Quantity) -> Scale:
    """The one on which any number is a possible value."""
    if not LOG.holds(quantity):
        return IDENTITY
    # Under 1, a time or a rate that spans orders of magnitude is still no proportion.
    rate = 0 < 100 * quantity.lower <= quantity.upper
    rate &= not isclose(quantity.lower + quantity.upper, 1)
    return LOGIT if LOGIT.holds(quantity) and not (quantity.unit or rate) else LOG


def read_scaled(text: str, parameters: Sequence[Quantity]) -> tuple[str, Scale | None]:
    """From "log(k)", the parameter and the scale. Any other text is a name as it stands."""
    found, known = re.fullmatch(r"\s*(\w+)\((.+)\)\s*", str(text)), {q.name: q for q in parameters}
    if text in known or not found or (name := found[2].strip()) not in known:
        return text, None
    if found[1] not in SCALES:
        raise InputError(f"There is no scale {found[1]!r}; choose from {', '.join(SCALES)}.")
    scale, quantity = SCALES[found[1]], known[name]
    if not scale.holds(quantity):
        raise InputError(
            f"{name} runs from {quantity.lower:g} to {quantity.upper:g}, and a {scale.name} scale "
            f"takes only {scale.lower:g} to {scale.upper:g}."
        )
    return name, scale
