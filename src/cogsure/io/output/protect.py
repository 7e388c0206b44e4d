"""Which existing files an output may replace: no input, no trial log and nothing protected."""

import filecmp
import mmap
import os
import re
from collections.abc import Hashable, Sequence
from itertools import islice
from pathlib import Path

from cogsure.core.errors import InputError
from cogsure.core.files import LOG_MARK, is_among, is_protected, overwriting, record
from cogsure.io.sources.formats.opening import open_files

#: In every report, and in every figure that a command writes.
SIGNATURE = "Made with cogsure"
_OURS = re.compile(rb'%b|\{"format": "cogsure"' % SIGNATURE.encode())
#: Words of the last columns that the same table has in one run or release, and not in another.
_OPTIONAL = ("notes", "scale", "null", "tested", "against", "term_label")
_HEADER_LINES = {".csv": 0, ".tsv": 0, ".md": 0, ".tex": 2}


def check_output(path: Path, content: Hashable = None) -> None:
    """Refuse a path that cannot or must not be written, whatever the new file turns out to be.

    `content` says what kind of thing is to be written. An input that this session wrote itself
    may be replaced by another of its kind, as when a loop simulates, writes and fits.
    """
    real = os.path.realpath(path)
    if os.path.isdir(real):
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not os.path.isdir(folder := os.path.dirname(real)):
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    if is_among(real, record().read) and (not content or record().written.get(real) != content):
        raise overwriting(path)
    # Windows marks many folders read-only, and writes to them regardless.
    if is_protected(real) or (os.name != "nt" and is_protected(folder)):
        raise InputError(f"{path} is write-protected, or its folder is. Choose another name.")
    if os.path.lexists(real) and not os.path.isfile(real):
        raise InputError(f"{path} is not an ordinary file. Give the name of a file to write.")
    if os.access(real, os.R_OK):
        with open(real, "rb") as file:
            if LOG_MARK.encode() in file.readline(1 << 16):
                raise overwriting(f"the trial log {path}")


def check_replacement(path: Path, new: Path) -> None:
    """A file that lay unused among the inputs may be replaced only if it is an earlier result."""
    if is_among(path, record().found) and not (filecmp.cmp(path, new, False) or alike(path, new)):
        raise InputError(
            f"Writing {path} would overwrite an input, or a file that lies among the inputs. "
            "Choose another name or, if it is only an earlier result, delete it."
        )


def alike(first: Path, second: Path) -> bool:
    """Whether two files hold the same sort of table, or are the same sort of cogsure's files."""
    return bool(sort := _sort(first)) and sort == _sort(second)


def _last(columns: Sequence[str]) -> list[str]:
    return [name for name in columns if name not in _OPTIONAL][-2:] or [*columns][-2:]


def _sort(path: Path) -> object:
    """A result's table ends in its own columns, after those that the user's options decide."""
    suffix = path.suffix.lower()
    try:
        if suffix in _HEADER_LINES:
            with open(path, encoding="utf-8", errors="replace") as text:
                header = next(islice(text, _HEADER_LINES[suffix], None), "")
            return _last(re.findall(r"\w+", header.lower()))
        if suffix in (".json", ".parquet", ".xlsx"):
            return _last(open_files([path], ())[0][0].columns)
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return set(_OURS.findall(data))
    except (OSError, ValueError):  # Empty, unreadable, or not a table.
        return None
