"""A small simulated study, and fits of it to compare."""

import warnings

import numpy as np
import pandas as pd

import cogsure as cs


def study(people=4, n=60, seed=0, spread=0.5):
    """Two conditions a person, with RTs in seconds to the millisecond."""
    drift = np.random.default_rng(seed).normal(1.5, spread, people).repeat(2)
    ndt = np.random.default_rng(seed + 1).normal(0.35, spread / 10, people).repeat(2)
    labels = {
        "subject": np.repeat([f"s{i}" for i in range(people)], 2),
        "cond": ["a", "b"] * people,
    }
    trials = cs.simulate(
        cs.DDM(), n, labels | {"drift": drift, "boundary": 1.3, "ndt": ndt}, rng=seed
    )
    return trials.assign(rt=trials.rt.round(3), correct=trials.correct.astype(int))


def fit(data, model=None, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cs.CogsureWarning)
        return cs.fit(model or cs.DDM(), data, rng=0, workers=1, n_resamples=20, **options)


def assert_same(found, expected):
    columns = ["parameter", "estimate", "n"]
    pd.testing.assert_frame_equal(found.table[columns], expected.table[columns])


def by_person(trials, folder, drop=()):
    folder.mkdir(exist_ok=True)
    for name, own in trials.groupby("subject"):
        own.drop(columns=list(drop)).to_csv(folder / f"{name}.csv", index=False)
    return folder
