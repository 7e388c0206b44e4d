"""The estimator of models that give each trial's density."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, ClassVar, cast

import numpy as np
from typing_extensions import Self

from cogsure.analysis.checks import forecasts
from cogsure.analysis.checks.forecasts import GROUP, Forecast, Request
from cogsure.analysis.checks.measures import Measures, named
from cogsure.analysis.checks.predictions import MAX_CELLS, choose_cells, unchecked
from cogsure.analysis.checks.replicas import MIN_TRIALS, SIMULATED, Replica
from cogsure.core.arrays import Array, generator
from cogsure.core.columns import ROW, Column, Layout
from cogsure.core.dataset import Dataset, Design
from cogsure.core.notes import Compared, Note, Unchecked
from cogsure.core.trials import Trials
from cogsure.engines.estimates import Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood.groups import Group, Placed
from cogsure.engines.likelihood.joint.fit import Alike
from cogsure.engines.likelihood.joint.sharing import Sharing
from cogsure.engines.likelihood.observed import Observed
from cogsure.engines.likelihood.trials.experiment import TrialExperiment
from cogsure.engines.likelihood.trials.groups import complete, group_trials
from cogsure.engines.likelihood.trials.likelihood import COUNTED, TrialLikelihood
from cogsure.engines.likelihood.trials.tracker import TrialTracker
from cogsure.engines.screening import MISSING, Screening
from cogsure.engines.tracker import Tracker
from cogsure.estimators.estimator import Cells
from cogsure.estimators.likelihood import Drawn, LikelihoodCells, LikelihoodEstimator, Shared
from cogsure.models.base.ez import Named
from cogsure.models.base.trials import ByTrial, TrialModel

# With fewer copies of a trial, its rank among them would be coarser than a check's bins.
_FEWEST_COPIES = 19


class ScoredCells(LikelihoodCells):
    """Those whose data sets have a `TrialLikelihood`."""

    @cached_property
    def placed_apart(self) -> list[Placed]:
        """A formula's fit to each cell is judged by a score test. With the trials' own outer
        products for the information, that would reject several times too often."""
        found = []
        for one in super().placed_apart:
            planned = cast(TrialLikelihood, one.group.likelihood).planned()
            found.append(one._replace(group=replace(one.group, likelihood=planned)))
        return found

    def forecast(self, request: Request) -> list[Forecast]:
        design, total = request.design, self.n[request.cells].sum()
        measures, planned = self._measures(request), design and self._planned(design)

        def predict(
            likelihood: TrialLikelihood, points: Array, n: Array, cell: Array
        ) -> list[Forecast]:
            sets, groups = [], []
            shown, used = self._shown(likelihood, n, design), likelihood.designs[COUNTED][n[:, 0]]
            seen = {} if design else likelihood.unpack(likelihood.recorded(n))
            seen = seen and self._outcomes(likelihood, seen, n)
            for row in range(len(n)):
                inputs = {name: values[row] for name, values in shown.items()}
                own, group = forecasts.grouped(cell[row], inputs, used[row] > 0)
                trials = {name: values[row, None] for name, values in seen.items()}
                sets.append(own._replace(observed=trials | {GROUP: group[None]} if seen else None))
                groups.append(group)
            every = np.array(groups)

            def run(rng: np.random.Generator, at: Array, row: Array) -> dict[str, Array]:
                made = likelihood.unpack(self._run(rng, likelihood, points[at, row], n[at]))
                return self._outcomes(likelihood, made, n[at]) | {GROUP: every[at]}

            return forecasts.of_runs(run, sets, used.shape[1], measures, request.level, total)

        def work(drawn: Drawn) -> list[Forecast]:
            found = []
            if planned:
                for cell, values in self._by_cell(drawn):
                    own = self._for_cell(planned, cell)
                    cells = np.full(own.designs[COUNTED].shape, cell)
                    found += predict(own, own.space.points(values)[None], own.n, cells)
                return found
            likelihood, n = cast(TrialLikelihood, drawn.group.likelihood), drawn.group.n[drawn.rows]
            cells = drawn.group.cells[drawn.rows, None].repeat(
                likelihood.designs[COUNTED].shape[1], 1
            )
            if self.joint:
                cells = self.joint.sharing.cell[likelihood.designs[ROW][n[:, 0]].astype(np.intp)]
            return predict(likelihood, drawn.points, n, cells)

        return self._forecast(request, forecasts.SIMULATED_DRAWS, work)

    def _measures(self, request: Request) -> Measures:
        raise NotImplementedError

    def _planned(self, design: Design) -> TrialLikelihood:
        """The likelihood of one run of a new design."""
        raise NotImplementedError

    def _for_cell(self, planned: TrialLikelihood, cell: int) -> TrialLikelihood:
        """With any cut-offs that this cell had."""
        return planned

    def _shown(self, likelihood: TrialLikelihood, n: Array, design: Design | None) -> ByTrial:
        """The (N, T) columns that group the trials."""
        raise NotImplementedError

    def _run(
        self, rng: np.random.Generator, likelihood: TrialLikelihood, points: Array, n: Array
    ) -> Array:
        return likelihood.sample(rng, points, n)

    def _outcomes(self, likelihood: TrialLikelihood, trials: ByTrial, n: Array) -> dict[str, Array]:
        """The columns that are measured, from real or simulated ones."""
        return dict(trials)


class TrialCells(ScoredCells):
    #: The first of its `_checks`.
    compared: ClassVar[Compared]
    model: TrialModel

    @cached_property
    def observed(self) -> Observed:
        kept, inputs = self._kept, [c.name for c in self.model.inputs]
        return Observed.of(kept.cell, kept.spread(1.0), self.model.outcomes, inputs, kept.columns)

    def thinned(self, count: Array, part: Alike | None) -> Sequence[Group]:
        kept = self._kept.where(count > 0)
        return group_trials(
            self.model, kept, *((part.map, part.unit, part.weights) if part else ())
        ).groups

    def compare(self, values: Named, groups: Mapping[str, Array]) -> list[Note]:
        if not len(cells := choose_cells(values, self.n >= MIN_TRIALS)):
            return [unchecked(Unchecked.FEW_TRIALS, self.compared)]
        sets: Iterable[tuple[Group, int, Array]] = self._points(values, cells)
        if self.joint and self.joint.sharing.covariates:
            # Only a person's whole data set has each trial's own parameters.
            people = ((one[0], *row) for one in self.placed for row in enumerate(one[1][:, None]))
            sets = islice(people, MAX_CELLS)
        rng = generator(0)
        return self._checks([_copies(*one, rng) for one in sets])

    def _measures(self, request: Request) -> Measures:
        measures = Measures([named(column) for column in self.model.outcomes])
        return measures if request.level else measures.binned(self._kept.columns)

    def _planned(self, design: Design) -> TrialLikelihood:
        return TrialExperiment(TrialLikelihood(self.model.having(design.stimuli)), design).bound()[
            0
        ]

    def _shown(self, likelihood: TrialLikelihood, n: Array, design: Design | None) -> ByTrial:
        return {
            name: own if design else forecasts.levels(own, self._kept[name])
            for name, own in likelihood.inputs(n).items()
        }

    @cached_property
    def _kept(self) -> Trials:
        return complete(self.model, self.data.rows)

    def _checks(self, copies: Sequence[Replica]) -> list[Note]:
        """From each data set's (T,) trials, and (runs, T) simulated copies of their outcomes."""
        raise NotImplementedError


def _copies(group: Group, row: int, point: Array, rng: np.random.Generator) -> Replica:
    likelihood, n = cast(TrialLikelihood, group.likelihood), group.n[row, None]
    real = likelihood.designs[COUNTED][n[0, 0]] > 0
    trials = likelihood.inputs(n) | likelihood.unpack(group.y[row, None])
    runs = max(-(-SIMULATED // int(real.sum())), _FEWEST_COPIES)
    copies = likelihood.unpack(likelihood.sample(rng, point, n.repeat(runs, 0)))
    return Replica(
        {name: own[0, real] for name, own in trials.items()},
        {name: own[:, real] for name, own in copies.items()},
    )


@dataclass(frozen=True)
class TrialEstimator(LikelihoodEstimator):
    model: TrialModel
    shares = True
    cells: ClassVar[type[TrialCells]]

    @property
    def plan(self) -> Layout:
        return Layout("trials", (Column("response", "number"),), self.model.stimuli)

    def adapted(self, data: Dataset) -> Self:
        return replace(self, model=self.model.having([c.name for c in data.layout.columns]))

    def fit(self, data: Dataset, settings: Settings, sharing: Sharing | None = None) -> Cells:
        kept, shared = complete(self.model, rows := data.rows), None
        if sharing:
            trials = np.bincount(kept[ROW].astype(np.intp), minlength=len(sharing.cell))
            shared = Shared(sharing, trials, partial(group_trials, self.model, kept))
        grouped, excluded = group_trials(self.model, kept), {MISSING: rows.counts - kept.counts}
        return self.cells.of(grouped, data, settings, kept.counts, excluded, 0, shared)

    def fit_shared(self, data: Dataset, sharing: Sharing, settings: Settings) -> Cells:
        return self.fit(data, settings, sharing)

    def experiment(self, design: Design, deadline: float | None, fitted: bool) -> Experiment:
        return TrialExperiment(TrialLikelihood(self.model.having(design.stimuli)), design)

    def tracker(
        self, candidates: Any, parameters: Sequence[str] | None, screening: Screening, seed: int
    ) -> Tracker:
        self._refuse_screening(screening)
        self._refuse_candidates(candidates)
        return TrialTracker(TrialLikelihood(self.model), seed)
