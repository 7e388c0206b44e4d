"""The result of `recover` for one model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from cogsure import __version__
from cogsure.analysis.comparison.recovery import accuracy, share, trade_off
from cogsure.core.arrays import Array, Seed
from cogsure.core.model import Model
from cogsure.core.scales import Scale
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.engines.experiment import Recovered
from cogsure.results.plans.words import deadline_words
from cogsure.results.text.methods import conventions_words, model_words, seed_words
from cogsure.results.text.printout import Grid, Printout, counted
from cogsure.results.text.reportable import Reportable
from cogsure.results.text.rounding import decimals, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsure.results.text.page import Page, Section

#: The least correlation for each word. They are a convention, which the printout states.
GRADES = {"excellent": 0.9, "good": 0.75, "fair": 0.5, "poor": -np.inf}
SCOPE = "The simulated people follow a model exactly, so real ones will be recovered no better."
_ACCURACY = ("correlation", "rank_correlation", "bias", "rmse")
# Errors that share half their variance; and how far coverage may be from its level.
_TRADING, _TOLERANCE = 0.7, 0.02
_OFTEN = 0.1


class Simulated(NamedTuple):
    """One model's simulated people, and how they were made."""

    model: Model
    description: str
    parameters: Sequence[Quantity]
    truth: Mapping[str, Array]
    scales: Mapping[str, Scale]
    labels: pd.DataFrame
    #: Where they came from, in words that follow "were".
    source: str
    cautions: Sequence[str]


class Study(NamedTuple):
    trials: int
    deadline: float | None
    confidence_level: float
    rng: Seed

    @property
    def words(self) -> str:
        return f"{counted(self.trials, 'trial')} each{deadline_words(self.deadline)}"

    @property
    def credit(self) -> str:
        return f"Simulations used cogsure {__version__} ({seed_words(self.rng)})."


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Reportable):
    """True against recovered values of one model's parameters."""

    #: A row a parameter: its `scale`, and on that scale correlation, rank_correlation, bias and
    #: rmse; the intervals' coverage and the share of estimates on_bound, each with its Monte Carlo
    #: error (`_se`); the share of people who `failed` to give an estimate; and a `recovery` word.
    table: pd.DataFrame
    #: A row a person and parameter, in its own unit: true, estimate and whether it was covered.
    people: pd.DataFrame
    #: A row a pair of parameters: the rank correlation of their errors, with its `se`.
    trade_offs: pd.DataFrame
    confidence_level: float
    title: str
    _methods: Citation
    _remarks: Mapping[str, Sequence[str]]

    @classmethod
    def of(cls, simulated: Simulated, found: Recovered, study: Study) -> "Recovery":
        table, people, trade_offs = _tables(simulated, found)
        size, level = len(found.estimates), study.confidence_level
        remarks = {
            "Verdict": [_verdict(table)],
            "People": [f"The people were {simulated.source}."],
            "Meaning": [
                "± is a Monte Carlo error. Correlation, bias and rmse are on the scale shown. A "
                "correlation is called excellent from .9, good from .75 and fair from .5. It holds "
                "only for people who differ as much as these do."
            ],
            "Trust": [*simulated.cautions, *_cautions(table, trade_offs, level, size)],
        }
        title = f"{simulated.model.name}: recovery of {size:,} simulated people, {study.words}"
        methods = _methods(simulated, table, study, size)
        return cls(table, people, trade_offs, level, title, methods, remarks)

    @property
    def verdict(self) -> str:
        return " ".join(self._remarks["Verdict"])

    def plot(self) -> "Figure":
        """Each parameter's recovered values against the true ones."""
        from cogsure.results.figures.recovery import recovery_plot

        return recovery_plot(self.table, self.people, self.confidence_level, self.title)

    def printout(self) -> Printout:
        return Printout(self.title, self._grids(), self._remarks)

    def _grids(self) -> list[Grid]:
        shown = self.table.rename(
            columns={"rank_correlation": "rank", "rank_correlation_se": "rank_se"}
        )
        measures = "correlation", "rank", "bias", "rmse", "coverage", "on_bound"
        pairs = self.trade_offs.rename(columns={"se": "correlation_se"})
        pairs = pairs.loc[pairs.correlation.abs().nlargest(6).index]
        caption = "Trade-offs: the strongest correlations between errors"
        trade_offs = [measured_grid(pairs, ("first", "second"), ["correlation"], caption)]
        return [measured_grid(shown, ("parameter", "scale"), measures), *trade_offs[: len(pairs)]]

    def _section(self, heading: str) -> "Section":
        from cogsure.results.text.page import Picture, Section

        figure, said = (
            Picture.of(self.plot(), "Recovered against true values"),
            self.shown().remarks,
        )
        lines = [line for key in ("People", "Assumed", "Meaning") for line in said.get(key, ())]
        return Section(heading, [figure, *self._grids(), lines])

    def _page(self) -> "Page":
        from cogsure.results.text.page import Page, methods_section

        sections = [self._section("Parameter recovery"), methods_section(self._methods)]
        return Page(self.title, self.verdict, self._remarks["Trust"], SCOPE, sections)


def with_error(value: float, se: float) -> str:
    """Rounded to the error's first digit."""
    places = decimals(se) - 1
    return number(value, places) + f" ±{number(se, places)}" * bool(value == value and se > 0)


def measured_grid(
    frame: Any, labels: Sequence[str], measures: Sequence[str], caption: str = ""
) -> Grid:
    rows = [
        [*(row[key] for key in labels), *(with_error(row[k], row[f"{k}_se"]) for k in measures)]
        for row in frame.to_dict("records")
    ]
    header = [*labels, *measures]
    return Grid.of(header, rows, caption, range(len(labels), len(header)))


def _tables(simulated: Simulated, found: Recovered) -> tuple[pd.DataFrame, ...]:
    rows, errors, size = [], {}, len(found.estimates)
    for q, estimate, held in zip(simulated.parameters, *(own.T for own in found), strict=True):
        scale = simulated.scales[q.name]
        true, linked = (scale.within(q, own) for own in (simulated.truth[q.name], estimate))
        errors[q.name], edge = linked - true, np.any(q.on_bounds(estimate), 0) + 0 * estimate
        measures = dict(zip(_ACCURACY, zip(*accuracy(true, linked), strict=True), strict=True))
        measures |= {"coverage": share(held), "on_bound": share(edge)}
        row: dict[str, Any] = {"parameter": q.name, "scale": scale.name}
        for name, (value, se) in measures.items():
            row |= {name: float(value), f"{name}_se": float(se)}
        failed = np.isnan(estimate).mean()
        rows.append(row | {"failed": failed, "recovery": _grade(row["correlation"])})
    pairs = [
        (a, b, *(own[0] for own in trade_off(errors[a], errors[b])))
        for a, b in combinations(errors, 2)
    ]
    own = {
        "parameter": np.tile(list(errors), size),
        "true": np.column_stack([simulated.truth[name] for name in errors]).ravel(),
        "estimate": found.estimates.ravel(),
        "covered": found.covered.ravel(),
    }
    trade_offs = pd.DataFrame(pairs, columns=["first", "second", "correlation", "se"])
    people = labelled(simulated.labels, len(errors), own)
    return pd.DataFrame(rows), people, trade_offs.astype({"correlation": float, "se": float})


def labelled(labels: pd.DataFrame, each: int, own: Mapping[str, Any]) -> pd.DataFrame:
    """So many rows a person: the number of their `run`, any labels, and these columns."""
    run = np.arange(len(labels)).repeat(each)
    names = {name: f"given_{name}" for name in labels if name in ("run", *own)}
    frame = labels.rename(columns=names).iloc[run].reset_index(drop=True)
    return frame.assign(run=run + 1, **own)[["run", *frame, *own]]


def _grade(correlation: float) -> str:
    return next(
        (word for word, least in GRADES.items() if round(correlation, 2) >= least), "unknown"
    )


def _verdict(table: pd.DataFrame) -> str:
    parts = [
        f"{word} for "
        + ", ".join(f"{r.parameter} (r = {r.correlation:.2f})" for r in own.itertuples())
        for word in GRADES
        if len(own := table[table.recovery == word])
    ]
    sentences = [f"Recovery of differences between people is {'; '.join(parts)}."] * bool(parts)
    if names := ", ".join(table.parameter[table.recovery == "poor"]):
        sentences.append(f"With this design, do not rank or correlate people by {names}.")
    if names := ", ".join(table.parameter[table.recovery == "unknown"]):
        sentences.append(f"The people do not differ in {names}, so judge that by bias and rmse.")
    return " ".join(sentences)


def _cautions(table: Any, trade_offs: Any, level: float, size: int) -> Iterator[str]:
    if failed := table.failed.max():
        yield f"{failed * size:,.0f} of {size:,} people gave no estimate, and are left out."
    if size < 100 or (table.correlation_se.max() > 0.05 and size < 500):
        yield f"With {size:,} people the figures are rough. Simulate more with n_people."
    if names := ", ".join(table.parameter[table.recovery == "poor"]):
        yield f"To measure differences in {names}, add trials or change the task."
    for row in table.itertuples():
        if row.coverage < level - _TOLERANCE - 2 * row.coverage_se:
            yield f"Intervals for {row.parameter} cover only {row.coverage:.0%} of true values."
        if row.on_bound > _OFTEN:
            yield f"{row.on_bound:.0%} of the estimates of {row.parameter} are on a bound."
    if names := ", ".join(table.parameter[table.rank_correlation > table.correlation + _OFTEN]):
        yield f"Some wild estimates lower the correlation of {names}. It is higher by rank."
    for row in trade_offs[trade_offs.correlation.abs() - trade_offs.se > _TRADING].itertuples():
        yield (
            f"{row.first} and {row.second} trade off: their errors correlate "
            f"{row.correlation:.2f}, so their estimates can correlate across people even if their "
            "true values do not."
        )


def _methods(simulated: Simulated, table: Any, study: Study, size: int) -> Citation:
    model = model_words(simulated.model.name, simulated.model.citation)
    found = "; ".join(
        f"{scale.label(row.parameter)}, "
        + f"r = {row.correlation:.2f}, " * (row.recovery != "unknown")
        + f"bias {row.bias:.2g}, RMSE {row.rmse:.2g}, coverage {row.coverage:.1%}"
        for row, scale in zip(table.itertuples(), simulated.scales.values(), strict=True)
    )
    failed = table.failed.max() * size
    sentences = [
        f"To assess parameter recovery we simulated {size:,} people, {study.words}, from "
        f"{model.words}. They were {simulated.source}.",
        conventions_words(simulated.description),
        "Each was fitted alone, as a real participant would be, with no use of the true values.",
        f"{failed:,.0f} gave no estimate and were left out." * bool(failed),
        "The correlation of true and recovered values, the error of the estimates and the coverage "
        f"of {100 * study.confidence_level:g}% intervals were: {found}.",
        study.credit,
    ]
    return Citation(" ".join(filter(None, sentences)), model.references)
