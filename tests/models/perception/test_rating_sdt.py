"""`RatingSDT`: its equations, its reader, awkward data and its figures."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq, minimize
from scipy.special import ndtr, xlogy
from scipy.stats import norm

import cogsure as cs
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

NOISE, SIGNAL = [30, 25, 20, 12, 9, 4], [6, 8, 10, 14, 20, 42]
EXTRA = {"unequal-variance": ["sd_ratio"], "equal-variance": [], "dual-process": ["recollection"]}


def chances(criteria, d_prime, sd_ratio=1, recollection=0):
    signal = (1 - recollection) * ndtr((criteria - d_prime) / sd_ratio)
    return np.diff([ndtr(criteria), signal], prepend=0, append=1).ravel()


def best(counts, extra=("sd_ratio",), **held):
    """The largest log-likelihood, by SciPy, with any values `held`."""

    def loss(x):
        criteria = x[2:].cumsum()
        for k in (k for k in range(len(criteria)) if f"criterion_{k + 1}" in held):
            criteria = criteria - criteria[k] + held[f"criterion_{k + 1}"]
        p = chances(criteria, held.get("d_prime", x[0]), **dict.fromkeys(extra, x[1]))
        return -xlogy(counts, p.clip(1e-15)).sum()

    gaps = len(counts) // 2 - 2
    bounds = [(-9, 9), (0, 0.99) if "recollection" in extra else (0.1, 9), (-9, 9)]
    start = [1, 0.7, -0.5, *[0.4] * gaps]
    with warnings.catch_warnings():
        # Older SciPy says so when it clips a step of its own.
        warnings.filterwarnings("ignore", "Values in x were outside bounds")
        return -minimize(
            loss, start, method="SLSQP", bounds=bounds + [(0, 9)] * gaps, tol=1e-11
        ).fun


def long(noise=NOISE, signal=SIGNAL):
    size = len(noise)
    shown = {"signal": np.repeat([0, 1], size), "response": np.tile(np.arange(size) + 1, 2)}
    return pd.DataFrame(shown | {"count": [*noise, *signal]})


def trials(noise=NOISE, signal=SIGNAL):
    table = long(noise, signal)
    return table.loc[table.index.repeat(table.pop("count"))].reset_index(drop=True)


def rows(fit):
    return fit.table.set_index("parameter")


@pytest.mark.parametrize("variant", EXTRA)
def test_predictions_and_slopes_are_those_of_the_equations(variant):
    table = TableLikelihood(cs.RatingSDT(variant, 5), {"signal": np.array([0.0, 1.0])})
    rng, extra = np.random.default_rng(0), EXTRA[variant]
    # Some criteria cross, as a population's draws may.
    points = np.hstack([rng.uniform(0.5, 0.9, (20, 1 + len(extra))), rng.normal(size=(20, 4))])
    expected = [
        chances(np.sort(row[-4:]), row[0], **dict.fromkeys(extra, row[1])) for row in points
    ]
    eta, jacobian = table.jacobian(points)
    np.testing.assert_allclose(np.exp(eta), expected, atol=1e-14)
    for at, step in enumerate(1e-7 * np.eye(points.shape[1])):
        slope = (table.predict(points + step) - table.predict(points - step)) / 2e-7
        np.testing.assert_allclose(jacobian[:, at], slope, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("variant", EXTRA)
def test_fits_are_as_good_as_scipy_s_with_rare_ratings(variant):
    rng = np.random.default_rng(1)
    counts = rng.multinomial(
        40, chances(np.array([-2, 0, 0.05, 1, 2.5]), 1.2).reshape(2, 6), (8, 2)
    )
    table = pd.concat(long(*one).assign(cell=at) for at, one in enumerate(counts))
    found = cs.fit(cs.RatingSDT(variant), table, by="cell").statistics.loglik
    assert (found > [best(one.ravel(), EXTRA[variant]) - 1e-6 for one in counts]).all()


@pytest.mark.parametrize(
    ("noise", "signal", "name", "side"),
    [
        (NOISE, SIGNAL, "d_prime", 1),
        ([30, 25, 0, 12, 9, 4], [6, 8, 0, 14, 20, 42], "criterion_2", 1),
        ([30, 25, 0, 12, 9, 4], [6, 8, 0, 14, 20, 42], "criterion_3", 1),
        ([0, 55, 20, 12, 9, 4], [0, 14, 10, 14, 20, 42], "criterion_1", 1),
        ([30, 25, 20, 12, 13, 0], [6, 8, 10, 14, 62, 0], "criterion_5", -1),
    ],
)
def test_an_interval_ends_where_the_profile_does(noise, signal, name, side):
    fit, counts = cs.fit(cs.RatingSDT(), long(noise, signal)), np.array([*noise, *signal])
    end, peak = rows(fit).loc[name, "upper" if side > 0 else "lower"], fit.statistics.loglik[0]
    root = np.sqrt(2 * (peak - best(counts, **{name: end})))
    # The small-sample correction is largest for a criterion that no rating lies beyond.
    assert 1.95 < root < (2.03 if noise[0] and noise[-1] else 2.25)
    assert ("unused rating" in fit.table.notes[0]) == (0 in noise)


@pytest.mark.parametrize("formula", [None, {"d_prime": "~ half"}])
def test_an_interval_leaves_the_plateau_of_a_criterion_in_its_tail(formula):
    # With no sure false alarms, the best fit explains the top rating by recollection alone.
    noise, signal = [2, 28, 26, 4, 0, 0], [0, 1, 9, 2, 31, 17]
    table = pd.concat(long(noise, signal).assign(half=half) for half in range(1 + bool(formula)))
    fit = cs.fit(cs.RatingSDT("dual-process"), table, formula=formula)
    alone = cs.fit(cs.RatingSDT("equal-variance"), table, formula=formula)
    assert fit.statistics.loglik[0] - alone.statistics.loglik[0] < 1.9
    assert fit.table.query("parameter == 'recollection'").lower.max() == 0
    assert "no sure false alarms" in fit.table.notes[0]


def test_ratings_that_nobody_used_at_one_end_leave_the_rest_in_place():
    noise, signal = [13, 8, 39, 0, 0, 0], [1, 2, 54, 3, 0, 0]
    found = rows(cs.fit(cs.RatingSDT(ratings=6), trials(noise, signal))).estimate
    shorter = rows(cs.fit(cs.RatingSDT(), trials(noise, signal))).estimate
    assert list(found) == pytest.approx([*shorter, 20, 20], abs=0.01)


def test_an_unused_rating_changes_nothing_else():
    without = rows(cs.fit(cs.RatingSDT(), trials())).estimate
    found = rows(cs.fit(cs.RatingSDT(), trials(*(np.insert(x, 2, 0) for x in (NOISE, SIGNAL)))))
    assert list(found.estimate) == pytest.approx(list(without.iloc[[0, 1, 2, 3, 3, 4, 5, 6]]), 1e-4)


def wide(old, new):
    return pd.DataFrame(
        [[*SIGNAL, *NOISE]], columns=[*map(old.format, NAMES), *map(new.format, NAMES)]
    )


NAMES, T = range(1, 7), trials()
WORDS = ["sure new", "new", "maybe new", "maybe old", "old", "sure old"]
SURENESS = ["3new", "2new", "1new", "1old", "2old", "3old"]
YES = T.response > 3
FORMS = {
    "long counts": (long(), {}),
    "from 0": (T.assign(response=T.response - 1), {}),
    "two-sided": (T.assign(response=T.response - 4 + YES), {}),
    "words": (T.assign(signal=np.where(T.signal, "Old", "New")), {}),
    "reversed": (T.assign(response=7 - T.response), {"coding": {"response": "reversed"}}),
    "labels": (T.assign(response=np.take(WORDS, T.response - 1)), {"coding": {"response": WORDS}}),
    "missing": (pd.concat([T, pd.DataFrame({"signal": 1, "response": [-1, 99, None]})]), {}),
    "answer, then confidence": (T.assign(response=YES, conf=abs(T.response - 3.5) + 0.5), {}),
    "answer beside the scale": (T.assign(response=YES, rating=T.response), {}),
    "wide": (wide("old_{}", "new_{}").iloc[:, ::-1].assign(old_total=100, new_total=100), {}),
    "wide, in the file's order": (
        wide("a{}", "b{}").set_axis([f"{k} {w}" for k in ("OLD", "NEW") for w in WORDS], axis=1),
        {},
    ),
    "wide, by sureness": (
        wide("a{}", "b{}")
        .set_axis([f"{k}_{w}" for k in ("OLD", "NEW") for w in SURENESS], axis=1)
        .sort_index(axis=1),
        {},
    ),
    "wide, named": (
        wide("a{}", "b{}"),
        {
            "columns": {
                f"{s}_{k}": f"{h}{k}" for s, h in (("signal", "a"), ("noise", "b")) for k in NAMES
            }
        },
    ),
    "a row a stimulus": (
        pd.DataFrame([SIGNAL, NOISE], columns=[f"r{k}" for k in NAMES]).assign(signal=[1, 0]),
        {},
    ),
}


@pytest.fixture(scope="module")
def plain():
    return cs.fit(cs.RatingSDT(), T)


@pytest.mark.parametrize(("table", "options"), FORMS.values(), ids=FORMS)
def test_every_form_of_the_data_gives_one_fit(plain, table, options):
    pd.testing.assert_frame_equal(cs.fit(cs.RatingSDT(), table, **options).table, plain.table)


@pytest.mark.parametrize(
    ("table", "ratings", "message"),
    [
        (T.assign(response=T.response / 4), None, "whole numbers"),
        (T.assign(response=T.response * 10), None, "fewer bins"),
        (T.assign(response=T.response.mask(T.index < 3, 9)), None, "If 9 means no response"),
        (T.assign(response=T.response.mask(T.index % 4 == 0, 0)), None, "If 0 means no response"),
        (T, 5, "has 5 ratings"),
        (T.assign(response=1), None, "1 rating,"),
        (pd.concat([long(), long()]), None, "may be each row's number of trials"),
        (T.rename(columns={"response": "key"}), None, "old_1"),
    ],
)
def test_what_could_be_misread_is_refused(table, ratings, message):
    with pytest.raises(cs.InputError, match=message):
        cs.fit(cs.RatingSDT(ratings=ratings), table)


@pytest.mark.parametrize("variant", EXTRA)
def test_a_reversed_scale_and_perfect_separation_are_flagged(variant):
    table = [long(NOISE[::-1], SIGNAL[::-1]), long([30, 20, 10, 0, 0, 0], [0, 0, 0, 5, 15, 40])]
    turned, perfect = (cs.fit(cs.RatingSDT(variant), one) for one in table)
    assert "below chance" in turned.verdict.names
    assert "no overlap" in perfect.verdict.names
    # A narrow signal need only lie past a criterion that 60 noise trials may all fall under.
    exact = norm.ppf(0.025 ** (1 / 60))
    assert exact < rows(perfect).lower.d_prime < rows(perfect).upper.d_prime == 20
    assert "no convergence" not in perfect.verdict.names
    assert perfect.areas.upper[0] == pytest.approx(1)


def test_a_word_s_frequency_is_no_count_of_trials():
    words = T.assign(length=np.random.default_rng(0).normal(size=200), frequency=T.index % 7)
    assert cs.fit(cs.RatingSDT(), words, formula={"d_prime": "~ length"}).table.n[0] == 200


def test_two_ratings_are_a_yes_no_task():
    table = trials([70, 30], [20, 80])
    found = rows(cs.fit(cs.RatingSDT("equal-variance"), table)).estimate
    assert list(found) == pytest.approx([norm.ppf(0.8) + norm.ppf(0.7), norm.ppf(0.7)])
    fit = cs.fit(cs.RatingSDT(), table)
    assert {"only two ratings", "sd_ratio not identified"} <= set(fit.verdict.names)
    assert rows(fit).lower.d_prime < 0.6 < 15 < rows(fit).upper.d_prime


@pytest.mark.parametrize("variant", EXTRA)
def test_the_area_is_that_under_the_fitted_curve(variant):
    fit = cs.fit(cs.RatingSDT(variant), T)
    at = rows(fit).estimate[["d_prime", *EXTRA[variant]]].to_dict()
    area = quad(lambda rate: chances(norm.isf([rate]), **at)[3], 0, 1)[0]
    d_a = brentq(lambda d: norm.cdf(d, scale=2**0.5) - area, 0, 5)
    assert list(fit.areas.estimate) == pytest.approx([area, d_a], 1e-5)


def test_fixed_values_and_plans_take_the_scale_s_length():
    fit = cs.fit(cs.RatingSDT(fixed={"criterion_3": 0.1}), T)
    assert fit.statistics.loglik[0] == pytest.approx(best([*NOISE, *SIGNAL], criterion_3=0.1))
    at = {"d_prime": 1, "sd_ratio": 1, "criterion_1": 0, "criterion_2": 1}
    assert set(cs.simulate(cs.RatingSDT(), 100, at, rng=0).response) == {1, 2, 3}
    with pytest.raises(cs.InputError, match="criterion_1 is above criterion_2"):
        cs.simulate(cs.RatingSDT(), 100, at | {"criterion_1": 2})


def test_a_population_s_effect_is_recovered_and_drawn_from_a_saved_fit(tmp_path):
    rng, deep = np.random.default_rng(0), np.tile([0, 1], 16)
    at = {"subject": np.arange(16).repeat(2), "deep": deep, "sd_ratio": 1.25}
    at |= {"d_prime": rng.normal(1, 0.3, 16).repeat(2) + 0.5 * deep}
    at |= {"criterion_1": 0, "criterion_2": 0.3, "criterion_3": 1}
    table = cs.simulate(cs.RatingSDT(), 200, at, rng=0).assign(word=np.tile(range(200), 32))
    fit = cs.fit(cs.RatingSDT(), table, formula="~ deep", item="word")
    effects = fit.effects.query("term == 'deep'").set_index("parameter")
    assert 0.2 < effects.lower.d_prime < 0.5 < effects.upper.d_prime
    cs.save(fit, tmp_path / "fit.cogsure")
    saved = cs.load(tmp_path / "fit.cogsure")
    for kind in ("roc", "zroc"):
        lines = (one.plot(kind).axes[0].lines for one in (fit, saved))
        for ours, theirs in zip(*lines, strict=True):
            np.testing.assert_array_equal(ours.get_xydata(), theirs.get_xydata())
    pd.testing.assert_frame_equal(saved.areas, fit.areas)


def test_the_roc_shows_the_cumulative_rates(plain):
    points = next(line for line in plain.plot("roc").axes[0].lines if line.get_marker() == "o")
    expected = 1 - np.cumsum([NOISE, SIGNAL], 1)[:, :-1].T / 100
    np.testing.assert_allclose(points.get_xydata(), expected)
