"""A likelihood model's joint population."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit, log_expit, logsumexp, softmax

import cogsure as cs
from cogsure.analysis.planning.joint import Informed
from cogsure.core.labels import Quantity
from cogsure.core.scales import natural_scale

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
GAMBLES = pd.read_csv(Path(__file__).parents[3] / "examples" / "gambles.csv")
OFFERS = pd.DataFrame({"large": 80, "delay": np.tile([10, 40, 160], 10)})
OFFERS["small"] = np.round(80 / (1 + np.geomspace(5e-4, 0.2, 30) * OFFERS.delay))
TREE = cs.MPT("old hit r\nold hit (1-r)*g\nold miss (1-r)*(1-g)\nnew alarm g\nnew no 1-g")


def discounters(people, conditions=1, seed=0, effect=0.0, careless=0.0):
    """Group 1 has a log sensitivity that is lower by `careless`."""
    rng, person = np.random.default_rng(seed), np.arange(people).repeat(conditions)
    condition, own = np.tile(range(conditions), people), rng.normal(size=(2, people))[:, person]
    at = {
        "subject": person,
        "group": person % 2,
        "session": np.array(list("abcdefghijklmno"))[condition],
    }
    at["k"] = 0.01 * np.exp(own[0] + effect * condition)
    at["sensitivity"] = 0.3 * np.exp(0.4 * own[1] - 0.3 * own[0] - careless * at["group"])
    return cs.simulate(cs.Discounting(), OFFERS, at, rng=rng), pd.DataFrame(at)


@pytest.fixture(scope="module")
def fit():
    return cs.fit(cs.Discounting(), discounters(60, 2, effect=0.5)[0], formula="~ session")


def test_it_is_the_maximum_of_the_marginal_likelihood():
    model, grid = cs.Discounting(fixed={"sensitivity": 0.05}), np.linspace(-11.5, 4.6, 800)
    at = {"subject": range(150), "k": 0.01 * np.exp(np.random.default_rng(0).normal(size=150))}
    trials = cs.simulate(model, OFFERS, at, rng=0)
    odds = 0.05 * (80 / (1 + np.outer(np.exp(grid), trials.delay)) - trials.small.to_numpy())
    loglik = log_expit((2 * trials.response.to_numpy() - 1) * odds).reshape(800, 150, -1).sum(2).T
    best = optimize.minimize(
        lambda x: -logsumexp(loglik + stats.norm.logpdf(grid, *x), 1).sum(),
        [-4, 1],
        method="Nelder-Mead",
    )
    fit = cs.fit(model, trials, participant="subject")
    assert [fit.effects.estimate[0], fit.between.sd[0]] == pytest.approx(best.x, abs=0.015)
    weights = softmax(loglik + stats.norm.logpdf(grid, *best.x), 1)
    assert np.log(fit.shrunken.estimate).tolist() == pytest.approx(weights @ grid, abs=0.03)
    upper = [np.interp(0.975, own, grid) for own in weights.cumsum(1)]
    assert np.median(abs(np.log(fit.shrunken.upper) - upper)) < 0.06


def test_normal_errors_give_the_t_test():
    rng, x = np.random.default_rng(0), pd.DataFrame({"x1": [-1, 1] * 10, "x2": 0})
    model = cs.Linear(noise=1, fixed={"b2": 0})
    trials = cs.simulate(model, x, {"subject": range(12), "b1": rng.normal(1, 1, 12)}, rng=0)
    fit = cs.fit(model, trials, participant="subject")
    own, row = fit.table.estimate, fit.effects.iloc[0]
    interval = stats.ttest_1samp(own, 0).confidence_interval()
    assert [row.lower, row.upper] == pytest.approx(interval, abs=0.01)
    assert fit.between.sd[0] == pytest.approx((own.var() - 1 / 20) ** 0.5, rel=0.02)


def test_effects_stand_on_the_natural_scale_and_print_as_ratios(fit):
    effects, between = (own.set_index(["parameter", "term"]) for own in (fit.effects, fit.between))
    row = effects.loc["k", "session[T.b]"]
    assert row.scale == "log"
    assert row.lower < 0.5 < row.upper < row.lower + 0.4
    assert f"× {np.exp(row.estimate):.3g} [{np.exp(row.lower):.3g}," in str(fit)
    assert between.lower["k", "Intercept"] < 1 < between.upper["k", "Intercept"] < 1.7
    assert between.lower["k", "session[T.b]"] == 0
    assert "marginal likelihood" in fit.methods
    truth = discounters(60, 2, effect=0.5)[1].k.to_numpy()
    errors = [
        np.log(t.query("parameter == 'k'").estimate / truth).std()
        for t in (fit.shrunken, fit.table)
    ]
    assert errors[0] < 0.8 * errors[1]


def test_a_level_is_tested_against_a_meaningful_value_or_none(fit):
    assert fit.effects.p.isna().tolist() == [True, False, True, False]
    level = fit.contrast("k", {"Intercept": 1}, null=fit.effects.upper[0])
    assert level.p[0] == pytest.approx(0.05)
    with pytest.raises(cs.InputError, match="null is 'one'"):
        fit.contrast("k", {"Intercept": 1}, null="one")
    at = {"subject": range(12), "alpha": 0.7, "gamma": 0.6, "loss_aversion": 1, "sensitivity": 0.3}
    choices = cs.simulate(cs.CPT(), GAMBLES, at, rng=0)
    for formula in (None, {"identity(loss_aversion)": "~ 1"}):
        effects = cs.fit(cs.CPT(), choices, formula=formula, participant="subject").effects
        assert effects.set_index("parameter").p["loss_aversion"] > 0.05
    ez = cs.simulate(
        cs.DDM(), 60, {"subject": range(8), "drift": 1, "boundary": 1, "ndt": 0.3}, rng=0
    )
    assert cs.fit(cs.DDM(), ez, participant="subject").effects.p.isna().tolist() == [0, 1, 1]


def test_a_parameter_that_the_data_do_not_inform_has_no_estimate():
    at = {"subject": np.arange(12).repeat(2), "frame": ["gain", "mixed"] * 12, "alpha": 0.7}
    at |= {"gamma": 0.7, "loss_aversion": 2, "sensitivity": 0.3}
    trials = cs.simulate(cs.CPT(), GAMBLES, at, rng=0)
    trials = trials[(trials.frame == "mixed") | (trials.filter(like="_x") >= 0).all(axis=1)]
    gains = cs.fit(cs.CPT(), trials.query("frame == 'gain'"), participant="subject")
    for table, column in ((gains.effects, "upper"), (gains.between, "sd"), (gains.shrunken, "se")):
        assert (table[column].isna() == (table.parameter == "loss_aversion")).all()
    assert "loss_aversion not informed" in gains.effects.notes[2]
    with pytest.raises(cs.InputError, match="no population mean of loss_aversion"):
        cs.sample_size(cs.CPT(), GAMBLES, gains, parameter="alpha", null=1)
    both = cs.fit(cs.CPT(), trials, formula={"loss_aversion": "~ 0 + frame"})
    assert both.effects.estimate.isna().tolist() == [True, False]
    assert both.effects.lower[1] < np.log(2) < both.effects.upper[1]


def test_a_trees_people_differ_though_some_are_on_a_bound():
    own = np.random.default_rng(0).normal(size=(2, 80))
    at = {"subject": range(80), "r": expit(2 + 0.8 * own[0]), "g": expit(-1 + 0.35 * own[1])}
    fit = cs.fit(TREE, cs.simulate(TREE, 30, at, rng=0), participant="subject")
    assert (fit.table.estimate == 1).sum() > 5
    assert fit.effects.scale.tolist() == ["logit"] * 2
    sd, effects = (own.set_index("parameter").loc[["r", "g"]] for own in (fit.between, fit.effects))
    assert ((effects.lower < [2, -1]) & (effects.upper > [2, -1])).all()
    assert sd.sd.tolist() == pytest.approx([0.8, 0.35], abs=0.2)
    assert fit.shrunken.upper.max() < 1


def test_a_mean_stays_within_the_bounds():
    model = cs.Discounting(bounds={"k": (1e-4, 0.002)})
    fit = cs.fit(model, discounters(20)[0], participant="subject")
    assert np.exp(fit.effects.upper[0]) == pytest.approx(0.002)
    assert max(fit.constrained.upper[0], np.exp(fit.effects.estimate[0])) < 0.00201
    assert "k at a limit" in fit.verdict.names


def test_a_group_difference_in_a_parameter_with_no_formula_is_allowed_for():
    trials = discounters(150, careless=1.2)[0]
    alone, both = (
        cs.fit(cs.Discounting(), trials, formula=f) for f in ({"k": "~ group"}, "~ group")
    )
    assert alone.effects.estimate.tolist() == pytest.approx(both.effects.estimate[:2], abs=0.02)
    assert alone.between.parameter.tolist() == ["k", "sensitivity"]
    wrong = cs.fit(cs.Discounting(), trials, formula={"k": "~ group", "sensitivity": "~ 1"})
    assert "lack of fit in sensitivity" in wrong.effects.notes[1]


@pytest.mark.parametrize("conditions", [8, 14])
def test_many_conditions_in_few_people_cost_no_precision(conditions):
    trials, at = discounters(10, conditions)
    fit = cs.fit(cs.Discounting(), trials, by="session", participant="subject")
    assert ("fitted apart" in str(fit)) == (conditions == 14)
    assert "population not settled" not in fit.verdict.names
    people = np.log(at.k[::conditions])
    assert fit.effects.estimate[0] == pytest.approx(people.mean(), abs=0.1)
    assert fit.effects.se[0] == pytest.approx(people.sem(), rel=0.2)


@settings(max_examples=4)
@given(st.integers(0, 99), st.integers(-6, 6), st.integers(-100, 100))
def test_a_covariates_unit_and_origin_change_only_its_weights(seed, power, origin):
    trials = discounters(12, seed=seed)[0]
    trials["age"] = trials.subject**1.5
    moved = trials.assign(age=(trials.age + origin) * 10.0**power).sample(frac=1, random_state=0)
    one, other = (cs.fit(cs.Discounting(), own, formula="~ age") for own in (trials, moved))
    assert other.effects.p[1] == pytest.approx(one.effects.p[1], abs=1e-3)
    assert other.shrunken.estimate.tolist() == pytest.approx(one.shrunken.estimate, rel=1e-3)


def test_a_covariate_with_too_few_digits_is_refused():
    trials = discounters(20)[0]
    with pytest.raises(cs.InputError, match="'time' of k varies too little"):
        cs.fit(cs.Discounting(), trials.assign(time=1.8e9 + trials.subject), formula="~ time")


def test_a_formula_chooses_the_scale(command):
    trials = discounters(8, 2)[0]
    own = cs.fit(cs.Discounting(), trials, formula={"identity(k)": "~ session"})
    assert own.effects.scale.tolist() == own.coefficients.scale[:2].tolist() == ["identity"] * 2
    one = trials.query("subject == 0")
    pooled = cs.fit(cs.Discounting(), one, formula={"log(k)": "~ session"}, by="session")
    k = pooled.table.query("parameter == 'k'").estimate.to_numpy()
    assert pooled.effects.estimate[1] == pytest.approx(np.log(k[1] / k[0]))
    trials.to_csv("trials.csv", index=False)
    assert "× " in command("fit", "discounting", "trials.csv", "--formula", "log(k) ~ session")[1]
    for formula, message in (
        ({"logit(k)": "~ 1"}, "a logit scale takes only 0 to 1"),
        ({"sqrt(k)": "~ 1"}, "There is no scale 'sqrt'"),
        ({"log(k)": "~ 1", "k": "~ 1"}, "gives k twice"),
    ):
        with pytest.raises(cs.InputError, match=message):
            cs.fit(cs.Discounting(), trials, formula=formula)
    ez = cs.simulate(cs.DDM(), 60, {"drift": 1, "boundary": 1, "ndt": 0.3}, rng=0)
    with pytest.raises(cs.InputError, match="only for a likelihood model"):
        cs.fit(cs.DDM(), ez, formula={"log(boundary)": "~ 1"})


@pytest.mark.parametrize(
    ("lower", "upper", "unit", "scale"),
    [(0, 1, "", "logit"), (0.001, 0.999, "", "logit"), (1e-5, 1, "", "log"), (0.02, 1, "s", "log")],
)
def test_only_a_proportion_gets_the_logit(lower, upper, unit, scale):
    assert natural_scale(Quantity("x", "", unit, lower, upper)).name == scale


def test_a_model_keeps_its_scales_in_another_process():
    scales = pickle.loads(pickle.dumps(TREE)).natural_scales
    assert scales["g"] is TREE.natural_scales["g"]


def test_estimating_the_covariance_costs_precision_only_if_people_weigh_unequally():
    level, change = np.random.default_rng(0).normal(size=(2, 2000))
    values, contrast = np.column_stack([level, level + 0.2 * change]), np.array([-1, 1])
    ratios = []
    for slope in (0, 1.5):
        information = 5 * np.exp(slope * level)[:, None, None] * np.eye(2)
        people = Informed(values, information, [np.ones((2, 1)), contrast[:, None]])
        weights = np.linalg.inv(np.cov(values.T) + np.linalg.inv(information))
        known = contrast @ np.linalg.inv(weights.mean(0)) @ contrast
        ratios.append(people.precision(people.typical(40), 40, contrast)[0] / known)
    assert ratios[0] == pytest.approx(1, abs=0.01)
    assert ratios[1] > 1.15


def test_no_plan_is_made_for_a_parameter_that_is_not_identified():
    tree = cs.MPT("old hit a*b\nold miss a*(1-b)\nold miss 1-a\nnew alarm g\nnew no 1-g")
    at, asked = {"a": 0.7, "b": 0.6, "g": 0.3}, {"effect": 0.1, "effect_sd": 0.05, "trials": 40}
    assert cs.sample_size(tree, 40, at, parameter="g", sd={"g": 0.1}, **asked).cheapest
    with pytest.raises(cs.InputError, match="does not identify a"):
        cs.sample_size(tree, 40, at, parameter="a", sd={"a": 0.1}, **asked)


def test_a_plan_says_when_its_design_is_too_weak_to_trust():
    at, asked = {"k": 0.01, "sensitivity": 0.3}, {"sd": {"k": 1}, "effect": 0.3, "trials": 30}
    for spread in (0, 1):
        plan = cs.sample_size(
            cs.Discounting(), OFFERS, at, parameter="log(k)", effect_sd=spread, **asked
        )
        assert ("leave a margin" in " ".join(str(plan).split())) == (spread == 0)


def test_correlations_and_reliabilities_come_from_the_population():
    trials, at = discounters(200, 2)
    fit = cs.fit(cs.Discounting(), trials, by="session", participant="subject")
    table = fit.correlations().table.set_index(["first", "first_condition", "second"])
    row = table.loc["log k", "a", "log sensitivity"]
    assert row.lower < np.corrcoef(np.log([at.k, at.sensitivity]))[0, 1] < row.upper < -0.2
    first = fit.reliability().table.query("condition == 'a'")
    own = np.log(fit.distribution.estimate["k"]).reshape(-1, 2)
    assert first.retest.iloc[0] == pytest.approx(np.corrcoef(own.T)[0, 1])
    assert first.reliability.tolist() == pytest.approx(first.retest.tolist(), abs=0.12)
    assert fit.reliability().table.query("condition == 'b - a'").retest.isna().all()
    with pytest.raises(cs.InputError, match="two values within people: 'session'"):
        fit.reliability(session="subject")


def test_a_pilot_gives_one_plan_whatever_the_seed(fit, tmp_path):
    cs.save(fit, tmp_path / "pilot.cogsure")
    plans = [
        cs.sample_size(
            cs.Discounting(), OFFERS, pilot, parameter="k", effect=0.1, trials=30, rng=seed
        )
        for pilot, seed in ((fit, 0), (cs.load(tmp_path / "pilot.cogsure"), 0), (fit, 1))
    ]
    pd.testing.assert_frame_equal(plans[0].table, plans[1].table)
    first, other = plans[0].cheapest, plans[2].cheapest
    assert other["participants"] == pytest.approx(first["participants"], rel=0.05)
    assert 0 < first["power_error"] < 0.01
    assert "correlated as in the pilot" in " ".join(str(plans[0]).split())
    same = plans[0].table.set_index("participants").width[60]
    assert same == pytest.approx(fit.effects.upper[1] - fit.effects.lower[1], rel=0.2)


def test_a_plan_on_the_log_scale_is_the_t_test_of_logs():
    at, asked = {"k": 0.01, "sensitivity": 0.3}, {"compare": "between", "participants": 60}
    plan = cs.sample_size(
        cs.Discounting(),
        OFFERS,
        at,
        parameter="log(k)",
        sd={"k": 1},
        effect=0.7,
        trials=3000,
        **asked,
    )
    expected = stats.nct.sf(stats.t.ppf(0.975, 58), 58, 0.7 * 15**0.5)
    assert plan.table.power[0] == pytest.approx(expected, abs=0.01)


def test_shrunken_values_predict_a_second_session_best(public_data):
    choices = pd.read_csv(public_data / "glockner_pachur2012" / "choices.csv")
    first, second = (own for _, own in choices.groupby("session"))
    fit, common = (cs.fit(cs.CPT(), first, participant=own) for own in ("participant", False))
    x, p = (second.filter(regex=f"_{kind}").to_numpy().reshape(-1, 2, 2) for kind in "xp")
    order = np.argsort(-abs(x), 2)
    x, p = (np.take_along_axis(own, order, 2) for own in (x, p))

    def loglik(table):
        values = table.estimate.to_numpy().reshape(-1, 4)
        own = values[pd.factorize(second.participant, sort=True)[0] % len(values)]
        alpha, gamma, loss_aversion, sensitivity = own.T[..., None, None]
        weight = p**gamma / (p**gamma).sum(2, keepdims=True) ** (1 / gamma)
        weight[..., 1] = np.where(x.prod(2) < 0, weight[..., 1], 1 - weight[..., 0])
        value = (sensitivity * weight * abs(x) ** alpha * np.where(x < 0, -loss_aversion, 1)).sum(2)
        return log_expit((2 * second.chose_a - 1) * (value[:, 0] - value[:, 1])).sum()

    assert loglik(fit.shrunken) > max(loglik(fit.table), loglik(common.table)) + 50


def test_a_population_is_the_same_in_pieces_of_one_person(monkeypatch, elsewhere):
    rng, model = np.random.default_rng(0), cs.Diffusion(free=["drift", "boundary", "ndt"])
    at = {"drift": rng.normal(1.5, 0.4, 16), "boundary": rng.normal(1.4, 0.2, 16), "ndt": 0.3}
    trials = cs.simulate(model, 60, at | {"who": np.arange(16) // 2, "c": ["a", "b"] * 8}, rng=rng)
    trials = trials[(trials.who != 3) | (trials.index % 60 == 0)]  # Too few for an estimate.

    def effects():
        with pytest.warns(cs.CogsureWarning):
            fit = cs.fit(model, trials, formula={"drift": "~ c"}, participant="who", workers=2)
        return fit.effects[["estimate", "se"]].to_numpy()

    whole = effects()
    monkeypatch.setattr("cogsure.engines.likelihood.population.people._PIECE", 1)
    with elsewhere():
        assert effects() == pytest.approx(whole, rel=1e-4)
