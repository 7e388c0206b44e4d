"""A user's formulas or matrices, as a checked `ModelMatrix` for each constrained parameter."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.core.errors import InputError

Formulas = str | Mapping[str, str] | None


def variables(formula: Formulas) -> list[str]:
    """The columns that the formulas use, in order of appearance."""
    texts = [formula] if isinstance(formula, str) else list((formula or {}).values())
    found = []
    for text in texts:
        with _explained(text):
            used = map(str, _parse(text).required_variables)
            found += sorted(used, key=lambda name: (text.find(name), name))
    return list(dict.fromkeys(found))


def build_designs(
    names: Sequence[str], keys: pd.DataFrame, formula: Formulas, matrices: Any
) -> dict[str, ModelMatrix]:
    """`formula` and `matrices` are each one for all `names`, or a dict by parameter."""
    designs, built = {}, dict[str, ModelMatrix]()
    for name, text in _each(formula, names, "formula"):
        designs[name] = built[text] = built.get(text) or _from_formula(text, keys, name)
    for name, matrix in _each(matrices, names, "design"):
        if name in designs:
            raise InputError(f"{name} has both a formula and a design matrix; give it one.")
        designs[name] = _from_matrix(matrix, len(keys), name)
    return {name: designs[name] for name in names if name in designs}


def _each(given: Any, names: Sequence[str], option: str) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        return [] if given is None else [(name, given) for name in names]
    if unknown := given.keys() - set(names):
        raise InputError(f"{option} names {min(unknown)!r}; the parameters are {', '.join(names)}.")
    return list(given.items())


@lru_cache(maxsize=64)
def _parse(text: str) -> Any:
    from formulaic import Formula, SimpleFormula  # Slow to import, and most fits have no formula.

    parsed = Formula(re.sub(r"^\s*~", "", text))
    if not isinstance(parsed, SimpleFormula):
        raise InputError(
            "a formula has only a right-hand side, such as '~ condition'. Give a dict, or "
            "--formula 'drift ~ condition', for one parameter"
        )
    return parsed


def _from_formula(text: str, keys: pd.DataFrame, owner: str) -> ModelMatrix:
    # As in R, the first level in alphabetical order is the reference, unless a factor has its own.
    factors = {
        name: pd.Categorical(column, categories=list(_levels(column)))
        for name, column in keys.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    with _explained(text), np.errstate(all="ignore"):
        matrix = _parse(text).get_model_matrix(keys.assign(**factors), na_action="ignore")
    return ModelMatrix.checked(matrix.to_numpy(float), tuple(matrix.columns), owner)


def _levels(column: pd.Series) -> Sequence[Any]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories().cat.categories
    return sorted(column.unique(), key=str)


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
    terms = getattr(given, "columns", [f"w{index + 1}" for index in range(matrix.shape[1])])
    return ModelMatrix.checked(matrix, tuple(map(str, terms)), owner)


@contextmanager
def _explained(text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A formula is the user's code, and can raise anything.
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise InputError(f"Cannot use the formula {text!r}: {cause}.") from None
