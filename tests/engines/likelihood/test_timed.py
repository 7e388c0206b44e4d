"""Fits of choices and their RTs: optima, deadlines, guesses and codings."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize

import cogsure as cs
from tests.models.diffusion.test_diffusion import by_images

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
AT = {"drift": 1.2, "boundary": 1.6, "ndt": 0.3}
PLAIN, BIASED = cs.Diffusion(free=list(AT)), cs.Diffusion(free=[*AT, "start"])


def study(people, n, seed=0):
    """From the EZ model's simulator, which has no part in the likelihood."""
    return cs.simulate(cs.DDM(), n, AT | {"subject": range(people)}, rng=seed)


def covered(fit, truth=AT):
    rows = fit.table[fit.table.parameter.isin(truth)]
    return rows.parameter.map(truth).between(rows.lower, rows.upper).groupby(rows.parameter).mean()


def best(loglik, fastest):
    bounds = [(-5, 5), (0.5, 4), (0, fastest - 1e-3)]
    found = optimize.minimize(
        lambda x: -loglik(*x), [1, 1.5, 0.2], bounds=bounds, method="Nelder-Mead"
    )
    return -found.fun


def mass(low, high, *at):
    t = np.linspace(low, high, 801)
    return integrate.simpson(by_images(t, 0, *at, 0.5) + by_images(t, 1, *at, 0.5), x=t)


@pytest.mark.parametrize("kind", ["whole", "censored", "truncated", "both cuts", "guesses"])
def test_the_fit_is_the_optimum_of_the_stated_likelihood(kind):
    trials = study(1, 120)
    late = (trials.rt > 1.3) & (kind not in ("whole", "guesses"))
    kept = trials[~late & ((trials.rt > 0.45) | (kind != "both cuts"))]
    rt, correct = kept.rt.to_numpy(), kept.correct.to_numpy()

    def loglik(*at):
        density = by_images(rt, correct, *at, 0.5)
        if kind == "guesses":
            return np.log(0.95 * density + 0.05 / 2 / max(3, rt.max())).sum()
        seen = mass(0.45 if kind == "both cuts" else at[2], 1.3, *at)
        rest = {"whole": 0, "censored": late.sum() * np.log(1 - seen)}
        return np.log(density).sum() + rest.get(kind, -len(rt) * np.log(seen))

    data, options = {
        "censored": (trials.assign(rt=trials.rt.mask(late)), {"deadline": 1.3}),
        "truncated": (kept, {"deadline": 1.3}),
        "both cuts": (trials, {"min_rt": 0.45, "max_rt": 1.3}),
    }.get(kind, (trials, {}))
    model = PLAIN.fix(contaminants=0.05) if kind == "guesses" else PLAIN
    found = cs.fit(model, data, **options)
    assert found.statistics.loglik[0] == pytest.approx(best(loglik, rt.min()), abs=2e-3)
    assert ("censored" in str(found)) == (kind == "censored")


@pytest.mark.parametrize("stated", [None, 1.3])
def test_time_outs_mixed_with_lapses_bend_nothing(stated):
    trials, model = study(60, 150), cs.Diffusion(free=[*AT, "contaminants"])
    lapses = np.random.default_rng(1).random(len(trials)) < 0.05
    trials["rt"] = trials.rt.mask(lapses | (trials.rt > 1.3))
    fit = cs.fit(model, trials, by="subject", deadline=stated)
    assert covered(fit).min() > 0.86
    assert fit.table.groupby("parameter").estimate.median()["boundary"] == pytest.approx(
        1.6, abs=0.06
    )


def test_slow_trials_that_were_removed_in_silence_are_noticed():
    trials = study(20, 200)
    assert cs.fit(PLAIN, trials, by="subject").verdict.passed
    assert "RTs end abruptly" in cs.fit(PLAIN, trials.query("rt < 1.3"), by="subject").verdict.names


def test_the_default_withstands_guesses_and_varying_ndt():
    trials, rng = study(24, 150), np.random.default_rng(0)
    trials["rt"] += rng.uniform(-0.08, 0.08, len(trials))
    hit = rng.random(len(trials)) < 0.05
    trials.loc[hit, "rt"] = rng.choice([0.1, 1.2], hit.sum()) * rng.uniform(1, 2.2, hit.sum())
    trials.loc[hit, "correct"] = rng.integers(2, size=hit.sum(), dtype=np.int8)
    assert covered(cs.fit(cs.Diffusion(), trials, by="subject")).min() > 0.8
    assert covered(cs.fit(PLAIN, trials, by="subject")).max() < 0.7


def test_every_way_to_give_the_responses_is_one_fit():
    design = {"stimulus": [0, 1], "trials": [150, 150]}
    trials = cs.simulate(BIASED, design, AT | {"start": 0.62}, rng=0)
    words = trials.assign(
        **{k: np.where(trials[k], "word", "nonword") for k in ("response", "stimulus")}
    )
    scored = trials.assign(correct=1 * (trials.response == trials.stimulus))
    expected = cs.fit(BIASED, trials)
    assert covered(expected, AT | {"start": 0.62}).all()
    assert expected.table.lower[3] > 0.5
    for data in (words, scored.drop(columns="stimulus"), scored.drop(columns="response")):
        pd.testing.assert_frame_equal(cs.fit(BIASED, data).table, expected.table)
    other = cs.fit(BIASED, words, coding={"response": "nonword"})
    assert other.table.estimate[3] == pytest.approx(1 - expected.table.estimate[3], abs=1e-3)
    assert "'nonword' = upper bound" in " ".join(other.reading)
    assert "start" in cs.fit(cs.Diffusion(), words).model.free
    assert "start" not in cs.fit(cs.Diffusion(), scored[["rt", "correct"]]).model.free


def test_what_the_data_barely_show_is_said_and_is_no_fault():
    fit = cs.fit(cs.Diffusion(free=[*AT, "drift_sd"]), study(4, 60), by="subject")
    assert "drift_sd barely identified" in " ".join(fit.table.notes)
    assert fit.verdict.passed


def test_odd_people_get_no_interval_and_stop_nobody():
    trials = study(4, 40)[:-35]
    trials = trials.assign(rt=trials.rt.mask(trials.subject == 1, 0.5).mask(trials.subject == 2))
    table = cs.fit(PLAIN, trials, by="subject").table.query("parameter == 'drift'")
    assert table.lower.isna().tolist() == [False, True, True, True]
    assert [note.split(";")[0] for note in table.notes] == [
        "",
        "RTs do not vary",
        "no responses",
        "too few trials",
    ]


def test_errors_that_the_model_cannot_time_are_named():
    model = cs.Diffusion(free=[*AT, "drift_sd"])
    trials = cs.simulate(model, 300, AT | {"drift_sd": 1.5, "subject": range(12)}, rng=0)
    assert "error RTs" in cs.fit(PLAIN, trials, by="subject").verdict.names
    assert cs.fit(model, trials, by="subject").verdict.passed


def test_a_plan_takes_kl_only_where_it_matches_refits():
    found = cs.sampling_distribution(PLAIN, 500, AT)
    refits = cs.sampling_distribution(PLAIN, 500, AT, method="refit", n_resamples=3000)
    assert found.method == "kl"
    assert max(found.distance(refits).values()) < 0.035
    assert cs.sampling_distribution(PLAIN, 40, AT, n_resamples=500).method == "refit"
    with pytest.raises(cs.InputError, match="method is 'kl'"):
        cs.sampling_distribution(cs.Diffusion(), 500, AT | {"ndt_range": 0.1}, method="kl")


def test_a_kl_surface_has_the_informations_curvature():
    sd = cs.sampling_distribution(PLAIN.fix(boundary=1.6, ndt=0.3), 200, {"drift": 1.2}).sd()[
        "drift"
    ]
    table = cs.kl_surface(PLAIN, 200, AT, {"drift": [1.2 - sd, 1.2, 1.2 + sd]}).table
    assert table.iloc[:, 1].tolist() == pytest.approx([0.5, 0, 0.5], abs=0.05)


def test_med_dec_has_every_optimum(public_data):
    folder, model = public_data / "med_dec", cs.Diffusion(free=[*AT, "start", "drift_sd"])
    options = {"where": "rt >= 0", "coding": {"response": "blast"}, "screen": False}
    fit = cs.fit(model, folder / "trials.csv", formula={"drift": "~ 0 + classification"}, **options)
    both = fit.statistics.merge(pd.read_csv(folder / "reference.csv"))
    assert len(both) == 55
    assert abs(both.loglik + both.neg_loglik).max() < 1e-3


def test_a_sharp_edge_fitted_to_the_fastest_trial_does_not_narrow_the_intervals():
    at = AT | {"ndt": 0.35, "start": 0.55, "start_range": 0.25, "ndt_range": 0.15}
    model = cs.Diffusion(free=list(at))
    trials = cs.simulate(model, 200, at, rng=1)
    fit = cs.fit(model, trials)
    held = cs.fit(cs.Diffusion(free=list(at)[:-1], fixed={"ndt_range": 0.15}), trials)
    # The truth is rejected with one degree of freedom, and not with two.
    assert 3.84 < 2 * (fit.statistics.loglik - held.statistics.loglik).item() < 5.99
    row = fit.table.set_index("parameter").loc["ndt_range"]
    assert row.lower < 0.15 < row.upper
    # Its profile must leave the plateau on which start_range is cut back, to find this.
    held = cs.fit(cs.Diffusion(free=[k for k in at if k != "start"], fixed={"start": 0.55}), trials)
    assert 2 * (fit.statistics.loglik - held.statistics.loglik).item() < 5.99
    assert fit.table.set_index("parameter").lower["start"] < 0.55
