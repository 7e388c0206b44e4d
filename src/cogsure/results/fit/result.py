"""`Fit`: the result of `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from typing_extensions import Self

from cogsure.core.works import Citation
from cogsure.estimators.estimator import Cells
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.fit import account
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.methods import methods_paragraph
from cogsure.results.fit.nested import each_test
from cogsure.results.fit.predictions import FitPredictions
from cogsure.results.text import deadlines, estimates
from cogsure.results.text.printout import MAX_ROWS, Grid, Printout
from cogsure.results.text.reportable import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsure.results.text.page import Page

#: The most cells that are listed under a fit's effects.
_BESIDE_EFFECTS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Fit(FitPredictions, Reportable):
    """Estimates and intervals for each cell of a study, and an account of how they were got."""

    @classmethod
    def of(cls, cells: Cells, constraints: Constraints | None = None, stated: bool = False) -> Self:
        shown = DisplayedDistribution.of(cells.estimates.distribution)
        return cls(cells.model, shown, cells.settings.confidence_level, cells, constraints, stated)

    def plot(self, kind: str | None = None, *, participant: str | None = None) -> "Figure":
        """Draw the fit: by default its "people" if it has a participant, and else its "cells".

        "cells" has each cell's interval, "people" each person with the population's means,
        "effects" the rows of `effects`, and "shrinkage" the estimates against `shrunken`.

        "fit" draws any model's predictions over the data, averaged over people.
        A fit of RTs and responses has four such figures, of which "fit" is the first:
        "distributions", "quantiles", "accuracy" and "delta". Their numbers are in `predictions`.
        A fit of ratings draws "roc" and "zroc".

        "people" shows each group's and condition's mean, whatever the formula. Each covariate gets
        a row of panels, with the formula's curve if there is only one covariate. Conditions are
        shown at the mean of a covariate that varies within people. "effects" leaves out the
        intercepts.
        """
        from cogsure.results.fit.plots import draw_fit

        return draw_fit(self, kind, participant)

    def compare(self, nested: "Fit") -> pd.DataFrame:
        """For each row of `statistics`, the likelihood-ratio test of a model that is a special case
        of this one. `cs.compare` also sums it over people, and takes models that are not nested."""
        return each_test(self, nested)

    def under_diffusion(self) -> pd.DataFrame:
        """For a `DDM` fit, its `effects` beside those that `Diffusion()` gives for the same trials,
        formula, deadline and cut-offs, and whether each `conclusion` holds."""
        from cogsure.results.fit.full_model import refit, side_by_side

        return side_by_side(self, refit(self))

    @property
    def _deadline(self) -> float | None:
        """The task's, stated or found, for a plan that takes this fit as its pilot."""
        screening = self._cells.settings.screening
        if screening.deadline is not None or screening.max_rt:
            return screening.deadline or None
        return deadlines.found(self._cells.notes)

    @property
    def _methods(self) -> Citation:
        return methods_paragraph(self)

    def _page(self) -> "Page":
        from cogsure.results.fit.report import fit_page

        return fit_page(self)

    def printout(self) -> Printout:
        notes = self._cells.notes
        remarks: dict[str, Sequence[str]] = {
            "Units": [*estimates.units(self.model.parameters), self.distribution.conventions],
            "Terms": self._constraints.legend if self._constraints else [],
            "Read": self.reading,
            "Left out": [*account.losses(self._cells), *account.glossary(self._cells)],
            "Deadline": [*deadlines.sentences(notes), *deadlines.hints(notes)],
            "Fit": [],
            **({} if self._lists_cells else self._unlisted("table, which --cells FILE writes")),
            "Trust": self.verdict.lines(),
        }
        grids = self._constraints.grids(self.effects) if self._constraints else []
        if self._lists_cells or not grids:
            grids.append(self._cell_grid("Each cell's own estimates" * bool(grids)))
        if self._cells.estimates.statistics:
            totals = self.statistics[["loglik", "aic", "bic", "g2", "df"]].sum(min_count=1).dropna()
            remarks["Fit"] = [
                ", ".join(f"{name} {value:.6g}" for name, value in totals.items()) + " (all cells)"
            ] * bool(len(totals))
        return Printout(self._title, grids, remarks)

    @property
    def _lists_cells(self) -> bool:
        return len(self._notes) <= (_BESIDE_EFFECTS if self._constraints else MAX_ROWS)

    def _cell_grid(self, caption: str = "") -> Grid:
        if not self._lists_cells:
            return estimates.spread_grid(self._summary, self._parameters)
        labels = self._labels | {"n": self._cells.n}
        return estimates.cell_grid(labels, self._summary, self._notes, caption)

    def _unlisted(self, table: str) -> dict[str, list[str]]:
        """Remarks in place of the cells."""
        n = self._cells.n
        each = f"{n.min():,} to " * bool(n.min() < n.max()) + f"{n.max():,} trials each"
        split = f"The data are split by {' and '.join(map(str, self._keys))} into {len(n):,} cells"
        return {
            "Cells": [f"{split}, with {each}.", f"Each cell's own estimates are in .{table}."],
            "Flagged": estimates.flagged_cells(self._labels, self.flags),
        }
