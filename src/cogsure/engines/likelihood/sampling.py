"""The sampling distribution of a maximum-likelihood estimate, by whichever method suits."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag
from cogsure.engines import lattice
from cogsure.engines.likelihood import refit
from cogsure.engines.likelihood.identification import unidentified
from cogsure.engines.likelihood.likelihood import Likelihood, each
from cogsure.engines.likelihood.search import idle
from cogsure.engines.solver import Optima

_UNCONVERGED = Flag(
    "refits did not converge",
    "Over 1% of the fits stopped early. Look for jumps or undefined regions in the model.",
)
_TIED = Flag(
    "tied fits",
    "In over 2% of experiments a range of values fits equally well. Which one a search returns is "
    "arbitrary, and sways the bias and dependence. More trials or narrower bounds avoid it.",
)


class Refits(NamedTuple):
    optima: Optima
    #: Which fits lie where some parameter has no effect.
    tied: Values

    @classmethod
    def of(cls, likelihood: Likelihood, n: Array, optima: Optima, workers: int) -> "Refits":
        def tied(points: Array) -> Array:
            return np.asarray(idle(likelihood, points, each(n, len(points))).any(1))

        pieces = [optima.points[rows] for rows in parallel.spans(len(optima.points), 10_000)]
        return cls(optima, np.concatenate(parallel.run(tied, pieces, workers)))


class Case:
    """One design, as an n of one row, at one true point."""

    def __init__(self, likelihood: Likelihood, n: Array, at: Mapping[str, float]) -> None:
        self.likelihood, self.space, self.at = likelihood, likelihood.space, dict(at)
        self.n = n
        self.truth = self.space.points(at)
        likelihood.require_defined(self.truth)
        self.information = likelihood.information(self.truth[None], self.n)[0]
        lost = unidentified(self.information)
        self.flat = tuple(name for name, flat in zip(self.space.names, lost, strict=True) if flat)
        self.lost = ", ".join(self.flat)
        self.covariance = self.space.covariance(self.information)

    def distribution(
        self, method: str, size: int | None, rng: Seed, workers: int, tails: bool
    ) -> Distribution:
        """`tails` asks "auto" to be right far out too."""
        size = size or refit.N_RESAMPLES
        return self.fisher(size, rng) if method == "fisher" else self.refit(size, rng, workers)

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
        found = refit.refit(self.likelihood, self.n, self.truth, size, rng, workers)
        return self.refitted(Refits.of(self.likelihood, self.n, found, workers))

    def refitted(self, fits: Refits, weights: Array | None = None) -> Distribution:
        flags = {
            _UNCONVERGED: np.average(fits.optima.converged, weights=weights) < 0.99,
            _TIED: not self.lost and np.average(fits.tied, weights=weights) > 0.02,
        }
        return self._result(self.space.named(fits.optima.points), "refit", flags, weights)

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
        lost = Flag(f"{self.lost} not identified", advice, parameters=self.flat, unidentified=True)
        flags = {lost: bool(self.lost), **flags}
        return Distribution.from_draws(
            draws,
            weights=weights,
            parameters=self.likelihood.model.parameters,
            estimate=self.at,
            truth=self.at,
            method=method,
            check=lambda: flags,
            conventions=self.likelihood.model.description,
        )
