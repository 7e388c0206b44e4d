"""The verdict, on trials from a random walk that shares no code with the checks."""

import re

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from benchmarks.plain.diffusion import study
from cogsure.results.fit.report import fit_page

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
DDM = {"drift": 1.2, "boundary": 1.4, "ndt": 0.3}
VIOLATIONS = {
    "start": (0.62, "slow errors", "biased toward the commoner"),
    "bias": (0.7, "response bias", "biased toward one response"),
    "drift_sd": (1.0, "slow errors", "drift that varies"),
    "start_range": (0.7, "fast errors", "start point that varies"),
    "guesses": (0.08, "fast guesses", "fast guesses"),
    "ndt_range": (0.55, "RT shape", "non-decision time that varies"),
}


def fitted(seed, model=None, deadline=np.inf, **violation):
    trials, truth = study(np.random.default_rng(seed), **violation)
    trials["rt"] = trials.rt.mask(trials.rt > deadline)
    return cs.fit(model or cs.DDM(), trials, participant="subject"), truth


@pytest.mark.parametrize("deadline", [np.inf, 1.6])
@pytest.mark.parametrize("name", VIOLATIONS)
def test_a_harmful_violation_is_named_with_its_real_harm(name, deadline):
    size, mark, cause = VIOLATIONS[name]
    fit, truth = fitted(0, deadline=deadline, people=60, **{name: size})
    first = fit.verdict.table.iloc[0]
    assert first.concern == mark
    assert cause in first.text.split("It could also")[0]
    for parameter in first.parameters.split(", "):
        amount, way = re.search(rf"{parameter} about ([\d.]+)[^,]*? too (\w+)", first.text).groups()
        errors = fit.distribution.estimate[parameter] - truth[parameter]
        said = float(amount) * (1 if way in ("large", "long") else -1)
        share = 0.2 if deadline == np.inf else 0.4
        assert said == pytest.approx(
            errors.mean(), abs=share * abs(errors.mean()) + 2 * errors.sem()
        )


@pytest.mark.parametrize("deadline", [np.inf, 1.3])
def test_clean_studies_pass(deadline):
    at = DDM | {"subject": range(20)}
    studies = (
        cs.simulate(cs.DDM(), 200, at, deadline=min(deadline, 50), rng=s) for s in range(150)
    )
    assert np.mean([cs.fit(cs.DDM(), one, by="subject").verdict.passed for one in studies]) >= 0.93


@pytest.mark.parametrize("violation", [{"drift_sd": 0.15}, {"ndt_range": 0.15}, {"start": 0.507}])
def test_a_large_study_is_not_faulted_for_a_harmless_departure(violation):
    assert fitted(0, people=800, **violation)[0].verdict.passed


def test_a_few_cells_without_errors_are_noted_and_many_are_a_concern():
    few, many = (
        cs.fit(cs.DDM(), cs.simulate(cs.DDM(), 60, DDM | {"drift": drift}, rng=0), by="cell")
        for drift in ([1.2] * 19 + [6], [1.2] * 12 + [6] * 8)
    )
    assert few.verdict.passed
    assert "Noted: perfect accuracy (1 cell)" in str(few)
    assert list(few.table.notes[-3:]) == ["perfect accuracy"] * 3
    assert "perfect accuracy" in many.verdict.names


def test_the_harm_is_that_to_the_model_fitted():
    trials = cs.simulate(cs.DDM(), 200, DDM | {"subject": range(30)}, rng=0)
    trials.loc[::50, "rt"] += np.linspace(1.2, 2.4, len(trials[::50]))
    assert "slow outliers" in cs.fit(cs.DDM(), trials, by="subject").verdict.names
    assert cs.fit(cs.DDM(robust=True), trials, by="subject").verdict.passed


def test_neither_row_order_nor_the_clock_changes_the_verdict():
    trials, _ = study(np.random.default_rng(0), start_range=0.7)
    trials["rt"] = trials.rt.round(2)
    first, second = (cs.fit(cs.DDM(), t, by="subject").verdict for t in (trials, trials[::-1]))
    assert first.points == second.points
    assert first.names == ("fast errors",)


def test_a_concern_marks_its_parameters_and_no_others(command):
    fit, _ = fitted(0, guesses=0.08)
    assert fit.verdict.table.parameters[0] == "drift, ndt"
    tables = fit.table, fit.effects, fit.between, fit.shrunken, fit.constrained
    for table in (*tables, fit.reliability().table):
        marked = table.notes.str.contains("fast guesses")
        assert list(marked) == list(table.parameter != "boundary")
    for kind in ("cells", "people", "effects", "shrinkage"):
        panels = fit.plot(kind).axes
        labels = [panel.get_xlabel() + panel.get_ylabel() + panel.get_title() for panel in panels]
        assert ["Caution: fast guesses" in label for label in labels] == [True, False, True]
    assert "fast guesses" in fit.methods
    study(np.random.default_rng(0), guesses=0.08)[0].to_csv("trials.csv", index=False)
    _, printed, _ = command(
        "fit", "ddm", "trials.csv", "--participant", "subject", "--out", "o.csv"
    )
    assert "Read with care: 1 point" in printed
    assert list(pd.read_csv("o.csv").notes.fillna("")) == ["fast guesses", "", "fast guesses"]


def test_summaries_say_that_the_assumptions_were_not_checked():
    fit = cs.fit(cs.DDM(), {"n": [100], "accuracy": [0.8], "mean_rt": [0.6], "var_rt": [0.04]})
    assert "Not checked: the model's assumptions" in str(fit)


@pytest.mark.parametrize("participant", ["subject", False])
def test_the_checks_are_of_the_formulas_model(participant):
    labels = {"subject": np.arange(12).repeat(2), "cue": ["a", "b"] * 12}
    trials = cs.simulate(cs.DDM(), 200, DDM | labels | {"ndt": [0.3, 0.5] * 12}, rng=0)

    def checked(ndt):
        formula = {"drift": "~ cue", "boundary": "~ cue", "ndt": ndt}
        fit = cs.fit(
            cs.DDM(), trials, by=["subject", "cue"], formula=formula, participant=participant
        )
        return fit, int(re.search(r"quantile is (\d+) ms", fit_page(fit).html())[1])

    (right, small), (wrong, large) = checked("~ cue"), checked("~ 1")
    assert small < 30 < 85 < large < 130
    assert right.verdict.passed
    assert wrong.verdict.names == ("lack of fit in ndt",)
    assert list(wrong.effects.notes != "") == list(wrong.effects.parameter == "ndt")
    assert not wrong.table.notes.any()


def test_a_covariate_within_people_draws_no_effect_of_condition():
    rng = np.random.default_rng(0)
    at = pd.DataFrame({"subject": np.arange(12).repeat(8), "cue": list("aaaabbbb") * 12})
    at["x"] = rng.uniform(0, 2, len(at)) + 1.5 * (at.cue == "b")
    trials = cs.simulate(cs.DDM(), 150, at.assign(**DDM | {"drift": 0.5 + 0.4 * at.x}), rng=0)
    panel = cs.fit(cs.DDM(), trials, formula="~ cue + x").plot().axes[0]
    assert panel.lines[0].get_ydata() == pytest.approx([0.5 + 0.4 * at.x.mean()] * 2, abs=0.1)
    assert [len(path) for path in panel.collections[0].get_segments()] == [2] * 12


@pytest.mark.parametrize(
    ("name", "options", "due"),
    [
        (
            "speed_acc",
            {"by": ["id", "condition"], "columns": {"stimulus": "stim_cat"}},
            ["slow errors (condition = accuracy)", "drift that varies", "fast errors"],
        ),
        ("cavanagh2011", {"by": ["subj_idx", "conf"]}, ["RT shape", "slow errors"]),
        ("ulrich2015_flanker", {"by": ["Subject", "Comp"]}, ["fast errors", "cs.Conflict()"]),
    ],
)
def test_real_studies_show_what_is_known_of_them(public_data, name, options, due):
    text = " ".join(cs.fit(cs.DDM(), public_data / name / "trials.csv", **options).verdict.points)
    assert all(words in text for words in due), text


def test_a_concern_about_one_condition_marks_its_reliabilities_alone():
    rng = np.random.default_rng(0)
    trials = pd.concat(
        study(rng, guesses=share)[0].assign(cue=cue) for cue, share in (("a", 0), ("b", 0.08))
    )
    reliability = cs.fit(cs.DDM(), trials, by=["subject", "cue"]).reliability(participant="subject")
    notes = reliability.table.query("parameter == 'drift'").set_index("condition").notes
    assert dict(notes.str.contains("fast guesses")) == {"a": False, "b": True, "b - a": True}
    assert "fast guesses (cue = b)" in reliability.plot().axes[0].get_xlabel().replace("\n", " ")


def test_the_reports_refits_keep_a_deadline_that_was_found():
    trials = cs.simulate(cs.DDM(), 120, DDM | {"subject": range(24)}, deadline=1.2, rng=0)
    page = fit_page(cs.fit(cs.DDM(), trials, by="subject")).html()
    assert float(re.search(r"([\d.]+) SEs \(\w+\) with the stricter", page)[1]) < 0.1
