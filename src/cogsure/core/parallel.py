"""Work in pieces: across cores or machines, with progress for whoever asked to hear of it."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import Context, ContextVar
from functools import cache, partial
from threading import Event
from typing import Any, TypeVar

import numpy as np

from cogsure.core.errors import InputError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

#: Called with (pieces done, pieces in all). The layers above decide whether and how to show it.
on_progress: ContextVar[Callable[[int, int], None] | None] = ContextVar("on_progress", default=None)
#: Inside a worker: set once nobody is waiting for its result.
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


# glibc returns freed memory to the system beyond twice the largest array that it has seen freed.
# After this one, never touched, blocks reuse their pages instead of faulting them in anew.
np.empty(2_000_000)


def spans(total: int, size: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `size` that cover `start` to `total`."""
    return [slice(first, min(first + size, total)) for first in range(start, total, size)]


def run(work: Callable[[Piece], Result], pieces: Sequence[Piece], workers: int) -> list[Result]:
    """`work(piece)` for each piece, in order, on `workers` local threads (-1: one a core).

    Pieces may write to shared arrays. Inside a worker they run in turn: the cores are taken.
    """
    check_workers(workers)
    if workers == 1 or len(pieces) <= 1 or _abandoned.get():
        return _gather(_in_turn(work, pieces), len(pieces))
    return _gather(_on_threads(work, pieces, workers), len(pieces))


def distribute(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], workers: int, prefer: str = "threads"
) -> list[Result]:
    """As `run`, for whole jobs that share no memory: they go to the user's joblib backend."""
    # Slow to import, and most calls of the library never need it.
    from joblib.parallel import Parallel, ThreadingBackend, delayed, get_active_backend

    check_workers(workers)
    backend, chosen = get_active_backend(prefer=prefer)
    if workers == 1 or isinstance(backend, ThreadingBackend) or _abandoned.get():
        with one_blas_thread():
            return run(work, pieces, workers)
    pool = Parallel(chosen or -1 if workers == -1 else workers, return_as="generator", batch_size=1)
    return _gather(pool(delayed(_remotely)(work, piece) for piece in pieces), len(pieces))


def checkpoint() -> None:
    """End a worker's job here if its caller was interrupted: nothing else can stop a thread."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise KeyboardInterrupt


def check_workers(workers: int) -> None:
    if not isinstance(workers, int) or workers == 0 or workers < -1:
        raise InputError(f"workers is {workers!r}; give a positive whole number, or -1 for all.")


def _gather(results: Generator[Result, None, None], total: int) -> list[Result]:
    report = on_progress.get()
    # Work nested inside a piece is not the job that the user is waiting for.
    outer = on_progress.set(None)
    try:
        done = []
        with closing(results):
            for result in results:
                done.append(result)
                if report:
                    report(len(done), total)
        return done
    finally:
        on_progress.reset(outer)


def _in_turn(
    work: Callable[[Piece], Result], pieces: Sequence[Piece]
) -> Generator[Result, None, None]:
    for piece in pieces:
        checkpoint()
        yield work(piece)


def _on_threads(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], workers: int
) -> Generator[Result, None, None]:
    # Not joblib's threads, which are polled every 10 ms: longer than many whole calls take.
    from concurrent.futures import ThreadPoolExecutor

    abandoned = Event()
    pool = ThreadPoolExecutor(_cores() if workers == -1 else workers)
    try:
        yield from pool.map(partial(_as_worker, abandoned, work), pieces)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _as_worker(abandoned: Event, work: Callable[[Piece], Result], piece: Piece) -> Result:
    context = Context()
    context.run(_abandoned.set, abandoned)
    return context.run(work, piece)


def _remotely(work: Callable[[Piece], Result], piece: Piece) -> Result:
    with one_blas_thread():
        return _as_worker(Event(), work, piece)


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


@cache
def _cores() -> int:
    from joblib import cpu_count  # Unlike the standard library's, it heeds a container's quota.

    return cpu_count()
