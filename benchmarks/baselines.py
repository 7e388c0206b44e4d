"""What cogsure is timed against."""

import subprocess
from time import perf_counter

import numpy as np


def plain_numpy(rng, n, accuracy, mean_rt, var_rt, draws=1000):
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


def run_peer(program, replicates):
    """Run one of the authors' C programs: 100 trials, 1,000 draws, intervals included."""
    command = [program, "--simulation", str(replicates), "100", "1000", "--seed", "1"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def best_times(jobs, rounds=5):
    """The least time of each job. Rounds interleave, so a busy moment slows all jobs alike."""
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(rounds):
        for name, job in jobs.items():
            start = perf_counter()
            job()
            best[name] = min(best[name], perf_counter() - start)
    return best
