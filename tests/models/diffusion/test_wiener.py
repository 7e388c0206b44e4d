import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize
from scipy.special import expit

import cogsure as cs
from cogsure.models.diffusion.wiener import Wiener

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
AT = {"drift": 1.1, "boundary": 1.6, "ndt": 0.3}


def density(rt, correct, **at):
    trials = {"rt": np.asarray(rt, float), "correct": correct}
    with np.errstate(all="ignore"):
        return np.exp(Wiener().log_density(trials, {k: np.float64(v) for k, v in at.items()}))


def by_images(rt, correct, drift, boundary, ndt):
    """The small-time series of Navarro and Fuss (2009), with many terms."""
    u, offsets = (rt - ndt) / boundary**2, 0.5 + 2 * np.arange(-60, 61)[:, None]
    unit = (offsets * np.exp(-(offsets**2) / (2 * u))).sum(0) / np.sqrt(2 * np.pi * u**3)
    return (
        unit * np.exp(drift * boundary * (correct - 0.5) - drift**2 * (rt - ndt) / 2) / boundary**2
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-4, 4), st.floats(0.4, 4), st.sampled_from([0, 1]))
def test_the_density_is_the_series_and_has_the_right_mass(drift, boundary, correct):
    at = {"drift": drift, "boundary": boundary, "ndt": 0.2}
    rt = 0.2 + boundary**2 * np.geomspace(0.005, 3, 40)
    assert density(rt, correct, **at) == pytest.approx(by_images(rt, correct, **at), rel=1e-7)
    mass = integrate.quad(
        lambda t: density(t, correct, **at), 0.2, 0.2 + 8 * boundary**2, limit=200
    )
    assert mass[0] == pytest.approx(expit((2 * correct - 1) * drift * boundary), abs=1e-6)
    assert density(0.2, correct, **at) == density(0.1, correct, **at) == 0


def test_each_cells_fit_is_the_optimum_whatever_its_size():
    trials = pd.concat(cs.simulate(Wiener(), n, AT, rng=n).assign(cell=n) for n in (23, 32, 150))
    fit = cs.fit(Wiener(), trials, by="cell")
    for (_, own), loglik in zip(trials.groupby("cell"), fit.statistics.loglik, strict=True):
        rt, correct = own.rt.to_numpy(), own.correct.to_numpy()
        best = optimize.minimize(
            lambda x, rt=rt, correct=correct: -np.log(by_images(rt, correct, *x)).sum(),
            list(AT.values()),
            method="Nelder-Mead",
            bounds=[(-10, 10), (0.05, 10), (0, rt.min() - 1e-3)],
        )
        assert loglik == pytest.approx(-best.fun, abs=1e-3)
    assert (fit.distribution.interval()["ndt"][1] < trials.groupby("cell").rt.min()).all()


def test_parameters_may_change_on_every_trial():
    model = Wiener(covariates={"drift": ["coherence"], "boundary": ["theta"]})
    at, rng = AT | {"drift:coherence": 0.8, "boundary:theta": -0.15}, np.random.default_rng(0)
    design = pd.DataFrame(rng.normal(size=(200, 2)), columns=["coherence", "theta"])
    people = design.loc[np.tile(design.index, 60)].assign(person=np.arange(60).repeat(200))
    each = {"drift": 1.1 + 0.8 * people.coherence, "boundary": 1.6 * np.exp(-0.15 * people.theta)}
    trials = cs.simulate(cs.DDM(), 1, people.assign(**each, ndt=0.3), rng=1)
    table = cs.fit(model, trials, by="person").table
    held = table.parameter.map(at).between(table.lower, table.upper)
    assert held.groupby(table.parameter).mean().min() > 0.85
    assert table.groupby("parameter").estimate.mean().to_dict() == pytest.approx(at, abs=0.04)
    planned = cs.sampling_distribution(model, design, at, method="fisher").sd()
    assert planned == pytest.approx(table.groupby("parameter").estimate.std().to_dict(), rel=0.3)


@pytest.mark.parametrize("option", ["deadline", "max_rt", "min_rt"])
def test_a_cut_off_is_refused_and_not_ignored(option):
    with pytest.raises(cs.InputError, match=f"{option} does not apply"):
        cs.fit(Wiener(), cs.simulate(Wiener(), 30, AT, rng=0), **{option: 0.9})
