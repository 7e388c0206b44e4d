"""Accuracy, times and summaries are read as they were meant, or not at all."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cogsure.core.errors import InputError

NAN = np.nan
SUMMARY = {"n": 100, "accuracy": 0.8, "mean_rt": 0.45}


def trials(**columns):
    size = len(next(iter(columns.values())))
    return (
        {"rt": [0.5] * size, **columns} if "rt" not in columns else {"acc": [1] * size, **columns}
    )


@pytest.mark.parametrize(
    ("values", "coding"),
    [
        ([1, 0, -999], None),
        ([1, -1, NAN], None),
        ([True, False, None], None),
        (["Correct ", "ERROR", "timeout"], None),
        (["yes", "No", ""], None),
        (["1.0", "0", "NA"], None),
        ([1, 2, -999], 1),
        ([2, 1, None], "2"),
        ([0, 1, None], 0),
        ([False, True, None], "0"),
        (["Hit", "miss", "none"], "hit"),
    ],
)
def test_binary_codings(read, values, coding):
    data = read(trials(correct=values), coding=None if coding is None else {"correct": coding})
    assert_array_equal(data.values["correct"], [1, 0, NAN])


@pytest.mark.parametrize(
    ("values", "coding", "message"),
    [
        ([1, 2], None, "holds 1, 2.*--coding correct=VALUE"),
        (["left", "right"], None, "--coding"),
        ([-1, 0, 1], None, "holds -1, 0, 1.*two values"),
        ([100, 50, 66.7], None, "two values.*--column correct=NAME"),
        ([1, 2, 3], {"correct": 1}, "two values"),
        ([1, 2], {"correct": 3}, "names 3"),
        ([1, 0], {"rt": 1}, "names 'rt'"),
        (["undefined"], None, "holds no values"),
    ],
)
def test_doubtful_binary_codings(read, values, coding, message):
    with pytest.raises(InputError, match=message):
        read(trials(correct=values), coding=coding)


@pytest.mark.parametrize(
    ("response", "stimulus", "expected"),
    [
        (["1.0", "2", None], [1, 1, 2], [1, 0, NAN]),
        (["Left ", "right", "None"], ["left", "left", "right"], [1, 0, NAN]),
        (["a", "b", "space"], ["a", "a", "b"], [1, 0, NAN]),
        (["a", "b", "a"], ["a", "a", "a"], [1, 0, 1]),
        (["none", "none", "tone"], ["none", "tone", "tone"], [1, 0, 1]),
        ([True, False, False], [1, 1, 0], [1, 0, 1]),
    ],
)
def test_accuracy_from_response_and_stimulus(read, response, stimulus, expected):
    assert_array_equal(
        read(trials(response=response, stimulus=stimulus)).values["correct"], expected
    )


@pytest.mark.parametrize(("response", "stimulus"), [(["f", "j"], ["a", "b"]), ([0, 1], [1, 2])])
def test_response_and_stimulus_need_the_same_labels(read, response, stimulus):
    with pytest.raises(InputError, match="do not use the same labels"):
        read(trials(response=response, stimulus=stimulus))


def test_a_lone_binary_response_is_the_boundary(read):
    data = read(trials(response=[1.0, 0.0]))
    assert_array_equal(data.values["correct"], [1, 0])
    assert "HDDM" in data.reading[-1]


def test_named_columns_beat_default_ones(read):
    source = trials(correct=[1, 1], time=[0.7, 0.8], response=["a", "b"], due=["a", "a"])
    data = read(source, columns={"rt": "time", "stimulus": "due"})
    assert_array_equal([data.values["rt"], data.values["correct"]], [[0.7, 0.8], [1, 0]])
    for columns, message in [
        ({"speed": "time"}, "role 'speed'"),
        ({"rt": "tme"}, "Near matches: 'time'"),
        ({"response": "response"}, "no column 'stimulus'"),
        ({"rt": "time", "n": "due"}, "mixes the roles"),
    ]:
        with pytest.raises(InputError, match=message):
            read(source, columns=columns)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.integers(150, 9000), min_size=1, max_size=30), st.sampled_from([0, -1, -99, -999])
)
def test_the_unit_does_not_change_the_times(read, times, code):
    # Slower ones may be tenths of a millisecond, and are refused.
    assume(np.median(times) < 2500)
    seconds = [time / 1000 for time in times]
    for values, unit in ((times, "milliseconds"), (seconds, "seconds")):
        data = read(trials(rt=[*values, code]))
        assert_array_equal(data.values["rt"], [*seconds, NAN])
        assert f"'rt', {unit}" in data.reading[1]


def test_a_doubtful_unit_must_be_stated(read):
    source = trials(rt=[30.0, 40.0])
    with pytest.raises(InputError, match="--rt-unit"):
        read(source)
    assert_array_equal(read(source, rt_unit="s").values["rt"], [30, 40])
    assert_array_equal(read(source, rt_unit="ms").values["rt"], [0.03, 0.04])
    assert "more typical of milliseconds" in read(trials(rt=[500]), rt_unit="s").reading[1]


def test_mixed_units_are_refused_but_a_lapse_is_not(read):
    source = trials(rt=[0.5] * 6 + [500, 600, 700], id=[1] * 6 + [2] * 3)
    with pytest.raises(InputError, match="cell id=2 looks like milliseconds"):
        read(source, by=["id"])
    with pytest.raises(InputError, match=r"500 \(row 6\) looks like milliseconds"):
        read(source)
    assert read(trials(rt=[0.5, 0.6, 1174.8])).values["rt"][2] == 1174.8


def test_signed_times(read):
    source = {"rt": [0.5, -0.6, 0.7, -1.0, -1.2, -999, 0]}
    with pytest.raises(InputError, match=r"--signed-rt.*--no-signed-rt"):
        read(source)
    data = read(source, signed_rt=True)
    assert_array_equal(data.values["rt"], [0.5, 0.6, 0.7, 1, 1.2, NAN, NAN])
    assert_array_equal(data.values["correct"], [1, 0, 1, 0, 0, NAN, NAN])
    data = read(trials(**source), signed_rt=False)
    assert_array_equal(data.values["rt"], [0.5, NAN, 0.7, NAN, NAN, NAN, NAN])
    with pytest.raises(InputError, match="no negative times"):
        read(trials(rt=[0.5]), signed_rt=True)


def test_rare_negatives_are_missing_unless_they_are_the_errors(read):
    times = [0.5] * 500 + [-0.4, -0.6]
    assert np.isnan(read({"rt": times, "correct": [0, 1] * 251}).values["rt"]).sum() == 2
    with pytest.raises(InputError, match="--signed-rt"):
        read({"rt": times, "correct": [1] * 500 + [0, 0]})


@pytest.mark.parametrize(
    "given",
    [
        {"var_rt": 0.04},
        {"sd_rt": 0.2},
        {"mean_rt": 450, "var_rt": 4e4},
        {"mean_rt": 450, "sd_rt": 200},
    ],
)
def test_summaries_come_out_in_seconds(read, given):
    data = read(SUMMARY | given)
    assert data.layout.rows == "summaries"
    assert_allclose(np.concatenate(list(data.values.values())), [100, 0.8, 0.45, 0.04])


def test_impossible_summaries_pass_through_for_the_model_to_judge(read):
    data = read({"n": [0, -999], "accuracy": [1.2, 0.9], "mean_rt": [-1, 0], "sd_rt": [-0.5, 0]})
    assert_array_equal(list(data.values.values()), [[0, NAN], [1.2, 0.9], [-1, 0], [-0.25, 0]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mean_rt": 450, "var_rt": 0.04}, "units seem to differ"),
        ({"sd_rt": 200}, "units seem to differ"),
        ({"accuracy": 80, "var_rt": 0.04}, "percentages"),
        ({}, "no column 'var_rt'.*'sd_rt'"),
    ],
)
def test_doubtful_summaries(read, given, message):
    with pytest.raises(InputError, match=message):
        read(SUMMARY | given)
