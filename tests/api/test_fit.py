import numpy as np
import pandas as pd
import pytest

import cogsure as cs

AT = {"subject": ["a", "b", "c"], "drift": [1, 1.5, 2], "boundary": 1.2, "ndt": 0.3}


@pytest.fixture
def trials():
    return cs.simulate(cs.DDM(), 120, AT, rng=0)


def summarise(trials):
    return trials.groupby("subject", as_index=False).agg(
        n=("rt", "size"), accuracy=("correct", "mean"), mean_rt=("rt", "mean"), var_rt=("rt", "var")
    )


def test_trials_and_their_summaries_give_the_same_estimates(trials):
    summaries = summarise(trials)
    expected = cs.DDM().inverse(summaries.accuracy, summaries.mean_rt, summaries.var_rt)
    for data in (trials, summaries[::-1]):
        table = cs.fit(cs.DDM(), data, by="subject").table
        assert table.estimate.to_numpy() == pytest.approx(
            np.column_stack(list(expected.values())).ravel()
        )
        assert list(table.n) == [120] * 9


def test_classic_options_use_the_correct_trials_for_rt_alone(trials):
    right = summarise(trials[trials.correct == 1])
    expected = cs.DDM().inverse(summarise(trials).accuracy, right.mean_rt, right.var_rt)
    fit = cs.fit(cs.DDM(noise=0.1, rt_moments="correct"), trials, by="subject")
    assert fit.distribution.estimate["drift"] == pytest.approx(expected["drift"] / 10)
    assert fit.distribution.estimate["ndt"] == pytest.approx(expected["ndt"])


def test_row_order_changes_no_bit(trials):
    shuffled = trials.sample(frac=1, random_state=0)
    first, second = (cs.fit(cs.DDM(), data, by="subject").table for data in (trials, shuffled))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_every_row_is_used_or_counted(trials):
    trials.loc[:5, "rt"] = [np.nan, 0, -999, 0.02, 25, 0.5]
    trials["correct"] = trials.correct.mask(trials.index == 5)
    trials.loc[359, "subject"] = None
    with pytest.warns(cs.CogsureWarning, match="1 row with no 'subject'"):
        fit = cs.fit(cs.DDM(), trials, by="subject")
    assert fit.exclusions.fillna("").to_numpy().tolist() == [
        ["a", "missing response", 4],
        ["a", "anticipation", 1],
        ["a", "lapse", 1],
        ["", "no cell label", 1],
    ]
    assert list(fit.table.n[::3]) == [114, 120, 119]
    assert "7 of 360 trials" in str(fit)
    with pytest.warns(cs.CogsureWarning, match="negative ndt"):
        assert cs.fit(cs.DDM(), trials, by="subject", screen=False).table.n[0] == 116


def test_cut_offs_replace_the_automatic_ones(trials):
    with pytest.warns(cs.CogsureWarning, match="many trials left out"):
        fit = cs.fit(cs.DDM(), trials, min_rt=0.4, max_rt=0.9)
    assert list(fit.exclusions.n) == [(trials.rt < 0.4).sum(), (trials.rt > 0.9).sum()]


def test_bad_participants_give_one_warning_and_do_not_stop_the_batch(trials):
    odd = pd.DataFrame(
        {
            "subject": ["empty"] * 9 + ["flat"] * 30 + ["one"] + ["perfect"] * 40,
            "rt": [np.nan] * 9 + [0.1 + 0.2] * 30 + [0.5] + list(trials.rt[:40]),
            "correct": 1,
        }
    )
    with pytest.warns(cs.CogsureWarning) as warned:
        table = cs.fit(cs.DDM(), pd.concat([trials, odd]), by="subject").table
    assert len(warned) == 1
    drift = table[table.parameter == "drift"].set_index("subject")
    assert drift.notes[3:].to_dict() == {
        "empty": "too few trials; many trials left out",
        "flat": "constant RT",
        "one": "too few trials",
        "perfect": "perfect accuracy",
    }
    assert list(drift.lower.notna()) == [True, True, True, False, False, False, True]


def test_labels_stay_text_in_the_notebook_terminal_and_figure(trials, tmp_path):
    names = {"a": "<b>x</b>", "b": r"$\bad{$", "c": "\x1b[31m"}
    fit = cs.fit(cs.DDM(), trials.assign(subject=trials.subject.map(names)), by="subject")
    assert "&lt;b&gt;x" in fit._repr_html_()
    assert "\x1b" not in str(fit)
    figure = cs.fit(cs.DDM(), trials.replace({"subject": {"b": names["b"]}}), by="subject").plot()
    figure.savefig(tmp_path / "plot.png")
    assert names["b"] in [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_the_plot_draws_the_table(trials):
    fit = cs.fit(cs.DDM(), trials, by="subject")
    rows, panel = fit.table[fit.table.parameter == "boundary"], fit.plot().axes[1]
    assert panel.lines[0].get_xdata() == pytest.approx(rows.estimate)
    ends = np.array(panel.collections[0].get_segments())[..., 0]
    assert ends == pytest.approx(rows[["lower", "upper"]].to_numpy())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_rt": 200, "max_rt": 3000}, "in seconds"),
        ({"min_rt": 2, "max_rt": 1}, "min_rt < max_rt"),
        ({"max_rt": 0.01}, "Every trial was left out"),
        ({"by": "n"}, "own column 'n'"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_options_name_their_cause(trials, options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.fit(cs.DDM(), trials, **options)


def test_summaries_are_not_pooled_silently(trials):
    with pytest.raises(cs.InputError, match="one row a cell"):
        cs.fit(cs.DDM(), summarise(trials))
