"""Time and memory. All times are on the wall clock, so they need an idle machine."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter

from benchmarks.harness.options import size


def timed(job, *arguments, **keywords):
    """The job's result, and its seconds."""
    start = perf_counter()
    return job(*arguments, **keywords), perf_counter() - start


def best_times(jobs, rounds=3):
    """The least seconds of each job. Rounds interleave, so a slow moment slows all jobs alike."""
    times = [{name: timed(job)[1] for name, job in jobs.items()} for _ in range(size(rounds, 1))]
    return {name: min(one[name] for one in times) for name in jobs}


def best_time(job, rounds=3):
    return best_times({"": job}, rounds)[""]


def peak_megabytes(job):
    """The most that the job holds at once in Python's and NumPy's own allocations."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def run(*words, **keywords):
    """A program's output. Its errors are shown only if it fails."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **keywords)
    if done.returncode:
        print(done.stderr, end="", file=sys.stderr)
    done.check_returncode()
    return done.stdout


def python(*words):
    return run(sys.executable, *words)


def command(*words):
    return python("-m", "cogsure", *words)


def in_new_process(job, *arguments):
    """For a job whose first call or whole memory counts."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()
