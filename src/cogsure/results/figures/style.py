"""One look for every figure."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from cogsure.core.arrays import Array
from cogsure.distribution import Quantity

# Okabe and Ito's palette, which stays distinct with any common colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
CAUTION = "#9C4400"
MARKERS = "osD^vPX*"
_MOST_ACROSS = 4


class _Figure(Figure):
    """Shows itself in a notebook, with no need for pyplot and its global state."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()

    def legend(self, *given: Any, **options: Any) -> Any:
        """Before 3.10, Matplotlib drops a user's label that begins with an underscore."""
        if len(given) == 1 or not (given or "handles" in options):
            return super().legend(*given, **options)
        handles, names = given or (options.pop("handles"), options.pop("labels", None))
        names = [handle.get_label() for handle in handles] if names is None else list(names)
        legend = super().legend(handles, ["-"] * len(names), **options)
        for text, name in zip(legend.get_texts(), names, strict=False):
            text.set_text(name)
        return legend


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches; what is drawn inside the block takes the style."""
    with rc_context(
        {
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "font.size": 9,
            "grid.color": "0.92",
            "legend.frameon": False,
            # A label with dollar signs is a user's text, not mathematics.
            "text.parse_math": False,
        }
    ):
        yield _Figure(figsize=(width, height), dpi=150, layout="constrained")


def wrapping(count: int) -> tuple[int, int]:
    """The rows and columns for so many panels. A longer row is too small to read on a page."""
    rows = -(-count // _MOST_ACROSS)
    return rows, -(-count // rows)


def wrapped_panels(figure: Figure, count: int, each: int = 1, sharey: bool = False) -> Array:
    """(count, each): for every item, its panels one above another."""
    rows, columns = wrapping(count)
    axes = figure.subplots(rows * each, columns, sharey=sharey, squeeze=False)
    axes = axes.reshape(rows, each, columns).transpose(0, 2, 1).reshape(-1, each)
    for spare in axes[count:].flat:
        spare.remove()
    return axes[:count]


def axis_label(quantity: Quantity, scale: str = "identity") -> str:
    unit = quantity.unit if scale == "identity" else f"{scale} scale"
    return quantity.name + (f" ({unit})" if unit else "")
