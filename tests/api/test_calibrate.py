import numpy as np
import pandas as pd
import pytest

import cogsure as cs

AT = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}


def test_measures_agree_with_simulating_and_fitting_by_hand():
    table = cs.calibrate(cs.DDM(), 100, AT, n_replicates=4000).table.set_index("parameter")
    fits = cs.fit(
        cs.DDM(), cs.simulate(cs.DDM(), 100, AT | {"i": range(4000)}, rng=5), by="i"
    ).table
    error = (fits.estimate - fits.parameter.map(AT)).groupby(fits.parameter)
    assert ((table.bias - error.mean()) / table.bias_se).abs().max() < 5
    assert (table.bias_se / error.sem()).between(0.9, 1.1).all()
    assert (table.rmse / error.apply(lambda e: np.mean(e**2) ** 0.5)).between(0.93, 1.07).all()
    assert (
        (table.width / (fits.upper - fits.lower).groupby(fits.parameter).mean())
        .between(0.9, 1.1)
        .all()
    )


def test_workers_do_not_change_the_numbers():
    one, two = (cs.calibrate(cs.DDM(), [20, 300], AT, workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(one.table, two.table, check_exact=True)
    assert (one.joint.coverage.to_numpy() < one.table.groupby("n").coverage.min()).all()


@pytest.mark.parametrize("departure", [{"contaminants": 0.1}, {"variability": {"drift": 1.5}}])
def test_departures_from_the_model_show(departure):
    result = cs.calibrate(cs.DDM(), 200, AT, n_replicates=300, **departure)
    assert result.table.bias[0] < -0.2
    assert "cover too seldom" in str(result)


def test_cells_with_no_interval_count_as_misses():
    table = cs.calibrate(cs.DDM(), 3, AT, n_replicates=10).table
    assert (list(table.failed), list(table.coverage)) == ([1, 1, 1], [0, 0, 0])
