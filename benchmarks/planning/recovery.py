"""Model recovery, beside fits of the same trials and of trials that were simulated apart."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import holds
from benchmarks.harness.options import size, some
from benchmarks.plain.choice import WEIGHTS, arrays, patience
from benchmarks.plain.experiments import example
from benchmarks.plain.learning import float_loglik, simulate
from cogsure.api.rivals import read_rivals


class Family(NamedTuple):
    design: pd.DataFrame
    #: By name: cogsure's model, and the log odds or a learner's log-likelihood written apart.
    models: dict[str, tuple[object, Callable]]
    spans: dict[str, tuple[float, float]]

    @property
    def rivals(self):
        return {name: model for name, (model, _) in self.models.items()}

    def people(self, rng, count):
        return {
            name: pd.DataFrame({k: rng.uniform(*self.spans[k], count) for k in model.free})
            for name, model in self.rivals.items()
        }

    def own_trials(self, people):
        """By true model, the very trials that `recover` simulates with its default seed."""
        random, found = np.random.default_rng(0), {}
        for name, experiment in read_rivals(self.rivals, self.design).experiments.items():
            runs = experiment.each_run(lambda columns, *_: columns, arrays(people[name]), random, 1)
            found[name] = {key: np.vstack([one[key] for one in runs]) for key in runs[0]}
            found[name]["response"] = found[name]["response"].astype(int)
        return found

    def fitted(self, columns):
        table = pd.concat([self.design] * len(columns["response"]), ignore_index=True)
        table = table.assign(**{key: own.ravel() for key, own in columns.items()})
        table["subject"], table["trial"] = np.divmod(table.index, len(self.design))
        return {name: cs.fit(model, table, by="subject") for name, model in self.rivals.items()}


def prospects(weighting):
    """With the gambles sorted and stacked beforehand, which speeds up SciPy's loop."""
    pairs = example("gambles.csv")
    x = pairs[["a_x1", "a_x2", "b_x1", "b_x2"]].to_numpy(float).reshape(-1, 2)
    p = pairs[["a_p1", "a_p2", "b_p1", "b_p2"]].to_numpy(float).reshape(-1, 2)
    order = np.argsort(-abs(x), 1)
    x, p = np.take_along_axis(x, order, 1), np.take_along_axis(p, order, 1)
    amount, loss, alike = abs(x), x < 0, x[:, 0] * x[:, 1] >= 0

    def log_odds(alpha, loss_aversion, sensitivity, gamma=1, delta=1):
        w = WEIGHTS[weighting](p, gamma, delta)
        v = amount**alpha * np.where(loss, -loss_aversion, 1)
        value = w[:, 0] * v[:, 0] + np.where(alike, 1 - w[:, 0], w[:, 1]) * v[:, 1]
        return sensitivity * (value[::2] - value[1::2])

    return cs.CPT(weighting=weighting), log_odds


def families(rng):
    offers = pd.DataFrame(
        {"small": rng.integers(10, 90, 120), "large": 100, "delay": rng.integers(1, 200, 120)}
    )
    curves = {
        "hyperbolic": "hyperbolic",
        "exponential": "exponential",
        "quasi-hyperbolic": "exponential",
    }
    learners = {
        "plain": ["learning_rate", "sensitivity"],
        "two rates": ["gain_rate", "loss_rate", "sensitivity"],
        "sticky": ["learning_rate", "sensitivity", "stickiness"],
    }
    return {
        "discounting": Family(
            offers,
            {
                name: (
                    cs.Discounting(curve=name),
                    partial(patience, arrays(offers.astype(float)), curve=curve),
                )
                for name, curve in curves.items()
            },
            {"k": (0.003, 0.03), "beta": (0.5, 0.95), "sensitivity": (0.05, 0.3)},
        ),
        "cpt": Family(
            example("gambles.csv"),
            {name: prospects(name) for name in ("none", "tversky-kahneman", "prelec2")},
            {"alpha": (0.6, 1), "gamma": (0.5, 0.9), "delta": (0.6, 1.4), "loss_aversion": (1, 2.5)}
            | {"sensitivity": (0.2, 0.6)},
        ),
        "learning": Family(
            cs.bandit(200, [0.8, 0.2], reverse_every=40),
            {name: (cs.DeltaRule(free=free), float_loglik) for name, free in learners.items()},
            dict.fromkeys(("learning_rate", "gain_rate", "loss_rate"), (0.1, 0.7))
            | {"sensitivity": (2, 8), "stickiness": (0.3, 1.2)},
        ),
    }


def apart(rng, family, function, people):
    if function is not float_loglik:
        return {
            "response": rng.binomial(1, expit([function(**at) for at in people.to_dict("records")]))
        }
    trials = simulate(
        rng, family.design[["chance_1", "chance_2"]].to_numpy(), arrays(people), len(people)
    )
    wide = trials.pivot(index="person", columns="trial")
    return {"response": wide.response.to_numpy(int) - 1, "reward": wide.reward.to_numpy()}


@part
def recovery_agreement():
    """`recover` beside `fit` and `compare`, for nine models."""
    rng, count = np.random.default_rng(0), size(500, 100)
    for family in some(families(rng).values()):
        people = family.people(rng, count)
        result = cs.recover(family.rivals, family.design, at=people)
        for name, columns in some(family.own_trials(people).items()):
            fits = family.fitted(columns)
            full, ours = cs.compare(fits, folds=0).people, result.people[result.people.true == name]
            own = result.recoveries[name].people
            others = family.fitted(apart(rng, family, family.models[name][1], people[name]))
            shares = cs.compare(others, folds=0).table.best.to_numpy() / count
            gaps = (result.confusion.loc[name] - shares) / (result.confusion_se.loc[name] * 2**0.5)
            yield {
                "true": name,
                "% worse than fit's by .01": 100
                * np.mean(ours.loglik.to_numpy() < full.loglik.to_numpy() - 0.01),
                "people given another model": (
                    (ours.chosen.to_numpy() == 0) & full.best.to_numpy()
                ).sum(),
                "% agreeing on coverage": 100
                * np.mean(holds(fits[name].table, own.true) == own.covered),
                "largest z against trials simulated apart": gaps.abs().max(),
            }
