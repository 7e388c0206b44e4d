"""People in tables: the column that tells them apart, and outside measures of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.columns.request import Plan, Request
from cogsure.io.folders import without_folders
from cogsure.io.keys import code_notes
from cogsure.io.sources.fields import Numbers, is_missing, listing
from cogsure.io.sources.names import people_headers
from cogsure.io.sources.rows.selection import Selection
from cogsure.io.sources.table import FILE, Table, read_table

_HEADCOUNTS = ("participants", "n_participants", "subjects", "n_subjects")


def with_people(
    request: Request,
    table: Table,
    participant: str | Literal[False] | None,
    terms: Sequence[str] | None,
) -> Request:
    """`request` with the participant and the formula's `terms` in its `by`. With a formula or
    items, a participant of None is looked for. False is none."""
    request = replace(request, terms=terms, pooling=participant is False)
    if found := participant is None and (terms is not None or request.item is not None):
        participant = _find_participant(table, terms or ())
    found, terms = found and bool(participant), terms or ()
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


def person_header(selection: Selection) -> str | None:
    """The column with a usual name that tells several people apart."""
    table = selection.table
    for header in people_headers(table.names):
        if 2 * len(table.lacking(header)) > len(table.parts):
            continue
        having, plain = selection.having([header]), header.lower() == "id"
        # A large table may begin with one person's rows, so there the name has to decide.
        if having.large and not plain:
            return header
        with suppress(InputError):
            count, rows = len(having.head.labels(header).values), len(having.head)
            # A column with a new value on most rows of a long table numbers the rows.
            if (count > 1 or having.large) and (count < rows / 2 or not plain):
                return header
    return None


def _find_participant(table: Table, terms: Sequence[str]) -> str | None:
    """The column or the files that tell people apart, unless the formula has them as `terms`."""
    if header := person_header(Selection(table)):
        return None if header in map(table.find, terms) else header
    return (
        FILE if len(set(table.paths)) > 1 and FILE not in terms and not table.find(FILE) else None
    )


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
        name: table.covariate(name, Numbers).take(rows).values
        for name in others
        if name not in words and table.numbers(name)
    }
    if not measures:
        raise InputError(f"There is no column of numbers in {table.title} besides {key!r}.")
    lists = {
        Read.NO_OUTSIDE_ROW: list(ours[rows < 0]),
        Read.WORDS: words,
    }
    # Only counted, since they may be people who are not in the study.
    strangers = int((~spelt.isin(wanted)).sum())
    places = [table.where(row) for row in blank.index[blank]]
    notes = [
        Read.OUTSIDE.note((rows >= 0).sum(), of=len(rows)),
        *[Read.NOT_IN_FIT.note(strangers)] * (strangers > 0),
        *(kind.note(len(of), names=of) for kind, of in lists.items() if of),
        *[Read.NAMELESS.note(len(places), places=places, column=key)] * bool(places),
        *code_notes(table.coded),
    ]
    return measures, list(without_folders(notes, table.paths))


def _as_text(value: object) -> str:
    return str(value).strip().removesuffix(".0")


def _as_number(value: object) -> str:
    text = _as_text(value)
    return (text.lstrip("0") or "0") if text.isdecimal() else text
