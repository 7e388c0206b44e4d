import os
import signal
import threading
import time

import joblib
import numpy as np
import pytest
from scipy.special import expit

import cogsure as cs
from cogsure.core import parallel

DESIGN = {"x": [-2, -1, 1, 2], "trials": [6] * 4}
AT = {"a": 0.3, "b": 0.8}


def users_model(on_call=lambda: None):
    return cs.BinomialModel(
        lambda design, a, b: on_call() or expit(a + b * design["x"]),
        bounds={"a": (-3, 3), "b": (-3, 3)},
    )


def swept(model, workers):
    over = {"b": [0, 0.5, 1]}
    return cs.sweep(model, DESIGN, AT, over, trials=[24, 48, 96], workers=workers).table


def tables(workers):
    model, at = users_model(), {"drift": 1, "boundary": 1.2, "ndt": 0.3}
    options = {"n_resamples": 500, "workers": workers}
    return [
        swept(model, workers),
        cs.sweep(cs.DDM(), [50, 100], at, workers=workers).table,
        cs.calibrate(cs.DDM(), 2000, at, n_replicates=300, **options).table,
        cs.power(model, DESIGN, AT, null={"a": 0, "b": 0}, resample=3, **options).table,
    ]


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


def test_threads_give_the_same_numbers(alone):
    assert all(a.equals(b) for a, b in zip(alone, tables(2), strict=True))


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


def test_jobs_follow_the_backend_but_shared_memory_stays_here():
    shared, heard = np.zeros(4), []
    token = parallel.on_progress.set(lambda *counts: heard.append(counts))
    with joblib.parallel_config(backend="loky"):
        parallel.run(lambda at: shared.put(at, os.getpid()), range(4), 2)
        elsewhere = parallel.distribute(lambda _: os.getpid(), range(2), 2)
    parallel.on_progress.reset(token)
    assert set(shared) == {os.getpid()}
    assert os.getpid() not in elsewhere
    assert heard == [(1, 4), (2, 4), (3, 4), (4, 4), (1, 2), (2, 2)]


def test_an_interrupt_stops_running_jobs_and_leaves_no_thread(request):
    # A shell's background jobs start with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    steps, threads = [], set()

    def step(at):
        steps.append(at)
        threads.add(threading.current_thread())
        if at == 10:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.005)

    jobs = [range(first, first + 1000) for first in range(0, 4000, 1000)]
    with pytest.raises(KeyboardInterrupt):
        parallel.distribute(lambda job: parallel.run(step, job, -1), jobs, 2)
    assert len(steps) < 500
    assert not any(thread.is_alive() for thread in threads)
