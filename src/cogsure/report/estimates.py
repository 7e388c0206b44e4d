"""Estimates and their health checks in words."""

from collections.abc import Mapping, Sequence

import numpy as np

from cogsure.arrays import Array, Values
from cogsure.distribution import Flags, Quantity
from cogsure.report.printout import Grid, counted, decimals, number

#: "estimate", "se", "lower" and "upper", each by parameter.
Summary = Mapping[str, Mapping[str, Values]]


def cell_grid(labels: Mapping[str, Array], summary: Summary, notes: Array) -> Grid:
    """A row a cell: its labels, then each parameter as "estimate [lower, upper]"."""
    places = {name: decimals(errors) for name, errors in summary["se"].items()}
    noted = ["notes"] if any(notes) else []

    def entry(name: str, cell: int) -> str:
        estimate, lower, upper = (
            number(np.ravel(summary[part][name])[cell], places[name])
            for part in ("estimate", "lower", "upper")
        )
        return "-" if estimate == lower == "-" else f"{estimate} [{lower}, {upper}]"

    def row(cell: int) -> list[str]:
        names = [str(values[cell]) for values in labels.values()]
        return [*names, *(entry(name, cell) for name in places), *(notes[cell] for _ in noted)]

    numeric = range(len(labels), len(labels) + len(places))
    return Grid([*labels, *places, *noted], len(notes), row, numeric=numeric)


def parameter_grid(summary: Summary) -> Grid:
    """A row a parameter, for a single cell."""
    names = list(summary["estimate"])

    def row(index: int) -> list[str]:
        name = names[index]
        places = decimals(summary["se"][name])
        return [name, *(number(column[name], places) for column in summary.values())]

    return Grid(["parameter", *summary], len(names), row, numeric=range(1, len(summary) + 1))


def units(parameters: Sequence[Quantity]) -> list[str]:
    return [
        f"{quantity.name}: {quantity.meaning}" + (f" ({quantity.unit})" if quantity.unit else "")
        for quantity in parameters
        if quantity.meaning
    ]


def trust(flags: Flags, cells: int) -> list[str]:
    """The verdict, then what each failed check means and what to do."""
    if not flags:
        return ["All checks passed."]
    if cells == 1:
        return [f"{flag.name}: {flag.advice}" for flag in flags]
    advice = [
        f"{flag.name} ({counted(np.sum(mask), 'cell')}): {flag.advice}"
        for flag, mask in flags.items()
    ]
    flagged = np.any(list(flags.values()), axis=0).sum()
    return [f"{cells - flagged:,} of {counted(cells, 'cell')} passed all checks.", *advice]
