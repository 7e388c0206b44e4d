"""`Diffusion` beside fddm, rtdists and hddm-wfpt: agreement, and speed on one core.

    python benchmarks/diffusion_speed.py [MED_DEC_FOLDER]

It needs hddm_wfpt, and Rscript with fddm and rtdists; R_LIBS may say where those are.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from hddm_wfpt import wfpt
from scipy import integrate, optimize

import cogsure as cs
from cogsure.models.base.timed import Responses
from cogsure.models.diffusion import passage

NEUTRAL = {"start": 0.5, "drift_sd": 0.0, "start_range": 0.0, "ndt_range": 0.0}
PLAIN = {"drift": 1.2, "boundary": 1.5, "ndt": 0.35}
FULL = PLAIN | {"start": 0.45, "drift_sd": 0.9, "start_range": 0.25, "ndt_range": 0.15}


def timed(work, clock=time.process_time):
    def once():
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(4))


def in_r(job, table, *more):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "trials.csv", index=False)
        command = ["Rscript", Path(__file__).with_name("diffusion_peers.R"), job, path, *more]
        return np.array(subprocess.check_output(command).split(), float)


def simulate(at, n, seed=0):
    at = NEUTRAL | at
    return cs.simulate(cs.Diffusion(free=list(at)), n, at, rng=seed).assign(**at)


def values(trials):
    return {name: trials[name].to_numpy()[None, :1] for name in FULL} | {"sign": np.ones((1, 1))}


def ours(trials, wanted=()):
    """A function that gives the log densities."""
    rt, response = (trials[name].to_numpy()[None] for name in ("rt", "response"))
    data, at = Responses(rt, response.astype(int), np.zeros(rt.shape, int)), values(trials)
    return lambda: passage.log_density(data, at, wanted)[0][0]


def hddm(trials, rt=None):
    at = trials.iloc[0]
    signed = (trials.rt * (2 * trials.response - 1)).to_numpy() if rt is None else rt
    given = at.drift, at.drift_sd, at.boundary, at.start, at.start_range, at.ndt, at.ndt_range
    return wfpt.pdf_array(signed, *given, 1e-12)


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


def agreement():
    rng, exact, tails, sums = np.random.default_rng(0), [], [], []
    for seed in range(12):
        at = {"drift": rng.uniform(-4, 4), "boundary": rng.uniform(0.6, 2.5), "ndt": 0.4}
        at |= {"start": rng.uniform(0.35, 0.65), "drift_sd": rng.uniform(0, 2) * (seed % 2)}
        trials = simulate(at, 1000, seed)
        density = np.exp(ours(trials)())
        exact.append(
            [abs(density / peer - 1).max() for peer in (hddm(trials), in_r("density", trials, "9"))]
        )
        for t in trials.rt.quantile([0.02, 0.5, 0.98]):
            both = lambda x, own=trials: hddm(own, np.array([x, -x])).sum()  # noqa: E731
            peer = integrate.quad(both, t, t + 40, epsabs=1e-10, points=[t + 0.5, t + 3])[0]
            tails.append(
                abs(passage.survival(np.array([[t]]), values(trials), ())[0].item() - peer)
            )
        at |= {"start_range": rng.uniform(0, 0.6), "ndt_range": rng.uniform(0.02, 0.4)}
        if seed < 6:
            trials = simulate(at, 4000, seed)
            sums.append(abs(ours(trials)().sum() - np.log(averaged(trials)).sum()))
    print("density, largest relative gap from hddm-wfpt and rtdists:", np.max(exact, 0))
    print(f"survival, largest gap from hddm-wfpt's integral: {max(tails):.2g}")
    print(f"log-likelihood of 4,000 trials, seven parameters, largest gap: {max(sums):.2g}")


def show(job, own, peer, unit, name):
    scale = {"ns": 1e9, "µs": 1e6, "s": 1}[unit]
    print(f"{job}: {own * scale:.3g} {unit}; {name} {peer * scale:.3g} {unit}; {peer / own:.1f}x")


def speed():
    trials = simulate(PLAIN | {"start": 0.45}, n := 500_000)
    # In the blocks that a fit takes.
    blocks = [ours(trials[at : at + 25_000], (*PLAIN, "start")) for at in range(0, n, 25_000)]
    own = timed(lambda: [block() for block in blocks])
    show("density with four scores", own / n, in_r("fddm", trials)[0] / n, "ns", "fddm without")
    trials = simulate(FULL, n := 20_000)
    show(
        "seven-parameter density",
        timed(ours(trials)) / n,
        in_r("rtdists", trials)[0] / n,
        "µs",
        "rtdists",
    )

    model = cs.Diffusion(free=list(PLAIN))
    own = timed(lambda: cs.sampling_distribution(model, 100, PLAIN, method="refit", workers=1))
    sets = [
        simulate(PLAIN, 100, seed).eval("rt * (2 * response - 1)").to_numpy() for seed in range(40)
    ]

    def loss(x, signed):
        return -wfpt.wiener_like(signed, x[0], 0, x[1], 0.5, 0, x[2], 0, 1e-4)

    start = list(PLAIN.values())
    peer = timed(lambda: [optimize.minimize(loss, start, (s,), "Nelder-Mead") for s in sets])
    show("refit of 100 trials", own / 10_000, peer / len(sets), "µs", "hddm-wfpt")


def med_dec(folder):
    trials = pd.read_csv(folder / "trials.csv").query("rt >= 0")
    trials = trials.assign(response=1 * (trials.response == "blast"))[
        ["subject", "classification", "response", "rt"]
    ]
    model = cs.Diffusion(free=[*PLAIN, "start", "drift_sd"])

    def fit():
        found = cs.fit(model, trials, formula={"drift": "~ 0 + classification"}, screen=False)
        return found.statistics.set_index("subject").loglik, found.table

    gaps = pd.read_csv(folder / "reference.csv", index_col="subject").neg_loglik + fit()[0]
    print(f"med_dec, worst shortfall from the reference: {-gaps.min():.2g}")
    show(
        "med_dec, two cores", timed(fit, time.perf_counter), in_r("med_dec", trials)[0], "s", "fddm"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    with np.errstate(all="ignore"):
        agreement()
        speed()
    if sys.argv[1:]:
        med_dec(Path(sys.argv[1]))
