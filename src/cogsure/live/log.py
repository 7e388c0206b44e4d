"""The trial log: a plain CSV file that only grows, a line a trial.

Its last column is empty, and is named for the format's version and the run's settings, so that
the file needs no special reader.
"""

import csv
import logging
import sys
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from io import FileIO, StringIO
from os import PathLike

from cogsure.core.errors import InputError
from cogsure.core.files import LOG_MARK, is_protected

_VERSION = f"{LOG_MARK}1"

# The lock is on the open log itself, so the system drops it when a process dies.
if sys.platform == "win32":
    import msvcrt

    def _lock(file: FileIO, on: bool) -> None:
        # Windows lets nobody else read a locked byte, so it is one far past the end.
        file.seek(1 << 30)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK if on else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(file: FileIO, on: bool) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if on else fcntl.LOCK_UN)


class TrialLog:
    """Opens the log at `path`, new or begun with the same `settings`. `rows` are its trials.

    `released` are the same settings as an earlier version recorded them.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        columns: Sequence[str],
        settings: Mapping[str, object],
        released: Mapping[str, object],
    ) -> None:
        if is_protected(path):
            raise InputError(f"The log {path} is write-protected. Give this run a new file.")
        try:
            self._file = FileIO(path, "a+")
        except OSError as error:
            raise InputError(f"Cannot write the log {path}: {error.strerror}.") from None
        weakref.finalize(self, self._file.close)
        try:
            self._claim(path)
            self._resume(path, columns, settings, released)
        except BaseException:
            # A notebook keeps the traceback, and with it this object and its lock.
            self.close()
            raise

    def close(self) -> None:
        if not self._file.closed:
            # Closing alone would leave the lock with any process that was forked meanwhile.
            with self._file, suppress(OSError):
                _lock(self._file, False)

    def _claim(self, path: str | PathLike[str]) -> None:
        try:
            _lock(self._file, True)
        except (BlockingIOError, PermissionError):
            raise InputError(
                f"The log {path} is in use by another Live, in this program or another. Give this "
                "run its own file or, to resume that one, call its close() first."
            ) from None
        except OSError as error:
            # Some network drives have no locks, which is no reason to lose a session.
            logging.getLogger("cogsure").warning("The trial log cannot be locked: %s", error)

    def _resume(
        self,
        path: str | PathLike[str],
        columns: Sequence[str],
        settings: Mapping[str, object],
        released: Mapping[str, object],
    ) -> None:
        marks, before = (
            {name: f"{name}={_digest(value)}" for name, value in own.items()}
            for own in (settings, released)
        )
        header, older = (
            _line([*columns, " ".join([_VERSION, *m.values()])]) for m in (marks, before)
        )
        self._file.seek(0)
        content = self._file.read()
        if not (content.startswith((header, older)) or header.startswith(content)):
            found = content.partition(b"\n")[0].decode(errors="replace")
            changed = [name for name, mark in marks.items() if mark not in found]
            cause = "is not a trial log of this version of cogsure"
            if _VERSION + " " in found:
                cause = f"is from a run that differs in its {' and '.join(changed) or 'settings'}"
            raise InputError(f"{path} {cause}, and was left as it is. Give this run a new file.")
        # A line without its end was cut off by a crash, so `add` never returned for it.
        whole = content[: content.rfind(b"\n") + 1]
        self.rows = [_fields(line) for line in whole.splitlines()[1:]]
        for number, row in enumerate(self.rows, 1):
            if len(row) != len(columns) or row[0] != str(number):
                raise InputError(
                    f"Line {number + 1} of {path} is not trial {number} as it was logged. The file "
                    "was edited, or two runs wrote to it; give this run a new file."
                )
        self._file.truncate(len(whole))
        self._pending, self._failed = b"" if whole else header, False
        self._flush()

    def append(self, fields: Sequence[object]) -> None:
        if self._file.closed:
            raise InputError("This run's log was closed. To go on, make a new Live with that log.")
        self._pending += _line([*fields, ""])
        self._flush()

    def _flush(self) -> None:
        try:
            self._pending = self._pending[self._file.write(self._pending) :]
        except OSError as error:
            # A full disk must not end the experiment. Each later trial tries again.
            if not self._failed:
                logging.getLogger("cogsure").warning("The trial log is not being saved: %s", error)
            self._failed = True


def _line(fields: Sequence[object]) -> bytes:
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerow(fields)
    return text.getvalue().encode(errors="replace")


def _fields(line: bytes) -> list[str]:
    return next(csv.reader([line.decode(errors="replace")]), [])[:-1]


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:8]
