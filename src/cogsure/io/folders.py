"""A result is for sharing, and the folders above the data often name the user."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogsure.core.notes import Note

#: The values of a note that are a file, or a place in one, or a list of those.
_PLACES = ("path", "paths", "title", "folder", "place", "first", "places")


def without_folders(notes: Sequence[Note], paths: Sequence[Path]) -> tuple[Note, ...]:
    """The notes, with each absolute path cut to its last part. Where that would give two of these
    `paths` one name, as in a folder for each person, more parts are kept."""
    files, depth = set(paths), 1
    while len({path.parts[-depth:] for path in files}) < len(files):
        depth += 1

    def cut(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(cut, value))
        return str(Path(*Path(value).parts[1:][-depth:])) if os.path.isabs(value) else value

    return tuple(
        replace(note, values={k: cut(v) if k in _PLACES else v for k, v in note.values.items()})
        for note in notes
    )
