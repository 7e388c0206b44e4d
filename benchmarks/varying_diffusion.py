"""Accuracy, speed and coverage of the models in docs/rival-models.md.

python benchmarks/varying_diffusion.py [accuracy] [speed] [coverage] [--sets 200] [--model lba]

Accuracy and speed are beside PyDDM, if it is installed. Times are CPU seconds on one thread.
"""

import argparse
import logging
import time
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import cogsure as cs
from cogsure.models.base.timed import Responses
from cogsure.models.diffusion.varying import collapsing

TRIALS, LAPSES = 400, 0.02
# PyDDM's cost grows with the longest RT, so it is given no more than it needs.
LONGEST = {"collapse": 3.0, "conflict": 1.5}
CONGRUENT = {"congruent": np.arange(TRIALS) % 2}
# The process, the true values, the ranges that both programs search, and the design.
CASES = {
    "collapse": (
        collapsing.PROCESS,
        {"drift": 1.0, "boundary": 2.2, "ndt": 0.3, "collapse": 1.2},
        {"drift": (0, 5), "boundary": (0.5, 5), "ndt": (0.05, 0.6), "collapse": (0, 5)},
        TRIALS,
    ),
    "conflict": (
        cs.Conflict.process,
        {"drift": 4, "boundary": 1, "ndt": 0.33, "amplitude": 0.16, "tau": 0.1, "ndt_range": 0.12},
        {
            **{"drift": (0, 10), "boundary": (0.4, 2), "ndt": (0.15, 0.6)},
            **{"amplitude": (0, 0.5), "tau": (0.015, 0.5), "ndt_range": (0.01, 0.3)},
        },
        CONGRUENT,
    ),
}


def ours(case):
    bounds = CASES[case][2]
    kind = cs.Diffusion if case == "collapse" else cs.Conflict
    return kind(free=list(bounds), fixed={"contaminants": LAPSES}, bounds=bounds)


def theirs(case, parameters, step=0.005, lapses=LAPSES):
    """The same model in PyDDM. Its default step is 0.005, in both time and evidence."""
    import pyddm

    logging.getLogger("pyddm").setLevel(logging.ERROR)

    def pulse(t, drift, amplitude, tau, congruent):
        return drift + (2 * congruent - 1) * amplitude / tau * np.exp(1 - t / tau) * (1 - t / tau)

    def uniform(T, ndt, ndt_range):
        inside = np.clip((ndt_range / 2 - abs(T - ndt)) / step + 0.5, 0, 1)
        return inside / inside.sum()

    if case == "collapse":
        form = {
            "drift": "drift",
            "bound": lambda t, boundary, collapse: boundary / (1 + np.exp(collapse * t)),
            "nondecision": "ndt",
        }
    else:
        form = {
            "drift": pulse,
            "bound": lambda boundary: boundary / 2,
            "nondecision": uniform,
            "conditions": ["congruent"],
        }
    grid = {"dx": step, "dt": step, "T_dur": LONGEST[case]}
    return pyddm.gddm(**form, parameters=dict(parameters), mixture_coef=lapses, **grid)


def density(process, at, rt):
    """Errors, then correct responses, on incongruent trials."""
    at = {k: np.full((2, 1), v) for k, v in ({"ndt_range": 0, "congruent": 0} | at).items()}
    rt = np.tile(rt, (2, 1))
    trials = Responses(rt, 0 * rt + [[0], [1]], np.zeros(rt.shape, int))
    return np.exp(process.log_density(trials, at)[0])


def accuracy():
    print("Share of trials misplaced (total variation), against 8 times our resolution")
    for case, (process, at, *_) in CASES.items():
        exact, rt = replace(process, resolution=8), np.arange(0, LONGEST[case], 0.001)
        gap = abs(density(process, at, rt) - density(exact, at, rt)).sum() * 0.001 / 2
        print(f"{case}: cogsure {gap:.5f}")
        for step in (0.005, 0.001, 0.0002) if find_spec("pyddm") else ():
            model = theirs(case, at, step, 0)
            solved = model.solve({"congruent": 0} if case == "conflict" else {})
            found = np.array([solved.pdf("error"), solved.pdf("correct")])
            gap = abs(found - density(exact, at, model.t_domain())).sum() * step / 2
            print(f"  PyDDM at step {step}: {gap:.5f}")


def timed(work, *arguments, **options):
    before = time.process_time()
    return work(*arguments, **options), time.process_time() - before


def speed(people=3):
    for case, (process, at, _, design) in CASES.items():
        rows, methods = [], ("differential_evolution", "simplex") if find_spec("pyddm") else ()
        for person in range(people):
            data = cs.simulate(ours(case), design, at, rng=person + 1)
            data = data[data["rt"] < LONGEST[case]]
            if not person:
                our_fit(case, data)  # Pays for imports.
            fits = {"cogsure, with intervals": timed(our_fit, case, data)}
            fits |= {f"PyDDM, {m}": timed(peer_fit, case, data, m, person + 1) for m in methods}
            for name, (found, seconds) in fits.items():
                rows.append((name, seconds, loglik(process, found, data, LONGEST[case])))
        table = pd.DataFrame(rows, columns=["program", "seconds", "loglik"])
        means = table.groupby("program", sort=False).mean()
        print(f"{case}\n{means.assign(ratio=means['seconds'] / means['seconds'].iloc[0]).round(2)}")


def our_fit(case, data):
    return cs.fit(ours(case), data, workers=1).table.set_index("parameter")["estimate"].to_dict()


def peer_fit(case, data, method, seed):
    import pyddm

    sample = pyddm.Sample.from_pandas_dataframe(data, "rt", "correct")
    options = {"fitparams": {"seed": seed}} if method == "differential_evolution" else {}
    model = theirs(case, CASES[case][2])
    pyddm.fit_adjust_model(sample, model, fitting_method=method, verbose=False, **options)
    names = (name.replace("nondectime", "ndt") for name in model.get_model_parameter_names())
    return dict(zip(names, map(float, model.get_model_parameters()), strict=True))


def loglik(process, at, data, longest):
    """Solved finely, with PyDDM's contaminants."""
    at = {k: np.full((1, 1), v) for k, v in ({"ndt_range": 0} | at).items()}
    kind = np.asarray(data.get("congruent", 0 * data["correct"]), int)
    trials = Responses(*(np.asarray(v)[None] for v in (data["rt"], data["correct"], kind)))
    at["congruent"] = np.array([[0.0, 1.0]])
    decided = np.exp(replace(process, resolution=8).log_density(trials, at)[0])
    return np.log((1 - LAPSES) * decided + LAPSES / (2 * longest)).sum()


def coverage(sets, chosen):
    own = cs.DiffusionModel(
        drift=lambda gain, coherence: gain * coherence,
        boundary=lambda t, boundary, fall: boundary - fall * t,
        bounds={"gain": (0, 20), "fall": (0, 3)},
    )
    shared = {"ndt": 0.3, "ndt_range": 0.1, "contaminants": LAPSES}
    race = {"boundary": 0.8, "start_range": 0.8, "ndt": 0.2, "contaminants": LAPSES}
    cases = {
        "collapse": (
            cs.Diffusion(free=[*CASES["collapse"][1], "ndt_range", "contaminants"]),
            TRIALS,
            shared | CASES["collapse"][1],
        ),
        "conflict": (
            cs.Conflict(),
            CONGRUENT,
            shared | CASES["conflict"][1] | {"start_range": 0.5},
        ),
        "own": (
            own,
            {"coherence": np.resize([0.1, 0.3], TRIALS)},
            shared | {"gain": 6, "fall": 0.7, "boundary": 2},
        ),
        "lba": (cs.LBA(), TRIALS, race | {"drift": 2.8, "drift_error": 1.2}),
    }
    for name in chosen or cases:
        model, design, at = cases[name]
        data = pd.concat(
            pd.DataFrame(cs.simulate(model, design, at, rng=seed)).assign(person=seed)
            for seed in range(sets)
        )
        table, seconds = timed(lambda d=data, m=model: cs.fit(m, d, by="person", workers=1).table)
        truth = table["parameter"].map(at)
        covered = (table["lower"] <= truth) & (truth <= table["upper"])
        shares = covered.groupby(table["parameter"], sort=False).mean().round(3).to_dict()
        print(f"{name}, {seconds / sets:.3f} s a person: {shares}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed", "coverage"])
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--model", action="append", help="for coverage; all by default")
    given = parser.parse_args()
    parts = {
        "accuracy": accuracy,
        "speed": speed,
        "coverage": lambda: coverage(given.sets, given.model),
    }
    with threadpool_limits(1):
        for part in given.parts:
            parts[part]()
