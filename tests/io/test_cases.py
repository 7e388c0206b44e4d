"""Files in the layouts that users report: each gives its known result, or names its fault."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

from cogsure.cli import main

CASES = Path(__file__).parents[1] / "cases"
CLEAN = [1.884, 1.563, 0.298]


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(CASES)

    def run(command, verb="fit"):
        main([verb, *shlex.split(command), "--out", str(out := tmp_path / "out.json")])
        return pd.read_json(out), " ".join(capsys.readouterr().out.split())

    return run


@pytest.mark.parametrize(
    ("command", "estimates", "n"),
    [
        ("ddm stim_column.csv", CLEAN, 80),
        ("ddm psychopy_lists.csv", CLEAN, 80),
        ("ddm backslash_quote.csv", CLEAN, 80),
        ("ddm fast_dm.dat --column rt=TIME", CLEAN, 80),
        ("ddm jatos_json.txt --by subject", CLEAN * 2, 80),
        (
            "ddm presentation.txt --column correct=Type --coding correct=hit --rt-unit 0.1ms",
            CLEAN,
            80,
        ),
        ("ddm is_correct.csv", [1.39], 600),
        ("ddm psychopy_loops.csv", [1.55], 108),
        ("discounting delay_sooner.txt", [0.0212], 120),
        ("sdt go_no_go.csv --column response=key_resp.keys --coding response=space", [3.29], 80),
        ("numbered.eqn numbered.csv", [0.4, 0.333], 100),
    ],
)
def test_estimates(run, command, estimates, n):
    table, _ = run(command)
    assert table.estimate[: len(estimates)].tolist() == pytest.approx(estimates, rel=3e-3)
    assert set(table.n) == {n}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ddm people_unknown_name.csv --formula '~ cond'", "Is 'vp' the participant?"),
        ("ddm duplicates --by subject", "all.csv repeats rows of"),
        ("ddm stray_quote.csv", "line 12 has a quote that never closes"),
        ("cdm orientations.csv", "--period"),
        ("ddm presentation.txt --column correct=Type --coding correct=hit", "--rt-unit 0.1ms"),
        ("ddm clock_times.csv --rt-unit s", "only ever rise"),
        ("ddm clock_times.csv", "only ever rise"),
        ("ddm go_no_go.csv", "go/no-go"),
        ("ddm psytoolkit.txt", "--header"),
        ("ddm eprime_log.txt", "E-DataAid"),
    ],
)
def test_stops(run, capsys, command, cause):
    with pytest.raises(SystemExit, match="2"):
        run(command)
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


def test_people_are_found_by_the_stem_of_their_header(run):
    effects, text = run("ddm people_subjid.csv --formula '~ cond'")
    assert "8 participants in 'subjID'" in text
    assert effects.loc[1, ["estimate", "p"]].tolist() == pytest.approx([0.39, 0.15], abs=0.01)


def test_nobody_is_lost_to_a_sheet_or_a_blank_id(run):
    sheets, _ = run("ddm three_sheets.xlsx --by subject")
    files, text = run("ddm blank_id --by subject")
    assert set(sheets.subject) == {"p1", "p2", "p3"}
    pd.testing.assert_frame_equal(files, sheets)
    assert "1 file with no 'subject'" in text
    assert "3 participants" in run("ddm blank_id --formula '~ condition'")[1]


def test_a_missing_age_is_no_age(run):
    joined, text = run("ddm age_trials.csv --formula '~ age' --join age999.csv")
    assert "age: -999 taken as missing" in text
    without, _ = run(
        "ddm age_trials.csv --formula '~ age' --join age999.csv --where 'subject != 3'"
    )
    pd.testing.assert_frame_equal(joined, without, atol=1e-3)


def test_orientations_with_their_period(run):
    table, _ = run("cdm orientations.csv --period 180")
    assert table.set_index("parameter").estimate["boundary"] == pytest.approx(1.24, abs=0.01)


def test_psytoolkits_third_status_is_a_time_out(run):
    options = "--header block,task,status,rt --column correct=status --coding correct=1"
    found, reference = run(f"ddm psytoolkit.txt {options}")[0], run("ddm timeout_empty.csv")[0]
    pd.testing.assert_frame_equal(found, reference)


def test_a_designs_n_trials_are_its_trials(run):
    trials, _ = run("discounting design_n_trials.csv --at k=0.02,sensitivity=0.3", "simulate")
    assert len(trials) == 10 * len(pd.read_csv("design_n_trials.csv"))


def test_a_column_of_errors(run, public_data):
    path = public_data / "ulrich2015_flanker" / "trials.csv"
    table, text = run(f"ddm {path} --by Subject,Comp")
    assert "column 'Error', 0 = correct; 1 = not correct" in text
    assert table.query("parameter == 'drift'").estimate.min() > 1
