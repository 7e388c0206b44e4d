"""Learned models against the closed form, their coverage at fixed values, and their speed.

python benchmarks/learned.py [ddm] [counts] [g-and-k]
"""

import sys
import time

import numpy as np

import cogsure as cs

TRIALS, POINTS, DATA_SETS = 200, 8, 2000


def diffusion(rng, n, **parameters):
    return cs.DDM().simulate(rng, n, {name: np.array([at]) for name, at in parameters.items()})


def counts(rng, n, mean, shape, zero):
    """A zero-inflated negative binomial."""
    return rng.negative_binomial(shape, shape / (shape + mean), n) * (rng.random(n) > zero)


def g_and_k(rng, n, a, b, g, k):
    """A skewed and heavy-tailed distribution that has no closed density."""
    z = rng.standard_normal(n)
    return a + b * (1 + 0.8 * np.tanh(g * z / 2)) * (1 + z * z) ** k * z


MODELS = {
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


def interior(model, rng, size):
    """Values from the middle 70% of each range."""
    return {
        name: low + (high - low) * rng.uniform(0.15, 0.85, size)
        for name, (low, high) in model.bounds.items()
    }


def against_the_closed_form(learned, rng):
    trials = cs.simulate(cs.DDM(), TRIALS, interior(learned.simulator, rng, DATA_SETS), rng=rng)
    fits = [cs.fit(model, trials, by="cell", workers=1).table for model in (learned, cs.DDM())]
    for name in learned.free:
        ours, exact = (table[table.parameter == name] for table in fits)
        ratio = (ours.upper - ours.lower).mean() / (exact.upper - exact.lower).mean()
        print(f"  {name}: r = {ours.estimate.corr(exact.estimate):.4f}, width ratio {ratio:.2f}")


def main(name):
    model, rng, started = MODELS[name], np.random.default_rng(1), time.process_time()
    learned = cs.learn(model, TRIALS, workers=1)
    print(f"{name}: learned in {time.process_time() - started:.0f} s of one core")
    coverage = []
    for seed in range(POINTS):
        at = interior(model, rng, None)
        found = cs.calibrate(learned, TRIALS, at, n_replicates=DATA_SETS, rng=seed, workers=1)
        coverage += list(found.table.coverage)
    print(f"  coverage {min(coverage):.3f} to {max(coverage):.3f}, mean {np.mean(coverage):.3f}")
    times = []
    for _ in range(300):
        data, started = (
            model.simulate(rng, TRIALS, **interior(model, rng, None)),
            time.thread_time(),
        )
        learned.distribution(data).interval()
        times.append(1000 * (time.thread_time() - started))
    print(f"  data to interval: {np.median(times):.1f} ms, {np.quantile(times, 0.99):.1f} at 99%")
    if name == "ddm":
        against_the_closed_form(learned, rng)


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        main(name)
