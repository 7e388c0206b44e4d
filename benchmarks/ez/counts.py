"""Signal detection and source monitoring."""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered_by, ranges
from benchmarks.harness.options import named, one_of, size, some
from cogsure.core.trials import Trials

#: Trials of each kind of stimulus.
SIZES = (16, 30, 60, 150, 400)


def simulate(rng, model, n, truth, cells):
    at = {name: np.full((cells, 1), value) for name, value in truth.items()}
    return model.summarize(Trials.stacked(model.simulate(rng, n * len(model.table), at)))


def coverage(rng, model, n, truth, cells, method="calibrated"):
    """A row a parameter."""
    expected = model.expect({"n": n * len(model.table)}, truth)
    counts = simulate(rng, model, n, truth, size(cells, 100))
    # Many data sets have the same counts, and so the same interval.
    distinct, weights = np.unique(list(counts.values()), axis=1, return_counts=True)
    found = cs.bootstrap(model, **dict(zip(counts, distinct, strict=True)), method=method)
    if "d_prime" in truth:
        truth = truth | {"threshold": truth["criterion"] + truth["d_prime"] / 2}
    labels = {"method": method, "counts": "5 or more" if min(expected.values()) >= 5 else "under 5"}
    return [
        labels | {"parameter": name, "covered": share}
        for name, share in covered_by(found, truth, weights).items()
    ]


def sdt(rng):
    for n, d_prime, criterion in some(product(SIZES, (0, 0.5, 1, 2, 3, 4), (-0.5, 0, 0.3, 0.8))):
        for method in ("calibrated", "published"):
            truth = {"d_prime": d_prime, "criterion": criterion}
            yield from coverage(rng, cs.SDT(), n, truth, 10_000, method)


def random_settings(rng, model, count, **spans):
    for n in some(np.repeat(SIZES, count)):
        truth = {name: rng.uniform(*spans.get(name, (0.2, 0.8))) for name in model.free}
        yield from coverage(rng, model, n, truth, 4000)


def source(rng):
    return random_settings(
        rng, cs.SourceMonitoring(), 16, D1=(0.3, 0.9), D2=(0.3, 0.9), b=(0.1, 0.6)
    )


def source4(rng):
    for g in ((0.5, 0.55), (0.55, 0.7), (0.7, 0.9)):
        for row in random_settings(rng, cs.SourceMonitoring4(), 8, g=g, d=(0.55, 0.9)):
            yield {"g": f"{g[0]} to {g[1]}"} | row


MODELS = {"sdt": sdt, "source": source, "source4": source4}


@part
def counts_coverage(*models: one_of(MODELS)):
    """SDT and source monitoring, by the smallest expected count."""
    for name, rows in named(MODELS, models):
        table = pd.DataFrame(rows(np.random.default_rng(2027)))
        yield name
        yield ranges(table, list(table)[:-1])
