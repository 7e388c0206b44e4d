"""Coverage of effects where weighting and bias matter most: many small or unequal cells.

python benchmarks/design_coverage.py
"""

import warnings

import numpy as np
import pandas as pd

import cogsure as cs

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


def unequal(replicates=1000):
    """Cells of 20 to 640 trials, through `cs.fit`."""
    rng, held = np.random.default_rng(0), {"calibrated": [], "published": []}
    sizes = np.tile([20, 40, 160, 640], 3)
    for _ in range(replicates):
        trials = cs.simulate(cs.DDM(), 640, DDM | {"cell": range(12)}, rng=rng)
        trials = trials[trials.index % 640 < sizes[trials.cell]]
        for method, rows in held.items():
            effects = cs.fit(cs.DDM(), trials, by="cell", formula="~ 1", method=method).effects
            true = effects.parameter.map(DDM)
            rows.append((effects.lower <= true) & (true <= effects.upper))
    return {method: np.mean(rows, axis=0) for method, rows in held.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    rows = {}
    for name, (model, n, at, formula) in CASES.items():
        rows[name] = {
            method: cs.calibrate(model, n, at, formula=formula, method=method).table.coverage
            for method in ("calibrated", "published")
        }
    rows["12 cells of 20 to 640"] = unequal()
    ranges = pd.DataFrame(rows).T.map(
        lambda held: f"{100 * min(held):.1f} to {100 * max(held):.1f}"
    )
    print(ranges)
