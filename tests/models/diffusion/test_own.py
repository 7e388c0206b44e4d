import math

import numpy as np
import pytest
from scipy.special import expit

import cogsure as cs
from cogsure.models.base.timed import Responses

RATE = {"rate": (0.5, 3)}


def log_density(model, at):
    rt = np.tile(np.linspace(0.3, 1.5, 30), (2, 1))
    at = {k: np.full((2, 1), float(v)) for k, v in {**model.neutral, "ndt": 0.2, **at}.items()}
    return model.log_density(Responses(rt, 0 * rt + [[0], [1]], np.zeros(rt.shape, int)), at, ())[0]


def test_written_out_the_conflict_model_is_the_same():
    def pulse(t, drift, amplitude, tau, congruent, side=2):
        t /= tau
        return drift + (side * congruent - 1) * amplitude / tau * np.exp(1 - t) * (1 - t)

    own = cs.DiffusionModel(drift=pulse, bounds={"amplitude": (0, 1), "tau": (0.02, 1)})
    at = {"drift": 3, "boundary": 1.1, "amplitude": 0.2, "tau": 0.08, "congruent": 0}
    assert [column.name for column in own.inputs] == ["congruent"]
    assert log_density(own, at) == pytest.approx(log_density(cs.Conflict(), at), abs=1e-5)


def test_the_stimulus_turns_the_drift():
    own = cs.DiffusionModel(drift=lambda t, rate: rate * t, bounds=RATE)
    toward, away = (log_density(own, {"rate": 2, "boundary": 1, "sign": s}) for s in (1, -1))
    assert (toward[1] > toward[0]).all()
    assert away == pytest.approx(toward[::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drift": 2}, "give a function"),
        ({"drift": lambda *args: 1}, "name each of its arguments"),
        ({"drift": lambda t, x, rate: -rate * x}, "evidence so far"),
        ({"drift": lambda t, start, rate: start}, "already a parameter"),
        ({"drift": lambda rt, rate: rt}, "what the model predicts"),
        ({"drift": lambda t, rat: t}, "'rate' is given as a parameter"),
        ({"drift": lambda t, rate, gain: t}, "neither in bounds nor a column"),
        ({"drift": lambda t, rate: math.exp(rate * t)}, "use np.exp"),
        ({"drift": lambda t, rate: rate if t > 1 else 0}, "np.where for if"),
        ({"drift": lambda t, rate: None}, "returned None"),
        ({"drift": lambda t, rate: t.ravel()}, "one real number for each t"),
        ({"drift": lambda t, rate: rate * t / t.max()}, "mixes the entries"),
        ({"drift": lambda t, rate: np.sqrt(t - rate)}, "gives nan at t = 0.002, rate = 1"),
        ({"drift": lambda t, rate: rate * (t > 0.3)}, "jumps at t = 0.3"),
        ({"drift": lambda t, rate: rate * 3 * np.sin(40 * t)}, "changes too quickly"),
        ({"boundary": lambda t, rate: rate * t}, "must start apart"),
        ({"boundary": lambda t, rate: np.where(t < 1, rate, 0)}, "jumps at t = 1"),
        ({"boundary": lambda rate: rate, "resolution": 3}, "1, 2, 4 or 8"),
        ({"boundary": lambda rate: rate, "bounds": ["rate"]}, "dicts by name"),
    ],
)
def test_bad_functions_are_refused(options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.DiffusionModel(**{"bounds": RATE} | options).stimuli({})


@pytest.mark.parametrize(
    "functions",
    [
        {"drift": lambda t, rate: rate * expit((t - 0.3) / 0.02)},
        {"drift": lambda t, rate: rate * t**0.3},
        {"boundary": lambda t, rate, boundary: boundary * np.exp(-(t**rate))},
        {"boundary": lambda t, rate, boundary: boundary / (1 + rate * t)},
        {"boundary": lambda t, rate, boundary: np.maximum(boundary - rate * t, 0)},
        {"boundary": lambda t, rate, boundary: np.maximum(boundary - rate * t, 0.3)},
        {"boundary": lambda t, rate: 1 + rate * (1 - np.exp(-t))},
    ],
)
def test_the_fields_usual_functions_are_accepted(functions):
    assert cs.DiffusionModel(**functions, bounds=RATE).stimuli({}) == {}
