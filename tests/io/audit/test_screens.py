"""Rows that are not the trials to fit: other screens, and practice."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.io.sources.rows import pieces
from tests.io.study import assert_same, fit

AT = {"subject": ["a", "b"], "drift": 1.5, "boundary": 1.4, "ndt": 0.3}
TRIALS = cs.simulate(cs.DDM(), 200, AT, deadline=1.1, rng=0)
OPTIONS = {"by": "subject", "deadline": 1.1}
CLEAN, MISSED = fit(TRIALS, **OPTIONS), TRIALS.rt.isna().sum()


def psychopy(scored):
    trials = TRIALS.fillna({"correct": 0}) if scored else TRIALS
    trials = trials.rename(columns={"rt": "key.rt", "correct": "key.corr"})
    trials = trials.assign(**{"blocks.thisN": 0, "trials.thisN": range(400)})
    others = pd.DataFrame({"subject": ["a", "b"] * 15, "blocks.thisN": [0, np.nan, np.nan] * 10})
    return pd.concat([others[:15], trials, others[15:]])


def jspsych(scored):
    trials = (TRIALS.fillna({"correct": 0}) if scored else TRIALS).assign(task="response")
    others = pd.DataFrame({"subject": ["a", "b"] * 15, "task": ["fixation", None] * 15})
    others["rt"] = np.where(others.task.isna(), 7.5, np.nan)
    rows = pd.concat([others[:15], trials, others[15:]])
    return rows.assign(trial_type="html", trial_index=range(430), time_elapsed=range(430))


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize("program", [psychopy, jspsych])
def test_other_screens_are_not_time_outs(tmp_path, monkeypatch, program, scored, large):
    if large:
        monkeypatch.setattr(pieces, "LARGE_ROWS", 10)
        monkeypatch.setattr(pieces, "PIECE_ROWS", 140)
    program(scored).to_csv(path := tmp_path / "study.csv", index=False)
    found = fit(path, **OPTIONS)
    assert_same(found, CLEAN)
    assert found.exclusions.n.sum() == MISSED > 20
    assert "skipped 30 rows from other screens" in " ".join(found.reading)


def test_a_label_that_only_time_outs_have_does_not_drop_them():
    kinds = np.where(TRIALS.rt.isna(), "miss", "go")
    assert fit(TRIALS.assign(trial_type=kinds), **OPTIONS).exclusions.n.sum() == MISSED


FIRST = np.arange(400) % 200 < 20
PRACTICE = {
    "phase": np.where(FIRST, "Practice", "test"),
    "Block Name": np.where(FIRST, np.where(np.arange(400) % 2, "prac1", "prac2"), "main"),
    "is_practice": FIRST,
    "practice": 1 * FIRST,
    "practiceLoop.thisN": np.where(FIRST, 3, np.nan),
}


@pytest.mark.parametrize("header", PRACTICE)
def test_practice_is_pointed_out_with_a_rule_that_leaves_it_out(tmp_path, header):
    TRIALS.assign(**{header: PRACTICE[header]}).to_csv(path := tmp_path / "a.csv", index=False)
    (point,) = (one for one in fit(path, **OPTIONS).verdict.points if "practice" in one)
    found = fit(path, where=point.partition("(--where): ")[2], **OPTIONS)
    assert_same(found, fit(TRIALS[~FIRST], **OPTIONS))
    assert "practice trials are included" not in found.verdict.names


@pytest.mark.parametrize(
    ("options", "warned"),
    [
        ({"where": "phase != 'practice'"}, True),  # A capital is missing.
        ({"where": "phase in ['Practice', 'test']"}, False),
        ({"where": "phase == 'Practice'"}, False),
        ({"by": ["subject", "phase"]}, False),
    ],
)
def test_practice_can_be_fitted_on_purpose(options, warned):
    found = fit(TRIALS.assign(phase=PRACTICE["phase"]), **OPTIONS | options)
    assert ("practice trials are included" in found.verdict.names) == warned


def test_a_stimulus_or_a_count_of_practice_is_no_mark():
    rows = TRIALS.assign(word=PRACTICE["phase"], practice_errors=1 * FIRST)
    assert "practice trials are included" not in fit(rows, **OPTIONS).verdict.names


def test_logs_are_counted_and_other_files_named(tmp_path):
    TRIALS.to_csv(tmp_path / "a.csv", index=False)
    for name in ("a.log", "b.log", "c.log", "notes.docx"):
        (tmp_path / name).touch()
    assert fit(tmp_path, **OPTIONS).reading[1].endswith("not read: 3 .log files, 'notes.docx'")
