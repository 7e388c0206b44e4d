"""Checks that a user's functions of time are ones that the solver can follow.

Each is made at (M, 1) points across the parameters' bounds, the first of them near the centre.
"""

from dataclasses import replace

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.models.base.timed import ByKind
from cogsure.models.diffusion.varying.functions import ARRAYS, Function
from cogsure.models.diffusion.varying.process import Process

_TIMES = np.append(0, np.geomspace(0.002, 10, 400))
#: The largest share of trials that the solver may misplace.
TOLERANCE = 0.01


def check_function(function: Function, at: ByKind, *, separation: bool) -> None:
    time = np.tile(_TIMES, (len(next(iter(at.values()))), 1))
    values = function(time, at)
    # Drift is only integrated, so it may be infinite at 0. Bounds that have met have no later part.
    matters = time > 0
    if separation:
        matters = np.cumsum(values <= 0, 1) == 0
        if not values[0, 0] > 0:
            raise InputError(
                f"{function.title} gives {values[0, 0]:g} at {_where(function, at, 0, 0)}, but the "
                "bounds must start apart."
            )
    undefined = ~np.isfinite(values) & matters
    if undefined[0].any() or undefined.any(1).mean() > 0.5:
        row, column = np.argwhere(undefined)[0]
        raise InputError(
            f"{function.title} gives {values[row, column]:g} at "
            f"{_where(function, at, row, _TIMES[column])}. It must be finite for every t from 0 on."
        )
    alone = function(time[:1, 1:-1:7], {name: each[:1] for name, each in at.items()})
    if not np.allclose(alone, values[:1, 1:-1:7], 1e-5, equal_nan=True):
        raise InputError(f"{function.title} is random, or mixes the entries of an array. {ARRAYS}")
    if separation:
        values = np.maximum(values, 0)
    _check_jumps(function, at, np.where(np.isfinite(values), values, 0))


def misplaced(process: Process, at: ByKind) -> Array:
    """(M,) shares of trials that halving the steps moves to another time or response."""
    coarse, sets, _ = process.solve(at)
    fine, _, sound = replace(process, resolution=2 * process.resolution).solve(at)
    rows = 2 * sets[..., None] + np.arange(2)[:, None]
    edges = np.exp(coarse.log_time[rows[..., 0]])
    one, other = (
        np.exp(law.log_between(rows, edges[..., :-1], edges[..., 1:])) for law in (coarse, fine)
    )
    return np.where(sound[:, 0], abs(one - other).sum((1, 2)) / 2, 0)


def _check_jumps(function: Function, at: ByKind, values: Array) -> None:
    """A jump is a change that stays whole however closely it is looked at."""
    rows, changes = np.arange(len(values)), abs(np.diff(values[:, 1:]))
    cell = changes.argmax(1) + 1
    early, late = _TIMES[cell], _TIMES[cell + 1]
    for _ in range(3):
        time = np.linspace(early, late, 65, axis=1)
        steps = abs(np.diff(function(time, at)))
        cell = steps.argmax(1)
        early, late = time[rows, cell], time[rows, cell + 1]
    jumps = steps.max(1) > changes.max(1) / 2 + 1e-5 * abs(values[:, 1:]).max(1)
    for row in np.flatnonzero(jumps).tolist():
        raise InputError(
            f"{function.title} jumps at {_where(function, at, row, late[row])}, and the solver "
            "needs one that changes smoothly. For a step at `onset`, write "
            "scipy.special.expit((t - onset) / 0.02), which takes about 0.1 s."
        )


def _where(function: Function, at: ByKind, row: int, time: float) -> str:
    values = (f"{name} = {at[name][row, 0]:.3g}" for name in function.names if name != "t")
    return ", ".join([f"t = {time:.3g}", *values])
