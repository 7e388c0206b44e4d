"""The likelihood engines against closed forms, SciPy and published values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit, ndtr

import cogsure as cs
from cogsure.api.inputs import read_experiment

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
EXAMPLES = Path(__file__).parents[3] / "examples"
RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 2)) @ [[1, 0.6], [0, 0.8]]
POINTS = {"x1": X[:, 0], "x2": X[:, 1]}
SHAPES = pd.read_csv(EXAMPLES / "shapes.csv")
GCM = cs.GCM(["size", "tilt"])
CPT_AT = {"alpha": 0.8, "gamma": 0.7, "loss_aversion": 1.6, "sensitivity": 0.4}


@pytest.mark.parametrize(
    ("method", "error"), [("fisher", 1e-6), ("kl", 0.01), ("kl-plain", 0.01), ("refit", 0.05)]
)
def test_linear_gaussian_equals_the_closed_form(method, error):
    d = cs.sampling_distribution(cs.Linear(noise=2), POINTS, {"b1": 1, "b2": 300}, method=method)
    covariance = 4 * np.linalg.inv(X.T @ X)
    assert d.covariance() == pytest.approx(covariance, error)
    assert list(d.bias().values()) == pytest.approx([0, 0], abs=error * covariance[0, 0] ** 0.5)


def test_eight_correlated_parameters():
    x = RNG.normal(size=(200, 8)) + RNG.normal(size=(200, 1))
    names = [f"b{index}" for index in range(8)]

    def logistic(design, **weights):
        return expit(sum(weights[name] * design[name] for name in names))

    model = cs.BinomialModel(logistic, bounds=dict.fromkeys(names, (-5, 5)))
    given = (model, dict(zip(names, x.T, strict=True)), dict.fromkeys(names, 0.2))
    kl, refit = (cs.sampling_distribution(*given, method=method) for method in ("kl", "refit"))
    assert kl.effective_size > 1000
    assert max(kl.distance(refit).values()) < 0.035


def exhaustive(design, w, c, size):
    """GCM estimates by search over a fine grid, with the model written afresh."""
    first, second = (
        abs(design[name].to_numpy()[:, None] - design[name].to_numpy()) for name in ("size", "tilt")
    )

    def probability(w, c):
        similarity = np.exp(-c * (w * first + (1 - w) * second))
        return similarity[..., design.category == "A"].sum(-1) / similarity.sum(-1)

    nodes = np.reshape(np.meshgrid(np.linspace(0, 1, 101), np.linspace(0, 5, 251)), (2, -1))
    p, n = probability(*nodes[..., None, None]), design.trials.to_numpy()
    y = np.random.default_rng(1).binomial(n, probability(w, c), (size, len(n)))
    best = [(part @ np.log(p / (1 - p)).T + np.log1p(-p) @ n).argmax(1) for part in np.split(y, 20)]
    return dict(zip("wc", nodes[:, np.concatenate(best)], strict=True))


@pytest.mark.parametrize(("trials", "w", "method"), [(30, 0.5, "kl"), (6, 0.85, "refit")])
def test_auto_matches_exhaustive_search(trials, w, method):
    design = SHAPES.assign(trials=trials)
    d = cs.sampling_distribution(GCM, design, {"w": w, "c": 1})
    assert d.method == method
    draws = d.sample(40_000, rng=0)
    for (name, values), step in zip(
        exhaustive(design, w, 1, 10_000).items(), (0.01, 0.02), strict=True
    ):
        edges = np.unique(values) + step / 2
        ours, theirs = (np.sort(v).searchsorted(edges) / len(v) for v in (draws[name], values))
        assert abs(ours - theirs).max() < 0.03


def test_the_correction_matters_and_doubt_is_flagged():
    table = (
        cs.compare_methods(GCM, SHAPES, {"w": 0.5, "c": 1})
        .table.set_index("method")[["w", "c"]]
        .max(axis=1)
    )
    assert table["kl"] < 0.03 < 0.06 < table["kl-plain"]
    weak = cs.sampling_distribution(GCM, SHAPES.assign(trials=1), {"w": 0.5, "c": 1}, method="kl")
    assert "approximation in doubt" in weak.notes


RATE = cs.BinomialModel(lambda design, p: p, bounds={"p": (0, 1)})


def test_the_next_term_of_a_rates_density_is_stirlings():
    k = np.array([8, 20, 30])
    saddle = stats.binom.pmf(k, 40, 0.4) / stats.binom.pmf(k, 40, k / 40)
    saddle /= np.sqrt(2 * np.pi * k * (1 - k / 40))
    term = read_experiment(RATE, 40).case({"p": 0.4})._next_term(k[:, None] / 40)
    assert term == pytest.approx(np.log(stats.binom.pmf(k, 40, 0.4) / saddle), rel=0.01)


def test_the_next_term_on_a_circle_is_that_of_the_projected_normal():
    def circle(design, angle):
        return 6 * np.cos(angle - design["phase"])

    model = cs.GaussianModel(circle, {"angle": (-3, 3)}, noise=1)
    case = read_experiment(model, {"phase": [0, np.pi / 2]}).case({"angle": 0})
    angle = np.array([0.1, 0.2, 0.4])
    exact = 6 * np.cos(angle) * stats.norm.pdf(6 * np.sin(angle))
    kl = 6 * stats.norm.pdf(12 * np.sin(angle / 2))
    assert case._next_term(angle[:, None]) == pytest.approx(np.log(exact / kl), abs=0.004)


@pytest.mark.parametrize(
    ("model", "design", "at"),
    [
        (cs.CPT(), EXAMPLES / "gambles.csv", CPT_AT),
        (cs.Linear(), POINTS, {"b1": 1, "b2": 1, "noise": 1}),
    ],
)
def test_the_next_term_accounts_for_the_excess_of_the_integral(model, design, at):
    case = read_experiment(model, design).case(at)
    result, mass = case.kl("kl", 4096, 0)
    assert case.gaps(result, mass).max() < (mass - 1) / 4


@pytest.mark.parametrize(("n", "method"), [(150, "refit"), (600, "kl")])
def test_a_rates_steps_are_half_its_likeliest_count(n, method):
    steps = read_experiment(RATE, n).case({"p": 0.5}).steps
    assert steps == pytest.approx([stats.binom.pmf(n // 2, n, 0.5) / 2], rel=0.05)
    assert cs.sampling_distribution(RATE, n, {"p": 0.5}).method == method


def test_auto_refits_where_kl_looks_normal_but_is_wrong():
    def seen(design, threshold, width):
        return 0.5 + 0.48 * ndtr((design["x"] - threshold) / width)

    model = cs.BinomialModel(seen, {"threshold": (-4, 4), "width": (0.05, 10)})
    given = model, {"x": np.linspace(-2, 2, 4), "trials": [40] * 4}, {"threshold": 0, "width": 1}
    auto, kl = (cs.sampling_distribution(*given, method=method) for method in ("auto", "kl"))
    assert auto.method == "refit"
    assert max(kl.distance(auto).values()) > 0.05
    assert "approximation in doubt" in kl.notes


def test_one_rate_gives_the_binomial():
    model = cs.BinomialModel(lambda design, p: p, bounds={"p": (0, 1)})
    d = cs.sampling_distribution(model, 10, {"p": 0.15})
    assert d.method == "refit"
    assert d.mass_on_bounds()["p"] == pytest.approx((0.85**10, 0), abs=0.015)
    assert d.draws["p"] * 10 == pytest.approx(np.rint(d.draws["p"] * 10), abs=0.02)


@pytest.mark.parametrize("method", ["kl", "refit"])
def test_row_order_and_workers_change_nothing(method):
    gambles = pd.read_csv(EXAMPLES / "gambles.csv")
    first, second = (
        cs.sampling_distribution(
            cs.CPT(), design, CPT_AT, method=method, n_resamples=3000, workers=workers
        )
        for design, workers in ((gambles, 1), (gambles[::-1], 2))
    )
    np.testing.assert_equal(first.draws, second.draws)


def test_a_ridge_is_named():
    model = cs.BinomialModel(
        lambda design, a, b: expit(a * b * design["x1"]), bounds={"a": (0.1, 3), "b": (0.1, 3)}
    )
    at = {"a": 1, "b": 1}
    assert (
        cs.sampling_distribution(model, POINTS, at, n_resamples=500).notes == "a, b not identified"
    )
    with pytest.raises(cs.InputError, match="does not identify a, b"):
        cs.sampling_distribution(model, POINTS, at, method="kl")
    notes = cs.fit(model, cs.simulate(model, POINTS, at, rng=0)).table.notes[0]
    assert notes == "a not identified; b not identified"


def test_the_kl_surface_of_a_linear_model():
    surface = cs.kl_surface(
        cs.Linear(), POINTS, {"b1": 1, "b2": 1}, {"b1": [0, 1, 2], "b2": [1, 3]}
    )
    shift = (surface.table[["b1", "b2"]] - 1).to_numpy() @ X.T
    assert surface.table.kl.to_numpy() == pytest.approx((shift**2).sum(1) / 2)
    assert surface.plot().axes[0].get_xlabel() == "b1"


def test_a_linear_fit_gives_least_squares_and_t_intervals():
    y = X @ [50, -2] + RNG.normal(size=30)
    fit = cs.fit(cs.Linear(), POINTS | {"response": y})
    weights, (squares,), *_ = np.linalg.lstsq(X, y)
    margin = stats.t.ppf(0.975, 28) * np.sqrt(squares / 28 * np.diag(np.linalg.inv(X.T @ X)))
    assert list(fit.table.estimate) == pytest.approx([*weights, (squares / 30) ** 0.5], 1e-6)
    assert list(fit.table.upper[:2] - weights) == pytest.approx(margin, 0.01)
    noise = np.sqrt(squares / stats.chi2.ppf([0.975, 0.025], 28))
    assert list(fit.table.loc[2, ["lower", "upper"]]) == pytest.approx(noise, 0.01)
    assert fit.statistics.aic[0] == pytest.approx(
        6 - 2 * stats.norm.logpdf(y, X @ weights, (squares / 30) ** 0.5).sum()
    )


@settings(max_examples=25)
@given(st.integers(2, 500), st.floats(0, 1), st.sampled_from([0.8, 0.95, 0.99]))
def test_a_rates_interval_is_the_likelihood_ratio_one_with_bartletts_factor(n, share, level):
    k = round(share * n)
    model = cs.BinomialModel(lambda design, p: p, bounds={"p": (0, 1)})
    data = {"response": [1] * k + [0] * (n - k)}
    row = cs.fit(model, data, confidence_level=level, n_resamples=4000).table.iloc[0]
    assert row.estimate == pytest.approx(k / n, abs=1e-5)
    for end in {row.lower, row.upper} - {0, 1}:
        root = (2 * (stats.binom.logpmf(k, n, k / n) - stats.binom.logpmf(k, n, end))) ** 0.5
        most = 1.02 + 0.5 / max(min(k, n - k), 1)
        assert 0.98 < root / stats.norm.ppf((1 + level) / 2) < most
    assert (row.lower == 0, row.upper == 1) == (k == 0, k == n)


def test_the_best_of_many_local_optima_is_found():
    def wave(design, frequency, depth):
        return 0.5 + depth * np.sin(frequency * design["t"])

    model = cs.BinomialModel(wave, bounds={"frequency": (0.1, 12), "depth": (0, 0.49)})
    at = {"frequency": np.linspace(0.5, 11.5, 40), "depth": 0.4}
    trials = cs.simulate(model, {"t": RNG.uniform(0, 10, 300)}, at, rng=0)
    found = cs.fit(model, trials, by="cell").distribution.estimate["frequency"]
    assert found == pytest.approx(at["frequency"], abs=0.1)


def test_people_with_their_own_stimuli_match_scipy():
    def later(design, k, beta):
        return expit(beta * (100 / (1 + k * design["delay"]) - design["small"]))

    model = cs.BinomialModel(later, bounds={"k": (1e-4, 1), "beta": (0.01, 5)})
    design = {"small": RNG.uniform(10, 90, 300), "delay": RNG.uniform(1, 200, 300)}
    trials = cs.simulate(model, design, {"k": 0.02, "beta": 0.1}, rng=0).assign(
        person=np.arange(300) % 4
    )
    fit = cs.fit(model, trials, by="person")
    for person, own in trials.groupby("person"):
        best = optimize.minimize(
            lambda u, own=own: -stats.bernoulli.logpmf(own.response, later(own, *np.exp(u))).sum(),
            np.log([0.02, 0.1]),
            method="Nelder-Mead",
        )
        assert fit.statistics.loglik[person] == pytest.approx(-best.fun, abs=1e-4)


def test_separation_is_flagged_with_an_open_interval():
    data = SHAPES.drop(columns="trials").assign(response=(SHAPES.category == "A") * 1)
    table = cs.fit(GCM, pd.concat([data] * 3)).table.set_index("parameter")
    assert "separation" in table.notes["c"]
    assert table.lower["c"] < table.estimate["c"] == table.upper["c"] == 5


def test_nested_tests_keep_their_level():
    at = CPT_AT | {"gamma": 1, "person": range(400)}
    trials = cs.simulate(cs.CPT(), EXAMPLES / "gambles.csv", at, rng=0)
    full, nested = (
        cs.fit(model, trials, by="person") for model in (cs.CPT(), cs.CPT(fixed={"gamma": 1}))
    )
    assert 0.025 < (full.compare(nested).p < 0.05).mean() < 0.09
    with pytest.raises(cs.InputError, match="not nested"):
        nested.compare(full)


def test_the_resampling_interval_is_the_sampling_distribution_at_the_estimate():
    trials = cs.simulate(GCM, SHAPES, {"w": 0.5, "c": 1}, rng=0)
    fitted = cs.fit(GCM, trials, method="resampling", n_resamples=4000).distribution
    at = {name: values[0] for name, values in fitted.estimate.items()}
    expected = cs.sampling_distribution(GCM, SHAPES, at).interval()
    for name, ends in fitted.interval().items():
        assert np.ravel(ends) == pytest.approx(expected[name], abs=0.03)


def test_a_model_in_a_python_file(command):
    Path("m.py").write_text(
        "import cogsure as cs\n"
        "line = cs.GaussianModel(lambda design, b: b * design['x'], {'b': (-9, 9)}, noise=1)\n"
    )
    Path("x.csv").write_text("x,trials\n2,25\n")
    assert (
        command("plan", "m.py:line", "x.csv", "--at", "b=1", "--out", "o.csv", "--plot", "p.png")[0]
        == 0
    )
    assert pd.read_csv("o.csv").sd[0] == pytest.approx(0.1, 0.01)
    for model, out, cause in (
        ("m.py:lin", "p.csv", "must define lin"),
        ("m.py:line", "x.csv", "overwrite"),
    ):
        status, _, error = command("plan", model, "x.csv", "--at", "b=1", "--out", out)
        assert status == 2
        assert cause in error


def test_bayen(public_data):
    model = cs.MPT.from_eqn(public_data / "mpt_models" / "pair_clustering.eqn")
    young = pd.read_csv(public_data / "bayen1990" / "counts.csv").query("group == 'young'")
    fit = cs.fit(model, young, columns={f"E{index}": f"lag0E{index}" for index in range(1, 5)})
    assert list(fit.table.estimate) == pytest.approx([0.4481295, 0.5020870, 0.2543089], abs=1e-6)
    assert list(fit.statistics.loc[0, ["g2", "df"]]) == pytest.approx([0.007307, 1], abs=1e-6)


def test_kruschke(public_data):
    counts, shapes = (
        pd.read_csv(public_data / "kruschke1993" / name)
        for name in ("condition4_counts.csv", "stimuli.csv")
    )
    columns = {"response": "n_A", "trials": "n_trials", "category": "cond4"}
    fit = cs.fit(cs.GCM(["position", "height"]), counts.merge(shapes), columns=columns)
    assert list(fit.table.estimate) == pytest.approx([0.58, 0.98], abs=0.005)


def test_glockner_and_pachur(public_data):
    choices = pd.read_csv(public_data / "glockner_pachur2012" / "choices.csv").query("session == 1")
    estimates = cs.fit(cs.CPT(), choices, by="participant").distribution.estimate
    assert np.median(list(estimates.values()), axis=1) == pytest.approx(
        [0.73, 0.72, 1.44, 0.084], 0.01
    )
