"""Intervals against the truth, on simulated trials and on real cells taken as populations."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
CELLS = 4000


def simulated(n, drift, boundary):
    truth = {"drift": drift, "boundary": boundary, "ndt": 0.3}
    return cs.simulate(cs.DDM(), n, truth | {"cell": np.arange(CELLS)}, rng=n), truth


def coverage(trials, truth, **options):
    table = cs.fit(cs.DDM(), trials, by="cell", **options).table
    true = table.parameter.map(truth)
    return 100 * ((table.lower <= true) & (true <= table.upper)).groupby(table.parameter).mean()


@pytest.mark.parametrize("n", [20, 60, 400])
@pytest.mark.parametrize(("drift", "boundary"), [(-1, 0.8), (0, 2.5), (0.5, 1), (2, 1.5), (3, 2.5)])
def test_default_intervals_hold(n, drift, boundary):
    covered = coverage(*simulated(n, drift, boundary))
    errors = n / (1 + np.exp(abs(drift) * boundary))
    assert covered.between(93, 97 if errors >= 5 else 100).all(), covered


def test_published_intervals_do_not():
    assert 68 < coverage(*simulated(100, 0.5, 1), method="published")["boundary"] < 75


def test_screening_saves_the_intervals_from_lapses():
    trials, truth = simulated(100, 1.5, 1.2)
    rng = np.random.default_rng(0)
    lapse = rng.random(len(trials)) < 0.02
    trials.loc[lapse, "rt"] = rng.uniform(5, 30, lapse.sum())
    assert coverage(trials, truth).min() > 93
    assert coverage(trials, truth, screen=False).min() < 50


@pytest.mark.parametrize("n", [20, 200])
def test_screening_spares_clean_trials(n):
    trials, _ = simulated(n, 0, 2.5)
    assert cs.fit(cs.DDM(), trials, by="cell").exclusions.n.sum() < len(trials) / 10_000


@pytest.mark.parametrize("n", [50, 200])
@pytest.mark.parametrize("study", ["speed_acc", "cavanagh2011"])
def test_real_cells_as_populations(public_data, study, n):
    data = pd.read_csv(public_data / study / "trials.csv")
    if study == "speed_acc":
        data = data[~data.censor].assign(correct=lambda d: d.response == d.stim_cat)
        groups = data.groupby(["id", "condition"])
    else:
        groups = data.assign(correct=data.response).groupby("subj_idx")
    covered = []
    for _, group in groups:
        population = group[["rt", "correct"]]
        truth = cs.fit(cs.DDM(), population).table.set_index("parameter").estimate
        samples = population.sample(150 * n, replace=True, random_state=0)
        covered.append(coverage(samples.assign(cell=np.arange(150).repeat(n)), truth))
    assert np.mean(covered, axis=0) == pytest.approx(95, abs=2.5)
