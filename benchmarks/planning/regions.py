"""Highest-density regions against closed forms."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness.command import part
from benchmarks.harness.options import size, some
from cogsure.distribution import Distribution, Quantity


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


def columns(x):
    return {f"x{index}": row for index, row in enumerate(x)}


def measure(rng, case, sources, weighted):
    if weighted:
        # Quasi-random importance sampling from a wider law.
        z = 1.25 * stats.norm.ppf(stats.qmc.Sobol(sources, seed=rng).random(8192)).T
        weights = np.exp(-(z**2).sum(0) * (1 - 1.25**-2) / 2)
    else:
        z, weights = rng.standard_normal((sources, 10_000)), None
    draws = columns(case(z)[0])
    bounds = [Quantity(name, lower=-0.3, upper=2) for name in draws] if case is piled else None
    distribution = Distribution.from_draws(draws, weights=weights, parameters=bounds)
    z = rng.standard_normal((sources, 40_000))
    fresh, jacobian = case(z)
    p = distribution.region().pvalue(columns(fresh))
    exact = np.exp((stats.norm.logpdf(z).sum(0) - jacobian)[:2000])
    error = np.median(np.abs(distribution.density(columns(fresh[:, :2000])) / exact - 1))
    return {
        "parameters": len(draws),
        "% in the 95% region": 100 * np.mean(p > 0.05),
        "% with p ≤ .01": 100 * np.mean(p <= 0.01),
        "% error in density": 100 * error,
    }


@part
def regions():
    """The mass in highest-density regions, on fresh draws."""
    for (case, sources), weighted in some(product(CASES, (False, True))):
        rng = np.random.default_rng(sources)
        runs = pd.DataFrame(measure(rng, case, sources, weighted) for _ in range(size(5, 1)))
        yield {"law": case.__name__, "weighted": weighted, **runs.mean()}
