"""Experiments to measure on, each with a plain implementation that shares no code with cogsure."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

import cogsure as cs


class Case(NamedTuple):
    model: Any
    design: pd.DataFrame
    at: dict
    #: P(response = 1) from the design's columns and the parameters.
    plain: Callable

    @property
    def columns(self):
        return {name: column.to_numpy() for name, column in self.design.items()}

    @property
    def bounds(self):
        return [(quantity.lower, quantity.upper) for quantity in self.model.parameters]

    def simulate(self, size, rng):
        return rng.binomial(
            self.design.trials, self.plain(self.columns, **self.at), (size, len(self.design))
        )

    def cost(self, y):
        columns, n = self.columns, self.design.trials.to_numpy()

        def negative_loglik(theta):
            p = np.clip(self.plain(columns, *theta), 1e-15, 1 - 1e-15)
            return -(y * np.log(p) + (n - y) * np.log1p(-p)).sum(-1)

        return negative_loglik

    def scipy_fit(self, y, starts):
        fits = [
            minimize(self.cost(y), start, method="L-BFGS-B", bounds=self.bounds) for start in starts
        ]
        return min(fits, key=lambda fit: fit.fun)


def prospect(design, alpha, gamma, loss_aversion, sensitivity):
    def weight(p):
        return p**gamma / (p**gamma + (1 - p) ** gamma) ** (1 / gamma)

    def value(side):
        # Outcome 1 is the more extreme, as `two_outcomes` arranges.
        x, z, p = design[f"{side}_x1"], design[f"{side}_x2"], design[f"{side}_p1"]
        first, second = (abs(v) ** alpha * np.where(v < 0, -loss_aversion, 1) for v in (x, z))
        return weight(p) * first + np.where(x * z < 0, weight(1 - p), 1 - weight(p)) * second

    return expit(sensitivity * (value("a") - value("b")))


def power_utility(design, alpha, sensitivity):
    return prospect(design, alpha, 1, 1, sensitivity)


def context(design, w, c):
    first, second = (abs(design[name][:, None] - design[name]) for name in ("position", "height"))
    w, c = np.asarray(w)[..., None], np.asarray(c)[..., None]
    similarity = np.exp(-c * (w * first + (1 - w) * second))
    return similarity[..., design["category"] == "A"].sum(-1) / similarity.sum(-1)


def two_outcomes(pairs):
    pairs = pairs.filter(regex="^[ab]_").astype(float).reset_index(drop=True)
    for side in "ab":
        names = [f"{side}_{name}" for name in ("x1", "p1", "x2", "p2")]
        swap = pairs[names[0]].abs() < pairs[names[2]].abs()
        pairs.loc[swap, names] = pairs.loc[swap, names[2:] + names[:2]].to_numpy()
    return pairs.assign(trials=1)


def gains(count, largest, rng):
    pairs = {}
    for side in "ab":
        p = rng.integers(5, 96, count) / 100
        x, z = rng.integers(0, largest + 1, (2, count))
        pairs |= {f"{side}_x1": x, f"{side}_p1": p, f"{side}_x2": z, f"{side}_p2": 1 - p}
    return two_outcomes(pd.DataFrame(pairs))


def cases(data):
    """`data` is the folder with glockner_pachur2012 and kruschke1993."""
    pairs = two_outcomes(
        pd.read_csv(data / "glockner_pachur2012" / "gambles.csv").query("set == 1")
    )
    shapes = pd.read_csv(data / "kruschke1993" / "stimuli.csv")
    gcm = cs.GCM(features=["position", "height"])
    cpt = cs.CPT(
        bounds={
            "alpha": (0.05, 2),
            "gamma": (0.28, 2),
            "loss_aversion": (0.1, 10),
            "sensitivity": (1e-3, 5),
        }
    )
    utility = cs.PowerUtility(bounds={"alpha": (0.05, 2), "sensitivity": (1e-3, 5)})
    lotteries = gains(100, 20, np.random.default_rng(0))

    def categories(column, trials, w=0.5, c=1):
        design = shapes[["position", "height"]].assign(category=shapes[column], trials=trials)
        return Case(gcm, design, {"w": w, "c": c}, context)

    def choices(at, trials=1, count=138):
        return Case(
            cpt, pairs[:count].assign(trials=trials), dict(zip(cpt.free, at, strict=True)), prospect
        )

    def utilities(alpha, sensitivity):
        return Case(utility, lotteries, {"alpha": alpha, "sensitivity": sensitivity}, power_utility)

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
        "CPT, 138 pairs": choices((0.71, 0.72, 1.35, 0.08)),
        "CPT, 138 pairs, null": choices((0.75, 1, 1, 0.06)),
        "CPT, 138 pairs, 5 times": choices((0.71, 0.72, 1.35, 0.08), 5),
        "CPT, 138 pairs, noisy": choices((0.5, 0.7, 2, 0.05)),
    }
