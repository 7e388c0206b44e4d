"""The time of a live trial. Each case runs in a new process, so that its first trial counts."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import size, some
from benchmarks.harness.tables import duration
from benchmarks.harness.timing import in_new_process, timed
from benchmarks.likelihood.learning import TIMED, USUAL, learner
from benchmarks.live.adaptive import learners
from benchmarks.plain.choice import arrays, later, prospect, two_outcomes
from benchmarks.plain.experiments import example
from benchmarks.plain.perception import Observer
from benchmarks.planning.telling_apart import MODELS, POOL

DIFFUSION = {"drift": 1.5, "boundary": 1.4, "ndt": 0.3}
UNEVEN = {"ndt_range": 0.1, "contaminants": 0.02, "fast_guesses": 0.01}


def update(live, trial):
    live.add(**trial)
    live.distribution().interval()


def watched(model, at, n):
    """With a log, and two stopping rules that never fire."""
    trials, first = cs.simulate(model, n, at, rng=0).to_dict("records"), model.free[0]
    rules = [cs.Width(first, 1e-9), cs.Threshold(first, at[first], error_rate=1e-9)]
    with TemporaryDirectory() as folder:
        live = cs.Live(model, stop=rules, log=Path(folder, "log.csv"))
        seconds = [timed(update, live, trial)[1] for trial in trials]
        del live
    return {"update": seconds}


def learning(at, n):
    runs = [(cs.Live(learner(at)), trials) for trials in learners(at, 1 + n // 600)]
    return {"update": [timed(update, live, one)[1] for live, trials in runs for one in trials]}


def adaptive(model, pool, chance, length, n):
    """Runs of so many trials, since a posterior moves most at the start."""
    rng, found = np.random.default_rng(0), {"update": [], "choice": []}
    for trial in range(n):
        if trial % length == 0:
            live = cs.Live(model, candidates=pool)
        row, seconds = timed(live.next_stimulus)
        found["choice"].append(seconds)
        shown = {"stimulus": row, "response": int(rng.random() < chance[row])}
        job = (
            partial(live.add, **shown) if isinstance(model, dict) else partial(update, live, shown)
        )
        found["update"].append(timed(job)[1])
    return found


def gambles(n):
    pairs = two_outcomes(example("gambles.csv")).drop(columns="trials")
    return adaptive(cs.CPT(), pairs, prospect(arrays(pairs), 0.8, 0.7, 1.6, 0.15), 500, n)


def thresholds(n):
    levels = np.linspace(0, 20, 61)
    return adaptive(cs.Psychometric(), {"intensity": levels}, Observer().chance(levels), 200, n)


def rivals(n):
    return adaptive(MODELS, POOL, later(arrays(POOL), 0.01, 0.2), 40, n // 4)


CASES = {
    "DDM": partial(watched, cs.DDM(), DIFFUSION),
    "robust DDM": partial(watched, cs.DDM(robust=True), DIFFUSION),
    "Diffusion": partial(watched, cs.Diffusion(), DIFFUSION | UNEVEN),
    "CDM": partial(watched, cs.CDM(), {"angle": 0.1, **DIFFUSION}),
    "SDT": partial(watched, cs.SDT(), {"d_prime": 1.5, "criterion": 0.2}),
    "delta rule": partial(learning, USUAL),
    "delta rule with RTs": partial(learning, TIMED),
    "CPT": gambles,
    "psychometric": thresholds,
    "two discounting models": rivals,
}


def _run(name, n):
    return CASES[name](n)


def latencies():
    """Each case's name, step and seconds a trial."""
    for name in some(CASES):
        for step, seconds in in_new_process(_run, name, size(2000, 40)).items():
            yield name, step, seconds


@part
def live_speed():
    """The time of a live update, and of choosing the next stimulus."""
    for name, step, seconds in latencies():
        found = {
            "first": seconds[0],
            "median": np.median(seconds),
            "99th percentile": np.quantile(seconds, 0.99),
        }
        yield {"model": name, "step": step} | {k: duration(v) for k, v in found.items()}
