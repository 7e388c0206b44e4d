"""Models with a table of predictions: choice, categories and trees."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered
from benchmarks.harness.options import chosen, public, size, some
from benchmarks.plain.choice import Case, any_prospect, later, two_outcomes
from benchmarks.plain.experiments import (
    nosofsky_context,
    nosofsky_counts,
    published_gambles,
    table_cases,
)

TREE = """
    weak   weak_hit     a + (1-a)*g
    weak   weak_miss    (1-a)*(1-g)
    middle middle_hit   b + (1-b)*g
    middle middle_miss  (1-b)*(1-g)
    strong strong_hit   c + (1-c)*g
    strong strong_miss  (1-c)*(1-g)
    new    false_alarm  g
    new    rejection    1-g
"""


def designs():
    studies = {name: case[:3] for name, case in table_cases().items()}
    _, pairs, at = studies["CPT, 138 pairs, noisy"]
    for sensitivity in (0.015, 0.05, 0.1):
        own = at | {"sensitivity": sensitivity}
        studies[f"CPT, default bounds, ε = {sensitivity}"] = (cs.CPT(), pairs, own)
    rng = np.random.default_rng(0)
    large, share, delay = rng.uniform((30, 0.2, 7), (85, 0.95, 186), (60, 3)).T
    offers = {"small": (share * large).round(), "large": large.round(), "delay": delay.round()}
    for sensitivity in (0.03, 0.06, 0.3):
        own = {"k": 0.015, "sensitivity": sensitivity}
        studies[f"discounting, ε = {sensitivity}"] = (cs.Discounting(), offers, own)
    clustering = cs.MPT.from_eqn(public("mpt_models/pair_clustering.eqn"))
    source = cs.MPT.from_eqn(public("mpt_models/2htsm.eqn"), ["D1=D2=D3", "d1=d2", "a=g"])
    for n in (20, 100, 400):
        studies[f"pair clustering, {n} a tree"] = (clustering, n, {"c": 0.45, "r": 0.5, "u": 0.25})
        studies[f"source memory, {n} a tree"] = (
            source,
            n,
            {"D1": 0.6, "d1": 0.4, "a": 0.55, "b": 0.3},
        )
    return studies


@part
def choice_coverage(*words: str):
    """CPT, power utility, discounting, the GCM and trees."""
    for name, study in chosen(designs(), words):
        table = cs.calibrate(*study, n_replicates=size(2000, 20)).table
        yield {"design": name, "covered": 100 * table.set_index("parameter").coverage}


def variant_cases():
    shapes = nosofsky_counts()[["condition", "angle", "size", "category"]].assign(trials=20)
    for condition, r, p, at in [
        ("diag", 2, 2, (0.8, 2.4, 0.55)),
        ("angle", 2, 2, (0.98, 3.2, 0.57)),
        ("diag", 2, 1, (0.7, 3, 0.55)),
        ("angle", 2, 1, (0.98, 3, 0.55)),
        ("diag", 1, 2, (0.6, 2, 0.55)),
    ]:
        distance, similarity = (
            ["city-block", "euclidean"][r - 1],
            ["exponential", "gaussian"][p - 1],
        )
        model = cs.GCM(["angle", "size"], distance=distance, similarity=similarity, bias=True)
        design, true = shapes[shapes.condition == condition], dict(zip(model.free, at, strict=True))
        name = f"GCM, {distance}, {similarity}, w = {at[0]}"
        yield name, Case(model, design, true, partial(nosofsky_context, r=r, p=p))

    pairs = two_outcomes(published_gambles())
    usual = {"alpha": 0.75, "gamma": 0.7, "delta": 0.8, "loss_aversion": 1.4, "sensitivity": 0.15}
    usual |= {f"{name}_gain": usual[name] for name in ("alpha", "gamma", "delta")}
    usual |= {"alpha_loss": 0.85, "gamma_loss": 0.8, "delta_loss": 1.1}
    for weighting, separate in [
        *((weighting, []) for weighting in ("none", "prelec", "prelec2", "log-odds")),
        ("tversky-kahneman", ["alpha", "gamma"]),
        ("prelec2", ["alpha", "gamma", "delta"]),
    ]:
        model = cs.CPT(weighting=weighting, separate=separate)
        true = {name: usual[name] for name in model.free}
        name = f"CPT, {weighting}{', separate' * bool(separate)}"
        yield name, Case(model, pairs, true, partial(any_prospect, weighting))

    rng = np.random.default_rng(0)
    offers = pd.DataFrame({"small": rng.integers(10, 100, 120), "large": 100, "trials": 1})
    offers["small_delay"] = [0, 14] * 60
    offers["delay"] = offers.small_delay + rng.choice([1, 7, 14, 30, 60, 90, 180], 120)
    for curve, more in [("exponential", {}), ("quasi-hyperbolic", {"beta": 0.8})]:
        true = {"k": 0.01, **more, "sensitivity": 0.1}
        yield (
            f"{curve} discounting",
            Case(cs.Discounting(curve=curve), offers, true, partial(later, curve="exponential")),
        )


@part
def variant_coverage(*words: str):
    """Other weightings, curves and distances of those models."""
    for name, case in chosen(dict(variant_cases()), words):
        trials = case.trials(size(2000, 10), np.random.default_rng(1))
        yield {
            "model": name,
            "covered": covered(cs.fit(case.model, trials, by="person").table, case.at),
        }


@part
def order_coverage():
    """A tree with order restrictions, and the level of its G²."""
    model, rng, cells = cs.MPT(TREE, ["a < b < c"]), np.random.default_rng(0), size(4000, 10)
    truths = (0.2, 0.5, 0.8), (0.4, 0.5, 0.6), (0.5, 0.5, 0.8), (0.5, 0.5, 0.5)
    for rates, n in some(product(truths, (40, 200))):
        counts = {"cell": np.arange(cells)}
        for at, detected in enumerate([*rates, 0]):
            knows, guesses = rng.random((2, cells, n))
            yes = ((knows < detected) | (guesses < 0.3)).sum(1)
            names = model.response.levels[2 * at : 2 * at + 2]
            counts |= dict(zip(names, (yes, n - yes), strict=True))
        fit = cs.fit(model, counts, by="cell")
        yield {
            "true": rates,
            "trials a tree": n,
            **covered(fit.table, dict(zip("abc", rates, strict=True), g=0.3)),
            "G² rejects": 100 * (fit.statistics.p < 0.05).mean(),
        }
