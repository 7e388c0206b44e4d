import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cogsure as cs

OFFERS = {"small": [20, 40, 60, 80], "large": [100] * 4, "delay": [200, 90, 30, 10]}
ENDLESS = """
import itertools, sys, cogsure as cs
live = cs.Live(cs.DDM(), log=sys.argv[1], stop=cs.Cap(40))
for i in itertools.count():
    live.add(rt=0.4 + i % 17 / 30, correct=i % 5 > 0)
    print(live.trials, flush=True)
"""


def run(live, trials):
    for i in trials:
        live.add(rt=0.4 + i % 17 / 30, correct=i % 5 > 0)
    return live


def test_a_running_process_holds_its_log_and_a_killed_one_resumes_with_every_trial(tmp_path):
    log = tmp_path / "log.csv"
    with subprocess.Popen([sys.executable, "-c", ENDLESS, log], stdout=subprocess.PIPE) as child:
        seen = [child.stdout.readline() for _ in range(100)]
        with pytest.raises(cs.InputError, match="in use by another Live"):
            cs.Live(cs.DDM(), log=log, stop=cs.Cap(40))
        child.kill()
        confirmed = int([*seen, *child.stdout][-1])
    resumed = cs.Live(cs.DDM(), log=log, stop=cs.Cap(40))
    assert resumed.trials - confirmed in (0, 1)
    unbroken = run(cs.Live(cs.DDM(), stop=cs.Cap(40)), range(resumed.trials))
    assert resumed.distribution().interval() == unbroken.distribution().interval()
    assert resumed.stopped() == unbroken.stopped()
    assert resumed.stopped().trials == 40


def test_a_log_cut_anywhere_goes_on_as_if_unbroken(tmp_path):
    log = tmp_path / "log.csv"
    run(cs.Live(cs.DDM(), log=log), range(6))
    whole = log.read_bytes()
    for size in range(0, len(whole), 11):
        log.write_bytes(whole[:size])
        live = cs.Live(cs.DDM(), log=log)
        assert live.trials == max(whole[:size].count(b"\n") - 1, 0)
        run(live, range(live.trials, 6)).close()
        assert log.read_bytes() == whole


def test_an_adaptive_run_resumes_exactly(tmp_path):
    def start():
        options = {"conditions": [1, 'a,"b"\n'], "log": tmp_path / "log.csv", "rng": 3}
        return cs.Live(cs.Discounting(), candidates=OFFERS, **options)

    def state(live):
        label = live.next_condition()
        found = live.distribution(label).interval()
        return label, live.next_stimulus(condition=label), found, live.exclusions(label)

    live = start()
    for response in [*np.random.default_rng(0).integers(2, size=30), None, None, "what", "what"]:
        label = live.next_condition()
        live.add(condition=label, stimulus=live.next_stimulus(condition=label), response=response)
    live.close()
    assert state(start()) == state(live)
    with pytest.raises(cs.InputError, match="its candidates and"):
        cs.Live(cs.Discounting(), candidates=OFFERS | {"large": [99] * 4}, log=tmp_path / "log.csv")


def test_other_files_are_refused_and_left_alone(tmp_path):
    log = tmp_path / "log.csv"
    run(cs.Live(cs.DDM(), log=log), range(3))
    whole = log.read_bytes()
    for content, model, message in [
        (whole, cs.DDM(noise=0.1), "differs in its model,"),
        (b"rt,correct\n0.5,1", cs.DDM(), "not a trial log"),
        (whole.replace(b"\n2,", b"\n1,") + b"4,", cs.DDM(), "Line 3"),
    ]:
        log.write_bytes(content)
        with pytest.raises(cs.InputError, match=message):
            cs.Live(model, log=log)
        assert log.read_bytes() == content


def test_a_stored_log_of_version_1_resumes(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "stored" / "live-1.csv", tmp_path)
    live = cs.Live(cs.DDM(), log=path, max_rt=3)
    assert (live.trials, live.exclusions()) == (30, {"missing response": 1})
    live.close()
    with pytest.raises(cs.InputError, match="differs in its deadline"):
        cs.Live(cs.DDM(), log=path, max_rt=3, deadline=2)


def test_a_log_has_one_live_at_a_time(tmp_path):
    log = tmp_path / "log.csv"
    with cs.Live(cs.DDM(), log=log) as first:
        (tmp_path / "link.csv").hardlink_to(log)
        for name in (log, tmp_path / "link.csv", log):
            with pytest.raises(cs.InputError, match="in use by another Live"):
                cs.Live(cs.DDM(), log=name)
            run(first, range(20))
        assert cs.fit(cs.DDM(), log).table.n[0] == 60
    with pytest.raises(cs.InputError, match="was closed"):
        run(first, range(1))
    with pytest.raises(cs.InputError, match="differs in its model") as kept:
        cs.Live(cs.DDM(noise=0.1), log=log)
    # Neither a refusal whose traceback is kept nor a run that was dropped holds the log.
    assert kept.traceback
    assert run(cs.Live(cs.DDM(), log=log), range(1)).trials == first.trials + 1 == 61
    assert cs.Live(cs.DDM(), log=log).trials == 61
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.csv", "log.csv"]


def test_a_write_protected_log_is_refused(tmp_path):
    (log := tmp_path / "log.csv").touch(0o444)
    with pytest.raises(cs.InputError, match="write-protected"):
        cs.Live(cs.DDM(), log=log)
