"""The estimator of learners."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from typing_extensions import Self

from cogsure.analysis.checks import predictions
from cogsure.analysis.checks.forecasts import Request, some_draws
from cogsure.analysis.checks.measures import Measures
from cogsure.analysis.checks.repeats import repeats
from cogsure.core.arrays import Array
from cogsure.core.columns import BLOCK, ORDER, ROW, Column
from cogsure.core.dataset import Dataset, Design
from cogsure.core.errors import InputError
from cogsure.core.notes import Compared, Fault, Note, Unchecked, only
from cogsure.core.reading import Read
from cogsure.core.trials import Trials
from cogsure.distribution import Flag
from cogsure.engines.estimates import Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood.groups import Group, Grouped, Placed
from cogsure.engines.likelihood.joint.fit import Alike
from cogsure.engines.likelihood.joint.sharing import Sharing
from cogsure.engines.likelihood.learning import rewards, what_if
from cogsure.engines.likelihood.learning.experiment import LearnerExperiment
from cogsure.engines.likelihood.learning.likelihood import FIRST, LearnerLikelihood
from cogsure.engines.likelihood.learning.options import Options, find_options
from cogsure.engines.likelihood.learning.replay import likely_task
from cogsure.engines.likelihood.learning.runs import CELL, PLACE, Runs
from cogsure.engines.likelihood.learning.tasks import Paid, Wander
from cogsure.engines.likelihood.learning.timed import WINDOW, DrivenLikelihood
from cogsure.engines.likelihood.learning.tracker import LearnerTracker
from cogsure.engines.likelihood.learning.windows import counted, likelihood_of, planned_window
from cogsure.engines.likelihood.observed import Observed, window_mark
from cogsure.engines.likelihood.timed.packing import Kind
from cogsure.engines.likelihood.trials.likelihood import COUNTED, TrialLikelihood
from cogsure.engines.screening import Screening
from cogsure.engines.tracker import Tracker
from cogsure.estimators.estimator import Cells
from cogsure.estimators.likelihood import Shared
from cogsure.estimators.timed import TimedCells
from cogsure.estimators.trials import ScoredCells, TrialEstimator
from cogsure.models.base.ez import Named
from cogsure.models.base.parameters import ParameterMap
from cogsure.models.base.trials import ByTrial
from cogsure.models.learning.learner import PREVIOUS, Learner
from cogsure.models.learning.task import options_of

_UNNUMBERED = "no trial number"
# A wrong start, or a wrong division into blocks, fits so much better in under 1% of studies.
_BETTER = 5.0
# People's own fits lean toward too high a start, which more people do not average away. In runs
# of 40 to 200 trials that gains up to 0.2 a person, or under half of what a free parameter would.
_LEANING = 0.25
# Past this share of steps, the trial numbers that are skipped are more than a few missed trials.
_SKIPPED = 0.05
# A learning curve has about this many points, and more if each would pool over so many trials.
_BINS, _WIDEST = 10, 20
# About so many trials show how a task's rewards wander.
_SEEN = 4000
# In log-likelihood, two parameters of learning gain so much on 5% of people who guess.
_CHANCE = 3.0
# A learner may well keep to one option for fewer trials than this.
_LONG = 20

_LEAVE_OUT = "If they ignored the task, leave them out with where (--where): they pull the group."
_STUCK = Flag(
    "never switched",
    "These people kept to one option in every block, so their own estimates say little. "
    + _LEAVE_OUT,
    unidentified=True,
)
_IDLE = Flag(
    "no sign of learning",
    "These people's choices follow the rewards no more than chance would, so their own estimates "
    f"are arbitrary. They guessed, learned very slowly or did few trials. {_LEAVE_OUT} If this is "
    "most people, check that the response column holds the option chosen, such as the picture, and "
    "not just its key or side.",
    unidentified=True,
)


@dataclass(frozen=True)
class LearnerCells(ScoredCells):
    model: Learner
    runs: Runs
    options: Options

    @cached_property
    def observed(self) -> Observed:
        columns, (response, _, *rt) = self.runs.columns, self.model.outcomes
        found = Observed.of(
            columns[CELL], columns[COUNTED], [response, *rt], [ORDER, "reward"], columns
        )
        if not rt:
            return found
        return replace(found, window=window_mark(*(columns[row.name] for row in WINDOW[:3])))

    def thinned(self, count: Array, part: Alike | None) -> Sequence[Group]:
        runs = replace(self.runs, columns={**self.runs.columns, COUNTED: count})
        blank = likelihood_of(self.model, self.options.size, part.map if part else None)
        return runs.group(blank, *((part.unit, part.weights) if part else ())).groups

    def judge(self) -> list[Note]:
        if rewards.accumulate(self.runs.columns, self.runs.run):
            # The other checks would only send the user after the wrong cause.
            return [Note(Fault.TOTAL, parameters=self.model.free)]
        notes, skipped = [*super().judge(), *self._other_blocks()], self.runs.skipped
        if better := self._better_start():
            values = dict(zip(("value", "gain"), better, strict=True))
            notes.append(Note(Fault.START, values=values, parameters=self.model.free))
        fault = Note(Fault.SKIPPED_TRIALS, values={"share": skipped}, parameters=self.model.free)
        return notes + [fault] * (skipped > _SKIPPED)

    def _better_start(self) -> tuple[float, float] | None:
        """A first value for everyone that fits clearly better, and its gain in log-likelihood."""
        middle, own = rewards.middle(self.data.rows.columns), self._start
        if not (middle and self.placed and np.isfinite(own)):
            return None
        value, gains = what_if.likeliest_start(self.placed, own, middle)
        # Where choices show little, the sum over many people is large by chance alone.
        clear = gains.sum() > max(
            _BETTER + _LEANING * len(gains), 2 * gains.std() * len(gains) ** 0.5
        )
        return (value, float(gains.sum())) if clear else None

    @property
    def _start(self) -> float:
        """The value that every option of everyone has at first; NaN if there is no such thing."""
        if np.isfinite(self.model.initial) or "value" not in (states := self._history[0]):
            return self.model.initial
        first = np.unique(states["value"][:, self.runs.first])
        first = first[np.isfinite(first)]
        return float(first[0]) if len(first) == 1 else np.nan

    def explained(self) -> Self:
        """With the cause in place of the symptoms, where a person's choices show no learning."""
        cells, own = self.estimates.distribution, self.model.own_names
        flags = {flag: np.asarray(mask) for flag, mask in cells.flags.items()}
        symptoms = [flag for flag in flags if set(own) & set(flag.parameters)]
        odd, lost = (
            np.any([flags[flag] for flag in some] or [np.zeros(cells.shape)], 0)
            for some in (symptoms, [flag for flag in symptoms if flag.unidentified])
        )
        if not odd.any():
            return self
        stuck, idle = odd & ~self.runs.switched & (self.n >= _LONG), np.zeros(cells.shape, bool)
        for one in self.placed:
            homes = self.joint.sharing.cell[one.rows] if self.joint else one.rows
            if len(rows := np.flatnonzero(lost[homes].any(1))):
                idle[homes[rows[what_if.unrewarded(one, rows) > -_CHANCE]]] = True
        idle &= lost & ~stuck
        for cause, mask, names in ((_STUCK, stuck, (*own, "stickiness")), (_IDLE, idle, own)):
            flags |= {f: had & ~mask for f, had in flags.items() if set(names) & set(f.parameters)}
            flags[replace(cause, parameters=tuple(n for n in self.model.free if n in names))] = mask
        found = replace(cells, check=partial(dict, flags))
        return replace(self, estimates=replace(self.estimates, distribution=found))

    def compare(self, values: Named, groups: Mapping[str, Array]) -> list[Note]:
        columns, (_, odds, chances) = self.runs.columns, self._history
        own = (columns["response"] >= 0) & ~np.isnan(odds[0])
        response, reward = columns["response"][own].astype(np.intp), columns["reward"][own]
        fitted = sum(one.optima.size for one in self.placed)
        note = repeats(self.runs.run[own], response, reward, odds[:, own], chances[:, own], fitted)
        if note is None:
            return [predictions.unchecked(Unchecked.FEW_TRIALS, Compared.REPEATS)]
        return [replace(note, count=len(np.unique(columns[CELL][own])))]

    def trial_values(self, values: Named | None = None) -> tuple[Array, dict[str, Array]]:
        """Each trial's cell and columns, at the estimates or at these values of the cells."""
        columns, labels = self.runs.columns, self.options.labels
        states, _, chances = self._history if values is None else self._through(self._at(values))
        response, trials = columns["response"].astype(np.intp), np.arange(len(self.runs.run))

        def of_choice(each: Array) -> Array:
            return np.where(response < 0, np.nan, each[response, trials])

        found = {
            name: _named(self.data, name, columns[name]) for name in (BLOCK,) if name in columns
        }
        found |= {
            ORDER: columns[ORDER],
            "response": _named(self.data, "response", columns["label"]),
        }
        found |= {"reward": np.where(response < 0, np.nan, columns["reward"])}
        found |= {} if self.model.timed else {"probability": of_choice(chances)}
        for name, each in states.items():
            found[f"chosen_{name}"] = of_choice(each)
            if name == "value":
                found["prediction_error"] = found["reward"] - found["chosen_value"]
            names = labels or range(1, len(each) + 1)
            found |= {f"{name}_{label}": own for label, own in zip(names, each, strict=True)}
        return columns[CELL], found

    def _measures(self, request: Request) -> Measures:
        labels = options_of(request.design.stimuli)[1] if request.design else self.options.labels
        names = tuple(map(str, labels or range(1, self.options.size + 1)))
        columns = [Column("response", "category", levels=names), Column("best", "proportion")]
        return Measures([*columns, *self.model.outcomes[1:]], brief=True)

    def _planned(self, design: Design) -> TrialLikelihood:
        blank = likelihood_of(self.model, len(options_of(design.stimuli)[1]))
        return LearnerExperiment(blank, design).bound()[0]

    def _shown(self, likelihood: TrialLikelihood, n: Array, design: Design | None) -> ByTrial:
        first = likelihood.designs[FIRST][n[:, 0]] > 0
        place = np.arange(first.shape[1])
        place = place - np.maximum.accumulate(np.where(first, place, 0), 1)
        longest = place.max() + 1 if design else np.bincount(self.runs.run).max()
        width = min(-(-longest // _BINS), _WIDEST)
        start = place // width * width
        return {"first_trial": start + 1, "last_trial": np.minimum(start + width, longest)}

    def _run(
        self, rng: np.random.Generator, likelihood: TrialLikelihood, points: Array, n: Array
    ) -> Array:
        real, learner, sets = likelihood.designs, cast(LearnerLikelihood, likelihood), n[:, 0]
        if "response" not in real:
            return likelihood.sample(rng, points, n)
        again = learner.on({name: values[sets] for name, values in real.items()})
        again._task = self._wander.tasks(rng, _paid(learner), learner._task, sets)
        return again.sample(rng, points, again.n)

    @cached_property
    def _wander(self) -> Wander:
        group = max(self.grouped.groups, key=lambda one: one.y.size)
        paid = _paid(cast(LearnerLikelihood, group.likelihood))
        length, sets = paid.first.shape
        # The cost grows with the square of the options.
        count = max(_SEEN // length // max(paid.options // 4, 1) ** 2, 1)
        return Wander.of(paid.of(np.unique(some_draws(np.arange(sets), count))))

    def _outcomes(self, likelihood: TrialLikelihood, trials: ByTrial, n: Array) -> dict[str, Array]:
        learner, response = cast(LearnerLikelihood, likelihood), trials["response"]
        mean = learner._task.mean[:, n[:, 0]]
        if "response" in learner.designs:
            # A person's luck sways both their choices and which option looks best. So each
            # simulated run is judged by its own rewards too.
            first = learner.designs[FIRST][n[:, 0]]
            mean = likely_task(response, trials["reward"], first, learner.options).mean
        chosen = np.take_along_axis(mean, response.astype(np.intp)[None], 0)[0]
        best = np.where(np.ptp(mean, axis=0) > 1e-9, chosen == mean.max(0), np.nan)
        found, seen = {**trials, "best": best}, response >= 0
        seen &= np.isfinite(trials.get("rt", 0))
        return {name: np.where(seen, values, np.nan) for name, values in found.items()}

    @cached_property
    def _history(self) -> tuple[dict[str, Array], Array, Array]:
        return self._through([one.optima for one in self.placed])

    def _through(self, points: Iterable[Array]) -> tuple[dict[str, Array], Array, Array]:
        """As a likelihood's `history`, for all the trials; NaN where there is no estimate."""
        shape, states = (self.options.size, len(self.runs.run)), dict[str, Array]()
        odds, chances = np.full((2, *shape), np.nan)
        for (group, *_), own in zip(self.placed, points, strict=True):
            likelihood = cast(LearnerLikelihood, group.likelihood)
            with np.errstate(all="ignore"):
                seen, *rest = likelihood.history(own, group.y, group.n)
            place = likelihood.designs[PLACE]
            real = np.diff(place, prepend=-1) != 0
            seen.pop(PREVIOUS, None)
            wholes = [states.setdefault(name, np.full(shape, np.nan)) for name in seen]
            for whole, part in zip([*wholes, odds, chances], [*seen.values(), *rest], strict=True):
                whole[:, place[real]] = part[:, real]
        return states, odds, chances

    def _at(self, values: Named) -> Iterator[Array]:
        if self.joint and self.joint.sharing.covariates:
            raise InputError("With a trial covariate, only people's own estimates can be used.")
        for group, _, names, rows in self.placed:
            space = group.likelihood.space
            own = (values[name][rows[:, at]] for at, name in enumerate(names))
            yield space.points(dict(zip(space.names, own, strict=True)))

    def _other_blocks(self) -> Iterator[Note]:
        """A note if the choices are fitted better with fewer fresh starts, or with more."""
        runs, others = self.runs, {}
        if BLOCK in runs.columns and self.options.labels:
            others[Fault.CARRIED] = runs.numbered.split(False, runs.apart)
        if runs.linked:
            others[Fault.RESTARTED] = runs.numbered.split(True, True)
        for how, other in others.items():
            if other.repeated.any() or other.run[-1] == runs.run[-1]:
                continue
            rank = np.argsort(other.columns[PLACE])
            gain = sum(what_if.divided(one, rank, other.first[rank]).sum() for one in self.placed)
            if gain > _BETTER:
                yield Note(how, values={"gain": gain}, parameters=self.model.free)


def _paid(likelihood: LearnerLikelihood) -> Paid:
    """Of real data, without the rewards of any padding."""
    real = likelihood.designs
    seen = (np.diff(real[PLACE], prepend=-1) != 0) & (real["response"] >= 0)
    reward = np.where(seen, real["reward"], np.nan)
    return Paid(real["response"].T, reward.T, real[FIRST].T, likelihood.options)


@dataclass(frozen=True)
class DrivenCells(LearnerCells, TimedCells):
    """The checks of RTs see each trial's drift as known, from the trials before it."""

    def compare(self, values: Named, groups: Mapping[str, Array]) -> list[Note]:
        return [*TimedCells.compare(self, values, groups), *super().compare(values, groups)]

    def _for_cell(self, planned: TrialLikelihood, cell: int) -> TrialLikelihood:
        ends = {Kind.LOW: self.windows.low[cell], Kind.HIGH: self.windows.high[cell]}
        shape = planned.designs[COUNTED].shape
        return planned.on({**planned.designs, **{k.name: np.full(shape, ends[k]) for k in ends}})

    @cached_property
    def timed(self) -> Sequence[Placed]:
        found = []
        for one in self.placed:
            likelihood = cast(DrivenLikelihood, one.group.likelihood)
            y, n = likelihood.given(one.optima, one.group.y, one.group.n)
            n[:, Kind.CELL] = likelihood.designs[CELL]
            found.append(
                one._replace(group=replace(one.group, likelihood=likelihood.timed, y=y, n=n))
            )
        return found


def _labels(data: Dataset, role: str) -> Sequence[str]:
    return next(one["labels"] for one in only(data.notes, Read.LABELS) if one["role"] == role)


def _named(data: Dataset, role: str, index: Array) -> Array:
    return np.array([*_labels(data, role), None], object)[np.nan_to_num(index, nan=-1).astype(int)]


@dataclass(frozen=True)
class LearnerEstimator(TrialEstimator):
    model: Learner

    @property
    def nuisance(self) -> Collection[str]:
        return timed.nuisance if (timed := self.model.timed) else ("lapse",)

    def check(self, screening: Screening, options: Mapping[str, object]) -> None:
        if not self.model.timed:
            super().check(screening, options)

    def adapted(self, data: Dataset) -> Self:
        return self

    def fit(self, data: Dataset, settings: Settings, sharing: Sharing | None = None) -> Cells:
        model, rows, sequence = self.model, data.rows, None
        if sharing:
            sequence = np.zeros(len(rows.counts), int)
            sequence[sharing.cell] = sharing.free
        unnumbered = np.isnan(rows[ORDER])
        numbered = Trials({**rows.columns, "label": rows["response"]}, rows.counts).where(
            ~unnumbered
        )
        labels = [
            f"{one:g}" if isinstance(one, float) else one for one in _labels(data, "response")
        ]
        options = Options(numbered, len(labels), labels)
        if not model.outcomes[0].levels:
            options = find_options(numbered, labels, sequence)
        seen = counted(model, options.rows, settings.screening)
        runs, shared = Runs.of(seen.rows, sequence), None

        def group(mapped: ParameterMap, unit: Array, weights: Array) -> Grouped:
            return runs.group(likelihood_of(model, options.size, mapped), unit, weights)

        if sharing:
            trials = np.bincount(
                seen.rows[ROW].astype(np.intp), seen.rows[COUNTED], len(sharing.cell)
            )
            shared = Shared(replace(sharing, linked=runs.linked), trials, group)
        fed = ~np.isnan(runs.columns["reward"][runs.columns["response"] >= 0])
        told = Read.OPTIONS.note(
            options.size,
            labels=tuple(options.labels),
            misses=tuple(options.misses),
            blocks=BLOCK in rows.columns,
            linked=runs.linked,
            unfed=int(np.sum(~fed)),
        )
        own: dict[str, Any] = {"runs": runs, "options": options}
        arguments = (
            runs.group(likelihood_of(model, options.size)),
            replace(data, notes=(*data.notes, told)),
            settings,
            seen.n,
            seen.excluded | {_UNNUMBERED: rows.total(unnumbered)},
        )
        if not seen.windows:
            return LearnerCells.of(*arguments, 0, shared, **own).explained()
        allowed = seen.windows.allowed_for(settings.screening)
        cells = DrivenCells.of(*arguments, allowed, shared, windows=seen.windows, **own)
        return replace(cells, notes=cells.deadline_notes()).explained()

    def experiment(self, design: Design, deadline: float | None, fitted: bool) -> Experiment:
        options = len(options_of(design.stimuli)[1])
        return LearnerExperiment(likelihood_of(self.model, options), design, deadline)

    def tracker(
        self, candidates: Any, parameters: Sequence[str] | None, screening: Screening, seed: int
    ) -> Tracker:
        self._refuse_candidates(candidates)
        model, options = self.model, len(self.model.outcomes[0].levels)
        sided = not model.symmetric or (model.timed and model.fixed.get("start") != 0.5)
        if sided and not options:
            raise InputError(f"In a live run, {model.name} needs its options named, in order.")
        blank = likelihood_of(model, options or 2)
        if not self.model.timed:
            self._refuse_screening(screening)
            return LearnerTracker(blank, seed)
        window = planned_window(self.model, screening)
        return LearnerTracker(blank.on({k: np.array([[v]]) for k, v in window.items()}), seed)
