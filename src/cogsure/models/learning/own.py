"""A user's own learner, from three plain NumPy functions."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from typing import Any

import numpy as np

from cogsure.core.arrays import Array, generator
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.prediction_checks import probe_points
from cogsure.models.base.trials import ByTrial
from cogsure.models.custom.calling import UserFunction, parameter_names, read_only
from cogsure.models.learning.learner import PREVIOUS, Learner, State

_ADVICE = (
    "Every array has the options on its first axis, and many people on the others: use np.where "
    "for if, np.exp for math.exp, and sum or take the maximum along axis=0 alone."
)
_LEADING = {"first": ("options",), "predict": ("state",), "update": ("state", "chosen", "reward")}
_PROBES, _TRIALS = 7, 5


class LearningModel(Learner):
    """Your own learner, which works wherever `DeltaRule` does.

    A state is an array, or a dict of arrays, with the options on the first axis. Each function
    names the parameters that it needs, after the arguments below.

    Parameters
    ----------
    first
        `first(options)` gives the state before any trial, for so many options. Numbers will do.
    predict
        `predict(state)` gives each option's strength. A difference of two is their log odds.
    update
        `update(state, chosen, reward)` gives the next state. `chosen` is 1 for the option chosen,
        and 0 for the others.
    bounds
        The (lowest, highest) value of each parameter. `stickiness` and `lapse` need no code: to
        name them here is to add them.
    options, choice, free, fixed
        As for `DeltaRule`.

    Notes
    -----
    The other axes of each array hold many people and parameter values at once. So write `np.where`
    in place of `if`, and sum over the options with `axis=0`. If the state is a dict, each of its
    parts appears in `fit.trial_values()`.

    Examples
    --------
    >>> def forget(value, chosen, reward, rate, decay):
    ...     return value + chosen * rate * (reward - value) - (1 - chosen) * decay * value
    >>> bounds = {"rate": (0, 1), "decay": (0, 1), "beta": (0.01, 50)}
    >>> LearningModel(lambda options: 0, lambda value, beta: beta * value, forget, bounds)
    <Own learner: rate, decay, beta>
    """

    symmetric = False

    def __init__(
        self,
        first: Callable[..., Any],
        predict: Callable[..., Any],
        update: Callable[..., Any],
        bounds: Bounds,
        *,
        options: Sequence[str | int] | None = None,
        choice: str = "softmax",
        free: Sequence[str] | None = None,
        fixed: Mapping[str, float] | None = None,
        name: str = "Own learner",
    ) -> None:
        names, given = (
            parameter_names(bounds, fixed),
            zip(_LEADING, (first, predict, update), strict=True),
        )
        taken, self._calls = dict[str, list[str]](), dict[str, UserFunction]()
        for role, function in given:
            taken[role] = _named(function, names, len(_LEADING[role]))
            self._calls[role] = UserFunction(function, role, _LEADING[role], taken[role], _ADVICE)
        own = [key for key in names if any(key in some for some in taken.values())]
        self.name, self.conventions = name, f"{name}, defined by the user"
        self.learning = {*taken["first"], *taken["update"]}
        extras = [key for key in bounds if key not in own]
        super().__init__([*map(Quantity, own)], options, choice, free, fixed, bounds, extras)
        self._check()

    def first(self, shape: tuple[int, ...], at: ByTrial) -> State:
        found = self._calls["first"](_spread(at, shape), shape[0])
        self._plain = not isinstance(found, Mapping)
        parts = {"value": found} if self._plain else found
        # A list is one number for each option.
        numbers = {key: self._calls["first"].numbers(own) for key, own in parts.items()}
        columns = {key: own[:, None] if own.ndim == 1 else own for key, own in numbers.items()}
        return {key: self._whole("first", own, shape) for key, own in columns.items()}

    def predict(self, state: State, at: ByTrial) -> Array:
        shape = next(iter(state.values())).shape
        found = self._calls["predict"](_spread(at, shape), self._given(state))
        return self._whole("predict", found, shape)

    def update(self, state: State, chosen: Array, reward: Array, at: ByTrial) -> State:
        at = _spread(at, chosen.shape)
        found = self._calls["update"](at, self._given(state), read_only(chosen), reward)
        parts = found if isinstance(found, Mapping) else {"value": found}
        if parts.keys() != state.keys() - {PREVIOUS}:
            raise InputError("update must return a state of the form that first does, whole.")
        return {key: self._whole("update", own, chosen.shape) for key, own in parts.items()}

    def _given(self, state: State) -> Any:
        # Copies, since the states before are still needed.
        own = {name: values.copy() for name, values in state.items() if name != PREVIOUS}
        return own["value"] if self._plain else own

    def _whole(self, role: str, returned: Any, shape: tuple[int, ...]) -> Array:
        found = self._calls[role].numbers(returned)
        try:
            return found if found.shape == shape else np.broadcast_to(found, shape)
        except ValueError:
            raise InputError(
                f"{role} returned shape {found.shape}, but it must be {shape}. {_ADVICE}"
            ) from None

    def _check(self) -> None:
        """That each person's strengths are finite, are no chances, and rest on their own trials."""
        options, rng = len(self.outcomes[0].levels) or 2, generator(0)
        points = probe_points(self.parameters, self.fixed)
        chosen = np.eye(options)[rng.integers(options, size=(_TRIALS, _PROBES))].mT
        reward = rng.integers(2, size=(_TRIALS, 1, _PROBES)) + 0 * chosen

        def strengths(people: slice) -> Array:
            shape = chosen[0, :, people].shape
            at = {name: own[:_PROBES, 0][people] + np.zeros(shape) for name, own in points.items()}
            state = self.run(
                None,
                (options, shape[1]),
                [at] * _TRIALS,
                [None] * _TRIALS,
                lambda trial, _: (chosen[trial, :, people], reward[trial, :, people], None, None),
            )[1]
            return self.predict(state, at)

        together = strengths(slice(None))
        apart = np.hstack([strengths(slice(one, one + 1)) for one in range(_PROBES)])
        if not np.allclose(together, apart, equal_nan=True):
            raise InputError(f"{self.name} mixes the numbers of different people. {_ADVICE}")
        if not np.isfinite(together).all(0).any():
            raise InputError(f"{self.name} predicts no finite strengths within its bounds.")
        # A second softmax would keep every choice near chance, and bend all the parameters.
        if (together >= 0).all() and np.allclose(together.sum(0), 1) and np.ptp(together) > 0:
            raise InputError(
                "predict returns probabilities, but cogsure applies the softmax itself. Return "
                "the strengths that go into it, such as beta * value, or np.log of the "
                "probabilities."
            )


def _spread(at: ByTrial, shape: tuple[int, ...]) -> ByTrial:
    """So that a function sees arrays of one shape alone."""
    return {k: own if own.shape == shape else np.broadcast_to(own, shape) for k, own in at.items()}


def _named(function: Any, names: Sequence[str], leading: int) -> list[str]:
    """The parameters that a function takes."""
    if not callable(function):
        return []
    takes = list(signature(function).parameters.values())[leading:]
    rest = any(one.kind is Parameter.VAR_KEYWORD for one in takes)
    return [name for name in names if rest or any(one.name == name for one in takes)]
