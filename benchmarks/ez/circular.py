"""The circular diffusion model."""

from itertools import product

import numpy as np

import cogsure as cs
from benchmarks.ez.ddm import SEED, four_ways, screened_out
from benchmarks.harness.command import part
from benchmarks.harness.counting import ranges
from benchmarks.harness.options import size, some
from cogsure.core.trials import Trials
from cogsure.engines.screening import Screening

MODEL = cs.CDM()
SUMMARIES = ["n", "mean_angle", "resultant", "mean_rt", "var_rt"]
GRIDS = {
    "usual": ((0.8, 1.2, 2, 3, 5, 8), (30, 50, 100, 400)),
    "weak": ((0, 0.1, 0.2, 0.4, 0.6), (30, 100, 400)),
    "few": ((0.8, 2, 8, 50), (10, 20)),
}


def simulate(rng, kappa, n, cells):
    # Only κ and n matter: the angle, radius and ndt just turn, scale and shift the data.
    truth = {"angle": 3.0, "drift": kappa / 1.2, "boundary": 1.2, "ndt": 0.3}
    at = {name: np.full((cells, 1), value) for name, value in truth.items()}
    return Trials.stacked(MODEL.simulate(rng, n, at)), truth


def grid(rng, kappas, sizes, cells):
    rows, dropped = [], []
    for kappa, n in some(product(kappas, sizes)):
        trials, truth = simulate(rng, kappa, n, cells)
        kept = Screening().apply(trials, MODEL.layouts[0]).kept
        dropped.append(1 - kept.counts.mean() / n)
        study = MODEL.summarize(kept)
        rows += four_ways(MODEL, cs.bootstrap(MODEL, **study), study, SUMMARIES, truth)
    yield ranges(rows, "way")
    yield screened_out(dropped)


def sampling(rng, cells):
    """The law against estimates from trials: differences in SDs, and the ratio of SDs."""
    rows = []
    for kappa, n in some(product((0, 0.4, 0.8, 2, 8), (15, 30, 100))):
        trials, truth = simulate(rng, kappa, n, cells)
        estimates = cs.bootstrap(MODEL, **MODEL.summarize(trials)).estimate
        estimates["angle"] = 3 + (estimates["angle"] - 3 + np.pi) % (2 * np.pi) - np.pi
        law = cs.sampling_distribution(MODEL, n, truth)
        for name, values in estimates.items():
            gaps = np.subtract(law.interval()[name], np.quantile(values, [0.025, 0.975]))
            found = {
                "mean": law.mean()[name] - values.mean(),
                "sd": law.sd()[name],
                "limits": abs(gaps).max(),
            }
            rows.append(
                {"n": n, "parameter": name} | {k: v / values.std() for k, v in found.items()}
            )
    return ranges(rows, ["n", "parameter"], digits=2)


@part
def cdm_coverage():
    """CDM: coverage, and the sampling law that plans use."""
    rng, cells = np.random.default_rng(SEED), size(10_000, 100)
    for kappas, sizes in GRIDS.values():
        yield f"κ from {kappas[0]} to {kappas[-1]}, with {sizes[0]} to {sizes[-1]} trials:"
        yield from grid(rng, kappas, sizes, cells)
    yield "The sampling law against estimates from trials, in their SDs:"
    yield sampling(rng, cells)
