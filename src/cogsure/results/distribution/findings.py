"""A diagnosis's symptoms in plain words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from cogsure.analysis.checks.diagnosis import Symptom
from cogsure.core.notes import Note
from cogsure.distribution import Distribution
from cogsure.distribution.dependence import MEASURES

_ADVICE = {
    "not identified": "More trials will not help. Fix a parameter, or change the stimuli.",
    "ridge": "Test these parameters jointly, fix one, or choose stimuli that set them apart.",
    "rival": "Set bounds that leave one solution, or add stimuli on which they differ.",
    "modes": "Report each mode, not a mean. Bounds or other stimuli may leave just one.",
    "fills range": "Do not interpret this parameter. Fix it, or collect more informative trials.",
    "on bound": "Standard errors mislead here. Add trials, fix it, or widen an arbitrary bound.",
    "bias": "Add trials, and compare only estimates from designs of the same size.",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    parameters: tuple[str, ...]
    #: A ridge's strength, a rival's loss in log-likelihood, the mass outside the main mode or on a
    #: bound, the share of the range, or the bias in SDs.
    size: float
    description: str
    advice: str


def finding(note: Note) -> Finding:
    kind, description = _describe(Symptom(note.kind), note)
    advice = note["flag"].advice if note.kind is Symptom.CHECK else _ADVICE[kind]
    return Finding(kind, note.parameters, note["size"], description, advice)


def dependence_table(distribution: Distribution) -> pd.DataFrame:
    """A row a pair of parameters, with each measure."""
    names, matrices = distribution.names, list(map(distribution.dependence, MEASURES))
    rows = [
        [names[a], names[b], *(matrix[a, b] for matrix in matrices)]
        for a, b in combinations(range(len(names)), 2)
    ]
    return pd.DataFrame(rows, columns=["parameter", "with", *MEASURES])


def _describe(symptom: Symptom, note: Note) -> tuple[str, str]:
    """The kind of finding, and its description."""
    names, size = _listed(note.parameters or [""]), note["size"]
    match symptom:
        case Symptom.CHECK:
            return "check", f"Failed check: {note['flag'].name}."
        case Symptom.UNIDENTIFIED:
            return "not identified", f"The design does not identify {names}. {note['flag'].advice}"
        case Symptom.FLAT:
            if len(note.parameters) == 1:
                return "not identified", f"{names} has no effect on the predictions."
            how = f"the data determine only a combination of {names}"
            if moves := _moves(note["moves"]):
                how = f"the predictions stay exactly the same when {moves}"
            return "not identified", f"Flat ridge: {how}."
        case Symptom.RIDGE:
            how = "curved ridge, which turns back on itself"
            if moves := _moves(note["moves"]):
                how = f"ridge: the fit changes little when {moves}"
            return "ridge", f"{names} trade off along a {how} (strength {size:.2f})."
        case Symptom.RIVAL:
            fit = (
                "exactly as well"
                if note["tied"]
                else f"nearly as well (log-likelihood -{size:.2g})"
            )
            return "rival", f"Another mode, at {_point(note['at'])}, fits the expected data {fit}."
        case Symptom.MODES:
            places = [f"{mass:.0%} near {_point(at)}" for mass, at in note["modes"]]
            return "modes", f"{len(places)} separate modes: {'; '.join(places)}."
        case Symptom.FILLS_RANGE:
            span = f"{note['low']:.3g} to {note['high']:.3g}"
            return "fills range", f"{names} fills its range: the central 90% runs from {span}."
        case Symptom.ON_BOUND:
            bound = f"{note['side']} bound, {note['bound']:g}"
            return "on bound", f"{names} is on its {bound}, {size:.0%} of the time."
        case Symptom.BIAS:
            side, by = "high" if size > 0 else "low", abs(note["bias"])
            return "bias", f"{names} is too {side} on average, by {by:.2g} ({abs(size):.1f} SD)."


def _listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _moves(signs: Mapping[str, int]) -> str:
    """Empty if there is no one direction."""
    if not all(signs.values()):
        return ""
    return _listed(f"{name} {'rises' if sign > 0 else 'falls'}" for name, sign in signs.items())


def _point(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.3g}" for name, value in values.items())
