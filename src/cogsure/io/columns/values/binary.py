"""Two-valued columns: as they were coded, or as agreement between two columns."""

from collections.abc import Iterable

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import NEITHER, Column
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.columns.values.categories import coding_note
from cogsure.io.columns.values.times import NO_RESPONSE_CODES
from cogsure.io.sources.fields import (
    NO_LABEL,
    Labels,
    canonical,
    column_option,
    is_missing,
    listing,
)
from cogsure.io.sources.table import Table

Key = float | str
_BOOLEANS: dict[Key, Key] = {"true": 1.0, "false": 0.0}
_YES: frozenset[Key] = frozenset({1.0, "t", "yes", "y"})
_NO: frozenset[Key] = frozenset({0.0, -1.0, "f", "no", "n"})
_ACCURACY = (
    ("correct", "corr", "right", "upper"),
    ("incorrect", "incorr", "error", "err", "wrong", "lower"),
)
_BOUNDS: tuple[set[Key], ...] = ({0.0, 1.0}, {-1.0, 1.0}, {"lower", "upper"})


def _key(value: object) -> Key:
    key = canonical(value)
    return _BOOLEANS.get(key, key)


def _sorted(keys: Iterable[Key]) -> list[Key]:
    return sorted(keys, key=lambda key: (isinstance(key, str), key))


def held_values(values: Iterable[object]) -> set[Key]:
    return {_key(value) for value in values if not is_missing(value)}


def has_values(values: Iterable[object]) -> bool:
    return not all(map(is_missing, values))


def names_bounds(values: Iterable[object]) -> bool:
    """Whether a column holds only 0 and 1 (HDDM), -1 and 1 (HSSM) or lower and upper (bmm)."""
    held = held_values(values)
    return bool(held) and any(held <= bounds for bounds in _BOUNDS)


def is_flag(values: Iterable[object]) -> bool:
    """Whether a column holds both 0 and 1, or False and True, and nothing else."""
    return held_values(values) == {0.0, 1.0}


def read_binary(
    table: Table, header: str, column: Column, coding: object, times: str | None = None
) -> tuple[Array, Note]:
    """Return 1.0, 0.0 or NaN for each row, and how. `coding` is the value that means 1, and `times`
    the header of the RTs."""
    role, labels = column.name, table.labels(header)
    yes_words, no_words = column.words or _ACCURACY
    yes, either = _YES.union(yes_words), _YES.union(yes_words, _NO, no_words)
    present = held_values(labels.values)
    neither = _neither(column, present)
    present -= neither
    if len(present) > 2:
        present -= set(NO_RESPONSE_CODES)
    if len(present) > 2 and times:
        present = _without_mark(labels, present, table.numbers(times).values)
    title = f"Column {header!r} of {table.title}"
    one, zero = ("yes", "no") if column.words else (role, f"not {role}")
    other = f"If another column holds {role!r}, name it with {column_option(role)}."
    if not present:
        only = f"only {listing(_sorted(neither))}" if neither else "no values"
        raise InputError(f"{title} holds {only}. {other}")
    held = f"{title} holds {listing(_sorted(present))}"
    known = present <= either and not {0.0, -1.0} <= present
    if len(present) > 2 and (coding is not None or not known):
        found = labels.first(lambda v: not is_missing(v) and _key(v) not in either | neither)
        odd = f" ({table.where(found[0])} has {found[1]!r})" if found else ""
        fix = "one for each trial. Leave the value empty on trials with no response"
        if column.neither:
            fix = f"and {column.neither[0]!r}. Relabel the others, or leave them out with where"
        raise InputError(f"{held}{odd}, but {role!r} takes two values, {fix}. {other}")
    if coding is None:
        if not known:
            raise InputError(
                f"{held}; which means {one}? Say so with "
                f'coding={{"{role}": VALUE}} or --coding {role}=VALUE. {other}'
            )
        ones = present & yes
    else:
        ones = present & {_key(coding)}
        if not ones:
            raise InputError(f"{held}, but the coding for {role!r} names {coding!r}.")
    meaning = {key: float(key in ones) for key in present} | dict.fromkeys(neither, NEITHER)
    values = labels.spread((meaning.get(_key(v), np.nan) for v in labels.values), np.nan)
    absent = {_key(value) for value in labels.values} - meaning.keys() - {""}
    sides = [(ones, one), (present - ones, zero), (neither, "neither"), (absent, "missing")]
    # In a go/no-go task there is one key, and the other answer is not to press it.
    if role == "response" and present == ones and len(ones) == 1 and np.isnan(values).any():
        if coding is not None:
            values, sides = np.nan_to_num(values), [(ones, one), (absent | {""}, zero)]
        elif np.isnan(values).sum() >= max(10, 0.1 * len(values)):
            raise InputError(
                f"{held} and otherwise nothing. If no response means no, as in a go/no-go task, "
                f'say which value means yes with coding={{"{role}": VALUE}} or --coding '
                f"{role}=VALUE. If those rows are not trials, leave them out with where (--where)."
            )
    return values, coding_note((_sorted(keys), side) for keys, side in sides)


def _neither(column: Column, present: set[Key]) -> set[Key]:
    found = present & {NEITHER, *column.neither} if column.neither else set()
    # "n" is no beside "y", or beside only one other value.
    return found if len(present) > 2 and not present & {"y", "yes"} else found - _NO


def _without_mark(labels: Labels, present: set[Key], rt: Array) -> set[Key]:
    """A third value is the program's mark for no response if its trials have no RT or, as in
    PsyToolkit, all have the deadline for one."""
    timed = (rt > 0) & (labels.codes >= 0)
    answers = present & {_key(labels.values[at]) for at in np.unique(labels.codes[timed])}
    for key in sorted(answers, key=str) if len(answers) == 3 else ():
        own = rt[timed & labels.spread((_key(value) == key for value in labels.values), False)]
        if len(own) > 1 and own.min() == own.max() > np.median(rt[timed]):
            answers.remove(key)
    return answers if len(answers) == 2 else present


def read_equal(
    table: Table, response: str, stimulus: str, role: str, own: int
) -> tuple[Array, Note]:
    """Return 1.0 where the two columns agree, 0.0 where not, NaN where one is missing, and how.
    The note counts only the first `own` rows."""
    given, due = table.labels(response), table.labels(stimulus)
    answers, options = held_values(given.values), held_values(due.values)
    # Beside a single other stimulus, a word such as "none" names the second one.
    words = {_key(v) for v in due.values if str(v).strip() not in NO_LABEL} - options
    if len(options) == 1 and (named := words & {_key(v) for v in given.values} & {"none"}):
        answers, options = answers | named, options | named
    strays = answers - options
    # With responses 0/1 and stimuli 1/2, the one shared value is a coincidence.
    if not answers & options or (len(options) == 2 and strays and options - answers):
        raise InputError(
            f"Columns {response!r} ({listing(_sorted(answers))}) and {stimulus!r} "
            f"({listing(_sorted(options))}) of {table.title} do not use the same labels, so they "
            f"cannot be compared. Give them the same labels, or name a column of {role!r} with "
            f"{column_option(role)}."
        )
    index = {key: i for i, key in enumerate(options | answers)}
    first, second = (
        labels.spread((index[k] if (k := _key(v)) in keys else -1 for v in labels.values), -1)
        for labels, keys in ((given, answers), (due, options))
    )
    values = np.where((first < 0) | (second < 0), np.nan, first == second)
    # In a two-choice task a third key is neither choice, so it is not an error either.
    third = tuple(_sorted(strays)) if len(options) == 2 else ()
    invalid = np.isin(first, [index[key] for key in third])
    values[invalid] = np.nan
    return values, Read.EQUAL.note(invalid[:own].sum(), headers=(response, stimulus), strays=third)
