"""The results of `test`, `power` and `trials_needed`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from typing_extensions import Self

from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.analysis.planning.power import PowerStudy, Rejection
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.plans.words import (
    deadline_words,
    listed,
    method_words,
    region_words,
    trust_words,
)
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout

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
        estimates = [self.estimate[name] for name in self.null]
        values = {"estimate": estimates, "null": list(self.null.values()), "role": roles}
        return pd.DataFrame({"parameter": list(self.null), **values, "p": self.pvalue})

    def plot(self) -> "Figure":
        """The null distribution, with the estimate marked."""
        from cogsure.results.figures.pairs import pairs_plot

        return pairs_plot(self.distribution, self.estimate, "Estimates under the null", "null")

    def printout(self) -> Printout:
        null = self.distribution
        value = f"p = {self.pvalue:.2g} (Monte Carlo error {self.se:.1g})"
        if self.pvalue <= 1 / null.effective_size:
            value = f"p < {self.pvalue:.1g}"
        remarks = {
            "Region": [region_words(self._hypothesis)],
            "Method": [method_words(null), *null.remarks],
            "Trust": trust_words(null.flags),
        }
        return Printout(f"Joint test: {value}", [frame_grid(self.table.drop(columns="p"))], remarks)


@dataclass(frozen=True, eq=False, repr=False)
class Power(Printable):
    #: The chance of rejecting the null in the design as given, and its Monte Carlo error.
    power: float
    se: float
    #: The null nearest the true parameters.
    null: dict[str, float]
    #: Power, se and method: a row for each resampled design or point of `over`, or else one row.
    table: pd.DataFrame
    _title: str
    _remarks: Mapping[str, Sequence[str]]

    @classmethod
    def of(
        cls,
        study: PowerStudy,
        deadline: float | None,
        whole: Rejection,
        settings: pd.DataFrame,
        found: Sequence[Rejection],
    ) -> Self:
        """`whole` is for the design as given, and `found` for each row of `settings`."""
        rows = [{"power": r.power, "se": r.se, "method": ", ".join(r.methods)} for r in found]
        table, null = pd.concat([settings, pd.DataFrame(rows)], axis=1), study.hypothesis.null
        spread = table.power.agg(["min", "median", "mean", "max"]).items()
        # A search ends near zero, not on it.
        searched = {
            name: round(value, 8) + 0.0 for name, value in whole.null.items() if name not in null
        }
        rest = f"; the others are free, and are near {listed(searched)}"
        remarks = {
            "Truth": [listed(study.truth)],
            "Null": [listed(null) + rest * bool(searched)],
            "Region": [region_words(study.hypothesis)],
            "Range": [", ".join(f"{name} {x:.2f}" for name, x in spread)] * (len(table) > 1),
            "Method": [", ".join(whole.methods)],
            "Trust": trust_words(flag for each in (whole, *found) for flag in each.flags),
        }
        title = (
            f"Power {whole.power:.3f} (Monte Carlo error {whole.se:.3f}) at level "
            f"{study.significance_level:g}, {study.experiment.trials:,} trials"
            f"{deadline_words(deadline)}"
        )
        return cls(whole.power, whole.se, whole.null, table, title, remarks)

    def plot(self) -> "Figure":
        """A histogram over resampled designs, or power against the parameters in `over`."""
        from cogsure.results.figures.plans import power_plot

        return power_plot(self.table, self.power, self._title)

    def printout(self) -> Printout:
        grid = frame_grid(self.table, errors={"power": "se", "se": "se"})
        return Printout(self._title, [grid] * (len(self.table) > 1), self._remarks)


@dataclass(frozen=True, eq=False, repr=False)
class TrialsNeeded(Printable):
    #: The trials in all, and how many times that is the design's smallest whole run: one trial for
    #: an EZ model, otherwise the stimuli in the proportions given.
    trials: int
    repetitions: int
    #: The sizes tried, and the power or widths of each.
    table: pd.DataFrame
    _goals: dict[str, float]

    def plot(self) -> "Figure":
        from cogsure.results.figures.plans import size_plot

        return size_plot(self.table, self._goals, self.trials)

    def printout(self) -> Printout:
        runs = f" ({self.repetitions:,} runs of the design)" * (self.repetitions != self.trials)
        title = f"{self.trials:,} trials{runs} reach {listed(self._goals)}"
        return Printout(title, [frame_grid(self.table, "Sizes tried")], {})
