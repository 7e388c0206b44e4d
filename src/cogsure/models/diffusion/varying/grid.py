"""What the solver shares between all parameters: its nodes, and diffusion from each to the next.

Positions are in units of the bounds' current radius, and the clock is ∫dt/radius². On those scales
the bounds stay at ±1, so these matrices are made once.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cogsure.core.arrays import Array

_INTERVALS = 36
# Each step is longer than the last by this share, since densities change ever more slowly.
_GROWTH = 0.15
# Survival falls at least like exp(−π²/8·clock), so the tail past this is under 1e-16.
_END = 30.0
# A start that is 0.001 of the way from a bound has hardly reached it by this clock.
_BEGINNING = 1e-7
#: Smaller densities are 0, so that no product of two is subnormal, which is slow.
NEGLIGIBLE = 1e-150


@dataclass(frozen=True)
class Grid:
    #: (Y,) from −1 to 1.
    position: Array
    #: (J + 1,) from 0.
    clock: Array
    #: (J, Y, Y), to multiply a density on the right. The columns at the bounds give the flux there.
    steps: Array
    #: (G,) clocks at which the answer is tabulated, and their slope in the index.
    table: Array
    spacing: Array
    #: (J, G) takes a smooth function at all clocks but the last to the table's.
    to_table: Array


@cache
def grid(resolution: int = 1) -> Grid:
    """A `resolution` of 2 halves the steps in time."""
    position = np.linspace(-1, 1, 2 * round(_INTERVALS / 2 * resolution**0.5) + 1)
    growth = _GROWTH / resolution
    # The trapezoid rule is exact to 1e-4 for a step that spreads over one interval.
    scale = (position[1] - position[0]) ** 2 / growth
    clock = scale * np.expm1(growth * np.arange(np.log(_END / scale) / growth + 1))
    # The table is uniform in log clock where decisions fall, and coarser long before that.
    back = np.arange(0, 20, growth)[::-1]
    logs, slopes = -back - (back / 8) ** 6, growth * (1 + 6 / 8 * (back / 8) ** 5)
    table = clock[-2] * np.exp(logs)
    table, slopes = table[table > _BEGINNING], slopes[table > _BEGINNING]
    steps = np.array([_step(position, lag) for lag in np.diff(clock)])
    return Grid(position, clock, steps, table, table * slopes, _cubic(clock[:-1], table))


def _step(position: Array, lag: float) -> Array:
    """By the method of images, with the trapezoid rule's weights."""
    last, width = len(position) - 1, position[1] - position[0]
    images = width * np.arange(2 * last + 1) + 4 * np.arange(-8, 8)[:, None]
    normal = width * np.exp(-(images**2) / (2 * lag)) / np.sqrt(2 * np.pi * lag)
    free, flux = normal.sum(0), (images * normal).sum(0)[: last + 1] / lag
    source, target = np.ogrid[: last + 1, : last + 1]
    step = free[abs(source - target)] - free[source + target]
    step[:, 0], step[:, -1] = flux, flux[::-1]
    step[[0, -1]] = 0
    return np.where(step > NEGLIGIBLE, step, 0)


def _cubic(nodes: Array, points: Array) -> Array:
    """Lagrange's weights on the four nodes about each point."""
    near = np.clip(np.searchsorted(nodes, points) - 2, 0, len(nodes) - 4) + np.arange(4)[:, None]
    weights = np.zeros((len(nodes), len(points)))
    for own in range(4):
        others = nodes[np.delete(near, own, 0)]
        share = (points - others) / (nodes[near[own]] - others)
        weights[near[own], np.arange(len(points))] = share.prod(0)
    return weights
