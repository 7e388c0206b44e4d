"""`Live`: one participant's run, a trial at a time."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.distribution import Distribution
from cogsure.engines.screening import Screening
from cogsure.estimators.kinds import estimator_of
from cogsure.live.condition import Condition
from cogsure.live.entries import read_trial, spell
from cogsure.live.log import TrialLog
from cogsure.live.rivals import evidence_tracker, require_no_parameters
from cogsure.live.stopping import FIRST_LOOK, Cap, Rule, Stop


class Live:
    """Estimates, stopping rules and the next trial, while an experiment runs.

    Make it before the first trial: settings are checked and tables built here. Where a method's
    `condition` is left out, it is that of the latest trial.

    Parameters
    ----------
    model
        One model; or several models of stimuli in a dict by name, to tell them apart.
    candidates
        For a likelihood model, the stimuli to choose from: a table with a row each.
    conditions
        The conditions that `next_condition` chooses from. Each is estimated and stopped apart.
    parameters
        Those that the next stimulus or condition should tell most about. All, by default.
    stop
        A `Width`, `Threshold` or `Cap`, or several. The first to be met stops a condition.
    log
        A CSV file that gets a line a trial. If it holds trials of this run, the run resumes.
        No other `Live` can open it until this one is closed, or its program ends.
    deadline, screen, min_rt, max_rt
        As for `fit`; the deadline is in seconds. Add a time-out with `rt=None`.

    Examples
    --------
    >>> from cogsure import DDM
    >>> live = Live(DDM())
    >>> live.add(rt=0.53, correct=True)
    >>> live.ready(), live.distribution().notes
    (False, 'not yet; too few trials')
    """

    def __init__(
        self,
        model: Model | Mapping[str, Model],
        *,
        candidates: Any = None,
        conditions: Sequence[Hashable] | None = None,
        parameters: str | Sequence[str] | None = None,
        stop: Rule | Sequence[Rule] = (),
        log: str | PathLike[str] | None = None,
        deadline: float | Literal[False] | None = None,
        screen: bool = True,
        min_rt: float | None = None,
        max_rt: float | None = None,
        rng: Seed = None,
    ) -> None:
        chosen = [parameters] if isinstance(parameters, str) else parameters
        if isinstance(model, Mapping):
            require_no_parameters(chosen, stop)
        names = _identity(model)[2]
        self._title = " and ".join(map(str, model)) if isinstance(model, Mapping) else model.name
        self._parameters = list(chosen or names)
        for name in self._parameters:
            require_choice("parameters", name, names)
        self._rules = _read_rules(stop, names)
        self._offered = _read_conditions(conditions)
        self._screening = Screening(screen, min_rt, max_rt, deadline)
        seed = _read_seed(rng)
        self._empty = (
            evidence_tracker(model, candidates, self._screening, seed)
            if isinstance(model, Mapping)
            else estimator_of(model).tracker(candidates, chosen, self._screening, seed)
        )
        self._columns = self._empty.columns
        self._names = [column.name for column in self._columns]
        self._conditions = {key: Condition(self._empty.fresh()) for key in self._offered}
        self._unseen, self._latest = Condition(self._empty), ""
        self._said: set[str] = set()
        self._started = False
        #: The trials so far in all conditions, usable or not, those of a resumed log included.
        self.trials = 0
        self._warm_up()

        self._log = None
        if log is not None:
            settings = {
                "model": _identity(model),
                "candidates": self._empty.candidates,
                "conditions": list(self._offered),
                "rules": self._rules,
                "options": (self._parameters, self._screening, seed),
            } | ({} if deadline is None else {"deadline": self._screening.deadline})
            # Version 0.1 took as known what a plan assumes. Its trials serve as well without that.
            known = model if isinstance(model, Mapping) else estimator_of(model).assuming()[0]
            _, described, fewer = _identity(known)
            released = settings | {
                "model": (_identity(model)[0], described, fewer),
                "options": (list(chosen or fewer), self._screening, seed),
            }
            header = ["trial", "condition", *self._names, "problem"]
            self._log = TrialLog(log, header, settings, released)
            for _, key, *cells, problem in self._log.rows:
                values, damage = self._read(dict(zip(self._names, cells, strict=True)))
                self._take(key, values, problem or damage)
            if self.trials:
                self._say("resumed", f"Resuming the run in {log} after {self.trials} trials.")

    def close(self) -> None:
        """Release the log, so that another `Live` can resume it. The estimates stay available."""
        if self._log:
            self._log.close()

    def __repr__(self) -> str:
        lines = [f"Live run of {self._title}: {self.trials:,} trial{'s' * (self.trials != 1)}"]
        for key, own in self._conditions.items():
            parts = [f"{own.usable:,} of {own.trials:,} usable"]
            parts += [f"stopped ({own.stop.reason}) at {own.stop.trials:,}"] if own.stop else []
            if self._empty.models:
                chances = own.tracker.probabilities().items()
                parts.append(", ".join(f"P({name}) = {p:.2f}" for name, p in chances))
            else:
                parts.append(repr(own.distribution))
            lines.append(f"  {f'{key}: ' * bool(key)}{'; '.join(parts)}")
        return "\n".join(lines)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, *, condition: Hashable = None, **trial: Any) -> None:
        """Add a trial by the model's column names: `add(rt=0.53, correct=True)`, in seconds.

        For a likelihood model they are `stimulus`, a row of the candidates, and `response`. None
        or NaN is a timeout. An impossible value never raises: its trial is left out and counted.
        """
        values, problem = self._read(trial)
        if unknown := trial.keys() - values.keys():
            problem = f"unknown name {min(unknown)!r}"
            if not self._started:
                raise InputError(f"add got the {problem}; it takes {', '.join(self._names)}.")
            values = dict.fromkeys(values, np.nan)
        self._started, key = True, _key(condition)
        if self._log:
            cells = (spell(column, values[column.name]) for column in self._columns)
            self._log.append([self.trials + 1, key, *cells, problem])
        if problem := self._take(key, values, problem):
            self._say(problem, f"Trial {self.trials} is left out: {problem} in {trial!r:.200}.")
        if self._offered and key not in self._offered:
            self._say(
                key, f"The condition {condition!r} is not among conditions; it is kept apart."
            )

    def distribution(self, condition: Hashable = None, *, model: str | None = None) -> Distribution:
        """What the trials so far say. Until `ready`, it is all NaN, with the note "not yet".

        In a run of several models, name the `model`. The distribution assumes that it is true.
        """
        found, names = self._find(condition), list(self._empty.models)
        if model is None and not names:
            return found.distribution
        if not names:
            raise InputError("This run has one model; leave out model=.")
        require_choice("model", model, names)
        return found.judged(found.tracker.models[str(model)].distribution())[0]

    def model_probabilities(self, condition: Hashable = None) -> dict[str, float]:
        """In a run of several models, the probability of each, from equal ones at the start.

        A model's evidence is its likelihood averaged over all the values within its bounds. So
        bounds matter: a range ten times as wide, over values that do not fit, divides the model's
        odds by ten. That cancels for a parameter that the models share with the same bounds.
        """
        return self._find(condition).tracker.probabilities()

    def ready(self, condition: Hashable = None) -> bool:
        """Whether there is an estimate."""
        return self._find(condition).ready

    def exclusions(self, condition: Hashable = None) -> dict[str, int]:
        """How many trials the current distribution leaves out, by reason."""
        return self._find(condition).exclusions

    def stopped(self, condition: Hashable = None) -> Stop | None:
        """The first rule that was met, as it stood then; later trials do not change it."""
        return self._find(condition).stop

    @property
    def done(self) -> bool:
        """Whether every condition has stopped."""
        keys = self._offered or self._conditions
        return bool(keys) and all(self._conditions[key].stop for key in keys)

    def next_stimulus(
        self, parameters: str | Sequence[str] | None = None, *, condition: Hashable = None
    ) -> int:
        """The row of the candidates whose response is expected to tell most: about the
        parameters or, if there are several models, about which is true."""
        return self._find(condition).tracker.next_stimulus(parameters)

    def next_condition(self) -> Any:
        """The condition, of those still running, in which a trial narrows the intervals most."""
        if not self._offered:
            raise InputError(
                'Name the conditions to choose from: Live(..., conditions=["a", "b"]).'
            )
        keys = [key for key in self._offered if not self._conditions[key].stop] or [*self._offered]
        running = [self._conditions[key] for key in keys]
        trials = np.array([condition.trials for condition in running])
        # Early widths are too noisy to go by, and one that is small by luck must not starve.
        if trials.min() < max(FIRST_LOOK, trials.mean() / 3):
            return self._offered[keys[trials.argmin()]]
        squares = np.square([[c.widths[name] for name in self._parameters] for c in running])
        # A condition with no estimate counts as the least certain, but cannot take every trial.
        squares = np.where(np.isfinite(squares), squares, np.fmax.reduce(squares, initial=0))
        # A variance falls as 1/n. Shares put the parameters on one scale.
        gain = (squares / np.maximum(squares.sum(0), 1e-300)).sum(1) / (trials + 1)
        return self._offered[keys[gain.argmax() if gain.any() else trials.argmin()]]

    def _read(self, trial: Mapping[str, Any]) -> tuple[dict[str, float], str]:
        return read_trial(self._columns, trial, self._screening.max_rt)

    def _take(self, key: str, values: Mapping[str, float], problem: str) -> str:
        if key not in self._conditions:
            self._conditions[key] = Condition(self._empty.fresh())
        self.trials, self._latest = self.trials + 1, key
        return self._conditions[key].add(values, problem, self._rules)

    def _find(self, condition: Hashable) -> Condition:
        key = self._latest if condition is None else _key(condition)
        return self._conditions.get(key, self._unseen)

    def _say(self, topic: str, message: str) -> None:
        # Not `warnings`, which a script may have turned into exceptions.
        if topic not in self._said:
            self._said.add(topic)
            logging.getLogger("cogsure").warning(message)

    def _warm_up(self) -> None:
        """Rehearse on made-up trials, so that no real one pays for a cache or a first call."""
        spare, random = Condition(self._empty.fresh()), generator(0)
        for _ in range(12):
            trial = {
                c.name: random.integers(len(c.levels) or 2)
                if c.kind in ("binary", "category")
                else random.uniform(0.4, 0.8)
                for c in self._columns
            }
            spare.add(*self._read(trial), self._rules)
            spare.distribution.interval()
            if spare.tracker.candidates:
                spare.tracker.next_stimulus()


def _identity(model: Model | Mapping[str, Model]) -> tuple[str, str, list[str]]:
    """What a log knows a model by: its name, its description and its parameters."""
    if not isinstance(model, Mapping):
        description = estimator_of(model).description
        return model.name, description, [quantity.name for quantity in model.parameters]
    # The evidence depends on the bounds, so they are part of the run.
    each = {
        name: (_identity(own), [(float(q.lower), float(q.upper)) for q in own.parameters])
        for name, own in model.items()
    }
    return "several", repr(each), []


def _read_seed(rng: Seed) -> int:
    """One number for the whole run, so that asking for a distribution never changes the next."""
    random = generator(rng)
    return int(random.integers(2**32) if isinstance(rng, np.random.Generator) else rng or 0)


def _read_rules(stop: Rule | Sequence[Rule], names: Sequence[str]) -> list[Rule]:
    rules = list(stop) if isinstance(stop, Sequence) else [stop]
    for rule in rules:
        if not isinstance(rule, Rule):
            raise InputError(f"stop is {stop!r:.60}; give a Width, Threshold or Cap, or a list.")
        if not isinstance(rule, Cap):
            require_choice("The parameter of a stopping rule", rule.parameter, names)
    # A decision on the last allowed trial still counts.
    return sorted(rules, key=lambda rule: isinstance(rule, Cap))


def _read_conditions(conditions: Sequence[Hashable] | None) -> dict[str, Hashable]:
    labels = [] if conditions is None else list(conditions)
    offered = {_key(label): label for label in labels}
    if isinstance(conditions, str) or len(offered) < len(labels):
        raise InputError(f"conditions is {conditions!r:.60}; give a list of distinct labels.")
    return offered


def _key(condition: Hashable) -> str:
    """A label as the log spells it: on one line, and 1.0 as 1."""
    if isinstance(condition, float) and condition.is_integer():
        condition = int(condition)
    return "" if condition is None else " ".join(str(condition).split())
