"""A fit's RTs and responses beside the model's, cell by cell: what its RT figures are made from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from cogsure.analysis.checks.curves import BANDS, Curves, bin_edges
from cogsure.analysis.checks.forecasts import Request
from cogsure.analysis.checks.measures import named
from cogsure.analysis.checks.replicas import SIMULATED, Replica
from cogsure.core.arrays import Array, generator
from cogsure.core.columns import NEITHER, Column
from cogsure.core.errors import InputError
from cogsure.distribution import notes
from cogsure.estimators.kinds import estimator_of
from cogsure.estimators.psychometric import PsychometricCells
from cogsure.estimators.tables import TableCells
from cogsure.io.columns.planned import read_design
from cogsure.models.base.timed import TimedModel
from cogsure.models.perception.rating_sdt import RatingSDT, d_a
from cogsure.results.fit import forecasts, overlay
from cogsure.results.fit.averages import Averages, Samples, people_column
from cogsure.results.fit.checks import NO_TRIALS
from cogsure.results.fit.population import Population
from cogsure.results.fit.tables import FitTables

#: A larger study is drawn from a sample of its people, with about this many cells.
MAX_CELLS = 500
# Ten simulated trials for each real one add 5% to a gap's SD. In all there are at least enough for
# a smooth line, and at most what takes a second or two.
_RUNS, _FEWEST, _MOST = 10, 60_000, 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class FitPredictions(FitTables):
    @cached_property
    def predictions(self) -> pd.DataFrame:
        """For a fit of RTs and responses, a row for each point of the figures "distributions",
        "quantiles", "accuracy" and "delta": x and y, as observed and as predicted."""
        try:
            return self._averages.table()
        except InputError as error:
            raise AttributeError(str(error)) from None

    def predict(
        self, design: Any = None, *, columns: Mapping[str, str] | None = None
    ) -> pd.DataFrame:
        """What each cell's estimates predict, for the trials that were fitted or for a new design.

        A row has the `by` columns, the stimulus or span of trials, the `measure` and `response`
        that it is about, and `n` trials. Then come the `observed` value, if there is one, and the
        `predicted` one with its interval, `lower` to `upper`. New data of that size should fall
        from `new_lower` to `new_upper`, so hold `observed` against those.

        Parameters
        ----------
        design
            As for `simulate`: a table of stimuli, a learner's task, or a number of trials. Each
            cell keeps its deadline and cut-offs.
        columns
            The design's headers, where they are not the model's names.

        Notes
        -----
        A `measure` is, for example, the `share` of a response, `mean_rt`, or the 90% quantile
        `rt_q90` of each response. A quantile needs 5 such responses. In a model of RTs or a
        density, an input with over 12 values is put in five bins, named by their medians. A cell
        with no estimate has NaN, and its `notes` say why.

        Predictions keep to the fit's formula, deadline and cut-offs, so they are of the trials that
        would have been kept. They use each person's own estimates, not the shrunken ones. A fit
        whose parameters change with a covariate of each trial can predict only its own trials. For
        an EZ model with a formula and a participant, the intervals are as wide as each cell's own,
        which is cautious.

        Shares and means of stimuli are computed exactly. RTs, angles and learning are simulated
        with a fixed seed, which is slower. New counts are taken to be binomial, even where a
        psychometric fit found that they scatter more.

        A simulated learner makes its own choices and learns from their rewards. In a new task, the
        `best` option is the one that pays most on average. Your data do not say what the other
        options would have paid. So for the fitted trials, the learner gets the person's reward when
        it makes the person's choice, and otherwise one inferred from the study's other rewards.
        `best` is then the option that paid most within 10 trials on either side, in the same run.
        This is only a guess at the task, so a gap of up to about 0.03 in the share of best choices
        is no evidence against the model. If you know the task, give it as `design`.
        """
        if design is not None:
            design = read_design(estimator_of(self.model).plan, self.model.name, design, columns)
        elif columns:
            raise InputError("columns names the headers of a new design; give that too.")
        values = self._reported
        usable = np.flatnonzero(np.isfinite([*values.values()]).all(0) & (self._cells.n > 0))
        request = Request(values, self._narrowing, usable, design, self.confidence_level)
        found = self._cells.forecast(request) if len(usable) else []
        return forecasts.table(found, self._keys, self._notes, request)

    @cached_property
    def areas(self) -> pd.DataFrame:
        """For a fit of ratings, in the form of `table`: each cell's `auc`, the area under its
        fitted ROC, and `d_a`, the d′ of the equal-variance ROC that has that area."""
        if not isinstance(self.model, RatingSDT):
            raise AttributeError(f"{self.model.name} is not a model of ratings.")
        fixed, names = self.model.fixed, ("auc", "d_a")
        found = self.distribution.derive(
            auc=lambda **own: ndtr(d_a(fixed | own) / np.sqrt(2)),
            d_a=lambda **own: d_a(fixed | own),
        ).summary(self.confidence_level)
        return self._by_cell("parameter", np.array(names, object), found, [self._notes] * 2)

    def thresholds(self, performance: float | Sequence[float]) -> pd.DataFrame:
        """For a psychometric fit, a row a cell and `performance`: the intensity at which that share
        of responses are 1, with se, lower, upper, n and notes."""
        if not isinstance(self._cells, PsychometricCells):
            raise InputError(f"{self.model.name} has no thresholds; fit cs.Psychometric().")
        levels = np.ravel(np.array(performance, object)).tolist()
        if not levels:
            raise InputError("performance is empty; give a proportion, such as 0.75.")
        fits = [self._cells.at_performance(level) for level in levels]
        found = [own.estimates.distribution.summary(self.confidence_level) for own in fits]
        parts = {
            part: {at: own[part]["threshold"] for at, own in enumerate(found)} for part in found[0]
        }
        marks = [
            notes({**own.estimates.distribution.flags, **own.cautions()}, own.n.shape)
            for own in fits
        ]
        return self._by_cell("performance", np.array(levels, float), parts, marks)

    def _by_cell(
        self, column: str, labels: Array, parts: Mapping[str, Mapping[Any, Any]], marks: list[Array]
    ) -> pd.DataFrame:
        """In the form of `table`, from a summary and the notes for each of the `labels`."""
        cell = np.arange(len(self._keys)).repeat(len(labels))
        return (
            self._keys.take(cell)
            .reset_index(drop=True)
            .assign(
                **{column: np.resize(labels, len(cell))},
                **{part: np.ravel([*own.values()], "F") for part, own in parts.items()},
                n=self._cells.n[cell],
                notes=np.ravel(marks, "F"),
            )
        )

    @cached_property
    def _curves(self) -> dict[str, Any]:
        return self._cells.curves(self._reported) if isinstance(self._cells, TableCells) else {}

    @cached_property
    def _overlay(self) -> dict[str, Any] | str:
        """The fields of `Overlay`, for a model with no other figure; or why there are none."""
        if self._curves.get("kinds") or not isinstance(self._samples, str):
            return "Another figure shows this fit."
        values = self._reported
        usable = np.isfinite([*values.values()]).all(0) & (self._cells.n > 0)
        if not len(chosen := _choose(self._person, usable)):
            return "No cell has an estimate, so there is nothing to draw."
        found = self._cells.forecast(Request(values, {}, chosen))
        return overlay.gather(found, chosen)

    @cached_property
    def _person(self) -> Array:
        """Each cell's; or if no key is known to hold people, each cell is one."""
        column = self._participant or people_column(self._keys)
        return pd.factorize(self._keys[column])[0] if column else np.arange(len(self._keys))

    @property
    def _narrowing(self) -> dict[str, Array]:
        """Where a formula was put on the cells' estimates, its standard errors over their own. In
        a population each person keeps their own level, and so much of their own error."""
        own = self._constraints
        if not (own and self._has_formula) or isinstance(own, Population) or self._cells.joint:
            return {}
        errors = self.table.groupby("parameter").se
        return {
            str(name): np.nan_to_num(se.to_numpy() / errors.get_group(name).clip(1e-300), nan=1)
            for name, se in own.cells.groupby("parameter").se
        }

    @cached_property
    def _averages(self) -> Averages:
        return Averages.of(self._samples, self._participant, self.confidence_level)

    @property
    def _reported(self) -> dict[str, Array]:
        """Each cell's values in the model that is reported: with a formula, the constrained one."""
        estimate = self.distribution.estimate
        if self._constraints and self._has_formula:
            return self._constraints.reported(estimate)
        return dict(estimate)

    @property
    def _response(self) -> Column | None:
        """The column of responses, if the model has those and RTs."""
        if isinstance(self.model, TimedModel):
            return self.model.outcomes[1]
        columns = {column.name: column for column in self.model.layouts[0].columns}
        return columns.get("correct") if "rt" in columns else None

    @cached_property
    def _samples(self) -> dict[str, Any] | str:
        """The fields of `Samples`, as data that can be saved; or why there are none."""
        cells, response = self._cells, self._response
        if response is None:
            return f"{self.model.name} is not a model of choices and their RTs."
        if not (cells.screened and cells.data.holds_trials):
            return f"RT figures need trials, and {NO_TRIALS}."
        values, keys = self._reported, self._keys
        usable = np.isfinite([*values.values()]).all(0) & (cells.n >= BANDS)
        column, person = self._participant or people_column(keys), self._person
        chosen = _choose(person, usable)
        inputs = [one for one in getattr(self.model, "inputs", ()) if one.kind == "binary"]
        found = []
        if len(chosen):
            size = np.clip(_RUNS * cells.n[chosen].mean() * len(chosen), _FEWEST, _MOST)
            made = cells.replicate(values, chosen, max(int(size / len(chosen)), SIMULATED))
            found = list(_split(chosen, made, inputs))
        if not found:
            return f"RT figures need a cell with estimates and {BANDS} trials."
        rows, levels, samples = zip(*found, strict=True)
        labels = keys.take(list(rows)).reset_index(drop=True)
        for one, codes in zip(inputs, np.transpose(levels), strict=True):
            words = _words(one)
            labels[one.name] = pd.Categorical(map(words.get, codes), words.values())
            labels[one.name] = labels[one.name].cat.remove_unused_categories()
        rt = np.concatenate([one.observed["rt"] for one in samples])
        people = len(np.unique(person[chosen])) if column else 1
        edges = bin_edges(rt, int(np.clip(np.sqrt(len(rt) * people / len(samples)), 10, 40)))
        names = named(response, cells.data.notes).levels
        curves = Curves.of(samples, response.name, len(names), edges)
        left = len(keys) - len(set(rows))
        own = tuple(one.name for one in inputs)
        return Samples(labels, own, tuple(names), edges, curves._asdict(), left)._asdict()


def _choose(person: Array, usable: Array) -> Array:
    """The usable cells; if they are many, those of a fixed random sample of whole people."""
    order = generator(0).permutation(person.max() + 1)
    before = np.append(0, np.bincount(person, usable)[order].cumsum()[:-1])
    return np.flatnonzero(usable & np.isin(person, order[before < MAX_CELLS]))


def _split(
    cells: Array, replicas: Iterable[Replica], inputs: Sequence[Column]
) -> Iterator[tuple[int, tuple[float, ...], Replica]]:
    """Each cell's answered trials at each level of the binary inputs, where they are enough."""
    for cell, replica in zip(cells, replicas, strict=True):
        for level in product(*(sorted(_words(one)) for one in inputs)):
            parts = []
            for trials in replica:
                own = ~np.isnan(trials["rt"])
                for column, code in zip(inputs, level, strict=True):
                    own &= trials[column.name] == code
                parts.append({name: values[own] for name, values in trials.items()})
            if min(len(part["rt"]) for part in parts) >= BANDS:
                yield cell, level, Replica(*parts)


def _words(column: Column) -> dict[float, str]:
    """For each value of a binary input, in the order in which figures show them."""
    yes, no = column.words or (("1",), ("0",))
    return {1: yes[0], 0: no[0]} | ({NEITHER: column.neither[0]} if column.neither else {})
