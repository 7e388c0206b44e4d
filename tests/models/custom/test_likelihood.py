"""A user's likelihood models: what they predict, and what a faulty function is told."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from cogsure.core.errors import InputError
from cogsure.models.base.prediction_checks import explain_nan
from cogsure.models.custom.likelihood import BinomialModel, GaussianModel, MultinomialModel
from cogsure.models.custom.linear import Linear, LinearProduct

X = np.array([0.0, 1.0, 3.0, 7.0])
K = {"k": (0, 1)}


def predict(model, table, **parameters):
    columns = np.broadcast_arrays(*(model.fixed | parameters).values())
    names = model.fixed | parameters
    given = {n: np.reshape(v, (-1, 1)).astype(float) for n, v in zip(names, columns, strict=True)}
    return model.bind(model.stimuli(table))(given, True)[0]


def decay(design, k):
    return np.exp(-k * design["x"])


def test_binomial_predictions_and_columns():
    model = BinomialModel(decay, K)
    table = {"x": X, "rt": X + 1, "response": X > 1}
    assert list(model.stimuli(table)) == ["x"]
    assert_allclose(predict(model, table, k=[0, 0.5]), [np.ones(4), np.exp(-X / 2)])
    assert not model.family(table).log_odds
    assert repr(pickle.loads(pickle.dumps(model))) == "<decay: k>"


def test_optional_columns_labels_and_no_columns():
    def function(design, k):
        return k * design.get("x", 1) / 10 * (design["side"] == "left") + 0.1 * ("cue" in design)

    model, side = BinomialModel(function, K), np.array(["left", "right"] * 2)
    assert_allclose(predict(model, {"side": side}, k=1), [[0.1, 0, 0.1, 0]])
    assert_allclose(predict(model, {"side": side, "x": X, "cue": X}, k=1), [[0.1, 0.1, 0.4, 0.1]])
    coin = BinomialModel(lambda design, k: k, K)
    assert coin.stimuli({"x": X}) == {}
    assert_allclose(predict(coin, {"x": X}, k=[0.2, 0.3]), [[0.2], [0.3]])


def test_the_response_is_hidden():
    table = {"x": X / 7, "response": X > 1}
    assert list(BinomialModel(lambda d, k: k * sum(d.values()), K).stimuli(table)) == ["x"]
    with pytest.raises(InputError, match="stimuli alone"):
        BinomialModel(lambda d, k: k * d["response"], K).stimuli(table)


def test_a_fixed_parameter_needs_no_bounds():
    model = BinomialModel(lambda d, k, top: top * decay(d, k), K, fixed={"top": 0.5})
    assert model.free == ("k",)
    assert_allclose(predict(model, {"x": X}, k=1), [np.exp(-X) / 2])
    assert_allclose(predict(model.fix(k=0), {"x": X}), [[0.5] * 4])


def test_the_function_cannot_change_its_caller():
    def bump(design, k):
        k += 1
        return decay(design, k)

    def rescale(design, k):
        x = design["x"]
        x /= 7
        return k * x

    k = np.zeros((2, 1))
    BinomialModel(bump, K).bind({"x": X})({"k": k}, False)
    assert not k.any()
    for step in (BinomialModel(rescale, K).stimuli, BinomialModel(rescale, K).bind):
        with pytest.raises(InputError, match=r"x /= 7.*in place"):
            step({"x": X})
    assert X.flags.writeable


FAULTS = {
    "math": (lambda d, k: math.exp(-k) + 0 * d["x"], "np.exp for math.exp"),
    "if": (lambda d, k: decay(d, k) if k > 0.5 else k, "np.where for if"),
    "sum of all": (lambda d, k: decay(d, k) / decay(d, k).sum(), "does not broadcast"),
    "sum over N": (lambda d, k: decay(d, k) / decay(d, k).sum(0), "does not broadcast"),
    "no keepdims": (lambda d, k: decay(d, k) / decay(d, k).sum(-1), "shape"),
    "first row": (lambda d, k: decay(d, k[0]) + 0 * k, "does not broadcast"),
    "summed out": (lambda d, k: decay(d, k).mean(-1), "returned shape"),
    "transposed": (lambda d, k: decay(d, k).T, "returned shape"),
    "no return": (lambda d, k: None, "returned None"),
    "log odds": (lambda d, k: k * d["x"], "probability of .* at k = .* x = "),
    "only in a corner": (lambda d, k: 1.001 * k + 0 * d["x"], "of 1.001 at k = 1 "),
    "learning": (lambda d, k: expit(k * np.cumsum(d["x"] / 1e3)), "order of the rows"),
    "lag": (lambda d, k: expit(k * np.roll(d["x"], 1)), "order of the rows"),
    "one stimulus": (lambda d, k: expit(k * np.log(d["x"] - 0.5)), "NaN .* with x = 0\\."),
    "part of the box": (lambda d, k: decay(d, np.sqrt(0.8 - k)), r"NaN .* at k = 0\.[89]"),
    "no column": (lambda d, k: k * d["y"], "column 'y'; they have x"),
}


@pytest.mark.parametrize("size", [4, 5, 48])
@pytest.mark.parametrize(("function", "message"), FAULTS.values(), ids=FAULTS)
def test_faults_are_named(function, message, size):
    with pytest.raises(InputError, match=message):
        predict(BinomialModel(function, K), {"x": np.arange(size, dtype=float)}, k=0.5)


@pytest.mark.parametrize(
    ("function", "bounds", "message"),
    [
        (decay, {"rate": (0, 1)}, r"decay\(design, rate=...\)"),
        (decay, K | {"c": (0, 1)}, "unexpected keyword argument 'c'"),
        (lambda k: k, K, "design first"),
        (decay, [(0, 1)], "must be a dict"),
        (decay, {"k": (1, 0)}, "lowest, highest"),
        ("decay", K, "needs a function"),
    ],
)
def test_bad_definitions(function, bounds, message):
    with pytest.raises(InputError, match=message):
        BinomialModel(function, bounds)


def test_nan_on_a_bound_or_from_overflow_is_left_to_the_engine():
    def luce(design, k):
        return np.exp(k * design["x"]) / (np.exp(k * design["x"]) + np.exp(k))

    def saturating(design, k):
        return -np.expm1(-k * design["x"]) / k / 7

    overflowing = predict(BinomialModel(luce, {"k": (0.01, 500)}), {"x": X}, k=[1, 500])
    assert_allclose(overflowing[0], expit(X - 1))
    assert_array_equal(np.isnan(overflowing[1]), X > 1)
    with pytest.raises(InputError, match="expit"):
        predict(BinomialModel(luce, {"k": (0, 5000)}), {"x": X}, k=1)
    model = BinomialModel(saturating, K)
    assert np.isnan(predict(model, {"x": X}, k=0)).all()
    assert "at k = 0 for the stimulus with x = 0." in explain_nan(model, {"x": X}, {"k": 0})


@pytest.mark.parametrize(
    "function",
    [
        lambda d, k: np.where(d["x"] > 7 * k, 1, 0),
        lambda d, k: expit((d["x"] ** (1 - 2 * k) - 1) / (1 - 2 * k)),
        lambda d, k: softmax(k * d["x"], axis=-1),
        lambda d, k: decay(d, k).squeeze(),
        lambda d, k: decay(d, k).astype(np.float32),
    ],
)
def test_sound_functions_pass(function):
    expected = np.reshape(function({"x": X + 1}, np.array([[0.3]])), (1, 4))
    assert_allclose(predict(BinomialModel(function, K), {"x": X + 1}, k=0.3), expected)


def test_gaussian_noise_is_the_last_unit():
    known = GaussianModel(lambda d, k: k * d["x"], K, noise=2)
    assert known.free == ("k",)
    assert_allclose(predict(known, {"x": X}, k=0.5), [[*X / 2, 2]])
    free = GaussianModel(lambda d, k: d["x"] / k, K | {"noise": (0.1, 9)})
    assert [(q.name, q.upper) for q in free.parameters] == [("k", 1), ("noise", 9)]
    assert_allclose(predict(free, {"x": X}, k=[1, 0], noise=3), [[*X, 3], [np.nan] * 4 + [3]])
    for noise in (0, -1, "wide"):
        with pytest.raises(InputError, match="noise"):
            GaussianModel(decay, K, noise=noise)


def test_linear_models():
    table = {"x1": X, "x2": X[::-1]}
    assert_allclose(predict(Linear(noise=1), table, b1=2, b2=-3), [[-21, -7, 3, 14, 1]])
    assert_allclose(predict(LinearProduct(noise=4), table, b1=2, b2=-3), [[-42, -16, 0, 14, 4]])
    assert Linear(noise=None, fixed={"b2": 0}).free == ("b1", "noise")
    assert LinearProduct(bounds={"b1": (0, 5)}).parameters[0].upper == 5
    with pytest.raises(InputError, match="'b3'; choose one of 'b1'"):
        Linear(fixed={"b3": 0})


def parts(design, k):
    return [0.8 * decay(design, k), 0.8 * (1 - decay(design, k)), 0.2]


@pytest.mark.parametrize(
    "function",
    [
        parts,
        lambda d, k: dict(zip([3, 2, 1], parts(d, k)[::-1], strict=True)),
        lambda d, k: np.stack(np.broadcast_arrays(*parts(d, k)), -1),
    ],
)
def test_multinomial_forms(function):
    model = MultinomialModel(function, K, categories=[1, 2, 3])
    by_stimulus = predict(model, {"x": X}, k=0.5)[0, model.family({"x": X}).unit]
    hit = 0.8 * np.exp(-X / 2)
    assert_allclose(by_stimulus, np.c_[hit, 0.8 - hit, [0.2] * 4])
    assert model.response.levels == ("1", "2", "3")


@pytest.mark.parametrize(
    ("function", "categories", "message"),
    [
        (lambda d, k: [decay(d, k), 1 - decay(d, k), 0.1], list("abc"), "total of 1.1 "),
        (lambda d, k: [k - 1, 2 - k], list("ab"), "probability of -"),
        (parts, list("ab"), "returned 3 probabilities"),
        (lambda d, k: {"a": k, "c": 1 - k}, list("ab"), "categories are a, b"),
        (lambda d, k: np.array([decay(d, k), 1 - decay(d, k)]), list("ab"), "returned shape"),
        (lambda d, k: [decay(d, k).T, k], list("ab"), "returned shape"),
        (parts, 3, "list two or more"),
        (parts, list("aab"), "each once"),
    ],
)
def test_multinomial_faults(function, categories, message):
    with pytest.raises(InputError, match=message):
        predict(MultinomialModel(function, K, categories=categories), {"x": X}, k=0.5)
