"""Deadlines and cut-offs, on simulated trials."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogsure as cs
from cogsure.engines.ez.edges import Tail, find_ends

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
DDM = {"drift": 1.2, "boundary": 1.4, "ndt": 0.3}
MODELS = {
    "ddm": (cs.DDM(), DDM),
    "correct RTs": (cs.DDM(rt_moments="correct"), DDM),
    "robust": (cs.DDM(robust=True), DDM),
    "cdm": (cs.CDM(), DDM | {"angle": 0.3, "drift": 2}),
}
each_model = pytest.mark.parametrize(("model", "truth"), MODELS.values(), ids=MODELS)


def simulated(model, truth, n, cells, seed=0):
    return cs.simulate(model, n, truth | {"cell": np.arange(cells)}, rng=seed)


def blank(trials, rows):
    answers = trials.columns.intersection(["rt", "correct", "angle"])
    return trials.assign(**{name: trials[name].mask(rows) for name in answers})


def coverage(model, trials, truth, **options):
    table = cs.fit(model, trials, by="cell", n_resamples=400, **options).table
    true = table.parameter.map(truth)
    return 100 * ((table.lower <= true) & (true <= table.upper)).groupby(table.parameter).mean()


@each_model
@pytest.mark.parametrize("way", ["kept", "removed", "unstated", "max_rt", "with lapses"])
def test_intervals_hold_with_a_deadline(model, truth, way):
    trials = simulated(model, truth, 150, 2500)
    deadline = trials.rt.quantile(0.95 if way == "with lapses" else 0.88)
    late, lapse = trials.rt >= deadline, np.random.default_rng(1).random(len(trials)) < 0.05
    data, options = {
        "kept": (blank(trials, late), {}),
        "removed": (trials[~late], {"deadline": deadline}),
        "unstated": (trials[~late], {}),
        "max_rt": (trials, {"max_rt": deadline}),
        "with lapses": (blank(trials, late | lapse), {}),
    }[way]
    covered = coverage(model, data, truth, **options)
    assert covered.between(93, 97.5).all(), covered


def test_without_the_correction_they_do_not():
    trials = simulated(cs.DDM(), DDM, 200, 300)
    assert coverage(cs.DDM(), trials[trials.rt < 1.3], DDM, deadline=False)["ndt"] < 10


@each_model
def test_a_large_sample_gives_the_truth(model, truth):
    trials = simulated(model, truth, 300_000, 1)
    early, late = trials.rt.quantile([0.04, 0.75])
    for data, options in (
        (trials[trials.rt < late], {"deadline": late}),
        (trials, {"min_rt": early, "max_rt": late}),
    ):
        assert cs.fit(model, data, **options).distribution.estimate == pytest.approx(truth, 0.03)


def test_responses_missing_at_random_are_left_out_and_no_more():
    trials = simulated(cs.DDM(), DDM, 200, 40)
    lapse = np.random.default_rng(1).random(len(trials)) < 0.05
    fit = cs.fit(cs.DDM(), blank(trials, lapse), by="cell")
    pd.testing.assert_frame_equal(fit.table, cs.fit(cs.DDM(), trials[~lapse], by="cell").table)
    assert "missing at random" in fit.methods


def test_one_inattentive_person_among_attentive_ones_is_covered():
    trials = simulated(cs.DDM(), DDM, 200, 10_000)
    lapse = (np.random.default_rng(1).random(len(trials)) < 0.08) & (trials.cell % 20 == 0)
    fit = cs.fit(cs.DDM(), blank(trials, lapse | (trials.rt > 1.5)), by="cell", n_resamples=200)
    own = fit.table.query("cell % 20 == 0 and parameter == 'boundary'")
    assert fit.summaries.lapses.mean() < 0.2
    assert ((own.lower < 1.4) & (own.upper > 1.4)).mean() > 0.92


def test_the_count_is_used_where_the_model_accounts_for_it():
    trials = simulated(cs.DDM(), DDM, 200, 1000)
    late = trials.rt >= 1.05
    kept, removed = (
        cs.fit(cs.DDM(), data, by="cell", deadline=1.05).distribution.estimate["boundary"]
        for data in (blank(trials, late), trials[~late])
    )
    assert kept.mean() == pytest.approx(1.4, abs=0.01)
    assert kept.std() < 0.65 * removed.std()


def test_deadlines_may_change_from_trial_to_trial():
    trials = simulated(cs.DDM(), DDM, 150, 1500)
    trials["limit"] = np.random.default_rng(1).uniform(1, 2, len(trials))
    late = trials.rt >= trials.limit
    for data in (blank(trials, late), trials[~late]):
        covered = coverage(cs.DDM(), data, DDM, deadline="limit")
        assert covered.between(93, 97.5).all(), covered


def test_each_conditions_own_edge_is_found():
    trials = simulated(cs.DDM(), DDM, 200, 30).assign(speed=lambda t: t.cell % 2)
    fit = cs.fit(cs.DDM(), trials[(trials.rt < 1) | (trials.speed == 0)], by=["cell", "speed"])
    found = fit.summaries.groupby("speed").deadline.max()
    assert list(found) == pytest.approx([np.nan, 1], abs=0.005, nan_ok=True)
    assert fit.verdict.names == ("RTs end abruptly",)


def test_trimming_by_each_persons_sd_is_noticed():
    people = {"boundary": np.linspace(1, 2.2, 30), "cell": np.arange(30)}
    trials = cs.simulate(cs.DDM(), 300, DDM | people, rng=0)
    own = trials.groupby("cell").rt
    fit = cs.fit(
        cs.DDM(), trials[trials.rt < own.transform("mean") + 2 * own.transform("std")], by="cell"
    )
    assert "RTs end abruptly" in fit.verdict.names
    assert np.mean(fit.distribution.estimate["boundary"] / people["boundary"]) == pytest.approx(
        1, abs=0.05
    )


@pytest.mark.parametrize("guesses", [0, 0.08])
def test_min_rt_puts_back_decisions_and_not_guesses(guesses):
    trials, rng = simulated(cs.DDM(), DDM, 150, 2000), np.random.default_rng(1)
    guess = rng.random(len(trials)) < guesses
    trials.loc[guess, "rt"] = rng.uniform(0.15, 0.36, guess.sum())
    trials.loc[guess, "correct"] = rng.integers(2, size=guess.sum(), dtype=np.int8)
    covered = coverage(cs.DDM(), trials, DDM, min_rt=0.39)
    assert covered.between(93, 97.5).all(), covered
    few = cs.fit(cs.DDM(), trials[trials.cell < 60], by="cell", min_rt=0.39)
    assert set(few.verdict.names) <= {"many trials left out"}


@pytest.mark.parametrize("removed", [False, True])
def test_a_drift_effect_makes_no_others(removed):
    labels = {"subject": np.arange(1500).repeat(2), "condition": ["easy", "hard"] * 1500}
    trials = cs.simulate(
        cs.DDM(), 150, DDM | labels | {"drift": [2, 0.8] * 1500}, deadline=1.3, rng=0
    )
    data = trials.dropna() if removed else trials
    effects = cs.fit(cs.DDM(), data, formula="~ condition", deadline=1.3, n_resamples=100).effects
    found = effects[effects.term != "Intercept"].estimate
    assert list(found) == pytest.approx([-1.2, 0, 0], abs=0.015)
    assert abs(found.iloc[2]) < 0.003


@given(
    st.floats(0.6, 0.99),
    st.floats(0.5, 3),
    st.floats(1e-3, 0.3),
    st.floats(0.01, 3),
    st.integers(0, 500),
    st.integers(5, 400),
    st.booleans(),
)
def test_any_window_gives_an_interval_and_never_a_smaller_boundary(
    accuracy, mean, variance, room, missed, n, known
):
    given = {"n": n, "accuracy": accuracy, "mean_rt": mean, "var_rt": variance}
    limit = mean + variance**0.5 * (0.5 + room)
    window = {"deadline" if known else "slowest_rt": limit, "n_missed": missed}
    found, whole = cs.bootstrap(cs.DDM(), **given, **window), cs.bootstrap(cs.DDM(), **given)
    assert np.isfinite(list(found.interval().values())).all()
    assert found.estimate["boundary"] >= 0.97 * whole.estimate["boundary"]


def test_a_far_deadline_changes_nothing():
    given = {"n": 100, "accuracy": 0.8, "mean_rt": 0.6, "var_rt": 0.04}
    for window in ({"deadline": 9}, {"deadline": 9, "n_missed": 7}, {"deadline": np.nan}):
        found = cs.bootstrap(cs.DDM(), **given, **window)
        assert found.estimate == pytest.approx(cs.bootstrap(cs.DDM(), **given).estimate, 1e-4)


@each_model
def test_a_plan_is_of_the_estimates_that_fit_gives(model, truth):
    trials = cs.simulate(model, 150, truth | {"cell": np.arange(2000)}, deadline=0.95, rng=0)
    assert 0.1 < trials.rt.isna().mean() == trials.iloc[:, -1].isna().mean() < 0.6
    estimates = cs.fit(model, trials, by="cell", deadline=0.95).distribution.estimate
    planned = cs.sampling_distribution(model, 150, truth, deadline=0.95)
    assert max(planned.distance(cs.Distribution.from_draws(estimates)).values()) < 0.06
    table = cs.calibrate(model, 150, truth, deadline=0.95, n_replicates=1000).table
    assert table.coverage.between(0.93, 0.98).all(), table


def test_a_plan_shows_what_a_deadline_costs():
    at, goal = (
        DDM | {"drift": 0.4},
        {"parameter": "drift", "sd": {"drift": 0.1}, "effect": 0.1, "effect_sd": 0},
    )
    open_, tight = (cs.power(cs.DDM(), 80, at, null={"drift": 0}, deadline=d) for d in (None, 0.65))
    assert open_.power > tight.power + 0.15
    assert "deadline of 0.65 s" in str(tight)
    open_, tight = (
        cs.sample_size(cs.DDM(), 100, at, **goal, trials=100, deadline=d) for d in (None, 0.65)
    )
    assert tight.cheapest["participants"] > 1.5 * open_.cheapest["participants"]


@pytest.mark.parametrize("deadline", [None, 1.2])
@pytest.mark.parametrize("n", [200, 3000])
def test_live_agrees_with_fit(deadline, n):
    trials = cs.simulate(cs.DDM(), n, DDM, deadline=1.2, rng=0)
    live = cs.Live(cs.DDM(), deadline=deadline)
    for rt, correct in trials.itertuples(index=False):
        live.add(rt=rt, correct=correct)
    fit = cs.fit(cs.DDM(), trials, deadline=deadline).distribution
    assert live.distribution().estimate == pytest.approx(
        {k: v[0] for k, v in fit.estimate.items()}, 0.01
    )
    assert live.distribution().notes == ""
    assert live.exclusions() == {"missing response": trials.rt.isna().sum()}


def wait(rng, n, drift, ndt):
    return {"rt": ndt + rng.wald(1 / drift, 1, n)}


@pytest.fixture(scope="module")
def wald():
    return cs.EZModel(
        lambda drift, ndt: {"mean_rt": ndt + 1 / drift, "var_rt": drift**-3},
        lambda mean_rt, var_rt: {"drift": var_rt ** (-1 / 3), "ndt": mean_rt - np.cbrt(var_rt)},
        wait,
        bounds={"drift": (0.5, 10), "ndt": (0, 1)},
        summaries={"mean_rt": ("mean", "rt"), "var_rt": ("variance", "rt")},
    )


def test_a_users_model_stops_only_where_it_would_mislead(wald):
    truth = {"drift": 3, "ndt": 0.3}
    trials = simulated(wald, truth, 200, 30)
    late, lapse = trials.rt > 1.1, np.random.default_rng(1).random(len(trials)) < 0.05
    for data, options in (
        (blank(trials, late), {}),
        (trials[~late], {}),
        (trials[~late], {"deadline": 1.1}),
        (trials, {"max_rt": 1.1}),
        (trials, {"min_rt": 0.45}),
    ):
        with pytest.raises(cs.InputError, match="has no way to put them back"):
            cs.fit(wald, data, by="cell", **options)
    for data, options in ((blank(trials, lapse), {}), (trials, {"max_rt": 4, "min_rt": 0.2})):
        assert coverage(wald, data, truth, **options).min() > 85
    with pytest.raises(cs.InputError, match=r"cs\.learn"):
        cs.power(wald, 100, truth, null={"drift": 2}, deadline=1)
    with pytest.raises(cs.InputError, match=r"cs\.learn"):
        cs.Live(wald, deadline=1)


def test_a_model_can_be_learned_with_its_deadline(wald, tmp_path):
    model = cs.SimulatorModel(
        wait,
        lambda data: np.quantile(data["rt"], [0.05, 0.3, 0.6, 0.9]),
        {"drift": (1.5, 5), "ndt": (0.1, 0.5)},
    )
    learned = cs.learn(model, (150, 200), deadline=0.9, n_simulations=8000, workers=1)
    cs.save(learned, tmp_path / "wald.cogsure")
    learned, truth = cs.load(tmp_path / "wald.cogsure", model), {"drift": 3, "ndt": 0.3}
    trials = simulated(wald, truth, 200, 400)
    assert coverage(learned, blank(trials, trials.rt >= 0.9), truth).between(91, 98).all()
    fit = cs.fit(learned, trials[:1000], by="cell")
    assert set(fit.exclusions.reason) == {"past the deadline"}
    assert fit.verdict.passed
    assert "closed form" not in fit.methods
    assert "learned from simulations" in fit.methods


@pytest.mark.parametrize(
    ("model", "deadline", "message"),
    [
        (cs.DDM(), 1500, "use 1.5"),
        (cs.DDM(), -1, "over 0"),
        (cs.DDM(), True, "give a time"),
        (cs.SDT(), 1.5, "reads no response times"),
        (cs.Linear(), 1.5, "reads no response times"),
    ],
)
def test_a_bad_deadline_names_its_cause(model, deadline, message):
    with pytest.raises(cs.InputError, match=message):
        cs.fit(model, {"rt": [0.5], "correct": [1]}, deadline=deadline)


@each_model
def test_a_model_that_has_met_a_deadline_can_go_to_another_process(model, truth):
    trials = cs.simulate(model, 100, truth, deadline=1.2, rng=0)
    first = cs.fit(model, trials).table
    pd.testing.assert_frame_equal(cs.fit(pickle.loads(pickle.dumps(model)), trials).table, first)


@each_model
@pytest.mark.parametrize("n", [30, 200])
def test_an_estimate_lies_within_its_own_interval(model, truth, n):
    trials = cs.simulate(model, n, truth | {"cell": range(400)}, deadline=1.1, rng=0)
    table = cs.fit(model, trials, by="cell").table
    assert table.estimate.between(table.lower, table.upper).all()


@pytest.mark.parametrize("removed", [False, True])
def test_a_stated_deadline_gives_way_to_rts_that_end_sooner(removed):
    trials = simulated(cs.DDM(), DDM, 150, 20)
    trials = trials[trials.rt < 1.2] if removed else blank(trials, trials.rt >= 1.2)
    right, wrong = (cs.fit(cs.DDM(), trials, by="cell", deadline=d) for d in (1.2, 1.5))
    assert "RTs end before the deadline" not in right.verdict.names
    assert (right.summaries.deadline == 1.2).all()
    assert "RTs end before the deadline" in wrong.verdict.names
    assert list(wrong.table.estimate) == pytest.approx(list(right.table.estimate), rel=0.02)


def test_the_longest_of_peoples_own_deadlines_is_not_taken_for_everyones():
    trials = simulated(cs.DDM(), DDM, 300, 60)
    deadline = np.where(trials.cell < 30, 1.5, 0.9 + trials.cell / 200)
    assert coverage(cs.DDM(), blank(trials, trials.rt >= deadline), DDM).min() > 85


def test_lapses_are_looked_for_in_each_condition():
    at = DDM | {"cell": range(200), "condition": ["a", "b", "c", "d"] * 50}
    trials = cs.simulate(cs.DDM(), 100, at, deadline=1.3, rng=0)
    lapse = (trials.condition == "b") & (np.random.default_rng(0).random(len(trials)) < 0.015)
    fit = cs.fit(cs.DDM(), blank(trials, lapse), by=["cell", "condition"], deadline=1.3)
    lapses = fit.summaries.groupby("condition").lapses.mean()
    assert lapses["a"] < 0.1
    assert lapses["b"] == 1


def test_time_outs_are_believed_if_slower_people_have_more():
    """Light tails imply more late trials than there were, as removed rows would."""
    rng, cell = np.random.default_rng(0), np.arange(30).repeat(200)
    rt = 0.3 + (0.5 + cell / 60) * rng.gamma(2, 0.5, len(cell))
    trials = pd.DataFrame({"cell": cell, "rt": rt, "correct": 1.0 * (rng.random(len(cell)) < 0.8)})
    fit = cs.fit(cs.DDM(), blank(trials, rt > 1.5), by="cell")
    assert fit.summaries.n_missed.sum() == (rt > 1.5).sum()


def test_answered_trials_over_max_rt_are_not_called_unanswered():
    fit = cs.fit(cs.DDM(), simulated(cs.DDM(), DDM, 150, 8), by="cell", max_rt=1.2)
    assert "no response" not in str(fit) + fit.methods
    assert "trials over " in fit.methods


def test_cells_that_mostly_end_on_one_trial_count_as_few():
    """As samples of one real cell do: a light tail is then no sign of people's own deadlines."""
    cells = {"n": 200, "lead": 2.2, "excess": 0.2, "spacing": 0.01, "stated": np.nan}
    cells = {k: np.full(500, v) for k, v in (cells | {"unanswered": 0, "lapses": 0}).items()}
    study = [(np.ones(500, bool), Tail(np.empty(0), np.empty(0)))]
    shared = np.repeat(np.linspace(3.5, 3, 10), [300, 120, 47, 20, 7, 2, 1, 1, 1, 1])
    assert not find_ends(cells | {"slowest": shared}, study).own
    assert find_ends(cells | {"slowest": np.linspace(3.5, 3, 500)}, study).own


def test_rts_that_hardly_vary_are_no_pile_of_time_outs():
    at = {"cell": range(500), "angle": 0, "drift": 42, "boundary": 1.2, "ndt": 0.3}
    fit = cs.fit(cs.CDM(), cs.simulate(cs.CDM(), 20, at, rng=0), by="cell", n_resamples=20)
    assert fit.exclusions.empty
