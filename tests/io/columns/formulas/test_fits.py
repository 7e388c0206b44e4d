"""Formulas as `fit`, `meta_analysis` and the command use them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.cli.values import formulas
from cogsure.estimators.ez import EZEstimator

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
CASES = Path(__file__).parents[3] / "cases"
DDM = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}


def effects(command, path, formula):
    status, _, error = command("fit", "ddm", path, "--formula", formula, "--out", "e.csv")
    assert status == 0, error
    return pd.read_csv("e.csv").set_index(["parameter", "term"]).estimate


def test_a_column_called_treatment_has_its_effect(command):
    found = effects(command, CASES / "treatment.csv", "~ C(Treatment)")
    assert found["boundary", "C(Treatment)[T.speed]"] == pytest.approx(-0.618, abs=0.01)
    cs.simulate(cs.DDM(), 2000, DDM | {"lag": [1, 3], "drift": [2, 1]}, rng=0).to_csv("lag.csv")
    assert effects(command, "lag.csv", "~ lag")["drift", "lag"] == pytest.approx(-0.5, abs=0.06)


def test_a_caret_is_a_power(command):
    found = effects(command, CASES / "dose.csv", "drift ~ dose + I(dose^2)")
    assert found["drift", "I(dose^2)"] == pytest.approx(-0.027, abs=0.001)
    x = np.arange(-2, 3)
    cs.simulate(cs.DDM(), 2000, DDM | {"x.c": x, "drift": 2 - x**2 / 4}, rng=0).to_csv("x.csv")
    found = effects(command, "x.csv", "drift ~ I(-x.c^2)")
    assert found["drift", "I(-x.c^2)"] == pytest.approx(0.25, abs=0.03)


def test_the_command_splits_at_the_first_tilde_only():
    assert formulas(["drift, ndt ~ `a~b`", "boundary~1"]) == {
        "drift": " `a~b`",
        "ndt": " `a~b`",
        "boundary": "1",
    }
    assert formulas(["I(cue == '~')"]) == "I(cue == '~')"
    assert formulas(["~ I(cue == '~')"]) == " I(cue == '~')"


def test_scaling_is_over_trials_however_they_are_grouped_or_summarised():
    trials = cs.simulate(cs.DDM(), 400, DDM | {"x": [1, 2, 6], "drift": [1, 1.2, 2]}, rng=0)[:900]
    trials["z"] = (trials.x - trials.x.mean()) / trials.x.std()
    trials["half"] = np.arange(900) % 2 * (trials.x == 1)
    for by in ([], ["half"]):
        fit, plain = (cs.fit(cs.DDM(), trials, by=by, formula=f) for f in ("scale(x)", "z"))
        assert list(fit.effects.estimate) == pytest.approx(list(plain.effects.estimate))
        meaning = f"scale(x) is 0 at 2, and counts in steps of {trials.x.std():.6g}."
        assert fit.printout().remarks["Terms"][0] == meaning
    counts = {"x": [1, 4], "hits": [80, 30], "misses": [20, 20]}
    counts |= {"false_alarms": [30, 10], "correct_rejections": [70, 40]}
    assert "center(x) is 0 at 2." in str(cs.fit(cs.SDT(), counts, formula="center(x)"))


def test_a_meta_analysis_scales_over_its_rows():
    studies = {"study": list("abcd"), "age": [20, 30, 40, 70], "n": [400, 900, 2000, 300]}
    studies |= {"accuracy": [0.84, 0.9, 0.87, 0.8], "mean_rt": [0.6] * 4, "sd_rt": [0.22] * 4}
    found, plain = (
        cs.meta_analysis(cs.DDM(), studies, formula=f) for f in ("center(age)", "I(age-40)")
    )
    assert list(found.effects.estimate) == pytest.approx(list(plain.effects.estimate))
    assert "center(age) is 0 at 40." in str(found)


def test_trends_over_text_say_which_order_they_took():
    trials = cs.simulate(cs.DDM(), 50, DDM | {"load": ["low", "mid", "high"]}, rng=0)
    line = cs.fit(cs.DDM(), trials, formula="ordered(load)").printout().remarks["Terms"][0]
    assert "order high, low, mid (alphabetical" in line


def table(rows, **counts):
    """Columns of text whose combinations do not repeat until each is used."""
    found, step = {"rt": np.full(rows, 0.5), "correct": np.ones(rows)}, 3
    for name, count in counts.items():
        found[name] = np.char.add("v", (np.arange(rows) // step % count).astype(str))
        step *= count
    return pd.DataFrame(found)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (
            lambda: table(900, dbs=2).assign(theta=np.arange(900) / 7),
            {"formula": {"boundary": "theta * dbs"}},
            "one or two trials. 'theta' has 900 different values: bin it",
        ),
        (
            lambda: table(12_000, dbs=2).assign(age=["unknown"] * 6 + list(np.arange(11_994) // 6)),
            {"formula": "age * dbs"},
            "limit is 1,500. 'age' has 2,000 .* because it holds 'unknown'",
        ),
        (
            lambda: table(90_000, item=1000, list=30),
            {"formula": "item + list"},
            "30,000 cells × 1,000 coefficients .* 'item' has 1,000",
        ),
        (
            lambda: table(3000, cue=2, item=500),
            {"formula": "cue", "by": "item", "n_resamples": 100_000},
            "100,000 draws .* 'item' has 500",
        ),
        (
            lambda: table(6000, subject=2000).assign(site=lambda d: d.subject.str[-3:]),
            {"formula": "site"},
            "With 2,000 people .* 'site' has 1,100",
        ),
        (
            lambda: table(900, subject=3, a=10, b=10),
            {"formula": "ordered(a) * poly(as.numeric(factor(b)), 4)"},
            "More than 39 coefficients vary within people.* 'a' has 10",
        ),
    ],
)
def test_too_much_is_refused_before_any_cell_is_fitted(data, options, message, monkeypatch):
    monkeypatch.delattr(EZEstimator, "fit")
    with pytest.raises(cs.InputError, match=message):
        cs.fit(cs.DDM(), data(), **options)


def test_a_meta_analysis_is_refused_before_it_is_fitted(monkeypatch):
    monkeypatch.delattr(EZEstimator, "fit")
    studies = pd.DataFrame({"study": range(2000), "lab": np.arange(2000) % 500, "n": 100})
    studies = studies.assign(accuracy=0.8, mean_rt=0.6, sd_rt=0.2)
    with pytest.raises(cs.InputError, match="'lab' has 500 different values"):
        cs.meta_analysis(cs.DDM(), studies, formula="factor(lab)")


def test_hundreds_of_aliased_terms_are_named_in_brief():
    data = table(1200, item=400)
    with pytest.raises(
        cs.InputError, match=r"'copy\[T.v1\]' is aliased with 'item\[T.v1\]';"
    ) as error:
        cs.fit(cs.DDM(), data.assign(copy=data["item"]), formula="item + copy")
    assert str(error.value).count("is aliased") == 5
