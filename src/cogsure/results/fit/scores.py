"""People's scores: each parameter in each condition, and its differences between conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from cogsure.analysis.population.differences import MIN_PEOPLE, Reliability, diluted, reliability
from cogsure.analysis.population.errors import Readings, errors_at, read_errors
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.scales import IDENTITY, LOG
from cogsure.engines.estimates import Estimates
from cogsure.estimators.estimator import Cells
from cogsure.estimators.kinds import estimator_of
from cogsure.estimators.likelihood import LikelihoodCells
from cogsure.io.sources.fields import listing
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.latent import Rows, fit_population
from cogsure.results.fit.marginal import MarginalPopulation
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.people import People
from cogsure.results.fit.verdict import Verdict

MAX_CONDITIONS = 40


class Score(NamedTuple):
    name: str
    condition: str = ""
    #: The parameter's position, and the sign of each condition. An outside measure has no signs.
    at: int = 0
    signs: Mapping[int, int] = {}
    #: The fit's concerns about this parameter in these conditions.
    concerns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    #: (people, conditions): each one's cell, or -1.
    cell: Array
    readings: Readings

    def values(self, score: Score) -> Array:
        own = self.cell[:, list(score.signs)]
        values = np.where(own < 0, np.nan, self.readings.values[own, score.at])
        return values @ np.array(list(score.signs.values()))

    def errors(self, a: Score, b: Score) -> Array:
        """Each person's covariance of two scores' errors, which covary only within a cell."""
        shared = sorted(a.signs.keys() & b.signs.keys())
        signs = np.array([a.signs[at] * b.signs[at] for at in shared])
        return self.readings.errors[self.cell[:, shared], a.at, b.at] @ signs

    def inflation(self, score: Score) -> float:
        """How many times less sure its variance is than its values alone suggest."""
        return 1


@dataclass(frozen=True)
class JointSheet(Sheet):
    """In a joint population, a person's measurements of all conditions come together."""

    population: MarginalPopulation

    def errors(self, a: Score, b: Score) -> Array:
        loading, errors = self.population.loading, self.population.unshrunken.own_errors
        first, second = (
            np.array(list(one.signs.values())) @ loading[self.cell[:, list(one.signs)], one.at]
            for one in (a, b)
        )
        return np.vecdot(np.vecmat(first, errors), second)

    def inflation(self, score: Score) -> float:
        if not score.signs:
            return 1
        name, signs = list(self.population.parameters)[score.at], list(score.signs.values())
        cells, model = self.cell[:, list(score.signs)], self.population.model
        rows = signs @ self.population.fixed[name].matrix[cells[(cells >= 0).all(1)]]
        return model.inflation(model.widened(name, rows.sum(0, keepdims=True))[0])


@dataclass(frozen=True)
class Scores:
    cells: Cells
    people: People
    #: The fit's own, if it has any.
    constraints: Constraints | None
    verdict: Verdict
    log: Sequence[str] | None

    def __post_init__(self) -> None:
        people, conditions = self.people, len(self.people.levels(self.people.within)[1])
        if len(people.names) < MIN_PEOPLE:
            raise InputError(
                f"Individual differences need at least {MIN_PEOPLE} people, and "
                f"{people.column!r} has {len(people.names)}."
            )
        if conditions > MAX_CONDITIONS:
            raise InputError(
                f"{listing(people.within)} make {conditions:,} conditions within people; the "
                f"limit is {MAX_CONDITIONS}. Fit with fewer `by` columns."
            )

    @cached_property
    def scores(self) -> list[Score]:
        found, contrasts = [], self.people.contrasts()
        for at, quantity in enumerate(self.cells.model.parameters):
            name = f"log {quantity.name}" if self._logged[at] else quantity.name
            for label, signs in contrasts.items() if not self._circling(at) else ():
                concerns = self.verdict.about(quantity.name, np.isin(self._condition, list(signs)))
                found.append(Score(name, label, at, signs, tuple(c.label for c in concerns)))
        return found

    def reliability(self, score: Score) -> Reliability:
        """Of the `reported` score. A likelihood's estimates have tails too heavy for their variance
        to show the true one, so that comes from the joint population."""
        level, reported = self.cells.settings.confidence_level, self.reported
        plain = reliability(reported.values(score), reported.errors(score, score), level)
        if not self._standing or np.isnan(plain.reliability):
            return plain
        _, expected, true = (Sheet(self._cell, own) for own in self._standing)
        values, errors = self.unbiased.values(score), self.unbiased.errors(score, score)
        best, own = reliability(values, errors, level), expected.errors(score, score)
        known = np.isfinite(values + own + expected.values(score))
        if np.isnan(best.reliability) or known.sum() < MIN_PEOPLE:
            return best
        error, observed = own[known].mean(), reported.values(score)[known].var(ddof=1)
        share = expected.values(score)[known].var() / max(error, 1e-300)
        share *= best.error_sd**2 / true.values(score)[known].var()
        # Estimates that stick to a bound have no error, but tell no more than the best ones do.
        return diluted(best, min(share, 1), own[known], observed)

    @cached_property
    def reported(self) -> Sheet:
        """The estimates as the fit gives them."""
        return Sheet(self._cell, (self._standing or self._read)[0])

    @cached_property
    def unbiased(self) -> Sheet:
        """Values that differ from the true ones by errors whose mean is 0."""
        if (population := self._population) is None:
            return Sheet(self._cell, self._read[1])
        readings = Readings(population.measured.values, population.measured.covariance)
        if isinstance(population, MixedPopulation):
            return Sheet(self._cell, readings)
        values = np.where(np.transpose(list(population.silent.values())), np.nan, readings.values)
        return JointSheet(self._cell, replace(readings, values=values), population)

    @property
    def remarks(self) -> dict[str, list[str]]:
        people, scale = self.people, []
        for at, quantity in enumerate(self.cells.model.parameters):
            if self._circling(at):
                scale += [f"{quantity.name} is left out: people lie all round the circle."]
            elif quantity.period:
                scale += [f"{quantity.name} is measured from each condition's mean direction."]
            elif self._logged[at]:
                scale += [f"{quantity.name} is on a log scale; log=[] keeps its own."]
        who = [f"{len(self._cell):,} in {people.column!r}."]
        if lost := np.isnan(self._values(0)).sum():
            who += [
                f"{lost:,} of {self._cell.size:,} cells have no estimate; each row uses the rest."
            ]
        if people.between:
            who += [f"Differences in {listing(people.between)} count as differences of people."]
        return {"People": who, "Scale": scale}

    @property
    def true_scales(self) -> list[str]:
        """The parameters whose `unbiased` values are not on the scale of their `reported` ones."""
        scales = self._population.scales if self._population else {}
        return [
            scale.label(name)
            for (name, scale), logged in zip(scales.items(), self._logged, strict=False)
            if scale is not (LOG if logged else IDENTITY)
        ]

    @cached_property
    def _population(self) -> MarginalPopulation | MixedPopulation | None:
        """For a likelihood, one in which every cell has parameters of its own."""
        cells, own, people = cast(LikelihoodCells, self.cells), self.constraints, self.people
        scales = estimator_of(cells.model).natural_scales
        if not scales or cells.settings.method != "calibrated":
            return None
        if self.log is not None:
            scales = {
                n: LOG if log else IDENTITY for n, log in zip(scales, self._logged, strict=True)
            }
        elif isinstance(own, MarginalPopulation) and own.participant == people.column:
            scales = dict(own.scales)
            if not (cells.joint or own.shares):
                return own
        apart = replace(cells, estimates=cells.apart, joint=None, people=())
        rows = Rows(people, cells.n, np.arange(len(cells.n)), {}, cells.model.free, people.within)
        return fit_population(apart, rows, scales)

    @cached_property
    def _standing(self) -> tuple[Readings, Readings, Readings] | None:
        """With a joint population: `errors_at` its stand-ins, and those on its own scales."""
        if not isinstance(population := self._population, MarginalPopulation):
            return None
        linked = population.stand_ins()
        each = zip(self.cells.model.parameters, linked.T, strict=True)
        truth = np.transpose(
            [population.scale(q.name).back(v).clip(q.lower, q.upper) for q, v in each]
        )
        reported, expected = errors_at(self.cells.apart, truth, self._logged)
        return reported, expected, replace(expected, values=linked)

    @cached_property
    def _read(self) -> tuple[Readings, Readings]:
        return read_errors(self.cells.apart, self._condition, self._logged)

    @cached_property
    def _logged(self) -> Array:
        return _logged(self.cells.apart, self.log)

    @cached_property
    def _condition(self) -> Array:
        return self.people.levels(self.people.within)[0]

    @cached_property
    def _cell(self) -> Array:
        cell = np.full((len(self.people.names), self._condition.max() + 1), -1)
        cell[self.people.person, self._condition] = np.arange(len(self._condition))
        return cell

    def _values(self, at: int) -> Array:
        return np.where(self._cell < 0, np.nan, self.reported.readings.values[self._cell, at])

    def _circling(self, at: int) -> bool:
        """Whether it is an angle with no clear mean direction."""
        if not (period := self.cells.model.parameters[at].period):
            return False
        turned = np.nansum(np.exp(2j * np.pi * (values := self._values(at)) / period), axis=0)
        return bool((abs(turned) < 0.5 * np.isfinite(values).sum(0)).any())


def _logged(fitted: Estimates, log: Sequence[str] | None) -> Array:
    """Unless told, the positive parameters whose bounds span two orders of magnitude: a few huge
    estimates would decide their variances. The data have no say, so two studies agree on scale."""
    cells = fitted.distribution
    positive = [quantity.name for quantity in cells.parameters if quantity.lower > 0]
    if log is None:
        log = [q.name for q in cells.parameters if 0 < 100 * q.lower <= q.upper < np.inf]
    log = [log] if isinstance(log, str) else log
    for name in sorted(set(log) - set(positive)):
        raise InputError(
            f"log takes parameters with a lower bound above zero ({listing(positive) or 'none'}), "
            f"not {name!r}."
        )
    return np.array([name in log for name in cells.names])
