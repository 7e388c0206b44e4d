"""The columns of a detection task, and the responses of one with confidence ratings."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.models.base.families import Multinomial

#: As on a scale from 0 to 20.
MAX_RATINGS = 21

#: For signal, and for noise.
WORDS = (
    ("old", "present", "signal", "target", "studied"),
    ("new", "absent", "noise", "lure", "foil", "distractor", "nontarget", "unstudied"),
)
SIGNAL = Column("signal", "binary", ("signal_present", "stimulus"), words=WORDS)


@dataclass(frozen=True)
class Rating(Column):
    """A category from "sure no" up, given to a `SIGNAL` or to noise."""

    #: Whether its levels are known. If not, a table may have any number.
    stated: bool = True

    @classmethod
    def of(cls, count: int, stated: bool) -> Self:
        levels = tuple(str(level + 1) for level in range(count))
        return cls("response", "category", ("rating", "resp"), levels=levels, stated=stated)


class Ordinal(Multinomial):
    """Categories that cut one distribution into parts, from tail to tail."""

    def slopes(self, eta: Array, cumulant: Array, y: Array, n: Array) -> tuple[Array, Array]:
        expected, size = self.expect(eta, cumulant, n), self.unit.shape[1]
        tails = np.arange(1, y.shape[-1] + 1) % size < 2
        # An empty tail bends the likelihood by about its expected count, and not by its count.
        return y - expected, np.where(tails & (y == 0), expected, y)
