"""Reliabilities and corrected correlations against the truth, on simulated trials.

python benchmarks/individual_differences.py [ddm] [sdt] [cpt] [cpt-long] [--studies N]

The first two parameters of each population correlate 0, .5 and -.5 in turn.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import cogsure as cs

rng = np.random.default_rng(6)
GAMBLES = pd.read_csv(Path(__file__).parents[1] / "examples" / "gambles.csv")
# Means and SDs between people. Sensitivity's are those of its logarithm.
DDM = {"boundary": (1.3, 0.22), "ndt": (0.3, 0.05), "drift": (1.5, 0.45)}
SDT = {"d_prime": (1.5, 0.5), "criterion": (0.1, 0.25)}
CPT = {
    "alpha": (0.75, 0.15),
    "sensitivity": (-1.0, 0.6),
    "gamma": (0.7, 0.1),
    "loss_aversion": (1.6, 0.3),
}
STUDIES = {
    "ddm": [(cs.DDM(), DDM, people, trials) for people, trials in ((50, 40), (200, 40), (50, 200))],
    "sdt": [(cs.SDT(), SDT, 100, 60)],
    "cpt": [(cs.CPT(), CPT, 60, GAMBLES)],
    "cpt-long": [(cs.CPT(), CPT, 60, GAMBLES.assign(trials=6))],
}


def study(model, population, people, design, r, retest=False):
    z = rng.standard_normal((len(population), people))
    z[1] = r * z[0] + np.sqrt(1 - r * r) * z[1]
    at = {"person": np.arange(people)}
    for (name, (mean, sd)), own in zip(population.items(), z.clip(-3.5, 3.5), strict=True):
        at[name] = np.exp(mean + sd * own) if name == "sensitivity" else mean + sd * own
    return [
        cs.fit(model, cs.simulate(model, design, at=at, rng=rng), by="person", workers=1)
        for _ in range(1 + retest)
    ]


def measure(model, population, people, design, studies):
    pair, correlations, reliabilities = list(population)[:2], [], []
    for r in (0, 0.5, -0.5):
        tables, estimates = [], []
        for _ in range(studies):
            fits = study(model, population, people, design, r, retest=True)
            estimates.append([pd.DataFrame(fit.distribution.estimate) for fit in fits])
            for fit in fits:
                table = fit.correlations().table
                names = table[["first", "second"]].map(lambda name: name.removeprefix("log "))
                correlations.append(table[names.isin(pair).all(axis=1)].assign(r=r))
                tables.append(fit.reliability().table)
        first, second = (
            pd.concat(side, ignore_index=True) for side in zip(*estimates, strict=True)
        )
        retest = first.corrwith(second)
        positive = first.columns[(first > 0).all() & (second > 0).all()]
        logs = np.log(first[positive]).corrwith(np.log(second[positive])).add_prefix("log ")
        table = pd.concat(tables)
        reliabilities.append(table.assign(retest=table.parameter.map(pd.concat([retest, logs]))))
    c, q = pd.concat(correlations), pd.concat(reliabilities)
    c = c.assign(cover=(c.lower <= c.r) & (c.r <= c.upper), lost=c.corrected.isna())
    c = c.assign(rejected=c.p < 0.05, mc_error=c.groupby("r").corrected.transform("sem"))
    q = q.assign(cover=(q.lower <= q.retest) & (q.retest <= q.upper))
    shown = ["observed", "artefact", "corrected", "mc_error", "cover", "rejected", "lost"]
    print(c.groupby("r")[shown].mean().round(3))
    print(q.groupby("parameter")[["reliability", "retest", "cover"]].mean().round(3), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(STUDIES))
    parser.add_argument("--studies", type=int, default=100, help="test-retest pairs for each r")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cs.CogsureWarning)
    for name in options.models:
        for model, population, people, design in STUDIES[name]:
            trials = (
                design
                if isinstance(design, int)
                else design.assign(n=design.get("trials", 1)).n.sum()
            )
            print(f"\n{model.name}, {people} people, {trials} trials")
            measure(model, population, people, design, options.studies)
