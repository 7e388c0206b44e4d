"""Individual differences: how reliable people's estimates are, and how they correlate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.analysis.population.differences import (
    ADVICE,
    correlation,
    retest,
)
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import listing
from cogsure.results.fit.scores import Score, Scores, Sheet
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.rounding import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CORRELATIONS = 20_000
_RETEST = ("retest", "retest_lower", "retest_upper")
_COEFFICIENTS = ("reliability", "observed", "artefact", "corrected", "lower", "upper", *_RETEST)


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
        shown = [name for name in ("reliability", "retest") if name in self.table]
        least = np.nanmin(self.table.filter(["retest"]).to_numpy(float), initial=0)
        return coefficient_plot(names, self.table, shown, (least, 1), self.title, self._noted)


class Correlations(Differences):
    """`table` has a row a pair of scores."""

    def plot(self) -> "Figure":
        """Each corrected correlation with its interval, beside the observed and the artefact."""
        from cogsure.results.figures.differences import coefficient_plot

        names = _names(self.table, "first", "first_condition") + " with "
        names = names + _names(self.table, "second", "second_condition")
        shown = ["corrected", "observed", "artefact"]
        return coefficient_plot(names, self.table, shown, (-1, 1), self.title, self._noted)


def reliabilities(scores: Scores, session: str | None) -> Reliabilities:
    level, sheet, rows = scores.cells.settings.confidence_level, scores.reported, []
    session, other = scores.people.sessions(session)
    for score in scores.scores:
        found = _row(scores.reliability(score), score.concerns)
        rows.append({"parameter": score.name, "condition": score.condition} | found)
        if not session:
            continue
        repeat = score._replace(signs={other.get(at, -1): sign for at, sign in score.signs.items()})
        apart = not repeat.signs.keys() & {-1, *score.signs}
        seen = retest(sheet.values(score), sheet.values(repeat), level) if apart else [np.nan] * 3
        rows[-1] |= dict(zip(_RETEST, seen, strict=True)) | {"notes": rows[-1].pop("notes")}
    meaning = ["The correlation expected with a repeat of the study, if nobody changed."]
    meaning += [
        f"retest: the correlation that was observed between the two values of {session!r}. It is "
        "lower than expected if people did change."
    ] * bool(session)
    return Reliabilities.of(
        rows, _title("Reliability", level), {"Meaning": meaning, **scores.remarks}
    )


def correlations(
    scores: Scores, outside: Any, known: Mapping[str, float], all_pairs: bool
) -> Correlations:
    """`known` has the reliabilities of outside measures."""
    measures, account = ({}, []) if outside is None else scores.people.match(outside)
    for name, value in known.items():
        if name not in measures:
            raise InputError(
                f"outside_reliability names {name!r}; the outside measures are "
                f"{listing(measures) or 'not given'}."
            )
        if not (isinstance(value, int | float) and 0 < value <= 1):
            raise InputError(f"The reliability of {name!r} must be above 0 and at most 1.")
    if exact := [name for name in measures if name not in known]:
        account += [f"Taken as free of error (see outside_reliability): {listing(exact)}."]
    pairs = [
        (a, b)
        for a, b in combinations(scores.scores, 2)
        if all_pairs
        or a.condition == b.condition
        or (a.at == b.at and len(a.signs) == len(b.signs) == 1)
    ]
    pairs += [(score, Score(name)) for name, score in product(measures, scores.scores)]
    if not 0 < len(pairs) <= MAX_CORRELATIONS:
        raise InputError(
            f"That is {len(pairs):,} correlations; the limit is {MAX_CORRELATIONS:,}. Use "
            "fewer conditions or measures."
            if pairs
            else "There is one score a person, so give outside measures to correlate it with."
        )

    def paired(sheet: Sheet, a: Score, b: Score) -> tuple[Array, Array]:
        first = sheet.values(a)
        errors = np.array([sheet.errors(*two) for two in ((a, a), (b, b), (a, b))])
        second = sheet.values(b) if b.signs else measures[b.name]
        if not b.signs and (both := np.isfinite(first + second)).sum() > 1:
            # As a share of each person's own square, the error adds no noise of its own.
            squares = (second[both] - second[both].mean()) ** 2 / (1 - 1 / both.sum())
            errors[1, both] = (1 - known.get(b.name, 1)) * squares
        return np.array([first, second]), errors

    level = scores.cells.settings.confidence_level
    rows = [
        {"first": a.name, "first_condition": a.condition}
        | {"second": b.name, "second_condition": b.condition}
        | _row(
            correlation(
                paired(scores.reported, a, b),
                paired(scores.unbiased, a, b),
                level,
                max(map(scores.unbiased.inflation, (a, b))),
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
    remarks = {"Meaning": meaning, **scores.remarks, "Outside": account}
    if linked := scores.true_scales:
        remarks["Scale"] += [f"Corrected correlations are those of {', '.join(linked)}."]
    return Correlations.of(rows, _title("Correlations", level), remarks)


def _title(what: str, level: float) -> str:
    return f"{what} across people, with {100 * level:g}% intervals"


def _row(found: Any, concerns: Sequence[str]) -> dict[str, Any]:
    return vars(found) | {"notes": [*dict.fromkeys([*found.notes, *concerns])]}
