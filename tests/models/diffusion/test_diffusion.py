"""The full diffusion model's density, survival function and simulator, against one another and
against a plain long series."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import cogsure as cs
from cogsure.models.base.timed import Responses
from cogsure.models.diffusion import passage

MODEL = cs.Diffusion()
FULL = {"drift": 1.2, "boundary": 1.4, "ndt": 0.35, "start": 0.42}
FULL |= {"drift_sd": 0.8, "start_range": 0.3, "ndt_range": 0.2}
EXTREME = [
    FULL,
    FULL | {"drift": 12, "boundary": 0.5, "ndt_range": 0.5},
    FULL | {"drift": 0, "boundary": 6, "drift_sd": 0},
    FULL | {"drift": -6, "boundary": 3, "start": 0.9, "start_range": 0.15, "drift_sd": 4},
    FULL | {"start": 0.03, "start_range": 0, "ndt_range": 0},
]


def by_kind(at):
    return {name: np.array([[1.0 * v]]) for name, v in (MODEL.neutral | {"sign": 1} | at).items()}


def log_density(rt, response, at, wanted=()):
    rt = np.reshape(rt, (1, -1))
    trials = Responses(rt, np.broadcast_to(response, rt.shape), np.zeros(rt.shape, int))
    with np.errstate(all="ignore"):
        return passage.log_density(trials, by_kind(at), wanted)


def density(rt, response, at):
    return np.exp(log_density(rt, response, at)[0][0])


def survival(times, at, wanted=()):
    with np.errstate(all="ignore"):
        return passage.survival(np.reshape(times, (1, -1)), by_kind(at), wanted)


def by_images(rt, response, drift, boundary, ndt, start):
    """The small-time series of Navarro and Fuss (2009), with many terms."""
    v, w = np.where(response, -drift, drift), np.where(response, 1 - start, start)
    t = np.maximum(rt - ndt, 1e-9)
    u, offsets = t / boundary**2, w + 2 * np.arange(-30, 31).reshape(-1, *[1] * np.ndim(t + w))
    unit = (offsets * np.exp(-(offsets**2) / (2 * u))).sum(0) / np.sqrt(2 * np.pi * u**3)
    return unit * np.exp(-v * boundary * w - v**2 * t / 2) / boundary**2


@given(st.floats(-5, 5), st.floats(0.4, 4), st.floats(0.1, 0.9), st.sampled_from([0, 1]))
def test_the_density_is_the_series(drift, boundary, start, response):
    at = {"drift": drift, "boundary": boundary, "ndt": 0.2, "start": start}
    rt = 0.2 + boundary**2 * np.geomspace(0.005, 3, 40)
    assert density(rt, response, at) == pytest.approx(by_images(rt, response, **at), rel=1e-6)
    assert not density([0.1, 0.2], response, at).any()


@pytest.mark.parametrize("response", [0, 1])
def test_the_variabilities_are_averages_of_the_series(response):
    x, weight = np.polynomial.legendre.leggauss(24)
    z, mass = np.polynomial.hermite_e.hermegauss(16)
    drift, start, ndt = np.ix_(1.2 + 0.8 * z, 0.42 + 0.15 * x, 0.35 + 0.1 * x)
    weights = np.einsum("i,j,k", mass / mass.sum(), weight / 2, weight / 2)
    for rt in (0.4, 0.5, 0.9, 2.5):
        expected = np.sum(
            weights * by_images(rt + 0 * (drift + start), response, drift, 1.4, ndt, start)
        )
        assert density(rt, response, FULL) == pytest.approx(expected, rel=3e-4)


@pytest.mark.parametrize("at", EXTREME)
def test_it_integrates_to_one_and_to_the_survival_function(at):
    lead = at["ndt"] - at["ndt_range"] / 2
    t = np.geomspace(1e-6, 400, 6001)
    total = (density(lead + t, 0, at) + density(lead + t, 1, at)) * t
    mass = integrate.cumulative_simpson(total, x=np.log(t), initial=0)
    assert mass[-1] == pytest.approx(1, abs=1e-3)
    assert survival(lead + t[::200], at)[0][0] == pytest.approx(1 - mass[::200], abs=1e-3)


@given(st.floats(-8, 8), st.floats(0.4, 4), st.floats(0.05, 0.95), st.sampled_from([0, 0.02, 0.5]))
def test_the_waves_are_the_integral_of_the_density(drift, boundary, start, ndt_range):
    at = {"drift": drift, "boundary": boundary, "ndt": 0.3, "start": start, "ndt_range": ndt_range}
    times = 0.3 + ndt_range / 2 + boundary**2 * np.geomspace(0.0701, 2, 9)
    wanted = [name for name in at if at[name] or name == "drift"]
    chance, slopes = survival(times, at, wanted)
    # Any variability of drift makes it integrate.
    expected, their = survival(times, at | {"drift_sd": 1e-9}, wanted)
    assert chance == pytest.approx(expected, rel=1e-4, abs=1e-9)
    for name in wanted:
        assert slopes[name] == pytest.approx(their[name], rel=1e-3, abs=1e-5), name


def test_each_kind_of_trial_has_its_own_survival_whichever_way_that_is_found():
    at = {"drift": 1.0, "boundary": 1.5, "ndt": 0.3, "start": 0.4, "ndt_range": 0.1}
    drifts, times = np.linspace(-2, 3, 4000), np.resize([0.2, 0.3, 0.45, 1.5], (3, 4000))
    signs = np.array([[1.0], [-1], [1]])
    chance, slopes = passage.survival(
        times, by_kind(at) | {"drift": drifts[None], "sign": signs}, ["drift", "start"]
    )
    assert (chance[:, ::4] == 1).all()
    for row, kind in [(0, 0), (0, 3), (1, 1001), (1, 2002), (1, 2003), (2, 3999)]:
        own = at | {"drift": drifts[kind], "sign": signs[row, 0]}
        alone, its = survival(times[row, kind], own, list(slopes))
        assert chance[row, kind] == pytest.approx(alone.item())
        assert [v[row, kind] for v in slopes.values()] == pytest.approx(np.ravel([*its.values()]))


@pytest.mark.parametrize("at", EXTREME)
def test_the_simulator_follows_the_density(at):
    rt, response = MODEL.decide(np.random.default_rng(0), np.zeros((1, 4000), int), by_kind(at))
    assert stats.kstest(1 - survival(rt, at)[0][0], "uniform").pvalue > 0.001
    # Given its RT, a response is as likely as its density says.
    upper, lower = (density(rt, side, at) for side in (1, 0))
    chance = upper / (upper + lower)
    for half in (rt[0] < np.median(rt), rt[0] >= np.median(rt)):
        spread = np.sqrt(np.sum(chance * (1 - chance) * half))
        assert abs(np.sum((response[0] - chance) * half)) < 3.5 * spread + 0.5


@settings(max_examples=15)
@given(st.sets(st.sampled_from(["drift_sd", "start_range", "ndt_range"])), st.sampled_from([0, 1]))
def test_slopes_are_the_differences(absent, response):
    at, rt = {k: v for k, v in FULL.items() if k not in absent}, np.array([0.42, 0.6, 1.1, 4.0])
    for function in (lambda *own: log_density(rt, response, *own), lambda *own: survival(rt, *own)):
        for name, slope in function(at, list(at))[1].items():
            high, low = (function(at | {name: at[name] + step})[0] for step in (1e-6, -1e-6))
            assert slope == pytest.approx((high - low) / 2e-6, rel=2e-3, abs=2e-5), name


def test_free_names_exactly_what_is_estimated():
    model = cs.Diffusion(
        free=["drift", "boundary", "ndt", "drift_sd"], fixed={"contaminants": 0.02}
    )
    assert model.free == ("drift", "boundary", "ndt", "drift_sd")
    assert (model.fixed["start"], model.fixed["contaminants"], model.fixed["ndt_range"]) == (
        0.5,
        0.02,
        0,
    )
    assert "ndt_range" not in cs.Diffusion(fixed={"ndt_range": 0.1}).free
    for options, message in (
        ({"free": ["drift", "ndt"]}, "boundary has no neutral value"),
        ({"free": ["drift", "boundary", "ndt", "z"]}, "free names 'z'"),
        ({"free": ["drift", "boundary", "ndt"], "fixed": {"ndt": 0.3}}, "both free and fixed"),
    ):
        with pytest.raises(cs.InputError, match=message):
            cs.Diffusion(**options)


@pytest.mark.parametrize("wrong", [{"start_range": 0.9}, {"ndt_range": 0.8}])
def test_values_that_cannot_go_together_are_refused(wrong):
    with pytest.raises(cs.InputError, match=min(wrong)):
        cs.simulate(cs.Diffusion(free=list(FULL)), 10, FULL | wrong)
