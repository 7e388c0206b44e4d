"""A term's label, read as a person would read it, gives the number that is estimated."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from cogsure.io.columns.formulas import model_matrix

LEVELS = {"a": ["p", "q", "r", "s"], "b": ["u", "v"], "c": ["k", "l", "m"], "x": [0, 1, 2, 5]}
CELLS = pd.DataFrame(product(*LEVELS.values()), columns=list(LEVELS))
CODINGS = ["{}", "C({}, Sum)", "C({}, Helmert)", "C({}, Diff)", "C({}, contr.SAS)"]
FORMULAS = [
    *("{a}", "0 + {a}", "{a} + {b}", "0 + {a} + {b}", "{a} * {b}", "{a}:{b}", "0 + {a}:{b}"),
    *("{a} / {b}", "{a} * {b} * {c}", "({a} + {b} + {c})^2", "{a} * {b} + {c}", "0 + {a} * {b}"),
    *("{a} * x", "{a} / x", "0 + {a} + {a}:x", "{a} * {b} * center(x)", "{a} + {b}:x"),
]


def only(name, level):
    return 1.0 * (np.array(LEVELS[name]) == level)


def weights(effect):
    """The variable that an effect is of, and the weight of each of its values."""
    if found := re.fullmatch(r"slope of (\w)", effect):
        return found[1], only("x", 1) - only("x", 0)
    name, words = effect.split(": ")
    levels = LEVELS[name]
    if found := re.fullmatch(r"\((.*)\) / (\d)", words):
        return name, weights(f"{name}: {found[1]}")[1] / int(found[2])
    first, second = words.split(" − ")
    if second == "mean of all levels":
        second = f"mean of {levels[0]} to {levels[-1]}"
    ends = re.findall(r"\b\w\b", second)
    among = levels[levels.index(ends[0]) : levels.index(ends[-1]) + 1]
    return name, only(name, first) - np.mean([only(name, one) for one in among], 0)


def read(label, means, rng):
    """A variable that the label does not name may stand anywhere."""
    rest, *over = re.split(r",? (?:averaged )?over ", label)
    effects, *at = re.split(r",? at ", rest)
    found = {name: only(name, rng.choice(levels)) for name, levels in LEVELS.items()}
    for name in over[0].split(" and ") if over else ():
        found[name] = np.full(len(LEVELS[name]), 1 / len(LEVELS[name]))
    for words in at[0].split(" and ") if at else ():
        name, level = ("x", "2") if words == "the mean x" else words.split(" = ")
        found[name] = only(name, int(level) if name == "x" else level)
    if effects != "mean":
        parts = effects[1:-1].split(") × (") if "×" in effects else [effects]
        found |= dict(map(weights, parts))
    return np.einsum("abcx,a,b,c,x", means, *found.values())


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_label_says_what_its_coefficient_is(formula):
    rng = np.random.default_rng(0)
    for first, second in product(CODINGS, repeat=2):
        text = formula.format(a=first.format("a"), b=second.format("b"), c=second.format("c"))
        design = model_matrix(f"~ {text}", CELLS).checked("drift")
        coefficients = rng.normal(size=len(design.terms))
        means = (design.matrix @ coefficients).reshape([len(own) for own in LEVELS.values()])
        said = [read(label, means, rng) for label in design.labels]
        assert said == pytest.approx(coefficients), (text, design.labels)


@pytest.mark.parametrize(
    ("formula", "labels"),
    [
        ("1", "mean"),
        ("relevel(b, 'v')", "mean at b = v | b: u − v"),
        ("factor(b, labels=c('no', 'yes'))", "mean at b = no | b: yes − no"),
        ("ordered(c)", "mean over c | c: linear trend | c: quadratic trend"),
        ("poly(x, 2)", "mean over x | x: linear trend | x: quadratic trend"),
        ("poly(x, 2, raw=TRUE)", "mean at x = 0 | coefficient of x | coefficient of x²"),
        ("x + I(x^2)", "mean at x = 0 and x² = 0 | coefficient of x | coefficient of x²"),
        ("ns(x, 2)", "mean at the lowest x | x: spline 1 of 2 | x: spline 2 of 2"),
        ("scale(x)", "mean at the mean x | slope of x per SD"),
        ("scale(x, 1, 2)", "mean at scale(x, 1, 2) = 0 | slope of scale(x, 1, 2)"),
        ("log(x + 1)", "mean at log(x + 1) = 0 | slope of log(x + 1)"),
        ("I(x > 1)", "mean at (x > 1) = False | x > 1: True − False"),
        (
            "x + I(x > 1)",
            "mean at x = 0 and (x > 1) = False | coefficient of x | x > 1: True − False (net of x)",
        ),
    ],
)
def test_transforms_have_their_own_words(formula, labels):
    assert model_matrix(f"~ {formula}", CELLS).labels == labels.split(" | ")


@pytest.mark.parametrize(
    ("formula", "varying", "labels"),
    [
        ("b * c", [2], "mean at c = k | c: l − k"),
        ("0 + b", [0], "mean at b = v | (mean at b = u) − (mean at b = v)"),
        ("b + x", [], "mean"),
    ],
)
def test_a_persons_own_effects_hold_in_every_group(formula, varying, labels):
    assert model_matrix(f"~ {formula}", CELLS).random(varying).labels == labels.split(" | ")
