"""Rank and copula measures, against SciPy and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cogsure as cs

MEASURES = ("spearman", "kendall", "schweizer-wolff")


def between(x, y, measure, weights=None):
    return cs.Distribution.from_draws({"x": x, "y": y}, weights=weights).dependence(measure)[0, 1]


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 4))
def test_weights_count_as_repeats_and_ties_as_in_scipy(seed, places):
    rng = np.random.default_rng(seed)
    x, y = (rng.normal(size=(2, 2)) @ rng.normal(size=(2, 300)) * 5).round(places)
    counts = rng.integers(1, 4, 300)
    long = x.repeat(counts), y.repeat(counts)
    for measure, reference in (("kendall", stats.kendalltau), ("spearman", stats.spearmanr)):
        assert between(x, y, measure, counts) == pytest.approx(reference(*long)[0], nan_ok=True)


@pytest.mark.parametrize("r", [-0.9, 0.3])
def test_gaussian_copula(r):
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], 40_000).T
    rho = 6 / np.pi * np.arcsin(r / 2)
    found = [between(np.exp(x), y, measure) for measure in MEASURES]
    assert found == pytest.approx([rho, 2 / np.pi * np.arcsin(r), abs(rho)], abs=0.012)


def test_only_the_copula_measure_sees_a_parabola():
    x = np.linspace(-1, 1, 10_000)
    assert [between(x, x**2, m) for m in MEASURES] == pytest.approx([0, 0, 0.5], abs=0.005)


def test_independence_leaves_the_stated_noise():
    draws = np.random.default_rng(0).random((30, 2, 2500))
    found = np.mean([between(x, y, "schweizer-wolff") for x, y in draws])
    assert found == pytest.approx(1.5 / 50, rel=0.15)


@pytest.mark.parametrize("measure", MEASURES)
def test_cells_and_constants(measure):
    d = cs.bootstrap(cs.DDM(), n=100, accuracy=[0.7, 0.9], mean_rt=0.6, var_rt=0.04)
    assert d.dependence(measure)[1] == pytest.approx(d.cell(1).dependence(measure))
    assert np.isnan(between(np.arange(5), np.ones(5), measure))
    with pytest.raises(cs.InputError, match="kendall"):
        d.dependence("tau")
