"""Time-outs as programs and people write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogsure as cs
from cogsure.io.sources.rows import pieces

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
CASES = Path(__file__).parents[2] / "cases"
AT = {"drift": 1.2, "boundary": 1.5, "ndt": 0.3}


def study(people=4, n=150, seed=0):
    trials = cs.simulate(cs.DDM(), n, AT | {"subject": range(people)}, rng=seed)
    return trials.assign(rt=np.round(1000 * trials.rt))


def fit(data, **options):
    return cs.fit(cs.DDM(), data, by="subject" if "subject" in data else None, **options)


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.table, second.table)
    assert first.exclusions.n.sum() == second.exclusions.n.sum()


@pytest.mark.parametrize(
    "name", ["timeout_opensesame.csv", "timeout_inquisit.iqdat", "code_999_ms.csv"]
)
def test_each_programs_time_outs_give_the_result_of_empty_rows(name):
    found, reference = (cs.fit(cs.DDM(), CASES / own) for own in (name, "timeout_empty.csv"))
    assert_same(found, reference)
    assert found.summaries[["n", "n_missed"]].to_numpy().tolist() == [[74, 6]]


def test_999_seconds_is_no_response_and_not_another_unit():
    found = cs.fit(cs.DDM(), CASES / "code_999_seconds.csv")
    assert found.summaries[["n", "n_missed"]].to_numpy().tolist() == [[60, 20]]
    assert "20 coded 999" in found.reading[1]


def gorilla(trials, late):
    return trials.assign(**{"Timed Out": np.where(late, 1, np.nan)})


def opensesame(trials, late):
    return trials.assign(response=np.where(late, "None", np.where(trials.correct, "f", "j")))


def inquisit(trials, late):
    return trials.assign(response=np.where(late, 0, np.where(trials.index % 2, 18, 23)))


@pytest.mark.parametrize("marked", [gorilla, opensesame, inquisit])
def test_a_single_time_out_is_known_by_its_mark(marked):
    trials = study(1)
    late = trials.rt == trials.rt.max()
    logged = marked(trials.assign(correct=trials.correct * ~late), late)
    assert_same(fit(logged), fit(trials.assign(rt=trials.rt.mask(late))))


@pytest.mark.parametrize("jitter", [0, 3, 17])
@pytest.mark.parametrize("score", [0, 1, np.nan])
def test_a_pile_at_the_deadline_needs_no_mark(jitter, score):
    trials = study(10)
    late = trials.rt >= 1300
    stamp = 1300 + np.random.default_rng(0).integers(jitter + 1, size=len(trials))
    logged = trials.assign(rt=trials.rt.mask(late, stamp), correct=trials.correct.mask(late, score))
    found, due = fit(logged), fit(trials.assign(rt=trials.rt.mask(late)))
    # A response in the last 2 ms may be taken with them, which is as valid a cut.
    assert 0 <= found.exclusions.n.sum() - late.sum() <= 3
    assert list(found.table.estimate) == pytest.approx(list(due.table.estimate), rel=0.03)


def test_each_condition_may_have_its_own_pile():
    trials = study(12).assign(limit=lambda t: np.where(t.subject % 2, 900, 1800))
    late = trials.rt >= trials.limit
    logged = trials.assign(rt=trials.rt.mask(late, trials.limit), correct=trials.correct * ~late)
    assert abs(fit(logged).exclusions.n.sum() - late.sum()) <= 2


@pytest.mark.parametrize("code", [999, 9999, 99999])
@pytest.mark.parametrize("unit", [1, 1000])
def test_nines_in_both_columns_are_no_response(code, unit):
    trials = study()
    late = trials.rt >= 1300
    times = (trials.rt / unit).mask(trials.rt == 999, 998 / unit)
    coded = trials.assign(
        rt=times.mask(late, code), correct=trials.correct.astype(int).mask(late, code)
    )
    assert_same(fit(coded), fit(trials.assign(rt=times.mask(late))))


@given(st.integers(0, 1000), st.sampled_from([0.001, 1, 10, 1000 / 60, 50]), st.integers(1, 12))
def test_clean_trials_on_any_clock_have_no_time_outs(seed, tick, people):
    trials = cs.simulate(cs.DDM(), 120, AT | {"subject": range(people)}, rng=seed)
    found = fit(trials.assign(rt=np.round(1000 * trials.rt / tick) * tick))
    assert list(found.exclusions.query("reason != 'lapse'").n) == []
    assert "deadline" not in found.summaries


def test_a_wrong_key_is_not_a_slow_trial():
    trials = study()
    stimulus = np.where(trials.index % 2, "f", "j")
    response = np.where(trials.correct == 1, stimulus, np.where(stimulus == "f", "j", "f"))
    wrong = (trials.index % 20 == 0) & (trials.rt < 900)
    keyed = trials.drop(columns="correct").assign(
        stimulus=stimulus, response=np.where(wrong, "k", response)
    )
    pd.testing.assert_frame_equal(fit(keyed).table, fit(trials[~wrong]).table)


def test_a_column_of_errors_is_read_as_one():
    trials = study()
    assert_same(fit(trials.drop(columns="correct").assign(Error=1 - trials.correct)), fit(trials))


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_column_of_deadlines_in_either_unit(unit):
    trials = study().query("rt < 1200")
    assert_same(fit(trials.assign(limit=1.2 * unit), deadline="limit"), fit(trials, deadline=1.2))


def test_a_fits_summaries_keep_their_deadline_in_a_file(tmp_path):
    trials = study()
    for data, options in (
        (trials.assign(rt=trials.rt.mask(trials.rt > 1200)), {}),
        (trials.query("rt < 1200"), {"deadline": 1.2}),
    ):
        first = fit(data, **options)
        first.summaries.to_csv(tmp_path / "cells.csv", index=False)
        again = cs.fit(cs.DDM(), tmp_path / "cells.csv", by="subject")
        assert list(again.table.estimate) == pytest.approx(list(first.table.estimate))


@pytest.mark.parametrize("way", ["logged", "marked", "removed"])
def test_a_file_read_in_pieces_has_the_same_time_outs(way, tmp_path, monkeypatch):
    trials = study(12)
    late = trials.rt >= 1400
    logged = trials.assign(rt=trials.rt.mask(late, 1400), correct=trials.correct * ~late)
    data = {"logged": logged, "marked": opensesame(logged, late), "removed": trials[~late]}[way]
    data.to_csv(path := tmp_path / "trials.csv", index=False)
    whole = cs.fit(cs.DDM(), path, by="subject")
    monkeypatch.setattr(pieces, "LARGE_ROWS", 100)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 400)
    streamed = cs.fit(cs.DDM(), path, by="subject")
    assert streamed._cells.data.on_disk
    assert whole.summaries.deadline.between(1.38, 1.4).all()
    assert str(streamed) == str(whole)


def test_the_command(command):
    trials = study().query("rt < 1200").assign(limit=1200)
    trials.to_csv("trials.csv", index=False)
    estimates = {}
    for name, words in {
        "number": ["--deadline", 1.2],
        "column": ["--deadline", "limit"],
        "none": ["--no-deadline"],
    }.items():
        assert (
            command("fit", "ddm", "trials.csv", "--by", "subject", *words, "--out", "o.csv")[0] == 0
        )
        estimates[name] = pd.read_csv("o.csv").query("parameter == 'boundary'").estimate.mean()
    assert estimates["number"] == estimates["column"] > 1.1 * estimates["none"]
    for value, message in ((1200, "use 1.2"), ("limt", "Near matches: 'limit'"), (0, "over 0")):
        status, _, error = command("fit", "ddm", "trials.csv", "--deadline", value)
        assert status == 2
        assert message in " ".join(error.split())


@pytest.mark.parametrize("jitter", [0, 30])
def test_each_person_may_have_a_pile_of_their_own(jitter):
    trials, rng = study(20, 200), np.random.default_rng(0)
    deadline = rng.integers(900, 1700, 20)[trials.subject]
    late = trials.rt > deadline
    logged = deadline + rng.integers(0, jitter + 1, len(trials))
    piled = fit(trials.assign(rt=trials.rt.mask(late, logged), correct=trials.correct * ~late))
    blank = fit(trials.assign(rt=trials.rt.mask(late)))
    assert piled.exclusions.n.sum() == pytest.approx(late.sum(), abs=8)
    assert np.median(abs(piled.table.estimate - blank.table.estimate) / blank.table.se) < 0.05


@pytest.mark.parametrize("mark", [-1, "miss"])
def test_a_third_score_on_trials_with_no_rt_is_no_response(mark):
    trials = study()
    late = trials.rt > 1400
    blank = trials.assign(rt=trials.rt.mask(late))
    marked = blank.assign(correct=blank.correct.astype(str).mask(late, str(mark)))
    assert_same(fit(marked), fit(blank))
    with pytest.raises(cs.InputError, match="takes two values"):
        fit(marked.assign(rt=trials.rt))


def test_summaries_count_of_missed_trials_is_never_ignored():
    row = {"n": [90], "accuracy": [0.85], "mean_rt": [0.68], "var_rt": [0.05]}
    counted = row | {"n_missed": [10]}
    with pytest.raises(cs.InputError, match="n_missed"):
        fit(counted)
    assert_same(fit(counted, deadline=1.25), fit(counted | {"deadline": [1.25]}))
    assert_same(fit(counted, deadline=False), fit(row))
