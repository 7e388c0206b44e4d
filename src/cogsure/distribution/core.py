"""`Distribution`: named draws for one cell or many, summarised a cache-sized block at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
from typing_extensions import Self

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values, generator, whole
from cogsure.core.errors import InputError, require_choice
from cogsure.core.labels import Flags, Quantity, notes
from cogsure.distribution import dependence, derived, weighted
from cogsure.distribution.density import Density, read_points
from cogsure.distribution.joined import Joined
from cogsure.distribution.region import Region
from cogsure.distribution.weighted import quantiles

# Draws of one parameter in a block: its temporaries stay in cache, yet each NumPy call is long.
BLOCK_DRAWS = 64_000
BLOCKS_A_PIECE = 4
MAX_SAMPLE = 500_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """The uncertainty about some parameters, as joint draws.

    Every summary is a dict by parameter name, of floats for one cell and of arrays of `shape`
    for many. Draws are made again when needed, the same each time, so memory does not grow with
    cells × draws.

    Every model and method gives this one type, and weights are honoured throughout. Those from
    cogsure's functions also have a `table` with a row a cell and parameter, `plot()`, and
    `pairs(mark=None)` for the pairs plot. `method` and `remarks` say how the draws were made and
    why.
    """

    parameters: tuple[Quantity, ...]
    #: The point estimate of each parameter.
    estimate: dict[str, Values]
    #: From a slice of the flattened cells to an array a parameter, each (cells, n_draws).
    source: Callable[[slice], Sequence[Array] | Array]
    n_draws: int
    method: str
    shape: tuple[int, ...] = ()
    #: Runs the health checks, which most callers of a single interval never ask for.
    check: Callable[[], Flags] = dict
    workers: int = -1
    #: The model's name, and what a reader must know to compare its parameters with others.
    conventions: str = ""
    #: How many cells' draws go into making each of these, so that blocks still fit the cache.
    depth: int = 1
    #: For one cell, each draw's share of the mass, (n_draws,), summing to one. None if equal.
    weights: Array | None = None
    #: The true parameters, if this is the sampling distribution of their estimate.
    truth: dict[str, Values] | None = None
    #: Why this method was used.
    remarks: tuple[str, ...] = ()
    #: The share of experiments that gave no estimate, and so have no draw.
    lost: float = 0.0
    #: For a sampling distribution, plain facts about its experiment, for the report.
    context: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_draws(
        cls,
        draws: Mapping[str, Array],
        *,
        weights: Array | None = None,
        parameters: Sequence[Quantity] | None = None,
        estimate: Mapping[str, Values] | None = None,
        method: str = "draws",
        truth: Mapping[str, Values] | None = None,
        **fields: Any,
    ) -> Self:
        """One cell from a 1-D array a parameter. `estimate` defaults to the mean.

        Weights need not sum to one; draws of weight zero are not kept.

        The result has everything but `table` and the plots. Import the class, and `Quantity` for a
        parameter's bounds, from `cogsure.distribution`:

        `Distribution.from_draws({"k": k}, parameters=[Quantity("k", lower=0)], truth={"k": 0.05})`
        """
        table, weights = weighted.read(draws, weights)
        names = list(draws)
        if estimate is None:
            estimate = dict(zip(names, weighted.mean(table, weights), strict=True))
        labels = {q.name: q for q in (map(Quantity, names) if parameters is None else parameters)}
        for label, given in {"parameters": labels, "estimate": estimate, "truth": truth}.items():
            if given is not None and set(given) != set(names):
                raise InputError(f"{label} names {list(given)}, but the draws are of {names}.")
        return cls(
            tuple(labels[name] for name in names),
            {name: float(estimate[name]) for name in names},
            lambda _: table,
            table.shape[1],
            method,
            weights=weights,
            truth=None if truth is None else {name: float(truth[name]) for name in names},
            **fields,
        )

    def __repr__(self) -> str:
        if self.shape:
            return f"<Distribution of {', '.join(self.names)} in {prod(self.shape):,} cells>"
        ends = self.interval()
        each = ", ".join(
            f"{name} {value:.4g} [{ends[name][0]:.4g}, {ends[name][1]:.4g}]"
            if value == value
            else f"{name} unknown"
            for name, value in self.estimate.items()
        )
        notes = self.notes
        return f"<Distribution, with 95% intervals: {each}{f'; {notes}' if notes else ''}>"

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters, in the order of the rows and columns of `covariance` and the like."""
        return tuple(self.estimate)

    @property
    def flags(self) -> Flags:
        """The health checks that some cell failed, each with a mask of those cells."""
        masks = {flag: np.broadcast_to(mask, self.shape) for flag, mask in self.check().items()}
        return {flag: mask for flag, mask in masks.items() if mask.any()}

    @property
    def notes(self) -> Values:
        """Each cell's flags in words; empty where there are none."""
        return notes(self.flags, self.shape)[()]

    @property
    def effective_size(self) -> float:
        """How many equally weighted draws these are worth (Kish)."""
        return float(self.n_draws if self.weights is None else 1 / (self.weights @ self.weights))

    @property
    def draws(self) -> dict[str, Array]:
        """The draws as they are, each (*shape, n_draws), to be read with `weights`."""
        cells = prod(self.shape)
        if cells * self.n_draws > MAX_SAMPLE:
            raise InputError(
                f"{cells:,} cells of {self.n_draws:,} draws are more than {MAX_SAMPLE:,} values a "
                "parameter. Take a smaller sample(); interval() and derive() have no such limit."
            )
        out = np.empty((len(self.estimate), cells, self.n_draws))
        for block in parallel.spans(cells, max(1, BLOCK_DRAWS // (self.n_draws * self.depth))):
            out[:, block] = self.block(block)
        return dict(zip(self.estimate, out.reshape(len(out), *self.shape, -1), strict=True))

    def mean(self) -> dict[str, Values]:
        """The mean of the draws."""
        return self._single(lambda draws: weighted.mean(draws, self.weights))

    def sd(self) -> dict[str, Values]:
        """The standard deviation of the draws: the standard error."""
        return self._single(self._sd)

    def moments(self) -> tuple[dict[str, Values], ...]:
        """The means and the variances, from one pass."""
        rows = self._margins.reduce(
            lambda draws: np.dstack([weighted.mean(draws, self.weights), self._sd(draws) ** 2])
        )
        return tuple(
            dict(zip(self.estimate, column, strict=True)) for column in zip(*rows, strict=True)
        )

    def quantile(self, probability: float) -> dict[str, Values]:
        """The value with so much of the mass below it. Weighted draws are not interpolated."""
        if not 0 <= probability <= 1:
            raise InputError(f"probability is {probability!r}; give a value from 0 to 1.")
        return self._single(lambda draws: quantiles(draws, (probability,), self.weights)[..., 0])

    def interval(self, confidence_level: float = 0.95) -> dict[str, tuple[Values, Values]]:
        """The central interval of each parameter, as (lower, upper)."""
        ends, weights = tails(confidence_level), self.weights
        rows = self._margins.reduce(lambda draws: quantiles(draws, ends, weights))
        return dict(zip(self.estimate, map(tuple, rows), strict=True))

    def summary(self, confidence_level: float = 0.95) -> dict[str, dict[str, Values]]:
        """`estimate`, `se`, `lower` and `upper`, each by parameter, from one pass."""
        ends, weights = tails(confidence_level), self.weights
        rows = self._margins.reduce(
            lambda draws: np.dstack([weighted.sd(draws, weights), quantiles(draws, ends, weights)])
        )
        return {"estimate": self.estimate} | {
            label: {name: row[index] for name, row in zip(self.estimate, rows, strict=True)}
            for index, label in enumerate(("se", "lower", "upper"))
        }

    def bias(self) -> dict[str, Values]:
        """The mean minus the truth, or minus the estimate if there is no truth. Angles wrap."""
        mean, target = self.mean(), self.truth or self.estimate
        return {q.name: q.wrap(mean[q.name] - target[q.name]) for q in self.parameters}

    def covariance(self) -> Array:
        """(*shape, P, P), in the order of `names`."""
        return self._pairwise(dependence.covariance)

    def correlation(self) -> Array:
        """Pearson's r, (*shape, P, P), in the order of `names`. It is NaN for a constant."""
        return dependence.standardized(self.covariance())

    def dependence(self, measure: str = "spearman") -> Array:
        """(*shape, P, P): "spearman", "kendall", or "schweizer-wolff", which sees curves too.

        The first two (Kendall's is τ-b) run from −1 to 1, and see whether one parameter rises with
        another. The last runs from 0 to 1 and sees any dependence; independent draws give about
        1.5/√draws, and not 0. All allow for ties.
        """
        require_choice("measure", measure, dependence.MEASURES)
        return dependence.standardized(self._pairwise(dependence.MEASURES[measure]))

    def cdf(self, /, **values: Values) -> dict[str, Values]:
        """For each parameter named, the mass at or below its values: (*values.shape, *shape)."""
        return {name: self._cdf(name, at) for name, at in values.items()}

    def mass_on_bounds(self) -> dict[str, tuple[Values, Values]]:
        """The share of the mass on each parameter's (lower, upper) bound."""

        def shares(quantity: Quantity, draws: Array) -> Array:
            on = np.where(np.isnan(draws), np.nan, quantity.on_bounds(draws))
            return weighted.mean(on, self.weights).T

        rows = self.reduce(lambda draws: np.array(list(map(shares, self.parameters, draws))))
        return dict(zip(self.names, map(tuple, rows), strict=True))

    def distance(self, other: "Distribution") -> dict[str, Values]:
        """For each parameter in both, the largest gap between the distribution functions."""
        shared = [q for q in self.parameters if q.name in other.names]
        if not shared or self.shape != other.shape:
            raise InputError(
                "distance needs a parameter in common and the same cells, not "
                f"{self.names} of shape {self.shape} and {other.names} of shape {other.shape}."
            )
        ours, theirs = self.draws, other.draws
        gaps = {q.name: np.empty(self.shape) for q in shared}
        for q, cell in product(shared, np.ndindex(self.shape)):
            # Angles are compared on one turn.
            a, b = ours[q.name][cell], theirs[q.name][cell]
            b = q.wrap(b, np.asarray(self.estimate[q.name])[cell])
            gaps[q.name][cell] = weighted.largest_gap(a, b, self.weights, other.weights)
        return {name: gap if self.shape else float(gap) for name, gap in gaps.items()}

    def density(self, points: Mapping[str, Values]) -> Values:
        """One cell's joint density of the parameters that `points` names, on their own scale.

        Points are a dict of numbers or arrays by name. Mass on a bound counts as if it were spread
        over one SD, and a point exactly on the bound gets that density. A parameter that is
        constant or linear in earlier ones, such as SDT's `threshold`, adds no dimension: points
        more than 0.1 SD from that relation have density zero.
        """
        return np.exp(self.marginal(*points)._density().log(points))

    def region(
        self, confidence_level: float = 0.95, parameters: str | Sequence[str] | None = None
    ) -> Region:
        """One cell's highest-density region for these parameters, or for all.

        The result has these parts. Keep it to ask again, since each call estimates the density
        afresh.

        - `contains(points)`: whether each point is inside.
        - `pvalue(points)`: the mass whose density is at most each point's.
        - `threshold`: the lowest density inside.
        - `intervals`: for one parameter, a list of (lower, upper).

        Use 10,000 draws or more, since with fewer, or with a coarse grid, a region can hold too
        little. Tied values are all in or all out, so with piles on a bound or discrete estimates it
        can hold more than its level. Above two dimensions, a curved region still holds its mass,
        but is larger than the smallest one.
        """
        tails(confidence_level)
        names = [parameters] if isinstance(parameters, str) else parameters
        chosen = self if names is None else self.marginal(*names)
        return Region(chosen.names, confidence_level, chosen._density())

    def marginal(self, *names: str) -> Self:
        """The joint distribution of these parameters alone."""
        if not names or len(set(names) & set(self.names)) < len(names):
            raise InputError(f"Name some of {', '.join(self.names)}, once each, not {list(names)}.")
        rows = [self.names.index(name) for name in names]
        return replace(
            self,
            parameters=tuple(self.parameters[row] for row in rows),
            estimate={name: self.estimate[name] for name in names},
            truth=self.truth and {name: self.truth[name] for name in names},
            source=lambda cells: self.block(cells)[rows],
        )

    def cell(self, index: int) -> Self:
        """One cell's distribution, by its position among the flattened cells."""
        cells, index = prod(self.shape), whole(index)
        if not isinstance(index, int | np.integer) or not 0 <= index < cells:
            raise InputError(f"index is {index!r}; give a whole number from 0 to {cells - 1}.")

        def own(values: Mapping[Any, Values]) -> dict[Any, Values]:
            return {k: np.broadcast_to(v, self.shape).item(index) for k, v in values.items()}

        return replace(
            self,
            estimate=own(self.estimate),
            truth=self.truth and own(self.truth),
            source=lambda _: self.block(slice(index, index + 1)),
            shape=(),
            check=lambda: own(self.check()),
        )

    def sample(self, size: int, rng: Seed = None) -> dict[str, Array]:
        """`size` equally weighted joint draws, each of shape (size, *shape).

        Cells are independent of each other, so differences between them are valid draws too.
        """
        cells, size = prod(self.shape), whole(size)
        if not isinstance(size, int | np.integer) or not 0 < size * max(cells, 1) <= MAX_SAMPLE:
            raise InputError(
                f"size is {size!r}; give a positive whole number, with size × cells at most "
                f"{MAX_SAMPLE:,}. interval() and derive() have no such limit."
            )
        rng = generator(rng)
        if self.weights is not None:
            chosen = weighted.resample(self.weights, size, rng)
            return {name: draws[chosen] for name, draws in self.draws.items()}
        # Using each draw equally often adds less noise than picking with replacement.
        rounds = np.arange(size + -size % self.n_draws) % self.n_draws
        out = np.empty((len(self.estimate), size, cells))
        for block in parallel.spans(cells, max(1, BLOCK_DRAWS // rounds.size)):
            draws = self.block(block)
            order = rng.permuted(np.tile(rounds, (draws.shape[1], 1)), axis=1)
            out[..., block] = np.take_along_axis(draws, order[None, :, :size], 2).swapaxes(1, 2)
        return dict(zip(self.estimate, out.reshape(len(out), size, *self.shape), strict=True))

    def derive(self, **functions: Callable[..., Values]) -> Self:
        """The distribution of quantities computed from the parameters, draw by draw.

        Each function names the parameters that it needs, and works elementwise on arrays:
        `d.derive(caution=lambda boundary, drift: boundary / drift)`.
        """
        apply = derived.bind(functions, self.names)

        def at(point: dict[str, Values]) -> dict[str, Values]:
            return dict(zip(functions, apply([point[name] for name in self.names]), strict=True))

        return replace(
            self,
            parameters=tuple(map(Quantity, functions)),
            estimate=at(self.estimate),
            truth=self.truth and at(self.truth),
            source=lambda cells: np.array(apply(list(self.block(cells).astype(float))), float),
        )

    def reduce(self, statistics: Callable[[Array], Array]) -> Values:
        """Apply `statistics` to each block of draws, (parameters, cells, draws), which it may sort.

        It returns (rows, cells, statistics); the result is indexed `[row][statistic][*shape]`.
        """
        if not self.shape:
            return statistics(self.block(slice(0, 1)))[:, 0].tolist()
        size = max(1, BLOCK_DRAWS // (self.n_draws * self.depth))
        # Whatever the work refers to is sent to each worker, so leave out what draws do not need.
        bare = Distribution((), dict.fromkeys(self.estimate), self.source, self.n_draws, "")

        def work(piece: slice) -> Array:
            blocks = parallel.spans(piece.stop, size, piece.start)
            parts = [statistics(bare.block(block)).swapaxes(1, 2) for block in blocks]
            return np.concatenate(parts, axis=-1, dtype=np.float64)

        pieces = parallel.spans(prod(self.shape), size * BLOCKS_A_PIECE)
        flat = np.concatenate(parallel.run(work, pieces, self.workers), axis=-1)
        return flat.reshape(*flat.shape[:2], *self.shape)

    def block(self, cells: slice) -> Array:
        """A private copy of these cells' draws, (parameters, cells, draws)."""
        return np.array(self.source(cells)).reshape(len(self.estimate), -1, self.n_draws)

    def finite_draws(self, purpose: str) -> Array:
        """The (parameters, draws) of the one cell, for a `purpose` that needs them all finite."""
        if prod(self.shape) > 1:
            raise InputError(f"{purpose} is of one cell; choose it first, as in cell(0).")
        draws = self.block(slice(0, 1))[:, 0].astype(float)
        if not np.isfinite(draws).all():
            reason = "; ".join(flag.name for flag in self.flags) or "check what was derived"
            raise InputError(f"{purpose} needs finite draws, which this cell lacks: {reason}.")
        return draws

    @property
    def _margins(self) -> Self:
        """For statistics of one parameter at a time, which the order of its draws cannot change."""
        source = self.source
        return replace(self, source=source.margins) if isinstance(source, Joined) else self

    def _cdf(self, name: str, values: Values) -> Values:
        (at,) = read_points({name: values}, (name,))
        (shares,) = self.marginal(name).reduce(
            lambda draws: np.array([[weighted.cdf(x, at.ravel(), self.weights) for x in draws[0]]])
        )
        return np.reshape(shares, at.shape + self.shape)[()]

    def _density(self) -> Density:
        return Density(self.parameters, self.estimate, self.finite_draws("A density"), self.weights)

    def _pairwise(self, measure: Callable[[Array, Array | None], Array]) -> Array:
        rows = self.reduce(lambda draws: measure(draws, self.weights))
        return np.moveaxis(np.array(rows), (0, 1), (-2, -1))

    def _sd(self, draws: Array) -> Array:
        return weighted.sd(draws, self.weights)

    def _single(self, statistic: Callable[[Array], Array]) -> dict[str, Values]:
        rows = self._margins.reduce(lambda draws: statistic(draws)[..., None])
        return {name: row[0] for name, row in zip(self.estimate, rows, strict=True)}


def tails(confidence_level: float) -> tuple[float, float]:
    if not 0 < confidence_level < 1:
        raise InputError(
            f"confidence_level is {confidence_level!r}; give a value between 0 and 1, such as 0.95."
        )
    return (1 - confidence_level) / 2, (1 + confidence_level) / 2
