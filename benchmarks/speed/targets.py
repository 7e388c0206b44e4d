"""The speed targets: ratios to peers in the same run, on one core unless stated."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import minimize

import cogsure as cs
from benchmarks.agreement import diffusion, samplers
from benchmarks.harness import peers
from benchmarks.harness.command import part
from benchmarks.harness.options import (
    Absent,
    given,
    named,
    one_of,
    size,
    some,
)
from benchmarks.harness.tables import duration, times
from benchmarks.harness.timing import (
    best_time,
    run,
    timed,
)
from benchmarks.likelihood.learning import USUAL
from benchmarks.plain import learning
from benchmarks.plain.choice import prospect
from benchmarks.plain.experiments import choices, medical_decisions
from benchmarks.speed import live
from benchmarks.speed.ez import one_by_one, summaries

FRAME = 1 / 120

#: Run by an earlier version of cogsure, on a file of trials.
EARLIER = """
import sys, timeit, warnings, cogsure as cs, pandas as pd
warnings.simplefilter("ignore")
trials = pd.read_csv(sys.argv[1])
job = lambda: cs.fit(cs.DDM(), trials, by=["subject", "condition"], workers=1).table
print(min(timeit.repeat(job, number=1, repeat=10)))
"""


def per(count, job):
    """A function that gives the seconds for each of so many things that the job does."""
    return lambda: timed(job)[1] / count


def contest(peer, theirs, works, rounds=3, peer_rounds=None):
    """A row for each (work, target, ours). `theirs` and `ours` give seconds, and take turns.

    A target is how many times as fast cogsure must be; one under 1 allows it to be slower.
    """
    for *_, ours in works:
        ours()  # Pays for imports.
    own, other = [], []
    for turn in range(size(rounds, 1)):
        own.append([ours() for *_, ours in works])
        if turn < (peer_rounds or rounds):
            with suppress(Absent):
                other.append(theirs())
    for (work, target, _), seconds in zip(works, np.min(own, 0), strict=True):
        yield row(work, seconds, peer, min(other, default=None), target)


def row(work, ours, peer, theirs, target):
    def worded(ratio):
        return f"{times(1 / ratio)} as long" if target and target < 1 else times(ratio)

    return {
        "Work": work,
        "cogsure": duration(ours),
        "Peer": f"{peer}: {duration(theirs) if theirs else 'absent'}",
        "Times as fast": theirs and worded(theirs / ours),
        "Target": target and worded(target),
        "Met": theirs and target and ("yes" if theirs / ours >= target else "**no**"),
    }


def ez():
    rng, few, many = np.random.default_rng(), size(1000, 10), size(10_000, 100)
    batch = summaries(rng, many)
    works = [
        ("one EZ cell, with intervals", 7, per(few, one_by_one(cs.DDM(), summaries(rng, few)))),
        (
            "each of 10,000 EZ cells",
            40,
            per(many, lambda: cs.bootstrap(cs.DDM(), **batch, workers=1).interval()),
        ),
    ]
    theirs = per(2 * few, partial(peers.ez_program, "ezddm/ezb_single", 2 * few))
    return contest("the authors' C program", theirs, works, 5)


def kl():
    case, looped = choices(), size(200, 2)
    own = cs.BinomialModel(prospect, bounds=dict(zip(case.at, case.bounds, strict=True)))

    def loop():
        sets = case.simulate(looped, np.random.default_rng())
        return timed(lambda: [case.scipy_fit(y) for y in sets])[1] * 10_000 / looped

    def plan(model, method):
        return per(
            1,
            partial(
                cs.sampling_distribution, model, case.design, case.at, method=method, workers=1
            ),
        )

    works = [
        ("CPT's sampling distribution, by KL", 1000, plan(case.model, "kl")),
        ("the same, by 10,000 refits", 150, plan(case.model, "refit")),
        ("by KL, for a user's own function", 500, plan(own, "kl")),
        ("by refits, for a user's own function", 100, plan(own, "refit")),
    ]
    return contest("SciPy loop", loop, works)


def cpt():
    case, people = choices(), size(1000, 10)
    trials = case.trials(people, np.random.default_rng())
    fits = per(people, lambda: cs.fit(cs.CPT(), trials, by="person", workers=1).table)
    refits = partial(
        cs.sampling_distribution, cs.CPT(), case.design, case.at, method="refit", workers=1
    )
    works = [("each of 1,000 CPT fits, with intervals", 1 / 18, fits)]
    return contest("one of cogsure's refits", per(10_000, refits), works)


def verdict():
    rng, by = np.random.default_rng(), ["subject", "condition"]
    at = {"subject": np.arange(30).repeat(2), "condition": ["easy", "hard"] * 30, "ndt": 0.3}
    at |= {"drift": rng.uniform(0.5, 2.5, 60), "boundary": rng.uniform(1, 2, 60)}
    trials = cs.simulate(cs.DDM(), 500, at, rng=rng).sample(frac=1, random_state=0).round(4)
    cut = trials.assign(rt=trials.rt.mask(trials.rt > 1.5))

    def earlier():
        if not given.earlier:
            raise Absent("An earlier cogsure")
        with TemporaryDirectory() as folder:
            trials.to_csv(path := Path(folder, "trials.csv"), index=False)
            source = {"PYTHONPATH": str(given.earlier / "src")}
            return float(run(sys.executable, "-c", EARLIER, path, env=os.environ | source))

    def ours():
        return best_time(lambda: cs.fit(cs.DDM(), cut, by=by, workers=1).table, 10)

    works = [("30,000 trials to a table, with a deadline and the verdict", 1 / 3, ours)]
    return contest("cogsure before it had either", earlier, works)


def in_r(package, job, trials, count):
    return lambda: peers.in_r(package, job, trials).seconds[0] / count


def wiener():
    trials = diffusion.simulate(diffusion.PLAIN | {"start": 0.45}, n := size(500_000, 25_000))
    # In the blocks that a fit takes.
    scores = (*diffusion.PLAIN, "start")
    blocks = [
        diffusion.log_densities(trials[at : at + 25_000], scores) for at in range(0, n, 25_000)
    ]
    works = [
        ("a Wiener density, with four scores", 2, per(n, lambda: [block() for block in blocks]))
    ]
    return contest("fddm, with no scores", in_r("fddm", "time_plain", trials, n), works, 5, 1)


def seven():
    trials = diffusion.simulate(diffusion.FULL, n := size(20_000, 200))
    works = [("a seven-parameter density", 10, per(n, diffusion.log_densities(trials)))]
    return contest("rtdists", in_r("rtdists", "time_full", trials, n), works, 5, 1)


def refits():
    at, count = diffusion.PLAIN, size(10_000, 100)
    sets = [
        diffusion.simulate(at, 100, seed).eval("rt * (2 * response - 1)").to_numpy()
        for seed in range(40)
    ]

    def simplex():
        like = peers.module("hddm_wfpt").wfpt.wiener_like

        def loss(x, signed):
            return -like(signed, x[0], 0, x[1], 0.5, 0, x[2], 0, 1e-4)

        with np.errstate(invalid="ignore"):
            return [minimize(loss, list(at.values()), (one,), "Nelder-Mead") for one in sets]

    ours = partial(
        cs.sampling_distribution,
        cs.Diffusion(free=list(at)),
        100,
        at,
        method="refit",
        n_resamples=count,
        workers=1,
    )
    works = [("a three-parameter refit of 100 trials", 20, per(count, ours))]
    return contest("hddm-wfpt with Nelder-Mead", per(len(sets), simplex), works)


def med_dec():
    trials, fit = medical_decisions()
    works = [
        (
            "55 people's diffusions, with intervals, on two cores",
            2,
            per(1, lambda: fit(workers=2).table),
        )
    ]
    return contest("fddm, from one start", in_r("fddm", "time_people", trials, 1), works, 5, 1)


def varying():
    for case, work in some(
        {"collapse": "collapsing bounds", "conflict": "the conflict model"}.items()
    ):
        ours, theirs = diffusion.varying_fits(case, "differential_evolution")
        works = [(f"{work}, one person, with intervals", 30, per(1, ours))]
        yield from contest("PyDDM's default search", per(1, theirs), works, 3, 1)


def delta_rule():
    trials, people = learning.study(size(100, 5))
    groups = cs.fit(cs.DeltaRule(), trials, by="person", workers=1)._cells.grouped.groups

    def estimates():
        """As refits are found: one climb a person, here from a fixed start as SciPy's is."""
        for group in groups:
            start = np.tile(learning.START, (len(group.y), 1))
            start = group.likelihood.space.points(dict(zip(USUAL, start.T, strict=True)))
            group.likelihood.climb(group.y, group.n, start, 1e-3)

    works = [("delta rule, 100 people × 200 trials, estimates", 50, per(1, estimates))]
    return contest(
        "SciPy loop", per(1, partial(learning.scipy_loop, learning.numpy_loss, people)), works
    )


def population():
    trials, fit = samplers.joint_study("discounting", 30)

    def theirs():
        return samplers.sample(samplers.joint_hierarchy("discounting", trials))[1]

    return contest(
        "NumPyro",
        theirs,
        [("a joint population of 30 people, discounting", 100, per(1, fit))],
        3,
        1,
    )


def frame():
    found = [(np.quantile(seconds, 0.99), name, step) for name, step, seconds in live.latencies()]
    for kind, work in {"update": "a live update", "choice": "choosing the next stimulus"}.items():
        seconds, name, _ = max(one for one in found if one[2] == kind)
        yield row(
            f"{work}, 99th percentile of the slowest model ({name})",
            seconds,
            "a 120 Hz frame",
            FRAME,
            1,
        )


ROWS = (
    ez,
    kl,
    cpt,
    verdict,
    wiener,
    seven,
    refits,
    med_dec,
    varying,
    delta_rule,
    population,
    frame,
)
ROWS = {one.__name__.replace("_", "-"): one for one in ROWS}


@part
def targets(*rows: one_of(ROWS)):
    """Every speed target on one core, beside its peer."""
    absent = []
    for name, measure in named(ROWS, rows):
        try:
            yield from measure()
        except Absent as missing:
            absent.append(f"{missing} is absent, so the rows of {name} are left out.")
    yield from absent
