"""Each cell's measurement for a population analysis, by linearising about its shrunken estimate.

A weak design's maximum-likelihood estimates have tails so heavy that their mean, with or without a
bias correction, is of little use. As in nonlinear mixed models (Lindstrom & Bates, 1990), each cell
is first shrunk toward the others, which tames the tails. One full scoring step from there undoes
the shrinkage, and so gives a nearly unbiased value whose error covariance is the inverse
information. It may lie outside the bounds, as it must for the mean to be right near one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.engines.likelihood.groups import Group
from cogsure.engines.likelihood.likelihood import Likelihood
from cogsure.engines.solver import MAX_ITERATIONS, climb, newton_step
from cogsure.engines.space import Space

# An error of a tenth of a standard error moves a 95% interval's coverage by 0.1 points. Searches
# stop there, and no larger bias is let in.
_NEGLIGIBLE = 0.1
_SETTLED = _NEGLIGIBLE**2 / 2
# A weak prior keeps a step finite where the data tell nothing. Where they tell only as much as the
# bounds do, it cuts this share off the step, which is negligible even in a mean of 10,000 people.
_SHORTFALL = _NEGLIGIBLE / 10_000**0.5
# A mean of R repeats adds at most 1/R of a cell's error variance. These keep that to 2% of its SE.
_REPEATS = ceil(1 / (1.02**2 - 1))
_ROUGH_STEPS = 12


@dataclass(frozen=True)
class _Population:
    """A normal distribution of the cells' true points."""

    centre: Array
    precision: Array

    def shrink(self, likelihood: Likelihood, y: Array, n: Array, start: Array) -> Array:
        """The (N, P) modes of these data sets, with the population as their prior."""

        def posterior(points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
            loglik, score, curvature = likelihood.evaluate(points, y, n)
            pull = (points - self.centre) @ self.precision
            penalty = np.vecdot(pull, points - self.centre) / 2
            return loglik - penalty, score - pull, curvature + self.precision

        start = likelihood.feasible(start, y, n)
        # A rough curvature can dawdle for long, and any point near the mode will do.
        steps = _ROUGH_STEPS if (rough := likelihood.rough) else MAX_ITERATIONS
        return climb(
            posterior, likelihood.space, (y, n), start, _SETTLED, None, steps, rough
        ).points

    def refitted(self, space: Space, modes: Array, score: Array, curvature: Array) -> "_Population":
        """By expectation-maximisation, were each cell's log-likelihood quadratic about its mode."""
        new, limits = self, (np.zeros(modes.shape, bool), space.lower - modes, space.upper - modes)
        for _ in range(MAX_ITERATIONS):
            old, posterior = new, curvature + new.precision
            pull = (modes - old.centre) @ old.precision
            means = modes + newton_step(posterior, score - pull, *limits)
            doubt = np.linalg.inv(posterior)
            gaps = means - (centre := means.mean(0))
            new = _Population(centre, np.linalg.inv(gaps.T @ gaps / len(gaps) + doubt.mean(0)))
            # Its steps are short of the way left to go, so they are judged by the population's
            # standard errors, down to a tenth of its SD.
            if min(len(modes), _NEGLIGIBLE**-2) * new.divergence(old) < _SETTLED:
                break
        return new

    def divergence(self, other: "_Population") -> float:
        """KL(self‖other)."""
        ratio, shift = np.linalg.solve(self.precision, other.precision), self.centre - other.centre
        shape = ratio.trace() - len(shift) - np.linalg.slogdet(ratio)[1]
        return float(shape + shift @ other.precision @ shift) / 2


@parallel.one_blas_thread()
def measure(
    groups: Sequence[Group], estimates: Array, logged: Values = False
) -> tuple[Array, Array]:
    """(cells, P) values and (cells, P, P) error covariances, from (cells, P) estimates.

    `logged` marks the parameters whose logarithm is wanted.
    """
    space, size = groups[0].likelihood.space, estimates.shape[1]
    values, errors = np.full(estimates.shape, np.nan), np.full((*estimates.shape, size), np.nan)
    known = np.isfinite(estimates).all(1)
    raw = space.points(dict(zip(space.names, estimates[known].T, strict=True)))
    population, modes, doubts = _fit_population(groups, raw)

    total, rng = np.zeros((size, size)), np.random.default_rng(0)
    for group, mode, doubt in zip(groups, modes, doubts, strict=True):
        likelihood = group.likelihood
        values[group.cells], errors[group.cells] = _step(likelihood, group.y, group.n, mode, logged)

        # With RTs, repeats would take ten times as long and move the values by a tenth of an error.
        if likelihood.rough:
            total += errors[group.cells].sum(0)
            continue
        # What bias is left shows in repeats of the cell, at values that its data make plausible.
        root = np.linalg.cholesky(doubt).repeat(_REPEATS, 0)
        truth = mode.repeat(_REPEATS, 0) + np.matvec(root, rng.standard_normal(root.shape[:2]))
        truth, n = truth.clip(space.lower, space.upper), group.n.repeat(_REPEATS, 0)
        y = likelihood.sample(rng, np.nan_to_num(likelihood.predict(truth)), n)
        shrunk = population.shrink(likelihood, y, n, truth)
        repeated, first = _step(likelihood, y, n, shrunk, logged)
        # A step from the truth itself is unbiased and has much the same noise, so it is subtracted.
        unbiased, second = _step(likelihood, y, n, truth, logged)
        # Where a parameter all but loses its effect, as sensitivity does if nothing is learned, one
        # repeat could add more error than the cell has. Such a repeat is left out.
        most = _REPEATS**2 * errors[group.cells].repeat(_REPEATS, 0)
        kept = (np.maximum(first, second) <= most).diagonal(0, 1, 2).all(1, keepdims=True)
        gaps, missed = kept * (repeated - np.array([unbiased, _on_scale(space, logged, truth)[0]]))
        values[group.cells] -= gaps.reshape(len(mode), _REPEATS, -1).mean(1)
        total += (missed.T @ missed + gaps.T @ gaps / _REPEATS) / _REPEATS

    # The information gives each cell's share of the error, and the repeats its overall form.
    stated = errors[known].sum(0)
    floor = 1e-9 * np.diag(stated.diagonal())
    turn = np.linalg.cholesky(total + floor) @ np.linalg.inv(np.linalg.cholesky(stated + floor))
    errors = turn @ errors @ turn.T
    for group, mode in zip(groups, modes, strict=True):
        cells = group.cells
        points = space.points(dict(zip(space.names, estimates[cells].T, strict=True)))
        exact = group.likelihood.exact_measures(points, group.y, group.n, mode, logged)
        for place, (value, variance) in exact.items():
            errors[cells, place] = errors[cells, :, place] = 0
            values[cells, place], errors[cells, place, place] = value, variance
    return values, errors


def _fit_population(
    groups: Sequence[Group], raw: Array
) -> tuple[_Population, list[Array], list[Array]]:
    """From the estimates' points. Also each group's modes, and the covariances about them."""
    space = groups[0].likelihood.space
    # The start is ample, as the estimates' spread includes their errors, and heeds no outlier.
    low, centre, high = np.quantile(raw, [0.16, 0.5, 0.84], axis=0)
    sd = np.maximum((high - low) / 2, np.where(space.bounded, space.width, 1) / 100)
    updated = _Population(centre, np.diag(sd**-2))
    modes = [np.tile(centre, (len(group.cells), 1)) for group in groups]
    # Any population near the truth will do to shrink toward, so a costly model stops early.
    for _ in range(max(MAX_ITERATIONS // groups[0].likelihood.node_cost, 3)):
        population = updated
        modes = [
            population.shrink(group.likelihood, group.y, group.n, start)
            for group, start in zip(groups, modes, strict=True)
        ]
        _, scores, curvatures = zip(
            *(g.likelihood.evaluate(at, g.y, g.n) for g, at in zip(groups, modes, strict=True)),
            strict=True,
        )
        updated = population.refitted(space, *map(np.concatenate, (modes, scores, curvatures)))
        if updated.divergence(population) < _SETTLED:
            break
    return population, modes, [np.linalg.inv(own + population.precision) for own in curvatures]


def _step(
    likelihood: Likelihood, y: Array, n: Array, points: Array, logged: Values
) -> tuple[Array, Array]:
    """One scoring step, taken on the scale to be reported, and its covariance."""
    value, slope = _on_scale(space := likelihood.space, logged, points)
    covariance = space.covariance(likelihood.information(points, n), _SHORTFALL)
    score = likelihood.evaluate(points, y, n)[1]
    step = np.matvec(covariance, score)
    if (often := np.isin(space.names, list(likelihood.model.vague))).any():
        # At a rate or a variability of 0 the information means little, and so would a step past it.
        below, above = (
            np.where(often, end - points, way * np.inf)
            for way, end in ((-1, space.lower), (1, space.upper))
        )
        step = newton_step(
            np.linalg.inv(covariance), score, np.zeros(score.shape, bool), below, above
        )
    stepped = value + slope * step
    if (squared := space.squared & ~np.asarray(logged)).any():
        # A square root is too curved near 0 to follow along its slope, so the chord is taken.
        sd = np.sqrt(covariance.diagonal(0, 1, 2))
        ends = (space.natural(np.maximum(points + way * sd, 0)) for way in (1, -1))
        slope = np.where(squared, np.subtract(*ends) / (2 * sd), slope)
        stepped = np.where(squared, space.natural(points + step), stepped)
    return stepped, covariance * slope[..., None] * slope[:, None]


def _on_scale(space: Space, logged: Values, points: Array) -> tuple[Array, Array]:
    """The parameters or their logarithms, and their slopes in the points."""
    natural = space.natural(points)
    positive = np.where(logged, natural.clip(1e-12), 1)
    return np.where(logged, np.log(positive), natural), space.slope(points) / positive
