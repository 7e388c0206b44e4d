"""The solver, against closed forms and a walk in small steps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.stats import kstest

import cogsure as cs
from cogsure.models.base.timed import Responses
from cogsure.models.diffusion.varying.collapsing import PROCESS as COLLAPSING
from cogsure.models.diffusion.varying.process import Process

CONFLICT = cs.Conflict.process
MEETING = Process(
    ("drift", "boundary", "collapse"),
    lambda t, at: at["drift"] * t,
    lambda t, at: at["boundary"] * np.maximum(1 - at["collapse"] * t, 0),
)
NEUTRAL = {**cs.Diffusion.neutral, "ndt": 0.0, "sign": 1.0}


def by_kind(at, sets=1):
    return {name: np.full((sets, 1), float(value)) for name, value in (NEUTRAL | at).items()}


def at_both_bounds(rt):
    rt = np.tile(rt, (2, 1))
    return Responses(rt, 0 * rt + [[0], [1]], np.zeros(rt.shape, int))


def log_density(process, rt, at):
    return process.log_density(at_both_bounds(rt), by_kind(at, 2))[0]


def assert_follows(process, at, rt, upper):
    time = np.linspace(0, 6, 12_001)
    errors, correct = cumulative_trapezoid(np.exp(log_density(process, time, at)), time, initial=0)
    place = np.where(upper, errors[-1] + np.interp(rt, time, correct), np.interp(rt, time, errors))
    assert kstest(place, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    "at",
    [
        {"drift": 1, "boundary": 1.5},
        {"drift": 4, "boundary": 3, "start": 0.3, "sign": -1},
        {"drift": 10, "boundary": 5, "drift_sd": 3},
        {"drift": -2, "boundary": 1, "start": 0.03},
        {"drift": 2, "boundary": 1.4, "drift_sd": 1, "start_range": 0.3, "ndt_range": 0.15},
    ],
)
def test_with_nothing_varying_it_is_the_closed_form_far_into_both_tails(at):
    at, rt = at | {"ndt": 0.2}, 0.2 + np.geomspace(0.02, 10, 200)
    exact, _ = cs.Diffusion().log_density(at_both_bounds(rt), by_kind(at, 2), ())
    error = abs(log_density(COLLAPSING, rt, at) - exact)
    assert error[exact > -8].max() < 0.003
    assert error[exact > -100].max() < 0.05


def test_straight_bounds_that_meet_match_andersons_series():
    at, t = {"drift": 1.5, "boundary": 2.4, "collapse": 0.8}, np.linspace(0.05, 1.1, 50)
    radius, speed, odd = 1.2, 1.2 * 0.8, 2 * np.arange(40)[:, None] + 1
    # Images at odd multiples of the radius, each weighted to cancel on the moving bounds.
    exponent = (odd**2 - 1) * speed * radius / 2 - (odd * radius) ** 2 / (2 * t)
    series = ((-1) ** (odd // 2) * odd * np.exp(exponent)).sum(0)
    drift = np.array([[-1.5], [1.5]])
    tilt = speed * radius - speed**2 * t / 2 + drift * (radius - speed * t) - drift**2 * t / 2
    exact = np.log(radius * series / np.sqrt(2 * np.pi * t**3)) + tilt
    assert log_density(MEETING, t, at) == pytest.approx(exact, abs=0.005)
    assert log_density(MEETING, np.array([1.26, 3]), at).max() < -50


VARIED = {"start": 0.55, "start_range": 0.4, "drift_sd": 0.8, "ndt": 0.2, "ndt_range": 0.1}
CASES = [
    (COLLAPSING, {"drift": 1, "boundary": 2, "collapse": 3, **VARIED}),
    (CONFLICT, {"drift": 4, "boundary": 1, "amplitude": 0.25, "tau": 0.05, "congruent": 0}),
    (CONFLICT, {"drift": 3, "boundary": 1, "amplitude": 0.2, "tau": 0.2, "congruent": 1, **VARIED}),
]


@pytest.mark.parametrize(("process", "at"), CASES)
def test_it_matches_a_walk_in_small_steps(process, at):
    rng, n, step, own = np.random.default_rng(0), 30_000, 0.001, NEUTRAL | at

    def bound(t):
        return own["boundary"] / (1 + np.exp(own["collapse"] * t))

    def pulse(t):
        peak, tau = own.get("amplitude", 0) * (2 * own.get("congruent", 0) - 1), own.get("tau", 1)
        return peak * np.e / tau * np.exp(-t / tau) * (1 - t / tau)

    x = own["boundary"] * (own["start"] - 0.5 + own["start_range"] * rng.uniform(-0.5, 0.5, n))
    drift, t, times, uppers = rng.normal(own["drift"], own["drift_sd"], n), 0.0, [], []
    while x.size:
        moved = x + rng.normal((drift + pulse(t + step / 2)) * step, np.sqrt(step))
        # A Brownian bridge may have crossed within the step.
        luck = rng.exponential(step / 2, x.size)
        up, down = ((bound(t) - s * x) * (bound(t + step) - s * moved) < luck for s in (1, -1))
        done = up | down
        times.append(t + step * rng.random(done.sum()))
        uppers.append(up[done])
        x, drift, t = moved[~done], drift[~done], t + step
    rt = np.concatenate(times) + own["ndt"] + own["ndt_range"] * rng.uniform(-0.5, 0.5, n)
    assert_follows(process, at, rt, np.concatenate(uppers))


@pytest.mark.parametrize(("process", "at"), CASES)
def test_draws_and_survival_agree_with_the_density(process, at):
    rt, upper = process.decide(np.random.default_rng(1), np.zeros((1, 50_000), int), by_kind(at))
    assert_follows(process, at, rt[0], upper[0] == 1)
    time = np.linspace(0, 2, 8001)
    done = cumulative_trapezoid(np.exp(log_density(process, time, at)).sum(0), time, initial=0)
    found = process.survival(time[::200, None], by_kind(at, 41))[0][:, 0]
    assert found == pytest.approx(1 - done[::200], abs=2e-5)


@pytest.mark.parametrize(("process", "at"), CASES)
def test_finer_steps_change_little_and_differences_give_slopes(process, at):
    rt = np.linspace(0.25, 0.9, 40)
    found, fine = (log_density(replace(process, resolution=r), rt, at) for r in (1, 4))
    assert np.average(abs(found - fine), weights=np.exp(fine)) < 0.002
    wanted = sorted(at.keys() - {"congruent"})
    _, slopes = process.log_density(at_both_bounds(rt), by_kind(at, 2), wanted)
    _, tails = process.survival(np.array([[0.4]]), by_kind(at), wanted)
    for name in wanted:
        moved = [at | {name: at[name] + step} for step in (1e-5, -1e-5)]
        up, down = (log_density(process, rt, each) for each in moved)
        assert slopes[name] == pytest.approx((up - down) / 2e-5, rel=0.002, abs=0.005)
        up, down = (process.survival(np.array([[0.4]]), by_kind(each))[0] for each in moved)
        assert tails[name] == pytest.approx((up - down) / 2e-5, abs=1e-4)


@pytest.mark.parametrize("process", [COLLAPSING, MEETING, CONFLICT])
def test_it_stays_a_law_to_the_corners_of_the_bounds(process):
    rng, sets = np.random.default_rng(2), 100
    at = by_kind({"congruent": 0}, sets)
    for q in {q.name: q for q in cs.Diffusion.quantities + cs.Conflict.quantities[3:]}.values():
        at[q.name] = np.interp(rng.uniform(-0.3, 1.3, (sets, 1)), [0, 1], [q.lower, q.upper])
    rt, kind = at["ndt"] + np.geomspace(1e-4, 1000, 50), np.zeros((sets, 50), int)
    for response in (0, 1):
        assert np.isfinite(process.log_density(Responses(rt, kind + response, kind), at)[0]).all()
    survival = process.survival(rt, {name: values + kind for name, values in at.items()})[0]
    assert (np.diff(survival) < 1e-3).all()
    assert survival[:, -1].max() < 1e-3
    assert (process.decide(rng, kind, at)[0] >= at["ndt"] - at["ndt_range"] / 2).all()


def test_each_trial_gets_its_own_kind_and_nan_stays_in_its_set():
    rng, shape = np.random.default_rng(3), (40, 3)
    at = by_kind({"boundary": 1.5, "collapse": 1, "ndt": 0.1}, 40) | {"drift": rng.random(shape)}
    at["boundary"][5] = np.nan
    kind = np.tile([2, 0, 1], (40, 1))
    found, _ = COLLAPSING.log_density(Responses(0.5 + 0 * kind, np.ones(shape), kind), at)
    assert np.isnan(found).any(1).nonzero()[0].tolist() == [5]
    alone = {"boundary": 1.5, "collapse": 1, "ndt": 0.1, "drift": at["drift"][39, 2]}
    assert found[39, 0] == pytest.approx(log_density(COLLAPSING, [0.5], alone)[1, 0])
    assert log_density(COLLAPSING, [0.09], alone).max() == -np.inf
