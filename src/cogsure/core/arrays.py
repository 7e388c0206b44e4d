"""The array and seed types that the layers pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cogsure.core.errors import InputError

Array: TypeAlias = NDArray[Any]
#: A number or an array of them. Equations are written once, for both.
Values: TypeAlias = Any
Seed: TypeAlias = int | np.random.Generator | None


def generator(rng: Seed, default: int | None = None) -> np.random.Generator:
    """A user's `rng` as a generator. Analyses give a `default` seed, so that they repeat."""
    try:
        return np.random.default_rng(default if rng is None else rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng is {rng!r}; give a whole number from 0 up, or a Generator."
        ) from None


def floats(given: object) -> Values:
    """`given` as float64, a scalar only if it was one. `np.float64` unwraps an array of one value
    in some releases of NumPy."""
    return np.asarray(given, float)[()]


def independent(matrix: Array, most: float = np.inf) -> list[int]:
    """The columns that those before them do not make up. It stops at one more than `most`."""
    basis, kept = np.empty((len(matrix), 0)), list[int]()
    for at, column in enumerate(matrix.T):
        rest = column - basis @ (column @ basis)
        if (size := np.linalg.norm(rest)) > 1e-9 * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / size])
            kept.append(at)
        if len(kept) > most:
            break
    return kept
