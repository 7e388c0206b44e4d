"""How a model tells the table layer which columns it needs."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "time",  # in seconds
    "time_variance",  # in seconds squared, in the unit of the layout's times
    "binary",  # 1.0 or 0.0
    "count",
    "proportion",
    "number",
    "angle",  # in the unit of the column's `period`
    "category",  # the index of one of the column's `levels`
    # No model asks for the rest; they are read beside its columns where a table has them.
    "deadline",
    "timed_out",
    "side",
]
#: Among the columns of trials: each one's deadline, and which of two responses it got.
DEADLINE, SIDE = "deadline", "response side"


@dataclass(frozen=True)
class Derived:
    """A way to compute a column from others when the data lack it.

    `rule` is "equal" (two label columns agree), "square" (an SD gives a variance),
    "ratio" (a count out of another) or "difference" (the first angle less the second).
    """

    rule: Literal["equal", "square", "ratio", "difference"]
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Column:
    """One input of a model. Whatever its kind, it is read as floats with NaN for missing."""

    name: str
    kind: Kind
    #: Other headers that mean the same, in order of preference.
    aliases: tuple[str, ...] = ()
    derived: Derived | None = None
    #: For an angle, a full turn in the data's unit. None is radians, or degrees converted to them.
    period: float | None = None
    #: For a category, the names of its values, each with an initial of its own.
    levels: tuple[str, ...] = ()
    #: For a binary column that is not accuracy, the field's words for 1 and for 0.
    words: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    #: For RT, how many times as far as an exponential's the model's tail can reach. Infinity
    #: turns automatic screening off.
    tail: float = 1.0
    #: Whether a missing value is one of the model's outcomes, so that its trial is kept.
    gaps: bool = False
    #: For RT, a deadline that is built into the model, so that later trials are none of its own.
    deadline: float | None = None


@dataclass(frozen=True)
class Layout:
    """One form that a model's data may take: a row a trial, or a row of summaries a cell.

    "counts" are summaries that add up, so a cell may have several rows of them.
    """

    rows: Literal["trials", "summaries", "counts"]
    columns: tuple[Column, ...]
