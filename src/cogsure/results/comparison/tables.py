"""From comparable fits to the tables of a `ModelComparison`."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import softmax

from cogsure.analysis.comparison.group import Frequencies
from cogsure.analysis.comparison.sameness import held_out
from cogsure.analysis.comparison.validation import floors
from cogsure.core.arrays import Array, Seed, generator
from cogsure.core.errors import InputError
from cogsure.models.custom.likelihood import GaussianModel
from cogsure.results.fit.contenders import Field
from cogsure.results.fit.nested import NOT_NESTED, Nested

#: By criterion: its column, and the factor that makes that a log evidence.
CRITERIA = {"bic": ("bic", -0.5), "aic": ("aic", -0.5), "cv": ("cv_loglik", 1.0)}
LEVEL = 0.05


def scores(field: Field, folds: int, rng: Seed) -> dict[str, Array]:
    """(units that are kept, models) arrays."""
    found, seed = [], int(generator(rng, 0).integers(2**32))
    shared = sorted(set.intersection(*(set(one.observed.stimuli) for one in field.contenders)))
    floor = floors(field.contenders[0].observed, field.contenders[0].n)
    if any(isinstance(one.fit.model, GaussianModel) for one in field.contenders):
        # Its trials can have no floor, so no other model's may.
        floor = np.full(len(floor), -1e100)
    for one in field.contenders:
        (loglik, parameters), predicted = one.statistics, np.full(one.size, np.nan)
        if folds and one.cells:
            parts = held_out(one.observed, one.unit, shared, folds, seed)
            predicted = one.by_unit(one.cells.cross_validated(parts, floor[one.unit]))
        found.append([one.n, parameters, loglik, predicted])
    n, parameters, loglik, predicted = np.transpose(found, (1, 2, 0))[:, field.kept]
    return {
        "n": n.astype(int),
        "parameters": parameters.astype(int),
        "loglik": loglik,
        "aic": 2 * parameters - 2 * loglik,
        "bic": parameters * np.log(n) - 2 * loglik,
        "cv_loglik": predicted,
    }


def unfolded(found: dict[str, Array]) -> Array:
    """The units that some model could not cross-validate, though it could others. The sums leave
    them out for every model, so that one aborted file does not cost a model its sum."""
    lacking = np.isnan(found["cv_loglik"])
    some = lacking[:, ~lacking.all(0)].any(1)
    return np.asarray(some & ~some.all())


def evidence(found: dict[str, Array], criterion: str) -> Array:
    column, factor = CRITERIA[criterion]
    if not np.isfinite(np.max(values := factor * found[column], axis=1)).all():
        raise InputError(
            "Some people have no cross-validated likelihood, as when a model is an EZ fit, folds "
            'is 0, or their trials are too few. Use criterion="bic" or "aic".'
        )
    return values


def tabulate(
    field: Field, found: dict[str, Array], evidence: Array, group: Frequencies | None, level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By model, and by unit and model."""
    names, keys = [one.name for one in field.contenders], field.keys[field.kept]
    # Models that tie, as two do whose extra parameter is not identified, are both the best.
    best = evidence >= evidence.max(1, keepdims=True) - 1e-6
    chance = group.attribution if group else softmax(evidence, 1)
    each = {
        name: own.ravel() for name, own in (found | {"best": best, "probability": chance}).items()
    }
    people = keys.iloc[np.arange(len(keys)).repeat(len(names))].reset_index(drop=True)
    people = people.assign(model=names * len(keys), **each)
    table = pd.DataFrame({"model": names} | {k: v.sum(0) for k, v in found.items() if k != "n"})
    table["cv_loglik"] = found["cv_loglik"][~unfolded(found)].sum(0)
    table = table.assign(g2=[_g2(field, at) for at in range(len(names))], best=best.sum(0))
    shares = np.full((5, len(names)), np.nan)
    if group:
        shares = np.array([group.mean, *group.interval(level), group.exceedance, group.protected])
    columns = ("frequency", "lower", "upper", "exceedance", "protected_exceedance")
    return table.assign(**dict(zip(columns, shares, strict=True))), people


def _g2(field: Field, at: int) -> float:
    """Only where it is a test of fit, as it is not for single choices."""
    one = field.contenders[at]
    if not one.cells or np.isnan(one.cells.estimates.statistics["p"]).all():
        return np.nan
    g2 = one.cells.estimates.statistics["g2"]
    sets = np.concatenate(one.cells.homes)
    sets = one.cells.joint.sharing.person[sets] if one.cells.joint else sets
    return float(one.by_unit(g2[sets])[field.kept].sum())


def nested_pairs(field: Field, n_replicates: int | None, rng: Seed, workers: int) -> list[Nested]:
    pairs = permutations(field.contenders, 2)
    found = [Nested(*pair, field.kept, n_replicates, rng, workers) for pair in pairs]
    if not (found := [one for one in found if one.holds]):
        raise InputError(
            NOT_NESTED.format("A model", "any other").removesuffix(", with cs.compare.")
            + ", and leave out test (--test)."
        )
    return found


def test_tables(field: Field, pairs: Sequence[Nested]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By pair, and by unit and pair."""
    keys, rows, parts = field.keys[field.kept].reset_index(drop=True), [], []
    for one in pairs:
        names, p = {"smaller": one.small.name, "larger": one.large.name}, one.p
        rows.append(names | one.summed | {"reject": int(np.sum(p < LEVEL))})
        parts.append(keys.assign(**names, chi2=one.chi2, df=one.df, p=p))
    return pd.DataFrame(rows), pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
