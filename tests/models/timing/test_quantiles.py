import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import jn_zeros

import cogsure as cs
from cogsure.core.trials import Trials
from cogsure.engines.ez.bootstrap import sampling
from cogsure.engines.screening import Screening
from cogsure.models.diffusion.ddm import _TIME
from cogsure.models.timing.decision_time import DecisionTime
from cogsure.models.timing.quantiles import Quantiles
from cogsure.models.timing.window import Timing

MODEL = cs.DDM(robust=True)
TRUTH = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}


def simulated(n, cells):
    at = {name: np.full((cells, 1), value) for name, value in TRUTH.items()}
    return MODEL.simulate(np.random.default_rng(5), n, at)


def coverage(model, summaries):
    ends = cs.bootstrap(model, **summaries).interval().items()
    return np.array([np.mean((lo < TRUTH[k]) & (TRUTH[k] < hi)) for k, (lo, hi) in ends])


@pytest.mark.parametrize("strength", [0, 0.7, 2, 6])
def test_quantiles_match_the_first_passage_series(strength):
    times = Timing(Quantiles(_TIME)).forward(np.float64(strength), 1, 0).values()
    k = np.arange(500)
    zeros = (k + 0.5) * np.pi
    rates = (zeros**2 + strength**2) / 2
    survival = [np.cosh(strength) * ((-1) ** k * zeros / rates) @ np.exp(-rates * t) for t in times]
    assert survival == pytest.approx([0.9, 0.5], abs=1e-3)


@pytest.mark.parametrize("strength", [0.0, 3.0, 12.0])
def test_another_family_gets_its_own_quantiles(strength):
    def moments(strength):
        scales = 2 / (jn_zeros(0, 3000) ** 2 + np.square(strength)[..., None])
        return scales.sum(-1), (scales**2).sum(-1)

    family = DecisionTime(lambda count: jn_zeros(0, count), moments)
    times = family.sample(np.random.default_rng(0), np.ones(1), np.full(1, strength), (200_000,))
    found = Timing(Quantiles(family, (0.25, 0.75))).forward(np.float64(strength), 1, 0)
    assert list(found.values()) == pytest.approx(np.quantile(times, [0.25, 0.75]), rel=0.006)


@given(st.floats(-4, 4), st.floats(0.5, 3), st.floats(0, 1))
def test_inverse_undoes_forward(drift, boundary, ndt):
    found = MODEL.inverse(**MODEL.forward(drift, boundary, ndt))
    assert list(found.values()) == pytest.approx([drift, boundary, ndt], abs=1e-7)


def test_untied_quantiles_are_type_8_in_cells_of_any_size():
    sizes = [0, 1, 7, 0, 30, 101, 0]
    cell = np.repeat(np.arange(7), sizes)
    rt = np.random.default_rng(0).random(cell.size)
    found = Quantiles(_TIME).summarize(Trials.grouped({"rt": rt}, cell, 7))
    for name, p in (("q10_rt", 0.1), ("median_rt", 0.5)):
        due = [
            np.quantile(rt[cell == i], p, method="median_unbiased") if size else np.nan
            for i, size in enumerate(sizes)
        ]
        assert found[name] == pytest.approx(due, nan_ok=True)


@pytest.mark.parametrize("tick", [1e-9, 1 / 60])
def test_large_samples_give_the_truth_even_on_a_coarse_clock(tick):
    trials = {name: values[0] for name, values in simulated(300_000, 1).items()}
    trials["rt"] = np.round(trials["rt"] / tick) * tick
    assert list(cs.fit(MODEL, trials).table.estimate) == pytest.approx([1.5, 1.2, 0.3], rel=0.015)


@pytest.mark.parametrize("n", [40, 200])
def test_clean_coverage(n):
    covered = coverage(MODEL, MODEL.summarize(Trials.stacked(simulated(n, 4000))))
    assert covered == pytest.approx(0.95, abs=0.02)


def test_ready_made_quartiles_cover():
    trials = simulated(60, 4000)
    low, high = np.quantile(trials["rt"], [0.25, 0.75], axis=1)
    summaries = {"n": 60, "accuracy": trials["correct"].mean(1), "q25_rt": low, "q75_rt": high}
    assert coverage(cs.DDM(robust=(0.25, 0.75)), summaries) == pytest.approx(0.95, abs=0.02)


def test_slow_guesses_break_the_moments_but_not_the_quantiles():
    trials, rng = simulated(100, 3000), np.random.default_rng(1)
    hit = rng.random(trials["rt"].shape) < 0.05
    trials["rt"][hit] = rng.uniform(0, 3, hit.sum())
    trials["correct"][hit] = rng.integers(2, size=hit.sum())
    kept = Screening().apply(Trials.stacked(trials), cs.DDM().layouts[0]).kept
    assert coverage(MODEL, MODEL.summarize(kept)).min() > 0.9
    assert coverage(cs.DDM(), cs.DDM().summarize(kept)).min() < 0.6


@pytest.mark.parametrize("pair", [(0.1, 0.5), (0.1, 0.3)])
def test_intervals_are_widened_by_the_shift_from_five_slow_trials_in_a_hundred(pair):
    measure, rt = Quantiles(_TIME, pair), simulated(100, 20_000)["rt"]
    spoiled = np.where(np.arange(100) < 5, 9, rt)
    clean, moved = (
        np.diff(np.quantile(x, pair, axis=1, method="median_unbiased"), axis=0)
        for x in (rt, spoiled)
    )
    # One SD out, a draw of the true gap is the sample's over W, and one of a sample's is it × W.
    normal, observed = np.array([[-1.0, 1], [0, 0]]), measure.named(0.4, 1.0)
    laws = (measure.law(100, observed, 0.9, method) for method in ("calibrated", "sampling"))
    wide, plain = (np.ptp(np.log(law.draw(normal, *law.constants)[1])) for law in laws)
    shift = (moved.mean() - clean.mean()) / clean.std()
    # The law takes the density as level and the shift to first order, which understates it.
    assert 0.75 * shift < np.sqrt((wide / plain) ** 2 - 1) < shift


def test_the_sampling_law_is_that_of_estimates_from_trials():
    real = cs.bootstrap(MODEL, **MODEL.summarize(Trials.stacked(simulated(40, 8000)))).estimate
    law = sampling(MODEL, {"n": np.float64(40)}, TRUTH, 4000)
    for name, values in real.items():
        assert law.mean()[name] == pytest.approx(values.mean(), abs=0.1 * values.std())
        assert law.sd()[name] == pytest.approx(values.std(), rel=0.1)


def test_a_gentler_leading_edge_than_the_models_is_still_covered():
    trials = simulated(100, 3000)
    trials["rt"] += np.random.default_rng(2).normal(0, 0.06, trials["rt"].shape)
    whole = MODEL.summarize(Trials.stacked({k: values.ravel() for k, values in trials.items()}))
    ndt = cs.bootstrap(MODEL, **whole).estimate["ndt"]
    low, high = cs.bootstrap(MODEL, **MODEL.summarize(Trials.stacked(trials))).interval()["ndt"]
    assert np.mean((low < ndt) & (ndt < high)) > 0.94


@pytest.mark.parametrize("robust", [True, (0.1, 0.3), (0.5, 0.9), (0.1, 0.9)])
def test_the_fewest_trials_still_give_an_interval(robust):
    model = cs.DDM(robust=robust)
    for n in range(5, 10):
        found = cs.bootstrap(model, **model.summarize(Trials.stacked(simulated(n, 200))))
        assert np.isfinite(list(found.interval().values())).all()


def test_refusals():
    summaries = {"n": 100, "accuracy": 0.8, "q10_rt": 0.4, "median_rt": 0.5}
    with pytest.raises(cs.InputError, match="no published law"):
        cs.bootstrap(MODEL, **summaries, method="published")
    with pytest.raises(cs.InputError, match="No estimate"):
        cs.bootstrap(MODEL, **summaries | {"q10_rt": 0.6})
    with pytest.raises(cs.InputError, match="q10_rt is missing"):
        MODEL.inverse(0.8, 0.5, 0.04)
    for wrong in ("yes", (0.75, 0.25), None):
        with pytest.raises(cs.InputError, match="robust is"):
            cs.DDM(robust=wrong)


def test_bad_cells_leave_the_others_alone():
    trials = cs.simulate(MODEL, 100, TRUTH | {"cell": [0, 1, 2, 3]}, rng=0).iloc[:302].copy()
    trials.loc[trials.cell == 1, "rt"] = 0.5
    trials.loc[trials.cell == 2, "rt"] = np.nan
    with pytest.warns(cs.CogsureWarning):
        table = cs.fit(MODEL, trials, by="cell").table
    assert table.estimate.isna().tolist() == [False] * 3 + [True] * 9
    assert table.lower[:3].tolist() == pytest.approx(cs.fit(MODEL, trials[:100]).table.lower)
