"""What a joint population says of its people: how far they differ, and each one's values."""

import numpy as np
from scipy.special import ndtri

from cogsure.analysis.population.marginal import Effects
from cogsure.analysis.population.unshrunken import Unshrunken
from cogsure.analysis.population.variances import variance_limits
from cogsure.core.arrays import Array


def spreads(effects: Effects, confidence_level: float) -> dict[str, Array]:
    """Each coefficient's SD between people: sd, lower and upper."""
    fit, seen = effects.fit, effects.fit.people.seen
    unshrunken, sd = Unshrunken.of(fit, seen), np.linalg.norm(fit.root, axis=1)
    # Each coefficient's mean uses up its share of its parameter's weights.
    spent = [
        np.full(layer.means.shape[1], layer.means.shape[2] / layer.means.shape[1])
        for layer in effects.latent.layers.values()
    ]
    free = np.maximum((people := seen.sum()) - np.concatenate(spent), 1)
    errors = unshrunken.own_errors[seen].diagonal(0, 1, 2)
    own = unshrunken.gaps[seen] ** 2 * people / free - errors
    total = np.maximum(own.mean(0), sd**2) + errors.mean(0)
    doubts = 2 * total**2 / people, own.var(0) / people * (free / people)
    ends = variance_limits((own.mean(0), sd**2), doubts, people, people, free, confidence_level)
    return {"sd": sd, "lower": np.sqrt(ends[0]), "upper": np.sqrt(ends[1])}


def known(effects: Effects, name: str) -> Array:
    """Which of this parameter's coefficients have a mean that the data say something of."""
    means = effects.latent.layers[name].means
    silent = effects.silent(effects.widened(name, means.reshape(-1, means.shape[2])))
    return np.asarray(~silent.reshape(means.shape[:2]).all(0))


def shrunken(effects: Effects, person: Array, loading: Array, levels: Array) -> dict[str, Array]:
    """For (rows, Q) weighted sums of these people's coefficients: the posterior's mean, its SD
    and two quantiles, both widened for the doubt about the population."""
    fit, white = effects.fit, loading @ effects.fit.root
    estimate = np.vecdot(loading, fit.population.colour(fit.moments.mean)[person])
    kept = np.vecmat(white, fit.moments.covariance[person])
    moved, own = np.vecmat(kept, fit.scoring.design[person]), np.vecdot(kept, white)
    # Σ moves it by keptᵀ·Δ·m. That error counts twice (Prasad & Rao, 1990).
    slopes = kept[..., None] * fit.moments.mean[person, None]
    slopes = (slopes + slopes.mT).reshape(len(kept), -1) / 2
    variance = own + np.vecdot(moved @ effects.doubt, moved)
    variance += 4 * np.vecdot(effects.changes(slopes), slopes)
    skew = fit.sample.third(fit.population, person, white) / variance.clip(1e-200) ** 1.5
    # Cornish and Fisher's first term, as far as it keeps the quantiles in order.
    z = ndtri(levels)[:, None]
    bent = z + skew.clip(-(most := 3 / max(z.max(), 2)), most) * (z * z - 1) / 6
    lower, upper = estimate + bent * np.sqrt(variance)
    return {"estimate": estimate, "se": np.sqrt(variance), "lower": lower, "upper": upper}
