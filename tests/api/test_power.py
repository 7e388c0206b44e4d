from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import cogsure as cs
from cogsure.analysis.planning.power import least_size

EXAMPLES = Path(__file__).parents[2] / "examples"
X = np.random.default_rng(0).normal(size=(30, 2)) @ [[1, 0.6], [0, 0.8]]
POINTS, INFORMATION = {"x1": X[:, 0], "x2": X[:, 1]}, X.T @ X
COVARIANCE = np.linalg.inv(INFORMATION)
ZERO, SHIFT = {"b1": 0, "b2": 0}, {"b1": 0.5, "b2": -0.2}
VECTOR = np.array(list(SHIFT.values()))
MANY = {"n_resamples": 40_000}


def test_the_joint_p_value_of_a_linear_model_is_chi_squared():
    expected = stats.chi2.sf(VECTOR @ INFORMATION @ VECTOR, 2)
    assert cs.test(cs.Linear(), POINTS, SHIFT, ZERO, **MANY).pvalue == pytest.approx(expected, 0.1)


def test_a_composite_null_is_the_constrained_fit_and_gives_the_z_test():
    z = 0.5 / COVARIANCE[0, 0] ** 0.5
    both = cs.test(cs.Linear(), POINTS, SHIFT, {"b1": 0}, **MANY)
    assert both.null["b2"] == pytest.approx(
        -0.2 - COVARIANCE[0, 1] / COVARIANCE[0, 0] * 0.5, abs=1e-4
    )
    assert both.pvalue == pytest.approx(2 * stats.norm.sf(z), 0.15)
    one = cs.test(cs.Linear(), POINTS, SHIFT, {"b1": 0}, alternative="greater", **MANY)
    assert one.pvalue == pytest.approx(stats.norm.sf(z), 0.15)
    assert cs.test(cs.Linear(), POINTS, SHIFT, {"b1": 0}, alternative="less").pvalue == 1


def test_a_p_value_is_never_zero():
    result = cs.test(cs.Linear(), POINTS, {"b1": 9, "b2": 9}, ZERO)
    assert result.pvalue == 1e-4
    assert "p < 0.0001" in str(result)


@pytest.mark.parametrize("null", [ZERO, {"b1": 0}])
def test_power_of_a_linear_model_is_noncentral_chi_squared(null):
    df = len(null)
    distance = VECTOR @ INFORMATION @ VECTOR if df == 2 else 0.25 / COVARIANCE[0, 0]
    expected = stats.ncx2.sf(stats.chi2.isf(0.05, df), df, distance)
    found = cs.power(cs.Linear(), POINTS, SHIFT, null=null)
    assert abs(found.power - expected) < 3 * found.se < 0.05


def test_the_monte_carlo_error_is_that_between_seeds():
    runs = [
        cs.power(cs.Linear(), POINTS, SHIFT, null=ZERO, method="refit", n_resamples=1000, rng=seed)
        for seed in range(30)
    ]
    assert np.std([run.power for run in runs]) == pytest.approx(
        np.mean([run.se for run in runs]), 0.35
    )


def test_power_is_the_rate_of_simulating_fitting_and_testing():
    at, null = {"drift": 1, "boundary": 1.45, "ndt": 0.3}, {"boundary": 1.2}
    trials = cs.simulate(cs.DDM(), 80, at | {"study": range(500)}, rng=0)
    estimates = pd.DataFrame(cs.fit(cs.DDM(), trials, by="study").distribution.estimate)
    pvalues = [
        cs.test(cs.DDM(), 80, row, null, n_resamples=1000).pvalue
        for row in estimates.to_dict("records")
    ]
    assert np.mean(np.less(pvalues, 0.05)) == pytest.approx(
        cs.power(cs.DDM(), 80, at, null=null).power, abs=0.06
    )


def test_resampled_designs_and_other_true_values():
    design = {"x1": [2, 0.1, -0.1], "x2": [0, 1, 1], "trials": [1, 10, 10]}
    options = {"parameters": "b1", "n_resamples": 2000}
    table = cs.power(
        cs.Linear(), design, {"b1": 2, "b2": 0}, null=ZERO, resample=40, **options
    ).table
    # A third of the designs lose the one informative stimulus.
    assert 0.15 < (table.power < 0.5).mean() < 0.55
    over = cs.power(cs.Linear(), POINTS, SHIFT, null=ZERO, over={"b2": [-5, 5]}, **options)
    assert list(over.table.power) == pytest.approx([over.power] * 2, abs=0.06)
    assert over.plot().axes[0].get_xlabel() == "b2"


def test_trials_needed_for_a_linear_model():
    design, at = {"x1": [1, -1], "x2": [1, 1], "trials": [6, 6]}, {"b1": 0.2, "b2": 0}
    assert cs.trials_needed(cs.Linear(), design, at, width={"b1": 0.2}).trials == pytest.approx(
        385, 0.03
    )
    needed = cs.trials_needed(cs.Linear(), design, at, null=ZERO, parameters="b1", power=0.8)
    assert needed.trials == 2 * needed.repetitions == pytest.approx((2.8 / 0.2) ** 2, 0.07)
    with pytest.raises(cs.InputError, match="do not reach"):
        cs.trials_needed(
            cs.Linear(), design, at, null=ZERO, alternative={"b1": "less"}, n_resamples=500
        )


@given(st.integers(1, 10**6), st.integers(1, 1000), st.floats(0.2, 2))
def test_the_search_for_a_size_finds_the_least(answer, start, exponent):
    assert (
        answer
        <= least_size(lambda size: (size / answer) ** exponent, start, 1, 10**7)
        <= 1.011 * answer
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": {"b3": 0}}, "'b3'"),
        ({"null": {}}, "null must give"),
        ({"null": {"b1": 0}, "parameters": ["b2"]}, "tested parameter"),
        ({"null": ZERO, "alternative": "up"}, "'greater'"),
        ({"null": ZERO, "significance_level": 5}, "such as 0.05"),
    ],
)
def test_bad_hypotheses_name_their_cause(options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.power(cs.Linear(), POINTS, at=SHIFT, **options)


def test_the_papers_cpt_test(public_data):
    pairs = pd.read_csv(public_data / "glockner_pachur2012" / "gambles.csv").query("set == 1")
    estimate = {"alpha": 0.71, "gamma": 0.72, "loss_aversion": 1.35, "sensitivity": 0.08}
    null = {"alpha": 0.75, "gamma": 1, "loss_aversion": 1, "sensitivity": 0.06}
    sides = {"gamma": "less", "loss_aversion": "greater"}
    assert 0.005 < cs.test(cs.CPT(), pairs, estimate, null, alternative=sides).pvalue < 0.02
