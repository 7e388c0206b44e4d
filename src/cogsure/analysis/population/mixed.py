"""A linear mixed model of one parameter's measurements, whose error variances are known.

    value = X β + Z b(person) + cell's own deviation + measurement error

Z holds the intercept and every effect that varies within a person. The variance components only
weight the people, and the standard errors are a `Sandwich`'s.
"""

from dataclasses import dataclass

import numpy as np

from cogsure.analysis.population.components import Components
from cogsure.analysis.population.gls import Precision, Solution
from cogsure.analysis.population.panel import Panel
from cogsure.analysis.population.sandwich import Sandwich, product, unsettled
from cogsure.core.arrays import Array

_ROUNDS = 3


@dataclass(frozen=True)
class Mixed:
    effects: Sandwich
    #: (terms, cells): how far each weight moves for each unit of a cell's value.
    gains: Array
    #: The covariance of the random effects between people, and the variance of cells about them.
    between: Array
    residual: float
    #: `between` as the effects' weights take it.
    working: Array
    #: The equations that gave `between` and `residual`.
    components: Components
    #: (cells,): each cell's true value as the data of all people suggest it, and its error.
    shrunken: Array
    shrunken_se: Array
    people: int


def fit_mixed(panel: Panel, values: Array, variances: Array, n: Array) -> Mixed:
    """From (cells,) measurements, their error variances and trial counts. NaN is left out."""
    y, error, trials = (panel.arrange(part) for part in (values, variances, n))
    known = np.isfinite(y + error)
    y, error = np.where(known, y, 0), np.where(known, error, 0)
    x, z = panel.x * known[..., None], panel.z * known[..., None]
    # A cell's own variance rises with its estimate, and as a weight would bias the means. Weights
    # see only its number of trials.
    floor = 1e-9 * y[known].var() + 1e-30
    working = np.where(
        known, np.mean((error * trials)[known]) / np.where(known, trials, 1) + floor, 1
    )
    spare = (known.sum(1) > z.shape[2]).any()

    def solve(between: Array, residual: float) -> Solution:
        return Solution.of(x, y, Precision.of(residual * known + working, z, between))

    between, residual = np.zeros((z.shape[2], z.shape[2])), 0.0
    full = solve(between, residual)
    for _ in range(_ROUNDS):
        components = Components.of(full, x, z, error, known * spare)
        between, residual = components.solve()
        full = solve(between, residual)

    # Missing cells too get a value, from the person's other cells.
    shared, own, pulled = product(panel.z, between), residual * known, full.precision.times(z)

    def gained(columns: Array) -> Array:
        """What the cells' true deviations are expected to be, were these their measured ones."""
        return shared @ (pulled.mT @ columns) + own[..., None] * full.precision.times(columns)

    shrunken = panel.x @ full.weights + gained(full.deviation[..., None])[..., 0]
    remaining = product(panel.x - gained(x), full.root)
    learned = np.vecdot(shared @ (z.mT @ pulled) + 2 * own[..., None] * pulled, shared)
    learned += own**2 * full.precision.diagonal
    uncertainty = np.vecdot(shared, panel.z) + residual - learned + np.vecdot(remaining, remaining)
    if (missing := ~known & (panel.cell >= 0)).any():
        missing[missing] = unsettled(panel.x[missing], full.settled)
        shrunken[missing] = uncertainty[missing] = np.nan

    # The effects leave out how a person's level covaries with their slopes. With few people,
    # weights would chase that covariance's noise, and make between-person tests too liberal.
    centring = np.eye(len(between))
    centring[0] = z.sum((0, 1)) / known.sum()
    centred, back = centring @ between @ centring.T, np.linalg.inv(centring)
    centred[0, 1:] = centred[1:, 0] = 0
    apart = back @ centred @ back.T
    plain = solve(apart, residual)
    return Mixed(
        plain.sandwich(x),
        panel.flatten(plain.gains(x)).T,
        between,
        residual,
        apart,
        components,
        panel.flatten(shrunken),
        panel.flatten(np.sqrt(uncertainty.clip(0))),
        int(known.any(1).sum()),
    )
