"""Observers: a psychometric function, confidence ratings and reports on a circle."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import minimize
from scipy.special import i0e, ndtr

LAWS = {
    "normal": stats.norm,
    "logistic": stats.logistic,
    "gumbel": stats.gumbel_l,
    "reversed-gumbel": stats.gumbel_r,
    "weibull": stats.gumbel_l,
}
# The example in psignifit's tests.
COUNTS = {
    "intensity": [1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 10],
    "correct": [45, 50, 44, 44, 52, 53, 62, 64, 76, 79, 88, 90, 90],
    "trials": [90] * 13,
}


class Observer(NamedTuple):
    threshold: float = 5
    width: float = 4
    lapse: float = 0.03
    guess: float = 0.5
    sigmoid: str = "normal"
    #: The SD of a block's chance, as a share of one trial's: psignifit's eta.
    eta: float = 0

    @property
    def law(self):
        law = LAWS[self.sigmoid]
        scale = self.width / (law.ppf(0.95) - law.ppf(0.05))
        return law(self.axis(self.threshold) - scale * law.median(), scale)

    def axis(self, x):
        return np.log(x) if self.sigmoid == "weibull" else x

    def chance(self, x):
        return self.guess + (1 - self.guess - self.lapse) * self.law.cdf(self.axis(x))

    def reaching(self, performance):
        x = self.law.ppf((performance - self.guess) / (1 - self.guess - self.lapse))
        return np.exp(x) if self.sigmoid == "weibull" else x

    def trials(self, levels, trials, people, rng):
        """A block of so many trials for each of the levels, which may repeat."""
        chance = np.tile(self.chance(levels), (people, 1)).clip(1e-12, 1 - 1e-12)
        if self.eta:
            chance = rng.beta(*(np.array([chance, 1 - chance]) * (self.eta**-2 - 1)))
        person, block, _ = np.indices((people, len(levels), trials)).reshape(3, -1)
        response = rng.random(len(person)) < chance[person, block]
        return {"person": person, "block": block, "intensity": levels[block], "response": response}


def ratings(rng, cells, count, at):
    """Evidence for so many noise and signal trials a cell, rated by the criteria it exceeds."""
    at = {name: np.reshape(value, (-1, 1)) for name, value in at.items()}
    signal = np.tile([0, 1], (cells, count))
    noise = rng.standard_normal(signal.shape)
    evidence = np.where(signal, at["d_prime"] + at.get("sd_ratio", 1) * noise, noise)
    evidence[(signal == 1) & (rng.random(signal.shape) < at.get("recollection", 0))] = np.inf
    response = 1 + sum(evidence > at[name] for name in at if name.startswith("criterion"))
    cell = np.arange(cells).repeat(2 * count)
    return pd.DataFrame({"cell": cell, "signal": signal.ravel(), "response": response.ravel()})


def scipy_rocs(counts, variant):
    """Each ROC's log-likelihood, with a first criterion and increments as in MPTinR."""

    def deviance(x, observed):
        criteria = np.cumsum(x[2:])
        if variant == "dual-process":
            old = (1 - x[1]) * ndtr(criteria - x[0])
        else:
            old = ndtr((criteria - x[0]) / x[1])
        edges = np.concatenate([[0], old, [1], 1 + ndtr(criteria), [2]])
        return -2 * observed @ np.log(np.maximum(edges[1:] - edges[:-1], 1e-15))

    shape, ends = (0.2, (0, 1)) if variant == "dual-process" else (1.2, (0.001, None))
    start, bounds = [1, shape, -0.5, *[0.5] * 4], [(None, None), ends, (None, None), *[(0, 9)] * 4]
    found = [minimize(deviance, start, (row,), bounds=bounds).fun for row in counts]
    return -np.array(found) / 2


def reports(rng, people, trials, size, kappa, guess, swap=0):
    count = people * trials
    items = rng.uniform(-np.pi, np.pi, (count, size))
    chances = [1 - guess - swap, *[swap / max(size - 1, 1)] * (size - 1), guess]
    source = rng.choice(size + 1, count, p=chances)
    centre = items[np.arange(count), source % size]
    response = np.where(
        source < size, rng.vonmises(centre, kappa), rng.uniform(-np.pi, np.pi, count)
    )
    table = pd.DataFrame(items, columns=["target", *(f"non_target_{i}" for i in range(1, size))])
    return table.assign(response=response, person=np.arange(count) // trials)


def swap_density(error, others, kappa, guess, swap):
    """`others` are the (trials, non-targets) reports less the non-targets."""
    von_mises = lambda x: np.exp(kappa * (np.cos(x) - 1)) / (2 * np.pi * i0e(kappa))  # noqa: E731
    swapped = von_mises(others).mean(1) if others.size else von_mises(error)
    return (1 - guess - swap) * von_mises(error) + swap * swapped + guess / (2 * np.pi)


def scipy_mixture(rows, starts):
    """The best log-likelihood. The search is over log kappa, guess and swap / (1 − guess)."""
    error = (rows.response - rows.target).to_numpy()
    others = rows[["response"]].to_numpy() - rows.filter(like="non_").dropna(axis=1).to_numpy()

    def cost(x):
        swap = x[2] * (1 - x[1])
        density = swap_density(error, others, np.exp(x[0]), x[1], swap)
        return -np.log(density + 1e-300).sum()

    bounds = [np.log([0.5, 500]), (0, 1), (0, 1)]
    fits = [minimize(cost, x, method="L-BFGS-B", bounds=bounds) for x in starts]
    return -min(fit.fun for fit in fits)
