"""The experiments that several parts measure, most of them on published stimuli."""

from functools import cache, partial

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.options import EXAMPLES, public
from benchmarks.plain.choice import Case, context, gambles, power_utility, prospect, two_outcomes

#: The median person of Glöckner and Pachur (2012), and the KL paper's null for them.
MEDIAN = {"alpha": 0.71, "gamma": 0.72, "loss_aversion": 1.35, "sensitivity": 0.08}
NULL = {"alpha": 0.75, "gamma": 1, "loss_aversion": 1, "sensitivity": 0.06}
NOISY = {"alpha": 0.5, "gamma": 0.7, "loss_aversion": 2, "sensitivity": 0.05}
SIDES = {"gamma": "less", "loss_aversion": "greater"}

#: The plain GCM for Nosofsky's (1989) stimuli.
nosofsky_context = partial(context, features=("angle", "size"), first=1)


@cache
def example(name):
    return pd.read_csv(EXAMPLES / name)


def published_gambles():
    return pd.read_csv(public("glockner_pachur2012/gambles.csv"))


def nosofsky_counts():
    table = pd.read_csv(public("nosofsky1989/counts.csv"))
    return table.rename(columns={"true_cat": "category", "N": "trials", "obs_cat": "response"})


def real_rts():
    """By study, real trials in large cells: heavy tails in the first, and light in the second."""
    words = pd.read_csv(public("speed_acc/trials.csv")).query("~censor")
    values = pd.read_csv(public("cavanagh2011/trials.csv"))
    studies = {
        "Wagenmakers": words.assign(
            correct=1.0 * (words.response == words.stim_cat),
            cell=words.groupby(["id", "condition"]).ngroup(),
        ),
        "Cavanagh": values.assign(correct=values.response, cell=values.subj_idx),
    }
    return {name: trials[["cell", "rt", "correct"]] for name, trials in studies.items()}


def medical_decisions():
    """The trials of Trueblood et al. (2018), and a function that fits fddm's model."""
    trials = pd.read_csv(public("med_dec/trials.csv")).query("rt >= 0")
    trials = trials[["subject", "classification", "rt"]].assign(
        response=1 * (trials.response == "blast")
    )
    model = cs.Diffusion(free=["drift", "boundary", "ndt", "start", "drift_sd"])
    return trials, partial(
        cs.fit, model, trials, formula={"drift": "~ 0 + classification"}, screen=False
    )


def categories(column, trials, w=0.5, c=1):
    """Kruschke's (1993) stimuli, with the categories of one of his conditions."""
    shapes = pd.read_csv(public("kruschke1993/stimuli.csv"))
    design = shapes[["position", "height"]].assign(category=shapes[column], trials=trials)
    return Case(cs.GCM(features=["position", "height"]), design, {"w": w, "c": c}, context)


def choices(at=MEDIAN, trials=1):
    """CPT on the first 138 pairs of Glöckner and Pachur."""
    bounds = dict(zip(at, [(0.05, 2), (0.28, 2), (0.1, 10), (1e-3, 5)], strict=True))
    pairs = two_outcomes(published_gambles().query("set == 1")).assign(trials=trials)
    return Case(cs.CPT(bounds=bounds), pairs, at, prospect)


def utilities(alpha, sensitivity):
    model = cs.PowerUtility(bounds={"alpha": (0.05, 2), "sensitivity": (1e-3, 5)})
    lotteries = gambles(np.random.default_rng(0), 100, 0, 20)
    return Case(model, lotteries, {"alpha": alpha, "sensitivity": sensitivity}, power_utility)


def table_cases():
    return {
        "GCM, diagonal, 8 trials": categories("cond4", 8),
        "GCM, diagonal, 40 trials": categories("cond4", 40),
        "GCM, diagonal, 3 trials, c = 2": categories("cond4", 3, 0.7, 2),
        "GCM, one feature, 8 trials": categories("cond1_derived", 8),
        "GCM, one feature, 40 trials": categories("cond2_derived", 40),
        "GCM, near guessing": categories("cond3_derived", 8, c=0.2),
        "power utility, α = 1, ε = 0.2": utilities(1, 0.2),
        "power utility, α = 0.3, ε = 0.2": utilities(0.3, 0.2),
        "power utility, α = 1, ε = 1": utilities(1, 1),
        "power utility, α = 0.3, ε = 1": utilities(0.3, 1),
        "CPT, 138 pairs": choices(),
        "CPT, 138 pairs, null": choices(NULL),
        "CPT, 138 pairs, 5 times": choices(trials=5),
        "CPT, 138 pairs, noisy": choices(NOISY),
    }


def wald():
    """A user's own EZ model: the shifted Wald."""
    return cs.EZModel(
        lambda drift, ndt: {"mean_rt": ndt + 1 / drift, "var_rt": drift**-3},
        lambda mean_rt, var_rt: {"drift": 1 / np.cbrt(var_rt), "ndt": mean_rt - np.cbrt(var_rt)},
        lambda rng, size, drift, ndt: {"rt": ndt + rng.wald(1 / drift, 1, size)},
        bounds={"drift": (0.5, 10), "ndt": (0, 1)},
        summaries={"mean_rt": ("mean", "rt"), "var_rt": ("variance", "rt")},
    )
