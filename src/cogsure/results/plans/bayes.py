"""Sampling distributions in Bayesian work (Broomell, Sloman & He, 2026, section 4.5)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.distribution import Distribution, Region, weighted
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.distribution.posterior import read_posterior
from cogsure.results.plans.words import method_words, trust_words
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Rope(Printable):
    """The values that this design cannot tell from the null."""

    region: Region
    #: The sampling distribution of the region's parameters under the null.
    distribution: DisplayedDistribution

    def share(self, draws: Any) -> float:
        """The mass inside, of a `Distribution` or of anything that `posterior` reads."""
        names = self.region.names
        given = draws if isinstance(draws, Distribution) else read_posterior(draws, names)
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
            "Region": [
                "It holds the estimates that are most likely under the null. The table gives its "
                "extent in each parameter, but it is not a box: test an estimate with "
                ".region.contains."
            ],
            "Method": [method_words(null)],
            "Trust": trust_words(null.flags),
        }
        title = f"{100 * self.region.confidence_level:g}% region of practical equivalence"
        return Printout(title, [frame_grid(self.table)], remarks)


@dataclass(frozen=True, eq=False, repr=False)
class PriorShift(Printable):
    #: A row a parameter: truth; the expected posterior mean under a `flat` prior and the `prior`;
    #: their difference, `shift`, and its Monte Carlo `se`; the root mean squared error of each.
    table: pd.DataFrame
    #: "flat" and "prior": the distribution of the posterior mean over experiments.
    distributions: dict[str, DisplayedDistribution]

    @classmethod
    def of(cls, found: Mapping[str, Distribution], truth: Mapping[str, float]) -> Self:
        means = {label: np.array(list(own.draws.values())) for label, own in found.items()}
        centre, shift = np.array(list(truth.values()))[:, None], means["prior"] - means["flat"]
        table = {
            "parameter": list(truth),
            "truth": centre[:, 0],
            **{label: values.mean(1) for label, values in means.items()},
            "shift": shift.mean(1),
            "se": shift.std(1) / shift.shape[1] ** 0.5,
            **{f"rmse_{k}": np.square(v - centre).mean(1) ** 0.5 for k, v in means.items()},
        }
        shown = {label: DisplayedDistribution.of(own) for label, own in found.items()}
        return cls(pd.DataFrame(table), shown)

    def plot(self) -> "Figure":
        from cogsure.results.figures.marginals import overlay_plot

        return overlay_plot(self.distributions, "Posterior means over experiments")

    def printout(self) -> Printout:
        own = self.distributions["prior"]
        rounding = dict.fromkeys(self.table.columns[1:], "rmse_flat") | {"shift": "se", "se": "se"}
        return Printout(
            f"Expected posterior means ({own.n_draws:,} simulated experiments)",
            [frame_grid(self.table, errors=rounding)],
            {
                "Flat": ["Uniform within the bounds, as is any parameter that has no prior."],
                "Trust": trust_words(own.flags),
            },
        )
