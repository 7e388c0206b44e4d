"""Columns that no model needs but that bear on its trials: deadlines, marks of a time-out, and
which of two responses was given."""

from collections.abc import Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import DEADLINE, SIDE, Column, Layout
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.columns.match import ANSWERS, siblings
from cogsure.io.columns.request import Match
from cogsure.io.columns.values.categories import coding_note
from cogsure.io.sources.fields import canonical, is_missing, listing
from cogsure.io.sources.rows.selection import Selection
from cogsure.io.sources.table import Table
from cogsure.models.timing.window import SUMMARIES

TIMED_OUT = Column("timed out", "timed_out")
_SIDE, _DEADLINE = Column(SIDE, "side"), Column(DEADLINE, "deadline")
_MARKS = ("timed_out", "timedout", "timeout", "time_out", "too_slow", "no_response")
# Two responses, each spelt in a few ways, and some marks for none.
_MOST_LABELS = 12
_YES = (1.0, "true", "yes", "y", "t")


def match_extras(
    selection: Selection, layout: Layout, matches: Sequence[Match], deadline: str | None
) -> list[Match]:
    """`deadline` is the user's name for a column of deadlines."""
    table, found = selection.headers, []
    if deadline is not None:
        header = table.header(deadline, "deadline (--deadline) takes seconds, or one of these.")
        found.append(Match(_DEADLINE, "direct", (header,)))
    if layout.rows != "trials":
        # The summaries of a fit that had a deadline mean something else without it.
        timed = any(column.kind == "time" for column in layout.columns)
        if table.find("n_missed") and layout.rows == "summaries" and timed:
            names = [q.name for q in SUMMARIES if table.find(q.name) and q.name != DEADLINE]
            found += [Match(Column(n, "number"), "direct", (str(table.find(n)),)) for n in names]
            if not deadline and (column := table.find(DEADLINE)):
                found.append(Match(_DEADLINE, "direct", (column,)))
        return found
    own = {match.column.name: match for match in matches}
    if "rt" not in own or own["rt"].column.gaps:
        return found

    def first(*names: str) -> tuple[str, ...]:
        return tuple(h for h in map(table.find, names) if h and table.everywhere(h))[:1]

    scored, response = own.get("correct"), tuple[str, ...]()
    if scored and scored.rule == "equal":
        response = scored.headers[:1]
    elif scored and scored.rule != "bound":
        response = first(*siblings(own["rt"].headers[0], "response"), "response")
        response = () if response == scored.headers else response
    if response and not _few(selection, response[0]):
        response = ()
    if marks := first(*_MARKS) + response:
        found.append(Match(TIMED_OUT, "equal" if response else "direct", marks))
    if not scored or scored.rule == "bound":
        return found
    sided = any(column.sided for column in layout.columns)
    due = scored.headers[1:] if scored.rule == "equal" else first(*ANSWERS["stimulus"], "stimulus")
    due = tuple(header for header in due if (sided or not response) and _few(selection, header))
    if response or due:
        found.append(Match(_SIDE, "direct" if response else "equal", response + due))
    return found


def _few(selection: Selection, header: str) -> bool:
    head = selection.head
    try:
        return len(head.labels(header).values) <= _MOST_LABELS
    except InputError:  # It holds lists, say. Nothing asked for it, so that is no fault.
        return False


def refuse_no_go(table: Table, matches: Sequence[Match], rt: Array, correct: Array) -> None:
    """Correct trials with no response are not time-outs, and no two-choice model has them."""
    # An RT that was blanked as an outlier leaves its key on record.
    keyed = (m for m in matches if m.column.kind == "timed_out" and m.rule == "equal")
    for keys in (table.labels(match.headers[-1]) for match in keyed):
        withheld = np.isnan(rt) & (correct == 1) & keys.spread(map(is_missing, keys.values), True)
        if withheld.sum() > max(2, 0.02 * np.isfinite(correct).sum()):
            raise InputError(
                f"Many trials of {table.title} are correct but have no response, first "
                f"{table.where(int(withheld.argmax()))}. In a go/no-go task only one answer has "
                "times, so fit signal detection (sdt), with the key as the coding of 'response'. "
                'If the responses were lost, leave those rows out with --where "rt > 0".'
            )


def read_timed_out(table: Table, match: Match, correct: Array | None) -> Array:
    """Which trials the program says had no response. With the rule "equal", the last header holds
    the responses, which every correct trial has."""
    marks, found = match.headers, np.zeros(len(table), bool)
    if match.rule == "equal" and correct is not None:
        marks, labels = marks[:-1], table.labels(marks[-1])
        # Inquisit gives keys their scan codes, and no key 0.
        codes = sum(isinstance(key := canonical(v), float) and key > 1 for v in labels.values) > 1
        none = labels.spread((is_missing(v) for v in labels.values), True)
        zero = labels.spread((codes and canonical(v) == 0 for v in labels.values), False)
        for absent in (none, zero):
            if absent.any() and (correct[~absent] == 1).any() and not (correct[absent] == 1).any():
                found |= absent
    for labels in map(table.labels, marks):
        said = labels.spread((canonical(v) in _YES for v in labels.values), False)
        # A column of this name may instead hold the deadline, or be a setting of the whole task.
        if (
            len(labels.values) <= 3
            and not said.all()
            and (correct is None or (correct[said] != 1).all())
        ):
            found |= said
    return found


def read_side(
    table: Table, match: Match, correct: Array, missed: Array, upper: object
) -> tuple[Array, list[Note]]:
    """1 or 0 for which of two responses was given; NaN if the column does not tell. With the rule
    "equal" it holds the right answer. 1 is the `upper` one, or else the later in the alphabet.

    A `missed` trial counts as an error, if a second header tells which response was due.
    """
    labels = table.labels(match.headers[0])
    used = labels.codes[correct == 1]
    seen = np.flatnonzero(np.bincount(used[used >= 0], minlength=len(labels.values)))
    two = [labels.values[at] for at in seen]
    two = sorted({canonical(value) for value in two if not is_missing(value)}, key=str)
    if len(two) != 2:
        return np.full(len(correct), np.nan), []
    if upper is not None:
        if canonical(upper) not in two:
            raise InputError(f"The responses are {listing(two)}, but their coding names {upper!r}.")
        two.sort(key=lambda key: key == canonical(upper))
    keys = map(canonical, labels.values)
    side = labels.spread((two.index(key) if key in two else np.nan for key in keys), np.nan)
    how = [
        Read.COLUMN.note(header=match.headers[0]),
        coding_note([(two[1:], "upper bound"), (two[:1], "lower bound")]),
    ]
    if match.rule == "equal":
        return np.where(correct == 1, side, 1 - side), how
    for stimuli in map(table.labels, match.headers[1:]):
        for code in range(len(stimuli.values)):
            own = stimuli.codes == code
            if len(due := np.unique(side[own & (correct == 1)])) == 1:
                side[own & missed & np.isnan(side) & (correct != 1)] = 1 - due[0]
    return side, how
