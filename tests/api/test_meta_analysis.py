from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cyclopts import App
from scipy import optimize, stats

import cogsure as cs
from cogsure.cli.meta import meta

EXAMPLE = Path(__file__).parents[2] / "examples" / "studies.csv"
TRUTH = {"drift": 1.5, "boundary": 1.3, "ndt": 0.3}


def studies(count, tau, seed, largest=2000):
    rng, rows = np.random.default_rng(seed), []
    for study, n in enumerate(np.geomspace(100, largest, count).astype(int)):
        at = TRUTH | {"drift": rng.normal(1.5, tau)}
        trials = cs.DDM().simulate(rng, n, {name: np.array([at[name]]) for name in at})
        rows.append((study, n, trials["correct"].mean(), trials["rt"].mean(), trials["rt"].std()))
    return pd.DataFrame(rows, columns=["study", "n", "accuracy", "mean_rt", "sd_rt"])


def test_agrees_with_reml_and_knapp_hartung():
    result = cs.meta_analysis(cs.DDM(), studies(30, 0.3, 1))
    measured = result.studies.measurements
    y, v = measured.values[:, 0], measured.covariance[:, 0, 0]

    def deviance(tau):
        w = 1 / (v + tau**2)
        return np.log(w.sum()) - np.log(w).sum() + w @ (y - np.average(y, weights=w)) ** 2

    tau = optimize.minimize_scalar(deviance, bounds=(0, 2)).x
    w = 1 / (v + tau**2)
    mean = np.average(y, weights=w)
    se = np.sqrt(np.average((y - mean) ** 2, weights=w) / 29)
    q = np.sum((y - np.average(y, weights=1 / v)) ** 2 / v)
    pooled, spread = result.pooled.iloc[0], result.heterogeneity.iloc[0]
    assert pooled.estimate == pytest.approx(mean, abs=0.15 * se)
    assert [pooled.se, pooled.tau, spread.tau] == pytest.approx([se, tau, tau], rel=0.05)
    assert [spread.q, spread.i2, spread.p] == pytest.approx([q, 1 - 29 / q, stats.chi2.sf(q, 29)])
    margin = stats.t.ppf(0.975, 28) * np.hypot(tau, se)
    assert pooled.new_upper - pooled.estimate == pytest.approx(margin, rel=0.05)


def test_intervals_cover_and_q_tells_which_parameter_varies():
    results = [cs.meta_analysis(cs.DDM(), studies(8, 0.3, seed)) for seed in range(100)]
    truth = list(TRUTH.values())
    held = [(r.pooled.lower <= truth) & (r.pooled.upper >= truth) for r in results]
    rejected = np.mean([r.heterogeneity.p < 0.05 for r in results], 0)
    assert 0.91 < np.mean(held) < 0.985
    assert rejected[0] > 0.9
    assert rejected[1:].mean() < 0.1


def test_published_units_and_row_order_change_nothing():
    printed = pd.read_csv(EXAMPLE)
    plain = printed.drop(columns="participants").assign(
        n=printed.n * printed.participants,
        accuracy=printed.accuracy / 100,
        mean_rt=printed.mean_rt / 1000,
        sd_rt=printed.sd_rt / 1000,
    )
    result = cs.meta_analysis(cs.DDM(), printed[::-1], formula="~ instruction", percent=True)
    expected = cs.fit(cs.DDM(), plain, formula="~ instruction", participant="study").effects
    pd.testing.assert_frame_equal(result.effects, expected, rtol=1e-3)
    assert "SD of people's mean RTs" in str(result)
    assert "multiplied by 'participants'" in str(result)


def test_counts_with_a_moderator():
    rng = np.random.default_rng(0)
    dose = np.linspace(0, 1, 12)
    hits, alarms = rng.binomial(2000, stats.norm.cdf(np.outer([0.5, -0.5], 1 + dose)))
    counts = {"hits": hits, "misses": 2000 - hits, "false_alarms": alarms}
    counts |= {"correct_rejections": 2000 - alarms, "study": np.arange(12), "dose": dose}
    result = cs.meta_analysis(cs.SDT(), counts, formula={"d_prime": "~ dose"})
    assert result.effects.estimate[:3].tolist() == pytest.approx([1, 1, 0], abs=0.1)
    assert result.heterogeneity.df.tolist() == [10, 11, 11]
    assert len(result.plot().axes[0].patches) == 6


def test_a_study_without_an_estimate_is_flagged_and_the_rest_are_pooled():
    data = studies(6, 0.2, 0)
    data.loc[2, "sd_rt"] = np.nan
    with pytest.warns(cs.CogsureWarning, match="missing summary"):
        result = cs.meta_analysis(cs.DDM(), data)
    rest = cs.meta_analysis(cs.DDM(), data.dropna())
    pd.testing.assert_frame_equal(result.pooled, rest.pooled, rtol=1e-4)
    assert "of 5 studies" in str(result)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"participants": [10, 0, 10]}, {}, "whole number of people"),
        ({}, {"percent": True}, "looks like a proportion"),
        ({"study": 1, "block": [1, 2, 3]}, {"by": ["study", "block"]}, "needs two studies"),
        ({}, {"formula": "~ study"}, "formula leaves out"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.meta_analysis(cs.DDM(), studies(3, 0, 0).assign(**change), **options)


def test_trials_of_several_people_are_refused():
    at = TRUTH | {"study": [1, 1, 2, 2], "subject": [1, 2, 3, 4]}
    with pytest.raises(cs.InputError, match="participant='subject'"):
        cs.meta_analysis(cs.DDM(), cs.simulate(cs.DDM(), 50, at, rng=0))


def test_command(tmp_path):
    out, plot = tmp_path / "effects.csv", tmp_path / "forest.svg"
    options = ["--percent", "--formula", "~ age + instruction", "--out", out, "--plot", plot]
    App(default_command=meta, result_action="return_value")(map(str, ["ddm", EXAMPLE, *options]))
    effects = pd.read_csv(out).set_index(["parameter", "term"]).estimate
    assert effects["boundary", "instruction[T.speed]"] == pytest.approx(-0.35, abs=0.05)
    assert plot.stat().st_size
