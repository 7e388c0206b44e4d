"""Columns that PsychoPy and E-Prime name after a component, such as key_resp.rt or Target.ACC."""

from cogsure.core.errors import InputError
from cogsure.io.sources.fields import canonical, column_option, is_missing, listing
from cogsure.io.sources.table import Table

_SUFFIXES = {"correct": ("corr", "acc"), "response": ("keys", "resp"), "stimulus": ("cresp",)}


def _is_time(header: str) -> bool:
    return header.casefold().endswith(".rt")


def siblings(time: str | None, role: str) -> list[str]:
    """What the component that recorded the header `time` would call its column for `role`."""
    if time is None or not _is_time(time):
        return []
    return [f"{time[:-3]}.{suffix}" for suffix in _SUFFIXES.get(role, ())]


def trial_times(table: Table) -> str | None:
    """The times of the one component that recorded trials. Raises if several did."""
    times = list(filter(_is_time, table.names))
    scores = {t: next(filter(None, map(table.find, siblings(t, "correct"))), None) for t in times}
    table.load(labels=[*times, *filter(None, scores.values())])

    def held(header: str | None) -> set[float | str]:
        values = table.labels(header).values if header else ()
        return {canonical(value) for value in values if not is_missing(value)} - {0.0}

    # An instruction screen has one time a file, and E-Prime scores a rating as 0 throughout.
    varied = [time for time in times if len(held(time)) > max(1, len(table.paths))]
    found = [time for time in varied if held(scores[time])] or [t for t in varied if not scores[t]]
    if len(found) > 1:
        raise InputError(
            f"Several components of {table.title} recorded times: {listing(found, 20)}. Name the "
            f"one for the trials with {column_option('rt')}."
        )
    return found[0] if found else None
