"""Sampling laws for von Mises angles, as functions of two standard normal draws.

Each law's `draw` gives the concentration κ, and the angle's departure in radians from the mean
direction, within ±π.
"""

from math import pi

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.models.base.ez import Law
from cogsure.models.diffusion.von_mises import MAX_RESULTANT, cosine_shape, drawn_concentration

# The normal score of a 95% interval.
_SCORE = 1.959964
# Fieller's limit for the sine at the point where Rayleigh's test stops rejecting uniform angles.
_OPENING = 0.8
# tanh(√(2/π)·z + …) is uniform; this is that slope.
_UNIFORM_SLOPE = (2 / pi) ** 0.5
_PI, _ONE = np.array(pi, np.float32), np.array(1, np.float32)


def near_uniform(n: Values, length: Values) -> Values:
    """Whether Rayleigh's test fails to reject uniform angles at the 5% level."""
    return n * length * length < -np.log(0.05)


def law(n: Values, length: Values, kappa: Values, method: str) -> Law:
    """The law for `n` angles with this mean resultant length and its concentration."""
    if method == "published":
        # Past an SD of 10 radians a wrapped normal is uniform.
        angle_sd = (n * kappa * length + 0.01) ** -0.5
        length_sd = ((1 - length * length) / n) ** 0.5
        return Law(2, _draw_published, (length, length_sd, angle_sd / (2 * pi)))
    sine, variance, skew = cosine_shape(kappa, length)
    skew = skew / n**0.5
    if method == "sampling":
        across = (sine / ((1 - length * length) * n - variance - 5 / 3 * sine)) ** 0.5
        return Law(2, _draw_sampling, (across, *_gamma(1 - length, (variance / n) ** 0.5, skew)))

    # Error across the true direction lengthens the resultant, and adds about se² to κ². For
    # concentrated angles that comes off the mean, and the law tends to the exact χ². For weak
    # ones half comes off each draw's square, which follows the exact (Rice) limits down to κ = 0.
    square, excess = length * length, 1 / (n * variance)
    off_square = excess * (1 - square) / 2
    mean = kappa - kappa * (excess - off_square) / (2 * kappa * kappa + off_square)
    cubic = _gamma(mean, (excess * (1 - square / n)) ** 0.5, skew)
    return Law(2, _draw, (*_direction(n, length, sine), off_square**0.5, *cubic))


def _direction(n: Values, length: Values, sine: Values) -> tuple[Values, Values]:
    """a and b such that π·tanh(az + bz³) is Student's t for strong data, and spreads for weak.

    The resultant's component across the true direction has mean 0 whatever κ is, which gives
    Fieller's limits for the sine of the error. They cannot tell a direction from its opposite, so
    once uniform angles are plausible the interval opens, up to 99% of the circle.
    """
    square = length * length + 1e-12
    # The more concentrated the angles, the more it costs that their variance is estimated.
    slope = (sine / (square * (n - 1.5 * length))) ** 0.5 / pi
    reach = _SCORE * (sine / (square * (n - 3.2 * square))) ** 0.5
    limit = np.arcsin(np.minimum(reach, 1)) / pi + 4 * (reach - _OPENING) * (reach > _OPENING)
    slope = np.minimum(slope, _UNIFORM_SLOPE)
    return slope, (np.arctanh(np.minimum(limit, 0.99)) - slope * _SCORE) / _SCORE**3


def _gamma(mean: Values, sd: Values, skew: Values) -> tuple[Values, ...]:
    """Wilson and Hilferty's cubic in a normal score, for a Gamma with these moments."""
    bend = skew / 6
    root = 1 - bend * bend
    offset = sd * bend * (1 + root + root * root) / 3
    return sd * bend * bend / 3, sd * bend * root, sd * root * root, mean - offset


def _polynomial(normal: Array, highest: Values, *others: Values) -> Array:
    draws = highest * normal
    for coefficient in others[:-1]:
        draws += coefficient
        draws *= normal
    draws += others[-1]
    return draws


def _draw(
    normal: Array, slope: Values, bend: Values, floor: Values, *cubic: Values
) -> tuple[Array, Array]:
    kappa = _polynomial(normal[0], *cubic)
    np.maximum(kappa, floor, out=kappa)
    kappa *= kappa
    kappa -= floor * floor
    angle = bend * (normal[1] * normal[1])
    angle += slope
    angle *= normal[1]
    np.tanh(angle, out=angle)
    angle *= _PI
    return np.sqrt(kappa, out=kappa), angle


def _draw_sampling(normal: Array, across: Values, *cubic: Values) -> tuple[Array, Array]:
    """The mean cosine C is nearly Gamma, and the mean sine a correlation times √(1 − C²)."""
    gap = _polynomial(normal[0], *cubic).clip(1e-9, 1.99)
    cosine = _ONE - gap
    spread = gap * (_ONE + cosine)
    share = np.tanh(across * normal[1])
    sine = np.sqrt(spread) * share
    spread *= _ONE - share * share
    length = np.sqrt(cosine * cosine + sine * sine)
    return drawn_concentration(length, spread), np.arctan2(sine, cosine)


def _draw_published(
    normal: Array, length: Values, length_sd: Values, turns_sd: Values
) -> tuple[Array, Array]:
    """The paper's two independent Normals; a length outside [0, 1) moves to the nearer end."""
    length = (length + length_sd * normal[0]).clip(0, MAX_RESULTANT)
    angle = turns_sd * normal[1]
    angle -= np.rint(angle)
    angle *= _PI + _PI
    return drawn_concentration(length, _ONE - length * length), angle
