"""The kinds of `Note` on how a source was read. Each comment names the note's values."""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from cogsure.core.notes import Note


class Read(Enum):
    # Files

    ROWS = auto()  # of this `form`, from this many `files`, or else from `title`
    NOT_READ = auto()  # these `names` in `folder`
    EMPTY_FILES = auto()  # `paths`, out `of` so many
    LACKING_FILES = auto()  # `paths`, out `of` so many, have no `column`
    TITLES = auto()  # the header of `path` is at `line`, which is called a `unit`
    SHEET = auto()  # these `names` of `path` were read, and not the `others`
    ARRAY = auto()  # `name` of `path` was read

    VALUE_LABELS = auto()  # these `columns` of `path` were read as their labels
    # Joins and filters

    JOINED = auto()  # `title` `on` these columns, or `by_file`, which `added` others
    UNMATCHED = auto()  # rows whose `keys` are not in `title`, some of which look `alike` there
    UNUSED = auto()  # rows of `title` that no row matches
    FILTER = auto()  # rows that `rule` left out, `of` so many
    UNMET = auto()  # `values` in the rule that `column` never has
    EMPTIED = auto()  # `paths` with no row kept
    SCREENS = auto()  # rows that are not trials
    PRACTICE = auto()  # `column` marks some trials as that, and `rule` would leave them out

    # One column, whose `role` is among the values. They are in the order in which they are told.

    COLUMN = auto()  # `header`
    DIFFERENCE = auto()  # of two `headers`
    SIGN = auto()  # of `header`
    EQUAL = auto()  # two `headers` agree; the count is of responses among the `strays`
    ONES = auto()  # `header` counts them out of `total`
    DECIMAL_COMMAS = auto()
    CODING = auto()  # `meanings`, each some labels and a word; `bound` if it is the bound reached
    LABELS = auto()  # the `labels` that its indices stand for; the count is of the `others`
    OUT_OF = auto()  # `header`
    SQUARED = auto()
    UNIT = auto()  # `unit`, perhaps `squared`
    PERIOD = auto()  # `period`
    SIGN_REMOVED = auto()
    NOT_POSITIVE = auto()
    NO_RESPONSE = auto()  # times that are a `code`
    ODD_MEDIAN = auto()  # `median` is more typical of `unit`
    ODD_TIMES = auto()  # `place` looks like `unit`, and the `rest` like another
    ODD_ANGLES = auto()  # `place` looks like radians
    HALF_CIRCLE = auto()  # suggests a `period`; the errors may be `unsigned`
    FEW_NON_TARGETS = auto()  # rows with fewer than the set size in `column` calls for
    TIMED_OUT = auto()
    LOOPS = auto()  # the `loops` of PsychoPy that wrote the column
    WEIGHTED, UNWEIGHTED = auto(), auto()  # by the trials in `header`

    # Counts, stimuli and cells

    COUNTS = auto()  # `headers` by category
    STIMULI = auto()  # distinct ones, from `headers` by role
    # A learner's options, with any `labels` and those for `misses`; whether there are `blocks`,
    # and runs `linked` across cells; and the choices that were `unfed`.
    OPTIONS = auto()
    CUES = auto()  # people seem to learn apart for each value of an unused `column`
    POOLED = auto()  # rows summed into the only cell
    SUMMED = auto()  # rows summed into so many `cells`
    GAP_IN_CELL, GAP_IN_ROW = auto(), auto()  # rows with an empty count, and the `first` of them
    LOOKALIKES = auto()  # `labels` of `column`
    PERCENT, HEADCOUNT = auto(), auto()  # `column`
    PARTICIPANT = auto()  # `column` was found unaided

    CODES = auto()  # `codes` for "missing" in `column`
    # People
    MIXED = auto()  # the most people of `column` in one cell, which the user may have `meant`
    GROUPS = auto()  # of an unused `column`, which differ more than trials do
    NAMED_BY_FILE = auto()  # the `names` of files with nothing in `column`
    NO_ID = auto()  # rows with a response and nothing in `column`, and the `first` of them

    # Items
    ITEMS = auto()  # distinct ones in `column`
    SPELLINGS = auto()  # `labels` of `column` that look alike
    NO_ITEM = auto()  # rows with a response and nothing in `column`, and the `first` of them
    # A table of outside measures

    OUTSIDE = auto()  # people with a row, `of` so many
    NO_OUTSIDE_ROW, WORDS = auto(), auto()  # their `names`
    NOT_IN_FIT = auto()
    NAMELESS = auto()  # the `places` of rows with nothing in `column`

    def note(self, count: float = 0, /, **values: Any) -> Note:
        return Note(self, count, values)


def about(role: str, notes: Iterable[Note]) -> list[Note]:
    """The notes, as being on the column that plays `role`."""
    return [replace(note, values={**note.values, "role": role}) for note in notes]
