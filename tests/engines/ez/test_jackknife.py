"""Each item's part in a cell's estimates, against fits without that item."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.engines.ez import jackknife

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

AT = {"subject": [0, 1], "drift": 1, "boundary": 1.3, "ndt": 0.3}


def study(model, items=5, **options):
    at = AT | {"angle": 3.1} if isinstance(model, cs.CDM) else AT
    trials = cs.simulate(model, 300, at, rng=0, **options)
    return trials.assign(word=np.random.default_rng(0).integers(items, size=len(trials)))


def shifts(model, trials, **options):
    fit = cs.fit(model, trials, participant="subject", item="word", **options)
    return fit._cells.item_shifts()


@pytest.mark.parametrize(
    ("model", "deadline"),
    [
        (cs.DDM(), None),
        (cs.DDM(), 1.0),
        (cs.DDM(rt_moments="correct"), None),
        (cs.DDM(robust=True), None),
        (cs.CDM(), None),
    ],
)
def test_parts_are_those_of_refits(model, deadline):
    trials = study(model, deadline=deadline)
    options = {"deadline": deadline or False, "screen": False, "n_resamples": 20}
    whole = cs.fit(model, trials, by="subject", **options)
    moved = []
    for word in range(5):
        summaries = cs.fit(model, trials[trials.word != word], by="subject", **options).summaries
        held = {name: whole.summaries[name] for name in {"lapses"} & set(whole.summaries)}
        rest = cs.fit(model, summaries.assign(**held), by="subject", n_resamples=20)
        gaps = (whole.table.estimate - rest.table.estimate).to_numpy().reshape(2, -1)
        moved.append([q.wrap(own) for q, own in zip(model.parameters, gaps.T, strict=True)])
    share = pd.crosstab(trials.subject, trials.word, normalize="index").to_numpy()[..., None]
    parts = np.moveaxis(moved, 2, 0) * (1 - share)
    expected = (parts - share * parts.sum(1, keepdims=True)) / np.sqrt(1 - share)
    found = shifts(model, trials, **options).values
    np.testing.assert_allclose(found, expected.reshape(found.shape), atol=1e-9)


def test_many_items_are_dealt_into_sets_only_where_summaries_are_not_sums(monkeypatch):
    monkeypatch.setattr(jackknife, "MOST_SETS", 7)
    for model, count in ((cs.DDM(), 30), (cs.DDM(robust=True), 7)):
        assert len(set(shifts(model, study(model, 30)).item)) == count


def test_counts_by_item_give_what_their_trials_give():
    trials = cs.simulate(cs.SDT(), 120, {"subject": range(5), "d_prime": 1, "criterion": 0}, rng=0)
    trials["word"] = np.arange(len(trials)) % 12
    names = np.array(["correct_rejections", "false_alarms", "misses", "hits"])
    counts = pd.crosstab([trials.subject, trials.word], names[2 * trials.signal + trials.response])
    found = shifts(cs.SDT(), counts.reset_index()).values
    np.testing.assert_allclose(found, shifts(cs.SDT(), trials).values)
    assert found.any()
