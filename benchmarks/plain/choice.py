"""Models of choice, each as P(response = 1) from a design's columns, and SciPy's fits of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

WEIGHTS = {
    "tversky-kahneman": lambda p, g, d=1: p**g / (p**g + (1 - p) ** g) ** (1 / g),
    "prelec": lambda p, g, d: np.exp(-((-np.log(p.clip(1e-300, 1))) ** g)),
    "prelec2": lambda p, g, d: np.exp(-d * (-np.log(p.clip(1e-300, 1))) ** g),
    "log-odds": lambda p, g, d: d * p**g / (d * p**g + (1 - p) ** g),
    "none": lambda p, g, d: p,
}
CURVES = {"hyperbolic": lambda x: 1 / (1 + x), "exponential": lambda x: np.exp(-x)}


class Case(NamedTuple):
    """An experiment, with cogsure's model and the same one written apart."""

    model: Any
    design: pd.DataFrame
    at: dict
    plain: Callable

    @property
    def columns(self):
        return arrays(self.design)

    @property
    def bounds(self):
        return [(quantity.lower, quantity.upper) for quantity in self.model.parameters]

    def simulate(self, size, rng):
        chance = self.plain(self.columns, **self.at)
        return rng.binomial(self.design.trials, chance, (size, len(self.design)))

    def trials(self, people, rng):
        return pd.concat([self.design] * people).assign(
            person=np.arange(people).repeat(len(self.design)),
            response=self.simulate(people, rng).ravel(),
        )

    def cost(self, y):
        columns, n = self.columns, self.design.trials.to_numpy()

        def negative_loglik(theta):
            p = np.clip(self.plain(columns, *theta), 1e-15, 1 - 1e-15)
            return -(y * np.log(p) + (n - y) * np.log1p(-p)).sum(-1)

        return negative_loglik

    def scipy_fit(self, y, starts=None):
        """From the truth, unless there are other starts."""
        fits = [
            minimize(self.cost(y), start, method="L-BFGS-B", bounds=self.bounds)
            for start in starts or [list(self.at.values())]
        ]
        return min(fits, key=lambda fit: fit.fun)


def arrays(table):
    return {name: column.to_numpy() for name, column in table.items()}


def two_outcomes(pairs):
    """Pairs of gambles, with each one's more extreme outcome first."""
    pairs = pd.DataFrame(pairs).filter(regex="^[ab]_").astype(float).reset_index(drop=True)
    for side in "ab":
        names = [f"{side}_{name}" for name in ("x1", "p1", "x2", "p2")]
        swap = pairs[names[0]].abs() < pairs[names[2]].abs()
        pairs.loc[swap, names] = pairs.loc[swap, names[2:] + names[:2]].to_numpy()
    return pairs.assign(trials=1)


def gambles(rng, count, least, most):
    pairs = {}
    for side in "ab":
        p, (x, z) = rng.integers(5, 96, count) / 100, rng.integers(least, most + 1, (2, count))
        pairs |= {f"{side}_x1": x, f"{side}_p1": p, f"{side}_x2": z, f"{side}_p2": 1 - p}
    return two_outcomes(pairs)


def advantage(design, utility, weight, where=np.where):
    """The worth of gamble A less that of B, for a design from `two_outcomes`."""

    def worth(side):
        x, z, p = design[f"{side}_x1"], design[f"{side}_x2"], design[f"{side}_p1"]
        rest = where(x * z < 0, weight(1 - p, z), 1 - weight(p, x))
        return weight(p, x) * utility(x) + rest * utility(z)

    return worth("a") - worth("b")


def prospect(design, alpha, gamma, loss_aversion, sensitivity):
    gap = advantage(
        design,
        lambda x: abs(x) ** alpha * np.where(x < 0, -loss_aversion, 1),
        lambda p, _: WEIGHTS["tversky-kahneman"](p, gamma),
    )
    return expit(sensitivity * gap)


def power_utility(design, alpha, sensitivity):
    return prospect(design, alpha, 1, 1, sensitivity)


def any_prospect(weighting, design, loss_aversion, sensitivity, **at):
    """With any weighting, and parameters that may differ between gains and losses."""

    def of(name, x):
        both = at.get(name, 1)
        return np.where(x < 0, at.get(f"{name}_loss", both), at.get(f"{name}_gain", both))

    gap = advantage(
        design,
        lambda x: abs(x) ** of("alpha", x) * np.where(x < 0, -loss_aversion, 1),
        lambda p, x: WEIGHTS[weighting](p, of("gamma", x), of("delta", x)),
    )
    return expit(sensitivity * gap)


def patience(design, k, sensitivity, beta=1, curve="hyperbolic"):
    """The log odds of taking the later amount."""
    late, soon = beta * design["large"] * CURVES[curve](k * design["delay"]), design["small"]
    if "small_delay" in design:
        wait = design["small_delay"]
        soon = soon * CURVES[curve](k * wait) * np.where(wait > 0, beta, 1)
    return sensitivity * (late - soon)


def later(*arguments, **keywords):
    return expit(patience(*arguments, **keywords))


def context(design, w, c, bias=0.5, *, features=("position", "height"), first="A", r=1, p=1):
    """The GCM, with distances of order `r` that are raised to the power `p`."""
    one, other = (abs(design[name][:, None] - design[name]) ** r for name in features)
    w, c = np.asarray(w)[..., None], np.asarray(c)[..., None]
    similarity, inside = np.exp(-c * (w * one + (1 - w) * other) ** (p / r)), design["category"]
    # A stimulus with no category is no exemplar.
    own, rest = (
        similarity[..., mask].sum(-1)
        for mask in (inside == first, (inside != first) & (inside == inside))
    )
    return bias * own / (bias * own + (1 - bias) * rest)
