"""Reliability, corrected correlations, and the figures of people, on simulated trials."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogsure as cs
from cogsure.analysis.population.differences import correlation, reliability

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def population(people, seed=0):
    z = np.random.default_rng(seed).standard_normal((4, people)).clip(-3.5, 3.5)
    own = {"drift": 1.5 + 0.45 * z[0], "boundary": 1.3 + 0.22 * z[1], "ndt": 0.3 + 0.05 * z[2]}
    easy = pd.DataFrame({"subject": np.arange(people), "condition": "easy", **own})
    hard = easy.assign(condition="hard", drift=easy.drift - 0.5 + 0.3 * z[3])
    return pd.concat([easy, hard], ignore_index=True)


def fitted(at, trials=100, seed=1, **options):
    data = cs.simulate(cs.DDM(), trials, at=at, rng=seed)
    options = options or {"by": "condition", "participant": "subject"}
    return cs.fit(cs.DDM(), data, workers=1, **options)


@pytest.fixture(scope="module")
def truth():
    return population(2000)


@pytest.fixture(scope="module")
def fit(truth):
    return fitted(truth)


def test_reliability_is_the_correlation_with_a_retest(truth, fit):
    def scores(result):
        wide = result.table.pivot(
            index=["parameter", "subject"], columns="condition", values="estimate"
        )
        return wide.assign(**{"hard - easy": wide.hard - wide.easy})

    first, second = scores(fit), scores(fitted(truth, seed=2))
    for row in fit.reliability().table.itertuples():
        retest = first.loc[row.parameter, row.condition].corr(
            second.loc[row.parameter, row.condition]
        )
        assert row.reliability == pytest.approx(retest, abs=0.05 if retest > 0.2 else 0.12)


def test_correlated_errors_are_told_from_a_true_correlation(fit):
    table = fit.correlations().table.set_index(["first", "second", "second_condition"])
    row = table.loc["boundary", "ndt", "easy"]
    assert row.observed < -0.15
    assert row.artefact == pytest.approx(row.observed, abs=0.06)
    assert abs(row.corrected) < 0.08
    assert table.loc["drift", "drift", "hard"].corrected == pytest.approx(0.832, abs=0.04)


def test_a_difference_shares_errors_with_its_baseline(fit):
    table = fit.correlations(all_pairs=True).table
    row = table.set_index(list(table)[:4]).loc["drift", "easy", "drift", "hard - easy"]
    assert row.observed < -0.15
    assert abs(row.corrected) < 0.08


def test_outside_measures_are_matched_and_corrected(truth, fit, tmp_path):
    noise = np.random.default_rng(5).standard_normal((2, 2000))
    trait = 0.5 * (truth.drift[:2000] - 1.5) / 0.45 + 0.75**0.5 * noise[0]
    ids = [f"{person:04d}" for person in range(2000)]
    outside = pd.DataFrame({"Subject": ["ghost", *ids[1:]], "iq": trait + noise[1], "hand": "l"})
    outside[::-1].to_csv(tmp_path / "iq.csv", index=False)
    result = fit.correlations(tmp_path / "iq.csv", outside_reliability={"iq": 0.5})
    row = result.table.query("second == 'iq'").iloc[0]
    assert row.people == 1999
    assert row.observed < 0.37
    assert row.lower < 0.5 < row.upper < row.lower + 0.15
    assert all(word in str(result) for word in ("in the fit: 1.", "no outside row (1)", "'hand'"))
    assert "ghost" not in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outside": {"subject": [1, 1], "iq": [1, 2]}}, "repeats subject"),
        ({"outside": {"subject": ["x"], "iq": [1]}}, "Spell them alike"),
        ({"outside": {"who": [1], "iq": [1]}}, "no column 'subject'"),
        ({"outside_reliability": {"iq": 0.8}}, "names 'iq'"),
        ({"outside": {"subject": [1], "iq": [1]}, "outside_reliability": {"iq": 80}}, "at most 1"),
        ({"log": ["drift"]}, "not 'drift'"),
        ({"participant": "who"}, "holds the people"),
    ],
)
def test_bad_input(fit, options, message):
    with pytest.raises(cs.InputError, match=message):
        fit.correlations(**options)


def test_missing_cells_cost_only_their_own_scores():
    result = fitted(population(20)[3:]).reliability()
    assert list(result.table.people[:3]) == [17, 20, 17]
    assert "3 of 40 cells have no estimate" in str(result)


def test_negative_variance_is_reported_and_not_clipped():
    scores, errors = np.random.default_rng(0).standard_normal((2, 50)), np.full((3, 50), 1.3)
    errors[2] = 0
    found = reliability(scores[0], errors[0], 0.95)
    assert found.reliability < 0
    assert found.notes == ("no true variance",)
    pair = correlation((scores, errors), (scores, errors), 0.95)
    assert np.isnan(pair.corrected)
    assert (pair.lower, pair.upper) == (-1, 1)


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 999), st.floats(1e-6, 1e6))
def test_without_error_it_is_pearsons_correlation(seed, unit):
    scores = np.random.default_rng(seed).standard_normal((2, 30)) * [[unit], [1]]
    exact = scores, np.zeros((3, 30))
    found = correlation(exact, exact, 0.95)
    assert found.corrected == pytest.approx(np.corrcoef(scores)[0, 1])
    assert (found.p < 0.05) == (found.lower > 0 or found.upper < 0)


def test_angles_across_the_seam_are_as_reliable_as_any():
    def angle(centre):
        angles = centre + np.linspace(-0.2, 0.2, 300)
        at = {"angle": np.angle(np.exp(1j * angles)), "drift": 2, "boundary": 1.5, "ndt": 0.3}
        data = cs.simulate(cs.CDM(), 60, at=at, rng=0)
        return cs.fit(cs.CDM(), data, by="cell", workers=1).reliability().table.reliability[0]

    assert angle(np.pi) == pytest.approx(angle(0), abs=0.05)


def test_figures_show_the_tables():
    at = population(24).assign(group=lambda at: np.where(at.subject % 2, "x", "y"))
    result = fitted(at.assign(age=20.0 + at.subject), formula="~ group * condition + age")
    people = result.plot()
    assert [panel.get_xlabel() for panel in people.axes] == ["condition, at the mean age"] * 3 + [
        "age"
    ] * 3
    means = result.table.query("parameter == 'drift' and group == 'x'").groupby("condition")
    assert people.axes[0].lines[0].get_ydata() == pytest.approx(means.estimate.mean(), abs=0.06)
    effects = result.effects.query("parameter == 'drift' and term != 'Intercept'").estimate
    assert result.plot("effects").axes[0].lines[0].get_xdata() == pytest.approx(effects)
    points = np.asarray(result.plot("shrinkage").axes[0].collections[0].get_offsets())
    assert points[:, 1] == pytest.approx(result.shrunken.query("parameter == 'drift'").estimate)
    for figure in (people, result.reliability().plot(), result.correlations().plot()):
        figure.savefig(BytesIO(), dpi=30)


@pytest.mark.parametrize("kind", ["effects", "shrinkage", "pie"])
def test_a_plot_that_the_fit_cannot_give(kind):
    with pytest.raises(cs.InputError, match="no "):
        fitted(population(5), by=["subject", "condition"]).plot(kind)
