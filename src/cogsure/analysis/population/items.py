"""The variance that a sample of items adds to a population's weights.

An estimate is nearly a sum over its trials, so each item has a part in the weights. The squares of
those parts, summed over items, hold the items' variance and the trial noise. The people's variance
has that noise too, and some of the items' if people saw different ones. What it holds of each item
is just what the people's own estimator gives for that item's parts alone, so that is taken off.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cogsure.analysis.population.measurements import Measurements
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.engines.items import LONE, ItemShifts


@dataclass(frozen=True)
class ItemVariance:
    #: (items, terms): each item's part in the weights; and (items,) its mean leverage.
    parts: Array
    leverage: Array
    #: (terms, terms): the share of the parts' squares that the people's variance has as well.
    twice: Array

    @classmethod
    def of(
        cls, shifts: ItemShifts, gains: Array, person: Array, x: Array, adjusted: Array
    ) -> "ItemVariance":
        """`gains` are (units, P, terms), and `person` has each unit's place in `x` and `adjusted`.
        Those are a `Sandwich`'s, in whose terms the weights have unit covariance."""
        size, owner = shifts.item.max(initial=0) + 1, person[shifts.unit]
        order = np.argsort(owner * size + shifts.item, kind="stable")
        runs = np.split(order, owner[order].searchsorted(np.arange(1, len(x))))

        def by_person() -> Iterator[tuple[int, Array, Array]]:
            """The items that each saw, and their (items, terms) parts through that person."""
            for at, run in enumerate(runs):
                items = shifts.item[run]
                own = np.einsum("ep,ept->et", shifts.values[run], gains[shifts.unit[run]])
                if (again := items[1:] == items[:-1]).any():
                    first = np.flatnonzero(np.append(True, ~again))
                    items, own = items[first], np.add.reduceat(own, first)
                yield at, items, own

        parts = np.zeros((size, x.shape[2]))
        for _, items, own in by_person():
            parts[items] += own
        whole, identity, back = parts.T @ parts, np.eye(x.shape[2]), np.linalg.pinv(x, 1e-6)
        twice = np.zeros_like(whole)
        for at, items, own in by_person():
            share, inflate = x[at].T @ x[at], identity + back[at] @ (adjusted[at] - x[at])
            fitted = parts[items] @ share
            # An item also moves the fitted values of those who did not see it.
            unseen, residual = share @ whole @ share - fitted.T @ fitted, own - fitted
            twice += inflate @ (residual.T @ residual + unseen) @ inflate
        seen = shifts.leverage < LONE
        count = np.bincount(shifts.item, seen, size).clip(1)
        return cls(parts, np.bincount(shifts.item, seen * shifts.leverage, size) / count, twice)

    def widen(self, directions: Array, variance: Array, df: Array) -> tuple[Array, Array]:
        """From the people's variance of these (rows, terms) combinations and its degrees of
        freedom, those for people and items."""
        squares = np.square(self.parts @ directions.T)
        items, twice = squares.sum(0), np.vecdot(directions @ self.twice, directions)
        # For normal parts this is the number of items less the number of conditions. It falls if a
        # few items carry the effect.
        fourth = (1 / (1 - self.leverage) @ np.square(squares)).clip(1e-300)
        own = (3 * items**2 / fourth - 2).clip(1, np.maximum((squares > 0).sum(0) - 1, 1))
        # As in a mixed model, a variance estimated under 0 is 0, and costs no degrees of freedom.
        total = variance + (items - twice).clip(0)
        spread = variance**2 / df + (items**2 - twice**2).clip(0) / own
        return total, np.where(spread > 0, total**2 / spread.clip(1e-300), df)


def as_measured(shifts: ItemShifts, measured: Measurements) -> ItemShifts:
    """From parts in the cells' estimates to parts in their measurements. With few trials an
    estimate lags behind the truth, and removing its bias stretches it."""
    known, stretch = np.isfinite(measured.values.sum(1)), []
    for at, quantity in enumerate(measured.parameters):
        raw = measured.raw[known, at]
        removed, raw = quantity.wrap(measured.values[known, at] - raw), raw - raw.mean()
        stretch.append(1 + removed @ raw / max(raw @ raw, 1e-300))
    shifts = shifts.of_units(known)
    return replace(shifts, values=shifts.values * np.clip(stretch, 0.5, 2))


def between_cells(
    shifts: ItemShifts, values: Array, designs: Mapping[int, Array], person: Array, n: Array
) -> ItemShifts:
    """A cell of one item cannot show that item's part, but its gap from the formula can.

    `values` are the (cells, P) measurements, and `designs` has a matrix for each place in P that
    has one. The gap is from the person's own fit, so that it holds none of their effects.
    """
    alone = np.bincount(shifts.unit)[shifts.unit] == 1
    if not (alone := alone & (shifts.leverage >= LONE)).any():
        return shifts
    gaps, leverage = np.zeros(values.shape), np.ones(values.shape)
    known = np.flatnonzero(np.isfinite(values).all(1))
    known = known[np.isin(person[known], person[shifts.unit[alone]])]
    known = known[np.argsort(person[known], kind="stable")]
    for cells in np.split(known, np.flatnonzero(np.diff(person[known])) + 1):
        weight = np.sqrt(n[cells])
        for at, matrix in designs.items() if len(cells) else ():
            x, y = matrix[cells] * weight[:, None], values[cells, at] * weight
            axes, sizes, _ = np.linalg.svd(x / np.linalg.norm(x, axis=0).clip(1e-300), False)
            axes = axes[:, sizes > 1e-8]
            gaps[cells, at] = (y - axes @ (y @ axes)) / weight
            leverage[cells, at] = np.vecdot(axes, axes)
    gaps /= np.sqrt(np.where(leverage < LONE, 1 - leverage, np.inf))
    return replace(
        shifts,
        values=np.where(alone[:, None], gaps[shifts.unit], shifts.values),
        leverage=np.where(alone, leverage[:, list(designs)].max(1)[shifts.unit], shifts.leverage),
    )


def require_spare_items(shifts: ItemShifts, person: Array, column: str) -> None:
    """Refuse a study in which many people have an estimate that rests on one item. A few may, for
    want of trials, and their other items speak for it."""
    people, lone = (np.unique(person[shifts.unit[own]]) for own in (..., shifts.leverage >= LONE))
    if 4 * len(lone) > len(people):
        raise InputError(
            f"For {len(lone):,} of {len(people):,} people, a condition or a parameter rests on a "
            f"single item of {column!r}, so its effect cannot be told from that item's. Each "
            "needs several items. Merge such conditions, or leave out item (--item) for effects "
            "that hold for these items alone."
        )
