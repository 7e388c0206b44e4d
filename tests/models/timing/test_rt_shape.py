import numpy as np
import pytest
from scipy import stats

import cogsure as cs
from cogsure.models.diffusion.cdm import _TIME as CIRCLE
from cogsure.models.diffusion.ddm import _TIME
from cogsure.models.timing.moments import Moments
from cogsure.models.timing.tables import row_of, standard
from scripts import rt_shapes

DDM = {"drift": 1.0, "boundary": 1.3, "ndt": 0.3}


def test_the_stored_catalogue_is_the_scripts():
    stored = np.loadtxt(rt_shapes.TABLE, delimiter=",")
    fresh = [rt_shapes.describe(times, 40) for times in rt_shapes.shapes(80_000)]
    assert stored[stored[:, 1] == 40, 2:] == pytest.approx(np.array(fresh), abs=0.06)


@pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("n", [50, 200])
def test_an_interval_holds_beside_people_with_normal_rts(n, robust):
    trials = cs.simulate(cs.DDM(), n, DDM | {"cell": np.arange(12_000)}, rng=0)
    other = trials.cell % 6 > 0
    trials.loc[other, "rt"] = np.random.default_rng(0).normal(1, 0.15, other.sum())
    table = cs.fit(cs.DDM(robust=robust), trials, by="cell", n_resamples=200).table
    own = table[table.cell % 6 == 0]
    true = own.parameter.map(DDM)
    assert ((own.lower < true) & (true < own.upper)).groupby(own.parameter).mean().min() > 0.93


@pytest.mark.parametrize("family", [_TIME, CIRCLE], ids=["ddm", "cdm"])
@pytest.mark.parametrize("strength", [0.0, 2.5, 20.0])
def test_tables_of_cut_distributions_match_simulated_times(family, strength):
    times = family.sample(np.random.default_rng(0), np.ones(1), np.full(1, strength), (400_000,))
    times, row = np.sort(stats.zscore(times)), row_of(np.float64(strength))
    for early, late in ((0, 0.01), (0, 0.3), (0.1, 0.1)):
        part = times[int(early * len(times)) : int((1 - late) * len(times))]
        found = Moments(family).between(row, np.float64(early), np.float64(late))
        assert found == pytest.approx((part.mean(), part.std()), abs=0.006)
        assert standard(family).share_beyond(row, part[-1]) == pytest.approx(late, rel=0.05)
        if not early:
            shape = Moments(family).shape(np.float64(strength), np.float64(late))
            assert shape == pytest.approx((stats.skew(part), stats.kurtosis(part)), abs=0.05)
