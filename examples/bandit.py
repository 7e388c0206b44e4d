"""A model that is not a diffusion: a delta-rule learner on a two-armed bandit with reversals."""

from math import exp

import numpy as np

import cogsure as cs


def simulate(rng, n, learning_rate, sensitivity, stickiness):
    """The better arm pays on 75% of trials and the other on 25%. They swap every 25 trials."""
    values, last, choices, rewards = [0.5, 0.5], 0, [], []
    for trial, (to_choose, to_pay) in enumerate(rng.random((n, 2)).tolist()):
        preference = sensitivity * (values[1] - values[0]) + stickiness * last
        choice = int(to_choose < 1 / (1 + exp(-preference)))
        reward = int(to_pay < (0.75 if choice == trial // 25 % 2 else 0.25))
        values[choice] += learning_rate * (reward - values[choice])
        last = 2 * choice - 1
        choices.append(choice)
        rewards.append(reward)
    return {"trial": np.arange(n), "choice": np.array(choices), "reward": np.array(rewards)}


def summarize(data):
    """Regression weights of each choice on the last one and on fading traces of the outcomes."""
    order = np.argsort(data["trial"])
    choice, reward = (2.0 * np.asarray(data[name])[order] - 1 for name in ("choice", "reward"))
    traces = [
        np.convolve(choice * reward, fade ** np.arange(25))[: len(choice)]
        for fade in (0, 0.5, 0.85)
    ]
    past = np.column_stack([choice, *traces])[:-1]
    return np.linalg.lstsq(past, choice[1:])[0]


model = cs.SimulatorModel(
    simulate,
    summarize,
    bounds={"learning_rate": (0.05, 0.95), "sensitivity": (0.5, 8), "stickiness": (-1, 1.5)},
    name="bandit learner",
)
