"""`meta_analysis`: the summaries of many studies in, pooled parameters out."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import unwrap
from cogsure.analysis.population.meta import cochran, prediction_margin, true_variance
from cogsure.api.fit import fit
from cogsure.core import parallel
from cogsure.core.arrays import Seed
from cogsure.core.errors import CogsureWarning, InputError
from cogsure.core.model import Model
from cogsure.distribution.core import tails
from cogsure.engines.estimates import N_RESAMPLES, Settings
from cogsure.engines.screening import Screening
from cogsure.estimators.kinds import estimator_of
from cogsure.io.columns.dataset import as_dataset, which_layout
from cogsure.io.columns.formulas import Formulas, build_designs, variables
from cogsure.io.columns.participant import find_participant
from cogsure.io.columns.published import read_published
from cogsure.io.sources.table import read_table
from cogsure.results.fit.judging import concern
from cogsure.results.fit.population import Population
from cogsure.results.fit.result import Fit
from cogsure.results.text.frames import estimate_grid, frame_grid
from cogsure.results.text.printout import Printable, Printout, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADCOUNTS = ("participants", "n_participants", "subjects", "n_subjects")
_POOLED = ("estimate", "se", "lower", "upper", "tau", "new_lower", "new_upper")
_WITHIN = (
    "The SD or variance of RT is over one person's trials. The SD of people's mean RTs, which "
    "most papers print, gives wrong parameters."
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
    _population: Population
    _moderators: list[str]
    _assumptions: Sequence[str]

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
                zip(_POOLED, (ends[0], part["se"], *ends[1:3], tau, *ends[3:]), strict=True)
            )
        parts = [keys.take(first).assign(parameter=name, **part) for name, part in found.items()]
        return pd.concat([part.sort_values(self._moderators) for part in parts], ignore_index=True)

    @cached_property
    def heterogeneity(self) -> pd.DataFrame:
        """A row a parameter, for what the moderators leave: tau (the SD of studies' true values),
        i2 (a proportion), and Cochran's q with its df and p."""
        population, measured, rows = self._population, self.studies.measurements, []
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

        population = self._population
        return forest_plot(
            self.studies.table,
            self.pooled,
            self.heterogeneity,
            [population.parameters[name] for name in population.designs],
            list(population.keys),
            self._title,
        )

    def printout(self) -> Printout:
        own = self.studies.printout()
        grids = [
            own.grids[0],
            frame_grid(
                self.pooled,
                "Pooled; new_lower to new_upper predicts a new study's true value",
                dict.fromkeys(_POOLED, "se"),
            ),
            *([estimate_grid(self.effects, "Effects")] if self._moderators else []),
            frame_grid(self.heterogeneity, "Heterogeneity"),
        ]
        remarks = {**own.remarks, "Assumes": self._assumptions}
        if lost := [
            f"{one.name}: It rests on rows that have no estimate, or on a single study."
            for one in map(concern, self._population.notes)
        ]:
            remarks["Trust"] = [*(() if self.studies.verdict.passed else remarks["Trust"]), *lost]
        return Printout(self._title, grids, remarks)

    @property
    def _title(self) -> str:
        count = max(model.people for model in self._population.models.values())
        return (
            f"{self.studies.model.name} random-effects meta-analysis of {count:,} studies, with "
            f"{100 * self.studies.confidence_level:g}% intervals"
        )


def meta_analysis(
    model: Model,
    summaries: Any,
    *,
    by: str | Sequence[str] = "study",
    formula: Formulas = None,
    participants: str | Literal[False] | None = None,
    percent: bool = False,
    columns: Mapping[str, str] | None = None,
    rt_unit: Literal["s", "ms"] | None = None,
    confidence_level: float = 0.95,
    rng: Seed = None,
    workers: int = -1,
) -> MetaAnalysis:
    """Pool a model's parameters over studies, whose true values may differ.

    Parameters
    ----------
    summaries
        A row a study and condition, in any form that `fit` reads. An SD or variance of RT must be
        over one person's trials, not over people's means.
    by
        The column of studies, then any others that tell one study's rows apart.
    formula
        Moderators and conditions, such as "~ age + instruction", or a dict by parameter.
    participants
        The column with the number of people whose summaries a row averages; `n` is then the
        trials of each. A usual name, such as "participants", is found unaided. With False, `n`
        counts all of a row's trials.
    percent
        Whether accuracy is in percent, which its size cannot tell from a count.
    columns, rt_unit, confidence_level, rng, workers
        As for `fit`.

    Examples
    --------
    >>> import cogsure as cs
    >>> studies = {"study": list("abc"), "n": [400, 900, 2000], "accuracy": [0.84, 0.9, 0.87]}
    >>> studies |= {"mean_rt": [0.61, 0.66, 0.58], "sd_rt": [0.22, 0.25, 0.2]}
    >>> list(cs.meta_analysis(cs.DDM(), studies).heterogeneity)
    ['parameter', 'tau', 'i2', 'q', 'df', 'p']
    """
    by, terms = [by] if isinstance(by, str) else list(by), variables(formula)
    if not by or by[0] in terms:
        raise InputError("by (--by) must name the column of studies, which the formula leaves out.")
    by, table = list(dict.fromkeys([*by, *terms])), read_table(summaries)
    if clash := {"parameter", "n", "notes", *_POOLED}.intersection(by):
        raise InputError(f"The result has its own column {min(clash)!r}; rename yours.")
    tails(confidence_level)
    parallel.check_workers(workers)
    reading: dict[str, Any] = {"by": by, "columns": columns, "rt_unit": rt_unit}
    layout = which_layout(table, model.layouts, columns or {})
    rows = layout.rows
    if rows == "trials" and (person := find_participant(table, by)) not in (None, "file"):
        raise InputError(
            f"These are the trials of several people ({person!r}), and pooling them would bias "
            f"the parameters. Use fit with participant={person!r}, and {by[0]!r} in its formula."
        )
    if participants is None and rows == "summaries":
        participants = next(filter(None, map(table.find, _HEADCOUNTS)), None)
    if (participants or percent) and rows != "summaries":
        raise InputError(
            "participants and percent apply to averaged summaries. Give counts or trials as totals "
            "over a study's people, and leave these options out."
        )
    if rows == "summaries":
        given = read_published(table, model.layouts, participants or None, percent, **reading)
        settings = Settings(
            "calibrated", N_RESAMPLES, rng, workers, Screening(True, None, None), confidence_level
        )
        studies = Fit.of(estimator_of(model).fit(as_dataset(given), settings))
    else:
        with warnings.catch_warnings(action="ignore", category=CogsureWarning):
            studies = fit(
                model, table, **reading, confidence_level=confidence_level, rng=rng, workers=workers
            )

    keys, measured = studies.summaries[by], studies.measurements
    if (count := keys[by[0]][np.isfinite(measured.values).all(1)].nunique()) < 2:
        raise InputError(f"Pooling needs two studies with estimates, and {by[0]!r} has {count}.")
    if isinstance(formula, Mapping):
        formula = dict.fromkeys(measured.names, "~ 1") | dict(formula)
    designs = build_designs(measured.names, keys, formula or "~ 1", None)
    population = Population.of(measured, designs, keys, by[0], confidence_level)
    concerns = [f"{flag.name} ({counted(np.sum(at), 'row')})" for flag, at in studies.flags.items()]
    concerns += [one.label for one in studies._wider]
    if concerns := [*concerns, *(concern(one).name for one in population.notes)]:
        message = f"Flagged: {', '.join(concerns)}. Print the result for what to do."
        warnings.warn(message, CogsureWarning, stacklevel=2)
    spread = any(column.kind == "time_variance" for column in layout.columns)
    averaging = _AVERAGED if participants else [_TRIALS] * (rows == "summaries")
    return MetaAnalysis(studies, population, terms, [*[_WITHIN] * bool(spread), *averaging])
