"""The weights β and covariance Σ of people's coefficients, which are normal about Bβ.

They maximise the marginal likelihood, by Fisher scoring on the posteriors' moments. If a whitened
posterior has mean m and covariance C, then m is that person's score for the mean, W = I − C its
information, and (mmᵀ − W)/2 the score for Σ.

The likelihood is the restricted one, which allows for β being estimated. It is multiplied by the
root of the determinant of the people's reliability. That keeps Σ from a variance of 0 or a
correlation of ±1 (as in Chung et al., 2015), and does nothing where people are well measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.engines.likelihood.population.people import People
from cogsure.engines.likelihood.population.posteriors import Modes, Moments, Normal, Sample
from cogsure.engines.likelihood.population.symmetric import paired, solve

_STARTS, _BOLD, _ROUNDS, _STEPS = 2, 2, 12, 40
# In squared standard errors: a step that is too small to matter, and a round that is.
_SETTLED, _STILL = 0.03**2, 0.12**2
# In nats a coefficient, the strain at which evaluations are good, and at which they are spent.
_GOOD, _SPENT = 0.04, 0.2
#: No person's information about a direction is taken to be less, so that it has an inverse.
LEAST = 1e-6


class Prior(NamedTuple):
    """As wide as the parameters' ranges. It only holds what the data leave loose."""

    weights: Array
    precision: Array
    #: (Q, Q): the inverse of the Σ that is taken if the data say nothing.
    tightness: Array
    #: For each term that varies in people, (Q, any): its part of their coefficients, over all the
    #: parameters and net of the earlier terms.
    blocks: Sequence[Array]


class Scoring(NamedTuple):
    """The whitened terms of one step."""

    #: (people, Q, terms), and (people, Q, Q) with its negative directions taken out.
    design: Array
    information: Array
    #: (terms, terms), of β, with the prior's.
    precision: Array
    #: (Q², Q²): twice the information about Σ, for symmetric changes.
    curvature: Array
    #: (Q, Q): twice the slope in Σ of all that is not the likelihood.
    pull: Array

    @classmethod
    def of(cls, design: Array, root: Array, moments: Moments, prior: Prior) -> "Scoring":
        size, design = len(root), np.linalg.inv(root) @ design
        values, axes = np.linalg.eigh(np.eye(size) - moments.covariance)
        information = (axes * values.clip(LEAST)[:, None]) @ axes.mT
        pull, curvature = independence(prior.blocks, root)
        pull += np.eye(size) - information.mean(0) - root.T @ prior.tightness @ root
        curvature += paired(information, information) + np.eye(size**2)
        precision = over_people(design, information @ design) + prior.precision
        return cls(design, information, precision, curvature, pull)


@dataclass(frozen=True)
class Marginal:
    people: People
    #: (people, Q, terms).
    design: Array
    prior: Prior
    weights: Array
    root: Array
    sample: Sample
    converged: bool

    @cached_property
    def population(self) -> Normal:
        return Normal(self.design @ self.weights, self.root)

    @cached_property
    def moments(self) -> Moments:
        return self.sample.moments(self.population)

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring.of(self.design, self.root, self.moments, self.prior)


@parallel.one_blas_thread()
def fit_marginal(people: People, design: Array, prior: Prior, root: Array) -> Marginal:
    """`root` is that of a Σ to start from. The weights start at the prior's."""
    weights = prior.weights
    population = Normal(design @ weights, root)
    at = people.own(population.mean)
    for _ in range(_STARTS):
        at = (modes := Modes.of(people, population, at)).at
        weights, root, moments, _ = _improve(modes, design, prior, weights, root, 4)
        population = Normal(design @ weights, root)
    for count in range(_ROUNDS):
        # Posteriors that are far from normal need more nodes.
        sample, before = Sample.of(people, population, moments, 1 + count // 3), (weights, root)
        weights, root, moments, settled = _improve(sample, design, prior, weights, root, _STEPS)
        if settled and moments.strain < _GOOD * len(root):
            break
        if count >= _BOLD:
            # Their moments hold only near the nodes, so full moves can swing to and fro.
            move = (weights - before[0]) / 2
            covariance = (root @ root.T + before[1] @ before[1].T) / 2
            weights, root = weights - move, np.linalg.cholesky(covariance)
            moments = sample.moments(Normal(design @ weights, root))
            precision = Scoring.of(design, root, moments, prior).precision
            if settled := np.mean(move**2 / np.linalg.inv(precision).diagonal()) < _STILL:
                break
        population = Normal(design @ weights, root)
    return Marginal(people, design, prior, weights, root, sample, settled)


def _improve(
    posteriors: Modes | Sample, design: Array, prior: Prior, weights: Array, root: Array, steps: int
) -> tuple[Array, Array, Moments, bool]:
    """Steps until they settle or the evaluations are spent; and whether they settled."""
    size, rate, last = len(root), 1.0, np.zeros(len(weights) + root.size)
    identity, moments = np.eye(size), posteriors.moments(Normal(design @ weights, root))
    for _ in range(steps):
        white, information, precision, curvature, pull = Scoring.of(design, root, moments, prior)
        score = np.vecmat(moments.mean, white).sum(0) - prior.precision @ (weights - prior.weights)
        doubt, pulled = np.linalg.inv(precision), information @ white
        move = doubt @ score
        mean, observed = moments.mean - pulled @ move, identity - moments.covariance
        slope = mean.T @ mean - observed.sum(0) + over_people((pulled @ doubt).mT, pulled.mT)
        slope += pull
        change = solve(curvature, slope.ravel())
        if move @ score + change @ slope.ravel() / 2 < _SETTLED:
            return weights, root, moments, True
        # The information is only the expected one, so steps that turn back are shortened.
        turned = np.append(score, slope / 2) @ last < 0
        rate, last = rate / 2 if turned else min(1.3 * rate, 1), np.append(move, change)
        # A step moves the mean by one SD at most.
        weights = weights + rate * move / max(np.sqrt(np.square(white @ move).mean(0).max()), 1)
        root = grown(root, rate * change)
        moments = posteriors.moments(Normal(design @ weights, root))
        if moments.strain > _SPENT * size:
            break
    return weights, root, moments, False


def independence(blocks: Sequence[Array], root: Array) -> tuple[Array, Array]:
    """What a pull toward uncorrelated blocks adds to the whitened slope and curvature for Σ.

    If all correlation matrices are equally likely, one of Q's correlations is as near 0 as if
    about Q more people had shown that. The pull has the weight of those that slopes add.
    Without it, few people with many conditions would be fitted by chance correlations.
    """
    bases = [np.linalg.qr(root.T @ block)[0] for block in blocks]
    size, weight = len(root), len(root) - bases[0].shape[1]
    left, _, right = np.linalg.svd(whole := np.hstack(bases))
    # The curvature is that of the nearest blocks that are uncorrelated, so never negative.
    apart = np.split(left @ right, np.cumsum([own.shape[1] for own in bases])[:-1], axis=1)
    inside = paired(each := np.array([own @ own.T for own in apart]), each)
    return weight * (np.eye(size) - whole @ whole.T), weight * (np.eye(size**2) - inside)


def grown(root: Array, change: Array) -> Array:
    """After a whitened (Q²,) change in Σ, which may halve or double a variance at most."""
    growth, axes = np.linalg.eigh(change.reshape(root.shape))
    return root @ (axes * np.sqrt(1 + growth.clip(-0.5, 1))) @ axes.T


def over_people(left: Array, right: Array) -> Array:
    """The sum of leftᵀ·right, for (people, rows, columns) arrays."""
    return left.reshape(-1, left.shape[2]).T @ right.reshape(-1, right.shape[2])
