"""Time and memory for very large files, and for many small ones.

python benchmarks/reading_speed.py small [ROWS_A_FILE]
python benchmarks/reading_speed.py large [csv|parquet] [CELLS]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import duckdb

import cogsure as cs

CAP = 2 * 10**9


def write(path: Path, rows: int, subject: str) -> None:
    duckdb.sql(
        f"SELECT 's' || ({subject}) AS subject, "
        "round(0.3 - 0.12 * ln(1 - random()) - 0.05 * ln(1 - random()), 4) AS rt, "
        f"(random() < 0.8)::INTEGER AS correct FROM range({rows}) AS t(i)"
    ).query("trials", f"COPY trials TO '{path}'")


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def fit(path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cs.fit(cs.DDM(), path, by="subject", rng=0, workers=1)


def command(path: Path) -> None:
    line = [sys.executable, "-m", "cogsure", "fit", "ddm", str(path), "--by", "subject"]
    subprocess.run(line, check=True, capture_output=True)


def small(folder: Path, each: str = "500") -> None:
    one, many, rows = folder / "one.csv", folder / "many", int(each)
    write(one, 1000 * rows, f"i // {rows}")
    header, *lines = one.read_text().splitlines(keepends=True)
    many.mkdir()
    for i in range(1000):
        (many / f"{i}.csv").write_text("".join([header, *lines[i * rows : (i + 1) * rows]]))
    for run, repeats in ((fit, 3), (command, 2)):
        times = [[seconds(lambda p=p, f=run: f(p)) for p in (one, many)] for _ in range(repeats)]
        whole, split = map(min, zip(*times, strict=True))
        print(f"{run.__name__}: one file {whole:.2f} s, 1,000 {split:.2f} s ({split / whole:.1f}x)")


def large(folder: Path, kind: str = "csv", cells: str = "5000") -> None:
    # PyArrow, if installed, would reserve 1 GB of the address space and not use it.
    env = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    for rows in (5_000_000, 50_000_000):
        write(path := folder / f"trials.{kind}", rows, f"i % {cells}")
        print(f"{rows:,} trials, {kind}, {cells} cells: ", end="", flush=True)
        subprocess.run([sys.executable, __file__, "capped", str(path)], check=True, env=env)


def capped(_: Path, path: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    elapsed = seconds(lambda: fit(Path(path)))
    # Unlike getrusage's, this peak does not include the parent's.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) / 1000
    print(f"{elapsed:.1f} s ({time.process_time():.1f} s of CPU), peak {peak:,.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"small": small, "large": large, "capped": capped}[sys.argv[1]](
            Path(scratch), *sys.argv[2:]
        )
