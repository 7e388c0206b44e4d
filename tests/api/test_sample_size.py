from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import cogsure as cs

AT = {"drift": 1.5, "boundary": 1.3, "ndt": 0.3}
SD = {"drift": 0.45, "boundary": 0.22, "ndt": 0.05}
WITHIN = {"parameter": "drift", "sd": SD, "effect": 0.3, "effect_sd": 0.25, "workers": 1}
pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def trials_of(people, trials, seed):
    rng, person = np.random.default_rng(seed), np.arange(people).repeat(2)
    second = np.tile([0, 1], people)
    at = {name: AT[name] + SD[name] * rng.standard_normal(people)[person] for name in AT}
    at["drift"] += second * rng.normal(0.3, 0.25, people)[person]
    at |= {"person": person, "condition": np.where(second, "b", "a")}
    return [cs.simulate(cs.DDM(), trials, at, rng=rng) for _ in range(2)]


@pytest.mark.parametrize(
    ("options", "variance", "df"),
    [
        ({"effect": 0.3, "effect_sd": 0.2}, (0.04 + 2 / 20) / 12, 11),
        ({"effect": 0.3, "compare": "between"}, (0.25 + 1 / 20) * 4 / 12, 10),
        ({"null": 0.7}, (0.25 + 1 / 20) / 12, 11),
    ],
)
def test_a_linear_model_has_the_power_of_the_t_test(options, variance, df):
    design = {"x1": [1, 1, -1, -1], "x2": [1, -1, 1, -1]}
    grid = {"participants": 12, "trials": 20, "sd": {"b1": 0.5}, "workers": 1}
    plan = cs.sample_size(
        cs.Linear(), design, {"b1": 1, "b2": 3}, parameter="b1", **grid, **options
    )
    row, critical = plan.table.iloc[0], stats.t.ppf(0.975, df)
    assert row.power == pytest.approx(stats.nct.sf(critical, df, 0.3 / variance**0.5), abs=0.015)
    sd = stats.chi.mean(df) * (variance / df) ** 0.5
    assert row.width == pytest.approx(2 * critical * sd, rel=0.02)
    assert row.reliability == pytest.approx(0.25 / 0.3, abs=0.01)


def test_predictions_hold_on_simulated_trials():
    row = cs.sample_size(cs.DDM(), 60, AT, participants=16, trials=60, **WITHIN).table.iloc[0]
    fits = [cs.fit(cs.DDM(), t, by=["condition", "person"]) for t in trials_of(6000, 60, 0)]
    drift = np.array([fit.measurements.values[:, 0].reshape(2, -1) for fit in fits])
    change = drift[:, 1] - drift[:, 0]
    studies = np.random.default_rng(0).choice(change.ravel(), (16, 10_000))
    assert row.power == pytest.approx(
        np.mean(stats.ttest_1samp(studies, 0).pvalue < 0.05), abs=0.03
    )
    assert row.reliability == pytest.approx(np.corrcoef(drift[:, 0])[0, 1], abs=0.05)
    assert row.difference_reliability == pytest.approx(np.corrcoef(change)[0, 1], abs=0.05)


def test_a_large_pilot_plans_as_its_population_does():
    pilot = cs.fit(
        cs.DDM(), trials_of(1500, 100, 1)[0], formula="~ condition", participant="person"
    )
    grid = {"participants": 14, "trials": 100}
    found = cs.sample_size(cs.DDM(), 100, pilot, parameter="drift", **grid)
    stated = cs.sample_size(cs.DDM(), 100, AT, **WITHIN, **grid)
    columns = ["power", "width", "reliability"]
    assert np.allclose(found.table[columns], stated.table[columns], atol=0.07)
    assert "pilot" in str(found)


def test_the_cheapest_design_meets_every_goal_and_follows_the_costs():
    plan = cs.sample_size(cs.DDM(), 100, AT, power=0.9, reliability=0.8, **WITHIN)
    enough = plan.table.query("power >= 0.9 and reliability >= 0.8")
    assert plan.cheapest["cost"] == (enough.participants * (100 + 2 * enough.trials)).min()
    assert f"{plan.cheapest['participants']} participants with" in str(plan)
    assert len(plan.plot().axes) == 2
    cheap, dear = (cs.sample_size(cs.DDM(), 100, AT, person_cost=c, **WITHIN) for c in (1, 1e5))
    assert dear.cheapest["trials"] > cheap.cheapest["trials"]
    assert dear.cheapest["participants"] < cheap.cheapest["participants"]
    assert (plan.table.groupby("trials").power.diff().dropna() >= -1e-9).all()


def test_a_goal_out_of_reach_is_said_to_be():
    plan = cs.sample_size(cs.DDM(), 100, AT, reliability=0.999, **WITHIN)
    assert plan.cheapest is None
    assert "No design" in str(plan)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameter": "bias"}, "choose one of"),
        ({"sd": None}, "Give sd for drift"),
        ({"sd": {"drift": -1}}, "from 0 to"),
        ({"effect": None}, "Power needs an effect"),
        ({"effect_sd": None}, "give effect_sd"),
        ({"null": 1}, "does not apply"),
        ({"participants": [1, 20]}, "whole numbers from 2"),
        ({"trials": 10**9}, "to 20,000"),
        ({"power": 80}, "from 0 to 1"),
        ({"parameter": "boundary", "effect": -2}, "with the effect"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(cs.InputError, match=message):
        cs.sample_size(cs.DDM(), 100, AT, **WITHIN | change)


def test_the_command_writes_the_table_and_the_plot(command):
    status, out, _ = command(
        *("sample-size", "sdt", 100, "--at", "d_prime=1.5,criterion=0", "--sd", "d_prime=0.5"),
        *("--parameter", "d_prime", "--compare", "between", "--effect", 0.4),
        *("--participants", "20:100:5", "--trials", "40,80", "--out", "a.csv", "--plot", "a.png"),
    )
    assert status == 0
    assert "in two groups" in out
    assert len(pd.read_csv("a.csv")) == 10
    assert Path("a.png").exists()


def test_the_report_and_methods_state_the_plan_and_survive_saving(command):
    status, _, _ = command(
        *("sample-size", "ddm", 100, "--at", "drift=1.5,boundary=1.3,ndt=0.3", "--sd", "drift=0.4"),
        *("--parameter", "drift", "--effect", 0.3, "--effect-sd", 0.2, "--trials", "50,100"),
        *("--report", "plan.html", "--save", "plan.cogsure"),
    )
    assert status == 0
    plan, page = cs.load("plan.cogsure"), Path("plan.html").read_text(encoding="utf-8")
    size = "{participants} participants with {trials} trials".format(**plan.cheapest)
    assert all(words in plan.methods for words in (size, "drift 1.5 (0.4)", "differs by 0.3"))
    assert all(words in page for words in (size, "<img", "Wagenmakers"))
    plan.report("again.html")
    assert size in Path("again.html").read_text(encoding="utf-8")


def test_one_design_that_falls_short_has_a_report_with_its_power(tmp_path):
    plan = cs.sample_size(cs.DDM(), 40, AT, participants=6, trials=40, **WITHIN)
    plan.report(tmp_path / "plan.html")
    assert "No design tried gives power" in plan.methods
    page = (tmp_path / "plan.html").read_text(encoding="utf-8")
    assert f"power {plan.table.power[0]:.2f}" in page
    assert 'id="verdict" class="care"' in page


LEARNERS = {"learning_rate": 0.45, "sensitivity": 5}
PATIENTS = {"sd": {"learning_rate": 0.2}, "parameter": "learning_rate", "compare": "between"}


def test_a_width_is_in_the_units_of_the_effect(tmp_path):
    """At any power, a t test's interval is a fixed multiple of the effect."""
    task = cs.bandit(80, [0.8, 0.2], reverse_every=20)
    plan = cs.sample_size(cs.DeltaRule(), task, LEARNERS, effect=-0.12, trials=[40, 80], **PATIENTS)
    row = plan.fewest.iloc[1]
    assert row.width == pytest.approx(0.12 * 2 * 1.96 / (1.96 + stats.norm.ppf(row.power)), 0.02)
    assert "Cohen's d of 0.6" in plan.methods
    assert f"in two groups of {plan.cheapest['participants'] // 2}" in plan.methods
    assert f"With 80 trials it takes {row.participants:.0f} participants." in plan.methods
    assert "parameter='logit(learning_rate)'" in str(plan)
    cs.write_table(plan.fewest, tmp_path / "plan.md")
    assert "e+0" not in (tmp_path / "plan.md").read_text(encoding="utf-8")


def test_a_learners_reliability_is_that_of_shrunken_estimates_and_says_so():
    task, rng = cs.bandit(60, [0.8, 0.2], reverse_every=20), np.random.default_rng(0)
    at = LEARNERS | {"person": range(400), "learning_rate": expit(rng.normal(-0.2, 0.9, 400))}
    asked = {"parameter": "logit(learning_rate)", "sd": {"learning_rate": 0.9}, "null": 0.3}
    plan = cs.sample_size(cs.DeltaRule(), task, LEARNERS, trials=60, **asked)
    sessions = (cs.simulate(cs.DeltaRule(), task, at, rng=rng) for _ in range(2))
    fits = [cs.fit(cs.DeltaRule(), trials, participant="person") for trials in sessions]
    rates = [logit(fit.shrunken.query("parameter == 'learning_rate'").estimate) for fit in fits]
    assert plan.cheapest["reliability"] == pytest.approx(np.corrcoef(rates)[0, 1], abs=0.08)
    assert "shrunken estimates" in plan.methods


def test_ranges_and_standardised_effects_are_refused_with_advice():
    with pytest.raises(cs.InputError, match="For a range, give its middle"):
        cs.sample_size(cs.DDM(), 100, AT | {"drift": (1, 2)}, **WITHIN)
    with pytest.raises(cs.InputError, match="multiply a Cohen's d by the SD"):
        cs.sample_size(cs.DeltaRule(), cs.bandit(80, [0.8, 0.2]), LEARNERS, effect=0.6, **PATIENTS)


@pytest.mark.parametrize("stated", [1.0, None])
def test_a_plan_keeps_its_pilots_deadline(command, stated):
    trials = trials_of(12, 150, 2)[0]
    trials["rt"] = trials.rt.mask(trials.rt > 1)
    pilot = cs.fit(cs.DDM(), trials, formula="~ condition", participant="person", deadline=stated)
    cs.save(pilot, "pilot.cogsure")
    asked = {"parameter": "drift", "trials": 100, "workers": 1}
    plan = cs.sample_size(cs.DDM(), 100, pilot, **asked)
    assert "with a deadline of 1 s" in plan.methods
    assert "“condition: b − a”" in plan.methods
    assert plan.table.equals(cs.sample_size(cs.DDM(), 100, pilot, deadline=1, **asked).table)
    assert "deadline" not in cs.sample_size(cs.DDM(), 100, pilot, deadline=False, **asked).methods
    assert "deadline of 1 s" in cs.recover(cs.DDM(), 50, "pilot.cogsure", n_people=10).title
    models = {"ez": cs.DDM(), "biased": cs.Diffusion(free=[*AT, "start"])}
    people = {"ez": pilot, "biased": AT | {"start": 0.6}}
    assert "deadline of 1 s" in cs.recover(models, 50, people, n_people=4).title

    flags = "--at", "pilot.cogsure", "--parameter", "drift", "--trials", 100
    assert command("sample-size", "ddm", 100, *flags)[1].strip() == str(plan)


def test_a_flag_that_is_left_out_is_explained(command):
    status, _, error = command("recover", "ddm", 100, "--at", "drift=1:2")
    assert status == 2
    assert "--model cpt" in error
    flags = "--at", "pilot.csv", "--parameter", "drift"
    assert "first run fit" in command("sample-size", "ddm", 100, *flags)[2]


def test_the_stated_error_allows_for_the_correction_at_a_ceiling():
    study = {
        "at": {"drift": 2.6, "boundary": 1.6, "ndt": 0.3},
        "sd": {"drift": 0.7, "boundary": 0.3, "ndt": 0.05},
        **{"parameter": "drift", "effect": 0.25, "effect_sd": 0.15, "participants": 24},
    }
    rows = [cs.sample_size(cs.DDM(), 120, trials=120, rng=seed, **study).table for seed in range(8)]
    spread = np.std([row.power[0] for row in rows], ddof=1)
    assert 0.5 < np.mean([row.power_error[0] for row in rows]) / spread < 3
