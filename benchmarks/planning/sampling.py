"""Sampling distributions and sweeps against fits."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit, ndtr

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import EXAMPLES, chosen, size
from benchmarks.plain.choice import gambles
from benchmarks.plain.experiments import categories, example, table_cases

#: The values of a sweep of the GCM.
OVER = {"w": np.linspace(0.2, 0.8, 20), "c": np.linspace(0.2, 2, 20)}
CONDITIONS = ("cond1_derived", "cond2_derived", "cond4")


def reference(rng, case, sets):
    """SciPy, run to the limit of precision, from the best of many nodes in each of a few slices."""
    y, where = np.unique(case.simulate(sets, rng), axis=0, return_inverse=True)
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


def random_designs(rng):
    """Ten kinds of model, each with a design and true values, near where KL starts to fail."""

    def between(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    def count(low, high):
        return round(between(low, high))

    def at(**ranges):
        return {name: between(*ends) for name, ends in ranges.items()}

    def levels(x, most):
        return pd.DataFrame({"x": x, "trials": count(10, most)})

    shapes = example("shapes.csv").assign(trials=count(4, 60))
    yield "GCM", cs.GCM(["size", "tilt"]), shapes, at(w=(0.25, 0.75), c=(0.5, 2))
    pairs = example("gambles.csv").sample(frac=between(0.5, 1), random_state=rng)
    truth = at(alpha=(0.6, 1), gamma=(0.55, 1.1), loss_aversion=(1, 2.2), sensitivity=(0.05, 0.5))
    yield "CPT", cs.CPT(), pairs.assign(trials=count(1, 4)), truth
    pairs = gambles(rng, count(40, 200), 0, 20).assign(trials=count(1, 3))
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


@part
def kl_accuracy(*words: str):
    """Each method's largest gap from SciPy's fits of 4,000 data sets."""
    rng, sets = np.random.default_rng(2027), size(4000, 10)
    for name, case in chosen(table_cases(), words):
        estimates = reference(rng, case, sets)
        found = {
            method: cs.sampling_distribution(case.model, case.design, case.at, method=method)
            for method in ("fisher", "kl-plain", "kl", "auto")
        }
        yield {
            "design": name,
            "% on a bound": 100 * max(map(sum, found["auto"].mass_on_bounds().values())),
            **{method: f"{gap(result, estimates):.3f}" for method, result in found.items()},
            "auto used": found["auto"].method,
        }
    yield f"The reference's own noise is about {0.87 / sets**0.5:.3f} a parameter."


@part
def kl_choices():
    """KL against refits wherever "auto" chooses it, in 200 random designs."""
    rng, rows, rounds = np.random.default_rng(2027), [], size(20, 1)
    for name, *plan in (one for _ in range(rounds) for one in random_designs(rng)):
        found = cs.sampling_distribution(*plan)
        if found.method == "kl":
            refits = cs.sampling_distribution(*plan, method="refit", n_resamples=size(20_000, 500))
            rows.append({"model": name, "gap": gap(found, refits.draws)})
    gaps = pd.DataFrame(rows).set_index("model").gap
    yield gaps.groupby("model").agg(["size", "median", "max"])
    yield f"KL in {len(gaps)} of {10 * rounds}; median gap {gaps.median():.3f}. Over 0.025:"
    yield gaps[gaps > 0.025].sort_values().to_frame()


@part
def sweep_accuracy():
    """Four points of a 20 × 20 sweep against refits made for each alone."""
    over = {name: size(values, values[-9:-5]) for name, values in OVER.items()}
    for condition in size(CONDITIONS, CONDITIONS[-1:]):
        model, design, *_ = categories(condition, 8)
        table, errors = cs.sweep(model, design, over=over).table, []
        values = table.set_index(["w", "c", "measure", "parameter"]).value.to_dict()
        sound = table[table.notes == ""][["w", "c"]].drop_duplicates()
        for at in sound.sample(4, random_state=0).to_dict("records"):
            alone = cs.sampling_distribution(
                model, design, at, method="refit", n_resamples=size(20_000, 500)
            )
            rho = (
                values[at["w"], at["c"], "spearman", "w:c"]
                - stats.spearmanr(*alone.draws.values())[0]
            )
            for name, sd in alone.sd().items():
                bias, spread = (
                    values[at["w"], at["c"], measure, name] for measure in ("bias", "sd")
                )
                errors.append([(bias - alone.bias()[name]) / sd, 100 * (spread / sd - 1), rho])
        found = zip(("bias, in SDs", "SD, %", "ρ"), np.abs(errors).max(0), strict=True)
        yield {"condition": condition, "flagged points": len(over["w"]) ** 2 - len(sound)} | dict(
            found
        )
