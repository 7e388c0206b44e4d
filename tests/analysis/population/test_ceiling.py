import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtri

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def test_a_rise_in_drift_near_perfect_accuracy_is_no_change_in_boundary():
    rng, model = np.random.default_rng(0), cs.DDM()
    # Without the correction, boundary falls by 0.07.
    drift = np.array([1.5, 2.8]) + 0.3 * rng.standard_normal((2000, 1))
    at = {"drift": drift.reshape(-1, 1), "boundary": np.full((4000, 1), 1.6), "ndt": 0.3}
    trials = model.simulate(rng, 40, at)
    table = {"cell": range(4000), "n": 40, "accuracy": trials["correct"].mean(1)}
    table |= {"mean_rt": trials["rt"].mean(1), "var_rt": trials["rt"].var(1, ddof=1)}
    measured = cs.fit(model, pd.DataFrame(table), by="cell", n_resamples=20).measurements
    errors = measured.values[:, 1].reshape(-1, 2) - 1.6
    assert abs(np.diff(errors).mean()) < 0.03
    assert measured.covariance[:, 1, 1].mean() == pytest.approx(np.mean(errors**2), 0.15)


def sdt(alarms, model):
    table = {"hits": 14, "misses": 6, "false_alarms": alarms, "correct_rejections": 20 - alarms}
    return cs.fit(
        model, pd.DataFrame(table).assign(cell=range(len(alarms))), by="cell"
    ).measurements


@pytest.mark.parametrize("correction", ["half", "loglinear"])
def test_rare_false_alarms_leave_the_threshold_unbiased(correction):
    rng = np.random.default_rng(0)
    rates = expit(rng.normal(-3.6, 0.7, 3000))
    found = sdt(rng.binomial(20, rates), cs.SDT(correction))
    assert found.raw[:, 2].mean() < -ndtri(rates).mean() - 0.1
    assert found.values[:, 2].mean() == pytest.approx(-ndtri(rates).mean(), abs=0.025)
    errors = found.values[:, 2] + ndtri(rates)
    assert found.covariance[:, 2, 2].mean() == pytest.approx(errors.var(), 0.1)


def test_counts_that_are_all_zero_are_not_taken_far():
    found = sdt(np.zeros(50, int), cs.SDT())
    assert 2 < found.values[:, 2].mean() < -ndtri(1 / 20 / 32)


@settings(max_examples=10)
@given(st.lists(st.integers(0, 20), min_size=2, max_size=30), st.integers(0, 99))
def test_the_order_of_cells_does_not_matter(alarms, seed):
    alarms = np.array([0, 0, *alarms])
    order = np.random.default_rng(seed).permutation(len(alarms))
    first, second = (sdt(one, cs.SDT()) for one in (alarms, alarms[order]))
    assert (first.covariance.diagonal(0, 1, 2) > 0).all()
    assert first.values[order] == pytest.approx(second.values, abs=1e-5)
