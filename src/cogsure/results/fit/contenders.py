"""Fits made comparable: the same people, the same trials, and a likelihood for each."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import xlogy

from cogsure.analysis.comparison.sameness import Difference, difference
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.engines.estimates import Settings
from cogsure.engines.likelihood.observed import Observed
from cogsure.engines.screening import SHARED, Screening
from cogsure.estimators.kinds import estimator_of
from cogsure.estimators.likelihood import LikelihoodCells
from cogsure.io.sources.fields import listing
from cogsure.models.base.frequencies import FrequencyModel
from cogsure.models.diffusion.ddm import DDM
from cogsure.models.diffusion.diffusion import Diffusion
from cogsure.results.fit.averages import people_column
from cogsure.results.fit.tables import FitTables

_STAND_IN = "{} is an EZ fit, so the plain diffusion model was fitted by likelihood in its place."
_LENIENT = (
    "{} was fitted again on the trials of the models that allow for contaminants, and with their "
    "treatment of time-outs."
)
_UNCOUNTED = "{} was fitted again without the count of time-outs, whose stimuli are not known."
_AT_ESTIMATES = "{} is an EZ fit of counts; its likelihood is that of its own estimates."
_DIFFER = {
    Difference.OUTCOMES: "explain different things, such as choices alone and choices with RTs",
    Difference.TRIALS: "used different numbers of trials{}. Give both the same data, where, "
    "deadline and cut-offs",
    Difference.WINDOW: "had different deadlines or cut-offs{}. Give both the same",
    Difference.RESPONSES: "are of different responses{}. Give both the same data and columns",
}


@dataclass(frozen=True)
class Contender:
    name: str
    fit: FitTables
    #: Each cell's unit, and how many there are.
    unit: Array
    size: int

    @property
    def cells(self) -> LikelihoodCells | None:
        """None for an EZ fit of counts."""
        return self.fit._cells if isinstance(self.fit._cells, LikelihoodCells) else None

    @cached_property
    def observed(self) -> Observed:
        if self.cells:
            return self.cells.observed
        model, counts = cast(FrequencyModel, self.fit.model), self.fit._cells.summaries
        names = [
            (name, *at)
            for at, name in np.ndenumerate(np.array(model.table, object))
            if name in counts
        ]
        count = np.nan_to_num([counts[name] for name, *_ in names])
        cell, entry = np.indices(count.T.shape).reshape(2, -1)
        shown, response = np.array([at for _, *at in names], float)[entry].T
        stimuli = {model.layouts[0].columns[0].name: shown}
        return Observed(cell, count.T.ravel(), [], [response], stimuli)

    @cached_property
    def n(self) -> Array:
        return self.total(self.fit._cells.n)

    @cached_property
    def statistics(self) -> tuple[Array, Array]:
        """Each unit's log-likelihood, NaN unless all its cells have one; and its parameters."""
        if not (cells := self.cells):
            return self._at_estimates()
        found, used = cells.estimates.statistics, cells.n > 0
        loglik, rank = found["loglik"], found["aic"] / 2 + found["loglik"]
        if cells.joint:
            # A person's statistics are counted once, at their first cell that has trials.
            person = cells.joint.sharing.person
            first = np.flatnonzero(used)[np.unique(person[used], return_index=True)[1]]
            used, loglik, rank = np.isin(np.arange(len(used)), first), loglik[person], rank[person]
        loglik, rank = (self.total(np.where(used, own, 0)) for own in (loglik, rank))
        return np.where(self.n > 0, loglik, np.nan), np.rint(rank)

    def total(self, by_cell: Array) -> Array:
        return np.bincount(self.unit, by_cell, self.size)

    def by_unit(self, by_data_set: Array) -> Array:
        """Sums along the first axis, which runs over the data sets that were `placed`."""
        found = np.zeros((self.size, *by_data_set.shape[1:]))
        homes = np.concatenate(cast(LikelihoodCells, self.cells).homes)
        np.add.at(found, self.unit[homes], by_data_set)
        return found

    def _at_estimates(self) -> tuple[Array, Array]:
        model, cells = cast(FrequencyModel, self.fit.model), self.fit._cells
        seen = model.complete(cells.summaries)
        expected, loglik = model.expect(seen, self.fit.distribution.estimate), 0 * cells.n
        for row in (row for row in model.table if row[0] in seen):
            trials = np.maximum(sum(seen[name] for name in row), 1)
            loglik = loglik + sum(xlogy(seen[name], expected[name] / trials) for name in row)
        used = cells.n > 0
        return self.total(np.where(used, loglik, 0)), self.total(len(model.free) * used)


@dataclass(frozen=True)
class Field:
    """The contenders, on the units that they share."""

    contenders: Sequence[Contender]
    #: A row a unit: a person if they can be told apart, and else a cell or the whole.
    keys: pd.DataFrame
    #: The units that every model has a likelihood for.
    kept: Array
    #: What was done to make the fits comparable.
    done: Sequence[str]

    @classmethod
    def of(cls, fits: Mapping[str, FitTables], columns: Sequence[str]) -> "Field":
        """Units are the distinct values of these columns."""
        done, ready = [], {}
        for name, fit in fits.items():
            ready[name], said = _with_likelihood(name, fit)
            done += [said.format(name)] * bool(said)
        field = cls._lined_up(ready, columns, done)
        guessing = any(map(_guesses, ready.values()))
        biased = any(getattr(fit.model, "biased", False) for fit in ready.values())
        if field._objection and (guessing or biased):
            strict = [name for name, fit in ready.items() if _guesses(fit) is False]
            ready |= {name: _lenient(ready[name]) for name in strict}
            again = map((_LENIENT if guessing else _UNCOUNTED).format, strict)
            field = cls._lined_up(ready, columns, [*done, *again])
        own, *others = {fit._cells.settings.screening for fit in ready.values()}
        if not others and field._objection and None not in map(_guesses, ready.values()):
            shared = own.shared(fit.model.layouts[0].columns for fit in ready.values())
            if shared != own:
                ready = {name: _again(fit, fit.model, shared) for name, fit in ready.items()}
                field = cls._lined_up(ready, columns, [*field.done, SHARED.format(shared.min_rt)])
        if objection := field._objection:
            raise InputError(f"The fits must be of the same data, but {objection}.")
        if not field.kept.any():
            raise InputError("No cell has an estimate under every one of the models.")
        return field

    @classmethod
    def _lined_up(
        cls, fits: Mapping[str, FitTables], columns: Sequence[str], done: Sequence[str]
    ) -> "Field":
        keys = pd.DataFrame(index=[0])
        units = [np.zeros(len(fit._keys), int) for fit in fits.values()]
        if columns:
            each = [fit._keys[list(columns)] for fit in fits.values()]
            every = pd.concat(each, ignore_index=True)
            index = every.astype(str).groupby(list(columns), sort=False).ngroup().to_numpy()
            keys = every.iloc[np.unique(index, return_index=True)[1]].reset_index(drop=True)
            units = np.split(index, np.cumsum([*map(len, each)])[:-1])
        pairs = zip(fits.items(), units, strict=True)
        found = [Contender(name, fit, unit, len(keys)) for (name, fit), unit in pairs]
        return cls(found, keys, np.isfinite(sum(one.statistics[0] for one in found)), done)

    def label(self, unit: int) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.keys.iloc[unit].items())

    @cached_property
    def _objection(self) -> str:
        for a, b in combinations(self.contenders, 2):
            found = difference(a.observed, b.observed, [a.unit, b.unit], self.kept)
            # Someone whom one fit lacks altogether is not just someone whom it could not fit.
            absent = [np.bincount(one.unit, minlength=one.size) == 0 for one in (a, b)]
            for unit in np.flatnonzero(np.not_equal(*absent))[:1].tolist():
                found = Difference.TRIALS, unit
            if found:
                how, unit = found
                place = f" for {self.label(unit)}" * bool(self.keys.columns.size)
                place += f" ({a.n[unit]:,.0f} and {b.n[unit]:,.0f})" * (how is Difference.TRIALS)
                return f"{a.name} and {b.name} {_DIFFER[how].format(place)}"
        return ""


def unit_columns(fits: Sequence[FitTables], participant: str | None) -> tuple[list[str], bool]:
    """The finest keys by which every fit has a likelihood, and whether they tell people apart."""
    own = [_separable(fit) for fit in fits]
    shared = [name for name in own[0] if all(name in other for other in own)]
    named = participant or next(filter(None, (fit._participant for fit in fits)), None)
    if named and named not in shared:
        have = f"; they share {listing(shared)}" * bool(shared)
        raise InputError(f"Each fit must tell the people in {named!r} apart{have}.")
    person = named or people_column(fits[0]._keys[shared])
    return ([person], True) if person else (shared, False)


def _separable(fit: FitTables) -> list[str]:
    if fit._cells.people or (fit._has_formula and isinstance(fit.model, DDM)):
        return [fit._participant] if fit._participant else []
    return list(map(str, fit._keys))


def _with_likelihood(name: str, fit: FitTables) -> tuple[FitTables, str]:
    model = fit.model
    if isinstance(fit._cells, LikelihoodCells):
        _require_trials(name, fit)
        return fit, ""
    if isinstance(model, DDM):
        _require_trials(name, fit)
        return _again(fit, Diffusion(free=model.free), plain=model.free), _STAND_IN
    if isinstance(model, FrequencyModel) and not fit._has_formula:
        return fit, _AT_ESTIMATES
    if isinstance(model, FrequencyModel):
        raise InputError(
            f"The formula of {name} acts on its estimates, and not in a likelihood. Fit it with "
            "by, or as a RatingSDT or a tree model."
        )
    raise InputError(f"{name} is a fit of {model.name}, which has no likelihood to compare.")


def _require_trials(name: str, fit: FitTables) -> None:
    if not fit._cells.data.holds_trials:
        raise InputError(
            f"{name} holds no trials: it is of summaries, or of data too large to keep. Fit the "
            "trials, a part of the people at a time if they are many."
        )


def _guesses(fit: FitTables) -> bool | None:
    """Whether a model of RTs has contaminants; None for any other."""
    timed = fit._cells.screened and hasattr(fit.model, "lenient")
    return cast(Any, fit.model).fixed.get("contaminants") != 0 if timed else None


def _lenient(fit: FitTables) -> FitTables:
    model: Any = copy(fit.model)
    model.lenient = True
    return _again(fit, model)


def _again(
    fit: FitTables, model: Any, screening: Screening | None = None, **options: Any
) -> FitTables:
    own = fit._cells.settings
    # An EZ fit's method may be one that a likelihood has not, and its generator is the user's.
    settings = Settings(workers=own.workers, screening=screening or own.screening)
    return cast(Any, fit._refit)(estimator_of(model), settings=settings, **options)
