"""A learner in a task with two options, each of which pays with some chance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.models.base.trials import ByTrial, TrialModel


class Learner(TrialModel):
    """A model gives its `first_state`, `predict` and `update`. One pass over the trials then
    serves both its likelihood and its simulation, in which the task answers its choices."""

    outcomes = (Column("response", "binary", ("choice",)), Column("reward", "binary"))
    ordered = True
    task = ("chance_0", "chance_1")

    first_state: Any

    def predict(self, state: Any, parameters: ByTrial) -> Array:
        """The log odds of choosing option 1. `parameters` are one trial's."""
        raise NotImplementedError

    def update(self, state: Any, response: Array, reward: Array, parameters: ByTrial) -> Any:
        raise NotImplementedError

    def log_density(self, trials: ByTrial, parameters: ByTrial) -> Array:
        response, reward = trials["response"], trials["reward"]
        odds, _, _ = self._run(
            parameters, response.shape[-1], lambda t, _: (response[..., t], reward[..., t])
        )
        return log_expit((2 * response - 1) * np.stack(np.broadcast_arrays(*odds), -1))

    def simulate(
        self, rng: np.random.Generator, size: tuple[int, ...], task: ByTrial, parameters: ByTrial
    ) -> dict[str, Array]:
        choosing, paying = rng.random((2, size[-1], *size[:-1]))

        def act(t: int, odds: Array) -> tuple[Array, Array]:
            response = choosing[t] < expit(odds)
            chance = np.where(response, task["chance_1"][..., t], task["chance_0"][..., t])
            return response.astype(np.int8), (paying[t] < chance).astype(np.int8)

        _, responses, rewards = self._run(parameters, size[-1], act)
        return {"response": np.stack(responses, -1), "reward": np.stack(rewards, -1)}

    def likely_task(self, trials: ByTrial) -> dict[str, Any]:
        """Each option's chance on each trial is its rate of reward nearby, in about a sixth of the
        run, so that a reversal still shows."""
        half = len(trials["reward"]) // 12
        window, chances = np.ones(2 * half + 1), {}
        for option, name in enumerate(self.task):
            chosen = trials["response"] == option
            paid, tried = (
                np.convolve(x, window, "same") for x in (chosen * trials["reward"], chosen)
            )
            chances[name] = (paid + 0.5) / (tried + 1)
        return chances

    def _run(
        self, parameters: ByTrial, trials: int, act: Callable[[int, Array], tuple[Array, Array]]
    ) -> list[tuple[Array, ...]]:
        """Each trial's log odds, response and reward."""
        state, found = self.first_state, []
        for t in range(trials):
            now = {name: own[..., t % own.shape[-1]] for name, own in parameters.items()}
            odds = self.predict(state, now)
            response, reward = act(t, odds)
            state = self.update(state, response, reward, now)
            found.append((odds, response, reward))
        return list(zip(*found, strict=True))
