"""The delta rule."""

import numpy as np
from scipy.special import expit

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered, holds
from benchmarks.harness.options import chosen, size
from benchmarks.plain.learning import schedule, simulate

USUAL = {"learning_rate": 0.3, "sensitivity": 4}
SPLIT = {"gain_rate": 0.5, "loss_rate": 0.2, "sensitivity": 5}
TIMED = {"learning_rate": 0.3, "sensitivity": 3, "boundary": 1.6, "ndt": 0.35}
GUESSING = TIMED | {"ndt_range": 0.15, "contaminants": 0.03}
#: The schedule, its trials and options, the true values, and what else happens.
CASES = {
    "reversing, 200 trials": ("reversing", 200, 2, USUAL, {}),
    "reversing, 100 trials": ("reversing", 100, 2, USUAL, {}),
    "stable, 100 trials": ("stable", 100, 2, USUAL, {}),
    "4 blocks of 40, 5% missed": ("stable", 40, 2, USUAL, {"blocks": 4, "missed": 0.05}),
    "nearly guessing": ("reversing", 100, 2, {"learning_rate": 0.3, "sensitivity": 0.7}, {}),
    "learning rate 0.03": ("stable", 200, 2, {"learning_rate": 0.03, "sensitivity": 6}, {}),
    "learning rate 0.97": ("reversing", 200, 2, {"learning_rate": 0.97, "sensitivity": 3}, {}),
    "4 drifting options, points": (
        *("drifting", 300, 4, {"learning_rate": 0.5, "sensitivity": 0.06}),
        {"noise": 8},
    ),
    "gains and losses": ("reversing", 300, 2, SPLIT, {}),
    "stickiness": ("reversing", 300, 2, USUAL | {"stickiness": 0.6}, {}),
    "lapse": ("reversing", 400, 2, USUAL | {"sensitivity": 8, "lapse": 0.1}, {}),
    "diffusion, deadline 1.5 s": ("reversing", 200, 2, TIMED, {"deadline": 1.5}),
    "default diffusion, guesses, 2 s": ("reversing", 200, 2, GUESSING, {"deadline": 2}),
}


def learner(at):
    free = None if at is GUESSING else list(at)
    return cs.DeltaRule(free=free, choice="diffusion" if "boundary" in at else "softmax")


@part
def learner_coverage(*words: str):
    """The delta rule and its variants, in several tasks."""
    for name, (kind, n, options, at, more) in chosen(CASES, words):
        rng, people = (
            np.random.default_rng(list(CASES).index(name)),
            size(600 if at is GUESSING else 2000, 4),
        )
        trials = simulate(rng, schedule(kind, n, rng, options), at, people, **more)
        table = cs.fit(learner(at), trials, by="person", deadline=more.get("deadline")).table
        yield {"task": name, "covered": covered(table, at)}


@part
def learner_population():
    """Effects in skewed people whose learning rate rises halfway through a run."""
    truth, people, studies = [-1, 0.5, np.log(4), 0], 30, size(300, 1)
    rng, held, alarms = np.random.default_rng(0), [], 0
    for _ in range(studies):
        first, second, third = (rng.gamma(4, size=(3, people, 1)) - 4) / 2
        rise = (np.arange(200) >= 100) * (0.5 + 0.3 * third)
        at = {
            "learning_rate": expit(-1 + 0.7 * first + rise),
            "sensitivity": np.exp(np.log(4) - 0.2 * first + 0.35 * second),
        }
        trials = simulate(rng, schedule("reversing", 200, rng), at, people, missed=0.02)
        trials["late"] = trials.trial >= 100
        fit = cs.fit(cs.DeltaRule(), trials, participant="person", formula="~ late")
        held.append(holds(fit.effects, np.array(truth)))
        checks = ("repeats off the curve", "learning restarts", "trials are skipped")
        alarms += any(name in fit.verdict.names for name in checks)
    yield fit.effects[["parameter", "term"]].assign(covered=100 * np.mean(held, 0))
    yield f"False alarms of the learner's checks: {alarms} of {studies}"
