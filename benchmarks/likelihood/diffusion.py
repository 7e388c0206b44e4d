"""The full diffusion model and its rivals."""

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered
from benchmarks.harness.options import chosen, named, one_of, size, some
from benchmarks.plain import diffusion

AT = {"drift": 1.2, "boundary": 1.6, "ndt": 0.35}
#: By name, the share of guesses at 0.1 to 3 s, and the deadline.
SETTINGS = {"clean": (0, None), "guesses": (0.03, None), "deadline": (0, 1.5), "both": (0.03, 1.5)}

LAPSES, TRIALS = 0.02, 400
CONGRUENT = {"congruent": np.arange(TRIALS) % 2}
COLLAPSE = {"drift": 1.0, "boundary": 2.2, "ndt": 0.3, "collapse": 1.2}
CONFLICT = {
    "drift": 4,
    "boundary": 1,
    "ndt": 0.33,
    "amplitude": 0.16,
    "tau": 0.1,
    "ndt_range": 0.12,
}


def spoil(rng, trials, share, deadline, between=(0.1, 3)):
    trials, hit = trials.copy(), rng.random(len(trials)) < share
    trials.loc[hit, "rt"] = rng.uniform(*between, hit.sum())
    trials.loc[hit, "correct"] = rng.integers(2, size=hit.sum())
    trials.loc[trials.rt > (deadline or np.inf), ["rt", "correct"]] = np.nan
    return trials


def fit(model, trials, n, **options):
    return cs.fit(
        model, trials.assign(subject=np.arange(len(trials)) // n), by="subject", **options
    )


def cells(rng, sets, n):
    for name, (share, deadline) in some(SETTINGS.items()):
        at = AT | {"ndt_range": 0.15}
        trials = spoil(rng, diffusion.trials(rng, sets * n, **at), share, deadline)
        table = fit(cs.Diffusion(), trials, n, deadline=deadline).table
        yield name, covered(table, at | {"contaminants": share})


def weights(rng, sets, n):
    truth = {"drift: x": 0.4, "drift: Intercept": 1.2, "boundary: x": -0.1}
    formula = dict.fromkeys(["drift", "boundary"], "~ x")
    for name in ("clean", "both"):
        x, (share, deadline) = rng.standard_normal(sets * n).round(3), SETTINGS[name]
        trials = diffusion.trials(
            rng, sets * n, 1.2 + 0.4 * x, 1.6 * np.exp(-0.1 * x), 0.35, ndt_range=0.15
        )
        trials = spoil(rng, trials, share, deadline).assign(x=x)
        own = fit(cs.Diffusion(), trials, n, formula=formula, deadline=deadline).coefficients
        yield name, covered(own.assign(row=own.parameter + ": " + own.term), truth, "row")


def weak(rng, sets, n):
    at = AT | {"start": 0.55, "drift_sd": 0.8, "start_range": 0.25, "ndt_range": 0.15}
    found = fit(cs.Diffusion(free=list(at)), diffusion.trials(rng, sets * n, **at), n)
    yield "seven free", covered(found.table, at)
    yield "cells flagged", {flag.name: 100 * mask.mean() for flag, mask in found.flags.items()}


def advice(rng, sets, n):
    """Each violation of the EZ model, under the model that its verdict recommends."""
    for name, amount in some([("start", 0.65), ("drift_sd", 1.0), ("start_range", 0.6)]):
        model = cs.Diffusion(free=[*cs.Diffusion().free, name])
        trials = diffusion.trials(rng, sets * n, **AT, **{name: amount})
        yield f"{name} {amount}", covered(fit(model, trials, n).table, AT)


def guesses(rng, sets, n):
    for between in ((0.1, 0.3), (0.15, 0.35)):
        trials = spoil(rng, diffusion.trials(rng, sets * n, **AT), 0.05, None, between)
        yield f"5% at {between} s", covered(fit(cs.Diffusion(), trials, n).table, AT)
    yield "the same, min_rt=0.35", covered(fit(cs.Diffusion(), trials, n, min_rt=0.35).table, AT)


#: Each section, with its data sets and their trials.
SECTIONS = {
    "short": (cells, 800, 100),
    "long": (cells, 300, 1000),
    "weights": (weights, 300, 200),
    "weak": (weak, 150, 200),
    "advice": (advice, 300, 200),
    "guesses": (guesses, 400, 200),
}


@part
def diffusion_coverage(*sections: one_of(SECTIONS)):
    """Diffusion: guesses, deadlines, covariates and variabilities."""
    for name, (section, sets, n) in named(SECTIONS, sections):
        for case, shares in section(np.random.default_rng(0), size(sets, 2), n):
            yield {"section": name, "sets": sets, "trials": n, "case": case, "%": shares}


def rivals():
    own = cs.DiffusionModel(
        drift=lambda gain, coherence: gain * coherence,
        boundary=lambda t, boundary, fall: boundary - fall * t,
        bounds={"gain": (0, 20), "fall": (0, 3)},
    )
    shared = {"ndt": 0.3, "ndt_range": 0.1, "contaminants": LAPSES}
    race = {"boundary": 0.8, "start_range": 0.8, "ndt": 0.2, "contaminants": LAPSES}
    coherence = {"coherence": np.resize([0.1, 0.3], TRIALS)}
    return {
        "collapse": (
            cs.Diffusion(free=[*COLLAPSE, "ndt_range", "contaminants"]),
            TRIALS,
            shared | COLLAPSE,
        ),
        "conflict": (cs.Conflict(), CONGRUENT, shared | CONFLICT | {"start_range": 0.5}),
        "own": (own, coherence, shared | {"gain": 6, "fall": 0.7, "boundary": 2}),
        "lba": (cs.LBA(), TRIALS, race | {"drift": 2.8, "drift_error": 1.2}),
    }


@part
def rival_coverage(*words: str):
    """Collapsing bounds, conflict, a user's diffusion and the LBA."""
    for name, (model, design, at) in chosen(rivals(), words):
        trials = pd.concat(
            cs.simulate(model, design, at, rng=seed).assign(person=seed)
            for seed in range(size(100, 1))
        )
        yield {"model": name, "covered": covered(cs.fit(model, trials, by="person").table, at)}
