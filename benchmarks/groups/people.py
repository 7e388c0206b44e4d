"""Populations of people, and studies of their simulated trials."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import cogsure as cs
from benchmarks.plain.experiments import example

# By parameter: the mean, its SD between people, and the SD of each person's condition effect.
DDM = {"drift": (1.5, 0.45, 0.25), "boundary": (1.3, 0.22, 0.1), "ndt": (0.3, 0.05, 0.02)}
ACCURATE = DDM | {"drift": (2.2, 0.45, 0.25), "boundary": (1.5, 0.22, 0.1)}
FLAWLESS = DDM | {"drift": (2.6, 0.45, 0.25), "boundary": (1.6, 0.22, 0.1)}
SDT = {"d_prime": (1.5, 0.5, 0.25), "criterion": (0.1, 0.25, 0.1)}
KEEN = SDT | {"d_prime": (3, 0.5, 0.25)}
# The first parameter has these effects of condition and group, in SDs. All other effects are null.
EFFECTS = {
    "Intercept": 0,
    "condition[T.b]": 0.6,
    "group[T.y]": -0.5,
    "condition[T.b]:group[T.y]": 0,
}


BACK = {"identity": np.asarray, "log": np.exp, "logit": expit}
#: Of each independent source of people's differences, which is a gamma variable.
SKEW = 0.8


def cells(rng, population, people, balanced, skewed=False):
    """Each cell's labels and true values, and the true effects."""
    person, second = np.arange(people).repeat(2), np.tile([0, 1], people)
    other = person < people * (0.5 if balanced else 0.4)
    at = {
        "person": person,
        "condition": np.where(second, "b", "a"),
        "group": np.where(other, "y", "x"),
    }
    truth = {}
    for index, (name, (mean, sd, slope_sd)) in enumerate(population.items()):
        effects = np.multiply(list(EFFECTS.values()), sd * (index == 0)) + np.array([mean, 0, 0, 0])
        truth |= {(name, term): effect for term, effect in zip(EFFECTS, effects, strict=True)}
        shape = (2, people)
        # A gamma with skewness 1.4 and excess kurtosis 3.
        scores = (
            (rng.gamma(2, size=shape) - 2) / 2**0.5
            if skewed
            else rng.standard_normal(shape).clip(-3, 3)
        )
        own, slope = scores[:, person]
        at[name] = (
            effects @ [person * 0 + 1, second, other, second * other]
            + sd * own
            + slope_sd * slope * second
        )
    return at, truth


def thinned(rng, trials, length):
    """Cells of this length keep half to all of their trials, and a tenth are missing."""
    count = len(trials) // length
    share = rng.uniform(0.5, 1, count) * (rng.random(count) > 0.1)
    return trials[rng.random(len(trials)) < share.repeat(length)]


class Population(NamedTuple):
    """Correlated, skewed people, for a likelihood model."""

    model: Any
    design: Any
    #: By parameter: its scale, and there its mean and SD.
    people: dict
    #: The correlation of the first parameter with each of the others.
    correlations: tuple

    @property
    def covariance(self):
        loading = np.array([1, *self.correlations])
        sd = np.array([own[2] for own in self.people.values()])
        return (np.outer(loading, loading) + np.diag(1 - loading**2)) * np.outer(sd, sd)

    def draw(self, rng, size, skew=SKEW):
        """(size, parameters) deviations from the means."""
        shape, sources = 4 / (skew or 1) ** 2, (size, len(self.people))
        standard = (rng.gamma(shape, size=sources) - shape) / shape**0.5
        return (standard if skew else rng.normal(size=sources)) @ np.linalg.cholesky(
            self.covariance
        ).T

    def simulate(self, rng, labels, deviations):
        at = {
            name: BACK[scale](mean + own)
            for (name, (scale, mean, _)), own in zip(self.people.items(), deviations.T, strict=True)
        }
        bounds = {q.name: (q.lower, q.upper) for q in self.model.parameters}
        at = {name: values.clip(*bounds[name]) for name, values in at.items()}
        if "ndt_range" in at:
            at["ndt_range"] = at["ndt_range"].clip(max=1.9 * at["ndt"])
        return cs.simulate(self.model, self.design, labels | at, rng=rng)


def offers(count):
    rng = np.random.default_rng(0)
    large, delay = rng.integers(25, 86, count), rng.integers(7, 181, count)
    rate = rng.permutation(np.geomspace(3e-4, 0.3, count))
    return pd.DataFrame(
        {"small": np.round(large / (1 + rate * delay)), "large": large, "delay": delay}
    )


def reversing(trials):
    better = np.arange(trials) // 25 % 2
    return pd.DataFrame({"chance_0": 0.8 - 0.6 * better, "chance_1": 0.2 + 0.6 * better})


@cache
def populations():

    tree = cs.MPT(
        """
        target right D*d
        target right D*(1-d)*g
        target wrong D*(1-d)*(1-g)
        target right (1-D)*b*g
        target wrong (1-D)*b*(1-g)
        target missed (1-D)*(1-b)
        other other_right D*d
        other other_right D*(1-d)*(1-g)
        other other_wrong D*(1-d)*g
        other other_right (1-D)*b*(1-g)
        other other_wrong (1-D)*b*g
        other other_missed (1-D)*(1-b)
        new as_target (1-D)*b*g
        new as_other (1-D)*b*(1-g)
        new rejected (1-D)*(1-b)
        new rejected D
        """
    )
    return {
        "cpt": Population(
            cs.CPT(),
            example("gambles.csv"),
            {
                "alpha": ("log", np.log(0.75), 0.18),
                "gamma": ("log", np.log(0.7), 0.25),
                "loss_aversion": ("log", np.log(1.5), 0.35),
                "sensitivity": ("log", np.log(0.3), 0.6),
            },
            (0.2, 0, -0.6),
        ),
        "discounting": Population(
            cs.Discounting(),
            offers(30),
            {"k": ("log", np.log(0.01), 1.2), "sensitivity": ("log", np.log(0.4), 0.6)},
            (-0.4,),
        ),
        "tree": Population(
            tree,
            {"target": 20, "other": 20, "new": 40},
            {
                "D": ("logit", 0.5, 0.6),
                "d": ("logit", 0.4, 0.8),
                "g": ("logit", 0, 0.4),
                "b": ("logit", -0.4, 0.7),
            },
            (0.5, 0, -0.3),
        ),
        "diffusion": Population(
            cs.Diffusion(),
            100,
            {
                "drift": ("identity", 1.5, 0.5),
                "boundary": ("log", np.log(1.4), 0.2),
                "ndt": ("log", np.log(0.35), 0.15),
                "ndt_range": ("log", np.log(0.12), 0.3),
                "contaminants": ("logit", -4, 0.6),
                "fast_guesses": ("logit", -5, 0.6),
            },
            (0.3, -0.3, 0, 0, 0),
        ),
        "delta": Population(
            cs.DeltaRule(),
            reversing(100),
            {"learning_rate": ("logit", -0.7, 0.8), "sensitivity": ("log", np.log(4), 0.5)},
            (-0.3,),
        ),
    }
