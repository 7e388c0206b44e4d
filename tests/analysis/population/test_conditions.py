import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cogsure as cs
from cogsure.analysis.population.conditions import misfit, rivals
from cogsure.io.dataset import conditions_of

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def left_out(gap, person, **keys):
    columns, ones = rivals(conditions_of(pd.DataFrame(keys)), [], person), np.ones(len(gap))
    return misfit(gap, 1e-4 * ones, person, ones[:, None], columns)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(3, 10))
def test_one_contrast_gives_the_t_test(seed, half):
    rng, person = np.random.default_rng(seed), np.arange(2 * half).repeat(2)
    y = rng.normal(size=(2 * half, 2)) + rng.normal(size=(2 * half, 1))
    within = left_out(y.ravel(), person, cue=[0, 1] * 2 * half)
    assert (within.df, within.p) == pytest.approx((1, stats.ttest_rel(*y.T).pvalue))
    assert within.miss == pytest.approx(100 * abs(np.diff(y).mean()) / 2)
    between = left_out(y.ravel(), person, group=person < half)
    assert between.p == pytest.approx(stats.ttest_ind(*y.mean(1).reshape(2, -1)).pvalue)


def test_few_people_with_their_own_trends_over_many_conditions_keep_the_level():
    rng, (person, cue) = np.random.default_rng(0), np.divmod(np.arange(96), 12)
    p = [
        left_out(rng.normal(size=8)[person] * cue + rng.normal(size=96), person, cue=cue).p
        for _ in range(400)
    ]
    # As if independent, the contrasts would reject 15%.
    assert 0.025 < np.mean(np.less(p, 0.05)) < 0.085


@pytest.fixture(scope="module")
def trials():
    subject, cue = np.divmod(np.arange(48), 2)
    at = {"subject": subject, "cue": np.where(cue, "b", "a"), "age": 20.0 + subject}
    at |= {"drift": 1.5 + 0.5 * cue, "boundary": 1 + 0.02 * subject, "ndt": 0.3}
    return cs.simulate(cs.DDM(), 100, at, rng=0)


def test_the_table_the_verdict_and_the_printout_agree(trials):
    formula = {"drift": "~ age", "boundary": "~ cue", "ndt": "~ cue + age"}
    fit = cs.fit(cs.DDM(), trials, formula=formula, participant="subject")
    assert list(fit.lack_of_fit.df) == [1, 1, 0]
    assert list(fit.lack_of_fit.p < 0.01) == [True, True, False]
    assert fit.verdict.names == ("lack of fit in drift, boundary",)
    assert "Lack of fit" in str(fit)


@pytest.mark.parametrize("formula", [None, "~ cue"])
def test_nothing_is_tested_that_no_formula_rules_out(trials, formula):
    fit = cs.fit(cs.DDM(), trials, by="cue", formula=formula, participant="subject")
    assert not fit.lack_of_fit.df.any()
    assert "ack of fit" not in str(fit)
