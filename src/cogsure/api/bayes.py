"""Sampling distributions in Bayesian work (Broomell, Sloman & He, 2026, section 4.5)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning.prior import Box, posterior_means
from cogsure.api.inputs import read_experiment, read_point
from cogsure.api.posterior import posterior
from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.distribution import Distribution, Flag, Region, weighted
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RUNS = 10_000
_FEW_NODES = 20
_ROUGH = Flag(
    "rough posterior means",
    f"Some rest on under {_FEW_NODES} effective nodes. Narrow the bounds or fix a parameter.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Rope(Printable):
    """The values that this design cannot tell from the null."""

    region: Region
    #: The sampling distribution of the region's parameters under the null.
    distribution: DisplayedDistribution

    def share(self, draws: Any) -> float:
        """The mass inside, of a `Distribution` or of anything that `posterior` reads."""
        names = self.region.names
        given = draws if isinstance(draws, Distribution) else posterior(draws, names)
        rows = given.marginal(*names).finite_draws("A share")
        null = self.distribution
        points = {
            q.name: q.wrap(row, null.estimate[q.name])
            for q, row in zip(null.parameters, rows, strict=True)
        }
        return float(weighted.mean(self.region.contains(points), given.weights))

    @property
    def table(self) -> pd.DataFrame:
        """A row a parameter: its null value, and the lowest and highest draws in the region."""
        draws = self.distribution.draws
        inside = self.region.contains(draws)
        rows = [
            [name, self.distribution.estimate[name], values[inside].min(), values[inside].max()]
            for name, values in draws.items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "null", "lower", "upper"])

    def plot(self, mark: Mapping[str, float] | None = None) -> "Figure":
        """The null distribution, with an estimate to `mark`."""
        return self.distribution.pairs(mark)

    def printout(self) -> Printout:
        null = self.distribution
        remarks = {
            "Region": ["The null's densest estimates. The table gives their extent, not a box."],
            "Method": [f"{null.method}, {null.effective_size:,.0f} effective draws"],
            "Trust": estimates.trust(null.flags, 1),
        }
        title = f"{100 * self.region.confidence_level:g}% region of practical equivalence"
        return Printout(title, [frame_grid(self.table)], remarks)


def rope(
    model: Model,
    design: Any,
    null: Mapping[str, float],
    *,
    parameters: str | Sequence[str] | None = None,
    confidence_level: float = 0.95,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Rope:
    """A region of practical equivalence: where estimates fall when `null` is true.

    `null` gives every free parameter, and the region is of `parameters`, or of them all. Other
    arguments are those of `sampling_distribution`.
    """
    experiment, point = read_experiment(model, design, columns), read_point(model, null)
    names = [parameters] if isinstance(parameters, str) else parameters or model.free
    with progress("Refits"):
        found = experiment.sampling(point, method, n_resamples, rng, workers, tails=True)
    found = found.marginal(*names)
    return Rope(found.region(confidence_level), DisplayedDistribution.of(found))


@dataclass(frozen=True, eq=False, repr=False)
class PriorShift(Printable):
    #: A row a parameter: truth; the expected posterior mean under a `flat` prior and the `prior`;
    #: their difference, `shift`, and its Monte Carlo `se`; the root mean squared error of each.
    table: pd.DataFrame
    #: "flat" and "prior": the distribution of the posterior mean over experiments.
    distributions: dict[str, DisplayedDistribution]

    def plot(self) -> "Figure":
        from cogsure.results.figures.methods import overlay_plot

        return overlay_plot(self.distributions, "Posterior means over experiments")

    def printout(self) -> Printout:
        own = self.distributions["prior"]
        rounding = dict.fromkeys(self.table.columns[1:], "rmse_flat") | {"shift": "se", "se": "se"}
        return Printout(
            f"Expected posterior means ({own.n_draws:,} simulated experiments)",
            [frame_grid(self.table, errors=rounding)],
            {
                "Flat": ["Uniform within the bounds, as is any parameter that has no prior."],
                "Trust": estimates.trust(own.flags, 1),
            },
        )


def prior_shift(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    prior: Mapping[str, Any],
    *,
    columns: Mapping[str, str] | None = None,
    n_resamples: int = 2000,
    rng: Seed = None,
) -> PriorShift:
    """How a prior moves the posterior means that a design is expected to give when `at` is true.

    `prior` has, for some parameters, a frozen `scipy.stats` distribution or a function from an
    array to its log density. It is cut off at the model's bounds. `n_resamples` experiments are
    simulated, and each is analysed with the prior and with a flat one.
    """
    experiment, truth = read_experiment(model, design, columns), read_point(model, at)
    if not isinstance(n_resamples, int | np.integer) or not 100 <= n_resamples <= MAX_RUNS:
        raise InputError(f"n_resamples is {n_resamples!r}; give 100 to {MAX_RUNS:,}.")
    if not isinstance(prior, Mapping) or not prior:
        raise InputError(f"prior must be a dict with an entry for some of {', '.join(truth)}.")
    stream = generator(rng, 0)
    start = experiment.sampling(truth, "auto", 1000, stream, 1).marginal(*truth)
    bounds = {
        q.name: (truth[q.name] - q.period / 2, truth[q.name] + q.period / 2)
        if q.period
        else (q.lower, q.upper)
        for q in start.parameters
    }
    densities, support = {}, dict(bounds)
    for name, given in prior.items():
        require_choice("A parameter in prior", name, truth)
        densities[name] = getattr(given, "logpdf", given)
        if not callable(densities[name]):
            raise InputError(
                f"The prior for {name} is {given!r:.40}; give a distribution such as "
                "scipy.stats.norm(0, 1), or a function that returns the log density."
            )
        if hasattr(given, "support"):
            low, high = support[name] = tuple(np.clip(given.support(), *bounds[name]))
            if not low < high:
                raise InputError(f"The prior for {name} has no mass in its bounds, {bounds[name]}.")
    loglik = experiment.likelihoods(truth, n_resamples, stream)
    flat, flat_nodes = posterior_means(loglik, start, Box.of(list(bounds.values())), {})
    shrunk, nodes = posterior_means(loglik, start, Box.of(list(support.values())), densities)
    flags = {**start.flags, _ROUGH: min(flat_nodes, nodes) < _FEW_NODES}
    means, centre = {"flat": flat, "prior": shrunk}, np.array(list(truth.values()))[:, None]
    table = {
        "parameter": list(truth),
        "truth": centre[:, 0],
        **{label: values.mean(1) for label, values in means.items()},
        "shift": (shrunk - flat).mean(1),
        "se": (shrunk - flat).std(1) / n_resamples**0.5,
        **{f"rmse_{k}": np.square(v - centre).mean(1) ** 0.5 for k, v in means.items()},
    }
    distributions = {
        label: DisplayedDistribution.from_draws(
            dict(zip(truth, values, strict=True)),
            parameters=start.parameters,
            truth=truth,
            method="posterior means",
            check=lambda: flags,
        )
        for label, values in means.items()
    }
    return PriorShift(pd.DataFrame(table), distributions)
