"""Effects without a participant, where weighting and bias matter most."""

from functools import partial

import numpy as np

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import holds, span
from benchmarks.harness.options import chosen, size

METHODS = ("calibrated", "published")
DDM = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}
CASES = {
    "40 cells of 30, all pooled": (cs.DDM(), 30, DDM | {"cell": range(40)}, "~ 1"),
    "40 cells of 30, drift alone pooled": (
        cs.DDM(),
        30,
        DDM | {"boundary": np.linspace(0.8, 2, 40)},
        {"drift": "~ 1"},
    ),
    "20 cells of 50, drift 0 to 3 on a line": (
        cs.DDM(),
        50,
        DDM | {"x": np.linspace(0, 1, 20), "drift": np.linspace(0, 3, 20)},
        "~ x",
    ),
    "10 cells of 50, one error in each": (
        cs.DDM(),
        50,
        DDM | {"drift": 2.6, "boundary": 1.5, "cell": range(10)},
        "~ 1",
    ),
    "10 cells of 50, three errors in all": (
        cs.DDM(),
        50,
        DDM | {"drift": 2.55, "boundary": 2, "cell": range(10)},
        "~ 1",
    ),
    "CDM, 12 cells of 40, angle across the seam": (
        cs.CDM(),
        40,
        DDM | {"x": np.linspace(0, 1, 12), "angle": np.linspace(2.5, 4, 12)},
        "~ x",
    ),
    "SDT, 30 cells of 40": (
        cs.SDT(),
        40,
        {"d_prime": 1.5, "criterion": 0.2, "cell": range(30)},
        "~ 1",
    ),
}


def unequal(replicates):
    """Cells of 20 to 640 trials, through `cs.fit`."""
    rng, held = np.random.default_rng(0), {method: [] for method in METHODS}
    sizes = np.tile([20, 40, 160, 640], 3)
    for _ in range(replicates):
        trials = cs.simulate(cs.DDM(), 640, DDM | {"cell": range(12)}, rng=rng)
        trials = trials[trials.index % 640 < sizes[trials.cell]]
        for method, rows in held.items():
            effects = cs.fit(cs.DDM(), trials, by="cell", formula="~ 1", method=method).effects
            true = effects.parameter.map(DDM)
            rows.append(holds(effects, true))
    return {method: np.mean(rows, axis=0) for method, rows in held.items()}


@part
def effects_coverage():
    """Effects across many small or unequal cells."""
    for name, (model, n, at, formula) in chosen(CASES):
        run = partial(cs.calibrate, model, n, at, formula=formula, n_replicates=size(2000, 20))
        yield {"design": name} | {k: span(100 * run(method=k).table.coverage) for k in METHODS}
    held = unequal(size(1000, 2))
    yield {"design": "12 cells of 20 to 640"} | {k: span(100 * v) for k, v in held.items()}
