"""The bounded Newton solver, against SciPy's."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from cogsure.distribution import Quantity
from cogsure.engines.solver import climb, newton_step
from cogsure.engines.space import Space

CUBE = Space([Quantity(name, lower=-1, upper=1) for name in "abc"])


def squares(points, matrix, target):
    errors = target - np.matvec(matrix, points)
    return -np.vecdot(errors, errors) / 2, np.vecmat(errors, matrix), matrix.mT @ matrix


@pytest.fixture
def data():
    """Least-squares problems, most of whose optima are on a bound."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(200, 4, 3)), 3 * rng.normal(size=(200, 4))


def test_optima_are_scipys_and_land_exactly_on_bounds(data):
    found = climb(squares, CUBE, data, np.zeros((200, 3)), 1e-10)
    fits = [lsq_linear(*own, (-1, 1), "bvls") for own in zip(*data, strict=True)]
    assert found.converged.all()
    assert found.points == pytest.approx(np.array([fit.x for fit in fits]), abs=1e-5)
    assert found.loglik == pytest.approx([-fit.cost for fit in fits])
    assert (abs(found.points) == 1).tolist() == [(fit.active_mask != 0).tolist() for fit in fits]


def test_held_values_stay_and_the_others_adjust(data):
    held = np.tile([True, False, False], (200, 1))
    found = climb(squares, CUBE, data, np.full((200, 3), 0.3), 1e-10, held).points
    rest = [
        lsq_linear(m[:, 1:], t - 0.3 * m[:, 0], (-1, 1), "bvls").x
        for m, t in zip(*data, strict=True)
    ]
    assert (found[:, 0] == 0.3).all()
    assert found[:, 1:] == pytest.approx(np.array(rest), abs=1e-5)


def test_an_undefined_row_is_unconverged_and_spares_the_rest(data):
    def evaluate(points, matrix, target, defined):
        loglik, gradient, curvature = squares(points, matrix * defined[:, None, None], target)
        return np.where(defined, loglik, -np.inf), gradient, curvature

    defined = np.arange(200) > 0
    found = climb(evaluate, CUBE, (*data, defined), np.zeros((200, 3)), 1e-8)
    assert (found.converged == defined).all()


def test_a_step_stops_at_a_limit_and_the_others_adjust():
    curvature, gradient = np.array([[[2.0, 1], [1, 2]]]), np.array([[6.0, 3]])
    limit, held = np.full((1, 2), 2.0), np.zeros((1, 2), bool)
    assert newton_step(curvature, gradient, held, -limit, limit)[0] == pytest.approx([2, 0.5])


def test_a_team_climbs_each_hill_once():
    line, rows = Space([Quantity("x", lower=-2, upper=2)]), []

    def two_hills(points):
        rows.append(len(points))
        x = points[:, 0]
        slope = 1 - 40 * x * (x * x - 1)
        return x - 10 * (x * x - 1) ** 2, slope[:, None], np.full((len(x), 1, 1), 80.0)

    starts = np.array([[0.5], [0.8], [1.3], [1.6], [-0.7]])
    alone = climb(two_hills, line, (), starts, 1e-10)
    cost, rows[:] = sum(rows), []
    found = climb(two_hills, line, (), starts, 1e-10, team=np.zeros(5, int))
    kept = np.isfinite(found.loglik)
    assert found.points[kept, 0] == pytest.approx(alone.points[[0, 4], 0], abs=1e-5)
    assert sum(rows) < 0.8 * cost
    apart = climb(two_hills, line, (), starts, 1e-10, team=np.arange(5))
    assert apart.loglik == pytest.approx(alone.loglik)
    # The lower hill too is climbed only once.
    found = climb(two_hills, line, (), np.vstack([starts, -1.4]), 1e-10, team=np.zeros(6, int))
    assert np.isfinite(found.loglik).sum() == 2
