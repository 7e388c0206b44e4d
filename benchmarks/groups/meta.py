"""Meta-analysis, and the bias of averaging over people."""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import holds
from benchmarks.harness.options import size, some

MODEL = cs.DDM()
MEAN, TAU, PEOPLE_SD = np.array([[1.5, 1.3, 0.3], [0.2, 0.1, 0.03], [0.45, 0.22, 0.05]])


def summaries(rng, truth, n):
    """Accuracy, mean RT and SD of RT for (cells, 3) parameters and (cells,) numbers of trials."""
    cell = np.repeat(np.arange(len(n)), n)
    at = dict(zip(MODEL.free, truth[cell].T, strict=True))
    trials = MODEL.simulate(rng, len(cell), at)
    accuracy, mean = (np.bincount(cell, trials[name]) / n for name in ("correct", "rt"))
    sd = np.sqrt(np.bincount(cell, (trials["rt"] - mean[cell]) ** 2) / (n - 1))
    return pd.DataFrame({"n": n, "accuracy": accuracy, "mean_rt": mean, "sd_rt": sd})


def around(rng, centre, sd, count):
    return centre + sd * rng.standard_normal((count, 3)).clip(-3, 3)


def single(rng, count, tau):
    n = np.exp(rng.uniform(np.log(50), np.log(3000), count)).astype(int)
    return summaries(rng, around(rng, MEAN, tau, count), n).assign(study=range(count))


def averaged(rng, count, tau):
    people, n = rng.integers(8, 41, count), rng.integers(40, 121, count)
    study = np.repeat(np.arange(count), people)
    own = summaries(
        rng, around(rng, around(rng, MEAN, tau, count)[study], PEOPLE_SD, len(study)), n[study]
    )
    return own.groupby(study).mean().assign(study=range(count), participants=people)


def judge(rng, make, count, tau):
    found = []
    for _ in range(size(1000, 2)):
        result = cs.meta_analysis(MODEL, make(rng, count, tau))
        pooled, new = result.pooled, around(rng, MEAN, tau, 200)
        inside = (pooled.new_lower.to_numpy() <= new) & (new <= pooled.new_upper.to_numpy())
        found.append(
            [
                holds(pooled, MEAN),
                inside.mean(0),
                result.heterogeneity.p < 0.05,
                pooled.estimate / MEAN - 1,
            ]
        )
    names = "covered", "prediction covers", "Q rejects", "bias"
    return dict(zip(names, 100 * np.mean(found, 0), strict=True))


def averaging_bias(rng, n, scale):
    truth = around(rng, MEAN, PEOPLE_SD * scale, size(4000, 100))
    own = summaries(rng, truth, np.full(len(truth), n))
    spreads = {
        "mean SD": own.sd_rt.mean() ** 2,
        "mean variance": (own.sd_rt**2).mean(),
        "SD of people's means": own.mean_rt.var(),
    }
    for name, variance in spreads.items():
        found = MODEL.inverse(own.accuracy.mean(), own.mean_rt.mean(), variance)
        bias = np.array(list(found.values())) / truth.mean(0) - 1
        yield {"trials": n, "people's SDs ×": scale, "spread given": name, "bias": 100 * bias}


@part
def meta_coverage():
    """Meta-analysis, and the bias of averaging over people."""
    rng = np.random.default_rng(2027)
    yield f"In percent, for {', '.join(MODEL.free)}:"
    for n, scale in ((40, 1), (200, 1), (200, 0.5)):
        yield from averaging_bias(rng, n, scale)
    for make, counts, scales in ((single, (5, 10, 40), (0, 1)), (averaged, (5, 20), (1,))):
        for count, scale in some(product(counts, scales)):
            yield {"rows": make.__name__, "studies": count, "tau ×": scale} | judge(
                rng, make, count, TAU * scale
            )
