"""Training time, recovery and coverage of the models in docs/simulators.md, at 500 trials.

python benchmarks/learned_cases.py [biased] [collapsing] [bandit]
"""

import runpy
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import cogsure as cs

TRIALS = 500
DATA_SETS = 2000
BANDIT = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "bandit.py"))["model"]
# The diffusions' true values have the ranges of the recovery studies in
# github.com/joachimvandekerckhove/amortized-synthetic-likelihood.
SHARED = [(-3, 3), (0.5, 2.5), (0.2, 0.5)]
# The model, the ranges of true values for recovery, and the fixed values for coverage.
CASES = {
    "biased": (
        cs.BiasedDDM(),
        [*SHARED, (0.2, 0.8)],
        [
            (1, 1.5, 0.3, 0.5),
            (0.5, 0.8, 0.25, 0.3),
            (-1.5, 1.2, 0.45, 0.65),
            (0, 2.2, 0.35, 0.4),
            (2, 2, 0.4, 0.3),
            (2.5, 2.2, 0.3, 0.65),
        ],
    ),
    "collapsing": (
        cs.CollapsingDDM(),
        [*SHARED, (0, 5)],
        [
            (1, 1.5, 0.3, 2),
            (0.5, 0.8, 0.25, 3),
            (-1.5, 1.2, 0.45, 1),
            (0, 2.2, 0.35, 0.7),
            (2, 2, 0.4, 4),
            (2.5, 2.2, 0.3, 1),
        ],
    ),
    "bandit": (
        BANDIT,
        [(0.1, 0.9), (1, 7), (-0.75, 1.25)],
        [(0.3, 4, 0.3), (0.7, 2, 0), (0.5, 6, 0.8), (0.2, 3, -0.4), (0.75, 5, 0.5), (0.4, 2, 1)],
    ),
}


def study(model, learned, truths, rng):
    """Data sets, with estimates and whether each 95% interval covers: (data sets, parameters)."""
    sets = [model.simulate(rng, TRIALS, **dict(zip(model.bounds, t, strict=True))) for t in truths]
    columns = np.column_stack([np.full(len(sets), TRIALS), list(map(model.summary_values, sets))])
    summaries = {q.name: column for q, column in zip(learned.summaries, columns.T, strict=True)}
    found = cs.bootstrap(learned, **summaries, workers=1)
    lower, upper = np.transpose(list(found.interval(0.95).values()), (1, 2, 0))
    return sets, np.transpose(list(found.estimate.values())), (lower <= truths) & (truths <= upper)


def correlation(truths, estimates):
    return pd.DataFrame(estimates).corrwith(pd.DataFrame(truths)).to_numpy()


def report(model, learned, ranges, points):
    rng = np.random.default_rng(2027)
    truths = rng.uniform(*np.transpose(ranges), (DATA_SETS, len(ranges)))
    sets, estimates, covered = study(model, learned, truths, rng)
    rows = {
        "correlation": correlation(truths, estimates),
        "coverage over the ranges": covered.mean(0),
        "share without an estimate": np.isnan(estimates).mean(0),
    }
    if "start" in model.bounds:
        # The other study's summaries need two responses of each kind, so it leaves out the rest.
        both = np.array([2 <= data["correct"].sum() <= TRIALS - 2 for data in sets])
        rows[f"correlation in the {both.mean():.0%} with both responses"] = correlation(
            truths[both], estimates[both]
        )
    for point in points:
        rows[f"coverage at {point}"] = study(model, learned, np.tile(point, (DATA_SETS, 1)), rng)[
            2
        ].mean(0)
    print(pd.DataFrame(rows, index=list(model.bounds)).T.round(3).to_string(), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    for case in sys.argv[1:] or CASES:
        model, ranges, points = CASES[case]
        began = time.process_time()
        learned = cs.learn(model, n=TRIALS, workers=1)
        print(f"\n{model.name}: trained in {time.process_time() - began:.0f} s of CPU time")
        report(model, learned, ranges, points)
