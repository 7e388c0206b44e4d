"""Summaries as papers print them: averaged over people, and in percent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cogsure.core.columns import Column, Layout
from cogsure.core.errors import InputError
from cogsure.io.columns.extract import Extracted, extract
from cogsure.io.sources.table import Table

_HEADCOUNT = Layout("summaries", (Column("participants", "count"),))


def read_published(
    table: Table, layouts: Sequence[Layout], participants: str | None, percent: bool, **reading: Any
) -> Extracted:
    """As `extract`. The mean of N people's summaries of n trials has the trial noise of N·n."""
    layouts = [layout for layout in layouts if layout.rows == "summaries"]
    shares = {c.name for one in layouts for c in one.columns if percent and c.kind == "proportion"}
    plain = [
        replace(
            one,
            columns=tuple(replace(c, kind="count") if c.name in shares else c for c in one.columns),
        )
        for one in layouts
    ]
    rows = extract(table, plain, **reading)
    values, notes = dict(rows.values), []
    for name in sorted(shares & values.keys()):
        for row in np.flatnonzero((values[name] > 0) & (values[name] <= 1))[:1].tolist():
            raise InputError(
                f"{rows.where(row)} has {name} {values[name][row]:g}, which looks like a "
                "proportion. With percent (--percent), give every row in percent."
            )
        values[name] = values[name] / 100
        notes.append(f"{name} is in percent")
    if participants:
        (people,) = extract(
            table, [_HEADCOUNT], columns={"participants": participants}
        ).values.values()
        for row in np.flatnonzero(~(people >= 1) | (people % 1 > 0))[:1].tolist():
            raise InputError(
                f"{rows.where(row)} needs a whole number of people, 1 or more, in {participants!r}."
            )
        values["n"] = values["n"] * people
        notes.append(f"n is taken as each person's trials, and multiplied by {participants!r}")
    return replace(rows, values=values, reading=(*rows.reading, *notes))
