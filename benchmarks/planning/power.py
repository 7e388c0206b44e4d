"""Predicted power against simulated studies, for one person's test and for chosen stimuli."""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import size, some
from benchmarks.plain.experiments import MEDIAN, NULL, SIDES, categories, choices, published_gambles
from cogsure.api.inputs import read_hypothesis


def fitted(model, design, at, count):
    trials = cs.simulate(model, design, at | {"study": range(count)}, rng=count)
    return cs.fit(model, trials, by="study").distribution.estimate


def rates(model, design, null, at, sides):
    """By null and region: the rate under the null, and the predicted and actual rates at `at`."""
    estimates = [fitted(model, design, truth, size(3000, 3)) for truth in (null, at)]
    regions = {"two-sided": dict.fromkeys(sides, "two-sided"), "directional": sides}
    for kind, fixed in (("point", null), ("composite", {name: null[name] for name in sides})):
        tests = [read_hypothesis(model, fixed, None, region) for region in regions.values()]
        rejected = []
        for found in estimates:
            if kind == "point":  # One null distribution serves every study.
                used = cs.test(model, design, at, fixed, alternative=sides).distribution
                pvalues = [test.pvalues(used, found) for test in tests]
            else:
                pvalues = []
                for study, estimate in enumerate(pd.DataFrame(found)[:1500].to_dict("records")):
                    used = cs.test(model, design, estimate, fixed, n_resamples=2000, rng=study)
                    pvalues.append([test.pvalues(used.distribution, estimate) for test in tests])
                pvalues = np.transpose(pvalues)
            rejected.append(np.mean(np.less_equal(pvalues, 0.05), axis=1))
        for (name, region), level, actual in zip(regions.items(), *rejected, strict=True):
            power = cs.power(
                model, design, at, null=fixed, alternative=region, n_resamples=size(None, 500)
            ).power
            labels = {"model": model.name, "tested": list(sides), "null": kind, "region": name}
            yield labels | {"level": level, "predicted power": power, "actual power": actual}


@part
def level_and_power():
    """The level and power of `test`, beside what `power` predicts."""
    ddm, gcm = {"drift": 1, "boundary": 1.2, "ndt": 0.3}, categories("cond4", 8)
    studies = (
        (cs.DDM(), 80, ddm, ddm | {"boundary": 1.45}, {"boundary": "greater"}),
        (cs.DDM(), 40, ddm, ddm | {"drift": 1.7}, {"drift": "greater"}),
        (gcm.model, gcm.design, gcm.at, {"w": 0.8, "c": 1.2}, {"w": "greater"}),
        (cs.CPT(), choices().design, NULL, MEDIAN, SIDES),
    )
    for study in some(studies):
        yield from rates(*study)


@part
def design_search():
    """The power of chosen gambles, beside that of Glöckner and Pachur's 138."""
    both = published_gambles()
    first, common = both[both["set"] == 1], {"at": MEDIAN, "parameters": list(SIDES)}
    searches = {
        "their 138": None,
        "60 of both sets": (both, 60),
        "68 of both sets": (both, 68),
        "60 of set 1": (first, 60),
    }
    nulls = {"point": (NULL, 10_000), "composite": ({name: NULL[name] for name in SIDES}, 3000)}
    regions = {"two-sided": "two-sided", "directional": SIDES}
    for name, search in some(searches.items()):
        design = (
            cs.choose_stimuli(cs.CPT(), *search, null=NULL, **common).design if search else first
        )
        row = {"design": name}
        for (kind, (null, draws)), (side, region) in product(nulls.items(), regions.items()):
            test = {"null": null, "alternative": region, "n_resamples": size(draws, 200)}
            found = cs.power(cs.CPT(), design, method="refit", rng=1, **test, **common)
            row[f"{kind}, {side}"] = f"{found.power:.3f} ± {found.se:.3f}"
        yield row
