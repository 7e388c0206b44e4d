"""Coverage of the count models' 95% intervals on simulated trials, and their speed.

python benchmarks/counts_coverage.py [sdt] [source] [source4] [speed]
"""

import sys
import timeit
from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from cogsure.core.trials import Trials

rng = np.random.default_rng(2027)
#: Trials of each kind of stimulus.
SIZES = (16, 30, 60, 150, 400)


def simulate(model, n, truth, cells):
    at = {name: np.full((cells, 1), value) for name, value in truth.items()}
    return model.summarize(Trials.stacked(model.simulate(rng, n * len(model.table), at)))


def coverage(model, n, truth, cells, method="calibrated"):
    """A row a parameter, with the smallest expected count of the setting."""
    expected = model.expect({"n": n * len(model.table)}, truth)
    counts = simulate(model, n, truth, cells)
    # Many data sets have the same counts, and so the same interval.
    distinct, weights = np.unique(list(counts.values()), axis=1, return_counts=True)
    counts = dict(zip(counts, distinct, strict=True))
    ends = cs.bootstrap(model, **counts, method=method, workers=1).interval()
    if "d_prime" in truth:
        truth = truth | {"threshold": truth["criterion"] + truth["d_prime"] / 2}
    return [
        {
            "method": method,
            "n": n,
            "counts": "5 or more" if min(expected.values()) >= 5 else "under 5",
            "parameter": name,
            "covered": 100 * np.average((lo <= truth[name]) & (truth[name] <= hi), weights=weights),
        }
        for name, (lo, hi) in ends.items()
    ]


def show(rows, *by):
    table = pd.DataFrame(rows).groupby([*by, "parameter"]).covered
    outside = {"under 93": lambda x: (x < 93).sum(), "over 97": lambda x: (x > 97).sum()}
    print(table.agg(settings="size", min="min", mean="mean", max="max", **outside).round(1), "\n")


def sdt():
    rows = []
    for n, d_prime, criterion in product(SIZES, (0, 0.5, 1, 2, 3, 4), (-0.5, 0, 0.3, 0.8)):
        for method in ("calibrated", "published"):
            rows += coverage(
                cs.SDT(), n, {"d_prime": d_prime, "criterion": criterion}, 10_000, method
            )
    show(rows, "method", "counts")


def random_settings(model, count, **ranges):
    rows = []
    for n in np.repeat(SIZES, count):
        truth = {name: rng.uniform(*ranges.get(name, (0.2, 0.8))) for name in model.free}
        rows += coverage(model, n, truth, 4000)
    return rows


def source():
    rows = random_settings(cs.SourceMonitoring(), 16, D1=(0.3, 0.9), D2=(0.3, 0.9), b=(0.1, 0.6))
    show(rows, "counts")


def source4():
    model = cs.SourceMonitoring4()
    ranges = {"near ½": (0.5, 0.55), "0.55 to 0.7": (0.55, 0.7), "0.7 to 0.9": (0.7, 0.9)}
    rows = [
        row | {"guessing": label}
        for label, g in ranges.items()
        for row in random_settings(model, 8, g=g, d=(0.55, 0.9))
    ]
    show(rows, "guessing", "counts")


def speed():
    for model in (cs.SDT(), cs.SourceMonitoring4(), cs.SourceMonitoring()):
        many = simulate(model, 100, dict.fromkeys(model.free, 0.7), 10_000)
        one = {name: values[0] for name, values in many.items()}

        def best(counts, number, model=model):
            def run():
                cs.bootstrap(model, **counts, workers=1).interval()

            return min(timeit.repeat(run, number=number, repeat=7)) / number * 1e6

        print(f"{model.name}: one cell {best(one, 50):.0f} µs; ", end="")
        print(f"10,000 cells {best(many, 1) / 1e4:.1f} µs each")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sdt, source, source4, speed)}
    for name in sys.argv[1:] or parts:
        print(name)
        rng = np.random.default_rng(2027)  # A part gives the same figures alone or with others.
        parts[name]()
