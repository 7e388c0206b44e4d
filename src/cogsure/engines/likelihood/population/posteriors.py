"""Each person's posterior under a population, from few evaluations of their likelihood.

Both kinds keep what they evaluated, so they give the moments under any population nearby. Those are
*whitened*: of root⁻¹(coefficients − mean), which the population makes standard normal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from cogsure.core import parallel
from cogsure.core.arrays import Array, generator
from cogsure.distribution import Quantity
from cogsure.engines import lattice
from cogsure.engines.likelihood.population.people import People
from cogsure.engines.likelihood.population.symmetric import outer
from cogsure.engines.solver import climb
from cogsure.engines.space import Space

# In the population's SDs, how far a mode is sought; and in how many steps.
_REACH, _STEPS = 50, 10
# In a posterior's SDs, how far from its evaluations its mean is followed.
_FURTHEST = 3
_TURNS = 32
#: Pairs of nodes a coefficient. Sixteen times as many move effects by hundredths of their errors.
NODES = 8
_HELD = 2_000_000


class Normal(NamedTuple):
    """(people, Q) means, and a (Q, Q) root of the covariance about them."""

    mean: Array
    root: Array

    def whiten(self, values: Array) -> Array:
        return (values - self.mean) @ np.linalg.inv(self.root).T

    def colour(self, white: Array) -> Array:
        return self.mean + white @ self.root.T


class Moments(NamedTuple):
    """Whitened: (people, Q) and (people, Q, Q)."""

    mean: Array
    covariance: Array
    #: The mean KL divergence of the posteriors from those that the evaluations were placed for.
    strain: float


@dataclass(frozen=True)
class Modes:
    """Each likelihood as a quadratic about a posterior's mode: Laplace's method, for a start."""

    at: Array
    score: Array
    curvature: Array

    @classmethod
    def of(cls, people: People, population: Normal, start: Array) -> "Modes":
        """The climb is from `start` or the population's mean, whichever is the likelier."""
        pieces = [
            (part, Normal(population.mean[run], population.root), start[run])
            for run, part in people.parts(2 * _STEPS)
        ]
        found = parallel.run(lambda piece: cls._climb(*piece), pieces, people.workers)
        return cls(*map(np.concatenate, zip(*found, strict=True)))

    @staticmethod
    def _climb(people: People, population: Normal, start: Array) -> tuple[Array, ...]:
        root, everyone = population.root, np.arange(people.count)

        def posterior(white: Array, who: Array) -> tuple[Array, Array, Array]:
            loglik, score, curvature = people.evaluate(population.mean[who] + white @ root.T, who)
            bend = root.T @ curvature @ root + np.eye(len(root))
            return loglik - np.vecdot(white, white) / 2, score @ root - white, bend

        white = population.whiten(start)
        white[posterior(0 * white, everyone)[0] > posterior(white, everyone)[0]] = 0
        box = Space([Quantity(str(at), lower=-_REACH, upper=_REACH) for at in range(len(root))])
        white = climb(posterior, box, [everyone], white, 0.02, None, _STEPS, people.rough).points
        at = population.colour(white)
        return at, *people.evaluate(at, everyone)[1:]

    def moments(self, population: Normal) -> Moments:
        root, white = population.root, population.whiten(self.at)
        covariance = np.linalg.inv(root.T @ self.curvature @ root + np.eye(len(root)))
        slope = self.score @ root - white
        step = np.matvec(covariance, slope)
        length = np.sqrt(np.vecdot(step, slope).clip(0))
        step /= np.maximum(length / _FURTHEST, 1)[:, None]
        return Moments(white + step, covariance, np.mean(length.clip(max=_FURTHEST) ** 2) / 2)


@dataclass(frozen=True)
class Sample:
    """Importance sampling, at each person's `centre` plus their `root` times the rule's nodes.

    The weighted nodes' own moments are too noisy: where the data tell little, a posterior differs
    from the population by a few percent. By Stein's identity, a posterior's score has mean 0, and
    its regression on the coefficients is minus the inverse covariance. Moments found from that are
    exact for a normal posterior, and in any direction in which the likelihood is flat.
    """

    centre: Array
    root: Array
    nodes: Array
    #: (people, K): the log of the likelihood over the nodes' density. And its (people, K, Q) score.
    mass: Array
    score: Array

    @classmethod
    def of(cls, people: People, population: Normal, near: Moments, effort: int) -> "Sample":
        nodes, density, turns = _rule(len(population.root), effort)
        # Each person's nodes are turned another way, so that the rule's errors average out.
        turned = np.linalg.cholesky(near.covariance) @ turns[np.arange(people.count) % _TURNS]
        centre, root = population.colour(near.mean), population.root @ turned
        loglik, score = people.around(centre, root, nodes)
        return cls(centre, root, nodes, loglik - density, score)

    def moments(self, population: Normal) -> Moments:
        offset, spread, weights = self._weigh(population)
        mean, covariance = self._regress(offset, spread, weights)[:2]
        strain = np.einsum("nii->n", covariance) + np.vecdot(mean, mean) - mean.shape[1]
        strain -= np.linalg.slogdet(covariance)[1]
        return Moments(
            offset + np.matvec(spread, mean), spread @ covariance @ spread.mT, strain.mean() / 2
        )

    def skew(self, population: Normal, design: Array) -> Array:
        """Of the whitened third central moments T and a (people, Q, terms) design B, the (terms,
        Q²) sum over people of BᵀT."""
        parts = (
            np.tensordot(design[span], own, ((0, 1), (0, 1)))
            for span, own in self._thirds(population)
        )
        return np.asarray(sum(parts))

    def third(self, population: Normal, who: Array, loading: Array) -> Array:
        """The third central moment of each (rows, Q) weighted sum of these people's whitened
        coefficients."""
        found = np.empty(len(who))
        for span, own in self._thirds(population):
            rows = np.flatnonzero((who >= span.start) & (who < span.stop))
            for part in (rows[at] for at in parallel.spans(len(rows), len(own))):
                along = np.vecmat(loading[part], own[who[part] - span.start])
                found[part] = np.vecdot(along, _products(loading[part]))
        return found

    def _thirds(self, population: Normal) -> Iterator[tuple[slice, Array]]:
        """(people, Q, Q²), for runs of people. By the same identity, they come from what the
        regression leaves of the scores."""
        offset, spread, weights = self._weigh(population)
        _, covariance, slope = self._regress(offset, spread, weights)
        count, size = self.nodes.shape
        for span in parallel.spans(len(spread), max(_HELD // (count * size**2), 1)):
            own, score = weights[span], self.score[span]
            gaps = self.nodes - (own @ self.nodes)[:, None]
            residuals = score - np.vecmat(own, score)[:, None] - gaps @ slope[span].mT
            third = (residuals * own[..., None]).mT @ _products(gaps @ spread[span].mT)
            yield span, spread[span] @ covariance[span] @ third

    def _regress(self, offset: Array, spread: Array, weights: Array) -> tuple[Array, Array, Array]:
        """In the nodes' terms: the posterior's mean and covariance, and the slope of the
        likelihood's score."""
        nodes, identity = self.nodes, np.eye(size := offset.shape[1])
        middle, level, bend = weights @ nodes, np.vecmat(weights, self.score), spread.mT @ spread
        scatter = (weights @ _products(nodes)).reshape(bend.shape)
        scatter -= outer(middle)
        cross = (nodes.T * weights[:, None]) @ self.score - middle[..., None] * level[:, None]
        # Where a few nodes hold all the weight, the curvature that they were placed for stands.
        unsure = (size * np.vecdot(weights, weights) / 2).clip(max=1)[:, None, None] ** 4
        slope = np.linalg.solve(scatter + unsure * identity, cross + unsure * (bend - identity)).mT
        # No direction gets over twice as wide as its nodes.
        least = np.linalg.eigvalsh(bend - (slope + slope.mT) / 2)[:, :1, None]
        covariance = np.linalg.inv(bend - slope + (0.25 - least).clip(0) * identity)
        step = np.matvec(covariance, level - np.vecmat(offset, spread) - np.matvec(bend, middle))
        step /= np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / _FURTHEST, 1)
        return middle + step, (covariance + covariance.mT) / 2, slope

    def _weigh(self, population: Normal) -> tuple[Array, Array, Array]:
        """The whitened centres and roots, and the nodes' (people, K) posterior weights."""
        offset, spread = population.whiten(self.centre), np.linalg.inv(population.root) @ self.root
        nodes = self.nodes
        bend = (spread.mT @ spread).reshape(len(spread), -1) @ _products(nodes).T
        return (
            offset,
            spread,
            softmax(self.mass - np.vecmat(offset, spread) @ nodes.T - bend / 2, 1),
        )


@lru_cache(8)
def _rule(size: int, effort: int) -> tuple[Array, Array, Array]:
    """(K, Q) nodes, the log of their density, and some rotations.

    The nodes come in opposite pairs. They are logistic, for tails heavier than a posterior's.
    """
    half = logit(lattice.uniform(size, effort * NODES * max(size, 4), 0).T)
    density = -(abs(half) + 2 * np.log1p(np.exp(-abs(half)))).sum(1)
    turns = np.linalg.qr(generator(0).standard_normal((_TURNS, size, size)))[0]
    return np.vstack([half, -half]) * 3**0.5 / np.pi, np.tile(density, 2), turns


def _products(values: Array) -> Array:
    """(..., Q²) from (..., Q)."""
    return outer(values).reshape(*values.shape[:-1], -1)
