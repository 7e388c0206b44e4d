"""Worker processes: how one starts, what it does, and how it is kept for the next job.

Each is a plain new interpreter on a pair of pipes. It never runs the user's script, which so needs
no main guard; it is ready in half the time of joblib's; and it ends when its pipe closes.
"""

import atexit
import importlib
import os
import pickle
import random
import subprocess
import sys
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread, Timer
from typing import IO, Any

import numpy as np

from cogsure.core.parallel import parcels

# Seconds after which a worker that has had no job gives its memory back.
_IDLE = 300
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

_STREAMS = (np.random.BitGenerator, np.random.RandomState, random.Random)
_READY = b"ready\n"

#: The workers that are starting, waiting or working.
everyone: set["Worker"] = set()
_idle: list["Worker"] = []


class Worker:
    """The caller's handle on one process."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1"),
            # Or Windows would show a console for each.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        everyone.add(self)
        Thread(target=self._greet, daemon=True).start()

    def _greet(self) -> None:
        # Some installations print a banner first.
        with suppress(ValueError):
            if any(line.endswith(_READY) for line in self.process.stdout or ()):
                self.rest()
            # One whose imports fail keeps its place, so that no other is tried in its stead.
            elif self.process.wait() != 1:
                self.end()

    def rest(self) -> None:
        _idle.append(self)

    def begin(self, task: object, errors: Any) -> parcels.Line:
        """Send a job's `task`, and wait until the worker is ready for lists of pieces, and then for
        None. It answers each list with the results and the warnings."""
        assert self.process.stdin
        assert self.process.stdout
        line = parcels.to_worker(self.process.stdout, self.process.stdin)
        line.send((os.getcwd(), sys.path, errors))
        line.send(task)
        line.receive()
        return line

    def end(self) -> None:
        everyone.discard(self)
        self.process.kill()
        # Closing a pipe to a dead process fails if some of a message is unsent.
        with suppress(OSError), self.process:
            pass


def start(count: int) -> bool:
    """Have so many in all, if the system allows. True if that takes a new one."""
    before = len(everyone)
    with suppress(OSError):
        for _ in range(count - before):
            Worker()
    return len(everyone) > before


def take() -> Worker | None:
    """One that is waiting, if there is any."""
    while _idle:
        if (worker := _idle.pop()).process.poll() is None:
            return worker
        worker.end()
    return None


@cache
def available(workers: int) -> int:
    """How many may work beside this process."""
    # In an application that has Python built in, this would start the application again.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return 0
    if workers != -1:
        return workers - 1
    from multiprocessing import parent_process

    from joblib import cpu_count  # Unlike the standard library's, it heeds a container's quota.

    # A user's own pool of processes has taken the cores already.
    return 0 if parent_process() else cpu_count() - 1


@atexit.register
def end_all() -> None:
    _idle.clear()
    for worker in everyone.copy():
        worker.end()


if hasattr(os, "register_at_fork"):
    # A fork must not talk to its parent's workers.
    for _forget in (everyone.clear, _idle.clear, available.cache_clear):
        os.register_at_fork(after_in_child=_forget)


def serve() -> None:
    """A worker's whole life. Any error ends it, and the caller then does those pieces itself."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a user's function prints or reads must stay out of the pipes.
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    importlib.import_module("scipy.special")
    os.write(outgoing.fileno(), _READY)
    while True:
        timer = Timer(_IDLE, os._exit, [0])
        timer.daemon = True
        timer.start()
        wanted = incoming.peek(1)
        timer.cancel()
        if not wanted:
            return
        _do_job(incoming, outgoing)
        # A user's function may import their module, which they may edit before the next job.
        own = set(parcels.users_modules())
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]
        importlib.invalidate_caches()


def _do_job(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    line = parcels.to_caller(incoming, outgoing)
    folder, sys.path[:], errors = line.receive()
    os.chdir(folder)
    task = line.receive()
    streams = [own for own in line.received() if isinstance(own, _STREAMS)]
    unused = pickle.dumps(streams)
    line.send(None)
    while (pieces := line.receive()) is not None:
        with warnings.catch_warnings(record=True) as caught, np.errstate(**errors):
            warnings.simplefilter("default")
            results = task(pieces)
        if pickle.dumps(streams) != unused:
            raise RuntimeError("Each worker would draw the same numbers from the user's generator.")
        line.send((results, [(str(w.message), w.category, w.filename, w.lineno) for w in caught]))
    # Windows cannot remove or rename a folder that a process is in.
    os.chdir(Path(folder).anchor)
