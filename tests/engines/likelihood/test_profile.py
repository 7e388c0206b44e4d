"""Profiles: their ends, their draws, and those that are made again for some cells."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import cogsure as cs
from cogsure.engines.likelihood.mle import maximize, search_nodes
from cogsure.engines.likelihood.root_law import root_at
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood


def test_only_a_cell_whose_optimum_was_missed_gets_a_new_profile():
    table = TableLikelihood(cs.RatingSDT("dual-process"), {"signal": np.array([0.0, 1.0])})
    y = 1.0 * np.array(
        [[30, 15, 8, 4, 2, 1, 4, 5, 6, 8, 12, 25], [20, 20, 14, 4, 2, 0, 2, 6, 17, 20, 5, 10]]
    )
    n, nodes, roots = np.full(y.shape, 60.0), search_nodes(table, 12), np.tile([-1.9, 1.9], (7, 1))
    right, starts = maximize(table, nodes, y, n, 0.95), table.starts(y, n)
    # From far out in its tail, no slope leads the last criterion back.
    starts[1, 0, -1], starts[1, 0, 1] = 20, 1 / 6
    table.starts = lambda y, n: starts
    mended = maximize(table, nodes, y, n, 0.95)
    stuck = table.climb(y, n, starts[:, 0], 1e-9)
    assert stuck.loglik[1] < right.statistics["loglik"][1] - 0.01
    np.testing.assert_allclose(mended.points, right.points, atol=1e-3)
    for cell in range(2):
        ends = (fit.profiles.points(cell, roots) for fit in (mended, right))
        np.testing.assert_allclose(*ends, atol=0.02)


def _choices(people):
    rng = np.random.default_rng(0)
    large, share, delay = rng.uniform((30, 0.2, 7), (85, 0.95, 186), (80, 3)).T
    offers = {"small": (share * large).round(), "large": large.round(), "delay": delay.round()}
    at = {"k": 0.015, "sensitivity": 0.2, "person": range(people)}
    return cs.simulate(cs.Discounting(), offers, at, rng=0)


def test_ends_that_are_interpolated_are_where_the_profile_meets_its_root():
    """The profile here is SciPy's, of a likelihood written apart from the model."""
    trials = _choices(12)
    (group,) = cs.fit(cs.Discounting(), trials, by="person")._cells.grouped.groups
    fit = maximize(group.likelihood, group.nodes, group.y, group.n, 0.95)
    for cell, (_, own) in enumerate(trials.groupby("person")):
        roots = np.column_stack([root_at(fit.root_law[cell], z) for z in (-1.96, 1.96)])
        ends = group.likelihood.space.natural(fit.profiles.points(cell, roots))

        def cost(log_sensitivity, k, own=own):
            odds = np.exp(log_sensitivity) * (own.large / (1 + k * own.delay) - own.small)
            return np.logaddexp(0, odds * (1 - 2 * own.response)).sum()

        for k, root in zip(ends[:, 0], roots[0], strict=True):
            least = minimize_scalar(cost, bounds=(-6, 2), args=(k,)).fun
            found = np.sqrt(2 * (least + fit.statistics["loglik"][cell]))
            assert found == pytest.approx(abs(root), abs=0.01)


def test_a_summary_is_that_of_the_joint_draws():
    found = cs.fit(cs.Discounting(), _choices(3), by="person").distribution
    summary = found.summary()
    for name, draws in found.draws.items():
        assert (np.diff(draws) < 0).any()
        assert summary["se"][name] == pytest.approx(draws.std(1))
        assert summary["lower"][name] == pytest.approx(np.quantile(draws, 0.025, 1, method="hazen"))
