"""One parameter's smooth density, and the normal scores that it gives."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.labels import Quantity
from cogsure.distribution import weighted

BINS = 1024
# Kernel widths to choose among, as shares of the widest that any law needs (Terrell, 1990).
_WIDTHS = np.geomspace(0.06, 1, 7)
# The share of a wide Laplace law, which orders the points that no kernel reaches.
_BACKGROUND = 1e-3
# Mass too small to stretch the grid for, or to give a more extreme score.
_NEGLIGIBLE = 1e-7
_LEVELS = (np.arange(128) + 0.5) / 128


@dataclass(frozen=True)
class Scale:
    """asinh((x − centre) / unit): linear near the centre and logarithmic far from it."""

    centre: float
    unit: float

    @classmethod
    def nearest_normal(cls, values: Array, mass: Array) -> Self:
        """The scale on which sorted, distinct `values` are most likely under a normal law."""
        typical = values[mass.cumsum().searchsorted(_LEVELS * mass.sum())]
        if typical[0] == typical[-1]:
            typical = values
        centres, units = [], []
        for centre in (typical[len(typical) // 2], 0.0, values[0], values[-1]):
            away = np.sort(np.abs(typical - centre))
            away = away[away > 0]
            centres += [centre] * 5
            units += [*away[[0, len(away) // 10, len(away) // 2, -1]], 10 * away[-1]]
        shifted, unit = typical - np.array(centres)[:, None], np.array(units)[:, None]
        spread = np.arcsinh(shifted / unit).std(1)
        cost = np.log(np.where(spread > 0, spread, np.inf) * unit[:, 0])
        best = (cost + np.log1p((shifted / unit) ** 2).mean(1) / 2).argmin()
        return cls(centres[best], units[best])

    def forward(self, values: Array) -> Array:
        return np.arcsinh((values - self.centre) / self.unit)

    def back(self, positions: Array) -> Array:
        return self.centre + self.unit * np.sinh(positions)

    def log_slope(self, values: Array) -> Array:
        return -np.log(self.unit) - np.log1p(((values - self.centre) / self.unit) ** 2) / 2


@dataclass(frozen=True, eq=False)
class Marginal:
    """A binned kernel estimate on a `Scale`, reflected at bounds.

    Mass on a bound has no density of its own. It counts as if spread over one standard deviation,
    so a heavy pile ranks with the mode and a slight one with the tail that it stands for.
    """

    quantity: Quantity
    scale: Scale
    #: Evenly spaced positions on the scale, and the log density and normal score at each.
    nodes: Array
    log_density: Array
    scores: Array
    sd: float
    #: The mass on the lower and the upper bound.
    piles: tuple[float, float]
    #: About the gap between distinct values, in standard deviations.
    spacing: float

    @classmethod
    def of(cls, quantity: Quantity, draws: Array, weights: Array | None) -> Self:
        """From draws that are finite and not all the same."""
        values, mass = weighted.distinct(draws, weights)
        low, high = quantity.on_bounds(values)
        # Estimates may stray past a limit that true values respect; it is then no bound of theirs.
        lower = quantity.lower if low[0] or values[0] > quantity.lower else -np.inf
        upper = quantity.upper if high[-1] or values[-1] < quantity.upper else np.inf
        low, high = low & low[0], high & high[-1]
        if np.count_nonzero(~(low | high) & (mass > _NEGLIGIBLE)) < 2:
            low = high = np.zeros_like(low)
        inside = ~(low | high)
        scale = Scale.nearest_normal(values[inside], mass[inside])
        positions = scale.forward(values)
        sd = float(weighted.sd(positions, mass))
        piles = float(mass[low].sum()), float(mass[high].sum())

        held = positions[mass.cumsum().searchsorted([_NEGLIGIBLE, 1 - _NEGLIGIBLE])]
        support = scale.forward(np.array([lower, upper]))
        start, stop = np.clip(held + sd * np.array([-2, 2]), *support)
        nodes, step = np.linspace(start, stop, BINS + 1, retstep=True)
        bins = np.clip((positions[inside] - start) / step, 0, BINS - 1).astype(int)
        background = np.exp(-np.minimum(np.abs(nodes[:-1] - positions @ mass) / sd, 200))
        background *= _BACKGROUND * (1 - sum(piles)) / background.sum()
        shares = (1 - _BACKGROUND) * _smooth(bins, mass[inside], sd / step, background) + background

        below = piles[0] + np.concatenate([[0], shares.cumsum()])
        edges = np.concatenate([shares[:1], (shares[1:] + shares[:-1]) / 2, shares[-1:]])
        bounded = Quantity(quantity.name, lower=lower, upper=upper)
        spacing = float(np.gradient(positions[inside]) @ mass[inside]) / sd
        return cls(bounded, scale, nodes, np.log(edges / step), _score(below), sd, piles, spacing)

    def at(self, values: Array) -> tuple[Array, Array]:
        """The log density on the natural scale, and the normal score, of finite values."""
        positions = self.scale.forward(values)
        within = np.clip(positions, self.nodes[0], self.nodes[-1])
        place = (within - self.nodes[0]) * (BINS / (self.nodes[-1] - self.nodes[0]))
        left = np.minimum(place.astype(int), BINS - 1)
        place -= left
        log_density, scores = (
            table[left] + place * np.diff(table)[left] for table in (self.log_density, self.scores)
        )
        log_density -= np.abs(positions - within) / self.sd
        low, high = self.quantity.on_bounds(values)
        for on, pile, side in zip((low, high), self.piles, (1, -1), strict=True):
            if pile:
                log_density[on] = np.maximum(log_density[on], np.log(pile / self.sd))
                scores[on] = side * _score(np.array(pile / 2))
        outside = (values < self.quantity.lower) & ~low | (values > self.quantity.upper) & ~high
        log_density[outside] = -np.inf
        return log_density + self.scale.log_slope(values), scores

    def spread(self, draws: Array, scores: Array, rng: np.random.Generator) -> Array:
        """The scores of draws, with each pile scattered over its tail so that they are normal."""
        scores = scores.copy()
        for on, pile, side in zip(self.quantity.on_bounds(draws), self.piles, (1, -1), strict=True):
            if pile:
                scores[on] = side * _score(pile * rng.random(np.count_nonzero(on)))
        return scores


def _score(below: Array) -> Array:
    return ndtri(np.clip(below, _NEGLIGIBLE, 1 - _NEGLIGIBLE))


def _smooth(bins: Array, mass: Array, sd: float, background: Array) -> Array:
    """The mass of each bin under the kernel that best predicts each distinct value from the rest.

    Leaving out a value with all its ties keeps a grid or discrete estimates from becoming a comb.
    """
    binned, squares = np.bincount(bins, mass, BINS), np.bincount(bins, mass**2, BINS)
    widest = 1.144 * sd * (squares.sum() / binned.sum() ** 2) ** 0.2
    widths = np.maximum(_WIDTHS * widest, 1.5)[:, None]
    used = np.flatnonzero(binned)
    own = squares[used] / binned[used] / (widths * np.sqrt(2 * np.pi))
    others = np.maximum(_blur(binned, widths)[:, used] - own, 0)
    width = 1.5 * widths[(np.log(others + background[used]) @ binned[used]).argmax()]
    # A second pass restores the peaks and tails that the first flattens (Jones, Linton & Nielsen,
    # 1995), and so affords the wider kernel.
    first = _blur(binned, width) + 1e-12
    smooth = first * _blur(binned / first, width)
    return smooth * (binned.sum() / smooth.sum())


def _blur(binned: Array, widths: Array) -> Array:
    """Convolves with normal kernels, reflecting at both ends."""
    damping = np.exp(-np.minimum((widths * np.arange(BINS + 1) * (np.pi / BINS)) ** 2 / 2, 50))
    mirrored = np.fft.rfft(np.concatenate([binned, binned[::-1]]))
    return np.maximum(np.fft.irfft(mirrored * damping)[..., :BINS], 0)
