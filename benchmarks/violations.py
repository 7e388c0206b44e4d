"""Two-choice trials that break the EZ assumptions, from a random walk that shares no code with
cogsure's own simulator or checks."""

import numpy as np
import pandas as pd

STEP = 0.004


def walk(rng, drift, boundary, start):
    """Decision times, and whether the upper bound was reached. A Brownian bridge finds the
    crossings that fall between steps."""
    position, time, upper = start * boundary, np.zeros(len(drift)), np.zeros(len(drift), bool)
    active, steps = np.arange(len(drift)), 0
    while len(active):
        moved = position + drift * STEP + STEP**0.5 * rng.standard_normal(len(active))
        chance = rng.standard_exponential(len(active)) * STEP / 2
        high = (boundary - position) * (boundary - moved) < chance
        done = high | (position * moved < chance)
        time[active[done]] = (steps + rng.random(done.sum())) * STEP
        upper[active[high]] = True
        active, position, drift, boundary = (x[~done] for x in (active, moved, drift, boundary))
        steps += 1
    return time, upper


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
    """Trials and each person's truth. `start` favours the correct response, and `bias` the
    response "a", which is correct on half of the trials."""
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
    time, correct = walk(rng, v + drift_sd * rng.standard_normal(size), a, origin)
    rt, guess = t + ndt_range * (rng.random(size) - 0.5) + time, rng.random(size) < guesses
    rt[guess], correct[guess] = rng.uniform(*guess_rt, guess.sum()), rng.random(guess.sum()) < 0.5
    response = np.where(correct == first, "a", "b")
    trials = {"subject": who, "rt": rt, "correct": correct.astype(int), "response": response}
    return pd.DataFrame(trials), truth
