"""Whether a formula misses the differences between people's conditions and groups.

Each contrast that the formula leaves out gets a t test over people. Those keep their level in small
groups, and when people differ in their own effects. A test of all at once would need more people
than contrasts, so their p values are combined instead.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from cogsure.analysis.effects.matrices import MAX_ENTRIES
from cogsure.analysis.population.panel import Panel
from cogsure.analysis.population.sandwich import Sandwich
from cogsure.core.arrays import Array, independent
from cogsure.core.dataset import Conditions

# More contrasts would cost much time, and dilute the test of the simple ones.
_MOST_INTERACTIONS = 64


class Misfit(NamedTuple):
    #: The value that has this p on `df`, the number of contrasts tested.
    chi2: float = 0.0
    df: int = 0
    p: float = np.nan
    #: The root mean square of what the formula misses, in standard errors of a typical cell.
    miss: float = np.nan


def rivals(conditions: Conditions, designs: Iterable[Array], person: Array) -> Array:
    """(cells, columns) that a formula might lack: a mean, each condition, any parameter's terms,
    and pairs of conditions."""

    def common(masks: Iterable[Array]) -> list[Array]:
        return [mask for mask in masks if np.count_nonzero(np.bincount(person[mask])) > 2]

    columns = [list(column.values())[1:] for column in conditions.values()]
    found = [np.ones(len(person)), *common(mask for own in columns for mask in own), *designs]
    room = min(_MOST_INTERACTIONS, MAX_ENTRIES // len(person))
    for one, other in combinations(columns, 2):
        if len(one) * len(other) <= room:
            found += common(a & b for a in one for b in other)
            room -= len(one) * len(other)
    return np.column_stack(found)


def misfit(gap: Array, variance: Array, person: Array, design: Array, columns: Array) -> Misfit:
    """Whether `columns` explain any of the cells' `gap` from the values that `design` gave them."""
    known = np.isfinite(gap + variance)
    if not known.any():
        return Misfit()
    gap, error = gap[known], np.median(variance[known]) ** 0.5
    person = np.unique(person[known], return_inverse=True)[1]
    plain = np.column_stack([design[known], columns[known], gap])
    white = _whiten(plain, person)
    kept = np.array(independent(np.asarray(np.linalg.qr(white[:, :-1], "r")), tolerance=1e-7), int)
    first = np.count_nonzero(kept < design.shape[1])
    if first == len(kept):
        return Misfit()
    basis, triangle = np.linalg.qr(white[:, kept])
    weights, identity = white[:, -1] @ basis, np.eye(len(kept))
    cell = Panel.of(np.ones((len(gap), 1)), person).cell
    x, residuals = (
        part[cell] * (cell >= 0)[..., None]
        for part in (basis, (white[:, -1] - basis @ weights)[:, None])
    )
    tests = Sandwich.of(weights, identity, identity, x, residuals).linear(identity[first:], 0.95)
    # A contrast that varies far less than the cells' errors was fitted in each person.
    tested = np.flatnonzero(tests["se"] > error / 10)
    if not len(tested):
        return Misfit()
    p = _combine(tests["p"][tested], (residuals.mT @ x)[:, 0, first + tested])
    missed = plain[:, kept] @ np.linalg.solve(triangle, identity[:, first + tested])
    size = np.mean((missed @ weights[first + tested]) ** 2) ** 0.5 / max(error, 1e-300)
    return Misfit(float(chdtri(len(tested), p)), len(tested), p, size)


def own_mean(values: Array, person: Array) -> Array:
    """For each cell, the mean over its person's cells that have a value."""
    known = np.isfinite(values)
    total, count = (np.bincount(person, w) for w in (np.where(known, values, 0), known))
    return (total / np.where(count > 0, count, np.nan))[person]


def _whiten(columns: Array, person: Array) -> Array:
    """Less the share of each person's mean that leaves the last column's cells uncorrelated. So
    people's levels do not blur the contrasts within them, even where cells are missing."""
    means = np.column_stack([own_mean(column, person) for column in columns.T])
    cells, spare = np.bincount(person)[person], len(person) - person.max() - 1
    within = np.sum((columns[:, -1] - means[:, -1]) ** 2) / max(spare, 1)
    between = max(means[:, -1].var() - np.mean(within / cells), 0)
    if not within > 1e-12 * between:
        return columns
    return columns - (1 - np.sqrt(within / (within + cells * between)))[:, None] * means


def _combine(p: Array, scores: Array) -> float:
    """One p value from those of contrasts that have these (people, contrasts) contributions.

    The sum of their χ² values is matched to a χ² with the same first three moments (Pearson, 1959).
    """
    scores, count = scores / np.linalg.norm(scores, axis=0), len(p)
    correlations = scores.T @ scores
    # A person's product with themselves is there with no correlation at all, and is taken out.
    own = (scores**2).T @ scores**2
    squares = ((correlations**2 - own) / (1 - own).clip(1e-9))[~np.eye(count, dtype=bool)].sum()
    excess = np.linalg.eigvalsh(correlations) - 1
    sizes = 1 + excess * np.sqrt(max(squares, 0) / max(excess @ excess, 1e-300))
    second, third = np.sum(sizes**2), np.sum(sizes**3)
    df, total = second**3 / third**2, chdtri(1, p.clip(1e-300)).sum()
    return max(float(chdtrc(df, max(df + (total - count) * second / third, 0))), 1e-300)
