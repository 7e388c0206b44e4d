from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.analysis.checks.curves import Curves, bin_edges, mean_shares, mean_times
from cogsure.analysis.checks.replicas import QUANTILES, Replica
from cogsure.results.fit import predictions, rt_report

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

AT = {"drift": 1.0, "boundary": 1.3, "ndt": 0.3}
CUES = ["_<b>", r"$\x$"]


def study(people=4, n=100, **at):
    cells = {"subject": np.arange(2 * people) // 2, "cue": CUES * people}
    return cs.simulate(cs.DDM(), n, AT | cells | {"ndt": [0.3, 0.4] * people} | at, rng=0)


def points(fit, figure):
    return fit.predictions[fit.predictions.figure == figure]


def pixels(figure):
    figure.savefig(image := BytesIO(), format="raw", dpi=30)
    return image.getvalue()


@pytest.fixture(scope="module")
def trials():
    return study()


@pytest.fixture(scope="module")
def fit(trials):
    return cs.fit(cs.DDM(), trials, by=["subject", "cue"])


def test_the_data_are_vincentised(trials):
    uneven = trials.drop(trials.index[:60])
    fit = cs.fit(cs.DDM(), uneven, by=["subject", "cue"])
    assert "_samples" not in vars(fit)
    own = uneven[uneven.correct == 1].groupby(["cue", "subject"]).rt.quantile(QUANTILES)
    means, found = own.unstack().groupby("cue").mean(), points(fit, "quantiles")
    accuracy = uneven.groupby(["cue", "subject"]).correct.mean().groupby("cue").mean()
    for cue, line in found[found.response == "correct"].groupby("cue"):
        np.testing.assert_allclose(line.y, means.loc[cue])
        np.testing.assert_allclose(line.x, accuracy[cue])
    delta = points(fit, "delta")
    assert set(delta.contrast) == {f"{CUES[1]} − {CUES[0]}"}
    np.testing.assert_allclose(delta.y, means.loc[CUES[1]] - means.loc[CUES[0]])
    np.testing.assert_allclose(delta.x, means.mean())
    assert points(fit, "distributions").y.sum() == pytest.approx(2, abs=0.03)


def test_predictions_have_a_small_samples_bias_and_intervals_cover():
    rng = np.random.default_rng(0)

    def draw(n):
        rt = rng.exponential(size=n)
        return {"rt": rt, "correct": 1.0 * (rng.random(n) < np.where(rt < 0.3, 0.4, 0.8))}

    samples = [Replica(draw(25), draw(1000)) for _ in range(600)]
    curves = Curves.of(samples, "correct", 2, np.arange(3.0))
    times = mean_times(curves.quantiles[:, :, 1], 3)
    shares = mean_shares(curves.band_shares, curves.n / 5, 3)
    for mean in (times, shares):
        assert ((mean.lower < mean.predicted) & (mean.predicted < mean.upper)).all()
    many = draw(100_000)
    assert np.quantile(many["rt"][many["correct"] == 1], 0.9) > times.upper[-1]
    tens = [mean_times(own, 1.96) for own in np.split(curves.quantiles[:, :, 1], 60)]
    assert 0.9 < np.mean([(m.lower < m.predicted) & (m.predicted < m.upper) for m in tens]) < 0.99


def test_tied_rts_share_their_responses():
    trials = {"rt": np.ones(10), "correct": np.arange(10) // 5}
    curves = Curves.of([Replica(trials, trials)], "correct", 2, np.arange(3.0))
    assert (curves.band_shares[0, 0] == 0.5).all()


@pytest.mark.parametrize(("tick", "jitter"), [(1 / 60, 0.001), (0.01, 0)])
def test_bins_keep_step_with_a_coarse_clock(tick, jitter):
    rng = np.random.default_rng(0)
    rt = 0.003 + tick * rng.integers(20, 80, 20_000) + rng.normal(0, jitter, 20_000)
    counts = np.histogram(rt, bin_edges(rt, 40))[0][2:-2]
    assert counts.max() < 1.3 * counts.min()


@pytest.mark.parametrize("model", [cs.DDM(), cs.Diffusion(free=list(AT))], ids=["ez", "full"])
def test_a_true_model_fits_under_a_cut_off_and_fast_errors_show(model):
    trials = study(2, 400)
    found = cs.fit(model, trials, by=["subject", "cue"], max_rt=1.0).predictions
    assert found.y_predicted.between(found.y_lower, found.y_upper).mean() > 0.9
    assert found.query("figure == 'quantiles'").y_predicted.max() < 1
    trials.loc[trials.groupby("cue").rt.rank(pct=True) < 0.1, "correct"] = 0
    fastest = points(cs.fit(model, trials, by=["subject", "cue"]), "accuracy").iloc[::5]
    assert (fastest.y_upper < fastest.y_predicted - 0.1).all()


def test_predictions_are_the_formulas(trials):
    delta = points(cs.fit(cs.DDM(), trials, by="cue", formula="~ 1"), "delta")
    assert delta.y[:3].min() > 0.05 > abs(delta.y_predicted).max()


def test_a_cell_with_no_errors_keeps_an_interval():
    fit = cs.fit(cs.DDM(), study(1).assign(correct=1), by="cue")
    assert set(points(fit, "quantiles").response) == {"correct"}
    assert points(fit, "accuracy").y_lower.between(0.7, 0.9).all()
    assert [panel.get_title() for panel in fit.plot("quantiles").axes] == ["correct"]


def test_people_can_be_named_late_and_covariates_are_averaged_over():
    trials = study(20, 30).rename(columns={"subject": "who"})
    trials = trials.assign(age=20 + trials.who, who="p" + trials.who.astype(str))
    fit = cs.fit(cs.DDM(), trials, by=["who", "age", "cue"])
    with pytest.raises(cs.InputError, match=r"40 conditions.*participant="):
        fit.plot("distributions")
    figure = fit.plot("distributions", participant="who")
    assert {panel.get_title() for panel in figure.axes} == set(CUES)
    assert "Mean over 20 people" in figure.get_suptitle()


def test_a_large_study_is_drawn_from_whole_people_and_says_so(trials, monkeypatch):
    monkeypatch.setattr(predictions, "MAX_CELLS", 3)
    fit = cs.fit(cs.DDM(), trials, by=["subject", "cue"])
    assert set(points(fit, "delta").cells) == {2}
    assert "Without 4 cells" in fit.plot("delta").get_suptitle()


def test_a_delta_plot_pairs_conditions_that_were_counterbalanced(trials, fit):
    session = (trials.subject + (trials.cue == CUES[0])) % 2
    found = points(cs.fit(cs.DDM(), trials.assign(x=session), by=["subject", "cue", "x"]), "delta")
    np.testing.assert_allclose(found.y[:5], points(fit, "delta").y)
    assert found.by_x.isna().all()


def test_figures_that_do_not_apply_say_why(trials, fit):
    between = trials.assign(group=trials.subject % 2)
    counts = {"hits": [30], "misses": [10], "false_alarms": [10], "correct_rejections": [30]}
    for other, words in (
        (cs.fit(cs.DDM(), between, by=["subject", "group"]), "two conditions that the same people"),
        (cs.fit(cs.DDM(), fit.summaries, by=["subject", "cue"]), "need trials"),
        (cs.fit(cs.SDT(), counts), "not a model of choices and their RTs"),
    ):
        with pytest.raises(cs.InputError, match=words):
            other.plot("delta")
    assert not hasattr(other, "predictions")
    with pytest.raises(cs.InputError, match=r"by cogsure.*Run the analysis again"):
        cs.load(Path(__file__).parents[2] / "stored" / "fit-2.cogsure").plot("delta")


@pytest.mark.whole_reports
def test_a_loaded_fit_draws_them_and_reports_them(fit, tmp_path):
    cs.save(fit, tmp_path / "fit.cogsure")
    back = cs.load(tmp_path / "fit.cogsure")
    pd.testing.assert_frame_equal(back.predictions, fit.predictions)
    assert pixels(figure := back.plot("accuracy")) == pixels(fit.plot("accuracy"))
    assert set(CUES) < {text.get_text() for text in figure.legends[0].get_texts()}
    back.report(tmp_path / "fit.html")
    assert (tmp_path / "fit.html").read_text("utf-8").count("Observed and predicted: ") == 4


def test_a_report_says_when_it_leaves_them_out(fit):
    assert "has 2 conditions" in rt_report.rt_section(fit)[0].blocks[0]


def test_the_command_draws_them(trials, command):
    trials.to_csv("t.csv", index=False)
    words = ["--by", "subject,cue", "--plot", "p.svg", "--plot-kind", "delta"]
    assert command("fit", "ddm", "t.csv", *words)[0] == 0
    assert "delta plot" in Path("p.svg").read_text("utf-8")
