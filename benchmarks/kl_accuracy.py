"""Each method's largest gap to the marginals of independently fitted estimates.

python benchmarks/kl_accuracy.py FOLDER_WITH_glockner_pachur2012_AND_kruschke1993 [DATA_SETS]
"""

import sys
from pathlib import Path

import numpy as np
from likelihood_cases import cases
from scipy.optimize import minimize

import cogsure as cs

rng = np.random.default_rng(2027)


def reference(case, size):
    """SciPy, run to the limit of precision, from the best of many nodes in each of a few slices."""
    y, where = np.unique(case.simulate(size, rng), axis=0, return_inverse=True)
    low, high = np.transpose(case.bounds)
    log = (low > 0) & (high >= 100 * low)
    low, high = (np.where(log, np.log(ends.clip(1e-300)), ends) for ends in (low, high))

    def natural(point):
        return np.where(log, np.exp(point), point)

    # Sliced by the first parameter. Ridges are flat, so SciPy's own tolerance stops short on them.
    nodes = rng.uniform(low, high, (18_000, len(low)))
    nodes = nodes[nodes[:, 0].argsort()].reshape(3 if len(low) > 2 else 2, -1, len(low))
    p = np.clip(
        case.plain(case.columns, *natural(nodes).transpose(2, 0, 1)[..., None]), 1e-15, 1 - 1e-15
    )
    odds, base = np.log(p / (1 - p)), np.log1p(-p) @ case.design.trials.to_numpy()
    fits = []
    for row in y:
        cost = case.cost(row)

        def with_gradient(point, cost=cost):
            steps = np.where(point + 1e-7 > high, -1e-7, 1e-7)
            values = cost(natural(np.vstack([point, point + np.diag(steps)])).T[..., None])
            return values[0], (values[1:] - values[0]) / steps

        options = {"jac": True, "bounds": list(zip(low, high, strict=True)), "tol": 1e-13}
        starts = nodes[range(len(nodes)), (odds @ row + base).argmax(1)]
        best = min(
            (minimize(with_gradient, start, **options) for start in starts), key=lambda fit: fit.fun
        )
        fits.append(natural(best.x))
    return dict(zip(case.at, np.array(fits)[where.ravel()].T, strict=True))


def gap(distribution, estimates):
    """Values within a fiftieth of an SD count as equal: repeated data give exact ties."""
    draws, gaps = distribution.sample(100_000, rng=0), []
    for name, theirs in estimates.items():
        if name == "w":  # At c = 0 every w fits alike, so those fits have no w to compare.
            theirs, draws["w"] = theirs[estimates["c"] > 1e-4], draws["w"][draws["c"] > 1e-4]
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
        print(f"{name:34}", rows[name], flush=True)
    print(f"The reference's own noise is about {0.87 / size**0.5:.3f} a parameter.")
