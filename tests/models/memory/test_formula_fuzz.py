"""A tree's formula means what it does in arithmetic, however the file is laid out."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogsure.core.errors import InputError
from cogsure.models.memory.mpt import MPT
from cogsure.models.memory.polynomials import Batch, Parser

# Names that could pass for an exponent, or for one of Python's numbers.
VALUES = {"a": 0.3, "e1": 0.7, "nan": 0.45, "é.2'": 0.9}
ATOMS = st.sampled_from(
    [*VALUES.items(), ("1", 1), ("0", 0), (".5", 0.5), ("2.", 2), ("1e-1", 0.1)]
)
SPACE = st.sampled_from(["", " ", "\t"])


@st.composite
def formulas(draw, depth=2):
    """Its text and its value: a sum of products of powers, with no needless brackets."""
    text, total = "", 0
    for sign in ["", *draw(st.lists(st.sampled_from("+-−"), max_size=2))]:
        factors, product = [], 1
        for _ in range(draw(st.integers(1, 2))):
            if depth and draw(st.booleans()):
                inner, value = draw(formulas(depth - 1))
                inner = f"({inner})"
            else:
                inner, value = draw(ATOMS)
            end = draw(st.sampled_from(["", "", "^2", "**2", "/4"]))
            factors.append(inner + end + draw(SPACE))
            product *= value / 4 if end == "/4" else value**2 if end else value
        text += sign + draw(SPACE) + "*".join(factors)
        total += product if sign in ("", "+") else -product
    return text, total


@settings(max_examples=80)
@given(formulas(1))
def test_a_formula_has_its_arithmetic_value(formula):
    text, value = formula
    batch = Batch([[Parser().parse(text)]], list(VALUES))
    assert batch(np.array([*VALUES.values()])[:, None]).item() == pytest.approx(value, abs=1e-6)


LINES = ["old hit a", "old hit (1-a)*g", "old miss (1-a)*(1-g)", "new alarm g", "new no 1-g"]


@given(
    st.permutations(LINES),
    st.sampled_from(["", "5", "My model", "old and new items", "# a comment", "\ufeff5"]),
    st.sampled_from([" ", "\t", " \t ", "\N{NO-BREAK SPACE}"]),
    st.sampled_from(["\n", "\r\n", "\r", " # why\n\n"]),
)
def test_layout_and_order_change_nothing(lines, title, space, end):
    model = MPT(end.join([title, *(line.replace(" ", space) for line in lines)]))
    predict = model.bind({"tree": np.array(["old", "new"])})
    predicted, _ = predict({"a": np.array([[0.5]]), "g": np.array([[0.2]])}, False)
    found = dict(zip(model.response.levels, predicted[0], strict=True))
    assert found == pytest.approx({"hit": 0.6, "miss": 0.4, "alarm": 0.2, "no": 0.8})


@settings(max_examples=150)
@given(st.lists(st.text("ag01.e()*+-/^ ", min_size=1, max_size=9), min_size=1, max_size=2))
def test_any_formula_is_refused_or_gives_probabilities(texts):
    lines = [f"t{i} y{i} {text}\nt{i} n{i} 1-({text})" for i, text in enumerate(texts)]
    with suppress(InputError):
        model = MPT("\n".join(lines))
        predict = model.bind({"tree": np.unique(model.response.trees)})
        predicted, _ = predict({name: np.array([[0.4]]) for name in model.free}, True)
        assert predicted.sum() == pytest.approx(len(texts))
        assert predicted.min() > -1e-4
