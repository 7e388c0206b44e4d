"""Signal detection and the source-monitoring trees."""

from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import cogsure as cs
from cogsure.core.errors import CogsureWarning
from cogsure.core.trials import Trials
from cogsure.models.memory.source_monitoring import SourceMonitoring, SourceMonitoring4
from cogsure.models.perception.sdt import SDT

z = NormalDist().inv_cdf
TREES = [SourceMonitoring(), SourceMonitoring4()]
SETTINGS = [
    (SDT(), {"d_prime": 1.4, "criterion": 0.3}),
    (SDT("loglinear"), {"d_prime": 2.0, "criterion": -0.2}),
    (TREES[0], {"D1": 0.7, "D2": 0.55, "d1": 0.4, "d2": 0.6, "b": 0.3, "g": 0.6}),
    (TREES[1], {"D": 0.6, "d": 0.75, "c": 0.4, "g": 0.2}),
]
every_model = pytest.mark.parametrize(("model", "truth"), SETTINGS)


def simulated_counts(model, truth, n, cells):
    at = {name: np.full((cells, 1), value) for name, value in truth.items()}
    trials = model.simulate(np.random.default_rng(0), n * len(model.table), at)
    return model.summarize(Trials.stacked(trials))


def counts_of(model, *values):
    return dict(zip((column.name for column in model.layouts[-1].columns), values, strict=True))


@pytest.mark.parametrize(
    ("correction", "counts", "hit", "false_alarm"),
    [
        ("half", (40, 10, 6, 24), 0.8, 0.2),
        ("half", (20, 0, 0, 10), 1 - 1 / 40, 1 / 20),
        ("loglinear", (20, 0, 3, 7), 20.5 / 21, 3.5 / 11),
    ],
)
def test_sdt_gives_the_textbook_values(correction, counts, hit, false_alarm):
    d = cs.bootstrap(SDT(correction), **counts_of(SDT, *counts))
    expected = [z(hit) - z(false_alarm), -(z(hit) + z(false_alarm)) / 2, -z(false_alarm)]
    assert_allclose(list(d.estimate.values()), expected, atol=1e-12)
    assert d.notes == "rate of 0 or 1" * (0 in counts)
    assert ("1/2n" in d.conventions) == (correction == "half")


def test_bad_cells_are_flagged_and_leave_the_others_alone():
    rows = [(40, 10, 6, 24), (0, 0, 6, 24), (np.nan, 1, 1, 1), (0.8, 0.2, 0.3, 0.7), (9, 41, 40, 9)]
    for method in ("calibrated", "published"):
        d = cs.bootstrap(SDT(), **counts_of(SDT, *np.transpose(rows)), method=method)
        assert_array_equal(np.isnan(d.interval()["d_prime"][0]), [0, 1, 1, 1, 0])
    notes = ["", "no trials of one kind", "missing summary", "rates, not counts", "below chance"]
    assert [note.removesuffix("published law").rstrip("; ") for note in d.notes] == notes


@pytest.mark.parametrize("model", TREES)
@given(values=st.lists(st.floats(0.05, 0.95), min_size=6, max_size=6))
def test_a_tree_inverts_its_own_predictions(model, values):
    truth = dict(zip(model.free, values, strict=False))
    if abs(truth["g"] - 0.5) < 0.01:
        truth["g"] = 0.6
    expected = model.expect({"n": 301}, truth)
    assert model.complete(expected)["n"] == pytest.approx(301)
    assert model.estimate(expected) == pytest.approx(truth, abs=1e-6)


@every_model
def test_simulated_trials_are_fitted_back(model, truth):
    trials = cs.simulate(model, 60_000, truth, rng=0)
    table = cs.fit(model, trials).table.set_index("parameter").loc[list(truth)]
    assert (abs(table.estimate - list(truth.values())) < 4 * table.se).all()
    assert (table.se < 0.02).all()


@every_model
def test_intervals_cover_on_trials(model, truth):
    ends = cs.bootstrap(model, **simulated_counts(model, truth, 100, 5000), workers=1).interval()
    for name, value in truth.items():
        assert 0.93 < np.mean((ends[name][0] <= value) & (value <= ends[name][1])) < 0.97, name


@every_model
def test_the_sampling_law_is_that_of_estimates_from_trials(model, truth):
    estimates = model.estimate(simulated_counts(model, truth, 16, 20_000))
    at = {name: truth[name] for name in model.free}
    draws = cs.sampling_distribution(model, 16 * len(model.table), at, n_resamples=20_000).draws
    for name, values in estimates.items():
        # Just past each value, so that rounding does not decide the ties.
        grid = np.unique(values) + 1e-5
        first, second = (np.sort(v).searchsorted(grid) / 20_000 for v in (values, draws[name]))
        assert abs(first - second).max() < 0.02, name


@every_model
@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_a_cell_does_not_depend_on_its_neighbours(model, truth, method):
    counts = simulated_counts(model, truth, 30, 5)
    together = cs.bootstrap(model, **counts, method=method).interval()
    alone = cs.bootstrap(model, **{k: v[3] for k, v in counts.items()}, method=method).interval()
    assert_allclose(np.array(list(together.values()))[..., 3], list(alone.values()), atol=1e-5)


@pytest.mark.parametrize("model", TREES)
@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_sparse_counts_stay_within_bounds_and_are_flagged(model, method):
    size = (len(model.layouts[-1].columns), 1000)
    counts = np.random.default_rng(0).choice([0, 0, 1, 3, 40, 5000], size)
    d = cs.bootstrap(model, **counts_of(model, *counts), method=method)
    usable = np.array(["no trials" not in note for note in d.notes])
    for name, ends in d.interval().items():
        values = np.array([d.estimate[name], *ends])[:, usable]
        assert ((values >= 0) & (values <= 1)).all()
    assert_array_equal(["zero count" in note for note in d.notes], usable & (counts == 0).any(0))


def test_an_interval_reaches_an_estimate_on_its_bound():
    d = cs.bootstrap(TREES[0], **counts_of(TREES[0], 12, 3, 0, 2, 6, 7, 0, 0, 30))
    ends = d.interval()
    assert (d.estimate["b"], d.estimate["D1"], d.estimate["g"]) == (0, 1, 0.5)
    assert (ends["b"][0], ends["D1"][1], ends["g"]) == (0, 1, (0, 1))
    assert "g not identified" in d.notes


def test_even_guessing_shows_that_detection_is_not_identified():
    truth = {"D": 0.4, "d": 0.8, "c": 0.6, "g": 0.5}
    d = cs.bootstrap(TREES[1], **simulated_counts(TREES[1], truth, 400, 1000))
    assert np.mean(["D and d not identified" in note for note in d.notes]) > 0.99
    ends = d.interval()
    assert np.mean(ends["D"][1] - ends["D"][0] > 0.95) > 0.85
    # That d is over ½ does show, in A being named more often for A than for B.
    assert np.mean((ends["d"][0] < 0.63) & (ends["d"][1] == 1)) > 0.85


def test_old_items_called_new_are_not_dropped():
    model, truth = SETTINGS[2]
    trials = cs.simulate(model, 90, truth, rng=0)
    for data in (trials, simulated_counts(model, truth, 30, 1)):
        with pytest.warns(CogsureWarning, match="old items called new"):
            assert cs.fit(TREES[1], data).table.estimate.isna().all()


def test_pooled_source_monitoring_reference(public_data):
    table = cs.fit(TREES[0], public_data / "source_monitoring_tuebingen", participant=False).table
    assert_allclose(table.estimate, [0.614, 0.675, 0.379, 0.425, 0.172, 0.535], atol=5e-4)


@pytest.mark.parametrize(
    ("study", "by", "cells"),
    [("heit_rotello2005", "condition", 80), ("broeder_schuetz2009", "percent_old", 200)],
)
def test_public_detection_counts(public_data, study, by, cells):
    with pytest.warns(CogsureWarning, match="rate of 0 or 1"):
        table = cs.fit(SDT(), public_data / study, by=["participant", by]).table
    assert len(table) == 3 * cells
    assert ((table.lower < table.estimate) & (table.estimate < table.upper)).all()
