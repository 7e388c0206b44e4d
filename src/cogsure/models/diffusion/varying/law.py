"""A solved diffusion: the chance of each bound, and the law of the time taken to reach it.

Each law is kept as the log odds of having finished against log time. That curve is smooth and keeps
both tails. Density, survival and draws all come from it, so they agree and add up to one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.models.diffusion.varying.curves import interpolate, log_areas
from cogsure.models.diffusion.varying.grid import Grid

_INSTANT = 1e-12


@dataclass(frozen=True)
class Law:
    """Row 2·m is the lower bound of parameter set m, and the next is its upper bound."""

    #: (2·M,)
    log_chance: Array
    #: (2·M, G): the curve, and its slope.
    log_time: Array
    log_odds: Array
    slopes: Array

    @classmethod
    def of(cls, grid: Grid, log_flux: Array, log_radius: Array) -> Self:
        """From the (M, 2, G) density in the clock, and the (M, G) radius, at the table's nodes."""
        log_flux, log_spacing = log_flux.reshape(-1, len(grid.table)), np.log(grid.spacing)
        # Beyond the table the log density goes on straight.
        falls = np.maximum(log_flux[:, [1, -2]] - log_flux[:, [0, -1]], 0.1)
        beyond = log_flux[:, [0, -1]] + np.log(np.diff(grid.table)[[0, -1]] / falls)
        # From here on, densities are in the table's index, and pace is the seconds to a unit of it.
        log_flux, log_pace = log_flux + log_spacing, 2 * log_radius + log_spacing
        areas = log_areas(log_flux)
        before = np.logaddexp.accumulate(np.hstack([beyond[:, :1], areas]), 1)
        after = np.logaddexp.accumulate(np.hstack([beyond[:, 1:], areas[:, ::-1]]), 1)[:, ::-1]
        total = np.logaddexp(before[:, 0], after[:, 0])

        pace = np.exp(log_pace)
        first = pace[:, :1] / (log_pace[:, 1:2] - log_pace[:, :1]).clip(0.1)
        time = np.hstack([first, np.exp(log_areas(log_pace))]).cumsum(1)
        slopes = np.exp(log_flux + total[:, None] - before - after) * (time / pace).repeat(2, 0)
        log_chance = total - np.logaddexp(total[::2], total[1::2]).repeat(2)
        return cls(log_chance, np.log(time).repeat(2, 0), before - after, slopes)

    def log_between(self, rows: Array, early: Array, late: Array) -> Array:
        """The log chance of ending at a row's bound between two times."""
        early, late = self._log_odds(rows, np.stack(np.broadcast_arrays(early, late, rows)[:2]))
        gap = np.maximum(-np.expm1(early - late), 1e-300)
        # expit(late) − expit(early), without the subtraction.
        factor = gap / ((1 + np.exp(-abs(early))) * (1 + np.exp(-abs(late))))
        return self.log_chance[rows] + np.log(factor) + np.minimum(late, 0) - np.maximum(early, 0)

    def survival(self, sets: Array, time: Array) -> Array:
        lower, upper = (
            np.exp(self.log_chance[rows]) * expit(-self._log_odds(rows, time))
            for rows in (2 * sets, 2 * sets + 1)
        )
        return lower + upper

    def draw(self, rng: np.random.Generator, sets: Array) -> tuple[Array, Array]:
        """A decision time and its bound for each entry of `sets`."""
        upper = rng.random(sets.shape) < np.exp(self.log_chance[2 * sets + 1])
        inverse = self.log_odds, self.log_time, 1 / np.maximum(self.slopes, 1e-30)
        return np.exp(interpolate(*inverse, 2 * sets + upper, rng.logistic(size=sets.shape))), upper

    def _log_odds(self, rows: Array, time: Array) -> Array:
        points = np.log(np.maximum(time, _INSTANT))
        odds = interpolate(self.log_time, self.log_odds, self.slopes, rows, points)
        # After the table, the hazard stays as it is.
        if (late := np.maximum(points - self.log_time[:, -1].take(rows), 0)).any():
            odds += self.slopes[:, -1].take(rows) * np.expm1(late)
        return odds
