"""A conflict task as it is really run, from trials that are simulated without cogsure."""

import re

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

TRUTH = {"drift": 3.0, "boundary": 1.1, "ndt": 0.3, "amplitude": 0.22}
MODEL = cs.Conflict(free=list(TRUTH), fixed={"tau": 0.1, "ndt_range": 0.1})
KINDS = np.array(["incongruent", "neutral", "congruent"])


def walk(n, seed=0, step=0.0005):
    rng, sign = np.random.default_rng(seed), np.arange(n) % 3 - 1
    x, rt, live = np.zeros(n), np.zeros(n), np.arange(n)
    # A walk in steps overshoots its bound by this much on average.
    bound, time = TRUTH["boundary"] / 2 - 0.5826 * step**0.5, 0.0
    while len(live):
        time += step
        pull = TRUTH["amplitude"] / 0.1 * (1 - time / 0.1) * np.exp(1 - time / 0.1)
        x[live] += rng.normal((TRUTH["drift"] + sign[live] * pull) * step, step**0.5)
        rt[live] = time
        live = live[abs(x[live]) < bound]
    rt += TRUTH["ndt"] + rng.uniform(-0.05, 0.05, n)
    return pd.DataFrame({"congruency": KINDS[sign + 1], "rt": rt, "correct": 1 * (x > 0)})


TRIALS = walk(4500).assign(subject=np.arange(4500) // 750)


@pytest.fixture(scope="module")
def pooled():
    return cs.fit(MODEL, TRIALS, participant=False, confidence_level=0.99)


def test_neutral_trials_have_no_pulse(pooled):
    table = pooled.table.set_index("parameter")
    assert table.n.min() > 4490
    for name, value in TRUTH.items():
        assert table.lower[name] < value < table.upper[name]
    means = pooled.predictions.query("figure == 'quantiles' and response == 'correct'")
    assert set(means.congruent) == set(KINDS)
    assert means.y_predicted.to_numpy() == pytest.approx(means.y.to_numpy(), abs=0.025)


def test_the_delta_plot_leaves_out_neutral_trials(pooled):
    delta = pooled.predictions.query("figure == 'delta'")
    assert set(delta.contrast) == {"incongruent − congruent"}
    medians = TRIALS[TRIALS.correct == 1].groupby("congruency").rt.median()
    found = delta.y[delta["quantile"] == 0.5].item()
    assert found == pytest.approx(medians.incongruent - medians.congruent, abs=0.003)


@pytest.mark.parametrize("labels", [("i", "n", "c"), (0, 0.5, 1), ("n", "neutral", "y")])
def test_other_spellings_of_neutral(labels):
    few = TRIALS[:300]
    spelt = few.assign(congruency=few.congruency.map(dict(zip(KINDS, labels, strict=True))))
    pd.testing.assert_frame_equal(cs.fit(MODEL, spelt).table, cs.fit(MODEL, few).table)


def test_simulated_neutral_trials_can_be_fitted():
    design = {"congruent": list(KINDS), "trials": [400] * 3}
    trials = cs.simulate(MODEL, design, TRUTH, rng=0)
    assert "neither" in cs.fit(MODEL, trials).reading[-1]
    assert trials.groupby("congruent").rt.mean().is_monotonic_decreasing


@pytest.mark.parametrize("options", [{"formula": "~ congruency"}, {"by": "Congruency"}])
def test_congruency_cannot_split_every_parameter(options):
    with pytest.raises(cs.InputError, match="must fit its levels together"):
        cs.fit(MODEL, TRIALS, **options)


def test_the_verdict_on_a_ddm_names_the_conflict_model():
    fit = cs.fit(cs.DDM(), TRIALS, formula="~ congruency")
    assert any("on incongruent trials" in one and "Conflict" in one for one in fit.verdict.points)


@pytest.mark.parametrize("model", [MODEL, cs.DDM(), cs.LBA(choices=2, fixed={"contaminants": 0})])
def test_a_guesser_is_named_and_marks_the_effects(model):
    trials = TRIALS.groupby("subject").head(120).copy()
    trials.loc[trials.subject == 4, "correct"] = np.arange(120) % 2
    fit = cs.fit(model, trials, participant="subject")
    (point,) = (one for one in fit.verdict.points if one.startswith("person near chance"))
    assert point.endswith("subject not in [4]")
    assert fit.effects.notes.str.contains("person near chance").all()


@pytest.fixture(scope="module")
def groups():
    trials = TRIALS.groupby("subject").head(120)
    trials = trials.assign(group=np.where(trials.subject < 3, "a", "b"))
    return cs.fit(MODEL, trials, formula="~ group")


@pytest.mark.parametrize("name", ["effects.md", "effects.tex"])
def test_a_table_for_a_paper_has_means_and_ratios(groups, tmp_path, name):
    cs.write_table(groups.effects, tmp_path / name)
    text = (tmp_path / name).read_text("utf-8").replace(r"$\times$", "×")
    mean, ratio = np.exp(groups.effects.query("parameter == 'ndt'").estimate)
    assert f" {mean:.3f} " in text
    assert f"× {ratio:#.3g} " in text


def test_means_are_in_the_parameters_own_units(groups, tmp_path):
    means = groups.means.query("parameter == 'ndt'")
    assert list(means.group) == ["a", "b"]
    logs = groups.effects.query("parameter == 'ndt'").estimate.cumsum()
    assert means.estimate.to_numpy() == pytest.approx(np.exp(logs.to_numpy()))
    groups.report(tmp_path / "report.html")
    assert "Each group and condition" in (tmp_path / "report.html").read_text("utf-8")


def test_no_mean_is_given_at_one_persons_covariate():
    trials = TRIALS.groupby("subject").head(100)
    model = cs.Diffusion(free=["drift", "boundary", "ndt"])
    trials = trials.assign(x=np.random.default_rng(0).normal(size=600))
    fit = cs.fit(model, trials, formula={"drift": "~ x"})
    with pytest.raises(AttributeError, match="depend on a covariate"):
        _ = fit.means


@pytest.mark.parametrize("kind", ["cells", "people", "effects", "shrinkage"])
def test_many_panels_take_two_rows(kind):
    model = cs.Diffusion(free=["drift", "boundary", "ndt", "ndt_range", "contaminants"])
    figure = cs.fit(model, TRIALS.groupby("subject").head(60), participant="subject").plot(kind)
    assert [panel.get_subplotspec().rowspan.start for panel in figure.axes] == [0, 0, 0, 1, 1]


def test_the_share_past_a_deadline_is_not_swollen_by_guesses():
    rng, trials = np.random.default_rng(0), TRIALS.copy()
    late = (trials.rt >= 0.9).mean()
    trials.loc[:199, ["rt", "correct"]] = np.c_[rng.uniform(0.1, 0.9, 200), rng.integers(0, 2, 200)]
    model = cs.Conflict(free=[*TRUTH, "contaminants"], fixed={"tau": 0.1, "ndt_range": 0.1})
    methods = cs.fit(model, trials, participant=False, deadline=0.9).methods
    stated = re.search(r"estimated ([\d.]+)% of decisions beyond", methods)
    assert float(stated[1]) / 100 == pytest.approx(late, abs=0.005)
