"""How a model tells the reader which columns it needs."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError

Kind = Literal[
    "time",  # in seconds
    "time_variance",  # in seconds squared, in the unit of the layout's times
    "binary",  # 1.0 or 0.0
    "count",
    "proportion",
    "number",
    "angle",  # in the unit of the column's `period`
    "category",  # the index of one of the column's `levels`
    "label",  # the index of a value among those that the data have, or among any `levels`
    "payoff",  # a number, or words for a win (1) and a loss (0)
    # No model asks for the rest; they are read beside its columns where a table has them.
    "deadline",
    "timed_out",
    "side",
]
#: Among the columns of trials: each one's deadline, and which of two responses it got.
DEADLINE, SIDE = "deadline", "response side"
#: A trial's place in its cell's sequence; its index among the stimuli; the trials in a row.
ORDER, STIMULUS, COUNT = "trial", "stimulus", "count"
#: A learner starts afresh in each of these, and an observer's state may differ between them.
BLOCK = "block"

#: A binary input's value on a trial of neither kind.
NEITHER = 0.5

#: Under a formula with a covariate, which row of its design a trial has.
ROW = "design row"
#: If items are a sample, the index of a row's item, or -1 where it has no label.
ITEM = "item index"

#: Columns by name, each 1-D with a row a stimulus: floats, or strings for labels.
Stimuli: TypeAlias = Mapping[str, Array]


class StimulusError(InputError):
    """A fault in one `row` of the stimuli. The reader, which knows that row's place in the source,
    names it instead."""

    def __init__(self, fault: str, row: int, fix: str) -> None:
        super().__init__(fault, row, fix)
        self.fault, self.row, self.fix = fault, int(row), fix

    def at(self, place: str) -> str:
        return f"{self.fault} in {place}{self.fix}"

    def __str__(self) -> str:
        return self.at(f"row {self.row + 1} of the stimuli")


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
    #: For the response of a tree model, each level's tree. The trees are then the stimuli.
    trees: tuple[str, ...] = ()
    #: For a count, what was shown on its trials. Counts that share it add up to a set number.
    shown: str = ""
    #: For a binary column that is not accuracy, the field's words for 1 and for 0.
    words: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    #: For a binary input, the words for trials that are of neither kind, and are read as `NEITHER`.
    neither: tuple[str, ...] = ()
    #: For an input, whether the parameters are told apart only by fitting its levels together.
    contrasted: bool = False
    #: For a binary response to stimuli, whether to note its block: a row of counts, or a label.
    blocks: bool = False
    #: For one that is accuracy: a column `correct` then comes before `response`, which is a key.
    scored: bool = False
    #: For accuracy, whether the model can also use which of two responses was given.
    sided: bool = False
    #: For RT, how many times as far as an exponential's the model's tail can reach. Infinity
    #: turns automatic screening off.
    tail: float = 1.0
    #: Whether a missing value is one of the model's outcomes, so that its trial is kept.
    gaps: bool = False
    #: Whether the data may lack the column altogether. The layout that was read then lacks it too.
    optional: bool = False
    #: For RT, a deadline that is built into the model, so that later trials are none of its own.
    deadline: float | None = None
    #: Whether it stands for as many columns as the data have, such as item_1, item_2 and so on.
    numbered: bool = False

    def among(self, headers: Iterable[str]) -> dict[str, str]:
        """For a `numbered` column, the header of each role that these have, in order."""
        plain = {re.sub(r"[\W_]", "", header).casefold(): header for header in headers}
        for stem in (self.name, *self.aliases):
            # Without a number, an alias might well mean something else.
            pattern = stem.replace("_", "") + (r"(\d*)" if stem == self.name else r"(\d+)")
            matches = filter(None, (re.fullmatch(pattern, key) for key in plain))
            if found := sorted((int(match[1] or 1), plain[match[0]]) for match in matches):
                return {f"{self.name}_{number}": header for number, header in found}
        return {}


@dataclass(frozen=True)
class Layout:
    """One form that a model's data may take: a row a trial, or a row of summaries a cell.

    "counts" are summaries that add up, so a cell may have several rows of them.
    """

    rows: Literal["trials", "summaries", "counts"]
    columns: tuple[Column, ...]
    #: For responses to stimuli: the columns of a table that define a stimulus, checked. The one
    #: entry of `columns` is then the response, and a row may count several.
    stimuli: Callable[[Stimuli], dict[str, Array]] | None = None
    #: The columns that describe a trial, and are not what it yielded.
    inputs: tuple[str, ...] = ()


def read_period(period: object) -> float | None:
    if period is not None and not (isinstance(period, Real) and 0 < float(period) < np.inf):
        raise InputError(
            f"period is {period!r}; give a full turn in the unit of the angles, such as 360, or "
            "180 for orientations."
        )
    # A NumPy float would promote every draw to double precision.
    return float(period) if isinstance(period, Real) else None


def distinct(columns: Stimuli, rows: int) -> tuple[dict[str, Array], Array]:
    """The distinct rows, sorted so that the order given cannot matter, and each row's index."""
    # Sorting every column is slow, and most rows repeat another. One sum finds nearly all of those.
    key = np.zeros(rows)
    with np.errstate(all="ignore"):
        for weight, values in enumerate(columns.values(), 2):
            key += values * np.log(np.pi + weight) if values.dtype.kind in "biuf" else 0
    keys, code = np.unique(key, return_inverse=True)
    example = np.zeros(len(keys), dtype=np.int64)
    example[code] = np.arange(rows)
    twin = example[code]
    for values in columns.values():
        differs = np.flatnonzero(values != values[twin])
        twin[differs] = differs
    kept = np.flatnonzero(twin == np.arange(rows))

    index = np.zeros(len(kept), dtype=np.int64)
    first = np.zeros(1, dtype=np.int64)
    for name in sorted(columns):
        values, codes = np.unique(columns[name][kept], return_inverse=True)
        _, first, index = np.unique(
            index * len(values) + codes, return_index=True, return_inverse=True
        )
    place = np.zeros(rows, dtype=np.int64)
    place[kept] = index
    return {name: values[kept[first]] for name, values in columns.items()}, place[twin]


def binary_guesses(
    columns: Iterable[Column], rng: np.random.Generator, size: int
) -> dict[str, Array]:
    """`size` blind guesses in each of the binary columns."""
    return {
        column.name: rng.integers(2, size=size) for column in columns if column.kind == "binary"
    }
