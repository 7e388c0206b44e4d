"""What residuals say of a Gaussian model's noise."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr

from cogsure.core.arrays import Array
from cogsure.distribution import Flag
from cogsure.models.base.families import Gaussian

# An SD that is off by this factor takes a 95% interval's coverage to about 92.5% or 97%.
_HARMFUL = 1.1
_LEVEL = 0.001
# Residual squares are a difference of sums, which below this share of them is rounding error.
_RESOLVED = 1e-13

TOO_FEW = Flag(
    "too few trials to estimate the noise",
    "It takes more trials than the mean has parameters. If you know its SD, give it as noise.",
    fatal=True,
)
NO_NOISE = Flag(
    "no noise",
    "The model fits every response exactly, so the intervals mean nothing. Check that the response "
    "is not constant, or computed from the stimuli. If you know its SD, give it as noise.",
)
MISSTATED = Flag(
    "noise unlike the residuals",
    "The noise that was given is far from the residuals' SD, so the intervals have the wrong "
    "width. Leave out noise to have it estimated.",
)


class Residuals(NamedTuple):
    """Of N data sets: the sums of their squares, and their degrees of freedom."""

    squares: Array
    df: Array

    @classmethod
    def of(cls, eta: Array, y: Array, n: Array, means: int) -> "Residuals":
        """η is at the estimates, and `means` counts the parameters that were fitted to it."""
        squares = Gaussian.residuals(eta, y, n)[1][:, 0]
        return cls(squares * (squares > _RESOLVED * y[:, -1]), (n[:, -1] - means).clip(0))

    @property
    def sd(self) -> Array:
        return np.sqrt(self.squares / self.df.clip(1))

    def pooled(self, which: Array | slice = slice(None)) -> "Residuals":
        return Residuals(*(part[which].sum(keepdims=True) for part in self))

    def contradict(self, noise: float) -> Array:
        """Which are far enough from this SD to do harm, and further than chance would put any."""
        below = chdtr(self.df.clip(1), self.squares / noise**2)
        clear = 2 * np.minimum(below, 1 - below) < _LEVEL / len(self.df)
        return clear & (self.df > 0) & ((self.sd > noise * _HARMFUL) | (self.sd < noise / _HARMFUL))
