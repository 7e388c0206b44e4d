"""The figures of a `Fit`, arranged from its tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cogsure.api.people import People
from cogsure.api.population import Population
from cogsure.errors import InputError
from cogsure.inference.design import Design
from cogsure.report.interval_plot import effects_plot, interval_plot
from cogsure.report.people_plot import people_plot, shrinkage_plot
from cogsure.report.style import COLOURS

if TYPE_CHECKING:
    from cogsure.api.fitted import Fit

KINDS = ("cells", "people", "effects", "shrinkage")
MAX_CONDITIONS = 36


def draw_fit(fit: "Fit", kind: str | None, participant: str | None) -> Figure:
    name, level = fit.model.name, f"{100 * fit.confidence_level:g}% intervals"
    population = isinstance(fit._constraints, Population)
    if kind is None:
        kind = "cells"
        if population or participant:
            people = fit._people(participant)
            kind = "people" if len(people.levels(_roles(people)[0])[1]) <= MAX_CONDITIONS else kind
    if kind == "cells":
        return interval_plot(fit._labels, fit._summary, fit.model.parameters, fit._title)
    if kind == "people":
        return _people(fit, fit._people(participant), f"{name}: people, and means with {level}")
    if kind == "effects":
        if fit._constraints is None:
            raise InputError("There are no effects to plot; give fit a formula or a design.")
        scope = "in the population" if population else "in these data alone"
        title = f"{name}: effects {scope}, with {level}"
        return effects_plot(fit.effects, fit.model.parameters, title)
    if kind == "shrinkage":
        if not population:
            raise InputError("There are no shrunken estimates to plot; give fit a participant.")
        cells = fit.table.merge(
            fit.shrunken, on=[*fit._cells.keys, "parameter"], suffixes=("", "_shrunken")
        )
        return shrinkage_plot(cells, fit.model.parameters, f"{name}: shrinkage of each cell")
    raise InputError(f"There is no plot {kind!r}; choose from {', '.join(KINDS)}.")


def _roles(people: People) -> tuple[list[str], list[str], list[str]]:
    """The columns that make conditions, those that make groups, and the covariates."""
    keys = people.keys
    covariates = [
        name
        for names, most in ((people.within, 12), (people.between, 4))
        for name in names
        if pd.api.types.is_numeric_dtype(keys[name]) and keys[name].nunique() > most
    ]
    groups: list[str] = []
    for name in people.between:
        if name not in covariates and len(people.levels([*groups, name])[1]) <= len(COLOURS):
            groups.append(name)
    return [name for name in people.within if name not in covariates], groups, covariates


def _people(fit: "Fit", people: People, title: str) -> Figure:
    conditions, groups, covariates = _roles(people)
    labels = {}
    for role, columns in (("condition", conditions), ("group", groups)):
        code, levels = people.levels(columns)
        if len(levels) > MAX_CONDITIONS:
            raise InputError(
                f"{len(levels):,} conditions are too many to draw; the limit is {MAX_CONDITIONS}."
            )
        labels[role] = pd.Categorical.from_codes(code, [", ".join(level) for level in levels])
    # Each group and condition has its own mean, so the picture can show a formula to be wrong.
    code, levels = people.levels([*groups, *conditions])
    design = Design(np.eye(len(levels))[code], tuple(map(str, levels)))
    names = [quantity.name for quantity in fit.model.parameters]
    # No mean spans conditions, so a person's conditions need not be linked.
    units = pd.DataFrame({people.column: people.person * len(levels) + code})
    means = Population.of(
        fit.measurements, dict.fromkeys(names, design), units, people.column, fit.confidence_level
    ).cells
    cells = pd.DataFrame({"person": people.person, **labels})
    # With one covariate, the formula's values in each group and condition lie on a curve.
    curves = fit.constrained if fit._constraints and len(covariates) == 1 else means[:0]
    axes = {"condition": ", ".join(conditions), "group": ", ".join(groups)}
    tables = fit.table, means, curves
    return people_plot(cells, people.keys[covariates], tables, fit.model.parameters, axes, title)
