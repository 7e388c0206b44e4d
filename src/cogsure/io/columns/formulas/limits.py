"""The limits of the analyses that follow a fit, checked before any cell is fitted."""

from collections.abc import Mapping

import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.effects.regression import check_draws
from cogsure.analysis.population.panel import Panel
from cogsure.core.errors import InputError
from cogsure.io.columns.formulas.matrix import crowding


def check_designs(
    designs: Mapping[str, ModelMatrix], keys: pd.DataFrame, participant: str | None, n_draws: int
) -> None:
    """Raise if the effects of these designs could not be computed, naming the column to blame."""
    try:
        if participant:
            person = pd.factorize(keys[participant])[0]
            for design in {id(design): design for design in designs.values()}.values():
                Panel.of(design.matrix, person, design.sources)
        elif designs:
            check_draws(len(keys), n_draws)
    except InputError as error:
        others = [name for name in keys if name != participant]
        raise InputError(f"{error} {crowding(keys, others)}".strip()) from None
