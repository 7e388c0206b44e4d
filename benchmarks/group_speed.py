"""The time that population effects take, from 50 to 10,000 people.

python benchmarks/group_speed.py
"""

import warnings
from time import perf_counter

import numpy as np
import pandas as pd

import cogsure as cs

TRIALS = 100
SHARED = {"drift": "~ condition", "boundary": "~ 1", "ndt": "~ 1"}
# (term, parameter): the means of the intercept and the condition effect, and their SDs.
MEAN = np.array([[1.5, 1.3, 0.3], [0.3, 0, 0]])
SD = np.array([[0.45, 0.22, 0.05], [0.25, 0.1, 0.02]])


def study(people):
    rng = np.random.default_rng(2027)
    own = MEAN + SD * rng.standard_normal((people, 2, 3)).clip(-3, 3)
    at = dict(zip(cs.DDM.free, own.cumsum(1).reshape(-1, 3).T, strict=True))
    at |= {"subject": np.arange(people).repeat(2), "condition": np.tile(["a", "b"], people)}
    trials = cs.simulate(cs.DDM(), TRIALS, at, rng=rng)
    return trials, cs.fit(cs.DDM(), trials, by=["subject", "condition"]).summaries


def effects(data, formula="~ condition"):
    return cs.fit(cs.DDM(), data, formula=formula, participant="subject", workers=1).effects


def timed(run, repeats):
    best = np.inf
    for _ in range(repeats):
        start = perf_counter()
        run()
        best = min(best, perf_counter() - start)
    return best


def scaling():
    rows = []
    for people in (50, 100, 1000, 10_000):
        trials, summaries = study(people)
        jobs = (trials,), (summaries,), (trials, SHARED)
        repeats = max(2000 // people, 3)
        rows.append((people, *(1000 * timed(lambda j=j: effects(*j), repeats) for j in jobs)))
    names = ["people", "from trials, ms", "from summaries, ms", "boundary and ndt shared, ms"]
    print(pd.DataFrame(rows, columns=names).round(1).to_string(index=False))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    scaling()
