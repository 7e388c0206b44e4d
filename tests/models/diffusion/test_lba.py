import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.stats import kstest, truncnorm

import cogsure as cs
from cogsure.models.base.timed import Responses

THREE = cs.LBA(responses=["a", "b", "c"])
AT_THREE = {"drift_a": 2.5, "drift_b": 1, "drift_c": -0.5}
AT_THREE |= {"boundary": 0.7, "start_range": 0.6, "ndt": 0.2}
FOUR = cs.LBA(4)
AT_FOUR = {"drift": 3, "drift_error": 0.8, "drift_sd": 0.6}
AT_FOUR |= {"boundary": 0.3, "start_range": 1.2, "ndt": 0.3}
CASES = [(THREE, AT_THREE), (FOUR, AT_FOUR)]


def by_kind(at, sets):
    return {name: np.full((sets, 1), float(value)) for name, value in at.items()}


def log_density(model, rt, at, wanted=()):
    """A row for each response."""
    rt = np.tile(rt, (len(model.chances), 1))
    trials = Responses(rt, 0 * rt + np.arange(len(rt))[:, None], np.zeros(rt.shape, int))
    return model.log_density(trials, by_kind(at, len(rt)), wanted)


def test_it_matches_rtdists():
    # log(dLBA(...)) in rtdists 0.11.5, times 3 for any of three errors.
    three = [
        [-3.98177263681, 0.991972751712, -1.34589783248, -9.80054958684],
        [-9.6509470239, -0.963792789291, -2.21036611275, -9.99176781089],
        [-16.63299634, -3.71906407945, -3.34509981052, -10.1939220511],
    ]
    four = [[0.123489906925, -3.37560321274, -19.9713494758]]
    four += [[0.821542902942, -2.29115323445, -20.1779322719]]
    rt = [0.33, 0.5, 0.9, 4]
    assert log_density(THREE, rt, AT_THREE)[0] == pytest.approx(np.array(three), abs=1e-6)
    assert log_density(FOUR, rt[1:], AT_FOUR)[0] == pytest.approx(np.array(four), abs=1e-6)


@pytest.mark.parametrize("start_range", [0, 1e-12, 1e-8])
def test_without_a_start_range_times_are_distance_over_rate(start_range):
    time = np.geomspace(0.01, 50, 30)
    rates = [truncnorm(-mean, np.inf, mean) for mean in (2.5, 1, -0.5)]
    slower = np.array([rate.logcdf(0.7 / time) for rate in rates])
    exact = [rate.logpdf(0.7 / time) + np.log(0.7 / time**2) for rate in rates]
    found, _ = log_density(THREE, 0.2 + time, AT_THREE | {"start_range": start_range})
    assert found == pytest.approx(exact + slower.sum(0) - slower, abs=1e-4)


@pytest.mark.parametrize(("model", "at"), [*CASES, (FOUR, AT_FOUR | {"start_range": 1e-3})])
def test_slopes_match_differences(model, at):
    rt = np.array([0.33, 0.5, 0.9, 4])
    _, slopes = log_density(model, rt, at, list(at))
    _, tails = model.survival_slopes(rt[:, None], by_kind(at, 4), list(at))
    for name in at:
        moved = [at | {name: at[name] + step} for step in (1e-5, -1e-5)]
        up, down = (log_density(model, rt, each)[0] for each in moved)
        assert slopes[name] == pytest.approx((up - down) / 2e-5, rel=1e-4, abs=1e-4)
        up, down = (model.survival(rt[:, None], by_kind(each, 4)) for each in moved)
        assert tails[name] == pytest.approx((up - down) / 2e-5, abs=1e-5)


@pytest.mark.parametrize(("model", "at"), CASES)
def test_draws_and_survival_agree_with_the_density(model, at):
    time = at["ndt"] + np.geomspace(1e-3, 100, 5000)
    done = cumulative_trapezoid(np.exp(log_density(model, time, at)[0]), time, initial=0)
    survival = model.survival(time[:, None], by_kind(at, 5000))[:, 0]
    assert survival == pytest.approx(1 - done.sum(0), abs=1e-5)
    rng, kind = np.random.default_rng(0), np.zeros((1, 50_000), int)
    (rt,), (response,) = model.decide(rng, kind, by_kind(at, 1))
    place = [done[:r, -1].sum() + np.interp(rt, time, own) for r, own in enumerate(done)]
    assert kstest(np.choose(response, place), "uniform").pvalue > 0.001


def test_it_is_finite_to_the_corners_of_the_bounds():
    rng, shape = np.random.default_rng(1), (300, 40)
    at = {
        q.name: np.interp(rng.uniform(-0.5, 1.5, (300, 1)), [0, 1], [q.lower, q.upper])
        for q in FOUR.quantities
    }
    rt = at["ndt"] + np.append(-0.1, np.geomspace(1e-5, 100, 39))
    trials = Responses(rt, rng.integers(2, size=shape), np.zeros(shape, int))
    density, slopes = FOUR.log_density(trials, at, list(AT_FOUR))
    assert (density[:, 0] == -np.inf).all()
    assert np.isfinite(density[:, 1:]).all()
    assert np.isfinite(list(slopes.values())).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"choices": 1}, "number of responses"),
        ({"choices": ["a", "b"]}, "labels as responses"),
        ({"responses": "ab"}, "list 2 to"),
        ({"responses": ["a", "a"]}, "each once"),
        ({"responses": ["a", "b"], "choices": 3}, "lists 2"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.LBA(**options)
