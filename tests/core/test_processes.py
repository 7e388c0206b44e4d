import importlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import warnings
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogsure as cs
from cogsure.core import parallel
from cogsure.core.parallel import job, parcels

HERE = os.getpid()
# The caller's own piece lasts until a worker has done one.
SCRIPT = """
import os, pathlib, time
from cogsure.core import parallel

with open("runs", "a") as runs:
    runs.write("x")
here, mark = os.getpid(), pathlib.Path("worker")

def meet():
    if os.getpid() != here:
        mark.with_suffix(".new").write_text(str(os.getpid()))
        mark.with_suffix(".new").replace(mark)
    while not mark.exists():
        time.sleep(0.01)
"""


def script(folder, text, **options):
    (folder / "study.py").write_text(SCRIPT + textwrap.dedent(text))
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "study.py"], cwd=folder, text=True, **pipes, **options)


def eventually(condition):
    for _ in range(6000):
        if condition():
            return True
        time.sleep(0.01)
    return False


def ended(pid):
    """A zombie has ended too, and is left where nothing reaps orphans."""
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_a_script_needs_no_main_guard_and_keeps_its_own_classes(tmp_path):
    running = script(
        tmp_path,
        """
        class Scaled:
            def __init__(self, value):
                meet()
                print("chatter", flush=True)
                self.value = value
            def scaled(self):
                return factor * self.value

        factor = 2
        made = parallel.run(lambda x: Scaled(x * factor), [1, 2], 2)
        factor = 10
        print([own.scaled() for own in made], type(made[1]) is Scaled)
        """,
    )
    assert running.communicate(timeout=120) == ("chatter\n[20, 40] True\n", "")
    assert (tmp_path / "runs").read_text() == "x"


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")
@pytest.mark.parametrize("how", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_no_worker_outlives_an_interrupted_or_killed_caller(how, tmp_path):
    pause = 1000 if how == signal.SIGINT else 0.2
    running = script(
        tmp_path,
        f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            parallel.run(lambda _: meet() or time.sleep({pause}), range(1000), 2)
        except KeyboardInterrupt:
            print(parallel.run(abs, [-1, -2], 2), flush=True)
            time.sleep(1000)
        """,
    )
    with running:
        try:
            assert eventually((tmp_path / "worker").exists)
            running.send_signal(how)
            assert running.stdout.readline() == "[1, 2]\n" * (how == signal.SIGINT)
            assert eventually(lambda: ended((tmp_path / "worker").read_text()))
        finally:
            running.kill()
        assert running.stderr.read() == ""


def test_a_short_call_starts_nothing(tmp_path):
    running = script(
        tmp_path,
        """
        import sys
        parallel.run(abs, range(100), -1)
        print({"cloudpickle", "joblib", "cogsure.core.parallel.processes"} & set(sys.modules))
        """,
    )
    assert running.communicate(timeout=120) == ("set()\n", "")


def test_a_users_own_pool_starts_no_more_processes(tmp_path):
    (tmp_path / "pool.py").write_text(
        "import multiprocessing\n"
        "from cogsure.core.parallel.processes import available\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        print(pool.map(available, [-1, 3]))\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "pool.py"], text=True) == "[0, 2]\n"


def test_workers_see_a_users_module_as_it_is_now(elsewhere, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = "RATE = 2\ndef f(x):\n    return RATE {} x\n"
    (path := tmp_path / "my_model.py").write_text(source.format("*"))
    module = importlib.import_module("my_model")
    try:
        with elsewhere():
            assert parallel.run(module.f, [3, 4], 2) == [6, 8]
            path.write_text(source.format("**"))
            assert parallel.run(importlib.reload(module).f, [3, 4], 2) == [8, 16]
            module.RATE = 3
            assert parallel.run(lambda x: module.f(x), [3, 4], 2) == [27, 81]
    finally:
        del sys.modules["my_model"]


def test_an_error_is_raised_here_with_its_own_traceback(elsewhere):
    def refuse(piece):
        if piece == 3:
            raise cs.InputError(f"in {os.getpid()}")

    with elsewhere(failing=True), pytest.raises(cs.InputError, match=f"in {HERE}$") as caught:
        parallel.run(refuse, range(6), 2)
    assert caught.traceback[-1].name == "refuse"


def test_a_worker_that_dies_loses_nothing(elsewhere):
    def fatal(piece):
        return os._exit(1) if piece == 3 and os.getpid() != HERE else piece

    with elsewhere(failing=True):
        assert parallel.run(fatal, range(20), 3) == list(range(20))


def test_work_that_cannot_be_sent_is_done_here_and_a_long_one_says_so(elsewhere, monkeypatch):
    lock = threading.Lock()
    monkeypatch.setattr(job, "_LONG", 0.5)
    with elsewhere(failing=True), pytest.warns(cs.CogsureWarning, match="on one core") as caught:
        assert parallel.run(lambda x: lock and x, [1, 2, 3], 2) == [1, 2, 3]
    assert len(caught) == 1


def test_workers_never_repeat_the_draws_of_a_users_own_generator(elsewhere):
    own = np.random.default_rng(0)
    with elsewhere(failing=True):
        draws = parallel.run(lambda _: own.random(), range(8), 3)
    assert sorted(draws) == sorted(np.random.default_rng(0).random(8))


def test_warnings_and_numpys_settings_cross_over(elsewhere):
    with elsewhere(), pytest.warns(RuntimeWarning, match="divide by zero"):
        parallel.run(lambda x: np.float64(1) / x, [0, 0], 2)
    with elsewhere(), warnings.catch_warnings(), np.errstate(divide="ignore"):
        warnings.simplefilter("error")
        assert parallel.run(lambda x: np.float64(1) / x, [0, 0], 2) == [np.inf] * 2


def test_progress_ends_at_the_total(elsewhere):
    heard = []
    token = parallel.on_progress.set(lambda done, total: heard.append((done, total)))
    with elsewhere():
        pids = parallel.run(lambda _: os.getpid(), range(50), 3)
    parallel.on_progress.reset(token)
    assert HERE not in pids
    assert heard == sorted(set(heard))
    assert heard[-1] == (50, 50)


def test_a_users_threads_can_call_at_once(elsewhere):
    found = {}

    def call(by):
        found[by] = parallel.run(lambda x: x * by, range(30), 2)

    threads = [threading.Thread(target=call, args=[by]) for by in range(3)]
    with elsewhere():
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert found == {by: [x * by for x in range(30)] for by in range(3)}


STEPS = st.sampled_from([-2, -1, 1, 2, 3])


@given(st.tuples(STEPS, STEPS, STEPS), st.permutations([0, 1, 2]), st.booleans())
def test_a_view_arrives_laid_out_as_it_was(steps, axes, broadcast):
    whole = np.arange(210.0).reshape(5, 6, 7)
    view = whole[tuple(slice(1, None, step) for step in steps)].transpose(axes)
    view = np.broadcast_to(view, (1000, *view.shape)) if broadcast else view
    parcels.to_worker(BytesIO(), sent := BytesIO()).send(view)
    copy = parcels.to_caller(BytesIO(sent.getvalue()), BytesIO()).receive()
    np.testing.assert_array_equal(copy, view)
    assert np.squeeze(copy).strides == np.squeeze(view).strides
    assert len(sent.getvalue()) < 2 * whole.nbytes
