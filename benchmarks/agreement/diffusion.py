"""The densities of the diffusion models beside hddm-wfpt, rtdists and PyDDM."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import integrate

import cogsure as cs
from benchmarks.harness import peers
from benchmarks.harness.command import part
from benchmarks.harness.options import (
    size,
)
from benchmarks.likelihood.diffusion import COLLAPSE, CONFLICT, CONGRUENT, LAPSES, TRIALS
from cogsure.models.base.timed import Responses
from cogsure.models.diffusion import passage
from cogsure.models.diffusion.varying import collapsing

NEUTRAL = {"start": 0.5, "drift_sd": 0.0, "start_range": 0.0, "ndt_range": 0.0}
PLAIN = {"drift": 1.2, "boundary": 1.5, "ndt": 0.35}
FULL = PLAIN | {"start": 0.45, "drift_sd": 0.9, "start_range": 0.25, "ndt_range": 0.15}

# PyDDM's cost grows with the longest RT, so it is given no more than it needs.
LONGEST = {"collapse": 3.0, "conflict": 1.5}
# The process, the true values, the ranges that both programs search, and the design.
VARYING = {
    "collapse": (
        collapsing.PROCESS,
        COLLAPSE,
        {"drift": (0, 5), "boundary": (0.5, 5), "ndt": (0.05, 0.6), "collapse": (0, 5)},
        TRIALS,
    ),
    "conflict": (
        cs.Conflict.process,
        CONFLICT,
        {
            **{"drift": (0, 10), "boundary": (0.4, 2), "ndt": (0.15, 0.6)},
            **{"amplitude": (0, 0.5), "tau": (0.015, 0.5), "ndt_range": (0.01, 0.3)},
        },
        CONGRUENT,
    ),
}


def simulate(at, n, seed=0):
    at = NEUTRAL | at
    return cs.simulate(cs.Diffusion(free=list(at)), n, at, rng=seed).assign(**at)


def values(trials):
    return {name: trials[name].to_numpy()[None, :1] for name in FULL} | {"sign": np.ones((1, 1))}


def log_densities(trials, wanted=()):
    """A function that gives the log densities."""
    rt, response = (trials[name].to_numpy()[None] for name in ("rt", "response"))
    data, at = Responses(rt, response.astype(int), np.zeros(rt.shape, int)), values(trials)
    return lambda: passage.log_density(data, at, wanted)[0][0]


def hddm(trials, rt=None):
    at = trials.iloc[0]
    signed = (trials.rt * (2 * trials.response - 1)).to_numpy() if rt is None else rt
    arguments = at.drift, at.drift_sd, at.boundary, at.start, at.start_range, at.ndt, at.ndt_range
    return peers.module("hddm_wfpt").wfpt.pdf_array(signed, *arguments, 1e-12)


def averaged(trials):
    """hddm-wfpt's density over 80 times and 24 starts. Its own quadrature is off by up to .03."""
    at, ((u, du), (z, dz)) = trials.iloc[0], map(np.polynomial.legendre.leggauss, (80, 24))
    decision = trials.rt.to_numpy() - at.ndt
    low, high = (np.sqrt((decision + side * at.ndt_range / 2).clip(0)) for side in (-1, 1))
    root = low + np.outer(u + 1, high - low) / 2
    signed = (root**2 * (2 * trials.response.to_numpy() - 1)).ravel()
    plain = trials[:1].assign(ndt=0, ndt_range=0, start_range=0)
    density = dz @ [hddm(plain.assign(start=at.start + x * at.start_range / 2), signed) for x in z]
    return du @ (density.reshape(root.shape) * root) * (high - low) / at.ndt_range / 2


@part
def beside_hddm():
    """The densities of `Diffusion` beside those of hddm-wfpt and rtdists."""
    rng, rows = np.random.default_rng(0), []
    for seed in range(size(12, 1)):
        at = {"drift": rng.uniform(-4, 4), "boundary": rng.uniform(0.6, 2.5), "ndt": 0.4}
        at |= {"start": rng.uniform(0.35, 0.65), "drift_sd": rng.uniform(0, 2) * (seed % 2)}
        trials = simulate(at, 1000, seed)
        density = np.exp(log_densities(trials)())
        for name, peer in (
            ("hddm-wfpt", hddm(trials)),
            ("rtdists", peers.in_r("rtdists", "density", trials).density),
        ):
            rows.append((f"density, relative to that of {name}", abs(density / peer - 1).max()))

        def both(t, trials=trials):
            return hddm(trials, np.array([t, -t])).sum()

        for t in trials.rt.quantile([0.02, 0.5, 0.98]):
            peer = integrate.quad(both, t, t + 40, epsabs=1e-10, points=[t + 0.5, t + 3])[0]
            rows.append(
                (
                    "survival",
                    abs(passage.survival(np.array([[t]]), values(trials), ())[0].item() - peer),
                )
            )
        at |= {"start_range": rng.uniform(0, 0.6), "ndt_range": rng.uniform(0.02, 0.4)}
        if seed < 6:
            trials = simulate(at, size(4000, 100), seed)
            gap = abs(log_densities(trials)().sum() - np.log(averaged(trials)).sum())
            rows.append(("log-likelihood of 4,000 trials, seven parameters", gap))
    yield pd.DataFrame(rows, columns=["value", "largest gap"]).groupby("value").max()


def in_pyddm(case, parameters, step=0.005, lapses=LAPSES):
    """The same model in PyDDM. Its default step is 0.005, in both time and evidence."""
    pyddm = peers.module("pyddm")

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


def densities(process, at, rt):
    """Errors, then correct responses, on incongruent trials."""
    at = {k: np.full((2, 1), v) for k, v in ({"ndt_range": 0, "congruent": 0} | at).items()}
    rt = np.tile(rt, (2, 1))
    trials = Responses(rt, 0 * rt + [[0], [1]], np.zeros(rt.shape, int))
    return np.exp(process.log_density(trials, at)[0])


def varying_fits(case, method):
    """Functions that fit one person's trials, with cogsure and with PyDDM."""
    _, at, bounds, design = VARYING[case]
    kind = cs.Diffusion if case == "collapse" else cs.Conflict
    model = kind(free=list(bounds), fixed={"contaminants": LAPSES}, bounds=bounds)
    trials = cs.simulate(model, design, at, rng=1)
    trials = trials[trials.rt < LONGEST[case]]

    def theirs():
        pyddm, other = peers.module("pyddm"), in_pyddm(case, bounds)
        sample = pyddm.Sample.from_pandas_dataframe(trials, "rt", "correct")
        search = {"seed": 1} | size({}, {"maxiter": 1, "polish": False})
        options = {"fitparams": search} if method == "differential_evolution" else {}
        pyddm.fit_adjust_model(sample, other, fitting_method=method, verbose=False, **options)

    return lambda: cs.fit(model, trials, workers=1).table, theirs


@part
def beside_pyddm():
    """The share of trials that the solver of varying diffusions misplaces, beside PyDDM's."""
    for case, (process, at, *_) in VARYING.items():
        exact, rt = replace(process, resolution=8), np.arange(0, LONGEST[case], 0.001)
        gaps = {"cogsure": abs(densities(process, at, rt) - densities(exact, at, rt)).sum() * 0.001}
        for step in size((0.005, 0.001, 0.0002), (0.005,)):
            model = in_pyddm(case, at, step, 0)
            solved = model.solve({"congruent": 0} if case == "conflict" else {})
            found = np.array([solved.pdf("error"), solved.pdf("correct")])
            gaps[f"PyDDM, steps of {step}"] = (
                abs(found - densities(exact, at, model.t_domain())).sum() * step
            )
        yield {"% misplaced": case} | {name: 100 * gap / 2 for name, gap in gaps.items()}
