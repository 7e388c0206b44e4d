"""Learning a simulator, judged on fresh simulations."""

import subprocess
import sys
from collections import namedtuple
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cogsure as cs
from cogsure.engines.learned import training as learned_training
from cogsure.models.custom.simulator_data import trial_form

STORED = Path(__file__).parents[2] / "stored" / "learned-1.cogsure"
BOUNDS = {"shape": (1, 6), "scale": (0.2, 2)}


def waits(rng, n, shape, scale):
    return {"wait": rng.gamma(shape, scale, n)}


def moments(data):
    return [data["wait"].mean(), np.log(data["wait"]).mean(), data["wait"].std()]


GAMMA = cs.SimulatorModel(waits, moments, BOUNDS)


@pytest.fixture(scope="module")
def gamma():
    """Learned for 60 to 400 trials."""
    return cs.load(STORED, GAMMA)


@pytest.fixture
def quick(monkeypatch):
    """A rough model, for tests of what is done with one."""
    monkeypatch.setattr(learned_training, "_ITERATIONS", 20)
    return lambda model, n, **options: cs.learn(model, n, n_simulations=2000, **options)


def test_skewed_counts_are_covered_at_fixed_values(monkeypatch):
    def simulate(rng, n, mean, zero):
        return rng.poisson(mean, n) * (rng.random(n) > zero)

    monkeypatch.setattr(learned_training, "_ITERATIONS", 100)
    bounds = {"mean": (1, 8), "zero": (0, 0.6)}
    model = cs.SimulatorModel(simulate, lambda x: [(x == 0).sum(), x.mean(), x.max()], bounds)
    learned = cs.learn(model, 80, n_simulations=12_000)
    assert (learned.validation.table.recovery > 0.9).all()
    for at in ({"mean": 2.5, "zero": 0.45}, {"mean": 6.5, "zero": 0.12}):
        assert (
            cs.calibrate(learned, 80, at, n_replicates=1500)
            .table.coverage.between(0.92, 0.98)
            .all()
        )


@pytest.mark.parametrize("n", [70, 350])
def test_estimates_are_those_of_maximum_likelihood_with_no_pull_to_the_centre(gamma, n):
    rng = np.random.default_rng(n)
    for shape in (1.8, 4):
        data = waits(rng, n, shape, 0.6)
        best, _, scale = stats.gamma.fit(data["wait"], floc=0)
        found = gamma.distribution(data)
        assert found.estimate == pytest.approx({"shape": best, "scale": scale}, rel=0.06)
        assert found.correlation()[0, 1] < -0.75


def test_data_unlike_the_simulations_are_flagged(gamma):
    wait = waits(np.random.default_rng(0), 200, 3, 1)["wait"]
    assert gamma.distribution({"wait": wait}).notes == ""
    for note, values in {
        "unlike any simulation": 1000 * wait,
        "number of trials not learned": wait[:30],
        "missing summary": wait - 1,
    }.items():
        with pytest.warns(cs.CogsureWarning, match=note):
            found = gamma.distribution({"wait": values})
        assert np.isnan([found.estimate["shape"], *found.interval()["shape"]]).all()
    for note, values in {"just outside": wait[:57], "unlike most": np.r_[wait, 25]}.items():
        with pytest.warns(cs.CogsureWarning, match=note):
            assert 1 < gamma.distribution({"wait": values}).estimate["shape"] < 6
    with pytest.raises(cs.InputError, match="form that simulate returns"):
        gamma.distribution({"pause": wait})


def test_validation_names_what_is_not_identified_and_counts_failures(quick):
    def simulate(rng, n, mean, idle):
        if rng.random() < 0.05:
            raise ArithmeticError("diverged")
        return rng.normal(mean, 1, n) * (np.nan if rng.random() < 0.05 else 1)

    model = cs.SimulatorModel(
        simulate, lambda x: [x.mean(), x.std()], {"mean": (0, 3), "idle": (0, 1)}
    )
    with pytest.warns(cs.CogsureWarning, match="do not identify idle.*simulations failed"):
        learned = quick(model, 50)
    assert list(learned.validation.table.identified) == [True, False]
    assert list(learned.held_out.failures.values()) == pytest.approx([100, 100], abs=35)
    assert "ArithmeticError: diverged" in str(learned)
    assert len(learned.validation.plot().axes) == 4
    with pytest.warns(cs.CogsureWarning, match="idle not identified"):
        low, high = learned.distribution(np.random.default_rng(0).normal(1, 1, 50)).interval()[
            "idle"
        ]
    assert high - low > 0.9


def test_validation_finds_intervals_that_miss(gamma):
    held = gamma.held_out
    upper = np.where(held.truth[:, :1] > 5, held.estimate, held.upper)
    spoilt = replace(gamma, held_out=replace(held, upper=upper))
    assert gamma.validation.remarks["Trust"] == ["No check failed."]
    assert "cover under 92%" in str(spoilt)
    with pytest.warns(cs.CogsureWarning, match="missed in validation"):
        spoilt.distribution(waits(np.random.default_rng(0), 300, 5.2, 1))


def test_the_model_is_the_same_for_any_workers(quick, elsewhere):
    alone = quick(GAMMA, 100, workers=1)
    with elsewhere():
        shared = quick(GAMMA, 100, workers=2)
    pd.testing.assert_frame_equal(
        alone.validation.simulations, shared.validation.simulations, check_exact=True
    )


Pair = namedtuple("Pair", "a b")
FORMS = {
    "dict": lambda a, b: {"a": a, "b": b},
    "frame": lambda a, b: pd.DataFrame({"a": a, "b": b}),
    "tuple": lambda a, b: (a, b),
    "named tuple": Pair,
    "list": lambda a, b: [a, b],
    "rows": lambda a, b: np.column_stack([a, b]),
    "columns": lambda a, b: np.array([a, b]),
}


@pytest.mark.parametrize("pack", FORMS.values(), ids=FORMS)
def test_trials_are_packed_again_as_the_simulator_packs_them(pack):
    a, b = np.linspace(0, 1, 9), np.arange(9) > 3
    form = trial_form(cs.SimulatorModel(waits, lambda _: [0], BOUNDS), [pack(a, b)], 9)
    assert [column.kind for column in form.columns] == ["number", "binary"]
    assert repr(form.join([a, b.astype(float)])) == repr(pack(a, b))


def test_fit_keeps_the_order_timeouts_and_quick_responses_that_the_model_has(quick):
    def simulate(rng, n, rate, carry):
        rt = rng.exponential(1 / rate, n + 1)
        rt = np.where(rng.random(n) < carry, rt[:-1], rt[1:])
        return {"rt": np.where(rt > 1.5, np.nan, rt)}

    def summarize(data):
        rt = data["rt"]
        return {
            "mean": np.nanmean(rt),
            "late": np.isnan(rt).mean(),
            "ties": np.mean(rt[1:] == rt[:-1]),
        }

    learned = quick(
        cs.SimulatorModel(simulate, summarize, {"rate": (1, 4), "carry": (0, 0.4)}), 200
    )
    trials = cs.simulate(learned, 200, {"rate": 2, "carry": 0.2}, rng=0)
    assert trials.rt.isna().any()
    fit = cs.fit(learned, trials.sample(frac=1, random_state=0))
    assert fit.exclusions.empty
    assert list(fit.table.estimate) == pytest.approx(
        [*learned.distribution(trials).estimate.values()]
    )


def test_data_that_are_not_trials_go_through_the_verbs_as_summaries(quick):
    model = cs.SimulatorModel(
        lambda rng, n, p: rng.binomial(n, p), lambda k: [k], {"p": (0.05, 0.95)}
    )
    learned = quick(model, (50, 200))
    exact = stats.binomtest(30, 100).proportion_ci(method="wilson")
    assert learned.distribution(30, n=100).interval()["p"] == pytest.approx(exact, abs=0.025)
    with pytest.raises(cs.InputError, match="give n="):
        learned.distribution(30)
    cells = cs.simulate(learned, 150, {"p": [0.2, 0.7]}, rng=0)
    found = cs.fit(learned, cells, by="cell").table.estimate
    assert list(found) == pytest.approx(list(cells.summary_1 / 150), abs=0.015)
    assert cs.calibrate(learned, 100, {"p": 0.4}, n_replicates=300).table.coverage[0] > 0.88


def test_loading_needs_the_same_simulator(gamma, tmp_path):
    cs.save(gamma, path := tmp_path / "again.cogsure")
    data = waits(np.random.default_rng(0), 100, 3, 1)
    assert cs.load(path, GAMMA).distribution(data).interval() == gamma.distribution(data).interval()
    longer = cs.SimulatorModel(
        lambda rng, n, shape, scale: waits(rng, n, shape, 1.05 * scale), moments, BOUNDS
    )
    for other, message in {
        None: "Give its SimulatorModel again",
        cs.SimulatorModel(waits, moments, BOUNDS | {"shape": (1, 7)}): "learned with the bounds",
        cs.SimulatorModel(waits, lambda data: moments(data)[:2], BOUNDS): "no longer give",
        longer: "no longer give",
    }.items():
        with pytest.raises(cs.InputError, match=message):
            cs.load(path, other)


@pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
def test_the_command_takes_a_saved_built_in_model_without_scikit_learn(quick, tmp_path):
    learned = quick(cs.BiasedDDM({"drift": (0, 2), "boundary": (1, 2)}), 100)
    cs.save(learned, tmp_path / "biased.cogsure")
    trials = cs.simulate(
        learned, 100, {q.name: (q.lower + q.upper) / 2 for q in learned.parameters}, rng=0
    )
    trials.to_csv(tmp_path / "trials.csv", index=False)
    code = "import sys; sys.modules['sklearn'] = None; import cogsure.cli as c; c.main()"
    words = ["fit", "biased.cogsure", "trials.csv", "--out", "fit.csv"]
    subprocess.run([sys.executable, "-c", code, *words], cwd=tmp_path, check=True)
    found = pd.read_csv(tmp_path / "fit.csv").estimate
    assert list(found) == pytest.approx([*learned.distribution(trials).estimate.values()])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (cs.DDM(), {"n": 100}, "takes a cs.SimulatorModel"),
        (GAMMA, {"n": (200, 100)}, "fewest, most"),
        (GAMMA, {"n": 1.5}, "whole number of trials"),
        (GAMMA, {"n": 100, "n_simulations": 10}, "n_simulations is 10"),
        (cs.SimulatorModel(waits, moments, {"k": (1, 2)}), {"n": 9}, "simulate raised TypeError"),
        (cs.SimulatorModel(waits, lambda _: [1], BOUNDS), {"n": 9}, "one a parameter"),
        (cs.SimulatorModel(waits, lambda _: [1, np.nan], BOUNDS), {"n": 9}, "NaN or infinite"),
    ],
)
def test_bad_input_is_refused_before_training(model, options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.learn(model, **options)


def test_learning_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(cs.InputError, match=r"cogsure\[learn\]"):
        cs.learn(GAMMA, 100)


def test_verbs_say_that_a_simulator_must_be_learned():
    with pytest.raises(cs.InputError, match="learned first"):
        cs.fit(GAMMA, {"wait": np.arange(9.0)})
    with pytest.raises(cs.InputError, match="learned first"):
        cs.sampling_distribution(GAMMA, 100, {"shape": 2, "scale": 1})
