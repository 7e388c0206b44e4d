"""Highest-density regions against closed forms: mass on fresh draws, density error and time.

python benchmarks/regions.py
"""

from time import perf_counter

import numpy as np
from scipy import stats
from scipy.stats import qmc

from cogsure.distribution import Distribution, Quantity

DRAWS, FRESH, REPEATS = 10_000, 40_000, 5


def correlated(z):
    return np.vstack([z[0], -0.95 * z[0] + np.sqrt(1 - 0.95**2) * z[1], z[2:]])


# Each case turns standard normal draws into its own, and gives the log Jacobian if it has one.
def normal(z):
    return z, 0


def lognormal(z):
    return np.exp(2 * z), (2 * z + np.log(2)).sum(0)


def ridge(z):
    x = correlated(z)
    x[1] = np.exp(2 * x[1])
    return x, np.log(2 * x[1] * np.sqrt(1 - 0.95**2))


def banana(z):
    return np.vstack([z[0], z[0] ** 2 + 0.5 * z[1], z[2:]]), np.log(0.5)


def mixture(z):
    x = z[1:] + 6 * (z[0] > 0.5)
    share = stats.norm.cdf(0.5)
    density = share * stats.norm.pdf(x).prod(0) + (1 - share) * stats.norm.pdf(x - 6).prod(0)
    return x, stats.norm.logpdf(z).sum(0) - np.log(density)


def piled(z):
    return np.clip(correlated(z), -0.3, 2), np.nan


CASES = [(normal, 1), (lognormal, 1), (mixture, 2), (normal, 2), (ridge, 2), (banana, 2)]
CASES += [(mixture, 3), (piled, 2), (ridge, 4), (banana, 4), (piled, 4), (ridge, 8), (banana, 8)]


def named(x):
    return {f"x{index}": row for index, row in enumerate(x)}


def measure(case, size, weighted, rng):
    if weighted:
        # Quasi-random importance sampling from a wider law.
        z = 1.25 * stats.norm.ppf(qmc.Sobol(size, seed=rng).random(8192)).T
        weights = np.exp(-(z**2).sum(0) * (1 - 1.25**-2) / 2)
    else:
        z, weights = rng.standard_normal((size, DRAWS)), None
    draws = named(case(z)[0])
    bounds = [Quantity(name, lower=-0.3, upper=2) for name in draws] if case is piled else None
    distribution = Distribution.from_draws(draws, weights=weights, parameters=bounds)
    z = rng.standard_normal((size, FRESH))
    fresh, jacobian = case(z)
    start = perf_counter()
    region = distribution.region()
    region.pvalue(named(fresh[:, :DRAWS]))
    seconds = perf_counter() - start
    p = region.pvalue(named(fresh))
    exact = (stats.norm.logpdf(z).sum(0) - jacobian)[:2000]
    error = np.median(np.abs(distribution.density(named(fresh[:, :2000])) / np.exp(exact) - 1))
    return len(draws), np.mean(p > 0.05), np.mean(p <= 0.01), error, seconds


if __name__ == "__main__":
    print("case       P  draws     95% holds (range)   p<=.01 (range)       density error   ms")
    for case, size in CASES:
        for weighted in (False, True):
            rng = np.random.default_rng(size)
            runs = np.array([measure(case, size, weighted, rng) for _ in range(REPEATS)])
            mean, low, high = runs.mean(0), runs.min(0), runs.max(0)
            print(
                f"{case.__name__:10} {mean[0]:.0f}  {'weighted' if weighted else 'random':8}  "
                f"{mean[1]:.3f} ({low[1]:.3f}-{high[1]:.3f})  "
                f"{mean[2]:.4f} ({low[2]:.4f}-{high[2]:.4f})  {mean[3]:8.1%}  {low[4] * 1e3:8.1f}"
            )
