"""Accuracy where the headers leave it in doubt: rival columns, or a response that stands alone."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.io.columns.request import Match
from cogsure.io.columns.values.binary import held_values, is_flag, names_bounds
from cogsure.io.columns.values.times import no_response_codes
from cogsure.io.sources.fields import Labels, column_option, header_key, header_words, listing
from cogsure.io.sources.names import names_people
from cogsure.io.sources.rows.levels import divisions
from cogsure.io.sources.rows.selection import Selection

_ACCURACY = re.compile(r"(in)?cor+(ect\w*)?|acc(ura\w*)?|err(ors?)?|wrong|success|scored?")
_STIMULUS = re.compile(r"stim(ul\w+)?|target")
# More values than this make a column one of people or items, not of right answers.
_MOST_LEVELS = 12


def from_response(
    selection: Selection,
    column: Column,
    response: str,
    time: str | None,
    taken: Collection[str],
    coded: bool,
) -> Match | None:
    """HDDM and others take the response for the bound that was reached. That is right only if no
    unused column holds the accuracy or the right answer. `taken` are the headers in use, and
    `coded` says that the user named the upper bound."""
    table = selection.having([response]).head
    unused = [n for n in table.besides([*taken, time or "", response]) if not names_people(n)]
    with suppress(InputError):  # One pass is quicker; a fault that matters is met again.
        table.load([*filter(None, [time]), *filter(table.everywhere, unused)], [response])
    labels = table.labels(response)
    answers = held_values(labels.values)
    # hBayesDM numbers the lower bound 1 and the upper 2.
    numbered = answers == {1.0, 2.0} and header_key(response) == "choice" and table.find("subjID")
    bound = coded or bool(numbered) or names_bounds(labels.values)
    chosen = _codes(labels, sorted(answers, key=str))
    if time:  # A program may log a time-out as either response.
        rt = table.parsed(time).values
        chosen[~(abs(rt) > 0) | np.isin(rt, no_response_codes(rt))] = -1
    doubts = []
    for header, codes in divisions(table, unused, _MOST_LEVELS) if len(answers) == 2 else ():
        both = (codes >= 0) & (chosen >= 0)
        size, ones = (np.bincount(codes[both], w, codes.max() + 1) for w in (None, chosen[both]))
        z = (2 * ones - size) / np.sqrt(np.maximum(size, 1))
        words = header_words(header)
        if (
            any(map(_STIMULUS.fullmatch, words))
            and held_values(table.labels(header).values) == answers
        ):
            # Responses follow a stimulus that is the right answer, and not one that is a condition.
            due = _codes(table.labels(header), sorted(answers, key=str))
            if (np.bincount(due[both], np.where(due == chosen, 1, -1)[both], 2) > 0).all():
                return Match(column, "equal", (response, header))
            doubts.append(header)
        elif ((ones == 0) | (ones == size)).all():
            continue  # It is the response again, such as the key's name.
        elif (len(z) == 2 and any(map(_ACCURACY.fullmatch, words))) or min(-z.min(), z.max()) > 3:
            doubts.append(header)
    if bound and doubts:
        raise InputError(
            f"{table.title} has no column 'correct', and {response!r} may not be accuracy: see "
            f"{listing(doubts)}. Name the column of accuracy with {column_option('correct')}, or "
            "that of the right answers with the role 'stimulus'. To fit the bound that was "
            f"reached, name {response!r} as 'correct'."
        )
    return Match(column, "bound", (response,), 2 if numbered else None) if bound else None


def refuse_rivals(selection: Selection, headers: Sequence[str]) -> None:
    """Of two columns of 0 and 1 that are named like accuracy, one may hold the right answer."""
    table = selection.head
    flags = [h for h in headers if table.everywhere(h) and is_flag(table.labels(h).values)]
    for other in flags[1:]:
        first, second = (_codes(table.labels(h), [0.0, 1.0]) for h in (flags[0], other))
        both = (first >= 0) & (second >= 0)
        if (first != second)[both].sum() > 0.2 * both.sum():
            raise InputError(
                f"Columns {flags[0]!r} and {other!r} of {table.title} could each be accuracy, and "
                f"they disagree. Name the right one with {column_option('correct')}."
            )


def _codes(labels: Labels, keys: Sequence[object]) -> Array:
    found = (held_values([value]) for value in labels.values)
    return labels.spread((next((i for i, k in enumerate(keys) if k in f), -1) for f in found), -1)
