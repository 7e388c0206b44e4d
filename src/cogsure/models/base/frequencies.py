"""What models of a stimulus-by-response table of counts have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_
from typing import ClassVar

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Layout
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base import counts
from cogsure.models.base.ez import MISSING_SUMMARY, Law, Named

_UNSEEN = Flag(
    "no trials of one kind",
    "The model needs trials of every kind of stimulus in each cell. Check the coding, and that "
    "`by` does not separate the kinds.",
    fatal=True,
)
_RATES = Flag("rates, not counts", "Give the number of trials with each outcome.", fatal=True)


class FrequencyModel(ABC):
    """An EZ model whose summaries are how often each stimulus got each response.

    A subclass gives the table, the equations each way, its calibrated law and its cautions.
    """

    name: ClassVar[str]
    additive: ClassVar[bool] = True
    parameters: ClassVar[tuple[Quantity, ...]]
    free: ClassVar[tuple[str, ...]]
    #: Trials (the stimulus, then the response) first; the fewest counts that will do last.
    layouts: ClassVar[tuple[Layout, ...]]
    #: The name of each count, indexed by the codes of its stimulus and its response.
    table: ClassVar[tuple[tuple[str, ...], ...]]

    @abstractmethod
    def _probabilities(self, parameters: Named) -> dict[str, Values]:
        """The probability of each outcome in the table, given its stimulus."""

    @abstractmethod
    def _solve(self, observed: Named) -> Sequence[Values]:
        """The parameters, in order, from the counts."""

    @abstractmethod
    def _calibrated(self, observed: Named) -> Law: ...

    @cached_property
    def summaries(self) -> tuple[Quantity, ...]:
        # Not `whole`, because expected counts are not.
        return tuple(Quantity(c.name, "a count", lower=0) for c in self.layouts[1].columns)

    def simulate(self, rng: np.random.Generator, n: int, parameters: Named) -> dict[str, Array]:
        """The kinds of stimulus take turns."""
        probability, kinds = self._probabilities(parameters), len(self.table)
        size = (*np.broadcast(*probability.values()).shape[:-1], n)
        chance, response = rng.random(size), np.zeros(size, np.int8)
        for kind, row in enumerate(self.table):
            own, below = np.s_[..., kind::kinds], 0.0
            for name in row[:-1]:
                below = below + probability[name]
                response[own] += chance[own] >= np.broadcast_to(below, size)[own]
        stimulus = np.tile((np.arange(n) % kinds).astype(np.int8), (*size[:-1], 1))
        return {self.layouts[0].columns[0].name: stimulus, "response": response}

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return {"response": rng.integers(min(map(len, self.table)), size=size)}

    def expect(self, like: Named, parameters: Named) -> dict[str, Values]:
        probability, kinds = self._probabilities(parameters), len(self.table)
        if self.table[0][0] in like:
            totals = self._totals(like)
        else:
            totals = [(like["n"] + kinds - 1 - kind) // kinds for kind in range(kinds)]
        rows = zip(self.table, totals, strict=True)
        return {name: total * probability[name] for row, total in rows for name in row}

    def summarize(self, trials: Trials) -> dict[str, Array]:
        stimulus, response = (trials[column.name] for column in self.layouts[0].columns)
        return {
            name: trials.total((stimulus == kind) & (response == code))
            for kind, row in enumerate(self.table)
            for code, name in enumerate(row)
        }

    def complete(self, given: Named) -> Named:
        needed = [column.name for column in self.layouts[-1].columns]
        for name in needed:
            if name not in given:
                raise InputError(f"{self.name} needs {', '.join(needed)}; {name} is missing.")
        return {**given, "n": sum(given.get(quantity.name, 0) for quantity in self.summaries)}

    def obstacles(self, observed: Named) -> Flags:
        totals = self._totals(observed)
        rates = (
            (total < 1.5) & (observed[row[0]] % 1 > 0)
            for row, total in zip(self.table, totals, strict=True)
        )
        return {
            MISSING_SUMMARY: observed["n"] != observed["n"],
            _UNSEEN: reduce(or_, (total == 0 for total in totals)),
            _RATES: reduce(or_, rates),
        }

    def estimate(self, observed: Named) -> dict[str, Values]:
        return {q.name: v for q, v in zip(self.parameters, self._solve(observed), strict=True)}

    def law(self, observed: Named, method: str) -> Law:
        if method == "calibrated":
            return self._calibrated(observed)
        # The published law redraws the counts at the observed rates, as a new experiment would.
        names = [name for row in self.table for name in row]

        def draw(normal: Array, *constants: Values) -> list[Array]:
            given = dict(zip(names, constants, strict=True))
            drawn: dict[str, Array] = {}
            for base, row in zip(normal, self.table, strict=True):
                redrawn = _draw_multinomial(base, [given[name] for name in row])
                drawn |= dict(zip(row, redrawn, strict=True))
            return [values.astype(normal.dtype) for values in self._solve(drawn)]

        return Law(len(self.table), draw, [observed[name] for name in names])

    def _totals(self, observed: Named) -> list[Values]:
        return [sum(observed[name] for name in row) for row in self.table]


def _draw_multinomial(normal: Array, expected: Sequence[Values]) -> list[Array]:
    """Exact counts of two or three outcomes, each (cells, draws), in double precision so that
    they tie where the counts of real data do."""
    first, *others = (np.reshape(count, (-1, 1)).astype(float) for count in expected)
    rest = np.sum(others, axis=0)
    n = np.rint(first + rest)
    drawn = counts.draw_binomial(normal, n, first / (first + rest)).astype(float)
    left = n - drawn
    if len(others) == 1:
        return [drawn, left]
    # The second split has its own n in each draw, which a shared table of quantiles cannot serve.
    # Every cell starts from one state, so that its draws do not depend on its neighbours.
    rng = np.random.default_rng(normal[:8].view(np.uint32))
    start, second = rng.bit_generator.state, left * 0
    for cell in np.flatnonzero(rest > 0):
        rng.bit_generator.state = start
        second[cell] = rng.binomial(left[cell].astype(int), (others[0][cell] / rest[cell]).item())
    return [drawn, second, left - second]
