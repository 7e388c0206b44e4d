"""Reading a column of items, and what a fit says of it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


@pytest.fixture(scope="module")
def trials():
    subject, word = np.indices((8, 60)).reshape(2, -1)
    at = {"subject": subject, "Word": [f"w{one}" for one in word], "kind": word // 30}
    drift = 1.5 + np.random.default_rng(0).normal(size=60)[word]
    return cs.simulate(cs.DDM(), 1, at | {"drift": drift, "boundary": 1.4, "ndt": 0.3}, rng=0)


def fit(data, item="word", **options):
    return cs.fit(cs.DDM(), data, **{"formula": "~ kind", "item": item} | options)


def test_every_table_of_effects_allows_for_items_and_every_account_says_so(trials, tmp_path):
    plain, both = fit(trials, None), fit(trials)
    pd.testing.assert_frame_equal(both.table, plain.table)
    for table in (
        lambda f: f.effects,
        lambda f: f.constrained,
        lambda f: f.contrast("drift", [1, 1]),
    ):
        ours, theirs = table(both), table(plain)
        np.testing.assert_array_equal(ours.estimate, theirs.estimate)
        assert (ours.se >= theirs.se * (1 - 1e-12)).all()
        assert (ours.se > 1.1 * theirs.se)[ours.parameter == "drift"].all()
    cs.save(both, tmp_path / "fit.cogsure")
    (saved := cs.load(tmp_path / "fit.cogsure")).report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text()
    assert all("60 items" in text for text in (str(both), str(saved), saved.methods, page))
    assert "other items" in page


def test_the_order_and_spelling_of_labels_do_not_matter(trials):
    other = trials.assign(Word=-trials.Word.factorize()[0]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(fit(other).effects, fit(trials).effects)


def test_the_command_finds_the_people_and_holds_even_a_large_file(trials, command, monkeypatch):
    monkeypatch.setattr("cogsure.io.sources.rows.selection.is_large", lambda table: True)
    trials.to_csv("in.csv", index=False)
    assert command("fit", "ddm", "in.csv", "--item", "word", "--out", "out.csv")[0] == 0
    np.testing.assert_allclose(pd.read_csv("out.csv").se, fit(trials, formula=None).effects.se)
    assert "Intercept" in Path("out.csv").read_text()


def test_rows_with_no_item_are_kept_and_said(trials):
    labels = trials.Word.mask(trials.index < 3).mask(trials.index == 70, "W10")
    found = fit(trials.assign(Word=labels))
    assert "3 rows with no 'Word'" in str(found.verdict)
    assert any("'W10', 'w10' look alike" in line for line in found.reading)
    np.testing.assert_array_equal(found.effects.estimate, fit(trials).effects.estimate)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({}, {"item": "picture"}, "item .--item. takes any of these"),
        ({}, {"item": ["Word"]}, "one column"),
        ({}, {"item": "Subject"}, "is the participant"),
        ({}, {"item": "kind"}, "leave it out of the formula"),
        ({}, {"participant": False}, "needs a participant"),
        ({}, {"method": "published"}, "calibrated"),
        ({"Word": np.nan}, {}, "at least three"),
        ({"Word": lambda t: t.subject + 100}, {}, "No two people"),
        ({"Word": lambda t: t.Word.where(t.kind == 0, "one")}, {}, "rests on a single item"),
    ],
)
def test_what_cannot_work_is_refused(trials, change, options, cause):
    with pytest.raises(cs.InputError, match=cause):
        fit(trials.assign(**change), **options)


def test_summaries_are_refused(trials):
    summaries = cs.fit(cs.DDM(), trials, by=["subject", "kind"]).summaries
    with pytest.raises(cs.InputError, match="do not keep the items apart"):
        fit(summaries.assign(word=range(16)))


def test_the_images_of_medical_decisions_are_items(public_data):
    options = {"where": "rt > 0", "columns": {"stimulus": "classification"}}
    options |= {"formula": "~ difficulty", "data": public_data / "med_dec" / "trials.csv"}
    plain, both = (fit(item=item, **options) for item in (None, "stimulus"))
    assert both.effects.se[1] > plain.effects.se[1]
    images = pd.read_csv(options["data"]).query("rt > 0").stimulus.nunique()
    assert f"{images} items in 'stimulus'" in str(both)
