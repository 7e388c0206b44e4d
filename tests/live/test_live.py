import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogsure as cs
from cogsure.engines.ez import tracker as ez
from cogsure.engines.ez.tally import Tally
from cogsure.engines.screening import Screening

DIFFUSION = {"drift": 1.5, "boundary": 1.4, "ndt": 0.3}
OFFERS = {"small": [20, 40, 60, 80], "large": [100] * 4, "delay": [200, 90, 30, 10]}


def normal_model():
    return cs.EZModel(
        lambda mu, sigma: {"mean": mu, "variance": sigma**2},
        lambda mean, variance: {"mu": mean, "sigma": np.sqrt(variance)},
        lambda rng, size, mu, sigma: {"score": rng.normal(mu, sigma, size)},
        bounds={"mu": (-2, 2), "sigma": (0.5, 3)},
        summaries={"mean": ("mean", "score"), "variance": ("variance", "score")},
    )


SOURCES = {"D1": 0.7, "D2": 0.6, "d1": 0.6, "d2": 0.5, "b": 0.3, "g": 0.5}
CASES = {
    "ddm": (cs.DDM, DIFFUSION),
    "correct": (lambda: cs.DDM(rt_moments="correct"), DIFFUSION),
    "robust": (lambda: cs.DDM(robust=True), DIFFUSION),
    "cdm": (lambda: cs.CDM(period=360), {"angle": 20, **DIFFUSION}),
    "sdt": (cs.SDT, {"d_prime": 1.2, "criterion": 0.2}),
    "sources": (cs.SourceMonitoring, SOURCES),
    "custom": (normal_model, {"mu": 1, "sigma": 2}),
}


def simulate(model, at, n, seed=0):
    at = {name: np.array([float(value)]) for name, value in at.items()}
    columns = model.simulate(np.random.default_rng(seed), n, at)
    return {name: values.astype(float) for name, values in columns.items()}


def feed(live, columns, **extra):
    for row in zip(*columns.values(), strict=True):
        live.add(**dict(zip(columns, row, strict=True)), **extra)
    return live


@pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
@pytest.mark.parametrize(("exact_trials", "tolerance"), [(2500, 1e-6), (50, 1e-4)])
@pytest.mark.parametrize("case", CASES)
def test_it_gives_what_fit_gives_from_its_log(case, exact_trials, tolerance, monkeypatch, tmp_path):
    monkeypatch.setattr(ez, "EXACT_TRIALS", exact_trials)
    make, at = CASES[case]
    model = make()
    columns = simulate(model, at, 600)
    [*columns.values()][-1][7::100] = np.nan
    if "rt" in columns:
        columns["rt"][[0, 300, 590, 20, 400]] = 30, 12, 9, 0.02, 0.05
    live = feed(cs.Live(model, log=tmp_path / "log.csv"), columns)
    fit = cs.fit(model, tmp_path / "log.csv")
    summary = live.distribution().summary()
    for column in ("estimate", "lower", "upper"):
        found = list(summary[column].values())
        np.testing.assert_allclose(found, fit.table[column], rtol=tolerance, atol=1e-6)
    assert live.exclusions() == dict(zip(fit.exclusions.reason, fit.exclusions.n, strict=True))
    assert live.exclusions()["missing response"] == 6
    assert live.exclusions().get("lapse", 0) == (3 if "rt" in columns else 0)


def test_the_tally_does_not_grow_with_the_trials():
    tally, sizes = Tally(cs.DDM().layouts[0].columns, Screening()), []
    for _ in range(2):
        for rt in np.random.default_rng(len(sizes)).uniform(0.3, 1, 5000):
            tally.add([rt, 1.0])
        sizes.append(len(tally.trials()["rt"]))
    assert sizes[0] == sizes[1] < 500
    assert tally.trials().counts == 10_000


@pytest.mark.parametrize("case", CASES)
def test_no_trials_is_not_yet(case):
    live = cs.Live(CASES[case][0]())
    assert not live.ready()
    assert live.distribution().notes.startswith("not yet")
    assert np.isnan(list(live.distribution().interval().values())).all()


def test_impossible_trials_are_counted_and_said_once(caplog):
    columns = simulate(cs.DDM(), DIFFUSION, 40)
    clean, live = (feed(cs.Live(cs.DDM(), deadline=False), columns) for _ in range(2))
    for rt in (None, np.nan, [], -0.2, "slow", 530, np.inf):
        live.add(rt=rt, correct=True)
    live.add(rt=0.5, correct=2)
    live.add(rt=0.5, corect=1)
    assert live.exclusions() == {
        "missing response": 3,
        "rt is not a time in seconds": 4,
        "correct is not 1 or 0": 1,
        "unknown name 'corect'": 1,
    }
    assert live.distribution().interval() == clean.distribution().interval()
    assert live.distribution().notes == "impossible values; many trials left out"
    assert len(caplog.messages) == 3


ANYTHING = st.none() | st.floats() | st.integers() | st.text() | st.lists(st.floats(), max_size=2)


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(ANYTHING | st.floats(0, 2), ANYTHING | st.booleans()), max_size=25))
def test_no_value_raises(rows):
    for model, second in ((cs.DDM(), "correct"), (cs.CDM(), "angle")):
        live = cs.Live(model, stop=cs.Threshold("drift", 1))
        for rt, response in rows:
            live.add(rt=rt, **{second: response})
        assert live.trials == len(rows) >= sum(live.exclusions().values())


def test_a_likelihood_model_survives_bad_trials():
    live = cs.Live(cs.Discounting(), candidates=OFFERS)
    for stimulus, response in [
        (4, 1),
        (1.5, 1),
        (0, "what"),
        (0, None),
        (None, None),
        (1, "later"),
    ]:
        live.add(stimulus=stimulus, response=response)
    assert sum(live.exclusions().values()) == 5
    assert live.next_stimulus() in range(4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stop": cs.Width("speed", 1)}, "'speed'"),
        ({"stop": 100}, "Width, Threshold or Cap"),
        ({"conditions": "ab"}, "distinct labels"),
        ({"candidates": OFFERS}, "no candidates"),
    ],
)
def test_bad_settings_are_refused_before_the_first_trial(options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.Live(cs.DDM(), **options)


def test_a_wrong_name_raises_on_the_first_trial():
    with pytest.raises(cs.InputError, match="'latency'; it takes rt, correct"):
        cs.Live(cs.DDM()).add(latency=0.5, correct=1)


def test_trials_go_to_the_less_certain_condition():
    model = cs.DDM()
    live = cs.Live(model, conditions=[1, 2], parameters="ndt")
    pools = {
        1: simulate(model, DIFFUSION | {"boundary": 1.0}, 300),
        2: simulate(model, DIFFUSION | {"boundary": 1.6}, 300),
    }
    used = {1: [], 2: []}
    for index in range(300):
        label = live.next_condition()
        used[label].append(index)
        live.add(condition=label, **{name: values[index] for name, values in pools[label].items()})
    # The SDs of ndt differ about twofold, and the best split follows them.
    assert 1.5 < len(used[2]) / len(used[1]) < 3.2
    alone = feed(cs.Live(model), {name: values[used[1]] for name, values in pools[1].items()})
    assert live.distribution(1).interval() == alone.distribution().interval()


def test_the_live_path_loads_only_numpy_and_special_functions():
    script = f"""
import sys, cogsure as cs
for model in cs.DDM(), cs.CDM(), cs.SDT():
    cs.Live(model, stop=cs.Cap(1)).distribution().interval()
cs.Live(cs.Discounting(), candidates={OFFERS}).next_stimulus()
heavy = "pandas matplotlib threadpoolctl joblib duckdb scipy.stats scipy.optimize"
print(*set(heavy.split()) & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
