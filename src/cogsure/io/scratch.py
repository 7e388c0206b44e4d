"""Temporary files. They hold raw trials, so they must not outlast a job that is told to stop."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# A scheduler's time limit and a closed terminal, which end Python with no clean-up of its own.
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
#: Each path with the process that made it, since a forked worker inherits this.
_made: dict[Path, int] = {}


def watch(path: Path) -> Path:
    """Have `path` removed if the process is stopped before `remove` is called."""
    _made[path] = os.getpid()
    _swap(signal.SIG_DFL, _stop)
    return path


def remove(path: Path) -> None:
    if _made.get(path) == os.getpid():
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    _made.pop(path, None)
    if not _made:
        _swap(_stop, signal.SIG_DFL)


def new_file(suffix: str) -> Path:
    handle, name = tempfile.mkstemp(suffix, "cogsure")
    os.close(handle)
    return watch(Path(name))


@contextmanager
def folder() -> Iterator[Path]:
    path = watch(Path(tempfile.mkdtemp(prefix="cogsure")))
    try:
        yield path
    finally:
        remove(path)


def _swap(old: Any, new: Any) -> None:
    """A handler that the user's program set is left alone."""
    for stop in _STOPS:
        if signal.getsignal(stop) == old:
            with suppress(ValueError):  # Only the main thread may set one.
                signal.signal(stop, new)


def _stop(number: int, _: object) -> None:
    for path in list(_made):
        remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
