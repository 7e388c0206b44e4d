"""Quasi-random base draws, made once and shared by every cell.

A rank-1 lattice stratifies each margin perfectly at any size, and needs no `scipy.stats`, which
takes longer to import than ten thousand cells take to compute.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from cogsure.core.arrays import Array, Seed, generator

_CANDIDATES = 64


def uniform(dimensions: int, size: int, rng: Seed = None) -> Array:
    """(dimensions, size) points in the unit cube; `rng` shifts the lattice at random."""
    steps = _steps(dimensions, size)
    shifts = generator(rng, 0).integers(size, size=(dimensions, 1))
    return ((steps[:, None] * np.arange(size) + shifts) % size + 0.5) / size


def normal(dimensions: int, size: int, rng: Seed = None) -> Array:
    """(dimensions, size) standard normal float32 draws, not to be written to."""
    make = _normal if rng is None or isinstance(rng, int) else _normal.__wrapped__
    return make(dimensions, size, rng)


@lru_cache(maxsize=16)
def _normal(dimensions: int, size: int, rng: Seed) -> Array:
    draws = ndtri(uniform(dimensions, size, rng)).astype(np.float32)
    draws.flags.writeable = False
    return draws


@lru_cache(maxsize=64)
def _steps(dimensions: int, size: int) -> Array:
    """The generating vector, chosen a component at a time for the least worst-case error."""
    index = np.arange(size)
    fraction = index / size
    # The reproducing kernel of a Korobov space, with a weight that favours pairs of dimensions.
    kernel = 1 + np.pi**2 * (fraction * (fraction - 1) + 1 / 6)
    coprime = np.flatnonzero(np.gcd(index[: size // 2 + 1], size) == 1)
    rng = generator(0)
    steps, product = [1], kernel
    for _ in range(1, dimensions):
        candidates = rng.permutation(coprime)[:_CANDIDATES]
        errors = [(product * kernel[step * index % size]).sum() for step in candidates]
        steps.append(int(candidates[np.argmin(errors)]))
        product = product * kernel[steps[-1] * index % size]
    return np.array(steps)
