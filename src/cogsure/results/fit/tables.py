"""The tables of a `Fit`, from which its figures, paragraph and report are made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cogsure.analysis.population.measurements import Measurements
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.distribution import Flag, Flags, Quantity, notes
from cogsure.estimators.estimator import Cells
from cogsure.estimators.kinds import estimator_of
from cogsure.estimators.learning import LearnerCells
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.fit import account
from cogsure.results.fit.differences import Correlations, Reliabilities, correlations, reliabilities
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.joint import coefficients
from cogsure.results.fit.judging import judge
from cogsure.results.fit.marginal import MarginalPopulation
from cogsure.results.fit.people import People
from cogsure.results.fit.population import Population
from cogsure.results.fit.scores import Scores
from cogsure.results.fit.verdict import Concern, Verdict
from cogsure.results.text import estimates, reading
from cogsure.results.text.printout import counted

Kind = TypeVar("Kind", bound=Constraints)


@dataclass(frozen=True, eq=False, repr=False)
class FitTables:
    model: Model
    #: The cells' joint draws, in the order of `summaries`.
    distribution: DisplayedDistribution
    confidence_level: float
    _cells: Cells
    _constraints: Constraints | None
    #: Whether the user gave a formula or design, and not just a participant.
    _has_formula: bool = False
    #: It fits the same data and formulas again, given an estimator and `settings=`.
    _refit: Callable[..., "FitTables"] | None = None
    #: The keys of the design's rows, which are finer than the cells' if there is a covariate.
    _rows: pd.DataFrame | None = None

    @cached_property
    def verdict(self) -> Verdict:
        """Whether to trust the fit: `passed`, and a `table` of any concerns."""
        own = self._constraints
        notes = own.notes if own else []
        if isinstance(own, Population):
            notes += own.misfit
        return judge(self._cells, self.flags, notes)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a cell and parameter: the `by` columns, parameter, estimate, se, lower, upper, n
        and notes."""
        names, keys = self.distribution.names, self._keys
        cell = np.repeat(np.arange(len(keys)), len(names))
        columns = {
            part: np.column_stack(list(values.values())).ravel()
            for part, values in self._summary.items()
        }
        return (
            keys.take(cell)
            .reset_index(drop=True)
            .assign(
                parameter=np.tile(np.array(names, dtype=object), len(keys)),
                **columns,
                n=self._cells.n[cell],
                notes=self._row_notes.ravel(),
            )
        )

    @property
    def effects(self) -> pd.DataFrame:
        """A row a parameter and term of the design: estimate, se, lower, upper and p, the `scale`
        that they are on, the `null` that p tests, and notes.

        `p` is two-sided: the level at which the interval just reaches `null`. That is 0 for a
        difference. For a level, such as an intercept, it is the value at which the parameter does
        nothing: 1 for loss aversion, alpha and gamma, ½ for start, equal attention in the GCM, and
        0 for a parameter that can have either sign. Other levels have no `p`.

        An effect that rests on one person has no standard error. A cell with no estimate costs only
        the terms that rest on it.

        If any scale is log or logit, `that_is` gives such rows as text to quote: a mean in the
        parameter's own units, or a difference as a ratio, each with its interval.

        `term` is the name for programs, such as `cue[T.valid]`. `term_label` says what it
        estimates, such as "cue: valid − invalid", and is what printouts and figures show.
        """
        return self._marked(self._constrained(Constraints).effects)

    @property
    def constrained(self) -> pd.DataFrame:
        """Each cell's values as the design has them, in the form of `table`.

        For a likelihood model's population, they are the medians, on the parameters' own scales.
        """
        return self._marked(self._constrained(Constraints).cells)

    @property
    def means(self) -> pd.DataFrame:
        """The population's values in each group and condition, as the formula has them, in the
        parameters' own units. On a log or logit scale they are medians."""
        column = self._constrained(Population, "a participant").participant
        table = self.constrained.drop(columns=column).drop_duplicates(ignore_index=True)
        if table.duplicated(["parameter", *self._keys.columns.drop(column)]).any():
            raise AttributeError(
                "These means depend on a covariate. Give contrast the value that you want."
            )
        return table

    @property
    def lack_of_fit(self) -> pd.DataFrame:
        """A χ² test a parameter of whether cells differ more than the design allows. With a
        participant it is a test over people, and `miss` is its size in a cell's standard errors.

        At p < .01 the verdict says "lack of fit", and marks the parameter and any effects that rest
        on it. For a likelihood model that is all of them. Without a participant, an EZ parameter's
        intervals are also widened by √(χ²/df).

        `df` counts the differences tested, and is 0 if the formula leaves none out. With many
        people, a small `miss` can have a small p. The test over people covers every term of the
        other parameters' formulas, each column of `by` or of a formula that has up to 12 values,
        and pairs of such columns. So name a column in `by` to have it tested. Items count as fixed.

        A likelihood fit's verdict also says "lack of fit" if a condition's own trials pull a shared
        parameter away from its value. That check is not made with a covariate.
        """
        return self._constrained(Constraints).lack_of_fit

    @property
    def between(self) -> pd.DataFrame:
        """A row a parameter and random term: its SD between people, net of measurement error, with
        `lower`, `upper` and the `scale` that they stand on.

        Up to 39 coefficients that vary within people get an SD. A term with more, such as a factor
        of 500 items, gets none: its variation counts under "each cell", and the printout says so.

        Where the data barely show an SD, its estimate is too large on average. Go by its interval,
        which then starts at 0. The interval allows for a long tail that the sample may have missed,
        so it is wider than normal people would need.
        """
        return self._marked(self._constrained(Population, "a participant").between)

    @property
    def shrunken(self) -> pd.DataFrame:
        """Each cell's values with what the other people suggest, in the form of `table`."""
        table = self._constrained(Population, "a participant").shrunken
        # A row is one cell's, so other cells' flags are no notes on it.
        each = [
            notes(
                {
                    Flag(c.name, c.text): True if c.cells is None else c.cells
                    for c in self.verdict.about(name)
                },
                self.distribution.shape,
            )
            for name in table.parameter.unique()
        ]
        return table.assign(notes=np.column_stack(each).ravel())

    @cached_property
    def measurements(self) -> Measurements:
        """The cells' nearly unbiased values, on their `scales`, with their error covariances."""
        own = self._constraints
        return own.measured if isinstance(own, MarginalPopulation) else self._cells.measurements

    def contrast(
        self,
        parameter: str,
        weights: Mapping[str, float] | Sequence[float],
        *,
        null: float | None = None,
    ) -> pd.DataFrame:
        """A weighted sum of one parameter's terms, as a row like those of `effects`. Name each
        by its `term` or its `term_label`.

        `null` is the value to test it against, on the effects' `scale`: for a ratio of 2 on a log
        scale, give `math.log(2)`. By default it is as in `effects`.
        """
        return self._marked(self._constrained(Constraints).contrast(parameter, weights, null))

    @property
    def statistics(self) -> pd.DataFrame:
        """For a likelihood model, a row a cell: n, loglik, aic, bic, and g2 with its df and p.
        With a formula it has a row a person, or one row if there is no participant.

        The log-likelihood is that of the sequence of trials, with no binomial coefficients, and BIC
        counts trials. G² gets a p only where stimuli have 5 trials each on average. df, AIC and BIC
        count only the combinations of parameters that the design determines: if `a` and `b` act
        only as a product, that is one and not two.
        """
        if not self._cells.estimates.statistics:
            raise AttributeError(f"{self.model.name} is fitted without a likelihood.")
        cells, found = self._cells, dict(self._cells.estimates.statistics)
        if not cells.people:
            return self._keys.assign(n=cells.n, **found)
        person, keys = self._persons
        n = np.bincount(person, cells.n).astype(int)
        if not cells.joint:
            by_person = pd.DataFrame(found).groupby(person)
            sums = by_person.sum(min_count=1)
            found = {name: values.to_numpy() for name, values in sums.items()}
            if "dispersion" in found:
                found["dispersion"] = by_person.dispersion.mean().to_numpy()
            found["bic"] = (found["aic"] / 2 + found["loglik"]) * np.log(n.clip(1)) - 2 * found[
                "loglik"
            ]
            tested = (
                np.bincount(person, np.isnan(cells.estimates.statistics["p"]) & (cells.n > 0)) == 0
            )
            found["p"] = np.where(tested, chdtrc(found["df"].clip(1), found["g2"]), np.nan)
        return keys.assign(n=n, **found)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """For a likelihood model with a formula, each person's own effects, as in `effects`.

        A term that does not vary within a person, such as their group, is in `effects` alone.
        """
        if not self._cells.people:
            raise AttributeError("This fit has no such table; it takes a likelihood and a formula.")
        return self._marked(
            coefficients(self._cells, self._constrained(Constraints), self._persons[1])
        )

    @cached_property
    def _persons(self) -> tuple[Array, pd.DataFrame]:
        """Each cell's person, and each person's key. With no participant, all are one."""
        if (column := self._participant) is None:
            return np.zeros(len(self._keys), int), pd.DataFrame(index=[0])
        return pd.factorize(self._keys[column])[0], self._keys[[column]].drop_duplicates(
            ignore_index=True
        )

    def trial_values(self, *, shrunken: bool = False) -> pd.DataFrame:
        """For a learner, a row a trial: the `by` columns, block, trial, response and reward; the
        `probability` of that choice; and the values before it, with the `prediction_error`.

        They are at each person's own estimates, or at the `shrunken` ones, which are steadier.
        """
        if not isinstance(cells := self._cells, LearnerCells):
            raise InputError(f"{self.model.name} learns no values from trial to trial.")
        if shrunken and not self._participant:
            raise InputError("There are no shrunken estimates; give fit a participant.")
        each = self.shrunken.groupby("parameter").estimate if shrunken else None
        cell, columns = cells.trial_values(each and {str(k): v.to_numpy() for k, v in each})
        keys = self._keys.take(cell).reset_index(drop=True)
        own = pd.DataFrame({name: values for name, values in columns.items() if name not in keys})
        own = own.infer_objects()
        for name in own.columns.intersection(["block", "trial", "response"]):
            if own[name].dtype == float and (own[name] % 1 == 0).all():
                own[name] = own[name].astype(int)
        return pd.concat([keys, own], axis=1)

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """What was left out: the `by` columns, reason, and n trials. Empty if nothing was."""
        return account.exclusions(self._cells)

    @property
    def summaries(self) -> pd.DataFrame:
        """A row a cell, with the summaries that were fitted."""
        return self._keys.assign(**self._cells.summaries)

    @property
    def reading(self) -> tuple[str, ...]:
        """How the input was read: which columns, in which units and codings."""
        return reading.lines(self._cells.data.notes)

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that were read."""
        return self._cells.data.paths

    @cached_property
    def flags(self) -> Flags:
        """The health checks that some cell failed, each with a mask of those cells."""
        return {**self.distribution.flags, **self._cells.flags}

    def reliability(
        self,
        *,
        participant: str | None = None,
        log: Sequence[str] | None = None,
        session: str | None = None,
    ) -> Reliabilities:
        """The test-retest correlation to expect of each parameter, in each condition and for
        differences between conditions.

        It needs five people. Each row uses the people who have its cells, and differences are
        between conditions that differ in one column. Each cell's own fit is used, with nothing
        shared by a formula. Angles are measured from their mean direction, and left out if people
        lie all round the circle.

        For a likelihood model, `true_sd` and `error_sd` need not add up to `observed_sd`. If the
        estimates have over twice the variance that those two give, the row has the note "more
        spread than expected".

        Parameters
        ----------
        participant
            The `by` column of people, if the fit has no participant and several such columns.
        log
            The parameters to take on a log scale. By default, those whose bounds are positive and
            span a factor of 100 or more. A likelihood model's corrected correlations are by default
            on its natural scales.
        session
            A `by` column with two values, between which to give the observed `retest` correlation
            and its interval too. One with a name such as "session", "visit", "day" or "wave" is
            found unaided.
        """
        return reliabilities(self._scores(participant, log), session)

    def correlations(
        self,
        outside: Any = None,
        *,
        outside_reliability: Mapping[str, float] | None = None,
        all_pairs: bool = False,
        participant: str | None = None,
        log: Sequence[str] | None = None,
    ) -> Correlations:
        """Correlations across people, as observed and as corrected for estimation error.

        Parameters are paired within a condition or a difference, and each with itself across
        conditions. `corrected` is never clipped to ±1. It is empty if a true variance is not
        positive, or if the data fit every correlation. People and cells are used as in
        `reliability`.

        Parameters
        ----------
        outside
            A table or file with the column of people and a column a measure.
        outside_reliability
            The known reliability of outside measures, by name. Others count as free of error.
        all_pairs
            Also pair scores that share neither parameter nor condition, and differences with
            single conditions.
        participant, log
            As for `reliability`.
        """
        scores = self._scores(participant, log)
        return correlations(scores, outside, outside_reliability or {}, all_pairs)

    def convert(self, convention: str, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """`table`, or another such as `effects`, as "hddm", "hssm" or "noise-0.1" would give it."""
        scales, table = (
            estimator_of(self.model).scales(convention),
            self.table if table is None else table,
        )
        names, factor = (
            table.parameter.map({k: v[at] for k, v in scales.items()}) for at in (0, 1)
        )
        scaled = {name: table[name] * factor for name in ("estimate", "se", "lower", "upper")}
        return table.assign(**scaled, parameter=names, convention=convention)

    @property
    def _keys(self) -> pd.DataFrame:
        return self._cells.data.keys

    def _people(self, participant: str | None) -> People:
        return People.of(self._keys, participant or self._participant)

    @property
    def _participant(self) -> str | None:
        return self._constraints.participant if isinstance(self._constraints, Population) else None

    @property
    def _spread(self) -> tuple[pd.DataFrame, Array] | None:
        own = self._constraints
        return own.spread if isinstance(own, MarginalPopulation) else None

    @property
    def _name(self) -> str:
        return self.model.name

    @property
    def _parameters(self) -> tuple[Quantity, ...]:
        return self.model.parameters

    @property
    def _terms(self) -> list[str]:
        """Those of every parameter's design; none if the cells are unconstrained."""
        designs = self._constraints.designs.values() if self._constraints else ()
        return [term for design in designs for term in design.terms]

    @property
    def _cautions(self) -> dict[str, list[tuple[str, bool]]]:
        """For each parameter, its concerns' labels and whether they bear on the cells."""
        about = self.verdict.about
        return {q.name: [(c.label, c.of_cells) for c in about(q.name)] for q in self._parameters}

    @cached_property
    def _marks(self) -> dict[str, str]:
        """For each parameter, the verdict's concerns about it."""
        about = self.verdict.about
        return {
            name: "; ".join(one.label for one in about(name)) for name in self.distribution.names
        }

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.copy()
        notes = [self._marks[name] for name in table.parameter]
        table.insert(len(table.columns) - ("term_label" in table), "notes", notes)
        return table

    @property
    def _wider(self) -> list[Concern]:
        """The concerns about the cells' estimates that come from the study as a whole."""
        own = {flag.name for flag in self.flags}
        return [
            c for c in self.verdict._concerns if c.parameters and c.of_cells and c.name not in own
        ]

    @property
    def _row_notes(self) -> Array:
        """(cells, parameters): the cell's flags, then the study's concerns about the parameter."""
        found = []
        for name in self.distribution.names:
            wider = {
                Flag(one.name, one.text): True if one.cells is None else one.cells
                for one in self._wider
                if name in one.parameters
            }
            shape = self.distribution.shape
            found.append(notes({**self.flags, **wider}, shape) if wider else self._notes)
        return np.column_stack(found)

    def _scores(self, participant: str | None, log: Sequence[str] | None) -> Scores:
        people = self._people(participant)
        key = people.column, log if log is None or isinstance(log, str) else tuple(log)
        if key not in self._scored:
            self._scored[key] = Scores(self._cells, people, self._constraints, self.verdict, log)
        return self._scored[key]

    @cached_property
    def _scored(self) -> dict[object, Scores]:
        return {}

    def _constrained(self, kind: type[Kind], needs: str = "a formula or a design") -> Kind:
        if not isinstance(self._constraints, kind):
            raise AttributeError(f"This fit has no such table; give fit {needs}.")
        return self._constraints

    @cached_property
    def _summary(self) -> estimates.Summary:
        return self.distribution.summary(self.confidence_level)

    @property
    def _title(self) -> str:
        return (
            f"{self.model.name} estimates with {100 * self.confidence_level:g}% intervals "
            f"({self.distribution.method}), {counted(len(self._notes), 'cell')}"
        )

    @property
    def _labels(self) -> dict[str, Array]:
        return {name: column.to_numpy() for name, column in self._keys.items()}

    @cached_property
    def _notes(self) -> Array:
        return notes(self.flags, self.distribution.shape)
