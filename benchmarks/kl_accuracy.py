"""Each method's largest gap to the marginals of independently fitted estimates.

python benchmarks/kl_accuracy.py FOLDER_WITH_glockner_pachur2012_AND_kruschke1993 [DATA_SETS]
python benchmarks/kl_accuracy.py random [DESIGNS]

The second form draws designs at random, and compares KL with refits wherever "auto" chooses it.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from likelihood_cases import cases, gains
from scipy.optimize import minimize
from scipy.special import expit, ndtr

import cogsure as cs

rng = np.random.default_rng(2027)
EXAMPLES = Path(__file__).parents[1] / "examples"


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


def random_designs():
    """Ten kinds of model, each with a design and true values, near where KL starts to fail."""

    def between(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    def count(low, high):
        return round(between(low, high))

    def at(**ranges):
        return {name: between(*ends) for name, ends in ranges.items()}

    def levels(x, most):
        return pd.DataFrame({"x": x, "trials": count(10, most)})

    shapes = pd.read_csv(EXAMPLES / "shapes.csv").assign(trials=count(4, 60))
    yield "GCM", cs.GCM(["size", "tilt"]), shapes, at(w=(0.25, 0.75), c=(0.5, 2))
    gambles = pd.read_csv(EXAMPLES / "gambles.csv").sample(frac=between(0.5, 1), random_state=rng)
    truth = at(alpha=(0.6, 1), gamma=(0.55, 1.1), loss_aversion=(1, 2.2), sensitivity=(0.05, 0.5))
    yield "CPT", cs.CPT(), gambles.assign(trials=count(1, 4)), truth
    pairs = gains(count(40, 200), 20, rng).assign(trials=count(1, 3))
    yield "utility", cs.PowerUtility(), pairs, at(alpha=(0.4, 1.2), sensitivity=(0.2, 2))
    small, delay = rng.uniform([10, 0], [95, 6], (count(25, 200), 2)).T
    offers = pd.DataFrame({"small": small, "large": 100, "delay": np.exp(delay)})
    yield "discounting", cs.Discounting(), offers, at(k=(0.003, 0.1), sensitivity=(0.03, 0.3))
    tree = cs.MPT.from_eqn(EXAMPLES / "recognition.eqn")
    truth = at(detect_old=(0.3, 0.8), detect_new=(0.3, 0.7), guess_few=(0.2, 0.5))
    yield "tree", tree, count(15, 400), truth | at(guess_many=(0.5, 0.8))
    model = cs.BinomialModel(
        lambda d, a, b: 0.5 + 0.48 * ndtr((d["x"] - a) / b), {"a": (-2, 6), "b": (0.05, 10)}
    )
    design = levels(np.linspace(0, 4, count(4, 9)), 150)
    yield "psychometric", model, design, at(a=(1.3, 2.7), b=(0.6, 1.6))
    model = cs.BinomialModel(lambda d, a, b: a * (1 + d["x"]) ** -b, {"a": (0, 1), "b": (0, 3)})
    design = levels(np.geomspace(1, 50, count(3, 8)), 200)
    yield "forgetting", model, design, at(a=(0.5, 0.85), b=(0.2, 0.7))
    model = cs.BinomialModel(lambda d, a, b: expit(a + b * d["x"]), {"a": (-9, 9), "b": (-9, 9)})
    design = {"x": rng.normal(size=count(15, 150)).round(rng.choice([0, 3]))}
    yield "logistic", model, design, at(a=(0.1, 1.2), b=(0.3, 1.5))
    bounds = {"a": (0, 20), "b": (0.01, 20)}
    model = cs.GaussianModel(lambda d, a, b: a * np.exp(-b * d["x"]), bounds, noise=between(0.1, 1))
    yield "decay", model, {"x": rng.uniform(0, 4, count(5, 30))}, at(a=(1.5, 3), b=(0.3, 1.5))
    model = cs.GaussianModel(
        lambda d, a: np.sin(a * d["x"]), {"a": (0.1, 6)}, noise=between(0.4, 2)
    )
    yield "wave", model, {"x": rng.uniform(0, 5, count(8, 60))}, at(a=(1, 4))


def choices(designs):
    warnings.simplefilter("ignore", cs.CogsureWarning)
    rows = []
    for name, *given in (one for _ in range(designs // 10) for one in random_designs()):
        found = cs.sampling_distribution(*given, workers=1)
        if found.method == "kl":
            refits = cs.sampling_distribution(*given, method="refit", n_resamples=20_000, workers=1)
            rows.append({"model": name, "gap": gap(found, refits.draws)})
    gaps = pd.DataFrame(rows).set_index("model").gap
    print(gaps.groupby("model").agg(["size", "median", "max"]).round(3))
    print(f"KL in {len(gaps)} of {designs}; median gap {gaps.median():.3f}; over 0.025:")
    print(gaps[gaps > 0.025].sort_values().round(3).to_string())


def methods(folder, size):
    rows = {}
    for name, case in cases(folder).items():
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


if __name__ == "__main__":
    if sys.argv[1] == "random":
        choices(int(sys.argv[2]) if len(sys.argv) > 2 else 200)
    else:
        methods(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 4000)
