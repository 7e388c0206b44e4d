"""When the KL density can stand for a timed model's sampling distribution.

It is the corrected density of `tables/kl.py`, with sums over a grid of RTs for those over stimuli.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from cogsure.core.arrays import Array, Seed
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution
from cogsure.engines.likelihood import refit
from cogsure.engines.likelihood.likelihood import each
from cogsure.engines.likelihood.sampling import Case
from cogsure.engines.likelihood.timed.likelihood import TimedLikelihood
from cogsure.engines.sampler import integrate


class TimedCase(Case):
    likelihood: TimedLikelihood

    def distribution(
        self, method: str, size: int | None, rng: Seed, workers: int, tails: bool
    ) -> Distribution:
        if method not in ("auto", "kl"):
            return super().distribution(method, size, rng, workers, tails)
        # KL's tails are too thin in all but large designs, which would make a test too liberal.
        doubt = "a test rests on the far tails" if tails and method == "auto" else self._doubt()
        if not doubt:
            found, mass = self.kl(size or N_RESAMPLES, rng)
            # The marginal of ndt is out by up to five times the error in the integral.
            if 5 * abs(mass - 1) < TOLERANCE:
                return replace(found, remarks=("KL is accurate here: the design is regular.",))
            doubt = "the trials are too few to pin down ndt"
        if method == "kl":
            raise InputError(f"KL is inexact where {doubt}; use method='refit'.")
        refitted = self.refit(size or refit.N_RESAMPLES, rng, workers)
        return replace(refitted, remarks=(f"Refitted, because KL is inexact where {doubt}.",))

    def _doubt(self) -> str:
        if not self.likelihood.timed.regular or not self.likelihood.summable(self.n):
            return "a model is more than the diffusion with a start point and varying drift"
        if self.lost:
            return f"the design does not identify {self.lost}"
        gaps = np.array([self.space.lower - self.truth, self.truth - self.space.upper])
        beyond = ndtr(gaps / np.sqrt(self.covariance.diagonal())).sum(0)
        name = self.space.names[beyond.argmax()]
        return f"estimates of {name} pile up on a bound" * bool(beyond.max() > TOLERANCE / 2)

    def kl(self, size: int, rng: Seed) -> tuple[Distribution, float]:
        likelihood, space = self.likelihood, self.space

        def target(points: Array) -> tuple[Array, Array]:
            inside, n = points.clip(space.lower, space.upper), each(self.n, len(points))
            y = likelihood.expect(inside, n)
            own, _, local = likelihood.evaluate(inside, y, n)
            distance = own - likelihood.nodes(self.truth[None]).loglik(y, n)[:, 0]
            with np.errstate(all="ignore"):
                volume = np.linalg.slogdet(local)[1] - len(self.truth) * np.log(2 * np.pi)
            usable = (points == inside).all(1) & np.isfinite(volume + distance)
            return np.where(usable, volume / 2 - distance, -np.inf), local

        found = integrate(target, space, self.truth, self.information, size, rng)
        return self._result(space.named(found.points), "kl", {}, found.weights), found.mass
