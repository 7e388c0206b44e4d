"""Experiments and fitted cells, as the analyses see them whatever the kind of model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cogsure.core.arrays import Array, Seed, Values
from cogsure.distribution import Distribution, Quantity
from cogsure.engines.ez.bootstrap import N_RESAMPLES
from cogsure.engines.likelihood.rivals import Rivals
from cogsure.engines.screening import Screening


@dataclass(frozen=True)
class Settings:
    """How cells are fitted."""

    method: str = "calibrated"
    n_resamples: int = N_RESAMPLES
    rng: Seed = None
    workers: int = -1
    screening: Screening = field(default_factory=Screening)
    #: The level that the intervals will be read at, for engines that can be most exact there.
    confidence_level: float = 0.95


@dataclass(frozen=True)
class Fitted:
    """Cells fitted to data."""

    #: The uncertainty about each cell's parameters.
    distribution: Distribution
    #: The trials used in each cell.
    n: Array
    #: From true parameters for each cell to the distribution of its estimates over experiments.
    #: None if the method is a paper's, which takes no account of precision or bias.
    sampling: Callable[[Mapping[str, Values]], Distribution] | None
    #: Measures of each cell's fit, if the model has a likelihood.
    statistics: Mapping[str, Array] = field(default_factory=dict)
    #: Nearly unbiased (cells, P) values and their (cells, P, P) error covariances, if the engine
    #: has better ones than its estimates less their bias. It takes a mask of those to log.
    measure: Callable[..., tuple[Array, Array]] | None = None


class Experiment(Protocol):
    """A model and a design."""

    @property
    def parameters(self) -> tuple[Quantity, ...]: ...

    @property
    def trials(self) -> int:
        """The number of trials in one run."""

    @property
    def stimuli(self) -> Mapping[str, Array]:
        """Columns with a row a distinct stimulus, `trials` among them; none if trials are alike."""

    @property
    def methods(self) -> tuple[str, ...]:
        """Those that `sampling` takes, "auto" first."""

    def truth(self, at: Mapping[str, Values]) -> dict[str, Values]:
        """Every parameter, from the free ones."""

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        """Columns of (*cells, trials), from parameters of (*cells, 1) or (*cells, trials)."""

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        """The response columns of `size` blind guesses."""

    def fit(self, columns: Mapping[str, Array], settings: Settings) -> Fitted:
        """Fit simulated columns just as a user's data would be."""

    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Simulated columns as a user's file would hold them, each (*cells, rows)."""

    def sampling(
        self,
        at: Mapping[str, float],
        method: str,
        n_resamples: int | None,
        rng: Seed,
        workers: int,
        tails: bool = False,
    ) -> Distribution:
        """The distribution of the estimates over repeats of the experiment.

        `tails` says that its far tails will be relied on.
        """

    def nearest(
        self, estimate: Mapping[str, Values], null: Mapping[str, float]
    ) -> dict[str, Values]:
        """Every free parameter: the null's, and for the others the values most likely to have
        given each estimate."""

    def rivals(self, at: Mapping[str, float]) -> Rivals:
        """Other parameter values that predict the same data as `at`, or nearly."""

    def likelihoods(
        self, at: Mapping[str, float], size: int, rng: np.random.Generator
    ) -> Callable[[Mapping[str, Array], slice], Array]:
        """Simulates `size` runs. From (nodes,) free parameters to some runs' log-likelihoods,
        (runs, nodes), up to a constant a run."""

    @property
    def fewest_repetitions(self) -> int:
        """The fewest for which `repeated` gives an estimate."""

    def repeated(self, repetitions: int) -> "Experiment":
        """So many of the smallest whole run that has this design's proportions."""

    def resampled(self, rng: np.random.Generator) -> "Experiment":
        """As many trials, their stimuli drawn with replacement from this design's."""
