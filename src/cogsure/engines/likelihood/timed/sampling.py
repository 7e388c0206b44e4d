"""When the KL density can stand for a timed model's sampling distribution.

It is the corrected density of `tables/kl.py`, with sums over a grid of RTs for those over stimuli.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from cogsure.core.arrays import Array, Seed
from cogsure.distribution import Distribution, Flag
from cogsure.engines.likelihood import refit
from cogsure.engines.likelihood.likelihood import each
from cogsure.engines.likelihood.sampling import Case
from cogsure.engines.likelihood.tables.kl import N_RESAMPLES
from cogsure.engines.likelihood.tables.sampling import TOLERANCE
from cogsure.engines.likelihood.timed.likelihood import TimedLikelihood
from cogsure.engines.sampler import integrate


class TimedCase(Case):
    likelihood: TimedLikelihood

    def distribution(
        self, method: str, size: int | None, rng: Seed, workers: int, tails: bool
    ) -> Distribution:
        if method not in ("auto", "kl"):
            return super().distribution(method, size, rng, workers, tails)
        if method == "kl":
            self._require_identified(method)
        # KL's tails are too thin in all but large designs, which would make a test too liberal.
        doubt = "a test rests on the far tails" if tails else self._doubt()
        if method == "kl" or not doubt:
            found, mass = self.kl(size or N_RESAMPLES, rng)
            # The marginal of ndt is out by up to five times the error in the integral.
            doubt = doubt or "the trials are too few to pin down ndt" * bool(
                5 * abs(mass - 1) > TOLERANCE
            )
            if not doubt:
                return replace(found, remarks=("KL is accurate here: the design is regular.",))
            if method == "kl":
                flag = Flag(
                    "approximation in doubt", f"Here {doubt}; the default method would refit."
                )
                return replace(found, check=lambda: {**found.check(), flag: True})
        refitted = self.refit(size or refit.N_RESAMPLES, rng, workers)
        return replace(refitted, remarks=(f"Refitted, because KL is inexact where {doubt}.",))

    def _doubt(self) -> str:
        if self.lost:
            return f"the design does not identify {self.lost}"
        gaps = np.array([self.space.lower - self.truth, self.truth - self.space.upper])
        beyond = ndtr(gaps / np.sqrt(self.covariance.diagonal())).sum(0)
        name = self.space.names[beyond.argmax()]
        return f"estimates of {name} pile up on a bound" * bool(beyond.max() > TOLERANCE / 2)

    def divergence(self, points: Array) -> tuple[Array, Array]:
        """KL(point‖truth) and the information, at (N, P) points."""
        likelihood, n = self.likelihood, each(self.n, len(points))
        y = likelihood.expect(points, n)
        own, _, information = likelihood.evaluate(points, y, n)
        return own - likelihood.nodes(self.truth[None]).loglik(y, n)[:, 0], information

    def kl(self, size: int, rng: Seed) -> tuple[Distribution, float]:
        space = self.space

        def target(points: Array) -> tuple[Array, Array]:
            distance, local = self.divergence(inside := points.clip(space.lower, space.upper))
            with np.errstate(all="ignore"):
                volume = np.linalg.slogdet(local)[1] - len(self.truth) * np.log(2 * np.pi)
            usable = (points == inside).all(1) & np.isfinite(volume + distance)
            return np.where(usable, volume / 2 - distance, -np.inf), local

        found = integrate(target, space, self.truth, self.information, size, rng)
        return self._result(space.named(found.points), "kl", {}, found.weights), found.mass
