"""The manual's PsychoPy recipes, as they stand on its page."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

PAGE = (Path(__file__).parents[2] / "docs" / "guides" / "live.md").read_text(encoding="utf-8")
OFFERS = pd.DataFrame(
    [(small, 100, delay) for small in range(5, 100, 5) for delay in (1, 7, 30, 90, 365)],
    columns=["small", "large", "delay"],
)


def recipe(heading):
    """The blocks under a heading, by the name on their first line."""
    section = PAGE.split(f"### {heading}\n")[1].split("\n##")[0]
    return dict(re.findall(r"```py\n# (.*)\n((?s:.*?))```", section))


@pytest.fixture(params=["TrialHandler", "TrialHandler2"])
def builder(request, tmp_path):
    """Runs a recipe in Builder's script, and gives the trials of PsychoPy's file and the log."""
    if not find_spec("psychopy"):
        pytest.skip("PsychoPy is not installed: python scripts/check.py --python 3.10 --psychopy")

    def run(task, heading):
        done = subprocess.run(
            [sys.executable, Path(__file__).with_name("builder.py"), task, request.param],
            input=json.dumps(recipe(heading)),
            cwd=tmp_path,
            # PsychoPy writes its preferences there.
            env=os.environ | dict.fromkeys(["HOME", "APPDATA"], str(tmp_path)),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        [saved] = tmp_path.glob("data/*.csv")
        return saved, pd.read_csv(saved), pd.read_csv(tmp_path / "live_p01.csv")

    return run


def test_a_builder_loop_ends_when_the_rule_is_met(builder):
    _, saved, log = builder("stopping", "Stop a Builder loop")
    assert saved["trials.thisN"].tolist() == list(range(len(log)))
    np.testing.assert_allclose(log.rt, saved["key_resp.rt"])
    assert log.correct.tolist() == saved["key_resp.corr"].tolist()
    assert log.rt.isna().sum() == len(log) // 25 > 0
    again = cs.Live(cs.DDM(), deadline=2, stop=cs.Width("drift", 0.7))
    for trial in log.itertuples():
        again.add(rt=trial.rt, correct=trial.correct)
    assert again.stopped().trials == len(log) < 300


def test_builder_shows_the_stimuli_that_were_chosen(builder, tmp_path):
    OFFERS.to_csv(tmp_path / "offers.csv", index=False)
    path, saved, log = builder("adaptive", "Choose the stimuli in Builder")
    assert saved["trials.thisN"].tolist() == list(range(40))
    np.testing.assert_array_equal(saved[OFFERS.columns], OFFERS.iloc[log.stimulus])
    np.testing.assert_array_equal(log.response, saved["key_resp.keys"].map({"left": 0, "right": 1}))
    assert log.response.isna().sum() == 1
    again = cs.Live(cs.Discounting(), candidates=OFFERS)
    for trial in log.itertuples():
        assert again.next_stimulus() == trial.stimulus
        again.add(stimulus=trial.stimulus, response=trial.response)
    lower, upper = again.distribution().interval()["k"]
    assert lower < 0.02 < upper < 3 * lower
    fitted = cs.fit(cs.Discounting(), path).table.set_index("parameter").estimate
    assert lower < fitted["k"] < upper


def test_the_coder_recipe_runs_to_its_stop(monkeypatch, tmp_path):
    psychopy, rng = MagicMock(), np.random.default_rng(0)
    psychopy.core.Clock().getTime.return_value = 5
    dots = psychopy.visual.DotStim()

    def keys(**_):
        key = "left" if (dots.dir == 180) == (rng.random() < 0.8) else "right"
        return [(key, 0.3 + rng.gamma(2, 0.2))] if rng.random() < 0.95 else []

    psychopy.event.getKeys = keys
    monkeypatch.setitem(sys.modules, "psychopy", psychopy)
    monkeypatch.chdir(tmp_path)
    exec(recipe("Write the experiment in Coder")["Coder"], names := {})
    for condition in ("easy", "hard"):
        stop = names["live"].stopped(condition)
        assert stop.reason == "width"
        assert 0.5 < stop.estimate["drift"] < 1.6
