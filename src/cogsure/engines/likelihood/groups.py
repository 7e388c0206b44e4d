"""A study's cells, arranged for a likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.distribution import Flag, Flags
from cogsure.engines.likelihood.likelihood import Likelihood, Nodes
from cogsure.models.base.likelihood import LikelihoodModel

# The numbers, and the cells, in one piece of work.
_PIECE_VALUES, _PIECE_CELLS = 70_000, 500

FEW = Flag("too few trials", "There must be at least two for each parameter.", True)


@dataclass(frozen=True)
class Group:
    """Cells that are fitted together, by their flat indices, with a row each of y and n."""

    likelihood: Likelihood
    nodes: Nodes
    cells: Array
    y: Array
    n: Array
    #: Where the stimuli that these cells saw are among the study's, if that matters.
    seen: Any = None
    #: If the study has items, each trial's: as (N, T), or for tables an `Answered` for each.
    items: Any = None


@dataclass(frozen=True)
class Grouped:
    model: LikelihoodModel
    groups: Sequence[Group]
    #: The usable trials, in the shape of the cells.
    trials: Array
    #: Why a cell that has trials is in no group.
    flags: Flags
    #: If the counts may be overdispersed, each flat cell's row of `scatter.between_blocks`.
    blocks: Array | None = None


class Placed(NamedTuple):
    """A group that was fitted, and where its P coefficients stand in the study's design."""

    group: Group
    #: (N, P): its estimates, as points.
    optima: Array
    #: The parameter that each is a value of; and (N, P), the row of the design at which it is.
    names: Sequence[str]
    rows: Array


def pieces(cells: int, width: int) -> list[slice]:
    """Even pieces of work, for cells of this many numbers. Each costs as much to begin as fitting
    some 40 of a table's cells, and its few slow climbs take as long again."""
    return parallel.even(cells, int(np.clip(_PIECE_VALUES // width, 1, _PIECE_CELLS)))


def padded(sizes: Array, chosen: Array) -> tuple[Array, Array]:
    """Of consecutive runs of these sizes, the chosen ones' indices in rows of one length, and which
    of those are no padding."""
    place, last = np.arange(sizes[chosen].max()), sizes[chosen, None] - 1
    return (sizes.cumsum() - sizes)[chosen, None] + np.minimum(place, last), place <= last
