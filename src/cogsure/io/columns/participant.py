"""The column that tells people apart."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.pieces import is_large, pieces
from cogsure.io.sources.table import Table

# Headers that name the person, in the usual programs and packages.
_PEOPLE = (
    *("participant", "participant_id", "subject", "subject_id", "subject_nr", "subj_idx", "subj"),
    *("sub", "person", "pid", "ppt", "sid", "observer", "prolific_pid"),
    *("participant_private_id", "id"),
)


def find_participant(table: Table, terms: Sequence[str]) -> str | None:
    """The column that tells several people apart, unless the formula has it among its `terms`."""
    for header in filter(None, map(table.find, _PEOPLE)):
        if header in map(table.find, terms):
            return None
        lacking = {part.path for part in table.lacking(header)}
        if 2 * len(lacking) > len(table.parts):
            continue
        having = Table([p for p in table.parts if p.path not in lacking]) if lacking else table
        if is_large(having):  # Its columns cannot be read whole, so the name has to decide.
            if header.lower() != "id" or _repeats(having, header):
                return header
            continue
        count, rows = len(having.labels(header).values), len(having)
        # A column with a new value on most rows of a long table numbers the rows.
        if count > 1 and (count < rows / 2 or header.lower() != "id"):
            return header
    return (
        "file" if len(table.paths) > 1 and "file" not in terms and not table.find("file") else None
    )


def _repeats(table: Table, header: str) -> bool:
    with TemporaryDirectory() as folder:
        first = next(pieces(table, Path(folder)))
        return len(first.labels(header).values) < len(first) / 2


def participant_note(column: str) -> Note:
    """That this column was found unaided."""
    text = f"participant: {column!r}, so effects are those of the population"
    return Note(Read.LINE, values={"text": text})
