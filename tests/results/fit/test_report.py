import os
import re
import shutil
import subprocess
import warnings
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.results.distribution.report import plan_report
from cogsure.results.fit.report import fit_page

NAMES = ["<b>x</b>", 'a"b', r"$\x$", "50%_&"]
DDM = {"drift": 1.0, "boundary": 1.3, "ndt": 0.3}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.pieces = set(), [], []
        self.feed(html)
        self.text = " ".join(self.pieces)
        self.verdict = self.text.split("Checked:")[0]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.pieces.append(data)


def fitted(model, data, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cs.CogsureWarning)
        return cs.fit(model, data, workers=1, **options)


def report(model, data, **options):
    return Page(fit_page(fitted(model, data, **options)).html())


@pytest.fixture(scope="module")
def trials():
    at = {"who": np.repeat(NAMES, 2), "cue": NAMES[:2] * 4, **DDM, "drift": [0.5, 1.3] * 4}
    return cs.simulate(cs.DDM(), 300, at, rng=0)


@pytest.fixture(scope="module")
def fit(trials):
    return fitted(cs.DDM(), trials, formula="~ cue", participant="who", rng=7)


@pytest.fixture(scope="module")
def pages(fit):
    design = {"x1": [1, 1, -1, -1], "x2": [1, -1, 1, -1], "trials": [25] * 4}
    plan = cs.sampling_distribution(cs.Linear(), design, {"b1": 1, "b2": 3}, rng=3)
    return {"fit": fit_page(fit).html(), "plan": plan_report(plan)}


def test_the_true_model_passes_and_names_stay_text(pages):
    page = Page(pages["fit"])
    assert "All checks passed" in page.verdict
    assert set(NAMES) <= set(page.pieces)
    assert not page.tags & {"b", "script", "link"}
    assert all(link.startswith(("#", "data:image/png")) for link in page.links)


def test_a_plan_states_its_design_precision_and_seed(pages):
    page = Page(pages["plan"])
    assert "100 trials on 4 distinct stimuli" in page.text
    assert page.pieces.count("0.10") + page.pieces.count("0.100") == 2
    assert "seed 3" in page.text


def test_a_plan_leads_with_its_diagnosis():
    design = {"x1": [1, 2], "x2": [1, 2], "trials": [50, 50]}
    plan = cs.sampling_distribution(cs.Linear(), design, {"b1": 1, "b2": 3}, n_resamples=200)
    assert "does not identify b1 and b2" in Page(plan_report(plan)).text.split("True values")[0]
    with pytest.raises(cs.InputError, match="sampling_distribution"):
        plan_report(cs.bootstrap(cs.DDM(), n=100, accuracy=0.8, mean_rt=0.5, var_rt=0.04))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize(("kind", "shown"), [("fit", NAMES[0]), ("plan", "True values")])
def test_reports_open_in_a_browser(pages, kind, shown, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(pages[kind], encoding="utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    opened = subprocess.run(
        ["chromium", *flags, path.as_uri()], capture_output=True, check=True, timeout=120
    )
    page = Page(opened.stdout.decode())
    assert {shown, "Methods"} <= set(page.pieces)
    assert "img" in page.tags
    assert "b" not in page.tags


def test_fast_and_slow_errors_do_not_cancel(trials):
    shift = np.where(trials.cue == NAMES[0], 0.15, -0.15) * (1 - trials.correct)
    page = report(cs.DDM(), trials.assign(rt=trials.rt + shift + 0.2), by=["who", "cue"])
    assert f"slow errors (cue = {NAMES[0]})" in page.verdict
    assert f"fast errors (cue = {NAMES[1]})" in page.verdict


def test_rts_of_another_shape_are_named(trials):
    rt = np.random.default_rng(0).normal(1, 0.2, len(trials))
    assert fitted(cs.DDM(), trials.assign(rt=rt), participant=False).verdict.names == ("RT shape",)


def test_guessed_angles_are_named():
    model, at = cs.CDM(period=360), {"angle": 170, "drift": 3, "boundary": 2, "ndt": 0.3}
    data = cs.simulate(model, 1500, at, rng=0)
    assert "All checks passed" in report(model, data).verdict
    data.loc[:300, "angle"] = np.random.default_rng(0).uniform(-180, 180, 301)
    assert "guessed angles" in report(model, data).verdict


def test_an_effect_made_by_screening_is_named():
    data = cs.simulate(cs.DDM(), 400, {"cue": ["a", "b"], **DDM}, rng=0)
    data.loc[:7, "rt"] = np.linspace(15, 25, 8)
    page = report(cs.DDM(), data, formula="~ cue")
    assert "restores 8 trials" in page.text
    assert "“cue: b − a” on boundary (no screening)" in page.text


def test_a_bent_response_curve_is_named():
    x = np.tile(np.linspace(-1, 1, 12), 20)
    data = {"x1": x, "x2": np.ones(240), "response": x + np.random.default_rng(0).normal(size=240)}
    assert "All checks passed" in report(cs.Linear(), data).verdict
    data["response"] = data["response"] + 4 * x**2
    assert "Responses depart" in report(cs.Linear(), data).verdict


def test_a_saturated_tree_predicts_its_own_proportions():
    model = cs.MPT("old hit d + (1-d)*g\nold miss (1-d)*(1-g)\nnew fa g\nnew cr 1-g")
    fit = fitted(model, {"hit": [80], "miss": [20], "fa": [15], "cr": [35]})
    rates = fit._cells.judge()[0]["stimuli"]
    assert sorted(rates.observed) == pytest.approx([0.2, 0.3, 0.7, 0.8])
    assert rates.predicted == pytest.approx(rates.observed, abs=1e-3)


def test_counts_are_not_taken_for_a_test_of_the_model():
    counts = {"hits": [40], "misses": [10], "false_alarms": [15], "correct_rejections": [35]}
    page = report(cs.SDT(), counts)
    assert "largest gap is 0.0%" in page.text
    assert "SDT is saturated" in page.text


def test_checks_that_need_trials_are_said_to_be_left_out(fit):
    page = Page(
        fit_page(
            replace(fit, _cells=replace(fit._cells, data=replace(fit._cells.data, on_disk=iter)))
        ).html()
    )
    assert "RT quantiles, correct against error RTs: this fit holds no trials" in page.text
    assert "Sensitivity to screening: this fit holds no trials" in page.text


def test_a_long_table_is_cut_with_a_note():
    data = {"who": range(600), "n": 100, "accuracy": 0.8, "mean_rt": 0.6, "var_rt": 0.04}
    page = report(cs.DDM(), pd.DataFrame(data), by="who")
    assert "first 500 of 600 rows" in page.text
    assert "screened" not in page.text


def test_methods_follow_the_fit(fit, trials):
    text = fit.methods
    for fact in ("8 cells", "4 participants", "random slopes", "seed 7", "1,000 draws", "0.1 s"):
        assert fact in text
    options = {"screen": False, "max_rt": 1.5, "method": "published", "confidence_level": 0.9}
    text = fitted(cs.DDM(noise=0.1), trials, formula="~ cue", **options).methods
    for fact in ("noise 0.1", "those over 1.5 s", "90%", "as published", "unweighted"):
        assert fact in text
    assert int(re.search(r"left out (\d+) of 2,400", text)[1]) == (trials.rt > 1.5).sum()
    assert "anticipations" not in text


def test_the_verdict_names_the_flagged_cells(trials):
    few = trials[(trials.who != NAMES[0]) | (trials.groupby(["who", "cue"]).cumcount() < 2)]
    few = few[few.cue == NAMES[1]]
    verdict = report(cs.DDM(), few, by="who").verdict
    assert re.search(rf"Cells flagged for too few trials: who {NAMES[0]}\.", verdict)
    assert NAMES[1] not in verdict
