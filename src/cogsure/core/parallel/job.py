"""One job, shared between the calling process and as many workers as its length repays.

The caller never waits for a worker to start, and does again whatever fails elsewhere. So a short
job costs no more than it would alone, and an error is raised here, with its own traceback.
"""

import warnings
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from threading import Condition, Event, Lock, Thread
from time import perf_counter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from cogsure.core.errors import CogsureWarning

if TYPE_CHECKING:
    from cogsure.core.parallel.processes import Worker

Piece = TypeVar("Piece")
Result = TypeVar("Result")

# Seconds of work that repay sending a job to a waiting worker, and starting a new one.
GLANCE, START = 0.01, 0.5
# Of a job that repays starting workers, the seconds that each must have to do.
_SHARE = 0.1
# The longest batch, in seconds, so that progress stays smooth.
_BATCH = 0.25
# Seconds on one core after which a user is told why no other helped.
_LONG = 10
_ONE_CORE = (
    "This is running on one core, because it failed in another process. That happens when a "
    "model's function uses an open file, a lock or a random generator of its own. The results are "
    "not affected, and workers=1 hides this message."
)

# Only one job at a time has workers, however many of the user's threads call at once.
_sharing = Lock()


class Job(Generic[Piece, Result]):
    #: Seconds that earlier jobs would have shared, had a worker been waiting. Many short jobs repay
    #: starting one just as a long job does.
    missed = 0.0

    def __init__(
        self,
        work: Callable[[Piece], Result],
        task: Callable[[Sequence[Piece]], list[Result]],
        pieces: Sequence[Piece],
        workers: int,
    ) -> None:
        """The caller does `work` on a piece, and a worker does `task` on a batch of them."""
        self._work, self._task, self._pieces, self._most = work, task, pieces, workers
        self._waiting, self._returned = deque(range(len(pieces))), list[int]()
        self._results: dict[int, Result] = {}
        self._warnings: dict[tuple[Any, ...], None] = {}
        self._failed = self._told = False
        self._helpers: list[Thread] = []
        self._busy: set[Worker] = set()
        self._changed, self._over = Condition(), Event()
        self._started, self._seconds, self._errors = perf_counter(), 0.0, np.geterr()

    def finish(self, report: Callable[[int], None]) -> list[Result]:
        # A thread watches, because the first piece may itself be long.
        Thread(target=self._scout, daemon=True).start()
        reported = 0
        try:
            while reported < len(self._pieces):
                if (index := self._next(reported)) is not None:
                    began = perf_counter()
                    self._record([index], [self._work(self._pieces[index])], began)
                if reported < len(self._results):
                    report(reported := len(self._results))
        finally:
            with self._changed:
                self._over.set()
                for worker in self._busy:
                    worker.process.kill()
        if self._seconds > 2 * GLANCE and not self._helpers:
            Job.missed += self._seconds
        for warning in self._warnings:
            warnings.warn_explicit(*warning)
        return [self._results[index] for index in range(len(self._pieces))]

    def _next(self, reported: int) -> int | None:
        """The caller's next piece; or None, when there may be news from a worker."""
        if self._failed and not self._told and not self._busy and self._left > _LONG:
            self._told = True
            warnings.warn(_ONE_CORE, CogsureWarning, stacklevel=2)
        with self._changed:
            if self._returned or self._waiting:
                return self._returned.pop() if self._returned else self._waiting.popleft()
            if reported == len(self._results):
                self._changed.wait(0.1)  # Windows cannot interrupt a wait that has no end.
            return None

    def _record(self, indices: Sequence[int], results: Sequence[Result], began: float) -> None:
        with self._changed:
            self._results.update(zip(indices, results, strict=True))
            self._seconds += perf_counter() - began
            self._changed.notify()

    @property
    def _pace(self) -> float:
        """Seconds a piece, as far as is known."""
        done = len(self._results)
        return self._seconds / done if done else perf_counter() - self._started

    @property
    def _left(self) -> float:
        """Seconds of work that nobody has taken."""
        return self._pace * len(self._waiting)

    def _scout(self) -> None:
        """Bring in workers while the work that is left repays them."""
        while not self._over.wait(GLANCE):
            if self._left > GLANCE and _sharing.acquire(blocking=False):
                try:
                    self._recruit()
                finally:
                    _sharing.release()
                return

    def _recruit(self) -> None:
        from cogsure.core.parallel import parcels, processes

        with ExitStack() as stack:
            while self._waiting and not self._failed and not self._over.is_set():
                owed = self._left + Job.missed
                if processes.everyone or owed > START:
                    most = min(processes.available(self._most), len(self._pieces) - 1)
                    if len(self._helpers) >= most:
                        break
                    if owed > START and processes.start(min(most, int(owed / _SHARE))):
                        Job.missed = 0
                    while len(self._helpers) < min(most, self._left / GLANCE) and (
                        worker := processes.take()
                    ):
                        if not self._helpers:
                            stack.enter_context(parcels.users_code_by_value())
                        self._helpers.append(Thread(target=self._help, args=[worker], daemon=True))
                        self._helpers[-1].start()
                        stack.callback(self._helpers[-1].join)
                self._over.wait(GLANCE)

    def _help(self, worker: "Worker") -> None:
        """Keep one worker supplied."""
        batch: list[int] = []
        try:
            line = worker.begin(self._task, self._errors)
            while batch := self._claim(worker):
                began = perf_counter()
                line.send([self._pieces[index] for index in batch])
                results, raised = line.receive()
                with self._changed:
                    self._busy.remove(worker)
                    self._warnings.update(dict.fromkeys(raised))
                    self._record(batch, results, began)
            line.send(None)
        except Exception:
            with self._changed:
                self._busy.discard(worker)
                self._failed, self._returned = True, self._returned + batch[::-1]
                self._changed.notify()
            worker.end()
        else:
            worker.rest()

    def _claim(self, worker: "Worker") -> list[int]:
        """Batches shrink toward the end, so that all finish together."""
        with self._changed:
            if self._over.is_set() or not self._waiting:
                return []
            fair = len(self._waiting) / (2 * (len(self._helpers) + 1))
            self._busy.add(worker)
            count = max(1, int(min(fair, _BATCH / self._pace))) if self._results else 1
            return [self._waiting.popleft() for _ in range(count)]
