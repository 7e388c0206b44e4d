"""People in tables: the column that tells them apart, and outside measures of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.columns.request import Plan, Request
from cogsure.io.sources.fields import is_missing, listing
from cogsure.io.sources.rows.selection import Selection
from cogsure.io.sources.table import FILE, Table, read_table

# Headers that name the person, in the usual programs and packages.
_PEOPLE = (
    *("participant", "participant_id", "subject", "subject_id", "subject_nr", "subj_idx", "subj"),
    *("sub", "person", "pid", "ppt", "sid", "observer", "prolific_pid"),
    *("participant_private_id", "id"),
)
_HEADCOUNTS = ("participants", "n_participants", "subjects", "n_subjects")


def with_people(
    request: Request,
    table: Table,
    participant: str | Literal[False] | None,
    terms: Sequence[str],
) -> Request:
    """`request` with the participant and the formula's `terms` in its `by`. A participant of None
    is looked for, and False is none."""
    found = participant is None and bool(participant := _find_participant(table, terms))
    by = list(request.by)
    if participant:
        if participant in terms:
            raise InputError(f"{participant!r} is the participant; leave it out of the formula.")
        header = table.find(participant)
        same = (name for name in by if name == participant or table.find(name) == (header or ""))
        participant = next(same, participant)
        by = by if participant in by else [participant, *by]
    by += [name for name in terms if name not in by]
    return replace(request, by=by, participant=participant or None, participant_found=found)


def _find_participant(table: Table, terms: Sequence[str]) -> str | None:
    """The column that tells several people apart, unless the formula has it among its `terms`."""
    for header in filter(None, map(table.find, _PEOPLE)):
        if header in map(table.find, terms):
            return None
        if 2 * len(table.lacking(header)) > len(table.parts):
            continue
        having = Selection(table.having([header]))
        # A large table may begin with one person's rows, so there the name has to decide.
        if having.large and header.lower() != "id":
            return header
        count, rows = len(having.head.labels(header).values), len(having.head)
        # A column with a new value on most rows of a long table numbers the rows.
        if (count > 1 or having.large) and (count < rows / 2 or header.lower() != "id"):
            return header
    return FILE if len(table.paths) > 1 and FILE not in terms and not table.find(FILE) else None


def of_studies(plan: Plan, participants: str | Literal[False] | None, percent: bool) -> Plan:
    """`plan` for the rows of a meta-analysis, whose summaries may be averaged over people."""
    table, by, rows = plan.selection.table, plan.request.by, plan.layout.rows
    if rows == "trials" and (person := _find_participant(table, by)) not in (None, FILE):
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
    request = replace(plan.request, percent=percent, headcount=participants or None)
    selection = plan.selection.having([participants] if participants else [])
    return replace(plan, selection=selection, request=request)


def read_outside(
    outside: Any, column: str, people: Sequence[object]
) -> tuple[dict[str, Array], list[Note]]:
    """Each numeric column of a table with a row a person, in the order of `people`."""
    table = read_table(outside)
    key = table.header(column, "It says whose measures each row holds.")
    labels = table.labels(key)
    theirs = pd.Series(labels.values, dtype=object).reindex(labels.codes).reset_index(drop=True)
    blank = theirs.map(lambda value: pd.isna(value) or is_missing(str(value)))
    theirs = theirs[~blank]
    ours = pd.Series(people, dtype=object)
    # A file cannot tell 7 from "007", so they match unless that would merge two people.
    spell = _as_number if ours.map(_as_number).is_unique else _as_text
    spelt, wanted = theirs.map(spell), ours.map(spell)
    for row in spelt.index[spelt.duplicated()][:1]:
        raise InputError(
            f"{table.where(row)} repeats {key} {theirs[row]!r}. Give one row a person."
        )
    rows = pd.Series(spelt.index, spelt.to_numpy()).reindex(wanted).fillna(-1).to_numpy(int)
    if (rows < 0).all():
        raise InputError(
            f"No {key} of {table.title} ({listing(map(str, theirs))}) is in the fit "
            f"({listing(map(str, ours))}). Spell them alike."
        )
    others = [name for name in table.names if name != key]
    words = [name for name in others if table.is_text(name)]
    measures = {
        name: np.where(rows < 0, np.nan, table.numbers(name).values[rows])
        for name in others
        if name not in words
    }
    if not measures:
        raise InputError(f"There is no column of numbers in {table.title} besides {key!r}.")
    lists = {
        Read.NO_OUTSIDE_ROW: list(ours[rows < 0]),
        Read.NOT_IN_FIT: list(theirs[~spelt.isin(wanted)]),
        Read.NAMELESS: [table.where(row) for row in blank.index[blank]],
        Read.WORDS: words,
    }
    return measures, [
        Read.OUTSIDE.note((rows >= 0).sum(), of=len(rows)),
        *(kind.note(len(of), names=of, column=key) for kind, of in lists.items() if of),
    ]


def _as_text(value: object) -> str:
    return str(value).strip().removesuffix(".0")


def _as_number(value: object) -> str:
    text = _as_text(value)
    return (text.lstrip("0") or "0") if text.isdecimal() else text
