import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import entr, expit

import cogsure as cs
from cogsure.engines.likelihood.tables.tracker import TableTracker

SMALL, DELAY = (grid.ravel() for grid in np.meshgrid(np.arange(5.0, 100, 5), [1, 7, 30, 180]))
OFFERS = {"small": SMALL, "large": np.full(len(SMALL), 100), "delay": DELAY}
DISCOUNTING = cs.Discounting(bounds={"k": (1e-4, 1), "sensitivity": (0.01, 2)})


def later(k, sensitivity):
    return expit(sensitivity * (100 / (1 + k * DELAY) - SMALL))


def gambles(count=120):
    rng, design = np.random.default_rng(0), {}
    for side in "ab":
        p = rng.integers(1, 20, count) / 20
        design |= {f"{side}_x1": rng.integers(1, 100, count), f"{side}_p1": p}
        design |= {f"{side}_x2": -rng.integers(0, 100, count), f"{side}_p2": 1 - p}
    return design


def chose_a(design, alpha, gamma, loss_aversion, sensitivity):
    def worth(x, p):
        return abs(design[x]) ** alpha * (
            design[p] ** gamma / (design[p] ** gamma + (1 - design[p]) ** gamma) ** (1 / gamma)
        )

    a, b = (worth(f"{s}_x1", f"{s}_p1") - loss_aversion * worth(f"{s}_x2", f"{s}_p2") for s in "ab")
    return expit(sensitivity * (a - b))


def run(tracker, respond, trials, choose=None):
    log = []
    for _ in range(trials):
        row = choose() if choose else tracker.next_stimulus()
        log.append({"stimulus": row, "response": respond(row)})
        tracker.add(log[-1])
    return log


def chooser(chance, seed=0):
    rng = np.random.default_rng(seed)
    return lambda row: int(rng.random() < chance[row])


def names(distribution):
    return {flag.name for flag in distribution.flags}


@pytest.fixture(scope="module")
def empty():
    return TableTracker(DISCOUNTING, OFFERS)


@pytest.mark.parametrize("trials", [8, 40, 300])
def test_posterior_and_information_match_a_dense_grid(empty, trials):
    tracker = empty.fresh()
    log = run(tracker, chooser(later(0.02, 0.15)), trials)
    k, sensitivity = np.geomspace(1e-4, 1, 700), np.geomspace(0.01, 2, 100)
    chance = later(k[:, None, None], sensitivity[:, None]).clip(1e-12, 1 - 1e-12)
    table = (np.log1p(-chance), np.log(chance))
    loglik = sum(table[trial["response"]][..., trial["stimulus"]] for trial in log)
    mass = np.exp(loglik - loglik.max())
    mass /= mass.sum()
    for (name, ends), values, margin in zip(
        tracker.distribution().interval(0.9).items(),
        (k, sensitivity),
        (mass.sum(1), mass.sum(0)),
        strict=True,
    ):
        below = np.interp(ends, values, margin.cumsum() - margin / 2)
        assert below == pytest.approx([0.05, 0.95], abs=0.025), name

    def entropy(p):
        return entr(p) + entr(1 - p)

    overall = entropy(np.tensordot(mass, chance))
    about_all = overall - np.tensordot(mass, entropy(chance))
    given_k = np.einsum("ks,ksu->ku", mass, chance) / (mass.sum(1, keepdims=True) + 1e-300)
    about_k = overall - mass.sum(1) @ entropy(given_k)
    assert tracker.information() == pytest.approx(about_all, abs=0.2 * about_all.max())
    assert about_all[tracker.next_stimulus()] > 0.85 * about_all.max()
    assert about_k[tracker.next_stimulus("k")] > 0.85 * about_k.max()


def assert_agrees_with_fit(tracker, design, log):
    log = pd.DataFrame(log)
    trials = pd.DataFrame(design).iloc[log.stimulus].assign(response=log.response.to_numpy())
    fitted, live = (
        cs.fit(tracker.model, trials).table.set_index("parameter"),
        tracker.distribution(),
    )
    assert live.effective_size > 500
    for name, (lower, upper) in live.interval().items():
        row = fitted.loc[name]
        assert [lower, live.estimate[name], upper] == pytest.approx(
            [row.lower, row.estimate, row.upper], abs=0.4 * row.se
        )


def test_four_parameters_agree_with_fit_after_many_trials():
    design, tracker = gambles(), TableTracker(cs.CPT(), gambles())
    log = run(tracker, chooser(chose_a(design, 0.8, 0.7, 1.5, 0.2)), 1500)
    assert_agrees_with_fit(tracker, design, log)


def test_adaptive_stimuli_halve_the_trials_and_intervals_cover(empty):
    rng, errors, covered = np.random.default_rng(1), [], []
    for person in range(30):
        k = np.exp(rng.uniform(-6, -1.5))
        respond, adaptive, random = chooser(later(k, 0.3), person), empty.fresh(), empty.fresh()
        run(adaptive, respond, 15)
        run(random, respond, 30, lambda: rng.integers(len(SMALL)))
        errors.append([np.log(t.distribution().estimate["k"] / k) for t in (adaptive, random)])
        lower, upper = adaptive.distribution().interval()["k"]
        covered.append(lower < k < upper)
    adaptive, random = np.mean(np.square(errors), 0)
    assert adaptive < random
    assert sum(covered) >= 26


def test_aiming_at_a_parameter_picks_the_stimulus_that_reveals_it():
    def mixed(design, a, b):
        return a * design["x"] + b * (1 - design["x"])

    model = cs.BinomialModel(mixed, bounds={"a": (0, 1), "b": (0, 1)})
    tracker = TableTracker(model, {"x": [0, 0.5, 1]}, parameters=["a"])
    assert (tracker.next_stimulus(), tracker.next_stimulus("b")) == (2, 0)


@pytest.mark.parametrize(("b1", "b2", "noise"), [(1, -2, 1), (3000, 0.01, 0.05), (0, 40, 500)])
def test_unbounded_regression_gives_the_t_interval(b1, b2, noise):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(30, 2))
    tracker = TableTracker(cs.Linear(), {"x1": x[:, 0], "x2": x[:, 1]})
    log = pd.DataFrame(run(tracker, lambda row: rng.normal(x[row] @ [b1, b2], noise), 40))
    shown = x[log.stimulus]
    slopes, squares, *_ = np.linalg.lstsq(shown, log.response)
    se = np.sqrt(np.linalg.inv(shown.T @ shown).diagonal() * squares / 38)
    found = tracker.distribution().interval()
    for name, slope, error in zip(("b1", "b2"), slopes, se, strict=True):
        assert found[name] == pytest.approx(stats.t.interval(0.95, 38, slope, error), abs=error / 3)


def test_an_unbounded_slope_recovers_from_early_separation():
    x = np.linspace(-2, 2, 21)
    model = cs.BinomialModel(lambda d, b: expit(b * d["x"]), bounds={"b": (-np.inf, np.inf)})
    tracker = TableTracker(model, {"x": x})
    run(tracker, lambda row: x[row] > 0, 8)
    run(tracker, chooser(expit(2 * x)), 200)
    lower, upper = tracker.distribution().interval(0.99)["b"]
    assert 1 < lower < 2 < upper < 4


def test_the_points_follow_a_person_who_never_errs():
    design, tracker = gambles(), TableTracker(cs.CPT(), gambles())
    chance = chose_a(design, 0.8, 0.7, 1.5, 1)
    run(tracker, lambda row: chance[row] > 0.5, 200)
    lower, upper = tracker.distribution().interval(0.99)["gamma"]
    assert tracker.distribution().effective_size > 200
    assert 0.6 < lower < 0.7 < upper < 0.8


def test_constant_numbers_raise_nothing():
    tracker = TableTracker(cs.Linear(), {"x1": [1, 0, 1], "x2": [0, 1, 1]})
    run(tracker, lambda row: 0.0, 30)
    assert tracker.distribution().estimate["b1"] == pytest.approx(0, abs=1e-6)


def test_a_tree_model_takes_each_trees_own_categories(tmp_path):
    path = tmp_path / "recognition.eqn"
    path.write_text(
        "6\nold hit d\nold hit (1-d)*g\nold miss (1-d)*(1-g)\nnew fa g\nnew cr (1-g)\nnew cr 0\n"
    )
    tracker = TableTracker(cs.MPT.from_eqn(path), {"tree": ["old", "new", "old"]})
    assert tracker.next_stimulus("g") == 1
    hit, _, fa, cr = range(4)
    for response in [fa] * 30 + [cr] * 70:
        tracker.add({"stimulus": 1, "response": response})
    assert tracker.distribution().interval()["g"] == pytest.approx(
        stats.beta.interval(0.95, 31, 71), abs=0.012
    )
    assert tracker.next_stimulus() == 0
    assert names(tracker.distribution()) == {"d near a bound"}
    with pytest.raises(cs.InputError, match="cannot get that response"):
        tracker.add({"stimulus": 1, "response": hit})
    assert tracker.trials == 100


def test_context_model_from_a_frame_with_a_transfer_stimulus():
    x, z = np.array([[0, 0.2, 1, 0.8, 0.1], [0, 0.3, 0.8, 1, 0.9]])
    frame = pd.DataFrame({"x": x, "z": z, "category": ["A", "A", "B", "B", None]})
    similar = np.exp(-2 * (0.7 * abs(x[:, None] - x[:4]) + 0.3 * abs(z[:, None] - z[:4])))
    model = cs.GCM(features=["x", "z"])
    tracker, respond = (
        TableTracker(model, frame),
        chooser(similar[:, :2].sum(1) / similar.sum(1)),
    )
    log = run(tracker, respond, 5, iter(range(5)).__next__) + run(tracker, respond, 600)
    assert_agrees_with_fit(tracker, frame, log)


def test_timeouts_are_counted_and_change_no_estimate(empty):
    plain, interrupted = empty.fresh(), empty.fresh()
    for trial in run(plain, chooser(later(0.02, 0.15)), 12):
        interrupted.add(trial)
        interrupted.add({"stimulus": 0, "response": np.nan})
    assert (interrupted.trials, interrupted.timeouts, empty.trials) == (24, 12, 0)
    assert interrupted.distribution().interval() == plain.distribution().interval()
    assert "timeouts" in names(interrupted.distribution())


def test_too_few_trials_are_not_yet(empty):
    tracker = empty.fresh()
    run(tracker, lambda row: 1, 3)
    run(tracker, lambda row: np.nan, 9)
    assert np.isnan(tracker.distribution().interval()["k"]).all()
    assert "not yet" in names(tracker.distribution())


@settings(max_examples=15, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 75), st.sampled_from([0, 1, np.nan])), max_size=30))
def test_replaying_the_trials_resumes_exactly(empty, log):
    asked, replayed = empty.fresh(), empty.fresh()
    for stimulus, response in log:
        asked.next_stimulus("k"), asked.distribution()
        asked.add({"stimulus": stimulus, "response": response})
        replayed.add({"stimulus": float(stimulus), "response": response})
    np.testing.assert_equal(asked.distribution().summary(), replayed.distribution().summary())
    assert asked.next_stimulus() == replayed.next_stimulus()


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        (OFFERS | {"delay": [1]}, {}, "one length"),
        ({"small": [1], "large": [2]}, {}, "column 'delay'"),
        (dict.fromkeys(OFFERS, np.arange(10_001)), {}, "coarser grid"),
        (OFFERS, {"parameters": ["beta"]}, "name some of k, sensitivity"),
    ],
)
def test_bad_settings_are_refused_before_the_first_trial(candidates, options, message):
    with pytest.raises(cs.InputError, match=message):
        TableTracker(DISCOUNTING, candidates, **options)


def test_the_live_path_imports_only_numpy_and_scipy_special():
    script = """
import sys, scipy.special
before = set(sys.modules)
import cogsure as cs
from cogsure.engines.likelihood.tables.tracker import TableTracker
t = TableTracker(cs.Discounting(), {"small": [1, 5], "large": [9, 9], "delay": [1, 9]})
for i in range(9):
    t.add({"stimulus": t.next_stimulus("k"), "response": i % 2})
t.distribution().interval()
known = {*sys.stdlib_module_names, "typing_extensions", "numpy", "cogsure"}
print([m for m in set(sys.modules) - before if m.split(".")[0] not in known or ".io" in m])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr
