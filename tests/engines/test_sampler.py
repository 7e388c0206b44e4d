"""The importance sampler, on targets whose integrals are known."""

import numpy as np
import pytest

from cogsure.distribution import Quantity
from cogsure.engines import lattice, sampler
from cogsure.engines.space import Space

SQUARE = Space([Quantity(name, lower=-20, upper=20) for name in "xy"])


def test_weights_undo_a_proposal_in_any_units():
    units = np.array([1e-9, 1, 1e9])
    covariance = (0.9 + 0.1 * np.eye(3)) * np.outer(units, units)
    proposal = sampler.Proposal.of(units, covariance)
    points = proposal.draw(lattice.uniform(3, 4096).T)
    scores = np.linalg.solve(np.linalg.cholesky(covariance), (points - units).T)
    volume = np.sqrt((2 * np.pi) ** 3 * np.linalg.det(covariance))
    weights = np.exp(-(scores**2).sum(0) / 2) / volume / proposal.density(points)
    assert weights.mean() == pytest.approx(1, abs=0.002)
    assert sampler.effective(weights / weights.sum()) > 0.94 * len(points)
    assert sampler.moments(points, weights / weights.sum())[1] == pytest.approx(covariance, 0.01, 0)


@pytest.mark.parametrize("covariance", [np.zeros((2, 2)), np.ones((2, 2)), 1 - 1e-6 * np.eye(2)])
def test_a_singular_covariance_still_gives_a_proposal(covariance):
    proposal = sampler.Proposal.of(np.zeros(2), covariance)
    density = proposal.density(proposal.draw(lattice.uniform(2, 64).T))
    assert (np.isfinite(density) & (density > 0)).all()


def test_capping_keeps_points_in_play_and_impossible_ones_out():
    steep = -1000.0 * np.arange(100)
    few = np.where(np.arange(100) < 3, steep, -np.inf)
    assert sampler.effective(sampler.capped(np.array([steep, few]), 2)) == pytest.approx([16, 3])


def banana(points):
    x, y = points.T
    across = np.column_stack([-x, np.ones(len(x))]) / 0.2
    information = across[..., None] * across[:, None] + np.diag([1, 0])
    return -(x**2 + ((y - x**2 / 2) / 0.2) ** 2) / 2 - np.log(0.4 * np.pi), information


@pytest.mark.parametrize(("run", "size"), [(sampler.integrate, 4096), (sampler.gather, 8000)])
def test_a_curved_ridge_is_followed(run, size):
    """Gathered points are less even than one lattice's, so it takes more to be as exact."""
    found = run(banana, SQUARE, np.zeros(2), np.diag([1.0, 25]), size, 0)
    mean, covariance = sampler.moments(found.points, found.weights)
    assert found.effective > size / 3
    assert found.mass == pytest.approx(1, abs=0.02)
    assert mean == pytest.approx([0, 0.5], abs=0.03)
    assert covariance.diagonal() == pytest.approx([1, 0.54], rel=0.15)


@pytest.mark.parametrize("run", [sampler.integrate, sampler.gather])
def test_a_target_with_no_mass_gives_no_points(run):
    def nothing(points):
        return np.full(len(points), -np.inf), np.zeros((len(points), 2, 2))

    found = run(nothing, SQUARE, np.zeros(2), np.eye(2), 256, 0)
    assert (len(found.points), found.mass, found.effective) == (0, 0, 0)
