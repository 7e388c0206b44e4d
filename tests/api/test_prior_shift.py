"""Regions of practical equivalence, posterior draws and the pull of a prior."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import cogsure as cs
from cogsure.api.posterior import posterior
from cogsure.api.prior_shift import prior_shift
from cogsure.api.rope import rope

SQUARE = {"x1": [1, 1, -1, -1], "x2": [1, -1, 1, -1], "trials": [25] * 4}


def test_rope_of_a_linear_model():
    found = rope(cs.Linear(), SQUARE, {"b1": 0, "b2": 3}, parameters="b1", workers=1)
    assert found.table.loc[0, ["lower", "upper"]].tolist() == pytest.approx([-0.196, 0.196], 0.06)
    draws = {"b1": np.random.default_rng(0).normal(0.196, 0.1, 10_000)}
    assert found.share(draws) == pytest.approx(0.5, abs=0.04)
    assert "95%" in repr(found)


def test_a_file_of_draws(tmp_path):
    (tmp_path / "d.csv").write_text(".chain,lp__,a,b[1]\n1,-3,0.5,2\n2,-4,1.5,4\n")
    found = posterior(tmp_path / "d.csv")
    assert found.mean() == {"a": 1, "b[1]": 3}
    assert ".chain, lp__" in repr(found)
    with pytest.raises(cs.InputError, match="no column 'c'"):
        posterior(tmp_path / "d.csv", "c")


class Variable(SimpleNamespace):
    def transpose(self, *dims):
        return Variable(values=self.values.transpose([self.dims.index(dim) for dim in dims]))

    def __getitem__(self, dim):
        return Variable(values=["easy", "hard"])


def test_labelled_arrays():
    drift = Variable(dims=("chain", "draw", "level"), values=np.arange(12.0).reshape(2, 3, 2))
    results = SimpleNamespace(posterior=SimpleNamespace(data_vars={"drift": drift}))
    assert posterior(results).mean() == {"drift[easy]": 5, "drift[hard]": 6}


@pytest.mark.parametrize(("mean", "sd"), [(0, 0.2), (-3, 0.01)])
def test_conjugate_normal(mean, sd):
    found = prior_shift(cs.Linear(), SQUARE, {"b1": 1, "b2": 3}, {"b1": stats.norm(mean, sd)})
    kept = 100 / (100 + sd**-2)
    flat, shrunk = (found.distributions[label].draws["b1"] for label in ("flat", "prior"))
    assert np.abs(shrunk - (kept * flat + (1 - kept) * mean)).mean() < 0.001
    assert found.table["shift"].tolist() == pytest.approx([(1 - kept) * (mean - 1), 0], abs=0.008)


def test_bounded_nonlinear_model_against_brute_force():
    model = cs.BinomialModel(lambda design, k: 1 / (1 + k * design["x"]), {"k": (0, 3)})
    design, prior = {"x": [1, 4], "trials": [6, 6]}, stats.gamma(2, scale=0.1)
    grid, x = np.linspace(0.001, 3, 600), np.array([1, 4])
    data = np.random.default_rng(1).binomial(6, 1 / (1 + 0.8 * x), (2000, 1, 2))
    likelihood = stats.binom.pmf(data, 6, 1 / (1 + grid[:, None] * x)).prod(-1)
    brute = [(w @ grid / w.sum(1)).mean() for w in (likelihood, likelihood * prior.pdf(grid))]
    found = prior_shift(model, design, {"k": 0.8}, {"k": prior}).table
    assert found.loc[0, ["flat", "prior"]].tolist() == pytest.approx(brute, rel=0.04)


def test_an_ez_model_shrinks_by_its_precision():
    at = {"drift": 1, "boundary": 1.5, "ndt": 0.3}
    sd = cs.sampling_distribution(cs.DDM(), 400, at).sd()["drift"]
    prior = {"drift": lambda drift: -(((drift - 0.8) / sd) ** 2) / 2}
    found = prior_shift(cs.DDM(), 400, at, prior, n_resamples=300)
    assert found.table["shift"][0] == pytest.approx(-0.1, abs=0.015)


@pytest.mark.parametrize("prior", [{}, {"b3": abs}, {"b1": 2}])
def test_bad_priors(prior):
    with pytest.raises(cs.InputError, match="prior"):
        prior_shift(cs.Linear(), SQUARE, {"b1": 1, "b2": 3}, prior)
