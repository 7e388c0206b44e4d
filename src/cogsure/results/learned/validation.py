"""The validation report of a learned model."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.engines.learned.learn import HeldOut
from cogsure.engines.learned.model import Learned
from cogsure.engines.learned.validation import EDGES, Reliance
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Printable):
    """How a learned model did on simulations, spread over its bounds, that it had not seen."""

    title: str
    #: A row a parameter: recovery (r), rmse, coverage, width (a share of the range), identified.
    table: pd.DataFrame
    #: A row a third of each parameter's range and of the trials', with each parameter's coverage.
    regions: pd.DataFrame
    #: A row a simulation and parameter: truth, estimate, lower, upper and n.
    simulations: pd.DataFrame
    remarks: dict[str, list[str]]

    @classmethod
    def of(cls, model: Learned, held: HeldOut, verdict: Reliance) -> Self:
        names, (fewest, most) = list(model.free), model.box.trials
        table = {
            "parameter": names,
            "recovery": verdict.recovery,
            "rmse": verdict.rmse,
            "coverage": verdict.coverage,
            "width": verdict.span,
            "identified": [name not in verdict.unidentified for name in names],
        }
        edges = {name: model.box.natural(EDGES, j) for j, name in enumerate(names)}
        if fewest < most:
            edges["n"] = np.geomspace(fewest, most, len(EDGES))
        regions = {
            "region": [
                f"{name} {low:.3g} to {high:.3g}" if name != "n" else f"n {low:.0f} to {high:.0f}"
                for name, ends in edges.items()
                for low, high in pairwise(ends.round(12))
            ],
            "simulations": verdict.runs.ravel(),
            "no estimate": (verdict.runs - verdict.fitted).ravel(),
        }
        shares = verdict.covered / np.where(verdict.fitted, verdict.fitted, np.nan)[..., None]
        regions |= dict(zip(names, shares.reshape(-1, len(names)).T, strict=True))
        parts = {
            name: getattr(held, name).ravel() for name in ("truth", "estimate", "lower", "upper")
        }
        runs = {"parameter": names * len(held.n), **parts, "n": held.n.repeat(len(names))}
        trials = " to ".join(f"{count:,}" for count in dict.fromkeys(model.box.trials))
        failed = [f"{count:,}: {why}" for why, count in held.failures.items()]
        remarks = {
            "Reading": [
                "recovery is the correlation of estimate and truth, and width the median 95% "
                "interval as a share of the bounds."
            ],
            "Failed": [
                f"{sum(held.failures.values()):,} of {held.simulations:,} simulations.",
                *failed[:3],
            ],
            "Data": [_data(model)],
            "Trust": verdict.concerns or ["No check failed."],
        }
        return cls(
            f"{model.name}, learned for {trials} trials: {len(held.n):,} held-out simulations",
            pd.DataFrame(table),
            pd.DataFrame(regions),
            pd.DataFrame(runs),
            remarks,
        )

    def printout(self) -> Printout:
        rounded = self.table.round({"recovery": 3, "coverage": 3, "width": 2})
        by_region = frame_grid(self.regions.round(3), "Coverage of 95% intervals by region")
        return Printout(self.title, [frame_grid(rounded), by_region], self.remarks)

    def plot(self) -> "Figure":
        """Recovery, and coverage by region, of each parameter."""
        from cogsure.results.figures.coverage import validation_plot

        return validation_plot(self.table, self.regions, self.simulations, self.title)


def _data(model: Learned) -> str:
    layout = model.layouts[0]
    names = ", ".join(column.name for column in layout.columns)
    if layout.rows == "trials":
        return f"fit reads trials with the columns {names}."
    return f"The data are not numbers in a row a trial, so fit reads a row a cell: {names}."
