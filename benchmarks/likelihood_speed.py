"""KL and batched refits beside one SciPy fit a data set, for CPT on 138 pairs.

python benchmarks/likelihood_speed.py FOLDER_WITH_glockner_pachur2012_AND_kruschke1993
"""

import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from baselines import best_times
from likelihood_cases import cases, prospect

import cogsure as cs
from cogsure.api.inputs import read_experiment
from cogsure.engines.likelihood.refit import fit_near
from cogsure.engines.likelihood.search import spread_nodes

rng = np.random.default_rng()
# The loop's time for 10,000 data sets is scaled up from this many.
LOOP = 300


def against_scipy(case, model):
    y, start = case.simulate(LOOP, rng), [list(case.at.values())]
    run = partial(cs.sampling_distribution, model, case.design, case.at)
    jobs = {method: partial(run, method=method) for method in ("kl", "refit", "auto")}
    times = best_times({"loop": lambda: [case.scipy_fit(row, start) for row in y], **jobs}, 3)
    loop = times.pop("loop") * 10_000 / LOOP
    tracemalloc.start()
    run(method="refit")
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    ratios = ", ".join(
        f"{name} {time * 1e3:.0f} ms ({loop / time:.0f}x)" for name, time in times.items()
    )
    return f"SciPy loop {loop:.0f} s; {ratios}; {peak:.0f} MB"


def optima(case, size=1000):
    """Refits of the very data sets that SciPy fits, judged by the plain likelihood."""
    experiment = read_experiment(case.model, case.design)
    surface, y = experiment.likelihood, case.simulate(size, rng)
    totals = y @ np.eye(surface.units)[experiment.design.rows]
    n = np.broadcast_to(experiment.design.counts, totals.shape)
    start = surface.space.points(case.at)[None].repeat(size, 0)
    ours = surface.space.natural(
        fit_near(surface, totals, n, start, spread_nodes(surface, 512)).points
    )
    worse = np.array(
        [
            case.cost(row)(theta) - case.scipy_fit(row, [list(case.at.values())]).fun
            for row, theta in zip(y, ours, strict=True)
        ]
    )
    level, better = np.mean(worse < 0.01), np.mean(worse < -0.01)
    return f"as good as SciPy within 0.01 in {level:.1%}, better in {better:.1%}"


def people(case, count):
    trials = cs.simulate(case.model, case.design, case.at | {"person": range(count)}, rng=rng)
    time = best_times({"fit": lambda: cs.fit(case.model, trials, by="person").table}, 2)["fit"]
    return f"{count:,} people with intervals: {time * 1e3 / count:.1f} ms each"


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    every = cases(Path(sys.argv[1]))
    case = every["CPT, 138 pairs"]
    own = cs.BinomialModel(prospect, bounds=dict(zip(case.at, case.bounds, strict=True)))
    print("built in:", against_scipy(case, case.model))
    print("a user's function:", against_scipy(case, own))
    for name in ("CPT, 138 pairs", "CPT, 138 pairs, noisy"):
        print(f"{name}: {optima(every[name])}")
    print(people(case, 64), people(case, 1000), sep="\n")

    null = every["CPT, 138 pairs, null"].at
    options = {"parameters": ["gamma", "loss_aversion"], "resample": 200}
    y = case.simulate(LOOP, rng)
    times = best_times(
        {
            "ours": lambda: cs.power(case.model, case.design, case.at, null=null, **options),
            "loop": lambda: [case.scipy_fit(row, [list(case.at.values())]) for row in y],
        },
        1,
    )
    ratio = times["loop"] / LOOP * 10_000 * 2 * 200 / times["ours"]
    print(f"power of 200 resampled designs: {times['ours']:.0f} s, {ratio:.0f}x two loops a design")
