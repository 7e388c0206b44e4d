"""What a formula leaves free in each person, as anchors for a `ParameterMap`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, independent
from cogsure.core.errors import InputError
from cogsure.core.scales import IDENTITY, Scale
from cogsure.models.base.likelihood import MAX_PARAMETERS


@dataclass(frozen=True)
class Sharing:
    """A design has a row for each distinct set of values of the formulas' columns. A cell has
    several rows if one of those is a covariate that changes from trial to trial."""

    #: For each row, its cell; and its cell among those of `by` alone.
    cell: Array
    free: Array
    #: For each cell, its person, or 0 throughout if the people are not told apart.
    person: Array
    #: (rows, terms), for each parameter that has a formula; and any scale but the identity.
    matrices: Mapping[str, Array]
    scales: Mapping[str, Scale]
    #: Whether a cell's responses depend on other cells' trials, as a learner's may.
    linked: bool = False

    def scale(self, name: str) -> Scale:
        return self.scales.get(name, IDENTITY)

    @property
    def covariates(self) -> bool:
        return len(self.cell) > len(self.person)

    def people(self, names: Sequence[str], trials: Array) -> list["Person"]:
        """Those who have trials, of which `trials` has each row's number. There are none if the
        coefficients are too many to search together, and the cells can be fitted apart."""
        used = np.flatnonzero(trials)
        used = used[np.argsort(self.person[self.cell[used]], kind="stable")]
        indices, starts = np.unique(self.person[self.cell[used]], return_index=True)
        found, known = [], dict[tuple[int, bytes], Anchors]()

        def anchored(name: str, rows: Array) -> Anchors:
            """Most people have the same design, and most parameters the same formula."""
            matrix = self._matrix(name, rows)
            if (key := (len(rows), matrix.tobytes())) not in known:
                known[key] = Anchors.of(matrix)
            return known[key]._replace(rows=rows[known[key].rows])

        for index, rows in zip(indices.tolist(), np.split(used, starts[1:]), strict=False):
            anchors = {name: anchored(name, rows) for name in names}
            found.append(person := Person(index, rows, trials[rows], anchors))
            if sum(person.widths) > MAX_PARAMETERS:
                if not (self.covariates or self.linked):
                    return []
                raise InputError(
                    f"The formulas give one person over {MAX_PARAMETERS} coefficients, which is "
                    "the limit. Name the participant, or use fewer terms or `by` columns."
                )
        return found

    def _matrix(self, name: str, rows: Array) -> Array:
        """A parameter with no formula is free in each cell of `by`."""
        if name in self.matrices:
            return np.asarray(self.matrices[name][rows], float)
        own = self.free[rows]
        return 1.0 * (own[:, None] == np.unique(own)[: MAX_PARAMETERS + 1])


@dataclass(frozen=True)
class Person:
    index: int
    #: The rows of the design that have trials, and how many each has.
    rows: Array
    trials: Array
    anchors: Mapping[str, "Anchors"]

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(own.weights.shape[1] for own in self.anchors.values())

    @property
    def saturated(self) -> bool:
        return all(len(own.terms) == len(self.rows) for own in self.anchors.values())


class Anchors(NamedTuple):
    #: The rows of the design at which the coefficients are the parameter's values.
    rows: Array
    #: (the person's rows, anchors).
    weights: Array
    #: The terms that the person's rows tell apart, and the map to those from the anchors.
    terms: Array
    solve: Array

    @property
    def plain(self) -> bool:
        """Whether each row takes one anchor's value."""
        return bool(np.isin(self.weights, (0, 1)).all() and (self.weights.sum(1) == 1).all())

    @classmethod
    def of(cls, matrix: Array) -> "Anchors":
        """With `rows` that are the matrix's own."""
        rows = np.arange(len(matrix))
        # A term that is constant in a person, such as their group, goes into the earlier ones.
        terms = independent(matrix, MAX_PARAMETERS)
        if not terms:
            return cls(rows[:1], np.zeros((len(rows), 1)), np.empty(0, int), np.empty((0, 1)))
        # The rows that are furthest apart, so that the others lie among them and within bounds.
        basis = np.linalg.qr(matrix[:, terms])[0]
        rest, picks = basis, []
        for _ in terms:
            sizes = np.vecdot(rest, rest)
            picks.append(pick := int((sizes > sizes.max() * (1 - 1e-9)).argmax()))
            rest = rest - np.outer(rest @ rest[pick], rest[pick]) / sizes[pick]
        picks.sort()
        weights = np.round(basis @ np.linalg.inv(basis[picks]), 11)
        return cls(rows[picks], weights, np.array(terms), np.linalg.inv(matrix[picks][:, terms]))
