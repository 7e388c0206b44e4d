"""`test`: is an estimate further from the null than the experiment's own noise would put it?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.analysis.planning.power import Sampler
from cogsure.api.inputs import read_experiment, read_hypothesis, read_point
from cogsure.core.arrays import Seed
from cogsure.core.model import Model
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class TestResult(Printable):
    __test__ = False

    #: Never under one over the number of effective draws.
    pvalue: float
    #: Its Monte Carlo error.
    se: float
    estimate: dict[str, float]
    #: The null that was used, with the values that the search gave the other parameters.
    null: dict[str, float]
    #: The sampling distribution under that null.
    distribution: DisplayedDistribution
    _hypothesis: Hypothesis

    @property
    def table(self) -> pd.DataFrame:
        """A row a parameter: estimate, null, role, and the joint p."""
        given, tested = self._hypothesis.null, self._hypothesis.signs
        roles = [
            "tested" if name in tested else "given" if name in given else "searched"
            for name in self.null
        ]
        values = {
            "estimate": [self.estimate[name] for name in self.null],
            "null": list(self.null.values()),
        }
        return pd.DataFrame(
            {"parameter": list(self.null), **values, "role": roles, "p": self.pvalue}
        )

    def plot(self) -> "Figure":
        """The null distribution, with the estimate marked."""
        from cogsure.results.figures.pairs import pairs_plot

        return pairs_plot(self.distribution, self.estimate, "Estimates under the null", "null")

    def printout(self) -> Printout:
        null = self.distribution
        floor = self.pvalue <= 1 / null.effective_size
        value = (
            f"p < {self.pvalue:.1g}"
            if floor
            else f"p = {self.pvalue:.2g} (Monte Carlo error {self.se:.1g})"
        )
        remarks = {
            "Region": [self._hypothesis.region],
            "Method": [f"{null.method}, {null.effective_size:,.0f} effective draws", *null.remarks],
            "Trust": estimates.trust(null.flags, 1),
        }
        return Printout(f"Joint test: {value}", [frame_grid(self.table.drop(columns="p"))], remarks)


def test(
    model: Model,
    design: Any,
    estimate: Mapping[str, float],
    null: Mapping[str, float],
    *,
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    deadline: float | None = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> TestResult:
    """Test one experiment's estimate against a null, allowing for how its parameters depend.

    The p-value is the mass of the null sampling distribution whose density is at most the
    estimate's.

    Parameters
    ----------
    estimate
        The estimate of every parameter.
    null
        Values for some or all parameters. The others are given the values most likely to have
        produced the estimate.
    parameters
        Those to test jointly; by default those that `alternative` names, or else the null's.
    alternative
        "two-sided", "less" or "greater": one for all, or a dict by parameter. Only estimates on
        the stated side of every parameter count against the null.
    design, deadline, method, columns, n_resamples, rng, workers
        As for `sampling_distribution`.

    Examples
    --------
    >>> import cogsure as cs
    >>> estimate = {"d_prime": 0.5, "criterion": 0.1}
    >>> cs.test(cs.SDT(), 200, estimate, null={"d_prime": 0}).pvalue < 0.05
    True
    """
    experiment, hypothesis = (
        read_experiment(model, design, columns, deadline),
        read_hypothesis(model, null, parameters, alternative),
    )
    # A fit also reports parameters that follow from the free ones.
    derived = {quantity.name for quantity in model.parameters} - set(model.free)
    estimate = read_point(
        model, {name: value for name, value in dict(estimate).items() if name not in derived}
    )
    used = {
        name: float(value) for name, value in experiment.nearest(estimate, hypothesis.null).items()
    }
    with progress("Refits"):
        distribution = Sampler(method, n_resamples, rng, workers)(experiment, used, tails=True)
    size = distribution.effective_size
    pvalue = float(np.clip(hypothesis.pvalues(distribution, estimate), 1 / size, 1))
    error = (pvalue * (1 - pvalue) / size) ** 0.5
    return TestResult(
        pvalue, error, estimate, used, DisplayedDistribution.of(distribution), hypothesis
    )


# Or pytest would collect it from any test module that imports it.
test.__test__ = False  # type: ignore[attr-defined]
