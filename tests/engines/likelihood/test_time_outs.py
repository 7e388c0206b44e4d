"""With a biased start, a time-out says different things for the two stimuli."""

import pytest

import cogsure as cs

PLAIN = ["drift", "boundary", "ndt"]
BIASED = cs.Diffusion(free=[*PLAIN, "start"])
AT = {"drift": 1.2, "boundary": 1.8, "ndt": 0.3, "start": 0.65}
pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def study(counts):
    trials = cs.simulate(BIASED, {"stimulus": [0, 1], "trials": counts}, AT, deadline=0.9, rng=0)
    right = (trials.response == trials.stimulus).astype(float)
    return trials.assign(correct=right.where(trials.rt.notna()))


@pytest.mark.parametrize(
    ("counts", "columns"),
    [
        ([0, 12_000], ["response"]),
        ([6000, 6000], ["response", "stimulus"]),
        ([9000, 3000], ["response", "stimulus"]),
        ([6000, 6000], ["correct", "stimulus"]),
        ([6000, 6000], ["correct", "response", "stimulus"]),
        ([6000, 6000], ["correct", "response"]),
    ],
)
def test_a_biased_fit_with_a_deadline_finds_the_truth(counts, columns):
    fit = cs.fit(BIASED, study(counts)[["rt", *columns]], deadline=0.9)
    assert (abs(fit.table.estimate - list(AT.values())) < 3 * fit.table.se).all()
    assert ("censored" in str(fit)) == ("stimulus" in columns or not counts[0])


@pytest.mark.parametrize("design", [120, {"stimulus": [0, 1], "trials": [100, 20]}])
def test_a_deadline_does_not_make_unbiased_people_seem_biased(design):
    models = {"plain": cs.Diffusion(free=PLAIN), "biased": BIASED}
    found = cs.recover(models, design, AT, deadline=0.9, n_people=150, workers=1)
    assert found.confusion.loc["plain", "plain"] > 0.88


def test_models_can_be_compared_though_the_time_outs_have_no_stimulus():
    trials = study([200, 200])[["rt", "correct", "response"]]
    models = {"plain": cs.Diffusion(free=PLAIN), "biased": BIASED}
    found = cs.compare({name: cs.fit(own, trials, deadline=0.9) for name, own in models.items()})
    assert found.table.set_index("model").bic.idxmin() == "biased"
    assert "without the count of time-outs" in " ".join(str(found).split())
