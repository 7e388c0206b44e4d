"""Gaussian noise: estimated unless given, checked if given, and stated if a plan assumes it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

TESTS = Path(__file__).parents[2]
CASE = TESTS / "cases" / "linear_noise.csv"
AT = {"b1": 1, "b2": 3}
MISSTATED = "noise unlike the residuals"


def points(n):
    return dict(zip(("x1", "x2"), np.random.default_rng(n).normal(size=(2, n)), strict=True))


def least_squares(trials):
    """The lower and the upper ends for b1 and b2."""
    x, df = trials[["x1", "x2"]].to_numpy(), len(trials) - 2
    weights, (squares,), *_ = np.linalg.lstsq(x, trials.response)
    margin = stats.t.ppf(0.975, df) * np.sqrt(squares / df * np.diag(np.linalg.inv(x.T @ x)))
    return np.array([weights - margin, weights + margin])


def test_the_command_estimates_the_noise(command):
    assert command("fit", "linear", CASE, "--out", "fit.csv")[0] == 0
    table = pd.read_csv("fit.csv")
    assert table[["lower", "upper"]][:2].T.to_numpy() == pytest.approx(
        least_squares(pd.read_csv(CASE)), abs=0.005
    )
    assert table.lower[2] < 10 < table.upper[2]


@pytest.mark.parametrize("model", [cs.Linear(), cs.LinearProduct()], ids=str)
def test_intervals_cover_with_five_trials(model):
    at = {"b1": 300, "b2": 1, "noise": 40}
    table = cs.calibrate(model, points(5), at, n_replicates=1000, n_resamples=400).table
    assert table.coverage.between(0.93, 0.97).all(), table


def test_a_populations_noise_is_unbiased_with_few_trials_each():
    trials = cs.simulate(cs.Linear(), points(5), AT | {"noise": 10, "id": range(600)}, rng=0)
    fit = cs.fit(cs.Linear(), trials, participant="id", n_resamples=20)
    assert np.exp(fit.effects.estimate[2]) == pytest.approx(10, abs=0.4)
    errors = fit.measurements.covariance[:, 2, 2]
    assert errors.mean() == pytest.approx(fit.measurements.values[:, 2].var(), rel=0.25)


def test_a_given_noise_is_held_to_the_residuals():
    verdict = cs.fit(cs.Linear(noise=1), CASE).verdict
    assert verdict.names == (MISSTATED,)
    assert "given as 1, but the residuals have an SD of 11.3" in verdict.points[0]
    assert cs.fit(cs.Linear(noise=100), CASE).verdict.names == (MISSTATED,)
    assert cs.fit(cs.Linear(noise=10), CASE).verdict.passed


@pytest.mark.parametrize(
    ("noise", "trials", "where"),
    [([1] * 40, 5, []), ([1.4] * 40, 5, [""]), ([1] * 39 + [3], 30, ["1 cell"])],
)
def test_a_wrong_noise_is_found_in_one_cell_or_in_small_ones_together(noise, trials, where):
    data = cs.simulate(cs.Linear(), points(trials), AT | {"noise": noise}, rng=0)
    model = cs.GaussianModel(
        lambda d, a, b: a * d["x1"] + b * d["x2"], {"a": (-50, 50), "b": (-50, 50)}, noise=1
    )
    table = cs.fit(model, data, by="cell", n_resamples=20).verdict.table
    assert list(table["where"][table.concern == MISSTATED]) == where


def test_data_that_cannot_show_their_noise_say_so():
    data = {"id": [*"aabbbbcccc"], "x1": [1, 2] * 5, "x2": [1, 0, 1, 5, 2, 3, 1, 5, 2, 3]}
    fit = cs.fit(cs.Linear(), data | {"response": [3, 1, 3, 12, 5, 8, 2, 9, 7, 8]}, by="id")
    rows = fit.table[fit.table.parameter == "b1"]
    assert [note.split(";")[0] for note in rows.notes] == [
        "too few trials to estimate the noise",
        "no noise",
        "",
    ]
    assert list(fit.statistics.loglik.isna()) == [True, True, False]


def test_a_live_run_estimates_the_noise_or_doubts_it():
    trials = cs.simulate(cs.Linear(), points(12), AT | {"noise": 200}, rng=0)
    free, held = (cs.Live(cs.Linear(noise=sd), candidates=points(12)) for sd in (None, 1))
    for row, response in enumerate(trials.response):
        free.add(stimulus=row, response=response)
        held.add(stimulus=row, response=response)
    expected = least_squares(trials)[:, 0]
    assert free.distribution().interval()["b1"] == pytest.approx(
        expected, abs=np.ptp(expected) / 10
    )
    assert MISSTATED in held.distribution().notes
    assert MISSTATED not in free.distribution().notes


def test_a_log_from_when_the_noise_was_1_resumes(tmp_path):
    log = shutil.copy(TESTS / "stored" / "live-linear-1.csv", tmp_path)
    candidates = {"x1": [1, 0, 1], "x2": [0, 1, 1]}
    assert cs.Live(cs.Linear(), candidates=candidates, log=log).trials == 6
    with pytest.raises(cs.InputError, match="differs in its model"):
        cs.Live(cs.Linear(noise=2), candidates=candidates, log=log)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        (cs.sampling_distribution, {}),
        (cs.power, {"null": {"b1": 0, "b2": 3}, "n_resamples": 500}),
        (cs.test, {"null": {"b1": 0}, "n_resamples": 500}),
        (cs.rope, {"n_resamples": 500}),
        (cs.sweep, {"over": {"b1": [0, 1]}}),
        (cs.calibrate, {"n_replicates": 20}),
    ],
)
def test_a_plan_without_noise_takes_it_as_1_and_says_so(verb, options):
    assumed, given = (verb(cs.Linear(noise=sd), points(9), AT, **options) for sd in (None, 1))
    pd.testing.assert_frame_equal(assumed.table, given.table)
    assert "noise is taken as known to be 1" in str(assumed)
    assert "taken as known" not in str(given)


def test_a_plan_with_noise_estimates_it(command):
    found = cs.sampling_distribution(cs.Linear(), points(9), AT | {"noise": 5})
    assert (found.names, "taken as known" in str(found)) == (("b1", "b2", "noise"), False)
    pd.DataFrame(points(9)).to_csv("design.csv", index=False)
    said = command("simulate", "linear", "design.csv", "--at", "b1=1,b2=3", "--out", "out.csv")[1]
    assert "noise is taken as known to be 1" in said
