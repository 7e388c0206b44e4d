"""The result of `calibrate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from cogsure.analysis.planning.calibration import Performance
from cogsure.results.text.frames import frame_grid, labelled
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASURES = ("coverage", "bias", "rmse", "width")
_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Printable):
    """How a model's intervals did over simulated replications."""

    #: A row a parameter (or term) and setting: truth; coverage, bias, rmse and width, each with
    #: its Monte Carlo error; and the share of replications that `failed` to give an interval.
    table: pd.DataFrame
    #: A row a setting: how often all its intervals held at once.
    joint: pd.DataFrame
    confidence_level: float
    title: str

    def plot(self) -> "Figure":
        from cogsure.results.figures.coverage import coverage_plot

        table = labelled(self.table)
        labels = list(table.loc[:, :"truth"])[:-1]
        labels = ["parameter", *(name for name in labels if name != "parameter")]
        return coverage_plot(table, labels, self.confidence_level, self.title)

    def printout(self) -> Printout:
        # A true effect of zero comes from least squares as 1e-16.
        table, gap = self.table.round({"truth": 12}), self.table.coverage - self.confidence_level
        margin = _TOLERANCE + 2 * table.coverage_se
        trust = []
        if low := (gap < -margin).sum():
            trust.append(f"{low} of {len(gap)} intervals cover too seldom: do not rely on them.")
        if high := (gap > margin).sum():
            trust.append(f"{high} of {len(gap)} are wider than they need be.")
        passed = (
            "No interval's coverage is clearly more than 2 percentage points from its level. These "
            f"simulations measure coverage to about {200 * table.coverage_se.max():.1f} points."
        )
        hidden = [f"{name}_se" for name in _MEASURES[1:]] + ["failed"] * (not table.failed.any())
        rounding = dict.fromkeys(("coverage", "coverage_se"), "coverage_se")
        grids = [
            frame_grid(table.drop(columns=hidden), errors=rounding),
            frame_grid(
                self.joint,
                "How often all the intervals held at once (always lower, and no fault)",
                rounding,
            ),
        ]
        return Printout(self.title, grids, {"Trust": trust or [passed]})


def performance_tables(
    found: Performance, keys: pd.DataFrame, trials: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `table` and `joint` of one design, whose cells have these `keys`."""
    settings = (pd.DataFrame(index=[0]) if "term" in found.rows else keys).assign(n=trials)
    table = settings.merge(pd.DataFrame(found.rows), how="cross")
    table = table.assign(**{name: values.T.ravel() for name, values in found.measures.items()})
    if "term_label" in table:
        table["term_label"] = table.pop("term_label")
    return table, settings.assign(coverage=found.joint[0], coverage_se=found.joint[1])
