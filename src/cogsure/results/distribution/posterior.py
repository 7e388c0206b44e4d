"""Another program's draws, as a distribution."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.table import read_table
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text import reading

_BOOKKEEPING = {"chain", "draw", "iteration", "iter", "sample", "lp", "lprior", "deviance"}


def read_posterior(source: Any, parameters: Sequence[str] | None) -> DisplayedDistribution:
    group = getattr(source, "posterior", source)
    labelled = hasattr(group, "data_vars") or hasattr(source, "groups")
    table = read_table(_flattened(group) if labelled else source)
    if parameters is None:
        names = [name for name in table.names if not _is_bookkeeping(name)]
        table.load(numbers=names)
        names = [name for name in names if not table.is_text(name)]
    else:
        names = []
        for wanted in parameters:
            found = [name for name in table.names if wanted in (name, name.partition("[")[0])]
            if not found:
                raise table.absent(wanted)
            names += found
    if not names:
        raise InputError(f"There are no parameters in {table.title}; give a column of draws each.")
    left = [name for name in table.names if name not in names] if parameters is None else []
    said = [f"Left out, as not parameters: {', '.join(left)}."] if left else []
    return DisplayedDistribution.from_draws(
        {name: table.numbers(name).values for name in names},
        method="posterior",
        remarks=(*said, *reading.lines(table.notes)),
    )


def _is_bookkeeping(name: str) -> bool:
    return name.lower().lstrip(".") in _BOOKKEEPING or name.endswith("__") or "Unnamed: " in name


def _flattened(group: Any) -> Mapping[str, Array]:
    if not getattr(group, "data_vars", None):
        raise InputError("These results have no posterior group; give the group that holds draws.")
    columns = {}
    for name, variable in group.data_vars.items():
        over = [dim for dim in ("chain", "draw", "sample") if dim in variable.dims]
        if not over:
            raise InputError(f"{name} has no chain, draw or sample dimension; name one so.")
        rest = [dim for dim in variable.dims if dim not in over]
        values = variable.transpose(*rest, *over).values
        labels = [variable[dim].values for dim in rest]
        for index in np.ndindex(values.shape[: len(rest)]):
            label = ", ".join(str(own[at]) for own, at in zip(labels, index, strict=True))
            columns[f"{name}[{label}]" if rest else str(name)] = values[index].ravel()
    return columns
