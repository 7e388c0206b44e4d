"""A design, arranged by person, and the terms that vary within people."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogsure.analysis.effects.matrices import MAX_ENTRIES
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError

MAX_SLOPES = 39
#: Of people × terms², with which each effect's degrees of freedom take time.
MAX_WORK = 250_000_000


@dataclass(frozen=True)
class Panel:
    """A design, with its cells arranged as (people, slots) and padded with zeros."""

    #: (people, slots): each slot's cell, or -1.
    cell: Array
    #: (people, slots, terms) and (people, slots, random terms).
    x: Array
    z: Array
    #: The term behind each random effect after the intercept.
    varying: tuple[int, ...]
    #: The sources that vary within people, and have too many columns for a random effect each.
    unsloped: tuple[str, ...] = ()

    @classmethod
    def of(cls, matrix: Array, person: Array, sources: Sequence[str] = ()) -> "Panel":
        """From a (cells, terms) matrix, each cell's person from 0, and each term's source."""
        counts, terms = np.bincount(person), matrix.shape[1]
        if len(counts) * int(counts.max()) * terms > MAX_ENTRIES:
            raise InputError(
                f"{len(counts):,} people × up to {counts.max():,} cells each × {terms:,} "
                f"coefficients is over the limit of {MAX_ENTRIES:,}."
            )
        if len(counts) * terms**2 > MAX_WORK:
            most = int((MAX_WORK / len(counts)) ** 0.5)
            raise InputError(
                f"With {len(counts):,} people or studies, the limit is {most:,} coefficients, and "
                f"the design has {terms:,}."
            )
        cell = np.full((len(counts), counts.max()), -1)
        cell[np.arange(counts.max()) < counts[:, None]] = person.argsort(kind="stable")
        x = matrix[cell]
        x[cell < 0] = 0
        # A term is random if, in some person, the earlier random terms do not already span it. So
        # group × condition adds nothing to condition.
        z, varying = [(cell >= 0) * 1.0], list[int]()
        basis = [z[0] / np.sqrt(counts[:, None].clip(1))]
        widths, unsloped = Counter(sources), list[str]()
        for term, largest in enumerate(abs(matrix).max(0)):
            if sources and sources[term] in unsloped:
                continue
            rest = x[..., term]
            for known in basis:
                rest = rest - known * np.vecdot(known, rest)[:, None]
            size = np.linalg.norm(rest, axis=1, keepdims=True)
            if not (new := size > 1e-8 * largest).any():
                continue
            basis.append(rest * new / np.maximum(size, 1e-300))
            z.append(x[..., term])
            varying.append(term)
            if len(varying) <= MAX_SLOPES:
                continue
            if not sources or widths[sources[term]] <= MAX_SLOPES:
                raise InputError(
                    f"More than {MAX_SLOPES} coefficients vary within people, which is the limit."
                )
            # For items and the like, each cell's own deviation stands in for the slopes.
            unsloped.append(sources[term])
            varying = [at for at in varying if sources[at] != sources[term]]
            del z[len(varying) + 1 :], basis[len(varying) + 1 :]
        return cls(cell, x, np.stack(z, -1), tuple(varying), tuple(unsloped))

    def arrange(self, values: Array) -> Array:
        return np.where(self.cell >= 0, values[self.cell], np.nan)

    def flatten(self, arranged: Array) -> Array:
        values = np.empty(((self.cell >= 0).sum(), *arranged.shape[2:]))
        values[self.cell[self.cell >= 0]] = arranged[self.cell >= 0]
        return values
