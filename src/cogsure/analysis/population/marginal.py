"""The effects of a population that was fitted by marginal likelihood, with their errors.

To first order, each person adds a term to the weights: through their own score, and through Σ,
which moves the weights wherever posteriors are skewed. How those terms differ gives the errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cogsure.analysis.population.items import require_spare_items
from cogsure.analysis.population.latent import Latent, gather
from cogsure.analysis.population.sandwich import Sandwich, product, unsettled
from cogsure.core.arrays import Array, Values
from cogsure.engines.likelihood.groups import Placed
from cogsure.engines.likelihood.item_scores import item_scores
from cogsure.engines.likelihood.population.fit import Marginal, over_people
from cogsure.engines.likelihood.population.symmetric import crossed, outer, paired, solve

# The prior's share of an effect's variance at which the data leave it open, and say nothing of it.
_OPEN, _SILENT = 0.1, 0.75
# Estimating Σ is taken to cost a combination of the weights no more of its information than this.
_MOST_LOST = 0.8
# Among more people than this, nobody's own change to Σ moves a standard error by a hundredth.
_MANY = 300


@dataclass(frozen=True)
class Effects:
    latent: Latent
    placed: Sequence[Placed]
    fit: Marginal
    #: `sandwich` for a sample of items as well.
    itemised: Sandwich | None = None

    @classmethod
    def of(cls, latent: Latent, placed: Sequence[Placed], workers: int) -> "Effects":
        return cls(latent, placed, latent.fit(placed, workers))

    def with_items(self, column: str, workers: int) -> "Effects":
        """With errors that allow for the data sets' items, which are in `column`."""
        points, gains = zip(*self.gains, strict=True)
        shifts = item_scores([own.group for own in self.placed], points, workers)
        person = np.concatenate([own.person for own in self.fit.people.sets])
        require_spare_items(shifts, person, column)
        size = shifts.values.shape[1]
        padded = np.vstack([np.pad(g, ((0, 0), (0, size - g.shape[1]), (0, 0))) for g in gains])
        both = self.sandwich.with_items(shifts, np.moveaxis(padded, 2, 0), person)
        return replace(self, itemised=both)

    def widened(self, name: str, matrix: Array) -> Array:
        """Rows over all the weights, from rows over the first of this parameter's."""
        rows, first = np.zeros((len(matrix), len(self.fit.weights))), self.latent.layers[name]
        rows[:, first.weights.start :][:, : matrix.shape[1]] = matrix
        return rows

    def linear(self, rows: Array, confidence_level: float, null: Values = 0) -> dict[str, Array]:
        """As a `Sandwich`'s. An interval is open on a side where only the prior would end it."""
        found = (self.itemised or self.sandwich).linear(rows, confidence_level, null)
        prior, along = self.fit.prior, rows @ self.doubt
        pressure = along @ prior.precision @ (self.fit.weights - prior.weights)
        loose, silent = self.loose(rows), self.silent(rows)
        found["lower"][loose & (pressure < 0)] = -np.inf
        found["upper"][loose & (pressure > 0)] = np.inf
        return {key: np.where(silent, np.nan, values) for key, values in found.items()}

    def changes(self, slopes: Array) -> Array:
        """Those in the whitened Σ that (..., Q²) doubled scores call for."""
        return solve(self._curvature, slopes)

    def inflation(self, row: Array) -> float:
        """How many times its variance grows for Σ being unknown. Skewed posteriors confound a mean
        with a variance, and each then loses the same share of its information."""
        known = row @ np.linalg.solve(self.fit.scoring.precision, row)
        return float(row @ self.doubt @ row / known) if known > 0 else 1

    def loose(self, rows: Array) -> Array:
        """The combinations of the weights that the data bound on one side at most."""
        return self._share(rows) > _OPEN

    def silent(self, rows: Array) -> Array:
        """The combinations of the weights that the data say nothing of."""
        return unsettled(rows, self._settled) | (self._share(rows) > _SILENT)

    @cached_property
    def sandwich(self) -> Sandwich:
        fit, (design, information, *_) = self.fit, self.fit.scoring
        values, axes = np.linalg.eigh(information)
        white = np.sqrt(values)[..., None] * (axes.mT @ design)
        root = _inverse_root(plain := over_people(white, white))
        residuals = (np.vecmat(fit.moments.mean, axes) / np.sqrt(values))[..., None]
        linear = Sandwich.of(fit.weights, self._settled, root, product(white, root), residuals)
        mean, covariance, _ = fit.moments
        slopes = (outer(mean) + covariance).reshape(len(mean), -1)
        changes = self.changes(slopes - slopes.mean(0))
        scores = linear.influence @ plain + changes @ self._cross.T
        if len(mean) <= _MANY:
            # As a jackknife would, undo what each one's own change to Σ does to their influence.
            changes, pulled = changes.reshape(covariance.shape), design - covariance @ design
            moved = np.tensordot(linear.influence, pulled, (1, 2)) @ changes
            scores += np.vecmat(np.matvec(changes, mean), pulled) - np.tensordot(moved, pulled)
        # The prior counts as further people, so that what it holds in place is not taken as known.
        held = np.linalg.cholesky(fit.prior.precision).T
        return linear.with_influence(np.vstack([scores, held]) @ self.doubt)

    @cached_property
    def doubt(self) -> Array:
        """The weights' covariance under the model."""
        design, _, precision, *_ = self.fit.scoring
        observed = over_people(design, design - self.fit.moments.covariance @ design)
        lost = precision - observed - self.fit.prior.precision
        lost += 2 * self._cross @ self.changes(self._cross).T
        root = _inverse_root(precision)
        shares, axes = np.linalg.eigh(root.T @ lost @ root)
        root = root @ axes / np.sqrt(1 - shares.clip(0, _MOST_LOST))
        return root @ root.T

    @cached_property
    def gains(self) -> list[tuple[Array, Array]]:
        """For each of `placed`: the (N, P) points at its posterior means, and how far the weights
        move for each unit of its score there, as (N, P, terms)."""
        fit, found = self.fit, []
        means = fit.population.colour(fit.moments.mean)
        moved = fit.root @ fit.moments.covariance @ product(fit.scoring.design, self.doubt)
        for own in fit.people.sets:
            points = own.points(np.matvec(own.loading, means[own.person]))
            found.append((points, own.slopes(points)[..., None] * own.loading @ moved[own.person]))
        return found

    @cached_property
    def _cross(self) -> Array:
        """(terms, Q²): the slope of the weights' score in the whitened Σ."""
        fit, design = self.fit, self.fit.scoring.design
        pulled = design - fit.moments.covariance @ design
        return fit.sample.skew(fit.population, design) / 2 - crossed(pulled, fit.moments.mean)

    @cached_property
    def _curvature(self) -> Array:
        """For Σ, the mean of the observed and the expected. Well-measured people often lie to one
        side of the rest, which the expected one alone would miss."""
        _, information, _, expected, _ = self.fit.scoring
        return expected + paired(information, outer(self.fit.moments.mean) - information)

    @cached_property
    def _settled(self) -> Array:
        """The projection onto the weights' combinations at rows that a design informs."""
        settled = np.zeros(self.fit.prior.precision.shape)
        informed = [own.informed for own in self.fit.people.sets]
        for name, layer in self.latent.layers.items():
            rows = gather(name, self.placed, [own.rows for own in self.placed])
            x = layer.fixed.matrix[rows[gather(name, self.placed, informed)]]
            x = x / (unit := np.linalg.norm(layer.fixed.matrix, axis=0))
            inner = np.linalg.pinv(x, 1e-10) @ x
            settled[layer.weights, layer.weights] = inner * unit / unit[:, None]
        return settled

    def _share(self, rows: Array) -> Array:
        along = rows @ self.doubt
        held = np.vecdot(along @ self.fit.prior.precision, along)
        return held / np.vecdot(along, rows).clip(1e-300)


def _inverse_root(matrix: Array) -> Array:
    """R, with R·Rᵀ the inverse."""
    return np.linalg.inv(np.linalg.cholesky(matrix)).T
