"""Time and memory in large studies."""

import os
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

import cogsure as cs
from benchmarks.agreement.samplers import ez_study, joint_study
from benchmarks.groups import items
from benchmarks.harness.command import part
from benchmarks.harness.options import (
    named,
    one_of,
    size,
)
from benchmarks.harness.tables import duration
from benchmarks.harness.timing import (
    best_time,
    best_times,
    in_new_process,
    timed,
)

CAP = 2 * 10**9


def write(path, rows, subject):
    duckdb.sql(
        f"SELECT 's' || ({subject}) AS subject, "
        "round(0.3 - 0.12 * ln(1 - random()) - 0.05 * ln(1 - random()), 4) AS rt, "
        f"(random() < 0.8)::INTEGER AS correct FROM range({rows}) AS t(i)"
    ).query("trials", f"COPY trials TO '{path}'")


def fit(path):
    return cs.fit(cs.DDM(), path, by="subject", workers=1).table


def capped(path):
    """Seconds and peak MB under a limit on memory."""
    import resource  # Windows has none.

    warnings.simplefilter("ignore", cs.CogsureWarning)
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    seconds = timed(fit, path)[1]
    # Unlike getrusage's, this peak does not include the parent's.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, int(status["VmHWM"].split()[0]) / 1000


@part
def large_files(*formats: one_of(("csv", "parquet"))):
    """DDM on 5 and 50 million trials, within 2 GB. Needs Linux."""
    # PyArrow, if installed, would reserve 1 GB of the address space and not use it.
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    for (kind, cells), rows in product(
        named({"csv": 5000, "parquet": 4}, formats), size((5_000_000, 50_000_000), [50_000])
    ):
        with TemporaryDirectory() as folder:
            write(path := Path(folder, f"trials.{kind}"), rows, f"i % {cells}")
            seconds, peak = in_new_process(capped, path)
        yield {
            "file": kind,
            "cells": cells,
            "trials": f"{rows:,}",
            "time": duration(seconds),
            "peak MB": round(peak),
        }


@part
def many_files():
    """1,000 files of 300 trials, beside one file of the same."""
    files, rows = size(1000, 10), 300
    with TemporaryDirectory() as folder:
        write(one := Path(folder, "one.csv"), files * rows, f"i // {rows}")
        header, *lines = one.read_text().splitlines(keepends=True)
        (many := Path(folder, "many")).mkdir()
        for at in range(files):
            (many / f"{at}.csv").write_text("".join([header, *lines[at * rows : (at + 1) * rows]]))
        found = best_times({"one file": partial(fit, one), "1,000 files": partial(fit, many)})
    yield {name: duration(seconds) for name, seconds in found.items()}


MODELS = ("ddm", "discounting", "tree", "cpt")


@part
def many_people(*models: one_of(MODELS)):
    """Population effects of 100 to 10,000 people."""
    for name in models or MODELS:
        row = {"model": name}
        for people in size((100, 1000, 10_000), (10,)):
            job = ez_study(people) if name == "ddm" else joint_study(name, people)[1]
            row[f"{people:,} people"] = duration(best_time(job, 3 if people == 100 else 1))
        yield row


@part
def many_items():
    """Effects with and without items, in a small study and a large one."""
    studies = [
        ("ddm", 30, 40),
        ("ddm", 300, 1500),
        ("ddm-robust", 300, 1500),
        ("discounting", 30, 40),
        ("discounting", 200, 1000),
    ]
    for name, people, count in size(studies, studies[:1]):
        make, simulate = items.MODELS[name]
        trials = simulate(items.Study(np.random.default_rng(2027), "nested", people, count, 1, 0))
        job = partial(
            cs.fit, make(), trials, formula="~ condition", participant="subject", workers=1
        )
        found = best_times(
            {"without items": job, "with": partial(job, item="word")}, 3 if people == 30 else 1
        )
        yield {"model": name, "people × items": f"{people} × {2 * count:,}"} | {
            k: duration(v) for k, v in found.items()
        }
