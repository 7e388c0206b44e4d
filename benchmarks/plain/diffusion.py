"""Two-choice trials from random walks, and the EZ paper's algorithm in plain NumPy."""

import numpy as np
import pandas as pd


def walk(rng, drift, boundary, start, step):
    """Decision times, and whether the upper bound was reached. A Brownian bridge finds the
    crossings that fall between steps."""
    position, time, upper = start * boundary, np.zeros(len(drift)), np.zeros(len(drift), bool)
    active, steps = np.arange(len(drift)), 0
    while len(active):
        moved = position + drift * step + step**0.5 * rng.standard_normal(len(active))
        chance = rng.standard_exponential(len(active)) * step / 2
        high = (boundary - position) * (boundary - moved) < chance
        done = high | (position * moved < chance)
        time[active[done]] = (steps + rng.random(done.sum())) * step
        upper[active[high]] = True
        active, position, drift, boundary = (x[~done] for x in (active, moved, drift, boundary))
        steps += 1
    return time, upper


def stepped(rng, drift, boundary, step=0.001):
    """The same from the middle, on a clock that ticks in whole steps. The bounds are moved in by
    what a step overshoots (Siegmund's correction)."""
    edge = boundary / 2 - 0.5826 * step**0.5
    x, time, going = np.zeros(len(drift)), np.zeros(len(drift)), np.arange(len(drift))
    while len(going):
        x[going] += drift[going] * step + step**0.5 * rng.standard_normal(len(going))
        time[going] += step
        going = going[abs(x[going]) < edge[going]]
    return time, (x > 0).astype(int)


def trials(rng, size, drift, boundary, ndt, start=0.5, drift_sd=0, start_range=0, ndt_range=0):
    """Trials of the seven-parameter model."""
    drift = drift + drift_sd * rng.standard_normal(size)
    start = start + start_range * (rng.random(size) - 0.5)
    ndt = ndt + ndt_range * (rng.random(size) - 0.5)
    time, upper = walk(rng, drift, np.broadcast_to(boundary, size), start, 0.001)
    return pd.DataFrame({"rt": ndt + time, "correct": 1.0 * upper})


def study(
    rng,
    people=20,
    n=200,
    drift=1.2,
    boundary=1.5,
    start=0.5,
    bias=0.5,
    drift_sd=0.0,
    start_range=0.0,
    ndt_range=0.0,
    guesses=0.0,
    guess_rt=(0.1, 0.3),
):
    """Trials of people who differ, and each person's truth. `start` favours the correct response,
    and `bias` the response "a", which is correct on half of the trials."""
    truth = pd.DataFrame(
        {
            "drift": drift * rng.lognormal(0, 0.2, people),
            "boundary": boundary * rng.lognormal(0, 0.12, people),
            "ndt": rng.uniform(0.28, 0.38, people),
        }
    )
    who, size = np.arange(people).repeat(n), people * n
    v, a, t = truth.to_numpy()[who].T
    first = np.arange(size) % 2 == 0
    origin = start + np.where(first, 1, -1) * (bias - 0.5) + start_range * (rng.random(size) - 0.5)
    time, correct = walk(rng, v + drift_sd * rng.standard_normal(size), a, origin, 0.004)
    rt, guess = t + ndt_range * (rng.random(size) - 0.5) + time, rng.random(size) < guesses
    rt[guess], correct[guess] = rng.uniform(*guess_rt, guess.sum()), rng.random(guess.sum()) < 0.5
    response = np.where(correct == first, "a", "b")
    columns = {"subject": who, "rt": rt, "correct": correct.astype(int), "response": response}
    return pd.DataFrame(columns), truth


def ez_bootstrap(rng, n, accuracy, mean_rt, var_rt, draws=1000):
    """The paper's Algorithm 1 for one cell, as anyone would vectorise it."""
    p = np.clip(rng.binomial(n, accuracy, draws) / n, 0.5 / n, 1 - 0.5 / n)
    m = rng.normal(mean_rt, np.sqrt(var_rt / n), draws)
    v = rng.gamma((n - 1) / 2, 2 * var_rt / (n - 1), draws)
    p[p == 0.5] += 0.5 / n
    odds = np.log(p / (1 - p))
    drift = np.sign(p - 0.5) * (odds * (p * p * odds - p * odds + p - 0.5) / v) ** 0.25
    boundary = odds / drift
    ndt = m - boundary / (2 * drift) * (2 * p - 1)
    return np.quantile([drift, boundary, ndt], [0.025, 0.975], axis=1)
