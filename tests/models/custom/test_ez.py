import math

import numpy as np
import pytest
from scipy.special import log_ndtr

import cogsure as cs
from cogsure.core.trials import Trials
from cogsure.engines.ez.bootstrap import sampling
from cogsure.models.custom.ez import EZModel

RT = {"mean_rt": ("mean", "rt"), "var_rt": ("variance", "rt")}
WALD = {
    "forward": lambda drift, ndt: {"mean_rt": ndt + 1 / drift, "var_rt": drift**-3},
    "inverse": lambda mean_rt, var_rt: {
        "drift": 1 / np.cbrt(var_rt),
        "ndt": mean_rt - np.cbrt(var_rt),
    },
    "simulate": lambda rng, size, drift, ndt: {"rt": ndt + rng.wald(1 / drift, 1, size)},
    "bounds": {"drift": (0.5, 10), "ndt": (0, 1)},
    "summaries": RT,
}
# A left-skewed score, and an independent response.
MIXED = {
    "forward": lambda top, scale, rate: {"m": top - 4 * scale, "v": 4 * scale**2, "p": rate},
    "inverse": lambda m, v, p: {"top": m + 2 * v**0.5, "scale": v**0.5 / 2, "rate": p},
    "simulate": lambda rng, size, top, scale, rate: {
        "score": top - rng.gamma(4, scale, size),
        "yes": rng.random(size) < rate,
    },
    "bounds": {"top": (-5, 5), "scale": (0.1, 3), "rate": (0, 1)},
    "summaries": {"p": ("proportion", "yes"), "v": ("variance", "score"), "m": ("mean", "score")},
}


def summarized(model, truth, n, cells=4000):
    at = {name: np.full((cells, 1), float(value)) for name, value in truth.items()}
    return model.summarize(Trials.stacked(model.simulate(np.random.default_rng(3), n, at)))


def coverage(model, truth, n):
    ends = cs.bootstrap(model, **summarized(model, truth, n)).interval().items()
    return [np.mean((lo < truth[k]) & (truth[k] < hi)) for k, (lo, hi) in ends]


@pytest.mark.parametrize("n", [40, 200])
@pytest.mark.parametrize(
    ("parts", "truth"),
    [(WALD, {"drift": 3, "ndt": 0.3}), (MIXED, {"top": 1, "scale": 0.5, "rate": 0.7})],
)
def test_intervals_cover_on_trials(parts, truth, n):
    assert coverage(EZModel(**parts), truth, n) == pytest.approx([0.95] * len(truth), abs=0.02)


def test_the_sampling_law_is_that_of_estimates_from_trials():
    model, truth = EZModel(**MIXED), {"top": 1.0, "scale": 0.5, "rate": 0.7}
    real = cs.bootstrap(model, **summarized(model, truth, 50)).estimate
    law = sampling(model, {"n": np.float64(50)}, truth, 4000)
    for name, values in real.items():
        assert law.mean()[name] == pytest.approx(values.mean(), abs=0.06 * values.std())
        assert law.sd()[name] == pytest.approx(values.std(), rel=0.06)


def test_the_simulators_shape_gives_the_intervals_of_the_exact_one():
    def forward(drift, ndt):
        return WALD["forward"](drift, ndt) | {"skew_rt": 3 / drift**0.5, "kurtosis_rt": 15 / drift}

    exact, fitted = (
        cs.bootstrap(EZModel(**parts), n=80, mean_rt=0.7, var_rt=0.08).sd()
        for parts in (WALD | {"forward": forward}, WALD)
    )
    assert fitted == pytest.approx(exact, rel=0.03)
    assert fitted != exact


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_fit_reads_trials_and_summaries_and_survives_bad_cells(method):
    model = EZModel(**WALD)
    at = {"drift": 3, "ndt": 0.3, "who": [0, 1, 2]}
    trials = cs.simulate(model, 20_000, at, rng=0).iloc[:40_003].copy()
    trials.loc[trials.who == 1, "rt"] = 0.5
    with pytest.warns(cs.CogsureWarning):
        fit = cs.fit(model, trials.assign(rt=1000 * trials.rt), by="who", method=method)
    with pytest.warns(cs.CogsureWarning):
        again = cs.fit(model, fit.summaries, by="who", method=method)
    for table in (fit.table, again.table):
        assert list(table.estimate) == pytest.approx([3, 0.3] + [np.nan] * 4, 0.03, nan_ok=True)
        assert "constant column" in table.notes[2]
        assert "too few trials" in table.notes[4]


def test_an_own_statistic_with_an_own_law():
    model = EZModel(
        lambda limit: {"most": limit},
        lambda most: {"limit": most},
        lambda rng, size, limit: {"x": rng.uniform(0, limit, size)},
        bounds={"limit": (1, 10)},
        summaries={"most": lambda x: x.max()},
        law=lambda normal, n, most: {"most": most * np.exp(-log_ndtr(normal[0]) / n)},
    )
    assert coverage(model, {"limit": 4}, 10) == pytest.approx([0.95], abs=0.012)


def test_an_undefined_inverse_gives_a_flag_and_no_interval():
    model = EZModel(
        lambda root: {"p": 0.5 + root**2},
        lambda p: {"root": np.sqrt(p - 0.5)},
        lambda rng, size, root: {"yes": rng.random(size) < 0.5 + root**2},
        bounds={"root": (0.1, 0.65)},
        summaries={"p": ("proportion", "yes")},
    )
    found = cs.bootstrap(model, n=100, p=[0.4, 0.55, 0.85, 0.97])
    notes = ["no solution", "inverse undefined nearby", "", "estimate outside bounds"]
    assert list(found.notes) == notes
    assert np.isnan(found.interval()["root"][0]).tolist() == [True, True, False, False]


def dependent(rng, size, top, scale, rate):
    yes = rng.random(size) < rate
    noise = (yes - rate) + rng.normal(0, np.sqrt(1 - rate * (1 - rate)), size)
    return {"score": top - 4 * scale + 2 * scale * noise, "yes": yes}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            WALD | {"inverse": lambda mean_rt, var_rt: {"drift": var_rt**-0.5, "ndt": mean_rt}},
            r"does not undo forward: at drift=.*ndt=.* it gives drift=",
        ),
        (WALD | {"inverse": lambda var_rt: {"drift": math.sqrt(var_rt)}}, "elementwise"),
        (WALD | {"inverse": lambda var_rt: {"drift": var_rt}}, "dict with drift, ndt"),
        (WALD | {"inverse": lambda var_rt: {"drift": var_rt.mean(), "ndt": 0}}, "the shape"),
        (
            WALD
            | {
                "simulate": lambda rng, size, drift, ndt: {
                    "rt": ndt + rng.wald(1 / drift, 1.1, size)
                }
            },
            "disagree on var_rt: at drift=",
        ),
        (
            WALD | {"forward": lambda drift, ndt: {"mean_rt": np.sqrt(drift - 1), "var_rt": ndt}},
            "no finite mean_rt at drift=0",
        ),
        (WALD | {"bounds": {"drift": (3, 1), "ndt": (0, 1)}}, "bounds of drift"),
        (WALD | {"summaries": {"mean_rt": ("mean", "rt")}}, "both the mean and the variance"),
        (WALD | {"summaries": {"mode": ("mode", "rt")}}, "The summary 'mode'"),
        (WALD | {"summaries": {"least": lambda rt: rt.min()}}, "needs a law"),
        (WALD | {"law": lambda normal, n: {}}, "law must return"),
        (MIXED | {"simulate": dependent}, "depend on each other"),
    ],
)
def test_mistakes_are_named(parts, message):
    with pytest.raises(cs.InputError, match=message):
        EZModel(**parts)
