"""The result of `compare_designs`: two designs' differences over the parameter space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.analysis.planning.sweep import DEPENDENCE, Points
from cogsure.core.errors import InputError
from cogsure.results.plans.sweep import Sweep, rounded, select
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What counts as a difference: mean estimates this many SDs apart (a small effect, by Cohen's rule),
# this ratio of SDs, this change of dependence, and this gap between distribution functions.
_SHIFT, _RATIO, _DEPENDENCE, _GAP = 0.2, 1.25, 0.2, 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Generalisation(Printable):
    #: A row a point, measure and parameter: the `first` design's value, the `second`'s, and their
    #: `difference` (second less first). The measure "gap" has only a difference: the largest
    #: distance between the two distribution functions of the estimates.
    table: pd.DataFrame
    #: Each design's own measures.
    sweep: Sweep
    #: The finding in plain words; the first sentence sums it up.
    verdict: tuple[str, ...]

    @classmethod
    def of(cls, both: Sweep, points: Points, gaps: Sequence[Mapping[str, float]]) -> Self:
        """`gaps` has, at each point, the gap of each parameter; or nothing if a design failed."""
        names = list(both.table.design.unique())
        ours, theirs = (both.table[both.table.design == name] for name in names)
        first, second = ours.value, theirs.value.to_numpy()
        table = ours[[*both.over, "measure", "parameter"]]
        table = table.assign(first=first, second=second, difference=second - first)
        apart = pd.DataFrame(
            {axis: point[axis] for axis in both.over}
            | {"measure": "gap", "parameter": name, "difference": own.get(name, np.nan)}
            for point, own in zip(points, gaps, strict=True)
            for name in next(filter(None, gaps))
        )
        table = pd.concat([table, apart], ignore_index=True)
        return cls(table, both, _in_words(table, names, both.over))

    def plot(self, measure: str = "gap", parameter: str | None = None) -> "Figure":
        """The gap, or the difference in another measure, over the parameter space."""
        from cogsure.results.figures.sweep import sweep_plot

        if not self.sweep.over:
            raise InputError("One point makes no figure; give `over`.")
        first, second = self.sweep.table.design.unique()
        rows = select(self.table, measure, parameter)
        rows = rows.assign(value=rows.difference, design="", trials=0)
        figure = sweep_plot(rows, self.sweep.over, signed=measure != "gap")
        figure.suptitle(f"{second} {'against' if measure == 'gap' else 'less'} {first}")
        return figure

    def printout(self) -> Printout:
        first, second = self.sweep.table.design.unique()
        shown = self.table[~self.table.measure.isin(["rmse", "width"])]
        groups = shown.groupby(["measure", "parameter"], sort=False)
        summary = groups[["first", "second"]].median()
        summary[["least difference", "greatest"]] = groups.difference.agg(["min", "max"])
        summary.columns = [f"median in {first}", f"median in {second}", *summary.columns[2:]]
        remarks = self.sweep.printout().remarks
        return Printout(
            self.verdict[0],
            [frame_grid(rounded(summary).reset_index())],
            {"Verdict": self.verdict[1:], **{k: remarks[k] for k in ("Truth", "Method", "Trust")}},
        )


def _in_words(table: Any, names: Sequence[str], over: Sequence[str]) -> tuple[str, ...]:
    """A summing-up, then a sentence a difference."""
    rows = {
        key: own.reset_index(drop=True)
        for key, own in table.groupby(["measure", "parameter"], sort=False)
    }
    shifts, others = [], []
    for (measure, name), own in rows.items():
        first, second, grid = own["first"], own["second"], own[list(over)]
        if measure == "bias":
            sd = rows["sd", name]
            shift = own.difference / np.sqrt((sd["first"] ** 2 + sd["second"] ** 2) / 2)
            for sign, way in ((1, "higher"), (-1, "lower")):
                shifts += _where(
                    f"{name} comes out {way} in {names[1]} than in {names[0]}, by up to "
                    f"{(sign * own.difference).max():.2g} on average,",
                    grid,
                    sign * shift > _SHIFT,
                )
        elif measure == "sd":
            for better, ratio in zip(names, (second / first, first / second), strict=True):
                text = f"{name} is more precise in {better}, by up to {ratio.max():.1f} times,"
                others += _where(text, grid, ratio > _RATIO)
        elif measure == "gap":
            text = (
                f"The chance of an estimate of {name} below a given value differs by up to "
                f"{own.difference.max():.2f}"
            )
            others += _where(text, grid, own.difference > _GAP)
        elif measure in DEPENDENCE:
            pair = f"The errors of {name.replace(':', ' and ')}"
            flipped = (first * second < 0) & (np.minimum(abs(first), abs(second)) > _DEPENDENCE / 2)
            changed = (abs(own.difference) > _DEPENDENCE) & ~flipped
            others += _where(f"{pair} are correlated in opposite directions", grid, flipped)
            others += _where(f"{pair} are more closely related in one design", grid, changed)

    subject = f"Estimates from {names[0]} and {names[1]}"
    if shifts:
        summary = f"{subject} are not interchangeable: the design alone shifts them."
    elif others:
        summary = f"{subject} are comparable on average, but not in their errors."
    else:
        summary = f"{subject} carry over: bias, precision and dependence agree wherever compared."
    return (summary, *shifts, *others)


def _where(finding: str, points: Any, found: Any) -> list[str]:
    """The finding with the part of the grid where it holds, if there is any."""
    if not found.any():
        return []
    if found.all():
        return [f"{finding} throughout."]
    spans = [
        f"{name} {part.min():.3g}" + f" to {part.max():.3g}" * (part.nunique() > 1)
        for name, part in points[found].items()
        if part.min() > points[name].min() or part.max() < points[name].max()
    ]
    within = f" ({', '.join(spans)})" * bool(spans)
    return [f"{finding} at {found.sum():,} of {counted(len(found), 'point')}{within}."]
