"""Mixture models of continuous reports, against SciPy's von Mises, and their reading and checks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

AT = {"kappa": 9, "guess": 0.15, "swap": 0.25}
OTHERS = ["non_target_1", "non_target_2", "non_target_3"]
ANGLES = ["response", "target", *OTHERS]
TRIALS = cs.simulate(cs.Mixture(), {"set_size": [1, 2, 4], "trials": [40, 160, 300]}, AT, rng=0)
MODEL = cs.Mixture().having(ANGLES)


def plain(trials, kappa, guess, swap):
    target = stats.vonmises.pdf(trials.response, kappa, trials.target)
    others = pd.DataFrame(stats.vonmises.pdf(trials[["response"]], kappa, trials[OTHERS]))
    swapped = others.mean(axis=1).fillna(pd.Series(target)).to_numpy()
    return np.log((1 - guess - swap) * target + swap * swapped + guess / (2 * np.pi))


def density(at, wanted=()):
    columns = {name: TRIALS[name].to_numpy()[None] for name in ANGLES}
    return MODEL.log_density(columns, {name: np.full((1, 1), at[name]) for name in at}, wanted)


def wrapped(angles):
    return (angles + np.pi) % (2 * np.pi) - np.pi


@given(st.floats(0.5, 500), st.floats(0.001, 1), st.floats(0, 1))
def test_the_density_is_scipys(kappa, guess, share):
    at = {"kappa": kappa, "guess": guess, "swap": share * (1 - guess)}
    assert_allclose(density(at)[0][0], plain(TRIALS, **at), atol=1e-6 + 1e-5 * kappa**0.5)


@pytest.mark.parametrize("at", [AT, {"kappa": 0.7, "guess": 0.7, "swap": 0.6}])
def test_slopes_equal_central_differences(at):
    for name, slope in density(at, MODEL.free)[1].items():
        up, down = (density(at | {name: at[name] + step})[0] for step in (1e-6, -1e-6))
        assert_allclose(slope, (up - down) / 2e-6, atol=1e-6)


def test_simulated_reports_follow_the_density():
    display = {"target": [3], "non_target_1": [None], "non_target_2": [-1], "non_target_3": [1]}
    design = pd.DataFrame(display, dtype=float).assign(trials=20_000)
    grid = design.loc[[0] * 2001].assign(response=np.linspace(-np.pi, np.pi, 2001))
    cdf = np.exp(plain(grid, **AT)).cumsum() * np.pi / 1000
    reports = cs.simulate(cs.Mixture(), design, AT, rng=0).response
    assert stats.kstest(reports, lambda x: np.interp(x, grid.response, cdf)).pvalue > 0.01


@pytest.fixture(scope="module")
def fit():
    return cs.fit(cs.Mixture(), TRIALS)


def test_a_fit_is_scipys(fit):
    best = minimize(lambda x: -plain(TRIALS, *x).sum(), list(AT.values()), method="Nelder-Mead")
    assert_allclose(fit.table.estimate, best.x, rtol=1e-3)
    assert fit.statistics.loglik[0] == pytest.approx(-best.fun, abs=1e-4)
    assert fit.verdict.passed


ERRORS = TRIALS.assign(error=wrapped(TRIALS.response - TRIALS.target)).drop(columns="response")
RELATIVE = {name: wrapped(TRIALS[name] - TRIALS.target) for name in OTHERS}


@pytest.mark.parametrize(
    ("trials", "period", "columns"),
    [
        (np.degrees(TRIALS[ANGLES]) % 360, None, None),
        (np.degrees(TRIALS[ANGLES]) % 360 / 2, 180, None),
        (ERRORS, None, None),
        (ERRORS.assign(**RELATIVE).drop(columns="target"), None, None),
        (TRIALS.rename(columns={n: f"NT{i}" for i, n in enumerate(OTHERS)}), None, None),
        (TRIALS.rename(columns={"non_target_2": "foil"}), None, {"non_target_2": "foil"}),
        (TRIALS.assign(non_target_40=np.nan).fillna(-999), None, None),
    ],
)
def test_other_units_and_headers_give_the_same_fit(fit, trials, period, columns):
    found = cs.fit(cs.Mixture(period=period), trials, columns=columns)
    assert_allclose(found.table.estimate, fit.table.estimate, rtol=1e-4)
    assert found.verdict.passed


@pytest.mark.parametrize(
    ("model", "trials", "message"),
    [
        (cs.Mixture(), TRIALS.drop(columns="target"), "no column 'target'"),
        (cs.Mixture(3), TRIALS.drop(columns=OTHERS), "need the non-targets"),
        (cs.Mixture(), TRIALS[ANGLES].fillna(0), "'non_target_2' of the data is 0 in 200 rows"),
        (cs.Mixture(), TRIALS.assign(set_size=2), "has 3 non-targets, but 'set_size' is 2"),
        (cs.Mixture(), TRIALS.assign(target=np.degrees(TRIALS.target)), "looks like radians"),
        (cs.Mixture(), np.degrees(TRIALS[ANGLES]) % 360 / 2, "may be orientations"),
    ],
)
def test_doubtful_data_are_refused(model, trials, message):
    with pytest.raises(cs.InputError, match=message):
        cs.fit(model, trials)


@pytest.mark.parametrize(
    ("model", "trials", "concern"),
    [
        (cs.Mixture(2), TRIALS, "swaps"),
        (cs.Mixture(), TRIALS.assign(**RELATIVE), "non-targets misread"),
        (cs.Mixture(), TRIALS.drop(columns=OTHERS[-1]), "300 rows with too few non-targets"),
        (cs.Mixture(), TRIALS.assign(response=wrapped(TRIALS.response + 0.5)), "angle shape"),
    ],
)
def test_the_verdict_names_what_is_amiss(model, trials, concern, tmp_path):
    found = cs.fit(model, trials)
    assert concern in found.verdict.names
    if concern == "swaps":
        found.report(tmp_path / "report.html")
        assert "Reports near non-targets" in (tmp_path / "report.html").read_text("utf-8")


def test_without_non_targets_there_are_two_components():
    found = cs.fit(cs.Mixture(), TRIALS.drop(columns=OTHERS))
    assert "Zhang & Luck" in found.methods
    assert_allclose(found.table.estimate, cs.fit(cs.Mixture(2), TRIALS).table.estimate)


def test_swap_is_not_identified_at_set_size_one():
    table = cs.fit(cs.Mixture(), TRIALS, by="set_size").table.query("parameter == 'swap'")
    assert ["swap not identified" in notes for notes in table.notes] == [True, False, False]
    assert list(table.iloc[0][["estimate", "lower", "upper"]]) == [0, 0, 1]


def test_the_rates_keep_to_the_simplex():
    at = {"kappa": 9, "guess": 0.5, "swap": 0.5, "id": range(12)}
    trials = cs.simulate(cs.Mixture(), {"set_size": [2], "trials": [80]}, at, rng=0)
    found = cs.fit(cs.Mixture(), trials, by="id")
    total = found.distribution.estimate["guess"] + found.distribution.estimate["swap"]
    assert total.max() == pytest.approx(1, abs=1e-4)
    assert "no convergence" not in found.verdict.names
    for person in np.flatnonzero(total > 0.999):
        own = trials[trials.id == person].reindex(columns=ANGLES)
        best = minimize(
            lambda x, own=own: -plain(own, *x, 1 - x[1]).sum(),
            [9, 0.5],
            bounds=[(1, 99), (0.01, 1)],
        )
        assert found.statistics.loglik[person] > -best.fun - 1e-4
    with pytest.raises(cs.InputError, match="sum to 1 at most"):
        cs.simulate(cs.Mixture(), 50, at | {"guess": 0.6})
    with pytest.raises(cs.InputError, match="sum to 1 at most"):
        cs.Mixture(fixed={"guess": 0.6}).fix(swap=0.5)
    assert cs.Mixture(fixed={"guess": 0.75}).parameters[1].upper == 0.25


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"set_size": [0]}, "whole number from 1"),
        ({"load": [4]}, "needs a column 'set_size'"),
        ({"target": [270]}, "give angles in radians"),
    ],
)
def test_bad_designs(design, message):
    with pytest.raises(cs.InputError, match=message):
        cs.simulate(cs.Mixture(), design, AT)


def test_diagnose_finds_no_rival_to_a_single_peak():
    design, at = {"set_size": [2, 4], "trials": [50, 50]}, {"kappa": 8, "guess": 0.2, "swap": 0.1}
    assert "Another mode" not in str(cs.diagnose(cs.Mixture(), design, at, n_resamples=500))


def test_sd_is_the_circular_sd():
    angles = np.degrees(stats.vonmises.rvs(4, size=50_000, random_state=0))
    assert cs.Mixture(period=360).sd(4) == pytest.approx(stats.circstd(angles, 360), 0.02)


def test_simulated_set_sizes_are_whole_numbers():
    design, at = {"set_size": [2, 4], "trials": [1, 1]}, {"kappa": 8, "guess": 0.1, "swap": 0.1}
    assert list(map(str, cs.simulate(cs.Mixture(), design, at, rng=0).set_size)) == ["2", "4"]
