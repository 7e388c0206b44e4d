"""What every learner shares: its columns, its ways of choosing, and the one pass over its trials.

Arrays have the options on their first axis, and broadcast together on the rest.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import BLOCK, ORDER, Column, Stimuli
from cogsure.core.errors import InputError, require_choice
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.timed import TimedModel
from cogsure.models.base.trials import ByTrial, TrialModel
from cogsure.models.diffusion.diffusion import Diffusion
from cogsure.models.learning.task import MAX_OPTIONS, read_task

State: TypeAlias = Mapping[str, Array]
#: A trial's 1 or 0 for each option and its reward; and where it had a choice and where it had
#: feedback, or None for everywhere.
Outcome: TypeAlias = tuple[Array, Array, Array | None, Array | None]

_STICKINESS = Quantity("stickiness", "pull of the option chosen last", "", -10, 10)
_LAPSE = Quantity("lapse", "share of choices that are blind guesses", "", 0, 0.9)
#: In the state of a learner with stickiness, the option chosen last.
PREVIOUS = "previous choice"

_TRIAL = Column(ORDER, "number", ("trial_number", "trial_num", "trial_n", "trial_index"))
_BLOCK = Column(BLOCK, "label", ("split_by",), gaps=True, optional=True)
_REWARD = Column("reward", "payoff", ("outcome", "feedback", "payoff", "points"), gaps=True)


class Learner(TrialModel):
    """A model sets `name`, `conventions` and `learning`, and gives `first`, `predict` and `update`.

    Stickiness, lapses and the choice itself, by softmax or by diffusion, are added here.
    """

    inputs = (_TRIAL, _BLOCK)
    #: The parameters that `first` and `update` take.
    learning: Collection[str]
    #: The reward that it expects at first, and so learns nothing from; NaN if there is none.
    initial = np.nan
    #: Whether it would learn the same if the options changed places.
    symmetric = True
    #: As for a `TimedModel`.
    lenient = False

    def __init__(
        self,
        own: Sequence[Quantity],
        options: Sequence[str | int] | None,
        choice: str,
        free: Sequence[str] | None,
        fixed: Mapping[str, float] | None,
        bounds: Bounds | None,
        usual: Collection[str] = (),
    ) -> None:
        """Each of its `own` parameters must be free or fixed. Any `usual` ones are free too, unless
        `free` says otherwise."""
        require_choice("choice", choice, ("softmax", "diffusion"))
        timed, names = choice == "diffusion", [q.name for q in own]
        optional = [q for q in (_STICKINESS, *[_LAPSE] * (not timed)) if q.name not in names]
        timing = {q.name: q for q in Diffusion.quantities[1:] if timed}
        for name in timing.keys() & names:
            raise InputError(f"{name} is a parameter of the diffusion; give yours another name.")
        super().__init__([*own, *optional, *timing.values()], bounds, fixed)
        listed = [free] if isinstance(free, str) else free
        named = self._known(dict.fromkeys(listed or (), 0), "free").keys()
        for name in named & self.fixed.keys():
            raise InputError(f"{name} is both free and fixed; choose one.")
        for name in () if free is None else set(names) - named - self.fixed.keys():
            raise InputError(f"{name} has no neutral value, so it must be free or fixed.")
        wanted = {*(usual if free is None else named), *self.fixed}
        #: Stickiness and lapses, if the model has them and does not see to them itself.
        self.added = {q.name for q in optional if q.name in wanted}
        for q in (q for q in optional if q.name not in wanted):
            del self._all[q.name]
        #: The parameters that act on what it learns, and not on the choice alone.
        self.own_names = tuple(names)
        self.rates = tuple(name for name in names if name in self.learning)
        self.vague = dict.fromkeys(self.added & {"lapse"}, 0.25)
        self._diffusion = None
        if timed:
            self._diffusion = diffusion = Diffusion(
                free=None if free is None else ["drift", *(named & timing.keys())],
                fixed={name: value for name, value in self.fixed.items() if name in timing},
                bounds={name: ends for name, ends in (bounds or {}).items() if name in timing},
            )
            self._all |= {q.name: q for q in diffusion.parameters if q.name in timing}
            self.fixed |= diffusion.fixed
            self.assumed, self.squared = diffusion.assumed, diffusion.squared
            self.vague = diffusion.vague
        response = Column("response", "label", ("choice", "action"), levels=_labels(options))
        self.outcomes = (response, _REWARD, *Diffusion.outcomes[:timed])
        self.conventions += (
            f"; drift is toward the second option; {Diffusion.conventions}"
            if timed
            else "; softmax choice"
        )
        self.name += " with diffusion" * timed

    @property
    def effort(self) -> int:
        return 1 if self.timed is None else 2 * self.timed.effort

    @property
    def timed(self) -> TimedModel | None:
        """The model of its choices and RTs, if it has one, with each trial's drift as an input."""
        return self._diffusion and self._diffusion.driven(self.fixed, self.lenient)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        return read_task(table)

    def first(self, shape: tuple[int, ...], at: ByTrial) -> State:
        """The state before any trial, as arrays of this shape."""
        raise NotImplementedError

    def predict(self, state: State, at: ByTrial) -> Array:
        """Each option's strength. A difference of two is their log odds, or the drift."""
        raise NotImplementedError

    def update(self, state: State, chosen: Array, reward: Array, at: ByTrial) -> State:
        """`chosen` is 1 for the option that gave the `reward`, and 0 for the others."""
        raise NotImplementedError

    def starts(self, spread: Array) -> list[dict[str, Array | float]]:
        """A few places to search from, for people whose rewards have this (N,) root mean square.
        With none, the search looks everywhere."""
        return []

    def strengths(self, state: State, at: ByTrial) -> Array:
        found = self.predict(state, at)
        return found + at["stickiness"] * state[PREVIOUS] if PREVIOUS in state else found

    def run(
        self,
        state: State | None,
        shape: tuple[int, int],
        at: Sequence[ByTrial],
        restarts: Sequence[Array | None],
        act: Callable[[int, State], Outcome],
    ) -> tuple[list[State], State]:
        """The state before each trial and after the last, from None or where a run left off.

        `at` has each trial's parameters, and `restarts` where it begins a block. `act` gives its
        outcome, from data or by simulation.
        """
        sticky, before = "stickiness" in self.added, []
        for trial, (now, restart) in enumerate(zip(at, restarts, strict=True)):
            if state is None or restart is not None:
                fresh = {
                    **self.first(shape, now),
                    **({PREVIOUS: np.zeros(shape)} if sticky else {}),
                }
                state = fresh if state is None else _where(restart, fresh, state)
            before.append(state)
            chosen, reward, answered, fed = act(trial, state)
            new = _where(fed, self.update(state, chosen, reward, now), state)
            state = {**new, **_where(answered, {PREVIOUS: chosen}, state)} if sticky else new
        return before, state or {}


def _where(mask: Array | None, new: State, old: State) -> State:
    if mask is None:
        return new
    return {name: np.where(mask, values, old[name]) for name, values in new.items()}


def _labels(options: Sequence[str | int] | None) -> tuple[str, ...]:
    if options is None:
        return ()
    listed = np.iterable(options) and not isinstance(options, str | set)
    labels = tuple(map(str, options)) if listed else ()
    if not 2 <= len(labels) == len({label.casefold() for label in labels}) <= MAX_OPTIONS:
        raise InputError(
            f"options is {options!r:.60}; list the 2 to {MAX_OPTIONS} responses, each once, as in "
            '[1, 2] or ["left", "right"].'
        )
    return labels
