"""Time the EZ bootstrap through each interface, on fresh inputs.

python benchmarks/ez_speed.py [--peer PATH_OF_BUILT_ezb_single]
"""

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from baselines import best_times, plain_numpy, run_peer

import cogsure as cs

rng = np.random.default_rng()
model = cs.DDM()


def summaries(cells):
    n = rng.integers(40, 400, cells)
    return {
        "n": n,
        "accuracy": rng.binomial(n, rng.uniform(0.55, 0.95, cells)) / n,
        "mean_rt": rng.uniform(0.5, 1, cells),
        "var_rt": rng.uniform(0.02, 0.1, cells),
    }


def trials(people, n):
    at = {
        "subject": np.repeat(np.arange(people), 2),
        "condition": np.tile(["easy", "hard"], people),
        "drift": rng.uniform(0.5, 2.5, 2 * people),
        "boundary": rng.uniform(1, 2, 2 * people),
        "ndt": 0.3,
    }
    return cs.simulate(model, n, at, rng=rng).sample(frac=1, random_state=0).round(4)


def arrays(peer):
    columns = {name: values.tolist() for name, values in summaries(1000).items()}
    singles = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    many = summaries(10_000)
    jobs = {
        ("plain NumPy", 1000): lambda: [plain_numpy(rng, **cell) for cell in singles],
        ("one cell", 1000): lambda: [cs.bootstrap(model, **cell).interval() for cell in singles],
        ("10,000 cells, one core", 10_000): lambda: cs.bootstrap(
            model, **many, workers=1
        ).interval(),
        ("10,000 cells, all cores", 10_000): lambda: cs.bootstrap(model, **many).interval(),
    }
    if peer:
        jobs["C program", 2000] = lambda: run_peer(peer, 2000)
    each = {name: time / cells for (name, cells), time in best_times(jobs).items()}
    for name, time in each.items():
        ratios = [
            f"{each[base] / time:5.1f}x {base}"
            for base in ("plain NumPy", "C program")
            if base in each
        ]
        print(f"{name:28}{time * 1e6:8.1f} µs a cell  ", "  ".join(ratios))


def million():
    many = summaries(1_000_000)
    jobs = {w: lambda w=w: cs.bootstrap(model, **many, workers=w).interval() for w in (1, -1)}
    times = best_times(jobs, rounds=1)
    tracemalloc.start()
    jobs[-1]()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"1,000,000 cells: {times[1]:.1f} s on one core, {times[-1]:.1f} s on all, {peak:.0f} MB")


def tables(folder):
    for people, n in ((30, 500), (7500, 200)):
        frame, path = trials(people, n), folder / "trials.csv"
        frame.to_csv(path, index=False)
        by, cut = ["subject", "condition"], frame.assign(rt=frame.rt.mask(frame.rt > 1.5))
        command = [
            "-m",
            "cogsure",
            "fit",
            "ddm",
            path,
            "--by",
            ",".join(by),
            "--out",
            folder / "o.csv",
        ]
        times = best_times(
            {
                "frame": lambda frame=frame, by=by: cs.fit(model, frame, by=by).table,
                "deadline": lambda cut=cut, by=by: cs.fit(model, cut, by=by).table,
                "groupby": lambda frame=frame, by=by: frame.groupby(by).agg(
                    ["mean", "var", "median"]
                ),
                "command": lambda command=command: python(*command),
                "imports": lambda: python("-c", "import pandas, scipy.stats"),
            },
            rounds=3,
        )
        print(
            f"{len(frame):,} trials: data frame {times['frame'] * 1e3:.0f} ms "
            f"({times['frame'] / times['groupby']:.1f} of a pandas mean, variance and median); "
            f"with time-outs {times['deadline'] * 1e3:.0f} ms; "
            f"command {times['command']:.2f} s "
            f"({times['command'] / times['imports']:.2f} of importing pandas and scipy.stats)"
        )


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the authors' built ezb_single")
    warnings.simplefilter("ignore", cs.CogsureWarning)
    arrays(parser.parse_args().peer)
    million()
    with tempfile.TemporaryDirectory() as scratch:
        tables(Path(scratch))
