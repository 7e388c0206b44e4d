"""Long jobs on one core and on all, each as the first call of a new script."""

import heapq
import json
import warnings
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import cpu_count
from scipy.special import expit

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import EXAMPLES, chosen, size
from benchmarks.harness.tables import duration, times
from benchmarks.harness.timing import python, timed

DIFFUSION = {"drift": 1.3, "boundary": 1.4, "ndt": 0.3}
CHOICE = {"alpha": 0.8, "gamma": 0.7, "loss_aversion": 1.6, "sensitivity": 0.15}
LEARNER = {"learning_rate": 0.3, "sensitivity": 4.0}
CONFLICT = {"drift": 3.2, "boundary": 1.2, "ndt": 0.3, "amplitude": 0.2, "tau": 0.1}
TIMED_LEARNER = LEARNER | {"boundary": 1.5, "ndt": 0.3}
GAMBLES = EXAMPLES / "gambles.csv"
# The seconds that a worker takes to start, for the projection.
STARTING = 0.25


def people(at, count):
    rng = np.random.default_rng(0)
    return {name: value * rng.uniform(0.8, 1.2, count) for name, value in at.items()}


def study(model, design, at, count):
    return cs.simulate(model, design, people(at, count) | {"person": range(count)}, rng=0)


def fitting(model, design, at, count, **options):
    trials = study(model, design, at, count)
    options = options or {"by": "person"}
    return lambda workers: cs.fit(model, trials, workers=workers, **options).table


def ez_cells(count):
    cells = people({"accuracy": 0.8, "mean_rt": 0.7, "var_rt": 0.1}, count) | {"n": 100}
    return lambda workers: cs.bootstrap(cs.DDM(), workers=workers, **cells).interval()


def users_function(count):
    model = cs.BinomialModel(
        lambda design, a, b: expit(a + b * design["x"]), bounds={"a": (-3, 3), "b": (-3, 3)}
    )
    design = {"x": np.linspace(-2, 2, 100), "trials": [2] * 100}
    return refits(model, design, {"a": 0.3, "b": 0.8}, count)


def refits(model, design, at, count):
    return lambda workers: cs.sampling_distribution(
        model, design, at, method="refit", n_resamples=count, workers=workers
    ).interval()


def calling(verb, *arguments, **options):
    return lambda workers: verb(*arguments, workers=workers, **options).table


def bandit():
    return cs.bandit(200, [0.8, 0.2], reverse_every=40)


def flanker(count):
    model = cs.Conflict(free=list(CONFLICT), fixed={"ndt_range": 0.1})
    return fitting(model, {"congruent": [1, 0] * 120}, CONFLICT, count, participant="person")


def timed_learners(count):
    model = cs.DeltaRule(choice="diffusion", free=list(TIMED_LEARNER))
    return fitting(model, bandit(), TIMED_LEARNER, count, participant="person")


def planned(trials):
    sd = {name: value / 5 for name, value in LEARNER.items()}
    options = {
        "parameter": "learning_rate",
        "sd": sd,
        "effect": 0.05,
        "compare": "between",
        "trials": range(trials, 0, -50),
    }
    return calling(cs.sample_size, cs.DeltaRule(), bandit(), LEARNER, **options)


def rivals(count):
    models = {"CPT": cs.CPT(), "no weighting": cs.CPT().fix(gamma=1)}
    at = {name: people({p: CHOICE[p] for p in own.free}, count) for name, own in models.items()}
    at = {name: pd.DataFrame(own) for name, own in at.items()}
    return lambda workers: cs.recover(models, GAMBLES, at=at, workers=workers).confusion


def compared(count):
    trials = study(cs.CPT(), GAMBLES, CHOICE, count)
    models = {"CPT": cs.CPT(), "no weighting": cs.CPT().fix(gamma=1)}
    fits = {name: cs.fit(own, trials, by="person", workers=1) for name, own in models.items()}
    return lambda workers: cs.compare(fits, workers=workers).table


#: By name: from a size to the job, which takes the workers; and the size.
JOBS = {
    "EZ intervals, {:,} cells": (ez_cells, 1_000_000),
    "EZ fit, {:,} people": (lambda n: fitting(cs.DDM(), 100, DIFFUSION, n), 200_000),
    "CPT refits, {:,}": (lambda n: refits(cs.CPT(), GAMBLES, CHOICE, n), 300_000),
    "refits of a lambda, {:,}": (users_function, 600_000),
    "CPT fit, {:,} people": (lambda n: fitting(cs.CPT(), GAMBLES, CHOICE, n), 12_000),
    "CPT population, {:,} people": (
        lambda n: fitting(cs.CPT(), GAMBLES, CHOICE, n, participant="person"),
        5000,
    ),
    "Diffusion fit, {:,} people": (lambda n: fitting(cs.Diffusion(), 200, DIFFUSION, n), 1000),
    "delta rule fit, {:,} people": (
        lambda n: fitting(cs.DeltaRule(), bandit(), LEARNER, n),
        10_000,
    ),
    "Diffusion population, {:,} people": (
        lambda n: fitting(cs.Diffusion(), 200, DIFFUSION, n, participant="person"),
        250,
    ),
    "Conflict population, {:,} people": (flanker, 128),
    "population of learners with RTs, {:,} people": (timed_learners, 1000),
    "sample size of a learner, up to {:,} trials": (planned, 600),
    "parameter recovery, {:,} people": (
        lambda n: calling(cs.recover, cs.DeltaRule(), bandit(), pd.DataFrame(people(LEARNER, n))),
        30_000,
    ),
    "model recovery, 2 × {:,} people": (rivals, 30_000),
    "calibration, {:,} studies": (
        lambda n: calling(cs.calibrate, cs.CPT(), GAMBLES, CHOICE, n_replicates=n),
        10_000,
    ),
    "sweep, {:,} points": (
        lambda n: calling(cs.sweep, cs.CPT(), GAMBLES, CHOICE, {"alpha": np.linspace(0.4, 1.1, n)}),
        60,
    ),
    "power, {:,} resampled designs": (
        lambda n: calling(
            cs.power, cs.CPT(), GAMBLES, CHOICE, null=CHOICE | {"gamma": 1}, resample=n
        ),
        10,
    ),
    "learning a simulator, {:,} runs": (
        lambda n: (
            lambda workers: cs.learn(
                cs.BiasedDDM(), 200, n_simulations=max(n, 2000), workers=workers
            )
        ),
        10_000,
    ),
}


def record_pieces():
    """From now on, jobs that would be shared run here, and their pieces' seconds are kept."""
    from cogsure.core.parallel.job import Job

    jobs = []

    def finish(self, _):
        done = [timed(self._work, piece) for piece in self._pieces]
        jobs.append([seconds for _, seconds in done])
        return [result for result, _ in done]

    Job.finish = finish
    return jobs


def measure(name, count, alone):
    """In the new script. Prints the seconds of the job, and of its pieces if it is done `alone`."""
    warnings.simplefilter("ignore")
    job, pieces = JOBS[name][0](count), record_pieces() if alone else []
    start = perf_counter()
    job(-1)
    print(json.dumps([perf_counter() - start, pieces]))


def projected(seconds, jobs, cores):
    """The seconds if each piece went to the first free core, and no core slowed another."""
    free = [0.0] + [STARTING] * (cores - 1)
    for pieces in jobs:
        for piece in pieces:
            heapq.heapreplace(free, free[0] + piece)
        free = [max(free)] * cores
    return seconds - sum(map(sum, jobs)) + free[0]


@part
def cores(*jobs: str, rounds: int = 2):
    """Long jobs at the default `workers`, against one core; and the share that cannot be split."""
    for name, (_, count) in chosen(JOBS, jobs):
        count = size(count, max(count // 100, 4))
        call = f"from {__name__} import measure; measure({name!r}, {count}, "
        runs = [
            [json.loads(python("-c", f"{call}{alone})")) for alone in (True, False)]
            for _ in range(size(rounds, 1))
        ]
        (one, pieces), (every, _) = map(min, zip(*runs, strict=True))
        # Cores that share a cache and memory slow each other, even if no work is shared.
        with ThreadPoolExecutor(cpu_count()) as pool:
            copies = pool.map(python, ["-c"] * cpu_count(), [f"{call}True)"] * cpu_count())
            crowded = np.mean([json.loads(own)[0] for own in copies])
        yield {
            "Job": name.format(count),
            "One core": duration(one),
            f"Gain on {cpu_count()} cores": f"{one / every:.2f}×",
            "Separate copies": f"{cpu_count() * one / crowded:.2f}×",
            "Serial share": f"{1 - sum(map(sum, pieces)) / one:.1%}",
            "Projected for 16": times(one / projected(one, pieces, 16)),
        }
