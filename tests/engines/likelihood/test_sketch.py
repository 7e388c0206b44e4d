"""A sketch saves calls of a user's function, and leaves its sampling distribution as it was."""

import numpy as np
import pytest
from scipy.special import expit

import cogsure as cs
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood

DESIGN, AT = {"x": np.linspace(0.5, 9, 100), "trials": np.full(100, 8)}, {"power": 0.7, "level": 2}


def _with_and_without(curve, method, monkeypatch):
    """For each, the draws and the parameter sets that the function was given."""
    for costly in (True, False):
        monkeypatch.setattr(TableLikelihood, "costly", costly)
        rows = []

        def chance(design, power, level, rows=rows):
            rows.append(len(power))
            return expit(curve(design["x"] ** power - level))

        model = cs.BinomialModel(chance, bounds={"power": (0.1, 2), "level": (0, 6)})
        found = cs.sampling_distribution(
            model, DESIGN, AT, method=method, n_resamples=3000, rng=0, workers=1
        )
        yield found, sum(rows)


@pytest.mark.parametrize("method", ["kl", "refit"])
@pytest.mark.parametrize("smooth", [True, False])
def test_the_distribution_is_the_model_s_own(method, smooth, monkeypatch):
    curve = np.sinh if smooth else lambda gap: np.maximum(gap, gap / 4)
    (sketched, calls), (plain, more) = _with_and_without(curve, method, monkeypatch)
    for name, sd in plain.sd().items():
        assert sketched.mean()[name] == pytest.approx(plain.mean()[name], abs=0.003 * sd)
        assert sketched.sd()[name] == pytest.approx(sd, rel=0.003)
    assert calls < (0.8 if smooth else 1.2) * more
