"""The estimator of models that have a likelihood of choices and their RTs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from scipy.special import chdtrc
from typing_extensions import Self

from cogsure.analysis.checks import forecasts, replicas
from cogsure.analysis.checks.forecasts import GROUP, Forecast, Request
from cogsure.analysis.checks.measures import Measures, named
from cogsure.core.arrays import Array, generator
from cogsure.core.columns import ROW, SIDE, Column, Layout
from cogsure.core.dataset import Dataset, Design
from cogsure.core.notes import Deadline, Fault, Note, only
from cogsure.core.reading import Read
from cogsure.core.trials import Trials
from cogsure.engines.estimates import Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.ez.timeouts import Span
from cogsure.engines.likelihood.groups import Group, Grouped, Placed
from cogsure.engines.likelihood.joint.fit import Alike
from cogsure.engines.likelihood.joint.sharing import Sharing
from cogsure.engines.likelihood.likelihood import Likelihood
from cogsure.engines.likelihood.observed import Observed, window_mark
from cogsure.engines.likelihood.timed.experiment import TimedExperiment
from cogsure.engines.likelihood.timed.groups import group_timed
from cogsure.engines.likelihood.timed.likelihood import TimedLikelihood
from cogsure.engines.likelihood.timed.packing import KIND, RESPONSE, RT, WEIGHT, Kind, Late
from cogsure.engines.likelihood.timed.tracker import TimedTracker
from cogsure.engines.likelihood.timed.windows import Windows, see
from cogsure.engines.screening import Screening
from cogsure.engines.tracker import Tracker
from cogsure.estimators.estimator import Cells
from cogsure.estimators.guessers import guessers
from cogsure.estimators.likelihood import Drawn, LikelihoodCells, LikelihoodEstimator, Shared
from cogsure.models.base.ez import Named
from cogsure.models.base.parameters import ParameterMap
from cogsure.models.base.timed import CONTAMINANTS, SIGN, TimedModel, by_trial

# Each cell is simulated so many times over, or more if the study then has fewer than these trials.
_RUNS, _SIMULATED = 4, 20_000


@dataclass(frozen=True)
class TimedCells(LikelihoodCells):
    model: TimedModel
    windows: Windows

    @property
    def screened(self) -> bool:
        return True

    @cached_property
    def timed(self) -> Sequence[Placed]:
        """The data sets that were fitted, each with a `TimedLikelihood`."""
        return self.placed

    @cached_property
    def observed(self) -> Observed:
        windows, trials = self.windows, self.windows.trials
        mark = trials.spread(window_mark(windows.low, windows.high, windows.late))
        # A choice is coded by its side, and a time-out has none.
        return Observed(
            trials.cell, trials["weight"], [trials["rt"]], [trials["response"]], {}, mark
        )

    def thinned(self, count: Array, part: Alike | None) -> Sequence[Group]:
        trials = self.windows.trials
        windows = self.windows._replace(
            trials=Trials({**trials.columns, "weight": count}, trials.counts)
        )
        likelihood = TimedLikelihood(self.model, part.map if part else None)
        return group_timed(likelihood, windows, *((part.unit, part.weights) if part else ())).groups

    def judge(self) -> list[Note]:
        return [*super().judge(), *self._abrupt_end()]

    def compare(self, values: Named, groups: Mapping[str, Array]) -> list[Note]:
        replicate = partial(self.replicate, values)
        model = (
            cast(TimedLikelihood, self.timed[0].group.likelihood).timed
            if self.timed
            else self.model
        )
        return replicas.compare(model.layouts[0], replicate, values, self.n, groups, modelled=True)

    def replicate(self, values: Named, cells: Array, size: int = 0) -> Iterator[replicas.Replica]:
        found, rng, total = {}, generator(0), size * len(cells) or _SIMULATED
        for group, points, *_ in self.timed:
            likelihood, n = cast(TimedLikelihood, group.likelihood), group.n.copy()
            n[:, Kind.COUNT] *= np.isin(n[:, Kind.CELL], cells)
            if not len(rows := np.flatnonzero(n[:, Kind.COUNT].sum(1))):
                continue
            n[:, Kind.COUNT] *= max(_RUNS, total // self.n[cells].sum())
            n[:, Kind.LENGTH] = n[:, Kind.COUNT].sum(1).max()
            simulated = likelihood.sample(rng, points[rows], n[rows])
            simulated = simulated[..., rng.permutation(simulated.shape[2])]
            for row, y in zip(rows, simulated, strict=True):
                for cell in np.intersect1d(n[row, Kind.CELL], cells).astype(int).tolist():
                    both = (
                        self._columns(likelihood.timed, own, n[row], cell)
                        for own in (group.y[row], y)
                    )
                    found[cell] = replicas.Replica(*both)
        return (found[cell] for cell in cells)

    @staticmethod
    def _columns(model: TimedModel, y: Array, n: Array, cell: int) -> dict[str, Array]:
        kinds = n[:, y[KIND].astype(np.intp)]
        real = (y[WEIGHT] > 0) & (y[RESPONSE] >= 0) & (kinds[Kind.CELL] == cell)
        answer = np.where(kinds[Kind.SIGN] > 0, y[RESPONSE], 1 - y[RESPONSE])
        inputs = {c.name: kinds[row] for row, c in enumerate(model.inputs, len(Kind))}
        found = {"rt": y[RT], model.outcomes[1].name: answer, **inputs}
        return {name: values[real] for name, values in found.items()}

    def forecast(self, request: Request) -> list[Forecast]:
        model, design, windows = self.model, request.design, self.windows
        outcome = named(model.outcomes[1], self.data.notes)
        measures, sides = Measures([model.outcomes[0], outcome]), (windows.trials[SIGN] < 0).any()
        total = self.n[request.cells].sum()

        def columns(y: Array, n: Array, group: Array) -> dict[str, Array]:
            kind, seen = y[:, KIND].astype(np.intp), (y[:, WEIGHT] > 0) & (y[:, RESPONSE] >= 0)
            answer = np.where(
                by_trial(n[:, Kind.SIGN], kind) > 0, y[:, RESPONSE], 1 - y[:, RESPONSE]
            )
            found = {"rt": y[:, RT], outcome.name: answer}
            found = {name: np.where(seen, own, np.nan) for name, own in found.items()}
            return found | {GROUP: np.take_along_axis(group, kind, 1)}

        def predict(
            likelihood: Likelihood, points: Array, n: Array, y: Array | None
        ) -> list[Forecast]:
            sets, groups = [], []
            for row, kinds in enumerate(n):
                shown = {
                    c.name: own if design else forecasts.levels(own, windows.trials[c.name])
                    for c, own in zip(model.inputs, kinds[len(Kind) :], strict=False)
                }
                if "stimulus" in design.stimuli if design else sides:
                    shown["stimulus"] = (kinds[Kind.SIGN] + 1) / 2
                own, group = forecasts.grouped(kinds[Kind.CELL], shown, kinds[Kind.COUNT] > 0)
                seen = None if y is None else columns(y[row, None], kinds[None], group[None])
                sets.append(own._replace(observed=seen))
                groups.append(group)
            n, every = n.copy(), np.array(groups)
            trials = n[:, Kind.COUNT].sum(1, keepdims=True)
            n[:, Kind.LENGTH] = length = int(trials.max())

            def run(rng: np.random.Generator, at: Array, row: Array) -> dict[str, Array]:
                found = columns(likelihood.sample(rng, points[at, row], n[at]), n[at], every[at])
                found[GROUP][np.arange(length) >= trials[at]] = -1
                return found

            return forecasts.of_runs(run, sets, length, measures, request.level, total)

        def work(drawn: Drawn) -> list[Forecast]:
            group, rows, found = drawn.group, drawn.rows, []
            if not design:
                return predict(group.likelihood, drawn.points, group.n[rows], group.y[rows])
            likelihood, n = TimedExperiment(TimedLikelihood(model), design).bound()
            for cell, values in self._by_cell(drawn):
                window = cell, windows.low[cell], windows.high[cell], Late.DROPPED
                n[0, [Kind.CELL, Kind.LOW, Kind.HIGH, Kind.LATE]] = np.array(window)[:, None]
                found += predict(likelihood, likelihood.space.points(values)[None], n, None)
            return found

        return self._forecast(request, forecasts.SIMULATED_DRAWS, work)

    def beyond(self, times: Array, guesses: bool = True) -> Array:
        """For each cell, the share of its trials that the fit puts past its time; or of its
        decisions, without `guesses`."""
        total = np.zeros((2, len(self.n)))
        for group, points, *_ in self.timed:
            likelihood, n = cast(TimedLikelihood, group.likelihood), group.n
            cell, count = n[:, Kind.CELL].astype(np.intp), n[:, Kind.COUNT]
            at = dict(likelihood.values(points, n)[0])
            if not guesses:
                at[CONTAMINANTS.name] = 0 * at[CONTAMINANTS.name]
            with np.errstate(all="ignore"):
                share, _ = likelihood.outlasting(times[cell], at, n)
            for row, values in enumerate((count * share, count)):
                total[row] += np.bincount(cell.ravel(), values.ravel(), len(self.n))
        return total[0] / total[1].clip(1)

    def deadline_notes(self) -> list[Note]:
        windows, notes = self.windows, []
        screened, cut = windows.screened, (windows.high < np.inf) & (self.n > 0)
        if logged := np.sum(screened.logged):
            notes.append(Note(Deadline.PILED, logged))
        if (censored := cut & (windows.late == Late.CENSORED)).any():
            missed = np.sum(screened.unanswered * censored)
            values = {
                "late": missed,
                "cut": 0,
                "at": Span.of(windows.high[censored]),
                "unknown": False,
            }
            notes.append(Note(Deadline.CENSORED, missed, values))
        if (cut := cut & ~censored).any():
            # How many guesses come too late is an assumption, which the time-outs may contradict.
            share = np.average(self.beyond(windows.high, guesses=False)[cut], weights=self.n[cut])
            at = Span.of(windows.high[cut & ~windows.stood_in])
            notes.append(
                Note(
                    Deadline.TRUNCATED, cut.sum(), {"some": not cut.all(), "at": at, "share": share}
                )
            )
        if windows.stood_in.any():
            notes.append(
                Note(
                    Deadline.UNKNOWN,
                    values={"stood_in": bool(Span.of(windows.high[cut & ~windows.stood_in]).ends)},
                )
            )
        return notes

    def _abrupt_end(self) -> list[Note]:
        """A note if the fits expect more trials past the cells' slowest than chance explains."""
        windows = self.windows
        open_ended = (windows.high == np.inf) & (self.n >= replicas.MIN_TRIALS)
        if self.settings.screening.deadline is False or not open_ended.any():
            return []
        # Each cell's expected number is then a standard exponential.
        expected = (self.n * self.beyond(np.nan_to_num(windows.slowest)))[open_ended]
        chance = chdtrc(2 * len(expected), 2 * expected.sum())
        if chance > 1e-3 or expected.mean() < 2:
            return []
        return [
            Note(
                Fault.UNSTATED_END,
                values={"expected": expected.mean()},
                cells=open_ended,
                parameters=self.model.free,
            )
        ]


@dataclass(frozen=True)
class TimedEstimator(LikelihoodEstimator):
    model: TimedModel
    shares = True

    @property
    def nuisance(self) -> Collection[str]:
        return self.model.nuisance

    @property
    def plan(self) -> Layout:
        return Layout("trials", (Column("response", "number"),), self.model.stimuli)

    def check(self, screening: Screening, options: Mapping[str, object]) -> None:
        """It honours them all."""

    def adapted(self, data: Dataset) -> Self:
        sides = data.rows.columns.get(SIDE)
        told = (sides is not None and not np.isnan(sides).all()) or any(
            note["bound"] for note in only(data.notes, Read.CODING)
        )
        return replace(self, model=self.model.with_sides()) if told else self

    def fit(self, data: Dataset, settings: Settings, sharing: Sharing | None = None) -> Cells:
        windows = see(self.model, data.rows, settings.screening)
        # A user's functions are checked as they meet their columns.
        self.model.stimuli({c.name: windows.trials[c.name] for c in self.model.inputs})
        grouped, screened = group_timed(TimedLikelihood(self.model), windows), windows.screened

        def group(mapped: ParameterMap, unit: Array, weights: Array) -> Grouped:
            return group_timed(TimedLikelihood(self.model, mapped), windows, unit, weights)

        kept, shared = screened.kept, None
        if sharing:
            shared = Shared(
                sharing, np.bincount(kept[ROW].astype(np.intp), minlength=len(sharing.cell)), group
            )
        cells = TimedCells.of(
            grouped,
            data,
            settings,
            kept.counts,
            screened.excluded,
            windows.allowed_for(settings.screening),
            shared,
            windows=windows,
        )
        flags = cells.flags
        if "correct" in named(self.model.outcomes[1], data.notes).levels:
            accuracy = kept.total(kept["correct"] == 1) / kept.counts.clip(1)
            chance = self.model.chances[1]
            flags = {**flags, **guessers(self.model, data, kept.counts, accuracy, chance)}
        return replace(cells, flags=flags, notes=cells.deadline_notes())

    def fit_shared(self, data: Dataset, sharing: Sharing, settings: Settings) -> Cells:
        return self.fit(data, settings, sharing)

    def experiment(self, design: Design, deadline: float | None, fitted: bool) -> Experiment:
        return TimedExperiment(TimedLikelihood(self.model), design, deadline)

    def tracker(
        self, candidates: Any, parameters: Sequence[str] | None, screening: Screening, seed: int
    ) -> Tracker:
        self._refuse_candidates(candidates)
        return TimedTracker(TimedLikelihood(self.model), screening, seed)
