"""Coverage at the stop, and wrong decisions, with a look after every simulated trial.

Each run is watched by a width that takes about 70 trials, and by a threshold exactly at the truth,
so that any decision is an error. "naive" is how often the plain interval misses at some look.
"""

import numpy as np

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import chosen, size
from benchmarks.plain.choice import later
from cogsure.live.stopping import FIRST_LOOK

CAP = 150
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
        chance = later(OFFERS, **at)
    else:
        columns = model.simulate(rng, n, {name: np.array([value]) for name, value in at.items()})
    for index in range(n):
        if adaptive:
            shown = live.next_stimulus()
            live.add(stimulus=shown, response=rng.random() < chance[shown])
        else:
            live.add(**{name: values[index] for name, values in columns.items()})
        if live.trials >= FIRST_LOOK:
            yield live.distribution(), live.trials, live.trials - sum(live.exclusions().values())


def measure(model, at, runs):
    (name, truth), *_ = at.items()

    def covers(interval):
        return interval[name][0] <= truth <= interval[name][1]

    rng, rows = np.random.default_rng(1), []
    pilots = [list(looks(model, at, 60, rng))[-1][0].interval()[name] for _ in range(10)]
    rules = cs.Width(name, float(np.median(np.diff(pilots)))), cs.Threshold(name, truth)
    for _ in range(runs):
        stops, naive = [None] * len(rules), False
        for look in looks(model, at, CAP, rng):
            stops = [stop or rule.look(*look) for stop, rule in zip(stops, rules, strict=True)]
            naive = naive or not covers(look[0].interval())
        narrow, exact = (stop or cs.Cap(CAP).look(*look) for stop in stops)
        rows.append([covers(narrow.interval), covers(exact.interval), exact.reason != "cap", naive])
    names = "covered, Width", "covered, Threshold", "wrong decisions", "naive"
    return dict(zip(names, 100 * np.mean(rows, 0), strict=True))


@part
def live_stopping(*words: str, runs: int = 300):
    """Coverage and wrong decisions under stopping rules."""
    for name, case in chosen(CASES, words):
        yield {"parameter": name} | measure(*case, size(runs, 1))
