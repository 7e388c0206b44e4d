"""Work in pieces: across cores or machines, with progress for whoever asked to hear of it.

A piece of work returns its result and changes nothing else, since it may run in another process.
Pieces have fixed sizes and their own random streams, so no number depends on who does which.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from cogsure.core.errors import InputError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

#: Called with (pieces done, pieces in all). The layers above decide whether and how to show it.
on_progress: ContextVar[Callable[[int, int], None] | None] = ContextVar("on_progress", default=None)
#: The `workers` of the running call, for a model's own methods, whose protocol takes none.
granted: ContextVar[int] = ContextVar("granted", default=1)
# Inside a piece of a shared job, where the cores are taken.
_taken: ContextVar[bool] = ContextVar("taken", default=False)
# The tasks for each worker of a joblib backend: few, since each carries all that its pieces share.
_TASKS = 4
# The share of a job that is not in its pieces, roughly.
_SERIAL = 0.1


# glibc returns freed memory to the system beyond twice the largest array that it has seen freed.
# After this one, never touched, blocks reuse their pages instead of faulting them in anew.
np.empty(2_000_000)


def spans(total: int, size: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `size` that cover `start` to `total`."""
    return [slice(first, min(first + size, total)) for first in range(start, total, size)]


def even(total: int, most: int) -> list[slice]:
    """Even slices of at most `most`, so many that they divide among a usual number of cores."""
    count = -(-total // most)
    count = min(1 << (count - 1).bit_length(), -(-count // 16) * 16, total)
    return [slice(total * at // count, total * (at + 1) // count) for at in range(count)]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small. BLAS threads would change how their sums round, and on a busy
    machine make each product wait milliseconds for a core."""
    with _blas().limit(limits=1):
        yield


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def run(work: Callable[[Piece], Result], pieces: Sequence[Piece], workers: int) -> list[Result]:
    """`work(piece)` for each piece, in order. This process starts at once, and if the job proves
    long, others on this machine join it, up to `workers` in all (-1: one a core)."""
    check_workers(workers)
    if len(pieces) <= 1:
        return [work(piece) for piece in pieces]
    with one_blas_thread(), _reporting(len(pieces)) as report:
        if workers == 1 or _taken.get():
            done = []
            for piece in pieces:
                done.append(work(piece))
                report(len(done))
            return done
        from cogsure.core.parallel.job import Job  # Most calls of the library never need it.

        with _Setting(_taken, True):
            return Job(work, partial(_task, work), pieces, workers).finish(report)


@one_blas_thread()
def distribute(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    workers: int,
    parts: Sequence[int] = (),
) -> list[Result]:
    """As `run`, for pieces that are worth sending to the joblib backend that a user has chosen.

    If each piece is itself a job for these workers, `parts` says into about how many it divides.
    """
    check_workers(workers)
    if workers == 1 or len(pieces) <= 1 or _taken.get():
        return run(work, pieces, workers)
    if not (chosen := _chosen_workers()):
        return run(work, pieces, 1 if parts and _quicker_in_turn(parts, workers) else workers)
    from joblib import Parallel, delayed, effective_n_jobs

    count = chosen if workers == -1 else workers
    tasks = spans(len(pieces), -(-len(pieces) // (_TASKS * max(effective_n_jobs(count), 1))))
    pool, done = Parallel(count, return_as="generator", batch_size=1), []
    with _reporting(len(pieces)) as report:
        for results in pool(delayed(_task)(work, pieces[task]) for task in tasks):
            done += results
            report(len(done))
    return done


def _quicker_in_turn(parts: Sequence[int], workers: int) -> bool:
    """Whether sharing each piece in turn would end sooner than giving whole ones to the cores."""
    from cogsure.core.parallel.processes import available

    cores = available(workers) + 1
    whole = max(max(parts), sum(parts) / cores + max(parts) / 2)
    return sum(-(-count // cores) + _SERIAL * count for count in parts) < whole


def _task(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    with one_blas_thread(), _Setting(_taken, True):
        return [work(piece) for piece in pieces]


def granting(workers: int) -> AbstractContextManager[None]:
    return _Setting(granted, workers)


def check_workers(workers: int) -> None:
    if not isinstance(workers, int) or workers == 0 or workers < -1:
        raise InputError(f"workers is {workers!r}; give a positive whole number, or -1 for all.")


def _chosen_workers() -> int:
    """Under `joblib.parallel_config(backend=...)`, its `n_jobs` or -1; elsewhere 0."""
    if (joblib := sys.modules.get("joblib.parallel")) is None:
        return 0
    # Only a backend that was named overrules both preferences.
    (backend, count), (other, _) = (
        joblib.get_active_backend(prefer=kind) for kind in ("processes", "threads")
    )
    return (count or -1) if backend is other and not backend.nesting_level else 0


@contextmanager
def _reporting(total: int) -> Iterator[Callable[[int], None]]:
    listener = on_progress.get()
    # Work nested inside a piece is not the job that the user is waiting for.
    with _Setting(on_progress, None):
        yield lambda done: listener(done, total) if listener else None


class _Setting:
    """Not a `contextmanager`, which would add 3% to the time of one EZ cell."""

    def __init__(self, variable: ContextVar[Any], value: object) -> None:
        self._variable, self._value = variable, value

    def __enter__(self) -> None:
        self._before = self._variable.set(self._value)

    def __exit__(self, *_: object) -> None:
        self._variable.reset(self._before)
