"""How responses scatter about a model's predictions: binomial, multinomial or Gaussian.

A family sees a design as U *units*, each with a natural value η, an observed total y and a number
of trials n. The log-likelihood is Σ y·natural(η) − n·cumulant(η). Being linear in y and n, a whole
table of log-likelihoods or KL divergences is a matrix product. Units are on the last axis.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from scipy.special import entr, expit, xlogy

from cogsure.core.arrays import Array, Values

# Keeps a response that the model rules out from costing an infinite log-likelihood.
_LEAST = 1e-15
# Keeps one stray draw from promoting a stimulus whose response is all but certain.
_STRAY = 1e-4
_NEARLY_CERTAIN = 0.02


class Family(Protocol):
    #: Whether responses are measured numbers, and not choices.
    continuous: ClassVar[bool]

    def link(self, predicted: Array) -> tuple[Array, Values]:
        """η from the model's predictions, and its slope in them (None if that is 1)."""

    def terms(self, eta: Array) -> tuple[Array, Array]:
        """natural(η) and cumulant(η)."""

    def expect(self, eta: Array, cumulant: Array, n: Array) -> Array:
        """The mean of y."""

    def slopes(self, eta: Array, cumulant: Array, y: Array, n: Array) -> tuple[Array, Array]:
        """The score in η, and a curvature that is the Fisher information when y is its mean."""

    def scores(self, eta: Array, y: Array, n: Array) -> list[Array]:
        """For each kind of response, one trial's score in η, times the root of their number."""

    def exposure(self, trials: Array) -> Array:
        """n, from the trials of each stimulus."""

    def sample(self, rng: np.random.Generator, eta: Array, n: Array) -> Array:
        """y of the shape of n, which η broadcasts to."""

    def respond(self, rng: np.random.Generator, eta: Array, stimulus: Array) -> Array:
        """A response for each of (..., T) stimuli, from η of (..., 1, U) or (..., T, U)."""

    def credit(self, stimulus: Array, response: Array) -> list[tuple[Array, Values]]:
        """The units that each response adds to in y, and how much."""

    def floored(self, eta: Array, y: Array, n: Array, floor: Array) -> Array:
        """The log-likelihood, with no trial's under the (N, 1) `floor`."""

    def saturated(self, y: Array, n: Array) -> tuple[Array, Array]:
        """The log-likelihood of a perfect fit, and how many parameters it takes."""

    def categories(self, stimuli: int) -> Array:
        """(stimuli, categories): the unit of each share or mean that is predicted, or -1."""

    def variance(self, eta: Array, mean: Array, n: Array) -> Array:
        """Of y, from its mean."""

    def forecast(self, natural: Array, cumulant: Array) -> tuple[Array, Array]:
        """At each of N points, the (N, U) mean of one trial's y, and its uncertainty.

        That is the entropy of a choice. For a number it is the variance of the noise, (N, 1).
        """

    def gain(self, mean: Array, uncertainty: Array, explained: Array | None) -> Array:
        """What each stimulus is expected to tell, in nats, from forecasts at equal draws: about
        all parameters, or to second order about those that have `explained` this much variance."""


class _Choices(Family):
    continuous: ClassVar[bool] = False

    def variance(self, eta: Array, mean: Array, n: Array) -> Array:
        return mean * (1 - mean / n.clip(1)).clip(0)

    def forecast(self, natural: Array, cumulant: Array) -> tuple[Array, Array]:
        # A choice's natural value is η itself.
        chance = self.expect(natural, cumulant, np.ones(1))
        return chance.astype(np.float32), (cumulant - chance * natural).astype(np.float32)


def _pick(eta: Array, unit: Array) -> Array:
    return np.take_along_axis(eta, unit[..., None], axis=-1)[..., 0]


@dataclass(frozen=True)
class Binomial(_Choices):
    """A unit is a stimulus, and η the log odds of response 1."""

    #: Whether the model predicts log odds, rather than probabilities.
    log_odds: bool = False
    #: Whether a bound can make a response certain, as a lapse rate of 0 does. The information is
    #: infinite there and would hold a search, so the curvature is that of the responses given.
    reaches_certainty: bool = False

    def link(self, predicted: Array) -> tuple[Array, Values]:
        if self.log_odds:
            return predicted, None
        yes, no = np.maximum(predicted, _LEAST), np.maximum(1 - predicted, _LEAST)
        return np.log(yes / no), 1 / (yes * no)

    def terms(self, eta: Array) -> tuple[Array, Array]:
        # log(1 + exp η); several times as fast as np.logaddexp.
        cumulant = np.log1p(np.exp(-np.minimum(abs(eta), 200)))
        cumulant += np.maximum(eta, 0)
        return eta, cumulant

    def expect(self, eta: Array, cumulant: Array, n: Array) -> Array:
        return n * _exp(eta - cumulant)

    def slopes(self, eta: Array, cumulant: Array, y: Array, n: Array) -> tuple[Array, Array]:
        no = _exp(-cumulant)
        # Not y − expected, which cancels to nothing where the model is nearly certain.
        ones, zeros = y * no, (n - y) * (yes := _exp(eta - cumulant))
        weight = n * yes * no
        if self.reaches_certainty:
            weight = np.where(yes * no < _NEARLY_CERTAIN, ones * no + zeros * yes, weight)
        return ones - zeros, weight

    def scores(self, eta: Array, y: Array, n: Array) -> list[Array]:
        # Several times as fast as two calls of expit.
        total = 1 + (odds := _exp(eta))
        yes, no = np.sqrt(y) / total, np.sqrt(n - y) * odds / total
        return [yes - no] if n.max() <= 1 else [yes, -no]

    def exposure(self, trials: Array) -> Array:
        return trials

    def sample(self, rng: np.random.Generator, eta: Array, n: Array) -> Array:
        if n.max() <= 1:
            return n * (rng.random(n.shape) < expit(eta))
        return rng.binomial(n.astype(int), expit(eta)).astype(float)

    def respond(self, rng: np.random.Generator, eta: Array, stimulus: Array) -> Array:
        return (rng.random(stimulus.shape) < expit(_pick(eta, stimulus))).astype(np.int8)

    def credit(self, stimulus: Array, response: Array) -> list[tuple[Array, Values]]:
        return [(stimulus, response)]

    def floored(self, eta: Array, y: Array, n: Array, floor: Array) -> Array:
        no = -self.terms(eta)[1]
        return np.vecdot(y, np.fmax(eta + no, floor)) + np.vecdot(n - y, np.fmax(no, floor))

    def saturated(self, y: Array, n: Array) -> tuple[Array, Array]:
        return (xlogy(y, y) + xlogy(n - y, n - y) - xlogy(n, n)).sum(-1), (n > 0).sum(-1)

    def categories(self, stimuli: int) -> Array:
        return np.arange(stimuli)[:, None]

    def gain(self, mean: Array, uncertainty: Array, explained: Array | None) -> Array:
        chance = mean.mean(0, float)
        if explained is None:
            return entr(chance) + entr(1 - chance) - uncertainty.mean(0, float)
        return explained / (chance * (1 - chance) + _STRAY) / 2


@dataclass(frozen=True, eq=False)
class Multinomial(_Choices):
    """A unit is one category of one stimulus, and η its log probability."""

    #: (stimuli, categories): each pair's unit, or -1 where the stimulus lacks the category.
    unit: Array

    @cached_property
    def _owner(self) -> Array:
        stimulus, category = np.nonzero(self.unit >= 0)
        return stimulus[np.argsort(self.unit[stimulus, category])]

    @cached_property
    def _share(self) -> Array:
        return 1 / np.bincount(self._owner)[self._owner]

    def link(self, predicted: Array) -> tuple[Array, Values]:
        probability = np.maximum(predicted, _LEAST)
        return np.log(probability), 1 / probability

    def terms(self, eta: Array) -> tuple[Array, Array]:
        # The cumulants of a stimulus sum to zero. They give the score its usual form, y − n·p.
        return eta, _exp(eta) - self._share

    def expect(self, eta: Array, cumulant: Array, n: Array) -> Array:
        return n * _exp(eta)

    def slopes(self, eta: Array, cumulant: Array, y: Array, n: Array) -> tuple[Array, Array]:
        # The observed curvature stays finite as an empty category's probability goes to zero.
        return y - self.expect(eta, cumulant, n), y

    def scores(self, eta: Array, y: Array, n: Array) -> list[Array]:
        return [np.sqrt(y)]

    def exposure(self, trials: Array) -> Array:
        return trials[..., self._owner]

    def sample(self, rng: np.random.Generator, eta: Array, n: Array) -> Array:
        trials = n[..., self.unit.max(1)].astype(int)
        counts = rng.multinomial(trials, self._probabilities(eta[..., self.unit], self.unit))
        y = np.empty(n.shape)
        y[..., self.unit[self.unit >= 0]] = counts[..., self.unit >= 0]
        return y

    def respond(self, rng: np.random.Generator, eta: Array, stimulus: Array) -> Array:
        units = self.unit[stimulus]
        edges = self._probabilities(np.take_along_axis(eta, units, axis=-1), units).cumsum(-1)
        return (rng.random(stimulus.shape)[..., None] * edges[..., -1:] >= edges).sum(-1)

    def credit(self, stimulus: Array, response: Array) -> list[tuple[Array, Values]]:
        return [(self.unit[stimulus, response.astype(int)], 1.0)]

    def floored(self, eta: Array, y: Array, n: Array, floor: Array) -> Array:
        return np.vecdot(y, np.fmax(eta, floor))

    def saturated(self, y: Array, n: Array) -> tuple[Array, Array]:
        free = np.rint(((n > 0) * (1 - self._share)).sum(-1))
        return (xlogy(y, y) - xlogy(y, n)).sum(-1), free

    def categories(self, stimuli: int) -> Array:
        return self.unit

    def gain(self, mean: Array, uncertainty: Array, explained: Array | None) -> Array:
        chance = mean.mean(0, float)
        if explained is None:
            by_unit = entr(chance) - uncertainty.mean(0, float)
        else:
            by_unit = explained / (chance + _STRAY) / 2
        return (by_unit[self.unit] * (self.unit >= 0)).sum(1)

    @staticmethod
    def _probabilities(eta: Array, units: Array) -> Array:
        probability = np.exp(eta) * (units >= 0)
        return probability / probability.sum(-1, keepdims=True)


@dataclass(frozen=True)
class Gaussian:
    """A unit is a stimulus, with η its mean and y the sum of its responses. One more unit comes
    last, with η the SD of the noise and y the sum of all squared responses."""

    continuous: ClassVar[bool] = True

    def link(self, predicted: Array) -> tuple[Array, Values]:
        return predicted, None

    def terms(self, eta: Array) -> tuple[Array, Array]:
        mean, variance = eta[..., :-1], eta[..., -1:] ** 2
        return (
            _join(mean / variance, -0.5 / variance),
            _join(mean**2 / (2 * variance), np.log(2 * np.pi * variance) / 2),
        )

    def expect(self, eta: Array, cumulant: Array, n: Array) -> Array:
        return _join(n[..., :-1] * eta[..., :-1], (n * eta**2).sum(-1, keepdims=True))

    def slopes(self, eta: Array, cumulant: Array, y: Array, n: Array) -> tuple[Array, Array]:
        (residual, squares), sd = self.residuals(eta, y, n), eta[..., -1:]
        score = _join(residual, squares / sd - n[..., -1:] * sd)
        return score / sd**2, _join(n[..., :-1], 2 * n[..., -1:]) / sd**2

    def scores(self, eta: Array, y: Array, n: Array) -> list[Array]:
        # Totals do not keep each trial's residual, so each has the size that is expected.
        return [np.sqrt(self.slopes(eta, eta, y, n)[1])]

    @staticmethod
    def residuals(eta: Array, y: Array, n: Array) -> tuple[Array, Array]:
        """Their sum for each stimulus, and the (..., 1) sum of all their squares."""
        mean = eta[..., :-1]
        sums = y[..., :-1] - n[..., :-1] * mean
        return sums, y[..., -1:] - ((y[..., :-1] + sums) * mean).sum(-1, keepdims=True)

    def exposure(self, trials: Array) -> Array:
        return _join(trials, trials.sum(-1, keepdims=True))

    def sample(self, rng: np.random.Generator, eta: Array, n: Array) -> Array:
        trials, sd = n[..., :-1], eta[..., -1:]
        sums = rng.normal(trials * eta[..., :-1], np.sqrt(trials) * sd)
        within = (
            sd**2 * 2 * rng.standard_gamma(np.maximum(trials - 1, 0).sum(-1, keepdims=True) / 2)
        )
        return _join(sums, (sums**2 / np.maximum(trials, 1)).sum(-1, keepdims=True) + within)

    def respond(self, rng: np.random.Generator, eta: Array, stimulus: Array) -> Array:
        return rng.normal(_pick(eta, stimulus), eta[..., -1])

    def credit(self, stimulus: Array, response: Array) -> list[tuple[Array, Values]]:
        return [(stimulus, response), (np.full_like(stimulus, -1), response**2)]

    def floored(self, eta: Array, y: Array, n: Array, floor: Array) -> Array:
        """Totals do not show single trials, so these have no floor."""
        natural, cumulant = self.terms(eta)
        return np.vecdot(y, natural) - np.vecdot(n, cumulant)

    def saturated(self, y: Array, n: Array) -> tuple[Array, Array]:
        """Continuous responses have no perfect fit to compare with."""
        return np.full(y.shape[:-1], np.nan), np.full(y.shape[:-1], np.nan)

    def categories(self, stimuli: int) -> Array:
        return np.arange(stimuli)[:, None]

    def variance(self, eta: Array, mean: Array, n: Array) -> Array:
        return n * eta[..., -1:] ** 2

    def forecast(self, natural: Array, cumulant: Array) -> tuple[Array, Array]:
        variance = -0.5 / natural[:, -1:]
        return natural[:, :-1] * variance, variance

    def gain(self, mean: Array, uncertainty: Array, explained: Array | None) -> Array:
        told = mean.var(0) if explained is None else explained
        return np.log1p(told / ((mean.var(0) - told).clip(0) + uncertainty.mean())) / 2


def _exp(values: Array) -> Array:
    # Underflow to subnormal numbers is many times slower than the rest.
    return np.exp(values.clip(-200.0, 200.0))


def _join(first: Array, last: Array) -> Array:
    shape = np.broadcast_shapes(first.shape[:-1], last.shape[:-1])
    return np.concatenate(
        [np.broadcast_to(part, (*shape, part.shape[-1])) for part in (first, last)], -1
    )
