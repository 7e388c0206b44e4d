"""`Fit`: the result of `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd
from typing_extensions import Self

from cogsure.estimators.estimator import Cells
from cogsure.io.output.write import write_text
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.fit import account
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.methods import methods_paragraph
from cogsure.results.fit.nested import each_test
from cogsure.results.fit.predictions import FitPredictions
from cogsure.results.text import deadlines, estimates
from cogsure.results.text.printout import MAX_ROWS, Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Fit(FitPredictions, Printable):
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
    def methods(self) -> str:
        """A paragraph on how this fit was made, for a paper's methods section."""
        return methods_paragraph(self).words

    def report(self, path: str | PathLike[str]) -> None:
        """Write the fit, with checks of what was not fitted, as one self-contained HTML page."""
        from cogsure.results.fit.report import fit_report

        write_text(fit_report(self), path)

    def printout(self) -> Printout:
        labels, notes = self._labels | {"n": self._cells.n}, self._cells.notes
        remarks: dict[str, Sequence[str]] = {
            "Units": [*estimates.units(self.model.parameters), self.distribution.conventions],
            "Terms": self._constraints.legend if self._constraints else [],
            "Read": self.reading,
            "Left out": account.losses(self._cells),
            "Deadline": [*deadlines.sentences(notes), *deadlines.hints(notes)],
            "Fit": [],
            "Trust": [*self.verdict.lines(), *self._hidden_flags()],
        }
        grids = [estimates.cell_grid(labels, self._summary, self._notes)]
        if self._cells.estimates.statistics:
            totals = self.statistics[["loglik", "aic", "bic", "g2", "df"]].sum(min_count=1).dropna()
            remarks["Fit"] = [
                ", ".join(f"{name} {value:.6g}" for name, value in totals.items()) + " (all cells)"
            ]
        if self._constraints:
            grids += self._constraints.grids(self.effects)
        return Printout(self._title, grids, remarks)

    def _hidden_flags(self) -> list[str]:
        """The flagged cells by name, if the table is too long to show them."""
        flagged = self._keys[self._notes != ""]
        if len(self._notes) <= MAX_ROWS or flagged.empty:
            return []
        names = ["/".join(map(str, row)) for row in flagged.head(12).itertuples(index=False)]
        more = f", and {len(flagged) - 12:,} more in the table's notes" * (len(flagged) > 12)
        return [f"Flagged: {', '.join(names)}{more}."]
