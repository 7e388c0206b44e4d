import numpy as np
import pytest
from scipy.special import softmax

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
TASK = cs.bandit(150, [0.8, 0.2], reverse_every=25, blocks=2)
BOUNDS = {"rate": (0, 1), "beta": (1e-5, 100)}


def strength(value, beta):
    return beta * value


def delta(value, chosen, reward, rate):
    value += chosen * rate * (reward - value)
    return value


def test_the_delta_rule_by_hand_is_the_one_built_in():
    at = {"learning_rate": 0.3, "sensitivity": 4, "stickiness": 0.5}
    built = cs.DeltaRule(free=list(at), initial=0.5)
    trials = cs.simulate(built, TASK, at | {"person": range(3)}, rng=0)
    bounds = BOUNDS | {"stickiness": (-10, 10)}
    own = cs.LearningModel(lambda options: 1 / options, strength, delta, bounds)
    found, expected = (cs.fit(model, trials, by="person") for model in (own, built))
    for part in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(found.table[part], expected.table[part], 0.01, 0.01)
    errors = (fit.trial_values().prediction_error for fit in (found, expected))
    np.testing.assert_allclose(*errors, atol=1e-4)


def test_its_population_is_on_the_scales_that_its_bounds_call_for():
    at = {"learning_rate": np.geomspace(0.05, 0.8, 12), "sensitivity": 4, "person": range(12)}
    trials = cs.simulate(cs.DeltaRule(), TASK, at, rng=0)
    own = cs.LearningModel(lambda options: 0, strength, delta, BOUNDS)
    found, expected = (
        cs.fit(m, trials, participant="person").effects for m in (own, cs.DeltaRule())
    )
    assert list(found.scale) == ["logit", "log"]
    np.testing.assert_allclose(found.estimate, expected.estimate, atol=0.02)


def test_a_state_can_have_several_parts_and_a_start_that_is_estimated():
    def update(state, chosen, reward, eta):
        error = chosen * (reward - state["value"])
        attention = state["attention"] + chosen * eta * (abs(error) - state["attention"])
        return {"value": state["value"] + state["attention"] * error, "attention": attention}

    model = cs.LearningModel(
        lambda options, begin: {"value": [0, 0], "attention": begin},
        lambda state, beta: beta * state["value"],
        update,
        {"begin": (0, 1), "eta": (0, 1), "beta": (0.01, 50)},
    )
    at = {"begin": 0.3, "eta": 0.2, "beta": 5}
    fit = cs.fit(model, cs.simulate(model, TASK, at | {"person": range(20)}, rng=0), by="person")
    assert fit.table.parameter.map(at).between(fit.table.lower, fit.table.upper).mean() > 0.85
    first = fit.trial_values().query("trial in (1, 151)")
    begin = fit.distribution.estimate["begin"].repeat(2)
    np.testing.assert_allclose(first.attention_2, begin)


@pytest.mark.parametrize(
    ("predict", "update", "message"),
    [
        (lambda value, beta: beta * (value - value.mean()), delta, "mixes the numbers"),
        (strength, lambda v, c, r, rate: v + c * rate if r > 0 else v, "np.where for if"),
        (strength, lambda v, c, r, rate: (v * rate).T, "update returned shape"),
        (strength, lambda v, c, r, rate: {"q": v * rate}, "of the form that first does"),
        (lambda v, beta: softmax(beta * v, axis=0), delta, "returns probabilities"),
        (lambda value, temperature: value, delta, "predict is called as"),
        (lambda value: value, delta, "bounds names 'beta'"),
        (lambda value, beta: np.log(-beta) + value, delta, "no finite strengths"),
    ],
)
def test_a_fault_in_a_function_is_named_at_once(predict, update, message):
    with pytest.raises(cs.InputError, match=message):
        cs.LearningModel(lambda options: 0, predict, update, BOUNDS)
