"""The shape of real RTs: the model's, moved as far as the data give reason to.

Real tails can be far heavier or lighter than a diffusion's, and the width of every interval
depends on them. One cell's sample kurtosis is too noisy and too biased to use as it is. So each
cell's shape is compared with what the model would give in a sample of that size, and the
departures are pooled over the study's cells. Data that follow the model keep the model's shape.
"""

import numpy as np

from cogsure.arrays import Array, Values

# Prior variances of a departure: common to a study, and between its cells.
_TAIL_PRIOR = (0.25, 0.05)
_CORRELATION_PRIOR = (0.01, 0.003)
# How many cells' worth of evidence the prior between cells is.
_PRIOR_CELLS = 10
# The most that one cell's tail can say about the others.
_MAX_LENT = 5.0


def blend_shape(
    n: Values,
    correlation: Values,
    kurtosis: Values,
    sample_skew: Values,
    sample_kurtosis: Values,
    *,
    shared: bool,
) -> tuple[Values, Values]:
    """The correlation of mean and variance, and the excess kurtosis, to use in each cell.

    `correlation` and `kurtosis` are the model's. Cells along the last axis inform each other.
    `shared` gives all the study's mean departure, which is free of any one cell's error.
    """
    tail, sample_tail = kurtosis + 2, np.maximum(sample_kurtosis + 2, 1e-6)
    expected_tail, expected_correlation = expected_in_sample(n, correlation, kurtosis)

    departure = sample_tail / expected_tail - 1
    noise = 1 / (1.8 + n / 120)
    lightness: Values = 1.0
    for _ in range(3):
        own, doubt, common = pool(departure, noise * lightness**2, *_TAIL_PRIOR)
        # The lighter a tail, the more precisely a sample measures it.
        lightness = np.minimum(1 + common, 1)
    # A small sample shows only part of a departure in the tail.
    exponent = np.minimum(tail / expected_tail, 1.6)
    # Not knowing the shape costs coverage, as not knowing σ does for a mean.
    tail = tail * ((1 + common) ** exponent if shared else (1 + own) ** exponent * (1 + doubt / 2))

    departure = np.clip(sample_skew / sample_tail**0.5, -1, 1) - expected_correlation
    own, _, common = pool(departure, (0.5 / n**0.5 + 2 / n) ** 2, *_CORRELATION_PRIOR)
    return np.clip(correlation + (common if shared else own), -0.9, 0.9), tail - 2


def expected_in_sample(n: Values, correlation: Values, kurtosis: Values) -> tuple[Values, Values]:
    """The means of (sample kurtosis + 2) and (sample skewness / √ of that) under the model.

    Approximations to simulated decision times, which the tests repeat.
    """
    tail = 1 / (1 / (kurtosis + 2) + (2.5 + 0.3 * np.log(n)) / n)
    return tail, correlation - 2 / n + 0.085 * kurtosis / (n + 10) ** 0.5


def pool(departure: Values, noise: Values, common: float, between: float) -> tuple[Array, ...]:
    """Each cell's posterior mean and variance, and the study's mean, under two normal levels."""
    shape = np.shape(departure)
    known = np.atleast_1d(np.isfinite(departure))
    departure, noise = np.where(known, departure, 0), np.where(known, noise, np.inf)
    lent = np.minimum(departure, _MAX_LENT)

    def total(values: Array) -> Array:
        # Sorted, so that the order of the cells cannot change the last bit.
        return np.sort(values).sum(-1, keepdims=True)

    weight = 1 / (noise + between)
    centre = total(weight * lent) / (total(weight) + 1 / common)
    excess = total(weight * ((lent - centre) ** 2 - np.where(known, noise, 0)))
    cells = total(known)
    scatter = excess / np.maximum(total(weight), 1e-300) * cells
    between_cells = np.maximum((scatter + _PRIOR_CELLS * between) / (cells + _PRIOR_CELLS), 0)

    own = between_cells / (between_cells + noise)
    doubt = (1 - own) * between_cells + (1 - own) ** 2 / (total(weight) + 1 / common)
    return (
        (centre + own * (departure - centre)).reshape(shape),
        doubt.reshape(shape),
        centre.reshape((*shape[:-1], 1)[: len(shape)]),
    )
