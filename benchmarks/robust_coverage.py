"""Coverage, bias, width and speed of `DDM(robust=True)`, beside the moments' and the quartiles'.

python benchmarks/robust_coverage.py [clean|contaminated|large|speed|real] [--data FOLDER]
"""

import argparse
import timeit
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from ddm_coverage import covered, rng, simulate

import cogsure as cs

MODELS = {
    "moments": cs.DDM(),
    "quartiles": cs.DDM(robust=(0.25, 0.75)),
    "robust": cs.DDM(robust=True),
}
SETTINGS = ((0.5, 1), (1.5, 1.2), (1, 2), (3, 1), (2, 2))


def fitted(model, trials):
    return cs.fit(model, trials, by="cell", workers=1).distribution


def clean():
    rows = []
    for n, (drift, boundary) in product((20, 40, 100, 400), (*SETTINGS, (0, 1.5), (-1, 0.8))):
        trials, truth = simulate(n, drift, boundary, 5000)
        errors = "5 or more" if n / (1 + np.exp(abs(drift) * boundary)) >= 5 else "under 5"
        for tick in (0, 1 / 60):
            timed = trials.assign(rt=(trials.rt / tick).round() * tick) if tick else trials
            row = covered(fitted(MODELS["robust"], timed), truth)
            rows.append(row | {"errors": errors, "clock": "60 Hz" if tick else "exact"})
    print(pd.DataFrame(rows).groupby(["errors", "clock"]).agg(["min", "max"]).round(1))


def contaminated():
    rows = []
    for drift, boundary in SETTINGS:
        trials, truth = simulate(100, drift, boundary, 3000)
        own = [trials.groupby("cell").rt.transform(end) for end in ("min", "max")]
        ranges = {"0-3": (0, 3), "0.2-5": (0.2, 5), "2-3": (2, 3), "min-max": own}
        for (name, ends), guess in product(ranges.items(), (False, True)):
            hit = rng.random(len(trials)) < 0.05
            spoiled = trials.assign(
                rt=np.where(hit, rng.uniform(*ends, hit.size), trials.rt),
                correct=np.where(hit & guess, rng.integers(2, size=hit.size), trials.correct),
            )
            labels = {"at": (drift, boundary), "range": name, "guess": guess}
            rows.append(
                labels
                | {k: min(covered(fitted(m, spoiled), truth).values()) for k, m in MODELS.items()}
            )
    table = pd.DataFrame(rows)
    print("Lowest coverage of a parameter, with 5% contaminants at n = 100")
    print(table.groupby(["range", "guess"])[list(MODELS)].min().round(1))
    print(table.pivot(index=["range", "guess"], columns="at", values="robust").round(1))


def large():
    errors, widths = [], []
    for drift, boundary in SETTINGS:
        trials, truth = simulate(100_000, drift, boundary, 10)
        estimate = fitted(MODELS["robust"], trials).estimate
        errors.append({k: 100 * abs(estimate[k].mean() / truth[k] - 1) for k in truth})
        trials, _ = simulate(100, drift, boundary, 1000)
        robust, moments = (fitted(MODELS[k], trials).interval() for k in ("robust", "moments"))
        widths.append({k: np.median(np.ptp(robust[k], 0) / np.ptp(moments[k], 0)) for k in truth})
    print(
        "Largest error in %, over a million trials", pd.DataFrame(errors).max().round(2), sep="\n"
    )
    print("Width over the moments', n = 100", pd.DataFrame(widths).round(2), sep="\n")


def speed():
    trials, _ = simulate(100, 1.5, 1.2, 10_000)
    calls = {}
    for name in ("moments", "robust"):
        given = cs.fit(MODELS[name], trials, by="cell").summaries.drop(columns="cell")
        calls[name] = lambda m=MODELS[name], s=given: cs.bootstrap(m, **s, workers=1).interval()
    times = [{k: timeit.timeit(call, number=1) for k, call in calls.items()} for _ in range(7)]
    print("µs a cell", (pd.DataFrame(times).min() * 100).round(1), sep="\n")


def real(folder):
    words = pd.read_csv(folder / "speed_acc" / "trials.csv").query("~censor")
    values = pd.read_csv(folder / "cavanagh2011" / "trials.csv")
    studies = {
        "speed_acc": (words.assign(correct=words.response == words.stim_cat), ["id", "condition"]),
        "cavanagh2011": (values.assign(correct=values.response), "subj_idx"),
    }
    rows, ratios = [], []
    for study, (trials, by) in studies.items():
        for _, group in trials.groupby(by):
            population = group[["rt", "correct"]]
            truth, usual = (
                cs.fit(MODELS[k], population).distribution.estimate for k in ("robust", "moments")
            )
            ratios.append({k: float(np.squeeze(truth[k] / usual[k])) for k in truth} | {"": study})
            for n in (50, 200):
                samples = population.sample(500 * n, replace=True, random_state=rng)
                found = fitted(MODELS["robust"], samples.assign(cell=np.arange(500).repeat(n)))
                rows.append(covered(found, truth) | {"study": study, "n": n})
    print(pd.DataFrame(rows).groupby(["study", "n"]).mean().round(1))
    print("Robust over usual estimates", pd.DataFrame(ratios).groupby("").median().round(2))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clean, contaminated, large, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*parts, "real"])
    parser.add_argument("--data", type=Path, default=Path(), help="has speed_acc and cavanagh2011")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cs.CogsureWarning)
    if options.part == "real":
        real(options.data)
    else:
        parts[options.part]()
