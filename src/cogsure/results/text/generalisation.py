"""Two designs' differences over the parameter space, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cogsure.results.text.printout import counted

# What counts as a difference: mean estimates this many SDs apart (a small effect, by Cohen's rule),
# this ratio of SDs, this change of dependence, and this gap between distribution functions.
_SHIFT, _RATIO, _DEPENDENCE, _GAP = 0.2, 1.25, 0.2, 0.1


def verdict(table: Any, names: Sequence[str], over: Sequence[str]) -> tuple[str, ...]:
    """A summing-up, then a sentence a difference, from the table of `compare_designs`."""
    rows = {
        key: own.reset_index(drop=True)
        for key, own in table.groupby(["measure", "parameter"], sort=False)
    }
    shifts, others = [], []
    for (measure, name), own in rows.items():
        first, second, grid = own["first"], own["second"], own[list(over)]
        if measure == "bias":
            sd = rows["sd", name]
            shift = own.difference / np.sqrt((sd["first"] ** 2 + sd["second"] ** 2) / 2)
            for sign, way in ((1, "higher"), (-1, "lower")):
                shifts += _where(
                    f"{name} comes out {way} in {names[1]} than in {names[0]}, by up to "
                    f"{(sign * own.difference).max():.2g} on average,",
                    grid,
                    sign * shift > _SHIFT,
                )
        elif measure == "sd":
            for better, ratio in zip(names, (second / first, first / second), strict=True):
                text = f"{name} is more precise in {better}, by up to {ratio.max():.1f} times,"
                others += _where(text, grid, ratio > _RATIO)
        elif measure == "gap":
            text = f"The distributions of {name} are up to {own.difference.max():.2f} apart"
            others += _where(text, grid, own.difference > _GAP)
        elif ":" in name:
            pair = f"The errors of {name.replace(':', ' and ')}"
            flipped = (first * second < 0) & (np.minimum(abs(first), abs(second)) > _DEPENDENCE / 2)
            changed = (abs(own.difference) > _DEPENDENCE) & ~flipped
            others += _where(f"{pair} are correlated in opposite directions", grid, flipped)
            others += _where(f"{pair} differ in how strongly they are tied", grid, changed)

    subject = f"Estimates from {names[0]} and {names[1]}"
    if shifts:
        summary = f"{subject} are not interchangeable: the design alone shifts them."
    elif others:
        summary = f"{subject} are comparable on average, but not in their errors."
    else:
        summary = f"{subject} carry over: bias, precision and dependence agree wherever compared."
    return (summary, *shifts, *others)


def _where(finding: str, points: Any, found: Any) -> list[str]:
    """The finding with the part of the grid where it holds, if there is any."""
    if not found.any():
        return []
    if found.all():
        return [f"{finding} throughout."]
    spans = [
        f"{name} {part.min():.3g}" + f" to {part.max():.3g}" * (part.nunique() > 1)
        for name, part in points[found].items()
        if part.min() > points[name].min() or part.max() < points[name].max()
    ]
    within = f" ({', '.join(spans)})" * bool(spans)
    return [f"{finding} at {found.sum():,} of {counted(len(found), 'point')}{within}."]
