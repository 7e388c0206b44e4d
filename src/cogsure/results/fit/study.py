"""From a data set and any formulas to a `Fit`."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.core.dataset import Dataset
from cogsure.core.errors import InputError
from cogsure.core.notes import only
from cogsure.core.reading import Read
from cogsure.core.scales import IDENTITY, Scale
from cogsure.engines.estimates import Settings
from cogsure.engines.likelihood.joint.sharing import Sharing
from cogsure.estimators.estimator import Cells, Estimator
from cogsure.estimators.likelihood import LikelihoodCells
from cogsure.io.columns.formulas import (
    Formulas,
    build_designs,
    check_designs,
    split_scales,
    variables,
)
from cogsure.io.sharing import at_cell_means, merge_covariates
from cogsure.io.sources.fields import header_key
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.joint import JointPooled
from cogsure.results.fit.latent import Rows, fit_population
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.people import People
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
    plain: Sequence[str] = (),
) -> Fit:
    """`by` are the columns that the user named. The data's keys have the formula's as well. The
    `plain` parameters keep their own scales."""
    read, asked = data, {"formula": formula, "matrices": matrices, "by": by}
    model, stated = estimator.model, formula is not None or matrices is not None
    names, tacit = [q.name for q in model.parameters], list[str]()
    _refuse_split(
        data, model.name, [*by, *(variables(formula) if isinstance(formula, str) else ())]
    )
    formula, chosen = split_scales(formula, model.parameters)
    chosen |= dict.fromkeys(plain, IDENTITY)
    formula = "~ 1" if data.participant and not stated else formula
    if stated and isinstance(formula, str):
        tacit = [name for name in names if name in estimator.nuisance]
        formula = {name: "~ 1" if name in tacit else formula for name in names}
    # A paper's method is one of cells.
    natural = estimator.natural_scales if settings.method == "calibrated" else {}
    inside, marginal = bool(stated and estimator.shares and natural), data.participant and natural
    if not (inside or marginal) and set(chosen.values()) - {IDENTITY}:
        raise InputError(
            "A formula can choose a scale only for a likelihood model with calibrated intervals. "
            f"Write {min(chosen)} plainly."
        )
    # A formula that cannot be used must not cost the user a long fit first.
    designs = shown = build_designs(names, data.keys, formula, matrices, data.trials, inside)
    cell = np.arange(len(data.keys))
    if inside:
        data, sharing = _share(data, designs, formula, by, natural, chosen)
        cell = sharing.cell
        means = {id(one): at_cell_means(one, cell, read.trials) for one in designs.values()}
        shown = {name: means[id(one)] for name, one in designs.items()}
    check_designs(shown, data.keys, data.participant, settings.n_resamples)
    cells = (
        estimator.fit_shared(data, sharing, settings) if inside else estimator.fit(data, settings)
    )
    constraints: Constraints | None = None
    if designs:
        _require_estimates(cells, bool(variables(formula)) and not inside)
    if designs and marginal:
        free = [name for name in names if name not in designs or not stated]
        people = People.of(read.keys, data.participant)
        rows = Rows(people, read.trials, cell, designs, free, by, tacit)
        constraints = fit_population(cast(LikelihoodCells, cells), rows, {**natural, **chosen})
    elif designs:
        constraints = replace(_constrain(cells, shown), crowded=inside and not cells.people)
    if isinstance(constraints, Population):
        constraints = replace(
            constraints.with_items(cells) if data.items else constraints, stated=stated
        )
    fit = Fit.of(cells, constraints, stated)
    refit = partial(fit_study, data=read, **_copied(asked))
    return replace(fit, _refit=refit, _rows=read.keys)


def _refuse_split(data: Dataset, model: str, names: Sequence[str]) -> None:
    """Every parameter would have its own value at each level of the columns in `names`."""
    roles = [column.name for column in data.layout.columns if column.contrasted]
    for note in only(data.notes, Read.COLUMN):
        header = note["header"]
        if note["role"] in roles and header_key(header) in map(header_key, names):
            raise InputError(
                f"{model} itself explains the effect of {header!r}, and must fit its levels "
                "together. Leave it out of formula (--formula) and by (--by). To let one parameter "
                f'depend on it as well, give that its own formula, as in {{"ndt": "~ {header}"}}.'
            )


def _copied(given: Any) -> Any:
    """The user may change their own dict or matrix before a report is made."""
    return {k: _copied(v) for k, v in given.items()} if isinstance(given, Mapping) else copy(given)


def _share(
    data: Dataset,
    designs: Mapping[str, ModelMatrix],
    formula: Formulas,
    by: Sequence[str],
    natural: Mapping[str, Scale],
    chosen: Mapping[str, Scale],
) -> tuple[Dataset, Sharing]:
    own = [name for name in data.keys if name in (*by, data.participant)]
    merged, cell, free, covariates = merge_covariates(data, own)
    person = (
        pd.factorize(merged.keys[data.participant])[0]
        if data.participant
        else np.zeros(len(merged.keys), int)
    )
    # For a normal population or a covariate, only a natural scale keeps every value possible.
    texts = formula if isinstance(formula, Mapping) else {}
    wanted = {
        name: scale
        for name, scale in natural.items()
        if data.participant or set(variables(texts.get(name))) & set(covariates)
    }
    scales = {name: scale for name, scale in {**wanted, **chosen}.items() if scale is not IDENTITY}
    matrices = {name: one.matrix for name, one in designs.items()}
    return merged, Sharing(cell, free, person, matrices, scales)


def _require_estimates(cells: Cells, split_by_formula: bool) -> None:
    distribution = cells.estimates.distribution
    if np.isnan(list(distribution.estimate.values())).all():
        fatal = [flag for flag in distribution.flags if flag.fatal]
        reasons, advice = ", ".join(flag.name for flag in fatal), [flag.advice for flag in fatal]
        if split_by_formula:
            advice.append(
                "Each column in the formula splits the cells; bin one that varies from trial to "
                "trial."
            )
        raise InputError(
            f"None of the {len(cells.n):,} cells has an estimate ({reasons}). {' '.join(advice)}"
        )


def _constrain(cells: Cells, designs: Mapping[str, ModelMatrix]) -> Constraints:
    level, keys = cells.settings.confidence_level, cells.data.keys
    if cells.joint:
        return JointPooled.of_fit(cast(LikelihoodCells, cells), designs)
    if participant := cells.data.participant:
        return MixedPopulation.of(cells.measurements, designs, keys, participant, level)
    return Regressed.of(cells.estimates, designs, keys, level)
