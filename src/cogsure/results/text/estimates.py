"""Estimates and their health checks in words."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.distribution import Flags, Quantity
from cogsure.results.text.printout import Grid, counted
from cogsure.results.text.rounding import Rounding, decimals, number

#: "estimate", "se", "lower" and "upper", each by parameter.
Summary = Mapping[str, Mapping[str, Values]]
_MARKS, _NAMED = np.linspace(0, 1, 5), 12
_PARTS = ("estimate", "se", "lower", "upper")


def cell_grid(
    labels: Mapping[str, Array], summary: Summary, notes: Array, caption: str = ""
) -> Grid:
    """A row a cell: its labels, then each parameter as "estimate [lower, upper]"."""
    places = {name: decimals(errors) for name, errors in summary["se"].items()}
    noted = ["notes"] if any(notes) else []

    def entry(name: str, cell: int) -> str:
        value, se, *ends = (np.ravel(summary[part][name])[cell] for part in _PARTS)
        estimate, lower, upper = map(
            Rounding.of(value, se, *ends, usual=places[name]), (value, *ends)
        )
        return "-" if estimate == lower == "-" else f"{estimate} [{lower}, {upper}]"

    def row(cell: int) -> list[str]:
        names = [str(values[cell]) for values in labels.values()]
        return [*names, *(entry(name, cell) for name in places), *(notes[cell] for _ in noted)]

    numeric = range(len(labels), len(labels) + len(places))
    return Grid([*labels, *places, *noted], len(notes), row, caption, numeric)


def spread_grid(summary: Summary, parameters: Sequence[Quantity]) -> Grid:
    """In place of too many cells: a row a parameter, with the quartiles of its estimates."""
    rows = []
    for quantity in parameters:
        values, errors = (np.ravel(summary[part][quantity.name]) for part in ("estimate", "se"))
        values, errors = values[~np.isnan(values)], errors[np.isfinite(errors)]
        if quantity.period and values.size:
            radian = quantity.period / (2 * np.pi)
            values = quantity.wrap(values, np.angle(np.exp(1j * values / radian).sum()) * radian)
        marks = np.quantile(values, _MARKS, method="nearest") if values.size else _MARKS * np.nan
        usual = np.median(errors) if errors.size else np.nan
        shown = (number(value, decimals(errors)) for value in (*marks, usual))
        rows.append([quantity.name, f"{values.size:,}", *shown])
    header = ["parameter", "cells", "lowest", "25%", "median", "75%", "highest", "median se"]
    return Grid.of(header, rows, "How the cells' estimates spread", range(1, len(header)))


def flagged_cells(labels: Mapping[str, Array], flags: Flags) -> list[str]:
    """For cells that are not listed, the first few that have each flag."""
    lines = []
    labels = _telling(labels) if flags else labels
    for flag, mask in flags.items():
        cells = np.flatnonzero(mask)
        names = ["/".join(str(own[at]) for own in labels.values()) for at in cells[:_NAMED]]
        more = f", and {len(cells) - _NAMED:,} more" * (len(cells) > _NAMED)
        every = len(cells) == np.size(mask)
        which = "every cell" if every else f"{'/'.join(labels)} {', '.join(names)}{more}"
        lines.append(f"{flag.name}: {which}.")
    return lines


def _telling(labels: Mapping[str, Array]) -> dict[str, Array]:
    """Without the columns that follow from the first, as a person's group does."""
    (name, first), *rest = labels.items()
    count = len(set(first))
    return {name: first} | {k: v for k, v in rest if len(set(zip(first, v, strict=True))) > count}


def parameter_grid(summary: Summary) -> Grid:
    """A row a parameter, for a single cell."""
    names = list(summary["estimate"])

    def row(index: int) -> list[str]:
        name = names[index]
        rounded = Rounding.of(*(summary[part][name] for part in _PARTS))
        return [name, *(rounded(column[name]) for column in summary.values())]

    return Grid(["parameter", *summary], len(names), row, numeric=range(1, len(summary) + 1))


def sampling_grid(columns: Mapping[str, Array]) -> Grid:
    """A row a parameter (and cell) of a sampling distribution's table."""
    piles = ("on_lower", "on_upper")
    hidden = [] if any(np.any(columns[name] > 0) for name in piles) else list(piles)
    hidden += [] if "cell" in columns and any(columns["notes"]) else ["notes"]
    header = [name for name in columns if name not in hidden]

    def entry(name: str, index: int) -> str:
        value = columns[name][index]
        if name in piles:
            return share(value)
        if columns[name].dtype.kind != "f":
            return str(value)
        rounded = Rounding.of(*(columns[part][index] for part in ("truth", "sd", "lower", "upper")))
        return number(value, rounded.places) if name == "bias" else rounded(value)

    def row(index: int) -> list[str]:
        return [entry(name, index) for name in header]

    numeric = [at for at, name in enumerate(header) if columns[name].dtype.kind == "f"]
    return Grid(header, len(columns["sd"]), row, numeric=numeric)


def share(mass: float) -> str:
    """A percentage that rounds neither some to none nor most to all."""
    if 0 < mass < 0.001:
        return "<0.1%"
    if 0.999 < mass < 1 - 1e-9:
        return ">99.9%"
    return "-" if np.isnan(mass) else f"{mass:.1%}"


def correlations(names: Sequence[str], rho: Array) -> list[str]:
    """The three strongest rank correlations."""
    pairs = [pair for pair in combinations(range(len(names)), 2) if np.isfinite(rho[pair])]
    pairs.sort(key=lambda pair: -abs(rho[pair]))
    return [
        f"{names[a]} with {names[b]}: Spearman's rho {number(rho[a, b], 2)}" for a, b in pairs[:3]
    ]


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
