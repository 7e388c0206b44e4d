"""Work in pieces: across cores, with progress for whoever asked to hear of it."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from cogsure.errors import InputError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

#: Called with (pieces done, pieces in all). The layers above decide whether and how to show it.
on_progress: ContextVar[Callable[[int, int], None] | None] = ContextVar("on_progress", default=None)


# glibc returns freed memory to the system beyond twice the largest array that it has seen freed.
# After this one, never touched, blocks reuse their pages instead of faulting them in anew.
np.empty(2_000_000)


def spans(total: int, size: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `size` that cover `start` to `total`."""
    return [slice(first, min(first + size, total)) for first in range(start, total, size)]


def run(work: Callable[[Piece], Result], pieces: Sequence[Piece], workers: int) -> list[Result]:
    """`work(piece)` for each piece, in order, on `workers` threads (-1: one a core)."""
    if not isinstance(workers, int) or workers == 0 or workers < -1:
        raise InputError(f"workers is {workers!r}; give a positive whole number, or -1 for all.")
    results: Iterator[Result]
    if workers == 1 or len(pieces) == 1:
        results = map(work, pieces)
    else:
        from joblib import Parallel, delayed  # Slow to import, and small jobs never need it.

        pool = Parallel(workers, prefer="threads", return_as="generator")
        results = pool(delayed(work)(piece) for piece in pieces)

    report = on_progress.get()
    # Work nested inside a piece is not the job that the user is waiting for.
    outer = on_progress.set(None)
    try:
        done = []
        for result in results:
            done.append(result)
            if report:
                report(len(done), len(pieces))
        return done
    finally:
        on_progress.reset(outer)


def distribute(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], workers: int
) -> list[Result]:
    """As `run`, for whole jobs that share no memory and so may go to other machines."""
    return run(work, pieces, workers)
