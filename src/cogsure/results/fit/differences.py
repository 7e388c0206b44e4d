"""Individual differences: how reliable people's estimates are, and how they correlate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cogsure.analysis.population.differences import ADVICE, MIN_PEOPLE, correlation, reliability
from cogsure.analysis.population.errors import Readings, read_errors
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.engines.estimates import Estimates
from cogsure.io.sources.fields import listing
from cogsure.results.fit.people import People
from cogsure.results.fit.verdict import Verdict
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.rounding import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CONDITIONS, MAX_CORRELATIONS = 40, 20_000
_COEFFICIENTS = ("reliability", "observed", "artefact", "corrected", "lower", "upper")


@dataclass(frozen=True, eq=False, repr=False)
class Differences(Printable):
    table: pd.DataFrame
    title: str
    remarks: Mapping[str, Sequence[str]]
    #: How many rows have each of the `notes`.
    _noted: Counter[str]

    @classmethod
    def of(
        cls, rows: Sequence[dict[str, Any]], title: str, remarks: Mapping[str, Sequence[str]]
    ) -> Self:
        table = pd.DataFrame([row | {"notes": "; ".join(row["notes"])} for row in rows])
        return cls(table, title, remarks, Counter(note for row in rows for note in row["notes"]))

    def printout(self) -> Printout:
        shown = self.table.loc[:, (self.table != "").any()]
        text = {
            name: shown[name].map(lambda value: number(value, 2))
            for name in _COEFFICIENTS
            if name in shown
        }
        grid = replace(frame_grid(shown.assign(**text)), numeric=frame_grid(shown).numeric)
        notes = dict(self._noted.most_common())
        trust = [
            f"{note} ({notes[note]} of {len(shown)}): {advice}"
            for note, advice in ADVICE.items()
            if note in notes
        ]
        if others := [note for note in notes if note not in ADVICE]:
            trust.append(f"The fit's own verdict has: {', '.join(others)}.")
        return Printout(
            self.title, [grid], {**self.remarks, "Trust": trust or ["All checks passed."]}
        )


def _names(table: pd.DataFrame, parameter: str, condition: str) -> Array:
    conditions = table[condition].map(lambda label: f" ({label})" if label else "")
    return np.asarray(table[parameter] + conditions)


class Reliabilities(Differences):
    """`table` has a row a parameter and condition, or difference between conditions."""

    def plot(self) -> "Figure":
        """Each reliability with its interval."""
        from cogsure.results.figures.differences import coefficient_plot

        names = _names(self.table, "parameter", "condition")
        return coefficient_plot(names, self.table, ["reliability"], (0, 1), self.title, self._noted)


class Correlations(Differences):
    """`table` has a row a pair of scores."""

    def plot(self) -> "Figure":
        """Each corrected correlation with its interval, beside the observed and the artefact."""
        from cogsure.results.figures.differences import coefficient_plot

        names = _names(self.table, "first", "first_condition") + " with "
        names = names + _names(self.table, "second", "second_condition")
        shown = ["corrected", "observed", "artefact"]
        return coefficient_plot(names, self.table, shown, (-1, 1), self.title, self._noted)


class Score(NamedTuple):
    name: str
    condition: str = ""
    #: The parameter's position, and the sign of each condition. An outside measure has no signs.
    at: int = 0
    signs: Mapping[int, int] = {}
    #: The fit's concerns about this parameter in these conditions.
    concerns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scores:
    """People's estimates, by condition: (people, conditions, ...) `Readings`."""

    scores: list[Score]
    reported: Readings
    unbiased: Readings
    people: People
    confidence_level: float
    remarks: Mapping[str, Sequence[str]]

    @classmethod
    def of(
        cls,
        fitted: Estimates,
        verdict: Verdict,
        people: People,
        log: Sequence[str] | None,
        confidence_level: float,
    ) -> "Scores":
        condition, levels = people.levels(people.within)
        if len(people.names) < MIN_PEOPLE:
            raise InputError(
                f"Individual differences need at least {MIN_PEOPLE} people, and "
                f"{people.column!r} has {len(people.names)}."
            )
        if len(levels) > MAX_CONDITIONS:
            raise InputError(
                f"{listing(people.within)} make {len(levels):,} conditions within people; the "
                f"limit is {MAX_CONDITIONS}. Fit with fewer `by` columns."
            )
        logged = _logged(fitted, log)
        cell = np.full((len(people.names), len(levels)), -1)
        cell[people.person, condition] = np.arange(len(condition))
        reported, unbiased = (
            Readings(np.where(cell[..., None] < 0, np.nan, part.values[cell]), part.errors[cell])
            for part in read_errors(fitted, condition, logged)
        )
        contrasts = people.contrasts()
        scores, scale = [], []
        for at, quantity in enumerate(fitted.distribution.parameters):
            values = reported.values[..., at]
            if quantity.period:
                turned = np.nansum(np.exp(2j * np.pi * values / quantity.period), axis=0)
                if (abs(turned) < 0.5 * np.isfinite(values).sum(0)).any():
                    scale += [f"{quantity.name} is left out: people lie all round the circle."]
                    continue
                scale += [f"{quantity.name} is measured from each condition's mean direction."]
            if logged[at]:
                scale += [f"{quantity.name} is on a log scale; log=[] keeps its own."]
            name = f"log {quantity.name}" if logged[at] else quantity.name
            for label, signs in contrasts.items():
                concerns = verdict.about(quantity.name, np.isin(condition, list(signs)))
                scores.append(Score(name, label, at, signs, tuple(c.label for c in concerns)))
        who = [f"{len(cell):,} in {people.column!r}."]
        if lost := np.isnan(reported.values[..., 0]).sum():
            who += [f"{lost:,} of {cell.size:,} cells have no estimate; each row uses the rest."]
        if people.between:
            who += [f"Differences in {listing(people.between)} count as differences of people."]
        remarks = {"People": who, "Scale": scale}
        return cls(scores, reported, unbiased, people, confidence_level, remarks)

    def reliability(self) -> Reliabilities:
        rows = [
            {"parameter": score.name, "condition": score.condition}
            | _row(
                reliability(
                    _values(self.reported, score),
                    _errors(self.reported, score, score),
                    self.confidence_level,
                ),
                score.concerns,
            )
            for score in self.scores
        ]
        meaning = "The correlation expected with a repeat of the study, if nobody changed."
        return Reliabilities.of(
            rows, self._title("Reliability"), {"Meaning": [meaning], **self.remarks}
        )

    def correlations(
        self, outside: Any, reliabilities: Mapping[str, float], all_pairs: bool
    ) -> Correlations:
        measures, account = ({}, []) if outside is None else self.people.match(outside)
        for name, value in reliabilities.items():
            if name not in measures:
                raise InputError(
                    f"outside_reliability names {name!r}; the outside measures are "
                    f"{listing(measures) or 'not given'}."
                )
            if not (isinstance(value, int | float) and 0 < value <= 1):
                raise InputError(f"The reliability of {name!r} must be above 0 and at most 1.")
        if exact := [name for name in measures if name not in reliabilities]:
            account += [f"Taken as free of error (see outside_reliability): {listing(exact)}."]
        pairs = [
            (a, b)
            for a, b in combinations(self.scores, 2)
            if all_pairs
            or a.condition == b.condition
            or (a.at == b.at and len(a.signs) == len(b.signs) == 1)
        ]
        pairs += [(score, Score(name)) for name, score in product(measures, self.scores)]
        if not 0 < len(pairs) <= MAX_CORRELATIONS:
            raise InputError(
                f"That is {len(pairs):,} correlations; the limit is {MAX_CORRELATIONS:,}. Use "
                "fewer conditions or measures."
                if pairs
                else "There is one score a person, so give outside measures to correlate it with."
            )

        def paired(readings: Readings, a: Score, b: Score) -> tuple[Array, Array]:
            first = _values(readings, a)
            errors = np.array([_errors(readings, *two) for two in ((a, a), (b, b), (a, b))])
            second = _values(readings, b) if b.signs else measures[b.name]
            if not b.signs and (known := np.isfinite(first + second)).sum() > 1:
                # As a share of each person's own square, the error adds no noise of its own.
                squares = (second[known] - second[known].mean()) ** 2 / (1 - 1 / known.sum())
                errors[1, known] = (1 - reliabilities.get(b.name, 1)) * squares
            return np.array([first, second]), errors

        rows = [
            {"first": a.name, "first_condition": a.condition}
            | {"second": b.name, "second_condition": b.condition}
            | _row(
                correlation(
                    paired(self.reported, a, b), paired(self.unbiased, a, b), self.confidence_level
                ),
                a.concerns + b.concerns,
            )
            for a, b in pairs
        ]
        meaning = [
            "observed: between the estimates. artefact: what their errors alone would produce.",
            "corrected: between the true values, with its interval and p (not adjusted for the "
            "number of pairs).",
        ]
        remarks = {"Meaning": meaning, **self.remarks, "Outside": account}
        return Correlations.of(rows, self._title("Correlations"), remarks)

    def _title(self, what: str) -> str:
        return f"{what} across people, with {100 * self.confidence_level:g}% intervals"


def _row(found: Any, concerns: Sequence[str]) -> dict[str, Any]:
    return vars(found) | {"notes": [*dict.fromkeys([*found.notes, *concerns])]}


def _values(readings: Readings, score: Score) -> Array:
    return readings.values[:, list(score.signs), score.at] @ np.array(list(score.signs.values()))


def _errors(readings: Readings, a: Score, b: Score) -> Array:
    """Errors covary only within a cell."""
    shared = sorted(a.signs.keys() & b.signs.keys())
    signs = np.array([a.signs[at] * b.signs[at] for at in shared])
    return readings.errors[:, shared, a.at, b.at] @ signs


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
