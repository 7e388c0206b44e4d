from decimal import Context, Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import cogsure as cs
from cogsure.models.base import counts
from cogsure.models.diffusion.ddm import _TIME


def test_the_values_of_wagenmakers_2007():
    summaries = {"n": 1000, "accuracy": 0.802, "mean_rt": 0.723, "var_rt": 0.112}
    classic = cs.bootstrap(cs.DDM(noise=0.1), **summaries).estimate
    assert classic == pytest.approx(
        {"drift": 0.0999385, "boundary": 0.1399702, "ndt": 0.30003}, 1e-5
    )
    modern = cs.bootstrap(cs.DDM(), **summaries).estimate
    assert modern == pytest.approx({"drift": 0.999385, "boundary": 1.399702, "ndt": 0.30003}, 1e-5)


def test_zero_drift_has_the_limits_that_the_paper_misprints():
    assert cs.DDM().forward(0, 1.5, 0.3) == pytest.approx(
        {"accuracy": 0.5, "mean_rt": 0.3 + 1.5**2 / 4, "var_rt": 1.5**4 / 24}, 1e-10
    )
    assert cs.DDM().inverse(0.5, 1, 0.1)["boundary"] == pytest.approx(2.4**0.25, 1e-10)


@pytest.mark.parametrize("drift", [1e-9, 1e-5, 1e-3, 3e-3, 4e-3, -0.02, 0.7, -3, 40])
def test_forward_matches_the_textbook_form_in_high_precision(drift):
    with localcontext(Context(prec=80)):
        a, v = Decimal("1.3"), Decimal(drift)
        y = (-a * v).exp()
        mean = a / (2 * v) * (1 - y) / (1 + y)
        variance = a / (2 * v**3) * (1 - 2 * a * v * y - y * y) / (1 + y) ** 2
    moments = cs.DDM().forward(drift, 1.3, 0)
    assert [moments["mean_rt"], moments["var_rt"]] == pytest.approx(
        [float(mean), float(variance)], 1e-9
    )


@given(st.floats(-5, 5), st.floats(0.3, 4), st.floats(0, 1), st.sampled_from([1, 0.1]))
def test_inverse_undoes_forward(drift, boundary, ndt, noise):
    model, truth = cs.DDM(noise), {"drift": drift * noise, "boundary": boundary * noise, "ndt": ndt}
    assert model.inverse(**model.forward(**truth)) == pytest.approx(truth, rel=1e-7, abs=1e-8)


@given(st.floats(1e-9, 1 - 1e-9), st.floats(0.2, 5), st.floats(1e-4, 4))
def test_forward_undoes_inverse(accuracy, mean_rt, var_rt):
    summaries = {"accuracy": accuracy, "mean_rt": mean_rt, "var_rt": var_rt}
    assert cs.DDM().forward(**cs.DDM().inverse(**summaries)) == pytest.approx(summaries, 1e-8)


def test_ceiling_accuracy_stays_finite():
    summaries = cs.DDM().forward(np.array([30.0, -300.0]), 4, 0.3)
    assert np.isfinite(list(cs.DDM().inverse(**summaries).values())).all()


@pytest.mark.parametrize(("drift", "boundary"), [(0, 1), (-1, 2), (3, 2.5), (20, 3)])
def test_simulated_times_follow_the_first_passage_density(drift, boundary):
    """The reference is the method of images, which shares nothing with the simulator."""
    at = {"drift": drift, "boundary": boundary, "ndt": 0.2}
    trials = cs.simulate(cs.DDM(), 200_000, at, rng=1)
    time = np.linspace(1e-4, trials.rt.max() - 0.2, 20_001)
    images = boundary * (0.5 + 2 * np.arange(-15, 16)[:, None])
    density = (images * np.exp(-(images**2) / (2 * time))).sum(0) / np.sqrt(2 * np.pi * time**3)
    density *= 2 * np.cosh(drift * boundary / 2) * np.exp(-(drift**2) * time / 2)
    cdf = (density.cumsum() - density / 2) * (time[1] - time[0])
    assert stats.kstest(trials.rt - 0.2, lambda t: np.interp(t, time, cdf)).pvalue > 0.001
    assert trials.correct.mean() == pytest.approx(1 / (1 + np.exp(-drift * boundary)), abs=0.004)


def test_shape_at_zero_drift_is_the_known_one():
    assert _TIME.shape(0.0) == pytest.approx((4 * 6**0.5 / 5, 204 / 35))


@pytest.mark.parametrize(("right", "wrong"), [(10, 10), (15, 5), (95, 5), (300, 700)])
def test_log_odds_law_is_close_to_the_jeffreys_beta(right, wrong):
    draws = counts.draw_log_odds(np.array([-1.96, 0, 1.96]), *counts.log_odds_law(right, wrong))
    levels = stats.beta.cdf(1 / (1 + np.exp(-draws)), right + 0.5, wrong + 0.5)
    assert np.sort(stats.norm.ppf(levels)) == pytest.approx([-1.96, 0, 1.96], abs=0.05)


@pytest.mark.parametrize("options", [{"noise": 0}, {"noise": "1"}, {"rt_moments": "errors"}])
def test_bad_options_are_named(options):
    with pytest.raises(cs.InputError, match=next(iter(options))):
        cs.DDM(**options)
