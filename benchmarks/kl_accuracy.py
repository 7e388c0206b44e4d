"""Each method's largest gap to the marginals of independently fitted estimates.

python benchmarks/kl_accuracy.py FOLDER_WITH_glockner_pachur2012_AND_kruschke1993 [DATA_SETS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from likelihood_cases import cases

import cogsure as cs

rng = np.random.default_rng(2027)


def reference(case, size):
    """SciPy from the best node of a fine grid; with more than two parameters, from two starts."""
    y, where = np.unique(case.simulate(size, rng), axis=0, return_inverse=True)
    truth = np.array(list(case.at.values()))
    if len(truth) > 2:
        starts = [[truth, np.mean(case.bounds, 1) * [0.5, 0.5, 0.3, 0.1]]] * len(y)
    else:
        axes = [
            (np.geomspace if hi > 100 * lo > 0 else np.linspace)(lo, hi, 150)
            for lo, hi in case.bounds
        ]
        nodes = np.reshape(np.meshgrid(*axes), (2, -1, 1))
        p = np.clip(case.plain(case.columns, *nodes), 1e-15, 1 - 1e-15)
        yes, no = np.log(p), np.log1p(-p)
        best = [(yes @ row + no @ (case.design.trials.to_numpy() - row)).argmax() for row in y]
        starts = nodes[:, best, 0].T[:, None]
    fits = np.array([case.scipy_fit(*pair).x for pair in zip(y, starts, strict=True)])
    return dict(zip(case.at, fits[where.ravel()].T, strict=True))


def gap(distribution, estimates):
    """Values within a fiftieth of an SD count as equal: repeated data give exact ties."""
    draws, gaps = distribution.sample(100_000, rng=0), []
    for name, theirs in estimates.items():
        ours, theirs = np.sort(draws[name]), np.sort(theirs)
        slack = np.minimum(np.subtract(*np.quantile(theirs, [0.84, 0.16])) / 100, abs(theirs) / 200)
        level = np.arange(1, len(theirs) + 1) / len(theirs)
        gaps.append((level - ours.searchsorted(theirs + slack, "right") / len(ours)).max())
        gaps.append((ours.searchsorted(theirs - slack) / len(ours) - level + level[0]).max())
    return max(gaps)


if __name__ == "__main__":
    size, rows = int(sys.argv[2]) if len(sys.argv) > 2 else 4000, {}
    for name, case in cases(Path(sys.argv[1])).items():
        estimates = reference(case, size)
        found = {
            method: cs.sampling_distribution(case.model, case.design, case.at, method=method)
            for method in ("fisher", "kl-plain", "kl", "auto")
        }
        rows[name] = {method: round(gap(result, estimates), 3) for method, result in found.items()}
        rows[name]["auto used"] = found["auto"].method
        rows[name]["on a bound"] = round(max(map(sum, found["auto"].mass_on_bounds().values())), 2)
    print(pd.DataFrame(rows).T.to_string())
    print(f"The reference's own noise is about {0.87 / size**0.5:.3f} a parameter.")
