"""From a data set and any formulas to a `Fit`."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.population.measurements import Measurements
from cogsure.core.dataset import Dataset
from cogsure.core.errors import InputError
from cogsure.engines.estimates import Settings
from cogsure.engines.likelihood.joint.sharing import Sharing
from cogsure.estimators.estimator import Cells, Estimator
from cogsure.io.columns.formulas import Formulas, build_designs, check_designs, variables
from cogsure.io.sharing import at_cell_means, merge_covariates
from cogsure.models.base.parameters import IDENTITY, natural_scale
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.joint import JointPooled, JointPopulation
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.pooled import Regressed
from cogsure.results.fit.population import Population
from cogsure.results.fit.result import Fit


def fit_study(
    estimator: Estimator,
    data: Dataset,
    formula: Formulas,
    matrices: Any,
    by: Sequence[str],
    settings: Settings,
) -> Fit:
    """`by` are the columns that the user named. The data's keys have the formula's as well."""
    read, asked = data, {"formula": formula, "matrices": matrices, "by": by}
    stated, names = (
        formula is not None or matrices is not None,
        [q.name for q in estimator.model.parameters],
    )
    formula = "~ 1" if data.participant and not stated else formula
    if stated and isinstance(formula, str):
        formula = {name: "~ 1" if name in estimator.nuisance else formula for name in names}
    # A paper's method is one of cells.
    inside = stated and estimator.shares and settings.method == "calibrated"
    # A formula that cannot be used must not cost the user a long fit first.
    designs = build_designs(names, data.keys, formula, matrices, data.trials, inside)
    if inside:
        data, designs, sharing = _share(estimator, data, designs, formula, by)
    check_designs(designs, data.keys, data.participant, settings.n_resamples)
    cells = (
        estimator.fit_shared(data, sharing, settings) if inside else estimator.fit(data, settings)
    )
    constraints = _constrain(cells, designs) if designs else None
    if constraints and inside and not cells.people:
        constraints = replace(constraints, crowded=True)
    if isinstance(constraints, Population):
        constraints = replace(
            constraints.with_items(cells) if data.items else constraints, stated=stated
        )
    fit = Fit.of(cells, constraints, stated)
    refit = partial(fit_study, data=read, **_copied(asked))
    return replace(fit, _refit=refit) if stated else fit


def _copied(given: Any) -> Any:
    """The user may change their own dict or matrix before a report is made."""
    return {k: _copied(v) for k, v in given.items()} if isinstance(given, Mapping) else copy(given)


def _share(
    estimator: Estimator,
    data: Dataset,
    designs: Mapping[str, ModelMatrix],
    formula: Formulas,
    by: Sequence[str],
) -> tuple[Dataset, dict[str, ModelMatrix], Sharing]:
    own = [name for name in data.keys if name in (*by, data.participant)]
    merged, cell, free, covariates = merge_covariates(data, own)
    person = (
        pd.factorize(merged.keys[data.participant])[0]
        if data.participant
        else np.zeros(len(merged.keys), int)
    )
    # Under a covariate, only a parameter's natural scale keeps every trial's value possible.
    texts = formula if isinstance(formula, Mapping) else {}
    scales = {
        q.name: scale
        for q in estimator.model.parameters
        if set(variables(texts.get(q.name))) & set(covariates)
        and (scale := natural_scale(q)) is not IDENTITY
    }
    sharing = Sharing(
        cell, free, person, {name: one.matrix for name, one in designs.items()}, scales
    )
    means = {id(one): at_cell_means(one, cell, data.trials) for one in designs.values()}
    return merged, {name: means[id(one)] for name, one in designs.items()}, sharing


def _constrain(cells: Cells, designs: Mapping[str, ModelMatrix]) -> Constraints:
    fitted, level = cells.estimates, cells.settings.confidence_level
    keys, participant = cells.data.keys, cells.data.participant
    if np.isnan(list(fitted.distribution.estimate.values())).all():
        reasons = ", ".join(flag.name for flag in fitted.distribution.flags if flag.fatal)
        raise InputError(
            f"None of the {len(keys):,} cells has an estimate ({reasons}). Each column in the "
            "formula splits the cells; bin one that varies from trial to trial."
        )
    if cells.joint:
        if participant:
            return JointPopulation.of_fit(cells, designs, participant, level)
        return JointPooled.of_fit(cells, designs, level)
    if participant:
        return MixedPopulation.of(Measurements.of(fitted), designs, keys, participant, level)
    return Regressed.of(fitted, designs, keys, level)
