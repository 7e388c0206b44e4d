"""The shapes of a psychometric function, each in its own standard units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from cogsure.core.arrays import Array, Values
from cogsure.core.reprs import brief


class Sigmoid(NamedTuple):
    #: Its value, one less that value (with no loss of digits), and its slope.
    curve: Callable[[Array], tuple[Array, Array, Array]]
    inverse: Callable[[Values], Array]
    #: Whether it is a function of the intensity's logarithm.
    logarithmic: bool = False

    def __repr__(self) -> str:
        return brief(self)

    @property
    def width(self) -> float:
        return float(self.inverse(0.95) - self.inverse(0.05))


def _normal(z: Array) -> tuple[Array, Array, Array]:
    z = z.clip(-12, 12)
    tail, below = ndtr(-abs(z)), z < 0
    slope = np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
    return np.where(below, tail, 1 - tail), np.where(below, 1 - tail, tail), slope


def _logistic(z: Array) -> tuple[Array, Array, Array]:
    z = z.clip(-75, 75)
    value, rest = expit(z), expit(-z)
    return value, rest, value * rest


def _gumbel(z: Array) -> tuple[Array, Array, Array]:
    hazard = np.exp(z.clip(-75, 4.3))
    rest = np.exp(-hazard)
    return -np.expm1(-hazard), rest, hazard * rest


def _gumbel_inverse(share: Values) -> Array:
    return np.asarray(np.log(-np.log1p(-share)))


def _reversed_gumbel(z: Array) -> tuple[Array, Array, Array]:
    rest, value, slope = _gumbel(-z)
    return value, rest, slope


SIGMOIDS = {
    "normal": Sigmoid(_normal, ndtri),
    "logistic": Sigmoid(_logistic, logit),
    "gumbel": Sigmoid(_gumbel, _gumbel_inverse),
    "reversed-gumbel": Sigmoid(_reversed_gumbel, lambda share: -_gumbel_inverse(1 - share)),
    "weibull": Sigmoid(_gumbel, _gumbel_inverse, logarithmic=True),
}
