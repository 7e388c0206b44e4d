"""Coverage of a meta-analysis, and the bias of averaging over people, on simulated trials.

python benchmarks/meta_coverage.py [--repeats N]
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import cogsure as cs

rng = np.random.default_rng(2027)
MODEL = cs.DDM()
MEAN, TAU, PEOPLE_SD = np.array([[1.5, 1.3, 0.3], [0.2, 0.1, 0.03], [0.45, 0.22, 0.05]])


def summaries(truth, n):
    """Accuracy, mean RT and SD of RT for (cells, 3) parameters and (cells,) numbers of trials."""
    cell = np.repeat(np.arange(len(n)), n)
    at = dict(zip(MODEL.free, truth[cell].T, strict=True))
    trials = MODEL.simulate(rng, len(cell), at)
    accuracy, mean = (np.bincount(cell, trials[name]) / n for name in ("correct", "rt"))
    sd = np.sqrt(np.bincount(cell, (trials["rt"] - mean[cell]) ** 2) / (n - 1))
    return pd.DataFrame({"n": n, "accuracy": accuracy, "mean_rt": mean, "sd_rt": sd})


def around(centre, sd, count):
    return centre + sd * rng.standard_normal((count, 3)).clip(-3, 3)


def single(count, tau):
    n = np.exp(rng.uniform(np.log(50), np.log(3000), count)).astype(int)
    return summaries(around(MEAN, tau, count), n).assign(study=range(count))


def averaged(count, tau):
    people, n = rng.integers(8, 41, count), rng.integers(40, 121, count)
    study = np.repeat(np.arange(count), people)
    each = summaries(around(around(MEAN, tau, count)[study], PEOPLE_SD, len(study)), n[study])
    return each.groupby(study).mean().assign(study=range(count), participants=people)


def judge(make, count, tau, repeats):
    found = []
    for _ in range(repeats):
        result = cs.meta_analysis(MODEL, make(count, tau), workers=1)
        pooled, new = result.pooled, around(MEAN, tau, 200)
        found.append(
            [
                (pooled.lower <= MEAN) & (pooled.upper >= MEAN),
                ((pooled.new_lower.to_numpy() <= new) & (new <= pooled.new_upper.to_numpy())).mean(
                    0
                ),
                result.heterogeneity.p < 0.05,
                pooled.estimate / MEAN - 1,
            ]
        )
    names = ("coverage", "prediction", "Q rejects", "bias")
    return "; ".join(
        f"{name} {np.round(100 * row, 1)}"
        for name, row in zip(names, np.mean(found, 0), strict=True)
    )


def averaging_bias(n, sd_scale):
    truth = around(MEAN, PEOPLE_SD * sd_scale, 4000)
    each = summaries(truth, np.full(len(truth), n))
    spreads = {
        "mean SD": each.sd_rt.mean() ** 2,
        "mean variance": (each.sd_rt**2).mean(),
        "SD of people's means": each.mean_rt.var(),
    }
    for name, variance in spreads.items():
        found = MODEL.inverse(each.accuracy.mean(), each.mean_rt.mean(), variance)
        bias = np.array(list(found.values())) / truth.mean(0) - 1
        print(f"{n} trials, people's SDs × {sd_scale}, {name}: bias {np.round(100 * bias, 1)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    warnings.simplefilter("ignore", cs.CogsureWarning)
    print(f"In percent, for {', '.join(MODEL.free)}")
    for n, sd_scale in ((40, 1), (200, 1), (200, 0.5)):
        averaging_bias(n, sd_scale)
    for make, counts, share in ((single, (5, 10, 40), (0, 1)), (averaged, (5, 20), (1,))):
        for count in counts:
            for scale in share:
                line = judge(make, count, TAU * scale, repeats)
                print(f"{make.__name__}, {count} studies, tau × {scale}: {line}", flush=True)
