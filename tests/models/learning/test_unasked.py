"""What a fit of a learner works out for itself: where values start, and who did not learn."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def study(start, points=False, people=40):
    """By a plain loop. The groups differ in their learning rate alone."""
    rng, rows, everyone = np.random.default_rng(0), [], np.arange(people)
    rate, beta = np.where(everyone % 2, 0.12, 0.4), 0.09 if points else 4
    for block in range(4):
        value = np.full((people, 2), float(start))
        for trial in range(50):
            choice = (rng.random(people) < expit(beta * (value[:, 1] - value[:, 0]))).astype(int)
            better = choice == (block + trial // 25) % 2
            reward = 1.0 * (rng.random(people) < 0.25 + 0.5 * better)
            if points:
                reward = rng.normal(38 + 24 * better, 14).round()
            value[everyone, choice] += rate * (reward - value[everyone, choice])
            own = {"block": block, "trial": trial, "choice": choice, "reward": reward}
            rows.append(pd.DataFrame({"subject": everyone, "slow": everyone % 2, **own}))
    return pd.concat(rows, ignore_index=True)


def fit(trials, model=None, **options):
    return cs.fit(model or cs.DeltaRule(), trials, participant="subject", n_resamples=50, **options)


@pytest.mark.parametrize(
    ("start", "points"),
    [(0, False), (0.5, False), (0.35, False), (0, True), (35, True), (50, True)],
)
def test_the_verdict_leads_to_a_start_at_which_groups_differ_only_where_they_do(start, points):
    trials = study(start, points)
    found = fit(trials, formula="~ slow")
    assert "values start at 0," in found.methods
    if start:
        advice = found.verdict.table.set_index("concern").text["values start elsewhere"]
        named = float(re.search(r"initial=(\S+)", advice)[1])
        assert named == pytest.approx(start, abs=5 if points else 0.05 + 1e-9)
        assert found.effects.notes.str.contains("values start elsewhere").all()
        found = fit(trials, cs.DeltaRule(initial=named), formula="~ slow")
    level, change = found.effects.query("parameter == 'sensitivity'").itertuples()
    # From a start of 0, it is 25 to 50% too low.
    assert np.exp(level.estimate) == pytest.approx(0.09 if points else 4, rel=0.12)
    assert change.lower < 0 < change.upper
    assert "values start elsewhere" not in found.verdict.names


def test_a_start_that_is_given_is_kept_and_questioned():
    def update(value, chosen, reward, rate):
        return value + chosen * rate * (reward - value)

    def own(start):
        bounds = {"rate": (0, 1), "beta": (0.001, 10)}
        return cs.LearningModel(lambda _: start, lambda value, beta: beta * value, update, bounds)

    trials = study(50, points=True, people=10)
    for model in (cs.DeltaRule(initial=0), own(0)):
        found = fit(trials, model)
        assert found.trial_values().chosen_value[0] == 0
        assert (
            "initial=50" in found.verdict.table.set_index("concern").text["values start elsewhere"]
        )
    for model in (cs.DeltaRule(initial=50), own(50)):
        assert "values start elsewhere" not in fit(trials, model).verdict.names


@pytest.mark.parametrize("formula", [None, {"learning_rate": "~ late"}])
def test_people_who_ignored_the_task_are_named_for_that(formula):
    trials = study(0.5, people=12).eval("late = trial >= 25")
    trials.loc[trials.subject == 2, "choice"] = 0
    trials.loc[trials.subject == 4, "choice"] = trials.trial % 2
    found = fit(trials, cs.DeltaRule(initial=0.5), formula=formula)
    for name, person in (("never switched", 2), ("no sign of learning", 4)):
        assert set(found.table.subject[found.table.notes.str.contains(name)]) == {person}
    assert not found.table.query("subject in (2, 4)").notes.str.contains("not identified").any()


def test_keys_in_place_of_pictures_that_change_sides_are_pointed_out():
    trials = study(0.5, people=12)
    trials["choice"] ^= np.random.default_rng(1).integers(2, size=len(trials))
    concerns = fit(trials).verdict.table.set_index("concern")
    assert "not just its key or side" in concerns.text["no sign of learning"]


def test_parameters_that_stand_in_for_each_other_are_not_blamed_on_the_people():
    model = cs.LearningModel(
        lambda options: 0.5,
        lambda value, a, b: a * b * value,
        lambda value, chosen, reward, rate: value + chosen * rate * (reward - value),
        {"rate": (0, 1), "a": (0.1, 20), "b": (0.1, 20)},
    )
    names = cs.fit(model, study(0.5, people=4), by="subject", n_resamples=50).verdict.names
    assert "a not identified" in names
    assert "no sign of learning" not in names


def test_one_persons_trouble_is_no_note_on_anothers_shrunken_values():
    trials = study(0.5, people=12)
    trials.loc[trials.subject == 2, "choice"] = 0
    shrunken = fit(trials).shrunken
    assert set(shrunken.subject[shrunken.notes.str.contains("never switched")]) == {2}


def test_a_reliability_that_one_aborted_file_decides_says_so():
    trials, model = study(0.5), cs.DeltaRule(free=["learning_rate", "sensitivity", "stickiness"])
    aborted = trials.query("subject > 0 or (block == 0 and trial < 9)")
    notes = [fit(own, model).reliability().table.notes[2] for own in (trials, aborted)]
    assert ["uneven errors" in own for own in notes] == [False, True]


@pytest.mark.parametrize("loss", [0, 1])
def test_a_running_total_is_told_from_rewards_that_drift(loss):
    trials = study(0.5, people=8)
    total = (trials.reward - loss * (1 - trials.reward)).groupby(trials.subject).cumsum()
    assert "rewards look like a running total" in fit(trials.assign(reward=total)).verdict.names
    means = 50 + np.random.default_rng(0).normal(0, 3, (2, 200)).cumsum(1)
    task = {"mean_1": means[0], "mean_2": means[1], "sd": [1] * 200}
    at = {"subject": range(8), "learning_rate": 0.7, "sensitivity": 0.15}
    drifting = cs.simulate(cs.DeltaRule(initial=50), task, at, rng=0)
    assert "rewards look like a running total" not in fit(drifting).verdict.names


def test_many_short_runs_do_not_question_a_right_start():
    at = {"subject": range(300), "learning_rate": 0.4, "sensitivity": 5}
    trials = cs.simulate(cs.DeltaRule(), cs.bandit(40, [0.8, 0.2], reverse_every=20), at, rng=2)
    found = cs.fit(cs.DeltaRule(), trials, by="subject", n_resamples=20)
    assert "values start elsewhere" not in found.verdict.names


def test_a_figure_says_how_few_people_its_caution_is_about():
    trials = study(0.5, people=12)
    trials.loc[trials.subject == 2, "choice"] = 0
    label = fit(trials).plot().axes[0].get_ylabel()
    assert "never switched (1 cell)" in " ".join(label.split())
