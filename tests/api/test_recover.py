from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import spearmanr

import cogsure as cs
from cogsure.api.inputs import read_experiment
from cogsure.api.rivals import read_rivals
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood import summits
from cogsure.engines.likelihood.contest import contest
from cogsure.engines.likelihood.refit import fit_crowd

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

RNG = np.random.default_rng(0)
OFFERS = pd.DataFrame(
    {"small": RNG.integers(10, 90, 80), "large": 100, "delay": RNG.integers(1, 200, 80)}
)
GAMBLES = pd.read_csv(Path(__file__).parents[2] / "examples" / "gambles.csv")
CURVES = {curve: cs.Discounting(curve=curve) for curve in ("hyperbolic", "exponential")}
RANGES = {"k": (0.004, 0.04), "sensitivity": (0.05, 0.15)}
DIFFUSION = {"drift": 1.2, "boundary": 1.5, "ndt": 0.3}
TASK = cs.bandit(60, [0.8, 0.2], reverse_every=20)


def crowd(at, size):
    return {name: np.full(size, float(value)) for name, value in at.items()}


def same_trials(model, design, at, size, **options):
    """Those that `recover` gives the first model's people, with its default seed."""
    people = crowd(at, size) | {"subject": range(size)}
    return cs.simulate(model, design, people, rng=np.random.default_rng(0).spawn(1)[0], **options)


def test_a_model_may_be_named_for_its_parameter():
    models = {"plain": CURVES["exponential"], "beta": cs.Discounting(curve="quasi-hyperbolic")}
    found = cs.recover(models, OFFERS, at=RANGES | {"beta": (0.3, 0.4)}, n_people=50)
    true = found.recoveries["beta"].people.query("parameter == 'beta'").true
    assert (len(true), true.between(0.3, 0.4).all()) == (50, True)


def test_likelihoods_are_scipys_and_the_confusion_counts_them():
    at = {"k": 0.01, "sensitivity": 0.1}
    result = cs.recover(CURVES, OFFERS, at=dict.fromkeys(CURVES, at), n_people=300)
    chose = same_trials(cs.Discounting(), OFFERS, at, 300).response.to_numpy().reshape(300, -1)
    small, large, delay = OFFERS.to_numpy().T

    def best(y, worth):
        def cost(point):
            odds = np.exp(point[1]) * (large * worth(np.exp(point[0]) * delay) - small)
            return np.logaddexp(0, (1 - 2 * y) * odds).sum()

        return -minimize(cost, [-4.6, -2.3], method="Nelder-Mead").fun

    ours = result.people.loglik.to_numpy().reshape(2, 300, 2)
    theirs = [[best(y, lambda x: 1 / (1 + x)), best(y, lambda x: np.exp(-x))] for y in chose[:15]]
    np.testing.assert_allclose(ours[0, :15], theirs, atol=2e-3)
    right = (ours[..., 0] > ours[..., 1]).mean(1)
    np.testing.assert_allclose(result.confusion["hyperbolic"], right, atol=0.005)
    np.testing.assert_allclose(result.confusion.sum(axis=1), 1)
    column = result.confusion["exponential"]
    np.testing.assert_allclose(result.inverse.loc["exponential"], column / column.sum())


def test_rt_models_see_the_trials_and_time_outs_that_compare_gives_them():
    models = {"ez": cs.DDM(), "guesses": cs.Diffusion(free=[*DIFFUSION, "contaminants"])}
    at = {"ez": DIFFUSION, "guesses": DIFFUSION | {"contaminants": 0.05}}
    result = cs.recover(models, 80, at, n_people=4, deadline=1.2)
    trials = same_trials(cs.Diffusion(free=list(DIFFUSION)), 80, DIFFUSION, 4, deadline=1.2)
    fits = {name: cs.fit(own, trials, by="subject", deadline=1.2) for name, own in models.items()}
    theirs, ours = cs.compare(fits, folds=0).people, result.people[:8]
    assert theirs.n.min() < 80
    np.testing.assert_allclose(ours[["n", "bic", "aic"]], theirs[["n", "bic", "aic"]], atol=0.01)


def test_nobody_is_lost_where_one_rt_model_would_screen_out_more_than_another():
    models = {"lba": cs.LBA(), "diffusion": cs.Diffusion(free=[*DIFFUSION, "contaminants"])}
    at = {"drift": 2.5, "drift_error": 1, "boundary": 1.2, "start_range": 0.5, "ndt": 0.25}
    rivalry = read_rivals(models, 100, deadline=2.5)
    found = contest([*rivalry.experiments.values()], 0, crowd(at | {"contaminants": 0.3}, 6), 0, 1)
    assert np.isfinite(found.loglik).all()
    assert "min_rt=0.1" in rivalry.done[-1]


@pytest.mark.parametrize(
    ("model", "design", "at"),
    [
        (cs.Discounting(), OFFERS, {"k": 0.01, "sensitivity": 0.05}),
        (
            cs.Psychometric(),
            {"intensity": np.linspace(1, 9, 9), "trials": [30] * 9},
            {"threshold": 5, "width": 4, "lapse": 0.02},
        ),
        (cs.DeltaRule(), TASK, {"learning_rate": 0.3, "sensitivity": 3}),
        (cs.Diffusion(free=list(DIFFUSION)), 50, DIFFUSION),
    ],
)
def test_coverage_without_intervals_is_that_of_fits_intervals(model, design, at):
    experiment, people = read_experiment(model, design), crowd(at, 60)
    columns = experiment.simulate(
        np.random.default_rng(1), {k: v[:, None] for k, v in people.items()}
    )
    cheap = experiment.recovered(columns, people, 0, 0.8)
    full = Experiment.recovered(experiment, columns, people, 0, 0.8)
    assert 0.7 < full.covered.mean() < 0.92
    assert (cheap.covered != full.covered).mean() < 0.02
    # On a plateau, such as a step's width, two searches may stop apart.
    assert np.isclose(cheap.estimates, full.estimates, rtol=0.02, atol=0.002).mean() > 0.97


def test_the_table_describes_the_people_with_errors_that_match_repeats():
    results = [cs.recover(cs.Discounting(), OFFERS, RANGES, n_people=100, rng=s) for s in range(20)]
    own, row = results[0].people.query("parameter == 'k'"), results[0].table.iloc[0]
    true, estimate = np.log(own.true), np.log(own.estimate)
    expected = np.corrcoef(true, estimate)[0, 1], spearmanr(true, estimate)[0]
    assert (row.correlation, row.rank_correlation) == pytest.approx(expected)
    assert row.rmse == pytest.approx(np.sqrt(np.mean((estimate - true) ** 2)))
    assert (row.bias, row.coverage) == pytest.approx(((estimate - true).mean(), own.covered.mean()))
    rows = pd.DataFrame([one.table.iloc[0] for one in results])
    for name in ("correlation", "rank_correlation", "bias", "rmse", "coverage"):
        assert 0.6 < rows[f"{name}_se"].mean() / rows[name].std() < 1.6


def test_a_parameter_that_the_design_cannot_show_is_neither_recovered_nor_counted():
    gains = GAMBLES[(GAMBLES >= 0).all(axis=1)]
    models = {"free": cs.CPT(), "fixed": cs.CPT(fixed={"loss_aversion": 1})}
    at = {"alpha": 0.8, "gamma": 0.7, "loss_aversion": (1, 3), "sensitivity": 0.4}
    result = cs.recover(models, gains, at, n_people=60)
    assert set(result.people.parameters) == {3}
    np.testing.assert_allclose(result.confusion, 0.5, atol=0.03)
    assert result.recoveries["free"].table.recovery[2] == "poor"


@pytest.mark.parametrize(
    ("small", "large", "design", "at"),
    [
        (
            cs.DeltaRule(),
            cs.DeltaRule(free=["gain_rate", "loss_rate", "sensitivity", "stickiness"]),
            TASK,
            {"learning_rate": 0.3, "sensitivity": 4},
        ),
        (
            cs.CPT(weighting="none"),
            cs.CPT(weighting="prelec2", separate=["alpha"]),
            GAMBLES,
            {"alpha": 0.8, "loss_aversion": 1.5, "sensitivity": 0.4},
        ),
    ],
)
def test_a_model_whose_search_fails_still_matches_its_special_case(
    small, large, design, at, monkeypatch
):
    def failing(likelihood, *data):
        found = fit_crowd(likelihood, *data)
        found.loglik[:] -= 50 * (likelihood.space.names == large.free)
        return found

    monkeypatch.setattr(summits, "fit_crowd", failing)
    experiments = read_rivals({"large": large, "small": small}, design).experiments
    found = contest(list(experiments.values()), 1, crowd(at, 12), 0, 1)
    assert (found.loglik[:, 0] > found.loglik[:, 1] - 1e-3).all()


def test_the_same_trials_reach_a_model_that_codes_them_otherwise():
    def rating(design, slope, gap):
        low, high = expit(-gap - slope * design["x"]), expit(gap - slope * design["x"])
        return [low, high - low, 1 - high]

    def turned(design, slope, gap):
        # It reads another column too, by which its stimuli are sorted.
        return [own + 0 * design["a"] for own in np.roll(rating(design, slope, gap), 1, 0)]

    bounds, x = {"slope": (0, 5), "gap": (0, 4)}, np.linspace(-1, 2, 6)
    models = {
        "plain": cs.MultinomialModel(rating, bounds=bounds, categories=["low", "mid", "high"]),
        "turned": cs.MultinomialModel(turned, bounds=bounds, categories=["high", "low", "mid"]),
    }
    design = {"x": x, "a": -x, "trials": [5, 0, 9, 12, 3, 8]}
    result = cs.recover(models, design, {"slope": 1, "gap": 0.8}, n_people=20)
    np.testing.assert_allclose(result.confusion, 0.5)
    assert "ties" in str(result)


def test_tree_models_may_list_their_trees_in_any_order(tmp_path):
    lines = ["old hit D", "old hit (1-D)*g", "old miss (1-D)*(1-g)", "new fa g", "new cr (1-g)"]
    models = {}
    for name, own in {"a": lines, "b": lines[::-1]}.items():
        (path := tmp_path / f"{name}.eqn").write_text("\n".join(["5", *own]))
        models[name] = cs.MPT.from_eqn(path)
    for design in (40, {"old": 50, "new": 20}):
        result = cs.recover(models, design, {"D": 0.6, "g": 0.3}, n_people=20)
        np.testing.assert_allclose(result.confusion, 0.5)


def test_results_do_not_depend_on_the_workers():
    one, two = (cs.recover(CURVES, OFFERS, RANGES, n_people=1300, workers=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.people, two.people)
    pd.testing.assert_frame_equal(*(own.recoveries["exponential"].people for own in (one, two)))
    assert one.recoveries["exponential"].table.correlation[0] > 0.9


def test_people_come_from_ranges_on_the_natural_scale_or_a_pilots_population(tmp_path):
    result = cs.recover(cs.Discounting(), OFFERS, {"k": (0.001, 0.1), "sensitivity": 0.1})
    assert result.people.true[::2].median() == pytest.approx(0.01, rel=0.2)
    assert "k 0.001 to 0.1 on a log scale" in result.methods
    assert list(result.table.recovery) == ["excellent", "unknown"]

    # These people hardly differ in drift, though their own estimates do.
    people = DIFFUSION | {"subject": range(40), "drift": np.linspace(1.1, 1.3, 40)}
    trials = cs.simulate(cs.DDM(), 40, people, rng=0)
    cs.save(pilot := cs.fit(cs.DDM(), trials, participant="subject"), tmp_path / "pilot.cogsure")
    new, loaded, own = (
        cs.recover(cs.DDM(), 40, at, n_people=200)
        for at in (pilot, tmp_path / "pilot.cogsure", cs.fit(cs.DDM(), trials, by="subject"))
    )
    pd.testing.assert_frame_equal(new.table, loaded.table)
    assert new.people.true[::3].std() < 0.5 * own.people.true[::3].std()
    assert "flatters" in str(own)


def test_values_that_are_assumed_or_unused_are_stated():
    points = {"x1": [1, 2, 3, 4], "x2": [0, 1, 1, 0]}
    assert "noise is taken as known" in str(
        cs.recover(cs.Linear(), points, {"b1": 1, "b2": (0, 1)})
    )
    people = pd.DataFrame({"id": ["a", "b"], "k": [0.01, 0.02], "sensitivity": [0.1, 0.2]})
    result = cs.recover(cs.Discounting(fixed={"sensitivity": 0.1}), OFFERS, people)
    assert "own values were not used" in str(result)
    assert list(result.people.id) == ["a", "b"] * 50


@pytest.mark.parametrize(
    ("models", "at", "cause"),
    [
        (CURVES, {"hyperbolic": RANGES}, "no people for 'exponential'"),
        (CURVES, RANGES | {"kk": 1}, "'kk'"),
        (CURVES, {"k": 0.01}, "Model hyperbolic: .* sensitivity is missing"),
        (cs.Discounting(), RANGES | {"k": (0.1, 1e4)}, "k is 10000"),
        (cs.Discounting(), RANGES | {"k": [0.1, 0.2]}, "With ranges"),
        (cs.Discounting(), 3, "a row a person"),
        (CURVES | {"sdt": cs.SDT()}, RANGES, "SDT has no likelihood"),
        (CURVES | {"rule": cs.DeltaRule()}, RANGES | {"learning_rate": 0.3}, "different things"),
    ],
)
def test_refusals_name_the_cause(models, at, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.recover(models, OFFERS.assign(chance_1=0.8, chance_2=0.2), at)


def test_the_command_writes_what_the_call_gives_and_a_loaded_result_reports(command):
    OFFERS.to_csv("offers.csv", index=False)
    people = pd.DataFrame({"k": np.linspace(0.005, 0.03, 30), "sensitivity": 0.1}).round(4)
    people.rename(columns=str.upper).to_csv("people.csv", index=False, sep=";")
    status, *_ = command(
        *("recover", "offers.csv", "--at", "k=0.004:0.04,sensitivity=0.05:0.15"),
        *("--model", "hyperbolic=discounting --at people.csv", "--n-people", 30),
        *("--model", "exponential=discounting --curve exponential", "--criterion", "aic"),
        *("--save", "r.cogsure", "--report", "r.html"),
    )
    assert status == 0
    at = {"hyperbolic": people, "exponential": RANGES}
    expected, loaded = cs.recover(CURVES, OFFERS, at, n_people=30), cs.load("r.cogsure")
    pd.testing.assert_frame_equal(loaded.confusion, expected.confusion)
    loaded.report("again.html")
    assert Path("again.html").read_bytes() == Path("r.html").read_bytes()
    assert "lowest AIC" in loaded.methods


def test_a_report_of_bad_news_is_not_green(tmp_path):
    models = {"plain": cs.Diffusion(free=["drift", "boundary", "ndt"])}
    models["biased"] = cs.Diffusion(free=["drift", "boundary", "ndt", "start"])
    at = {"drift": (1, 1.05), "boundary": 1.3, "ndt": 0.3}
    close = at | {"start": 0.51}
    results = (
        cs.recover(cs.DDM(), 100, at),
        cs.recover(models, 40, close, n_people=100),
        cs.tell_apart(models, 40, close, max_trials=40, n_replicates=50),
    )
    for result in results:
        result.report(tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert 'id="verdict" class="care"' in page
        assert ">nan<" not in page
    assert "add trials or change the task" in " ".join(str(results[0]).split())


def test_a_pilots_trials_are_not_taken_for_people(tmp_path):
    cs.simulate(cs.DDM(), 20, {"drift": 1, "boundary": 1, "ndt": 0.3}).to_csv(tmp_path / "a.csv")
    with pytest.raises(cs.InputError, match="fit them first"):
        cs.recover(cs.DDM(), 100, tmp_path / "a.csv")
