"""The array and seed types that the layers pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cogsure.core.errors import InputError

Array: TypeAlias = NDArray[Any]
#: A number or an array of them. Equations are written once, for both.
Values: TypeAlias = Any
Seed: TypeAlias = int | np.random.Generator | None


def whole(given: Any) -> Any:
    """A float such as 100.0 as an integer, since R writes counts so. Anything else as it is."""
    is_count = isinstance(given, float) and given.is_integer() and abs(given) < 2**53
    return int(given) if is_count else given


def generator(rng: Seed, default: int | None = None) -> np.random.Generator:
    """A user's `rng` as a generator. Analyses give a `default` seed, so that they repeat."""
    try:
        return np.random.default_rng(default if rng is None else whole(rng))
    except (TypeError, ValueError):
        raise InputError(
            f"rng is {rng!r}; give a whole number from 0 up, or a Generator."
        ) from None


def floats(given: object) -> Values:
    """`given` as float64, a scalar only if it was one. `np.float64` unwraps an array of one value
    in some releases of NumPy."""
    return np.asarray(given, float)[()]


def independent(matrix: Array, most: int | None = None, tolerance: float = 1e-9) -> list[int]:
    """The columns that those before them do not make up. It stops at one more than `most`."""
    room = min(matrix.shape) if most is None else min(*matrix.shape, most + 1)
    basis, kept = np.zeros((room, len(matrix))), list[int]()
    for at, column in enumerate(matrix.T):
        if len(kept) == room:
            break
        rest, known = column, basis[: len(kept)]
        # Once is not enough for a column that is nearly made up.
        for _ in range(2):
            rest = rest - known @ rest @ known
        if (size := np.linalg.norm(rest)) > tolerance * np.linalg.norm(column):
            basis[len(kept)] = rest / size
            kept.append(at)
    return kept


def mixed(first: Array, second: Array) -> Array:
    """A 64-bit hash of each pair of whole numbers."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    both = (first * golden + second.astype(np.uint64)) * golden
    return both ^ (both >> np.uint64(32))
