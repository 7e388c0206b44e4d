"""The one record of the files that this session or command has read, so that none is overwritten.

Readers add to it, and `io/output/protect.py` asks it before every write.
"""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from cogsure.core.errors import InputError

Name: TypeAlias = str | os.PathLike[str]

#: In the first line of every trial log.
LOG_MARK = "cogsure_log="


@dataclass
class Record:
    #: Files whose content was used.
    read: set[str] = field(default_factory=set)
    #: Files that were only found, as in a folder of data. An earlier result may be among them.
    found: set[str] = field(default_factory=set)
    #: What cogsure itself put in a file, by the file's real path.
    written: dict[str, Hashable] = field(default_factory=dict)
    #: What a command is going to write.
    outputs: list[Path] = field(default_factory=list)
    #: For each file on its command line, the file that comes straight after, if one does.
    following: dict[Path, Path] = field(default_factory=dict)


_records = [Record()]


def record() -> Record:
    return _records[-1]


@contextmanager
def fresh_record() -> Iterator[None]:
    """A command answers for its own inputs alone, even if Python calls it."""
    _records.append(Record())
    try:
        yield
    finally:
        _records.pop()


def note_read(paths: Iterable[Name]) -> None:
    """Refuses at once if a command's output is among them, so that no long run is lost."""
    new = _absolute(paths) - record().read
    for output in record().outputs:
        if is_among(output, new):
            raise overwriting(output)
    # Last, so that a reader which lets an error pass and tries again is refused again.
    record().read.update(new)


def note_saved(path: Name, content: str) -> None:
    """A saved file is used as an input. Only another result of its class may replace it."""
    note_read([path])
    record().written[os.path.realpath(path)] = content


def note_found(paths: Iterable[Name]) -> None:
    record().found.update(_absolute(paths))


def is_among(path: Name, others: Iterable[Name]) -> bool:
    """Whether it exists and is one of these, under any name."""
    return os.path.exists(path) and any(
        os.path.exists(other) and os.path.samefile(path, other) for other in tuple(others)
    )


def overwriting(path: Name) -> InputError:
    return InputError(f"Writing {path} would overwrite an input. Choose another name.")


def is_protected(path: Name) -> bool:
    """Whether it is write-protected. The system would let root write to it all the same."""
    return os.path.exists(path) and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK))


def _absolute(paths: Iterable[Name]) -> set[str]:
    return {str(Path(os.path.expanduser(path)).absolute()) for path in paths}
