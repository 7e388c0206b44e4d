"""Rejection rates from simulating, fitting and testing, beside the predicted ones.

python benchmarks/level_and_power.py FOLDER_WITH_THE_PUBLIC_DATA [STUDIES_FOR_A_COMPOSITE_NULL]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from likelihood_cases import cases

import cogsure as cs
from cogsure.api.inputs import read_hypothesis


def fitted(model, design, at, count):
    trials = cs.simulate(model, design, at | {"study": range(count)}, rng=count)
    return cs.fit(model, trials, by="study").distribution.estimate


def rates(model, design, null, at, sides, count):
    """By null and region: the rate under the null, and the predicted and actual rates at `at`."""
    estimates = [fitted(model, design, truth, 3000) for truth in (null, at)]
    for kind, given in (("point", null), ("composite", {name: null[name] for name in sides})):
        regions = {"two-sided": dict.fromkeys(sides, "two-sided"), "directional": sides}
        tests = [read_hypothesis(model, given, None, region) for region in regions.values()]
        rejected = []
        for found in estimates:
            if kind == "point":  # One null distribution serves every study.
                used = cs.test(model, design, at, given, alternative=sides).distribution
                pvalues = [test.pvalues(used, found) for test in tests]
            else:
                pvalues = []
                for study, estimate in enumerate(pd.DataFrame(found)[:count].to_dict("records")):
                    used = cs.test(
                        model, design, estimate, given, n_resamples=2000, rng=study, workers=1
                    )
                    pvalues.append([test.pvalues(used.distribution, estimate) for test in tests])
                pvalues = np.transpose(pvalues)
            rejected.append(np.mean(np.less_equal(pvalues, 0.05), axis=1))
        for (name, region), level, actual in zip(regions.items(), *rejected, strict=True):
            predicted = cs.power(model, design, at, null=given, alternative=region).power
            found = f"level {level:.3f}  power {predicted:.3f}, actual {actual:.3f}"
            print(f"{model.name} {kind:10}{name:12}{found}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    every, count = cases(Path(sys.argv[1])), int(sys.argv[2]) if len(sys.argv) > 2 else 1500
    diffusion = {"drift": 1, "boundary": 1.2, "ndt": 0.3}
    rates(cs.DDM(), 80, diffusion, diffusion | {"boundary": 1.45}, {"boundary": "greater"}, count)
    rates(cs.DDM(), 40, diffusion, diffusion | {"drift": 1.7}, {"drift": "greater"}, count)
    gcm = every["GCM, diagonal, 8 trials"]
    rates(gcm.model, gcm.design, gcm.at, {"w": 0.8, "c": 1.2}, {"w": "greater"}, count)
    cpt, null = every["CPT, 138 pairs"], every["CPT, 138 pairs, null"].at
    rates(cs.CPT(), cpt.design, null, cpt.at, {"gamma": "less", "loss_aversion": "greater"}, count)
