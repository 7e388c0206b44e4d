"""Psychometric functions."""

import numpy as np
import pandas as pd
from scipy.special import expit

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered, holds
from benchmarks.harness.options import chosen, size
from benchmarks.plain.perception import COUNTS, Observer


def studies():
    """By name: the observer, the levels, the trials in a block and the model's options."""
    nine, reference = np.linspace(1, 11, 9), np.array(COUNTS["intensity"])
    six, plain, yes_no = np.linspace(2, 9.5, 6), Observer(), Observer(guess=0.03)
    return {
        "9 levels x 40": (plain, nine, 40, {}),
        "9 levels x 40, not allowed for": (plain, nine, 40, {"overdispersion": False}),
        "9 levels x 15": (plain, nine, 15, {}),
        "6 levels x 50": (plain, six, 50, {}),
        "13 levels x 90": (plain, reference, 90, {}),
        "lapse 0, 9 x 40": (Observer(lapse=0), nine, 40, {}),
        "lapse 0, 13 x 90": (Observer(4.645, 4.68, 0), reference, 90, {}),
        "lapse .01, 9 x 40": (Observer(lapse=0.01), nine, 40, {}),
        "lapse .1": (Observer(lapse=0.1), nine, 40, {}),
        "no easy level": (Observer(8, 6), nine, 40, {}),
        "near guessing": (Observer(12, 14), nine, 40, {}),
        "four alternatives": (Observer(guess=0.25), nine, 40, {"guess": 0.25}),
        "yes/no, free": (Observer(6, guess=0.1), nine, 40, {"guess": "free"}),
        "yes/no, equal": (yes_no, nine, 40, {"guess": "lapse"}),
        "logistic, dB": (Observer(-25, sigmoid="logistic"), nine - 30, 40, {}),
        "gumbel, x 1000": (Observer(5e3, 4e3, sigmoid="gumbel"), nine * 1e3, 40, {}),
        "reversed gumbel": (Observer(sigmoid="reversed-gumbel"), nine, 40, {}),
        "weibull": (Observer(0.004, 1.5, sigmoid="weibull"), np.geomspace(1e-3, 0.02, 9), 40, {}),
        "eta .1, 9 x 40": (Observer(eta=0.1), nine, 40, {}),
        "eta .2, 9 x 40": (Observer(eta=0.2), nine, 40, {}),
        "eta .2, 13 x 90": (Observer(eta=0.2), reference, 90, {}),
        "eta .2, lapse 0, 13 x 90": (Observer(4.645, 4.68, 0, eta=0.2), reference, 90, {}),
        "eta 0, 9 x 3 blocks x 25": (plain, np.tile(nine, 3), 25, {}),
        "eta .2, 9 x 3 blocks x 25": (Observer(eta=0.2), np.tile(nine, 3), 25, {}),
        "eta .3, 9 x 3 blocks x 25": (Observer(eta=0.3), np.tile(nine, 3), 25, {}),
        "eta .2, 13 x 90, not allowed for": (
            Observer(eta=0.2),
            reference,
            90,
            {"overdispersion": False},
        ),
    }


@part
def psychometric_coverage(*words: str):
    """Steady and unsteady observers, with each sigmoid."""
    for name, (observer, levels, n, options) in chosen(studies(), words):
        trials = observer.trials(levels, n, size(2000, 10), np.random.default_rng(0))
        fit = cs.fit(cs.Psychometric(sigmoid=observer.sigmoid, **options), trials, by="person")
        rows, others = fit.table[fit.table.parameter == "threshold"], None
        if name in ("9 levels x 40", "lapse 0, 9 x 40", "eta .2, 9 x 3 blocks x 25"):
            truth = {level: observer.reaching(level) for level in (0.6, 0.75, 0.9)}
            others = covered(fit.thresholds(list(truth)), truth, "performance")
        yield {
            "study": name,
            "covered": covered(fit.table, observer._asdict()),
            "noted as overdispersed": 100 * rows.notes.str.contains("overdispersion").mean(),
            "threshold's interval": (rows.upper - rows.lower).median(),
            "covered at a performance of": others,
        }


@part
def psychometric_population():
    """Effects in 16 people, with 9 levels × 40 trials in two conditions."""
    levels, rng = np.linspace(1, 11, 9), np.random.default_rng(0)
    truth = np.array([5, 0.5, np.log(4), 0, -3.5, 0])

    def person(eta):
        threshold, width, lapse = rng.normal(truth[::2], [1, 0.25, 0.6])
        for condition, shift in (("a", 0), ("b", rng.normal(0.5, 0.3))):
            observer = Observer(threshold + shift, np.exp(width), expit(lapse), eta=eta)
            yield pd.DataFrame(observer.trials(levels, 40, 1, rng)).assign(condition=condition)

    for eta in (0, 0.2):
        held = []
        for _ in range(size(200, 1)):
            trials = pd.concat(own.assign(person=at) for at in range(16) for own in person(eta))
            effects = cs.fit(
                cs.Psychometric(), trials, formula="~ condition", participant="person"
            ).effects
            held.append(holds(effects, truth))
        yield effects[["parameter", "term"]].assign(eta=eta, covered=100 * np.mean(held, 0))


def fitted(shown, responses):
    """From (people, trials). All get every level with no response, to be fitted in one batch."""
    shown = np.hstack([shown, np.tile(np.unique(shown), (len(shown), 1))])
    responses = np.hstack([responses, np.nan * shown[:, responses.shape[1] :]])
    person = np.arange(len(shown)).repeat(shown.shape[1])
    data = {"person": person, "intensity": shown.ravel(), "response": responses.ravel()}
    return cs.fit(cs.Psychometric(), data, by="person").table


@part
def staircase_coverage():
    """Fits after a three-down, one-up staircase."""
    observer, rng, people = Observer(), np.random.default_rng(0), size(1000, 4)
    (shown, responses), level, run = np.zeros((2, people, 200)), np.full(people, 10.0), 0
    for trial in range(200):
        right = rng.random(people) < observer.chance(level)
        shown[:, trial], responses[:, trial], run = level, right, (run + 1) * right
        # A step is an eighth of the width.
        level, run = level + 0.5 * ~right - 0.5 * (run == 3), run % 3
    for n in (100, 200):
        yield {"trials": n} | covered(fitted(shown[:, :n], responses[:, :n]), observer._asdict())
