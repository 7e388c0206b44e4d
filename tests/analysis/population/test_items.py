"""The variance that items add, against analysis of variance and against repeated studies."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogsure as cs
from cogsure.analysis.population.sandwich import Sandwich
from cogsure.engines.items import ItemShifts

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def least_squares(x, y):
    """Of (people, cells, terms) and (people, cells): the sandwich, and its gains."""
    flat = x.reshape(-1, x.shape[2])
    root, gains = np.linalg.cholesky(np.linalg.inv(flat.T @ flat)), np.linalg.pinv(flat)
    weights = gains @ y.ravel()
    residuals = (y - x @ weights)[..., None]
    return Sandwich.of(weights, np.eye(len(root)), root, x @ root, residuals), gains[..., None]


def test_a_balanced_study_gets_the_quasi_f_ratio():
    rng, people, items = np.random.default_rng(0), 9, 12
    y = rng.normal(size=(people, 2, items)) + rng.normal(size=(2, items))
    y += rng.normal(size=(people, 2, 1))
    plain, gains = least_squares(np.tile([[1.0, 0], [1, 1]], (people, 1, 1)), y.mean(2))
    within, unit = y - y.mean(2, keepdims=True), np.arange(2 * people).repeat(items)
    item, leverage = np.tile(np.arange(2 * items), people), np.full(y.size, 1 / items)
    shifts = ItemShifts.of(unit, item, within.reshape(-1, 1) / items, leverage)
    widened = plain.with_items(shifts, gains, np.arange(people).repeat(2))
    found = widened.linear(np.array([[0, 1.0]]), 0.95)

    by_person = items * np.diff(y.mean(2)).var(ddof=1) / 2
    by_item = people * within.mean(0).var(1, ddof=1).mean()
    noise = np.square(within - within.mean(0)).sum() / (2 * (people - 1) * (items - 1))
    assert found["se"] ** 2 == pytest.approx(2 * (by_person + by_item - noise) / (people * items))
    assert people - 1 < found["df"] < people - 1 + 2 * items - 1


@given(st.integers(0, 10**6), st.integers(5, 9), st.integers(2, 6), st.sampled_from([1e-4, 1, 1e5]))
def test_what_the_peoples_variance_holds_of_each_item_is_counted_once(seed, people, items, unit):
    rng = np.random.default_rng(seed)
    x = np.ones((people, 2, 3))
    x[..., 1], x[..., 2] = rng.normal(size=(people, 2)), unit * rng.normal(size=(people, 1))
    parts = rng.normal(size=(2 * people, items)) + 3 * rng.normal(size=items)
    parts *= rng.random(parts.shape) < 0.7
    cell, item = np.nonzero(parts)
    shifts = ItemShifts.of(cell, item, parts[cell, item, None], np.zeros(len(cell)))
    plain, gains = least_squares(x, rng.normal(size=(people, 2)))
    found = plain.with_items(shifts, gains, np.arange(people).repeat(2)).linear(np.eye(3), 0.95)

    alone = [least_squares(x, own.reshape(-1, 2))[0].linear(np.eye(3), 0.95) for own in parts.T]
    added = sum(own["estimate"] ** 2 - own["se"] ** 2 for own in alone)
    expected = plain.linear(np.eye(3), 0.95)["se"] ** 2 + added.clip(0)
    np.testing.assert_allclose(found["se"] ** 2, expected, rtol=1e-6)


def recognition(rng, spread, people=12, items=24):
    subject, word = np.indices((people, 2 * items)).reshape(2, -1)
    strength = 1.2 * (word % 2 - 0.5) + spread * rng.normal(size=2 * items)[word]
    said = strength + 0.2 * rng.normal(size=people)[subject] > rng.normal(size=len(word))
    labels = {"subject": subject, "word": word, "list": np.where(word < items, "a", "b")}
    return pd.DataFrame(labels | {"signal": word % 2, "response": 1 * said})


def test_standard_errors_are_the_spread_of_studies_that_each_draw_their_own_items():
    rng, found = np.random.default_rng(1), []
    for _ in range(60):
        trials = recognition(rng, 0.9)
        fit = cs.fit(cs.SDT(), trials, formula="~ list", item="word", n_resamples=20, workers=1)
        found.append(fit.effects.query("term != 'Intercept' and parameter != 'threshold'"))
    found = pd.concat(found)
    # With people alone this is about 2.
    assert 0.8 < np.sqrt(np.mean(np.square(found.estimate / found.se))) < 1.25


def test_a_covariate_with_an_item_a_cell_is_tested_against_the_items():
    rng = np.random.default_rng(0)
    subject, word = np.indices((12, 15)).reshape(2, -1)
    words = pd.DataFrame({"word": range(15), "frequency": rng.normal(size=15)})
    ndt = 0.3 + 0.05 * rng.normal(size=12)[subject] + 0.04 * rng.normal(size=15)[word]
    at = {"subject": subject, "word": word, "drift": 2, "boundary": 1, "ndt": ndt}
    trials = cs.simulate(cs.DDM(), 60, at, rng=0)
    fit = cs.fit(cs.DDM(), trials, join=words, formula="~ frequency", item="word")
    means = fit.table.query("parameter == 'ndt'").groupby("frequency").estimate.mean()
    _, covariance = np.polyfit(means.index, means, 1, cov=True)
    assert fit.effects.se.iloc[-1] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.35)


def ratings(rng, people=10, items=40):
    subject, word = np.indices((people, items)).reshape(2, -1)
    x1, x2, own = rng.normal(size=(3, items))[:, word]
    response = 2 * x1 - x2 + own + rng.normal(size=len(word))
    return pd.DataFrame(
        {"subject": subject, "word": word, "x1": x1, "x2": x2, "response": response}
    )


def test_a_linear_models_errors_are_those_of_a_jackknife_over_items():
    trials = ratings(np.random.default_rng(0))
    fit = cs.fit(cs.Linear(), trials, item="word", n_resamples=20)
    x, y = np.split(trials.groupby("word")[["x1", "x2", "response"]].mean().to_numpy(), [2], 1)
    refits = [np.linalg.lstsq(np.delete(x, at, 0), np.delete(y, at))[0] for at in range(len(y))]
    expected = np.sqrt((len(y) - 1) * np.var(refits, 0))
    np.testing.assert_allclose(fit.effects.se[:2], expected, rtol=0.15)
    assert "40 items" in str(fit)
    assert "40 items" in fit.methods


def test_a_likelihoods_condition_of_one_item_is_refused():
    subject, word = np.indices((4, 60)).reshape(2, -1)
    at = {"subject": subject, "word": word.clip(0, 30), "kind": word // 30}
    trials = cs.simulate(cs.DDM(), 1, at | {"drift": 1, "boundary": 1.4, "ndt": 0.3}, rng=0)
    model = cs.Diffusion(free=["drift", "boundary", "ndt"])
    with pytest.raises(cs.InputError, match="rests on a single item"):
        cs.fit(model, trials, formula={"drift": "~ kind"}, item="word", n_resamples=20)
