"""The arguments of any command that fits data: which rows, whose they are, and their screening."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from cogsure.cli.arguments import READING, SCREENING, RtUnit
from cogsure.cli.values import column_or_none, items, pairs, seconds_or_column


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    by: Annotated[list[str] | None, Parameter(group=READING)] = None
    """The columns that define a cell, such as subject,condition."""
    participant: Annotated[str | None, Parameter(group=READING)] = None
    """The column of people, for effects in the population."""
    no_participant: Annotated[bool, Parameter(group=READING, negative="")] = False
    """Give the effects in these data alone, from trial noise."""
    item: Annotated[str | None, Parameter(group=READING)] = None
    """The column of words, pictures or gambles, for effects that hold for other items too."""
    where: Annotated[str | None, Parameter(group=READING)] = None
    """The rows to keep, such as "block > 1 and trial_type == 'test'"."""
    join: Annotated[list[str] | None, Parameter(group=READING)] = None
    """A table of participants' covariates, or of stimuli, to join on the shared columns."""
    coding: Annotated[list[str] | None, Parameter(group=READING)] = None
    """The value that means yes in a two-valued column, such as correct=2."""
    header: Annotated[list[str] | None, Parameter(group=READING)] = None
    """The names of all the columns, in order, for files that have no header."""
    rt_unit: RtUnit = None
    signed_rt: Annotated[bool | None, Parameter(group=READING)] = None
    """Whether negative RTs are errors, or missing."""
    deadline: Annotated[str | None, Parameter(group=SCREENING)] = None
    """The time allowed for a response, in seconds, or a column of them. Needed only if the
    time-outs' rows were removed."""
    no_deadline: Annotated[bool, Parameter(group=SCREENING, negative="")] = False
    """There was none: no missing response is taken for a slow one."""
    screen: Annotated[bool, Parameter(group=SCREENING)] = True
    """Whether to leave out anticipations and gross lapses."""
    min_rt: Annotated[float | None, Parameter(group=SCREENING)] = None
    """Your own lower cut-off, in seconds."""
    max_rt: Annotated[float | None, Parameter(group=SCREENING)] = None
    """Your own upper cut-off, in seconds."""

    def read(self) -> dict[str, Any]:
        """As `fit` takes them."""
        same = ("item", "where", "join", "rt_unit", "signed_rt", "screen", "min_rt", "max_rt")
        return {name: getattr(self, name) for name in same} | {
            "by": items(self.by),
            "coding": pairs("--coding", self.coding),
            "header": items(self.header),
            "deadline": seconds_or_column(
                column_or_none("deadline", self.deadline, self.no_deadline)
            ),
            "participant": column_or_none("participant", self.participant, self.no_participant),
        }


AS_FOUND = Reading()
