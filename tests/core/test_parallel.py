import os
import signal
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cogsure as cs
from cogsure.core import parallel

DESIGN = {"x": [-2, -1, 1, 2], "trials": [6] * 4}
AT = {"a": 0.3, "b": 0.8}
DIFFUSION = {"drift": 1, "boundary": 1.2, "ndt": 0.3}


def users_model(on_call=lambda: None):
    return cs.BinomialModel(
        lambda design, a, b: on_call() or expit(a + b * design["x"]),
        bounds={"a": (-3, 3), "b": (-3, 3)},
    )


def swept(model, workers):
    over = {"b": [0, 0.5, 1]}
    return cs.sweep(model, DESIGN, AT, over, trials=[24, 48, 96], workers=workers).table


def planned(workers):
    model, options = users_model(), {"n_resamples": 500, "workers": workers}
    return [
        swept(model, workers),
        cs.sweep(cs.DDM(), [50, 100], DIFFUSION, workers=workers).table,
        cs.calibrate(cs.DDM(), 2000, DIFFUSION, n_replicates=300, **options).table,
        cs.power(model, DESIGN, AT, null={"a": 0, "b": 0}, resample=3, **options).table,
    ]


def fitted(workers, model=None):
    model = model or users_model()
    trials = cs.simulate(users_model(), DESIGN, AT | {"person": range(600)}, rng=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cs.CogsureWarning)
        return cs.fit(model, trials, by="person", workers=workers).table


def recovered(workers, model=None):
    model, ranges = model or users_model(), {"a": (-1, 1), "b": (0.2, 1)}
    models, at = {"both": model, "no bias": model.fix(a=0)}, {"b": ranges["b"]}
    found = cs.recover(
        models, DESIGN, at={"both": ranges, "no bias": at}, n_people=1200, rng=0, workers=workers
    )
    return found.confusion


def tables(workers):
    return [*planned(workers), fitted(workers), recovered(workers)]


@pytest.fixture(scope="module")
def alone():
    return tables(1)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None}
    # Without a dashboard, the scheduler still serves health checks; keep those local too.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local) as client,
    ):
        yield client


def test_processes_give_the_same_numbers(alone, elsewhere):
    with elsewhere():
        assert all(a.equals(b) for a, b in zip(alone, tables(3), strict=True))


@pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
@pytest.mark.parametrize(
    ("model", "design", "at"),
    [
        (cs.DDM(), 40, DIFFUSION),
        (cs.Diffusion(free=list(DIFFUSION)), 150, DIFFUSION),
        (cs.DeltaRule(), cs.bandit(30, [0.8, 0.2]), {"learning_rate": 0.4, "sensitivity": 4}),
    ],
    ids=["EZ", "timed", "learner"],
)
def test_each_kind_of_model_gives_the_same_numbers(model, design, at, elsewhere):
    trials = cs.simulate(model, design, at | {"person": range(270)}, rng=0)

    def results(workers):
        options = {"rng": np.random.default_rng(1), "workers": workers}
        refits = cs.sampling_distribution(
            model, design, at, method="refit", n_resamples=300, **options
        )
        return cs.fit(model, trials, by="person", **options).table, refits.table

    expected = results(1)
    with elsewhere():
        assert all(a.equals(b) for a, b in zip(expected, results(3), strict=True))


@pytest.mark.parametrize("verb", [fitted, recovered])
def test_fits_and_recoveries_go_to_dask(verb, cluster, tmp_path):
    model = users_model(lambda: (tmp_path / str(os.getpid())).touch())
    with joblib.parallel_config(backend="dask"):
        verb(-1, model)
    assert {path.name for path in tmp_path.iterdir()} > {str(os.getpid())}


def test_dask_gives_the_same_numbers(alone, cluster):
    with joblib.parallel_config(backend="dask"):
        assert os.getpid() not in parallel.distribute(lambda _: os.getpid(), range(4), -1)
        assert all(a.equals(b) for a, b in zip(alone, tables(-1), strict=True))


def test_a_dask_worker_that_dies_loses_nothing(alone, cluster, tmp_path):
    parent, mark = os.getpid(), tmp_path / "died"

    def die_once():
        if os.getpid() != parent:
            try:
                mark.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    with joblib.parallel_config(backend="dask"):
        assert swept(users_model(die_once), -1).equals(alone[0])
    assert mark.exists()


def test_only_whole_jobs_follow_the_backend_and_progress_counts_pieces():
    heard = []
    token = parallel.on_progress.set(lambda *counts: heard.append(counts))
    with joblib.parallel_config(backend="loky"):
        here = parallel.run(lambda _: os.getpid(), range(3), 2)
        there = parallel.distribute(lambda _: os.getpid(), range(2), 2)
    parallel.on_progress.reset(token)
    assert set(here) == {os.getpid()}
    assert os.getpid() not in there
    assert heard == [(1, 3), (2, 3), (3, 3), (1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("parts", "cores", "in_turn"),
    [([52, 8], 2, True), ([8] * 10, 2, False), ([8] * 2, 16, True), ([8] * 10, 16, False)],
)
def test_a_few_large_pieces_are_each_shared(parts, cores, in_turn):
    assert parallel._quicker_in_turn(parts, cores) == in_turn


@pytest.mark.parametrize("model", [cs.DDM(), cs.Diffusion(free=["drift", "boundary", "ndt"])])
def test_predictions_are_the_same_elsewhere(model, elsewhere):
    at = {"who": [1, 2], "drift": 1.3, "boundary": 1.4, "ndt": 0.3}
    trials = cs.simulate(model, 60, at, rng=0)
    alone, shared = (cs.fit(model, trials, by="who", workers=count) for count in (1, 2))
    with elsewhere():
        found = shared.predict()
    pd.testing.assert_frame_equal(found, alone.predict(), check_exact=True)
