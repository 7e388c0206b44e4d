import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

import cogsure as cs
from cogsure.models.diffusion.choice_rt import summarize

N = 100_000
MODELS = [cs.BiasedDDM(), cs.CollapsingDDM()]


def draw(model, n=N, **parameters):
    data = model.simulate(np.random.default_rng(1), n, **{"ndt": 0.0} | parameters)
    return data["rt"], data["correct"] == 1


def assert_mean(values, expected):
    assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(values.size)


def walk(drift, start, bound, n=20_000, step=0.002):
    """Small steps, with the chance that a Brownian bridge crossed within each."""
    rng = np.random.default_rng(2)
    position, now, times, uppers = np.full(n, float(start)), 0.0, [], []
    while position.size:
        moved = position + rng.normal(drift * step, np.sqrt(step), position.size)
        up, down = (
            (bound(now) - side * position) * (bound(now + step) - side * moved)
            < rng.exponential(step / 2, position.size)
            for side in (1, -1)
        )
        done = up | down
        times.append(now + step * rng.random(done.sum()))
        uppers.append(up[done])
        position, now = moved[~done], now + step
    return np.concatenate(times), np.concatenate(uppers)


def assert_same_law(one, other):
    assert ks_2samp(*(np.where(upper, rt, -rt) for rt, upper in (one, other))).pvalue > 0.001


@pytest.mark.parametrize(
    ("drift", "boundary", "start"), [(1, 1.5, 0.3), (-2, 0.8, 0.85), (0.3, 3, 0.75), (3, 1, 0.02)]
)
def test_biased_choices_and_conditional_times_match_the_closed_forms(drift, boundary, start):
    rt, upper = draw(cs.BiasedDDM(), drift=drift, boundary=boundary, start=start)
    assert_mean(upper, np.expm1(-2 * drift * boundary * start) / np.expm1(-2 * drift * boundary))
    for reached, behind in ((upper, start * boundary), (~upper, (1 - start) * boundary)):
        mean = boundary / np.tanh(drift * boundary) - behind / np.tanh(drift * behind)
        assert_mean(rt[reached], mean / drift)


@pytest.mark.parametrize("drift", [0, 1.2, -3])
@pytest.mark.parametrize(
    ("model", "plain"), [(MODELS[0], {"start": 0.5}), (MODELS[1], {"collapse": 0})]
)
def test_without_bias_or_collapse_they_are_the_ddm(model, plain, drift):
    truth = {"drift": drift, "boundary": 1.4, "ndt": 0.3}
    rt, correct = draw(model, **truth, **plain)
    expected = cs.DDM().forward(**truth)
    assert_mean(correct, expected["accuracy"])
    assert_mean(rt, expected["mean_rt"])
    assert_mean((rt - expected["mean_rt"]) ** 2, expected["var_rt"])


def test_the_biased_model_matches_a_walk_in_small_steps():
    ours = draw(cs.BiasedDDM(), drift=0.8, boundary=1.2, start=0.3)
    assert_same_law(ours, walk(0.8, -0.24, lambda _: 0.6))


@pytest.mark.parametrize(("drift", "boundary", "collapse"), [(1, 1.5, 1), (-0.5, 3, 6), (3, 2, 3)])
def test_the_collapsing_model_matches_a_walk_in_small_steps(drift, boundary, collapse):
    ours = draw(cs.CollapsingDDM(), drift=drift, boundary=boundary, collapse=collapse)
    assert_same_law(ours, walk(drift, 0, lambda t: boundary / (1 + np.exp(collapse * t))))


@given(st.floats(-8, 8), st.floats(0, 30))
@settings(deadline=None, derandomize=True, max_examples=20)
def test_the_collapsing_model_meets_walds_identity(drift, collapse):
    time, upper = draw(cs.CollapsingDDM(), 20_000, drift=drift, boundary=2, collapse=collapse)
    # E[(X − vT)²] = E[T] at any stopping time.
    end = np.where(upper, 2, -2) / (1 + np.exp(collapse * time))
    assert_mean((end - drift * time) ** 2 - time, 0)


@pytest.mark.parametrize("model", MODELS)
@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.integers(5, 300))
@settings(deadline=None, derandomize=True)
def test_summaries_exist_all_over_the_bounds(model, shares, n):
    truth = {
        k: np.interp(s, [0, 1], model.bounds[k]) for k, s in zip(model.bounds, shares, strict=True)
    }
    data = model.simulate(np.random.default_rng(0), n, **truth)
    assert data["rt"].shape == (n,)
    assert data["rt"].min() > truth["ndt"]
    assert np.isfinite(model.summary_values(data)).all()


def test_summaries_have_their_stated_values():
    found = summarize({"rt": np.arange(100.0), "correct": np.arange(100) >= 15})
    assert found["fastest_rt"] == pytest.approx(1)
    assert found["rt_gap_80"] == pytest.approx(np.log(89.5 - 62))
    assert np.sin(found["overall_accuracy"]) ** 2 == pytest.approx(85.375 / 100.75)
    fast = (85**3 / 3e4 + 0.375) / (100 / 3 + 0.75)
    assert np.sin(found["fast_accuracy"]) ** 2 == pytest.approx(fast, rel=1e-4)


def test_summaries_ignore_the_order_of_tied_trials():
    rt, correct = draw(cs.BiasedDDM(), 200, drift=0.5, boundary=1.5, start=0.4)
    rt = rt.round(1)
    forward, backward = (summarize({"rt": rt[::s], "correct": correct[::s]}) for s in (1, -1))
    assert forward == backward


def test_given_bounds_replace_only_their_defaults():
    assert cs.BiasedDDM({"ndt": (0.2, 1)}).bounds == cs.BiasedDDM().bounds | {"ndt": (0.2, 1)}


@pytest.mark.parametrize(
    ("model", "bounds", "message"),
    [
        (cs.BiasedDDM, {"start": (0, 1)}, "between 0 and 1"),
        (cs.BiasedDDM, {"collapse": (0, 1)}, "choose one of"),
        (cs.BiasedDDM, {"boundary": (0, 1)}, "above 0"),
        (cs.CollapsingDDM, {"collapse": (-1, 1)}, "0 or more"),
        (cs.CollapsingDDM, {"drift": 3}, "lowest, highest"),
    ],
)
def test_impossible_bounds_are_refused(model, bounds, message):
    with pytest.raises(cs.InputError, match=message):
        model(bounds)
