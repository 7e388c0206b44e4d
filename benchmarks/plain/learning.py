"""Learners, a trial at a time, as a modeller would write them."""

from math import exp, log1p

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from benchmarks.plain.diffusion import stepped

#: Where a search starts: the learning rate and the sensitivity.
START = (0.5, 2.0)


def schedule(kind, trials, rng, options=2, best=0.8):
    """(trials, options) chances of a reward."""
    first = np.linspace(best, 1 - best, options)
    if kind == "stable":
        return np.tile(first, (trials, 1))
    if kind == "reversing":
        return np.array([np.roll(first, trial // 25) for trial in range(trials)])
    chances = [rng.uniform(0.25, 0.75, options)]
    for _ in range(trials - 1):
        chances.append((chances[-1] + rng.normal(0, 0.05, options)).clip(0.1, 0.9))
    return np.array(chances)


def simulate(rng, chances, at, people, blocks=1, missed=0.0, noise=None, deadline=np.inf):
    """Each entry of `at` is one number, one a person, or (people, trials)."""
    length, options = blocks * len(chances), chances.shape[1]
    at = {
        name: np.broadcast_to(np.reshape(value, (len(np.atleast_1d(value)), -1)), (people, length))
        for name, value in at.items()
    }
    everyone, rows = np.arange(people), []
    for trial in range(length):
        now = {name: values[:, trial] for name, values in at.items()}
        block, place = divmod(trial, len(chances))
        if place == 0:
            values, last = np.zeros((2, people, options))
        odds = (
            now["sensitivity"][:, None] * values
            + now.get("stickiness", 0 * everyone)[:, None] * last
        )
        row, answered = {}, rng.random(people) >= missed
        if "boundary" in now:
            time, choice = stepped(rng, odds[:, 1] - odds[:, 0], now["boundary"])
            rt = time + now["ndt"] + now.get("ndt_range", 0) * rng.uniform(-0.5, 0.5, people)
            guessed = rng.random(people) < now.get("contaminants", 0)
            rt = np.where(guessed, rng.uniform(0, 3, people), rt)
            answered &= rt < deadline
            row["rt"] = np.where(answered, rt, np.nan)
        else:
            choice = (odds + rng.gumbel(size=odds.shape)).argmax(1)
            guessed = rng.random(people) < now.get("lapse", 0)
        choice = np.where(guessed, rng.integers(options, size=people), choice)
        chance = chances[place, choice]
        reward = rng.normal(100 * chance, noise) if noise else 1.0 * (rng.random(people) < chance)
        error = reward - values[everyone, choice]
        rate = now.get("learning_rate")
        rate = np.where(error > 0, now["gain_rate"], now["loss_rate"]) if rate is None else rate
        values[everyone, choice] += answered * rate * error
        last[answered] = np.eye(options)[choice[answered]]
        row |= {"response": np.where(answered, choice + 1, np.nan)}
        row |= {"reward": np.where(answered, reward, np.nan)}
        rows.append(pd.DataFrame({"person": everyone, "block": block, "trial": trial, **row}))
    return pd.concat(rows, ignore_index=True)


def study(count):
    """The trials of so many people who differ, and each one's lists of choices and rewards."""
    rng = np.random.default_rng(count)
    at = {"learning_rate": expit(rng.normal(logit(0.35), 0.8, count))}
    at["sensitivity"] = rng.lognormal(1.2, 0.5, count)
    trials = simulate(rng, schedule("reversing", 200, rng), at, count).drop(columns="block")
    people = [own for _, own in trials.groupby("person")]
    return trials, [
        ((own.response - 1).astype(int).tolist(), own.reward.tolist()) for own in people
    ]


def numpy_loss(x, choices, rewards):
    values, total = np.zeros(2), 0.0
    for choice, reward in zip(choices, rewards, strict=True):
        odds = x[1] * values
        total += np.logaddexp(*odds) - odds[choice]
        values[choice] += x[0] * (reward - values[choice])
    return total


def float_loglik(choices, rewards, sensitivity, learning_rate=0, stickiness=0, **rates):
    """On Python's own floats, which is several times as quick for one person."""
    gain, loss = rates.get("gain_rate", learning_rate), rates.get("loss_rate", learning_rate)
    values, last, total = [0.0, 0.0], -1, 0.0
    for choice, reward in zip(choices, rewards, strict=True):
        odds = sensitivity * (values[choice] - values[1 - choice])
        if last >= 0:
            odds += stickiness if choice == last else -stickiness
        total -= log1p(exp(-odds))
        error, last = reward - values[choice], choice
        values[choice] += (gain if error > 0 else loss) * error
    return total


def float_loss(x, choices, rewards):
    rate, sensitivity = x.tolist()
    return -float_loglik(choices, rewards, sensitivity, rate)


def scipy_loop(loss, people):
    """Each person's least negative log-likelihood, from their lists of choices and rewards."""
    bounds = [(0, 1), (1e-5, 100)]
    return np.array([minimize(loss, START, own, bounds=bounds).fun for own in people])
