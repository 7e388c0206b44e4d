"""Live posteriors of likelihood models, and what choosing each stimulus saves."""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered_by, holds, mean_and_error
from benchmarks.harness.options import size, some
from benchmarks.likelihood.learning import SPLIT, TIMED, USUAL, learner
from benchmarks.likelihood.psychometric import fitted
from benchmarks.plain.choice import CURVES, arrays, later, prospect, two_outcomes
from benchmarks.plain.experiments import published_gambles
from benchmarks.plain.learning import schedule, simulate
from benchmarks.plain.perception import Observer
from benchmarks.planning import telling_apart
from cogsure.engines.likelihood.tables.tracker import TableTracker

# The design of ADOpy's delay discounting example: 800 after some weeks, or less now.
WEEKS = [0.43, 0.714, 1, 2, 3, 4.3, 6.44, 8.6, 10.8, 12.9, 17.2, 21.5, 26, 52, 104, 156, 260, 520]
AMOUNTS = np.arange(12.5, 800, 12.5)
# People are drawn log-uniformly from these ranges, which are not the priors.
PEOPLE = {
    "cpt": {
        "alpha": (0.5, 1),
        "gamma": (0.5, 1.1),
        "loss_aversion": (0.8, 2.5),
        "sensitivity": (0.03, 0.3),
    },
    "discounting": {"k": (1e-3, 0.3), "sensitivity": (0.01, 0.3)},
}


def offers():
    delay, small = (grid.ravel() for grid in np.meshgrid(WEEKS, AMOUNTS))
    return {"small": small, "large": np.full(len(small), 800.0), "delay": delay}


def task(name):
    """The model, the stimuli, and the model written apart."""
    if name == "cpt":
        return cs.CPT(), arrays(two_outcomes(published_gambles())), prospect
    return cs.Discounting(), offers(), later


def simulated(plain, design, spans, people, trials, seed=0):
    """Each person's parameters, chance of response 1 to each stimulus, and luck on each trial."""
    for person in range(size(people, 1)):
        rng = np.random.default_rng([seed, person])
        truth = np.exp(rng.uniform(*np.log(list(spans.values())).T))
        yield truth, plain(design, *truth), rng.random(trials)


def run(tracker, chance, luck, looks, order=None):
    """The distribution at each of `looks`, under adaptive choice unless an `order` is given."""
    tracker, seen = tracker.fresh(), []
    for trial, draw in enumerate(luck[: max(looks)]):
        row = tracker.next_stimulus() if order is None else order[trial]
        tracker.add({"stimulus": row, "response": draw < chance[row]})
        if trial + 1 in looks:
            seen.append(tracker.distribution())
    return seen


def log_errors(distributions, truth):
    return np.log([list(d.estimate.values()) for d in distributions] / truth)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors), axis=0))


@part
def adaptive_coverage():
    """Live intervals of CPT and discounting, with chosen stimuli."""
    # By task, the people, trials and seed of each batch.
    batches = {"cpt": [(150, 100, 1), (20, 2000, 2), (20, 2000, 3)], "discounting": [(60, 100, 0)]}
    for name, own in batches.items():
        (model, design, plain), rows = task(name), []
        tracker = TableTracker(model, design)
        for people, trials, seed in size(own, own[:1]):
            looks = [look for look in (30, 100, 500, 2000) if look <= trials]
            for truth, chance, luck in simulated(plain, design, PEOPLE[name], people, trials, seed):
                for look, found in zip(looks, run(tracker, chance, luck, looks), strict=True):
                    at = dict(zip(model.free, truth, strict=True))
                    rows.append({"task": name, "trials": look} | covered_by(found, at))
        groups = pd.DataFrame(rows).groupby(["task", "trials"])
        yield groups.mean().assign(people=groups.size())


@part
def adaptive_savings():
    """The error with chosen stimuli, beside that with twice as many random ones."""
    for name, trials in (("cpt", 400), ("discounting", 80)):
        (model, design, plain), looks = task(name), [trials // 8, trials // 4, trials // 2]
        tracker, errors, rng = TableTracker(model, design), [], np.random.default_rng(0)
        for truth, chance, luck in simulated(plain, design, PEOPLE[name], 40, trials):
            # Without replacement, as a fixed design would be shown.
            order = np.concatenate([rng.permutation(len(chance)) for _ in luck[:: len(chance)]])
            adaptive = run(tracker, chance, luck, looks)
            random = run(tracker, chance, luck, [2 * look for look in looks], order)
            errors.append(log_errors(adaptive + random, truth))
        labels = [f"{look} chosen" for look in looks] + [f"{2 * look} random" for look in looks]
        yield pd.DataFrame(rms(errors), labels, model.free).rename_axis("RMS error of the log")


@part
def adaptive_thresholds():
    """A psychometric function from chosen intensities, beside constant ones."""
    levels, rng, model = np.linspace(0, 20, 61), np.random.default_rng(0), cs.Psychometric()
    # Thresholds are anywhere in the middle of the range, as they are before a test.
    observers = [Observer(rng.uniform(4, 14), rng.uniform(3, 6)) for _ in range(size(400, 2))]

    def judge(name, table):
        row = {"trials": name}
        for parameter, own in table.groupby("parameter", sort=False):
            true = np.array([getattr(observer, parameter) for observer in observers])
            miss = np.log(own.estimate / true) if parameter == "width" else own.estimate - true
            row[f"{parameter}: error, covered"] = rms(miss), 100 * holds(own, true).mean()
        return row

    for trials in (100, 200, 400):
        shown = np.tile(np.resize(np.linspace(0, 20, 10), trials), (len(observers), 1))
        chance = np.array([one.chance(shown[0]) for one in observers])
        yield judge(f"{trials} constant, fit", fitted(shown, rng.random(shown.shape) < chance))
    (shown, responses), rows = np.zeros((2, len(observers), 200)), {100: [], 200: []}
    for person, observer in enumerate(observers):
        live, chance = cs.Live(model, candidates={"intensity": levels}), observer.chance(levels)
        for trial in range(200):
            row = live.next_stimulus()
            live.add(stimulus=row, response=(response := rng.random() < chance[row]))
            shown[person, trial], responses[person, trial] = levels[row], response
            if trial + 1 in rows:
                ends = (found := live.distribution()).interval()
                rows[trial + 1] += [(name, found.estimate[name], *ends[name]) for name in ends]
    for trials, own in rows.items():
        table = pd.DataFrame(own, columns=["parameter", "estimate", "lower", "upper"])
        yield judge(f"{trials} chosen, Live", table)
        yield judge(f"{trials} chosen, fit", fitted(shown[:, :trials], responses[:, :trials]))


@part
def adaptive_rivals():
    """How often a live run of two models ends with the true one ahead."""
    rng, models, pool = np.random.default_rng(0), telling_apart.MODELS, telling_apart.POOL
    for (adaptive, length), curve in product(((True, 20), (False, 20), (False, 40)), CURVES):
        found, live = [], cs.Live(models, candidates=pool)
        people = telling_apart.people(rng, size(150, 2))
        for person, chance in enumerate(telling_apart.chances(curve, people, pool)):
            live = cs.Live(models, candidates=pool) if adaptive else live
            row = live.next_stimulus(condition=person)
            for _ in range(length):
                row = row if adaptive else rng.integers(len(pool))
                live.add(stimulus=row, response=int(rng.random() < chance[row]), condition=person)
                row = live.next_stimulus() if adaptive else None
            found.append(live.model_probabilities()[curve] > 0.5)
        yield {
            "true": curve,
            "trials": f"{length} {'chosen' if adaptive else 'random'}",
            "right": mean_and_error(found),
        }


def learners(at, people):
    """Each person's 300 trials, as `Live.add` takes them."""
    rng = np.random.default_rng(0)
    trials = simulate(rng, schedule("reversing", 300, rng), at, people).drop(
        columns=["block", "trial"]
    )
    return [own.drop(columns="person").to_dict("records") for _, own in trials.groupby("person")]


@part
def live_learners():
    """Live intervals of the delta rule, after 300 trials."""
    for at, people in some([(USUAL, 100), (SPLIT, 100), (TIMED, 30)]):
        held = []
        for trials in learners(at, size(people, 1)):
            live = cs.Live(learner(at))
            for trial in trials:
                live.add(**trial)
                found = live.distribution()
            held += covered_by(found, at).values()
        yield {"parameters": list(at), "covered": np.mean(held)}
