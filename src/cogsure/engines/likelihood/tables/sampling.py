"""When a table's KL density can stand for the sampling distribution."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag
from cogsure.engines.likelihood.likelihood import each
from cogsure.engines.likelihood.sampling import Case
from cogsure.engines.likelihood.tables import kl
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood

# KL is trusted if it is this near the normal, has this little on a bound, and integrates to about
# 1, and if no estimate is this frequent. `benchmarks/kl_accuracy.py` checks the outcome.
_MAX_GAP, _MAX_BOUND, _MASS, _MAX_LUMP = 0.1, 0.02, (0.99, 1.12), 0.035
_FEW_EFFECTIVE = 500

_THIN = Flag("few effective draws", "The density is too irregular to sample well; use refit.")


class TableCase(Case):
    likelihood: TableLikelihood

    def distribution(
        self, method: str, size: int | None, rng: Seed, workers: int, tails: bool
    ) -> Distribution:
        if method in ("kl", "kl-plain"):
            result, mass = self.kl(method, size or kl.N_RESAMPLES, rng)
            doubt = self.doubt_before() or self.doubt_after(result, mass)
            inexact = Flag(
                "approximation in doubt", f"Here {doubt}; the default method would refit."
            )
            return replace(result, check=lambda: {**result.check(), inexact: bool(doubt)})
        if method != "auto":
            return super().distribution(method, size, rng, workers, tails)
        # KL's tails are too thin in all but large designs, which would make a test too liberal.
        accurate, doubt = (
            (None, "a test rests on the far tails") if tails else self.accurate_kl(size, rng)
        )
        return accurate or replace(
            super().distribution("refit", size, rng, workers, tails),
            remarks=(f"Refitted, because KL is inexact where {doubt}.",),
        )

    def accurate_kl(self, size: int | None, rng: Seed) -> tuple[Distribution | None, str]:
        """The KL distribution if it can be trusted, or else why not."""
        if not (doubt := self.doubt_before()):
            result, mass = self.kl("kl", size or kl.N_RESAMPLES, rng)
            if not (doubt := self.doubt_after(result, mass)):
                return replace(result, remarks=("KL is accurate here: the design is regular.",)), ""
        return None, doubt

    def kl(self, method: str, size: int, rng: Seed) -> tuple[Distribution, float]:
        if method == "kl":
            self._require_identified(method)
        found = kl.kl(self.likelihood, self.n[0], self.truth, size, rng, corrected=method == "kl")
        if len(found.weights) < 2:
            raise InputError("The KL density is zero almost everywhere here; use method='refit'.")
        flags = {_THIN: found.effective < min(_FEW_EFFECTIVE, size / 4)}
        result = self._result(self.space.named(found.points), method, flags, found.weights)
        return result, found.mass if method == "kl" else 1.0

    def doubt_before(self) -> str:
        """Why KL would be inexact, as far as the information alone shows; empty if no reason."""
        if self.lost:
            return f"the design does not identify {self.lost}"
        sd = np.sqrt(np.diag(self.covariance))
        beyond = ndtr((self.space.lower - self.truth) / sd) + ndtr(
            (self.truth - self.space.upper) / sd
        )
        if beyond.max() > 3 * _MAX_BOUND:
            return f"estimates of {self.space.names[beyond.argmax()]} pile up on a bound"
        # With few trials behind it, even the linearised estimate takes only a few values.
        eta, jacobian = self.likelihood.jacobian(self.truth[None])
        family, n = self.likelihood.family, each(self.n, 1000)
        y = family.sample(generator(0), eta, n)
        score = family.slopes(eta, family.terms(eta)[1], y, n)[0]
        linear = np.sort(score @ (self.covariance @ jacobian[0]).T / sd, axis=0)
        run = int(_MAX_LUMP * len(linear))
        if (narrowest := (linear[run:] - linear[:-run]).min(0)).min() < 0.02:
            return f"estimates of {self.space.names[narrowest.argmin()]} take few distinct values"
        return ""

    def doubt_after(self, result: Distribution, mass: float) -> str:
        """The same, from a KL distribution and its integral."""
        for name, shares in result.mass_on_bounds().items():
            if sum(shares) > _MAX_BOUND:
                return f"estimates of {name} pile up on a bound"
        if not _MASS[0] < mass < _MASS[1] or result.effective_size < _FEW_EFFECTIVE:
            return "the density is irregular"
        points, sd = self.space.points(result.draws), np.sqrt(np.diag(self.covariance))
        scores = np.linspace(-2, 2, 17)
        below = ((points - self.truth) / sd)[..., None] < scores
        gaps = abs(np.tensordot(result.weights, below, 1) - ndtr(scores)).max(1)  # type: ignore[arg-type]
        if gaps.max() > _MAX_GAP:
            return f"estimates of {self.space.names[gaps.argmax()]} are far from normal"
        return ""
