"""Design matrices: their checks, and weighted least squares on them."""

from dataclasses import dataclass

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity


@dataclass(frozen=True)
class ModelMatrix:
    """A (cells, terms) matrix of full rank."""

    matrix: Array
    terms: tuple[str, ...]

    @classmethod
    def checked(cls, matrix: Array, terms: tuple[str, ...], owner: str) -> "ModelMatrix":
        if not terms:
            raise InputError(
                f"The design for {owner} has no terms; write '~ 1' for a common value."
            )
        for column in np.flatnonzero(~np.isfinite(matrix).all(0))[:1]:
            raise InputError(
                f"Term {terms[column]!r} of {owner} is not a finite number in every cell."
            )
        if aliased := _aliased(matrix, terms):
            more = f"; and {len(aliased) - 5} more" if len(aliased) > 5 else ""
            raise InputError(
                f"The design for {owner} is rank deficient: {'; '.join(aliased[:5])}{more}. Drop "
                "those terms, or add the cells that would tell them apart."
            )
        return cls(matrix, terms)


def _aliased(matrix: Array, terms: tuple[str, ...]) -> list[str]:
    """For each column that earlier ones make up, which they are."""
    scaled = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    if np.linalg.matrix_rank(scaled, tol=1e-9) == len(terms):
        return []
    kept: list[int] = []
    found = []
    for index, column in enumerate(scaled.T):
        shares = np.linalg.lstsq(scaled[:, kept], column)[0]
        if np.linalg.norm(column - scaled[:, kept] @ shares) > 1e-7:
            kept.append(index)
            continue
        others = [repr(terms[kept[at]]) for at in np.flatnonzero(abs(shares) > 1e-7)]
        cause = f"is aliased with {', '.join(others)}" if others else "is zero in every cell"
        found.append(f"{terms[index]!r} {cause}")
    return found


def projector(matrix: Array, weights: Array) -> tuple[Array, Array]:
    """For (studies, cells) weights: the (studies, terms, cells) map from cell values to the
    least-squares weights, and each cell's leverage. Terms that only cells of no weight could
    settle are NaN."""
    basis, triangle = np.linalg.qr(matrix)
    weighted = basis.T * (weights / np.maximum(weights.max(1, keepdims=True), 1e-300))[:, None]
    # The ridge only keeps a study that lost cells solvable.
    solved = np.linalg.inv(weighted @ basis + 1e-13 * np.eye(len(triangle))) @ weighted
    leverage = (basis.T * solved).sum(1)
    operator = np.linalg.inv(triangle) @ solved
    if not weights.all():
        scale = np.linalg.norm(matrix, axis=0)
        recovered = operator @ matrix * scale[:, None] / scale
        operator[abs(recovered - np.eye(len(scale))).max(2) > 1e-2] = np.nan
    return operator, leverage


def unwrap(design: ModelMatrix, angles: Array, quantity: Quantity) -> Array:
    """(studies, cells) angles, each moved by whole turns to lie nearest a linear fit."""
    if quantity.period is None:
        return angles
    known = np.isfinite(angles)
    operator = np.nan_to_num(projector(design.matrix, known * 1.0)[0])

    def fitted(values: Array) -> Array:
        return np.matvec(operator, np.where(known, values, 0)) @ design.matrix.T

    radian = quantity.period / (2 * np.pi)
    points = np.where(known, np.exp(1j * np.nan_to_num(angles) / radian), 0)
    direction = np.angle(fitted(points)) * radian
    # Two starts: around the overall direction suits factors; following the cells in order suits a
    # covariate that winds round the circle.
    order = np.lexsort(design.matrix.T)
    winding = np.empty_like(angles)
    winding[:, order] = np.unwrap(
        np.where(known, angles, direction)[:, order], period=quantity.period
    )
    central = quantity.wrap(direction, np.angle(points.sum(1, keepdims=True)) * radian)
    best, least = angles, np.full((len(angles), 1), np.inf)
    for start in (central, winding):
        candidate = quantity.wrap(angles, fitted(quantity.wrap(angles, start)))
        error = np.nansum((candidate - fitted(candidate)) ** 2, axis=1, keepdims=True)
        best, least = np.where(error < least - 1e-9, candidate, best), np.minimum(error, least)
    return best
