import numpy as np
import pandas as pd
import pytest

import cogsure as cs

DDM = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}
FACTORS = {"group": ["a", "a", "b", "b"], "condition": ["x", "y", "x", "y"]}


@pytest.fixture(scope="module")
def trials():
    return cs.simulate(cs.DDM(), 300, FACTORS | DDM | {"drift": [1, 2, 1, 2]}, rng=0)


def test_a_saturated_design_restates_the_cells(trials):
    fit = cs.fit(cs.DDM(), trials, formula="~ group * condition")
    cells = fit.table[fit.table.parameter == "drift"]
    effects = fit.effects[fit.effects.parameter == "drift"]
    assert list(fit.effects) == [
        "parameter",
        "term",
        "estimate",
        "se",
        "lower",
        "upper",
        "p",
        "scale",
        "null",
        "notes",
        "term_label",
    ]
    ax, ay, bx, by = cells.estimate
    assert list(effects.estimate) == pytest.approx([ax, bx - ax, ay - ax, by - bx - ay + ax])
    assert effects.se.iloc[3] == pytest.approx(np.linalg.norm(cells.se), 0.02)
    columns = ["estimate", "se", "lower", "upper"]
    assert fit.constrained[columns].to_numpy() == pytest.approx(fit.table[columns].to_numpy(), 1e-3)


def test_formulas_and_matrices_agree_and_published_is_unweighted(trials):
    matrix = np.array([[1, 0], [1, 1], [1, 0], [1, 1]])
    by = list(FACTORS)
    formula = cs.fit(cs.DDM(), trials, by=by, formula={"drift": "~ condition"})
    explicit = cs.fit(cs.DDM(), trials, by=by, design={"drift": matrix})
    pd.testing.assert_frame_equal(
        *(fit.effects.drop(columns=["term", "term_label"]) for fit in (formula, explicit))
    )
    with pytest.warns(cs.CogsureWarning, match="published law"):
        published = cs.fit(cs.DDM(), trials, by=by, design={"drift": matrix}, method="published")
    expected = np.linalg.lstsq(matrix, published.distribution.estimate["drift"])[0]
    assert list(published.effects.estimate) == pytest.approx(expected)


def test_contrasts_and_p_values_agree_with_the_intervals(trials):
    options = {"by": list(FACTORS), "formula": "~ group + condition"}
    fit = cs.fit(cs.DDM(), trials, **options)
    cell = fit.contrast("drift", {"Intercept": 1, "condition[T.y]": 1}).iloc[0]
    constrained = fit.constrained.query(
        "group == 'a' and condition == 'y' and parameter == 'drift'"
    )
    assert (cell.lower, cell.upper) == pytest.approx(tuple(constrained[["lower", "upper"]].iloc[0]))
    null = fit.effects.iloc[1]
    edge = cs.fit(cs.DDM(), trials, **options, confidence_level=1 - null.p).effects.iloc[1]
    assert min(abs(edge.lower), abs(edge.upper)) < 0.01 * null.se
    assert fit.effects.p[2] < 1e-6


@pytest.mark.parametrize("formula", ["~ 1", {"drift": "~ 1"}])
def test_pooling_many_small_cells_leaves_no_bias(formula):
    at = DDM | {"cell": range(30)}
    table = cs.calibrate(cs.DDM(), 30, at, formula=formula, n_replicates=800).table
    assert (table.bias.abs() < 0.3 * table.rmse).all()
    assert table.coverage.between(0.92, 0.98).all()
    unweighted = cs.calibrate(
        cs.DDM(), 30, at, formula=formula, n_replicates=200, method="published"
    )
    assert unweighted.table.bias[0] > 0.6 * unweighted.table.rmse[0]


def test_a_small_cell_counts_for_little():
    trials = cs.simulate(cs.DDM(), 2000, DDM | {"cell": [0, 1]}, rng=1)[:2020]
    fit = cs.fit(cs.DDM(), trials, by="cell", formula="~ 1")
    assert list(fit.effects.se) == pytest.approx(list(fit.table.se[:3]), 0.05)


def test_lack_of_fit_is_found_when_it_is_there(trials):
    with pytest.warns(cs.CogsureWarning, match="lack of fit in drift"):
        fit = cs.fit(cs.DDM(), trials, by=list(FACTORS), formula="~ group")
    assert list(fit.lack_of_fit.df) == [2, 2, 2]
    assert list(fit.lack_of_fit.p < 0.001) == [True, False, False]


def test_angles_are_compared_across_the_seam():
    at = DDM | {"cell": [0, 1, 2, 3], "side": ["l", "l", "r", "r"], "angle": [3.1, 3.1, -3, -3]}
    fit = cs.fit(
        cs.CDM(), cs.simulate(cs.CDM(), 1000, at, rng=0), by="cell", formula={"angle": "side"}
    )
    assert fit.effects.estimate[1] == pytest.approx(2 * np.pi - 6.1, abs=0.07)
    assert list(fit.constrained.estimate[2:]) == pytest.approx([-3, -3], abs=0.07)


def test_an_angle_may_wind_round_the_circle():
    x = np.arange(12) / 4
    trials = cs.simulate(cs.CDM(), 300, DDM | {"x": x, "angle": 1 + 3.5 * x}, rng=0)
    effects = cs.fit(cs.CDM(), trials, formula={"angle": "x"}).effects
    assert list(effects.estimate) == pytest.approx([1, 3.5], abs=0.08)


def test_a_cell_with_no_estimate_costs_only_the_terms_that_need_it(trials):
    with pytest.warns(cs.CogsureWarning, match=r"no estimate of \(group: b − a\) ×"):
        fit = cs.fit(cs.DDM(), trials[:902], formula={"drift": "~ group * condition"})
    assert list(fit.effects.lower.isna()) == [False, False, False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "~ group + copy"}, r"'copy\[T.b\]' is aliased with 'group\[T.b\]'"),
        ({"formula": "~ grup"}, "grup"),
        ({"formula": "~ group +* 2"}, "Cannot use the formula"),
        ({"formula": "drift ~ group"}, "right-hand side"),
        ({"formula": {"speed": "~ group"}}, "the parameters are"),
        ({"formula": "~ trial"}, "'trial' has 1,200 different values: bin it"),
        ({"by": "group", "design": np.eye(3)}, "each of the 2 cells"),
    ],
)
def test_bad_designs_name_their_cause(trials, options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.fit(
            cs.DDM(),
            trials.assign(copy=trials.group, trial=trials.index),
            participant=False,
            **options,
        )


def test_the_command_writes_the_effects(trials, command):
    trials.to_csv("t.csv", index=False)
    formulas = ["--formula", "drift ~ condition", "--formula", "boundary, ndt ~ 1"]
    assert command("fit", "ddm", "t.csv", *formulas, "--out", "e.csv")[0] == 0
    assert list(pd.read_csv("e.csv").term) == [
        "Intercept",
        "condition[T.y]",
        "Intercept",
        "Intercept",
    ]
