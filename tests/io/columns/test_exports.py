"""Other programs' column names and file names."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cogsure import DDM
from cogsure.core.errors import InputError
from cogsure.io.sources.table import read_table
from tests.io.reader import read_rows

RT = [0.5, 0.6, 0.7]
DUE, GIVEN = ["f", "j", "f"], ["f", "f", "f"]
NAMED = {
    "HDDM": {"rt": RT, "response": [1.0, 0.0, 1.0]},
    "HSSM": {"rt": RT, "response": [1, -1, 1]},
    "bmm": {"rt": RT, "response": ["upper", "lower", "upper"]},
    "PsychoPy": {"intro.rt": [9, None, None], "key.rt": RT, "key.corr": [1, 0, 1]},
    "PsychoPy, rated": {"rating.rt": [1, 2, 3], "key.rt": RT, "key.corr": [1, 0, 1]},
    "PsychoPy, unscored": {"key.rt": RT, "key.keys": GIVEN, "corrAns": DUE},
    "E-Prime": {"Cue.RT": [1, 2, 3], "Cue.ACC": [0, 0, 0], "Go.RT": RT, "Go.ACC": [1, 0, 1]},
    "OpenSesame": {"response_time": RT, "correct": ["undefined"] * 3, "accuracy": [1, 0, 1]},
    "jsPsych": {"rt": RT, "stimulus": ["<"] * 3, "response": GIVEN, "correct_response": DUE},
}


def trials(source, **options):
    return read_rows(source, DDM().layouts, **options)


@pytest.mark.parametrize("program", NAMED)
def test_usual_names_need_no_option(program):
    values = trials(NAMED[program]).values
    assert_array_equal(values["rt"], RT)
    assert_array_equal(values["correct"], [1, 0, 1])


def test_bmm_summaries_count_the_upper_bound():
    data = {"mean_rt": [0.6], "var_rt": [0.04], "n_upper": [30], "n_trials": [40]}
    assert_array_equal(trials(data).values["accuracy"], [0.75])
    with pytest.raises(InputError, match="at most 'n_trials'"):
        trials(data | {"n_upper": [41]})


def test_several_components_are_listed_and_naming_the_time_settles_it():
    data = {"a.rt": RT, "a.corr": [1, 0, 1], "b.rt": RT, "b.corr": [0, 1, 1]}
    with pytest.raises(InputError, match=r"'a.rt', 'b.rt'.*--column rt=NAME"):
        trials(data)
    assert_array_equal(trials(data, columns={"rt": "b.rt"}).values["correct"], [0, 1, 1])


def test_a_rating_that_is_never_correct_is_not_taken_for_the_trials():
    with pytest.raises(InputError, match=r"Near matches: 'Rating.RT'"):
        trials({"Rating.RT": RT, "Rating.ACC": [0, 0, 0]})


def test_a_running_percentage_is_not_taken_for_accuracy():
    with pytest.raises(InputError, match="--column correct=NAME"):
        trials({"rt": RT, "correct": ["undefined"] * 3, "accuracy": [100, 50, 66.7]})


def test_runs_of_a_bids_participant_pool(save, tmp_path):
    for i, name in enumerate(["01_task-go_run-1", "01_task-go_run-2", "02_task-go_run-1"]):
        save(f"response_time\tcorrect\n{RT[i]}\t1\nn/a\tn/a\n", f"sub-{name}_events.tsv")
        save('{"response_time": {"Units": "s"}}', f"sub-{name}_events.json")
    data = trials(tmp_path, by=["sub", "task"])
    assert data.keys.to_dict("list") == {"sub": ["01", "02"], "task": ["go", "go"]}
    assert_array_equal(data.cell, [0, 0, 0, 0, 1, 1])
    assert_array_equal(read_table(tmp_path).numbers("run").values, [1, 1, 2, 2, 1, 1])


def test_a_column_beats_the_file_name(save):
    assert read_table(save("Run,rt\n5,1\n", "sub-01_run-1.csv")).labels("run").values == ("5",)


@pytest.mark.parametrize(
    ("name", "rt", "unit", "correct"),
    [
        ("psychopy_random_dot.csv", "`respDots.rt`", 1, "`respDots.keys` == corrAns"),
        ("opensesame_arithmetic.csv", "rt", 1000, "accuracy == 1"),
        ("sub-01_task-flanker_run-1_events.tsv", "response_time", 1, "correctness == 'correct'"),
        ("jspsych_iat.json", "rt", 1000, "correct == 1"),
    ],
)
def test_real_exports_agree_with_pandas(public_data, name, rt, unit, correct):
    path = public_data / "exports" / name
    if path.suffix == ".json":
        frame = pd.read_json(path).dropna(subset="correct")
    else:
        frame = pd.read_csv(path, sep=None, engine="python").dropna(subset=rt.strip("`"))
    found = pd.DataFrame(trials(path).values).dropna()
    assert_allclose(found["rt"], frame.eval(rt) / unit)
    assert_array_equal(found["correct"], frame.eval(correct))


def test_a_real_eprime_table_reads(public_data):
    path = public_data / "exports" / "eprime_export.txt"
    frame, table = pd.read_csv(path, sep="\t", skiprows=3), read_table(path)
    assert table.names == tuple(frame)
    assert_array_equal(table.numbers("Crave.RT").values, frame["Crave.RT"])
