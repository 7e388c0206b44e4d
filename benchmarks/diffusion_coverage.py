"""How often `Diffusion`'s 95% intervals hold, on trials from a simulator of its own.

python benchmarks/diffusion_coverage.py cells|weights|weak|advice|guesses [DATA SETS] [TRIALS ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import cogsure as cs

AT = {"drift": 1.2, "boundary": 1.6, "ndt": 0.35}
STEP = 1e-3
RNG = np.random.default_rng(0)
#: By name, the share of guesses at 0.1 to 3 s, and the deadline.
SETTINGS = {"clean": (0, None), "guesses": (0.03, None), "deadline": (0, 1.5), "both": (0.03, 1.5)}


def walk(size, drift, boundary, ndt, start=0.5, drift_sd=0, start_range=0, ndt_range=0):
    """Euler steps, with the chance of a crossing between two steps from the Brownian bridge."""
    drift = drift + drift_sd * RNG.standard_normal(size)
    boundary = np.broadcast_to(boundary, size)
    x = boundary * (start + start_range * (RNG.random(size) - 0.5))
    rt, response, going = (
        ndt + ndt_range * (RNG.random(size) - 0.5),
        np.zeros(size),
        np.arange(size),
    )
    steps = 0
    while len(going):
        new = x + drift * STEP + STEP**0.5 * RNG.standard_normal(len(x))
        reach = STEP / 2 * RNG.standard_exponential(len(x))
        up = (boundary - x) * (boundary - new) < reach
        done = up | (x * new < reach)
        rt[going[done]] += STEP * (steps + RNG.random(done.sum()))
        response[going[done]] = up[done]
        going, x, drift, boundary = (own[~done] for own in (going, new, drift, boundary))
        steps += 1
    return pd.DataFrame({"rt": rt, "correct": response})


def spoil(trials, share, deadline, times=(0.1, 3)):
    trials, hit = trials.copy(), RNG.random(len(trials)) < share
    trials.loc[hit, "rt"] = RNG.uniform(*times, hit.sum())
    trials.loc[hit, "correct"] = RNG.integers(2, size=hit.sum())
    trials.loc[trials.rt > (deadline or np.inf), ["rt", "correct"]] = np.nan
    return trials


def show(label, table, truth, by="parameter"):
    table = table[table[by].isin(truth)]
    held = table[by].map(truth).between(table.lower, table.upper).groupby(table[by], sort=False)
    print(
        f"{label:24}", "  ".join(f"{k} {100 * v:.1f}" for k, v in held.mean().items()), flush=True
    )


def fit(model, trials, n, **options):
    return cs.fit(
        model,
        trials.assign(subject=np.arange(len(trials)) // n),
        by="subject",
        workers=1,
        **options,
    )


def cells(sets, n):
    for name, (share, deadline) in SETTINGS.items():
        at = AT | {"ndt_range": 0.15}
        trials = spoil(walk(sets * n, **at), share, deadline)
        table = fit(cs.Diffusion(), trials, n, deadline=deadline).table
        show(f"{n} trials, {name}", table, at | {"contaminants": share})


def weights(sets, n):
    truth = {"drift: x": 0.4, "drift: Intercept": 1.2, "boundary: x": -0.1}
    for name in ("clean", "both"):
        x, (share, deadline) = RNG.standard_normal(sets * n).round(3), SETTINGS[name]
        trials = walk(sets * n, 1.2 + 0.4 * x, 1.6 * np.exp(-0.1 * x), 0.35, ndt_range=0.15)
        trials, formula = (
            spoil(trials, share, deadline).assign(x=x),
            dict.fromkeys(["drift", "boundary"], "~ x"),
        )
        own = fit(cs.Diffusion(), trials, n, formula=formula, deadline=deadline).coefficients
        show(f"{n} trials, {name}", own.assign(row=own.parameter + ": " + own.term), truth, "row")


def weak(sets, n):
    at = AT | {"start": 0.55, "drift_sd": 0.8, "start_range": 0.25, "ndt_range": 0.15}
    found = fit(cs.Diffusion(free=list(at)), walk(sets * n, **at), n)
    show(f"{n} trials", found.table, at)
    print({flag.name: f"{mask.mean():.0%}" for flag, mask in found.flags.items()})


def advice(sets, n):
    """Each violation of the EZ model, under the model that its verdict recommends."""
    usual = cs.Diffusion().free
    for name, size in (("start", 0.65), ("drift_sd", 1.0), ("start_range", 0.6)):
        trials = walk(sets * n, **AT, **{name: size})
        show(f"{name} {size}", fit(cs.Diffusion(free=[*usual, name]), trials, n).table, AT)


def guesses(sets, n):
    for times in ((0.1, 0.3), (0.15, 0.35)):
        trials = spoil(walk(sets * n, **AT), 0.05, None, times)
        show(f"5% at {times} s", fit(cs.Diffusion(), trials, n).table, AT)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    job, sets, *sizes = [*sys.argv[1:], *["500", "200"][len(sys.argv) - 2 :]]
    for size in sizes:
        {"cells": cells, "weights": weights, "weak": weak, "advice": advice, "guesses": guesses}[
            job
        ](int(sets), int(size))
