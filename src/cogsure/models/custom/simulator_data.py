"""Between the data sets of a user's simulator and the columns of trials that the verbs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.models.custom.ez_checks import tail_reach
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.timing import measure as timing

#: The column that gives the order of the trials, if the summaries depend on it.


@dataclass(frozen=True)
class TrialForm:
    """How a simulator packs its trials, as one of its data sets shows."""

    example: Any
    #: Whether a 2-D array has a column a trial.
    transposed: bool
    columns: tuple[Column, ...] = ()
    types: tuple[np.dtype[Any], ...] = ()
    ordered: bool = False

    def split(self, data: Any) -> list[Array]:
        """The columns of a data set. A table will do for any form, if it has their names."""
        if (keys := _keys(data)) is not None:
            return [np.asarray(data[key]) for key in [c.name for c in self.columns] or keys]
        if isinstance(self.example, tuple) or (isinstance(self.example, list) and self.transposed):
            return [np.asarray(column) for column in data]
        values = np.asarray(data)
        return [values] if values.ndim == 1 else list(values if self.transposed else values.T)

    def join(self, columns: Sequence[Array]) -> Any:
        """The data set that the simulator would have given."""
        typed = [_as_type(*pair) for pair in zip(columns, self.types, strict=True)]
        example = self.example
        if (keys := _keys(example)) is not None:
            named = dict(zip(keys, typed, strict=True))
            return named if isinstance(example, Mapping) else type(example)(named)
        if isinstance(example, tuple):
            return getattr(example, "_make", tuple)(typed)
        if isinstance(example, list) and self.transposed:
            return typed
        return typed[0] if np.ndim(example) == 1 else np.stack(typed, 0 if self.transposed else 1)


def trial_form(model: SimulatorModel, examples: Sequence[Any], n: int) -> TrialForm | None:
    """The form of these data sets of `n` trials; None unless they are numbers in a row a trial."""
    try:
        first = examples[0]
        form = TrialForm(first, _keys(first) is None and len(first) != n)
        sets = [form.split(data) for data in examples]
        if any(c.shape != (n,) or c.dtype.kind not in "biuf" for one in sets for c in one):
            return None
        stacks = [np.array(column) for column in zip(*sets, strict=True)]
        plain = ["x"] if len(stacks) == 1 else [f"x{j + 1}" for j in range(len(stacks))]
        names = _keys(first) or getattr(first, "_fields", plain)
        given = {column.name: column for column in model.columns}
        columns = tuple(
            _column(name, values, given.get(name), model.deadline)
            for name, values in zip(map(str, names), stacks, strict=True)
        )
        form = replace(form, columns=columns, types=tuple(stack.dtype for stack in stacks))
        order = np.random.default_rng(0).permutation(n)
        original, rebuilt, shuffled = (
            [model.summary_values(data) for data in version]
            for version in (
                examples,
                (form.join(one) for one in sets),
                (form.join([column[order] for column in one]) for one in sets),
            )
        )
    except Exception:  # A simulator may give any object, and `summarize` fail on our copy of it.
        return None
    if not np.allclose(original, rebuilt, equal_nan=True):
        return None
    return replace(form, ordered=not np.allclose(original, shuffled, equal_nan=True))


def _keys(data: Any) -> list[Any] | None:
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        return list(getattr(data, "columns", data))
    return None


def _column(name: str, values: Array, given: Column | None, deadline: float | None) -> Column:
    """How to read a column with these (data sets, n) simulated values."""
    known = values[~np.isnan(values)]
    gaps = known.size < values.size
    seconds = name == "rt" and known.min() >= 0 and np.median(known) < 20
    binary = np.isin(known, (0, 1)).all()
    column = given or (timing.RT if seconds else Column(name, "binary" if binary else "number"))
    if name != "rt":
        return replace(column, gaps=gaps)
    # The rule for anticipations must not cut what the model itself produces.
    quick = values < np.minimum(0.1, np.median(values, axis=1, keepdims=True) / 4)
    usual = seconds and not gaps and quick.mean() < 1e-4
    return replace(column, gaps=gaps, tail=tail_reach(values) if usual else inf, deadline=deadline)


def _as_type(values: Array, kind: np.dtype[Any]) -> Array:
    """Whole numbers and truth values as such, unless that would change them."""
    with np.errstate(invalid="ignore"):
        typed = values.astype(kind)
    return typed if kind.kind == "f" or (typed == values).all() else values
