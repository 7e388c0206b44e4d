"""No default stands in for a column that is there under another name, and no value is taken for
what it cannot be."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure import InputError
from tests.io.study import assert_same, by_person, fit, study

TRIALS = study(1, 150)[["rt", "correct"]]
SIDE = np.random.default_rng(0).integers(2, size=len(TRIALS))
CODED = pd.DataFrame({"rt": TRIALS.rt, "response": np.where(TRIALS.correct, SIDE, 1 - SIDE)})
CLEAN = fit(TRIALS)
DESIGN = {"small": np.linspace(5, 45, 20), "large": [50] * 20, "delay": [60] * 20}
AT = {"k": 0.02, "sensitivity": 0.4}


@pytest.mark.parametrize(
    "extra",
    [
        {"isCorrect": TRIALS.correct},
        {"is_error": 1 - TRIALS.correct},
        {"stim_side": SIDE},
        {"Target": SIDE},
    ],
)
def test_a_near_miss_is_used(extra):
    assert_same(fit(CODED.assign(**extra)), CLEAN)


@pytest.mark.parametrize(
    "extra",
    [
        {"respCorrect": TRIALS.correct},
        {"richtung": np.where(SIDE, "rechts", "links")},
        {"stim": SIDE + 1},
        {"coherence": np.where(SIDE, 1, -1) * np.resize([0.1, 0.2], len(SIDE))},
    ],
)
def test_a_column_that_may_hold_the_answer_stops_the_default(extra):
    with pytest.raises(InputError, match=f"may not be accuracy: see '{min(extra)}'"):
        fit(CODED.assign(**extra))
    bound = fit(CODED.assign(**extra), columns={"correct": "response"})
    assert_same(bound, fit(CODED))


def test_a_condition_is_not_taken_for_the_right_answer():
    accuracy = TRIALS.rename(columns={"correct": "response"})
    assert_same(fit(accuracy.assign(key=np.where(TRIALS.correct, "j", "f"))), CLEAN)
    assert_same(fit(accuracy.assign(stim=np.where(SIDE, "WW", "LL"))), CLEAN)
    with pytest.raises(InputError, match="may not be accuracy"):
        fit(accuracy.assign(stim=SIDE))


def test_two_columns_of_accuracy_must_agree():
    assert_same(fit(TRIALS.assign(acc=TRIALS.correct)), CLEAN)
    with pytest.raises(InputError, match=r"'correct' and 'acc' .* disagree"):
        fit(TRIALS.assign(correct=SIDE, acc=TRIALS.correct))


def test_hbayesdms_names():
    assert_same(fit({"subjID": 0 * SIDE, "choice": TRIALS.correct + 1, "RT": TRIALS.rt}), CLEAN)
    gain, loss = np.indices((6, 6)).reshape(2, -1) * 4.0 + 2
    gambles = {"a_x1": gain, "a_p1": 0 * gain + 0.5, "a_x2": -loss, "b_x1": 0 * gain}
    model = cs.CPT(fixed={"gamma": 1})
    at = {"alpha": 0.9, "loss_aversion": 1.5, "sensitivity": 0.5}
    ours = cs.simulate(model, gambles | {"trials": [4] * 36}, at, rng=0)
    theirs = {"gain": ours.a_x1, "loss": -ours.a_x2, "cert": ours.b_x1, "gamble": ours.response}
    assert_same(fit(theirs, model), fit(ours, model))
    with pytest.raises(InputError, match=r"'probability' .* may hold 'prob'"):
        fit(theirs | {"probability": 0 * ours.a_x1 + 0.7}, model)


def test_an_optional_stimulus_under_another_name():
    design = DESIGN | {"small_delay": [30] * 20, "trials": [5] * 20}
    trials = cs.simulate(model := cs.Discounting(), design, AT, rng=0)
    theirs = trials.rename(columns={"small_delay": "ssDelay"})
    with pytest.raises(InputError, match=r"'ssDelay' .* may hold 'small_delay'"):
        fit(theirs, model)
    assert_same(fit(theirs, model, columns={"small_delay": "ssDelay"}), fit(trials, model))
    without = fit(trials.drop(columns="small_delay"), model)
    assert_same(fit(theirs, model, columns={"small_delay": None}), without)


def test_a_header_in_another_case_is_no_spare_column(tmp_path):
    trials = cs.simulate(cs.Discounting(), DESIGN, AT | {"subject": ["a", "b"]}, rng=0)
    trials[:20].to_csv(tmp_path / "a.csv", index=False)
    trials[20:].rename(columns=str.upper).to_csv(tmp_path / "b.csv", index=False)
    assert_same(*(fit(data, cs.Discounting(), by="subject") for data in (tmp_path, trials)))


def test_the_number_of_trials_under_another_name():
    def simulate(name, **options):
        return cs.simulate(cs.Discounting(), DESIGN | {name: [7] * 20}, AT, rng=0, **options)

    trials = simulate("trials")
    assert len(simulate("nReps")) == len(simulate("n", columns={"trials": "n"})) == 140
    assert len(simulate("n", columns={"trials": None})) == 20
    with pytest.raises(InputError, match=r"'count' .* number of trials"):
        simulate("count")
    counts = trials.groupby(list(DESIGN)).response.agg(response="sum", n_trials="size")
    for form in (counts, trials.assign(n_trials=140)):
        assert_same(fit(form, cs.Discounting()), fit(trials, cs.Discounting()))


@pytest.mark.parametrize("code", [-999, -99, 999, "missing", "?"])
def test_codes_in_a_covariate_are_missing_wherever_it_is(save, code):
    trials = study(8, 30)
    ages = pd.DataFrame(
        {"subject": trials.subject.unique(), "age": [21, 25, 30, 38, 44, 52, 60, code]}
    )
    expected = fit(trials.merge(ages[:7].astype({"age": int})), formula="~ age").effects.estimate
    for data, join in ((trials, save(ages.to_csv(index=False))), (trials.merge(ages), None)):
        if join or not isinstance(code, str):
            found = fit(data, formula="~ age", join=join)
            assert found.effects.estimate.tolist() == pytest.approx(expected.tolist(), abs=1e-9)
            assert found.exclusions.query("subject == 's7'").n.sum() == 60
    assert len(fit(trials, by="subject", join=ages, where="age < 50").summaries) == 5


def test_a_conditions_code_is_a_label():
    trials = TRIALS.assign(cond=np.resize([1, 2, 99], len(TRIALS)))
    assert len(fit(trials, formula="~ C(cond)").summaries) == 3


@pytest.mark.parametrize("rows", ["5;50;7\n20;50;1.200\n", "5,5;50;1.200\n20;50;2.400\n"])
def test_points_that_may_mark_thousands(save, rows):
    with pytest.raises(InputError, match="could mark thousands"):
        cs.simulate(cs.Discounting(), save("small;large;delay\n" + rows), AT)


def test_tenths_of_a_millisecond(tmp_path):
    tenths = TRIALS.assign(rt=(10_000 * TRIALS.rt).round(), limit=30_000)
    with pytest.raises(InputError, match="tenths of a millisecond"):
        fit(tenths)
    assert_same(fit(tenths, rt_unit="0.1ms", deadline="limit"), fit(TRIALS, deadline=3))
    assert fit(tenths, rt_unit="ms").table.estimate[2] > 2
    trials = study(5)
    by_person(trials.assign(rt=trials.rt * np.where(trials.subject == "s2", 1e4, 1e3)), tmp_path)
    with pytest.raises(InputError, match=r"s2\.csv looks like tenths"):
        fit(tmp_path, by="subject")


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("start", [0, 500])
def test_a_clock_is_not_a_response_time_but_sorted_times_are(scale, start):
    with pytest.raises(InputError, match="only ever rise"):
        fit(TRIALS.assign(rt=scale * (start + (TRIALS.rt + 1).cumsum())))
    assert_same(fit(TRIALS.assign(rt=scale * TRIALS.rt).sort_values("rt")), CLEAN)


def test_no_key_press_is_no():
    trials = cs.simulate(cs.SDT(), 200, {"d_prime": 1.5, "criterion": 0}, rng=0)
    pressed = trials.assign(response=trials.response.where(trials.response == 1))
    with pytest.raises(InputError, match="go/no-go"):
        fit(pressed, cs.SDT())
    assert_same(fit(pressed, cs.SDT(), coding={"response": 1}), fit(trials, cs.SDT()))
