"""What the bootstrap engine needs from a model: summaries, forward, inverse, sampling law."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Layout
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags, Quantity

METHODS = ("calibrated", "published")

Named: TypeAlias = Mapping[str, Values]

MISSING_SUMMARY = Flag("missing summary", "A summary is missing, so there is no estimate.", True)


class Law(NamedTuple):
    """A sampling law composed with the inverse, split so that per-cell work is done once.

    `draw(normal, *constants)` gives an array a parameter. `normal` is (dimensions, draws) and
    each constant is a scalar or (cells, 1), all in float32.
    """

    dimensions: int
    draw: Callable[..., Values]
    constants: Sequence[Values]


class SummaryModel(Model, Protocol):
    """A model whose parameters follow from a few summaries in closed form.

    Every method works elementwise on arrays with a value a cell, and passes NaN through.
    """

    @property
    def summaries(self) -> tuple[Quantity, ...]:
        """Every summary that a caller may give, optional ones included."""

    @property
    def additive(self) -> bool:
        """Whether its summaries follow from sums over trials, which need not then be kept."""

    def simulate(self, rng: np.random.Generator, n: int, parameters: Named) -> dict[str, Array]:
        """Columns of (*cells, n) trials, from parameters of shape (*cells, 1) or (*cells, n)."""

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        """The response columns of `size` blind guesses, to stand in for contaminated trials."""

    def expect(self, like: Named, parameters: Named) -> dict[str, Values]:
        """The summaries that these parameters imply, with no sampling error.

        The numbers of trials are those of `like`: completed summaries, or just `n`, split as
        `simulate` splits it.
        """

    def summarize(self, trials: Trials) -> dict[str, Array]: ...

    def complete(self, given: Named) -> Named:
        """The summaries with defaults filled in, `n` among them. Raises if one is lacking."""

    def obstacles(self, observed: Named) -> Flags:
        """Why a cell has no estimate."""

    def estimate(self, observed: Named) -> dict[str, Values]: ...

    def law(self, observed: Named, method: str) -> Law:
        """The law of the parameters given these summaries, for each of `METHODS`.

        For the method "sampling", take the summaries as the true ones, and give the law of
        `estimate` over repeated experiments, bias included.
        """

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        """Why a cell's estimate needs care."""


class Split(NamedTuple):
    """A binomial count among a model's summaries."""

    successes: Values
    failures: Values
    #: From other successes and failures to the summaries that say so, with no correction.
    put: Callable[[Values, Values], Named]
    #: Whether estimates add ½ to every count, and not only to a zero.
    smoothed: bool = False


@runtime_checkable
class Counted(Protocol):
    """A model whose estimates would be infinite at a count of zero, but for a correction."""

    def splits(self, observed: Named) -> Sequence[Split]: ...


def require(model: SummaryModel, given: Named, layout: Layout) -> None:
    """Raise unless all the summaries of this layout are given."""
    for column in layout.columns:
        if column.name not in given:
            names = ", ".join(column.name for column in layout.columns)
            raise InputError(f"{model.name} needs {names}; {column.name} is missing.")


def any_missing(*values: Values) -> Values:
    """Which cells have a NaN among these values."""
    total = sum(values)
    return total != total  # Unlike np.isnan, this is quick on scalars.
