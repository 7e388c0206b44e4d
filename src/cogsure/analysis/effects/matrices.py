"""Design matrices: their checks, and weighted least squares on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsure.analysis.effects.meanings import Meaning, among, weighted_sum, within_people
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity

# Least squares takes time as rows × columns², and holds several copies of the matrix.
MAX_COLUMNS, MAX_ENTRIES = 1_500, 25_000_000
_NAMED = 5


@dataclass(frozen=True)
class Coding:
    """How a factor's levels became columns."""

    factor: str
    contrast: str
    levels: tuple[str, ...]
    #: Nobody gave the levels an order.
    alphabetical: bool


@dataclass(frozen=True)
class Scaling:
    """`variable` is a column less `centre`, over `unit`."""

    variable: str
    centre: float
    unit: float


@dataclass(frozen=True)
class ModelMatrix:
    """A (cells, terms) matrix."""

    matrix: Array
    terms: tuple[str, ...]
    #: For each column, the part of the formula that it comes from, such as "group:cue".
    sources: tuple[str, ...] = ()
    legend: tuple[Coding | Scaling, ...] = ()
    #: What each column's weight estimates. Without them, the terms speak for themselves.
    meanings: tuple[Meaning, ...] = ()
    #: The design whose rows these are means of, if they are. They may then tell fewer terms apart.
    averaged: "ModelMatrix | None" = None

    @property
    def labels(self) -> list[str]:
        """The terms in words, for people to read."""
        return list(map(str, self._meanings))

    def labels_within(self, kept: Sequence[int], shares: Array) -> list[str]:
        """For a person who can tell only the `kept` columns apart. Their coefficients take up
        these (kept, terms) `shares` of the design's weights."""
        own = among(self._meanings, kept)
        labels = list(map(str, own.values()))
        return [weighted_sum(row, labels) for row in shares[:, list(own)].round(9).tolist()]

    def random(self, varying: Sequence[int]) -> "ModelMatrix":
        """The design of a person's own effects: a column of ones, then these columns."""
        return ModelMatrix(
            np.column_stack([np.ones(len(self.matrix)), self.matrix[:, varying]]),
            ("Intercept", *(self.terms[at] for at in varying)),
            meanings=within_people(self._meanings, varying),
        )

    def checked(self, owner: str) -> "ModelMatrix":
        """Itself, if it is within the limits, finite and of full rank."""
        if not self.terms:
            raise InputError(
                f"The design for {owner} has no terms; write '~ 1' for a common value."
            )
        try:
            check_size(*self.matrix.shape)
        except InputError as error:
            raise InputError(f"Cannot use the design for {owner}: {error}") from None
        for term, count in Counter(self.terms).most_common(1):
            if count > 1:
                raise InputError(f"Two terms of {owner} are called {term!r}; rename a column.")
        # Squares must be finite too.
        for column in np.flatnonzero(~(abs(self.matrix) < 1e150).all(0))[:1]:
            raise InputError(
                f"Term {self.terms[column]!r} of {owner} is not a finite number in every cell."
            )
        if aliased := _aliased(self._qr[1], self.terms):
            more = "; and more" * (len(aliased) > _NAMED)
            raise InputError(
                f"The design for {owner} is rank deficient: {'; '.join(aliased[:_NAMED])}{more}. "
                "Drop those terms, or add the cells that would tell them apart."
            )
        return self

    def projector(self, weights: Array) -> tuple[Array, Array]:
        """For (studies, cells) weights: the (studies, terms, cells) map from cell values to the
        least-squares weights, and each cell's leverage. Terms that only cells of no weight could
        settle are NaN."""
        basis = self._qr[0]
        weighted = basis.T * (weights / np.maximum(weights.max(1, keepdims=True), 1e-300))[:, None]
        # The ridge only keeps a study that lost cells solvable.
        solved = np.linalg.inv(weighted @ basis + 1e-13 * np.eye(len(self.terms))) @ weighted
        leverage = np.einsum("tc,stc->sc", basis.T, solved)
        operator = self._inverse @ solved
        if not weights.all():
            scale = np.linalg.norm(self.matrix, axis=0)
            recovered = operator @ self.matrix * scale[:, None] / scale
            operator[abs(recovered - np.eye(len(scale))).max(2) > 1e-2] = np.nan
        return operator, leverage

    def spans(self, columns: Array) -> bool:
        """Whether its terms can make up every one of these (cells, columns)."""
        if columns is self.matrix:
            return True
        basis = self._qr[0]
        rest = columns - basis @ (basis.T @ columns)
        return bool((np.linalg.norm(rest, axis=0) <= 1e-8 * np.linalg.norm(columns, axis=0)).all())

    @cached_property
    def constant(self) -> Array | None:
        """The weights that give 1 in every row, if there are any."""
        if self.averaged:
            return self.averaged.constant
        weights = self._inverse @ self._qr[0].sum(0)
        return weights if np.allclose(self.matrix @ weights, 1) else None

    @property
    def _meanings(self) -> tuple[Meaning, ...]:
        return self.meanings or tuple(map(Meaning.of_column, self.terms))

    @cached_property
    def _qr(self) -> tuple[Array, Array]:
        return np.linalg.qr(self.matrix)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self._qr[1])


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} coefficients or more; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_ENTRIES:
        raise InputError(
            f"{rows:,} cells × {columns:,} coefficients is over the limit of {MAX_ENTRIES:,}."
        )


def _aliased(triangle: Array, terms: tuple[str, ...]) -> list[str]:
    """For the first few columns that earlier ones make up, which they are.

    `triangle` is the R of the matrix's QR. Its diagonal is what each column adds to those before.
    """
    triangle = triangle / np.maximum(np.linalg.norm(triangle, axis=0), 1e-300)
    names, found = list(terms), list[str]()
    while len(found) <= _NAMED:
        at = int(np.append(abs(triangle.diagonal()) < 1e-9, True).argmax())
        if at == len(names):
            break
        shares = np.linalg.solve(triangle[:at, :at], triangle[:at, at])
        others = [repr(names[other]) for other in np.flatnonzero(abs(shares) > 1e-7)]
        listed = ", ".join(others[:_NAMED]) + f" and {len(others) - _NAMED:,} more" * (
            len(others) > _NAMED
        )
        cause = f"is aliased with {listed}" if others else "is zero in every cell"
        found.append(f"{names.pop(at)!r} {cause}")
        triangle = np.delete(triangle, at, axis=1)
        rest = np.linalg.qr(triangle[at:, at:], "r")
        triangle = triangle[: at + len(rest)]
        triangle[at:, at:] = rest
    return found


def unwrap(design: ModelMatrix, angles: Array, quantity: Quantity) -> Array:
    """(studies, cells) angles, each moved by whole turns to lie nearest a linear fit."""
    if quantity.period is None:
        return angles
    known = np.isfinite(angles)
    operator = np.nan_to_num(design.projector(known * 1.0)[0])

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
