"""Formulas inside the likelihood."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.special import expit, log_expit

import cogsure as cs
from cogsure.engines.likelihood.joint.sharing import Anchors
from tests.models.diffusion.test_diffusion import by_images

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
PLAIN = cs.Diffusion(free=["drift", "boundary", "ndt"])


def timed(people, n, seed=0):
    """Drift is in proportion to coherence, and the boundary's log falls with theta."""
    rng, size = np.random.default_rng(seed), people * n
    at = pd.DataFrame({"subject": np.arange(people).repeat(n), "theta": rng.normal(size=size)})
    at = at.assign(coherence=rng.choice([0.1, 0.2, 0.4], size), group=at.subject % 2)
    boundary = 1.5 * np.exp(-0.15 * at.theta + 0.2 * at.group)
    return cs.simulate(
        cs.DDM(), 1, at.assign(drift=6 * at.coherence, boundary=boundary, ndt=0.3), rng=rng
    )


def choices(people, n, seed=0):
    rng, size = np.random.default_rng(seed), people * n
    trials = pd.DataFrame({"subject": np.arange(people).repeat(n), "x": rng.normal(size=size)})
    trials = trials.assign(
        small=rng.integers(10, 90, size), large=100, delay=rng.choice([7, 30, 180], size)
    )
    trials["cue"] = rng.choice(["a", "b"], size)
    k = 0.02 * np.exp(0.5 * trials.x)
    odds = 0.12 * (100 / (1 + k * trials.delay) - trials.small)
    return trials.assign(response=1 * (rng.random(size) < expit(odds)))


@given(st.integers(0, 1000), st.integers(1, 5))
def test_anchors_span_just_what_the_terms_do(seed, terms):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-1, 2, (7, terms)) * 10.0 ** rng.integers(-3, 4, terms)
    own, weights = Anchors.of(matrix), rng.normal(size=terms)
    values = matrix @ weights
    assert own.weights @ values[own.rows] == pytest.approx(values, abs=1e-6)
    assert matrix[:, own.terms] @ own.solve @ values[own.rows] == pytest.approx(values, abs=1e-6)
    assert len(own.terms) == np.linalg.matrix_rank(matrix)


def test_a_timed_fit_is_the_optimum_over_its_weights():
    trials = timed(1, 300)
    fit = cs.fit(PLAIN, trials, formula={"drift": "~ 0 + coherence", "boundary": "~ theta"})
    rt, correct, coherence, theta = trials[["rt", "correct", "coherence", "theta"]].to_numpy().T

    def loss(x):
        return -np.log(
            1e-300
            + by_images(rt, correct, x[0] * coherence, np.exp(x[1] + x[2] * theta), x[3], 0.5)
        ).sum()

    best = optimize.minimize(loss, [6, 0.4, 0, 0.25], method="Nelder-Mead")
    (row,) = fit.statistics.itertuples()
    assert (row.loglik, row.aic) == pytest.approx((-best.fun, 2 * best.fun + 8), abs=2e-3)
    assert fit.effects.estimate.tolist() == pytest.approx(best.x[:3], abs=0.01)
    assert fit.effects.scale.tolist() == ["identity", "log", "log"]
    assert fit.table.groupby("parameter").estimate.nunique()[["drift", "ndt"]].tolist() == [3, 1]


def test_each_persons_coefficients_and_the_populations_effects_hold():
    formula = {"drift": "~ 0 + coherence", "boundary": "~ theta + group"}
    fit = cs.fit(PLAIN, timed(40, 120), formula=formula)
    truth = {"coherence": 6, "Intercept": np.log(1.5), "theta": -0.15, "group": 0.2}
    own = fit.coefficients.query("term in ['coherence', 'theta']")
    assert own.term.map(truth).between(own.lower, own.upper).mean() > 0.87
    assert "group" not in set(fit.coefficients.term)
    assert (abs(fit.effects.estimate - fit.effects.term.map(truth)) < 3.5 * fit.effects.se).all()
    assert fit.statistics.subject.tolist() == list(range(40))
    boundary = fit.shrunken.query("parameter == 'boundary'").groupby("group").estimate.mean()
    assert boundary.tolist() == pytest.approx(1.5 * np.exp([0, 0.2]), rel=0.05)


@pytest.mark.parametrize("term", ["x", "cue"])
def test_a_table_models_fit_is_the_optimum_over_its_weights(term):
    trials = choices(1, 250)
    fit = cs.fit(cs.Discounting(), trials, formula={"k": f"~ {term}"})
    column = trials.x if term == "x" else trials.cue == "b"

    def loss(x):
        later = 100 / (1 + np.exp(x[0] + x[1] * column) * trials.delay)
        return -log_expit((2 * trials.response - 1) * x[2] * (later - trials.small)).sum()

    best = optimize.minimize(loss, [-4, 0, 0.1], method="Nelder-Mead")
    assert fit.statistics.loglik.tolist() == pytest.approx([-best.fun], abs=1e-3)
    if term == "x":
        assert fit.effects.estimate.tolist() == pytest.approx(best.x[:2], abs=5e-3)
        assert 0.2 < fit.effects.lower[1] < 0.5 < fit.effects.upper[1] < 0.8


def test_a_person_who_lacks_a_condition_or_all_responses_stops_nobody():
    trials = choices(8, 120).query("not (subject == 2 and cue == 'b')")
    trials = trials.assign(response=trials.response.mask(trials.subject == 5))
    fit = cs.fit(cs.Discounting(), trials, formula={"k": "~ cue"})
    assert fit.statistics.loglik.isna().tolist() == [person == 5 for person in range(8)]
    assert fit.coefficients.query("subject == 2").term.tolist() == ["Intercept"]
    assert fit.effects.lower[1] < 0 < fit.effects.upper[1]


def test_cells_that_share_nothing_are_fitted_as_cells():
    trials = choices(4, 120)
    fit, apart = (
        cs.fit(cs.Discounting(), trials, **own)
        for own in ({"formula": "~ cue"}, {"by": ["subject", "cue"]})
    )
    pd.testing.assert_frame_equal(fit.table, apart.table)
    sums = apart.statistics.groupby("subject")[["loglik", "aic"]].sum()
    pd.testing.assert_frame_equal(fit.statistics.set_index("subject")[["loglik", "aic"]], sums)
    k = apart.table.query("parameter == 'k'").estimate.to_numpy().reshape(4, 2)
    own = fit.coefficients.query("parameter == 'k' and term != 'Intercept'")
    assert own.estimate.tolist() == pytest.approx(np.log(k[:, 1] / k[:, 0]))


def test_sharing_what_differs_is_a_lack_of_fit_and_can_be_tested():
    at = {"subject": np.arange(12).repeat(2), "cue": ["a", "b"] * 12, "boundary": [1.2, 1.7] * 12}
    trials = cs.simulate(cs.DDM(), 100, at | {"drift": 1.3, "ndt": 0.3}, rng=0)
    wrong, right = (
        cs.fit(PLAIN, trials, formula={name: "~ cue"}) for name in ("drift", "boundary")
    )
    assert any(
        name.startswith("lack of fit in") and "boundary" in name for name in wrong.verdict.names
    )
    assert right.verdict.passed
    tests = cs.fit(PLAIN, trials, formula={"drift": "~ cue", "boundary": "~ cue"}).compare(wrong)
    assert (tests.df == 1).all()
    assert (tests.p < 0.01).mean() > 0.8
    pooled = cs.fit(PLAIN, trials, by="cue", formula="~ 1", participant=False)
    assert pooled.lack_of_fit.set_index("parameter").p["boundary"] < 1e-3


def test_one_formula_leaves_the_nuisances_common():
    fit = cs.fit(cs.Diffusion(), timed(1, 240), formula="~ C(coherence)")
    terms = fit.effects.groupby("parameter").size()
    assert terms[["drift", "ndt", "ndt_range", "contaminants"]].tolist() == [3, 3, 1, 1]


def test_a_population_has_no_negative_rate_of_guesses():
    trials = cs.simulate(
        cs.DDM(), 100, {"drift": 1.5, "boundary": 1.4, "ndt": 0.35, "subject": range(12)}, rng=0
    )
    means = cs.fit(cs.Diffusion(), trials, participant="subject").effects.set_index("parameter")
    assert expit(means.estimate[["contaminants", "fast_guesses"]]).between(0, 0.02).all()
    assert means.lower["drift"] < 1.5 < means.upper["drift"]


def test_too_many_coefficients_are_said_or_refused():
    trials = choices(45, 30)
    options = {"by": "subject", "participant": False}
    assert "fitted apart" in str(cs.fit(cs.Discounting(), trials, formula={"k": "~ 1"}, **options))
    with pytest.raises(cs.InputError, match="over 40 coefficients"):
        cs.fit(cs.Discounting(), trials, formula={"k": "~ x"}, **options)


def test_a_joint_fit_reports_plots_and_is_saved(tmp_path):
    fit = cs.fit(PLAIN, timed(6, 90), formula={"drift": "~ coherence", "boundary": "~ theta"})
    assert "inside the likelihood" in fit.methods
    assert "on the log scale: boundary" in fit.methods
    for kind in ("cells", "people", "effects", "shrinkage"):
        assert fit.plot(kind).axes
    cs.save(fit, tmp_path / "fit.cogsure")
    pd.testing.assert_frame_equal(cs.load(tmp_path / "fit.cogsure").coefficients, fit.coefficients)
