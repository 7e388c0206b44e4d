"""The sampling distribution of a maximum-likelihood estimate, by whichever method suits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values, generator
from cogsure.core.errors import InputError, require_choice
from cogsure.distribution import Distribution, Flag
from cogsure.engines import lattice
from cogsure.engines.ez.bootstrap import read_resamples
from cogsure.engines.likelihood import kl, refit
from cogsure.engines.likelihood.search import idle
from cogsure.engines.likelihood.surface import Surface, unidentified
from cogsure.engines.solver import Optima

METHODS = ("auto", "kl", "kl-plain", "fisher", "refit")

# KL is trusted if it is this near the normal, has this little on a bound, and integrates to about
# 1, and if no estimate is this frequent. `benchmarks/kl_accuracy.py` checks the outcome.
_MAX_GAP, _MAX_BOUND, _MASS, _MAX_LUMP = 0.1, 0.02, (0.99, 1.12), 0.035
_FEW_EFFECTIVE = 500

_THIN = Flag("few effective draws", "The density is too irregular to sample well; use refit.")
_UNCONVERGED = Flag(
    "refits did not converge",
    "Over 1% of the fits stopped early. Look for jumps or undefined regions in the model.",
)
_TIED = Flag(
    "tied fits",
    "In over 2% of experiments a range of values fits equally well. Which one a search returns is "
    "arbitrary, and sways the bias and dependence. More trials or narrower bounds avoid it.",
)


@parallel.one_blas_thread()
def sampling_distribution(
    surface: Surface,
    trials: Array,
    at: Mapping[str, float],
    method: str = "auto",
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
    tails: bool = False,
) -> Distribution:
    """For (stimuli,) trials, when `at` is true. `tails` asks "auto" to be right far out too."""
    require_choice("method", method, METHODS)
    if n_resamples is not None:
        read_resamples(n_resamples)
    case = Case(*surface.pruned(trials), at)
    if method == "fisher":
        return case.fisher(n_resamples or refit.N_RESAMPLES, rng)
    if method == "refit":
        return case.refit(n_resamples or refit.N_RESAMPLES, rng, workers)
    if method != "auto":
        result, mass = case.kl(method, n_resamples or kl.N_RESAMPLES, rng)
        doubt = case.doubt_before() or case.doubt_after(result, mass)
        inexact = Flag("approximation in doubt", f"Here {doubt}; the default method would refit.")
        return replace(result, check=lambda: {**result.check(), inexact: bool(doubt)})

    if tails:
        # KL's tails are too thin in all but large designs, which would make a test too liberal.
        doubt = "a test rests on the far tails"
    else:
        accurate, doubt = case.accurate_kl(n_resamples, rng)
        if accurate:
            return accurate
    result = case.refit(n_resamples or refit.N_RESAMPLES, rng, workers)
    return replace(result, remarks=(f"Refitted, because KL is inexact where {doubt}.",))


class Fits(NamedTuple):
    optima: Optima
    #: Which fits lie where some parameter has no effect.
    tied: Values

    @classmethod
    def of(cls, surface: Surface, n: Array, optima: Optima) -> "Fits":
        return cls(
            optima,
            idle(surface, optima.points, np.broadcast_to(n, (len(optima.points), len(n)))).any(1),
        )


class Case:
    """One design at one true point."""

    def __init__(self, surface: Surface, trials: Array, at: Mapping[str, float]) -> None:
        self.surface, self.space, self.at = surface, surface.space, dict(at)
        self.n = surface.family.exposure(trials)
        self.truth = self.space.points(at)
        surface.require_defined(self.truth)
        self.information = surface.information(self.truth[None], self.n)[0]
        lost = unidentified(self.information)
        self.lost = ", ".join(
            name for name, flat in zip(self.space.names, lost, strict=True) if flat
        )
        self.covariance = self.space.covariance(self.information)

    def fisher(self, size: int, rng: Seed) -> Distribution:
        """The textbook normal, on the parameters' own scale and heedless of bounds."""
        self._require_identified("fisher")
        normal = lattice.normal(len(self.truth), size, rng).astype(float)
        # Whitened, so that the draws have the stated moments exactly.
        normal -= normal.mean(1, keepdims=True)
        normal = np.linalg.solve(np.linalg.cholesky(normal @ normal.T / size), normal)
        steps = np.linalg.cholesky(np.linalg.inv(self.information)) @ normal
        draws = (
            self.space.natural(self.truth)[:, None] + self.space.slope(self.truth)[:, None] * steps
        )
        return self._result(dict(zip(self.space.names, draws, strict=True)), "fisher", {})

    def refit(self, size: int, rng: Seed, workers: int) -> Distribution:
        found = refit.refit(self.surface, self.n, self.truth, size, rng, workers)
        return self.refitted(Fits.of(self.surface, self.n, found))

    def refitted(self, fits: Fits, weights: Array | None = None) -> Distribution:
        flags = {
            _UNCONVERGED: np.average(fits.optima.converged, weights=weights) < 0.99,
            _TIED: not self.lost and np.average(fits.tied, weights=weights) > 0.02,
        }
        return self._result(self.space.named(fits.optima.points), "refit", flags, weights)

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
        found = kl.kl(self.surface, self.n, self.truth, size, rng, corrected=method == "kl")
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
        eta, jacobian = self.surface.jacobian(self.truth[None])
        family, n = self.surface.family, np.broadcast_to(self.n, (1000, len(self.n)))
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

    def _require_identified(self, method: str) -> None:
        if self.lost:
            raise InputError(
                f"The design does not identify {self.lost}, so there is no {method} distribution. "
                "Fix a parameter or change the design; method='refit' shows what fits would give."
            )

    def _result(
        self,
        draws: dict[str, Array],
        method: str,
        flags: dict[Flag, Any],
        weights: Array | None = None,
    ) -> Distribution:
        advice = "Other values fit any data just as well, so the estimates are arbitrary."
        flags = {Flag(f"{self.lost} not identified", advice): bool(self.lost), **flags}
        return Distribution.from_draws(
            draws,
            weights=weights,
            parameters=self.surface.model.parameters,
            estimate=self.at,
            truth=self.at,
            method=method,
            check=lambda: flags,
            conventions=self.surface.model.description,
        )
