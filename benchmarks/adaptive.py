"""Live tracking of likelihood models, on simulated people whose choices share no code with cogsure.

python benchmarks/adaptive.py latency|coverage|savings|adopy [--task cpt|discounting]
    [--gambles FILE] [--people N] [--trials N] [--seed N]

`--gambles` is a CSV of two-outcome pairs; without it, 276 are made up. `adopy` needs ADOpy.
"""

import argparse
from time import perf_counter, thread_time

import numpy as np
import pandas as pd
from likelihood_cases import prospect, two_outcomes
from scipy.special import expit

import cogsure as cs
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


def hyperbolic(design, k, sensitivity):
    return expit(sensitivity * (design["large"] / (1 + k * design["delay"]) - design["small"]))


def offers():
    delay, small = (grid.ravel() for grid in np.meshgrid(WEEKS, AMOUNTS))
    return {"small": small, "large": np.full(len(small), 800.0), "delay": delay}


def gambles(path):
    if path:
        pairs = pd.read_csv(path)
    else:
        rng, pairs = np.random.default_rng(0), pd.DataFrame()
        low, high = np.repeat([[0, -1000, -1000], [1000, 0, 1000]], 92, axis=1)
        for side in "ab":
            p = rng.integers(1, 20, 276) / 20
            x, z = rng.integers(low, high, (2, 276))
            pairs[[f"{side}_{c}" for c in ("x1", "p1", "x2", "p2")]] = np.c_[x, p, z, 1 - p]
    return {name: column.to_numpy() for name, column in two_outcomes(pairs).items()}


def people(options, design, ranges=None):
    """Each person's parameters, chance of response 1 to each stimulus, and luck on each trial."""
    ranges = ranges or PEOPLE[options.task]
    for person in range(options.people):
        rng = np.random.default_rng([options.seed, person])
        truth = np.exp(rng.uniform(*np.log(list(ranges.values())).T))
        chance = (prospect if options.task == "cpt" else hyperbolic)(design, *truth)
        yield truth, chance, rng.random(options.trials)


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


def clocks():
    """Time on the clock, and on a core: they differ when other programs take the cores."""
    return perf_counter(), thread_time()


def latency(options, model, design):
    for _, chance, luck in people(options, design):
        start = perf_counter()
        tracker = TableTracker(model, design)
        built, times = perf_counter() - start, []
        for draw in luck:
            marks = [clocks()]
            row = tracker.next_stimulus()
            marks.append(clocks())
            tracker.next_stimulus(model.free[0])
            marks.append(clocks())
            tracker.add({"stimulus": row, "response": draw < chance[row]})
            tracker.distribution().interval()
            times.append(np.diff([*marks, clocks()], axis=0).ravel() * 1e3)
        steps = ["next_stimulus", f"next_stimulus({model.free[0]})", "add + interval"]
        table = pd.DataFrame(
            [times[0], *np.percentile(times, [50, 99, 100], axis=0)],
            ["first", "median", "p99", "longest"],
            pd.MultiIndex.from_product([steps, ["clock", "core"]]),
        )
        print(f"Tables built in {built:.2f} s; milliseconds:", table.round(2).to_string(), sep="\n")


def coverage(options, model, design):
    looks = [look for look in (30, 100, 500, 2000) if look <= options.trials]
    tracker, hits = TableTracker(model, design), []
    for truth, chance, luck in people(options, design):
        ends = np.array([list(d.interval().values()) for d in run(tracker, chance, luck, looks)])
        hits.append((ends[..., 0] <= truth) & (truth <= ends[..., 1]))
    print(f"% of {options.people} people's 95% intervals that hold the truth")
    print(pd.DataFrame(100 * np.mean(hits, 0), looks, model.free).round(1))


def savings(options, model, design):
    looks = [options.trials // 8, options.trials // 4, options.trials // 2]
    tracker, errors = TableTracker(model, design), []
    rng = np.random.default_rng(options.seed)
    for truth, chance, luck in people(options, design):
        # Without replacement, as a fixed design would be shown.
        order = np.concatenate([rng.permutation(len(chance)) for _ in luck[:: len(chance)]])
        adaptive = run(tracker, chance, luck, looks)
        random = run(tracker, chance, luck, [2 * look for look in looks], order)
        errors.append(log_errors(adaptive + random, truth))
    labels = [f"adaptive {look}" for look in looks] + [f"random {2 * look}" for look in looks]
    print(f"Root mean square error of the log, over {options.people} people")
    print(pd.DataFrame(rms(errors), labels, model.free).round(3))


def adopy(options, _, design):
    # ADOpy 0.4.1 uses aliases that NumPy has since dropped.
    vars(np).update(int=int, float=float)
    from adopy import Engine
    from adopy.tasks.dd import ModelHyp, TaskDD

    engine = Engine(
        TaskDD(),
        ModelHyp(),
        {"t_ss": [0], "t_ll": WEEKS, "r_ss": AMOUNTS, "r_ll": [800]},
        {"k": np.logspace(-5, 0, 50), "tau": np.linspace(0, 5, 50)},
        {"choice": [0, 1]},
    )
    model = cs.Discounting(bounds={"k": (1e-5, 1), "sensitivity": (0, 5)})
    tracker, errors, seconds = TableTracker(model, design), [], np.zeros(2)
    # The logs of its grid, so that both estimates are scored as they are formed. tau = 0 has none.
    grid = np.log(np.maximum(engine.grid_param.to_numpy(), 0.05 * np.array([0, 1])))
    for truth, chance, luck in people(options, design, {"k": (1e-3, 0.3), "tau": (0.1, 3)}):
        engine.log_post = engine.log_prior.copy()
        engine._marg_log_lik = engine._ent_marg = engine._ent_cond = engine._mutual_info = None
        start = perf_counter()
        ours = run(tracker, chance, luck, [options.trials])
        middle = perf_counter()
        for draw in luck:
            offer = engine.get_design()
            shown = {"small": offer["r_ss"], "large": offer["r_ll"], "delay": offer["t_ll"]}
            engine.update(offer, {"choice": int(draw < hyperbolic(shown, *truth))})
        seconds += middle - start, perf_counter() - middle
        theirs = [np.log(engine.post_mean.to_numpy()), engine.post @ grid] - np.log(truth)
        errors.append(np.vstack([log_errors(ours, truth), theirs]))
    labels = ["cogsure", "ADOpy, post_mean", "ADOpy, mean of the log"]
    print(f"Root mean square error of the log, {options.people} people, {options.trials} trials")
    print(pd.DataFrame(rms(errors), labels, model.free).round(3))
    ours, theirs = seconds * 1e3 / (options.people * options.trials)
    print(f"A trial: cogsure {ours:.2f} ms, ADOpy {theirs:.1f} ms, {theirs / ours:.1f}x")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (latency, coverage, savings, adopy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--task", choices=PEOPLE, default="cpt")
    parser.add_argument("--gambles")
    for name, default in {"people": 1, "trials": 2000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.study == "adopy":
        options.task = "discounting"
    if options.task == "cpt":
        studies[options.study](options, cs.CPT(), gambles(options.gambles))
    else:
        studies[options.study](options, cs.Discounting(), offers())
