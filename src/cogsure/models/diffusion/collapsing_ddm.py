"""The diffusion model with bounds that close in, simulated from its first-passage density.

The density without drift solves a Volterra equation (Buonocore, Nobile & Ricciardi, 1987). Drift v
multiplies it by exp(±v·b(t) − v²t/2) at the bounds ±b(t). Below, the first radius is the unit of
evidence and its square the unit of time.
"""

import numpy as np
from scipy.special import expit

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.diffusion import choice_rt

# Survival falls like exp(−π²/8·∫dt/b²), so about one trial in a million outlasts this integral.
_HORIZON = 11.0
# Both grids are finest at the start, where the density rises steeply.
_NODES = np.linspace(0, 1, 65) ** 2
_FINE = np.linspace(0, 1, 1025) ** 2
_LATER, _EARLIER = np.tril_indices(len(_NODES) - 1, -1)
# −ζ(−½) corrects the trapezoid rule for an integrand that ends like a square root (Navot, 1961).
_ROOT_END = 0.2078862


class CollapsingDDM(SimulatorModel):
    """The drift diffusion model with collapsing bounds and an unbiased start, for `learn`.

    After a decision time t the bounds are 2·boundary / (1 + exp(collapse·t)) apart. `collapse` is
    a rate a second: the separation has halved by 1.1/collapse seconds, and 0 gives `DDM`, whose
    `drift`, `boundary` and `ndt` these are.

    Parameters
    ----------
    bounds
        Ranges to learn in place of the defaults: drift -3.5 to 3.5, boundary 0.3 to 3, ndt 0.1 to
        0.6 and collapse 0 to 6.
    """

    def __init__(self, bounds: choice_rt.Bounds | None = None) -> None:
        bounds = choice_rt.ranges({"collapse": (0.0, 6.0)}, bounds)
        if bounds["collapse"][0] < 0:
            raise InputError(
                f"The bounds of collapse are {bounds['collapse']}; start at 0 or more."
            )
        super().__init__(
            _simulate,
            choice_rt.summarize,
            bounds,
            name="CollapsingDDM",
            conventions="DDM with noise 1, unbiased start, and bounds 2·boundary / "
            "(1 + exp(collapse·t)) apart",
            columns=choice_rt.COLUMNS,
        )


def _simulate(
    rng: np.random.Generator, n: int, drift: float, boundary: float, ndt: float, collapse: float
) -> dict[str, Array]:
    radius = boundary / 2
    strength, rate = drift * radius, collapse * radius**2
    edges, mass = passage_times(strength, rate)
    time = np.interp(rng.random(n), np.append(0, mass.cumsum() / mass.sum()), edges)
    correct = rng.random(n) < expit(2 * strength * _bound(time, rate))
    return {"rt": ndt + radius**2 * time, "correct": correct.astype(np.int8)}


def passage_times(strength: float, rate: float) -> tuple[Array, Array]:
    """The edges of narrow bins of decision time, and the probability of each bin."""
    # b(t) < 2·exp(−rate·t), so the integral has reached the horizon by this time.
    end = min(_HORIZON, np.log1p(8 * rate * _HORIZON) / (2 * rate)) if rate else _HORIZON
    edges = end * _FINE
    time, width = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    bound = _bound(time, rate)
    clock = np.append(0, np.cumsum(width / bound**2))
    nodes = np.interp(_HORIZON * _NODES, clock, edges)
    # The log of the share is smooth enough to interpolate, unlike the density itself.
    share = np.interp(time, nodes[1:], np.log(_first_share(nodes, rate)))
    tilt = np.logaddexp(strength * bound, -strength * bound) - strength**2 * time / 2
    return edges, width * _flux(bound, time, _slope(bound, rate), share + tilt)


def _first_share(nodes: Array, rate: float) -> Array:
    """The density without drift at each node after 0, as a share of the equation's free term."""
    time, weight = nodes[1:], np.gradient(nodes)[1:]
    bound = _bound(time, rate)
    slope = _slope(bound, rate)
    now, then, lag = bound[_LATER], bound[_EARLIER], time[_LATER] - time[_EARLIER]
    same, opposite = (_flux(now + side * then, lag, slope[_LATER]) for side in (-1, 1))
    system = np.eye(len(time))
    system[_LATER, _EARLIER] = (same + opposite) * weight[_EARLIER]
    adjacent = _LATER == _EARLIER + 1
    system[_LATER[adjacent], _LATER[adjacent]] += _ROOT_END * (same * lag)[adjacent]
    # Floored, because the free term underflows at the first nodes and the tail is near rounding.
    free = np.maximum(_flux(bound, time, slope), 1e-200)
    return np.clip(np.linalg.solve(system, free) / free, 1e-12, None)


def _flux(distance: Array, time: Array, slope: Array, log_factor: Array | float = 0.0) -> Array:
    """The rate at which free paths cross the tangent to a bound `distance` from their start."""
    speed = distance / time
    return (speed - slope) * np.exp(log_factor - speed * distance / 2) / np.sqrt(2 * np.pi * time)


def _bound(time: Array, rate: float) -> Array:
    return 2 * expit(-rate * time)


def _slope(bound: Array, rate: float) -> Array:
    return -rate * bound * (1 - bound / 2)
