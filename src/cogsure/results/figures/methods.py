"""Several methods' distribution functions, overlaid: a panel a parameter."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from cogsure.core.errors import InputError
from cogsure.distribution import Distribution
from cogsure.results.figures.axes import Span
from cogsure.results.figures.style import COLOURS, canvas

_DASHES = ("-", "--", "-.", ":")
_COLUMNS = 4


def overlay_plot(distributions: Mapping[str, Distribution], title: str) -> Figure:
    """Of the parameters that all of these one-cell distributions have."""
    every = list(distributions.values())
    names = [name for d in every[:1] for name in d.names if all(name in e.names for e in every)]
    if not names:
        raise InputError("Give one or more distributions, with a parameter in common.")
    truth = every[0].cell(0).truth
    rows = -(-len(names) // _COLUMNS)
    columns = -(-len(names) // rows)
    with canvas(max(0.8 + 2.5 * columns, 5.6), 1 + 2.3 * rows) as figure:
        for index, name in enumerate(names):
            panel = figure.add_subplot(rows, columns, index + 1)
            span = Span.of(name, every, [truth[name]] if truth else [])
            values = span.natural(span.positions(600))
            for series, (label, distribution) in enumerate(distributions.items()):
                panel.plot(
                    values,
                    distribution.cdf(**{name: values})[name],
                    color=COLOURS[series % len(COLOURS)],
                    linestyle=_DASHES[series % len(_DASHES)],
                    linewidth=1.3,
                    label=label,
                )
            if truth:
                panel.axvline(truth[name], color="0.6", linewidth=0.8, label="truth", zorder=1)
            panel.set(xscale=span.scale, xlim=span.limits, xlabel=span.label, ylim=(-0.02, 1.02))
            panel.set_ylabel("" if index % columns else "share at or below")
            span.tick(panel.xaxis)
        figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=5)
        figure.suptitle(title)
    return figure
