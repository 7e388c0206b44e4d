"""The text of a tree model's files: its equations and its restrictions."""

import json
import os
import re
from collections.abc import Iterator

from cogsure.core.errors import InputError
from cogsure.core.files import note_read

MAX_BYTES = 250_000


def read_text(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a file, not {path!r:.60}.")
    note_read([path])
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path!s:.200} cannot be read: {reason}.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a tree model.")
    # Bad bytes matter only outside titles and comments.
    return data.decode(json.detect_encoding(data), errors="replace")


def split_lines(text: str) -> list[str]:
    """DOS ends a file with Ctrl-Z."""
    return re.split(r"\r\n?|\n", text.strip("\ufeff\x1a"))


def content_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that hold more than a comment, with their numbers. R quotes fields."""
    for number, line in enumerate(split_lines(text), 1):
        if content := line.partition("#")[0].replace('"', " ").strip():
            yield number, content
