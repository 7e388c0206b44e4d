"""The density of first passage through bounds at ±radius(t), with a drift that changes too.

Between nodes the bounds are straight and the drift is constant. There, a path's density is that of
a driftless one between fixed bounds, times a factor for where it began and one for where it ended
(Girsanov's theorem, and Appell's transformation). So a step multiplies the density by a *kick*, for
the change of slopes at the node, and then by a matrix that no parameter changes. Nothing is
subtracted, so the leading edge and the far tail are as accurate, in the log, as the peak.
"""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.diffusion.varying.grid import NEGLIGIBLE, Grid

_SIDES = np.array([-1.0, 1.0])[:, None, None, None]
# Kicks sum a smooth force by the trapezoid rule, along paths that end like a square root. The error
# is ζ(−½) (Navot, 1961) times 2·√(2/π), the mean distance from the bound one unit before.
_ROOT_END = -0.2078862 * 2 * np.sqrt(2 / np.pi)
# In the log, how far kicks may move the density before it is rescaled.
_HEADROOM = 300
_UNDERFLOW = 1e-280


def log_flux(
    grid: Grid, time: Array, radius: Array, evidence: Array, start: Array, drift_sd: Array
) -> Array:
    """(2, S, M, G): the log density, in the table's clock, at the lower and the upper bound.

    `time`, `radius` and `evidence`, the integral of drift, are (M, J + 1) at the grid's nodes.
    `start` is (S, M, 1), from −1 to 1, and `drift_sd` is (M, 1).
    """
    lag = np.maximum(np.diff(time), 1e-300)
    drift, slope = np.diff(evidence) / lag, np.diff(radius) / lag
    first, now = radius[:, :1], radius[:, 1:-1]
    linear, square = -np.diff(drift) * now, np.diff(slope) * now / 2
    flux, log_scale = _propagate(grid, start, linear, square)

    distance = 1 - _SIDES * start
    # The share of the flux through a lone fixed bound is smooth, unlike the flux itself.
    lone = np.exp(_log_lone(distance, grid.clock[1:-1]))
    flux[..., 0] = lone[..., 0]
    share = np.log((flux + _UNDERFLOW) / (lone + _UNDERFLOW))
    share += first * start * (slope[:, :1] * start / 2 - drift[:, :1])
    share += (
        log_scale
        + now * (_SIDES * drift[:, :-1] - slope[:, :-1] / 2)
        - np.cumsum(drift * drift * lag, 1)[:, :-1] / 2
        + np.log(now / first) / 2
        + np.tanh(_ROOT_END * np.sqrt(np.diff(grid.clock[:-1])) * (_SIDES * linear + 2 * square))
    )
    # At clock 0 the share is a limit, which the next two nodes point to.
    back = grid.clock[1] / (grid.clock[2] - grid.clock[1])
    share = np.concatenate([(1 + back) * share[..., :1] - back * share[..., 1:2], share], -1)
    flux = share @ grid.to_table + _log_lone(distance, grid.table)
    if drift_sd.any():
        # A constant added to the drift changes no kick, so its normal law integrates out.
        time, radius, evidence = (each[:, :-1] @ grid.to_table for each in (time, radius, evidence))
        spread = 1 + drift_sd**2 * np.maximum(time, 0)
        surplus = drift_sd * (_SIDES * radius - evidence - first * start)
        flux += (surplus * surplus / spread - np.log(spread)) / 2
    return flux


def _propagate(grid: Grid, start: Array, linear: Array, square: Array) -> tuple[Array, Array]:
    """The (2, S, M, J − 1) flux after each step but the last, and the log of its scale."""
    position, lag = grid.position, grid.clock[1]
    sizes = np.stack([linear.T, square.T], -1).clip(-_HEADROOM / 2, _HEADROOM / 2)
    moved = np.fmax.reduce(abs(linear) + abs(square)).cumsum() // _HEADROOM
    rescale = [moved[0] > 0, *(moved[1:] != moved[:-1]).tolist()]
    kicks = sizes.reshape(-1, 2) @ np.stack([position, position**2])
    kicks = np.exp(kicks, out=kicks).reshape(*sizes.shape[:2], -1)
    # The first step is too short for a path to feel both bounds.
    density = np.exp(-((position - start) ** 2) / (2 * lag)) / np.sqrt(2 * np.pi * lag)
    density *= -np.expm1(-2 * (1 - position) * (1 - start) / lag)
    density *= -np.expm1(-2 * (1 + position) * (1 + start) / lag)
    density[density < NEGLIGIBLE] = 0

    kicked = np.empty_like(density)
    source, target = (each.reshape(-1, len(position)) for each in (kicked, density))
    ends = density[..., :: len(position) - 1]
    flux, scales = np.zeros((len(kicks), *ends.shape)), np.zeros((len(kicks), *ends.shape[:2]))
    for node in range(1, len(kicks)):
        np.multiply(density, kicks[node - 1], out=kicked)
        if rescale[node - 1]:
            total = kicked.sum(-1) + _UNDERFLOW
            kicked /= total[..., None]
            scales[node] = np.log(total)
        np.dot(source, grid.steps[node], out=target)
        flux[node] = ends
    return np.ascontiguousarray(flux.transpose(3, 1, 2, 0)), scales.transpose(1, 2, 0).cumsum(-1)


def _log_lone(distance: Array, clock: Array) -> Array:
    """Lévy's density of first passage without drift through one bound."""
    return np.log(distance) - distance**2 / (2 * clock) - np.log(2 * np.pi * clock**3) / 2
