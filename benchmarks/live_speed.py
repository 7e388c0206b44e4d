"""Time a live trial, in a fresh process so that the first one counts.

python benchmarks/live_speed.py [TRIALS]

A trial is `add` with a log and two stopping rules that never fire, then an interval. CPU time
leaves out waiting for a core, so the two 99th percentiles differ on a busy machine.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, thread_time

import numpy as np

import cogsure as cs

DIFFUSION = {"drift": 1.5, "boundary": 1.4, "ndt": 0.3}
CASES = {
    "DDM": (cs.DDM(), DIFFUSION),
    "CDM": (cs.CDM(), {"angle": 0.1, **DIFFUSION}),
    "SDT": (cs.SDT(), {"d_prime": 1.5, "criterion": 0.2}),
    "robust DDM": (cs.DDM(robust=True), DIFFUSION),
}


def time_run(name, n):
    model, at = CASES[name]
    columns = model.simulate(np.random.default_rng(0), n, {k: np.array([v]) for k, v in at.items()})
    first = model.free[0]
    rules = [cs.Width(first, 1e-9), cs.Threshold(first, at[first], error_rate=1e-9)]
    times, work = np.empty((2, n))
    with tempfile.TemporaryDirectory() as folder:
        live = cs.Live(model, stop=rules, log=Path(folder, "log.csv"))
        for index in range(n):
            trial = {column: values[index] for column, values in columns.items()}
            start, begun = perf_counter(), thread_time()
            live.add(**trial)
            live.distribution().interval(0.95)
            times[index] = 1000 * (perf_counter() - start)
            work[index] = 1000 * (thread_time() - begun)
        del live
    row = times[0], np.median(times[100:600]), np.median(times[-500:]), np.quantile(times, 0.99)
    print(f"{name:12}" + "".join(f"{value:10.2f}" for value in (*row, np.quantile(work, 0.99))))


if __name__ == "__main__":
    trials = sys.argv[1] if sys.argv[1:] else "2000"
    if sys.argv[2:]:
        time_run(sys.argv[2], int(trials))
    else:
        print(f"{'ms':12}     first   100-600  last 500       p99   CPU p99", flush=True)
        for case in CASES:
            subprocess.run([sys.executable, __file__, trials, case], check=True)
