"""Coverage of the CDM's 95% intervals on simulated trials, and the accuracy of its sampling law.

python benchmarks/cdm_coverage.py [--cells 10000] [--detail] [PART ...]
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from cogsure.core.trials import Trials
from cogsure.engines.screening import Screening

rng = np.random.default_rng(2027)
model = cs.CDM()
SUMMARIES = ["n", "mean_angle", "resultant", "mean_rt", "var_rt"]
GRIDS = {
    "usual": ((0.8, 1.2, 2, 3, 5, 8), (30, 50, 100, 400)),
    "weak": ((0, 0.1, 0.2, 0.4, 0.6), (30, 100, 400)),
    "few": ((0.8, 2, 8, 50), (10, 20)),
}


def bootstrap(summaries, method="calibrated"):
    return cs.bootstrap(model, **summaries, method=method, workers=1)


def covered(distribution, truth):
    shares = {}
    for name, (lower, upper) in distribution.interval().items():
        # An angle's interval may run on past the seam.
        above = (truth[name] - lower) % (2 * np.pi) if name == "angle" else truth[name] - lower
        shares[name] = 100 * np.mean((above >= 0) & (above <= upper - lower))
    return shares


def simulate(kappa, n, cells):
    # Only κ and n matter: the angle, radius and ndt just turn, scale and shift the data.
    truth = {"angle": 3.0, "drift": kappa / 1.2, "boundary": 1.2, "ndt": 0.3}
    at = {name: np.full((cells, 1), value) for name, value in truth.items()}
    return Trials.stacked(model.simulate(rng, n, at)), truth


def coverage(grid, cells, detail):
    rows, dropped = {}, []
    for kappa, n in product(*GRIDS[grid]):
        trials, truth = simulate(kappa, n, cells)
        kept = Screening().apply(trials, model.layouts[0]).kept
        dropped.append(1e4 * (1 - kept.counts.mean() / n))
        study = model.summarize(kept)
        bare = {name: study[name] for name in SUMMARIES}
        ways = {
            "study": bootstrap(study),
            "alone": bootstrap({name: values[:, None] for name, values in study.items()}),
            "summaries": bootstrap(bare),
            "published": bootstrap(bare, "published"),
        }
        rows |= {(way, kappa, n): covered(ways[way], truth) for way in ways}
    table = pd.DataFrame(rows).T
    if detail:
        print(table.unstack(0).round(1).to_string())
    print(grid, table.groupby(level=0).agg(["min", "max"]).round(1), sep="\n")
    print(f"clean trials dropped in 10,000: mean {np.mean(dropped):.2f}, most {max(dropped):.2f}\n")


def sampling(cells):
    """The law against estimates from trials: differences in SDs, and the ratio of SDs."""
    rows = {}
    for kappa, n in product((0, 0.4, 0.8, 2, 8), (15, 30, 100)):
        trials, truth = simulate(kappa, n, cells)
        estimates = bootstrap(model.summarize(trials)).estimate
        estimates["angle"] = 3 + (estimates["angle"] - 3 + np.pi) % (2 * np.pi) - np.pi
        law = cs.sampling_distribution(model, n, truth)
        for name, values in estimates.items():
            gaps = np.subtract(law.interval()[name], np.quantile(values, [0.025, 0.975]))
            rows[n, name, kappa] = {
                "mean": (law.mean()[name] - values.mean()) / values.std(),
                "sd": law.sd()[name] / values.std(),
                "limits": abs(gaps).max() / values.std(),
            }
    print(pd.DataFrame(rows).T.groupby(level=[0, 1]).agg(["min", "max"]).round(2), "\n")


def paper(cells):
    """Study 1 by the paper's protocol: the observed summaries come from the published law."""
    truth = {"angle": 0, "drift": 1, "boundary": 1, "ndt": 0.2}
    expected = model.expect({"n": 100}, truth)
    law = cs.bootstrap(model, **expected, method="published", n_resamples=cells, rng=rng)
    observed = model.expect({"n": 100}, law.sample(cells, rng))
    print("paper", pd.Series(covered(bootstrap(observed, "published"), truth)).round(1), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*GRIDS, "sampling", "paper"])
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--detail", action="store_true")
    options = parser.parse_args()
    for part in options.parts:
        if part in GRIDS:
            coverage(part, options.cells, options.detail)
        else:
            {"sampling": sampling, "paper": paper}[part](options.cells)
