"""The time of the EZ bootstrap for each model, and of its paper's whole studies."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.ez import counts
from benchmarks.harness import peers
from benchmarks.harness.command import part
from benchmarks.harness.options import size, some
from benchmarks.harness.tables import duration, times
from benchmarks.harness.timing import best_time, best_times, peak_megabytes
from benchmarks.plain.diffusion import ez_bootstrap
from benchmarks.plain.experiments import wald
from cogsure.papers.ez import PROTOCOLS, STUDIES, run_study

PROGRAMS = {
    "DDM 1": "ezddm/ezb_single",
    "DDM 2": "ezddm/ezb_design_matrix",
    "CDM 1": "ezcdm/ezcdm_single",
    "CDM 2": "ezcdm/ezcdm_design_matrix",
}


def summaries(rng, cells):
    n = rng.integers(40, 400, cells)
    return {
        "n": n,
        "accuracy": rng.binomial(n, rng.uniform(0.55, 0.95, cells)) / n,
        "mean_rt": rng.uniform(0.5, 1, cells),
        "var_rt": rng.uniform(0.02, 0.1, cells),
    }


def one_by_one(model, cells):
    """A function that takes each cell from a call to its intervals."""
    singles = pd.DataFrame(cells).to_dict("records")
    return lambda: [cs.bootstrap(model, **cell).interval() for cell in singles]


def cells_of(rng, count):
    """By name, a model and the summaries of so many cells."""
    ddm, robust = summaries(rng, count), cs.DDM(robust=True)
    at = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3, "cell": np.arange(count)}
    quantiles = cs.fit(robust, cs.simulate(robust, 100, at, rng=rng), by="cell").summaries
    yield "DDM(robust=True)", robust, dict(quantiles.drop(columns="cell"))
    yield "a user's shifted Wald", wald(), {name: ddm[name] for name in ("n", "mean_rt", "var_rt")}
    for model in (cs.SDT(), cs.SourceMonitoring4(), cs.SourceMonitoring()):
        truth = dict.fromkeys(model.free, 0.7)
        yield type(model).__name__, model, counts.simulate(rng, model, 100, truth, count)


@part
def ez_speed():
    """The time of a cell for the other EZ models, and of a million for DDM."""
    rng, few, many = np.random.default_rng(), size(200, 5), size(10_000, 20)
    singles = pd.DataFrame(summaries(rng, few)).to_dict("records")
    plain = best_time(lambda: [ez_bootstrap(rng, **cell) for cell in singles]) / few
    yield f"The paper's algorithm for DDM, in plain NumPy, takes {duration(plain)} a cell."
    for name, model, cells in cells_of(rng, many):
        one = best_time(one_by_one(model, pd.DataFrame(cells)[:few])) / few
        batch = (
            best_time(lambda m=model, c=cells: cs.bootstrap(m, **c, workers=1).interval()) / many
        )
        yield {"model": name, "one cell": duration(one), "each of 10,000": duration(batch)}
    million = summaries(rng, size(1_000_000, 100))

    def job():
        cs.bootstrap(cs.DDM(), **million, workers=1).interval()

    yield f"A million DDM cells: {duration(best_time(job, 1))}, in {peak_megabytes(job):.0f} MB."


@part
def ez_studies():
    """The EZ paper's four studies, whole, beside its C programs."""
    replicates = size(10_000, 20)
    for name, program in some(PROGRAMS.items()):
        theirs = best_time(partial(peers.ez_program, program, replicates), 1)
        jobs = {
            f"{protocol}, {method}": partial(
                run_study, STUDIES[name], protocol, method, replicates, workers=1
            )
            for protocol, method in product(PROTOCOLS, ("published", "calibrated"))
        }
        ratios = {job: times(theirs / ours) for job, ours in best_times(jobs, 2).items()}
        yield {"study": name, "C program": duration(theirs)} | ratios
