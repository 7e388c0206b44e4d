"""Coverage of the DDM's 95% intervals, through `cs.fit` and `cs.bootstrap`.

python benchmarks/ddm_coverage.py [--data FOLDER_WITH_speed_acc_AND_cavanagh2011]
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import cogsure as cs

rng = np.random.default_rng(2027)
model = cs.DDM()
SUMMARIES = ["n", "accuracy", "mean_rt", "var_rt"]


def covered(distribution, truth):
    ends = distribution.interval().items()
    return {
        name: 100 * np.mean((lo <= truth[name]) & (truth[name] <= hi)) for name, (lo, hi) in ends
    }


def three_ways(fit, truth):
    """With the cells as one study, each fitted alone, and from four summaries only."""
    table = fit.summaries.drop(columns="cell")
    alone = {name: column.to_numpy()[:, None] for name, column in table.items()}
    ways = {
        "study": fit.distribution,
        "alone": cs.bootstrap(model, **alone),
        "summaries": cs.bootstrap(model, **table[SUMMARIES]),
        "published": cs.bootstrap(model, **table[SUMMARIES], method="published"),
    }
    return [{"way": way, **covered(distribution, truth)} for way, distribution in ways.items()]


def simulate(n, drift, boundary, cells):
    truth = {"drift": drift, "boundary": boundary, "ndt": 0.3}
    return cs.simulate(model, n, truth | {"cell": np.arange(cells)}, rng=rng), truth


def clean():
    rows, dropped = [], {}
    for n, drift, boundary in product((20, 40, 100, 400), (-1, 0, 0.5, 1, 2, 3), (0.8, 1.5, 2.5)):
        trials, truth = simulate(n, drift, boundary, 10_000)
        fit = cs.fit(model, trials, by="cell")
        dropped[n, drift, boundary] = 1e4 * fit.exclusions.n.sum() / len(trials)
        errors = "5 or more" if n / (1 + np.exp(abs(drift) * boundary)) >= 5 else "under 5"
        rows += [row | {"errors": errors} for row in three_ways(fit, truth)]
    print(pd.DataFrame(rows).groupby(["errors", "way"]).agg(["min", "max"]).round(1))
    values = list(dropped.values())
    print(f"clean trials dropped in 10,000: mean {np.mean(values):.2f}, most {max(values):.2f}\n")


def lapses():
    rows = {}
    for (drift, boundary), n in product(
        ((0.5, 1), (1.5, 1.2), (2, 2), (1, 2), (0, 2.5)), (20, 40, 100, 400)
    ):
        trials, truth = simulate(n, drift, boundary, 5000)
        lapse = rng.random(len(trials)) < 0.02
        trials.loc[lapse, "rt"] = rng.uniform(5, 30, lapse.sum())
        trials.loc[lapse, "correct"] = rng.integers(2, size=lapse.sum(), dtype=np.int8)
        rows[drift, boundary, n] = min(
            covered(cs.fit(model, trials, by="cell").distribution, truth).values()
        )
    print("2% lapses, lowest coverage of a parameter, by drift, boundary and n")
    print(pd.Series(rows).unstack().round(1), "\n")


def neighbours(folder):
    """People who follow the model, each among nine who do not."""
    others = {"near-normal RTs": lambda size: rng.normal(1, 0.15, size)}
    if folder:
        values = pd.read_csv(folder / "cavanagh2011" / "trials.csv").groupby("subj_idx").rt
        own = [rt.to_numpy() for _, rt in values]
        others["cavanagh2011"] = lambda size: np.array(
            [rng.choice(own[cell % len(own)], size[1]) for cell in range(size[0])]
        )
    rows = {}
    for (name, draw), n in product(others.items(), (20, 50, 200)):
        trials, truth = simulate(n, 1, 1.3, 40_000)
        other = trials.cell % 10 > 0
        trials.loc[other, "rt"] = draw((36_000, n)).ravel()
        table = cs.fit(model, trials, by="cell", n_resamples=400).table.query("cell % 10 == 0")
        true = table.parameter.map(truth)
        held = (table.lower <= true) & (true <= table.upper)
        rows[name, n] = 100 * held.groupby(table.parameter).mean()
    print(pd.DataFrame(rows).T.round(1), "\n")


def real(folder):
    words = pd.read_csv(folder / "speed_acc" / "trials.csv").query("~censor")
    values = pd.read_csv(folder / "cavanagh2011" / "trials.csv")
    studies = {
        "speed_acc": words.assign(correct=words.response == words.stim_cat).groupby(
            ["id", "condition"]
        ),
        "cavanagh2011": values.assign(correct=values.response).groupby("subj_idx"),
    }
    rows = []
    for (study, groups), n in product(studies.items(), (50, 200)):
        for _, group in groups:
            population = group[["rt", "correct"]]
            truth = cs.fit(model, population).distribution.estimate
            samples = population.sample(500 * n, replace=True, random_state=rng)
            fit = cs.fit(model, samples.assign(cell=np.arange(500).repeat(n)), by="cell")
            rows += [row | {"study": study, "n": n} for row in three_ways(fit, truth)]
    print(pd.DataFrame(rows).groupby(["study", "way", "n"]).mean().unstack().round(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    folder = parser.parse_args().data
    warnings.simplefilter("ignore", cs.CogsureWarning)
    clean()
    lapses()
    neighbours(folder)
    if folder:
        real(folder)
