"""How a source was read, in words."""

from collections.abc import Sequence

from cogsure.core.notes import Note, only
from cogsure.core.reading import Read


def lines(notes: Sequence[Note]) -> tuple[str, ...]:
    """The whole account."""
    return tuple(note["text"] for note in only(notes, Read.LINE, Read.FILTER))


def filters(notes: Sequence[Note]) -> list[tuple[str, str]]:
    """Each `where` rule, and what it left out before there were cells to count it in."""
    return [note["text"].rsplit(": ", 1) for note in only(notes, Read.FILTER)]


def lost_files(notes: Sequence[Note]) -> list[str]:
    """The count of files that could not be used."""
    return [note["text"] for note in only(notes, Read.LOST_FILES)]


def concerns(notes: Sequence[Note]) -> list[str]:
    """Losses of data that the user did not ask for, in brief."""
    return [note["text"] for note in only(notes, Read.LOST_FILES, Read.CONCERN)]
