"""The level of `compare`'s nested tests."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import chosen, size
from benchmarks.plain.choice import later
from benchmarks.plain.diffusion import stepped
from benchmarks.plain.learning import schedule, simulate


def ratings(rng, people):
    signal, person = np.tile(np.repeat([0, 1], 100), people), np.arange(people).repeat(200)
    evidence = rng.normal(signal * rng.normal(1.3, 0.3, people)[person])
    criteria = [-0.5, 0.1, 0.6, 1.1, 1.7]
    return {"person": person, "signal": signal, "response": 1 + np.digitize(evidence, criteria)}


def offers(rng, people):
    grid = np.meshgrid(range(people), range(10, 100, 8), [0, 30], [7, 30, 90, 300], indexing="ij")
    person, small, wait, gap = map(np.ravel, grid)
    columns = {"small": small, "large": 100, "small_delay": wait, "delay": wait + gap}
    chance = later(
        columns, rng.lognormal(np.log(0.008), 0.5, people)[person], 0.12, curve="exponential"
    )
    return pd.DataFrame({"person": person, **columns, "response": rng.random(len(chance)) < chance})


def bandits(rng, people):
    at = {"learning_rate": rng.uniform(0.2, 0.6, people), "sensitivity": 6}
    return simulate(rng, schedule("reversing", 150, rng), at, people)


def decisions(rng, people):
    person = np.arange(people).repeat(200)
    time, correct = stepped(rng, rng.normal(1.3, 0.3, people)[person], 1.5 + 0 * person)
    return {
        "person": person,
        "rt": 0.3 + time + rng.uniform(0, 0.001, len(time)),
        "correct": correct,
    }


PLAIN, LEARNER = ["drift", "boundary", "ndt"], ["learning_rate", "sensitivity"]
NULLS = {
    "no recollection": (ratings, cs.RatingSDT("equal-variance"), cs.RatingSDT("dual-process")),
    "no present bias": (
        offers,
        cs.Discounting(curve="exponential"),
        cs.Discounting(curve="quasi-hyperbolic"),
    ),
    "no lapses in learning": (bandits, cs.DeltaRule(), cs.DeltaRule(free=[*LEARNER, "lapse"])),
    "no drift variability": (
        decisions,
        cs.Diffusion(free=PLAIN),
        cs.Diffusion(free=[*PLAIN, "drift_sd"]),
    ),
    "no ndt range or contaminants": (
        decisions,
        cs.Diffusion(free=PLAIN),
        cs.Diffusion(free=[*PLAIN, "ndt_range", "contaminants"]),
    ),
    "no stickiness (inside)": (
        bandits,
        cs.DeltaRule(),
        cs.DeltaRule(free=[*LEARNER, "stickiness"]),
    ),
}


@part
def nested_levels(*words: str):
    """True nulls that `compare` rejects at .05, beside those that χ² does."""
    for name, (make, *models) in chosen(NULLS, words):
        rng, results = np.random.default_rng(list(NULLS).index(name)), []
        for study in range(size(200, 1)):
            trials = make(rng, size(10, 3))
            fits = [cs.fit(one, trials, by="person", n_resamples=20) for one in models]
            results.append(
                cs.compare(
                    fits, participant="person", folds=0, test=True, n_replicates=30, rng=study
                )
            )
        row = {"null": name}
        for label, kind in (("a person", "people_tests"), ("the sum", "tests")):
            table = pd.concat(getattr(result, kind) for result in results)
            row[label] = 100 * (table.p < 0.05).mean()
            row[f"{label}, by χ²"] = 100 * (chdtrc(table.df, table.chi2) < 0.05).mean()
        yield row
