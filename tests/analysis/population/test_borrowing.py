import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import cogsure as cs
from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.population.measurements import Measurements
from cogsure.distribution import Quantity
from cogsure.results.fit.mixed import MixedPopulation

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
SHARED = {"drift": "~ cue", "boundary": "~ 1", "ndt": "~ 1"}


def study(model, count, **means):
    """Each parameter's two means. People differ in their levels alone."""
    rng, subject = np.random.default_rng(0), np.arange(count).repeat(2)
    at = {"subject": subject, "cue": np.tile(["a", "b"], count)}
    for name, pair in means.items():
        at[name] = np.tile(pair, count) + 0.1 * pair[0] * rng.standard_normal(count)[subject]
    return cs.simulate(model, 100, at, rng=rng)


def effects(model, trials, formula):
    return cs.fit(model, trials, formula=formula).effects.set_index(["parameter", "term"])


def test_what_the_other_formulas_leave_out_sharpens_an_effect():
    trials = study(cs.DDM(), 60, drift=(1.5, 1.8), boundary=(1.3, 1.3), ndt=(0.3, 0.3))
    free, shared = (
        effects(cs.DDM(), trials, formula).loc["drift", "cue[T.b]"] for formula in ("~ cue", SHARED)
    )
    assert shared.se < 0.92 * free.se
    assert shared.lower < 0.3 < shared.upper
    alone = effects(cs.DDM(), trials, {"drift": "~ cue"}).loc["drift", "cue[T.b]"]
    assert alone.se == pytest.approx(free.se)


def test_a_false_constraint_is_named_and_lends_nothing():
    trials = study(cs.DDM(), 40, drift=(1.5, 1.8), boundary=(1.3, 1.5), ndt=(0.3, 0.3))
    fit = cs.fit(cs.DDM(), trials, formula=SHARED)
    assert fit.verdict.names == ("lack of fit in boundary",)
    assert list(fit.effects.notes != "") == list(fit.effects.parameter == "boundary")
    assert fit.effects.estimate[1] == pytest.approx(
        effects(cs.DDM(), trials, "~ cue").estimate.iloc[1]
    )


def test_effects_that_rest_on_a_formula_which_lacks_fit_are_marked():
    trials = study(cs.DDM(), 40, drift=(1.5, 1.8), boundary=(1.3, 1.3), ndt=(0.3, 0.3))
    trials["group"] = np.where(trials.subject % 2, "old", "young")
    trials["rt"] += 0.1 * (trials.group == "old")
    fit = cs.fit(cs.DDM(), trials, by="group", formula=SHARED)
    assert fit.verdict.names == ("lack of fit in ndt",)
    assert "It may bias the effects on drift." in fit.verdict.points[0]
    assert list(fit.effects.notes != "") == list(fit.effects.parameter != "boundary")


def test_parameters_that_others_determine_stay_in_step():
    trials = study(cs.SDT(), 300, d_prime=(1.5, 2.1), criterion=(0.3, 0.0))
    formula = {"d_prime": "~ cue", "criterion": "~ cue", "threshold": "~ 1"}
    found = effects(cs.SDT(), trials, formula).xs("cue[T.b]", level="term")
    assert found.se.d_prime < 0.85 * effects(cs.SDT(), trials, "~ cue").se["d_prime", "cue[T.b]"]
    assert found.estimate.d_prime == pytest.approx(-2 * found.estimate.criterion, 0.05)
    assert effects(cs.SDT(), trials, formula | {"criterion": "~ 1"}).se.between(1e-3, 0.1).all()


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(2, 4))
def test_the_weights_are_those_of_the_full_covariance_matrix(seed, slots):
    rng, person = np.random.default_rng(seed), np.repeat(range(9), slots)
    cells, n = len(person), rng.integers(20, 80, len(person))
    x = np.column_stack([np.ones(cells), rng.normal(size=cells)])
    error = np.array([[9, 5], [5, 4]]) / n[:, None, None]
    y = rng.normal(size=(9, 2))[person] + 0.5 * rng.normal(size=(cells, 2))
    y[1] = y[4, 1] = np.nan
    designs = {"a": ModelMatrix(x, ("1", "x")), "b": ModelMatrix(x[:, :1], ("1",))}
    # Angles, which lie across the turn.
    b = Quantity("b", period=100)
    wrapped = np.column_stack([y[:, 0], b.wrap(y[:, 1] + 50)])
    measured = Measurements((Quantity("a"), b), wrapped, wrapped, error, n)
    found = MixedPopulation.of(measured, designs, pd.DataFrame({"p": person}), "p", 0.95)
    assume(found.lenders("a"))

    covariance = np.einsum("ij,ikl->ikjl", np.eye(cells), error)
    for at, (name, model) in enumerate(found.models.items()):
        z = designs[name].matrix
        covariance[:, at, :, at] += z @ model.working @ z.T * (person[:, None] == person)
        covariance[:, at, :, at] += model.residual * np.eye(cells)
    known, design = np.isfinite(y).ravel(), np.zeros((cells, 2, 3))
    design[:, 0, :2], design[:, 1, 2] = x, 1
    design = design.reshape(-1, 3)[known]
    pulled = np.linalg.solve(covariance.reshape(y.size, -1)[known][:, known], design)
    expected = np.zeros((2, y.size))
    expected[:, known] = np.linalg.solve(design.T @ pulled, pulled.T)[:2]
    assert found.gains("a").reshape(2, -1) == pytest.approx(expected, abs=1e-8)
    assert found.describe("a", np.eye(2))["estimate"] == pytest.approx(
        expected @ np.nan_to_num(y).ravel()
    )
    own = np.sum(found.gains("b") * np.nan_to_num(y))
    assert b.wrap(found.describe("b", np.eye(1))["estimate"] - 50) == pytest.approx(own)
