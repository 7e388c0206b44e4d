"""The built-in binary models, against their equations written out one number at a time."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_expit

from cogsure.core.errors import InputError
from cogsure.models.choice.cpt import CPT
from cogsure.models.choice.discounting import Discounting
from cogsure.models.choice.power_utility import PowerUtility
from cogsure.models.perception.gcm import GCM

NAN = np.nan
AT = {"alpha": 0.7, "gamma": 0.6, "loss_aversion": 2.0, "sensitivity": 0.3}


def bind(model, table):
    return model.bind(model.stimuli({name: np.array(table[name]) for name in table}))


def log_odds(model, table, **at):
    return bind(model, table)({name: np.full((1, 1), at[name]) for name in at}, False)[0][0]


def prospect_value(gamble, alpha, gamma, loss_aversion):
    """`gamble` lists (outcome, tickets); whole tickets keep the cumulative chances exact."""
    tickets = Counter()
    for outcome, number in gamble:
        tickets[outcome] += number

    def weight(outcomes):
        p = sum(tickets[outcome] for outcome in outcomes) / tickets.total()
        return p**gamma / (p**gamma + (1 - p) ** gamma) ** (1 / gamma)

    value = 0
    for x in tickets:
        beyond = [y for y in tickets if (y > x if x > 0 else y < x)]
        utility = x**alpha if x >= 0 else -loss_aversion * (-x) ** alpha
        value += utility * (weight([*beyond, x]) - weight(beyond))
    return value


def gamble_table(pairs):
    rows = [
        {
            f"{option}_{kind}{slot}": value
            for option, gamble in zip("ab", pair, strict=True)
            for slot, (outcome, number) in enumerate(gamble, 1)
            for kind, value in (("x", outcome), ("p", number / sum(n for _, n in gamble)))
        }
        for pair in pairs
    ]
    return pd.DataFrame(rows)


GAMBLES = st.lists(
    st.tuples(st.sampled_from([-90, -7, -0.5, 0, 0.25, 1, 12, 800]), st.integers(0, 9)),
    min_size=1,
    max_size=6,
).filter(lambda gamble: any(number for _, number in gamble))
PAIRS = st.lists(st.tuples(GAMBLES, GAMBLES), min_size=1, max_size=4)


@given(PAIRS, st.floats(0.05, 2), st.floats(0.28, 2), st.floats(0.1, 10))
def test_gamble_values(pairs, alpha, gamma, loss_aversion):
    def expected(*at):
        return [0.3 * (prospect_value(a, *at) - prospect_value(b, *at)) for a, b in pairs]

    table, at = gamble_table(pairs), {"alpha": alpha, "sensitivity": 0.3}
    found = log_odds(CPT(), table, gamma=gamma, loss_aversion=loss_aversion, **at)
    assert_allclose(found, expected(alpha, gamma, loss_aversion), atol=1e-11 * 800**alpha)
    found = log_odds(PowerUtility(), table, **at)
    assert_allclose(found, expected(alpha, 1, 1), atol=1e-11 * 800**alpha)


def test_rounded_and_implied_probabilities():
    outcomes = {"a_x1": [9], "a_x2": [-4], "a_x3": [1], "b_x1": [2]}
    exact = 0.3 * (prospect_value([(9, 1), (-4, 1), (1, 1)], 0.7, 0.6, 2) - 2**0.7)
    rounded = outcomes | {"a_p1": [0.33], "a_p2": [0.33], "a_p3": [0.33]}
    assert_allclose(log_odds(CPT(), rounded, **AT), exact)
    assert_allclose(log_odds(CPT(), outcomes | {"a_p1": [1 / 3], "a_p2": [1 / 3]}, **AT), exact)
    unused = {"a_x1": [9], "a_p1": [1], "a_x2": [""], "b_x1": [0]}
    assert_allclose(log_odds(CPT(), unused, **AT), 0.3 * 9**0.7)


PAIR = {"a_x1": [4, 4], "a_p1": [0.8, 0.8], "a_x2": [0, 1], "a_p2": [0.2, 0.2], "b_x1": [3, 3]}
ITEMS = {"x": [0, 1, 2], "category": ["A", "B", ""]}
OFFERS = {"small": [5], "large": [9], "delay": [30]}


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (CPT(), PAIR | {"a_p1": [80, 80], "a_p2": [20, 20]}, "percentages"),
        (CPT(), PAIR | {"a_p1": [0.8, 0.78]}, "gamble A sum to 0.98 in row 2"),
        (CPT(), PAIR | {"a_p1": [0.8, -0.2]}, "a_p1 is -0.2 in row 2"),
        (CPT(), PAIR | {"a_p2": [0.2, NAN]}, "a_p2 is empty in row 2"),
        (CPT(), PAIR | {"a_x1": [NAN, 4]}, "a_x1 is empty in row 1"),
        (CPT(), PAIR | {"b_x1": [3, NAN]}, "gamble B sum to 0 in row 2"),
        (CPT(), PAIR | {"b_x1": ["3", "$3"]}, r"b_x1 is '\$3' in row 2"),
        (CPT(), PAIR | {"b_x1": [3, np.inf]}, "finite"),
        (CPT(), PAIR | {"b_x2": [1, 1]}, "column 'b_p1'"),
        (GCM(["x"]), ITEMS | {"category": ["A", "B", "new"]}, "'A', 'B', 'new'.*transfer"),
        (GCM(["x"]), ITEMS | {"category": [1, 1, NAN]}, "two categories"),
        (GCM(["x"]), ITEMS | {"x": [0, NAN, 1]}, "x is empty in row 2"),
        (GCM(["x"]), {"x": range(5000), "category": [0, 1] * 2500}, "fewer distinct"),
        (Discounting(), OFFERS | {"delay": [-1]}, "0 or more"),
    ],
)
def test_bad_stimuli(model, table, message):
    with pytest.raises(InputError, match=message):
        bind(model, table)


@pytest.mark.parametrize("features", [[], ["x", "x"], ["x", "category"]])
def test_bad_features(features):
    with pytest.raises(InputError, match="features is"):
        GCM(features)


def exemplars(features):
    places = np.random.default_rng(1).uniform(0, 3, (features, 9))
    return dict(zip("pqrs", places, strict=False)) | {"category": [*"ABBABAA", "", ""]}


@pytest.mark.parametrize(
    ("shares", "attention"),
    [
        ({}, [1]),
        ({"w": 0.3}, [0.3, 0.7]),
        ({"w1": 0.5, "w2": 0.2, "w3": 0.25}, [0.5, 0.1, 0.1, 0.3]),
    ],
)
def test_gcm_values(shares, attention):
    table, features = exemplars(len(attention)), list("pqrs"[: len(attention)])

    def summed(i, label):
        weighted = list(zip(attention, (table[name] for name in features), strict=True))
        members = [j for j in range(9) if table["category"][j] == label]
        return sum(math.exp(-1.5 * sum(w * abs(x[i] - x[j]) for w, x in weighted)) for j in members)

    expected = [math.log(summed(i, "A") / summed(i, "B")) for i in range(9)]
    assert_allclose(log_odds(GCM(features), table, c=1.5, **shares), expected)


@pytest.mark.parametrize(
    "labels",
    [
        ["A", "B", ""],
        ["a", "B", ""],
        [1, 0, NAN],
        [1, 2, NAN],
        [1, -1, NAN],
        [2, 10, NAN],
        [True, False, None],
        ["cat", "dog", ""],
        ["X", "Y", ""],
        ["Y", "N", ""],
    ],
)
def test_gcm_labels_and_large_c(labels):
    table = {"x": [1, 0, 3], "category": labels}
    assert_allclose(log_odds(GCM(["x"]), table, c=1e4), [1e4, -1e4, 1e4])


def test_gcm_fits_kruschke(public_data):
    table = pd.read_csv(public_data / "kruschke1993" / "stimuli.csv")
    counts = pd.read_csv(public_data / "kruschke1993" / "condition4_counts.csv")
    counts = counts.groupby("stimulus").sum()
    table = table.rename(columns={"cond4": "category"})

    def cost(at):
        eta = log_odds(GCM(["position", "height"]), table, w=at[0], c=at[1])
        return -counts.n_A @ log_expit(eta) - (counts.n_trials - counts.n_A) @ log_expit(-eta)

    assert_allclose(minimize(cost, [0.5, 2], bounds=[(0, 1), (0, 5)]).x, [0.58, 0.98], atol=0.005)


def test_discounting_values():
    assert_allclose(log_odds(Discounting(), OFFERS, k=0.1, sensitivity=2), 2 * (9 / 4 - 5))
    delayed = OFFERS | {"small_delay": [10]}
    assert_allclose(log_odds(Discounting(), delayed, k=0.1, sensitivity=2), 2 * (9 / 4 - 5 / 2))


_RNG = np.random.default_rng(2)
MIXED = gamble_table(
    [
        [
            list(zip(_RNG.integers(-5, 6, n), [1, *_RNG.integers(0, 4, n - 1)], strict=True))
            for n in (4, 2)
        ]
        for _ in range(40)
    ]
)
DELAYS = dict(zip([*OFFERS, "small_delay"], _RNG.uniform(0, 9, (4, 12)), strict=True))
CASES = [
    (CPT(), MIXED),
    (CPT(), {"a_x1": [3, 0], "b_x1": [-2, 0]}),
    (PowerUtility(), MIXED),
    (Discounting(), DELAYS),
    (Discounting(), OFFERS),
    *((GCM(list("pqrs"[:n])), exemplars(n)) for n in (1, 2, 4)),
]


def draws(model, size):
    rng = np.random.default_rng(3)
    return {name: rng.uniform(0.3, 1, (size, 1)) for name in model.free}


@pytest.mark.parametrize(("model", "table"), CASES)
def test_slopes_equal_central_differences(model, table):
    predict, at = bind(model, table), draws(model, 7)
    predicted, slopes = predict(at, True)
    assert_array_equal(predicted, predict(at, False)[0])
    assert tuple(slopes) == model.free
    for name, value in at.items():
        up, down = (predict(at | {name: value + step}, False)[0] for step in (1e-6, -1e-6))
        assert_allclose(slopes[name], (up - down) / 2e-6, atol=1e-7)


@pytest.mark.parametrize(("model", "table"), CASES)
def test_a_row_does_not_depend_on_the_others(model, table):
    predict, at = bind(model, table), draws(model, 6000)
    predicted, slopes = predict(at, True)
    for row in (0, 2345, 5999):
        alone, its_slopes = predict({name: at[name][[row]] for name in at}, True)
        assert_allclose(alone[0], predicted[row], atol=1e-12)
        for name in at:
            assert_allclose(its_slopes[name][0], slopes[name][row], atol=1e-12)


@pytest.mark.parametrize(("model", "table"), CASES)
def test_every_corner_of_the_default_bounds_is_finite(model, table):
    corners = np.meshgrid(*([q.lower, q.upper] for q in model.parameters))
    at = {name: ends.reshape(-1, 1) for name, ends in zip(model.free, corners, strict=True)}
    predicted, slopes = bind(model, table)(at, True)
    assert np.isfinite([predicted, *slopes.values()]).all()
