"""The variance components of a mixed model: how far people, and their cells, truly differ."""

import numpy as np

from cogsure.analysis.population.gls import Solution, scales
from cogsure.analysis.population.sandwich import product
from cogsure.core.arrays import Array


def components(fit: Solution, x: Array, z: Array, error: Array, own: Array) -> tuple[Array, float]:
    """The variance components that best explain the residuals' excess over measurement error:
    one step of restricted iterative generalised least squares (Goldstein, 1989).

    `own` marks the cells that may deviate from their person's effects.
    """
    count, (weight, low, _) = z.shape[2], fit.precision
    scale = scales(np.einsum("psk,psk->k", z, z))
    pulled = fit.precision.times(z / scale)
    inner = (z / scale).mT @ pulled
    # The excess is scatter·scatterᵀ − diag(error).
    scatter = np.dstack([fit.deviation, product(x, fit.root)])
    along, weighted = scatter.mT @ pulled, fit.precision.times(scatter)
    # The diagonal of precision·diag(own)·precision.
    marked = own * weight * (2 * fit.precision.diagonal - weight)
    marked += np.vecdot(low @ (low.mT @ (low * own[..., None])), low)

    def total(columns: Array, weights: Array | float) -> Array:
        return np.tensordot(columns * weights, columns, ((0, 1), (0, 1)))

    # The unknowns: `between` on and above its diagonal, which `twice` keeps orthonormal, and last
    # the cells' own variance.
    i, j = np.triu_indices(count)
    twice = np.where(i == j, 1, 2**0.5)
    pairs = np.tensordot(inner, inner, (0, 0))
    straight, crossed = (pairs[i[:, None], a, j[:, None], b] for a, b in ((i, j), (j, i)))
    normal = np.empty((len(i) + 1, len(i) + 1))
    normal[:-1, :-1] = (straight + crossed) / 2 * np.outer(twice, twice)
    normal[-1, :-1] = normal[:-1, -1] = total(pulled, own[..., None])[i, j] * twice
    normal[-1, -1] = np.sum(own * marked)
    target = np.append(
        (total(along, 1) - total(pulled, error[..., None]))[i, j] * twice,
        np.sum(own * np.vecdot(weighted, weighted) - error * marked),
    )
    size = scales(np.append(straight.diagonal(), normal[-1, -1]))
    solved = np.linalg.lstsq(normal / np.outer(size, size), target / size, 1e-10)[0] / size
    if solved[-1] < 0:
        solved = np.append(np.linalg.lstsq(normal[:-1, :-1], target[:-1], 1e-12)[0], 0)
    between = np.empty((count, count))
    between[i, j] = between[j, i] = solved[:-1] / twice
    # The nearest covariance matrix, measured in units of what the data can tell.
    sizes, directions = np.linalg.eigh(inner.mean(0))
    seen = sizes > 1e-9 * sizes[-1]
    root = directions[:, seen] * np.sqrt(sizes[seen])
    variances, axes = np.linalg.eigh(root.T @ between @ root)
    back = (root / sizes[seen]) @ axes / scale[:, None]
    return (back * variances.clip(0)) @ back.T, float(solved[-1])
