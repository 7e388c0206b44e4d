from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import chdtrc, expit, xlogy

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
RNG = np.random.default_rng(0)
OFFERS = pd.DataFrame({"small": RNG.integers(5, 95, 150), "large": 100})
OFFERS["delay"] = RNG.choice([7, 30, 90, 180, 365, 1000], 150)
CURVES = {name: cs.Discounting(curve=name) for name in ("hyperbolic", "exponential")}
PLAIN = {"drift": 1.2, "boundary": 1.5, "ndt": 0.3}


def choices(curve, people, seed=0):
    at = {"subject": people, "k": 0.01, "sensitivity": 0.15}
    return cs.simulate(CURVES[curve], OFFERS, at, rng=seed)


def fits(data, models=CURVES, **options):
    options = {"by": "subject", "n_resamples": 50} | options
    return {name: cs.fit(model, data, **options) for name, model in models.items()}


MIXED = pd.concat([choices("hyperbolic", range(9)), choices("exponential", range(9, 12), 1)])
FITS = fits(MIXED)


def test_the_table_sums_each_fit_and_counts_who_follows_which():
    found = cs.compare(FITS)
    table = found.table.set_index("model")
    for name, fit in FITS.items():
        sums = fit.statistics[["loglik", "aic", "bic"]].sum()
        assert list(table.loc[name, sums.index]) == pytest.approx(list(sums))
    best = found.people[found.people.best]
    lower = FITS["hyperbolic"].statistics.bic < FITS["exponential"].statistics.bic
    assert list(best.model == "hyperbolic") == list(lower)
    assert table.frequency["hyperbolic"] == pytest.approx(9 / 12, abs=0.1)
    assert table.protected_exceedance["hyperbolic"] < table.exceedance["hyperbolic"]
    assert "no model is clearly the commonest" in str(found)
    assert "12 people" in found.methods


def test_a_person_with_several_cells_counts_once_however_they_were_fitted():
    data = MIXED.assign(half=RNG.integers(2, size=len(MIXED)))
    apart = cs.fit(CURVES["hyperbolic"], data, by=["subject", "half"])
    shared = cs.fit(CURVES["hyperbolic"], data, participant="subject", formula={"k": "~ half"})
    found = cs.compare({"apart": apart, "shared": shared, "one": FITS["hyperbolic"]}, test=True)
    assert list(found.table.parameters) == [48, 36, 24]
    assert found.people.bic[0] == pytest.approx(
        4 * np.log(150) - 2 * apart.statistics.loglik[:2].sum()
    )
    assert (found.table.cv_loglik < found.table.loglik).all()
    pairs = set(zip(found.tests.smaller, found.tests.larger, strict=True))
    assert pairs == {("shared", "apart"), ("one", "apart"), ("one", "shared")}


def test_cross_validation_is_a_fit_to_the_other_trials():
    """With so many folds that nearly every trial is alone, it is leave-one-out."""
    data = pd.DataFrame(
        {"x": np.repeat([0, 1], 15), "response": np.arange(30) % 5 < np.repeat([1, 3], 15)}
    )
    one = cs.BinomialModel(lambda design, a: a + 0 * design["x"], {"a": (0, 1)})
    two = cs.BinomialModel(lambda d, a, b: np.where(d["x"], a, b), {"a": (0, 1), "b": (0, 1)})
    found = cs.compare([cs.fit(model, data) for model in (one, two)], folds=100, criterion="cv")

    def left_out(*counts):
        return sum(xlogy(k, (k - 1) / (sum(counts) - 1)) for k in counts)

    expected = [left_out(12, 18), left_out(3, 12) + left_out(9, 6)]
    assert list(found.table.cv_loglik) == pytest.approx(expected, abs=0.25)


def test_one_trial_that_a_fit_rules_out_does_not_decide_cross_validation():
    data = pd.DataFrame({"small": np.arange(5, 100, 2), "large": 100, "delay": 100})
    data["response"] = (data.small < 50) | (data.small == 61)
    fit = cs.fit(CURVES["hyperbolic"], data)
    table = cs.compare([fit, fit]).table
    assert table.loglik[0] - 3 * np.log(96) < table.cv_loglik[0] <= -np.log(96)


TASK = cs.bandit(120, [0.8, 0.2], reverse_every=30)
KINDS = {
    "timed": (cs.Diffusion(free=[*PLAIN, "contaminants"]), 150, PLAIN | {"contaminants": 0.05}),
    "learner": (cs.DeltaRule(), TASK, {"learning_rate": 0.3, "sensitivity": 3}),
    "density": (cs.Mixture(2), 150, {"kappa": 8, "guess": 0.3}),
    "gaussian": (
        cs.Linear(),
        {"x1": RNG.normal(size=80), "x2": RNG.normal(size=80)},
        {"b1": 1, "b2": 2, "noise": 1},
    ),
}


@pytest.mark.parametrize(("model", "design", "at"), KINDS.values(), ids=KINDS)
def test_held_out_trials_cost_about_one_for_each_parameter(model, design, at):
    data = cs.simulate(model, design, at | {"subject": range(16)}, rng=0)
    first, second = (cs.fit(model, d, by="subject", n_resamples=50) for d in (data, data[::-1]))
    table = cs.compare([first, second]).table
    assert table.cv_loglik[0] == pytest.approx(table.cv_loglik[1], abs=1e-6)
    assert 0.6 < (table.loglik - table.cv_loglik)[0] / table.parameters[0] < 2.2
    assert list(table.frequency) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            MIXED.assign(response=RNG.permutation(MIXED.response)),
            "different responses for subject 0",
        ),
        (
            MIXED.assign(
                response=MIXED.groupby("subject").response.transform(
                    lambda own: own.to_numpy()[::-1]
                )
            ),
            "different responses",
        ),
        (MIXED[1:], r"numbers of trials for subject 0 \(150 and 149\)"),
        (MIXED[MIXED.subject != 4], "numbers of trials for subject 4"),
    ],
)
def test_fits_of_other_data_are_refused(other, message):
    with pytest.raises(cs.InputError, match=message):
        cs.compare([FITS["hyperbolic"], cs.fit(CURVES["exponential"], other, by="subject")])


def test_a_nested_test_of_other_responses_or_of_rivals_is_refused():
    other = MIXED.assign(response=RNG.permutation(MIXED.response))
    with pytest.raises(cs.InputError, match="different responses"):
        FITS["hyperbolic"].compare(cs.fit(cs.Discounting(fixed={"k": 0.01}), other, by="subject"))
    larger = cs.fit(cs.Discounting(curve="quasi-hyperbolic"), MIXED, by="subject")
    assert (larger.compare(FITS["exponential"]).df == 1).all()
    with pytest.raises(cs.InputError, match="not nested"):
        larger.compare(FITS["hyperbolic"])
    with pytest.raises(cs.InputError, match="not nested"):
        cs.compare(FITS, test=True)


def test_formulas_with_other_terms_are_not_nested():
    data = MIXED.assign(**dict(zip("abc", RNG.integers(2, size=(3, len(MIXED))), strict=True)))
    larger, smaller, rival = (
        cs.fit(CURVES["hyperbolic"], data[data.subject == 0], formula=formula, participant=False)
        for formula in ({"k": "~ a + b + c"}, {"k": "~ a"}, {"k": "~ I(a * b)"})
    )
    assert larger.compare(smaller).df[0] == 2
    with pytest.raises(cs.InputError, match="not nested"):
        larger.compare(rival)


def test_a_model_may_code_the_same_responses_its_own_way():
    def sooner(design, k, sensitivity):
        return expit(sensitivity * (design["small"] - 100 / (1 + k * design["delay"])))

    own = cs.BinomialModel(sooner, {"k": (1e-5, 100), "sensitivity": (1e-5, 100)})
    flipped = cs.fit(own, MIXED.assign(response=1 - MIXED.response)[::-1], by="subject")
    table = cs.compare([FITS["hyperbolic"], flipped], folds=0).table
    assert table.loglik[0] == pytest.approx(table.loglik[1])


def test_someone_whom_a_model_cannot_fit_is_left_out_of_all():
    data = cs.simulate(cs.DDM(), 100, PLAIN | {"subject": range(4)}, rng=0)
    data = data[(data.subject > 0) | (data.index < 7)]
    models = {
        "plain": cs.Diffusion(free=list(PLAIN)),
        "wide": cs.Diffusion(free=[*PLAIN, "drift_sd"]),
    }
    found = cs.compare(fits(data, models))
    assert list(found.people.subject.unique()) == [1, 2, 3]
    assert "1 person left out" in str(found)


def test_an_ez_fit_stands_for_its_models_likelihood():
    data = cs.simulate(cs.DDM(), 150, PLAIN | {"subject": range(3)}, rng=0)
    found = cs.compare(fits(data, {"ez": cs.DDM(), "ml": cs.Diffusion(free=list(PLAIN))}), folds=0)
    assert found.table.loglik[0] == pytest.approx(found.table.loglik[1], abs=1e-3)
    assert "fitted by likelihood in its place" in found.methods
    data = cs.simulate(cs.SDT(), 200, {"d_prime": 1, "criterion": 0.3, "subject": range(3)}, rng=0)
    table = cs.compare(fits(data, {"ez": cs.SDT(), "ml": cs.RatingSDT("equal-variance", 2)})).table
    assert list(table.loc[0, "parameters":"bic"]) == pytest.approx(
        list(table.loc[1, "parameters":"bic"])
    )
    data = cs.simulate(cs.CDM(), 100, PLAIN | {"angle": 0}, rng=0)
    with pytest.raises(cs.InputError, match="no likelihood"):
        cs.compare([cs.fit(cs.CDM(), data)] * 2)


def test_models_of_rts_are_compared_on_one_treatment_of_time_outs():
    data = cs.simulate(cs.DDM(), 200, PLAIN | {"subject": range(4)}, deadline=1.2, rng=0)
    models = {
        "plain": cs.Diffusion(free=list(PLAIN)),
        "mixed": cs.Diffusion(free=[*PLAIN, "contaminants"]),
    }
    both = fits(data, models, deadline=1.2)
    # The plain fit counts its time-outs, which the other does not, and so seems far worse.
    assert (both["mixed"].statistics.loglik - both["plain"].statistics.loglik).min() > 20
    found = cs.compare(both, folds=0)
    assert -1e-3 < found.table.loglik.diff()[1] < 6
    assert "plain was fitted again" in str(found)
    with pytest.raises(cs.InputError, match="different deadlines or cut-offs"):
        cs.compare(
            [both["plain"], cs.fit(models["plain"], data, by="subject", deadline=1.2, min_rt=0.2)]
        )


def test_choices_alone_cannot_be_compared_with_choices_and_rts():
    at = {"learning_rate": 0.3, "sensitivity": 3, "boundary": 1.6, "ndt": 0.35}
    data = cs.simulate(timed := cs.DeltaRule(choice="diffusion", free=list(at)), TASK, at, rng=0)
    with pytest.raises(cs.InputError, match="explain different things"):
        cs.compare([cs.fit(model, data) for model in (timed, cs.DeltaRule())])


def test_a_null_on_a_bound_keeps_its_level():
    signal, person = np.tile(np.repeat([0, 1], 150), 600), np.arange(600).repeat(300)
    ratings = 1 + np.digitize(RNG.normal(1.2 * signal), [0, 0.6, 1.3])
    data = {"subject": person, "signal": signal, "response": ratings}
    both = fits(data, {name: cs.RatingSDT(name) for name in ("equal-variance", "dual-process")})
    found = cs.compare(both, test=True, folds=0)
    each = found.people_tests
    # χ² takes no account of the half who are at the bound.
    assert 0.16 < (each.p < 0.2).mean() < 0.24
    assert (chdtrc(1, each.chi2) < 0.2).mean() < 0.14
    assert 0.02 < found.tests.p[0] < 0.98
    assert chdtrc(600, found.tests.chi2[0]) > 0.9999
    np.testing.assert_allclose(both["dual-process"].compare(both["equal-variance"]).p, each.p)


def test_an_anticipation_that_only_one_model_screens_is_left_out_of_both():
    data = cs.simulate(cs.DDM(), 100, PLAIN | {"subject": [0]}, rng=0)
    data.loc[0, "rt"] = 0.06
    models = {"diffusion": cs.Diffusion(free=[*PLAIN, "contaminants"]), "lba": cs.LBA()}
    found = cs.compare(fits(data, models), folds=0)
    alike = fits(data, models, screen=False, min_rt=0.1).values()
    assert list(found.table.loglik) == pytest.approx([one.statistics.loglik[0] for one in alike])
    assert "min_rt=0.1" in str(found)


def test_slow_people_are_not_taken_for_guessers():
    """Their slowest RT sets how late a guess can be, and must do so in the null's data sets too."""
    models = {
        name: cs.Diffusion(free=[*PLAIN, *more])
        for name, more in (("plain", []), ("guesses", ["contaminants"]))
    }
    at = {"subject": range(100), "drift": 1.2, "boundary": 2.0, "ndt": 0.3}
    both = fits(cs.simulate(models["plain"], 100, at, rng=0), models)
    assert 0.02 < cs.compare(both, test=True, folds=0, n_replicates=20).tests.p[0] < 0.98


def test_an_order_restriction_is_tested_though_it_frees_no_parameter():
    path = Path(__file__).parents[2] / "examples" / "recognition.eqn"
    free, ordered = (cs.MPT.from_eqn(path, own) for own in ([], ["detect_old < detect_new"]))
    at = {"detect_old": 0.7, "detect_new": 0.3, "guess_few": 0.3, "guess_many": 0.7}
    data = cs.simulate(free, 1000, at, rng=0)
    tests = cs.compare([cs.fit(model, data) for model in (free, ordered)], test=True).tests
    assert (tests.df[0], tests.smaller[0][:2]) == (0, "2.")
    assert tests.p[0] < 0.01


def test_the_command_writes_what_the_function_gives(command):
    MIXED.to_csv("choices.csv", index=False)
    models = ["--model", "h=discounting", "--model", "e=discounting --curve exponential"]
    outputs = "--out table.csv --people people.csv --plot p.png --report r.html --save c.cogsure"
    assert command("compare", "choices.csv", "--by", "subject", *models, *outputs.split())[0] == 0
    found, saved = cs.compare(FITS), cs.load("c.cogsure")
    assert list(pd.read_csv("table.csv").frequency) == pytest.approx(list(found.table.frequency))
    assert list(saved.people.bic) == pytest.approx(list(pd.read_csv("people.csv").bic))
    assert len(saved.plot().axes) == 2
    page = Path("r.html").read_text("utf-8")
    assert all(words in page for words in ("Rigoux", "h over the data", "e over the data"))
    status, _, error = command("compare", "choices.csv", *models, "--model", "cpt --wait 1")
    assert (status, "In --model 'cpt --wait 1'" in error) == (2, True)


def test_variants_of_one_model_are_told_apart_and_an_aborted_file_costs_no_sum():
    at = {"subject": range(6), "learning_rate": 0.3, "sensitivity": 4}
    trials = cs.simulate(cs.DeltaRule(), cs.bandit(80, [0.8, 0.2], reverse_every=20), at, rng=0)
    models = {
        "plain": cs.DeltaRule(initial=0),
        "rich": cs.DeltaRule(
            initial=0.5, free=["learning_rate", "sensitivity", "stickiness", "lapse"]
        ),
    }
    found = cs.compare(fits(trials.query("subject > 0 or trial < 10"), models))
    whole = found.people.query("subject > 0").groupby("model").cv_loglik.sum()
    assert list(found.table.cv_loglik) == pytest.approx(list(whole))
    assert "cv_loglik leaves out 1 person" in str(found)
    assert "plain (learning_rate, sensitivity; values start at 0, in each block)" in found.methods
