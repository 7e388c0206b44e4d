"""A simulator with its learned law: an EZ model like any other."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import ORDER, Column, Layout, binary_guesses
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.engines.learned.calibration import BLOCK, Calibration, in_blocks
from cogsure.engines.learned.inverse import KNOTS, Inversion
from cogsure.engines.learned.law import Box, SummaryLaw
from cogsure.engines.learned.runs import Pilot
from cogsure.models.base.ez import MISSING_SUMMARY, Law, Named, any_missing, require
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.timing import measure as timing

# A cell may have lost or gained this share of the trials that were learned, and still be fitted.
_SLACK = 0.1
# Data this many times as far off as the model's own ever are get no estimate.
_ALIEN = 3
# `complete` solves each cell once, and keeps the answer under these names beside the summaries.
_SOLVED, _MISFIT = "solved {}", "solved: misfit"

_UNLIKE = Flag(
    "unlike any simulation",
    "No parameters within the bounds give summaries near these, so there is no estimate. Check the "
    "data and their units, or learn again with wider bounds.",
    True,
)
_POOR_FIT = Flag(
    "unlike most simulations",
    "Within its bounds, the model fits its own data this badly once in 1,000 times, so the "
    "intervals may not hold. Look for outliers, or learn again with wider bounds.",
)
ON_BOUND = Flag(
    "estimate on a bound",
    "Estimates and intervals stop at the bounds. If the truth may lie beyond, widen them.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Learned:
    """Meets the `SummaryModel` protocol."""

    simulator: SimulatorModel
    pilot: Pilot
    box: Box
    summary_law: SummaryLaw
    calibration: Calibration

    citation: ClassVar[None] = None
    additive: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return self.simulator.name

    @property
    def conventions(self) -> str:
        return self.simulator.conventions

    @property
    def parameters(self) -> tuple[Quantity, ...]:
        return self.simulator.parameters

    @property
    def free(self) -> tuple[str, ...]:
        return tuple(self.simulator.bounds)

    @cached_property
    def summaries(self) -> tuple[Quantity, ...]:
        n = Quantity("n", "the number of trials", lower=0, whole=True)
        return (n, *map(Quantity, self.pilot.names))

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        ready = Layout("summaries", (timing.N, *(Column(n, "number") for n in self.pilot.names)))
        if (form := self.pilot.form) is None:
            return (ready,)
        order = {ORDER: Column(ORDER, "number")} if form.ordered else {}
        return Layout("trials", tuple((order | {c.name: c for c in form.columns}).values())), ready

    def simulate(self, rng: np.random.Generator, n: int, parameters: Named) -> dict[str, Array]:
        """Data that are not a row a trial come as one row of summaries a cell."""
        at = np.stack(np.broadcast_arrays(*(parameters[name] for name in self.free)), -1)
        if at.shape[-2] > 1:
            raise InputError(f"{self.name} cannot vary its parameters from trial to trial.")
        form, sets = self.pilot.form, []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            for row in at.reshape(-1, len(self.free)).tolist():
                data = self.simulator.simulate(rng, n, **dict(zip(self.free, row, strict=True)))
                sets.append(form.split(data) if form else np.r_[n, self._summarize(data)][:, None])
        names = [column.name for column in (form or self.layouts[0]).columns]
        columns = {
            name: np.array(values).reshape(*at.shape[:-2], -1)
            for name, values in zip(names, zip(*sets, strict=True), strict=True)
        }
        if form and form.ordered and ORDER not in columns:
            columns = {ORDER: np.tile(np.arange(1, n + 1), (*at.shape[:-2], 1))} | columns
        return {name: c.astype("i1") if c.dtype == bool else c for name, c in columns.items()}

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return binary_guesses(self.layouts[0].columns, rng, size)

    def expect(self, like: Named, parameters: Named) -> dict[str, Values]:
        given = {_SOLVED.format(name): parameters[name] for name in self.free}
        shape, known, n, at = _rows(like["n"], list(given.values()))
        means = self.summary_law.steady.undo(self.summary_law.mean(self.box.points(at, n)))
        expected = dict(zip(self.pilot.names, _cells(means, known, shape), strict=True))
        return {"n": like["n"], **expected, **given, _MISFIT: np.zeros(shape)}

    def summarize(self, trials: Trials) -> dict[str, Array]:
        counts, form = trials.counts, self.pilot.form
        found = np.full((counts.size, len(self.summaries)), np.nan)
        found[:, 0], stops = counts.ravel(), counts.cumsum()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            for cell in np.flatnonzero(counts):
                rows = slice(stops[cell] - counts.flat[cell], stops[cell])
                if form is None:
                    found[cell] = [trials[q.name][rows.start] for q in self.summaries]
                    continue
                columns = [trials[column.name][rows] for column in form.columns]
                order = np.lexsort([*columns, *([trials[ORDER][rows]] if form.ordered else [])])
                found[cell, 1:] = self._summarize(form.join([c[order] for c in columns]))
        names = (quantity.name for quantity in self.summaries)
        return dict(zip(names, found.T.reshape(-1, *counts.shape), strict=True))

    def complete(self, given: Named) -> Named:
        require(self, given, self.layouts[-1])
        if _MISFIT in given:
            return given
        shape, known, n, values = _rows(given["n"], [given[name] for name in self.pilot.names])
        data, size = self._inversion(values, n), len(self.free)
        trials = self.box.points(np.zeros((len(n), size)), n)[:, size:]

        def work(rows: slice) -> tuple[Array]:
            best = data[rows].solve(trials[rows])
            return (np.column_stack([self.box.parameters(best), data[rows].misfit(best)]),)

        solved = in_blocks(work, len(n), BLOCK // 4)[0] if len(n) else np.empty((0, size + 1))
        names = [*map(_SOLVED.format, self.free), _MISFIT]
        return {**given, **dict(zip(names, _cells(solved, known, shape), strict=True))}

    def obstacles(self, observed: Named) -> Flags:
        n, (fewest, most) = observed["n"], self.box.trials
        unlearned = (n < (1 - _SLACK) * fewest) | (n > (1 + _SLACK) * most)
        missing = any_missing(n, *(observed[name] for name in self.pilot.names))
        return {
            Flag("number of trials not learned", self._trials_advice, True): unlearned,
            MISSING_SUMMARY: missing & ~unlearned,
            _UNLIKE: (observed[_MISFIT] > _ALIEN**2 * self.calibration.misfit) & ~unlearned,
        }

    def estimate(self, observed: Named) -> dict[str, Values]:
        return {name: observed[_SOLVED.format(name)] for name in self.free}

    def law(self, observed: Named, method: str) -> Law:
        """Each parameter's own quantiles, joined by the correlations of the estimates."""
        size, names = len(self.free), [*map(_SOLVED.format, self.free), *self.pilot.names]
        shape, known, n, values = _rows(observed["n"], [observed[name] for name in names])
        points = self.box.points(values[:, :size], n)
        data = self._inversion(values[:, size:], n)
        tested = method == "calibrated"
        quantiles = self.calibration.confidence if tested else self.calibration.sampling

        def work(rows: slice) -> tuple[Array]:
            table, covariance = quantiles(data[rows], points[rows])
            mixing = np.linalg.cholesky(covariance)
            mixing /= np.linalg.norm(mixing, axis=2, keepdims=True)
            return (np.concatenate([mixing, table], 2).reshape(len(table), -1),)

        constants = np.empty((0, size * (size + len(KNOTS))))
        if len(n):
            (constants,) = in_blocks(work, len(n), BLOCK // (16 * size) if tested else BLOCK)
        return Law(size, self._draw, _cells(constants, known, shape))

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        n, (fewest, most) = observed["n"], self.box.trials
        ends = [end for q in self.parameters for end in q.on_bounds(np.asarray(estimate[q.name]))]
        return {
            Flag("number of trials just outside those learned", self._trials_advice): (n < fewest)
            | (n > most),
            _POOR_FIT: observed[_MISFIT] > self.calibration.misfit,
            ON_BOUND: np.any(ends, 0),
        }

    @property
    def _trials_advice(self) -> str:
        learned = " to ".join(f"{count:,}" for count in dict.fromkeys(self.box.trials))
        return f"The model was learned for {learned} trials. Learn it with n=(fewest, most)."

    def _inversion(self, summaries: Array, n: Array) -> Inversion:
        return Inversion(self.summary_law, self.summary_law.steady(summaries), n)

    def _draw(self, normal: Array, *constants: Values) -> list[Array]:
        size = len(normal)
        table = np.array(constants).reshape(size, size + len(KNOTS), -1).transpose(0, 2, 1)
        draws = []
        for which, own in enumerate(table):
            scores = sum(np.nan_to_num(own[:, j, None]) * normal[j] for j in range(which + 1))
            place = (scores - float(KNOTS[0])) / float(KNOTS[1] - KNOTS[0])
            knot = np.floor(place).clip(0, len(KNOTS) - 2)
            index = knot.astype(np.intp) + len(KNOTS) * np.arange(len(own))[:, None]
            quantiles = own[:, size:].ravel()
            low, high = quantiles[index], quantiles[index + 1]
            draws.append(self.box.natural(low + (place - knot) * (high - low), which))
        return draws

    def _summarize(self, data: Any) -> Array:
        try:
            return self.simulator.summary_values(data).reshape(len(self.pilot.names))
        except Exception:  # One cell that the user's function cannot take must not stop the rest.
            return np.full(len(self.pilot.names), np.nan)


def _rows(n: Values, columns: list[Values]) -> tuple[tuple[int, ...], Array, Array, Array]:
    """The cells' shape, which of them have all their values, and those cells' `n` and values."""
    parts = np.broadcast_arrays(n, *columns)
    table = np.array(parts, float).reshape(len(parts), -1).T
    known = np.isfinite(table).all(1) & (table[:, 0] > 0)
    return parts[0].shape, known, table[known, 0], table[known, 1:]


def _cells(rows: Array, known: Array, shape: tuple[int, ...]) -> list[Values]:
    """Each column of the known cells' rows, in the shape of all cells."""
    table = np.full((rows.shape[1], len(known)), np.nan)
    table[:, known] = rows.T
    return list(table.reshape(len(table), *shape))
