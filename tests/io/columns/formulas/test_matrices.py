"""Formulas mean what they do in R, and nothing else."""

import json
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogsure.core.errors import InputError
from cogsure.io.columns.formulas import model_matrix, variables

HERE = Path(__file__).parent
TABLE = pd.read_csv(HERE / "table.csv")
# The columns of R's model.matrix on that table with each row repeated `trials` times, less any
# of a level that does not occur.
FROM_R = json.loads((HERE / "r_matrices.json").read_text())


@pytest.mark.parametrize("formula", FROM_R)
def test_matrices_are_those_of_r(formula):
    expected = np.transpose(FROM_R[formula])
    assert model_matrix(formula, TABLE, TABLE.trials.to_numpy()).matrix == pytest.approx(expected)
    long = TABLE.loc[TABLE.index.repeat(TABLE.trials)]
    assert model_matrix(formula, long).matrix == pytest.approx(expected.repeat(TABLE.trials, 0))


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("x * side", "x; side[T.v]; x:side[T.v]"),
        ("side + side:x", "side[T.v]; side[u]:x; side[v]:x"),
        ("C(dose)", "C(dose)[T.5]; C(dose)[T.10]"),
        ("C(cue,contr.sum)", "C(cue, contr.sum)[S.p]; C(cue, contr.sum)[S.q]"),
        ('C(side, Treatment("v"))', "C(side, Treatment('v'))[T.u]"),
        ("C(flag, Treatment(reference=True))", "C(flag, Treatment(reference=True))[T.False]"),
        ("C(side, levels=['v','u'])", "C(side, levels=['v', 'u'])[T.u]"),
        ("C(dose, contr.poly)", "C(dose, contr.poly)[.L]; C(dose, contr.poly)[.Q]"),
        ("np.log( x ) + center(x) + flag", "np.log(x); center(x); flag"),
        ("I(x ^ 2) + I(x**3/2)", "I(x^2); I(x ** 3 / 2)"),
        ("poly(x,2)", "poly(x, 2)[1]; poly(x, 2)[2]"),
        ("`my var` + log(`my var`) + x + `x`", "my var; log(`my var`); x"),
    ],
)
def test_terms_keep_their_names(formula, terms):
    assert model_matrix(formula, TABLE).terms == ("Intercept", *terms.split("; "))


def test_successive_differences():
    matrix = model_matrix("C(dose, contr.sdif)", pd.DataFrame({"dose": [1, 2, 3]})).matrix
    assert np.linalg.solve(matrix, [1, 4, 13]) == pytest.approx([6, 3, 9])


@pytest.mark.parametrize(
    "name",
    [
        "Treatment",
        "lag",
        "scale",
        "center",
        "C",
        "I",
        "np",
        "class",
        "lambda",
        "in",
        "None",
        "T",
        "pi",
        "c",
        "poly",
        "sum",
        "contr.sum",
        "key_resp.corr",
        "np.log",
        ".x",
        "größe",
    ],
)
def test_any_name_is_a_column_unless_it_is_called(name):
    formula = f"~ {name} + I({name}^2) + center({name}) + C({name}, Treatment(3))"
    assert variables(formula) == [name]
    matrix = model_matrix(formula, pd.DataFrame({name: [1, 3]})).matrix
    assert matrix.tolist() == [[1, 1, 1, -1, 1], [1, 3, 9, 1, 0]]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + (1|subject)", "participant="),
        ("x + (1 + x || subject)", "participant="),
        ("x + Error(subject/x)", "participant="),
        ("dose + dose^2", r"write I\(x\^2\)"),
        ("x - dose", r"write I\(a - b\)"),
        ("x / 10", r"arithmetic in I\(\)"),
        ("my var", "backticks"),
        ("~ .", "name each one"),
        ("", "it ends where"),
        ("log(x", "it ends where"),
        ("sqr(x)", r"Did you mean sqrt\(\)"),
        ("lag(x)", r"cannot call lag\(\)"),
        ("scale(x, trials=dose)", "they are x, center, scale"),
        ("log(cue)", r"in log\(cue\), numbers are due"),
        ("I(2)", "a value for each row"),
        ("I(cue == 'P')", "no level 'P'"),
        ("I(log(age.z) > 0)", "not a number in every row"),
        ("I(x > 9)", "in every row"),
        ("factor(round(log(age.z)))", "some rows have no value"),
        ("factor(cue, levels=c('p', 'q'))", "leaves out 'r'"),
        ("relevel(factor(dose), 2)", "'2' in quotes"),
        ("as.numeric(factor(dose))", "as.character"),
        ("C(cue, contr.summ)", "not a contrast"),
        ("poly(dose, 3)", "3 distinct values"),
        ("scale(0 * x + 0.1)", "the same in every row"),
        # Each of these would take long, or all the memory.
        ("I(x * 9^9^9)", "not a finite number"),
        ("(x + dose)^9^9^9", "whole number"),
        ("poly(x, 1e9, raw=TRUE)", "from 1 to 50"),
        ("bs(x, df=1e9)", "from 3 to 50"),
        ("factor(x, levels=1:1e12)", "to 1,000"),
        pytest.param("(" * 2000 + "x" + ")" * 2000, "nested more than 40", id="brackets"),
        pytest.param("I(" + "-" * 4000 + "x)", "nested more than 40", id="signs"),
        pytest.param("I(" + "x^" * 2000 + "x)", "nested more than 40", id="powers"),
        pytest.param("x + " * 2000 + "x", "longer than 5,000", id="length"),
        pytest.param("*".join(f"I(x + {k})" for k in range(40)), "500 terms", id="crossing"),
        pytest.param(
            "+".join(f"poly(x + {k}, 50, raw=T)" for k in range(99)), "limit is 1,500", id="width"
        ),
    ],
)
def test_refusals_name_their_cause(formula, message):
    with pytest.raises(InputError, match=message):
        model_matrix(formula, TABLE).checked("drift")


def test_a_long_sum_is_not_deep_and_a_high_order_is_not_slow():
    assert model_matrix("I(" + "x+" * 999 + "x)", TABLE).matrix[0, 1] == pytest.approx(600)
    assert model_matrix("(x + dose)^999999999", TABLE).terms[1:] == ("x", "dose", "x:dose")


@pytest.mark.parametrize(
    "formula",
    [
        "I(np.savetxt('made', x))",
        "I(x.to_csv('made'))",
        "I(open('made', 'w'))",
        "{open('made', 'w')}",
        "C(cue, open('made', 'w'))",
        "C(cue, Treatment(open('made', 'w')))",
        "I([open('made', 'w') for _ in x])",
        "I((lambda: open('made', 'w'))())",
        "x + np.save('made', x) - np.save('made', x)",
    ],
)
def test_a_formula_is_not_code(formula, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Cannot use the formula"):
        model_matrix(formula, TABLE)
    assert not list(tmp_path.iterdir())


FUNCTIONS = [
    "I",
    "c",
    "C",
    "factor",
    "ordered",
    "relevel",
    "log",
    "round",
    "scale",
    "center",
    "poly",
    "bs",
    "ns",
    "mean",
    "sd",
    "median",
    "min",
    "ifelse",
    "pmax",
    "as.numeric",
    "as.character",
    "Treatment",
    "contr.poly",
    "contr.treatment",
    "contr.sum",
]
OPERATORS = ["+", "-", "*", "/", "^", ":", "%in%", "%%", "==", "!=", "<", "&", "|", "||"]
ATOMS = [
    "x",
    "cue",
    "dose",
    "flag",
    "0",
    "1",
    "2",
    "3",
    ".5",
    "1e999",
    "'p'",
    "''",
    "TRUE",
    "contr.sum",
    "c()",
    "1:3",
]
KEYS = ["", "", "", "levels=", "labels=", "df=", "knots=", "raw=", "scores=", "base="]


def compounds(parts):
    arguments = st.lists(st.tuples(st.sampled_from(KEYS), parts).map("".join), max_size=3)
    return (
        st.builds("{}({})".format, st.sampled_from(FUNCTIONS), arguments.map(",".join))
        | st.builds("{} {} {}".format, parts, st.sampled_from(OPERATORS), parts)
        | st.builds("{}({})".format, st.sampled_from(["", "-", "!", "I"]), parts)
    )


@settings(max_examples=500)
@given(st.recursive(st.sampled_from(ATOMS), compounds, max_leaves=6) | st.text(max_size=12))
def test_any_text_gives_a_matrix_or_a_message(formula):
    with suppress(InputError):
        found = model_matrix(formula, TABLE).checked("drift")
        assert found.matrix.shape == (len(TABLE), len(found.terms))


GRID = pd.DataFrame(product("pqr", "uv", "klm", [1.0, 2.0, 4.0]), columns=list("abgx"))


@given(st.lists(st.sets(st.sampled_from("abgx"), min_size=1), min_size=1), st.booleans())
def test_the_columns_span_the_terms_and_none_is_spare(terms, intercept):
    formula = " + ".join([str(int(intercept)), *(":".join(sorted(term)) for term in terms)])
    found = model_matrix(formula, GRID).matrix
    every = [np.ones((len(GRID), int(intercept)))]
    for term in terms:
        cell = GRID.assign(all="")[["all", *(term - {"x"})]].sum(axis=1)
        every.append(pd.get_dummies(cell).to_numpy() * GRID[["x"]].to_numpy() ** ("x" in term))
    rank = np.linalg.matrix_rank
    assert (
        found.shape[1] == rank(found) == rank(np.hstack(every)) == rank(np.hstack([found, *every]))
    )
