from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cogsure as cs
from cogsure.analysis.planning.exchange import Criterion, exchange, information_table
from cogsure.api.inputs import read_experiment
from cogsure.cli.arguments import Job
from cogsure.cli.planning import design

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"n_resamples": 500, "workers": 1}
LOGISTIC = cs.BinomialModel(
    lambda design, middle, slope: expit(slope * (design["x"] - middle)),
    bounds={"middle": (-5, 5), "slope": (0.1, 5)},
)
AT = {"middle": 0.0, "slope": 1.0}
LINE = pd.DataFrame({"x": np.linspace(-12, 12, 241), "name": [f"{i:03}" for i in range(241)]})
TREES = cs.MPT("old hit d+(1-d)*g\nold miss (1-d)*(1-g)\nnew alarm g\nnew rejection 1-g")
GCM = cs.GCM(features=["size", "tilt"])


def values(result):
    return result.table.set_index(["measure", "design"]).value


@pytest.mark.parametrize(
    ("model", "pool"),
    [(LOGISTIC, LINE), (TREES, 1), (cs.Linear(), {"x1": [1, 2, 5], "x2": [0, 3, 1]})],
)
def test_the_table_sums_to_the_information_of_any_design(model, pool):
    experiment = read_experiment(model, pool)
    surface, trials = experiment.likelihood, np.arange(1.0, len(experiment.design.counts) + 1)
    points = surface.space.fill(np.full((1, len(model.free)), 0.6))
    summed = np.tensordot(trials, information_table(surface, len(trials), points), 1)
    expected = surface.information(points, surface.family.exposure(trials)[None])
    np.testing.assert_allclose(summed, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"independence": 2.0}, {"effect": np.array([[1, 0.5]])}])
def test_exchange_matches_trying_every_subset(options):
    surface = read_experiment(LOGISTIC, {"x": np.random.default_rng(1).normal(0, 3, 12)}).likelihood
    table = information_table(surface, 12, surface.space.points(AT)[None, None])
    criterion = Criterion(surface.space, np.arange(2), np.ones((1, 2)), False, 0.1, **options)
    best = criterion.loss(table[list(combinations(range(12), 5))].sum(1)).min()
    counts = exchange(table, criterion, 5, np.ones(12))
    assert criterion.loss(np.tensordot(counts, table, 1)) == pytest.approx(best, abs=0.01)


def test_precision_beats_chance_whatever_the_row_order():
    result = cs.choose_stimuli(LOGISTIC, LINE, 60, AT, **SMALL)
    assert values(result)["middle rmse", "chosen"] < 0.7 * values(result)["middle rmse", "random"]
    assert result.design.trials.tolist() == [1] * 60
    assert len(result.design.merge(LINE)) == 60
    again = cs.choose_stimuli(LOGISTIC, LINE.sample(frac=1, random_state=0), 60, AT, **SMALL)
    pd.testing.assert_frame_equal(again.design, result.design)
    pd.testing.assert_frame_equal(again.table, result.table)


def test_reported_power_is_that_of_the_design():
    test = {"null": {"middle": 0.6, "slope": 1}, "parameters": "middle"}
    result = cs.choose_stimuli(LOGISTIC, LINE, 60, AT, **SMALL, **test)
    own = cs.power(LOGISTIC, result.design, at=AT, method="refit", rng=5, n_resamples=2000, **test)
    found = values(result)
    assert found["power", "chosen"] == pytest.approx(own.power, abs=0.12)
    assert found["power, others free", "chosen"] > found["power, others free", "random"] + 0.1
    assert len(result.plot().axes) == 3


def test_trees_get_the_neyman_allocation():
    # d = 1 − miss / rejection, whose variance is least with trials in the ratio of these SDs.
    d, g = 0.6, 0.3
    miss = (1 - d) * (1 - g)
    old, new = (miss * (1 - miss)) ** 0.5, (1 - d) * (g * (1 - g)) ** 0.5
    result = cs.choose_stimuli(TREES, 100, 1000, {"d": d, "g": g}, parameters="d", **SMALL)
    trials = result.design.set_index("tree").trials
    assert trials.sum() == 1000
    assert trials["old"] / 1000 == pytest.approx(old / (old + new), abs=0.15)
    assert trials["old"] > trials["new"]


def test_independence_lowers_dependence_and_keeps_precision():
    pool, at = {"x1": [1, 1, 0.9, 0], "x2": [1, 0.9, 0, 0.9]}, {"b1": 0.5, "b2": 0.5}
    names = list(at)[-2:]
    found = values(
        cs.choose_stimuli(
            cs.Linear(), pool, 80, at, goal="independence", parameters=names, repeats=True, **SMALL
        )
    )
    assert found["dependence", "chosen"] < found["dependence", "random"] - 0.15
    assert found[f"{names[0]} rmse", "chosen"] < 1.1 * found[f"{names[0]} rmse", "random"]


def test_a_range_spreads_the_stimuli_over_it():
    at = {"middle": (-3, 3), "slope": 2}
    result = cs.choose_stimuli(LOGISTIC, LINE[::4], 24, at, worst_case=True, **SMALL)
    assert result.people.middle.agg(["min", "max"]).tolist() == [-3, 3]
    assert result.design.x.min() < -3 < 3 < result.design.x.max()
    worst = result.table.set_index(["measure", "design"]).worst["middle rmse"]
    assert worst["chosen"] < worst["random"]


def test_the_gcm_keeps_its_exemplars():
    result = cs.choose_stimuli(GCM, EXAMPLES / "shapes.csv", 5, {"w": 0.5, "c": 1}, **SMALL)
    assert sorted(result.design.trials) == [0, 0, 0, 1, 1, 1, 1, 1]


def test_the_command_writes_the_users_rows(tmp_path, capsys):
    pool = pd.read_csv(EXAMPLES / "gambles.csv").rename(index="{:03}".format).rename_axis("id")
    pool.to_csv(source := tmp_path / "pool.csv")
    at = ["alpha=0.8,gamma=0.7,loss_aversion=1.5,sensitivity=0.2"]
    job = Job(out=tmp_path / "chosen.csv")
    design("cpt", str(source), trials=40, at=at, n_resamples=500, job=job)
    written = pd.read_csv(job.out, dtype={"id": str}).set_index("id")
    assert written.pop("trials").sum() == 40
    pd.testing.assert_frame_equal(written, pool.loc[written.index], check_dtype=False)
    assert "chosen for precision" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": cs.DDM()}, "trials_needed"),
        ({"trials": 242}, "241 distinct stimuli"),
        ({"trials": 0}, "positive whole"),
        ({"goal": "power"}, "needs a null"),
        ({"null": {"middle": 0}}, "equals the null"),
        ({"goal": "independence", "parameters": "slope"}, "at least two"),
        ({"at": {"middle": (0, 1, 2), "slope": 1}}, "low, high"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(cs.InputError, match=message):
        cs.choose_stimuli(**{"model": LOGISTIC, "pool": LINE, "trials": 20, "at": AT} | changes)
