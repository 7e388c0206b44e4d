"""The joint population of a likelihood model.

Two groups each do two conditions. The first parameter has an effect of condition and the second one
of group, and the other effects are null. Each cell also deviates from its person.
"""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.groups.people import BACK, SKEW, populations
from benchmarks.harness.command import part
from benchmarks.harness.counting import holds, in_parallel
from benchmarks.harness.options import named, one_of, size

# In SDs between people: the two effects, and a cell's own deviation.
CONDITION, GROUP, OWN = 0.4, 0.5, 0.4
TERMS = ["Intercept", "condition[T.b]", "group[T.y]"]

MODELS = one_of(populations())


def study(name, people, seed, skew):
    case, rng = populations()[name], np.random.default_rng([seed, people])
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
    case, rng = populations()[name], np.random.default_rng([seed, people, 1])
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
    table["covers"] = 100 * holds(table, table.truth)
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


def judged(kind, models, sizes, studies, skew):
    for (name, _), people in product(named(populations(), models), size(sizes, [10])):
        found = in_parallel(kind, [(name, people, seed, skew) for seed in range(size(studies, 1))])
        yield f"{name}, {people} people"
        yield summarise([row for rows in found for row in rows])


@part
def joint_coverage(*models: MODELS, people: tuple[int, ...] = (15, 100), studies: int = 600):
    """Effects, SDs and shrunken values of likelihood models."""
    yield from judged(study, models, people, studies, SKEW)


@part
def joint_correlations(*models: MODELS, studies: int = 250, skew: float = SKEW):
    """Correlations between a likelihood model's parameters, in 100 people."""
    yield from judged(correlated, models, [100], studies, skew)
