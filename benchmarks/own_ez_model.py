"""Coverage and speed of a user's EZ model: the shifted Wald of docs/own-ez-model.md.

python benchmarks/own_ez_model.py
"""

import timeit
import warnings
from itertools import product

import numpy as np
import pandas as pd
from ddm_coverage import covered, rng

import cogsure as cs
from cogsure.models.custom.ez import EZModel


def forward(drift, ndt):
    return {"mean_rt": ndt + 1 / drift, "var_rt": drift**-3}


def inverse(mean_rt, var_rt):
    time = np.cbrt(var_rt)
    return {"drift": 1 / time, "ndt": mean_rt - time}


def simulate(rng, size, drift, ndt):
    return {"rt": ndt + rng.wald(1 / drift, 1, size)}


def build():
    summaries = {"mean_rt": ("mean", "rt"), "var_rt": ("variance", "rt")}
    bounds = {"drift": (0.5, 10), "ndt": (0, 1)}
    return EZModel(forward, inverse, simulate, bounds=bounds, summaries=summaries)


def coverage(model):
    rows = {}
    for drift, n in product((1, 2, 3, 5), (20, 40, 100, 400)):
        truth = {"drift": drift, "ndt": 0.3}
        trials = cs.simulate(model, n, truth | {"cell": np.arange(4000)}, rng=rng)
        fit = cs.fit(model, trials, by="cell", workers=1)
        alone = {k: v.to_numpy()[:, None] for k, v in fit.summaries.drop(columns="cell").items()}
        rows["study", drift, n] = covered(fit.distribution, truth)
        rows["alone", drift, n] = covered(cs.bootstrap(model, **alone, workers=1), truth)
        if drift == 1:
            whole = cs.fit(model, trials, by="cell", screen=False, workers=1)
            rows["unscreened", drift, n] = covered(whole.distribution, truth)
    print(pd.DataFrame(rows).T.unstack().round(1))


def speed(model):
    one = {"n": 100, "mean_rt": 0.6, "var_rt": 0.04}
    many = one | {"mean_rt": np.linspace(0.5, 0.7, 10_000), "workers": 1}
    ddm = cs.DDM()
    calls = {
        "one cell, own": (lambda: cs.bootstrap(model, **one).interval(), 200, 1),
        "one cell, DDM": (lambda: cs.bootstrap(ddm, accuracy=0.8, **one).interval(), 200, 1),
        "batch, own": (lambda: cs.bootstrap(model, **many).interval(), 1, 10_000),
        "batch, DDM": (lambda: cs.bootstrap(ddm, accuracy=0.8, **many).interval(), 1, 10_000),
        "construction": (build, 1, 1),
    }
    times = [
        {
            name: timeit.timeit(call, number=k) / k / cells
            for name, (call, k, cells) in calls.items()
        }
        for _ in range(5)
    ]
    print("µs", (pd.DataFrame(times).min() * 1e6).round(1), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    coverage(build())
    speed(build())
