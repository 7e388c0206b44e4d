"""The chance that a diffusion has reached neither bound, once it has had time to spread out.

It is then a sum of a few sine waves between the bounds, each of which decays at its own rate
(Feller, 1968). The letters are those of `wiener`, and nothing varies but the time.
"""

import numpy as np

from cogsure.core.arrays import Array

#: From this t/a² on, the first wave left out is under exp(1/2u − 81π²u/2) = 10⁻⁹ at any drift.
SPREAD = 0.07
_WAVES = np.pi * np.arange(1.0, 9)[:, None, None]
# A wave's slope at the upper bound, over that at the lower.
_SIGNS = np.resize([1.0, -1.0], _WAVES.shape)
# A wave this faint beside the first is nothing, and stays clear of slow subnormal numbers.
_FAINT = -60.0


def undecided(
    slopes: bool, t: Array, width: Array, v: Array, a: Array, w: Array
) -> tuple[Array, dict[str, Array]]:
    """The mean chance over times from t to t + `width`, and its slopes. The arrays have two
    axes and broadcast together."""
    spreading = np.square(_WAVES / a) / 2
    rate = spreading + v * v / 2
    # Drift tilts the waves, toward the upper bound if it is positive.
    exponent = -v * a * w - rate[0] * t
    lower, upper = np.exp(exponent), _SIGNS * np.exp(exponent + v * a)
    fall = rate * width
    lost = -np.expm1(-fall)
    decay = np.exp(np.maximum((spreading[0] - spreading) * t, _FAINT))
    decay = decay * (lost / (fall * rate) * (_WAVES / (a * a)))
    sines, both = np.sin(_WAVES * w), (lower + upper) * decay
    terms = sines * both
    chance = terms.sum(0)
    if not slopes:
        return chance, {}
    # Each wave's mean time within the `width`, as a share of it.
    within = 1 + 1 / fall - 1 / lost
    by_rate, by_time = terms * -(t + width * within + 1 / rate), terms * rate
    by_tilt = (sines * upper * decay).sum(0) - w * chance
    return chance, {
        "drift": a * by_tilt + v * by_rate.sum(0),
        "boundary": v * by_tilt - 2 * (chance + (by_rate * spreading).sum(0)) / a,
        "start": (_WAVES * np.cos(_WAVES * w) * both).sum(0) - v * a * chance,
        # A later non-decision time leaves less time to decide.
        "ndt": by_time.sum(0),
        "ndt_range": (by_time * (0.5 - within)).sum(0),
    }
