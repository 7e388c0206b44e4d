"""A user's formulas or matrices, as a checked `ModelMatrix` for each constrained parameter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.effects.meanings import Meaning
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.labels import Quantity
from cogsure.core.scales import Scale, read_scaled
from cogsure.io.columns.formulas.matrix import columns, crowding, model_matrix

Formulas = str | Mapping[str, str] | None

# No model has an estimate, with an error, from so few trials.
_TOO_FEW = 2


def variables(formula: Formulas) -> list[str]:
    """The columns that the formulas use, in order of appearance."""
    if formula is None:
        return []
    texts = formula.values() if isinstance(formula, Mapping) else [formula]
    return list(dict.fromkeys(name for text in texts for name in columns(text)))


def split_scales(
    formula: Formulas, parameters: Sequence[Quantity]
) -> tuple[Formulas, dict[str, Scale]]:
    """The formulas by plain parameter name, and the scales that entries such as `log(k)` choose."""
    if not isinstance(formula, Mapping):
        return formula, {}
    plain, scales = {}, dict[str, Scale]()
    for key, text in formula.items():
        name, scale = read_scaled(key, parameters)
        if name in plain:
            raise InputError(f"formula gives {name} twice; join its terms with +.")
        plain[name] = text
        scales |= {name: scale} if scale else {}
    return plain, scales


def build_designs(
    names: Sequence[str],
    keys: pd.DataFrame,
    formula: Formulas,
    matrices: Any,
    trials: Array | None = None,
    by_trial: bool = False,
) -> dict[str, ModelMatrix]:
    """`formula` and `matrices` are each one for all `names`, or a dict by parameter.

    `trials` has each cell's number. Without it, `scale` and the like count each cell once.
    `by_trial` says that the cells need no estimates of their own.
    """
    used = [name for name in variables(formula) if name in keys]
    if (
        used
        and not by_trial
        and trials is not None
        and 2 * trials[trials <= _TOO_FEW].sum() > trials.sum()
    ):
        raise InputError(
            f"Each column in the formula splits the trials into cells, and most of these "
            f"{len(keys):,} cells would have one or two trials. {crowding(keys, used)}"
        )
    designs, built = {}, dict[str, ModelMatrix]()
    for name, text in _each(formula, names, "formula"):
        if text not in built:
            built[text] = model_matrix(text, keys, trials).checked(name)
        designs[name] = built[text]
    for name, matrix in _each(matrices, names, "design"):
        if name in designs:
            raise InputError(f"{name} has both a formula and a design matrix; give it one.")
        designs[name] = _from_matrix(matrix, len(keys), name)
    return {name: designs[name] for name in names if name in designs}


def _each(given: Any, names: Sequence[str], option: str) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        return [] if given is None else [(name, given) for name in names]
    if unknown := given.keys() - set(names):
        hint = " To fit them all, put nothing before the ~, as in '~ condition'." * (
            option == "formula"
        )
        raise InputError(
            f"{option} names {min(unknown)!r}; the parameters are {', '.join(names)}.{hint}"
        )
    return list(given.items())


def _from_matrix(given: Any, cells: int, owner: str) -> ModelMatrix:
    try:
        matrix = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The design matrix for {owner} must hold numbers.") from None
    if matrix.ndim not in (1, 2) or len(matrix) != cells:
        raise InputError(
            f"The design matrix for {owner} has shape {matrix.shape}; it needs a row for each of "
            f"the {cells} cells, in the sorted order of the `by` columns."
        )
    matrix = matrix.reshape(cells, -1)
    if hasattr(given, "columns"):
        return ModelMatrix(matrix, tuple(map(str, given.columns))).checked(owner)
    places = range(1, matrix.shape[1] + 1)
    meanings = tuple(Meaning.of_column(f"weight of design column {at}") for at in places)
    return ModelMatrix(matrix, tuple(f"w{at}" for at in places), meanings=meanings).checked(owner)
