"""Continuous reports, and a user's own density."""

from itertools import product

import numpy as np
from scipy import stats
from scipy.special import log_ndtr

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered
from benchmarks.harness.options import size, some
from benchmarks.plain.perception import reports

#: Trials, items, and the true kappa, guess and swap.
MIXTURES = [
    (150, 4, 8, 0.2),
    (150, 1, 18, 0.01),
    (150, 1, 18, 0),
    (50, 4, 8, 0.3),
    (150, 4, 8, 0.2, 0.1),
    (150, 6, 6, 0.2, 0.3),
    (150, 2, 10, 0.05, 0.03),
    (150, 4, 8, 0.2, 0),
    (50, 4, 8, 0.2, 0.1),
    (150, 6, 4, 0.6, 0.2),
    (100, 4, 8, 1, 0),
]


@part
def mixture_coverage():
    """Continuous reports with guesses and swaps."""
    for n, items, *truth in some(MIXTURES):
        at = dict(zip(("kappa", "guess", "swap"), truth, strict=False))
        trials = reports(np.random.default_rng(1), size(2000, 10), n, items, **at)
        table = cs.fit(cs.Mixture(len(at)), trials, by="person").table
        yield {"trials": n, "items": items, "true": truth, "covered": covered(table, at)}


def ex_gaussian(trials, mu, sigma, tau):
    z = (trials["rt"] - mu) / sigma
    return log_ndtr(z - sigma / tau) + (sigma / tau) ** 2 / 2 - z * sigma / tau - np.log(tau)


def shifted_wald(trials, drift, boundary, ndt):
    t = trials["rt"] - ndt
    return np.log(boundary / np.sqrt(2 * np.pi * t**3)) - (boundary - drift * t) ** 2 / (2 * t)


@part
def density_coverage():
    """A user's own densities: the ex-Gaussian and the shifted Wald."""
    sums = cs.DensityModel(
        ex_gaussian,
        lambda rng, n, _, mu, sigma, tau: rng.normal(mu, sigma, n) + rng.exponential(tau, n),
        bounds={"mu": (0.1, 2), "sigma": (0.005, 0.5), "tau": (0.005, 2)},
        outcomes="rt",
    )
    wald = cs.DensityModel(
        shifted_wald,
        lambda rng, n, _, drift, boundary, ndt: ndt + rng.wald(boundary / drift, boundary**2, n),
        bounds={"drift": (0.2, 15), "boundary": (0.1, 6), "ndt": (0, 1)},
        outcomes="rt",
    )
    cases = (
        (sums, stats.exponnorm(3, 0.4, 0.05), (0.4, 0.05, 0.15)),
        (wald, stats.invgauss(1 / 3, 0.25, 1), (3, 1, 0.25)),
    )
    people = size(2000, 10)
    for (model, law, truth), n in some(product(cases, (40, 100, 300))):
        trials = {"person": np.arange(people).repeat(n), "rt": law.rvs(people * n, random_state=1)}
        table, at = (
            cs.fit(model, trials, by="person").table,
            dict(zip(model.free, truth, strict=True)),
        )
        yield {"model": model.name, "trials": n, "covered": covered(table, at)}
