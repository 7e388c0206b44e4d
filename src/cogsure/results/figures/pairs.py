"""Marginal densities on the diagonal, joint ones below it and rank correlations above."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Quantity
from cogsure.results.figures.marginals import Extent
from cogsure.results.figures.style import COLOURS, canvas
from cogsure.results.text.estimates import share
from cogsure.results.text.rounding import number

MAX_PARAMETERS = 16
# The shade of each region, by the mass that it holds.
_SHADES = {0.95: 0.18, 0.8: 0.42, 0.5: 0.75}
_PILE = COLOURS[4]
_MARKS: dict[str, tuple[str, str, Literal["-", "--"]]] = {
    "truth": ("k", "+", "--"),
    "null": ("k", "+", "--"),
    "estimate": (COLOURS[1], "x", "-"),
}


def pairs_plot(
    distribution: Distribution, mark: Mapping[str, float] | None, title: str, truth: str = "truth"
) -> Figure:
    """Densities are of what the axes show, so of the logarithm where one is logarithmic."""
    names, count = distribution.names, len(distribution.names)
    if count > MAX_PARAMETERS:
        raise InputError(
            f"A pairs plot shows up to {MAX_PARAMETERS} parameters, not {count}; choose some with "
            "marginal()."
        )
    draws = distribution.finite_draws("A pairs plot")
    distribution = distribution.cell(0)
    marks = {truth: distribution.truth or {}, "estimate": _read(mark or {}, distribution)}
    spans = [
        Extent.of(name, [distribution], [at[name] for at in marks.values() if name in at])
        for name in names
    ]
    shown = Distribution.from_draws(
        {name: span.even(row) for name, span, row in zip(names, spans, draws, strict=True)},
        weights=distribution.weights,
        parameters=[_on_axis(span) for span in spans],
    )
    rho, piles, dots = distribution.dependence(), shown.mass_on_bounds(), shown.sample(400, rng=0)

    side = max(1.35 * count + 0.8, 5.6)
    with canvas(side, side + 0.5 if count > 1 else 3.6) as figure:
        panels = figure.subplots(count, count, squeeze=False)
        for (row, column), panel in np.ndenumerate(panels):
            x, y = spans[column], spans[row]
            if column > row:
                _correlation(panel, rho.item(row, column))
                continue
            panel.set(xscale=x.scale, xlim=x.limits, xlabel=x.label if row == count - 1 else "")
            x.tick(panel.xaxis)
            if column == row:
                _marginal(panel, shown, x, piles[names[row]])
            else:
                panel.set(yscale=y.scale, ylim=y.limits, ylabel="" if column else y.label)
                y.tick(panel.yaxis)
                _joint(panel, shown, x, y, dots)
            panel.tick_params(labelbottom=row == count - 1, labelleft=not column, labelsize=8)
            for kind, at in marks.items():
                colour, marker, dashes = _MARKS[kind]
                if column == row and names[row] in at:
                    panel.axvline(at[names[row]], color=colour, linestyle=dashes, linewidth=1)
                elif names[row] in at and names[column] in at:
                    panel.plot(at[names[column]], at[names[row]], marker, color=colour, mew=1.5)
        keys = [
            Line2D([], [], color=colour, marker=marker, linestyle=dashes, lw=1, label=kind)
            for kind, (colour, marker, dashes) in _MARKS.items()
            if marks.get(kind)
        ]
        areas = [
            Patch(color=COLOURS[0], alpha=shade, lw=0, label=f"densest {mass:.0%}")
            for mass, shade in _SHADES.items()
            if count > 1
        ]
        areas += [Patch(color=_PILE, label="on a bound")] * bool(np.any(list(piles.values())))
        if keys or areas:
            figure.legend(
                handles=[*keys, *areas], loc="outside lower center", ncols=3 if count < 5 else 6
            )
        figure.suptitle(title)
    return figure


def _read(mark: Mapping[str, float], distribution: Distribution) -> dict[str, float]:
    values = {}
    for quantity in distribution.marginal(*mark).parameters if mark else ():
        value = Quantity(quantity.name).read(mark[quantity.name])
        if value.size != 1 or np.isnan(value):
            raise InputError(f"mark needs one number for {quantity.name}, not {value}.")
        values[quantity.name] = quantity.wrap(value.item(), distribution.estimate[quantity.name])
    return values


def _on_axis(span: Extent) -> Quantity:
    quantity = span.quantity
    lower = -np.inf if span.log and quantity.lower <= 0 else span.even(quantity.lower)
    return replace(quantity, lower=lower, upper=span.even(quantity.upper), period=None)


def _marginal(panel: Axes, shown: Distribution, x: Extent, piles: tuple[float, float]) -> None:
    positions = x.positions(400)
    density = shown.density({x.quantity.name: positions})
    panel.fill_between(x.natural(positions), density, color=COLOURS[0], alpha=0.42, linewidth=0)
    panel.set(yticks=[], ylim=(0, 1.25 * density.max() or 1), title=x.quantity.name)
    panel.spines.left.set_visible(False)
    bounds = x.quantity.lower, x.quantity.upper
    for bound, pile, side in zip(bounds, piles, ("left", "right"), strict=True):
        if pile and x.limits[0] < bound < x.limits[1]:
            # The bar's height is its share of the panel's.
            panel.axvline(bound, 0, 0.9 * pile, color=_PILE, linewidth=4, solid_capstyle="butt")
            where = panel.get_xaxis_transform()
            panel.text(bound, 0.9 * pile + 0.02, share(pile), transform=where, ha=side, size=8)


def _joint(
    panel: Axes, shown: Distribution, x: Extent, y: Extent, dots: Mapping[str, Array]
) -> None:
    pair = shown.marginal(x.quantity.name, y.quantity.name)
    across, up = (dots[name] for name in pair.names)
    # A parameter that is constant, or in step with the other, leaves no area to shade.
    flat = not abs(pair.correlation()[0, 1]) < 0.999
    if flat:
        panel.plot(x.natural(across), y.natural(up), ".", color=COLOURS[0], markersize=2)
    else:
        grid = np.meshgrid(x.positions(110), y.positions(110))
        panel.contourf(
            x.natural(grid[0]),
            y.natural(grid[1]),
            pair.region().pvalue(dict(zip(pair.names, grid, strict=True))),
            levels=[*(1 - mass for mass in _SHADES), 1.01],
            colors=[to_rgba(COLOURS[0], shade) for shade in _SHADES.values()],
        )
    piled = np.any([q.on_bounds(dots[q.name]) for q in pair.parameters], axis=(0, 1))
    panel.plot(x.natural(across[piled]), y.natural(up[piled]), ".", color=_PILE, ms=3, alpha=0.6)


def _correlation(panel: Axes, rho: float) -> None:
    size = 9 + 4 * np.nan_to_num(abs(rho))
    panel.text(0.5, 0.5, f"ρ = {number(rho, 2)}", ha="center", va="center", size=size)
    panel.set_axis_off()
