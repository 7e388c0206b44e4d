"""False rejections and power of effects that allow for items."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import cogsure as cs
from benchmarks.ez.learned import learn
from benchmarks.harness.command import part
from benchmarks.harness.options import (
    named,
    one_of,
    size,
)
from benchmarks.plain import choice

DESIGNS = ("nested", "crossed", "counterbalanced", "between")


class Study:
    """Who saw which item in which condition. Each person has `items` trials a condition."""

    def __init__(self, rng, design, people, items, spread, effect):
        self.rng, self.spread, self.effect = rng, spread, effect
        size = items if design == "between" else 2 * items
        self.person, slot = np.indices((people, size)).reshape(2, -1)
        self.item = slot % items if design == "crossed" else slot
        self.second = {
            "between": self.person % 2,
            "counterbalanced": (slot // items + self.person) % 2,
        }.get(design, slot // items)
        self.labels = pd.DataFrame(
            {
                "subject": self.person,
                "word": self.item,
                "condition": np.where(self.second, "b", "a"),
            }
        )

    def draw(self, people, items=0.0, effect=0.0):
        """A value a trial, from the SDs of people's and items' levels. Each also has a level in
        each condition, with 0.4 and 0.7 times that SD. `effect` scales the true effect."""
        total = self.effect * effect * self.second
        for index, sd, share in ((self.person, people, 0.4), (self.item, self.spread * items, 0.7)):
            own = sd * self.rng.standard_normal((3, index.max() + 1)).clip(-3, 3)
            total = total + own[2, index] + share * own[self.second, index]
        return total


def diffusion(study, deadline=None):
    at = {
        "drift": 1.5 + study.draw(0.35, 0.5, 0.25),
        "boundary": 1.3 * np.exp(study.draw(0.12)),
        "ndt": 0.35 * np.exp(study.draw(0.1, 0.06)),
    }
    return cs.simulate(cs.DDM(), 1, study.labels.assign(**at), deadline=deadline, rng=study.rng)


def circular(study):
    at = {"drift": 2 * np.exp(study.draw(0.2, 0.25, 0.1)), "angle": study.draw(0.05, 0.2)}
    at |= {"boundary": 1.5 * np.exp(study.draw(0.1)), "ndt": 0.3}
    return cs.simulate(cs.CDM(), 1, study.labels.assign(**at), rng=study.rng)


def recognition(study):
    old = study.item % 2
    strength = (old - 0.5) * (1.5 + study.draw(0.35, effect=0.3)) + study.draw(0.2, 0.4)
    return study.labels.assign(
        signal=old, response=1 * (strength > study.rng.normal(size=len(old)))
    )


def waits(study):
    shape, scale = 3 * np.exp(study.draw(0.1, effect=0.1)), 0.8 * np.exp(study.draw(0.1, 0.15))
    return study.labels.assign(wait=study.rng.gamma(shape, scale))


def learned():
    model = cs.SimulatorModel(
        lambda rng, n, shape, scale: {"wait": rng.gamma(shape, scale, n)},
        lambda data: [data["wait"].mean(), np.log(data["wait"]).mean()],
        bounds={"shape": (1, 8), "scale": (0.2, 3)},
    )
    return learn(model, (30, 70), rng=0)


def chose(study, odds):
    """Responses, once each item has added its own pull to the log odds."""
    odds = odds + study.draw(0, 0.6)
    return 1 * (study.rng.random(len(odds)) < expit(odds))


def delays(study):
    count = study.item.max() + 1
    small, delay = (study.rng.integers(*ends, count)[study.item] for ends in ((10, 90), (1, 200)))
    offers = {"small": small, "large": 100, "delay": delay}
    k, sensitivity = 0.02 * np.exp(study.draw(0.5, effect=0.25)), 0.08 * np.exp(study.draw(0.25))
    return study.labels.assign(
        **offers, response=chose(study, choice.patience(offers, k, sensitivity))
    )


def gambles(study):
    pairs = choice.gambles(study.rng, study.item.max() + 1, -40, 40)
    shown = choice.arrays(pairs.drop(columns="trials").take(study.item))
    at = np.exp([study.draw(0.1, effect=0.08), *(study.draw(sd) for sd in (0.12, 0.2, 0.2))])
    chance = choice.prospect(shown, *(at * [[0.75], [0.7], [1.6], [0.35]])).clip(1e-12, 1 - 1e-12)
    return study.labels.assign(**shown, response=chose(study, logit(chance)))


def bandit(study):
    """Each condition is a run of its own. An item is a picture that draws choices to one side."""
    cell = pd.factorize(2 * study.person + study.second)[0]
    runs = np.argsort(cell, kind="stable").reshape(cell.max() + 1, -1)
    rate, sensitivity = expit(study.draw(0.4, effect=0.5) - 0.6), 3 * np.exp(study.draw(0.2, 0.5))
    values, found, run = np.zeros((len(runs), 2)), np.empty((3, len(cell))), np.arange(len(runs))
    for trial, now in enumerate(study.rng.permuted(runs, axis=1).T):
        odds = sensitivity[now] * (values[:, 1] - values[:, 0])
        picked = 1 * (study.rng.random(len(now)) < expit(odds))
        reward = study.rng.random(len(now)) < np.where(picked == trial // 14 % 2, 0.8, 0.2)
        values[run, picked] += rate[now] * (reward - values[run, picked])
        found[:, now] = trial + 0 * now, picked, reward
    return study.labels.assign(trial=found[0], response=found[1], reward=found[2])


MODELS = {
    "ddm": (cs.DDM, diffusion),
    "ddm-deadline": (cs.DDM, lambda study: diffusion(study, 1.2)),
    "ddm-robust": (lambda: cs.DDM(robust=True), diffusion),
    "cdm": (cs.CDM, circular),
    "sdt": (cs.SDT, recognition),
    "learned": (learned, waits),
    "discounting": (cs.Discounting, delays),
    "cpt": (cs.CPT, gambles),
    "diffusion": (
        lambda: cs.Diffusion(free=["drift", "boundary", "ndt", "ndt_range"]),
        diffusion,
    ),
    "delta-rule": (cs.DeltaRule, bandit),
}


def without_items(population):
    """What a fit with no `item` gives, for half the time that a second fit would take."""
    if hasattr(population, "widened"):
        return replace(population, widened={})
    return replace(population, model=replace(population.model, itemised=None))


def rejected(model, trials):
    """By parameter: with people alone, and with items too."""
    # The draws are for the cells' own intervals, which play no part here.
    options = {"formula": "~ condition", "participant": "subject", "n_resamples": 20}
    population = cs.fit(model, trials, item="word", **options)._constraints
    both = without_items(population).effects, population.effects
    return [own.p[own.term != "Intercept"] < 0.05 for own in both]


@part
def items(
    *models: one_of(MODELS),
    designs: tuple[one_of(DESIGNS), ...] = DESIGNS,
    spread: float = 1,
    effect: float = 0,
    studies: int = 1000,
):
    """Effects with and without naming the items, of which a condition has 40.

    Parameters
    ----------
    spread
        Scales the items' effects; 0 for none.
    effect
        Scales the true effect on the first parameter.
    """
    rng = np.random.default_rng(2027)
    for name, (make, simulate) in named(MODELS, models):
        model = make()
        for design in size(designs, designs[:1]):
            draws = (Study(rng, design, 30, 40, spread, effect) for _ in range(size(studies, 1)))
            alone, both = 100 * np.mean([rejected(model, simulate(study)) for study in draws], 0)
            yield {
                "model": name,
                "design": design,
                "rejected, people alone": alone,
                "with items": both,
            }
