"""`compare_designs`: whether estimates from one design carry over to another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning import sweep as analysis
from cogsure.analysis.planning.power import Sampler
from cogsure.api import sweep as sweeping
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.results.text import generalisation
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Generalisation(Printable):
    #: A row a point, measure and parameter: the `first` design's value, the `second`'s, and their
    #: `difference` (second less first). The measure "gap" has only a difference: the largest
    #: distance between the two distribution functions of the estimates.
    table: pd.DataFrame
    #: Each design's own measures.
    sweep: sweeping.Sweep
    #: The finding in plain words; the first sentence sums it up.
    verdict: tuple[str, ...]

    def plot(self, measure: str = "gap", parameter: str | None = None) -> "Figure":
        """The gap, or the difference in another measure, over the parameter space."""
        from cogsure.results.figures.sweep import sweep_plot

        if not self.sweep.over:
            raise InputError("One point makes no figure; give `over`.")
        first, second = self.sweep.table.design.unique()
        rows = sweeping.select(self.table, measure, parameter)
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
            [frame_grid(sweeping.rounded(summary).reset_index())],
            {"Verdict": self.verdict[1:], **{k: remarks[k] for k in ("Truth", "Method", "Trust")}},
        )


def compare_designs(
    model: Model,
    designs: Any,
    at: Mapping[str, float] | None = None,
    over: Mapping[str, Sequence[float]] | None = None,
    *,
    dependence: str = "spearman",
    confidence_level: float = 0.95,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Generalisation:
    """Where two designs give the same person different estimates: in bias, spread or dependence.

    `designs` is a dict of two designs by name, or a list of two. The rest is as for `sweep`.

    Examples
    --------
    >>> import cogsure as cs
    >>> designs, over = {"short": 50, "long": 800}, {"d_prime": [0.5, 1]}
    >>> cs.compare_designs(cs.SDT(), designs, {"criterion": 0}, over).verdict[0]
    'Estimates from short and long are comparable on average, but not in their errors.'
    """
    named = sweeping.read_designs(model, designs, columns)
    if len(named) != 2:
        raise InputError(f"Give two designs, as {{'a': ..., 'b': ...}}, not {len(named)}.")
    points, swept = sweeping.read_points(model, at, over, sweeping.MAX_CELLS // 2)
    measures = analysis.Measures(confidence_level, dependence, swept=swept)
    sampler, pair = Sampler(method, n_resamples, rng, workers), list(named.values())
    sweeping.check_options(pair[0], measures, sampler)
    with progress("Points"):
        first, second, gaps = zip(*analysis.compare(pair, points, measures, sampler), strict=True)
    both = sweeping.tabulate(list(named.items()), points, measures, [first, second])
    if not any(gaps):
        reason = both.table.notes[both.table.method == ""].iloc[0]
        raise InputError(f"No point works under both designs. The first {reason}")
    sweeping.warn_of_failures(both)

    ours, theirs = (both.table[both.table.design == name] for name in named)
    table = ours[[*swept, "measure", "parameter"]].assign(
        first=ours.value,
        second=theirs.value.to_numpy(),
        difference=theirs.value.to_numpy() - ours.value,
    )
    apart = pd.DataFrame(
        {axis: point[axis] for axis in swept}
        | {"measure": "gap", "parameter": name, "difference": own.get(name, np.nan)}
        for point, own in zip(points, gaps, strict=True)
        for name in next(filter(None, gaps))
    )
    table = pd.concat([table, apart], ignore_index=True)
    return Generalisation(table, both, generalisation.verdict(table, list(named), swept))
