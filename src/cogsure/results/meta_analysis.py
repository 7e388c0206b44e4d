"""`MetaAnalysis`: parameters pooled over studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import unwrap
from cogsure.analysis.population.meta import cochran, prediction_margin, true_variance
from cogsure.distribution import Quantity
from cogsure.results.fit.judging import concern
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.result import Fit
from cogsure.results.text.frames import estimate_grids, frame_grid
from cogsure.results.text.printout import Printable, Printout, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POOLED = ("estimate", "se", "lower", "upper", "tau", "new_lower", "new_upper")
_WITHIN = (
    "The SD or variance of RT is over one person's trials. The SD of people's mean RTs, which "
    "most papers print, gives wrong parameters."
)
_TERMS = (
    "tau is the SD of the studies' true values, and i2 the share of the variance between studies "
    "that is not trial noise. q tests whether the studies differ at all."
)
_TRIALS = "n counts the trials behind a row, not its participants."
_AVERAGED = (
    "Each row averages over its participants, so the parameters are those of the average "
    "summaries, not the mean of people's own. The two can differ by 5% or more, and the "
    "intervals do not allow for it.",
    "A study's own interval, Q and I² count trial noise only. Which people it happened to sample "
    "counts as heterogeneity, and so reaches tau and the pooled intervals.",
)


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysis(Printable):
    """Parameters pooled over studies, and how far the studies differ."""

    #: Each study's own estimates, flags and summaries.
    studies: Fit
    _population: MixedPopulation
    _moderators: list[str]
    _assumptions: Sequence[str]

    @classmethod
    def of(
        cls, studies: Fit, population: MixedPopulation, moderators: list[str], averaged: bool
    ) -> "MetaAnalysis":
        """`averaged` says that each row is a mean over people."""
        layout = studies._cells.data.layout
        spread = any(column.kind == "time_variance" for column in layout.columns)
        averaging = _AVERAGED if averaged else [_TRIALS] * (layout.rows == "summaries")
        return cls(studies, population, moderators, [*[_WITHIN] * spread, *averaging])

    def _warning(self) -> str | None:
        flagged = self.studies.flags.items()
        concerns = [f"{flag.name} ({counted(np.sum(at), 'row')})" for flag, at in flagged]
        concerns += [one.label for one in self.studies._wider]
        concerns += [concern(note).name for note in self._population.notes]
        if not concerns:
            return None
        return f"Flagged: {', '.join(concerns)}. Print the result for what to do."

    @property
    def effects(self) -> pd.DataFrame:
        """A row a parameter and term: estimate, se, lower, upper and p."""
        return self.studies._marked(self._population.effects)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """A row a parameter and combination of moderators: estimate, se, lower, upper, tau, and
        the prediction interval for a new study's true value, new_lower to new_upper."""
        population, found = self._population, {}
        keys = population.keys[self._moderators]
        first = np.flatnonzero(~keys.duplicated()) if self._moderators else np.array([0])
        for name, design in population.designs.items():
            quantity, row = population.parameters[name], design.matrix[first]
            part = population.describe(name, row)
            tau = true_variance(population.panels[name], population.models[name])[first] ** 0.5
            new = prediction_margin(tau, part["se"], part["df"], population.confidence_level)
            centre, margin = quantity.wrap(part["estimate"]), part["upper"] - part["estimate"]
            ends = np.clip(
                [centre, centre - margin, centre + margin, centre - new, centre + new],
                quantity.lower,
                quantity.upper,
            )
            found[name] = dict(
                zip(POOLED, (ends[0], part["se"], *ends[1:3], tau, *ends[3:]), strict=True)
            )
        parts = [keys.take(first).assign(parameter=name, **part) for name, part in found.items()]
        return pd.concat([part.sort_values(self._moderators) for part in parts], ignore_index=True)

    @cached_property
    def heterogeneity(self) -> pd.DataFrame:
        """A row a parameter, for what the moderators leave: tau (the SD of studies' true values),
        i2 (a proportion), and Cochran's q with its df and p."""
        population, measured, rows = self._population, self._population.measured, []
        for name, design in population.designs.items():
            at = measured.names.index(name)
            values = unwrap(design, measured.values[None, :, at], population.parameters[name])[0]
            tau = true_variance(population.panels[name], population.models[name]).mean() ** 0.5
            test = cochran(design.matrix, values, measured.covariance[:, at, at])
            rows.append({"parameter": name, "tau": tau, **test})
        return pd.DataFrame(rows)

    def plot(self) -> "Figure":
        """A forest plot."""
        from cogsure.results.figures.forest import forest_plot

        tables = self.studies.table, self.pooled, self.heterogeneity
        return forest_plot(*tables, self._parameters, self._by, self._title)

    def printout(self) -> Printout:
        own = self.studies.printout()
        grids = [
            frame_grid(
                self.pooled,
                "Pooled; new_lower to new_upper predicts a new study's true value",
                dict.fromkeys(POOLED, "se"),
            ),
            *(estimate_grids(self.effects, "Effects") if self._moderators else []),
            frame_grid(self.heterogeneity, "Heterogeneity"),
            self.studies._cell_grid("Each study's own estimates"),
        ]
        legend = self._population.legend if self._moderators else []
        remarks = {**own.remarks, "Terms": [*legend, _TERMS], "Assumes": self._assumptions}
        if not self.studies._lists_cells:
            remarks |= self.studies._unlisted("studies.table")
        if lost := [
            f"{one.name}: It rests on rows that have no estimate, or on a single study."
            for one in map(concern, self._population.notes)
        ]:
            remarks["Trust"] = [*(() if self.studies.verdict.passed else remarks["Trust"]), *lost]
        return Printout(self._title, grids, remarks)

    @property
    def _parameters(self) -> list[Quantity]:
        return [self._population.parameters[name] for name in self._population.designs]

    @property
    def _by(self) -> list[str]:
        return list(self._population.keys)

    @property
    def _title(self) -> str:
        count = self._population.people
        return (
            f"{self.studies.model.name} random-effects meta-analysis of {count:,} studies, with "
            f"{100 * self.studies.confidence_level:g}% intervals"
        )
