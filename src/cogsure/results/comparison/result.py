"""The result of `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from cogsure.core.errors import InputError
from cogsure.core.works import Citation
from cogsure.results.fit.result import Fit
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Grid, Printout
from cogsure.results.text.reportable import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsure.results.text.page import Page, Section

_DRAWN = 4


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Reportable):
    """Several models of the same data."""

    #: A row a model, in the order given. Summed over people: parameters, loglik, aic, bic,
    #: cv_loglik and any g2. Then the people whom it fits `best`; and for a group its
    #: `frequency`, with `lower` and `upper`, and its `exceedance` and `protected_exceedance`.
    table: pd.DataFrame
    #: A row a person and model: n, parameters, loglik, aic, bic, cv_loglik, whether it is their
    #: `best`, and the `probability` that they follow it.
    people: pd.DataFrame
    #: With `test=True`, a row for each nested pair: smaller, larger, chi2, df, p, its method, and
    #: how many people `reject` the smaller at .05; and the same for each person.
    tests: pd.DataFrame
    people_tests: pd.DataFrame
    criterion: str
    #: The chance that all the models are equally common, the Bayesian omnibus risk.
    equal: float
    title: str
    _methods: Citation
    _remarks: Mapping[str, Sequence[str]]
    _fits: Mapping[str, Fit]

    def plot(self) -> "Figure":
        """Each person's evidence for each model, and for a group the models' frequencies."""
        from cogsure.results.figures.comparison import comparison_plot

        return comparison_plot(self.table, self.people, self.criterion, self.title)

    def printout(self) -> Printout:
        return Printout(self.title, self._grids(), self._remarks)

    def _grids(self) -> list[Grid]:
        table = self.table.dropna(axis=1, how="all")
        grids = [_grid(table.loc[:, :"best"])]
        if "frequency" in table:
            grids.append(
                _grid(table[["model"]].join(table.loc[:, "frequency":]), "In the population")
            )
        if len(self.tests):
            grids.append(frame_grid(self.tests, "Likelihood-ratio tests, summed"))
        return grids

    def _page(self) -> "Page":
        from cogsure.results.text.page import Page, Picture, Section, methods_section

        remarks = self._remarks
        figure = Picture.of(self.plot(), "The evidence for each model")
        each = [_grid(self.people.dropna(axis=1, how="all"))]
        each += [frame_grid(self.people_tests, "Likelihood-ratio tests")] * bool(len(self.tests))
        sections = [
            Section("Models", [list(remarks["Models"]), *remarks["Made alike"]]),
            Section("Comparison", [figure, *self._grids(), list(remarks["Meaning"])]),
            self._overlays(),
            Section("Each person", each),
            methods_section(self._methods),
        ]
        scope = "The best model can still be poor. Each fit's own report has its checks."
        return Page(self.title, " ".join(remarks["Verdict"]), remarks["Trust"], scope, sections)

    def _overlays(self) -> "Section":
        from cogsure.results.text.page import Block, Picture, Section

        names = self.table.sort_values("best", ascending=False, kind="stable").model
        blocks: list[Block] = [f"These are the {_DRAWN} that fit most people best."]
        blocks *= len(names) > _DRAWN
        for name in names[:_DRAWN]:
            try:
                shown: Block = Picture.of(self._fits[name].plot("fit"), f"{name} over the data")
            except InputError as error:
                shown = str(error)
            blocks.append(Section(name, [shown]))
        return Section("Data and models", blocks)


def _grid(table: pd.DataFrame, caption: str = "") -> Grid:
    """Likelihoods matter by their differences, so even large ones keep a decimal."""
    sums = ("loglik", "aic", "bic", "cv_loglik", "g2")
    texts = {
        name: own.map(("{:.1f}" if name in sums else "{:.3f}").format).replace("nan", "-")
        for name, own in table.loc[:, "model":].select_dtypes(float).items()
    }
    return replace(frame_grid(table.assign(**texts), caption), numeric=frame_grid(table).numeric)
