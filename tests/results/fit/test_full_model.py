import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.results.fit.full_model import sentences
from cogsure.results.fit.report import fit_page
from cogsure.results.fit.rt_report import full_model_section

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

AT = {"cue": ["a", "b"], "drift": 1.5, "boundary": 1.3, "ndt": 0.3}


def test_it_is_the_fit_that_a_user_would_make_on_the_ez_fits_scale(tmp_path):
    trials = cs.simulate(cs.DDM(), 1000, AT | {"boundary": [1.0, 1.6]}, rng=0)
    side = np.arange(len(trials)) % 2
    keyed = trials.assign(response=np.where(side == trials.correct, "left", "right"), limit=1.4)
    keyed[keyed.rt < 1.4].to_csv(path := tmp_path / "trials.csv", index=False)
    options = {"formula": "~ cue", "deadline": "limit", "min_rt": 0.35, "confidence_level": 0.9}
    full = cs.fit(cs.Diffusion(), path, **options)
    fit = cs.fit(cs.DDM(noise=0.1), path, **options)
    path.unlink()
    table, own = fit.under_diffusion(), full.effects[:6]
    assert "start" in full.model.free
    scale = np.repeat([0.1, 0.1, 1], 2)
    for part in ("estimate", "se", "lower", "upper"):
        np.testing.assert_allclose(table[f"full_{part}"], scale * own[part])
    assert table.full_estimate[3] == pytest.approx(table.estimate[3], rel=0.3)
    assert list(table.conclusion[2:4]) == ["-", "holds"]


@pytest.mark.whole_reports
def test_the_report_says_when_an_effect_is_an_artefact_of_lapses():
    trials, rng = cs.simulate(cs.DDM(), 500, AT, rng=0), np.random.default_rng(0)
    lapses = (trials.cue == "b") & (rng.random(len(trials)) < 0.05)
    trials.loc[lapses, "rt"] = rng.uniform(0.3, 3, lapses.sum())
    trials.loc[lapses, "correct"] = rng.integers(2, size=lapses.sum(), dtype=np.int8)
    fit = cs.fit(cs.DDM(), trials, formula="~ cue", method="published")
    page = full_model_section(fit)[0].blocks[1]
    assert "For ndt, “cue: b − a” is below zero under DDM, but not clearly different from" in page


def test_a_missing_interval_is_no_agreement():
    ends = {"lower": 1.0, "upper": 2.0, "full_lower": [1, np.nan], "full_upper": [2, np.nan]}
    table = pd.DataFrame(ends | {"conclusion": ["holds", "unknown"]})
    assert "1 could not be compared" in " ".join(sentences(table))
    assert "No conclusion changes" not in " ".join(sentences(table[1:]))


@pytest.mark.whole_reports
@pytest.mark.parametrize(("people", "n"), [(2, 2600), (31, 110), (7, 25)])
def test_a_costly_fit_gives_the_line(people, n):
    cells = {"subject": np.arange(2 * people) // 2, "cue": ["a", "b"] * people}
    fit = cs.fit(cs.DDM(), cs.simulate(cs.DDM(), n, AT | cells, rng=0), formula="~ cue")
    text, line, _ = full_model_section(fit)[0].blocks
    assert ("was not run" in text, line) == (True, ["fit.under_diffusion()"])


def test_only_a_fit_of_trials_with_effects_has_the_section():
    trials = cs.simulate(cs.DDM(), 100, AT, rng=0)
    fit = cs.fit(cs.DDM(), trials, formula="~ cue")
    assert "under the full diffusion model" in fit_page(fit).html()
    for other in (
        cs.fit(cs.DDM(), trials, by="cue"),
        cs.fit(cs.DDM(), fit.summaries, formula="~ cue"),
    ):
        assert not full_model_section(other)
        with pytest.raises(cs.InputError, match=r"give fit a formula|holds no trials"):
            other.under_diffusion()
