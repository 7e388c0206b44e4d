"""Diagnoses of designs and of draws whose faults are known."""

from pathlib import Path

import numpy as np
import pytest

import cogsure as cs
from cogsure.api.diagnose import diagnose

EXAMPLES = Path(__file__).parents[2] / "examples"
LINE = {"x": [1.0, 2.0], "trials": [50, 50]}
SMALL = {"n_resamples": 2000, "workers": 1}


def kinds(diagnosis):
    return [(one.kind, *one.parameters) for one in diagnosis.findings]


def of_draws(**draws):
    return diagnose(cs.Distribution.from_draws(draws))


@pytest.mark.parametrize(
    ("model", "design", "at"),
    [
        (cs.DDM(), 200, {"drift": 1, "boundary": 1.5, "ndt": 0.3}),
        (cs.SDT(), 20, {"d_prime": 1, "criterion": 0}),
        (cs.SDT(), 40, {"d_prime": 2, "criterion": 0.2}),
        (cs.Linear(), {"x1": [1, 1], "x2": [1, -1], "trials": [9, 9]}, {"b1": 1, "b2": 3}),
        (
            cs.BinomialModel(lambda design, p: p * design["x"], {"p": (0, 1)}),
            {"x": [1], "trials": [10]},
            {"p": 0.5},
        ),
    ],
)
def test_healthy_designs_are_quiet(model, design, at):
    assert kinds(diagnose(model, design, at, **SMALL)) == []
    assert kinds(diagnose(cs.sampling_distribution(model, design, at, **SMALL))) == []


def test_a_product_is_not_identified():
    bounds = {"a": (-5, 5), "b": (-5, 5)}
    model = cs.GaussianModel(lambda design, a, b: a * b * design["x"], bounds, noise=1)
    found = diagnose(model, LINE, {"a": 1, "b": 2}, **SMALL)
    assert kinds(found) == [("not identified", "a", "b")]
    assert "a rises and b falls" in repr(found)
    assert kinds(diagnose(found.distribution)) == kinds(found)


def test_a_square_has_a_mirror_image():
    model = cs.GaussianModel(lambda design, a: a**2 * design["x"], {"a": (-5, 5)}, noise=1)
    assert "a = -2, fits the expected data exactly" in repr(diagnose(model, LINE, {"a": 2}))


def test_gcm_with_one_feature_that_varies():
    design = {"x": [1, 2, 3, 4], "y": [1] * 4, "category": [1, 1, 0, 0], "trials": [40] * 4}
    found = diagnose(cs.GCM(["x", "y"]), design, {"w": 0.5, "c": 2}, **SMALL)
    assert kinds(found) == [("not identified", "w", "c")]


def test_cpt_alpha_trades_off_with_sensitivity():
    at = {"alpha": 0.7, "gamma": 0.7, "loss_aversion": 1.5, "sensitivity": 0.3}
    found = diagnose(cs.CPT(), EXAMPLES / "gambles.csv", at, **SMALL)
    assert "alpha rises and sensitivity falls" in " ".join(found.table.description)


def test_shapes_of_draws():
    rng = np.random.default_rng(0)
    x, y, z, noise = rng.normal(size=(4, 5000))
    assert kinds(of_draws(a=np.exp(2 * x), b=x + y, c=rng.standard_cauchy(5000))) == []
    assert "curved" in repr(of_draws(a=x, b=x**2 + 0.1 * noise))
    three = of_draws(a=np.exp(x), b=y, c=0.1 * noise - x - y, d=z)
    assert kinds(three) == [("ridge", "a", "b", "c")]
    assert "a rises, b falls and c falls" in three.findings[0].description
    two = of_draws(a=x + 8 * (np.arange(5000) < 1500), b=y)
    assert kinds(two) == [("modes", "a")]
    assert two.findings[0].size == pytest.approx(0.3, abs=0.01)


def test_bounds_range_and_bias():
    model = cs.GaussianModel(lambda design, a: a * design["x"], {"a": (0, 1)}, noise=10)
    found = {kind for kind, _ in kinds(diagnose(model, LINE, {"a": 0.02}, **SMALL))}
    assert found == {"fills range", "on bound", "bias"}
