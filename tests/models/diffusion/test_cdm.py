import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import cogsure as cs
from cogsure.core.trials import Trials
from cogsure.engines.screening import Screening
from cogsure.models.diffusion import von_mises
from cogsure.models.diffusion.cdm import CDM

BARE = ("n", "mean_angle", "resultant", "mean_rt", "var_rt")
CELL = {"n": 100, "mean_angle": 0.2, "resultant": 0.6, "mean_rt": 0.8, "var_rt": 0.1}
METHODS = ("calibrated", "published")


def simulate(kappa, n, cells):
    truth = {"angle": 3.0, "drift": kappa / 1.2, "boundary": 1.2, "ndt": 0.3}
    at = {name: np.full((cells, 1), value) for name, value in truth.items()}
    return Trials.stacked(CDM().simulate(np.random.default_rng(1), n, at)), truth


def coverage(distribution, truth):
    shares = {}
    for name, (lower, upper) in distribution.interval().items():
        above = (truth[name] - lower) % (2 * np.pi) if name == "angle" else truth[name] - lower
        shares[name] = 100 * np.mean((above >= 0) & (above <= upper - lower))
    return shares


def test_concentration_is_exact():
    kappa = np.geomspace(1e-9, 1e4, 400)
    length = special.ive(1, kappa) / special.ive(0, kappa)
    assert von_mises.concentration(length) == pytest.approx(kappa, rel=1e-10, abs=0)
    assert von_mises.concentration(np.float64(0)) == 0


def test_moments_are_those_of_the_series():
    kappa = np.array([0, 1e-5, 0.004, 0.005, 0.1, 1, 3, 20])
    means = 2 / (special.jn_zeros(0, 3000) ** 2 + kappa[:, None] ** 2)
    mean, variance = von_mises.unit_moments(kappa)
    assert mean == pytest.approx(means.sum(1) + 2 / np.pi**2 / 3000.25, rel=1e-7)
    assert variance == pytest.approx((means**2).sum(1), rel=1e-7)


def test_draws_get_the_same_functions_as_estimates():
    kappa = np.append(0, np.geomspace(1e-4, 4e5, 3000))
    single = von_mises.unit_moments(kappa.astype(np.float32))
    np.testing.assert_allclose(single, von_mises.unit_moments(kappa), rtol=3e-4)
    length = von_mises.resultant(kappa)
    drawn = von_mises.drawn_concentration(np.float32(length), np.float32(1 - length**2))
    np.testing.assert_allclose(drawn, kappa, rtol=3e-4)


@given(st.floats(-3, 3), st.floats(0, 20), st.floats(0.2, 6), st.floats(0, 1))
def test_inverse_undoes_forward(angle, drift, boundary, ndt):
    back = CDM().inverse(**CDM().forward(angle, drift, boundary, ndt))
    assert list(back.values()) == pytest.approx([angle, drift, boundary, ndt], rel=1e-7, abs=1e-7)


def test_simulator_agrees_with_a_random_walk_in_the_plane():
    rng, step, size = np.random.default_rng(0), 1e-3, 6000
    # Siegmund's correction for the crossings that fall between steps.
    radius, velocity = 1.2 - 0.5826 * step**0.5, 1.5 * np.exp(0.5j)
    position, time, times, angles = np.zeros(size, complex), 0.3, [], []
    while position.size:
        noise = rng.standard_normal(2 * position.size).view(complex)
        position, time = position + velocity * step + step**0.5 * noise, time + step
        done = abs(position) >= radius
        times += [time] * done.sum()
        angles += list(np.angle(position[done]))
        position = position[~done]
    at = {"angle": 0.5, "drift": 1.5, "boundary": 1.2, "ndt": 0.3}
    trials = cs.simulate(CDM(), 100_000, at, rng=0)
    assert stats.ks_2samp(trials.rt, times).pvalue > 0.01
    assert stats.ks_2samp(trials.angle, angles).pvalue > 0.01


@pytest.mark.parametrize("kappa", [0, 2, 30])
def test_simulated_times_have_the_exact_laplace_transform(kappa):
    time = (simulate(kappa, 200_000, 1)[0]["rt"] - 0.3) / 1.2**2
    for rate in np.array([0.3, 1, 5]) * (2 + kappa):
        exact = special.i0(kappa) / special.i0((kappa**2 + 2 * rate) ** 0.5)
        values = np.exp(-rate * time)
        assert values.mean() == pytest.approx(exact, abs=4 * stats.sem(values))


@pytest.mark.parametrize(("kappa", "n"), [(0.8, 30), (8, 30), (2, 12), (0.4, 100), (3, 200)])
def test_intervals_hold_on_trials(kappa, n):
    trials, truth = simulate(kappa, n, 4000)
    kept = Screening().apply(trials, CDM().layouts[0]).kept
    assert kept.counts.mean() > n * (1 - 2e-4)
    study = CDM().summarize(kept)
    for summaries in (study, {name: study[name] for name in BARE}):
        shares = coverage(cs.bootstrap(CDM(), **summaries, workers=1), truth)
        assert shares == pytest.approx(dict.fromkeys(truth, 95), abs=2)


@pytest.mark.parametrize(("kappa", "n"), [(0, 30), (0.8, 30), (8, 30), (2, 100)])
def test_sampling_law_is_that_of_estimates_from_trials(kappa, n):
    trials, truth = simulate(kappa, n, 10_000)
    estimates = cs.bootstrap(CDM(), **CDM().summarize(trials)).estimate
    estimates["angle"] = (estimates["angle"] - 3 + np.pi) % (2 * np.pi) + 3 - np.pi
    law = cs.sampling_distribution(CDM(), n, truth)
    for name, values in estimates.items():
        sd = values.std()
        assert law.mean()[name] == pytest.approx(values.mean(), abs=0.04 * sd)
        assert law.sd()[name] == pytest.approx(sd, rel=0.04)
        limits = np.quantile(values, [0.025, 0.975])
        assert law.interval()[name] == pytest.approx(limits, abs=0.2 * sd)


def test_published_law_gives_the_papers_first_study():
    rng, size = np.random.default_rng(0), 10_000
    truth = {"angle": 0, "drift": 1, "boundary": 1, "ndt": 0.2}
    angle, length, mean, variance = CDM().forward(**truth).values()
    observed = {
        "mean_angle": rng.normal(angle, (100 * length) ** -0.5, size),
        "resultant": rng.normal(length, ((1 - length**2) / 100) ** 0.5, size),
        "mean_rt": rng.normal(mean, (variance / 100) ** 0.5, size),
        "var_rt": rng.normal(variance, variance * 0.02**0.5, size),
    }
    shares = coverage(cs.bootstrap(CDM(), n=100, **observed, method="published"), truth)
    assert list(shares.values()) == pytest.approx([93.9, 94.3, 95.2, 94.8], abs=1.5)


@pytest.mark.parametrize("period", [np.pi, 180, np.int64(360)])
def test_period_only_rescales_the_angle(period):
    unit = period / (2 * np.pi)
    at = {"angle": 3.0, "drift": 2, "boundary": 1.2, "ndt": 0.3}
    radians = cs.fit(CDM(), cs.simulate(CDM(), 200, at, rng=0)).table
    trials = cs.simulate(CDM(period), 200, at | {"angle": 3 * unit}, rng=0)
    assert trials.angle.abs().max() <= period / 2
    numbers = ["estimate", "se", "lower", "upper"]
    expected = radians[numbers].mul([unit, 1, 1, 1], axis=0)
    np.testing.assert_allclose(cs.fit(CDM(period), trials).table[numbers], expected, rtol=1e-4)


def test_an_interval_runs_past_the_seam():
    d = cs.bootstrap(CDM(360), **CELL | {"mean_angle": 181})
    lower, upper = d.interval()["angle"]
    assert d.estimate["angle"] == -179
    assert -195 < lower < -180 < upper == pytest.approx(-358 - lower)


def test_uniform_angles_leave_the_direction_open_and_allow_zero_drift():
    d = cs.bootstrap(CDM(), **CELL | {"resultant": [0, 0.1, 0.3]})
    (lower, upper), (slowest, fastest) = d.interval()["angle"], d.interval()["drift"]
    assert list(d.notes) == ["near-uniform angles", "near-uniform angles", ""]
    assert (upper - lower > 6.2).tolist() == (slowest == 0).tolist() == [True, True, False]
    assert (fastest > 0.2).all()


@pytest.mark.parametrize("method", METHODS)
def test_draws_are_finite_and_within_half_a_turn(method):
    n = np.array([[5], [6], [30], [1e4], [1e9]])
    length = np.array([0, 1e-200, 1e-9, 1e-4, 0.05, 0.3, 0.7, 0.9, 0.99, 0.9995, 0.999999])
    d = cs.bootstrap(CDM(), **CELL | {"n": n, "resultant": length}, method=method)
    draws = d.sample(1000, rng=0)
    assert np.isfinite(list(draws.values())).all()
    assert abs(draws["angle"] - 0.2).max() <= np.pi + 1e-6
    assert draws["drift"].min() >= 0 < draws["boundary"].min()


@pytest.mark.parametrize("method", METHODS)
def test_a_bad_cell_is_flagged_and_leaves_the_others_alone(method):
    cells = CELL | {"resultant": [0.6, 1, np.nan, 0.6], "n": [100, 100, 100, 3]}
    d = cs.bootstrap(CDM(), **cells, method=method)
    reasons = [note.split(";")[0] for note in d.notes[1:]]
    assert reasons == ["identical angles", "missing summary", "too few trials"]
    for name, ends in cs.bootstrap(CDM(), **CELL, method=method).interval().items():
        together = np.array(d.interval()[name])
        assert together[:, 0] == pytest.approx(ends, rel=1e-5)
        assert np.isnan(together[:, 1:]).all()


def test_row_order_does_not_matter_when_rts_tie():
    trials = cs.simulate(CDM(), 500, {"angle": 0, "drift": 1, "boundary": 1, "ndt": 0.3}, rng=0)
    trials["rt"] = trials.rt.round(1)
    assert cs.fit(CDM(), trials).table.equals(cs.fit(CDM(), trials[::-1]).table)


@pytest.mark.parametrize("period", [0, -360, np.inf, np.nan, "360"])
def test_an_impossible_period_is_refused(period):
    with pytest.raises(cs.InputError, match="full turn"):
        CDM(period)


def test_reference_values(public_data):
    fit = cs.fit(CDM(), public_data / "ezcdm_example" / "trials.csv")
    expected = [0.275122, 1.988038, 2.028372, 0.572581]
    assert list(fit.table.estimate) == pytest.approx(expected, abs=1e-6)
