"""Coverage of a joint population's effects, SDs and correlations, on simulated trials.

python benchmarks/joint_coverage.py [cpt] [discounting] [tree] [diffusion] [delta]
    [--people 15 40 100] [--studies N] [--workers N]

Two groups each do two conditions. The first parameter has an effect of condition and the second one
of group, and the other effects are null. Each cell also deviates from its person.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from population_cases import BACK, SKEW, cases

import cogsure as cs

# In SDs between people: the two effects, and a cell's own deviation.
CONDITION, GROUP, OWN = 0.4, 0.5, 0.4
TERMS = ["Intercept", "condition[T.b]", "group[T.y]"]


def study(name, people, seed, skew):
    warnings.simplefilter("ignore", cs.CogsureWarning)
    case, rng = cases()[name], np.random.default_rng([seed, people])
    # A rate or variability is common to a person's conditions, and is not judged here.
    main = [at for at, own in enumerate(case.people) if own not in case.model.vague]
    names, sd = list(case.people), np.sqrt(case.covariance.diagonal())
    person, second = np.arange(people).repeat(2), np.tile([0, 1], people)
    weights = np.zeros((3, len(sd)))
    weights[0] = [own[1] for own in case.people.values()]
    weights[1, 0], weights[2, 1] = CONDITION * sd[0], GROUP * sd[1]
    values = case.draw(rng, people, skew)[person] + np.transpose([second, person % 2]) @ weights[1:]
    values[:, main] += OWN * case.draw(rng, 2 * people, skew)[:, main]
    labels = {
        "person": person,
        "condition": np.where(second, "b", "a"),
        "group": np.where(person % 2, "y", "x"),
    }
    trials = case.simulate(rng, labels, values)
    fit = cs.fit(case.model, trials, formula="~ condition + group", participant="person", workers=1)

    effects, between = (
        table.set_index(["parameter", "term"]) for table in (fit.effects, fit.between)
    )
    rows, shrunken = [], fit.shrunken
    for at in main:
        for term, truth in zip(TERMS, weights[:, at], strict=True):
            row = effects.loc[names[at], term]
            kind = "effect" if truth or term == "Intercept" else "null"
            rows.append((kind, names[at], term, truth, row.estimate, row.se, row.lower, row.upper))
        for term, share in zip(TERMS, (np.hypot(1, OWN), 2**0.5 * OWN), strict=False):
            row = between.loc[names[at], term]
            rows.append(
                ("sd", names[at], term, share * sd[at], row.sd, np.nan, row.lower, row.upper)
            )
        own = shrunken[shrunken.parameter == names[at]]
        true = BACK[case.people[names[at]][0]](weights[0, at] + values[:, at])
        for cell in rng.choice(len(true), 10):
            row = own.iloc[cell]
            rows.append(("shrunken", names[at], "", true[cell], *row["estimate":"upper"]))
    settled = "population not settled" not in str(fit.verdict)
    return [*rows, ("settled", "", "", 1, settled, np.nan, 0, 1)]


def correlated(name, people, seed, skew):
    """One condition a person, since correlations take each cell apart."""
    warnings.simplefilter("ignore", cs.CogsureWarning)
    case, rng = cases()[name], np.random.default_rng([seed, people, 1])
    trials = case.simulate(rng, {"person": np.arange(people)}, case.draw(rng, people, skew))
    table = cs.fit(case.model, trials, participant="person", workers=1).correlations().table
    names, sd = list(case.people), np.sqrt(case.covariance.diagonal())
    truth, rows = case.covariance / np.outer(sd, sd), []
    for row in table.itertuples():
        pair = [own.split()[-1] for own in (row.first, row.second)]
        if not case.model.vague.keys() & pair:
            true = truth[tuple(map(names.index, pair))]
            rows.append(("correlation", *pair, true, row.corrected, np.nan, row.lower, row.upper))
    return rows


def summarise(rows):
    columns = ["kind", "parameter", "term", "truth", "estimate", "se", "lower", "upper"]
    table = pd.DataFrame(rows, columns=columns).astype({"estimate": float})
    table["covers"] = 100 * table.truth.between(table.lower, table.upper)
    table["error"], table["none"] = table.estimate - table.truth, 100 * table.estimate.isna()
    summary = table.groupby(columns[:3], sort=False).agg(
        covers=("covers", "mean"),
        truth=("truth", "mean"),
        bias=("error", "mean"),
        sd=("error", "std"),
        se=("se", "mean"),
        none=("none", "mean"),
    )
    return summary.sort_index(level=0, sort_remaining=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(cases()))
    parser.add_argument("--people", type=int, nargs="+", default=[15, 40, 100])
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--skew", type=float, default=SKEW)
    parser.add_argument("--only", choices=["study", "correlated"])
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    kinds = [kind for kind in (study, correlated) if options.only in (None, kind.__name__)]
    for name in options.models:
        for people in options.people:
            jobs = (
                delayed(kind)(name, people, seed, options.skew)
                for kind in kinds
                for seed in range(options.studies)
            )
            summary = summarise([row for rows in Parallel(options.workers)(jobs) for row in rows])
            print(f"\n{name}, {people} people\n{summary.round(3).to_string()}", flush=True)
