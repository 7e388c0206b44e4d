"""Whose trials they are."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure import InputError
from cogsure.io.sources.names import names_people
from cogsure.io.sources.rows import pieces
from tests.io.study import assert_same, by_person, fit, study

TRIALS = study(8)


@pytest.mark.parametrize(
    "name", ["subjects", "workerId", "Participant Public ID", "SubjNo", "sub_num", "PROLIFIC_PID"]
)
def test_names_are_matched_by_their_stem(name):
    found = fit(TRIALS.rename(columns={"subject": name}), formula="~ cond")
    pd.testing.assert_frame_equal(found.effects, fit(TRIALS, formula="~ cond").effects)


@pytest.mark.parametrize("name", ["subject_age", "subtask", "side", "trial_id", "personality"])
def test_other_names_are_not_people(name):
    assert not names_people(name)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("large", [False, True])
def test_groups_that_differ_stop_a_formula(tmp_path, monkeypatch, shuffled, large):
    if large:
        monkeypatch.setattr(pieces, "LARGE_ROWS", 100)
    trials = TRIALS.rename(columns={"subject": "kod"}).assign(trial=range(len(TRIALS)))
    (trials.sample(frac=1, random_state=0) if shuffled else trials).to_csv(
        path := tmp_path / "a.csv"
    )
    with pytest.raises(InputError, match="Is 'kod' the participant"):
        fit(path, formula="~ cond")
    assert len(fit(path, formula="~ cond", participant="kod").summaries) == 16
    assert len(fit(path, formula="~ cond", participant=False).summaries) == 2
    assert "groups are pooled" in fit(path, by="cond").verdict.names


def test_people_show_in_counts_and_choices():
    rng = np.random.default_rng(0)
    hits, alarms = rng.binomial(50, rng.beta([[6], [3]], [[3], [6]], (2, 12)))
    counts = {"vp": np.arange(6).repeat(2), "cond": ["a", "b"] * 6, "hits": hits, "fa": alarms}
    with pytest.raises(InputError, match="Is 'vp' the participant"):
        fit(counts | {"misses": 50 - hits, "cr": 50 - alarms}, cs.SDT(), formula="~ cond")
    design = {"small": np.linspace(5, 45, 20), "large": [50] * 20, "delay": [30] * 20}
    at = {"vp": range(6), "k": np.geomspace(0.005, 0.1, 6), "sensitivity": 0.3}
    choices = cs.simulate(cs.Discounting(), design | {"trials": [3] * 20}, at, rng=0)
    with pytest.raises(InputError, match="Is 'vp' the participant"):
        fit(
            choices.assign(cond=rng.integers(2, size=len(choices))),
            cs.Discounting(),
            formula="~ cond",
        )


@pytest.mark.parametrize("seed", range(5))
def test_one_persons_other_columns_stop_nothing(seed):
    trials, rng = study(1, 300, seed).drop(columns="subject"), np.random.default_rng(seed)
    trials = trials.sample(frac=1, random_state=seed).assign(
        block=np.arange(600) // 50,
        word=rng.integers(40, size=600),
        feedback=lambda t: np.where(t.rt > 1, "slow", np.where(t.correct, "good", "bad")),
        fast=lambda t: t.rt < 0.45,
        quintile=lambda t: pd.qcut(t.rt, 5, labels=False),
    )
    assert "pooled" not in str(fit(trials, formula="~ cond"))


def test_pooling_is_always_said():
    plain, meant = fit(TRIALS, by="cond"), fit(TRIALS, by="cond", participant=False)
    for found in (plain, meant):
        assert "up to 8 people in 'subject' are pooled in one cell" in found.reading
    assert "people are pooled" in set(plain.verdict.names) - set(meant.verdict.names)
    alone = TRIALS.assign(cond=TRIALS.subject)
    assert "pooled" not in str(fit(alone, by="cond"))


def test_files_of_different_people_are_said_to_be_pooled(tmp_path):
    assert "8 groups in 'file'" in str(fit(by_person(TRIALS, tmp_path, ["subject"])).reading)


@pytest.mark.parametrize("large", [False, True])
def test_a_file_with_no_id_is_named_after_itself(tmp_path, monkeypatch, large):
    if large:
        monkeypatch.setattr(pieces, "LARGE_ROWS", 100)
    by_person(TRIALS, tmp_path)
    TRIALS.query("subject == 's3'").assign(subject="NA").to_csv(tmp_path / "s3.csv", index=False)
    found = fit(tmp_path, by="subject")
    assert_same(found, fit(TRIALS, by="subject"))
    assert "1 file with no 'subject'" in found.verdict.names


def test_trials_with_no_id_are_a_concern_and_instructions_are_not():
    screens = pd.DataFrame({"rt": [3.0, 5.0]})
    assert "'subject'" not in str(fit(pd.concat([screens, TRIALS]), by="subject").verdict.names)
    lost = fit(TRIALS.assign(subject=TRIALS.subject.mask(TRIALS.subject == "s3")), by="subject")
    assert "120 rows with no 'subject'" in lost.verdict.names
