"""The `Experiment` of a table model: stimuli, and how often each is shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from cogsure.core.arrays import Array, Seed
from cogsure.core.columns import COUNT, STIMULUS, Column
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Distribution
from cogsure.engines.likelihood.experiment import LikelihoodExperiment
from cogsure.engines.likelihood.groups import Group, Grouped
from cogsure.engines.likelihood.likelihood import Nodes, each
from cogsure.engines.likelihood.mle import search_nodes
from cogsure.engines.likelihood.tables import shared_refits
from cogsure.engines.likelihood.tables.groups import credited, group_responses
from cogsure.engines.likelihood.tables.kl import divergence
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.likelihood.tables.sampling import TableCase
from cogsure.engines.screening import Screening

MAX_PREDICTIONS = 200_000_000


@dataclass(frozen=True)
class TableExperiment(LikelihoodExperiment):
    likelihood: TableLikelihood

    methods: ClassVar[tuple[str, ...]] = ("auto", "kl", "kl-plain", "fisher", "refit")

    @property
    def outcomes(self) -> Sequence[Column]:
        return (self.likelihood.model.response,)

    @property
    def people_at_once(self) -> int:
        return 1000

    def bound(self) -> tuple[TableLikelihood, Array]:
        table, trials = self.likelihood.pruned(self.design.counts)
        return table, table.family.exposure(trials)[None]

    def case(self, at: Mapping[str, float]) -> TableCase:
        return TableCase(*self.bound(), at)

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        table, points = self.likelihood, self.likelihood.space.points(at)
        if points.size // points.shape[-1] * table.units > MAX_PREDICTIONS:
            raise InputError(
                f"That takes over {MAX_PREDICTIONS:,} predictions at once; ask for fewer."
            )
        shown = np.broadcast_to(self.design.shown, (*points.shape[:-2], self.trials))
        return {"response": table.family.respond(rng, table.require_defined(points), shown)}

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        model = self.likelihood.model
        if self.likelihood.family.continuous or model.response.trees:
            raise InputError(f"{model.name} has no blind guess; leave out contaminants.")
        return {"response": rng.integers(len(model.response.levels) or 2, size=size)}

    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        column, response = self.likelihood.model.response, columns["response"]
        if column.trees:
            return {
                name: (response == index).sum(-1, keepdims=True)
                for index, name in enumerate(column.levels)
            }
        shown = {
            name: np.broadcast_to(values[self.design.shown], response.shape)
            for name, values in self.design.stimuli.items()
        }
        return shown | {
            "response": np.array(column.levels)[response] if column.levels else response
        }

    def grouped(self, columns: Mapping[str, Array], screening: Screening) -> Grouped:
        # Stimuli with no trials are listed too, so that every cell has the whole design.
        unseen, response = np.flatnonzero(self.design.counts == 0), columns["response"]
        response = np.concatenate(
            [response, np.full((*response.shape[:-1], len(unseen)), np.nan)], -1
        )
        stimulus = np.broadcast_to(np.append(self.design.shown, unseen), response.shape)
        rows = Trials.stacked(
            {STIMULUS: stimulus, "response": response, COUNT: np.ones(response.shape)}
        )
        table = self.likelihood
        return group_responses(table.model, table.stimuli, rows, table)

    def data_sets(
        self, columns: Mapping[str, Array], screening: Screening | None = None
    ) -> tuple[Sequence[Group], Array]:
        """Everyone answers every stimulus, so there is nothing to sort or screen."""
        response, (table, n, nodes, shown) = columns["response"], self._searched
        cells, stimulus = np.arange(len(response)), np.broadcast_to(shown, response.shape)
        if table.model.response.trees:
            # A category has one tree, in whichever order another model ran them.
            stimulus = table.family.categories(0).argmax(0)[response]
        y = credited(table, cells.repeat(self.trials), stimulus.ravel(), response.ravel())
        return [Group(table, nodes, cells, y, each(n, len(y)))], 0 * cells + self.trials

    @cached_property
    def _searched(self) -> tuple[TableLikelihood, Array, Nodes, Array]:
        """What is `bound`, its nodes, and each trial's stimulus among its own."""
        (table, n), shown = self.bound(), self.design.shown
        if table is not self.likelihood:
            shown = np.cumsum(self.design.counts > 0)[shown] - 1
        return table, n, search_nodes(table, table.units), shown

    def divergences(self, at: Mapping[str, float], nodes: Mapping[str, Array]) -> Array:
        table = self.likelihood
        centre = table.require_defined(table.space.points(at))
        points, n = table.space.points({**at, **nodes}), table.family.exposure(self.design.counts)
        found = np.empty((2, len(points)))
        for rows in table.blocks(len(points)):
            eta = table.predict(points[rows])
            found[:, rows] = [
                divergence(table.family, *pair, n) for pair in ((centre, eta), (eta, centre))
            ]
        return found

    def neighbourhoods(self, points: Sequence[Mapping[str, float]], most: int) -> list[Array]:
        table = self.likelihood
        at = table.space.points({name: [point[name] for point in points] for name in points[0]})
        return shared_refits.neighbourhoods(table, self.design.counts, at, most)

    def shared(
        self,
        points: Sequence[Mapping[str, float]],
        method: str,
        n_resamples: int | None,
        rng: Seed,
        workers: int,
    ) -> Iterator[tuple[int, Distribution]]:
        if method in ("auto", "refit"):
            table, n = self.bound()
            yield from shared_refits.distributions(
                table, n[0], points, method, n_resamples, rng, workers
            )
