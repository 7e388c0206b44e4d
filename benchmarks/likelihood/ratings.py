"""Confidence ratings."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered, span
from benchmarks.harness.options import chosen, size
from benchmarks.plain.perception import ratings

CRITERIA = {f"criterion_{k}": c for k, c in enumerate([-0.5, 0.15, 0.65, 1.1, 1.65], 1)}
CASES = {
    "unequal-variance": ("unequal-variance", {"d_prime": 1.5, "sd_ratio": 1.3}),
    "equal-variance": ("equal-variance", {"d_prime": 1.3}),
    "dual-process": ("dual-process", {"d_prime": 0.9, "recollection": 0.3}),
    "no recollection": ("dual-process", {"d_prime": 1.2, "recollection": 0}),
    "near chance": ("unequal-variance", {"d_prime": 0.1, "sd_ratio": 1}),
    "near ceiling": ("unequal-variance", {"d_prime": 3.5, "sd_ratio": 1.6}),
    "rare ratings": (
        "unequal-variance",
        {"d_prime": 1.5, "sd_ratio": 1.3, "criterion_1": -2.2, "criterion_4": 0.68},
    ),
}


@part
def rating_coverage(*words: str):
    """The three models of ratings, and the area under the ROC."""
    for (name, (variant, own)), n in product(chosen(CASES, words), (60, 200)):
        at = CRITERIA | own
        trials = ratings(np.random.default_rng(n), size(4000, 10), n, at)
        fit = cs.fit(cs.RatingSDT(variant), trials, by="cell")
        familiar = ndtr(at["d_prime"] / np.hypot(1, at.get("sd_ratio", 1)))
        area = familiar + at.get("recollection", 0) * (1 - familiar)
        yield {
            "true": name,
            "trials of each kind": n,
            "parameters": span(list(covered(fit.table, at).values())),
            **covered(fit.areas, {"auc": area, "d_a": np.sqrt(2) * ndtri(area)}),
        }


@part
def rating_population():
    """An effect of 0.4 on d′ in 30 people, and on nothing else."""
    rng, tables, people = np.random.default_rng(0), [], 30
    formula = dict.fromkeys(CRITERIA, "~ 1") | {"d_prime": "~ deep", "sd_ratio": "~ deep"}
    for _ in range(size(200, 1)):
        gaps = np.diff([*CRITERIA.values()])[:, None] * rng.gamma(6, 1 / 6, (4, people))
        criteria = np.vstack([np.zeros(people), gaps]).cumsum(0) + rng.normal(-0.5, 0.3, people)
        d_prime = rng.normal(1.3, 0.4, people)
        at = dict(zip(CRITERIA, criteria, strict=True))
        at["sd_ratio"] = rng.lognormal(np.log(1.25), 0.12, people)
        deep = d_prime + rng.normal(0.4, 0.15, people)
        trials = pd.concat(
            ratings(rng, people, 60, at | {"d_prime": own}).assign(deep=level)
            for level, own in enumerate([d_prime, deep])
        )
        tables.append(cs.fit(cs.RatingSDT(), trials, formula=formula, participant="cell").effects)
    table = pd.concat(tables, ignore_index=True)
    table["parameter"] += np.where(table.term == "Intercept", "", ": deep")
    truth = CRITERIA | {"d_prime": 1.3, "d_prime: deep": 0.4}
    truth |= {"sd_ratio": np.log(1.25), "sd_ratio: deep": 0}
    found = {
        "true": truth,
        "mean": table.groupby("parameter").estimate.mean(),
        "covered": covered(table, truth),
    }
    yield pd.DataFrame(found).rename_axis("effect")
