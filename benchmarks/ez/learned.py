"""Models that are learned from a simulator."""

import runpy

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import (
    span,
)
from benchmarks.harness.options import (
    EXAMPLES,
    named,
    one_of,
    size,
    some,
)


def diffusion(rng, n, **parameters):
    return cs.DDM().simulate(rng, n, {name: np.array([at]) for name, at in parameters.items()})


def counts(rng, n, mean, shape, zero):
    """A zero-inflated negative binomial."""
    return rng.negative_binomial(shape, shape / (shape + mean), n) * (rng.random(n) > zero)


def g_and_k(rng, n, a, b, g, k):
    """A skewed and heavy-tailed distribution that has no closed density."""
    z = rng.standard_normal(n)
    return a + b * (1 + 0.8 * np.tanh(g * z / 2)) * (1 + z * z) ** k * z


SIMULATORS = {
    "ddm": cs.SimulatorModel(
        diffusion,
        lambda d: [d["correct"].mean(), d["rt"].mean(), d["rt"].var(ddof=1)],
        {"drift": (0, 3), "boundary": (0.6, 2.2), "ndt": (0.1, 0.6)},
    ),
    "counts": cs.SimulatorModel(
        counts,
        lambda x: [(x == 0).sum(), (x == 1).sum(), x.mean(), x.var(), x.max()],
        {"mean": (2, 10), "shape": (0.5, 5), "zero": (0, 0.5)},
    ),
    "g-and-k": cs.SimulatorModel(
        g_and_k,
        lambda x: np.quantile(x, [0.05, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 0.95]),
        {"a": (0, 5), "b": (0.3, 3), "g": (0, 3), "k": (0, 1)},
    ),
}


# The diffusions' true values have the ranges of the recovery studies in
# github.com/joachimvandekerckhove/amortized-synthetic-likelihood.
SHARED = [(-3, 3), (0.5, 2.5), (0.2, 0.5)]
# The model's maker, the ranges of true values for recovery, and the fixed values for coverage.
CASES = {
    "biased": (
        cs.BiasedDDM,
        [*SHARED, (0.2, 0.8)],
        [
            (1, 1.5, 0.3, 0.5),
            (0.5, 0.8, 0.25, 0.3),
            (-1.5, 1.2, 0.45, 0.65),
            (0, 2.2, 0.35, 0.4),
            (2, 2, 0.4, 0.3),
            (2.5, 2.2, 0.3, 0.65),
        ],
    ),
    "collapsing": (
        cs.CollapsingDDM,
        [*SHARED, (0, 5)],
        [
            (1, 1.5, 0.3, 2),
            (0.5, 0.8, 0.25, 3),
            (-1.5, 1.2, 0.45, 1),
            (0, 2.2, 0.35, 0.7),
            (2, 2, 0.4, 4),
            (2.5, 2.2, 0.3, 1),
        ],
    ),
    "bandit": (
        lambda: runpy.run_path(str(EXAMPLES / "bandit.py"))["model"],
        [(0.1, 0.9), (1, 7), (-0.75, 1.25)],
        [(0.3, 4, 0.3), (0.7, 2, 0), (0.5, 6, 0.8), (0.2, 3, -0.4), (0.75, 5, 0.5), (0.4, 2, 1)],
    ),
}


def learn(model, n, **options):
    return cs.learn(model, n, **options, **size({}, {"n_simulations": 4000}))


def interior(model, rng, size):
    """Values from the middle 70% of each range."""
    return {
        name: low + (high - low) * rng.uniform(0.15, 0.85, size)
        for name, (low, high) in model.bounds.items()
    }


def against_the_closed_form(learned, rng, sets):
    trials = cs.simulate(cs.DDM(), 200, interior(learned.simulator, rng, sets), rng=rng)
    fits = [cs.fit(model, trials, by="cell").table for model in (learned, cs.DDM())]
    for name in learned.free:
        ours, exact = (table[table.parameter == name] for table in fits)
        yield {
            "parameter": name,
            "r with the closed form": f"{ours.estimate.corr(exact.estimate):.4f}",
            "ratio of widths": (ours.upper - ours.lower).mean()
            / (exact.upper - exact.lower).mean(),
        }


@part
def learned_coverage(*models: one_of(SIMULATORS)):
    """Learned models at eight fixed values, with 200 trials."""
    for name, model in size(named(SIMULATORS, models), named(SIMULATORS, models)[:1]):
        rng, learned, sets = np.random.default_rng(1), learn(model, 200), size(2000, 20)
        found = [
            cs.calibrate(learned, 200, interior(model, rng, None), n_replicates=sets, rng=seed)
            for seed in some(range(8))
        ]
        yield {"model": name, "covered": span([100 * one.table.coverage for one in found])}
        if name == "ddm":
            yield from against_the_closed_form(learned, rng, sets)


def study(model, learned, truths, rng, n=500):
    """Data sets, with estimates and whether each 95% interval covers: (data sets, parameters)."""
    sets = [model.simulate(rng, n, **dict(zip(model.bounds, t, strict=True))) for t in truths]
    columns = np.column_stack([np.full(len(sets), n), list(map(model.summary_values, sets))])
    summaries = {q.name: column for q, column in zip(learned.summaries, columns.T, strict=True)}
    found = cs.bootstrap(learned, **summaries)
    lower, upper = np.transpose(list(found.interval(0.95).values()), (1, 2, 0))
    return sets, np.transpose(list(found.estimate.values())), (lower <= truths) & (truths <= upper)


def correlation(truths, estimates):
    return pd.DataFrame(estimates).corrwith(pd.DataFrame(truths)).to_numpy()


@part
def learned_recovery(*models: one_of(CASES)):
    """The built-in simulators and a bandit learner, with 500 trials."""
    for name, (make, spans, points) in size(named(CASES, models), named(CASES, models)[:1]):
        model, rng, count = make(), np.random.default_rng(2027), size(2000, 20)
        learned, truths = learn(model, 500), rng.uniform(*np.transpose(spans), (count, len(spans)))
        sets, estimates, held = study(model, learned, truths, rng)
        rows = {
            "correlation": correlation(truths, estimates),
            "coverage over the ranges": 100 * held.mean(0),
            "% without an estimate": 100 * np.isnan(estimates).mean(0),
        }
        if "start" in model.bounds:
            # The other study's summaries need two responses of each kind.
            both = np.array([2 <= data["correct"].sum() <= 498 for data in sets])
            label = f"correlation in the {both.mean():.0%} with both responses"
            rows[label] = correlation(truths[both], estimates[both])
        for point in some(points):
            rows[f"coverage at {point}"] = 100 * study(
                model, learned, np.tile(point, (count, 1)), rng
            )[2].mean(0)
        yield pd.DataFrame(rows, list(model.bounds)).T.rename_axis(name)
