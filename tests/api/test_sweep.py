from itertools import product

import numpy as np
import pandas as pd
import pytest
from cyclopts import App
from scipy.stats import binom, norm

import cogsure as cs
from cogsure.cli.sampling import sweep as sweep_command
from cogsure.engines.likelihood.tables import shared_refits as pool

COIN = cs.BinomialModel(lambda design, p: p + 0 * design["x"], bounds={"p": (0, 1)})
TOSSES = {"x": [1], "trials": [10]}
LINE = {"x1": [1, 1, -1, -1], "x2": [1, -1, 1, -1], "trials": [25] * 4}


def values(result, measure, parameter):
    table = result.table
    return table.value[(table.measure == measure) & (table.parameter == parameter)].to_numpy()


@pytest.mark.parametrize("room", [12_000_000, 60_000])
def test_shared_refits_give_the_exact_law_of_a_proportion(room, monkeypatch):
    monkeypatch.setattr(pool, "_MAX_VALUES", room)
    p = np.linspace(0.05, 0.9, 9)
    result = cs.sweep(COIN, TOSSES, over={"p": p}, workers=1)
    assert set(result.table.method) == {"refit"}
    assert values(result, "bias", "p") == pytest.approx(0, abs=0.005)
    assert values(result, "sd", "p") == pytest.approx(np.sqrt(p * (1 - p) / 10), rel=0.03)
    ends = binom.pmf(0, 10, p) + binom.pmf(10, 10, p)
    assert values(result, "on_bounds", "p") == pytest.approx(ends, abs=0.015)


def test_points_share_fits_yet_each_has_its_draws(monkeypatch):
    fitted, fit = [], pool._fit
    monkeypatch.setattr(pool, "_fit", lambda *given: fitted.append(len(given[3])) or fit(*given))
    result = cs.sweep(COIN, TOSSES, over={"p": np.linspace(0.3, 0.7, 40)}, n_resamples=2000)
    assert 2000 < sum(fitted) < 8000
    assert "at least 2," in str(result)


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_trial_counts_scale_a_linear_model(method):
    result = cs.sweep(
        cs.Linear(), LINE, {"b2": 1}, {"b1": [0, 0.2]}, trials=[16, 64], method=method
    )
    sd = np.repeat([1 / 4, 1 / 8], 2)
    assert values(result, "rmse", "b1") == pytest.approx(sd, rel=0.03)
    assert values(result, "width", "b2") == pytest.approx(3.92 * sd, rel=0.04)
    assert values(result, "spearman", "b1:b2") == pytest.approx(0, abs=0.04)
    assert len(result.plot("sd").axes) == 4


def test_power_is_that_of_the_z_test():
    slopes = np.array([0, 0.1, 0.3])
    result = cs.sweep(
        cs.Linear(), LINE, {"b2": 1}, {"b1": slopes}, null={"b1": 0, "b2": 1}, parameters="b1"
    )
    exact = norm.sf(1.96 - 10 * slopes) + norm.cdf(-1.96 - 10 * slopes)
    assert values(result, "power", "b1") == pytest.approx(exact, abs=0.025)
    assert result.plot().axes[0].get_ylabel() == "power: b1"


def test_an_ez_model_matches_its_own_points_in_any_order():
    at, designs = {"boundary": 1.2, "ndt": 0.3}, {"short": 50, "long": 200}
    result = cs.sweep(cs.DDM(), designs, at, {"drift": [2, 1]})
    alone = [
        cs.sampling_distribution(cs.DDM(), n, at | {"drift": drift}).sd()["drift"]
        for n, drift in product([50, 200], [1, 2])
    ]
    assert values(result, "sd", "drift") == pytest.approx(alone, rel=0.03)
    assert result.table.equals(cs.sweep(cs.DDM(), designs, at, {"drift": [1, 2]}).table)


def test_a_failing_point_is_noted_and_the_rest_go_on():
    design = {"x1": [1, -1], "x2": [1, 1], "trials": [20, 20]}
    model = cs.BinomialModel(
        lambda design, a, b: 1 / (1 + np.exp(-a * (design["x1"] + b * design["x2"]))),
        bounds={"a": (-2, 2), "b": (-2, 2)},
    )
    with pytest.warns(cs.CogsureWarning, match="does not identify b"):
        result = cs.sweep(model, design, {"b": 0}, {"a": [0, 1]}, method="fisher")
    assert np.isnan(values(result, "sd", "a")).tolist() == [True, False]
    assert "failed (1 cell)" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": [10]}, "multiples of 4"),
        ({"over": {"b3": [1]}}, "b3"),
        ({"over": {"b1": [np.nan]}}, "NaN"),
        ({"over": {"b1": range(400), "b2": range(400)}}, "160,000"),
        ({"dependence": "r"}, "spearman"),
        ({"method": "best"}, "refit"),
        ({"design": []}, "no designs"),
        ({"design": {"a": LINE, "b": {"x1": [1]}}}, "Design b"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.sweep(cs.Linear(), **{"design": LINE, "at": {"b1": 1, "b2": 1}} | options)


def test_the_two_filtering_conditions_have_opposite_dependence(public_data):
    shapes = pd.read_csv(public_data / "kruschke1993" / "stimuli.csv")
    designs = [
        shapes[["position", "height"]].assign(category=shapes[column], trials=8)
        for column in ("cond1_derived", "cond2_derived")
    ]
    model, over = cs.GCM(features=["position", "height"]), {"w": [0.3, 0.7], "c": [1, 2]}
    report = cs.compare_designs(model, designs, over=over, n_resamples=1000)
    assert "not interchangeable" in report.verdict[0]
    assert "opposite directions throughout" in str(report.verdict)
    assert len(report.plot("bias").axes) == 4
    # Near guessing, many data sets are fitted best by chance: by w = 0 with any c.
    weak = cs.sweep(model, designs[0], {"w": 0.8}, {"c": [0.2, 2]}, n_resamples=1000)
    assert weak.table.groupby("c").notes.first().tolist() == ["tied fits", ""]


def test_a_design_carries_over_to_itself_but_not_to_a_longer_one():
    given = ({"b2": 1}, {"b1": [0, 1]})
    assert "carry over" in cs.compare_designs(cs.Linear(), [LINE, LINE], *given).verdict[0]
    report = cs.compare_designs(cs.Linear(), {"a": LINE, "b": LINE | {"trials": [100] * 4}}, *given)
    assert "b1 is more precise in b, by up to 2.0 times, throughout." in report.verdict
    z = np.linspace(0, 3, 300)
    exact = (norm.cdf(2 * z) - norm.cdf(z)).max()
    assert report.table.query("measure == 'gap'").difference.tolist() == pytest.approx(
        [exact] * 4, abs=0.02
    )


def test_the_command_writes_the_table_and_figure(tmp_path, capsys):
    app = App(result_action="return_value")
    app.default(sweep_command)
    given = ["sdt", "50", "200", "--at", "criterion=0", "--over", "d_prime=0.5:1.5:3"]
    app([*given, "--out", str(tmp_path / "s.csv"), "--plot", str(tmp_path / "s.png")])
    table = pd.read_csv(tmp_path / "s.csv")
    assert table.d_prime.unique().tolist() == [0.5, 1, 1.5]
    assert table.trials.unique().tolist() == [50, 200]
    app([*given, "--compare"])
    assert "more precise in 200" in capsys.readouterr().out
