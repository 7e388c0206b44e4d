from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cogsure.core.columns import Column, Derived, Layout
from cogsure.core.errors import InputError
from tests.io.reader import read_rows

rng = np.random.default_rng(0)
ERRORS = rng.vonmises(0.2, 2, 400)
ORIENTATION_ERRORS = rng.vonmises(0, 1, 400) / 2
TARGETS = rng.uniform(0, 2 * np.pi, 400)


def read(data, period=None, **options):
    derived = Derived("difference", ("response", "target"))
    column = Column("angle", "angle", ("difference",), derived, period)
    found = read_rows(data, [Layout("trials", (column,))], **options)
    return found.values["angle"], found.reading[1]


@pytest.mark.parametrize(
    ("given", "period", "expected", "words"),
    [
        (ERRORS, None, ERRORS, "radians"),
        (TARGETS, None, TARGETS, "radians"),
        (np.degrees(ERRORS), None, ERRORS, "degrees, converted to radians"),
        (np.degrees(ERRORS) / 8, 360, np.degrees(ERRORS) / 8, "period 360"),
        (np.degrees(ERRORS), 360, np.degrees(ERRORS), "period 360"),
        (ORIENTATION_ERRORS, np.pi, ORIENTATION_ERRORS, "period 3.14159"),
        ([0.5, -999, np.nan], None, [0.5, np.nan, np.nan], "radians"),
    ],
)
def test_units(given, period, expected, words):
    values, reading = read({"angle": given}, period)
    assert_allclose(values, expected)
    assert reading == f"angle: column 'angle', {words}"


@pytest.mark.parametrize("unit", [np.asarray, np.degrees])
def test_response_minus_target(unit):
    values, reading = read(
        {"response": unit((TARGETS + ERRORS) % (2 * np.pi)), "target": unit(TARGETS)}
    )
    assert_allclose(np.exp(1j * values), np.exp(1j * ERRORS))
    assert "'response' minus 'target'" in reading


@pytest.mark.parametrize(
    ("data", "period", "message"),
    [
        ({"angle": np.degrees(ORIENTATION_ERRORS)}, np.pi, "too large for a period of 3.14"),
        ({"angle": ERRORS}, 360, "looks like radians"),
        ({"angle": np.r_[ERRORS, [99] * 80]}, None, "has 99 .* too large for radians"),
        ({"angle": np.r_[ERRORS, [99] * 80]}, 360, "looks like radians"),
        ({"angle": np.r_[np.degrees(ERRORS), 999]}, None, "has 999 .* too large for degrees"),
        ({"angle": [1, -3, 0, 2, 5]}, None, "whole numbers"),
        ({"response": np.degrees(TARGETS), "target": TARGETS}, None, "'target' .* like radians"),
        ({"angle": [np.nan, np.nan]}, None, "no angles"),
    ],
)
def test_what_cannot_fit_the_period_is_refused(data, period, message):
    with pytest.raises(InputError, match=message):
        read(data, period)


def test_a_file_in_radians_among_degrees_is_refused_and_a_cell_is_noted(save):
    lines = partial(map, "{},x".format)
    files = [
        save("\n".join(["angle,task", *lines(values)]), name)
        for name, values in (("a.csv", np.degrees(ERRORS)), ("b.csv", ERRORS))
    ]
    with pytest.raises(InputError, match=r"b\.csv lie within"):
        read(files)
    data = {"angle": np.r_[np.degrees(ERRORS), ERRORS], "id": np.repeat([1, 2], 400)}
    assert "id=2 lie within" in read(data, by=["id"])[1]


def test_half_a_circle_needs_its_period():
    halves = {"response": TARGETS[::-1] / 2, "target": TARGETS / 2}
    in_degrees = {"angle": np.degrees(ORIENTATION_ERRORS)}
    for data in (
        {"angle": ORIENTATION_ERRORS},
        in_degrees,
        {"angle": np.degrees(ERRORS) / 8},
        halves,
    ):
        with pytest.raises(InputError, match=r"half the circle.*--period"):
            read(data)
    with pytest.raises(InputError, match="without their sign"):
        read({"angle": abs(np.degrees(ERRORS))})
    assert "--period 180" in read(in_degrees, 360)[1]
    precise = np.random.default_rng(1).vonmises(0, 6, (50, 200))
    assert not any("period" in read({"angle": errors})[1] for errors in precise)


def test_public_orientation_errors(public_data):
    values, reading = read(public_data / "kvam2019", np.pi)
    assert (len(values), "half" in reading) == (2802, False)
    derived, _ = read(public_data / "kvam2019", np.pi, columns={"target": "position"})
    assert_allclose(np.exp(2j * derived), np.exp(2j * values), atol=1e-9)
