"""Linear maps of symmetric (Q, Q) matrices, which are laid flat as (Q²,)."""

import numpy as np

from cogsure.core.arrays import Array


def outer(values: Array) -> Array:
    """(..., Q, Q) from (..., Q)."""
    return values[..., None] * values[..., None, :]


def paired(left: Array, right: Array) -> Array:
    """The (Q², Q²) map from Δ to the symmetric part of the sum of left·Δ·right, over (N, Q, Q)."""
    size = left.shape[1]
    total = left.reshape(len(left), -1).T @ right.reshape(len(right), -1)
    return ((total + total.T) / 2).reshape((size,) * 4).swapaxes(1, 2).reshape(size**2, -1)


def crossed(matrices: Array, vectors: Array) -> Array:
    """The (K, Q²) map from Δ to the sum of matrixᵀ·Δ·vector, over (N, Q, K) and (N, Q)."""
    total = np.tensordot(matrices, vectors, (0, 0)).swapaxes(0, 1)
    return (total + total.mT).reshape(len(total), -1) / 2


def solve(curvature: Array, slopes: Array) -> Array:
    """The (..., Q²) matrices that a `paired` map takes to these."""
    size = round(len(curvature) ** 0.5)
    i, j = np.triu_indices(size)
    upper, lower = i * size + j, j * size + i
    rows = curvature[upper]
    half = np.linalg.solve(rows[:, upper] + rows[:, lower], slopes[..., upper].T).T
    change = np.zeros(slopes.shape)
    change[..., upper] = half
    change[..., lower] += half
    return change
