"""A 20 x 20 GCM sweep beside one SciPy fit a data set, and its accuracy beside refits at one point.

python benchmarks/sweep_speed.py FOLDER_WITH_glockner_pachur2012_AND_kruschke1993
"""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from baselines import best_times
from likelihood_cases import Case, context
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

import cogsure as cs

rng = np.random.default_rng(0)
MODEL = cs.GCM(features=["position", "height"])
OVER = {"w": np.linspace(0.2, 0.8, 20), "c": np.linspace(0.2, 2, 20)}
# The loop's time for 400 × 10,000 data sets is scaled up from this many, at random points.
LOOP = 100


def point():
    return {name: rng.choice(values) for name, values in OVER.items()}


def speed(design):
    cases = [Case(MODEL, design, point(), context) for _ in range(LOOP)]
    data = [(case, case.simulate(1, rng)[0]) for case in cases]
    times = best_times(
        {
            "loop": lambda: [case.scipy_fit(y, [list(case.at.values())]) for case, y in data],
            "sweep": lambda: cs.sweep(MODEL, design, over=OVER, workers=1),
        },
        2,
    )
    loop = times["loop"] / LOOP * 400 * 10_000
    return f"loop {loop:.0f} s, sweep {times['sweep']:.1f} s ({loop / times['sweep']:.0f}x)"


def accuracy(design):
    """The largest differences, at four unflagged points, from refits made for that point alone."""
    tracemalloc.start()
    table = cs.sweep(MODEL, design, over=OVER, workers=1).table
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    values, errors = table.set_index(["w", "c", "measure", "parameter"]).value, []
    sound = table[table.notes == ""][["w", "c"]].drop_duplicates()
    for at in sound.sample(4, random_state=0).to_dict("records"):
        alone = cs.sampling_distribution(
            MODEL, design, at, method="refit", n_resamples=20_000, workers=1
        )
        for name, sd in alone.sd().items():
            bias, spread = (values[(*at.values(), measure, name)] for measure in ("bias", "sd"))
            rho = values[(*at.values(), "spearman", "w:c")] - spearmanr(*alone.draws.values())[0]
            errors.append([(bias - alone.bias()[name]) / sd, spread / sd - 1, rho])
    bias, sd, rho = np.abs(errors).max(0)
    return (
        f"{peak:.0f} MB; {400 - len(sound)} points flagged; the others off by up to "
        f"{bias:.3f} SD in bias, {sd:.1%} in SD, {rho:.3f} in rho"
    )


if __name__ == "__main__":
    # BLAS threads only slow SciPy's tiny problems, which would flatter the sweep.
    threadpool_limits(1)
    shapes = pd.read_csv(Path(sys.argv[1]) / "kruschke1993" / "stimuli.csv")
    for column in sys.argv[2:] or ("cond1_derived", "cond2_derived", "cond4"):
        design = shapes[["position", "height"]].assign(category=shapes[column], trials=8)
        print(f"{column}: {speed(design)}; {accuracy(design)}", flush=True)
