"""How precise a joint population's mean will be, from the information in each person's trials.

With Σ known, a person has the weight W = (Σ + I⁻¹)⁻¹, and the mean has the covariance (sum of W)⁻¹.
A real study must estimate Σ. Its weights are then more even than the best ones. And if people with
a high sensitivity tell the most, its mean effect rests on how effects seem to go with sensitivity.
Both follow from the fit's own equations, with each person's score replaced by its expectation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.likelihood.population.fit import grown, independence
from cogsure.engines.likelihood.population.symmetric import crossed, outer, paired, solve

_STEPS, _SETTLED = 30, 0.02


@dataclass(frozen=True)
class Informed:
    """People's true (people, Q) coefficients, and the (people, Q, Q) information about them."""

    values: Array
    information: Array
    #: As a `Prior`'s.
    blocks: Sequence[Array]

    def typical(self, people: float) -> Array:
        """The root of the Σ that a study of so many people is expected to find."""
        error = 1 / self.information.mean(0).diagonal()
        root = np.diag(np.sqrt(self.values.var(0) + error))
        for _ in range(_STEPS):
            weights, scores, noise = self._whitened(root)
            pull, curvature = independence(self.blocks, root)
            slope = people * (outer(scores) + noise - weights).mean(0)
            slope += pull + np.eye(len(root)) - weights.mean(0)
            curvature += paired(weights, weights) * people / len(weights) + np.eye(root.size)
            root = grown(root, change := solve(curvature, slope.ravel()))
            if abs(change).max() < _SETTLED:
                break
        return root

    def precision(self, root: Array, people: float, contrast: Array) -> tuple[float, float]:
        """For a contrast of the mean: `people` times its variance, and the share of the degrees of
        freedom that is left when people weigh unequally."""
        weights, scores, noise = self._whitened(root)
        count, identity = len(weights), np.eye(root.size)
        curvature = paired(weights, outer(scores) + noise) / count
        curvature += (independence(self.blocks, root)[1] + identity) / people
        cross = crossed(weights, scores) / count
        changes = solve(curvature, cross)
        along = np.linalg.solve(weights.mean(0) - 2 * cross @ changes.T, contrast @ root)
        # A person with the score m adds alongᵀ·m + mᵀ·bend·m, and m is normal.
        bend = -(along @ changes).reshape(root.shape)
        slope, scaled = along + 2 * scores @ bend, bend @ noise
        expected = np.vecdot(along + scores @ bend, scores) + np.einsum("nii->n", scaled)
        own = np.vecdot(np.vecmat(slope, noise), slope) + 2 * np.einsum(
            "nij,nji->n", scaled, scaled
        )
        return expected.var() + own.mean(), evenness(weights, contrast @ root)

    def _whitened(self, root: Array) -> tuple[Array, Array, Array]:
        """Each person's W, and the mean and covariance of their score."""
        left = np.linalg.inv(np.eye(len(root)) + root.T @ self.information @ root)
        weights, white = np.eye(len(root)) - left, self.values @ np.linalg.inv(root).T
        white -= np.linalg.solve(weights.sum(0), np.matvec(weights, white).sum(0))
        return weights, np.matvec(weights, white), weights @ left


def evenness(weights: Array, contrast: Array) -> float:
    along = np.linalg.solve(weights.mean(0), contrast)
    shares = along @ weights @ along
    return float(shares.mean() ** 2 / np.mean(shares**2))
