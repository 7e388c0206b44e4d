"""Coverage at the stop, and error rates of decisions, with a look after every simulated trial.

python benchmarks/live_stopping.py [RUNS] [CAP] [PART_OF_A_CASE_NAME]

Each run is watched by three rules: a width that takes about 70 trials, a threshold exactly at the
truth (so any decision is an error), and one about two standard errors of 60 trials away from it.
"Naive" is how often the plain 95% interval misses the truth at some look.
"""

import sys

import numpy as np
from scipy.special import expit

import cogsure as cs
from cogsure.live.stopping import FIRST_LOOK

GRID = np.meshgrid(np.arange(5.0, 100, 5), [100.0], [1.0, 7, 14, 30, 60, 120, 240, 365])
OFFERS = dict(zip(("small", "large", "delay"), map(np.ravel, GRID), strict=True))
CASES = {
    "DDM drift": (cs.DDM(), {"drift": 1.0, "boundary": 1.4, "ndt": 0.3}),
    "DDM drift, 98% correct": (cs.DDM(), {"drift": 2.5, "boundary": 1.6, "ndt": 0.3}),
    "DDM boundary": (cs.DDM(), {"boundary": 1.4, "drift": 1.0, "ndt": 0.3}),
    "DDM ndt": (cs.DDM(), {"ndt": 0.3, "drift": 1.5, "boundary": 1.4}),
    "CDM drift": (cs.CDM(), {"drift": 1.5, "angle": 0.1, "boundary": 1.4, "ndt": 0.3}),
    "SDT d_prime": (cs.SDT(), {"d_prime": 1.5, "criterion": 0.2}),
    "Discounting k": (cs.Discounting(), {"k": 0.02, "sensitivity": 0.2}),
}


def looks(model, at, n, rng):
    """The distribution and the usable trials after each of n trials."""
    adaptive = isinstance(model, cs.Discounting)
    live = cs.Live(model, candidates=OFFERS if adaptive else None)
    if adaptive:
        value = OFFERS["large"] / (1 + at["k"] * OFFERS["delay"])
        later = expit(at["sensitivity"] * (value - OFFERS["small"]))
    else:
        columns = model.simulate(rng, n, {name: np.array([value]) for name, value in at.items()})
    for index in range(n):
        if adaptive:
            shown = live.next_stimulus()
            live.add(stimulus=shown, response=rng.random() < later[shown])
        else:
            live.add(**{name: values[index] for name, values in columns.items()})
        if live.trials >= FIRST_LOOK:
            yield live.distribution(), live.trials, live.trials - sum(live.exclusions().values())


def measure(model, at, runs, cap):
    (name, truth), *_ = at.items()
    rng = np.random.default_rng(1)
    pilots = [list(looks(model, at, 60, rng))[-1][0].interval()[name] for _ in range(10)]
    width = float(np.median(np.diff(pilots)))
    near = cs.Threshold(name, truth - width / 2)
    rules = cs.Width(name, width), cs.Threshold(name, truth), near
    rows = []
    for _ in range(runs):
        stops, naive = [None] * len(rules), False
        for look in looks(model, at, cap, rng):
            stops = [stop or rule.look(*look) for stop, rule in zip(stops, rules, strict=True)]
            naive = naive or not covers(look[0].interval()[name], truth)
        narrow, exact, decided = (stop or cs.Cap(cap).look(*look) for stop in stops)
        held = (covers(stop.interval[name], truth) for stop in (narrow, exact, decided))
        verdicts = exact.reason != "cap", decided.reason == "below", decided.reason == "above"
        rows.append([*(100 * np.array([*held, *verdicts, naive])), narrow.trials, decided.trials])
    return np.mean(rows, axis=0)


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


if __name__ == "__main__":
    runs, cap, part = [*sys.argv[1:], *("300", "150", "")[len(sys.argv) - 1 :]]
    print(f"{'%':24}{'coverage at the stop':>24}{'errors':>16}{'trials':>32}")
    heads = "width", "at", "near", "at", "near", "decided", "naive", "width", "near"
    print(" " * 24 + "".join(f"{head:>8}" for head in heads))
    for label, case in CASES.items():
        if part in label:
            rates = measure(*case, int(runs), int(cap))
            print(f"{label:24}" + "".join(f"{rate:8.1f}" for rate in rates), flush=True)
