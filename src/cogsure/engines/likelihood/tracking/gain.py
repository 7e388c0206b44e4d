"""How much the response to each stimulus is expected to tell about the parameters.

Every sum here avoids large BLAS calls, whose threads can take longer to wake than a frame lasts.
"""

import numpy as np
from scipy.special import entr

from cogsure.core.arrays import Array
from cogsure.distribution import weighted
from cogsure.models.base.families import Family, Gaussian, Multinomial


def forecast(family: Family, natural: Array, cumulant: Array) -> tuple[Array, Array]:
    """At each of N points, the mean of one trial's y and its uncertainty, each (N, U).

    That is the entropy of a choice. For a number it is the variance of the noise, (N, 1).
    """
    if isinstance(family, Gaussian):
        variance = -0.5 / natural[:, -1:]
        return natural[:, :-1] * variance, variance
    # A choice's natural value is η itself.
    chance = family.expect(natural, cumulant, np.ones(1))
    return chance.astype(np.float32), (cumulant - chance * natural).astype(np.float32)


def about_all(family: Family, mean: Array, uncertainty: Array) -> Array:
    """Each stimulus's mutual information with the parameters, from forecasts at equal draws."""
    if isinstance(family, Gaussian):
        return np.log1p(mean.var(0) / uncertainty.mean()) / 2
    chance, within = mean.mean(0, float), uncertainty.mean(0, float)
    if isinstance(family, Multinomial):
        return _by_stimulus(family, entr(chance) - within)
    return entr(chance) + entr(1 - chance) - within


def about_some(family: Family, mean: Array, uncertainty: Array, draws: Array) -> Array:
    """The same for the parameters whose (N, K) `draws` are given, to second order.

    Only the part of a forecast that moves with them counts. A regression on each parameter finds
    it, so a stimulus that merely reveals the other parameters earns next to nothing.
    """
    # Waves in the ranks follow the step that a forecast takes across a wide posterior.
    angles = np.pi * weighted.mid_ranks(draws.T, None)
    terms = np.vstack([draws.T, *(np.cos(waves * angles) for waves in (1, 2, 3))]).T
    basis = np.linalg.qr(terms - terms.mean(0))[0].T.astype(mean.dtype, order="C")
    average = mean.mean(0)
    explained = np.square(np.einsum("kn,nu->ku", basis, mean - average)).sum(0) / len(draws)
    if isinstance(family, Gaussian):
        return np.log1p(explained / ((mean.var(0) - explained).clip(0) + uncertainty.mean())) / 2
    if isinstance(family, Multinomial):
        return _by_stimulus(family, explained / (average + 1e-4)) / 2
    # The floor keeps one stray draw from promoting a stimulus whose response is all but certain.
    return explained / (average * (1 - average) + 1e-4) / 2


def _by_stimulus(family: Multinomial, values: Array) -> Array:
    return (values[family.unit] * (family.unit >= 0)).sum(1)
