import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogsure as cs
from cogsure.core import parallel
from cogsure.distribution import core

CELL = {"n": 100, "accuracy": 0.62, "mean_rt": 0.45, "var_rt": 0.04}


def cells(count):
    rng = np.random.default_rng(0)
    n = rng.integers(20, 200, count)
    return CELL | {
        "n": n,
        "accuracy": rng.binomial(n, 0.8) / n,
        "var_rt": rng.uniform(0.01, 0.05, count),
    }


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_numbers_do_not_depend_on_batch_block_or_workers(method, monkeypatch):
    many = cells(300)
    whole = cs.bootstrap(cs.DDM(), **many, method=method, workers=1).interval()
    monkeypatch.setattr(core, "BLOCK_DRAWS", 3000)
    np.testing.assert_equal(
        cs.bootstrap(cs.DDM(), **many, method=method, workers=2).interval(), whole
    )
    one = {name: np.broadcast_to(values, 300)[17] for name, values in many.items()}
    for name, ends in cs.bootstrap(cs.DDM(), **one, method=method).interval().items():
        assert ends == (whole[name][0][17], whole[name][1][17])


@pytest.mark.parametrize("n", [8, 100])
def test_published_is_algorithm_1(n):
    rng, size = np.random.default_rng(0), 400_000
    reference = cs.DDM().inverse(
        np.clip(rng.binomial(n, 0.75, size), 0.5, n - 0.5) / n,
        rng.normal(0.45, (0.04 / n) ** 0.5, size),
        rng.gamma((n - 1) / 2, 2 * 0.04 / (n - 1), size),
    )
    d = cs.bootstrap(
        cs.DDM(), **CELL | {"n": n, "accuracy": 0.75}, method="published", n_resamples=50_000
    )
    for name, draws in reference.items():
        tolerance = 0.02 * draws.std()
        assert d.interval()[name] == pytest.approx(
            np.quantile(draws, [0.025, 0.975]), abs=tolerance
        )
        assert (d.mean()[name], d.sd()[name]) == pytest.approx(
            (draws.mean(), draws.std()), abs=tolerance
        )


@given(st.integers(5, 10**7), st.floats(0, 1), st.floats(0.1, 20), st.floats(1e-6, 50))
def test_any_valid_cell_has_nested_intervals_around_its_estimate(n, accuracy, mean_rt, var_rt):
    d = cs.bootstrap(cs.DDM(), n=n, accuracy=accuracy, mean_rt=mean_rt, var_rt=var_rt)
    for name, estimate in d.estimate.items():
        (low, high), (lower, higher) = d.interval(0.95)[name], d.interval(0.99)[name]
        assert -np.inf < lower <= low <= high <= higher < np.inf
        assert low - 1e-5 <= estimate <= high + 1e-5


def test_swapping_correct_and_error_mirrors_drift_alone():
    up, down = (cs.bootstrap(cs.DDM(), **CELL | {"accuracy": p}).interval() for p in (0.9, 0.1))
    assert down["drift"] == pytest.approx((-up["drift"][1], -up["drift"][0]), 1e-5)
    assert down["boundary"] == pytest.approx(up["boundary"], 1e-5)


def test_default_draws_are_within_a_tenth_of_a_standard_error_of_many():
    few, many = (cs.bootstrap(cs.DDM(), **CELL, n_resamples=size) for size in (1000, 200_000))
    for name, ends in many.interval().items():
        assert few.interval()[name] == pytest.approx(ends, abs=0.1 * many.sd()[name])


def test_a_seed_varies_the_draws_repeatably():
    first, again, other = (
        cs.bootstrap(cs.DDM(), **CELL, rng=seed).interval() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_samples_are_joint_within_a_cell_and_independent_between_cells():
    d = cs.bootstrap(cs.DDM(), **CELL | {"n": [100, 100]})
    draws = d.sample(10_000, rng=0)
    assert draws["drift"].shape == (10_000, 2)
    assert abs(np.corrcoef(draws["drift"].T)[0, 1]) < 0.04
    assert np.corrcoef(draws["boundary"][:, 0], draws["ndt"][:, 0])[0, 1] < -0.6
    assert draws["ndt"].std(0) == pytest.approx(d.sd()["ndt"], 1e-4)


def test_derived_quantities_come_from_the_joint_draws():
    d = cs.bootstrap(cs.DDM(), **CELL)
    odds = d.derive(odds=lambda drift, boundary: drift * boundary)
    assert odds.estimate["odds"] == pytest.approx(np.log(62 / 38))
    assert odds.sd()["odds"] == pytest.approx((1 / 62 + 1 / 38) ** 0.5, 0.01)
    with pytest.raises(cs.InputError, match="'speed'"):
        d.derive(x=lambda speed: speed)


def test_bad_cells_are_flagged_and_leave_the_rest_alone():
    d = cs.bootstrap(
        cs.DDM(),
        n=[100, 3, 50, 50, 50, 10],
        accuracy=[0.62, 1, np.nan, 0.8, 1, 0.5],
        mean_rt=0.45,
        var_rt=[0.04, 0.04, 0.04, 0, 0.01, 0.01],
    )
    assert list(d.notes) == [
        "",
        "too few trials",
        "missing summary",
        "constant RT",
        "perfect accuracy",
        "accuracy at or below chance; few trials",
    ]
    lower = d.interval()["drift"][0]
    assert list(np.isnan(lower)) == [False, True, True, True, False, False]
    assert lower[0] == cs.bootstrap(cs.DDM(), **CELL).interval()["drift"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"accuracy": 62}, "accuracy is 62.*0 to 1"),
        ({"accuracy": [0.5, 1.2]}, "1.2 at position 1"),
        ({"var_rt": -1}, "var_rt is -1"),
        ({"var_rt": 0}, "constant RT"),
        ({"mean_rt": np.inf}, "mean_rt is inf"),
        ({"mean_rt": np.nan}, "missing"),
        ({"n": 10.5}, "whole number"),
        ({"n": 1}, "too few"),
        ({"n": 0}, "too few"),
        ({"n": "many"}, "must hold numbers"),
        ({"n": [1, 2], "accuracy": [1, 1, 1]}, "one value a cell"),
        ({"n": []}, "empty"),
        ({"sd_rt": 1}, "no summary named 'sd_rt'"),
        ({"method": "bca"}, "'calibrated', 'published'"),
        ({"n_resamples": 10**9}, "n_resamples"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(cs.InputError, match=message):
        cs.bootstrap(cs.DDM(), **CELL | change)


def test_a_percentage_level_is_refused():
    with pytest.raises(cs.InputError, match=r"such as 0\.95"):
        cs.bootstrap(cs.DDM(), **CELL).interval(95)


def test_draws_are_not_all_kept():
    many = cells(30_000)
    tracemalloc.start()
    cs.bootstrap(cs.DDM(), **many).interval()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 30_000


def test_progress_is_reported_for_the_outer_job_only():
    heard = []
    token = parallel.on_progress.set(lambda *counts: heard.append(counts))
    parallel.run(lambda piece: parallel.run(abs, [1, 2, 3], 1), [0, 1], 1)
    parallel.on_progress.reset(token)
    assert heard == [(1, 2), (2, 2)]


def test_an_interval_needs_no_heavy_library():
    script = f"""import sys, cogsure as cs
assert "numpy" not in sys.modules
print(cs.bootstrap(cs.DDM(), **{CELL}))
assert not {{"pandas", "matplotlib", "scipy.stats", "duckdb", "joblib"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
